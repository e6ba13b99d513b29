"""Let a grader observe a notebook's checks in place of running and displaying them.

While an observer is set, `check` and `require` only notify it, `Lab(...)` reads no file, the other
commands of `Lab` and `Homework` return at once, and no `Feedback` is displayed.
"""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from helpers.homework import Homework


class CheckObserver(Protocol):
    def on_homework_created(self, homework: "Homework") -> None:
        """Handle the completed construction of `homework`."""

    def on_check_requested(self, exercise_name: str) -> None:
        """Handle a call of `check` or `require`. `exercise_name` is not validated."""


_observer: CheckObserver | None = None


def set_check_observer(observer: CheckObserver | None) -> None:
    """Set the observer of this process. None restores the interactive behavior."""
    global _observer
    _observer = observer


def get_check_observer() -> CheckObserver | None:
    return _observer


def is_observer_set() -> bool:
    return _observer is not None
