"""Homework 6: logistic regression and LDA on the bank marketing data."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.exercises import AnyOf, Function, Mistake, Value, Written
from helpers.linear import LDA, LogisticRegression, loss_and_gradient, sigmoid

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {
    # Split 32 is left out: by chance, its few earlier customers subscribe so often that LDA wins.
    "seed": [seed for seed in range(100) if seed != 32],
    "steps": range(10, 31),
    "rate": [0.5, 1.5, 2],
    "C": [2, 5, 10],
    "threshold": [0.12, 0.14, 0.16, 0.18],
}
# An ID picks one of these numbers, which picks the parameters.
VARIANTS = list(range(130))

_CLIENTS = load("bank_marketing")
_INDICATOR_COLUMNS = ["previous_outcome_success", "housing_loan_yes", "contact_unknown"]
_X = pd.get_dummies(_CLIENTS)[
    ["age", "balance_eur", "campaign_calls", *_INDICATOR_COLUMNS]
].to_numpy(float)
_Y = (_CLIENTS["subscribed"] == "yes").to_numpy(dtype=int)
_SUCCESS_COLUMN, _LOAN_COLUMN = 3, 4  # indices into the columns of _X


def _generate_value_at_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "w": rng.choice([-3, -1, -0.5, 0.25, 1, 2, 4]),
        "b": rng.integers(-8, 9) / 2,
        "p": rng.integers(1, 20) / 20,
    }


value_at = Function(
    "value_at",
    right=lambda w, b, p: (np.log(p / (1 - p)) - b) / w,
    points=2,
    inputs=_generate_value_at_case,
    mistakes=[
        Mistake(
            "odds taken as the score",
            "This is where the score equals the odds. It should equal their logarithm.",
            lambda w, b, p: (p / (1 - p) - b) / w,
        ),
        Mistake(
            "probability taken as the score",
            "This solves w·x + b = p. First turn the probability into a score.",
            lambda w, b, p: (p - b) / w,
        ),
        Mistake(
            "sign of the intercept",
            "The intercept counts with the wrong sign here. Check it as you move it to the other "
            "side of the equation.",
            lambda w, b, p: (np.log(p / (1 - p)) + b) / w,
            credit=0.5,
        ),
        Mistake(
            "other class",
            "This is where the negative class has the probability `p`. The odds are p / (1 − p).",
            lambda w, b, p: (np.log((1 - p) / p) - b) / w,
            credit=0.5,
        ),
        Mistake(
            "log of the probability",
            "This is where the score equals the log of `p`. It should equal the log of the odds.",
            lambda w, b, p: (np.log(p) - b) / w,
        ),
        Mistake(
            "missing brackets",
            "Only the intercept is divided by `w` here. Subtract first, then divide.",
            lambda w, b, p: np.log(p / (1 - p)) - b / w,
            credit=0.5,
        ),
        Mistake(
            "returns the score",
            "This is the score that gives `p`. Now solve w·x + b = score for x.",
            lambda w, b, p: np.log(p / (1 - p)),
        ),
        Mistake(
            "ignores p",
            "This is where the probability is 0.5, whatever `p` is.",
            lambda w, b, p: -b / w,
        ),
    ],
    hints=["Go from probability to odds to score, then solve w·x + b = score for x."],
)


def _take_penalized_gradient_step(
    X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, rate: float, penalty: float
) -> np.ndarray:
    return w - rate * loss_and_gradient(w, b, X, y, penalty)[1]


def _generate_penalized_step_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_rows = rng.integers(2, 3 + size // 2)
    n_columns = rng.integers(1, 2 + min(size // 2, 2))
    return {
        "X": rng.integers(-3, 5, (n_rows, n_columns)),
        "y": rng.integers(2, size=n_rows),
        "w": rng.integers(-4, 5, n_columns) / 4,
        "b": rng.integers(-3, 4) / 2,
        "rate": rng.choice([0.1, 0.5, 2]),
        "C": rng.choice([0.1, 0.5, 1, 3]),
    }


penalized_step = Function(
    "penalized_step",
    right=lambda X, y, w, b, rate, C: _take_penalized_gradient_step(
        X, y, w, b, rate, 1 / (C * len(y))
    ),
    points=3,
    may_use=["helpers.linear.sigmoid"],
    inputs=_generate_penalized_step_case,
    mistakes=[
        Mistake(
            "no penalty",
            "This is a step on the log loss alone. The penalty has a slope too.",
            lambda X, y, w, b, rate, C: _take_penalized_gradient_step(X, y, w, b, rate, 0),
        ),
        Mistake(
            "penalty not divided by n",
            "The penalty is too strong: it is divided by the number of rows as well as by C.",
            lambda X, y, w, b, rate, C: _take_penalized_gradient_step(X, y, w, b, rate, 1 / C),
            credit=0.5,
        ),
        Mistake(
            "multiplies by C",
            "A larger C strengthens the penalty here. It should weaken it.",
            lambda X, y, w, b, rate, C: _take_penalized_gradient_step(X, y, w, b, rate, C / len(y)),
        ),
        Mistake(
            "uphill",
            "This step goes uphill. Move against the slope.",
            lambda X, y, w, b, rate, C: _take_penalized_gradient_step(
                X, y, w, b, -rate, 1 / (C * len(y))
            ),
        ),
        Mistake(
            "penalty without the rate",
            "The learning rate multiplies only the log loss's slope here. It multiplies the "
            "penalty's too.",
            lambda X, y, w, b, rate, C: _take_penalized_gradient_step(
                X, y, w, b, rate, 1 / (rate * C * len(y))
            ),
            credit=0.5,
        ),
        Mistake(
            "sum of the errors",
            "The log loss's slopes are sums over the rows here. They should be means.",
            lambda X, y, w, b, rate, C: _take_penalized_gradient_step(
                X, y, w, b, rate * len(y), 1 / (C * len(y) ** 2)
            ),
        ),
        Mistake(
            "returns the slopes",
            "These are the slopes. Take the step, and return the new weights.",
            lambda X, y, w, b, rate, C: (
                w - _take_penalized_gradient_step(X, y, w, b, 1, 1 / (C * len(y)))
            ),
        ),
    ],
    hints=["Each weight's slope is the lesson's mean of error × feature, plus one more term."],
)


def _compute_pooled_variance(first_class: np.ndarray, second_class: np.ndarray) -> float:
    return np.concatenate(
        [first_class - first_class.mean(), second_class - second_class.mean()]
    ).var()


def _compute_lda_boundary(
    first_class: np.ndarray, second_class: np.ndarray, variance: float
) -> float:
    """Return the midpoint of the class means, shifted toward the rarer class."""
    shift = (
        variance
        * np.log(len(first_class) / len(second_class))
        / (second_class.mean() - first_class.mean())
    )
    return (first_class.mean() + second_class.mean()) / 2 + shift


def _generate_lda_boundary_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw classes with distinct means and nonzero variance, so that a boundary exists."""
    first, second = (rng.integers(-4, 11, rng.integers(2, 4 + size // 2)) for _ in range(2))
    has_boundary = (
        abs(first.mean() - second.mean()) >= 0.5 and _compute_pooled_variance(first, second) > 0.5
    )
    return {"first": first, "second": second} if has_boundary else None


lda_boundary = Function(
    "lda_boundary",
    right=lambda first, second: _compute_lda_boundary(
        first, second, _compute_pooled_variance(first, second)
    ),
    points=2,
    inputs=_generate_lda_boundary_case,
    mistakes=[
        Mistake(
            "no priors",
            "This is halfway between the means, which is right only when the priors are equal.",
            lambda first, second: _compute_lda_boundary(first, second, 0),
        ),
        Mistake(
            "overall mean",
            "This is the boundary for a variance measured from the overall mean. Use each class's "
            "own mean.",
            lambda first, second: _compute_lda_boundary(
                first, second, np.append(first, second).var()
            ),
        ),
        Mistake(
            "classes weighted equally",
            "This is the boundary for the plain mean of the two variances. The larger class "
            "should count for more.",
            lambda first, second: _compute_lda_boundary(
                first, second, (first.var() + second.var()) / 2
            ),
        ),
        Mistake(
            "priors swapped",
            "The priors move this boundary toward the commoner class. It should move toward the "
            "rarer one.",
            lambda first, second: _compute_lda_boundary(
                first, second, -_compute_pooled_variance(first, second)
            ),
        ),
        Mistake(
            "sigma for the variance",
            "This is the boundary with the standard deviation in place of the variance.",
            lambda first, second: _compute_lda_boundary(
                first, second, _compute_pooled_variance(first, second) ** 0.5
            ),
            credit=0.5,
        ),
        Mistake(
            "divides by fewer rows",
            "This is the boundary for a variance that divides by the number of rows minus 2. "
            "Divide by all the rows.",
            lambda first, second: _compute_lda_boundary(
                first,
                second,
                _compute_pooled_variance(first, second) / (1 - 2 / (len(first) + len(second))),
            ),
            credit=0.5,
        ),
        Mistake(
            "opposite sign",
            "This is the boundary with the opposite sign. Check the signs as you solve for x.",
            lambda first, second: (
                -_compute_lda_boundary(first, second, _compute_pooled_variance(first, second))
            ),
            credit=0.5,
        ),
    ],
    hints=["Work out w and b for each class, set the two scores equal, and solve for x."],
)


@cache
def _split_and_standardize(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    X_train, X_test, y_train, y_test = train_test_split(
        _X, _Y, test_size=0.5, stratify=_Y, random_state=seed
    )
    mean, std = X_train[:, :3].mean(axis=0), X_train[:, :3].std(axis=0, ddof=1)
    for X in X_train, X_test:
        X[:, :3] = (X[:, :3] - mean) / std
    return X_train, X_test, y_train, y_test


def _run_gradient_descent(
    parameters: SimpleNamespace, *, extra_steps: int = 0, direction: int = 1
) -> list[float]:
    """Return the weight of a previous success, and the intercept."""
    X_train, _, y_train, _ = _split_and_standardize(parameters.seed)
    w, b, rate = np.zeros(6), 0.0, direction * parameters.rate
    for _ in range(parameters.steps + extra_steps):
        _, w_gradient, b_gradient = loss_and_gradient(w, b, X_train, y_train)
        w, b = w - rate * w_gradient, b - rate * b_gradient
    return [w[_SUCCESS_COLUMN], b]


after_descent = Value(
    "after_descent",
    right=_run_gradient_descent,
    points=3,
    decimals=3,
    mistakes=[
        Mistake(
            "one step too many",
            "These are the values after one step too many.",
            lambda parameters: _run_gradient_descent(parameters, extra_steps=1),
            credit=0.5,
        ),
        Mistake(
            "uphill",
            "These steps went uphill. Subtract rate × slope.",
            lambda parameters: _run_gradient_descent(parameters, direction=-1),
        ),
        Mistake(
            "one step too few",
            "These are the values one step before the end.",
            lambda parameters: _run_gradient_descent(parameters, extra_steps=-1),
            credit=0.5,
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the weight comes first.",
            lambda parameters: _run_gradient_descent(parameters)[::-1],
            credit=0.5,
        ),
    ],
    hints=["`linear.loss_and_gradient` gives the slopes. The weights follow the columns' order."],
)


@cache
def _fit_logistic_models(seed: int, C: float) -> list[Any]:
    """Fit with three optimizers that differ slightly: ours, scikit-learn's and tol=1e-9."""
    X_train, _, y_train, _ = _split_and_standardize(seed)
    # scikit-learn 1.10 deprecates C. Weighting every row by C gives the same objective.
    row_weights = np.full(len(y_train), C)
    return [
        LogisticRegression(C).fit(X_train, y_train),
        linear_model.LogisticRegression().fit(X_train, y_train, sample_weight=row_weights),
        LogisticRegression(C, tol=1e-9).fit(X_train, y_train),
    ]


def _compute_odds_ratios(
    parameters: SimpleNamespace,
    transform_weights: Callable[..., Any] = np.exp,
    C: float | None = None,
) -> AnyOf:
    models = _fit_logistic_models(parameters.seed, C or parameters.C)
    return AnyOf(
        *(transform_weights(model.coef_[0, [_SUCCESS_COLUMN, _LOAN_COLUMN]]) for model in models)
    )


odds_ratios = Value(
    "odds_ratios",
    right=_compute_odds_ratios,
    points=2,
    decimals=2,
    mistakes=[
        Mistake(
            "weights",
            "These are the weights, which add to the log odds. The question asks for factors.",
            lambda parameters: _compute_odds_ratios(parameters, transform_weights=list),
        ),
        Mistake(
            "sigmoid of the weights",
            "These are the sigmoids of the weights. A factor on the odds only needs the logarithm "
            "undone.",
            lambda parameters: _compute_odds_ratios(parameters, transform_weights=sigmoid),
        ),
        Mistake(
            "default C",
            "These are the factors for the default C of 1. Pass `C=mine.C`.",
            lambda parameters: _compute_odds_ratios(parameters, C=1),
            credit=0.5,
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the housing loan comes second.",
            lambda parameters: _compute_odds_ratios(
                parameters, transform_weights=lambda w: np.exp(w[::-1])
            ),
            credit=0.5,
        ),
    ],
    hints=["`coef_[0]` holds one weight for each column of `X_train`."],
)


def _count_calls_and_subscriptions(
    parameters: SimpleNamespace, *, threshold: float | None = None, column: int = 1
) -> AnyOf:
    """A probability within 1e-5 of the threshold may fall on either side."""
    _, X_test, _, y_test = _split_and_standardize(parameters.seed)
    counts = set()
    for model in _fit_logistic_models(parameters.seed, parameters.C):
        margins = model.predict_proba(X_test)[:, column] - (threshold or parameters.threshold)
        for is_called in margins > -1e-5, margins > 0, margins > 1e-5:
            counts.add((int(is_called.sum()), int(y_test[is_called].sum())))
    return AnyOf(*sorted(counts))


calls_and_wins = Value(
    "calls_and_wins",
    right=_count_calls_and_subscriptions,
    points=2,
    mistakes=[
        Mistake(
            "default threshold",
            "These are the counts for a threshold of 0.5. Compare `predict_proba` with "
            "`mine.threshold`.",
            lambda parameters: _count_calls_and_subscriptions(parameters, threshold=0.5),
        ),
        Mistake(
            "wrong column",
            "These counts go by the chance of not subscribing. Column 1 of `predict_proba` is the "
            "chance of subscribing.",
            lambda parameters: _count_calls_and_subscriptions(parameters, column=0),
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the clients phoned come first.",
            lambda parameters: AnyOf(
                *(pair[::-1] for pair in _count_calls_and_subscriptions(parameters).options)
            ),
            credit=0.5,
        ),
    ],
    hints=["Make a mask of the clients to phone, and use it on `y_test`."],
)


@cache
def _fit_lda(seed: int) -> LDA:
    X_train, _, y_train, _ = _split_and_standardize(seed)
    return LDA().fit(X_train, y_train)


def _estimate_resubscription_rates(
    parameters: SimpleNamespace, *, all_clients: bool = False, use_hard_labels: bool = False
) -> AnyOf:
    """Return the logistic, LDA and observed rates for test clients with a previous success."""
    _, X_test, _, y_test = _split_and_standardize(parameters.seed)
    row_mask = (X_test[:, _SUCCESS_COLUMN] == 1) | all_clients

    def average_predictions(model: Any) -> float:
        p = model.predict_proba(X_test[row_mask])[:, 1]
        return np.mean(p > 0.5 if use_hard_labels else p)

    lda_and_observed_rates = [
        average_predictions(_fit_lda(parameters.seed)),
        y_test[row_mask].mean(),
    ]
    return AnyOf(
        *(
            [average_predictions(model), *lda_and_observed_rates]
            for model in _fit_logistic_models(parameters.seed, parameters.C)
        )
    )


won_before = Value(
    "won_before",
    right=_estimate_resubscription_rates,
    points=3,
    decimals=3,
    shares=True,
    mistakes=[
        Mistake(
            "all test clients",
            "These are means over all test clients. Keep only those won by a previous campaign.",
            lambda parameters: _estimate_resubscription_rates(parameters, all_clients=True),
        ),
        Mistake(
            "predictions, not probabilities",
            "These are means of the 0/1 predictions. Average the probabilities.",
            lambda parameters: _estimate_resubscription_rates(parameters, use_hard_labels=True),
        ),
    ],
    hints=["One mask picks the rows of both `X_test` and `y_test`."],
)

EXERCISES = [
    value_at,
    penalized_step,
    lda_boundary,
    after_descent,
    odds_ratios,
    calls_and_wins,
    won_before,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Quotes their own numbers: LDA is too sure, and logistic regression is closer.": 1,
            "Says that a 0/1 feature is not a bell curve with a shared spread, as LDA assumes.": 1,
            "Says that the odds ratio is an association given the other features, not a cause.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    logistic_rate, lda_rate, observed_rate = answers["won_before"]
    return (
        lda_rate - observed_rate > abs(logistic_rate - observed_rate)
        and answers["odds_ratios"][1] < 1
    )
