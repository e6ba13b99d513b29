"""Find the weights that minimize a linear model's loss, quickly and in any units.

Features that are uncentered, unequal in scale or correlated make the loss ill-conditioned, which
slows gradient methods. So the optimizer works in preconditioned coordinates, in which the Hessian
is close to the identity. The loss, and therefore the solution, is the same.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.sparsefuncs import mean_variance_axis

from helpers.inputs.validation import Array
from helpers.solvers.threads import limit_to_one_thread

type LossAndGradient = Callable[..., tuple[float, Array, Any]]

TYPICAL_CURVATURE = 0.05  # p(1 - p), averaged over the rows, for a model that fits fairly well
MAX_WHITENED_COLUMNS = 200  # with more columns, whitening costs more than it saves


class _Preconditioner(NamedTuple):
    """A linear map from the optimizer's coordinates to weights, and its transpose."""

    apply: Callable[[Array], Array]
    apply_transposed: Callable[[Array], Array]


class LinearSolution(NamedTuple):
    w: Array
    b: Array
    iteration_count: int


def minimize_linear_loss(
    loss_and_gradient: LossAndGradient,
    X: Array,
    y: Array,
    penalty: float,
    *,
    tol: float,
    max_iter: int,
) -> LinearSolution:
    """Return the w and b that minimize `loss_and_gradient`, and the number of iterations."""
    if sparse.issparse(X):  # centering would make X dense, so b compensates for the means
        shift = np.zeros(X.shape[1])
        means, variances = mean_variance_axis(X, axis=0)
        preconditioner = _build_diagonal_preconditioner(variances, penalty)
    else:
        X, shift = _center_columns(X)
        means = np.zeros(X.shape[1])
        preconditioner = _build_whitening_preconditioner(X, penalty)
    shape = (X.shape[1] + 1, *y.shape[1:])
    intercept_scale = TYPICAL_CURVATURE**-0.5

    def to_model_parameters(coordinates: Array) -> tuple[Array, Array]:
        coordinates = coordinates.reshape(shape)
        w = preconditioner.apply(coordinates[:-1])
        return w, intercept_scale * coordinates[-1] - means @ w

    def evaluate_objective(coordinates: Array) -> tuple[float, Array]:
        loss, w_gradient, b_gradient = loss_and_gradient(
            *to_model_parameters(coordinates), X, y, penalty
        )
        gradient = np.empty(shape)
        gradient[:-1] = preconditioner.apply_transposed(
            w_gradient - np.multiply.outer(means, b_gradient)
        )
        gradient[-1] = intercept_scale * b_gradient
        return loss, gradient.ravel()

    start = np.zeros(shape)
    start[-1] = _compute_initial_intercepts(y) / intercept_scale
    # With many weights, a long L-BFGS history costs more than the iterations that it saves.
    history_size = 10 if start.size < 5000 else 3
    options = {"gtol": tol, "ftol": 1e-15, "maxiter": max_iter, "maxls": 50, "maxcor": history_size}
    with limit_to_one_thread():
        result = minimize(
            evaluate_objective, start.ravel(), jac=True, method="L-BFGS-B", options=options
        )
    # The optimizer also stops at the limit of floating-point precision, which is not a failure.
    if result.status == 1 or np.abs(result.jac).max() > max(tol, 1e-5):
        warnings.warn(
            f"The weights had not settled after {result.nit} steps. "
            "Raise max_iter, scale the features, or lower C.",
            ConvergenceWarning,
            stacklevel=3,
        )
    w, b = to_model_parameters(result.x)
    return LinearSolution(w, b - shift @ w, int(result.nit))


def _compute_initial_intercepts(y: Array) -> Any:
    """Return the b that predicts the class frequencies while all weights are 0."""
    class_frequencies = y.mean(axis=0)
    if y.ndim == 1:
        return logit(class_frequencies)
    return np.log(class_frequencies) - np.log(class_frequencies).mean()


class _CenteredColumns(NamedTuple):
    X_centered: Array
    original_means: Array


def _center_columns(X: Array) -> _CenteredColumns:
    """Return a copy of X in which each column's mean is 0, and the original means."""
    centered = X - X[0]  # makes a constant column exactly 0, which a rounded mean would not
    means = np.ones(len(X)) @ centered / len(X)
    centered -= means
    return _CenteredColumns(centered, X[0] + means)


def _compute_weight_scales(variances: Array, penalty: float) -> Array:
    """Return 1 / √(estimated curvature of the loss) for each weight."""
    curvatures = TYPICAL_CURVATURE * variances + penalty
    return 1 / np.sqrt(np.where(variances > 0, curvatures, np.inf))


def _build_diagonal_preconditioner(variances: Array, penalty: float) -> _Preconditioner:
    """Return a preconditioner that scales each weight separately."""
    scales = _compute_weight_scales(variances, penalty)

    def scale(values: Array) -> Array:
        return (values.T * scales).T

    return _Preconditioner(apply=scale, apply_transposed=scale)


def _build_whitening_preconditioner(X_centered: Array, penalty: float) -> _Preconditioner:
    """Return a preconditioner that also decorrelates the columns, if they are few enough."""
    n_rows, n_columns = X_centered.shape
    if n_columns > min(MAX_WHITENED_COLUMNS, n_rows):
        variances = np.einsum("ij,ij->j", X_centered, X_centered) / n_rows
        return _build_diagonal_preconditioner(variances, penalty)
    covariance = X_centered.T @ X_centered / n_rows
    scales = _compute_weight_scales(covariance.diagonal(), penalty)
    hessian = TYPICAL_CURVATURE * covariance * np.outer(scales, scales)
    np.fill_diagonal(hessian, 1 + 1e-8)  # just over 1, in case some columns are copies of others
    matrix = scales[:, None] * np.linalg.inv(np.linalg.cholesky(hessian)).T
    return _Preconditioner(
        apply=lambda values: matrix @ values, apply_transposed=lambda values: matrix.T @ values
    )
