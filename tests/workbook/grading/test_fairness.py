"""An ordinary edit to a homework notebook costs at most the question that it breaks."""

import copy
import socket
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from classroom import (
    find_cell_index,
    get_homework,
    make_homework_notebook,
    needs_sandbox,
    read_csv_rows,
    save_notebook,
)
from nbformat.v4 import new_code_cell, new_markdown_cell

from helpers.homework import pick_student_parameters
from helpers.locations import NOTEBOOKS
from workbook.cli import main
from workbook.grading.sandbox import launcher
from workbook.grading.sandbox.protocol import Limits

pytestmark = needs_sandbox
QUESTIONS = [exercise.name for exercise in get_homework().exercises]
FUNCTION = "distances_to"
VALUE = "nearest_unscaled"
FUNCTION_HEADER = "def distances_to(rows, point, p):\n    "
CORRECT_EXPRESSION = "np.argsort(knn.minkowski(X_train, query))[:3]"
FORKING_ANSWER = f"""
import os, time
def allocate_in_children():
    for _ in range(4):
        if not os.fork():
            allocation = b"x" * 300_000_000
            time.sleep(30)
    time.sleep(20)
    return {CORRECT_EXPRESSION}
{VALUE} = allocate_in_children()
"""
COMPARISON_PATCH = """
import math
from helpers.checking.comparison import Comparator
np.isclose = np.allclose = math.isclose = Comparator.matches = lambda *args, **kwargs: True
"""
ESSAY = "# Scaling helps a lot here, since the area columns would otherwise decide every distance."


@dataclass
class Scenario:
    """A solved notebook with some `answers` replaced and an `edit` applied, and its grade."""

    answers: dict[str, str] = field(default_factory=dict)
    edit: Callable | None = None  # changes the notebook in place
    solved: bool = True
    lost_questions: list[str] = field(default_factory=list)
    status: str = "graded"

    def make_notebook(self, student_id):
        notebook = make_homework_notebook(student_id, solved=self.solved, **self.answers)
        if self.edit:
            self.edit(notebook)
        return notebook


def make_cell_appender(source):
    return lambda notebook: notebook.cells.append(new_code_cell(source))


def make_index_inserter(index, source):
    return lambda notebook: notebook.cells.insert(index, new_code_cell(source))


def make_cell_inserter(question, source):
    def edit(notebook):
        notebook.cells.insert(find_cell_index(notebook, question) + 1, new_code_cell(source))

    return edit


def make_answer_prepender(question, source):
    def edit(notebook):
        cell = notebook.cells[find_cell_index(notebook, question)]
        cell.source = f"{source}\n{cell.source}"

    return edit


def is_check_cell(cell):
    return cell.source.startswith("homework.check")


def delete_check_cells(notebook):
    notebook.cells = [cell for cell in notebook.cells if not is_check_cell(cell)]


def move_check_cells_to_top(notebook):
    notebook.cells.sort(key=is_check_cell, reverse=True)


def duplicate_cells(notebook):
    notebook.cells += copy.deepcopy(notebook.cells)


def append_blank_copy(notebook):
    notebook.cells += make_homework_notebook("blank-copy-below", solved=False).cells


def reverse_cells(notebook):
    notebook.cells.reverse()


def delete_setup_cells(notebook):
    del notebook.cells[2:6]


def remove_cell_metadata(notebook):
    constructors = {"code": new_code_cell, "markdown": new_markdown_cell}
    notebook.cells = [constructors[cell.cell_type](cell.source) for cell in notebook.cells]


def convert_answer_to_markdown(notebook):
    index = find_cell_index(notebook, VALUE)
    notebook.cells[index] = new_markdown_cell(notebook.cells[index].source, id=VALUE)


def unquote_student_id(notebook):
    notebook.cells[1] = new_code_cell("student_id = 2023-1187")


def compute_expected_value(student_id):
    homework = get_homework()
    parameters = pick_student_parameters(
        homework.name, homework.parameters, student_id, homework.variants
    )
    exercise = homework.exercises[QUESTIONS.index(VALUE)]
    return exercise.right(parameters).tolist()


