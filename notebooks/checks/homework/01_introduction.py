"""Homework 1: a rule, a baseline and the nearest customer, on the simulated churn data."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.exercises import Function, Mistake, Value, Written
from helpers.knn import KNNClassifier

# With these seeds, some test customer is equally near two customers with different labels.
_SEEDS_WITH_TIES = {
    3,
    5,
    7,
    9,
    13,
    15,
    19,
    22,
    29,
    33,
    34,
    48,
    52,
    53,
    57,
    60,
    62,
    65,
    68,
    85,
    87,
    92,
}

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {
    "seed": [seed for seed in range(100) if seed not in _SEEDS_WITH_TIES],
    "low": range(150, 181, 5),
    "high": range(260, 291, 5),
    "seen": range(300, 701, 50),
}

# An ID picks one of these numbers, which picks the parameters.
VARIANTS = [variant for variant in range(135) if variant not in {8, 35, 129}]

_CUSTOMERS = load("churn")
_X = _CUSTOMERS[["day_minutes", "evening_minutes", "night_minutes", "service_calls"]].to_numpy()
_CHURNED = (_CUSTOMERS["churn"] == "yes").to_numpy()
_MINUTES, _CALLS = _X[:, 0], _X[:, 3]


@cache
def _split_row_indices(seed: int) -> list[np.ndarray]:
    """Return the row indices of the training set and of the test set."""
    return train_test_split(np.arange(len(_X)), stratify=_CHURNED, random_state=seed)


def _predict_churn_by_rule(
    minutes: float | np.ndarray, calls: int | np.ndarray, low: int, high: int
) -> bool | np.ndarray:
    return (minutes > high) | ((calls >= 4) & (minutes < low))


def _format_yes_no(will_churn: bool) -> str:
    return "yes" if will_churn else "no"


def _generate_will_leave_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """`size` selects a scenario: minutes on or beside a threshold, with few calls or many."""
    low, high = int(rng.choice([120, 150, 180])), int(rng.choice([220, 250, 280]))
    offset = [0.5, 1, 10, 30][rng.integers(4)]
    few_calls, many_calls = rng.integers(4), rng.integers(4, 7)
    any_calls = rng.choice([few_calls, many_calls])
    scenarios = [
        (low - offset, 4),
        (low - offset, many_calls + 1),
        (low - offset, rng.choice([few_calls, 3])),
        (low, many_calls),
        (low + offset, many_calls),
        (high + rng.choice([-1, 1]) * offset, many_calls),
        (high, any_calls),
        (high + offset, few_calls),
    ]
    minutes, calls = scenarios[size - 1]
    return {"minutes": minutes, "calls": int(calls), "low": low, "high": high}


will_leave = Function(
    "will_leave",
    right=lambda minutes, calls, low, high: _format_yes_no(
        _predict_churn_by_rule(minutes, calls, low, high)
    ),
    points=2,
    inputs=_generate_will_leave_case,
    mistakes=[
        Mistake(
            "either condition",
            "Many calls or few minutes is enough here. An unhappy light user has both.",
            lambda minutes, calls, low, high: _format_yes_no(
                minutes > high or calls >= 4 or minutes < low
            ),
        ),
        Mistake(
            "more than 4 calls",
            "This leaves out light users with exactly 4 service calls, who count among those with "
            '"4 or more".',
            (
                lambda minutes, calls, low, high: _format_yes_no(
                    _predict_churn_by_rule(minutes, calls - 1, low, high)
                )
            ),
            credit=0.5,
        ),
        Mistake(
            "includes the thresholds",
            'Minutes that equal a threshold are neither "more than" it nor "fewer than" it.',
            (
                lambda minutes, calls, low, high: _format_yes_no(
                    minutes >= high or (calls >= 4 and minutes <= low)
                )
            ),
            credit=0.5,
        ),
        Mistake(
            "only heavy users",
            "Only heavy users leave here. Unhappy light users should too.",
            lambda minutes, calls, low, high: _format_yes_no(minutes > high),
        ),
        Mistake(
            "only light users",
            "Only unhappy light users leave here. Heavy users should too.",
            lambda minutes, calls, low, high: _format_yes_no(calls >= 4 and minutes < low),
        ),
        Mistake(
            "calls alone",
            "Everyone with 4 or more calls leaves here, even with `low` minutes or more.",
            lambda minutes, calls, low, high: _format_yes_no(minutes > high or calls >= 4),
        ),
        Mistake(
            "heavy users need calls",
            "A heavy user leaves here only after 4 or more calls. Their minutes are enough.",
            lambda minutes, calls, low, high: _format_yes_no(
                calls >= 4 and not low <= minutes <= high
            ),
        ),
        Mistake(
            "True or False",
            'The rule is right, but this gives True or False. Return "yes" or "no".',
            _predict_churn_by_rule,
            credit=0.5,
        ),
    ],
    hints=["Use one `if` for each kind of customer. `and` joins two conditions."],
)


def _generate_accuracy_within_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    y_true, y_pred = rng.choice(["no", "yes"], (2, size + 2))
    return {"y_true": y_true, "y_pred": y_pred, "label": str(rng.choice(y_true))}


accuracy_within = Function(
    "accuracy_within",
    right=lambda y_true, y_pred, label: np.mean(y_pred[y_true == label] == label),
    points=2,
    inputs=_generate_accuracy_within_case,
    mistakes=[
        Mistake(
            "all rows",
            "This is the accuracy on all rows. Keep only those whose true label is `label`.",
            lambda y_true, y_pred, label: np.mean(y_true == y_pred),
        ),
        Mistake(
            "picks rows by prediction",
            "This is the accuracy on the rows that were predicted as `label`. Pick them by their "
            "true label.",
            lambda y_true, y_pred, label: (
                np.sum(y_true[y_pred == label] == label) / np.sum(y_pred == label)
            ),
        ),
        Mistake(
            "divides by all rows",
            "This is the right count, divided by the number of rows in every class.",
            lambda y_true, y_pred, label: np.mean((y_true == label) & (y_pred == label)),
        ),
        Mistake(
            "a count",
            "This counts the correct predictions in that class. Accuracy is a share.",
            lambda y_true, y_pred, label: np.sum(y_pred[y_true == label] == label),
        ),
        Mistake(
            "the error rate",
            "This is the share of that class that is predicted wrongly.",
            lambda y_true, y_pred, label: np.mean(y_pred[y_true == label] != label),
        ),
        Mistake(
            "share predicted",
            "This is the share of all rows predicted as `label`, rightly or not.",
            lambda y_true, y_pred, label: np.mean(y_pred == label),
        ),
        Mistake(
            "correct rows of every class",
            "This divides the correct predictions of every class by the size of one class.",
            lambda y_true, y_pred, label: np.sum(y_true == y_pred) / np.sum(y_true == label),
        ),
        Mistake(
            "a percentage",
            "This is a percentage. Give a share between 0 and 1.",
            lambda y_true, y_pred, label: 100 * np.mean(y_pred[y_true == label] == label),
            credit=0.5,
        ),
    ],
    hints=["`y_true == label` is a mask. It can pick rows from either array."],
)


def _count_errors_per_threshold(
    minutes: np.ndarray,
    labels: np.ndarray,
    thresholds: list[int],
    compare: Callable[..., Any] = np.greater,
) -> list[int]:
    return [np.sum(compare(minutes, threshold) != (labels == "yes")) for threshold in thresholds]


def _find_best_threshold(
    minutes: np.ndarray,
    labels: np.ndarray,
    thresholds: list[int],
    compare: Callable[..., Any] = np.greater,
) -> int:
    return thresholds[np.argmin(_count_errors_per_threshold(minutes, labels, thresholds, compare))]


def _generate_learn_threshold_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw few distinct values, so that minutes repeat and equal thresholds, and thresholds tie."""
    minutes = 50 * rng.integers(7, size=size + 2)
    labels = np.where(minutes + rng.normal(0, 120, len(minutes)) > 150, "yes", "no")
    thresholds = 50 * rng.permutation(7)[: rng.integers(3, 6)] + rng.choice([0, 0, 0, 25])
    return {"minutes": minutes, "labels": labels, "thresholds": thresholds.tolist()}


