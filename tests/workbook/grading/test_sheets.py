"""Merging marks.csv, copies of it, and markers' own sheets."""

import pytest
from small_class import SmallClass, Spreadsheet

from workbook.cli import main
from workbook.errors import UserError
from workbook.grading.decisions import HoldReason
from workbook.grading.store import StorePaths


@pytest.fixture
def course(tmp_path):
    return SmallClass(tmp_path / "grades")


@pytest.fixture
def marked_course(course):
    with course.open_store() as store:
        for submission_id in ["w007", "wbob", "wcat"]:
            store.set_points(submission_id, "reply", 2.5)
            store.set_comment(submission_id, "reply", "Good start")
    return course


def import_copy(course, sheet, name="copy.csv", *options):
    path = sheet.save_as(course.directory.parent / name)
    assert main(["import", str(course.directory), str(path), *options]) == 0


def save_in_place(course, sheet):
    sheet.save_as(course.marks_path)
    with course.open_store():
        pass


def open_marker_sheet(course, marker, *options):
    path = course.directory.parent / f"{marker}.csv"
    arguments = ["sheet", str(course.directory), "--marker", marker, "--out", str(path)]
    assert main([*arguments, *options]) == 0
    return Spreadsheet(path)


@pytest.mark.parametrize("take_in", [import_copy, save_in_place])
def test_halves_of_two_copies_are_both_kept(course, take_in, capsys):
    first, second = Spreadsheet(course.marks_path), Spreadsheet(course.marks_path)
    first.get_row("007").update(student="7", mark="1")
    second.get_row("cat").update(mark="2")
    take_in(course, first)
    take_in(course, second)
    assert course.get_reply_scores() == {"007": 1, "cat": 2}
    assert "1 change.\n  cat, reply: 2" in capsys.readouterr().out


def test_different_marks_in_two_copies_are_held(course, capsys):
    first, second = Spreadsheet(course.marks_path), Spreadsheet(course.marks_path)
    first.get_row("bob").update(mark="1", reason="Name the unit")
    second.get_row("bob").update(mark="2", reason="Good")
    save_in_place(course, first)
    save_in_place(course, second)
    assert course.list_held_points_and_reasons("wbob") == [
        (1, HoldReason.CONFLICT),
        (2, HoldReason.CONFLICT),
    ]
    assert course.list_comments("wbob") == ["Name the unit", "Good"]
    assert "Held: bob, reply: 2 by Ana (conflicting marks)" in capsys.readouterr().out
    sheet = Spreadsheet(course.marks_path)
    sheet.get_row("bob")["mark"] = "clear"
    save_in_place(course, sheet)
    assert course.get_reply_scores() == {"bob": 2}


def test_correction_in_open_marks_csv_is_no_conflict(course):
    sheet = Spreadsheet(course.marks_path)
    (course.directory / ".~lock.marks.csv#").touch()
    for mark in ["1", "2"]:
        sheet.get_row("bob")["mark"] = mark
        save_in_place(course, sheet)
    assert course.get_reply_scores() == {"bob": 2}


def test_section_sheet_is_corrected_by_its_marker_and_conflicts_with_another(course):
    ben = open_marker_sheet(course, "Ben", "--section", "b")
    eve = open_marker_sheet(course, "Eve")
    assert [(row["student"], row["answer (read only)"]) for row in ben.rows] == [
        ("cat", "Because.")
    ]
    for mark in ["1", "2"]:
        ben.get_row("cat").update(mark=mark, reason=f"Worth {mark}")
        import_copy(course, ben, f"version-{mark}.csv", "--replace")
    assert course.get_entry("wcat").manual_grades["reply"].marker == "Ben"
    assert course.get_reply_scores() == {"cat": 2}
    assert course.list_comments("wcat") == ["Worth 2"]
    eve.get_row("cat")["mark"] = "3"
    import_copy(course, eve)
    assert course.list_held_points_and_reasons("wcat") == [
        (2, HoldReason.CONFLICT),
        (3, HoldReason.CONFLICT),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--section", "C", "--out", "new.csv"], "'A', 'B'"), (["--out", "marks.csv"], "exists")],
)
def test_sheet_command_refuses_unknown_section_and_existing_file(
    course, options, cause, capsys, monkeypatch
):
    monkeypatch.chdir(course.directory)
    assert main(["sheet", ".", "--marker", "Ben", *options]) == 1
    assert cause in capsys.readouterr().err


