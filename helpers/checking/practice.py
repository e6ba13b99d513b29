"""Problems with fresh numbers: `lab.practice()`, then `lab.answer(…)` and `lab.working()`."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from helpers.checking.comparison import parse_number
from helpers.checking.diagnosis import diagnose_results
from helpers.checking.execution import make_returned_or_blank_result
from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.formatting import capitalize_first_letter
from helpers.checking.observer import is_observer_set
from helpers.checking.serialization import serialize_value
from helpers.checking.specs import build_value_spec
from helpers.exercises import Value
from helpers.problems import Family, Problem, load_families

MISSED_PROBLEMS_FILE = ".missed-problems.txt"  # beside the notebooks, so that all of them share it
# An answer that comes sooner after its problem is from an old cell, as in Run All.
MIN_ANSWER_DELAY_SECONDS = 2
_NEXT_STEP_BY_STATUS = {
    FeedbackStatus.RIGHT: "Run `lab.practice()` for another.",
    FeedbackStatus.WRONG: "Try again, or run `lab.working()`.",
}


class Practice:
    """Problems from the chosen lessons. A kind that you miss returns until you get it right."""

    def __init__(self, lessons: Iterable[int | str] | int | str) -> None:
        if isinstance(lessons, int | str):
            lessons = str(lessons).replace(",", " ").split()
        self._lessons = list(lessons)
        self._rng = np.random.default_rng()
        self._missed_families_path = Path(MISSED_PROBLEMS_FILE).resolve()
        self._problem_counts: Counter[str] = Counter()  # by family name
        self._problem: Problem | None = None
        self._problem_shown_at = 0.0
        self._family_name = ""
        self._is_review_turn = False
        self._is_first_attempt = False

    def practice(self) -> None:
        """Pose a new problem."""
        if is_observer_set():
            return
        family = self._advance_turn_and_choose_family()
        problem = family.draw(self._rng)
        self._problem = problem
        self._family_name = family.name
        self._is_first_attempt = True
        self._problem_counts[family.name] += 1
        heading = f"**{family.title}**"
        if family.name in self._read_missed_family_names():
            heading += " (you missed one like this before)"
        _display_markdown(heading, problem.question)
        if problem.figure:
            from IPython.display import display

            display(problem.figure())
        options = [f"({letter}) {option}" for letter, option in problem.options_by_letter.items()]
        instruction = f"{_get_answer_instruction(problem)} If you are stuck, run `lab.working()`."
        _display_markdown(*options, instruction)
        self._problem_shown_at = monotonic()

    def answer(self, *value: Any) -> None:
        """Check your answer to the problem that was posed last."""
        if self._problem is None:
            _show_no_problem_note()
            return
        feedback = check_problem_answer(self._problem, value[0] if len(value) == 1 else value)
        if feedback.status is FeedbackStatus.BLANK:
            feedback.show()
        elif self._was_problem_just_shown():
            message = "The problem is new. To check an answer, run this cell again."
            Feedback(FeedbackStatus.NOTE, message).show()
        else:
            self._record_first_attempt(is_missed=feedback.status is FeedbackStatus.WRONG)
            next_step = _NEXT_STEP_BY_STATUS[feedback.status]
            replace(feedback, message=f"{feedback.message} {next_step}").show()

    def working(self) -> None:
        """Show the worked solution of the problem that was posed last."""
        if self._problem is None:
            _show_no_problem_note()
            return
        if self._was_problem_just_shown():
            self._is_first_attempt = False
        self._record_first_attempt(is_missed=True)
        answer = self._problem.format_answer(self._problem.right)
        _display_markdown(self._problem.working, f"**Answer: {answer}**")

    @cached_property
    def _families(self) -> dict[str, Family]:
        if not self._lessons:
            raise ValueError("`lessons` is empty. Name at least one, as in Practice([1, 2]).")
        return {family.name: family for lesson in self._lessons for family in load_families(lesson)}

    def _advance_turn_and_choose_family(self) -> Family:
        """Choose a missed family on every other turn, and otherwise the least practiced one."""
        candidates = [name for name in self._families if name != self._family_name]
        if not candidates:
            candidates = [self._family_name]
        missed_names = [name for name in self._read_missed_family_names() if name in candidates]
        self._is_review_turn = bool(missed_names) and not self._is_review_turn
        shuffled = self._rng.permutation(candidates).tolist()
        least_practiced = min(shuffled, key=lambda name: self._problem_counts[name])
        return self._families[missed_names[0] if self._is_review_turn else least_practiced]

    def _was_problem_just_shown(self) -> bool:
        return monotonic() - self._problem_shown_at < MIN_ANSWER_DELAY_SECONDS

    def _record_first_attempt(self, *, is_missed: bool) -> None:
        """Update the file of missed families. Later attempts at a problem are ignored."""
        if not self._is_first_attempt:
            return
        self._is_first_attempt = False
        names = [name for name in self._read_missed_family_names() if name != self._family_name]
        if is_missed:
            names.append(self._family_name)
        with suppress(OSError):  # practice also works in a read-only directory
            self._missed_families_path.write_text("\n".join(names), encoding="utf-8")

    def _read_missed_family_names(self) -> list[str]:
        with suppress(OSError):
            return self._missed_families_path.read_text(encoding="utf-8", errors="replace").split()
        return []


def check_problem_answer(problem: Problem, value: Any) -> Feedback:
    """Return the feedback on `value`. It is BLANK, and no attempt, if the type is wrong."""
    answer = _parse_option(value, problem) if problem.options else _parse_finite_number(value)
    if answer is None:
        return Feedback(FeedbackStatus.BLANK, _get_answer_instruction(problem))
    mistakes = [
        replace(mistake, message=capitalize_first_letter(mistake.message))
        for mistake in problem.mistakes
    ]
    # With this many decimals, only the tolerance counts, as it does in an LMS.
    exercise = Value(
        "answer", problem.right, mistakes=mistakes, within=problem.tolerance, decimals=9
    )
    results = [make_returned_or_blank_result(answer)]
    return diagnose_results(build_value_spec(exercise), results, subject="the answer")


def _parse_option(value: Any, problem: Problem) -> str | None:
    """Return the option that `value` names by its letter, its text or both."""
    if not isinstance(value, str):
        return None
    for letter, option in problem.options_by_letter.items():
        pattern = rf"\(?{letter}[.)]?|(\({letter}\) )?{re.escape(option)}"
        if re.fullmatch(pattern, value.strip(), re.IGNORECASE):
            return option
    return None


def _parse_finite_number(value: Any) -> float | None:
    serialized = serialize_value(value)
    if isinstance(serialized, bool):
        return None
    if isinstance(serialized, list) and len(serialized) == 1:
        serialized = serialized[0]
    if isinstance(serialized, str):
        serialized = serialized.replace("−", "-")
    number = parse_number(serialized)
    return number if number is not None and math.isfinite(number) else None


def _get_answer_instruction(problem: Problem) -> str:
    if problem.options:
        return 'Answer with a letter in quotes, as in `lab.answer("a")`.'
    return "Answer with one number, as in `lab.answer(12.5)`. Python can do the arithmetic."


def _show_no_problem_note() -> None:
    Feedback(FeedbackStatus.NOTE, "No problem is open. Run `lab.practice()` to get one.").show()


def _display_markdown(*paragraphs: str) -> None:
    from IPython.display import display  # slow to import, and the grader never needs it

    text = "\n\n".join(paragraphs)
    display({"text/markdown": text, "text/plain": text}, raw=True)
