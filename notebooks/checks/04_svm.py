"""Exercises for lesson 4, support vector machines."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, TryOut, Value
from helpers.svm import SVMClassifier, decision_function, hinge_loss, rbf_kernel

two_scores = Value(
    "two_scores",
    right=[4, -7],
    mistakes=[
        Mistake("no intercept", "Those are the dot products. Each still needs b added.", [7, -4]),
        Mistake(
            "subtracts the intercept",
            "Those are the dot products plus 3. The formula adds b, and adding −3 lowers the "
            "score.",
            [10, -1],
        ),
        Mistake(
            "loses a weight's sign",
            "Those are the scores for w = (2, 1). The second weight is negative, so the second "
            "feature pulls the score down.",
            [6, 5],
        ),
        Mistake(
            "order", "Both scores are right, but swapped. The row (4, 1) comes first.", [-7, 4]
        ),
        Mistake("sides", "Those are the signs of the scores. Give the scores themselves.", [1, -1]),
        Mistake(
            "intercept per feature",
            "Those scores hold b twice. It is added once per row.",
            [1, -10],
        ),
    ],
    hints=["The first row's score starts with 2 × 4. Add the second product, and then b."],
)


def _generate_linear_scores_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_columns = rng.integers(1, 5)
    X = rng.integers(-3, 7, (2 + size // 3, n_columns)) / rng.choice([1, 2])
    return {"X": X, "w": rng.integers(-6, 7, n_columns) / 2, "b": int(rng.integers(-6, 7)) / 2}


linear_scores = Function(
    "linear_scores",
    right=decision_function,
    inputs=_generate_linear_scores_case,
    mistakes=[
        Mistake(
            "no intercept",
            "These are the dot products, without the intercept `b`.",
            lambda X, w, b: X @ w,
        ),
        Mistake(
            "never adds up",
            "Each row still has one number per feature here. Add up its products, to get a single "
            "score.",
            lambda X, w, b: X * w + b,
        ),
        Mistake(
            "one sum for the table",
            "This is one sum for the whole table. Each row needs its own.",
            lambda X, w, b: np.sum(X * w) + b,
        ),
        Mistake(
            "intercept per feature",
            "These scores hold `b` once per feature. Add it once per row.",
            lambda X, w, b: np.sum(X * w + b, axis=1),
        ),
        Mistake(
            "returns classes",
            "This gives only the side that each row is on. Return the scores themselves.",
            lambda X, w, b: np.sign(X @ w + b),
        ),
        Mistake(
            "two features only",
            "This works for exactly two features. A table can have any number.",
            lambda X, w, b: X[:, 0] * w[0] + X[:, 1] * w[1] + b,
        ),
        Mistake(
            "first row only",
            "This gives only the first row's score. Every row needs one.",
            lambda X, w, b: X[0] @ w + b,
        ),
        Mistake(
            "last row only",
            "This gives only the last row's score. Every row needs one.",
            lambda X, w, b: X[-1] @ w + b,
        ),
        Mistake(
            "running total",
            "Each score here also holds the products of all earlier rows. Start afresh for each "
            "row.",
            lambda X, w, b: np.cumsum(X @ w) + b,
        ),
    ],
    hints=[
        "For one row, the score is `row @ w + b`.",
        "Loop over the rows of `X`, or see what `X @ w` gives for the whole table.",
    ],
)

street_width = Value(
    "street_width",
    right=0.8,
    mistakes=[
        Mistake(
            "half the width", "That reaches from the boundary to one edge. There are two.", 0.4
        ),
        Mistake(
            "squared length",
            "That divides by the squared length of w. Take its root first.",
            AnyOf(0.32, 0.16),
        ),
        Mistake("length of w", "That is the length of w. One step is left.", 2.5),
        Mistake(
            "multiplies by the length",
            "That grows with the length of w. Divide by it: smaller weights make a wider street.",
            AnyOf(5, 1.25),
        ),
        Mistake(
            "adds the weights",
            "That is 2 over the sum of the weights. The length of w comes from Pythagoras.",
            2 / 3.5,
        ),
    ],
    hints=["Find ‖w‖ first: square the weights, add, and take the root. b plays no part."],
)


def _generate_hinge_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "labels": rng.integers(2, size=size + 1),
        "scores": rng.integers(-10, 11, size + 1) / 4,
    }


hinge = Function(
    "hinge",
    right=lambda labels, scores: hinge_loss(2 * labels - 1, scores),
    inputs=_generate_hinge_case,
    mistakes=[
        Mistake(
            "keeps labels 0 and 1",
            "Every negative row pays exactly 1 here, whatever its score. The formula needs y to "
            "be −1 or +1, not 0 or 1.",
            lambda labels, scores: np.maximum(0, 1 - labels * scores),
        ),
        Mistake(
            "drops the 1",
            "This is max(0, −y × score), so only rows on the wrong side pay. A row inside the "
            "margin must pay too: a score of 0 costs 1.",
            lambda labels, scores: np.maximum(0, -(2 * labels - 1) * scores),
        ),
        Mistake(
            "negative loss",
            "A safely right row is earning a refund. A loss never goes below 0.",
            lambda labels, scores: 1 - (2 * labels - 1) * scores,
        ),
        Mistake(
            "ignores the labels",
            "Every row is treated as positive. For a negative row, a low score is the good one.",
            lambda labels, scores: np.maximum(0, 1 - scores),
        ),
        Mistake(
            "adds the losses",
            "That is the total. Return one loss for each row.",
            lambda labels, scores: hinge_loss(2 * labels - 1, scores).sum(),
        ),
        Mistake(
            "margin is free",
            "Rows that are on the right side but inside the margin pay nothing here. They have a "
            "loss too.",
            lambda labels, scores: np.where((2 * labels - 1) * scores > 0, 0, 1 + abs(scores)),
        ),
        Mistake(
            "classes swapped",
            "These are the losses with the classes swapped. Label 1 is y = +1, and label 0 is y = "
            "−1.",
            lambda labels, scores: hinge_loss(1 - 2 * labels, scores),
        ),
        Mistake(
            "averages the losses",
            "That is the mean loss. Return one loss for each row.",
            lambda labels, scores: hinge_loss(2 * labels - 1, scores).mean(),
        ),
        Mistake(
            "largest loss",
            "That is the largest of the losses. Return one loss for each row.",
            lambda labels, scores: hinge_loss(2 * labels - 1, scores).max(),
        ),
    ],
    hints=[
        "`np.where(labels == 1, 1, -1)` gives the y of the formula.",
        "`np.maximum(0, values)` replaces each negative value with 0. `np.max` is something else.",
    ],
)


def _compute_w_and_b_after_gradient_step(
    X: np.ndarray,
    labels: np.ndarray,
    w: np.ndarray,
    b: float,
    C: float,
    rate: float,
    *,
    select_active_rows: Callable[..., Any] = lambda margins: margins < 1,
    negative_label: int = -1,
    weight_decay: float = 1,
) -> tuple[np.ndarray, float]:
    """Return `w` and `b` after one subgradient step on the soft-margin objective."""
    y = np.where(labels == 1, 1, negative_label)
    is_active = select_active_rows(y * decision_function(X, w, b))
    active_y = np.where(is_active, y, 0)
    new_w = w + rate * (C * active_y @ X - weight_decay * w)
    new_b = b + rate * C * active_y.sum()
    return new_w, new_b


def _draw_binary_training_set(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw multiples of 0.5, which are exact, so rounding never moves a row across the margin."""
    n_rows = 2 + size // 2
    return {
        "X": rng.integers(-3, 4, (n_rows, rng.integers(1, 4))) / 2,
        "labels": rng.permutation([0, 1, *rng.integers(2, size=n_rows - 2)]),
    }


