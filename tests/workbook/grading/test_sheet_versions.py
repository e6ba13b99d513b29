"""Several versions of one row, rows that may be about an earlier answer, and `ticks`."""

import os
import shlex

import pytest
from small_class import SmallClass, Spreadsheet

from workbook.cli import main
from workbook.errors import UserError
from workbook.grading.decisions import HoldReason
from workbook.grading.lms.roster import read_roster_table

CONFLICT = HoldReason.CONFLICT
ADJUSTMENT = {"student": "bob", "question": "adjust", "mark": "-1", "reason": "Typo"}


@pytest.fixture
def course(tmp_path):
    return SmallClass(tmp_path / "grades")


@pytest.fixture
def sheet(course):
    path = course.directory.parent / "ana.csv"
    assert main(["sheet", str(course.directory), "--marker", "Ana", "--out", str(path)]) == 0
    return Spreadsheet(path)


def import_sheet(course, sheet, *options, expected_status=0):
    path = sheet.save_as(course.directory.parent / "marks (1).csv")
    assert main(["import", str(course.directory), str(path), *options]) == expected_status


def save_marks_csv(course, sheet):
    sheet.save_as(course.marks_path)
    with course.open_store():
        pass


def run_suggested_command(capsys):
    command = capsys.readouterr().out.rpartition("run: workbook ")[2].splitlines()[0]
    assert main(shlex.split(command)) == 0


def list_adjustments(course):
    return [(item.formatted_points, item.text) for item in course.get_entry("wbob").adjustments]


def delete_columns(sheet, kept_columns):
    sheet.columns = kept_columns
    sheet.rows = [{name: row[name] for name in kept_columns} for row in sheet.rows]


@pytest.mark.parametrize("take_in", [import_sheet, save_marks_csv])
@pytest.mark.parametrize("edit", [{"mark": "-2"}, {"reason": "Late"}, {"file": "bob.ipynb"}])
def test_edited_added_adjustment_never_counts_twice(course, take_in, edit, capsys):
    sheet = Spreadsheet(course.marks_path)
    sheet.rows.append(ADJUSTMENT)
    take_in(course, sheet)
    corrected = sheet.rows[-1] = ADJUSTMENT | edit
    take_in(course, sheet)
    if "file" not in edit:
        assert [reason for _, reason in course.list_held_points_and_reasons("wbob")] == [
            CONFLICT,
            CONFLICT,
        ]
        run_suggested_command(capsys)
    assert list_adjustments(course) == [(corrected["mark"], corrected["reason"])]
    assert course.list_held_points_and_reasons("wbob") == []


def test_confirming_one_version_of_an_adjustment_removes_the_other(course, sheet):
    for reason in ["Typo", "Late"]:
        sheet.rows[3:] = [ADJUSTMENT | {"reason": reason}]
        import_sheet(course, sheet)
    with course.open_store() as store:
        store.confirm_decision("wbob", store.decisions[-1].id)
    assert list_adjustments(course) == [("-1", "Late")]


@pytest.mark.parametrize("options", [[], ["--replace"]])
def test_different_adjustments_in_one_sheet_both_count(course, sheet, options):
    for row in [ADJUSTMENT, ADJUSTMENT | {"mark": "-2", "reason": "Late"}]:
        sheet.rows.append(row)
        import_sheet(course, sheet, *options)
    assert list_adjustments(course) == [("-1", "Typo"), ("-2", "Late")]


def test_adjustment_edited_without_its_token_is_held(course):
    with course.open_store() as store:
        store.add_adjustment("wbob", -1, "Late")
    sheet = Spreadsheet(course.marks_path)
    delete_columns(sheet, ["student", "question", "mark", "reason"])
    sheet.get_row("bob", "adjust")["mark"] = "-2"
    import_sheet(course, sheet)
    assert course.list_held_points_and_reasons("wbob") == [(-1, CONFLICT), (-2, CONFLICT)]


@pytest.mark.parametrize("is_same_session", [True, False])
def test_marks_csv_replaces_only_within_one_spreadsheet_session(course, is_same_session):
    sheet = Spreadsheet(course.marks_path)
    lock_path = course.directory / ".~lock.marks.csv#"
    lock_path.touch()
    sheet.rows.append(ADJUSTMENT)
    save_marks_csv(course, sheet)
    if not is_same_session:
        os.utime(lock_path, (1, 1))
    sheet.rows[-1] = ADJUSTMENT | {"reason": "Late"}
    save_marks_csv(course, sheet)
    assert list_adjustments(course) == ([("-1", "Late")] if is_same_session else [])


