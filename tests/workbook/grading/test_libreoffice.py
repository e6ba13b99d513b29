"""marks.csv is opened and saved by LibreOffice Calc, with its default detection of cell types."""

import json
import subprocess
import zipfile

import pytest
from classroom import FIRST_QUESTION, StubGrader, get_homework, read_csv_rows
from jupyterlab_driver import find_executable_or_skip

from workbook.grading import pipeline
from workbook.grading.store import open_store

CSV_OPTIONS = "44,34,76"  # the code points of the separator and the quote, and UTF-8
TIMEOUT_SECONDS = 180
PADDED_ID = "00123"
LONG_ID = "12345678901234567890"
NON_ASCII_ID = "zoë"
ORIGINAL_POINTS = 2.125
EDITED_POINTS = 0.75
COMMENTS_BY_STUDENT = {
    PADDED_ID: "=1+1 is no explanation",
    LONG_ID: 'Très bien; "k" ≥ 3, 很好',
    NON_ASCII_ID: "=SUM(1;2)",
}


@pytest.fixture(scope="module")
def convert_file(tmp_path_factory):
    executable = find_executable_or_skip("soffice", "libreoffice")
    profile_uri = tmp_path_factory.mktemp("profile").as_uri()

    def run_conversion(path, output_directory, *options):
        command = [executable, f"-env:UserInstallation={profile_uri}", "--headless", *options]
        command += ["--outdir", output_directory, path]
        subprocess.run(command, check=True, capture_output=True, timeout=TIMEOUT_SECONDS)

    return run_conversion


@pytest.fixture
def grades_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "create_autograder", StubGrader)
    (tmp_path / "in").mkdir()
    for index, student_id in enumerate(COMMENTS_BY_STUDENT):
        content = json.dumps([student_id, ["code", 2], f"Reply {index}."])
        (tmp_path / "in" / f"homework-{index}.ipynb").write_text(content)
    directory = tmp_path / "grades"
    pipeline.grade_class(get_homework(), tmp_path / "in", directory, use_sandbox=False)
    with open_store(directory) as store:
        submission_ids = {entry.student_id: entry.submission.id for entry in store.entries}
        for student_id, comment in COMMENTS_BY_STUDENT.items():
            store.set_comment(submission_ids[student_id], "reply", comment)
        store.set_points(submission_ids[PADDED_ID], "reply", 2.5)
        store.set_points(submission_ids[LONG_ID], "reply", ORIGINAL_POINTS)
        store.set_points(submission_ids[NON_ASCII_ID], "reply", 3)
        store.set_points(submission_ids[NON_ASCII_ID], FIRST_QUESTION, 0.1)
        store.add_adjustment(submission_ids[PADDED_ID], -12.5, "Late", is_percentage=True)
        store.add_adjustment(submission_ids[LONG_ID], -0.5, "-0.5 for the file name")
    return directory


def replace_number(ods_path, old_number, new_number):
    """Change the one cell that holds `old_number`: its value and its displayed text."""
    with zipfile.ZipFile(ods_path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = members["content.xml"].decode()
    for template in ('office:value="{}"', "<text:p>{}</text:p>"):
        assert content.count(template.format(old_number)) == 1
        content = content.replace(template.format(old_number), template.format(new_number))
    with zipfile.ZipFile(ods_path, "w") as archive:
        for name, member in (members | {"content.xml": content}).items():
            archive.writestr(name, member)


@pytest.mark.parametrize("is_edited", [False, True], ids=["unedited", "edited"])
def test_round_trip_changes_only_edited_cell(convert_file, grades_directory, tmp_path, is_edited):
    marks_path = grades_directory / "marks.csv"
    ods_path = tmp_path / "marks.ods"
    original_rows = read_csv_rows(marks_path)
    with open_store(grades_directory) as store:
        original_ids = set(store.log.history)

    convert_file(marks_path, tmp_path, f"--infilter=CSV:{CSV_OPTIONS}", "--convert-to", "ods")
    if is_edited:
        replace_number(ods_path, ORIGINAL_POINTS, EDITED_POINTS)
    export_filter = f"csv:Text - txt - csv (StarCalc):{CSV_OPTIONS}"
    convert_file(ods_path, grades_directory, "--convert-to", export_filter)
    saved_student_ids = {row["student"] for row in read_csv_rows(marks_path)}
    assert saved_student_ids.isdisjoint([PADDED_ID, LONG_ID])  # Calc has read both as numbers

    with open_store(grades_directory) as store:
        changes = [
            (decision.student_id, decision.question, decision.points)
            for decision in store.log.history.values()
            if decision.id not in original_ids
        ]
        totals = {entry.student_id: entry.total_score for entry in store.entries}
    points = EDITED_POINTS if is_edited else ORIGINAL_POINTS
    assert changes == ([(LONG_ID, "reply", EDITED_POINTS)] if is_edited else [])
    assert totals == {PADDED_ID: 2, LONG_ID: 1.5 + points, NON_ASCII_ID: 3.1}
    for original, actual in zip(original_rows, read_csv_rows(marks_path), strict=True):
        expected = dict(original)
        if (original["student"], original["question"]) == (LONG_ID, "reply"):
            expected["mark"] = str(points)
        for column in ("student", "question", "mark", "reason", "file", "work"):
            assert actual[column] == expected[column]