def _draw_c_and_learning_rate(rng: np.random.Generator) -> dict[str, Any]:
    return {"C": float(rng.choice([0.5, 1, 2, 4])), "rate": float(rng.choice([0.125, 0.25, 0.5]))}


def _generate_svm_step_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    training_set = _draw_binary_training_set(rng, size)
    coefficients = {
        "w": rng.integers(-2, 3, training_set["X"].shape[1]) / 1,
        "b": int(rng.integers(-2, 3)) / 2,
    }
    return training_set | coefficients | _draw_c_and_learning_rate(rng)


svm_step = Function(
    "svm_step",
    right=lambda X, labels, w, b, C, rate: _compute_w_and_b_after_gradient_step(
        X, labels, w, b, C, rate
    ),
    inputs=_generate_svm_step_case,
    mistakes=[
        Mistake(
            "every row pulls",
            "Every row pulls here. A row with no hinge loss must be left out.",
            lambda *case: _compute_w_and_b_after_gradient_step(
                *case, select_active_rows=np.isfinite
            ),
        ),
        Mistake(
            "edge rows pull",
            "A row exactly on the margin's edge pulls here. Its loss is 0, so leave it out.",
            lambda *case: _compute_w_and_b_after_gradient_step(
                *case, select_active_rows=lambda margins: margins <= 1
            ),
        ),
        Mistake(
            "only wrong rows pull",
            "Only rows on the wrong side pull here. Those inside the margin pay, so they pull too.",
            lambda *case: _compute_w_and_b_after_gradient_step(
                *case, select_active_rows=lambda margins: margins < 0
            ),
        ),
        Mistake(
            "negative rows never pull",
            "Only the positive rows pull here. A row with label 0 pulls too, with y = −1.",
            lambda *case: _compute_w_and_b_after_gradient_step(*case, negative_label=0),
        ),
        Mistake(
            "no shrinking",
            "This is the step without its − w, so nothing widens the margin.",
            lambda *case: _compute_w_and_b_after_gradient_step(*case, weight_decay=0),
        ),
        Mistake(
            "b stays",
            "The new `w` is right, but `b` has not moved. The rows that pay pull on it too.",
            lambda X, labels, w, b, C, rate: (
                _compute_w_and_b_after_gradient_step(X, labels, w, b, C, rate)[0],
                b,
            ),
        ),
        Mistake(
            "ignores C",
            "This is the step for a C of 1, whatever `C` is.",
            lambda X, labels, w, b, C, rate: _compute_w_and_b_after_gradient_step(
                X, labels, w, b, 1, rate
            ),
        ),
        Mistake(
            "uphill",
            "This step has the right size, but goes the opposite way: up the cost.",
            lambda X, labels, w, b, C, rate: _compute_w_and_b_after_gradient_step(
                X, labels, w, b, C, -rate
            ),
        ),
    ],
    hints=[
        "`pays = np.array(hinge(labels, scores)) > 0` is a mask of the rows that pull.",
        "With y as −1 and +1, `y[pays] @ X[pays]` adds up y × row, and `y[pays].sum()` adds up y.",
    ],
)


