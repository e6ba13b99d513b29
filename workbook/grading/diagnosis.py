"""An answer's execution results, with the feedback and the credit that they earn."""

from dataclasses import dataclass

from helpers.checking import (
    ExecutionFailure,
    ExecutionResult,
    Feedback,
    FeedbackStatus,
    format_value,
    get_returned_values,
)
from helpers.exercises import Function, Value


@dataclass
class DiagnosedAnswer:
    """One exercise's answer, at the checkpoint where it earns the most."""

    exercise: Value | Function
    results: list[ExecutionResult]
    feedback: Feedback
    final_results: list[ExecutionResult]  # after the last cell
    final_credit: float
    section_errors: list[ExecutionFailure]  # from the cells in the exercise's section
    notebook_errors: list[ExecutionFailure]  # from all cells

    @property
    def name(self) -> str:
        return self.exercise.name

    @property
    def credit(self) -> float:
        return compute_credit(self.exercise, self.feedback)

    @property
    def is_blank(self) -> bool:
        return self.feedback.status is FeedbackStatus.BLANK


def compute_credit(exercise: Value | Function, feedback: Feedback) -> float:
    """Return the fraction of the exercise's points that an answer with this `feedback` earns."""
    if feedback.status is FeedbackStatus.RIGHT:
        return 1
    credits = [mistake.credit for mistake in exercise.mistakes if mistake.name in feedback.mistakes]
    return max(credits, default=0)


def has_returned_values(results: list[ExecutionResult]) -> bool:
    return get_returned_values(results) is not None


def format_first_value(results: list[ExecutionResult]) -> str:
    values = get_returned_values(results)
    return format_value(values[0], 200) if values else "not there"
