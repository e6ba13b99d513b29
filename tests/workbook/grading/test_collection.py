"""Which files an LMS named, which belong together, and which sections a roster has."""

import json

import nbformat
import pytest
from classroom import get_homework, needs_sandbox, read_csv_rows
from test_labs import make_lab_notebook

from workbook.cli import main
from workbook.files import create_zip
from workbook.grading import pipeline, submissions
from workbook.grading.file_index import list_companion_files, read_stored_notebook
from workbook.grading.lms.roster import Roster, identify_student_from_filename
from workbook.grading.lms.uploads import detect_uploads
from workbook.grading.store import load_state

PLAIN_ROSTER = Roster([["student_id"], ["s101"], ["s102"]])
CANVAS_HEADER = ["Student", "ID", "SIS User ID", "Section"]
CANVAS_ROSTER = Roster([CANVAS_HEADER, ["Lee, Ann", "2027", "s101", "A"], ["Bo", "7", "s102", "A"]])


@pytest.mark.parametrize(
    ("filenames", "roster", "expected_count"),
    [
        (["s102/knn_2027_01_08.ipynb"], PLAIN_ROSTER, 0),
        (["s102/knn_2027_01_08.ipynb"], None, 0),
        (["s102/knn_2027_500_a.ipynb"], CANVAS_ROSTER, 0),
        (["s101/knn_2_1_a.ipynb", "s102/knn_3_1_a.ipynb"], None, 0),
        (["ann_2_1_a.ipynb", "bo_2_1_a.ipynb"], None, 0),
        (["ann_2_1_a.ipynb", "bo.ipynb", "cy.ipynb"], None, 0),
        (["leeann_101_5001_a.ipynb"], None, 1),
        (["all/leeann_2027_5001_a.ipynb"], CANVAS_ROSTER, 1),
        (["all/leeann_101_5001_a.ipynb", "all/bo_7_5002_a.ipynb"], PLAIN_ROSTER, 2),
    ],
)
def test_canvas_name_needs_support_of_roster_or_batch(filenames, roster, expected_count):
    assert len(detect_uploads(filenames, roster)) == expected_count


@pytest.mark.parametrize("roster", [None, PLAIN_ROSTER])
@pytest.mark.parametrize("filename", ["s102/knn_2027_01_08.ipynb", "s102.zip"])
def test_lab_owner_is_found_without_date_topic_and_extension(filename, roster):
    assert identify_student_from_filename(filename, "02_knn", roster) == "s102"


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        (CANVAS_HEADER, ["A", "A and B", "B, C, and D"], ["A", "B", "C", "D"]),
        (CANVAS_HEADER, ["Data and Society"], ["Data and Society"]),
        (["name", "id", "student_id", "Group"], ["A; B", ""], ["A", "B"]),
        (["name", "id", "student_id", "year"], ["2"], []),
    ],
)
def test_roster_lists_each_section_once(header, cells, expected):
    rows = [["Name", str(index), f"s{index}", cell] for index, cell in enumerate(cells)]
    roster = Roster([header, *rows])
    assert roster.list_sections() == expected
    assert roster.get_section("s0") == (cells[0] if expected else "")
    assert roster.get_section("unknown") == ""


class IdOnlyGrader:
    """Reads a file that holds only a student's ID, as JSON."""

    def __init__(self, *_):
        pass

    def grade_submission(self, submission, content):
        submission.student_id = json.loads(content)
        submission.answers = {"reply": submission.filename}
        return submission


@pytest.fixture
def grade_files(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "create_autograder", IdOnlyGrader)

    def grade_batch(files):
        (tmp_path / "in.zip").write_bytes(create_zip(files))
        paths = tmp_path / "in.zip", tmp_path / "out"
        entries = pipeline.grade_class(get_homework(), *paths, use_sandbox=False)
        return {entry.submission.filename: entry for entry in entries}

    return grade_batch


def read_companions(directory, entry):
    files = list_companion_files(directory, load_state(directory), entry.submission)
    return {file.name: file.read() for file in files}


def test_zip_and_files_beside_notebook_belong_to_its_student(grade_files, tmp_path):
    archive = create_zip({"hw/a.ipynb": b'"s1"', "hw/a.csv": b"1", "__MACOSX/._a.ipynb": b""})
    entries = grade_files(
        {
            "first.zip": archive,
            "second.ipynb": b'"s2"',
            "second_report.pdf": b"2",
            "third/a.ipynb": b'"s3"',
            "third/data/b.csv": b"3",
            "fourth.pdf": b"4",
        }
    )
    assert {name: (entry.student_id, entry.problem) for name, entry in entries.items()} == {
        "first.zip": ("s1", None),
        "second.ipynb": ("s2", None),
        "second_report.pdf": ("s2", "extra file"),
        "third/a.ipynb": ("s3", None),
        "third/data/b.csv": ("s3", "extra file"),
        "fourth.pdf": ("", "unreadable"),
    }
    directory = tmp_path / "out"
    assert read_stored_notebook(directory, entries["first.zip"].submission) == b'"s1"'
    assert read_companions(directory, entries["first.zip"]) == {"hw/a.csv": b"1"}
    assert read_companions(directory, entries["second.ipynb"]) == {"second_report.pdf": b"2"}


def test_file_becomes_companion_when_its_notebook_arrives(grade_files, tmp_path):
    files = {"ann.ipynb": b'"s1"', "bo.pdf": b"report"}
    assert grade_files(files)["bo.pdf"].problem == "unreadable"
    entries = grade_files(files | {"bo.ipynb": b'"s2"'})
    assert entries["bo.pdf"].problem == "extra file"
    assert read_companions(tmp_path / "out", entries["bo.ipynb"]) == {"bo.pdf": b"report"}


def test_zip_without_exactly_one_readable_notebook_is_unreadable(grade_files):
    entries = grade_files(
        {
            "two.zip": create_zip({"a.ipynb": b'"s1"', "b.ipynb": b'"s2"'}),
            "large.zip": create_zip({"a.ipynb": bytes(submissions.MAX_FILE_BYTES + 1)}),
            "damaged.zip": b"PK",
        }
    )
    assert {name: entry.explanation for name, entry in entries.items()} == {
        "two.zip": "It is a zip with 2 notebooks, not one.",
        "large.zip": "It is over the limit of 20 MB.",
        "damaged.zip": "It cannot be opened: File is not a zip file",
    }


@needs_sandbox
def test_lab_student_with_two_files_is_in_exercises_csv(tmp_path):
    notebooks = {
        "s102/knn_2027_01_08.ipynb": make_lab_notebook(solved=False),
        "s102/knn_2027_01_09.ipynb": make_lab_notebook(solved=False, vote="vote = 1"),
    }
    files = {name: nbformat.v4.writes(notebook).encode() for name, notebook in notebooks.items()}
    (tmp_path / "in.zip").write_bytes(create_zip(files))
    assert (
        main(["grade", "02", str(tmp_path / "in.zip"), "--lab", "--out", str(tmp_path / "out")])
        == 0
    )
    rows = read_csv_rows(tmp_path / "out/exercises.csv")
    assert [(row["student"], row["file"]) for row in rows] == [("s102", name) for name in files]