def _fit_and_compute_decision_scores(
    X: np.ndarray,
    labels: np.ndarray,
    queries: np.ndarray,
    C: float,
    rate: float,
    steps: int,
    *,
    initial_weight: float = 0,
    use_intercept: bool = True,
) -> np.ndarray:
    w, b = np.full(X.shape[1], initial_weight), 0
    for _ in range(steps):
        w, b = _compute_w_and_b_after_gradient_step(X, labels, w, b, C, rate)
    return decision_function(queries, w, b if use_intercept else 0)


def _fit_and_predict_labels(
    X: np.ndarray,
    labels: np.ndarray,
    queries: np.ndarray,
    C: float,
    rate: float,
    steps: int,
    **options: Any,
) -> np.ndarray:
    return np.where(
        _fit_and_compute_decision_scores(X, labels, queries, C, rate, steps, **options) > 0, 1, 0
    )


def _generate_svm_predict_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    training_set = _draw_binary_training_set(rng, size)
    queries = rng.integers(-4, 5, (3 + 2 * size, training_set["X"].shape[1])) / 2
    steps = int(rng.integers(1, 5))
    return training_set | {"queries": queries} | _draw_c_and_learning_rate(rng) | {"steps": steps}


def _load_training_tumor_radius_and_texture() -> tuple[pd.DataFrame, pd.Series]:
    tumors = load("breast_cancer")
    train, _ = train_test_split(tumors, stratify=tumors["diagnosis"], random_state=0)
    return train[["mean_radius", "mean_texture"]], train["diagnosis"]


