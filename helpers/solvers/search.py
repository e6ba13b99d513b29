"""Find candidate neighbors for each query quickly. No lesson requires reading this file.

Distances here are approximate. A candidate set is accepted only if every excluded row is farther
away than the k-th nearest by more than the rounding error, so it includes every tie.
`helpers.knn` then ranks the candidates exactly.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from helpers.inputs.validation import Array

MAX_BLOCK_ELEMENTS = 1 << 20  # bounds the memory of one step
CACHE_BLOCK_ELEMENTS = 1 << 16  # fits in the processor's cache during exact ranking
MAX_KD_TREE_COLUMNS = 6  # with more columns, a k-d tree is slower than brute force


class _NormalizedRows(NamedTuple):
    """Training rows as x = (row - center) / scale."""

    center: Array
    scale: float
    columns: Array  # (x, ‖x‖²) for each row, with shape (features + 1, rows)


class CandidateBlock(NamedTuple):
    query_indices: Array
    candidate_row_indices: Array  # shape (queries, candidates)


class _Candidates(NamedTuple):
    row_indices: Array
    is_complete: Array  # for each query: whether the k nearest are certainly included


class _NearestRows(NamedTuple):
    distances: Array
    row_indices: Array


class _ApproximateNearestRows(NamedTuple):
    squared_distances: Array
    row_indices: Array
    error_bound: Array


class NeighborIndex:
    """The training rows, arranged for finding neighbors."""

    def __init__(self, rows: Array, p: float) -> None:
        self.rows, self.p = rows, p

    def iter_candidates(self, queries: Array, k: int) -> Iterator[CandidateBlock]:
        """Yield blocks of (query indices, their candidate row indices in ascending order)."""
        pending = np.arange(len(queries))
        index = self
        row_indices = np.arange(len(self.rows))
        n_candidates = k + 2 + k // 10
        for attempt in range(64):
            if attempt == 1 and len(pending) > 64:
                # Repeated rows cause most ties, and only a row's first k copies can ever win one.
                row_indices = _find_indices_without_excess_duplicates(self.rows, k)
                if len(row_indices) < len(self.rows):
                    index = NeighborIndex(self.rows[row_indices], self.p)
            n_candidates = min(n_candidates, len(row_indices))
            unresolved = []
            queries_per_block = MAX_BLOCK_ELEMENTS // (n_candidates + queries.shape[1])
            for block in _split_into_blocks(pending, queries_per_block):
                nearest, is_complete = index._find_approximate_nearest(
                    queries[block], k, n_candidates, use_float64=attempt > 0
                )
                query_indices = block[is_complete]
                candidates = row_indices[np.sort(nearest[is_complete], axis=1)]
                block_size = CACHE_BLOCK_ELEMENTS // (n_candidates * queries.shape[1])
                blocks = zip(
                    _split_into_blocks(query_indices, block_size),
                    _split_into_blocks(candidates, block_size),
                    strict=True,
                )
                yield from map(CandidateBlock._make, blocks)
                unresolved.append(block[~is_complete])
            pending = np.concatenate(unresolved)
            n_candidates = n_candidates * 3
            if not len(pending):
                return

    def _find_approximate_nearest(
        self, queries: Array, k: int, n_candidates: int, use_float64: bool
    ) -> _Candidates:
        """Return candidate row indices, and whether they are certain to include the k nearest."""
        n_rows, n_columns = self.rows.shape
        if n_candidates == n_rows:
            all_rows = np.tile(np.arange(n_rows), (len(queries), 1))
            return _Candidates(all_rows, np.ones(len(queries), dtype=bool))
        error_bound: Array | float = 1e-290 ** (1 / self.p) if self.p < np.inf else 0.0  # underflow
        if n_columns <= MAX_KD_TREE_COLUMNS:
            distances, indices = self._kd_tree.query(queries, n_candidates, p=self.p)
        elif self.p == 2:
            distances, indices, error_bound = self._search_by_matrix_product(
                queries, k, n_candidates, use_float64
            )
        else:
            distances, indices = self._search_brute_force(queries, n_candidates)
        farthest = distances[:, -1]
        max_kth_distance = distances[:, k - 1] * (1 + 1e-9) + error_bound
        return _Candidates(indices, np.isfinite(farthest) & (farthest > max_kth_distance))

    @cached_property
    def _kd_tree(self) -> KDTree:
        return KDTree(self.rows, leafsize=24, balanced_tree=False, compact_nodes=False)

    def _search_brute_force(self, queries: Array, n_candidates: int) -> _NearestRows:
        """Return the distances and indices of each query's `n_candidates` nearest rows."""
        rows = np.ascontiguousarray(self.rows)
        parts = [
            _select_smallest_per_row(cdist(block, rows, "minkowski", p=self.p), n_candidates)
            for block in _split_into_blocks(queries, MAX_BLOCK_ELEMENTS // len(rows))
        ]
        distances, indices = zip(*parts, strict=True)
        return _NearestRows(np.vstack(distances), np.vstack(indices))

    @cached_property
    def _normalized_rows(self) -> _NormalizedRows:
        """The rows, centered and scaled to avoid catastrophic cancellation at large offsets."""
        center = np.median(self.rows[:: len(self.rows) // 32 + 1], axis=0)
        rows = self.rows - center
        scale = float(max(rows.max(), -rows.min())) or 1.0
        rows /= scale
        squared_norms = np.einsum("ij,ij->i", rows, rows)
        return _NormalizedRows(center, scale, np.column_stack([rows, squared_norms]).T)

    def _search_by_matrix_product(
        self, queries: Array, k: int, n_candidates: int, use_float64: bool
    ) -> _ApproximateNearestRows:
        """Return squared distances ‖q‖² - 2 q·x + ‖x‖², row indices and a rounding error bound."""
        center, scale, columns = self._normalized_rows
        dtype = np.float64 if use_float64 else np.float32
        with np.errstate(over="ignore", invalid="ignore"):  # such queries stay unresolved
            queries = (queries - center) / scale
            squared_norms = np.einsum("ij,ij->i", queries, queries)
            augmented = np.column_stack([-2 * queries, np.ones(len(queries))]).astype(dtype)
            columns = columns.astype(dtype, copy=False)
            # Each product rereads every row, so wider rows must be shared by more queries.
            block_size = max(MAX_BLOCK_ELEMENTS // len(self.rows), 32, min(len(columns), 128))
            parts = [
                _select_smallest_per_row(block @ columns, n_candidates)
                for block in _split_into_blocks(augmented, block_size)
            ]
            partial_distances, indices = zip(*parts, strict=True)
            squared_distances = np.vstack(partial_distances) + squared_norms[:, None]
            # A row that matters lies within the k-th distance of q, which bounds its norm too.
            magnitude = squared_norms + np.abs(squared_distances[:, k - 1])
            error_per_term = np.finfo(dtype).eps * magnitude + np.finfo(dtype).tiny
            error_bound = 8 * (len(columns) + 4) * error_per_term
        return _ApproximateNearestRows(squared_distances, np.vstack(indices), error_bound)


class _ValuesAndIndices(NamedTuple):
    values: Array
    column_indices: Array


def _select_smallest_per_row(values: Array, count: int) -> _ValuesAndIndices:
    """Return the `count` smallest values of each row, ascending, and their column indices."""
    indices = np.argpartition(values, count - 1, axis=1)[:, :count]
    smallest = np.take_along_axis(values, indices, axis=1)
    order = np.argsort(smallest, axis=1)
    return _ValuesAndIndices(
        np.take_along_axis(smallest, order, axis=1), np.take_along_axis(indices, order, axis=1)
    )


def _find_indices_without_excess_duplicates(rows: Array, max_copies: int) -> Array:
    """Return the indices of `rows`, without the copies of a row beyond the first `max_copies`."""
    frame = pd.DataFrame(rows)
    return np.flatnonzero(frame.groupby(list(frame.columns), sort=False).cumcount() < max_copies)


def _split_into_blocks(items: Array, block_size: int) -> list[Array]:
    if not len(items):
        return []
    return [items[batch] for batch in gen_batches(len(items), max(1, block_size))]
