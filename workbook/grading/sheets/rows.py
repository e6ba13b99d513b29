"""Parse a row of a sheet into what it refers to, what it showed, and its present values."""

from dataclasses import dataclass, field

from workbook.errors import UserError
from workbook.grading.decision_log import DecisionLog
from workbook.grading.decisions import (
    KIND_BY_ACTION,
    Decision,
    DecisionKind,
)
from workbook.grading.manual_grades import (
    format_ticks,
    normalize_comment,
    parse_points,
    parse_question,
    parse_ticks,
    sum_ticks,
)
from workbook.grading.models import Action
from workbook.grading.sheets.binding import RowBinder, RowReference
from workbook.grading.sheets.layout import (
    CLEAR_KEYWORD,
    TOKEN_COLUMN,
    RowToken,
    compute_question_digest,
    compute_student_digest,
    is_user_column,
)
from workbook.grading.sheets.reader import Sheet
from workbook.grading.state import GradingState


@dataclass
class ParsedRow:
    number: int
    cells: dict[str, str]
    reference: RowReference
    token: RowToken | None
    shown: list[Decision]  # what the row showed when it was generated
    has_ignored_ticks: bool = False  # they do not add up to the mark

    def list_shown_decisions(self, kind: DecisionKind) -> list[Decision]:
        return [decision for decision in self.shown if decision.kind is kind]


@dataclass
class RowValue:
    """The content of a row's cells for one kind of decision."""

    kind: DecisionKind
    is_clear: bool = False
    points: float | None = None
    is_percentage: bool = False
    rubric_points: dict[str, float] = field(default_factory=dict)
    text: str = ""
    extra_cells: dict[str, str] = field(default_factory=dict)
    owner_digest: str = ""  # of the student, for an acceptance

    def matches(self, decision: Decision) -> bool:
        if self.is_clear or decision.kind is not self.kind:
            return False
        if self.owner_digest not in ("", compute_student_digest(decision.student_id)):
            return False
        earned = {name: points for name, points in decision.rubric_points.items() if points}
        return (
            (self.points, self.is_percentage) == (decision.points, decision.is_percentage)
            and self.rubric_points in ({}, earned)
            and self.text == decision.text
            and self.extra_cells == decision.extra_cells
        )