learn_threshold = Function(
    "learn_threshold",
    right=_find_best_threshold,
    points=3,
    inputs=_generate_learn_threshold_case,
    mistakes=[
        Mistake(
            "returns the position",
            "This is the best threshold's position in the list. Return the threshold itself.",
            lambda minutes, labels, thresholds: np.argmin(
                _count_errors_per_threshold(minutes, labels, thresholds)
            ),
        ),
        Mistake(
            "last of a tie",
            "In a tie, this gives the last of the best thresholds. Give the first.",
            (
                lambda minutes, labels, thresholds: _find_best_threshold(
                    minutes, labels, thresholds[::-1]
                )
            ),
            credit=0.5,
        ),
        Mistake(
            "includes the threshold",
            'These are the best thresholds if minutes that equal one get "yes". They should get '
            '"no".',
            (
                lambda minutes, labels, thresholds: _find_best_threshold(
                    minutes, labels, thresholds, np.greater_equal
                )
            ),
            credit=0.5,
        ),
        Mistake(
            "smallest of a tie",
            "In a tie, this gives the smallest of the best thresholds. Give the first in the list.",
            lambda minutes, labels, thresholds: _find_best_threshold(
                minutes, labels, sorted(thresholds)
            ),
            credit=0.5,
        ),
        Mistake(
            "returns the mistakes",
            "This is the fewest mistakes. Return the threshold that makes them.",
            lambda minutes, labels, thresholds: min(
                _count_errors_per_threshold(minutes, labels, thresholds)
            ),
        ),
        Mistake(
            "most mistakes",
            "This gives the threshold that makes the most mistakes.",
            lambda minutes, labels, thresholds: _find_best_threshold(
                minutes, labels, thresholds, np.less_equal
            ),
        ),
        Mistake(
            "first threshold",
            "This always gives the first threshold in the list, whatever its mistakes.",
            lambda minutes, labels, thresholds: thresholds[0],
        ),
        Mistake(
            "last threshold",
            "This always gives the last threshold in the list, whatever its mistakes.",
            lambda minutes, labels, thresholds: thresholds[-1],
        ),
    ],
    hints=[
        "Loop over the thresholds. For each, predict every customer and count the mistakes.",
        "Remember the fewest mistakes so far, and the threshold that made them.",
    ],
)


