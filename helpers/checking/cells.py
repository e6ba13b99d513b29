"""Read a notebook's cells: answer metadata, solution markers and the `Homework(...)` call.

A cell is a mapping in the notebook file format, such as parsed JSON or a `NotebookNode`.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

ANSWER_PLACEHOLDER = "*Double-click here, and write your answer in place of this line.*"
BEGIN_SOLUTION = "### BEGIN SOLUTION"
END_SOLUTION = "### END SOLUTION"

_SOLUTION_BLOCK = re.compile(rf"^([ \t]*){BEGIN_SOLUTION}.*?{END_SOLUTION}[^\n]*", re.M | re.S)
_APPROXIMATE_MARKER = re.compile(r"#+ *(begin|end) +solution", re.IGNORECASE)
_SCAFFOLDING_PREFIXES = ("### BEGIN", "### END", "lab.check(")
_HOMEWORK_CALL = "Homework("
_HOMEWORK_ASSIGNMENT = re.compile(r"^\w+ = Homework\(", re.M)
_HOMEWORK_CALL_WITH_NAME = re.compile(r"""Homework\(\s*["'][^"']+["']""")
_HOMEWORK_CALL_WITH_JSON = "Homework(r'''"


def get_cell_source(cell: Mapping[str, Any]) -> str:
    """Return the source of `cell`, which a file stores as a string or as a list of lines."""
    return "".join(cell["source"])


def get_grade_id(cell: Mapping[str, Any]) -> str | None:
    """Return the nbgrader `grade_id` of `cell`, whether or not it is an answer cell."""
    return _get_nbgrader_metadata(cell).get("grade_id")


def get_exercise_name(cell: Mapping[str, Any]) -> str | None:
    """Return the name of the exercise that `cell` answers, or None if it is no answer cell."""
    if _get_nbgrader_metadata(cell).get("solution"):
        return get_grade_id(cell)
    return None


def contains_solution(source: str) -> bool:
    """Return whether `source` contains the marker that begins a solution."""
    return BEGIN_SOLUTION in source


def contains_approximate_solution_marker(source: str) -> bool:
    """Return whether `source` contains a solution marker in any case or spacing.

    >>> contains_approximate_solution_marker("## begin  solution")
    True
    """
    return _APPROXIMATE_MARKER.search(source) is not None


class ReplacementResult(NamedTuple):
    source: str
    replacement_count: int


def replace_solutions(source: str, make_replacement: Callable[[str], str]) -> ReplacementResult:
    """Replace each solution, with its markers, by `make_replacement(indentation)`."""
    new_source, count = _SOLUTION_BLOCK.subn(lambda match: make_replacement(match[1]), source)
    return ReplacementResult(new_source, count)


def strip_scaffolding(source: str) -> str:
    """Return an answer cell's `source` without its solution markers and its `lab.check` call."""
    lines = [
        line for line in source.splitlines() if not line.strip().startswith(_SCAFFOLDING_PREFIXES)
    ]
    return "\n".join(lines).strip()


def contains_homework_call(source: str) -> bool:
    """Return whether `Homework(` occurs anywhere in `source`."""
    return _HOMEWORK_CALL in source


def contains_homework_assignment(source: str) -> bool:
    """Return whether a line of `source` starts with `variable = Homework(`."""
    return _HOMEWORK_ASSIGNMENT.search(source) is not None


def contains_homework_call_with_checks_name(source: str) -> bool:
    """Return whether `source` calls `Homework("name", ...)`, as an author's notebook does."""
    return _HOMEWORK_CALL_WITH_NAME.search(source) is not None


def contains_embedded_checks(source: str) -> bool:
    """Return whether `source` passes JSON to `Homework`, as a hand-out does."""
    return _HOMEWORK_CALL_WITH_JSON in source


def replace_checks_name(source: str, checks_name: str) -> str:
    """Return `source` with `checks_name` as the first argument of `Homework`.

    >>> replace_checks_name('Homework("02_knn", student_id)', "quiz.py")
    'Homework("quiz.py", student_id)'
    """
    return _HOMEWORK_CALL_WITH_NAME.sub(lambda _: f'{_HOMEWORK_CALL}"{checks_name}"', source)


def embed_checks(source: str, checks_json: str) -> str:
    """Return `source` with the text `checks_json` as the first argument of `Homework`."""
    escaped_json = checks_json.replace("'", "\\u0027")
    call = f"{_HOMEWORK_CALL_WITH_JSON}{escaped_json}'''"
    return _HOMEWORK_CALL_WITH_NAME.sub(lambda _: call, source)


def _get_nbgrader_metadata(cell: Mapping[str, Any]) -> Mapping[str, Any]:
    return cell.get("metadata", {}).get("nbgrader", {})
