"""k-nearest neighbors: find the k training rows closest to a query, and let them vote."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.model_selection import check_cv

from helpers.inputs import validation
from helpers.inputs.validation import Array, Column, Table
from helpers.solvers.search import NeighborIndex


def minkowski(a: Column, b: Column, p: float = 2) -> Array:
    """The distance (Σ |a - b|ᵖ)^(1/p), summed over the last axis.

    Two points give one number; a point and a table of shape (n, d) give n numbers.

    >>> float(minkowski([34, 190, 3], [30, 200, 8], p=1))
    19.0
    """
    gaps = gaps_between(a, b)
    if not 1 <= p <= 2:
        return without_overflow(gaps, p)
    return (gaps**p).sum(axis=-1) ** (1 / p)


def vote_weights(distances: Array, weights: str) -> Array:
    """Each neighbor's weight in the vote: 1, or 1 / distance.

    `distances` and the result have shape (queries, k).

    >>> vote_weights(np.array([[1.0, 4.0]]), "distance")
    array([[1.  , 0.25]])
    """
    if weights == "uniform":
        return np.ones_like(distances)
    is_exact_match = distances == 0
    # 1 / 0 would be infinite, so exact matches share the whole vote.
    has_exact_match = is_exact_match.any(axis=1, keepdims=True)
    inverse_distances = 1 / np.where(is_exact_match, 1, distances)
    return np.where(has_exact_match, is_exact_match, inverse_distances)


def iter_cumulative_votes_in_place(
    neighbor_classes: Array, neighbor_weights: Array, n_classes: int
) -> Iterator[Array]:
    """Yield the votes per class, shape (queries, classes), after each successive neighbor.

    One array is updated in place, so use each result before asking for the next.
    """
    votes = np.zeros((len(neighbor_weights), n_classes))
    queries = np.arange(len(neighbor_weights))
    for rank in range(neighbor_weights.shape[1]):
        votes[queries, neighbor_classes[:, rank]] += neighbor_weights[:, rank]
        yield votes


def count_votes(neighbor_classes: Array, neighbor_weights: Array, n_classes: int) -> Array:
    """The votes per class once every neighbor has voted.

    >>> count_votes(np.array([[0, 2, 0, 0]]), np.ones((1, 4)), n_classes=3)
    array([[3., 0., 1.]])
    """
    *_, votes = iter_cumulative_votes_in_place(neighbor_classes, neighbor_weights, n_classes)
    return votes


class _KNNBase(BaseEstimator):
    """Base class of the classifier and the regressor: stores the rows and finds the nearest."""

    def __init__(self, n_neighbors: int = 5, p: float = 2, weights: str = "uniform") -> None:
        self.n_neighbors = n_neighbors
        self.p = p
        self.weights = weights

    def _validate_parameters_and_index_rows(self, X: Array) -> Self:
        validation.require_whole("n_neighbors", self.n_neighbors)
        validation.require_choice("weights", self.weights, ("uniform", "distance"))
        _require_valid_p(self.p)
        self._require_enough_rows(len(X))
        self.X_ = np.array(X, order="C")  # a copy, so later edits to X leave the model alone
        self._index = NeighborIndex(self.X_, self.p)
        return self

    def _require_enough_rows(self, n_rows: int) -> None:
        if self.n_neighbors > n_rows:
            noun = "sample" if n_rows == 1 else "samples"
            raise ValueError(
                f"n_neighbors={self.n_neighbors} but only {n_rows} {noun} "
                "to learn from. Lower n_neighbors, or fit on more rows."
            )

    def kneighbors(self, X: Table) -> tuple[Array, Array]:
        """Distances to each query's k nearest training rows, and those rows' indices.

        Both have shape (queries, k), nearest first. Of two equally near rows, the earlier wins.
        """
        queries, k = validation.query_data(self, X), self.n_neighbors
        self._require_enough_rows(len(self.X_))  # k may have been set since the fit
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=int)
        for batch, candidates in self._index.iter_candidates(queries, k):
            candidate_distances = minkowski(
                queries[batch, None], self.X_.take(candidates, axis=0), self.p
            )
            nearest = np.argsort(candidate_distances, axis=1, kind="stable")[:, :k]
            batch_rows = np.arange(len(batch))[:, None]
            distances[batch] = candidate_distances[batch_rows, nearest]
            indices[batch] = candidates[batch_rows, nearest]
        return distances, indices


class KNNClassifier(ClassifierMixin, _KNNBase):
    """Predict the class with the most votes among the k nearest training rows.

    A tied vote goes to the class that comes first in `classes_`.

    >>> model = KNNClassifier(n_neighbors=3).fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[3]]).tolist()
    ['a']
    """

    def fit(self, X: Table, y: Column) -> Self:
        """Remember the training rows and their classes. There is nothing else to learn."""
        X, self.classes_, self.y_ = validation.training_data(self, X, y)
        return self._validate_parameters_and_index_rows(X)

    def predict_proba(self, X: Table) -> Array:
        """Each class's share of the vote, with one column per class in `classes_`."""
        distances, rows = self.kneighbors(X)
        say = vote_weights(distances, self.weights)
        votes = count_votes(self.y_[rows], say, len(self.classes_))
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Table) -> Array:
        """The class with the largest share of the vote."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class KNNRegressor(RegressorMixin, _KNNBase):
    """Predict the average target of the k nearest training rows.

    >>> KNNRegressor(n_neighbors=2).fit([[1], [2], [9]], [10, 20, 90]).predict([[0]])
    array([15.])
    """

    def fit(self, X: Table, y: Column) -> Self:
        """Remember the training rows and their targets."""
        X_float, targets = validation.to_regression_arrays(X, y)
        validation.store_feature_metadata(self, X, X_float)
        self.y_ = targets.copy()
        return self._validate_parameters_and_index_rows(X_float)

    def predict(self, X: Table) -> Array:
        """The neighbors' targets, averaged according to their say."""
        distances, rows = self.kneighbors(X)
        return np.average(self.y_[rows], axis=1, weights=vote_weights(distances, self.weights))


