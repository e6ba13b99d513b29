"""Exercises for lesson 9, your own data. None depends on the learner's table."""

from typing import Any

import numpy as np
import pandas as pd

from helpers.exercises import AnyOf, Function, Mistake, Value


def _generate_already_met_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    ids = [["ann", "bo", "cy", "di", "ed"], [0, 1, 2, 3, 4]][rng.integers(2)]
    return {
        "train_ids": rng.choice(ids, rng.integers(1, size + 2)).tolist(),
        "test_ids": rng.choice(ids, rng.integers(1, size + 2)).tolist(),
    }


already_met = Function(
    "already_met",
    right=lambda train_ids, test_ids: np.isin(test_ids, train_ids).mean(),
    inputs=_generate_already_met_case,
    mistakes=[
        Mistake(
            "a count",
            "That is the number of such test rows. Give their share of all the test rows.",
            lambda train_ids, test_ids: np.isin(test_ids, train_ids).sum(),
        ),
        Mistake(
            "share of patients",
            "That is the share of the test set's patients. One with several rows counts for each.",
            lambda train_ids, test_ids: len(set(test_ids) & set(train_ids)) / len(set(test_ids)),
        ),
        Mistake(
            "patients over rows",
            "This counts each shared patient once, but divides by the number of test rows.",
            lambda train_ids, test_ids: len(set(test_ids) & set(train_ids)) / len(test_ids),
        ),
        Mistake(
            "share of training rows",
            "That is the share of the training rows whose patient is in the test set.",
            lambda train_ids, test_ids: np.isin(train_ids, test_ids).mean(),
        ),
        Mistake(
            "divides by training rows",
            "This is the right count, divided by the number of training rows.",
            lambda train_ids, test_ids: np.isin(test_ids, train_ids).sum() / len(train_ids),
        ),
        Mistake(
            "counts pairs",
            "A test row counts here once for each training row of its patient. Count it once.",
            lambda train_ids, test_ids: sum(map(train_ids.count, test_ids)) / len(test_ids),
        ),
        Mistake(
            "new patients",
            "That is the share of the test rows whose patient is new.",
            lambda train_ids, test_ids: 1 - np.isin(test_ids, train_ids).mean(),
        ),
    ],
    hints=["`one in train_ids` says whether the patient `one` has a training row."],
)

leaky_columns = Value(
    "leaky_columns",
    right=["total_bill", "meals_served"],
    ordered=False,
    options=["age", "total_bill", "earlier_stays", "meals_served", "by_ambulance"],
    mistakes=[
        Mistake(
            "only one leak",
            "That one leaks, and so does another. Which other value is unknown at admission?",
            AnyOf(["total_bill"], ["meals_served"]),
        ),
        Mistake(
            "the past as a leak",
            "Earlier stays are over before this one begins, so the hospital knows them in time.",
            ["total_bill", "meals_served", "earlier_stays"],
        ),
        Mistake(
            "a good clue as a leak",
            "An ambulance is a strong clue, but it is known at the door. A leak comes too late.",
            ["total_bill", "meals_served", "by_ambulance"],
        ),
        Mistake(
            "the safe columns",
            "Those are the columns that are known at admission. List the ones that are not.",
            ["age", "earlier_stays", "by_ambulance"],
        ),
    ],
    hints=["Imagine the admissions desk. Which values could nobody type in yet?"],
)


def _draw_column_with_missing_values(rng: np.random.Generator, row_count: int) -> pd.Series:
    """Draw a series with missing values, outliers and a shuffled index, as after a split."""
    values = rng.integers(-3, 10, row_count) * rng.choice([1.0, 1.0, 1.0, 10.0], row_count)
    return pd.Series(
        np.where(rng.random(row_count) < 0.3, np.nan, values), rng.permutation(20)[:row_count]
    )


def _generate_fill_gaps_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    train, new = (
        _draw_column_with_missing_values(rng, size + 2),
        _draw_column_with_missing_values(rng, 2 + size // 2),
    )
    return {"train": train, "new": new} if train.count() and new.count() else None


fill_gaps = Function(
    "fill_gaps",
    right=lambda train, new: new.fillna(train.median()),
    inputs=_generate_fill_gaps_case,
    trials=64,
    mistakes=[
        Mistake(
            "unchanged",
            "This still fills with the mean of both sets. Which rows may we learn from, and which "
            "average?",
            lambda train, new: new.fillna(pd.concat([train, new]).mean()),
        ),
        Mistake(
            "learns from both",
            "The median is right, but the new rows still help to set it. That is a leak.",
            lambda train, new: new.fillna(pd.concat([train, new]).median()),
        ),
        Mistake(
            "the mean",
            "This fills with the training mean, so the leak is gone. But one huge value drags a "
            "mean far away: see what the table uses.",
            lambda train, new: new.fillna(train.mean()),
        ),
        Mistake(
            "learns from the new rows",
            "That is the median of the new rows. A single new row with a gap would have none.",
            lambda train, new: new.fillna(new.median()),
        ),
        Mistake(
            "mean of the new rows",
            "This fills with the mean of the new rows. Which rows may we learn from, and which "
            "average?",
            lambda train, new: new.fillna(new.mean()),
        ),
        Mistake(
            "gaps stay",
            "This gives `new` back with its gaps. `fillna` makes a filled copy, and leaves the "
            "original as it was.",
            lambda train, new: new,
        ),
        Mistake(
            "median with gaps",
            "The gaps stay whenever `train` has a gap too. `train.median()` skips those.",
            lambda train, new: new.fillna(np.median(train)),
        ),
        Mistake(
            "fills the training rows",
            "This gives `train` with its gaps filled. Return `new`.",
            lambda train, new: train.fillna(train.median()),
        ),
        Mistake(
            "only the median",
            "That is the right filling. Now put it in the gaps of `new`.",
            lambda train, new: train.median(),
        ),
        Mistake(
            "drops the gaps",
            "This drops the rows that have gaps. Keep them, and fill them.",
            lambda train, new: new.dropna(),
        ),
    ],
    hints=["One fault is which rows the filling comes from. The other is which average it is."],
)

simplest_good_model = Value(
    "simplest_good_model",
    right="decision tree",
    options=["LDA", "decision tree", "random forest", "neural network"],
    mistakes=[
        Mistake(
            "the best mean",
            "That has the best mean, but the rule prefers a simpler model that comes close.",
            "neural network",
        ),
        Mistake(
            "its own spread",
            "LDA only comes close by its own wide spread. Use the spread of the best model.",
            "LDA",
        ),
        Mistake(
            "the runner-up",
            "That one is close enough, but it is not the simplest that is.",
            "random forest",
        ),
    ],
    hints=["Subtract the best model's spread from its mean. Which models reach that score?"],
)

EXERCISES = [already_met, leaky_columns, fill_gaps, simplest_good_model]
