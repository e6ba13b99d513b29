"""The append-only log of decisions. Each line is one transaction: a JSON array of decisions."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from workbook.errors import UserError
from workbook.grading.decisions import Decision, DecisionKind

_TRANSACTION_DECODER = msgspec.json.Decoder(list[Decision])


class DecisionLog:
    """Every decision ever made, oldest first, indexed in memory."""

    def __init__(self, decisions: Iterable[Decision] = ()) -> None:
        self.history: dict[str, Decision] = {}  # by ID
        self._removed_ids: set[str] = set()
        self._by_submission: dict[str, list[Decision]] = defaultdict(list)
        self._successors: dict[str, list[Decision]] = defaultdict(list)
        for decision in decisions:
            self.add_decision(decision)

    def add_decision(self, decision: Decision) -> None:
        """Index `decision`. What it supersedes on another submission stays in force there."""
        self.history[decision.id] = decision
        self._by_submission[decision.submission_id].append(decision)
        for superseded_id in decision.supersedes:
            self._successors[superseded_id].append(decision)
            superseded = self.history.get(superseded_id)
            is_same_submission = superseded and superseded.submission_id == decision.submission_id
            if is_same_submission or decision.kind is DecisionKind.CLEAR:
                self._removed_ids.add(superseded_id)

    def is_current(self, decision: Decision) -> bool:
        """Return whether `decision` is neither removed nor itself a removal."""
        return not decision.is_removal and decision.id not in self._removed_ids

    def is_removed(self, decision: Decision) -> bool:
        return decision.id in self._removed_ids

    def has_conflicting_removal(self, decision: Decision) -> bool:
        """Return whether another version of its row, perhaps a later one, said `clear`."""
        return any(
            other.is_removal and not self.is_removed(other) and _are_in_conflict(decision, other)
            for other in self._by_submission.get(decision.submission_id, [])
        )

    def list_current(self, submission_id: str | None = None) -> list[Decision]:
        """Return the current decisions on one submission, or on all."""
        if submission_id is None:
            return list(filter(self.is_current, self.history.values()))
        return list(filter(self.is_current, self._by_submission.get(submission_id, [])))

    def list_history(self, submission_id: str, question: str) -> list[Decision]:
        decisions = self._by_submission.get(submission_id, [])
        return [decision for decision in decisions if decision.question == question]

    def list_successors(self, decision: Decision) -> list[Decision]:
        """Return the decisions that directly supersede `decision`."""
        return self._successors.get(decision.id, [])

    def list_duplicates(self, decision: Decision) -> list[Decision]:
        """Return the other current comments or adjustments that are equal to `decision`."""
        if decision.kind not in (DecisionKind.COMMENT, DecisionKind.ADJUSTMENT):
            return []
        if not self.is_current(decision):
            return []
        return [
            other
            for other in self.list_current(decision.submission_id)
            if other is not decision
            and (other.kind, other.question) == (decision.kind, decision.question)
            and (other.formatted_points, other.text) == (decision.formatted_points, decision.text)
        ]

    def list_conflicting_versions(self, decision: Decision) -> list[Decision]:
        """Return the current decisions on its submission that may be versions of it."""
        ancestor_ids = self._find_ancestor_ids(decision)
        return [
            other
            for other in self.list_current(decision.submission_id)
            if other is not decision
            and (ancestor_ids & self._find_ancestor_ids(other) or _are_in_conflict(decision, other))
        ]

    def _find_ancestor_ids(self, decision: Decision) -> set[str]:
        """Return the IDs of all that `decision` supersedes, transitively."""
        ancestor_ids: set[str] = set()
        pending_ids = list(decision.supersedes)
        while pending_ids:
            decision_id = pending_ids.pop()
            if decision_id not in ancestor_ids and decision_id in self.history:
                ancestor_ids.add(decision_id)
                pending_ids += self.history[decision_id].supersedes
        return ancestor_ids


def _are_in_conflict(first: Decision, second: Decision) -> bool:
    return first.id in second.conflicts_with or second.id in first.conflicts_with


def serialize_transaction(decisions: list[Decision]) -> bytes:
    return msgspec.json.encode(decisions) + b"\n"


def read_log(path: Path) -> DecisionLog:
    """Read the log. A last line without a newline is an interrupted append, and is ignored."""
    content = path.read_bytes() if path.exists() else b""
    decisions = []
    for line_number, line in enumerate(content.split(b"\n")[:-1], start=1):
        try:
            decisions += _TRANSACTION_DECODER.decode(line)
        except ValueError as error:
            raise UserError(
                f"{path} is damaged at line {line_number}. Restore it from a backup, or rename it "
                "to keep only the decisions that are in marks.csv."
            ) from error
    return DecisionLog(decisions)


def append_transaction(path: Path, decisions: list[Decision]) -> None:
    """Append all of `decisions` durably, or none. The caller must hold the directory's lock."""
    with path.open("a+b", buffering=0) as file:
        file.seek(0)
        valid_size = file.readall().rfind(b"\n") + 1
        file.truncate(valid_size)
        try:
            remaining = serialize_transaction(decisions)
            while remaining:
                remaining = remaining[file.write(remaining) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(valid_size)
            raise
