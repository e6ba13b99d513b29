"""format_1.zip holds what commit 408836f wrote: two marked classes, their files, and a quiz."""

import shutil
from pathlib import Path

import pytest
from classroom import make_homework_notebook, needs_sandbox, read_csv_rows, save_notebook

from helpers.homework import Homework
from workbook.cli import main
from workbook.errors import UserError
from workbook.files import read_notebook
from workbook.grading.reports import write_reports
from workbook.grading.store import open_store


@pytest.fixture(autouse=True)
def unpack_fixture(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


def read_final_scores(grades_directory):
    graded = [
        row
        for row in read_csv_rows(Path(grades_directory, "gradebook.csv"))
        if row["status"] == "graded"
    ]
    return {row["student"]: (row["file"], row["score"]) for row in graded}


def test_migration_keeps_every_grade_without_submitted_files():
    expected_scores = read_final_scores("grades")
    for _ in range(2):
        with open_store(Path("grades")) as store:
            write_reports(store)
        assert read_final_scores("grades") == expected_scores
        assert len(expected_scores) == 6
    pending_answers = [
        entry.submission.answers["reply"]
        for entry in store.entries
        if entry.needs_instructor_action
    ]
    assert pending_answers == ["Not marked yet."]
    assert not Path("grades/written.html").exists()
    pages = [path.read_text(encoding="utf-8") for path in Path("grades/feedback").iterdir()]
    assert len(pages) == 7  # including the student who has a comment but no file
    assert sum("Well argued" in page for page in pages) == 1


@needs_sandbox
def test_regrading_same_files_changes_no_score():
    expected_scores = read_final_scores("grades")
    row_count = len(read_csv_rows(Path("grades/gradebook.csv")))
    for _ in range(2):
        assert main(["grade", "02", "in.zip", "--out", "grades", "--roster", "roster.csv"]) == 0
        assert read_final_scores("grades") == expected_scores
        assert len(read_csv_rows(Path("grades/gradebook.csv"))) == row_count


@needs_sandbox
def test_changed_submissions_make_migrated_grades_need_confirmation():
    save_notebook(
        make_homework_notebook("0071", reply="Something else."), Path("late/ann_11_901_hw.ipynb")
    )
    save_notebook(make_homework_notebook("0076"), Path("late/flo.ipynb"))
    assert main(["grade", "02", "late", "--out", "grades"]) == 0
    unconfirmed_student_ids = [
        row["student"]
        for row in read_csv_rows(Path("grades/gradebook.csv"))
        if "confirm" in row["status"]
    ]
    assert unconfirmed_student_ids == ["0071", "0076"]
    assert len(read_final_scores("grades")) == 4


@needs_sandbox
def test_private_homework_can_be_graded_and_handed_out():
    expected_scores = read_final_scores("quiz-grades")
    with pytest.raises(UserError, match="workbook grade"), open_store(Path("quiz-grades")):
        pass
    for submission_arguments in ([], ["quiz-in"]):
        assert main(["grade", "quiz.ipynb", *submission_arguments, "--out", "quiz-grades"]) == 0
        assert read_final_scores("quiz-grades") == expected_scores == {"ann": ("quiz.ipynb", "2")}
    assert main(["handout", "quiz.ipynb", "--out", "again"]) == 0


def test_format_1_handout_checks_answers():
    namespace = {}
    for cell in read_notebook(Path("quiz-in/quiz.ipynb")).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
    assert isinstance(namespace["homework"], Homework)
    assert namespace["homework"].evaluate_answer("error_rate", namespace).status == "wrong"
    assert namespace["homework"].evaluate_answer("heavy_count", namespace).status == "note"
