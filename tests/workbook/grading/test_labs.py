"""Grading of lab notebooks: feedback, completion, ownership, and confusion with homework."""

import copy
import json
import shutil
import zipfile
from functools import cache

import nbformat
import pytest
from answering import get_variables_after_solution, run_cell
from classroom import (
    find_cell_index,
    make_homework_notebook,
    needs_sandbox,
    read_csv_rows,
    save_notebook,
)
from nbformat.v4 import new_code_cell, new_markdown_cell

from helpers.checking import Lab, get_exercise_name
from helpers.locations import NOTEBOOKS
from workbook.assignments import LabAssignment
from workbook.cli import main
from workbook.editions.colab import convert_for_colab
from workbook.editions.metadata import stamp_version
from workbook.files import find_notebook, list_lesson_paths
from workbook.grading.identification import LabIdentifier
from workbook.grading.metadata import extract_metadata
from workbook.grading.models import Submission
from workbook.grading.parsing import SubmittedLab
from workbook.grading.sandbox import launcher
from workbook.grading.state import GradingState
from workbook.grading.store import load_state

STUDENT_IDS = ["ann", "bo", "cy", "di", "ed", "flo"]
ROSTER = "Student,ID,SIS User ID,Section,02_knn (7),Lab 2 (8)\nPoints Possible,,,,20,5\n" + "".join(
    f"{name.title()},{lms_id},{name},A,,\n" for lms_id, name in enumerate(STUDENT_IDS, start=11)
)
DISTANCE_WITHOUT_ABS = "def distance(a, b, p):\n    return np.sum((a - b) ** p) ** (1 / p)"
BO_ANSWERS = {
    "distance": DISTANCE_WITHOUT_ABS,
    "vote": "def vote(labels):\n    return ...",
    "knn_predict": "def knn_predict(X, y, query, k):\n"
    "    return vote(list(y[np.argsort(knn.minkowski(X, query))[:k]]))",
    "votes_by_k": 'votes_by_k = ["pear"] * 3',
    "loudest_feature": 'loudest_feature = (X_train.std() / [1, 1000]).idxmax().split("_")[0]',
}


@cache
def load_lab(lesson_number):
    return LabAssignment(find_notebook(lesson_number, list_lesson_paths()))


def make_lab_notebook(lesson_number="02", *, solved=True, **answers):
    """Return the learner's copy with `answers` by name and, if `solved`, the other solutions."""
    notebook = copy.deepcopy(load_lab(lesson_number).handout)
    stamp_version(notebook)
    for cell, solved_cell in zip(notebook.cells, load_lab(lesson_number).solved_cells, strict=True):
        if name := get_exercise_name(cell):
            cell.source = answers.get(name, solved_cell.source if solved else cell.source)
    return notebook


def run_grade_command(directory, *arguments, lesson_number="02"):
    return main(["grade", lesson_number, *map(str, arguments), "--out", str(directory / "out")])


def read_rows_by_student(directory, file_name="exercises.csv"):
    return {
        row["student"] or row["file"]: row for row in read_csv_rows(directory / "out" / file_name)
    }


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def make_older_release_notebook():
    """Return a copy from before `cross_validate` existed, with a stale output for `vote`."""
    notebook = make_lab_notebook(solved=False, distance=DISTANCE_WITHOUT_ABS)
    del notebook.cells[find_cell_index(notebook, "cross_validate")]
    stamp_version(notebook)
    lesson = load_lab("02").source
    vote_index = find_cell_index(notebook, "vote")
    notebook.cells[vote_index].outputs = lesson.cells[find_cell_index(lesson, "vote")].outputs
    notebook.cells.insert(vote_index + 1, new_code_cell("notes to myself"))
    return notebook


def make_edited_notebook():
    """Return a copy with a syntax error, a deleted exercise and a prompt with other numbers."""
    notebook = make_lab_notebook(scale="def scale(train, new:")
    del notebook.cells[find_cell_index(notebook, "cross_validate")]
    for cell in notebook.cells:
        cell.source = cell.source.replace("56, 16)", "56, 4)").replace("+ 4 + 12]", "+ 4]")
    return notebook


