"""Fingerprints of the code that a cell's result depends on, to compare two orders or versions."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from workbook.editions.merging.dataflow import find_global_names, split_statements
from workbook.editions.metadata import hash_text

# Methods that modify their object: those of containers, estimators and random generators.
_MUTATING_METHODS = frozenset(
    {"add", "append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort", "update"}
    | {"fit", "fit_predict", "fit_transform", "partial_fit", "set_params"}
    | {"choice", "integers", "normal", "permutation", "random", "seed", "shuffle", "uniform"}
)


@dataclass(frozen=True)
class _Definition:
    fingerprint: str
    deferred_names: frozenset[str] = frozenset()  # the globals that are read when it is called


class ProvenanceTracer:
    """Follows code cells in execution order, and fingerprints the definition of each global."""

    def __init__(self) -> None:
        self._definitions: dict[str, _Definition] = {}

    def trace_cell(self, source: str) -> dict[str, str]:
        """Record the definitions in `source`. Return the fingerprints of its inputs, by name."""
        inputs = self.get_fingerprints(find_global_names(source).read)
        used_names: set[str] = set()
        bound_names: set[str] = set()
        for statement in split_statements(source):
            names = find_global_names(statement)
            used_names |= self.get_fingerprints(names.read).keys() - bound_names
            bound_names |= names.bound
            self._trace_statement(statement)
        return {name: inputs[name] for name in used_names & inputs.keys()}

    def get_fingerprints(self, names: frozenset[str]) -> dict[str, str]:
        """Return the fingerprints of `names`, and of the globals that their functions read."""
        fingerprints = {}
        pending_names = list(names)
        while pending_names:
            name = pending_names.pop()
            if name in self._definitions and name not in fingerprints:
                fingerprints[name] = self._definitions[name].fingerprint
                pending_names += self._definitions[name].deferred_names
        return fingerprints

    def _trace_statement(self, source: str) -> None:
        names = find_global_names(source)
        tree = _parse_without_docstrings(source)
        match tree.body:
            case [ast.Import(aliases) | ast.ImportFrom(_, aliases) as statement]:
                for alias in aliases:  # each name is independent of the others in the statement
                    origin = f"{getattr(statement, 'module', '')}.{alias.name}"
                    self._definitions[alias.asname or alias.name] = _Definition(origin)
                return
            case [ast.FunctionDef()]:
                inputs = self.get_fingerprints(names.read - names.read_in_functions)
                written_names = names.bound
            case _:
                inputs = self.get_fingerprints(names.read)
                written_names = names.bound | (_find_mutated_names(tree) & names.read)
        fingerprint = hash_text(f"{ast.dump(tree)}{sorted(inputs.items())}")
        for name in written_names:
            self._definitions[name] = _Definition(fingerprint, names.read_in_functions)


@lru_cache(maxsize=4096)
def _parse_without_docstrings(source: str) -> ast.Module:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return ast.Module([], [])
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    return tree


def _find_mutated_names(tree: ast.Module) -> set[str]:
    """Return the variables that `tree` visibly modifies in place."""
    targets: list[ast.expr] = []
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                targets.append(node)
            case ast.Call(ast.Attribute(target, method), arguments, keywords):
                if method in _MUTATING_METHODS or any(item.arg == "inplace" for item in keywords):
                    targets.append(target)
                if method == "shuffle":
                    targets += arguments
    names = set()
    for target in targets:
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names
