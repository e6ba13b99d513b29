"""The commands that labs and homework share: `check`, `hint` and `progress`."""

import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.observer import get_check_observer, is_observer_set


class ProgressStatus(Enum):
    """Each value is the label that `progress` displays."""

    DONE = "✓ done"
    ANSWERED = "• answered"
    WRONG = "✗ not yet"
    BLANK = "○ to do"
    UNKNOWN = "? unseen"


@dataclass(frozen=True)
class ProgressItem:
    status: ProgressStatus
    name: str
    instruction: str = ""

    @property
    def is_complete(self) -> bool:
        return self.status in (ProgressStatus.DONE, ProgressStatus.ANSWERED)

    def __str__(self) -> str:
        line = f"{self.status.value:<12}{self.name}"
        return f"{line}: {self.instruction}" if self.instruction else line


_PROGRESS_BY_FEEDBACK_STATUS = {
    FeedbackStatus.RIGHT: ProgressStatus.DONE,
    FeedbackStatus.NOTE: ProgressStatus.ANSWERED,
    FeedbackStatus.WRONG: ProgressStatus.WRONG,
    FeedbackStatus.BLANK: ProgressStatus.BLANK,
}


class Checker(ABC):
    """Finds an answer among the calling notebook's variables, and displays feedback on it."""

    def __init__(self, hints_by_exercise: Mapping[str, Sequence[str]]) -> None:
        self._hints_by_exercise = hints_by_exercise
        self._shown_hint_counts: Counter[str] = Counter()

    @abstractmethod
    def evaluate_answer(
        self, name: str, namespace: Mapping[str, Any], *, explain: bool = True
    ) -> Feedback:
        """Return the feedback on `namespace[name]`. `explain` searches for a failure's cause."""

    def check(self, name: str) -> None:
        """Check the variable or function with this name."""
        if observer := get_check_observer():
            observer.on_check_requested(str(name))
            return
        self._validate_exercise_name(name)
        self.evaluate_answer(name, get_caller_globals()).show()

    def hint(self, name: str) -> None:
        """Show one more hint."""
        if is_observer_set():
            return
        self._validate_exercise_name(name)
        hints = self._hints_by_exercise[name]
        self._shown_hint_counts[name] = min(self._shown_hint_counts[name] + 1, len(hints))
        for number, hint in enumerate(hints[: self._shown_hint_counts[name]], start=1):
            Feedback(FeedbackStatus.NOTE, f"Hint {number} of {len(hints)}: {hint}").show()
        if not hints:
            Feedback(FeedbackStatus.NOTE, "This question has no hints.").show()

    def progress(self) -> None:
        """Check every answer again, and list the status of each."""
        if is_observer_set():
            return
        items = self.compute_progress(get_caller_globals())
        complete_count = sum(item.is_complete for item in items)
        status = FeedbackStatus.RIGHT if complete_count == len(items) else FeedbackStatus.NOTE
        summary = f"{complete_count} of {len(items)} done."
        Feedback(status, summary, "\n".join(map(str, items))).show()

    def compute_progress(self, namespace: Mapping[str, Any]) -> list[ProgressItem]:
        items = []
        for name in self._hints_by_exercise:
            feedback = self.evaluate_answer(name, namespace, explain=False)
            items.append(ProgressItem(_PROGRESS_BY_FEEDBACK_STATUS[feedback.status], name))
        return items

    def _validate_exercise_name(self, name: object) -> None:
        if not isinstance(name, str) or name not in self._hints_by_exercise:
            choices = ", ".join(f'"{choice}"' for choice in self._hints_by_exercise)
            raise ValueError(f"Give the exercise's name, in quotes. Choose from: {choices}.")


def get_caller_globals() -> dict[str, Any]:
    """Return the globals of the code that called this function's caller."""
    return inspect.stack(0)[2].frame.f_globals