def _count_heavy_users(
    parameters: SimpleNamespace, row_indices: np.ndarray | slice | None = None
) -> list[int]:
    """Return the counts of heavy users, of churned heavy users and of other churned customers."""
    row_indices = _split_row_indices(parameters.seed)[0] if row_indices is None else row_indices
    is_heavy, churned = _MINUTES[row_indices] > parameters.high, _CHURNED[row_indices]
    return [is_heavy.sum(), churned[is_heavy].sum(), churned[~is_heavy].sum()]


heavy_users = Value(
    "heavy_users",
    right=_count_heavy_users,
    points=2,
    mistakes=[
        Mistake(
            "whole table",
            "These counts include the test customers. Study `X_train` and `y_train` only.",
            lambda parameters: _count_heavy_users(parameters, slice(None)),
        ),
        Mistake(
            "all who left",
            "The last count includes the heavy users. It should cover only the other customers.",
            lambda parameters: [
                *_count_heavy_users(parameters)[:2],
                sum(_count_heavy_users(parameters)[1:]),
            ],
        ),
        Mistake(
            "test set",
            "These counts are of the test customers. Study the training set.",
            lambda parameters: _count_heavy_users(
                parameters, _split_row_indices(parameters.seed)[1]
            ),
        ),
    ],
    hints=['A mask made from `X_train["day_minutes"]` can pick rows of `y_train` too.'],
)


def _count_rule_errors(
    parameters: SimpleNamespace,
    *,
    compare: Callable[..., Any] = np.not_equal,
    calls: int | np.ndarray = _CALLS,
) -> list[int]:
    """Return the rule's training and test error counts, then the baseline's test error count."""
    train, test = _split_row_indices(parameters.seed)
    is_counted = compare(
        _predict_churn_by_rule(_MINUTES, calls, parameters.low, parameters.high), _CHURNED
    )
    return [is_counted[train].sum(), is_counted[test].sum(), compare(False, _CHURNED[test]).sum()]


rule_mistakes = Value(
    "rule_mistakes",
    right=_count_rule_errors,
    points=3,
    mistakes=[
        Mistake(
            "counts correct predictions",
            "These are the correct predictions. A mistake is a row where the two labels differ.",
            lambda parameters: _count_rule_errors(parameters, compare=np.equal),
        ),
        Mistake(
            "more than 4 calls",
            "These are the counts for a rule that leaves out the light users with exactly 4 "
            "service calls.",
            (lambda parameters: _count_rule_errors(parameters, calls=_CALLS - 1)),
            credit=0.5,
        ),
        Mistake(
            "only heavy users",
            "These are the counts for a rule without the unhappy light users.",
            lambda parameters: _count_rule_errors(parameters, calls=0),
        ),
        Mistake(
            "order",
            "The counts are right, but the first two are swapped: training comes first.",
            lambda parameters: np.array(_count_rule_errors(parameters))[[1, 0, 2]],
            credit=0.5,
        ),
    ],
    hints=["Adapt `predict_by_rule` from the lesson. `!=` marks where two arrays differ."],
)


