"""The marking page's form actions, independent of the web server."""

from collections.abc import Callable

import msgspec

from helpers.homework import normalize_student_id
from workbook.errors import UserError
from workbook.grading.decisions import Basis, DecisionKind
from workbook.grading.manual_grades import normalize_comment, parse_points, require_reason
from workbook.grading.models import Action
from workbook.grading.store import GradeStore

LMS_SCORE_LIMIT = 1e6


class ActionRequest(msgspec.Struct, frozen=True, kw_only=True):
    """The fields of one form, as typed. Each action reads some of them."""

    submission_id: str = ""
    question: str = ""
    seen: str = ""  # the space-separated IDs of the decisions that the form replaces
    basis: str = ""  # the serialized `Basis` that the page showed
    points: str = ""
    rubric_points: dict[str, str] = {}  # by criterion; if any is given, they replace `points`
    text: str = ""
    is_checked: bool = False
    decision_id: str = ""
    student: str = ""  # an ID or a name
    lms_column: str = ""

    @property
    def seen_ids(self) -> list[str]:
        return self.seen.split()

    def parse_basis(self) -> Basis | None:
        try:
            return Basis.parse(self.basis) if self.basis else None
        except ValueError as error:
            raise UserError(f"basis={self.basis!r} is invalid. Reload the page.") from error


# It returns the form's next `seen`, if the form stays on the page.
type FormAction = Callable[[GradeStore, ActionRequest], str | None]


def save_points(store: GradeStore, request: ActionRequest) -> str:
    """Set a question's points, or clear them if the form is empty."""
    question = request.question
    rubric_points = {
        criterion: parse_points(question, text)[0]
        for criterion, text in request.rubric_points.items()
        if text.strip()
    }
    if rubric_points:
        points = sum(rubric_points.values())
    elif request.points.strip():
        points, _ = parse_points(question, request.points)
    else:
        discard_decisions(store, request)
        return ""
    entry = store.get_entry(request.submission_id)
    if question not in entry.submission.review_reasons:
        reason = " ".join(comment.text for comment in entry.comments.get(question, []))
        require_reason(entry.metadata, question, reason)
    decision = store.set_points(
        request.submission_id,
        question,
        points,
        seen=request.seen_ids,
        rubric_points=rubric_points,
        basis=request.parse_basis(),
    )
    return decision.id


def save_comment(store: GradeStore, request: ActionRequest) -> str:
    """Add a comment in place of those in `seen`, or remove them if `text` is empty."""
    if not request.text.strip():
        discard_decisions(store, request)
        return ""
    decision = store.set_comment(
        request.submission_id,
        request.question,
        request.text,
        seen=request.seen_ids,
        basis=request.parse_basis(),
    )
    return decision.id


def apply_reusable_comment(store: GradeStore, request: ActionRequest) -> None:
    """Add the comment `text` if `is_checked`, and otherwise remove it."""
    comments = store.get_entry(request.submission_id).comments.get(request.question, [])
    matching_ids = [comment.id for comment in comments if comment.text == request.text]
    if not request.is_checked:
        store.discard_decisions(request.submission_id, matching_ids)
    elif not matching_ids:
        save_comment(store, request)


def save_total(store: GradeStore, request: ActionRequest) -> None:
    """Set the total and the overall comment. Emptying a field clears what it showed."""
    entry = store.get_entry(request.submission_id)
    comments = entry.comments.get(Action.TOTAL, [])
    seen_comments = [comment for comment in comments if comment.id in request.seen_ids]
    total = entry.manual_grades.get(Action.TOTAL)
    basis = request.parse_basis()
    with store.transaction():
        if request.points.strip():
            points, _ = parse_points(Action.TOTAL, request.points)
            if not request.text.strip():
                raise UserError("A total needs a comment. The student will see it.")
            if not total or total.points != points:
                store.set_points(
                    entry.submission.id, Action.TOTAL, points, seen=request.seen_ids, basis=basis
                )
        elif total and total.id in request.seen_ids:
            equal_ids = entry.list_seen_ids(Action.TOTAL, DecisionKind.POINTS)
            store.discard_decisions(entry.submission.id, equal_ids)
        text = normalize_comment(request.text)
        if text != " ".join(comment.text for comment in seen_comments):
            seen = " ".join(comment.id for comment in seen_comments)
            save_comment(store, msgspec.structs.replace(request, seen=seen))


def add_adjustment(store: GradeStore, request: ActionRequest) -> None:
    points, is_percentage = parse_points(Action.ADJUST, request.points)
    store.add_adjustment(
        request.submission_id,
        points,
        request.text,
        is_percentage=is_percentage,
        basis=request.parse_basis(),
    )


def accept_file(store: GradeStore, request: ActionRequest) -> None:
    query = normalize_student_id(request.student)
    roster = store.state.roster
    student_id = roster.find_student_by_id_or_name([query]) if roster else query
    if not student_id:
        raise UserError(f"{query!r} is not on the roster, or fits several there. Type an ID.")
    store.accept_file(request.submission_id, student_id, seen=request.seen_ids)


def withdraw_file(store: GradeStore, request: ActionRequest) -> None:
    store.withdraw_file(request.submission_id)


def withdraw_other_duplicates(store: GradeStore, request: ActionRequest) -> None:
    """Withdraw the other files that have the submission's student ID."""
    entry = store.get_entry(request.submission_id)
    if not entry.has_duplicate_id:
        raise UserError("Another marker has already chosen a file. Reload the page.")
    duplicates = [
        other
        for other in store.entries
        if other is not entry and other.student_id == entry.student_id and other.has_duplicate_id
    ]
    with store.transaction():
        for duplicate in duplicates:
            store.withdraw_file(duplicate.submission.id)


def confirm_decision(store: GradeStore, request: ActionRequest) -> None:
    entry = store.get_entry(request.submission_id)
    held_ids = [held.decision.id for held in entry.held_decisions + entry.held_comments]
    if request.decision_id not in held_ids:
        raise UserError("That decision is no longer held. Reload the page.")
    store.confirm_decision(
        request.submission_id,
        request.decision_id,
        seen=request.seen_ids,
        basis=request.parse_basis(),
    )


def discard_decisions(store: GradeStore, request: ActionRequest) -> None:
    store.discard_decisions(request.submission_id, request.seen_ids)


def save_lms_settings(store: GradeStore, request: ActionRequest) -> None:
    store.state.lms_max_score = _parse_lms_max_score(request.points)
    store.state.lms_column = request.lms_column
    store.save_state()


def _parse_lms_max_score(text: str) -> float | None:
    if not text.strip():
        return None
    message = f"The points must be a number above 0, not {text!r}."
    try:
        max_score = float(text.replace(",", "."))
    except ValueError as error:
        raise UserError(message) from error
    if not 0 < max_score < LMS_SCORE_LIMIT:
        raise UserError(message)
    return max_score


# By URL path. After one of these, the page is updated in place.
LIVE_ACTIONS: dict[str, FormAction] = {
    "points": save_points,
    "comment": save_comment,
    "reusable-comment": apply_reusable_comment,
}
ACTIONS: dict[str, FormAction] = LIVE_ACTIONS | {
    "total": save_total,
    "adjust": add_adjustment,
    "accept": accept_file,
    "withdraw": withdraw_file,
    "choose": withdraw_other_duplicates,
    "confirm": confirm_decision,
    "discard": discard_decisions,
    "settings": save_lms_settings,
}
