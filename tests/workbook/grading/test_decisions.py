"""The decision log, and which decisions count or are held."""

import errno
import os

import pytest
from small_class import SmallClass, create_metadata

from workbook.errors import UserError
from workbook.grading.decisions import HoldReason
from workbook.grading.store import StorePaths, open_store


@pytest.fixture
def course(tmp_path):
    return SmallClass(tmp_path / "grades")


def test_log_keeps_superseded_decision_with_marker_and_time(course):
    with course.open_store("Ana") as store:
        first = store.set_points("wbob", "reply", 1)
    with course.open_store("Ben") as store:
        store.set_points("wbob", "reply", 2, seen=[first.id])
    with course.open_store() as store:
        history = list(store.log.history.values())
    assert [(item.marker, item.points) for item in history] == [("Ana", 1), ("Ben", 2)]
    assert all(item.created_at for item in history)
    assert course.get_reply_scores() == {"bob": 2}


def test_concurrent_points_are_held_and_concurrent_comments_all_count(course):
    with course.open_store() as store:
        first = store.set_points("wbob", "reply", 1)
        store.set_comment("wbob", "reply", "Name the unit.")
        store.set_points("wbob", "reply", 2)
        store.set_comment("wbob", "reply", "Good start.")
    assert course.list_held_points_and_reasons("wbob") == [
        (1, HoldReason.CONFLICT),
        (2, HoldReason.CONFLICT),
    ]
    with course.open_store() as store:
        store.confirm_decision("wbob", first.id)
    assert course.get_reply_scores() == {"bob": 1}
    assert course.list_comments("wbob") == ["Name the unit.", "Good start."]


def test_comment_on_held_marks_changes_no_mark(course):
    with course.open_store() as store:
        store.set_points("wbob", "reply", 1)
        store.set_points("wbob", "reply", 2)
        seen = store.get_entry("wbob").list_seen_ids("reply")
        store.set_comment("wbob", "reply", "See me.", seen=seen)
    assert len(course.list_held_points_and_reasons("wbob")) == 2
    assert course.list_comments("wbob") == ["See me."]


def test_comment_on_automatic_question_survives_a_regrade(course):
    with course.open_store() as store:
        store.set_comment("wbob", "code", "Neat.")
    course.set_auto_score("wbob", 2)
    assert course.get_entry("wbob").scores == {"code": 2}
    assert course.list_comments("wbob", "code") == ["Neat."]


def test_override_is_held_when_automatic_score_changes(course):
    with course.open_store() as store:
        override = store.set_points("wbob", "code", 1.5)
    course.set_auto_score("wbob", 2)
    assert course.list_held_points_and_reasons("wbob") == [(1.5, HoldReason.AUTO_SCORE_CHANGED)]
    with course.open_store() as store:
        store.discard_decisions("wbob", [override.id])
    assert course.get_entry("wbob").scores == {"code": 2}


def test_mark_above_new_maximum_is_held_and_cannot_be_confirmed(course):
    with course.open_store() as store:
        mark = store.set_points("wbob", "reply", 3)
    with open_store(course.directory, create_metadata({"cause": 2})) as store:
        with pytest.raises(UserError, match="from 0 to 2"):
            store.confirm_decision("wbob", mark.id)
        assert store.get_entry("wbob").total_score is None
    assert course.list_held_points_and_reasons("wbob") == [(3, HoldReason.MAXIMUM_CHANGED)]


def test_discarded_override_still_counts_for_the_earlier_file(course):
    with course.open_store() as store:
        override = store.set_points("wbob", "code", 1.5)
    course.submit_file("wlate", "bob", code="x = 2")
    assert course.list_held_points_and_reasons("wlate") == [(1.5, HoldReason.ANSWER_CHANGED)]
    with course.open_store() as store:
        store.discard_decisions("wlate", [override.id])
        assert store.get_entry("wlate").scores["code"] == 1
        store.withdraw_file("wlate")
    assert course.get_entry("wbob").scores["code"] == 1.5


def test_confirmed_adjustment_counts_once_after_each_resubmission(course):
    with course.open_store() as store:
        store.set_points("wbob", "reply", 3)
        store.add_adjustment("wbob", -1, "Late")
    for index in (2, 3):
        course.submit_file(f"w{index}", "bob", code=f"x = {index}")
        with course.open_store() as store:
            [held] = store.get_entry(f"w{index}").held_decisions
            store.confirm_decision(f"w{index}", held.decision.id)
            assert store.get_entry(f"w{index}").total_score == 3


def test_confirmed_mark_brings_its_comment_to_the_new_answer(course):
    with course.open_store() as store:
        mark = store.set_points("wbob", "reply", 2)
        store.set_comment("wbob", "reply", "Name the unit.")
    course.submit_file("wlate", "bob", reply="Another reason.")
    assert course.list_comments("wlate") == []
    with course.open_store() as store:
        store.confirm_decision("wlate", mark.id)
    assert course.list_comments("wlate") == ["Name the unit."]


def test_concurrent_edits_of_one_adjustment_are_held_not_added(course):
    with course.open_store() as store:
        original = store.add_adjustment("wbob", -1, "Late")
        edit = store.add_adjustment("wbob", -2, "Late", seen=[original.id])
        store.add_adjustment("wbob", -3, "Late", seen=[original.id])
    assert course.list_held_points_and_reasons("wbob") == [
        (-2, HoldReason.CONFLICT),
        (-3, HoldReason.CONFLICT),
    ]
    with course.open_store() as store:
        store.confirm_decision("wbob", edit.id)
    assert [item.points for item in course.get_entry("wbob").adjustments] == [-2]


def test_rubric_line_takes_part_of_its_points(course):
    with course.open_store() as store:
        store.set_points("wbob", "reply", 1.5, rubric_points={"unit": 1, "cause": 0.5})
        with pytest.raises(UserError, match="rubric line"):
            store.set_points("wcat", "reply", 2, rubric_points={"unit": 2})
    assert course.get_entry("wbob").get_rubric_points("reply") == {"unit": 1, "cause": 0.5}
    assert ",a b=0.5," in course.marks_path.read_text("utf-8")


def test_interrupted_append_is_ignored_and_overwritten(course):
    with course.open_store() as store:
        store.set_points("wbob", "reply", 1)
    with StorePaths(course.directory).log_file.open("ab") as file:
        file.write(b'[{"id":"d1","kind":"poi')
    with course.open_store() as store:
        store.set_points("wcat", "reply", 2)
    assert course.get_reply_scores() == {"bob": 1, "cat": 2}


def test_full_disk_stores_no_part_of_a_transaction(course, monkeypatch):
    def raise_no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with course.open_store() as store, monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_no_space)
        with pytest.raises(OSError, match="No space"), store.transaction():
            store.set_points("wbob", "reply", 1)
            store.set_comment("wbob", "reply", "Good.")
        assert store.decisions == []
    assert course.get_reply_scores() == {}


def test_damaged_log_line_is_reported_and_not_overwritten(course):
    path = StorePaths(course.directory).log_file
    path.write_bytes(b"[]\n[{\n")
    with pytest.raises(UserError, match="damaged at line 2"):
        course.get_reply_scores()
    assert path.read_bytes() == b"[]\n[{\n"
