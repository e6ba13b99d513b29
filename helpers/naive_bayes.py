"""Naive Bayes: multiply each class's prior by one likelihood per feature, and compare.

The four variants differ only in how they estimate a likelihood. All of them add logarithms
instead of multiplying, because a long product of small numbers rounds to zero.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from helpers.inputs import categories, validation
from helpers.inputs.validation import Array, Column, Table
from helpers.probability import softmax

VARIANCE_FLOOR = 1e-9  # as a share of each column's own variance, so that units do not matter


def frequency_table(feature: Column, y: Column) -> pd.DataFrame:
    """How often each value of one feature (rows) occurs in each class (columns).

    >>> frequency_table(["sun", "sun", "rain"], ["yes", "yes", "no"]).loc["sun"].tolist()
    [0, 2]
    """
    column, name = validation.to_array_preserving_types(feature), getattr(feature, "name", None)
    if column.ndim != 1 or not column.size:
        raise ValueError(f"Give one column with at least one row, not shape {column.shape}.")
    values, codes = categories.encode_column(column, name or "feature")
    classes, y_codes = validation.encode_labels(validation.to_target_array(y, len(column)))
    counts = _count_class_value_pairs(y_codes, codes, len(classes), len(values))
    table = pd.DataFrame(counts.T, index=values, columns=classes)
    return table.rename_axis(index=name, columns=getattr(y, "name", None))


def likelihood_table(feature: Column, y: Column, alpha: float = 0) -> pd.DataFrame:
    """P(value | class): the frequency table, smoothed by `alpha`, with columns that add up to 1.

    >>> likelihood_table(["sun", "sun", "rain"], ["yes", "yes", "no"], alpha=1)["yes"].tolist()
    [0.25, 0.75]
    """
    counts = frequency_table(feature, y)
    return pd.DataFrame(smooth(counts.T, alpha).T, counts.index, counts.columns)


def posterior(priors: Column, likelihoods: Column) -> Array:
    """Bayes' theorem: prior times likelihood, divided by the evidence.

    Both inputs and the result hold one number per class, matched by position.

    >>> posterior([4 / 14, 10 / 14], [2 / 4, 3 / 10])
    array([0.4, 0.6])
    """
    scores = np.asarray(priors) * np.asarray(likelihoods)
    evidence = scores.sum()
    if not evidence > 0:
        raise ValueError("No class scores above 0, so there is no posterior. Smooth the counts.")
    return scores / evidence


def smooth(counts: Table, alpha: float) -> Array:
    """Add alpha to every count, then divide by the new total.

    With K possible values that is (count + alpha) / (total + K alpha), along the last axis.

    >>> smooth([3, 1, 0], alpha=1) * 7
    array([4., 2., 1.])
    """
    _require_alpha(alpha)
    padded = _checked_counts(counts) + alpha
    padded[padded.sum(axis=-1) == 0] = 1  # with nothing counted at all, every value is as likely
    return padded / padded.sum(axis=-1, keepdims=True)


def _checked_counts(counts: Table) -> Array:
    counts = np.asarray(counts, dtype=float)
    if counts.ndim == 0 or not (counts >= 0).all():
        raise ValueError("Give a list with a count, 0 or more, for every value, such as [3, 1, 0].")
    return counts


class _NaiveBayes(ClassifierMixin, BaseEstimator):
    """What the variants share: the priors, and the way from log likelihoods to a prediction."""

    classes_: Array

    def _learn_priors(self, class_indices: Array) -> None:
        self.class_count_ = np.bincount(class_indices)
        self.class_prior_ = self.class_count_ / len(class_indices)

    def log_likelihood(self, X: Table) -> Array:
        """Σ log P(feature's value | class) over the features, with shape (rows, classes)."""
        raise NotImplementedError

    def log_scores(self, X: Table) -> Array:
        """The logarithm of prior times likelihoods, for each row and class."""
        return self.log_likelihood(X) + np.log(self.class_prior_)

    def predict_proba(self, X: Table) -> Array:
        """The posteriors, with one column per class in `classes_`."""
        scores = self.log_scores(X)
        self._require_possible(scores)
        return softmax(scores)

    def predict(self, X: Table) -> Array:
        """The class with the largest posterior. A tie goes to the first in `classes_`."""
        posteriors = self.predict_proba(X).round(12)  # so that rounding error cannot break a tie
        return self.classes_[posteriors.argmax(axis=1)]

    def _require_possible(self, log_scores: Array) -> None:
        if log_scores.min() > -np.inf:
            return
        impossible_rows = np.flatnonzero(np.isneginf(log_scores).all(axis=1))
        if impossible_rows.size:
            hint = "Use alpha above 0." if hasattr(self, "alpha") else "Check its values and units."
            raise ValueError(f"Row {impossible_rows[0]} has likelihood 0 in every class. {hint}")


class GaussianNB(_NaiveBayes):
    """For measurements: each feature follows a normal distribution within each class.

    `theta_` holds the means and `var_` the variances, with shape (classes, features).
    A column that never varied in training is no evidence, and is skipped.

    >>> GaussianNB().fit([[1], [3], [7], [9]], list("aabb")).predict_proba([[5]])
    array([[0.5, 0.5]])
    """

    def fit(self, X: Table, y: Column) -> Self:
        """Learn each feature's mean and variance within each class."""
        X, self.classes_, y = validation.training_data(self, X, y)
        self._learn_priors(y)
        moments = [_compute_column_moments(X, y == c) for c in range(len(self.classes_))]
        self.theta_, variances = map(np.array, zip(*moments, strict=True))
        # A column's whole variance is the part within the classes plus the part between them.
        shifts = self.theta_ - self.theta_[0]
        mean_deviations = shifts - self.class_prior_ @ shifts
        total_variance = self.class_prior_ @ (variances + mean_deviations**2)
        if not np.isfinite(total_variance).all():
            raise ValueError("X holds numbers too large to square. Use larger units.")
        self.var_ = variances + VARIANCE_FLOOR * total_variance
        self._varies = self.var_.min(axis=0) >= np.finfo(float).tiny
        return self

    def log_likelihood(self, X: Table) -> Array:
        """The log of each bell curve's height, added over the features."""
        X = validation.query_data(self, X)
        varies = self._varies  # marks the features to use: one that never varied is no evidence
        X = X[:, varies]
        totals = []
        for c in range(len(self.classes_)):
            mean, variance = self.theta_[c, varies], self.var_[c, varies]
            z_squared = (X - mean) ** 2 / variance
            log_heights = -0.5 * (z_squared + np.log(2 * np.pi * variance))
            totals.append(log_heights.sum(axis=1))
        return np.transpose(totals)  # a row per query, a column per class


class _DiscreteNB(_NaiveBayes):
    """Base class of the count-based variants. `alpha` is added to every count, and may be 0."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the measurements that scikit-learn tests with
        return tags


class MultinomialNB(_DiscreteNB):
    """For counts, such as words: every occurrence multiplies the score by P(word | class).

    `feature_log_prob_` holds log P(word | class), with shape (classes, words). X may be sparse.

    >>> MultinomialNB().fit([[2, 0], [0, 2]], ["ham", "spam"]).predict_proba([[600, 601]])
    array([[0.25, 0.75]])
    """

    def fit(self, X: Table, y: Column) -> Self:
        """Count each word within each class, and smooth the counts into likelihoods."""
        X, self.classes_, y = validation.training_data(self, X, y, sparse=True)
        _require_counts(X)
        self._learn_priors(y)
        self.feature_count_ = _sum_by_class(X, y)
        self.feature_log_prob_ = _log(smooth(self.feature_count_, self.alpha))
        return self

    def log_likelihood(self, X: Table) -> Array:
        """Σ count · log P(word | class) over the words."""
        counts = validation.query_data(self, X, sparse=True)
        _require_counts(counts)
        log_probabilities, never_seen = _replace_log_zero_with_zero(self.feature_log_prob_)
        total = counts @ log_probabilities.T
        if never_seen.any():
            total[counts @ never_seen.T > 0] = -np.inf
        return total

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


class BernoulliNB(_DiscreteNB):
    """For yes-or-no features: a value above 0 is present, and absence is evidence too.

    `feature_log_prob_` holds log P(present | class), shape (classes, features). X may be sparse.

    >>> BernoulliNB().fit([[1, 1], [1, 1], [1, 0], [1, 0]], list("aabb")).predict_proba([[1, 0]])
    array([[0.25, 0.75]])
    """

    def fit(self, X: Table, y: Column) -> Self:
        """Count the rows of each class that have each feature, and the rows that lack it."""
        X, self.classes_, y = validation.training_data(self, X, y, sparse=True)
        self._learn_priors(y)
        self.feature_count_ = _sum_by_class(_binarize(X), y)
        absent_count = self.class_count_[:, None] - self.feature_count_
        counts = np.stack([self.feature_count_, absent_count], axis=-1)
        log_probabilities = _log(smooth(counts, self.alpha))
        self.feature_log_prob_ = log_probabilities[..., 0]
        self._absent_log_prob = log_probabilities[..., 1]
        return self

    def log_likelihood(self, X: Table) -> Array:
        """Σ log P(present | class) over those present, plus Σ log P(absent | class)."""
        present = _binarize(validation.query_data(self, X, sparse=True))
        log_present, never_present = _replace_log_zero_with_zero(self.feature_log_prob_)
        log_absent, always_present = _replace_log_zero_with_zero(self._absent_log_prob)
        # Start as if all were absent and correct for those present, so sparse rows stay sparse.
        total = log_absent.sum(axis=1) + present @ (log_present - log_absent).T
        if never_present.any() or always_present.any():
            has_impossible_feature = present @ never_present.T > 0
            lacks_certain_feature = present @ always_present.T < always_present.sum(axis=1)
            total[has_impossible_feature | lacks_certain_feature] = -np.inf
        return total

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class CategoricalNB(_DiscreteNB):
    """For categories, as text or numbers: one likelihood table per feature.

    Feature j has the values `categories_[j]`, and `feature_log_prob_[j]` has shape
    (classes, values). A value that `fit` never saw is no evidence, and is skipped.

    >>> CategoricalNB().fit([["red"], ["green"]], ["ripe", "unripe"]).predict([["red"]]).tolist()
    ['ripe']
    """

    def fit(self, X: Table, y: Column) -> Self:
        """Count each value of each feature within each class, and smooth the counts."""
        table = categories.to_category_table(X)
        columns = categories.encode_columns(table)
        self.classes_, y = validation.encode_labels(validation.to_target_array(y, len(table)))
        self._learn_priors(y)
        self.categories_ = [values for values, _ in columns]
        count_tables = [
            _count_class_value_pairs(y, codes, len(self.classes_), len(values))
            for values, codes in columns
        ]
        self.feature_log_prob_ = [_log(smooth(counts, self.alpha)) for counts in count_tables]
        validation.store_feature_metadata(self, X, table)
        return self

    def log_likelihood(self, X: Table) -> Array:
        """Look each value up in its feature's table, and add the logs."""
        validation.require_fitted(self)
        validation.require_training_column_names(self, X)
        table = categories.to_category_table(X)
        validation.require_training_column_count(self, table)
        total = np.zeros((len(table), len(self.classes_)))
        no_evidence = np.zeros(len(self.classes_))
        for j, (values, codes) in enumerate(categories.encode_columns(table)):
            log_prob_by_value = dict(
                zip(self.categories_[j], self.feature_log_prob_[j].T, strict=True)
            )
            log_probabilities = np.array(
                [log_prob_by_value.get(value, no_evidence) for value in values]
            )
            total += log_probabilities.take(codes, axis=0)
        return total

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _count_class_value_pairs(
    class_indices: Array, value_indices: Array, n_classes: int, n_values: int
) -> Array:
    """How many rows have each class and value, with shape (classes, values)."""
    return np.bincount(
        class_indices * n_values + value_indices, minlength=n_classes * n_values
    ).reshape(n_classes, -1)


def _sum_by_class(X: Table, class_indices: Array) -> Array:
    """Column totals over each class's rows, with shape (classes, columns). X may be sparse."""
    membership = np.zeros((len(class_indices), class_indices.max() + 1))
    membership[np.arange(len(class_indices)), class_indices] = 1
    return np.ascontiguousarray((X.T @ membership).T)


class _ColumnMoments(NamedTuple):
    means: Array
    variances: Array


def _compute_column_moments(X: Array, row_mask: Array) -> _ColumnMoments:
    """Measure from the first selected row, so that a constant column's variance is exactly 0."""
    rows = X[row_mask]  # a copy, which is overwritten below
    origin, row_weights = rows[0].copy(), np.full(len(rows), 1 / len(rows))
    rows -= origin
    mean = row_weights @ rows
    rows -= mean
    rows *= rows
    return _ColumnMoments(origin + mean, row_weights @ rows)


def _binarize(X: Table) -> Table:
    """1 where a value is above 0, and 0 elsewhere. Sparse input stays sparse."""
    if not sparse.issparse(X):
        return (X > 0).astype(float)
    present = X.copy()
    present.sum_duplicates()
    present.data = (present.data > 0).astype(float)
    return present


def _log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):  # log 0 is -inf, which is the answer that we want
        return np.log(probabilities)


class _FiniteLogProbabilities(NamedTuple):
    values: Array
    is_zero_probability: Array


def _replace_log_zero_with_zero(log_probabilities: Array) -> _FiniteLogProbabilities:
    """Replace log 0 by 0, and return a mask of those entries too: 0 · log 0 would be NaN."""
    is_zero = log_probabilities == -np.inf
    return _FiniteLogProbabilities(np.where(is_zero, 0, log_probabilities), is_zero)


def _require_counts(X: Table) -> None:
    values = X.data if sparse.issparse(X) else X
    if values.min(initial=0) < 0:
        raise ValueError(
            "Negative values in data cannot be counts. "
            "Give MultinomialNB unscaled counts, or use GaussianNB for measurements."
        )


def _require_alpha(alpha: float) -> None:
    validation.require_positive("alpha", alpha, or_zero=True)
    if alpha == np.inf:
        raise ValueError("alpha must be finite. The usual choice is 1.")
