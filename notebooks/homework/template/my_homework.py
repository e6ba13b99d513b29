"""The checks for my_homework.ipynb. Keep this file to yourself: it holds the right answers."""

import numpy as np

from helpers.datasets import load
from helpers.exercises import Function, Mistake, Value, Written

# A student's ID picks one value from each list, which the notebook reads as `mine.grams`.
PARAMETERS = {"grams": range(3000, 5500, 25)}

MASS = load("penguins").dropna()["body_mass_g"]


def generate_error_rate_case(rng: np.random.Generator, size: int) -> dict[str, np.ndarray]:
    """Draw one test case, for a `size` from 1 to 8. Students see 40, and grading runs 120."""
    return {
        "truth": rng.choice(["a", "b", "c"], size),
        "predicted": rng.choice(["a", "b", "c"], size),
    }


EXERCISES = [
    Function(
        "error_rate",
        right=lambda truth, predicted: np.mean(truth != predicted),
        points=2,
        inputs=generate_error_rate_case,
        mistakes=[
            Mistake(
                "accuracy",
                "That is the share of right predictions.",
                lambda truth, predicted: np.mean(truth == predicted),
            )
        ],
    ),
    Value(
        "heavy_count",
        right=lambda mine: np.sum(mine.grams < MASS),
        mistakes=[
            Mistake(
                "at least",
                "You also counted the penguins of exactly that mass.",
                lambda mine: np.sum(mine.grams <= MASS),
            )
        ],
    ),
]

WRITTEN = [
    Written("why_test", rubric={"Says that a model can memorize.": 1, "Mentions unseen rows.": 1})
]
