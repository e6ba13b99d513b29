"""The classes with which a checks file declares exercises. `docs/authoring.md` has examples."""

import contextlib
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from helpers.locations import NOTEBOOKS

ANY_LIBRARY = ("helpers.", "sklearn.", "scipy.")
Case = Mapping[str, Any]  # a function's arguments by name, in order


class AnyOf:
    """A right answer with several valid outcomes, as in a tie."""

    def __init__(self, *options: Any) -> None:
        self.options = options


@dataclass(frozen=True)
class Mistake:
    """A known wrong answer, with a `name` for the class report and a `message` for the learner.

    The message must be true of any answer that gives these results: say what it does, not why.
    """

    name: str
    message: str
    answer: Any
    credit: float = 0  # homework: the fraction of the question's points that it still earns


@dataclass(frozen=True)
class Exercise:
    name: str  # the variable or function that the answer cell defines
    right: Any
    _: KW_ONLY
    mistakes: Sequence[Mistake] = ()
    hints: Sequence[str] = ()
    points: float = 1
    decimals: int = 0  # the minimum number of decimals, if the default rounding is too coarse
    within: float = 0  # an absolute tolerance, to allow for intermediate rounding
    ordered: bool = True


@dataclass(frozen=True, kw_only=True)
class Value(Exercise):
    """A number, string or list. In homework, an answer may be a function of the parameters."""

    options: Sequence[str] = ()  # the strings to choose from, if it is a choice
    shares: bool = False  # whether its numbers, except integers, must lie between 0 and 1


@dataclass(frozen=True, kw_only=True)
class TryOut:
    """How `lab.try_out` runs an answer that is, or completes, a whole classifier."""

    data: Callable[[], Any]  # returns the lesson's training set: two feature columns, and labels
    # Takes the answer, X and y as arrays, and returns a function from an array of rows to labels.
    fit: Callable[..., Callable[..., Any]]
    ours: Any  # the reference estimator, with the same hyperparameters
    scaled: bool = False  # whether both get scaled features


@dataclass(frozen=True, kw_only=True)
class Function(Exercise):
    """A function, tested on generated inputs and on any that are listed."""

    # Draws one valid input of a size from 1 to 8, or returns None to be called again.
    inputs: Callable[[np.random.Generator, int], Case | None] | None = None
    trials: int = 120  # the number of test cases to generate
    cases: Sequence[Case] = ()
    hidden: Sequence[Case] = ()  # homework: tested only when grading
    may_use: Sequence[str] = ()  # such as "helpers.knn.minkowski", or ANY_LIBRARY
    # Labs only: maps (result, *arguments) to the value to compare, when results may vary.
    observe: Callable[..., Any] | None = None
    try_out: TryOut | None = None


@dataclass(frozen=True)
class Written:
    """A homework question that is graded manually. The rubric gives each criterion's points."""

    name: str
    rubric: Mapping[str, float]

    @property
    def points(self) -> float:
        return sum(self.rubric.values())


def run_definitions_file(path: Path) -> dict[str, Any]:
    """Run a checks file and return the names that it defines."""
    absolute_path = path.resolve()
    with contextlib.chdir(absolute_path.parent):  # where a private homework's own files are
        return runpy.run_path(str(absolute_path), run_name="checks")


def load_lab_exercises(lesson: str) -> dict[str, Value | Function]:
    """Return the exercises of `lesson` by name, in order."""
    path = NOTEBOOKS / "checks" / f"{lesson}.py"
    if not path.is_file():
        choices = ", ".join(sorted(file.stem for file in path.parent.glob("[0-9]*.py")))
        raise ValueError(f"There is no lab called {lesson!r}. Choose from: {choices}.")
    return {exercise.name: exercise for exercise in run_definitions_file(path)["EXERCISES"]}
