"""Invariants of every problem family. Each lesson's test module registers its reference checks."""

import re
from collections import Counter
from dataclasses import replace
from importlib import import_module

import pytest
from drawing_problems import FAMILIES, LESSONS, REFERENCE_CHECKS, SEED_COUNT, draw_problems

from helpers.checking.practice import check_problem_answer
from helpers.problems import load_families

for lesson in LESSONS:
    import_module(f"test_problems_{lesson[:2]}")  # registers the lesson's reference checks

parametrize_by_family = pytest.mark.parametrize("name", FAMILIES)
# LaTeX, a NumPy repr, NaN, an unrounded float, two signs in a row, or a hyphen as a minus sign.
FORBIDDEN_TEXT = re.compile(r"\$|\\[a-z]|np\.|\bnan\b|\d\.\d{5}|[+−] −|(?<![\w-])-\d")


def format_as_learner_input(problem, answer):
    """Return `answer` as a learner types it: an option's letter, or a number with two decimals."""
    if problem.options:
        return problem.format_answer(answer)[1]
    return round(float(answer), 2)


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_has_numeric_multiple_choice_and_figure_problems(lesson):
    problems = [draw_problems(family.name)[0] for family in load_families(lesson)]
    assert len(problems) >= 5
    assert sum(not problem.options for problem in problems) >= 3
    assert any(problem.options for problem in problems)
    assert any(problem.figure for problem in problems)
    assert sum(family.minutes for family in load_families(lesson)) >= 15


def test_family_names_are_unique():
    assert len(FAMILIES) == sum(len(load_families(lesson)) for lesson in LESSONS)


@parametrize_by_family
def test_answers_pass_the_reference_checks(name):
    assert REFERENCE_CHECKS[name], f"No function has @register_reference_check({name!r})."
    for check in REFERENCE_CHECKS[name]:
        check(draw_problems(name))


@parametrize_by_family
def test_wrong_answers_fail_the_reference_checks(name):
    problems = [
        replace(problem, right=problem.mistakes[0].answer) for problem in draw_problems(name)
    ]
    for check in REFERENCE_CHECKS[name]:
        with pytest.raises(AssertionError):
            check(problems)


@parametrize_by_family
def test_checker_accepts_the_answer_and_identifies_each_mistake(name):
    for problem in draw_problems(name):
        assert type(problem.right) is type(draw_problems(name)[0].right)
        assert isinstance(problem.right, int | float | str)
        assert len(problem.mistakes) >= 2
        cases = [(problem.right, "right", ())]
        cases += [(mistake.answer, "wrong", (mistake.name,)) for mistake in problem.mistakes]
        for exact_answer, expected_status, expected_mistakes in cases:
            for answer in (exact_answer, format_as_learner_input(problem, exact_answer)):
                feedback = check_problem_answer(problem, answer)
                assert feedback.status == expected_status
                assert feedback.mistakes == expected_mistakes, (answer, problem)


@parametrize_by_family
def test_problems_and_answers_vary_across_seeds(name):
    problems = draw_problems(name)
    assert len({(problem.text, repr(problem.given)) for problem in problems}) >= 0.6 * SEED_COUNT
    max_answer_frequency = 0.55 if problems[0].options else 0.35
    assert (
        max(Counter(problem.right for problem in problems).values())
        <= max_answer_frequency * SEED_COUNT
    )
    if problems[0].options:
        longest_option_wins = sum(
            problem.right == max(problem.options, key=len) for problem in problems
        )
        assert longest_option_wins <= 0.6 * SEED_COUNT


@parametrize_by_family
def test_text_is_portable_markdown_and_consistent_with_the_answer(name):
    for problem in draw_problems(name):
        inline_texts = [*problem.options, *(mistake.message for mistake in problem.mistakes)]
        text = " ".join([problem.text, problem.working, *inline_texts])
        assert not FORBIDDEN_TEXT.search(text), text
        for inline_text in inline_texts:
            assert "\n" not in inline_text
            assert "*" not in inline_text
        assert problem.text.endswith(("?", "."))
        if problem.options:
            answers = [problem.right, *(mistake.answer for mistake in problem.mistakes)]
            assert sorted(problem.options) == sorted(answers)
            assert min(map(len, problem.options)) > 1  # a letter stands for an option
        else:
            assert problem.format_answer(problem.right) in problem.working


@parametrize_by_family
def test_figure_has_a_description(name):
    for problem in draw_problems(name)[:2]:
        if problem.figure:
            assert len(problem.figure().description) > 40
