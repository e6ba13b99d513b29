"""Bind a row of a sheet to the submission that it refers to."""

from collections import defaultdict
from dataclasses import dataclass

from helpers.homework import normalize_student_id
from workbook.errors import UserError
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.models import (
    MISSING_SUBMISSION_ID_PREFIX,
    Action,
    Submission,
    create_missing_submission,
)
from workbook.grading.state import GradingState

MAX_UNROUNDED_DIGITS = 11  # a spreadsheet may round a longer number


@dataclass(frozen=True)
class RowReference:
    """The cells of a row that say what it is about."""

    question: str
    student: str
    filename: str
    submission_id: str


@dataclass(frozen=True)
class Target:
    submission: Submission
    student_id: str  # the owner; for `Action.ACCEPT`, the new owner
    entry: GradebookEntry | None = None  # None for a placeholder that is not in the gradebook


class RowBinder:
    def __init__(self, state: GradingState, entries: list[GradebookEntry]) -> None:
        self._roster = state.roster
        self._entries_by_id = {entry.submission.id: entry for entry in entries}
        self._entries_by_student: dict[str, list[GradebookEntry]] = defaultdict(list)
        self._entries_by_filename: dict[str, list[GradebookEntry]] = defaultdict(list)
        self._ids_by_unpadded_id: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            if entry.student_id:
                self._entries_by_student[entry.student_id].append(entry)
                self._ids_by_unpadded_id[entry.student_id.lstrip("0")].add(entry.student_id)
            if entry.submission.filename:
                self._entries_by_filename[entry.submission.filename].append(entry)

    def list_student_entries(self, student_id: str) -> list[GradebookEntry]:
        return self._entries_by_student.get(student_id, [])

    def list_possible_submissions(
        self, row: RowReference, answer: str, target: Target
    ) -> list[Submission]:
        """Return the student's files that a row without `work` may have been written for."""
        entries = self.list_student_entries(target.student_id)
        submissions = [
            entry.submission
            for entry in entries
            if entry.submission.answers or entry is target.entry
        ]
        named = [submission for submission in submissions if submission.filename == row.filename]
        quoted = [
            submission
            for submission in submissions
            if answer and submission.answers.get(row.question, "").split() == answer.split()
        ]
        return quoted or named or submissions

    def resolve_student_id(self, student_cell: str) -> str:
        """Return the gradebook's or the roster's spelling of an ID, or "" if neither has it."""
        typed_id = normalize_student_id(student_cell)
        if typed_id in self._entries_by_student:
            return typed_id
        padded_ids = self._ids_by_unpadded_id.get(typed_id, set())  # a spreadsheet drops zeros
        if typed_id and len(padded_ids) == 1:
            return next(iter(padded_ids))
        return self._roster.find_student_by_id(typed_id) if self._roster else ""

    def is_rounded_id(self, student_cell: str) -> bool:
        """Return whether a spreadsheet may have turned a long numeric ID into this text."""
        is_long_number = student_cell.isdigit() and len(student_cell) > MAX_UNROUNDED_DIGITS
        is_scientific_notation = "e+" in student_cell.lower()
        if self.resolve_student_id(student_cell):
            return False
        return is_long_number or is_scientific_notation

    def bind_row(self, row: RowReference, *, is_student_verified: bool = False) -> Target:
        """`is_student_verified` means that the row was generated with this student and file."""
        typed_id = normalize_student_id(row.student)
        known_id = self.resolve_student_id(row.student)
        if row.submission_id:
            entry = self._get_entry_by_id(row, known_id, is_student_verified=is_student_verified)
        else:
            entry = self._find_entry_by_student_and_file(row, known_id, typed_id)
        if entry is None:
            return self._bind_to_missing_submission(row, known_id or typed_id)
        if row.question != Action.ACCEPT:
            return Target(entry.submission, entry.student_id, entry)
        student_id = known_id or ("" if self.is_rounded_id(row.student) else typed_id)
        if not student_id and not entry.student_id:
            raise UserError("`student` is empty. Enter the ID of the student who owns this file.")
        return Target(entry.submission, student_id or entry.student_id, entry)

    def _bind_to_missing_submission(self, row: RowReference, student_id: str) -> Target:
        if not student_id or row.question in (Action.ACCEPT, Action.WITHDRAW):
            raise UserError(
                f"No submission has student={row.student!r} and file={row.filename!r}. "
                "Copy `work` from that file's row in gradebook.csv."
            )
        placeholder = create_missing_submission(student_id)
        if row.submission_id not in ("", placeholder.id):
            raise _create_mismatch_error("work", row.submission_id, student_id)
        return Target(placeholder, student_id)

    def _get_entry_by_id(
        self, row: RowReference, known_id: str, *, is_student_verified: bool
    ) -> GradebookEntry | None:
        entry = self._entries_by_id.get(row.submission_id)
        if entry is None:
            if row.submission_id.startswith(MISSING_SUBMISSION_ID_PREFIX):
                return None
            raise UserError(f"No file has work={row.submission_id!r}. Clear that cell.")
        if row.filename in self._entries_by_filename and row.filename != entry.submission.filename:
            raise UserError(
                f"work={row.submission_id!r} is not file={row.filename!r}. "
                "Clear the cell that is wrong."
            )
        if is_student_verified or row.question == Action.ACCEPT or not row.student:
            return entry
        if known_id:
            is_owner = known_id == entry.student_id
        else:
            is_typed_in_notebook = normalize_student_id(row.student) == entry.submission.student_id
            is_owner = is_typed_in_notebook or self.is_rounded_id(row.student)
        if not is_owner:
            raise _create_mismatch_error("work", row.submission_id, known_id or row.student)
        return entry

    def _find_entry_by_student_and_file(
        self, row: RowReference, known_id: str, typed_id: str
    ) -> GradebookEntry | None:
        named_entries = self._entries_by_filename.get(row.filename, [])
        active_entries = [entry for entry in named_entries if entry.is_active]
        matches = [entry for entry in active_entries if entry.student_id == known_id and known_id]
        if not matches:
            matches = [
                entry
                for entry in active_entries
                if self._can_match_by_filename(row, known_id, typed_id, entry)
            ]
        owner_ids = {entry.student_id for entry in named_entries}
        student_id = known_id or typed_id
        if not matches and owner_ids and student_id and student_id not in owner_ids:
            raise _create_mismatch_error("file", row.filename, student_id)
        if not matches and not (named_entries and row.question == Action.WITHDRAW):
            matches = [entry for entry in self.list_student_entries(known_id) if entry.is_active]
        if not matches and row.question == Action.WITHDRAW:
            matches = [entry for entry in named_entries if known_id in ("", entry.student_id)]
        if len(matches) > 1:
            matches = [entry for entry in matches if entry.submission.answers] or matches
        if len(matches) > 1:
            raise UserError(
                f"student={row.student!r} and file={row.filename!r} match several files. "
                "Copy `work` from the intended row in gradebook.csv."
            )
        return matches[0] if matches else None

    def _can_match_by_filename(
        self, row: RowReference, known_id: str, typed_id: str, entry: GradebookEntry
    ) -> bool:
        """Return whether the row may refer to `entry` although it does not name its student."""
        if not typed_id or self.is_rounded_id(row.student) or row.question == Action.ACCEPT:
            return True
        if not known_id and typed_id == entry.submission.student_id:
            return True
        if row.question == Action.TOTAL and entry.problem:
            return entry.needs_acceptance or not entry.student_id
        return row.question == Action.WITHDRAW and not entry.student_id


def list_duplicate_id_entries(
    chosen_entry: GradebookEntry, student_id: str, entries: list[GradebookEntry]
) -> list[GradebookEntry]:
    """Return the files that must be withdrawn for `chosen_entry` to count for `student_id`."""
    return [
        entry
        for entry in entries
        if entry is not chosen_entry and entry.student_id == student_id and entry.has_duplicate_id
    ]


def _create_mismatch_error(column: str, cell: str, student_id: str) -> UserError:
    return UserError(
        f"{column}={cell!r} does not belong to student={student_id!r}. "
        "Correct `student`, or clear the row's `work` and `file` cells."
    )