def _make_diagnosis_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    def predict(rows: np.ndarray) -> list[str] | np.ndarray:
        predictions = learner_function(X, np.where(y == "malignant", 1, 0), rows, 1, 0.002, 300)
        return [{0: "benign", 1: "malignant"}.get(label, label) for label in np.ravel(predictions)]

    return predict


svm_predict = Function(
    "svm_predict",
    right=lambda X, labels, queries, C, rate, steps: _fit_and_predict_labels(
        X, labels, queries, C, rate, steps
    ),
    inputs=_generate_svm_predict_case,
    try_out=TryOut(
        data=_load_training_tumor_radius_and_texture,
        fit=_make_diagnosis_predictor,
        ours=SVMClassifier(kernel="linear", tol=1e-6),
        scaled=True,
    ),
    mistakes=[
        Mistake(
            "one step",
            "These are the labels after one step, whatever `steps` is. Each step must start from "
            "the `w` and `b` that the last one gave.",
            lambda X, labels, queries, C, rate, steps: _fit_and_predict_labels(
                X, labels, queries, C, rate, 1
            ),
        ),
        Mistake(
            "a step short",
            "These are the labels after one step too few.",
            lambda X, labels, queries, C, rate, steps: _fit_and_predict_labels(
                X, labels, queries, C, rate, steps - 1
            ),
        ),
        Mistake(
            "starts at one",
            "These are the labels when every weight starts at 1. Start them at 0.",
            lambda *case: _fit_and_predict_labels(*case, initial_weight=1),
        ),
        Mistake(
            "no intercept",
            "These labels come from the queries' scores without `b`.",
            lambda *case: _fit_and_predict_labels(*case, use_intercept=False),
        ),
        Mistake(
            "returns scores",
            "These are the scores. Turn each into a label: 1 if it is above 0, and otherwise 0.",
            lambda *case: _fit_and_compute_decision_scores(*case),
        ),
        Mistake(
            "minus one",
            "The sides are right, but the negative class is called −1 here. Its label is 0.",
            lambda *case: 2 * _fit_and_predict_labels(*case) - 1,
        ),
        Mistake(
            "labels the training rows",
            "These are predictions for the rows of `X`. Learn from those, but label `queries`.",
            lambda X, labels, queries, *settings: _fit_and_predict_labels(X, labels, X, *settings),
        ),
        Mistake(
            "zero is positive",
            "A score of exactly 0 gets the label 1 here. Only a score above 0 does.",
            lambda *case: np.where(_fit_and_compute_decision_scores(*case) >= 0, 1, 0),
        ),
    ],
    hints=[
        "`np.zeros(X.shape[1])` gives a weight of 0 for each feature.",
        "Repeat `w, b = svm_step(X, labels, w, b, C, rate)` in a loop. After it, score `queries`.",
    ],
)

small_C = Value(
    "small_C",
    right=["wider", "more"],
    options=["wider", "narrower", "more", "fewer"],
    mistakes=[
        Mistake(
            "C backward",
            "That is what a large C does. When loss is cheap, which part of the cost is left to "
            "shrink?",
            ["narrower", "fewer"],
        ),
        Mistake(
            "only rows on the edge",
            "The width is right. But every row inside the margin is a support vector too.",
            ["wider", "fewer"],
        ),
        Mistake(
            "small weights, narrow margin",
            "There are more support vectors, yes. But cheap loss lets the weights shrink: look at "
            "where ‖w‖ sits in the width.",
            ["narrower", "more"],
        ),
    ],
    hints=[
        "With a tiny C, the cost is nearly all ½‖w‖². What does `fit` do to w?",
        "The width is 2 / ‖w‖, and every row inside the street is a support vector.",
    ],
)

