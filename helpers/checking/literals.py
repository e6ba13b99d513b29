"""Distinguish a literal answer from one that the notebook computes."""

import ast


def find_literal_assignments(source: str, name: str) -> list[str]:
    """Return the expressions that `source` assigns to `name` without using any variable.

    >>> find_literal_assignments("counts = []\\ncounts = [3, 2 + 2]\\ncounts = f(x)", "counts")
    ['[3, 2 + 2]']
    """
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    values = [
        node.value
        for node in nodes
        if isinstance(node, ast.Assign) and name in map(ast.unparse, node.targets)
    ]
    return [ast.unparse(value) for value in values if _is_non_placeholder_literal(value)]


def _is_non_placeholder_literal(value: ast.expr) -> bool:
    nodes = list(ast.walk(value))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
    # Zeros, None and `...` only initialize a variable that a later line computes.
    is_placeholder = constants <= {0, None, ...} or "zeros" in ast.unparse(value)
    return names <= {"np"} and not is_placeholder