@pytest.fixture(scope="module")
def graded_directory(tmp_path_factory):
    answer_in_markdown = make_lab_notebook(distance="distance = ...")
    answer_in_markdown.cells.append(new_markdown_cell(DISTANCE_WITHOUT_ABS))
    files = {
        "ann_11_901_02_knn.ipynb": convert_for_colab(
            make_lab_notebook(), "https://example.org/course.zip"
        ),
        "bo_12_902_02_knn.ipynb": make_lab_notebook(**BO_ANSWERS),
        "cy_13_903_02_knn.ipynb": make_older_release_notebook(),
        "di_14_904_02_knn.ipynb": make_edited_notebook(),
        "ed_15_905_02_knn.ipynb": make_homework_notebook("ed"),
        "flo_16_906_02_knn.ipynb": answer_in_markdown,
        "02_knn.ipynb": make_lab_notebook(solved=False),
    }
    directory = tmp_path_factory.mktemp("labs")
    with zipfile.ZipFile(directory / "in.zip", "w") as archive:
        for name, notebook in files.items():
            archive.writestr(name, nbformat.v4.writes(notebook))
    (directory / "roster.csv").write_text(ROSTER)
    arguments = [directory / "in.zip", "--lab", "--roster", directory / "roster.csv"]
    assert run_grade_command(directory, *arguments) == 0
    return directory


@pytest.fixture
def directory(graded_directory, tmp_path):
    return shutil.copytree(graded_directory, tmp_path / "again")


@needs_sandbox
class TestLabClass:
    def test_completion_score_is_exported_to_lab_column(self, graded_directory):
        gradebook = read_rows_by_student(graded_directory, "gradebook.csv")
        grades = {student: (row["status"], row["score"]) for student, row in gradebook.items()}
        assert grades == {
            "ann": ("graded", "10"),
            "bo": ("graded", "9"),
            "cy": ("graded", "1.111"),
            "di": ("graded", "9"),
            "ed": ("another assignment", ""),
            "flo": ("answer to look at", ""),
            "02_knn.ipynb": ("no ID", "0"),
        }
        lms_scores = {
            row["Student"]: row["Lab 2 (8)"]
            for row in read_csv_rows(graded_directory / "out/lms_import.csv")
        }
        assert lms_scores == {
            "Points Possible": "5",
            "Ann": "5",
            "Bo": "4.5",
            "Cy": "0.56",
            "Di": "4.5",
        }

    def test_feedback_matches_lab_check(self, graded_directory):
        variables = get_variables_after_solution("02_knn", "cross_validate")
        for source in BO_ANSWERS.values():
            run_cell(source, variables)
        submissions = load_state(graded_directory / "out").submissions.values()
        [submission] = [item for item in submissions if item.filename.startswith("bo")]
        for name in BO_ANSWERS:
            expected = Lab("02_knn").evaluate_answer(name, variables)
            assert submission.feedback[name].status == expected.status
            assert submission.feedback[name].mistakes == expected.mistakes
        assert submission.get_outcome("loudest_feature") == "right"
        assert submission.get_outcome("knn_predict") == "right"
        assert "ours stood in" in submission.feedback["knn_predict"].message

    def test_outcomes_appear_in_exercises_csv_and_report(self, graded_directory):
        rows = read_rows_by_student(graded_directory)
        report = (graded_directory / "out/report.html").read_text("utf-8")
        assert rows["cy"]["vote"] == "blank"  # despite its stored output
        assert rows["cy"]["cross_validate"] == "not in this copy"
        assert (rows["di"]["cross_validate"], rows["di"]["scale"]) == ("blank", "wrong")
        assert rows["di"]["two_distances"] == "not judged"
        outcome, mistake = rows["bo"]["distance"].split(": ")
        assert outcome == "wrong"
        assert f">2</td><td><code>distance</code></td><td>{mistake}</td>" in report
        assert report.index("What to teach again") < report.index("Needs a person")
        assert "Similar work" not in report

    def test_resubmission_and_manual_grades_update_completion(self, directory):
        save_notebook(make_lab_notebook(), directory / "late/cy_LATE_13_950_02_knn-1.ipynb")
        with (directory / "out/marks.csv").open("a", encoding="utf-8") as marks_file:
            marks_file.write("ed,accept,,,,02_knn.ipynb\nflo,distance,1,,In a text cell\n")
        assert run_grade_command(directory, directory / "late", "--lab") == 0
        completion = {
            student_id: row["completion_percent"]
            for student_id, row in read_rows_by_student(directory).items()
        }
        assert completion == dict(
            zip(STUDENT_IDS, ["100", "90", "100", "90", "0", "100"], strict=True)
        )

    def test_regrading_uses_cached_reports(self, directory, monkeypatch):
        expected = read_rows_by_student(directory)
        monkeypatch.setattr(launcher.Sandbox, "_launch_runner", None)
        assert run_grade_command(directory, "--lab") == 0
        assert read_rows_by_student(directory) == expected

    def test_wrong_assignment_is_rejected_without_changing_files(self, directory, capsys):
        save_notebook(make_homework_notebook("ann"), directory / "homework/ann_11_960_02_knn.ipynb")
        save_notebook(make_lab_notebook("03"), directory / "third/ann_11_961_03.ipynb")
        assert run_grade_command(directory / "homework", directory / "homework") == 0
        expected = read_all_files(directory)
        for working_directory, arguments, expected_error in [
            (directory, [directory / "homework", "--lab"], "Leave out --lab."),
            (directory, [directory / "third", "--lab"], "the lab 03_evaluation_metrics, not Lab 2"),
            (directory, [], "holds the grades for Lab 2"),
            (directory / "new", [directory / "in.zip"], "6 of 7 notebooks are the lab 02_knn"),
            (directory / "homework", [directory / "in.zip"], "Add --lab."),
            (
                directory / "homework",
                [directory / "in.zip", "--lab"],
                "another homework (Homework 2",
            ),
        ]:
            assert run_grade_command(working_directory, *arguments) == 1
            assert expected_error in capsys.readouterr().err
        assert read_all_files(directory) == expected


