"""Parse and validate what a marker typed into a sheet or into a form of the marking page."""

import math
import re
import string
from collections.abc import Mapping

from workbook.errors import UserError
from workbook.grading.models import Action, AssignmentMetadata

RUBRIC_LETTERS = string.ascii_lowercase
_TICK_PATTERN = re.compile(r"([a-z])(?:=(\d+(?:[.,]\d+)?))?")


def parse_question(metadata: AssignmentMetadata, text: str) -> str:
    """Return the question name or action that `text` matches, ignoring case."""
    names = {name.lower(): name for name in [*metadata.points, *map(str, Action)]}
    if text.lower() not in names:
        raise UserError(f"question={text!r} is not one of {', '.join(names.values())}.")
    return names[text.lower()]


def parse_points(question: str, text: str) -> tuple[float, bool]:
    """Return the number, and whether it is a percentage. Its range is not checked.

    >>> parse_points("adjust", "−2,5%")
    (-2.5, True)
    """
    is_percentage = question == Action.ADJUST and text.strip().endswith("%")
    number_text = text.strip().removesuffix("%") if is_percentage else text
    try:
        points = float(number_text.replace(",", ".").replace("−", "-"))
    except ValueError:
        points = math.nan
    if not math.isfinite(points):
        raise UserError(f"The mark must be a number, not {text!r}.")
    return round(points, 3), is_percentage


def validate_points(
    question: str, points: float, max_points: float, *, is_percentage: bool = False
) -> None:
    maximum = 100 if is_percentage else max_points
    minimum = -maximum if question == Action.ADJUST else 0
    if not minimum <= points <= maximum:
        raise UserError(
            f"The mark must be a number from {minimum:g} to {maximum:g}, not {points:g}."
        )


def require_reason(metadata: AssignmentMetadata, question: str, reason: str) -> None:
    """Raise if points for `question` need a reason and `reason` is blank."""
    if not reason.strip() and question not in metadata.rubrics:
        raise UserError("An override or adjustment needs a reason. The student will see it.")


def normalize_comment(text: str) -> str:
    return " ".join(text.split())


def is_valid_rubric_points(
    rubric: Mapping[str, float], rubric_points: Mapping[str, float], points: float | None
) -> bool:
    """Return whether `rubric_points` are within the criteria's maxima and add up to `points`."""
    for criterion, criterion_points in rubric_points.items():
        if criterion not in rubric or not 0 <= criterion_points <= rubric[criterion]:
            return False
    return round(sum(rubric_points.values()), 3) == points


def parse_ticks(rubric: Mapping[str, float], text: str, points: float | None) -> dict[str, float]:
    """Return the points by criterion in a `ticks` cell, or {} unless they add up to `points`.

    >>> parse_ticks({"unit": 1, "cause": 2}, "a b=0.5", 1.5)
    {'unit': 1, 'cause': 0.5}
    """
    rubric_points = _parse_unvalidated_ticks(rubric, text)
    return rubric_points if is_valid_rubric_points(rubric, rubric_points, points) else {}


def sum_ticks(rubric: Mapping[str, float], text: str) -> float:
    """Return the points in a `ticks` cell, or raise if it has anything but rubric lines."""
    rubric_points = _parse_unvalidated_ticks(rubric, text)
    points = round(sum(rubric_points.values()), 3)
    remainder, tick_count = _TICK_PATTERN.subn("", text.lower())
    has_other_text = bool(remainder.strip(" ,;+")) or tick_count != len(rubric_points)
    if has_other_text or not tick_count or not parse_ticks(rubric, text, points):
        raise UserError(
            f"ticks={text!r} does not match the question's {len(rubric)} rubric lines. Give each "
            "line's letter once, with at most its points, such as `a b=0.5`."
        )
    return points


def _parse_unvalidated_ticks(rubric: Mapping[str, float], text: str) -> dict[str, float]:
    criteria = dict(zip(RUBRIC_LETTERS, rubric, strict=False))
    return {
        criteria[letter]: float(part.replace(",", ".")) if part else rubric[criteria[letter]]
        for letter, part in _TICK_PATTERN.findall(text.lower())
        if letter in criteria
    }


def format_ticks(rubric: Mapping[str, float], rubric_points: Mapping[str, float]) -> str:
    """Return a letter for each criterion that earned points, with the points if partial."""
    ticks = []
    for letter, (criterion, maximum) in zip(RUBRIC_LETTERS, rubric.items(), strict=False):
        if points := rubric_points.get(criterion):
            ticks.append(letter if points == maximum else f"{letter}={points:g}")
    separator = " " if any("=" in tick for tick in ticks) else ""
    return separator.join(ticks)
