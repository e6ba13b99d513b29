"""Support vector machines: the boundary with the widest margin, straight or bent by a kernel."""

import warnings
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches

from helpers.inputs import validation
from helpers.inputs.validation import Array, Column, Table
from helpers.solvers import smo
from helpers.solvers.threads import limit_to_one_thread
from helpers.solvers.tiles import multiply_kernel_in_tiles, squared_distances


def decision_function(X: Table, w: Column, b: float | Array) -> Array:
    """The score w·x + b of each row x.

    X has shape (n, d), w has shape (d,), and the result has shape (n,).

    >>> decision_function([[3, 4], [0, 0]], w=[3, 4], b=-10)
    array([ 15., -10.])
    """
    return np.asarray(X, dtype=float) @ np.asarray(w, dtype=float) + b


def margin_width(w: Column) -> float:
    """The distance 2 / ‖w‖ between the scores -1 and +1.

    >>> margin_width([3, 4])
    0.4
    """
    return float(2 / np.linalg.norm(w))


def hinge_loss(y: Column, scores: Column) -> Array:
    """Each row's loss max(0, 1 - y × score), where y is -1 or +1.

    >>> hinge_loss([1, 1, -1], [2, 0.25, 0.5])
    array([0.  , 0.75, 1.5 ])
    """
    y, scores = _signs_and_scores(y, scores)
    return np.maximum(0, 1 - y * scores)


def linear_kernel(A: Table, B: Table) -> Array:
    """The dot product a·b of every row a of A with every row b of B.

    Like every kernel here, it turns shapes (n, d) and (m, d) into (n, m).

    >>> linear_kernel([[1, 2]], [[3, 4]])
    array([[11.]])
    """
    return np.asarray(A, dtype=float) @ np.asarray(B, dtype=float).T


def polynomial_kernel(A: Table, B: Table, gamma: float, degree: int, coef0: float = 0) -> Array:
    """(gamma × a·b + coef0) to the power `degree`, for every pair of rows.

    >>> polynomial_kernel([[1, 2]], [[3, 4]], gamma=1, degree=2)
    array([[121.]])
    """
    base = gamma * linear_kernel(A, B) + coef0
    power = np.ones_like(base)
    for _ in range(degree):  # many times faster than base**degree
        power *= base
    return power


def rbf_kernel(A: Table, B: Table, gamma: float) -> Array:
    """The similarity exp(-gamma × distance²) of every row of A to every row of B.

    >>> rbf_kernel([[0, 0]], [[0, 0], [1, 1]], gamma=0.5).round(3)
    array([[1.   , 0.368]])
    """
    return np.exp(-gamma * squared_distances(A, B))


def smo_step(
    i: int, j: int, gap: float, K: Array, weights: Array, low: Array, high: Array
) -> float:
    """How much weight to move from row j to row i, whose residual is higher by `gap`.

    A residual is a row's target minus its score. K, of shape (n, n), holds the kernel's value for
    every pair of rows. Each of the n weights must stay between its `low` and its `high`.

    >>> K, low, high = linear_kernel([[0], [2]], [[0], [2]]), np.array([-1, 0]), np.array([0, 1])
    >>> float(smo_step(1, 0, 2, K, np.zeros(2), low, high))
    0.5
    """
    # Each unit of weight that moves closes the gap by this much.
    curvature = K[i, i] + K[j, j] - 2 * K[i, j]
    # Neither weight may pass its limit.
    room = min(high[i] - weights[i], weights[j] - low[j])
    if curvature * room <= gap:
        return room  # go as far as the limits allow
    return gap / curvature  # close the gap exactly


class Boundary(NamedTuple):
    """One fitted decision boundary."""

    weights: Array  # one for each row: 0 unless the row is a support vector
    w: Array  # one for each feature, if the kernel is linear
    b: float
    step_count: int