def test_second_version_is_held_until_replace_names_the_correction(course, sheet, capsys):
    for mark in ["1", "2"]:
        sheet.get_row("bob").update(mark=mark, reason=f"Worth {mark}")
        import_sheet(course, sheet)
    assert "the student sees 'Worth 1' and 'Worth 2'" in capsys.readouterr().out
    assert course.list_held_points_and_reasons("wbob") == [(1, CONFLICT), (2, CONFLICT)]
    for mark in ["2", "1"]:
        sheet.get_row("bob").update(mark=mark, reason=f"Worth {mark}")
        import_sheet(course, sheet, "--replace")
        assert course.get_reply_scores() == {"bob": int(mark)}
        assert course.list_comments("wbob") == [f"Worth {mark}"]


@pytest.mark.parametrize(
    ("marks", "expected"), [(["2", "clear"], {}), (["clear", "2"], {"bob": 2})]
)
def test_mark_and_clear_from_one_row_conflict(course, sheet, marks, expected, capsys):
    for mark in marks:
        sheet.get_row("bob")["mark"] = mark
        import_sheet(course, sheet)
    assert course.list_held_points_and_reasons("wbob") == [(2, CONFLICT)]
    run_suggested_command(capsys)
    assert course.get_reply_scores() == expected
    assert course.list_held_points_and_reasons("wbob") == []


def test_replace_with_marker_keeps_another_markers_value(course):
    sheet = Spreadsheet(course.marks_path)
    for mark, marker in [("1", "Ana"), ("2", "Ben"), ("3", "Ben")]:
        sheet.get_row("bob")["mark"] = mark
        import_sheet(course, sheet, "--marker", marker, "--replace")
    assert course.list_held_points_and_reasons("wbob") == [(1, CONFLICT), (3, CONFLICT)]


def test_replace_refuses_several_files(course, capsys):
    assert main(["import", str(course.directory), "a.csv", "b.csv", "--replace"]) == 1
    assert "--replace takes one file" in capsys.readouterr().err


@pytest.mark.parametrize("extra_columns", [[], ["file"], ["answer (read only)"]])
def test_row_without_token_is_held_after_resubmission(course, sheet, extra_columns):
    delete_columns(sheet, ["student", "question", "mark", *extra_columns, "reason"])
    course.submit_file("wlate", "bob", reply="Another reason.")
    sheet.get_row("bob").update(mark="0", reason="Too short")
    sheet.get_row("cat")["mark"] = "1"
    import_sheet(course, sheet)
    assert course.list_held_points_and_reasons("wlate") == [(0, HoldReason.ANSWER_CHANGED)]
    assert course.list_comments("wlate") == []
    assert course.get_reply_scores() == {"cat": 1}


def test_row_without_token_counts_if_it_shows_the_present_answer(course, sheet):
    delete_columns(sheet, ["student", "question", "answer (read only)", "mark", "reason"])
    course.submit_file("wlate", "bob", reply="Another reason.")
    sheet.get_row("bob").update({"mark": "2", "answer (read only)": "Another reason."})
    import_sheet(course, sheet)
    assert course.get_reply_scores() == {"bob": 2}


def test_clear_for_an_earlier_answer_keeps_the_present_mark(course, sheet):
    delete_columns(sheet, ["student", "question", "answer (read only)", "mark", "reason"])
    course.submit_file("wlate", "bob", reply="Another reason.")
    with course.open_store() as store:
        store.set_points("wlate", "reply", 3)
    sheet.get_row("bob")["mark"] = "clear"
    import_sheet(course, sheet)
    assert course.get_reply_scores() == {"bob": 3}


def test_ticks_supply_an_empty_mark_and_a_mismatch_is_reported(course, sheet, capsys):
    sheet.get_row("bob")["ticks"] = "a b=0.5"
    sheet.get_row("cat").update(mark="2", ticks="a")
    import_sheet(course, sheet)
    assert course.get_reply_scores() == {"bob": 1.5, "cat": 2}
    assert course.get_entry("wbob").get_rubric_points("reply") == {"unit": 1, "cause": 0.5}
    assert "Row 4: `ticks` do not add up to `mark`" in capsys.readouterr().out


@pytest.mark.parametrize("ticks", ["az", "a=5", "aa", "1", "a 2"])
def test_invalid_ticks_without_a_mark_are_refused(course, sheet, ticks, capsys):
    sheet.get_row("bob")["ticks"] = ticks
    import_sheet(course, sheet, expected_status=1)
    assert f"row 3: ticks={ticks!r}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text", ["student_id,name\n", "Student,ID,SIS User ID,Section\nPoints Possible,,,\n"]
)
def test_roster_without_students_is_refused(tmp_path, text):
    path = tmp_path / "roster.csv"
    path.write_text(text)
    with pytest.raises(UserError, match="lists no students"):
        read_roster_table(path)
