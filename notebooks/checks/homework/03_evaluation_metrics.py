"""Homework 3: thresholds, costs and error rates by group, on the German credit data."""

from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers.datasets import load
from helpers.exercises import AnyOf, Function, Mistake, Value, Written
from helpers.knn import KNNClassifier
from helpers.metrics import confusion_counts, log_loss, roc_auc

# With these seeds no good and bad loan tie for 31st nearest, so every kNN gives the same votes.
_SEEDS = [
    14, 16, 22, 32, 38, 45, 54, 57, 83, 99, 101, 106, 111, 121, 134, 137, 147, 154, 166, 174, 180,
    188, 191, 193, 201, 202, 209, 211, 218, 219, 232, 239, 253, 255, 256, 278, 287, 289, 298, 301,
    313, 335, 353, 367, 368, 371, 390, 399, 423, 424, 430, 433, 437, 438, 451, 468, 471, 473, 474,
    478,
]  # fmt: skip

# A student's ID picks one value from each list. Changing a list changes every student's answers.
# No pair of costs gives a threshold that equals a share of 31 votes.
PARAMETERS = {
    "seed": _SEEDS,
    "alarm_cost": [100, 110, 120, 130],
    "miss_cost": [450, 475, 525, 550, 600],
}
# An ID picks one of these numbers, which picks the parameters. None of them hides a mistake.
VARIANTS = list(range(140))

_LOANS = load("german_credit")
_INDICATOR_COLUMNS = ["checking_status_no checking", "checking_status_<0", "savings_status_<100"]
_X = pd.get_dummies(_LOANS, dtype=int)[
    ["duration_months", "amount_dm", *_INDICATOR_COLUMNS]
].to_numpy()
_LABELS = _LOANS["risk"].to_numpy(dtype=str)
_BAD, _YOUNG = _LABELS == "bad", (_LOANS["age"] < 30).to_numpy()


@cache
def _split_row_indices(seed: int) -> list[np.ndarray]:
    """Return the row indices of the training set and of the test set."""
    return train_test_split(np.arange(len(_X)), stratify=_LABELS, random_state=seed)


def _predict_bad_loan_probability(fit_indices: np.ndarray, query_indices: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), KNNClassifier(31)).fit(
        _X[fit_indices], _LABELS[fit_indices]
    )
    return model.predict_proba(_X[query_indices])[:, 0]


