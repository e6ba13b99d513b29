"""Determine which of a student's decisions count for one submission, and which are held."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from workbook.grading.decision_log import DecisionLog
from workbook.grading.decisions import Decision, DecisionKind, HoldReason, compute_basis
from workbook.grading.models import Action, AssignmentMetadata, Submission


class HeldDecision(NamedTuple):
    decision: Decision
    submission: Submission  # the one that it was made for
    reason: HoldReason


@dataclass
class ResolvedDecisions:
    """Dictionaries are by question, which may be `Action.TOTAL`. Lists are oldest first."""

    manual_grades: dict[str, Decision] = field(default_factory=dict)
    adjustments: list[Decision] = field(default_factory=list)
    comments: dict[str, list[Decision]] = field(default_factory=dict)
    held_decisions: list[HeldDecision] = field(default_factory=list)
    held_comments: list[HeldDecision] = field(default_factory=list)
    visible_decisions: list[Decision] = field(default_factory=list)


class DecisionResolver:
    """Resolves, for `submission`, the decisions on all of `student_submissions` (by ID)."""

    def __init__(
        self,
        metadata: AssignmentMetadata,
        log: DecisionLog,
        submission: Submission,
        student_submissions: dict[str, Submission],
    ) -> None:
        self._metadata = metadata
        self._log = log
        self._submission = submission
        self._student_submissions = student_submissions
        self._result = ResolvedDecisions()

    def resolve_decisions(self) -> ResolvedDecisions:
        groups: dict[tuple[DecisionKind, str], list[Decision]] = defaultdict(list)
        for submission_id in self._student_submissions:
            for decision in self._log.list_current(submission_id):
                if self._is_visible(decision):
                    groups[decision.kind, decision.question].append(decision)
                    self._result.visible_decisions.append(decision)
        for (kind, question), decisions in groups.items():
            if kind is DecisionKind.POINTS:
                self._resolve_points(question, decisions)
            elif kind is DecisionKind.COMMENT:
                self._resolve_comments(question, decisions)
            else:
                self._resolve_adjustments(decisions)
        if Action.TOTAL in self._result.manual_grades:
            # A manual total makes the questions' points irrelevant.
            self._result.held_decisions = [
                held
                for held in self._result.held_decisions
                if held.decision.kind is DecisionKind.ADJUSTMENT
            ]
        return self._result

    def _is_visible(self, decision: Decision) -> bool:
        if decision.is_file_decision or decision.kind is DecisionKind.NOTE:
            return False
        if decision.question not in (*self._metadata.points, Action.TOTAL, Action.ADJUST):
            return False
        if decision.submission_id == self._submission.id:
            return True
        for successor in self._log.list_successors(decision):
            if successor.submission_id not in self._student_submissions:
                continue
            if self._has_same_answer(successor.submission_id, decision.question):
                return False
            is_replaced = self._log.is_current(successor)
            if is_replaced and not self._has_same_answer(decision.submission_id, decision.question):
                return False
        return True

    def _has_same_answer(self, submission_id: str, question: str) -> bool:
        if submission_id == self._submission.id:
            return True
        other = self._student_submissions[submission_id]
        if question in self._metadata.points:
            return other.has_same_answer(self._submission, question)
        return other.has_all_same_answers(self._submission)

    def _find_hold_reason(self, decision: Decision) -> HoldReason | None:
        present = compute_basis(self._metadata, self._submission, decision.question)
        basis = decision.basis or present
        if not self._has_same_answer(decision.submission_id, decision.question):
            return HoldReason.ANSWER_CHANGED
        if basis.answer_digest != present.answer_digest:
            return HoldReason.ANSWER_CHANGED
        if decision.kind is DecisionKind.COMMENT:
            return None
        is_above_maximum = (
            decision.kind is DecisionKind.POINTS and (decision.points or 0) > present.max_points
        )
        if basis.max_points != present.max_points or is_above_maximum:
            return HoldReason.MAXIMUM_CHANGED
        if basis.auto_score != present.auto_score:
            return HoldReason.AUTO_SCORE_CHANGED
        if self._log.has_conflicting_removal(decision):
            return HoldReason.CONFLICT
        return HoldReason.RESTORED if decision.is_restored else None

    def _create_held_decision(self, decision: Decision, reason: HoldReason) -> HeldDecision:
        return HeldDecision(decision, self._student_submissions[decision.submission_id], reason)

    def _resolve_points(self, question: str, decisions: list[Decision]) -> None:
        """Apply the points if all that were given for this answer, in any file, agree."""
        reasons = {decision.id: self._find_hold_reason(decision) for decision in decisions}
        own = [decision for decision in decisions if decision.submission_id == self._submission.id]
        inherited = [
            decision
            for decision in decisions
            if decision not in own and reasons[decision.id] is not HoldReason.ANSWER_CHANGED
        ]
        if own:
            # Older formats recorded no `supersedes`: a file's own mark replaced the others.
            inherited = [decision for decision in inherited if decision.created_at]
        candidates = inherited + own
        if all(reasons[decision.id] is HoldReason.ANSWER_CHANGED for decision in candidates):
            candidates = decisions  # none is known to judge this answer, so the marker sees all
        valid = [decision for decision in candidates if not reasons[decision.id]]
        if valid and len({decision.points for decision in candidates}) == 1:
            self._result.manual_grades[question] = valid[-1]
            return
        for decision in candidates:
            reason = reasons[decision.id] or HoldReason.CONFLICT
            self._result.held_decisions.append(self._create_held_decision(decision, reason))

    def _resolve_comments(self, question: str, decisions: list[Decision]) -> None:
        comments_by_text: dict[str, Decision] = {}
        for decision in decisions:
            if reason := self._find_hold_reason(decision):
                self._result.held_comments.append(self._create_held_decision(decision, reason))
            else:
                comments_by_text.setdefault(decision.text, decision)
        if comments_by_text:
            self._result.comments[question] = list(comments_by_text.values())

    def _resolve_adjustments(self, decisions: list[Decision]) -> None:
        """Add up adjustments. Equal ones count once, and rival edits of one are a conflict."""
        groups: dict[tuple[str, str], list[Decision]] = defaultdict(list)
        for decision in decisions:
            if decision.points is not None:  # format 3 stored a reason without points
                groups[decision.formatted_points, decision.text].append(decision)
        for group in groups.values():
            valid = [decision for decision in group if not self._find_hold_reason(decision)]
            has_rival = any(
                rival not in group
                for decision in group
                for rival in self._log.list_conflicting_versions(decision)
            )
            if valid and not has_rival:
                self._result.adjustments.append(valid[-1])
            else:
                reason = self._find_hold_reason(group[-1]) or HoldReason.CONFLICT
                self._result.held_decisions.append(self._create_held_decision(group[-1], reason))
