"""Grades directories written by commits ba6fd79 (format_2.zip) and 6cf88e8 (format_3.zip)."""

import json
import shutil
from pathlib import Path

import pytest
from classroom import needs_sandbox, read_csv_rows
from small_class import Spreadsheet

from workbook.cli import main
from workbook.errors import UserError
from workbook.grading.decisions import HoldReason
from workbook.grading.reports import get_feedback_filename, write_reports
from workbook.grading.store import FORMAT_VERSION, StorePaths, load_state, open_store

FORMAT_3_DIRECTORIES = ["homework", "moodle", "lab", "private/grades"]
GENERATED_FILES = ["gradebook.csv", "marks.csv", "lms_import.csv"]


def unpack_fixture(format_version, destination):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{format_version}.zip"), destination)
    return destination


def read_and_delete_generated_files(directory):
    contents = {name: (directory / name).read_bytes() for name in GENERATED_FILES}
    # The columns after `ticks` depend on the format, apart from the cells of `work`.
    contents["marks.csv"] = [
        list(row.values())[:8] for row in read_csv_rows(directory / "marks.csv")
    ]
    for name in GENERATED_FILES:
        (directory / name).unlink()
    return contents


@pytest.mark.parametrize(
    ("format_version", "name"), [(2, "moodle"), *((3, name) for name in FORMAT_3_DIRECTORIES)]
)
def test_stored_data_regenerates_gradebook_marks_and_lms_import(tmp_path, format_version, name):
    directory = unpack_fixture(format_version, tmp_path) / name
    expected = read_and_delete_generated_files(directory)
    expected_pages = sorted(directory.glob("feedback/*"))
    shutil.rmtree(directory / "feedback")
    with open_store(directory) as store:
        write_reports(store)
    assert read_and_delete_generated_files(directory) == expected
    # A student with a total and no file gets a page, which the fixtures lack.
    expected_pages += [
        directory / "feedback" / get_feedback_filename(entry)
        for entry in store.entries
        if entry.has_final_score and not entry.submission.filename
    ]
    assert sorted(directory.glob("feedback/*")) == sorted(expected_pages)


@pytest.mark.parametrize("name", FORMAT_3_DIRECTORIES)
def test_opening_changes_only_the_format_version_and_keeps_the_journal(tmp_path, name):
    paths = StorePaths(unpack_fixture(3, tmp_path) / name)
    expected_state = json.loads(paths.state_file.read_bytes()) | {"format": 4}
    expected_journal = paths.legacy_journal_file.read_bytes()
    with open_store(paths.root):
        pass
    assert json.loads(paths.state_file.read_bytes()) == expected_state
    assert (paths.internal_directory / "marks-format-3.json").read_bytes() == expected_journal


def test_format_2_state_is_saved_in_current_format(tmp_path):
    paths = StorePaths(unpack_fixture(2, tmp_path) / "moodle")
    expected = json.loads(paths.state_file.read_bytes())
    assert expected["format"] == 2
    expected["format"] = FORMAT_VERSION
    expected["outline"]["lab"] = False
    with open_store(paths.root) as store:
        store.save_state()
    assert json.loads(paths.state_file.read_bytes()) == expected


@pytest.mark.parametrize("content", [b"", b'{"version": 1, "hist', b"[]", b"\xff"])
def test_damaged_journal_is_reported_and_not_overwritten(tmp_path, content):
    paths = StorePaths(unpack_fixture(3, tmp_path) / "homework")
    paths.legacy_journal_file.write_bytes(content)
    with pytest.raises(UserError, match=r"marks\.json is damaged"), open_store(paths.root):
        pass
    assert paths.legacy_journal_file.read_bytes() == content


def get_active_entry(directory, student_id):
    with open_store(directory) as store:
        return next(
            entry for entry in store.entries if entry.student_id == student_id and entry.is_active
        )


def test_unedited_format_3_sheet_adds_no_decision(tmp_path):
    with open_store(unpack_fixture(3, tmp_path) / "homework") as store:
        assert all(decision.legacy_versions for decision in store.log.history.values())


@pytest.mark.parametrize("is_copy", [False, True])
def test_edits_in_a_format_3_sheet_are_imported_once(tmp_path, is_copy):
    directory = unpack_fixture(3, tmp_path) / "homework"
    sheet = Spreadsheet(directory / "marks.csv")
    sheet.get_row("s1")["mark"] = "2"
    sheet.get_row("s3", "adjust")["mark"] = "-20%"
    sheet.get_row("s9")["mark"] = "1"
    sheet.get_row("s2")["work (sheet 1)"] = ""
    sheet.rows.remove(sheet.get_row("s4"))
    copy_path = sheet.save_as(tmp_path / "copy.csv")
    if not is_copy:
        sheet.save_as(directory / "marks.csv")
    for _ in range(2):
        assert main(["import", str(directory), str(copy_path)]) == 0
        expected = {"s1": 2, "s2": 2, "s4": 1, "s9": 1}
        assert {
            name: get_active_entry(directory, name).scores["reply"] for name in expected
        } == expected
        assert [item.points for item in get_active_entry(directory, "s3").adjustments] == [-20]


def test_format_3_copy_does_not_resurrect_a_mark_cleared_after_migration(tmp_path):
    directory = unpack_fixture(3, tmp_path) / "homework"
    content = (directory / "marks.csv").read_bytes()
    with open_store(directory) as store:
        store.clear_decisions(decision.id for decision in store.decisions)
    (directory / "marks.csv").write_bytes(content)
    with open_store(directory) as store:
        assert store.decisions == []


def test_mark_that_format_3_lost_is_restored_as_held(tmp_path):
    paths = StorePaths(unpack_fixture(3, tmp_path) / "homework")
    journal = json.loads(paths.legacy_journal_file.read_bytes())
    journal["history"][0]["removed"] = journal["version"] = 2
    paths.legacy_journal_file.write_text(json.dumps(journal))
    entry = get_active_entry(paths.root, "s1")
    assert [(held.decision.points, held.reason) for held in entry.held_decisions] == [
        (3, HoldReason.RESTORED)
    ]
    assert [comment.text for comment in entry.comments["reply"]] == ["Clear"]


@needs_sandbox
def test_private_homework_regrades_to_same_scores(tmp_path):
    directory = unpack_fixture(3, tmp_path) / "private"
    expected = read_and_delete_generated_files(directory / "grades")
    homework_path = directory / "source/ours.ipynb"
    assert main(["grade", str(homework_path), "--out", str(directory / "grades")]) == 0
    assert read_and_delete_generated_files(directory / "grades") == expected


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("batch", "1"),
        ("problem", "no such status"),
        ("scores", {"reply": None}),
        ("feedback", {"reply": {"status": "no such status", "message": ""}}),
    ],
)
def test_invalid_submission_field_is_reported_as_damage(tmp_path, key, value):
    paths = StorePaths(unpack_fixture(2, tmp_path) / "moodle")
    document = json.loads(paths.state_file.read_bytes())
    next(iter(document["works"].values()))[key] = value
    paths.state_file.write_text(json.dumps(document))
    with pytest.raises(UserError, match=r"record\.json is damaged"):
        load_state(paths.root)


def test_newer_format_is_rejected(tmp_path):
    paths = StorePaths(tmp_path)
    paths.internal_directory.mkdir()
    paths.state_file.write_text(json.dumps({"format": FORMAT_VERSION + 1}))
    with pytest.raises(UserError, match="newer version"):
        load_state(tmp_path)