class RowParser:
    def __init__(
        self, state: GradingState, log: DecisionLog, binder: RowBinder, sheet: Sheet
    ) -> None:
        self._metadata = state.metadata
        self._log = log
        self._binder = binder
        self._sheet = sheet

    def parse_row(self, number: int, cells: dict[str, str]) -> ParsedRow | None:
        """Return None for a row that cannot hold an edit."""
        has_user_cell = any(text for name, text in cells.items() if is_user_column(name))
        is_file_action = cells["question"].lower() in (Action.ACCEPT, Action.WITHDRAW)
        has_value = cells["mark"] or cells["reason"] or cells.get("ticks")
        if not (has_value or has_user_cell or is_file_action):
            return None
        question = parse_question(self._metadata, cells["question"])
        token = self._parse_token(cells, question)
        submission_id = cells.get("work", token.submission_id if token else "")
        reference = RowReference(question, cells["student"], cells.get("file", ""), submission_id)
        if token:
            history = self._log.history
            shown = [
                history[decision_id] for decision_id in token.decision_ids if decision_id in history
            ]
        else:
            shown = self._list_shown_in_legacy_sheet(reference)
        return ParsedRow(number, cells, reference, token, shown)

    def _parse_token(self, cells: dict[str, str], question: str) -> RowToken | None:
        """Return the row's token, unless the row was copied and now refers to something else."""
        if not cells.get(TOKEN_COLUMN):
            return None
        token = RowToken.parse(cells[TOKEN_COLUMN])
        if token is None:
            raise UserError(f"Its `{TOKEN_COLUMN}` was altered. Restore or empty that cell.")
        if token.question_digest != compute_question_digest(question):
            return None
        if cells.get("work", token.submission_id) == token.submission_id:
            return token
        is_same_student = token.student_digest == compute_student_digest(cells["student"])
        return token if is_same_student and not cells["work"] else None

    def _list_shown_in_legacy_sheet(self, reference: RowReference) -> list[Decision]:
        version = self._sheet.legacy_version
        if version is None:
            return []
        shown = []
        for decision in self._log.list_history(reference.submission_id, reference.question):
            if decision.legacy_versions:
                added, removed = decision.legacy_versions
                if added <= version and (removed is None or version < removed):
                    shown.append(decision)
        return shown

    def parse_values(self, row: ParsedRow) -> list[RowValue]:
        question = row.reference.question
        mark = row.cells["mark"]
        reason = normalize_comment(row.cells["reason"])
        is_mark_cleared = mark.lower() == CLEAR_KEYWORD
        if question in KIND_BY_ACTION:
            return [self._parse_action(row, KIND_BY_ACTION[question], reason)]
        values = []
        if is_mark_cleared:
            values.append(RowValue(DecisionKind.POINTS, is_clear=True))
        elif points_value := self._parse_points(row):
            values.append(points_value)
        if reason:
            # "Clear" is a plausible comment, so only the lower-case keyword removes one.
            is_shown = any(decision.text == reason for decision in row.shown)
            is_clear = reason == CLEAR_KEYWORD and not is_shown
            values.append(RowValue(DecisionKind.COMMENT, is_clear=is_clear, text=reason))
        extra_cells = _merge_extra_cells(row, DecisionKind.NOTE)
        if extra_cells or row.list_shown_decisions(DecisionKind.NOTE):
            values.append(RowValue(DecisionKind.NOTE, not extra_cells, extra_cells=extra_cells))
        return values

    def _parse_points(self, row: ParsedRow) -> RowValue | None:
        """Read `mark` and `ticks`. Edited ticks supply the points if `mark` is empty."""
        question = row.reference.question
        rubric = self._metadata.rubrics.get(question, {})
        ticks = row.cells.get("ticks", "")
        shown_with_ticks = [
            decision
            for decision in row.list_shown_decisions(DecisionKind.POINTS)
            if format_ticks(rubric, decision.rubric_points) == ticks
        ]
        if row.cells["mark"]:
            points, _ = parse_points(question, row.cells["mark"])
        elif ticks and not shown_with_ticks:
            points = sum_ticks(rubric, ticks)
        else:
            return None
        rubric_points = parse_ticks(rubric, ticks, points)
        is_unedited = any(decision.points == points for decision in shown_with_ticks)
        row.has_ignored_ticks = bool(ticks) and not rubric_points and not is_unedited
        return RowValue(DecisionKind.POINTS, points=points, rubric_points=rubric_points)

    def _parse_action(self, row: ParsedRow, kind: DecisionKind, reason: str) -> RowValue:
        mark = row.cells["mark"]
        if mark.lower() == CLEAR_KEYWORD:
            return RowValue(kind, is_clear=True, text=reason)
        value = RowValue(kind, text=reason, extra_cells=_merge_extra_cells(row, kind))
        if shown := row.list_shown_decisions(kind):
            value.points = shown[-1].points
            value.is_percentage = shown[-1].is_percentage
            value.text = reason or shown[-1].text
        if kind is DecisionKind.ADJUSTMENT and mark:
            value.points, value.is_percentage = parse_points(Action.ADJUST, mark)
        student = row.reference.student
        if kind is DecisionKind.ACCEPTANCE and student and not self._binder.is_rounded_id(student):
            value.owner_digest = compute_student_digest(
                self._binder.resolve_student_id(student) or student
            )
        return value


def _merge_extra_cells(row: ParsedRow, kind: DecisionKind) -> dict[str, str]:
    """Return the user's own cells. An empty one keeps the text that the row showed."""
    typed = {name: text for name, text in row.cells.items() if text and is_user_column(name)}
    shown: dict[str, str] = {}
    for decision in row.list_shown_decisions(kind):
        shown |= decision.extra_cells
    return {
        name: text
        for name, text in (shown | typed).items()
        if text != CLEAR_KEYWORD or shown.get(name) == text
    }
