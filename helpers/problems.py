"""The classes and text formatters that the problem families in `notebooks/problems/` use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from decimal import ROUND_HALF_UP, Decimal
from itertools import combinations
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from helpers.exercises import Mistake, run_definitions_file
from helpers.locations import NOTEBOOKS

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

PROBLEMS = NOTEBOOKS / "problems"
KEEP = "Keep at least three decimals on the way."
MAX_DRAW_ATTEMPTS = 1000


@dataclass(frozen=True)
class Problem:
    """One question with one answer: a count (int), another number (float), or a choice (str).

    Its text is Markdown without LaTeX, so that a notebook, paper and an LMS show it alike.
    """

    text: str
    right: int | float | str
    _: KW_ONLY
    mistakes: Sequence[Mistake]  # in a choice, these are the other options
    working: str
    figure: Callable[[], "Picture"] | None = None  # shown below the text
    within: float = 0.005  # the absolute tolerance; raise it to allow for intermediate rounding
    options: Sequence[str] = ()  # the order of a choice's options, if it is not to be random
    given: Mapping[str, Any] = field(default_factory=dict)  # the text's numbers, for tests

    @property
    def tolerance(self) -> float:
        """The maximum absolute error. The 1e-6 lets 0.125 be rounded either way."""
        return self.within + 1e-6 if isinstance(self.right, float) else 0

    @property
    def question(self) -> str:
        if isinstance(self.right, float):
            return f"{self.text} Round to two decimals."
        return self.text

    @property
    def options_by_letter(self) -> dict[str, str]:
        return dict(zip(ascii_lowercase, self.options, strict=False))

    @property
    def sorted_mistakes(self) -> list[Mistake]:
        sort_key = list(self.options).index if self.options else float
        return sorted(self.mistakes, key=lambda mistake: sort_key(mistake.answer))

    @property
    def accepted_answer_text(self) -> str:
        """The right option's letter, or the accepted range of numbers, for manual grading."""
        if isinstance(self.right, str):
            return self.format_option_letter(self.right)
        low = np.ceil((self.right - self.tolerance) * 100) / 100
        high = np.floor((self.right + self.tolerance) * 100) / 100
        return number(low) if low == high else f"{low:z.2f} to {high:z.2f}".replace("-", "−")

    def format_option_letter(self, option: str) -> str:
        return f"({ascii_lowercase[self.options.index(option)]})"

    def format_answer(self, answer: Any) -> str:
        """Format `answer` for an answer key."""
        if self.options:
            return f"{self.format_option_letter(answer)} {answer}"
        return number(answer)


type ProblemGenerator = Callable[[np.random.Generator], Problem | None]  # None rejects the draw


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    minutes: int  # on paper, for a learner who has done the lesson
    generate_problem: ProblemGenerator

    def draw(self, rng: np.random.Generator) -> Problem:
        """Draw a problem whose right answer and mistakes are all distinguishable."""
        for _ in range(MAX_DRAW_ATTEMPTS):
            problem = self.generate_problem(rng)
            if problem and _has_unambiguous_answers(problem):
                break
        else:
            raise ValueError(f"{self.name} drew no usable problem in {MAX_DRAW_ATTEMPTS:,} tries.")
        if isinstance(problem.right, str) and not problem.options:
            return replace(problem, options=rng.permutation(_list_answers(problem)).tolist())
        return problem


def family(title: str, *, minutes: int) -> Callable[[ProblemGenerator], Family]:
    """Decorate a problem generator. `title` is displayed, so it must not reveal the answer."""
    return lambda generator: Family(generator.__name__, title, minutes, generator)


def load_families(lesson: int | str) -> list[Family]:
    """Return the families of `lesson`, such as 2, "02" or "02_knn"."""
    paths = {path.name[:2]: path for path in sorted(PROBLEMS.glob("[0-9]*.py"))}
    lesson_number = str(lesson).partition("_")[0].strip().zfill(2)
    if lesson_number not in paths:
        choices = ", ".join(str(int(prefix)) for prefix in paths) or "none"
        raise ValueError(f"There are no problems for lesson {lesson}. These have some: {choices}.")
    definitions = run_definitions_file(paths[lesson_number])
    return [value for value in definitions.values() if isinstance(value, Family)]


def number(value: Any, decimals: int = 3) -> str:
    """Format `value` with at most `decimals` decimals and a typographic minus sign.

    >>> number(2 / 3), number(-1.5), number(4.0), number(-0.0001), number(25 / 80)
    ('0.667', '−1.5', '4', '0', '0.313')
    """
    return f"{_round_half_up(value, decimals):z.12g}".replace("-", "−")


def factor(value: Any) -> str:
    """Format `value` to follow an operator, in parentheses if it is negative."""
    return f"({number(value)})" if value < 0 else number(value)


def added(terms: Iterable[Any]) -> str:
    """Format `terms` as a sum.

    >>> added([-1, 2, -0.5])
    '−1 + 2 + (−0.5)'
    """
    first, *others = terms
    return " + ".join([number(first), *map(factor, others)])


def numbers(values: Iterable[Any]) -> str:
    """Format `values` as a comma-separated list."""
    return ", ".join(map(number, values))


def point(row: Iterable[Any]) -> str:
    """Format `row` as coordinates in parentheses."""
    return f"({numbers(row)})"


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    r"""Format a Markdown table, with the blank lines that it needs.

    >>> table(["k", "P(a | b)"], [[1, 0.25]])
    '\n\n| k | P(a \\| b) |\n| --- | --- |\n| 1 | 0.25 |\n\n'
    """

    def format_row(items: Sequence[Any]) -> str:
        cells = (
            item.replace("|", r"\|") if isinstance(item, str) else number(item) for item in items
        )
        return f"| {' | '.join(cells)} |\n"

    return "\n\n" + "".join(map(format_row, [header, ["---"] * len(header), *rows])) + "\n"


def _list_answers(problem: Problem) -> list[Any]:
    return [problem.right, *(mistake.answer for mistake in problem.mistakes)]


def _round_half_up(value: Any, decimals: int) -> float:
    """Round ties away from zero, unlike `round`, which rounds them to even."""
    return float(Decimal(f"{float(value):.9f}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP))


def _has_unambiguous_answers(problem: Problem) -> bool:
    answers = _list_answers(problem)
    if isinstance(problem.right, str):
        return len(set(answers)) == len(answers)
    if not np.isfinite(answers).all():
        return False
    # A worked solution shows 0.3846 as 0.385, from which a learner would write 0.39.
    twice_rounded = _round_half_up(_round_half_up(problem.right, 3), 2)
    min_distance = min(abs(a - b) for a, b in combinations(answers, 2))
    are_distinguishable = min_distance > 2 * problem.tolerance + 0.015
    return are_distinguishable and abs(twice_rounded - problem.right) <= problem.tolerance