def test_second_import_resurrects_nothing(course, capsys):
    sheet = Spreadsheet(course.marks_path)
    sheet.get_row("bob").update(mark="1", reason="Good")
    sheet.rows.append({"student": "cat", "question": "adjust", "mark": "-1", "reason": "Late"})
    import_copy(course, sheet)
    with course.open_store() as store:
        store.clear_decisions(decision.id for decision in store.decisions)
    import_copy(course, sheet)
    with course.open_store() as store:
        assert store.decisions == []
    assert "Row 3 repeats a value" in capsys.readouterr().out


def test_cleared_value_can_be_entered_again_in_a_new_sheet(course):
    for mark, expected in [("1", {"bob": 1}), ("clear", {}), ("1", {"bob": 1})]:
        sheet = Spreadsheet(course.marks_path)
        sheet.get_row("bob")["mark"] = mark
        save_in_place(course, sheet)
        assert course.get_reply_scores() == expected


def test_missing_row_and_emptied_cells_remove_nothing(marked_course):
    expected = marked_course.marks_path.read_bytes()
    sheet = Spreadsheet(marked_course.marks_path)
    sheet.rows.remove(sheet.get_row("007"))
    sheet.get_row("bob").update(mark="", reason="")
    save_in_place(marked_course, sheet)
    assert marked_course.marks_path.read_bytes() == expected


def test_clear_removes_only_its_own_cell(marked_course):
    sheet = Spreadsheet(marked_course.marks_path)
    sheet.get_row("007")["reason"] = "Clear"
    sheet.get_row("bob")["mark"] = "clear"
    sheet.get_row("cat")["reason"] = "clear"
    save_in_place(marked_course, sheet)
    assert marked_course.get_reply_scores() == {"007": 2.5, "cat": 2.5}
    comments = [marked_course.list_comments(name) for name in ["w007", "wbob", "wcat"]]
    assert comments == [["Clear"], ["Good start"], []]


@pytest.mark.parametrize("comment", ["Good", "Très bien, Bob"])
def test_file_cut_at_any_byte_of_a_row_changes_no_decision(marked_course, comment):
    with marked_course.open_store() as store:
        seen = store.get_entry("wbob").list_seen_ids("reply")
        store.set_comment("wbob", "reply", comment, seen=seen)
    content = marked_course.marks_path.read_bytes()
    log_path = StorePaths(marked_course.directory).log_file
    expected_log = log_path.read_bytes()
    for length in range(content.index(b"bob,"), content.index(b"cat,")):
        marked_course.marks_path.write_bytes(content[:length])
        with marked_course.open_store():
            pass
        assert log_path.read_bytes() == expected_log
        assert marked_course.marks_path.read_bytes() == content


def test_truncated_new_mark_is_not_imported_and_its_file_is_kept(course, capsys):
    sheet = Spreadsheet(course.marks_path)
    sheet.get_row("007")["mark"] = "1"
    sheet.get_row("bob")["mark"] = "2.5"
    content = sheet.save_as(course.marks_path).read_bytes()
    truncated = content[: content.index(b"2.5") + 1]
    course.marks_path.write_bytes(truncated)
    assert course.get_reply_scores() == {"007": 1}
    assert "Row 3 may be cut off" in capsys.readouterr().out
    assert [path.read_bytes() for path in course.directory.glob("marks-copy-*")] == [truncated]