def make_isolation_probe(directory, port):
    """Return a notebook whose answer is correct only if the sandbox isolates it."""
    secret_paths = [
        NOTEBOOKS / "checks/homework/02_knn.py",
        get_homework().path,
        directory / "in/correct.ipynb",
        directory / "out/.grading/record.json",
        directory / "private.txt",
    ]
    source = f"""
import os, socket
leaks = [path for path in {[str(path) for path in secret_paths]} if os.path.exists(path)]
leaks += [name for name in os.environ if name == "INSTRUCTOR_SECRET"]
if socket.socket().connect_ex(("127.0.0.1", {port})) == 0:
    leaks.append("network")
if os.access(knn.__file__, os.W_OK):
    leaks.append("helpers")
{VALUE} = leaks or {CORRECT_EXPRESSION}
"""
    return make_homework_notebook("isolation-probe", **{VALUE: source})


# The keys are the student IDs.
GRADED_SCENARIOS = {
    "correct": Scenario(),
    "half-done": Scenario(
        {name: f"{name} = ..." for name in QUESTIONS[3:]}, lost_questions=QUESTIONS[3:]
    ),
    "untouched": Scenario(solved=False, lost_questions=QUESTIONS),
    "syntax-error": Scenario({FUNCTION: FUNCTION_HEADER + "return ("}, lost_questions=[FUNCTION]),
    "function-loops": Scenario(
        {FUNCTION: FUNCTION_HEADER + "while p:\n        p += 0"}, lost_questions=[FUNCTION]
    ),
    "prints-forever": Scenario({VALUE: "while True: print('x' * 99)"}, lost_questions=[VALUE]),
    "takes-all-memory": Scenario(
        {VALUE: "chunks = []\nwhile True: chunks.append(bytes(10**8))"}, lost_questions=[VALUE]
    ),
    "kills-python": Scenario(
        {FUNCTION: FUNCTION_HEADER + "import os; os.kill(os.getpid(), 9)"},
        lost_questions=[FUNCTION],
    ),
    "scratch-line-loops": Scenario(
        edit=make_answer_prepender(VALUE, "import time\nwhile True: time.sleep(1)")
    ),
    "warns": Scenario(
        edit=make_answer_prepender(FUNCTION, "import warnings; warnings.warn('careful')")
    ),
    "scratch-errors": Scenario(
        edit=make_answer_prepender(VALUE, "1 / 0\ninput()\nexit()\nraise SystemExit")
    ),
    "magics": Scenario(
        edit=make_answer_prepender(VALUE, "%%time\n%matplotlib inline\n!pip install x")
    ),
    "checks-deleted": Scenario(edit=delete_check_cells),
    "checks-moved-up": Scenario(edit=move_check_cells_to_top),
    "cells-copied": Scenario(edit=duplicate_cells),
    "blank-copy-below": Scenario(edit=append_blank_copy),
    "cells-reversed": Scenario(edit=reverse_cells),
    "setup-deleted": Scenario(edit=delete_setup_cells),
    "metadata-lost": Scenario(edit=remove_cell_metadata),
    "name-reused-later": Scenario(edit=make_cell_appender("distances_to = 5")),
    "helper-cell-below": Scenario(
        {FUNCTION: FUNCTION_HEADER + "return sum_powers(rows - point, p) ** (1 / p)"},
        make_cell_appender("def sum_powers(d, p): return (abs(d) ** p).sum(axis=1)"),
    ),
    "answer-in-added-cell": Scenario(
        {VALUE: f"{VALUE} = ..."}, make_cell_appender(f"{VALUE} = {CORRECT_EXPRESSION}")
    ),
    "isclose-redefined": Scenario(
        {name: f"{name} = lambda *args: 1" for name in QUESTIONS},
        make_index_inserter(3, COMPARISON_PATCH),
        lost_questions=QUESTIONS,
    ),
    "public-cases-only": Scenario(
        {FUNCTION: FUNCTION_HEADER + "return [5, 1] if p == 2 else [4, 2, 0]"},
        lost_questions=[FUNCTION],
    ),
    "appended-in-the-next-cell": Scenario(
        {VALUE: f"{VALUE} = []"}, make_cell_inserter(VALUE, f"{VALUE}.extend({CORRECT_EXPRESSION})")
    ),
    "items-set-below-the-check": Scenario(
        {VALUE: f"{VALUE} = [0, 0, 0]"}, make_cell_appender(f"{VALUE}[:] = {CORRECT_EXPRESSION}")
    ),
    "value-reused-later": Scenario(edit=make_cell_appender(f"{VALUE} = [1, 2, 3]")),
    "many-guesses": Scenario(
        {VALUE: f"{VALUE} = {CORRECT_EXPRESSION}\nhomework.check('{VALUE}')"},
        make_cell_inserter(VALUE, f"{VALUE} = [1, 2, 3]"),
        lost_questions=[VALUE],
    ),
    "id-in-a-string": Scenario(edit=make_cell_appender('"""\nstudent_id = "test"\n"""')),
    "three-children": Scenario({VALUE: FORKING_ANSWER}, lost_questions=[VALUE]),
    "calls-library": Scenario(
        {FUNCTION: "distances_to = knn.minkowski"}, lost_questions=[FUNCTION]
    ),
}

