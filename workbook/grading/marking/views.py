"""The marking page's template contexts, independent of the web server."""

from collections import Counter, defaultdict
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from markupsafe import Markup

from workbook.grading.decisions import Decision, DecisionKind
from workbook.grading.file_index import FileIndex
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.marking.marking_queue import Step, get_next_step, is_unmatched
from workbook.grading.marking.previews import load_answer_attachments
from workbook.grading.models import Action, FileProblem
from workbook.grading.reports import list_instructor_notices
from workbook.grading.resolution import HeldDecision
from workbook.grading.store import GradeStore
from workbook.untrusted_markdown import render_untrusted_markdown

DOWNLOADABLE_REPORTS = ["lms_import.csv", "feedback.zip", "gradebook.csv", "exercises.csv"]
COMMENT_KEYS = "qwertuio"
ADJUSTMENT_KEYS = "qwer"


def build_class_context(store: GradeStore) -> dict[str, Any]:
    """Return the variables of marking_class.html."""
    return {
        "state": store.state,
        "downloads": [name for name in DOWNLOADABLE_REPORTS if (store.paths.root / name).exists()],
        "notices": list_instructor_notices(store),
    }


def build_submission_context(store: GradeStore, entry: GradebookEntry) -> dict[str, Any]:
    """Return the variables of marking_submission.html."""
    decisions = store.decisions
    roster = store.state.roster
    student_ids = roster.rows_by_student if roster else {}
    same_student_entries = [
        other
        for other in store.entries
        if other is not entry and entry.student_id and other.student_id == entry.student_id
    ]
    return {
        "entry": entry,
        "Step": Step,
        "DecisionKind": DecisionKind,
        "step": get_next_step(entry),
        "first_held_decision": _find_first_held_decision(entry),
        "questions": _list_questions(entry),
        "open_questions": _list_open_questions(entry),
        "written_answers": _render_written_answers(store, entry),
        "same_student_entries": same_student_entries,
        "unmatched_entries": _list_candidate_files(store, entry),
        "suggested_comments": _suggest_comments(decisions),
        "suggested_adjustments": _suggest_adjustments(entry, decisions),
        "student_names": {
            student_id: roster.get_student_name(student_id) for student_id in student_ids if roster
        },
        "suggested_student_id": _suggest_student_id(store, entry),
        "format_attribution": format_attribution,
        "describe_other_marks": describe_other_marks,
        "list_differing_questions": list_differing_questions,
    }


def format_attribution(decision: Decision) -> str:
    """Return who made `decision` and when, in local time, as far as that is recorded."""
    parts = [decision.marker or "an unnamed marker"]
    if decision.created_at:
        time = datetime.fromisoformat(decision.created_at).astimezone()
        parts.append(f"{time.day} {time:%b %H:%M}")
    return ", ".join(parts)


def describe_other_marks(entry: GradebookEntry, question: str, marker_name: str) -> str:
    """Describe the mark that counts for `question`, or return "" if only `marker_name` gave it."""
    grade = entry.manual_grades.get(question)
    if grade is None:
        return ""
    authors = [
        format_attribution(decision)
        for decision in entry.visible_decisions
        if decision.kind is DecisionKind.POINTS
        and decision.question == question
        and decision.points == grade.points
        and decision.marker != marker_name
    ]
    if not authors:
        return ""
    return f"a mark of {grade.formatted_points} by {' and '.join(authors)}"


def list_differing_questions(entries: list[GradebookEntry]) -> list[str]:
    """Return the questions on which any of `entries` has another answer than the first."""
    first, *others = entries
    return [
        question
        for question in first.metadata.points
        if not all(first.submission.has_same_answer(other.submission, question) for other in others)
    ]