class _SVMBase(BaseEstimator):
    """Base class of the classifier and the regressor: the kernel, and the call to the solver."""

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        *,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter

    @property
    def coef_(self) -> Array:
        """The weights w of a linear SVM, with one row per boundary."""
        validation.require_fitted(self)
        if self.kernel != "linear":
            raise AttributeError('Only kernel="linear" has coef_, a weight for each feature.')
        return self._w

    def _validate_parameters_and_set_gamma(self, X: Array) -> None:
        """Validate the hyperparameters, and set `gamma_` from X."""
        validation.require_choice("kernel", self.kernel, ("linear", "poly", "rbf"))
        validation.require_positive("C", self.C)
        validation.require_positive("tol", self.tol)
        validation.require_positive("coef0", self.coef0, or_zero=True)
        validation.require_whole("degree", self.degree, at_least=0)
        if self.max_iter != -1:
            validation.require_whole("max_iter", self.max_iter)
        if isinstance(self.gamma, str):
            validation.require_choice("gamma, if not a number,", self.gamma, ("scale", "auto"))
            variance = X.var() if self.gamma == "scale" else 1
            self.gamma_ = float(1 / (X.shape[1] * variance)) if variance else 1.0
        else:
            validation.require_positive("gamma", self.gamma, or_zero=True)
            self.gamma_ = float(self.gamma)
        if np.isinf([self.C, self.gamma_]).any():
            raise ValueError("C and gamma must be finite. For a hard margin, try C=1e6.")

    def _compute_kernel(self, A: Array, B: Array) -> Array:
        if self.kernel == "linear":
            return linear_kernel(A, B)
        if self.kernel == "poly":
            return polynomial_kernel(A, B, self.gamma_, self.degree, self.coef0)
        return rbf_kernel(A, B, self.gamma_)

    def _multiply_kernel_by_weights(self, A: Array, B: Array, weights: Array) -> Array:
        """For each row a of A, the sum over the rows b of B of weight × kernel(a, b)."""
        if self.kernel == "linear":
            return A @ (B.T @ weights)
        return multiply_kernel_in_tiles(self._compute_kernel, A, B, weights)

    def _solve(self, X: Array, targets: Array, signs: Array) -> Boundary:
        """Find one boundary, by repeating `smo_step`.

        Each target gets a weight of the given sign. A row with two targets gets their sum.
        """
        # Shifting the rows changes only a linear SVM's b, and stops large offsets from canceling.
        center = X.mean(axis=0) if self.kernel == "linear" else np.zeros(X.shape[1])
        X, signed_C = X - center, signs * float(self.C)
        bounds = np.minimum(signed_C, 0), np.maximum(signed_C, 0)
        max_steps = 50_000 + 50 * len(targets) if self.max_iter == -1 else self.max_iter
        solver = smo.SMOSolver(
            smo_step,
            self._compute_kernel,
            self._multiply_kernel_by_weights,
            X,
            targets,
            bounds,
            max_steps,
        )
        weights, b, step_count, converged = solver.solve(self.tol)
        if not converged:
            warnings.warn(
                f"The SVM was not solved after {step_count:,} steps, so its predictions may be "
                "poor. Scale the features with StandardScaler. If they are scaled, lower C or "
                "raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        weights = weights.reshape(-1, len(X)).sum(axis=0)
        w = weights @ X
        return Boundary(weights, w, b - w @ center, step_count)


class SVMClassifier(ClassifierMixin, _SVMBase):
    """Minimize ½‖w‖² + C × (total hinge loss), in the space that the kernel stands for.

    With more than two classes, every pair of classes gets a boundary and a vote (one-vs-one).
    The fitted attributes are laid out like those of scikit-learn's `SVC`, but a tied vote goes to
    the class with the higher scores, and `max_iter=-1` means 50,000 steps plus 50 per row.

    >>> model = SVMClassifier(kernel="linear").fit([[0], [1], [5]], ["a", "a", "b"])
    >>> model.coef_, model.intercept_, model.support_
    (array([[0.5]]), array([-1.5]), array([1, 2]))
    """

    @limit_to_one_thread()
    def fit(self, X: Table, y: Column) -> Self:
        """Find one boundary for each pair of classes."""
        X, y = self._check_and_number_classes(X, y)  # y now holds 0, 1, 2, ...
        boundaries = []
        for negative, positive in combinations(range(len(self.classes_)), 2):
            in_pair = (y == negative) | (y == positive)
            signs = np.where(y[in_pair] == positive, 1, -1)
            boundaries.append(self._solve(X[in_pair], targets=signs, signs=signs))
        self._keep_support_vectors(X, y, boundaries)
        return self

    def decision_function(self, X: Table) -> Array:
        """With two classes, each row's score: above 0 means the second class in `classes_`.

        With more, one column per class: its votes, plus a fraction that breaks ties.
        """
        X = validation.query_data(self, X)
        if len(self.classes_) == 2:
            return self._compute_pair_scores(X)[:, 0]
        batch_size = 1 + 500_000 // len(self._pairs)  # bounds the memory when pairs are many
        batches = gen_batches(len(X), batch_size)
        return np.vstack(
            [
                self._count_votes_with_tie_breaker(self._compute_pair_scores(X[batch]))
                for batch in batches
            ]
        )

    def predict(self, X: Table) -> Array:
        """The class on whose side each row falls, or the class that wins the most pairs."""
        scores = self.decision_function(X)
        winners = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[winners]

    def _check_and_number_classes(self, X: Table, y: Column) -> tuple[Array, Array]:
        X, classes, y = validation.training_data(self, X, y)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes[0]}. A boundary needs two or more.")
        self._validate_parameters_and_set_gamma(X)
        self.classes_ = classes
        return X, y

    def _keep_support_vectors(self, X: Array, y: Array, boundaries: list[Boundary]) -> None:
        """Store the boundaries in the layout of scikit-learn's `SVC`."""
        n_classes = len(self.classes_)
        self._pairs = np.array(list(combinations(range(n_classes), 2)))
        # With more than two classes, that layout counts the first of each pair as positive.
        sign = 1 if n_classes == 2 else -1
        self._w = sign * np.array([boundary.w for boundary in boundaries])
        self.intercept_ = sign * np.array([boundary.b for boundary in boundaries])
        self.n_iter_ = np.array([boundary.step_count for boundary in boundaries])
        # Each row has one weight against each of the other classes.
        weights = np.zeros((n_classes - 1, len(X)))
        for (first, second), boundary in zip(self._pairs, boundaries, strict=True):
            rows = np.flatnonzero((y == first) | (y == second))
            other_class = np.where(y[rows] == first, second - 1, first)
            weights[other_class, rows] = sign * boundary.weights
        support = np.flatnonzero(weights.any(axis=0))
        self.support_ = support[np.argsort(y[support], kind="stable")]
        self.n_support_ = np.bincount(y[support], minlength=n_classes)
        self.support_vectors_, self.dual_coef_ = X[self.support_], weights[:, self.support_]

    def _compute_pair_scores(self, X: Array) -> Array:
        """Return one column of scores for each pair of classes."""
        if self.kernel == "linear":
            return decision_function(X, self.coef_.T, self.intercept_)
        vectors, weights = self.support_vectors_, self.dual_coef_.T
        scores = np.tile(self.intercept_, (len(X), 1))
        for class_index, end in enumerate(self.n_support_.cumsum()):
            class_vectors = slice(end - self.n_support_[class_index], end)
            class_pairs = (self._pairs == class_index).any(axis=1)
            scores[:, class_pairs] += self._multiply_kernel_by_weights(
                X, vectors[class_vectors], weights[class_vectors]
            )
        return scores

    def _count_votes_with_tie_breaker(self, pair_scores: Array) -> Array:
        """Return each class's one-vs-one votes, plus a tie-breaking fraction of its total score."""
        first, second = np.eye(len(self.classes_))[self._pairs.T]
        votes = (pair_scores >= 0) @ first + (pair_scores < 0) @ second
        totals = pair_scores @ (first - second)
        return votes + totals / (3 * (np.abs(totals) + 1))  # too small to outweigh a vote


