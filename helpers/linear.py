"""Two ways to find a score w·x + b: logistic regression and linear discriminant analysis."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags

from helpers.inputs.validation import (
    Array,
    Column,
    Table,
    query_data,
    require_positive,
    require_whole,
    training_data,
)
from helpers.probability import EPSILON, mean_log_loss, softmax
from helpers.solvers.optimize import minimize_linear_loss

VARIANCE_FLOOR = 1e-10  # as a share of each column's variance, so that units don't matter


def sigmoid(scores: Any) -> Any:
    """1 / (1 + exp(-score)), for a number or a whole array, however large.

    >>> sigmoid([0, np.log(3), -1000]).round(2)
    array([0.5 , 0.75, 0.  ])
    """
    with np.errstate(over="ignore"):  # 1 / infinity is 0, which is the right answer
        return 1 / (1 + np.exp(-np.asarray(scores, dtype=float)))


def loss_and_gradient(
    w: Array, b: Any, X: Array, y: Array, penalty: float = 0
) -> tuple[float, Array, Any]:
    """The penalized log loss, its slopes for w, and its slope for b.

    The loss is the mean log loss plus penalty · Σw² / 2. X is (rows, features). With two
    classes, y is (rows,) of 0 and 1, w is (features,) and b is a number. With more, y has one 0/1
    column for each class, and so w is (features, classes) and b is (classes,).

    >>> loss, w_slopes, b_slope = loss_and_gradient(np.zeros(1), 0, np.array([[2]]), np.ones(1))
    >>> print(round(loss, 3), w_slopes, b_slope)
    0.693 [-1.] -0.5
    """
    scores = X @ w + b
    p = sigmoid(scores) if y.ndim == 1 else softmax(scores)
    errors = (p - y) / len(y)
    loss = unclipped_log_loss(scores, p, y) + penalty * np.sum(w**2) / 2
    return loss, X.T @ errors + penalty * w, errors.sum(axis=0)


def unclipped_log_loss(scores: Array, probabilities: Array, y: Array) -> float:
    """The log loss, which an optimizer must see rise even where a probability rounds to 0."""
    # A row's loss is that of its likeliest class, plus how far the true class's score trails.
    if y.ndim == 1:
        max_probability, score_deficit = (
            np.maximum(probabilities, 1 - probabilities),
            np.maximum(scores, 0) - y * scores,
        )
    else:
        true_class_probability = np.einsum("ij,ij->i", probabilities, y)
        if true_class_probability.min() >= EPSILON:  # nothing to clip
            return mean_log_loss(true_class_probability)
        max_probability = probabilities.max(axis=1)
        score_deficit = scores.max(axis=1) - (y * scores).sum(axis=1)
    return mean_log_loss(max_probability) + float(score_deficit.mean())


class _OneHotTrainingData(NamedTuple):
    X: Array
    y_one_hot: Array


class _LinearClassifier(ClassifierMixin, BaseEstimator):
    """Predicts from `coef_` and `intercept_`: one row for two classes, else one row per class."""

    classes_: Array
    coef_: Array
    intercept_: Array
    _accepts_sparse = False

    def decision_function(self, X: Table) -> Array:
        """The scores w·x + b: (rows,) log odds of `classes_[1]`, or else (rows, classes)."""
        X = query_data(self, X, sparse=self._accepts_sparse)
        scores: Array = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Table) -> Array:
        """Each class's probability, in the order of `classes_`."""
        scores = self.decision_function(X)
        if len(self.classes_) == 2:
            return np.column_stack([sigmoid(-scores), sigmoid(scores)])
        return softmax(scores)

    def predict(self, X: Table) -> Array:
        """The most probable class. In a tie, the first of `classes_`."""
        scores = self.decision_function(X)
        winners = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[winners]

    def _read(self, X: Table, y: Column) -> _OneHotTrainingData:
        """Set `classes_`; return X as floats and y as one 0/1 column for each class."""
        X, classes, codes = training_data(self, X, y, sparse=self._accepts_sparse)
        if len(classes) == 1:
            raise ValueError(
                f"y holds only one class, {classes.tolist()[0]!r}. A boundary needs rows of two."
            )
        self.classes_ = classes
        one_hot = (codes == np.arange(len(classes))[:, None]).T
        return _OneHotTrainingData(X, one_hot.astype(float))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags


class LogisticRegression(_LinearClassifier):
    """The linear scores whose probabilities have the least log loss, with small weights preferred.

    Minimizes mean log loss + Σw² / (2 · C · rows), as scikit-learn does; `C=np.inf` means no
    penalty. It stops when no partial derivative exceeds `tol`, measured on rescaled features, or
    warns after `max_iter` steps. X may be sparse.

    >>> model = LogisticRegression(C=np.inf).fit([[0]] * 2 + [[1]] * 4, list("ababbb"))
    >>> model.predict_proba([[0], [1]]).round(2)
    array([[0.5 , 0.5 ],
           [0.25, 0.75]])
    """

    _accepts_sparse = True

    def __init__(self, C: float = 1.0, *, tol: float = 1e-5, max_iter: int = 1000) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Table, y: Column) -> Self:
        """Walk downhill on the loss, starting from weights of 0."""
        require_positive("C", self.C)
        require_positive("tol", self.tol)
        require_whole("max_iter", self.max_iter)
        X, members = self._read(X, y)
        targets = members[:, 1] if len(self.classes_) == 2 else members
        penalty = 1 / (self.C * len(targets))
        w, b, self.n_iter_ = minimize_linear_loss(
            loss_and_gradient, X, targets, penalty, tol=self.tol, max_iter=self.max_iter
        )
        self.coef_, self.intercept_ = np.atleast_2d(w.T), np.atleast_1d(b)
        return self