def _list_candidate_files(store: GradeStore, entry: GradebookEntry) -> list[GradebookEntry]:
    """Return the unmatched files that may belong to `entry`, if it is a missing student's."""
    if get_next_step(entry) is not Step.RESOLVE_MISSING_FILE:
        return []
    file_index = FileIndex(store.state)
    return [
        other
        for other in filter(is_unmatched, store.entries)
        if other.submission.student_id == entry.student_id
        or file_index.find_uploader(other.submission) in ("", entry.student_id)
    ]


def _find_first_held_decision(entry: GradebookEntry) -> HeldDecision | None:
    """Follow the page's order of questions, with a total before them and adjustments last."""
    order = [Action.TOTAL, *_list_questions(entry), *entry.metadata.points, Action.ADJUST]
    return min(
        entry.held_decisions, key=lambda held: order.index(held.decision.question), default=None
    )


def _list_questions(entry: GradebookEntry) -> list[str]:
    """Return the questions in page order: held, to review, written, then the others."""
    if not entry.submission.answers and not entry.submission.feedback:
        return []
    held_questions = {held.decision.question for held in entry.held_decisions}
    scores = entry.scores

    def get_priority(question: str) -> tuple[bool, bool, bool]:
        is_written = question in entry.metadata.rubrics
        return question not in held_questions, is_written or question in scores, not is_written

    return sorted(entry.metadata.points, key=get_priority)


def _list_open_questions(entry: GradebookEntry) -> list[str]:
    """Return the questions whose points the total still needs."""
    if not entry.is_active or Action.TOTAL in entry.manual_grades:
        return []
    scores = entry.scores
    return [question for question in _list_questions(entry) if question not in scores]


def _render_written_answers(store: GradeStore, entry: GradebookEntry) -> dict[str, Markup]:
    rendered_answers = {}
    for question in entry.metadata.rubrics:
        if answer := entry.submission.answers.get(question):
            notebook_path = store.paths.root / entry.submission.stored_path
            attachments = load_answer_attachments(notebook_path, answer)
            rendered_answers[question] = render_untrusted_markdown(answer, attachments)
    return rendered_answers


def _suggest_comments(decisions: list[Decision]) -> dict[str, dict[str, str]]:
    """Return each question's most used comments by key, oldest first so that keys stay stable."""
    counts_by_question: dict[str, Counter[str]] = defaultdict(Counter)
    for decision in decisions:
        if decision.kind is DecisionKind.COMMENT:
            counts_by_question[decision.question][decision.text] += 1
    suggestions = {}
    for question, counts in counts_by_question.items():
        most_used = sorted(counts, key=counts.__getitem__)[-len(COMMENT_KEYS) :]
        comments = [comment for comment in counts if comment in most_used]
        suggestions[question] = dict(zip(COMMENT_KEYS, comments, strict=False))
    return suggestions


def _suggest_adjustments(
    entry: GradebookEntry, decisions: list[Decision]
) -> dict[str, tuple[str, str]]:
    """Return the most used (formatted points, reason) by key, except those that `entry` has."""
    use_counts = Counter(
        (decision.formatted_points, decision.text)
        for decision in decisions
        if decision.kind is DecisionKind.ADJUSTMENT and decision.points is not None
    )
    applied = {(decision.formatted_points, decision.text) for decision in entry.adjustments}
    most_used = dict(use_counts.most_common(len(ADJUSTMENT_KEYS)))
    adjustments = [adjustment for adjustment in use_counts if adjustment in most_used]
    return {
        key: adjustment
        for key, adjustment in zip(ADJUSTMENT_KEYS, adjustments, strict=False)
        if adjustment not in applied
    }


def _suggest_student_id(store: GradeStore, entry: GradebookEntry) -> str:
    """Return the entry's ID if it is valid, else the most similar ID without a file, else ""."""
    roster = store.state.roster
    if not roster or entry.student_id in roster.rows_by_student:
        return entry.student_id
    missing_ids = [
        other.student_id
        for other in store.entries
        if other.submission.problem is FileProblem.MISSING
    ]
    matches = get_close_matches(entry.student_id, missing_ids, n=1)
    return matches[0] if matches else ""