@needs_sandbox
@pytest.mark.parametrize("lesson_number", [path.name[:2] for path in list_lesson_paths()])
def test_solved_lab_is_complete_and_blank_lab_scores_zero(lesson_number, tmp_path):
    save_notebook(make_lab_notebook(lesson_number), tmp_path / "in/ann.ipynb")
    save_notebook(make_lab_notebook(lesson_number, solved=False), tmp_path / "in/bo.ipynb")
    assert run_grade_command(tmp_path, tmp_path / "in", "--lab", lesson_number=lesson_number) == 0
    for student, percent, outcome in [("ann", "100", "right"), ("bo", "0", "blank")]:
        row = read_rows_by_student(tmp_path)[student]
        assert row["completion_percent"] == percent
        assert {row[name] for name in load_lab(lesson_number).points} == {outcome}


@needs_sandbox
def test_incomplete_code_counts_as_attempt_and_common_error_is_reported(tmp_path):
    attempts = {
        "vote": "def vote(labels):\n    print(labels[0])\n    return ...",
        "count_fits": "countfits = [200, 160]",
        "scale": "def scale(train, new):\n    # no idea\n    return ...",
        "two_distances": "two_distances = [7, 7]",
    }
    for student in ("ann", "bo"):
        save_notebook(make_lab_notebook(solved=False, **attempts), tmp_path / f"in/{student}.ipynb")
    assert run_grade_command(tmp_path, tmp_path / "in", "--lab") == 0
    row = read_rows_by_student(tmp_path)["ann"]
    assert [row[name] for name in attempts] == ["wrong", "wrong", "blank", "wrong"]
    assert row["completion_percent"] == "30"
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert ">2</td><td><code>two_distances</code></td><td></td>" in report


@pytest.mark.parametrize(
    ("lesson_number", "optional"),
    [
        ("00", ["mean_above", "column_ranges", "log_of_product", "spread"]),
        ("04", ["kernel_score", "count_flagged"]),
        ("07", ["importance", "next_weights"]),
        ("08", []),
    ],
)
def test_exercises_labeled_optional_have_no_points(lesson_number, optional):
    assert [
        name for name, points in load_lab(lesson_number).points.items() if not points
    ] == optional


@pytest.mark.parametrize(
    ("file", "student"),
    [
        ("s1/my-workbook/02_knn.ipynb", "s1"),
        ("labs/02_knn_S1.ipynb", "s1"),
        ("Lee, Ann - 02_knn (1).ipynb", "s1"),
        ("Ann Lee_77_assignsubmission_file/02_knn.ipynb", "s1"),
        ("Ann_Lee_lab2.ipynb", "s1"),
        ("02/02_knn-2.ipynb", ""),
        ("s1/s2.ipynb", ""),
        ("Bo Wu.ipynb", ""),
        ("ann.ipynb", ""),
    ],
)
def test_owner_is_found_only_when_file_name_matches_one_student(file, student):
    students = [["s1", "Ann Lee"], ["s2", "Bo Wu"], ["002", "Bo Wu"]]
    submission = Submission("id", file)
    state = GradingState(extract_metadata(load_lab("02")), {submission.id: submission})
    state.set_roster([["student_id", "name"], *students])
    assert LabIdentifier(state).identify_student(submission).student_id == student


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('"""To do."""', False),
        ("'''To do.\n\n    Later.\n    '''", False),
        ('"To do."', False),
        ("# To do.", False),
        ('"""To do."""\n    label = "#"  # and so on...', True),
    ],
)
def test_documentation_is_no_attempt(body, expected):
    lab = LabAssignment(NOTEBOOKS / "01_introduction.ipynb")
    notebook = copy.deepcopy(lab.handout)
    [cell] = [cell for cell in notebook.cells if cell.id == "name_penguin"]
    cell.source = cell.source.replace("):\n", f"):\n    {body}\n", 1)
    submitted = SubmittedLab(json.dumps(notebook).encode(), lab)
    assert submitted.has_attempted("name_penguin") is expected
