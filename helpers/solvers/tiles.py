"""Kernel values in bulk for `helpers.svm`, in pieces small enough for the processor's cache."""

from collections.abc import Callable
from itertools import product
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from helpers.inputs.validation import Array

type Kernel = Callable[[Array, Array], Array]

TILE_SIZE = 256  # rows and columns computed at once


def squared_distances(A: Array, B: Array) -> Array:
    """‖a - b‖² for every row a of A and b of B: shape (len(A), len(B)).

    >>> squared_distances(np.array([[0, 0]]), np.array([[3, 4], [1, 0]]))
    array([[25.,  1.]])
    """
    A, B = np.asarray(A, dtype=float), np.asarray(B, dtype=float)
    # One matrix product gives ‖a‖² + ‖b‖² - 2a·b. Its terms cancel badly when they are large,
    # so move the origin into the data, and subtract pair by pair if that is not enough.
    order: Literal["C", "F"] = "F" if A.shape[1] < 32 else "C"  # NumPy is slow along short rows
    left, right = (np.ones((len(rows), A.shape[1] + 2), order=order) for rows in (A, B))
    a, b = left[:, 2:], right[:, 2:]
    a[:], b[:] = A, B
    a -= B[0]
    b -= B[0]
    left[:, 0] = np.einsum("ij,ij->i", a, a)
    right[:, 1] = np.einsum("ij,ij->i", b, b)
    if max(left[:, 0].max(), right[:, 1].max()) > 1e6:
        return cdist(A, B, "sqeuclidean")
    b *= -2
    distances = left @ right.T
    return np.abs(distances, out=distances)  # rounding can leave a zero slightly negative


def multiply_kernel_in_tiles(kernel: Kernel, A: Array, B: Array, weights: Array) -> Array:
    """Return kernel(A, B) @ weights without materializing kernel(A, B)."""
    sums = np.zeros((len(A), *weights.shape[1:]))
    if not len(A) or not len(B):
        return sums
    tile_height = TILE_SIZE**2 // min(max(len(B), 32), TILE_SIZE)
    for rows, columns in product(gen_batches(len(A), tile_height), gen_batches(len(B), TILE_SIZE)):
        sums[rows] += kernel(A[rows], B[columns]) @ weights[columns]
    return sums


def compute_gram_matrix(kernel: Kernel, points: Array) -> Array:
    """Return kernel(points, points), computing only about half of the symmetric matrix."""
    if len(points) < 1.25 * TILE_SIZE:
        return np.ascontiguousarray(kernel(points, points))
    K = np.empty((len(points), len(points)))
    for rows in gen_batches(len(points), TILE_SIZE // 2):
        columns = slice(rows.start, None)
        block = kernel(points[rows], points[columns])
        K[columns, rows], K[rows, columns] = block.T, block
    return K
