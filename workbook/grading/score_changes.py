"""Compare the gradebooks from before and after a grading run."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

from workbook.grading.gradebook import GradebookEntry
from workbook.grading.models import Action, FileProblem


class NoScore(StrEnum):
    HELD = "held"
    UNKNOWN = "no score"


@dataclass(frozen=True)
class ScoreChange:
    student: str  # the ID, or the file name if the student is unknown
    question: str  # a question name, `Action.ADJUST` or `Action.TOTAL`
    old_score: float | NoScore
    new_score: float | NoScore

    def format_line(self) -> str:
        old_text, new_text = _format_score(self.old_score), _format_score(self.new_score)
        student = "".join(char if char.isprintable() else "?" for char in self.student)
        return f"{student}  {self.question}: {old_text} -> {new_text}"


def list_score_changes(
    old_entries: list[GradebookEntry], new_entries: list[GradebookEntry]
) -> list[ScoreChange]:
    """Compare each file with its earlier result, and a resubmission with the file it replaces."""
    old_by_submission = {}
    old_by_student = defaultdict(list)
    for entry in old_entries:
        has_nothing = entry.file_problem is FileProblem.MISSING and not entry.held_decisions
        if entry.is_active and not has_nothing:
            old_by_submission[entry.submission.id] = entry
            old_by_student[entry.student_id].append(entry)
    active_entries = [entry for entry in new_entries if entry.is_active]
    active_ids = {entry.submission.id for entry in active_entries}
    changes = []
    for entry in active_entries:
        if old_entry := old_by_submission.get(entry.submission.id):
            changes += _compare_entries(old_entry, entry)
        elif entry.student_id:
            for old_entry in old_by_student[entry.student_id]:
                if old_entry.submission.id not in active_ids:
                    changes += _compare_entries(old_entry, entry)
    return changes


def _compare_entries(old_entry: GradebookEntry, new_entry: GradebookEntry) -> list[ScoreChange]:
    student = new_entry.student_id or new_entry.submission.filename
    changes = []
    for question in [*new_entry.metadata.points, Action.ADJUST, Action.TOTAL]:
        old_score, new_score = _get_score(old_entry, question), _get_score(new_entry, question)
        if old_score != new_score:
            changes.append(ScoreChange(student, question, old_score, new_score))
    return changes


def _get_score(entry: GradebookEntry, question: str) -> float | NoScore:
    held_questions = {held.decision.question for held in entry.held_decisions}
    if question in held_questions or (question == Action.TOTAL and held_questions):
        return NoScore.HELD
    if question == Action.ADJUST:
        return sum(entry.list_adjustment_points())
    score = entry.total_score if question == Action.TOTAL else entry.scores.get(question)
    return NoScore.UNKNOWN if score is None else score


def _format_score(score: float | NoScore) -> str:
    return score if isinstance(score, NoScore) else f"{score:g}"
