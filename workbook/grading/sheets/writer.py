"""Format the current decisions, and an empty row for each unmarked answer, as a sheet."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import zip_longest

from workbook.grading.decision_log import DecisionLog
from workbook.grading.decisions import (
    KIND_BY_ACTION,
    Decision,
    DecisionKind,
    HoldReason,
    compute_basis,
)
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.manual_grades import format_ticks
from workbook.grading.models import Submission, create_missing_submission
from workbook.grading.sheets.layout import (
    ANSWER_COLUMN,
    COLUMNS,
    HELD_COLUMN,
    NAME_COLUMN,
    TOKEN_COLUMN,
    RowToken,
    SheetLayout,
    compute_question_digest,
    compute_student_digest,
    format_token_header,
)
from workbook.grading.spreadsheet import BYTE_ORDER_MARK, CellValue, NumericString, format_csv
from workbook.grading.state import GradingState

MAX_ANSWER_LENGTH = 30_000  # a spreadsheet's cell holds 32,767 characters


@dataclass
class SheetRow:
    student_id: str
    submission: Submission
    question: str
    student_name: str = ""
    decisions: list[Decision] = field(default_factory=list)  # those of one kind have equal values
    hold_reason: HoldReason | None = None


def list_sheet_rows(
    state: GradingState, log: DecisionLog, entries: list[GradebookEntry]
) -> list[SheetRow]:
    groups: dict[tuple[str, str], list[Decision]] = defaultdict(list)
    for decision in log.list_current():
        groups[decision.submission_id, decision.question].append(decision)
    for entry in entries:
        if entry.is_active and entry.total_score is None:
            scores = entry.scores
            for question in entry.submission.answers:
                if question not in scores:
                    groups.setdefault((entry.submission.id, question), [])
    entries_by_id = {entry.submission.id: entry for entry in entries}
    hold_reasons = {
        held.decision.id: held.reason for entry in entries for held in entry.held_decisions
    }
    rows = []
    for (submission_id, question), decisions in groups.items():
        owner = entries_by_id.get(submission_id)
        student_id = owner.student_id if owner else decisions[0].student_id
        submission = owner.submission if owner else create_missing_submission(student_id)
        for row_decisions in _distribute_over_rows(question, decisions):
            row = SheetRow(student_id, submission, question, decisions=row_decisions)
            row.student_name = owner.student_name if owner else ""
            for decision in row_decisions:
                row.hold_reason = hold_reasons.get(decision.id, row.hold_reason)
                if decision.kind is DecisionKind.ACCEPTANCE:
                    row.student_id = decision.student_id
            rows.append(row)
    return sorted(rows, key=lambda row: (row.student_id, row.question))


def _distribute_over_rows(question: str, decisions: list[Decision]) -> list[list[Decision]]:
    """Give each row at most one distinct value of each kind. Return at least one row."""
    groups_by_kind: dict[DecisionKind, dict[object, list[Decision]]] = defaultdict(dict)
    for decision in decisions:
        owner_id = decision.student_id if decision.kind is DecisionKind.ACCEPTANCE else ""
        extra_cells = () if question in KIND_BY_ACTION else tuple(decision.extra_cells.items())
        value = (decision.formatted_points, decision.text, owner_id, extra_cells)
        groups_by_kind[decision.kind].setdefault(value, []).append(decision)
    columns = [groups.values() for groups in groups_by_kind.values()]
    rows = [
        [decision for group in groups if group for decision in group]
        for groups in zip_longest(*columns)
    ]
    return rows or [[]]


def format_sheet(
    state: GradingState,
    log: DecisionLog,
    rows: list[SheetRow],
    layout: SheetLayout,
    marker: str = "",
) -> str:
    user_columns = [
        name for row in rows for decision in row.decisions for name in decision.extra_cells
    ]
    columns = list(dict.fromkeys([*layout.columns, *COLUMNS, *user_columns]))
    token_header = format_token_header(len(log.history), marker)
    table: list[list[CellValue]] = [
        [token_header if name == TOKEN_COLUMN else name for name in columns]
    ]
    for row in rows:
        cells = _format_cells(state, log, row, layout.separator)
        table.append([cells.get(name) for name in columns])
    return BYTE_ORDER_MARK + format_csv(table, layout.separator)


def _format_cells(
    state: GradingState, log: DecisionLog, row: SheetRow, separator: str
) -> dict[str, CellValue]:
    metadata = state.metadata
    token = RowToken(
        submission_id=row.submission.id,
        question_digest=compute_question_digest(row.question),
        student_digest=compute_student_digest(row.student_id),
        revision=len(log.list_history(row.submission.id, row.question)),
        basis=compute_basis(metadata, row.submission, row.question),
        decision_ids=tuple(decision.id for decision in row.decisions),
    )
    answer = row.submission.answers.get(row.question, "")
    cells: dict[str, CellValue] = {
        "student": row.student_id,
        "question": row.question,
        "out_of": metadata.points.get(row.question),
        "file": row.submission.filename,
        "work": row.submission.id,
        NAME_COLUMN: row.student_name,
        ANSWER_COLUMN: answer[:MAX_ANSWER_LENGTH].replace("\0", ""),
        HELD_COLUMN: row.hold_reason,
        TOKEN_COLUMN: token.serialize(),
    }
    for decision in row.decisions:
        cells |= decision.extra_cells
        if decision.text:
            cells["reason"] = decision.text
        if points := decision.formatted_points:
            cells["mark"] = NumericString(points.replace(".", ",") if separator == ";" else points)
            rubric = metadata.rubrics.get(row.question, {})
            cells["ticks"] = format_ticks(rubric, decision.rubric_points)
    return cells