circle_radius = Value(
    "circle_radius",
    right=1.5,
    mistakes=[
        Mistake(
            "height as radius",
            "That is the height, which is the squared distance from the center. The two agreed "
            "at z = 1 only because 1² = 1.",
            2.25,
        ),
        Mistake(
            "squares the height",
            "That is the height squared. The height is already a square: undo it.",
            2.25**2,
        ),
        Mistake(
            "halves the height", "That is half the height. Halving doesn't undo a square.", 1.125
        ),
        Mistake("diameter", "That is the circle's whole width. The radius is half of it.", 3),
    ],
    hints=["The point (r, 0) lies on the circle of radius r. How high is it lifted?"],
)


_GAMMAS = [0.1, 0.2, 0.5, 1, 2]


def _generate_rbf_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw nearby points, since the kernel of distant ones is almost 0."""
    u, v = rng.integers(-2, 4, (2, 1 + size // 3)) / rng.choice([1, 2])
    return {"u": u, "v": v, "gamma": float(rng.choice(_GAMMAS))}


rbf = Function(
    "rbf",
    right=lambda u, v, gamma: rbf_kernel([u], [v], gamma).item(),
    inputs=_generate_rbf_case,
    may_use=["helpers.knn.minkowski"],
    mistakes=[
        Mistake(
            "distance not squared",
            "This has the plain distance in the exponent. The formula uses the squared distance.",
            lambda u, v, gamma: np.exp(-gamma * np.linalg.norm(u - v)),
        ),
        Mistake(
            "no minus sign",
            "Your similarity grows with distance. The exponent needs its minus sign.",
            lambda u, v, gamma: np.exp(gamma * np.sum((u - v) ** 2)),
        ),
        Mistake(
            "squares the sum",
            "This has the square of the summed gaps in the exponent. Square each gap first.",
            lambda u, v, gamma: np.exp(-gamma * np.sum(u - v) ** 2),
        ),
        Mistake(
            "never adds up",
            "This gives one number per feature. Add up the squared gaps before `np.exp`.",
            lambda u, v, gamma: np.exp(-gamma * (u - v) ** 2),
        ),
        Mistake(
            "ignores gamma",
            "This is the similarity for a gamma of 1, whatever `gamma` is.",
            lambda u, v, gamma: np.exp(-np.sum((u - v) ** 2)),
        ),
        Mistake(
            "Manhattan distance",
            "This has the squared Manhattan distance in the exponent. Square each gap, and then "
            "add.",
            lambda u, v, gamma: np.exp(-gamma * np.abs(u - v).sum() ** 2),
        ),
        Mistake(
            "adds after exp",
            "This adds up one similarity per feature. Add the squared gaps first, and take "
            "`np.exp` once.",
            lambda u, v, gamma: np.exp(-gamma * (u - v) ** 2).sum(),
        ),
        Mistake(
            "only the exponent",
            "This is the exponent alone. The similarity is e to that power.",
            lambda u, v, gamma: -gamma * np.sum((u - v) ** 2),
        ),
        Mistake(
            "squares gamma too",
            "This squares gamma along with the distance. Only the distance is squared.",
            lambda u, v, gamma: np.exp(-(gamma**2) * np.sum((u - v) ** 2)),
        ),
    ],
    hints=[
        "`np.sum((u - v) ** 2)` is the squared distance.",
        "Multiply it by `-gamma`, and pass the result to `np.exp`.",
    ],
)


def _compute_rbf_similarities(query: np.ndarray, vectors: np.ndarray, gamma: float) -> np.ndarray:
    return rbf_kernel([query], vectors, gamma)[0]


def _compute_rbf_decision_score(
    query: np.ndarray, vectors: np.ndarray, weights: np.ndarray, b: float, gamma: float
) -> float:
    return weights @ _compute_rbf_similarities(query, vectors, gamma) + b


def _generate_kernel_score_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_vectors, n_columns = 2 + size // 3, rng.integers(1, 4)
    return {
        "query": rng.integers(-1, 3, n_columns),
        "vectors": rng.integers(-1, 3, (n_vectors, n_columns)),
        "weights": rng.choice([-3, -1, -0.5, 0.5, 1, 2], n_vectors),
        "b": int(rng.integers(-4, 5)) / 2,
        "gamma": float(rng.choice(_GAMMAS)),
    }


kernel_score = Function(
    "kernel_score",
    right=_compute_rbf_decision_score,
    inputs=_generate_kernel_score_case,
    may_use=["helpers.svm.rbf_kernel", "helpers.knn.minkowski"],
    mistakes=[
        Mistake(
            "no intercept",
            "This is the weighted sum, without `b`.",
            lambda query, vectors, weights, b, gamma: _compute_rbf_decision_score(
                query, vectors, weights, 0, gamma
            ),
        ),
        Mistake(
            "intercept per vector",
            "`b` is added once for every support vector. Add it just once.",
            lambda query, vectors, weights, b, gamma: _compute_rbf_decision_score(
                query, vectors, weights, b * len(vectors), gamma
            ),
        ),
        Mistake(
            "ignores the weights",
            "Without its weight, every support vector votes for the positive class.",
            lambda query, vectors, weights, b, gamma: (
                _compute_rbf_similarities(query, vectors, gamma).sum() + b
            ),
        ),
        Mistake(
            "dot product for the kernel",
            "This is the score with the linear kernel, the dot product. Use the RBF similarity.",
            lambda query, vectors, weights, b, gamma: weights @ (vectors @ query) + b,
        ),
        Mistake(
            "one distance for the table",
            "This uses one squared distance, summed over the whole table. Each support vector has "
            "its own.",
            lambda query, vectors, weights, b, gamma: (
                weights.sum() * np.exp(-gamma * np.sum((vectors - query) ** 2)) + b
            ),
        ),
        Mistake(
            "first vector only",
            "Only the first support vector counts here. Add up the terms of them all.",
            lambda query, vectors, weights, b, gamma: _compute_rbf_decision_score(
                query, vectors[:1], weights[:1], b, gamma
            ),
        ),
        Mistake(
            "last vector only",
            "Only the last support vector counts here. Add up the terms of them all.",
            lambda query, vectors, weights, b, gamma: _compute_rbf_decision_score(
                query, vectors[-1:], weights[-1:], b, gamma
            ),
        ),
        Mistake(
            "never adds up",
            "This gives one number per support vector. The score adds up their terms.",
            lambda query, vectors, weights, b, gamma: (
                weights * _compute_rbf_similarities(query, vectors, gamma) + b
            ),
        ),
        Mistake(
            "distance not squared",
            "These similarities have the plain distance in the exponent. The RBF kernel squares "
            "it.",
            lambda query, vectors, weights, b, gamma: (
                weights @ np.exp(-gamma * np.linalg.norm(vectors - query, axis=1)) + b
            ),
        ),
    ],
    hints=[
        "`for vector, weight in zip(vectors, weights):` visits each vector with its weight.",
        "Start a total at `b`. For each vector, add its weight times its similarity to `query`.",
    ],
)


def _fit_svm_and_compute_scores(
    X_fit: np.ndarray, y_fit: np.ndarray, X_new: np.ndarray, **settings: Any
) -> np.ndarray:
    return SVMClassifier(**settings).fit(X_fit, y_fit).decision_function(X_new)


def _standardize_features(X: np.ndarray, X_reference: np.ndarray) -> np.ndarray:
    return (X - X_reference.mean(axis=0)) / X_reference.std(axis=0)


def _fit_scaled_svm_and_compute_scores(
    X_fit: np.ndarray, y_fit: np.ndarray, X_new: np.ndarray, **settings: Any
) -> np.ndarray:
    return _fit_svm_and_compute_scores(
        _standardize_features(X_fit, X_fit), y_fit, _standardize_features(X_new, X_fit), **settings
    )


def _generate_count_flagged_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw areas and concavities, with no new row within solver tolerance of the boundary."""
    n_fit = 7 + size
    X = rng.integers([30, 0], [100, 30], (2 * n_fit + 3, 2)) * [10, 1] / [1, 100]
    X_fit, X_new = X[:n_fit], X[n_fit:]
    risk = _standardize_features(X_fit, X_fit) @ [0.5, 1] + rng.normal(0, 0.7, n_fit)
    y_fit = np.where(risk > 0, "malignant", "benign")
    if not 3 <= np.sum(risk > 0) <= n_fit - 3:
        return None
    # Scaling by the range is also valid, so keep the rows on which both scalings agree.
    scores, feature_range = (
        _fit_scaled_svm_and_compute_scores(X_fit, y_fit, X_new),
        np.ptp(X_fit, axis=0),
    )
    is_unambiguous = (abs(scores) > 0.02) & (
        scores * _fit_svm_and_compute_scores(X_fit / feature_range, y_fit, X_new / feature_range)
        > 0.001
    )
    return {"X_fit": X_fit, "y_fit": y_fit, "X_new": X_new[is_unambiguous]}