def test_earlier_marks_csv_restores_decisions_that_the_log_lost(marked_course):
    content = marked_course.marks_path.read_bytes()
    StorePaths(marked_course.directory).log_file.unlink()
    marked_course.marks_path.unlink()
    assert marked_course.get_reply_scores() == {}
    marked_course.marks_path.write_bytes(content)
    assert marked_course.get_reply_scores() == {"007": 2.5, "bob": 2.5, "cat": 2.5}


@pytest.mark.parametrize("emptied_cells", [{}, {"work": ""}, {"file": ""}])
@pytest.mark.parametrize("mark", ["-1", "-3"])
def test_copied_row_for_another_student_is_refused(course, emptied_cells, mark):
    course.submit_file("wtypo", "dna")
    with course.open_store() as store:
        store.accept_file("wtypo", "dan")
        store.add_adjustment("wtypo", -1, "Late")
    sheet = Spreadsheet(course.marks_path)
    sheet.rows.append(
        sheet.get_row("dan", "adjust") | {"student": "bob", "mark": mark} | emptied_cells
    )
    typed_content = sheet.save_as(course.marks_path).read_bytes()
    with pytest.raises(UserError, match=r"row 8: .* does not belong to student='bob'"):
        course.get_reply_scores()
    assert course.marks_path.read_bytes() == typed_content


def test_copied_adjustment_row_adds_to_the_original(course):
    with course.open_store() as store:
        store.add_adjustment("wbob", -1, "Late")
    sheet = Spreadsheet(course.marks_path)
    sheet.rows.append(sheet.get_row("bob", "adjust") | {"mark": "-2", "reason": "No name"})
    save_in_place(course, sheet)
    assert [item.points for item in course.get_entry("wbob").adjustments] == [-1, -2]


def test_edit_in_a_sheet_from_before_a_regrade_is_held(course):
    with course.open_store() as store:
        store.set_comment("wbob", "code", "Only the root is missing")
    sheet = Spreadsheet(course.marks_path)
    course.set_auto_score("wbob", 2)
    sheet.get_row("bob", "code")["mark"] = "1.5"
    import_copy(course, sheet)
    assert course.list_held_points_and_reasons("wbob") == [(1.5, HoldReason.AUTO_SCORE_CHANGED)]


def test_comment_on_a_replaced_answer_is_reported_as_held(course, capsys):
    sheet = Spreadsheet(course.marks_path)
    course.submit_file("wlate", "bob", reply="Another reason.")
    sheet.get_row("bob")["reason"] = "Say more"
    import_copy(course, sheet)
    assert "Held: bob, reply: comment 'Say more' (answer changed)" in capsys.readouterr().out


def test_emptied_work_cell_confirms_a_held_mark(marked_course):
    marked_course.submit_file("wlate", "bob", reply="Another reason.")
    sheet = Spreadsheet(marked_course.marks_path)
    assert sheet.get_row("bob")["held (read only)"] == "answer changed"
    sheet.get_row("bob")["work"] = ""
    save_in_place(marked_course, sheet)
    assert marked_course.get_entry("wlate").total_score == 3.5
    assert marked_course.list_comments("wlate") == ["Good start"]


def test_user_column_of_a_copy_reaches_marks_csv_and_outlives_a_new_mark(course):
    sheet = Spreadsheet(course.marks_path)
    sheet.columns.append("my notes")
    sheet.get_row("bob")["my notes"] = "ask Eve"
    import_copy(course, sheet)
    with course.open_store() as store:
        store.set_points("wbob", "reply", 1)
    row = Spreadsheet(course.marks_path).get_row("bob")
    assert (row["mark"], row["my notes"]) == ("1", "ask Eve")


def test_typed_rows_withdraw_a_file_and_take_it_back(course):
    for row, status in [
        (",withdraw,,,,bob.ipynb", "withdrawn"),
        (",withdraw,clear,,,bob.ipynb", "written answer to mark"),
    ]:
        with course.marks_path.open("a", encoding="utf-8") as file:
            file.write(row)
        assert course.get_entry("wbob").status == status