class SVMRegressor(RegressorMixin, _SVMBase):
    """Minimize ½‖w‖² + C × Σ max(0, |error| - epsilon): errors within epsilon are free.

    >>> model = SVMRegressor(kernel="linear", epsilon=1).fit([[0], [4]], [0, 6])
    >>> model.predict([[0], [4]])
    array([1., 5.])
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        *,
        epsilon: float = 0.1,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        super().__init__(C, kernel, gamma, degree, coef0=coef0, tol=tol, max_iter=max_iter)
        self.epsilon = epsilon

    @limit_to_one_thread()
    def fit(self, X: Table, y: Column) -> Self:
        """Find the support vectors: the rows on or outside the tube of half-width epsilon."""
        X_original = X
        X, y = validation.to_regression_arrays(X, y)
        validation.store_feature_metadata(self, X_original, X)
        self._validate_parameters_and_set_gamma(X)
        validation.require_positive("epsilon", self.epsilon, or_zero=True)
        if np.isinf(self.epsilon):
            raise ValueError("epsilon must be finite: it is the size of error to ignore.")
        # Each row has two targets: one to pull the curve up, and one to pull it down.
        signs = np.repeat([1.0, -1.0], len(X))
        targets = np.tile(y, 2) - signs * self.epsilon
        weights, w, b, self.n_iter_ = self._solve(X, targets, signs)
        self._w = w[None]
        self.intercept_ = np.array([b])
        self.support_ = np.flatnonzero(weights)
        self.support_vectors_, self.dual_coef_ = X[self.support_], weights[None, self.support_]
        return self

    def predict(self, X: Table) -> Array:
        """The predicted target of each row."""
        X = validation.query_data(self, X)
        if self.kernel == "linear":
            return decision_function(X, self.coef_[0], self.intercept_)
        return (
            self._multiply_kernel_by_weights(X, self.support_vectors_, self.dual_coef_[0])
            + self.intercept_
        )


def _signs_and_scores(y: Column, scores: Column) -> tuple[Array, Array]:
    y, scores = np.asarray(y), np.asarray(scores, dtype=float)
    if y.dtype.kind not in "iuf" or (np.abs(y) != 1).any():
        raise ValueError("y must hold -1 and +1. Convert it with np.where(y == positive, 1, -1).")
    if y.shape != scores.shape:
        raise ValueError(f"y has shape {y.shape} but scores has {scores.shape}. They must match.")
    if not np.isfinite(scores).all():
        raise ValueError("A score is missing (NaN) or infinite, so it has no loss.")
    return y, scores
