"""Homework 2: kNN on the breast cancer data."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.model_selection import StratifiedKFold, train_test_split

from helpers.datasets import load
from helpers.exercises import AnyOf, Function, Mistake, Value, Written
from helpers.knn import minkowski

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {"seed": range(100), "row": range(143), "k": [5, 7, 9, 11]}

# With these, a mistake gives the right answer, exactly or to two decimals.
_AMBIGUOUS_VARIANTS = {
    1,
    6,
    10,
    14,
    15,
    19,
    21,
    23,
    27,
    30,
    31,
    36,
    39,
    45,
    48,
    52,
    55,
    57,
    67,
    81,
    90,
}
_AMBIGUOUS_VARIANTS |= {101, 115}
# An ID picks one of these numbers, which picks the parameters.
VARIANTS = [variant for variant in range(148) if variant not in _AMBIGUOUS_VARIANTS]

_TUMORS = load("breast_cancer")
_X = _TUMORS.drop(columns="diagnosis").to_numpy()
_MALIGNANT = (_TUMORS["diagnosis"] == "malignant").to_numpy()


@cache
def _split_row_indices(seed: int) -> list[np.ndarray]:
    """Return the row indices of the training set and of the test set."""
    return train_test_split(np.arange(len(_X)), stratify=_MALIGNANT, random_state=seed)


def _split_train_test(
    parameters: SimpleNamespace,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    train, test = _split_row_indices(parameters.seed)
    return _X[train], _X[test], _MALIGNANT[train], _MALIGNANT[test]


def _generate_distances_to_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    rows = rng.integers(-4, 7, (2 + size // 4, rng.integers(2, 4)))
    point = rows[-1] if rng.random() < 0.1 else rng.integers(-4, 7, rows.shape[1])
    return {"rows": rows, "point": point / rng.choice([1, 1, 2]), "p": int(rng.integers(1, 5))}


distances_to = Function(
    "distances_to",
    right=minkowski,
    points=2,
    inputs=_generate_distances_to_case,
    mistakes=[
        Mistake(
            "sums down columns",
            "This adds down the columns. One distance per row needs `axis=1`.",
            lambda rows, point, p: np.sum(np.abs(rows - point) ** p, axis=0) ** (1 / p),
        ),
        Mistake(
            "no absolute value",
            "Negative gaps cancel positive ones when `p` is odd. Take `np.abs` first.",
            (lambda rows, point, p: np.sum((rows - point) ** p, axis=1) ** (1 / p)),
            credit=0.5,
        ),
        Mistake(
            "no root",
            "The sum of powers still needs its root.",
            (lambda rows, point, p: np.sum(np.abs(rows - point) ** p, axis=1)),
            credit=0.5,
        ),
        Mistake(
            "ignores p",
            "This is always the Euclidean distance, whatever `p` is.",
            lambda rows, point, p: np.sqrt(np.sum((rows - point) ** 2, axis=1)),
        ),
        Mistake(
            "one number",
            "This adds up the whole table. Give one distance for each row.",
            lambda rows, point, p: np.sum(np.abs(rows - point) ** p) ** (1 / p),
        ),
        Mistake(
            "only the first row",
            "This gives the distance to the first row alone. Give one for each row.",
            lambda rows, point, p: minkowski(rows[0], point, p),
        ),
        Mistake(
            "always Manhattan",
            "This is always the Manhattan distance. The root belongs to the whole sum of powers.",
            lambda rows, point, p: minkowski(rows, point, 1),
        ),
        Mistake(
            "always the square root",
            "The root is always a square root here. It has to undo the power `p`.",
            lambda rows, point, p: minkowski(rows, point, p) ** (p / 2),
            credit=0.5,
        ),
        Mistake(
            "divides by p",
            "This divides the sum by `p`. The root is `** (1 / p)`, with the brackets.",
            lambda rows, point, p: minkowski(rows, point, p) ** p / p,
            credit=0.5,
        ),
    ],
    hints=["`rows - point` subtracts the point from every row."],
)


def _compute_malignant_fraction(labels: np.ndarray, weights: np.ndarray) -> float:
    return np.sum(weights[labels == "malignant"]) / np.sum(weights)


def _compute_inverse_distance_weights(distances: np.ndarray) -> np.ndarray:
    return distances == 0 if (distances == 0).any() else 1 / distances


def _generate_malignant_share_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """At odd values of `size`, some distances may be 0."""
    distance_choices = [0.5, 1, 2, 2.5, 4, 5]
    if size % 2 == 1:
        distance_choices += [0] * 5
    distances = rng.choice(distance_choices, 2 + size // 2)
    return {"labels": rng.choice(["benign", "malignant"], len(distances)), "distances": distances}


malignant_share = Function(
    "malignant_share",
    right=lambda labels, distances: _compute_malignant_fraction(
        labels, _compute_inverse_distance_weights(distances)
    ),
    points=3,
    inputs=_generate_malignant_share_case,
    mistakes=[
        Mistake(
            "unguarded 1 / distance",
            "This divides by zero when a neighbor sits on the query. Deal with that case first.",
            (lambda labels, distances: _compute_malignant_fraction(labels, 1 / distances)),
            credit=0.5,
        ),
        Mistake(
            "equal votes",
            "Every neighbor has the same say here. Nearer ones should weigh more.",
            lambda labels, distances: np.mean(labels == "malignant"),
        ),
        Mistake(
            "weights by distance",
            "Farther neighbors weigh more here. The weight is 1 / distance.",
            _compute_malignant_fraction,
        ),
        Mistake(
            "benign share",
            'This is the share that goes to "benign".',
            lambda labels, distances: (
                1
                - _compute_malignant_fraction(labels, _compute_inverse_distance_weights(distances))
            ),
        ),
        Mistake(
            "first exact match",
            "When several distances are 0, only the first of them votes here. Each should have one"
            " vote.",
            lambda labels, distances: (
                float(labels[distances.argmin()] == "malignant")
                if 0 in distances
                else _compute_malignant_fraction(labels, 1 / distances)
            ),
            credit=0.5,
        ),
        Mistake(
            "everyone votes at 0",
            "When a distance is 0, every neighbor gets one vote here. Only those at 0 should.",
            lambda labels, distances: _compute_malignant_fraction(
                labels, np.ones(len(labels)) if 0 in distances else 1 / distances
            ),
        ),
        Mistake(
            "squared distances",
            "The weights here are 1 / distance squared. The question asks for 1 / distance.",
            lambda labels, distances: _compute_malignant_fraction(
                labels, _compute_inverse_distance_weights(distances**2)
            ),
        ),
        Mistake(
            "a percentage",
            "This is a percentage. Give a share between 0 and 1.",
            lambda labels, distances: (
                100
                * _compute_malignant_fraction(labels, _compute_inverse_distance_weights(distances))
            ),
            credit=0.5,
        ),
    ],
    hints=['`weights[labels == "malignant"]` keeps only the weights of the malignant neighbors.'],
)


def _argsort_by_distance(X: np.ndarray, point: np.ndarray, p: int = 2) -> np.ndarray:
    return np.argsort(minkowski(X, point, p))


def _generate_knn_average_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw rows that may repeat, with no tie at the k-th distance."""
    X = rng.integers(-5, 6, (3 + size // 2, rng.integers(1, 4)))
    if size % 3 == 0:
        X[-1] = X[0]
    point, k = rng.integers(-5, 6, X.shape[1]), int(rng.integers(1, len(X)))
    distances = np.sort(minkowski(X, point))
    if np.isclose(distances[k - 1], distances[k]):
        return None
    return {"X": X, "targets": rng.integers(-9, 40, len(X)), "point": point, "k": k}


knn_average = Function(
    "knn_average",
    right=lambda X, targets, point, k: targets[_argsort_by_distance(X, point)[:k]].mean(),
    points=2,
    may_use=["helpers.knn.minkowski"],
    inputs=_generate_knn_average_case,
    mistakes=[
        Mistake(
            "averages distances",
            "This is the average of the neighbors' distances. Average their targets.",
            lambda X, targets, point, k: np.sort(minkowski(X, point))[:k].mean(),
        ),
        Mistake(
            "farthest rows",
            "These are the k farthest rows. `np.argsort` puts the nearest first.",
            lambda X, targets, point, k: targets[_argsort_by_distance(X, point)[-k:]].mean(),
        ),
        Mistake(
            "the total",
            "This is the total of the neighbors' targets, not their average.",
            lambda X, targets, point, k: targets[_argsort_by_distance(X, point)[:k]].sum(),
            credit=0.5,
        ),
        Mistake(
            "ignores k",
            "This copies the single nearest target, whatever k is.",
            lambda X, targets, point, k: targets[_argsort_by_distance(X, point)[0]],
        ),
        Mistake(
            "only the k-th neighbor",
            "This gives the k-th nearest target alone. Average all of the k nearest.",
            lambda X, targets, point, k: targets[_argsort_by_distance(X, point)[k - 1]],
        ),
        Mistake(
            "first k rows",
            "This averages the first k rows of the table, however far away they are.",
            lambda X, targets, point, k: targets[:k].mean(),
        ),
        Mistake(
            "averages positions",
            "This is the average of the neighbors' row numbers. Look up their targets.",
            lambda X, targets, point, k: _argsort_by_distance(X, point)[:k].mean(),
        ),
        Mistake(
            "smallest targets",
            "This averages the k smallest targets, however far away their rows are.",
            lambda X, targets, point, k: np.sort(targets)[:k].mean(),
        ),
    ],
    hints=["Only the last step differs from the kNN that you wrote in the lesson."],
)


def _rank_training_rows_by_distance(
    parameters: SimpleNamespace, scaled: bool = False
) -> np.ndarray:
    X_train, X_test, _, _ = _split_train_test(parameters)
    feature_scale = X_train.std(axis=0) if scaled else 1
    return np.argsort(minkowski(X_train / feature_scale, X_test[parameters.row] / feature_scale))


nearest_unscaled = Value(
    "nearest_unscaled",
    right=lambda parameters: _rank_training_rows_by_distance(parameters)[:3],
    points=2,
    mistakes=[
        Mistake(
            "index labels",
            "These are the rows' index labels from the full table. Positions count the rows of "
            "`X_train` from 0.",
            lambda parameters: _split_row_indices(parameters.seed)[0][
                _rank_training_rows_by_distance(parameters)[:3]
            ],
        ),
        Mistake(
            "scaled too early",
            "These are the nearest rows after scaling. This question uses the original units.",
            lambda parameters: _rank_training_rows_by_distance(parameters, scaled=True)[:3],
        ),
        Mistake(
            "counts from 1",
            "These are the right rows, counted from 1. Positions count from 0.",
            lambda parameters: _rank_training_rows_by_distance(parameters)[:3] + 1,
            credit=0.5,
        ),
        Mistake(
            "order",
            "These are the right rows, but the nearest should come first.",
            lambda parameters: _rank_training_rows_by_distance(parameters)[2::-1],
            credit=0.5,
        ),
        Mistake(
            "skips the nearest",
            "These are the second, third and fourth nearest. The query is not a training row, so "
            "none needs skipping.",
            lambda parameters: _rank_training_rows_by_distance(parameters)[1:4],
            credit=0.5,
        ),
    ],
    hints=["`np.argsort` gives positions."],
)


def _compute_first_and_kth_distances(
    parameters: SimpleNamespace, *, scale_on_all_rows: bool = False, index_offset: int = 1
) -> AnyOf:
    """Accept both standard deviations: NumPy's (ddof=0) and pandas' (ddof=1)."""
    X_train, X_test, _, _ = _split_train_test(parameters)
    X_reference = np.vstack([X_train, X_test]) if scale_on_all_rows else X_train
    accepted_answers = []
    for ddof in (0, 1):
        feature_scale = X_reference.std(axis=0, ddof=ddof)
        distances = np.sort(
            minkowski(X_train / feature_scale, X_test[parameters.row] / feature_scale)
        )
        accepted_answers.append(distances[[0, parameters.k - index_offset]])
    return AnyOf(*accepted_answers)


scaled_reach = Value(
    "scaled_reach",
    right=_compute_first_and_kth_distances,
    points=3,
    decimals=2,
    mistakes=[
        Mistake(
            "scaler fitted on all rows",
            "These are the distances when the test rows help to set the scale. Fit the scaler on "
            "the training rows only.",
            lambda parameters: _compute_first_and_kth_distances(parameters, scale_on_all_rows=True),
        ),
        Mistake(
            "off by one",
            "The second distance is to the neighbor after the k-th. Positions start at 0.",
            (lambda parameters: _compute_first_and_kth_distances(parameters, index_offset=0)),
            credit=0.5,
        ),
        Mistake(
            "no square root",
            "These are the squares of the distances.",
            lambda parameters: AnyOf(
                *(
                    distances**2
                    for distances in _compute_first_and_kth_distances(parameters).options
                )
            ),
            credit=0.5,
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the nearest comes first.",
            lambda parameters: AnyOf(
                *(
                    distances[::-1]
                    for distances in _compute_first_and_kth_distances(parameters).options
                )
            ),
            credit=0.5,
        ),
    ],
    hints=["A fitted `StandardScaler` has a `transform` method, for training rows and new ones."],
)


def _find_neighbor_labels(
    fit_indices: np.ndarray, query_indices: np.ndarray, scaled: bool
) -> np.ndarray:
    """Return whether each query's neighbors are malignant, nearest first.

    Faster than a pipeline.
    """
    feature_scale = _X[fit_indices].std(axis=0) if scaled else 1
    order = np.argsort(cdist(_X[query_indices] / feature_scale, _X[fit_indices] / feature_scale))
    return _MALIGNANT[fit_indices][order]


def _count_cv_errors(
    parameters: SimpleNamespace, *, shuffle: bool = True, held_out: bool = True
) -> np.ndarray:
    """Return the error counts for k=1 and `parameters.k`, unscaled and then scaled."""
    train = _split_row_indices(parameters.seed)[0]
    folds = StratifiedKFold(5, shuffle=shuffle, random_state=0 if shuffle else None)
    splits = [(train[fit], train[valid]) for fit, valid in folds.split(train, _MALIGNANT[train])]
    counts = np.zeros((2, 2), dtype=int)
    if not held_out:
        splits = [(train, train)]
    for fit_indices, valid_indices in splits:
        for scaled in (0, 1):
            votes = _find_neighbor_labels(fit_indices, valid_indices, scaled)
            predicted = [votes[:, :k].mean(axis=1) > 0.5 for k in (1, parameters.k)]
            counts[scaled] += np.sum(predicted != _MALIGNANT[valid_indices], axis=1)
    return counts.ravel()


cv_mistakes = Value(
    "cv_mistakes",
    right=_count_cv_errors,
    points=3,
    mistakes=[
        Mistake(
            "scores on training rows",
            "These are the mistakes on the rows that each model was fitted on, so k = 1 looks "
            "perfect.",
            lambda parameters: _count_cv_errors(parameters, held_out=False),
        ),
        Mistake(
            "other folds",
            "These are the counts for scikit-learn's default folds. Pass `cv=folds`.",
            (lambda parameters: _count_cv_errors(parameters, shuffle=False)),
            credit=0.5,
        ),
        Mistake(
            "counts correct predictions",
            "These count the correct predictions. Count the wrong ones.",
            lambda parameters: (
                len(_split_row_indices(parameters.seed)[0]) - _count_cv_errors(parameters)
            ),
            credit=0.5,
        ),
        Mistake(
            "order",
            "The counts are right, but the two scaled ones should come last.",
            lambda parameters: _count_cv_errors(parameters)[[2, 3, 0, 1]],
            credit=0.5,
        ),
    ],
    hints=["`cross_val_predict` returns one held-out prediction for every row."],
)


def _count_test_outcomes(
    parameters: SimpleNamespace,
    *,
    scaled: bool = True,
    fit_on_test: bool = False,
    compare: Callable[..., Any] = np.not_equal,
    unanimous_fractions: int | tuple[int, int] = (0, 1),
) -> list[int]:
    """Return the counts of malignant predictions, errors and unanimous votes."""
    train, test = _split_row_indices(parameters.seed)
    vote_fractions = _find_neighbor_labels(test if fit_on_test else train, test, scaled)[
        :, : parameters.k
    ].mean(axis=1)
    malignant = vote_fractions > 0.5
    return [
        malignant.sum(),
        compare(malignant, _MALIGNANT[test]).sum(),
        np.isin(vote_fractions, unanimous_fractions).sum(),
    ]


final_counts = Value(
    "final_counts",
    right=_count_test_outcomes,
    points=2,
    mistakes=[
        Mistake(
            "no scaling",
            "These are the counts without scaling. Put the scaler and the model in a pipeline.",
            lambda parameters: _count_test_outcomes(parameters, scaled=False),
        ),
        Mistake(
            "fitted on the test set",
            "These are the counts of a model fitted on the test rows. It may only predict them.",
            lambda parameters: _count_test_outcomes(parameters, fit_on_test=True),
        ),
        Mistake(
            "counts correct predictions",
            "The second count is of correct predictions. Count the wrong ones.",
            lambda parameters: _count_test_outcomes(parameters, compare=np.equal),
            credit=0.5,
        ),
        Mistake(
            "agreement on one class",
            "The last count covers only one class. Neighbors can all agree on either.",
            lambda parameters: AnyOf(
                *(_count_test_outcomes(parameters, unanimous_fractions=share) for share in (0, 1))
            ),
            credit=0.5,
        ),
    ],
    hints=["The neighbors all agree when one class's vote share is 1."],
)

EXERCISES = [
    distances_to,
    malignant_share,
    knn_average,
    nearest_unscaled,
    scaled_reach,
    cv_mistakes,
    final_counts,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Quotes their own counts, which show fewer mistakes after scaling at their k.": 1,
            "Says that the area columns dominate unscaled distances, and scaling mends that.": 1,
            "Says that at k = 1 each row is its own neighbor, so the score says nothing.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    _, unscaled_errors, scaled_1nn_errors, scaled_errors = answers["cv_mistakes"]
    return scaled_errors < unscaled_errors and scaled_1nn_errors > 0
