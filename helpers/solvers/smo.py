"""The solver behind `helpers.svm`: sequential minimal optimization (SMO).

Classification and regression both come down to one problem. Give each row a signed weight β, and

    minimize  ½ βᵀKβ - targetsᵀβ   with  low ≤ β ≤ high  and  Σβ = 0,

where K holds the kernel's value for every pair of rows. A row's *residual* is targets - Kβ. Moving
weight from a row with a low residual to one with a high residual helps, and the weights are optimal
when the bounds allow no such move (the KKT conditions). K is only computed a block at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from helpers.inputs.validation import Array
from helpers.solvers.tiles import Kernel, compute_gram_matrix
from helpers.solvers.working_set import (
    PairStep,
    find_free_row_indices,
    mask_residuals_at_bounds,
    solve_working_set,
)

type KernelProduct = Callable[[Array, Array, Array], Array]

# A working set is the rows that are optimized together while all other weights stay fixed.
MIN_WORKING_SET_SIZE = 256
MAX_WORKING_SET_SIZE = 1536


class Solution(NamedTuple):
    weights: Array
    intercept: float
    step_count: int
    converged: bool


class _ResidualExtremes(NamedTuple):
    max_up: float
    min_down: float


class SMOSolver:
    """Repeats `step`, which is `helpers.svm.smo_step`, on well-chosen pairs of rows.

    `multiply_kernel(A, B, weights)` must equal `kernel(A, B) @ weights`.
    If there are more targets than rows, the rows of X repeat.
    """

    def __init__(
        self,
        step: PairStep,
        kernel: Kernel,
        multiply_kernel: KernelProduct,
        X: Array,
        targets: Array,
        bounds: tuple[Array, Array],
        max_steps: int,
    ) -> None:
        self.step = step
        self.kernel = kernel
        self.multiply_kernel = multiply_kernel
        self.X = X
        self.targets = targets
        self.low, self.high = bounds
        self.max_steps = max_steps
        self.weights = np.zeros(len(targets))
        self.residuals = targets.astype(float)
        self.step_count = 0
        self.max_kernel_value = 0.0  # so far
        self.max_abs_weight = 0.0  # so far: its rounding error persists in the residuals

    def solve(self, tol: float) -> Solution:
        """Find weights at which no pair of rows violates the KKT conditions by `tol` or more."""
        max_up, min_down = self._optimize_rows(np.arange(len(self.targets)), tol)
        free = find_free_row_indices(self.weights, self.low, self.high)
        intercept = self.residuals[free].mean() if len(free) else (max_up + min_down) / 2
        # Huge kernel values leave residuals that are mostly rounding, so a small gap means nothing.
        rounding_error = np.finfo(float).eps * self.max_kernel_value * self.max_abs_weight
        max_rounding_error = max(tol, 1e-3 * np.abs(self.targets).max())
        converged = max_up - min_down < tol and rounding_error <= max_rounding_error
        return Solution(self.weights, float(intercept), self.step_count, bool(converged))

    def _optimize_rows(self, rows: Array, tol: float) -> _ResidualExtremes:
        """Optimize `rows`, one working set at a time. Other rows' residuals become stale.

        Returns the highest residual among rows whose weight can increase, and the lowest among
        rows whose weight can decrease.
        """
        low, high = self.low[rows], self.high[rows]
        while True:
            old_weights = self.weights[rows]
            up_residuals, down_residuals = mask_residuals_at_bounds(
                self.residuals[rows], old_weights, low, high
            )
            max_up, min_down = up_residuals.max(), down_residuals.min()
            gap = max_up - min_down
            if gap < tol or self.step_count >= self.max_steps:
                return _ResidualExtremes(max_up, min_down)
            if len(rows) <= 2 * MIN_WORKING_SET_SIZE:
                self._optimize_working_set(rows, tol)
                continue
            # Shrinking: skip the rows that will probably stay at their bounds.
            selected = (up_residuals > min_down - gap / 4) | (down_residuals < max_up + gap / 4)
            if selected.mean() < 0.6:
                self._optimize_rows(rows[selected], tol)
            else:
                free = find_free_row_indices(old_weights, low, high)
                selected = _build_working_set_mask(
                    up_residuals, down_residuals, free, seed=self.step_count
                )
                # A loose tolerance suffices, since later working sets change these residuals.
                working_set_tol = tol if selected.all() else max(tol, gap / 4)
                self._optimize_working_set(rows[selected], working_set_tol)
            self._refresh_residuals(rows[~selected], rows, self.weights[rows] - old_weights)

    def _optimize_working_set(self, rows: Array, tol: float) -> None:
        """Optimize `rows`, which are few enough for their block of K to fit in memory."""
        K = compute_gram_matrix(self.kernel, self.X[rows % len(self.X)])
        old_weights = self.weights[rows]
        # The largest value of K lies on its diagonal.
        self.max_kernel_value = K.diagonal().max(initial=self.max_kernel_value)
        if not self.max_kernel_value < 1e150:
            raise ValueError("The kernel's values are too large to work with. Scale the features.")
        max_steps = min(self.max_steps - self.step_count, 20 * len(rows))
        self.weights[rows], steps_taken = solve_working_set(
            self.step,
            K,
            self.residuals[rows],
            old_weights,
            self.low[rows],
            self.high[rows],
            tol,
            max_steps,
        )
        self.residuals[rows] -= K @ (self.weights[rows] - old_weights)
        self.max_abs_weight = np.abs(self.weights[rows]).max(initial=self.max_abs_weight)
        self.step_count += steps_taken

    def _refresh_residuals(self, stale_rows: Array, rows: Array, weight_change: Array) -> None:
        """Update the residuals of `stale_rows`, after the weights of `rows` have changed."""
        changed, row_count = weight_change.nonzero()[0], len(self.X)
        unique_rows, inverse = np.unique(stale_rows % row_count, return_inverse=True)
        score_change = self.multiply_kernel(
            self.X[unique_rows], self.X[rows[changed] % row_count], weight_change[changed]
        )
        self.residuals[stale_rows] -= score_change[inverse]


def _build_working_set_mask(
    up_residuals: Array, down_residuals: Array, free_rows: Array, seed: int
) -> Array:
    """Return a mask of the rows that most violate the KKT conditions, and of `free_rows`.

    Free rows depend on each other, so leaving some out makes the solver oscillate. If there are
    too many, a fresh sample each time oscillates far less than taking the worst violators.
    """
    max_free_rows = MAX_WORKING_SET_SIZE - MIN_WORKING_SET_SIZE
    if len(free_rows) > max_free_rows:
        free_rows = np.random.default_rng(seed).permutation(free_rows)[:max_free_rows]
    selected = np.zeros(len(up_residuals), dtype=bool)
    violators_per_side = MIN_WORKING_SET_SIZE // 2
    selected[free_rows] = True
    for priority in (-up_residuals, down_residuals):
        order = np.argpartition(np.where(selected, np.inf, priority), violators_per_side)
        selected[order[:violators_per_side]] = True
    return selected