def class_statistics(X: Array, members: Array) -> tuple[Array, Array, Array]:
    """Each class's prior and mean, and the covariance that the classes share.

    X is (rows, features), and `members` has one 0/1 column for each class. The results are
    (classes,), (classes, features) and (features, features).

    >>> class_statistics(np.array([[1], [3], [7], [9]]), np.eye(2)[[0, 0, 1, 1]])[2]
    array([[1.]])
    """
    counts = members.sum(axis=0)
    means = members.T @ X / counts[:, None]
    deviations = X - members @ means  # each row, minus the mean of its own class
    covariance = deviations.T @ deviations / len(X)
    return counts / len(X), means, covariance


def discriminants(priors: Array, means: Array, covariance: Array) -> tuple[Array, Array]:
    """Each class's weights w and intercept b, from Bayes' theorem.

    w = covariance⁻¹ · mean, shaped (classes, features), and b = log(prior) - w · mean / 2.

    >>> discriminants(np.array([0.5, 0.5]), np.array([[2], [8]]), np.array([[2]]))[0]
    array([[1.],
           [4.]])
    """
    w = np.linalg.solve(covariance, means.T).T  # "divide" each mean by the covariance
    b = np.log(priors) - np.sum(w * means, axis=1) / 2
    return w, b


def compute_discriminant_directions(priors: Array, means: Array, covariance: Array) -> Array:
    """Return, as columns, the directions that best separate the classes, the best one first.

    `means` are measured from the overall mean. Along each direction, the pooled variance is 1.
    """
    cholesky_factor = np.linalg.cholesky(covariance)
    whitened_means = np.linalg.solve(
        cholesky_factor, means.T
    )  # where the covariance is the identity
    axes = np.linalg.svd(whitened_means * np.sqrt(priors), full_matrices=False)[0]
    axes = axes[:, : len(priors) - 1]
    # A direction's sign is arbitrary. Fix it, so that every computer draws the same picture.
    projected_means = whitened_means.T @ axes
    first_nonzero = (np.abs(projected_means) > 1e-6).argmax(axis=0)
    axes = np.where(projected_means[first_nonzero, np.arange(axes.shape[1])] > 0, -axes, axes)
    return np.linalg.solve(cholesky_factor.T, axes)


class LDA(TransformerMixin, _LinearClassifier):
    """Linear discriminant analysis: one normal distribution per class, with a pooled covariance.

    `fit` learns `priors_`, `means_` and the pooled `covariance_`. `transform` projects rows onto
    the `n_components` directions that best separate the classes; by default all of them, which
    is one fewer than the classes and no more than the features.

    >>> LDA().fit([[1], [3], [7], [9]], list("aabb")).decision_function([[5], [6]]).round(2)
    array([0., 6.])
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Table, y: Column) -> Self:
        """Estimate the class distributions, and convert them to linear scores."""
        X, one_hot = self._read(X, y)
        self._validate_n_components()
        origin = X[0]  # measuring from a real row keeps constant columns exactly 0
        self.priors_, means, self.covariance_ = class_statistics(X - origin, one_hot)
        overall_mean = self.priors_ @ means
        self.means_, self.center_ = origin + means, origin + overall_mean
        means = means - overall_mean

        # Work in standard deviations, and let no direction have a variance of exactly 0.
        std = np.sqrt(self.covariance_.diagonal() + self.priors_ @ means**2)
        std[std == 0] = 1
        covariance = self.covariance_ / np.outer(std, std)
        covariance += VARIANCE_FLOOR * np.eye(len(std))
        w, b = discriminants(self.priors_, means / std, covariance)
        if len(self.classes_) == 2:
            w, b = w[1:] - w[:1], b[1:] - b[:1]
        self.coef_ = w / std
        self.intercept_ = b - self.coef_ @ self.center_
        directions = compute_discriminant_directions(self.priors_, means / std, covariance)
        self.scalings_ = directions[:, : self.n_components] / std[:, None]
        return self

    def transform(self, X: Table) -> Array:
        """Each row's position along the separating directions: (rows, n_components)."""
        projected: Array = (query_data(self, X) - self.center_) @ self.scalings_
        return projected

    def _validate_n_components(self) -> None:
        if self.n_components is None:
            return
        require_whole("n_components", self.n_components)
        max_components = min(len(self.classes_) - 1, self.n_features_in_)
        if self.n_components > max_components:
            raise ValueError(
                f"n_components={self.n_components} is too many: {len(self.classes_)} classes and "
                f"{self.n_features_in_} feature(s) allow at most {max_components}."
            )