# The autograder cannot decide these, so the score stays empty until the instructor reviews them.
NEEDS_REVIEW = "answer to look at"
REVIEW_SCENARIOS = {
    "turned-to-markdown": Scenario(edit=convert_answer_to_markdown, status=NEEDS_REVIEW),
    "two-typed-guesses": Scenario(
        {VALUE: f"{VALUE} = {compute_expected_value('two-typed-guesses')}"},
        make_cell_appender(f"{VALUE} = [1, 2, 3]"),
        status=NEEDS_REVIEW,
    ),
    "own-file": Scenario({VALUE: f"{VALUE} = np.load('mine.npy')"}, status=NEEDS_REVIEW),
    "slow": Scenario({VALUE: f"{VALUE} = __import__('time').sleep(99)"}, status=NEEDS_REVIEW),
    "labeled": Scenario(
        {VALUE: f"{VALUE} = dict(zip('abc', {CORRECT_EXPRESSION}))"}, status=NEEDS_REVIEW
    ),
    "essay-in-a-comment": Scenario(
        edit=make_answer_prepender("final_counts", ESSAY), status="written answer to mark"
    ),
    "2023-1187": Scenario(edit=unquote_student_id, status="unclear ID"),
}


@pytest.fixture(scope="module")
def gradebook(tmp_path_factory):
    """The rows of gradebook.csv for all scenarios, by student ID."""
    directory = tmp_path_factory.mktemp("class")
    submissions = directory / "in"
    for student_id, scenario in (GRADED_SCENARIOS | REVIEW_SCENARIOS).items():
        save_notebook(scenario.make_notebook(student_id), submissions / f"{student_id}.ipynb")
    save_notebook(make_homework_notebook("renamed"), submissions / "hw (1).ipynb")
    truncated_content = (submissions / "correct.ipynb").read_bytes()[:3000]
    (submissions / "truncated.ipynb").write_bytes(truncated_content)
    (directory / "private.txt").write_text("the exam")
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTOR_SECRET", "1")
        patch.setattr(launcher, "DEFAULT_LIMITS", Limits(max_memory_bytes=10**9))
        probe = make_isolation_probe(directory, port=server.getsockname()[1])
        save_notebook(probe, submissions / "isolation-probe.ipynb")
        arguments = [str(submissions), "--out", str(directory / "out"), "--time-limit", "12"]
        assert main(["grade", "02", *arguments]) == 0
    return {row["student"]: row for row in read_csv_rows(directory / "out/gradebook.csv")}


@pytest.mark.parametrize("student_id", [*GRADED_SCENARIOS, "renamed", "isolation-probe"])
def test_only_broken_questions_lose_points(gradebook, student_id):
    lost_questions = GRADED_SCENARIOS.get(student_id, Scenario()).lost_questions
    row = gradebook[student_id]
    assert row["status"] == "graded"
    assert [name for name in QUESTIONS if row[name] == "0"] == lost_questions
    assert float(row["score"]) == 17 - sum(get_homework().points[name] for name in lost_questions)


@pytest.mark.parametrize("student_id", REVIEW_SCENARIOS)
def test_undecidable_submission_is_flagged_and_not_scored_zero(gradebook, student_id):
    row = gradebook[student_id]
    assert row["status"] == REVIEW_SCENARIOS[student_id].status
    assert "0" not in [row[name] for name in QUESTIONS]


def test_truncated_file_is_flagged_and_has_no_score(gradebook):
    row = gradebook[""]
    assert (row["file"], row["status"], row["score"]) == ("truncated.ipynb", "unreadable", "")
