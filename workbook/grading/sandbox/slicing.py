"""Program slicing: the statements that a notebook's answers can depend on. A lab runs no others."""

import ast
import symtable
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

_PLOTTING_PREFIXES = ("plots.", "explorers.")


@dataclass(frozen=True)
class _GlobalAccess:
    """The global variables that one statement assigns and reads."""

    assigned: set[str]
    read: set[str]


def compute_program_slice(statements: Iterable[ast.stmt], names: Iterable[str]) -> set[str]:
    """Return the source of each statement that can affect `names`, directly or transitively.

    >>> code = "import math; a = [1]; b = math.e; a.append(math.pi); print(b); answer = sum(a)"
    >>> sorted(compute_program_slice(ast.parse(code).body, ["answer"]))
    ['a = [1]', 'a.append(math.pi)', 'answer = sum(a)', 'import math']
    """
    nodes = {ast.unparse(statement): statement for statement in statements}
    accesses = {
        source: _analyze_global_access(source)
        for source in nodes
        if not source.startswith(_PLOTTING_PREFIXES)
    }
    mutable_names = _find_mutable_names(nodes, accesses)
    required_names = set(names)
    program_slice = {source for source in nodes if source.endswith("import *")}
    while True:
        previous_size = len(program_slice)
        for source, access in accesses.items():
            modified_names = access.assigned | (access.read & mutable_names)
            if source not in program_slice and modified_names & required_names:
                program_slice.add(source)
                required_names |= access.read | (access.assigned & mutable_names)
        if len(program_slice) == previous_size:
            return program_slice


def _find_mutable_names(
    nodes: Mapping[str, ast.stmt], accesses: Mapping[str, _GlobalAccess]
) -> set[str]:
    """Return the names that a statement may mutate by reading them. Both keys are source code.

    That is every variable, but neither an imported library nor a self-contained function.
    """
    mutable_names = set()
    for source, access in accesses.items():
        if not isinstance(nodes[source], ast.Import | ast.ImportFrom | ast.FunctionDef):
            mutable_names |= access.assigned
    for source, access in accesses.items():
        if access.read & mutable_names or " global " in source:
            mutable_names |= access.assigned
    return mutable_names


def _analyze_global_access(source: str) -> _GlobalAccess:
    access = _GlobalAccess(assigned=set(), read=set())
    try:
        pending_scopes = [symtable.symtable(source, "cell", "exec")]
    except SyntaxError:  # the statement cannot be executed either
        return access
    while pending_scopes:
        scope = pending_scopes.pop()
        pending_scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if not symbol.is_global():
                continue
            if symbol.is_assigned() or symbol.is_imported():
                access.assigned.add(symbol.get_name())
            if symbol.is_referenced():
                access.read.add(symbol.get_name())
    return access
