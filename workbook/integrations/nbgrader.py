"""A homework as a source notebook for nbgrader, for courses that already run on it."""

import copy
import os
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from helpers.checking import get_exercise_name
from helpers.homework import resolve_checks_path
from workbook.assignments import HomeworkAssignment

_TEST_CELL_TEMPLATE = """homework.require("{name}")
### BEGIN HIDDEN TESTS
from helpers.homework import require_right
require_right({checks!r}, "{name}", globals(), {variants})
### END HIDDEN TESTS"""


def build_nbgrader_source(homework: HomeworkAssignment, output_directory: Path) -> NotebookNode:
    """Return the hand-out with its solutions restored, and a graded test cell after each one."""
    notebook = copy.deepcopy(homework.handout)
    solutions = {get_exercise_name(cell): cell.source for cell in homework.source.cells}
    checks_reference = _get_checks_reference(homework, output_directory)
    cells = []
    for cell in notebook.cells:
        if not cell.source.startswith("homework.check("):
            cells.append(cell)
        name = get_exercise_name(cell)
        if not name:
            continue
        cell.source = solutions[name]
        if cell.cell_type != "code":  # a written answer is graded in its own cell
            cell.metadata.nbgrader.update(grade=True, points=homework.points[name])
            continue
        if name not in homework.function_specs:
            cell.source = f"{name} = ...  # your answer goes into this variable\n{cell.source}"
        cells.append(_build_test_cell(homework, name, cell, checks_reference))
    notebook.cells = cells
    return notebook


def _get_checks_reference(homework: HomeworkAssignment, output_directory: Path) -> str:
    """Return a shipped homework's name, or its checks' path relative to the nbgrader course."""
    if homework.checks_path == resolve_checks_path(homework.name):
        return homework.name
    # nbgrader's layout is COURSE/source/ASSIGNMENT.
    course_directory = output_directory.resolve().parent.parent
    return Path(os.path.relpath(homework.checks_path.resolve(), course_directory)).as_posix()


def _build_test_cell(
    homework: HomeworkAssignment, name: str, answer_cell: NotebookNode, checks_reference: str
) -> NotebookNode:
    cell_id = f"{name}_test"
    source = _TEST_CELL_TEMPLATE.format(
        name=name, checks=checks_reference, variants=homework.variants
    )
    nbgrader_metadata = {
        **answer_cell.metadata.nbgrader,
        "grade": True,
        "points": homework.points[name],
        "grade_id": cell_id,
        "solution": False,
        "locked": True,
    }
    return new_code_cell(source, id=cell_id, metadata={"nbgrader": nbgrader_metadata})
