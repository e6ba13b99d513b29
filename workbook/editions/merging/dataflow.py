"""Static analysis of the global variables that a notebook's cells bind and read."""

import ast
import re
import symtable
from dataclasses import dataclass
from functools import lru_cache

_MAGIC = re.compile(r"(?m)^%time +|^[%!].*")


@dataclass(frozen=True)
class GlobalNames:
    bound: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()
    read_in_functions: frozenset[str] = frozenset()  # these are looked up at each call


@lru_cache(maxsize=1024)
def find_global_names(source: str) -> GlobalNames:
    """Return the global names in a code cell's `source`. A cell with a syntax error has none.

    >>> names = find_global_names("def f(x): return x + k")
    >>> set(names.bound), set(names.read_in_functions)
    ({'f'}, {'k'})
    """
    try:
        module_scope = symtable.symtable(_MAGIC.sub("", source), "cell", "exec")
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return GlobalNames()
    bound, read, read_in_functions = set(), set(), set()
    pending_scopes = [module_scope]
    while pending_scopes:
        scope = pending_scopes.pop()
        pending_scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if not symbol.is_global():
                continue
            if symbol.is_assigned() or symbol.is_imported():
                bound.add(symbol.get_name())
            if symbol.is_referenced():
                read.add(symbol.get_name())
                if scope is not module_scope:
                    read_in_functions.add(symbol.get_name())
    return GlobalNames(frozenset(bound), frozenset(read), frozenset(read_in_functions))


@lru_cache(maxsize=1024)
def split_statements(source: str) -> tuple[str, ...]:
    """Return the source of each top-level statement. Those that share a line stay together."""
    code = _MAGIC.sub("", source)
    try:
        statements = ast.parse(code).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return ()
    line_ranges: list[tuple[int, int]] = []
    for statement in statements:
        decorators = getattr(statement, "decorator_list", [])
        start = min(node.lineno for node in [statement, *decorators]) - 1
        if line_ranges and start < line_ranges[-1][1]:
            start, _ = line_ranges.pop()
        line_ranges.append((start, statement.end_lineno or statement.lineno))
    lines = code.split("\n")
    return tuple("\n".join(lines[start:end]) for start, end in line_ranges)


def extract_definitions(source: str, names: set[str], defined_names: set[str]) -> list[str]:
    """Return the statements that define `names`, and their inputs outside `defined_names`.

    >>> extract_definitions("a = 1\\nb = 2\\nc = [a, b]\\nc.sort()", {"c"}, {"a"})
    ['b = 2', 'c = [a, b]', 'c.sort()']
    """
    required_names = set(names)
    statements = []
    for statement in reversed(split_statements(source)):
        statement_names = find_global_names(statement)
        # A statement that binds nothing, such as `model.fit(X, y)`, may modify what it reads.
        if (statement_names.bound or statement_names.read) & required_names:
            statements.append(statement)
            required_names |= statement_names.read - defined_names
    return statements[::-1]