count_flagged = Function(
    "count_flagged",
    right=lambda *case: np.sum(_fit_scaled_svm_and_compute_scores(*case) > 0),
    inputs=_generate_count_flagged_case,
    trials=20,
    may_use=ANY_LIBRARY,
    mistakes=[
        Mistake(
            "no scaling",
            "This is the count of an SVM on raw features, where the column with the biggest "
            "numbers decides every distance.",
            lambda *case: np.sum(_fit_svm_and_compute_scores(*case) > 0),
        ),
        Mistake(
            "scores as probabilities",
            "This counts the scores above 0.5, which is the threshold for a probability. What "
            "score does a row on the boundary have?",
            lambda *case: np.sum(_fit_scaled_svm_and_compute_scores(*case) > 0.5),
        ),
        Mistake(
            "neither mended",
            "Both faults are still there: what the SVM is given, and how its scores are read.",
            lambda *case: np.sum(_fit_svm_and_compute_scores(*case) > 0.5),
        ),
        Mistake(
            "refits the scaler",
            "This is the count when the new rows are scaled by their own mean and spread. Use "
            "those of `X_fit`, as a pipeline does.",
            lambda X, y, X_new: np.sum(
                _fit_svm_and_compute_scores(
                    _standardize_features(X, X), y, _standardize_features(X_new, X_new)
                )
                > 0
            ),
        ),
        Mistake(
            "linear kernel",
            "This is the count of a linear SVM. The task asks for the RBF kernel.",
            lambda *case: np.sum(_fit_scaled_svm_and_compute_scores(*case, kernel="linear") > 0),
        ),
        Mistake(
            "benign side",
            "This counts the rows on the benign side. Malignant rows score above 0.",
            lambda *case: np.sum(_fit_scaled_svm_and_compute_scores(*case) < 0),
        ),
        Mistake(
            "counts fitted rows",
            "This counts the flagged rows of `X_fit`, not those of `X_new`.",
            lambda X, y, X_new: np.sum(_fit_scaled_svm_and_compute_scores(X, y, X) > 0),
        ),
        Mistake(
            "share",
            "This is the share of the rows that are flagged. Return how many they are.",
            lambda *case: np.mean(_fit_scaled_svm_and_compute_scores(*case) > 0),
        ),
    ],
    hints=[
        "A tumor's area is in the hundreds, and its concavity is below 1. Which sets the distance?",
        "Are the scores probabilities? At what score does the predicted class change?",
    ],
)

EXERCISES = [
    two_scores,
    linear_scores,
    street_width,
    hinge,
    svm_step,
    svm_predict,
    small_C,
    circle_radius,
    rbf,
    kernel_score,
    count_flagged,
]
