"""The feedback that a check gives the learner, as text and as HTML."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from helpers.checking.observer import is_observer_set

STATUS_METADATA_KEY = "feedback_status"  # in the metadata of a cell output that displays feedback


class FeedbackStatus(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    BLANK = "blank"
    NOTE = "note"


_SYMBOLS_AND_COLORS = {
    FeedbackStatus.RIGHT: ("✓", "#009E73"),
    FeedbackStatus.WRONG: ("✗", "#D55E00"),
    FeedbackStatus.BLANK: ("○", "#8A8A8A"),
    FeedbackStatus.NOTE: ("•", "#0072B2"),
}
# JupyterLab would otherwise break a line in the middle of a number.
_DETAIL_STYLE = "margin:.5em 0 0;white-space:pre-wrap;word-break:normal;overflow-wrap:normal"


@dataclass(frozen=True, repr=False)
class Feedback:
    status: FeedbackStatus
    message: str  # `backticks` mark code
    detail: str = ""  # displayed in a fixed-width block
    mistakes: tuple[str, ...] = ()  # the names of the known mistakes that the answer matches
    faulty_lines: tuple[str, ...] = ()  # the learner's lines in which one mutation fixes the answer

    def show(self) -> None:
        """Display the feedback in the notebook, unless a `CheckObserver` is set."""
        if is_observer_set():
            return
        from IPython.display import display  # slow to import, and the grader never needs it

        display(self)

    def __repr__(self) -> str:
        symbol, _ = _SYMBOLS_AND_COLORS[self.status]
        return f"{symbol} {self.message}\n{self.detail}".rstrip()

    def _repr_html_(self) -> str:
        symbol, color = _SYMBOLS_AND_COLORS[self.status]
        content = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(self.message))
        if self.detail:
            content += f'<pre style="{_DETAIL_STYLE}">{html.escape(self.detail)}</pre>'
        return (
            f'<div role="status" class="mathjax_ignore" style="border-left:5px solid {color};'
            f'padding:.5em .8em;background:{color}18">{symbol} {content}</div>'
        )

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, str]]:
        """Add the status to the output's metadata. IPython adds the text and the HTML."""
        return {}, {STATUS_METADATA_KEY: str(self.status)}


def get_output_feedback_status(output: Mapping[str, Any]) -> FeedbackStatus | None:
    """Return the status of the feedback in a newly executed cell's `output`, if it has any."""
    status = output.get("metadata", {}).get(STATUS_METADATA_KEY)
    return None if status is None else FeedbackStatus(status)
