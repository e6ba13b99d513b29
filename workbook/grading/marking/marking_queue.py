"""The order of a marker's work: which entry comes next, and which step on that entry."""

from collections.abc import Collection
from enum import StrEnum

from workbook.grading.gradebook import GradebookEntry
from workbook.grading.lms.roster import Roster
from workbook.grading.models import FileProblem


class Step(StrEnum):
    """What an entry needs next, in order of precedence."""

    IDENTIFY_STUDENT = "identify-student"
    CHOOSE_FILE = "choose-file"
    RESOLVE_HELD_DECISION = "resolve-held-decision"
    RESOLVE_MISSING_FILE = "resolve-missing-file"
    RESOLVE_FILE_PROBLEM = "resolve-file-problem"
    MARK_QUESTION = "mark-question"


def get_next_step(entry: GradebookEntry) -> Step | None:
    if not entry.needs_instructor_action:
        return None
    if entry.needs_acceptance or not entry.student_id:
        return Step.IDENTIFY_STUDENT
    if entry.has_duplicate_id:
        return Step.CHOOSE_FILE
    if entry.held_decisions:
        return Step.RESOLVE_HELD_DECISION
    if entry.file_problem is FileProblem.MISSING:
        return Step.RESOLVE_MISSING_FILE
    if entry.file_problem:
        return Step.RESOLVE_FILE_PROBLEM
    return Step.MARK_QUESTION


def is_unmatched(entry: GradebookEntry) -> bool:
    """Return whether the file may yet turn out to be a missing student's."""
    return get_next_step(entry) in (Step.IDENTIFY_STUDENT, Step.CHOOSE_FILE)


class MarkingQueue:
    """The entries of `section` ("" for all): unmatched files first, and missing students last."""

    def __init__(self, entries: list[GradebookEntry], roster: Roster | None, section: str) -> None:
        self._roster = roster
        self._section = section
        self._class_entries = sorted(entries, key=_get_priority)
        self.entries = list(filter(self._is_in_section, self._class_entries))
        self.pending_entries = [entry for entry in self.entries if entry.needs_instructor_action]

    def find_previous(self, submission_id: str) -> GradebookEntry | None:
        before, _ = self._split_at(submission_id)
        return next((entry for entry in reversed(before) if entry.is_active), None)

    def find_following(self, submission_id: str) -> GradebookEntry | None:
        _, after = self._split_at(submission_id)
        return next((entry for entry in after if entry.is_active), None)

    def find_next_pending(
        self, submission_id: str, skipped_ids: Collection[str] = ()
    ) -> GradebookEntry | None:
        """Return the next entry that needs a marker, by priority and then in cyclic order."""
        before, after = self._split_at(submission_id)
        candidates = sorted(after + before, key=_get_priority)
        if any(is_unmatched(item) for item in self.entries if item.submission.id == submission_id):
            # The marker is skipping this file, so earlier unmatched files must not form a cycle.
            candidates = sorted(after + before, key=_is_missing)
        for entry in candidates:
            if entry.needs_instructor_action and entry.submission.id not in skipped_ids:
                return entry
        return None

    def _split_at(self, submission_id: str) -> tuple[list[GradebookEntry], list[GradebookEntry]]:
        """Return the section's entries before and after one. All come after an unknown ID."""
        for index, entry in enumerate(self._class_entries):
            if entry.submission.id == submission_id:
                before = list(filter(self._is_in_section, self._class_entries[:index]))
                after = list(filter(self._is_in_section, self._class_entries[index + 1 :]))
                return before, after
        return [], self.entries

    def _is_in_section(self, entry: GradebookEntry) -> bool:
        """A file whose student is not on the roster is in every section."""
        if not self._section or not self._roster:
            return True
        if entry.student_id not in self._roster.rows_by_student:
            return True
        return self._section in self._roster.list_student_sections(entry.student_id)


def _get_priority(entry: GradebookEntry) -> tuple[bool, bool]:
    return not is_unmatched(entry), _is_missing(entry)


def _is_missing(entry: GradebookEntry) -> bool:
    return entry.submission.problem is FileProblem.MISSING