def sweep_k(
    X: Table,
    y: Column,
    ks: Iterable[int],
    cv: Any = 5,
    *,
    scaler: Any = None,
    p: float = 2,
    weights: str = "uniform",
) -> pd.DataFrame:
    """Cross-validated accuracy for each k: its mean over the folds, and their standard deviation.

    `cv` is a number of stratified, unshuffled folds, a scikit-learn splitter, or a list of
    (training indices, validation indices). `scaler` is fitted afresh inside each fold.
    One search per fold serves every k, since the 3 nearest rows are the first 3 of the 30 nearest.

    >>> X, y = [[1], [2], [3], [7], [8], [9]], list("aaabbb")
    >>> sweep_k(X, y, ks=[1, 3], cv=3)["accuracy"].tolist()
    [1.0, 1.0]
    """
    ks = list(ks)
    if not ks:
        raise ValueError("ks is empty. Give the values of k to try, such as range(1, 31).")
    for k in ks:
        validation.require_whole("Each k", k)
    model = KNNClassifier(max(ks), p, weights)
    X, _, y = validation.training_data(model, X, y)
    fold_accuracies = []
    for train, held_out in check_cv(cv, y, classifier=True).split(X, y):
        X_scaled = X
        if scaler is not None:
            X_scaled = np.asarray(clone(scaler).fit(X[train], y[train]).transform(X))
        distances, neighbors = model.fit(X_scaled[train], y[train]).kneighbors(X_scaled[held_out])
        neighbor_weights = vote_weights(distances, weights)
        cumulative_votes = iter_cumulative_votes_in_place(
            model.y_[neighbors], neighbor_weights, len(model.classes_)
        )
        predictions_by_k = model.classes_[[votes.argmax(axis=1) for votes in cumulative_votes]]
        accuracy_by_k = (predictions_by_k == y[held_out]).mean(axis=1)
        fold_accuracies.append(accuracy_by_k[np.subtract(ks, 1)])
    # Rounded so that equal accuracies are equal floats, and idxmax picks the first of a tie.
    table = {
        "accuracy": np.mean(fold_accuracies, axis=0).round(12),
        "spread": np.std(fold_accuracies, axis=0),
    }
    return pd.DataFrame(table, index=pd.Index(ks, name="k"))


def _require_valid_p(p: float) -> None:
    validation.require_positive("p", p)
    if p < 1:
        raise ValueError(f"p must be 1 or more, not {p}: below 1 the formula is not a distance.")


def without_overflow(differences: Array, p: float) -> Array:
    """The Minkowski distance, scaled by the largest difference so that high powers stay finite."""
    _require_valid_p(p)
    largest = differences.max(axis=-1)
    scale = np.where(largest > 0, largest, 1)[..., None]
    return largest * ((differences / scale) ** p).sum(axis=-1) ** (1 / p)


def gaps_between(a: Column, b: Column) -> Array:
    """|a - b| in floats, since small integer types wrap around when subtracted."""
    a, b = np.atleast_1d(np.asarray(a, dtype=float), np.asarray(b, dtype=float))
    if a.shape[-1] != b.shape[-1] or not a.shape[-1]:
        raise ValueError(
            f"a has {a.shape[-1]} features and b has {b.shape[-1]}. Both need the same."
        )
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise ValueError(
            "A point holds a missing value (NaN) or an infinity, so it has no distance."
        )
    return abs(a - b)  # unlike np.abs, this reuses the difference's memory
