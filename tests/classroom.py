"""Students' notebooks for homework 2, generated from its hand-out."""

import copy
import csv
import json
import shutil
from dataclasses import replace
from functools import cache

import nbformat
import pytest

from helpers.checking import BEGIN_SOLUTION, END_SOLUTION, get_exercise_name
from helpers.locations import NOTEBOOKS
from workbook.assignments import HomeworkAssignment

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
FIRST_QUESTION = "distances_to"
DISTANCES_WITHOUT_ROOT = (
    "def distances_to(rows, point, p):\n    return (abs(rows - point) ** p).sum(axis=1)"
)


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@cache
def get_homework():
    return HomeworkAssignment(NOTEBOOKS / "homework/02_knn.ipynb")


def make_homework_notebook(student_id, *, solved=True, **answers):
    """Return the hand-out with `answers` by question and, if `solved`, the other solutions."""
    notebook = copy.deepcopy(get_homework().handout)
    solutions = {get_exercise_name(cell): cell.source for cell in get_homework().source.cells}
    for cell in notebook.cells:
        name = get_exercise_name(cell)
        if cell.source == 'student_id = ""':
            cell.source = f"student_id = {student_id!r}"
        elif name in answers:
            cell.source = answers[name]
        elif name and solved and cell.cell_type == "code":
            lines = solutions[name].splitlines()
            cell.source = "\n".join(line for line in lines if not _is_solution_marker(line))
    return notebook


def _is_solution_marker(line):
    return line.strip().startswith((BEGIN_SOLUTION, END_SOLUTION))


def find_cell_index(notebook, cell_id):
    return [cell.id for cell in notebook.cells].index(cell_id)


def save_notebook(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(nbformat.v4.writes(notebook), encoding="utf-8")


class StubGrader:
    """Runs no notebook: a submitted file is the JSON `[student ID, [code, score], reply]`."""

    def __init__(self, *_):
        pass

    def grade_submission(self, submission, content):
        typed_id, (code, score), reply = json.loads(content)
        scores = {exercise.name: 0 for exercise in get_homework().exercises} | {
            FIRST_QUESTION: score
        }
        answers = dict.fromkeys(scores, "") | {FIRST_QUESTION: code, "reply": reply}
        scores |= {} if reply else {"reply": 0}
        return replace(submission, student_id=typed_id, answers=answers, auto_scores=scores)
