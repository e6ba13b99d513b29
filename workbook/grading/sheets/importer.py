"""Import a sheet into a store, and describe what that changed."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbook.grading.decisions import Decision, DecisionKind
from workbook.grading.sheets.layout import CLEAR_KEYWORD
from workbook.grading.sheets.merge import MergeResult, SheetMerger
from workbook.grading.sheets.reader import Sheet

if TYPE_CHECKING:
    from workbook.grading.store import GradeStore


@dataclass(frozen=True)
class ImportReport:
    sheet: Sheet
    result: MergeResult


def import_sheet(
    store: GradeStore, sheet: Sheet, *, replaceable_ids: Collection[str] = (), marker: str = ""
) -> ImportReport:
    """Store all edits in `sheet`, or raise `UserError` and store none.

    See `SheetMerger` for `replaceable_ids`. `marker` overrides the name in the sheet.
    """
    result = SheetMerger(store.state, store.log, store.entries, sheet, replaceable_ids).merge_rows()
    drafts = [replace(decision, marker=marker or sheet.marker) for decision in result.decisions]
    result.decisions = store.append_decisions(drafts)
    return ImportReport(sheet, result)


def format_import_report(store: GradeStore, report: ImportReport) -> str:
    result = report.result
    changes = [line for decision in result.decisions if (line := _describe_change(store, decision))]
    count = f"{len(changes)} change{'' if len(changes) == 1 else 's'}"
    lines = [f"{report.sheet.path.name}: {count}.", *changes]
    imported_ids = {decision.id for decision in result.decisions}
    for entry in store.entries:
        for decision, _, reason in entry.held_decisions:
            author = f" by {decision.marker}" if decision.marker else ""
            lines.append(
                f"Held: {entry.display_name}, {decision.question}: "
                f"{decision.formatted_points}{author} ({reason})"
            )
        for comment, _, reason in entry.held_comments:
            if comment.id in imported_ids:
                lines.append(
                    f"Held: {entry.display_name}, {comment.question}: "
                    f"comment {comment.text!r} ({reason})"
                )
        for question, comments in entry.comments.items():
            if len(comments) > 1 and any(comment.id in imported_ids for comment in comments):
                texts = " and ".join(repr(comment.text) for comment in comments)
                lines.append(f"{entry.display_name}, {question}: the student sees {texts}")
    for number in result.unidentified_answer_row_numbers:
        lines.append(
            f"Row {number} is held: the student submitted different answers, and the row does not "
            "identify the present one. Confirm it on the marking page."
        )
    for number in result.ignored_ticks_row_numbers:
        lines.append(
            f"Row {number}: `ticks` do not add up to `mark`, so only `mark` was read. "
            "Leave `mark` empty to use their sum."
        )
    for number, decisions in result.other_versions.items():
        values = ", ".join(_describe_value(store, decision) for decision in decisions)
        lines.append(
            f"Row {number} differs from another version of this sheet, which had {values}."
        )
    for number in result.outdated_row_numbers:
        lines.append(
            f"Row {number} repeats a value that was changed or cleared since, so it was ignored. "
            "To go back to that value, enter it in a new sheet or on the marking page."
        )
    for number in result.unmatched_clear_row_numbers:
        lines.append(
            f"Row {number}: `{CLEAR_KEYWORD}` removed nothing, since the row showed no value that "
            "is still current."
        )
    if truncated_number := report.sheet.truncated_row_number:
        lines.append(
            f"Row {truncated_number} may be cut off, so it was not imported. If it is complete, "
            "end it with a line break and import the file again."
        )
    return "\n  ".join(lines)


def format_replace_hint(store: GradeStore, path: Path, marker: str = "") -> str:
    marker_option = f' --marker "{marker}"' if marker else ""
    return (
        "  Both versions are kept. If this file corrects the other, run: "
        f'workbook import "{store.paths.root}" "{path}"{marker_option} --replace'
    )


def _describe_change(store: GradeStore, decision: Decision) -> str:
    """Return one line, or "" for a removal of nothing."""
    superseded = [store.log.history[decision_id] for decision_id in decision.supersedes]
    if decision.is_removal and not superseded:
        return ""
    submission = store.state.submissions.get(decision.submission_id)
    subject = decision.student_id or (submission.filename if submission else "")
    change = _describe_value(store, decision)
    if decision.is_removal:
        change = "kept" if all(other.is_removal for other in superseded) else "cleared"
    if superseded:
        values = dict.fromkeys(_describe_value(store, decision) for decision in superseded)
        change += f" (the row had {', '.join(values)})"
    return f"{subject}, {decision.question}: {change}"


def _describe_value(store: GradeStore, decision: Decision) -> str:
    match decision.kind:
        case DecisionKind.POINTS:
            return decision.formatted_points
        case DecisionKind.COMMENT:
            return f"comment {decision.text!r}"
        case DecisionKind.ADJUSTMENT:
            return f"{decision.formatted_points} for {decision.text!r}"
        case DecisionKind.NOTE:
            return ", ".join(f"{name}={text!r}" for name, text in decision.extra_cells.items())
        case DecisionKind.CLEAR:
            return f"`{CLEAR_KEYWORD}`"
        case _:
            submission = store.state.submissions.get(decision.submission_id)
            return submission.filename if submission else decision.submission_id