@cache
def _predict_test_rows(seed: int, leaked_row_count: int = 0) -> np.ndarray:
    """Fit 1-NN on the training set and the first `leaked_row_count` test rows, and predict."""
    train, test = _split_row_indices(seed)
    fit_indices = np.concatenate([train, test[:leaked_row_count]])
    return KNNClassifier(1).fit(_X[fit_indices], _CHURNED[fit_indices]).predict(_X[test])


def _count_nearest_neighbor_outcomes(
    parameters: SimpleNamespace, *, fit_on_test: bool = False
) -> list[int]:
    """Return the counts of training errors, test errors and predicted churners."""
    churned = _CHURNED[_split_row_indices(parameters.seed)[1]]
    # No two customers have the same features, so each fitted row is its own nearest neighbor.
    predicted = churned if fit_on_test else _predict_test_rows(parameters.seed)
    return [0, np.sum(predicted != churned), predicted.sum()]


nearest_counts = Value(
    "nearest_counts",
    right=_count_nearest_neighbor_outcomes,
    points=3,
    mistakes=[
        Mistake(
            "fitted on the test set",
            "These are the counts of a model that saw the test customers in `fit`. It may only "
            "predict them.",
            lambda parameters: _count_nearest_neighbor_outcomes(parameters, fit_on_test=True),
        ),
        Mistake(
            "counts true labels",
            "The last count is that of the customers who really left. Count the predictions of "
            '"yes".',
            lambda parameters: [
                *_count_nearest_neighbor_outcomes(parameters)[:2],
                _CHURNED[_split_row_indices(parameters.seed)[1]].sum(),
            ],
        ),
        Mistake(
            "order",
            "The counts are right, but the first two are swapped: training comes first.",
            lambda parameters: np.array(_count_nearest_neighbor_outcomes(parameters))[[1, 0, 2]],
            credit=0.5,
        ),
    ],
    hints=["Call `fit` once, with `n_neighbors=1`, and `predict` twice."],
)


def _count_leaky_model_outcomes(parameters: SimpleNamespace, leaked_row_count: int) -> list[int]:
    """Count errors on the first `parameters.seen` test rows and on the rest, then correct rows."""
    is_error = (
        _predict_test_rows(parameters.seed, leaked_row_count)
        != _CHURNED[_split_row_indices(parameters.seed)[1]]
    )
    return [is_error[: parameters.seen].sum(), is_error[parameters.seen :].sum(), np.sum(~is_error)]


careless_counts = Value(
    "careless_counts",
    right=lambda parameters: _count_leaky_model_outcomes(parameters, parameters.seen),
    points=2,
    mistakes=[
        Mistake(
            "the honest model",
            "These are the counts of the model that learned from the training set alone. Fit a new"
            " one on the careless tables.",
            lambda parameters: _count_leaky_model_outcomes(parameters, 0),
        ),
        Mistake(
            "saw every test row",
            "These are the counts of a model that saw the whole test set. The colleague added only"
            " its first rows.",
            lambda parameters: _count_leaky_model_outcomes(parameters, len(_X)),
        ),
        Mistake(
            "mistakes in all",
            "The last count is of mistakes. It should be of correct predictions.",
            lambda parameters: np.array(_count_leaky_model_outcomes(parameters, parameters.seen))[
                [0, 1, 1]
            ],
            credit=0.5,
        ),
    ],
    hints=["For an array `wrong`, `wrong[:n]` is its first n entries and `wrong[n:]` the rest."],
)

EXERCISES = [
    will_leave,
    accuracy_within,
    learn_threshold,
    heavy_users,
    rule_mistakes,
    nearest_counts,
    careless_counts,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Ranks by their own test counts: the rule, the baseline, the nearest customer.": 1,
            "Says that each training customer is their own nearest, so the score is memory.": 1,
            "Says that seen test rows were all right, which flatters the test score.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    _, rule_errors, baseline_errors = answers["rule_mistakes"]
    _, nearest_errors, _ = answers["nearest_counts"]
    seen_errors, unseen_errors, correct_count = answers["careless_counts"]
    test_row_count = unseen_errors + correct_count
    is_ranked_as_expected = rule_errors < baseline_errors < nearest_errors < test_row_count / 4
    leak_lowers_errors = seen_errors == 0 and 0 < unseen_errors < nearest_errors
    return is_ranked_as_expected and leak_lowers_errors
