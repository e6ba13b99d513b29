"""The order of a marker's steps, and what each step shows."""

from types import SimpleNamespace

import pytest

from workbook.grading.gradebook import GradebookEntry
from workbook.grading.marking import views
from workbook.grading.marking.marking_queue import MarkingQueue
from workbook.grading.models import FileProblem, HomeworkMetadata, IdentityProblem, Submission

METADATA = HomeworkMetadata("hw", "", "", "", {"code": 1, "reply": 1}, {}, {}, {"reply": {}}, {})


def create_entry(name, *, is_duplicate=False, is_missing=False, **answers):
    file_problem = FileProblem.MISSING if is_missing else None
    return GradebookEntry(
        METADATA,
        Submission(name, student_id=name, problem=file_problem, answers=answers),
        name,
        file_problem=file_problem,
        identity_problem=IdentityProblem.DUPLICATE_ID if is_duplicate else None,
    )


@pytest.mark.parametrize(
    ("duplicates", "current", "expected"),
    [("c", "b", "c"), ("", "b", "c"), ("", "d", "a"), ("bc", "b", "c"), ("bc", "c", "a")],
)
def test_unmatched_files_come_first_and_missing_students_last(duplicates, current, expected):
    entries = [
        create_entry(name, is_duplicate=name in duplicates, is_missing=name == "e")
        for name in "abcde"
    ]
    assert MarkingQueue(entries, None, "").find_next_pending(current).student_id == expected


@pytest.mark.parametrize(("uploader", "expected_count"), [("c", 0), ("e", 1), ("", 1)])
def test_missing_student_is_not_offered_upload_of_another(monkeypatch, uploader, expected_count):
    file_index = SimpleNamespace(find_uploader=lambda _: uploader)
    monkeypatch.setattr(views, "FileIndex", lambda _: file_index)
    missing = create_entry("e", is_missing=True)
    entries = [create_entry("c", is_duplicate=True), missing]
    store = SimpleNamespace(entries=entries, decisions=[], state=SimpleNamespace(roster=None))
    context = views.build_submission_context(store, missing)
    assert len(context["unmatched_entries"]) == expected_count


def test_only_differing_questions_are_listed():
    entries = [create_entry("a", code="1", reply="Yes"), create_entry("b", code="2", reply="Yes")]
    assert views.list_differing_questions(entries) == ["code"]