@cache
def _cross_validate_risk(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training set's mask of bad loans, and its out-of-fold probabilities."""
    train, _ = _split_row_indices(seed)
    risk = np.empty(len(train))
    folds = StratifiedKFold(n_splits=5, shuffle=True, random_state=0)
    for fit_indices, valid_indices in folds.split(train, _LABELS[train]):
        risk[valid_indices] = _predict_bad_loan_probability(
            train[fit_indices], train[valid_indices]
        )
    return _BAD[train], risk


def _compute_break_even_threshold(parameters: SimpleNamespace) -> float:
    return parameters.alarm_cost / (parameters.alarm_cost + parameters.miss_cost)


def _draw_scored_loans(
    rng: np.random.Generator, size: int, **extra_arguments: Any
) -> dict[str, Any] | None:
    """Draw at least one bad loan, and few distinct scores so that ties occur."""
    actual, scores = rng.random(size + 1) < 0.55, rng.integers(11, size=size + 1) / 10
    return {"actual": actual, "scores": scores, **extra_arguments} if actual.any() else None


def _generate_total_cost_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    scores = rng.integers(11, size=size + 1) / 10
    return {
        "actual": rng.random(size + 1) < 0.5,
        "scores": scores,
        "threshold": float(rng.choice([*scores, 0.25, 0.55])),
        "alarm_cost": int(rng.integers(1, 6)),
        "miss_cost": int(rng.integers(2, 20)),
    }


def _compute_total_cost(
    actual: np.ndarray, scores: np.ndarray, threshold: float, alarm_cost: int, miss_cost: int
) -> int:
    flagged = scores >= threshold
    return alarm_cost * np.sum(~actual & flagged) + miss_cost * np.sum(actual & ~flagged)


total_cost = Function(
    "total_cost",
    right=_compute_total_cost,
    points=2,
    inputs=_generate_total_cost_case,
    mistakes=[
        Mistake(
            "costs swapped",
            "Each mistake has the other's price. A false alarm is a good loan that was flagged.",
            lambda actual, scores, threshold, alarm_cost, miss_cost: _compute_total_cost(
                actual, scores, threshold, miss_cost, alarm_cost
            ),
        ),
        Mistake(
            "strictly above",
            "A loan whose score equals the threshold is not flagged here. It reaches the "
            "threshold, so it should be.",
            lambda actual, scores, threshold, alarm_cost, miss_cost: _compute_total_cost(
                actual, scores, threshold + 1e-9, alarm_cost, miss_cost
            ),
            credit=0.5,
        ),
        Mistake(
            "cost per loan",
            "This is the average cost of a loan. The question asks for the total.",
            lambda actual, scores, threshold, alarm_cost, miss_cost: (
                _compute_total_cost(actual, scores, threshold, alarm_cost, miss_cost) / len(actual)
            ),
            credit=0.5,
        ),
        Mistake(
            "ignores the threshold",
            "This is the cost at 0.5, whatever `threshold` is.",
            lambda actual, scores, threshold, *costs: _compute_total_cost(
                actual, scores, 0.5, *costs
            ),
        ),
        Mistake(
            "counts the mistakes",
            "This is the number of wrong decisions. Each kind has its own price.",
            lambda actual, scores, threshold, *costs: _compute_total_cost(
                actual, scores, threshold, 1, 1
            ),
        ),
        Mistake(
            "charges right decisions",
            "This puts the prices on the right decisions, and none on the wrong ones.",
            lambda actual, scores, threshold, *costs: AnyOf(
                _compute_total_cost(~actual, scores, threshold, *costs),
                _compute_total_cost(~actual, scores, threshold, *reversed(costs)),
            ),
        ),
        Mistake(
            "every flag is an alarm",
            "This charges a false alarm for every flagged loan, and nothing else. A bad loan "
            "costs nothing if it is flagged, and a miss if it is not.",
            lambda actual, scores, threshold, *costs: costs[0] * np.sum(scores >= threshold),
        ),
        Mistake(
            "first loan only",
            "This is the cost of the first loan alone.",
            lambda actual, scores, threshold, *costs: _compute_total_cost(
                actual[:1], scores[:1], threshold, *costs
            ),
        ),
    ],
    hints=["Make a mask of the flagged loans, then count each kind of mistake with `&` and `~`."],
)


def _find_thresholds_reaching_recall(
    actual: np.ndarray, scores: np.ndarray, target_recall: float
) -> list[float]:
    return [
        threshold for threshold in scores if np.mean(scores[actual] >= threshold) >= target_recall
    ]


def _get_positive_score_at_rank(actual: np.ndarray, scores: np.ndarray, rank: int) -> float:
    return np.sort(scores[actual])[-max(1, rank)]


_TARGET_RECALLS = [0.1, 0.25, 0.4, 0.5, 0.5, 0.6, 0.75, 0.9, 1]


def _generate_threshold_for_recall_case(
    rng: np.random.Generator, size: int
) -> dict[str, Any] | None:
    return _draw_scored_loans(rng, size, target=float(rng.choice(_TARGET_RECALLS)))


threshold_for_recall = Function(
    "threshold_for_recall",
    right=lambda actual, scores, target: max(
        _find_thresholds_reaching_recall(actual, scores, target)
    ),
    points=2,
    inputs=_generate_threshold_for_recall_case,
    trials=200,
    mistakes=[
        Mistake(
            "lowest threshold",
            "This is the lowest score, which flags everything. Find the highest that reaches the "
            "target.",
            lambda actual, scores, target: min(
                _find_thresholds_reaching_recall(actual, scores, target)
            ),
        ),
        Mistake(
            "recall above the target",
            "This passes over a threshold whose recall equals the target. That recall is enough.",
            lambda actual, scores, target: max(
                _find_thresholds_reaching_recall(actual, scores, target + 1e-9)
            ),
            credit=0.5,
        ),
        Mistake(
            "precision",
            "This is the highest threshold whose precision reaches the target. Recall is a share "
            "of the bad loans.",
            lambda actual, scores, target: max(
                threshold for threshold in scores if np.mean(actual[scores >= threshold]) >= target
            ),
        ),
        Mistake(
            "first that works",
            "This is the first score in the array that reaches the target, which need not be the "
            "highest.",
            lambda actual, scores, target: _find_thresholds_reaching_recall(actual, scores, target)[
                0
            ],
        ),
        Mistake(
            "last that works",
            "This is the last score in the array that reaches the target, which need not be the "
            "highest.",
            lambda actual, scores, target: _find_thresholds_reaching_recall(actual, scores, target)[
                -1
            ],
        ),
        Mistake(
            "returns the recall",
            "This is the recall at the right threshold. Return the threshold itself.",
            lambda actual, scores, target: np.mean(
                scores[actual] >= max(_find_thresholds_reaching_recall(actual, scores, target))
            ),
        ),
        Mistake(
            "nearest number of loans",
            "This catches the number of bad loans that is nearest to the target, which can fall "
            "short of it. The recall must be at least the target.",
            lambda actual, scores, target: _get_positive_score_at_rank(
                actual, scores, round(target * actual.sum())
            ),
            credit=0.5,
        ),
    ],
    hints=["Collect every score whose recall is high enough. They are not given in order."],
)


def _compute_baseline_log_loss(actual_train: np.ndarray, actual_test: np.ndarray) -> float:
    return log_loss(actual_test, np.full(len(actual_test), actual_train.mean()), positive=True)


def _generate_baseline_log_loss_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    train, test = rng.random(size + 2) < 0.4, rng.random(rng.integers(1, size + 3)) < 0.5
    return {"actual_train": train, "actual_test": test} if 0 < train.mean() < 1 else None


baseline_log_loss = Function(
    "baseline_log_loss",
    right=lambda actual_train, actual_test: _compute_baseline_log_loss(actual_train, actual_test),
    points=2,
    inputs=_generate_baseline_log_loss_case,
    mistakes=[
        Mistake(
            "share from the test set",
            "This is the loss with the test set's own share of bad loans. The baseline is a model "
            "too, so it must learn from the training set.",
            lambda actual_train, actual_test: _compute_baseline_log_loss(actual_test, actual_test),
        ),
        Mistake(
            "bad loans only",
            "The good loans have a loss too. What probability did the baseline give to being good?",
            lambda actual_train, actual_test: -np.mean(actual_test * np.log(actual_train.mean())),
        ),
        Mistake(
            "no minus sign",
            "This is the log loss with the opposite sign. A loss is never negative.",
            lambda actual_train, actual_test: (
                -_compute_baseline_log_loss(actual_train, actual_test)
            ),
            credit=0.5,
        ),
        Mistake(
            "sum",
            "This is the sum of the loans' losses. Log loss is their mean.",
            lambda actual_train, actual_test: (
                _compute_baseline_log_loss(actual_train, actual_test) * len(actual_test)
            ),
            credit=0.5,
        ),
        Mistake(
            "scored on the training set",
            "This is the loss on the training set. The question asks for the test set.",
            lambda actual_train, actual_test: _compute_baseline_log_loss(
                actual_train, actual_train
            ),
        ),
        Mistake(
            "classes swapped",
            "This gives the bad loans the probability of being good, and the other way around.",
            lambda actual_train, actual_test: _compute_baseline_log_loss(
                ~actual_train, actual_test
            ),
        ),
        Mistake(
            "another base",
            "This is the loss with logarithms to base 2 or 10. Log loss uses the natural one.",
            lambda actual_train, actual_test: AnyOf(
                *(_compute_baseline_log_loss(actual_train, actual_test) / np.log([2, 10]))
            ),
            credit=0.5,
        ),
        Mistake(
            "ignores the labels",
            "This scores every test loan as if it were bad. A good loan was given 1 - p.",
            lambda actual_train, actual_test: -np.log(actual_train.mean()),
        ),
    ],
    hints=["If a loan is bad with probability p, what probability is left for good?"],
)


def _compute_cv_confusion_counts(parameters: SimpleNamespace, threshold: float = 0.5) -> list[int]:
    bad, risk = _cross_validate_risk(parameters.seed)
    return list(confusion_counts(bad, risk >= threshold))


counts_at_half = Value(
    "counts_at_half",
    right=_compute_cv_confusion_counts,
    points=2,
    mistakes=[
        Mistake(
            "good as positive",
            'These counts treat "good" as the positive class. We are looking for bad loans.',
            lambda parameters: _compute_cv_confusion_counts(parameters)[::-1],
        ),
        Mistake(
            "FP and FN swapped",
            "FP and FN have changed places. A false positive is a good loan that was flagged.",
            lambda parameters: np.array(_compute_cv_confusion_counts(parameters))[[0, 2, 1, 3]],
            credit=0.5,
        ),
        Mistake(
            "matrix order",
            "The counts are right, but come as TN, FP, FN, TP. The question wants TP first.",
            lambda parameters: np.array(_compute_cv_confusion_counts(parameters))[[3, 1, 2, 0]],
            credit=0.5,
        ),
        Mistake(
            "flags low scores",
            "These counts flag the loans below 0.5. A high score means a risky loan.",
            lambda parameters: np.array(_compute_cv_confusion_counts(parameters))[[2, 3, 0, 1]],
        ),
    ],
    hints=["`metrics.confusion_counts` accepts two masks."],
)


def _compute_model_and_duration_aucs(
    parameters: SimpleNamespace, *, use_hard_labels: bool = False
) -> np.ndarray:
    bad, risk = _cross_validate_risk(parameters.seed)
    months = _X[_split_row_indices(parameters.seed)[0], 0]
    return np.array([roc_auc(bad, risk >= 0.5 if use_hard_labels else risk), roc_auc(bad, months)])


two_aucs = Value(
    "two_aucs",
    right=_compute_model_and_duration_aucs,
    points=2,
    decimals=3,
    shares=True,
    mistakes=[
        Mistake(
            "good as positive",
            'Each number is 1 minus the AUC, as when "good" is the positive class. We are looking '
            "for bad loans.",
            lambda parameters: 1 - _compute_model_and_duration_aucs(parameters),
        ),
        Mistake(
            "decisions",
            "The first number is the AUC of decisions at 0.5. A ranking needs the probabilities.",
            lambda parameters: _compute_model_and_duration_aucs(parameters, use_hard_labels=True),
        ),
        Mistake(
            "order",
            "Both are right, but swapped. The model comes first.",
            lambda parameters: _compute_model_and_duration_aucs(parameters)[::-1],
            credit=0.5,
        ),
        Mistake(
            "model reversed",
            "The first number is 1 minus the model's AUC. `held_out_risk()` is already the "
            "probability of being bad.",
            lambda parameters: np.array(
                [
                    1 - _compute_model_and_duration_aucs(parameters)[0],
                    _compute_model_and_duration_aucs(parameters)[1],
                ]
            ),
        ),
    ],
    hints=["AUC uses only the order of the scores, so they need not be probabilities."],
)


def _compute_costs_and_error_counts(
    parameters: SimpleNamespace, threshold: float, swap_costs: bool = False
) -> list[int]:
    """Return the cost at 0.5 and at `threshold`, then the error count at each."""
    bad, risk = _cross_validate_risk(parameters.seed)
    alarm_cost, miss_cost = parameters.alarm_cost, parameters.miss_cost
    if swap_costs:
        alarm_cost, miss_cost = miss_cost, alarm_cost
    cutoffs = (0.5, threshold)
    costs = [_compute_total_cost(bad, risk, cutoff, alarm_cost, miss_cost) for cutoff in cutoffs]
    error_counts = [_compute_total_cost(bad, risk, cutoff, 1, 1) for cutoff in cutoffs]
    return costs + error_counts


costs_and_errors = Value(
    "costs_and_errors",
    right=lambda parameters: _compute_costs_and_error_counts(
        parameters, _compute_break_even_threshold(parameters)
    ),
    points=3,
    mistakes=[
        Mistake(
            "miss cost on top",
            "These numbers are for 1 minus your threshold, which is above 0.5. Costly misses "
            "should make the bank flag more loans.",
            lambda parameters: _compute_costs_and_error_counts(
                parameters, 1 - _compute_break_even_threshold(parameters)
            ),
        ),
        Mistake(
            "ratio of the costs",
            "These numbers are for a threshold of one cost divided by the other. The formula "
            "divides by their sum.",
            lambda parameters: _compute_costs_and_error_counts(
                parameters, parameters.alarm_cost / parameters.miss_cost
            ),
        ),
        Mistake(
            "order",
            "The numbers are right, but not their order. Both costs come first.",
            lambda parameters: np.array(
                _compute_costs_and_error_counts(
                    parameters, _compute_break_even_threshold(parameters)
                )
            )[[0, 2, 1, 3]],
            credit=0.5,
        ),
        Mistake(
            "prices swapped",
            "In these costs, each kind of mistake has the other's price.",
            lambda parameters: _compute_costs_and_error_counts(
                parameters, _compute_break_even_threshold(parameters), swap_costs=True
            ),
        ),
    ],
    hints=["Both the cost and the number of wrong decisions come from FP and FN."],
)


def _compute_false_positive_rates_by_age(
    parameters: SimpleNamespace, threshold: float, *, divide_by_group_size: bool = False
) -> list[float]:
    bad, risk = _cross_validate_risk(parameters.seed)
    young, is_false_positive = (
        _YOUNG[_split_row_indices(parameters.seed)[0]],
        ~bad & (risk >= threshold),
    )
    return [
        is_false_positive[group if divide_by_group_size else group & ~bad].mean()
        for group in (young, ~young)
    ]


alarm_rates = Value(
    "alarm_rates",
    right=lambda parameters: _compute_false_positive_rates_by_age(
        parameters, _compute_break_even_threshold(parameters)
    ),
    points=2,
    decimals=3,
    shares=True,
    mistakes=[
        Mistake(
            "divides by the whole group",
            "These are the false alarms' shares of all of a group's loans. Only its good loans "
            "can raise a false alarm.",
            lambda parameters: _compute_false_positive_rates_by_age(
                parameters, _compute_break_even_threshold(parameters), divide_by_group_size=True
            ),
        ),
        Mistake(
            "threshold of 0.5",
            "These are the rates at 0.5. Use the threshold that your costs give.",
            lambda parameters: _compute_false_positive_rates_by_age(parameters, 0.5),
        ),
        Mistake(
            "order",
            "Both are right, but swapped. The young borrowers come first.",
            lambda parameters: _compute_false_positive_rates_by_age(
                parameters, _compute_break_even_threshold(parameters)
            )[::-1],
            credit=0.5,
        ),
        Mistake(
            "true negative rates",
            "These are the shares of good loans that were granted. A false alarm refuses one.",
            lambda parameters: (
                1
                - np.array(
                    _compute_false_positive_rates_by_age(
                        parameters, _compute_break_even_threshold(parameters)
                    )
                )
            ),
        ),
    ],
    hints=["Count FP and TN on the rows that `young` picks, then on those that `~young` picks."],
)


@cache
def _predict_test_risk(seed: int) -> np.ndarray:
    return _predict_bad_loan_probability(*_split_row_indices(seed))


def _compute_policy_costs(
    parameters: SimpleNamespace, threshold: float, *, wrong_column: bool = False
) -> list[int]:
    """Return the test cost of flagging no loan, every loan, and those that reach `threshold`."""
    test, risk = _split_row_indices(parameters.seed)[1], _predict_test_risk(parameters.seed)
    scores = 1 - risk if wrong_column else risk
    cutoffs = (np.inf, 0, threshold)
    return [
        _compute_total_cost(_BAD[test], scores, cutoff, parameters.alarm_cost, parameters.miss_cost)
        for cutoff in cutoffs
    ]


plan_costs = Value(
    "plan_costs",
    right=lambda parameters: _compute_policy_costs(
        parameters, _compute_break_even_threshold(parameters)
    ),
    points=2,
    mistakes=[
        Mistake(
            "wrong column",
            'The third cost is that of flagging by the probability of "good". The columns follow '
            "the sorted classes.",
            lambda parameters: _compute_policy_costs(
                parameters, _compute_break_even_threshold(parameters), wrong_column=True
            ),
        ),
        Mistake(
            "threshold of 0.5",
            "The third cost is that of deciding at 0.5, as `predict` does. Compare the "
            "probabilities with your own threshold.",
            lambda parameters: _compute_policy_costs(parameters, 0.5),
        ),
        Mistake(
            "order",
            "The first two costs are swapped. Granting every loan comes first.",
            lambda parameters: np.array(
                _compute_policy_costs(parameters, _compute_break_even_threshold(parameters))
            )[[1, 0, 2]],
            credit=0.5,
        ),
    ],
    hints=["Granting every loan makes only misses, and refusing every loan only false alarms."],
)

EXERCISES = [
    total_cost,
    threshold_for_recall,
    baseline_log_loss,
    counts_at_half,
    two_aucs,
    costs_and_errors,
    alarm_rates,
    plan_costs,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Quotes their own numbers: the lower threshold trades costly misses for alarms.": 1,
            "Quotes their two rates, and says that other features can stand in for age.": 1,
            "Gives a limit: the rates describe a model; the data is old, small or disputed.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    cost_at_half, cost_at_break_even, errors_at_half, errors_at_break_even = answers[
        "costs_and_errors"
    ]
    young_fpr, older_fpr = answers["alarm_rates"]
    return (
        cost_at_break_even < cost_at_half
        and errors_at_break_even > errors_at_half
        and young_fpr > older_fpr
    )
