"""Cached problems of every family, and the registry of their reference checks."""

from functools import cache

import numpy as np

from helpers.problems import PROBLEMS, load_families

SEED_COUNT = 100
LESSONS = [path.stem for path in sorted(PROBLEMS.glob("[0-9]*.py"))]
FAMILIES = {family.name: family for lesson in LESSONS for family in load_families(lesson)}
REFERENCE_CHECKS = {name: [] for name in FAMILIES}


@cache
def draw_problems(family_name):
    """Return one problem of the family for each of `SEED_COUNT` seeds."""
    return [FAMILIES[family_name].draw(np.random.default_rng(seed)) for seed in range(SEED_COUNT)]


def is_accepted_at_two_decimals(problem, answer):
    """Return whether `answer`, rounded to two decimals, is within the problem's tolerance."""
    return abs(round(answer, 2) - problem.right) <= problem.tolerance


def register_reference_check(family_name):
    """Register a function that asserts the answers of a list of problems against a reference.

    test_families.py calls it with the problems of `family_name`.
    """

    def register(check):
        REFERENCE_CHECKS[family_name].append(check)
        return check

    return register
