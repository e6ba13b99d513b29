"""Solve the problem of `smo` for one working set: rows whose block of K fits in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.linalg.lapack import dposv

from helpers.inputs.validation import Array

type PairStep = Callable[[int, int, float, Array, Array, Array, Array], float]

MIN_PAIR_STEPS = 60  # between two active-set steps
MAX_ACTIVE_SET_SIZE = 768  # weights updated together in an active-set step


class UpAndDownResiduals(NamedTuple):
    up: Array
    down: Array


def mask_residuals_at_bounds(
    residuals: Array, weights: Array, low: Array, high: Array
) -> UpAndDownResiduals:
    """Return residuals where a weight can increase (else -inf), and can decrease (else +inf)."""
    up_residuals = np.where(weights < high, residuals, -np.inf)
    down_residuals = np.where(weights > low, residuals, np.inf)
    return UpAndDownResiduals(up_residuals, down_residuals)


def find_free_row_indices(weights: Array, low: Array, high: Array) -> Array:
    """Return the indices of the *free* rows, whose weights lie strictly between their bounds."""
    return ((low < weights) & (weights < high)).nonzero()[0]


class WeightsAndStepCount(NamedTuple):
    weights: Array
    step_count: int


def solve_working_set(
    step: PairStep,
    K: Array,
    residuals: Array,
    weights: Array,
    low: Array,
    high: Array,
    tol: float,
    max_steps: int,
) -> WeightsAndStepCount:
    """Return the optimized weights of one working set, and the number of pair steps taken.

    Pair steps soon identify the free rows, but then converge slowly. So they alternate with
    active-set steps, which update all free weights at once and cost more the more there are.
    """
    step_count = 0
    while True:
        n_free = min(len(find_free_row_indices(weights, low, high)), MAX_ACTIVE_SET_SIZE)
        phase_steps = min(MIN_PAIR_STEPS + n_free**2 // 25, max_steps - step_count)
        residuals, weights, steps_taken = _take_pair_steps(
            step, K, residuals, weights, low, high, tol, phase_steps
        )
        step_count += steps_taken
        if steps_taken < phase_steps or step_count == max_steps:
            return WeightsAndStepCount(weights, step_count)
        if step_count > len(K) // 2:  # easy problems converge before this, without the extra cost
            new_weights = _compute_weights_after_active_set_step(K, residuals, weights, low, high)
            residuals = residuals - K @ (new_weights - weights)
            weights = new_weights


class _PairStepsResult(NamedTuple):
    residuals: Array
    weights: Array
    step_count: int


def _take_pair_steps(
    step: PairStep,
    K: Array,
    residuals: Array,
    weights: Array,
    low: Array,
    high: Array,
    tol: float,
    max_steps: int,
) -> _PairStepsResult:
    """Apply `step` to the maximal violating pair, up to `max_steps` times.

    Returns the new residuals and weights, and the number of steps taken.
    """
    row_count, step_count, weights = len(K), 0, weights.copy()
    up_residuals, down_residuals = mask_residuals_at_bounds(residuals, weights, low, high)
    # Scalar access is much faster through a memoryview than through the array.
    views: list[Any] = [
        array.data for array in (K, weights, low, high, up_residuals, down_residuals)
    ]
    K_view, weights_view, low_view, high_view, up_view, down_view = views
    while step_count < max_steps:
        i, j = int(up_residuals.argmax()), int(down_residuals.argmin())
        max_up, min_down = up_view[i], down_view[j]
        if max_up - min_down < tol:
            break
        amount = step(i, j, max_up - min_down, K_view, weights_view, low_view, high_view)
        down_view[i], up_view[j] = max_up, min_down
        # Snap a weight to its bound if it ends within rounding error of it.
        padded_amount = amount * (1 + 1e-12)
        if padded_amount >= high_view[i] - weights_view[i]:
            weights_view[i], up_view[i] = high_view[i], -np.inf
        else:
            weights_view[i] += amount
        if padded_amount >= weights_view[j] - low_view[j]:
            weights_view[j], down_view[j] = low_view[j], np.inf
        else:
            weights_view[j] -= amount
        difference = K[j] - K[i]
        daxpy(difference, up_residuals, row_count, amount)  # up_residuals += amount * difference
        daxpy(difference, down_residuals, row_count, amount)
        step_count += 1
    residuals = np.where(weights < high, up_residuals, down_residuals)
    return _PairStepsResult(residuals, weights, step_count)


def _compute_weights_after_active_set_step(
    K: Array, residuals: Array, weights: Array, low: Array, high: Array
) -> Array:
    """Move the free weights toward their optimum, fixing each one that reaches a bound.

    Returns the new weights. Linear kernels and unscaled features make K ill-conditioned, and
    pair steps alone then converge slowly.
    """
    free = find_free_row_indices(weights, low, high)[:MAX_ACTIVE_SET_SIZE]
    weights = weights.copy()
    block = K.take(free, 0).take(free, 1)
    free_residuals = residuals[free]
    while len(free) > 2:
        direction = _compute_newton_direction(block, free_residuals)
        residual_change = block @ direction
        descent_rate = free_residuals @ direction
        old_weights = weights[free]
        if not descent_rate > 0:
            break
        bounds = np.where(direction > 0, high[free], low[free])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            steps_to_bound = np.where(direction == 0, np.inf, (bounds - old_weights) / direction)
            step_size = min(descent_rate / abs(direction @ residual_change), steps_to_bound.min())
        hits_bound = steps_to_bound <= step_size * (1 + 1e-12)
        weights[free] = np.where(hits_bound, bounds, old_weights + step_size * direction)
        still_free = (~hits_bound).nonzero()[0]
        if len(still_free) == len(free):
            break
        free = free[still_free]
        free_residuals = (free_residuals - step_size * residual_change)[still_free]
        block = block.take(still_free, 0).take(still_free, 1)
    return weights


def _compute_newton_direction(K_block: Array, residuals: Array) -> Array:
    """Return the optimal change to some weights that keeps their sum, ignoring the bounds.

    `K_block` and `residuals` are restricted to those weights.
    """
    # The last weight balances the others, so solve for those alone.
    last_row_term = K_block[-1, :-1] - K_block[-1, -1] / 2
    hessian = K_block[:-1, :-1] - last_row_term
    hessian -= last_row_term[:, None]
    hessian.flat[:: len(K_block)] += 1e-14 * K_block.trace()  # it is often singular
    direction = residuals - residuals[-1]
    _, solution, failed = dposv(hessian.T, direction[:-1], lower=True, overwrite_a=True)
    direction[:-1] = 0 if failed else solution
    direction[-1] = -direction.sum()
    return direction
