"""Select a quiz's questions and sample their numbers. The same seed gives the same quiz."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, zip_longest

import numpy as np

from helpers.problems import Family, Problem, load_families

_TARGET_MINUTES = 15
_SHUFFLE_COUNT = 50
_MAX_ATTEMPTS_PER_PROBLEM = 50
_MIN_ANSWER_DIFFERENCE = 0.02


@dataclass(frozen=True)
class Question:
    family: Family
    paper_problems: list[Problem]  # one for each printed version
    bank_problems: list[Problem]  # the variants for an LMS


@dataclass(frozen=True)
class Quiz:
    title: str
    code: str  # matches a paper to its answer key without revealing the seed
    seed: int
    questions: list[Question]

    @property
    def minutes(self) -> int:
        return sum(question.family.minutes for question in self.questions)


def generate_quiz(
    lesson_numbers: list[int], seed: int, version_count: int, variant_count: int
) -> Quiz:
    def create_rng(purpose: str) -> np.random.Generator:
        """Return an independent generator, so that more versions do not change earlier ones."""
        return np.random.default_rng([seed, zlib.crc32(f"{lesson_numbers} {purpose}".encode())])

    families_by_lesson = [load_families(number) for number in lesson_numbers]
    questions = []
    for family in _select_families_for_target_duration(families_by_lesson, create_rng("families")):
        paper_rng = create_rng(f"paper {family.name}")
        bank_rng = create_rng(f"bank {family.name}")
        paper_problems = _sample_distinct_problems(family, paper_rng, version_count)
        bank_problems = _sample_distinct_problems(family, bank_rng, variant_count)
        questions.append(Question(family, paper_problems, bank_problems))
    code = create_rng("code").bytes(3).hex().upper()
    return Quiz(_format_title(lesson_numbers), code, seed, questions)


def _format_title(lesson_numbers: list[int]) -> str:
    *leading_numbers, last_number = map(str, lesson_numbers)
    if leading_numbers:
        return f"Quiz on lessons {', '.join(leading_numbers)} and {last_number}"
    return f"Quiz on lesson {last_number}"


def _select_families_for_target_duration(
    families_by_lesson: list[list[Family]], rng: np.random.Generator
) -> list[Family]:
    """Return the random round-robin selection whose duration is closest to the target."""
    candidates = []
    for _ in range(_SHUFFLE_COUNT):
        shuffled_lessons = [
            _copy_shuffled(families, rng) for families in _copy_shuffled(families_by_lesson, rng)
        ]
        round_robin = chain.from_iterable(zip_longest(*shuffled_lessons))
        interleaved = [family for family in round_robin if family is not None]
        for family_count in range(len(families_by_lesson), len(interleaved) + 1):
            candidates.append(interleaved[:family_count])
    selection = min(candidates, key=_compute_minutes_from_target_duration)
    return [family for family in chain.from_iterable(families_by_lesson) if family in selection]


def _compute_minutes_from_target_duration(families: list[Family]) -> int:
    """Return the distance from the target in minutes. Distances of 0 and 1 rank equally."""
    total_minutes = sum(family.minutes for family in families)
    return max(1, abs(total_minutes - _TARGET_MINUTES))


def _copy_shuffled[T](items: list[T], rng: np.random.Generator) -> list[T]:
    return [items[index] for index in rng.permutation(len(items))]


def _sample_distinct_problems(
    family: Family, rng: np.random.Generator, problem_count: int
) -> list[Problem]:
    """Return distinct problems. Consecutive ones differ in their answer, to prevent copying."""
    problems_by_content: dict[tuple[str, str], Problem] = {}
    previous_answer = np.inf
    for _ in range(_MAX_ATTEMPTS_PER_PROBLEM * problem_count):
        problem = family.draw(rng)
        figure_parameters = repr(problem.given) if problem.figure else ""
        content = (problem.text, figure_parameters)
        expected = problem.right
        answer = problem.options.index(expected) if isinstance(expected, str) else expected
        is_new = content not in problems_by_content
        if is_new and abs(answer - previous_answer) > _MIN_ANSWER_DIFFERENCE:
            if problem.figure:  # the paper and the answer key both render it
                problem = replace(problem, figure=cache(problem.figure))
            problems_by_content[content] = problem
            previous_answer = answer
        if len(problems_by_content) == problem_count:
            return list(problems_by_content.values())
    raise ValueError(
        f"{family.name} gave only {len(problems_by_content)} different problems, not "
        f"{problem_count}. Lower --versions or --variants."
    )
