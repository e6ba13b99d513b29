"""Exercises for lesson 6, linear models."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedKFold, train_test_split

from helpers.datasets import load
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, TryOut, Value
from helpers.knn import KNNClassifier
from helpers.linear import LDA, LogisticRegression, loss_and_gradient, sigmoid

three_steps = Value(
    "three_steps",
    right=[1.0, np.e, sigmoid(1)],
    decimals=2,
    within=0.005,
    mistakes=[
        Mistake(
            "no intercept",
            "The score is the dot product plus the intercept, and the intercept is missing.",
            [2, np.exp(2), sigmoid(2)],
        ),
        Mistake(
            "the other class",
            "That probability belongs to the negative class. Odds above 1 mean more than 0.5.",
            [1, AnyOf(np.e, 1 / np.e), sigmoid(-1)],
        ),
        Mistake(
            "score taken as odds",
            "The score is the logarithm of the odds. Undo the logarithm with `np.exp` first.",
            [1, 1, 0.5],
        ),
        Mistake(
            "intercept's sign",
            "Those are the numbers for an intercept of +1. It is −1.",
            [3, np.exp(3), sigmoid(3)],
        ),
        Mistake(
            "order",
            "All three are right, but the odds come before the probability.",
            [1, sigmoid(1), np.e],
        ),
    ],
    hints=["The score is 2 × 3 + (−1) × 4 + b.", "odds = `np.exp(score)`; p = odds / (1 + odds)."],
)


def _generate_linear_model_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    X = rng.integers(-3, 5, (rng.integers(2, 3 + size // 2), rng.integers(1, 4)))
    return {"X": X, "w": rng.integers(-4, 5, X.shape[1]) / 4, "b": rng.integers(-3, 4) / 2}


probabilities = Function(
    "probabilities",
    right=lambda X, w, b: sigmoid(X @ w + b),
    inputs=_generate_linear_model_case,
    trials=64,
    mistakes=[
        Mistake(
            "lost minus sign",
            "These are the probabilities of the negative class: higher scores get lower ones.",
            lambda X, w, b: 1 / (1 + np.exp(X @ w + b)),
        ),
        Mistake(
            "minus on the dot product only",
            "The intercept counts with the wrong sign here. In the sigmoid, the minus applies to "
            "the whole score.",
            lambda X, w, b: 1 / (1 + np.exp(-X @ w + b)),
        ),
        Mistake(
            "no intercept",
            "The intercept `b` plays no part in these probabilities.",
            lambda X, w, b: sigmoid(X @ w),
        ),
        Mistake(
            "missing brackets",
            "This gives 1 + exp(−score), the sigmoid's denominator. Divide 1 by all of it, in "
            "parentheses.",
            lambda X, w, b: 1 / 1 + np.exp(-(X @ w + b)),
        ),
        Mistake(
            "returns scores",
            "These are the scores. They still have to go through the sigmoid.",
            lambda X, w, b: X @ w + b,
        ),
        Mistake(
            "returns odds",
            "These are the odds. A probability is odds / (1 + odds).",
            lambda X, w, b: np.exp(X @ w + b),
        ),
        Mistake(
            "returns labels",
            "These are predicted classes. Return the probabilities themselves.",
            lambda X, w, b: AnyOf(X @ w + b > 0, X @ w + b >= 0),
        ),
        Mistake(
            "products not added",
            "This gives a number for every cell of `X`. A row's products add up to one score: `X "
            "@ w`.",
            lambda X, w, b: sigmoid(X * w + b),
        ),
        Mistake(
            "intercept per column",
            "The intercept counts once for every column here. Add it once per row.",
            lambda X, w, b: sigmoid((X * w + b).sum(axis=1)),
        ),
        Mistake(
            "first row only",
            "This is the first row's probability alone. Return one for every row.",
            lambda X, w, b: sigmoid(X[0] @ w + b),
        ),
    ],
    hints=["First compute all the scores.", "`np.exp` works on a whole array at once."],
)

first_step = Value(
    "first_step",
    right=[0.4, 0.1],
    within=0.005,
    mistakes=[
        Mistake(
            "uphill",
            "That step goes uphill. The error is p − y, and rate × slope is subtracted.",
            [-0.4, -0.1],
        ),
        Mistake("sum", "That step uses sums over the rows. Each slope is a mean.", [1.6, 0.4]),
        Mistake(
            "no learning rate",
            "Those are the sizes of the slopes. The step is minus the learning rate times each.",
            AnyOf([-1, -0.25], [1, 0.25]),
        ),
        Mistake(
            "score taken as probability",
            "That step comes from errors with p = 0. Every score is 0, but its probability is the "
            "sigmoid of 0.",
            [0.9, 0.3],
        ),
        Mistake(
            "sum, uphill",
            "That step goes uphill, and uses sums over the rows. Subtract rate × the mean.",
            [-1.6, -0.4],
        ),
        Mistake("order", "Both are right, but swapped: w comes first.", [0.1, 0.4]),
    ],
    hints=[
        "Every p is 0.5, so the errors are 0.5, −0.5, −0.5 and −0.5.",
        "For w, average error × x. For b, average the errors. Then subtract 0.4 times each from 0.",
    ],
)


def _generate_weight_slopes_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    X, w, b = _generate_linear_model_case(rng, size).values()
    return {"X": X, "y": rng.integers(2, size=len(X)), "w": w, "b": b}


weight_slopes = Function(
    "weight_slopes",
    right=lambda X, y, w, b: loss_and_gradient(w, b, X, y)[1],
    may_use=["helpers.linear.sigmoid"],
    inputs=_generate_weight_slopes_case,
    trials=64,
    mistakes=[
        Mistake(
            "sign flipped",
            "Every slope has the wrong sign. The error is the probability minus the label.",
            lambda X, y, w, b: X.T @ (y - sigmoid(X @ w + b)) / len(y),
        ),
        Mistake(
            "not divided by n",
            "These are sums over the rows. The log loss is a mean, so its slopes are means too.",
            lambda X, y, w, b: X.T @ (sigmoid(X @ w + b) - y),
        ),
        Mistake(
            "no sigmoid",
            "The errors use the raw scores here. Turn the scores into probabilities first.",
            lambda X, y, w, b: X.T @ (X @ w + b - y) / len(y),
        ),
        Mistake(
            "no intercept",
            "The intercept gets no slope here, but it is still part of every score.",
            lambda X, y, w, b: X.T @ (sigmoid(X @ w) - y) / len(y),
        ),
        Mistake(
            "divides by the columns",
            "These sums are divided by the number of columns. Each slope is a mean over the rows.",
            lambda X, y, w, b: X.T @ (sigmoid(X @ w + b) - y) / len(w),
        ),
        Mistake(
            "errors of predicted classes",
            "These errors compare the predicted classes with the labels. Compare the "
            "probabilities.",
            lambda X, y, w, b: AnyOf(
                *(X.T @ ((X @ w + b > threshold) - y) / len(y) for threshold in (0, -1e-9))
            ),
        ),
        Mistake(
            "mean error only",
            "This is the mean error, the slope for `b`. For a weight, first multiply each error "
            "by its column's value.",
            lambda X, y, w, b: np.mean(sigmoid(X @ w + b) - y),
        ),
        Mistake(
            "one mean for all",
            "This is one mean over the whole table. Each column has a slope of its own.",
            lambda X, y, w, b: np.mean(X.T * (sigmoid(X @ w + b) - y)),
        ),
        Mistake(
            "product of the means",
            "This is the mean error times each column's mean. Multiply row by row, and then take "
            "the mean.",
            lambda X, y, w, b: np.mean(sigmoid(X @ w + b) - y) * X.mean(axis=0),
        ),
    ],
    hints=[
        "Start with one error per row: its probability minus its label.",
        "For each column, multiply it by the errors and take the mean.",
    ],
)


def _load_training_tumor_radius_and_texture() -> tuple[pd.DataFrame, pd.Series]:
    tumors = load("breast_cancer")
    train, _ = train_test_split(tumors, stratify=tumors["diagnosis"], random_state=0)
    return train[["mean_radius", "mean_texture"]], train["diagnosis"]


def _make_diagnosis_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    def predict(rows: np.ndarray) -> list[str] | np.ndarray:
        p = np.asarray(learner_function(X, (y == "malignant").astype(int), rows, 1.0, 300))
        return np.where(p > 0.5, "malignant", "benign")

    return predict


def _generate_logistic_regression_case(
    rng: np.random.Generator, size: int
) -> dict[str, Any] | None:
    n_rows, n_columns = rng.integers(3, 5 + size // 2), rng.integers(1, 4)
    X, y = rng.integers(-2, 4, (n_rows, n_columns)), rng.integers(2, size=n_rows)
    if len(set(y)) < 2:
        return None
    queries = rng.integers(-2, 4, (rng.integers(2, 5), n_columns))
    rate, steps = float(rng.choice([0.2, 0.5, 0.8])), int(rng.integers(1, 3 + size // 3))
    return {"X": X, "y": y, "queries": queries, "rate": rate, "steps": steps}


def _fit_and_predict_probabilities(
    X: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    rate: float,
    steps: int,
    *,
    update_intercept: bool = True,
    update_sequentially: bool = False,
) -> np.ndarray:
    """Run gradient descent. With `update_sequentially`, the gradient of `b` uses the new `w`."""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        new_w = w - rate * X.T @ (sigmoid(X @ w + b) - y) / len(y)
        if update_intercept:
            scores = X @ (new_w if update_sequentially else w) + b
            b -= rate * np.mean(sigmoid(scores) - y)
        w = new_w
    return sigmoid(queries @ w + b)


logistic_regression = Function(
    "logistic_regression",
    right=_fit_and_predict_probabilities,
    inputs=_generate_logistic_regression_case,
    trials=48,
    may_use=["helpers.linear.sigmoid"],
    try_out=TryOut(
        data=_load_training_tumor_radius_and_texture,
        fit=_make_diagnosis_predictor,
        ours=LogisticRegression(np.inf),
        scaled=True,
    ),
    mistakes=[
        Mistake(
            "uphill",
            "These are the probabilities after stepping uphill. Subtract rate × slope.",
            lambda X, y, queries, rate, steps: _fit_and_predict_probabilities(
                X, y, queries, -rate, steps
            ),
        ),
        Mistake(
            "intercept stays 0",
            "These are the probabilities with `b` at 0 throughout. It takes a step too.",
            lambda *case: _fit_and_predict_probabilities(*case, update_intercept=False),
        ),
        Mistake(
            "no learning rate",
            "These are the probabilities for a learning rate of 1, whatever `rate` is.",
            lambda X, y, queries, rate, steps: _fit_and_predict_probabilities(
                X, y, queries, 1, steps
            ),
        ),
        Mistake(
            "one step",
            "These are the probabilities after one step, whatever `steps` is. Each step starts "
            "where the last one ended.",
            lambda X, y, queries, rate, steps: _fit_and_predict_probabilities(
                X, y, queries, rate, 1
            ),
        ),
        Mistake(
            "weights move first",
            "Here the slope for `b` is measured after `w` has moved. Find both slopes first.",
            lambda *case: _fit_and_predict_probabilities(*case, update_sequentially=True),
        ),
        Mistake(
            "training rows",
            "These are the probabilities of the training rows. Return those of `queries`.",
            lambda X, y, queries, rate, steps: _fit_and_predict_probabilities(X, y, X, rate, steps),
        ),
    ],
    hints=[
        "`np.zeros(X.shape[1])` gives one weight of 0 for each column.",
        "In a loop: get the slopes for `w`, get the mean of probability − `y`, then move both.",
        "After the loop, call `probabilities` on `queries`.",
    ],
)

smaller_c = Value(
    "smaller_c",
    right=["down", "up"],
    options=["up", "down"],
    mistakes=[
        Mistake(
            "C read backward",
            "C is below the fraction bar. What does a smaller C do to the size of the penalty?",
            AnyOf(["up", "down"], ["up", "up"]),
        ),
        Mistake(
            "penalty helps the training loss",
            "Right about the weights. But the penalty pulls them away from the values that suit "
            "the training rows best. Only new rows can gain from it.",
            ["down", "down"],
        ),
    ],
    hints=["Training trades the log loss against the penalty. Which now counts for more?"],
)

new_probability = Value(
    "new_probability",
    right=6 / 7,
    decimals=2,
    within=0.005,
    mistakes=[
        Mistake(
            "multiplies the probability",
            "That is the probability times 3, 6 or 9. The odds ratio multiplies the odds, not the "
            "probability.",
            AnyOf(3.6, 2.4, 1.2),
        ),
        Mistake(
            "one unit",
            "That is the probability after a rise of 1, and also the first tumor's odds. The "
            "feature is higher by 2.",
            2 / 3,
        ),
        Mistake(
            "odds times 6",
            "That is the probability for 6 times the odds. Each rise of 1 multiplies them by 3 "
            "again.",
            0.8,
        ),
        Mistake(
            "left as odds",
            "Those are the new odds. Turn them back into a probability.",
            AnyOf(6.0, 6.03),
        ),
        Mistake(
            "probability taken as odds",
            "That is the result if the first tumor's odds are 0.4. Odds are p / (1 − p).",
            18 / 23,
        ),
    ],
    hints=[
        "Go from probability to odds, change the odds, and go back.",
        "Each rise of 1 multiplies the odds by 3 again: two rises are not the same as × 6.",
    ],
)

lda_weights = Value(
    "lda_weights",
    right=[20 / 3, 0.3, 1.8],
    decimals=2,
    within=0.007,
    mistakes=[
        Mistake(
            "overall mean",
            "That variance is measured from the mean of all six values. Use each value's own "
            "class's mean.",
            [260 / 9, 18 / 260, 108 / 260],
        ),
        Mistake(
            "classes weighted equally",
            "That is the plain mean of the two variances, but B has more rows. Average all six "
            "squares.",
            [6, 1 / 3, 2],
        ),
        Mistake(
            "divides by four",
            "That variance divides by 4, rows minus classes, as some books do. Here, divide by "
            "the number of rows.",
            [10, 0.2, 1.2],
        ),
        Mistake(
            "sum of squares",
            "40 is the sum of the squares. The variance is their mean.",
            [40, 0.05, 0.3],
        ),
        Mistake(
            "divides by sigma",
            "The variance is right, but those weights are the means divided by its square root.",
            [20 / 3, 2 / (20 / 3) ** 0.5, 12 / (20 / 3) ** 0.5],
        ),
        Mistake(
            "order",
            "All three are right, but class A's weight comes before class B's.",
            [20 / 3, 1.8, 0.3],
        ),
    ],
    hints=["The class means are 2 and 12.", "Each weight is its class's mean / shared variance."],
)


def _compute_deviation_products_per_class(
    u: np.ndarray, v: np.ndarray, labels: np.ndarray
) -> list[np.ndarray]:
    """Return one array per class: the products of the deviations of `u` and `v` from its means."""
    masks = [labels == label for label in np.unique(labels)]
    return [(u[mask] - u[mask].mean()) * (v[mask] - v[mask].mean()) for mask in masks]


def _generate_shared_covariance_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw shuffled rows, at least two for each class."""
    classes = [["a", "b", "c"], [1, 2, 7]][rng.integers(2)]
    allows_third_class = rng.integers(2)
    if size <= 3 or not allows_third_class:
        classes = classes[:2]
    labels = rng.permutation([*classes, *classes, *rng.choice(classes, size // 2 + 1)])
    features = rng.integers(-3, 10, (2, len(labels)))
    dtype = [int, float][rng.integers(2)]
    u, v = features.astype(dtype)
    return {"u": u, "v": v, "labels": labels}


def _compute_pooled_covariance_with_truncation_bug(
    u: np.ndarray, v: np.ndarray, labels: np.ndarray
) -> float:
    """Cast the deviations to the dtype of the input, which truncates them for integer arrays."""
    same_class = labels[:, None] == labels
    u_deviations, v_deviations = (
        (x - same_class @ x / same_class.sum(axis=1)).astype(x.dtype) for x in (u, v)
    )
    return np.mean(u_deviations * v_deviations)


shared_covariance = Function(
    "shared_covariance",
    right=lambda *case: np.concatenate(_compute_deviation_products_per_class(*case)).mean(),
    inputs=_generate_shared_covariance_case,
    trials=64,
    mistakes=[
        Mistake(
            "overall mean",
            "These deviations are from the overall means, so the gap between the classes counts "
            "as spread. Use the means of each row's own class.",
            lambda u, v, labels: np.mean((u - u.mean()) * (v - v.mean())),
        ),
        Mistake(
            "classes weighted equally",
            "This is the plain mean of one covariance per class. A larger class should count for "
            "more: average over rows.",
            lambda *case: np.mean(
                [products.mean() for products in _compute_deviation_products_per_class(*case)]
            ),
        ),
        Mistake(
            "sum",
            "That is the total of the products. Divide by the number of rows.",
            lambda *case: np.concatenate(_compute_deviation_products_per_class(*case)).sum(),
        ),
        Mistake(
            "covariances added",
            "This is the sum of one covariance per class. Take one mean over all the rows.",
            lambda *case: sum(
                products.mean() for products in _compute_deviation_products_per_class(*case)
            ),
        ),
        Mistake(
            "divides by fewer rows",
            "This divides by the number of rows minus the number of classes. Here, divide by the "
            "number of rows.",
            lambda u, v, labels: (
                np.concatenate(_compute_deviation_products_per_class(u, v, labels)).sum()
                / (len(u) - len(set(labels)))
            ),
        ),
        Mistake(
            "mean of sample covariances",
            "This is the plain mean of the classes' covariances, each divided by its rows minus "
            "1, as `np.cov` does. Take one mean over all the rows.",
            lambda *case: np.mean(
                [
                    products.sum() / (len(products) - 1)
                    for products in _compute_deviation_products_per_class(*case)
                ]
            ),
        ),
        Mistake(
            "first class only",
            "This is the first class's covariance alone. Every class's rows count.",
            lambda *case: _compute_deviation_products_per_class(*case)[0].mean(),
        ),
        Mistake(
            "last class only",
            "Only the last class's products count here. Add up those of every class.",
            lambda u, v, labels: AnyOf(
                *(
                    _compute_deviation_products_per_class(u, v, labels)[-1].sum() / n
                    for n in (len(u), np.sum(labels == max(labels)))
                )
            ),
        ),
        Mistake(
            "deviations cut off",
            "Right for floats. With whole numbers, the deviations lose their decimals, as they do "
            "when stored in an array of integers.",
            _compute_pooled_covariance_with_truncation_bug,
        ),
    ],
    hints=[
        "Loop over the classes. `u[labels == label]` holds one class's values.",
        "Keep a running total of the products, and divide once at the end.",
    ],
)


def _load_two_features_of_three_vowels() -> tuple[pd.DataFrame, pd.Series]:
    vowels = load("vowels")
    subset = vowels[(vowels["speaker"] < 12) & vowels["vowel"].isin([1, 2, 3])]
    return subset[["sound_1", "sound_2"]], "vowel " + subset["vowel"].astype(str)


def _compute_pooled_covariance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    same_class = y[:, None] == y
    deviations = X - same_class @ X / same_class.sum(axis=1, keepdims=True)
    return deviations.T @ deviations / len(X)


def _fit_and_compute_lda_scores(
    X: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    *,
    estimate_covariance: Callable[..., Any] = _compute_pooled_covariance,
    transform_prior: Callable[..., Any] = np.log,
    quadratic_coefficient: float = 0.5,
) -> np.ndarray:
    class_masks = np.unique(y)[:, None] == y
    means = class_masks @ X / class_masks.sum(axis=1, keepdims=True)
    w = np.linalg.solve(estimate_covariance(X, y), means.T).T
    return (
        queries @ w.T
        + transform_prior(class_masks.mean(axis=1))
        - quadratic_coefficient * np.sum(w * means, axis=1)
    )


def _fit_and_predict_lda_labels(
    X: np.ndarray, y: np.ndarray, queries: np.ndarray, *, score_sign: int = 1, **options: Any
) -> list[AnyOf]:
    scores = score_sign * _fit_and_compute_lda_scores(X, y, queries, **options)
    return [AnyOf(*np.unique(y)[row > row.max() - 1e-9]) for row in scores]


def _generate_lda_predict_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw overlapping classes of unequal size, and enough queries to locate the boundaries."""
    allows_third_class = rng.integers(2)
    classes = ["a", "b", "c"] if size > 2 and allows_third_class else ["a", "b"]
    majority_labels = [rng.choice(classes)] * (1 + size // 2)
    y = rng.permutation([*classes, *classes, *majority_labels])
    allows_third_column = rng.integers(2)
    n_columns = 3 if size > 5 and allows_third_column else 2
    X = rng.integers(-4, 7, (len(y), n_columns)).astype(float)
    queries = rng.integers(-4, 7, (2 + 3 * size, n_columns)).astype(float)
    if np.linalg.eigvalsh(_compute_pooled_covariance(X, y))[0] < 0.1:
        return None
    if np.diff(np.sort(_fit_and_compute_lda_scores(X, y, queries))).min() < 1e-3:
        return None
    return {"X": X, "y": y, "queries": queries}


def _make_lda_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    return lambda rows: learner_function(X, y, rows)


lda_predict = Function(
    "lda_predict",
    right=lambda X, y, queries: np.unique(y)[
        _fit_and_compute_lda_scores(X, y, queries).argmax(axis=1)
    ],
    inputs=_generate_lda_predict_case,
    trials=48,
    try_out=TryOut(data=_load_two_features_of_three_vowels, fit=_make_lda_predictor, ours=LDA()),
    mistakes=[
        Mistake(
            "no prior",
            "These are the labels for equal priors. Each `b` includes the log of its class's "
            "share of the rows.",
            lambda *case: _fit_and_predict_lda_labels(*case, transform_prior=np.zeros_like),
        ),
        Mistake(
            "prior without its log",
            "These are the labels when `b` includes the prior itself. It needs the prior's log.",
            lambda *case: _fit_and_predict_lda_labels(*case, transform_prior=np.asarray),
        ),
        Mistake(
            "not halved",
            "These are the labels when `b` subtracts all of w · mean. It subtracts half.",
            lambda *case: _fit_and_predict_lda_labels(*case, quadratic_coefficient=1),
        ),
        Mistake(
            "prior only",
            "These are the labels when `b` is only the log prior. Subtract w · mean / 2 from it.",
            lambda *case: _fit_and_predict_lda_labels(*case, quadratic_coefficient=0),
        ),
        Mistake(
            "variances only",
            "These are the labels for clouds that cannot tilt. `S` also holds the covariances "
            "between different columns.",
            lambda *case: _fit_and_predict_lda_labels(
                *case,
                estimate_covariance=lambda X, y: np.diag(
                    _compute_pooled_covariance(X, y).diagonal()
                ),
            ),
        ),
        Mistake(
            "lowest score",
            "Each query gets the class with the lowest score here. The highest wins.",
            lambda *case: _fit_and_predict_lda_labels(*case, score_sign=-1),
        ),
        Mistake(
            "positions",
            "These are the winners' positions among the classes. Return their labels.",
            lambda *case: _fit_and_compute_lda_scores(*case).argmax(axis=1),
        ),
    ],
    hints=[
        "Two loops over `X.T` give every pair of columns, and so every entry of `S`.",
        "For each class, `X[y == label].mean(axis=0)` is its mean, and `queries @ w + b` its "
        "scores.",
        "With one row of scores per class, `np.argmax(scores, axis=0)` gives the winners' "
        "positions in `np.unique(y)`.",
    ],
)


def _compute_5nn_fold_accuracies(
    vowels: pd.DataFrame,
    *,
    drop_columns: Sequence[str] = ("vowel", "speaker"),
    group_column: str | None = "speaker",
    shuffle: bool = True,
    scaled: bool = True,
) -> list[float]:
    """Return the accuracy of 5-NN on each of three folds, faster than a pipeline."""
    X, y = vowels.drop(columns=list(drop_columns)).to_numpy(float), vowels["vowel"].to_numpy()
    if group_column:
        folds = GroupKFold(3).split(X, y, vowels[group_column].to_numpy())
    else:
        folds = StratifiedKFold(3, shuffle=shuffle, random_state=0 if shuffle else None).split(X, y)
    scores = []
    for fit_indices, valid_indices in folds:
        features = (X - X[fit_indices].mean(axis=0)) / X[fit_indices].std(axis=0) if scaled else X
        model = KNNClassifier(5).fit(features[fit_indices], y[fit_indices])
        scores.append(np.mean(model.predict(features[valid_indices]) == y[valid_indices]))
    return scores


def _compute_5nn_cv_accuracy(vowels: pd.DataFrame, **options: Any) -> float:
    return np.mean(_compute_5nn_fold_accuracies(vowels, **options))


def _generate_honest_accuracy_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw three speakers, so that every grouped three-fold split gives the same folds."""
    speaker, vowel = np.divmod(rng.permutation(27 if size < 5 else 36) % 9, 3)
    sounds = rng.normal(0, 0.7, (len(vowel), 2)) + rng.normal(0, 0.5, (3, 2))[speaker]
    sounds = ((sounds + np.eye(3, 2)[vowel] * 1.5) * [1, 4]).round(3)
    columns = {"speaker": rng.permutation(15)[speaker], "sound_1": sounds[:, 0]}
    columns |= {"sound_2": sounds[:, 1], "vowel": vowel + 1}
    return {"table": pd.DataFrame(columns, index=rng.permutation(len(vowel)))}


honest_accuracy = Function(
    "honest_accuracy",
    right=_compute_5nn_cv_accuracy,
    may_use=ANY_LIBRARY,
    inputs=_generate_honest_accuracy_case,
    trials=16,
    mistakes=[
        Mistake(
            "unchanged",
            "Both faults remain. Look at who is in each fold, and at which columns are features.",
            lambda table: _compute_5nn_cv_accuracy(
                table, drop_columns=["vowel"], group_column=None
            ),
        ),
        Mistake(
            "random folds",
            "The features are right now, but each speaker is still on both sides of every split.",
            lambda table: _compute_5nn_cv_accuracy(table, group_column=None),
        ),
        Mistake(
            "speaker as a feature",
            "The folds are right now. But one feature is only a name tag, and says nothing about "
            "a new person's vowels.",
            lambda table: _compute_5nn_cv_accuracy(table, drop_columns=["vowel"]),
        ),
        Mistake(
            "unshuffled folds",
            "These folds follow the order of the rows, so a speaker can still be on both sides of "
            "a split. Group the rows by speaker.",
            lambda table: _compute_5nn_cv_accuracy(table, group_column=None, shuffle=False),
        ),
        Mistake(
            "label as a feature",
            "This is the accuracy with `vowel` itself among the features, which gives the answer "
            "away.",
            lambda table: _compute_5nn_cv_accuracy(table, drop_columns=["speaker"]),
        ),
        Mistake(
            "no scaling",
            "This is the accuracy on unscaled features. Keep the whole pipeline.",
            lambda table: _compute_5nn_cv_accuracy(table, scaled=False),
        ),
        Mistake(
            "one score per fold",
            "These are the three folds' accuracies. Return their mean.",
            _compute_5nn_fold_accuracies,
        ),
    ],
    hints=[
        "Which columns are left in `features`?",
        "`GroupKFold` needs `groups=` in the call to `cross_val_score`.",
    ],
)

EXERCISES = [
    three_steps,
    probabilities,
    first_step,
    weight_slopes,
    logistic_regression,
    smaller_c,
    new_probability,
    lda_weights,
    shared_covariance,
    lda_predict,
    honest_accuracy,
]
