"""Count the rows behind every candidate split. `trees.py` chooses among the splits.

A NumPy call per node would be slow, so every array here covers a whole level of nodes, often of
several trees. Weights are integers, which makes their sums exact on every processor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils import gen_batches

from helpers.impurity import Impurity, entropy, gain, gini
from helpers.inputs.validation import Array

CRITERIA: dict[str, Impurity] = {"gini": gini, "entropy": entropy, "gain_ratio": entropy}
DECIMALS = 10  # gains equal to this many decimals are tied, on any processor
_CACHE_BLOCK_ELEMENTS = 2**17  # a working array of this size fits in the processor's cache


class RankedTable:
    """A training table, with each value replaced by its rank among its column's distinct values."""

    def __init__(self, X: Array, is_category: Array, y: Array, n_classes: int) -> None:
        uniques = [np.unique(column, return_inverse=True) for column in X.T]
        self.ranks = np.array([ranks for _, ranks in uniques])  # shape (columns, rows)
        self.values = np.concatenate([values for values, _ in uniques])
        distinct_counts = np.array([len(values) for values, _ in uniques])
        self.offsets = distinct_counts.cumsum() - distinct_counts  # of each column in `values`
        self.max_distinct = int(distinct_counts.max())
        self.X = X
        self.is_category = is_category
        self.y = y
        self.n_classes = n_classes


class Splits(NamedTuple):
    """One split per node. A leaf has column -1, and a categorical split has threshold NaN."""

    column: Array
    threshold: Array

    @classmethod
    def for_leaves(cls, n_nodes: int) -> Self:
        return cls(np.full(n_nodes, -1), np.full(n_nodes, np.nan))


class SplitScores(NamedTuple):
    """The best split of each candidate column at each node. Shapes are (candidates, nodes)."""

    gains: Array  # -inf if the column cannot split the node
    split_information: Array
    thresholds: Array


@dataclass
class Level:
    """The nodes at one depth, and the training rows that reach them."""

    table: RankedTable
    rows: Array
    node: Array  # the node index of each of `rows`
    weight: Array  # the sample weight of each of `rows`
    parent: Array  # each node's parent, as an index into the level above
    branch: Array  # each node's branch index under its parent

    def __post_init__(self) -> None:
        self.y = self.table.y[self.rows]
        self.counts = _sum_weights_by_class(
            self.y, self.node, self.weight, self.table.n_classes, len(self.parent)
        )
        self.is_mixed = (self.counts > 0).sum(axis=0) > 1

    @classmethod
    def from_sample_weights(cls, table: RankedTable, weights: Array) -> Self:
        """Return one root for each row of `weights`, which has shape (trees, training rows)."""
        tree, rows = np.nonzero(weights)
        no_parent = np.full(len(weights), -1)
        return cls(table, rows, tree, weights[tree, rows].astype(float), no_parent, no_parent)

    def select_nodes(self, node_mask: Array) -> "Level":
        """Return the level restricted to the nodes at which `node_mask` is True."""
        if node_mask.all():
            return self
        kept = np.flatnonzero(node_mask[self.node])
        node = (node_mask.cumsum() - 1)[self.node[kept]]
        parent, branch = self.parent[node_mask], self.branch[node_mask]
        return Level(self.table, self.rows[kept], node, self.weight[kept], parent, branch)

    def build_next_level(self, splits: Splits) -> "Level":
        """Apply `splits`, sending every row to the child for its branch."""
        kept = np.flatnonzero(splits.column[self.node] >= 0)
        rows, node = self.rows[kept], self.node[kept]
        values = self.table.X[rows, splits.column[node]]
        branch = compute_branch_indices(values, splits.threshold[node])
        # Each node gets a slot for every branch up to its highest. A slot with rows is a child.
        n_slots = np.zeros(len(self.parent), dtype=np.intp)
        np.maximum.at(n_slots, node, branch + 1)
        first_slot = n_slots.cumsum() - n_slots
        slot = first_slot[node] + branch
        has_rows = np.bincount(slot) > 0
        used_slots = has_rows.nonzero()[0]
        child = (has_rows.cumsum() - 1)[slot]
        parent = first_slot.searchsorted(used_slots, side="right") - 1
        child_branch = used_slots - first_slot[parent]
        return Level(self.table, rows, child, self.weight[kept], parent, child_branch)


def compute_branch_indices(values: Array, thresholds: Array) -> Array:
    """Return 0 up to a threshold and 1 above it, or the category's code if the threshold is NaN."""
    return np.where(np.isnan(thresholds), values, values > thresholds).astype(np.intp)


class BestBinPerGroup(NamedTuple):
    bin_indices: Array
    gains: Array


class CategoricalSplitBatch(NamedTuple):
    group_indices: Array
    branch_counts: Array


class Histogram:
    """The class counts of each distinct value, smallest first, for many columns and nodes at once.

    A group is one column at one node, and a bin is one of the values that occur in a group.
    `columns` has shape (candidates, nodes), and `counts` (classes, bins).
    """

    def __init__(self, level: Level, columns: Array, min_samples_leaf: int) -> None:
        self.table = table = level.table
        self.columns = columns.ravel()
        self.min_samples_leaf = min_samples_leaf
        first_keys = np.arange(columns.size).reshape(columns.shape) * table.max_distinct
        # A key identifies a bin: its group's first key plus its value's rank.
        column_offsets = columns * len(table.y)
        keys = table.ranks.take(column_offsets.take(level.node, axis=1) + level.rows)
        keys += first_keys.take(level.node, axis=1)
        n_keys = columns.size * table.max_distinct
        if n_keys <= 4 * keys.size:  # few enough to count directly, without sorting
            occurs = np.bincount(keys.ravel(), minlength=n_keys) > 0
            self.keys = occurs.nonzero()[0]
            self.bin_indices = (occurs.cumsum() - 1).take(keys)
        else:
            self.keys, inverse = np.unique(keys, return_inverse=True)
            self.bin_indices = inverse.reshape(keys.shape)
        self.counts = _sum_weights_by_class(
            level.y, self.bin_indices, level.weight, table.n_classes, len(self.keys)
        )
        self.first_bin = self.keys.searchsorted(first_keys.ravel())
        self.last_bin = np.concatenate([self.first_bin[1:], [len(self.keys)]]) - 1
        self.bins_per_group = self.last_bin - self.first_bin + 1

    @cached_property
    def rows_per_bin(self) -> Array:
        """The unweighted number of rows in each bin."""
        return np.bincount(self.bin_indices.ravel())

    def total(self, counts: Array) -> Array:
        """Return, for each bin, the sum of `counts` over its whole group."""
        group_totals = np.add.reduceat(counts, self.first_bin, axis=-1)
        return group_totals.repeat(self.bins_per_group, axis=-1)

    def running_total(self, counts: Array) -> Array:
        """Return, for each bin, the sum of `counts` over its group up to and including itself."""
        cumulative = counts.cumsum(axis=-1)
        first_counts = counts.take(self.first_bin, axis=-1)
        group_offsets = cumulative.take(self.first_bin, axis=-1) - first_counts
        cumulative -= group_offsets.repeat(self.bins_per_group, axis=-1)
        return cumulative

    def highest(self, gains: Array) -> BestBinPerGroup:
        """Return each group's first bin of highest gain, and that gain (-inf if none can split)."""
        gains[self.last_bin] = -np.inf
        if self.min_samples_leaf > 1:
            left = self.running_total(self.rows_per_bin)
            smaller_side = np.minimum(left, self.total(self.rows_per_bin) - left)
            gains[smaller_side < self.min_samples_leaf] = -np.inf
        rounded = gains.round(DECIMALS)
        max_gains = np.maximum.reduceat(rounded, self.first_bin)
        tied = (rounded == max_gains.repeat(self.bins_per_group)).nonzero()[0]
        best = tied[tied.searchsorted(self.first_bin)]
        return BestBinPerGroup(best, gains[best])

    def compute_thresholds(self, bins: Array) -> Array:
        """Return, for one bin of each group, the midpoint between its value and the next."""
        next_bins = np.minimum(bins + 1, self.last_bin)
        ranks = self.keys[np.array([bins, next_bins])] % self.table.max_distinct
        low, high = self.table.values[self.table.offsets[self.columns] + ranks]
        return _compute_midpoints(low, high)

    def iter_categorical_splits(self) -> Iterator[CategoricalSplitBatch]:
        """Yield categorical groups of equal branch count, and counts (branches, classes, groups).

        Every bin is a branch. As in C4.5, two of them must hold `min_samples_leaf` rows.
        """
        n_large_bins = np.add.reduceat(self.rows_per_bin >= self.min_samples_leaf, self.first_bin)
        allowed = self.table.is_category[self.columns] & (n_large_bins >= 2)
        for n_branches in np.unique(self.bins_per_group[allowed]):
            groups = (allowed & (self.bins_per_group == n_branches)).nonzero()[0]
            bins = self.first_bin[groups] + np.arange(n_branches)[:, None]
            yield CategoricalSplitBatch(groups, self.counts.take(bins, axis=1).swapaxes(0, 1))


@dataclass
class SplitSearch:
    """Finds each node's best split, using the two selection functions of `trees.py`.

    Each node considers `n_columns` candidate columns, drawn by `rng`.
    """

    best_threshold: Callable[[Histogram, Impurity], tuple[Array, Array]]
    best_column: Callable[[Array, Array, str], Array]
    criterion: str
    min_samples_leaf: int
    n_columns: int
    rng: np.random.Generator

    def best_questions(self, level: Level) -> Splits:
        """Return each node's best split. A node that is pure or cannot be split stays a leaf."""
        splits = Splits.for_leaves(len(level.parent))
        n_features = len(level.table.ranks)
        is_pending = level.is_mixed & (np.bincount(level.node) >= 2 * self.min_samples_leaf)
        nodes = is_pending.nonzero()[0]
        column_order = np.arange(n_features)[:, None].repeat(len(nodes), axis=1)
        if self.n_columns < n_features:
            column_order = self.rng.permuted(column_order, axis=0)
        # A node that none of its candidate columns can split is retried with the next ones.
        while len(nodes) and len(column_order):
            level = level.select_nodes(is_pending)
            columns = column_order[: self.n_columns]
            scores = self._score_columns_in_batches(level, columns)
            best_candidate = self.best_column(
                scores.gains, scores.split_information, self.criterion
            )
            best = best_candidate, np.arange(len(nodes))
            is_pending = np.isinf(scores.gains[best])
            splits.column[nodes] = np.where(is_pending, -1, columns[best])
            splits.threshold[nodes] = scores.thresholds[best]
            nodes = nodes[is_pending]
            column_order = column_order[self.n_columns :, is_pending]
        return splits

    def _score_columns_in_batches(self, level: Level, columns: Array) -> SplitScores:
        elements_per_column = len(level.rows) * len(level.counts)
        batch_size = min(max(_CACHE_BLOCK_ELEMENTS // elements_per_column, 1), 1024)
        if len(columns) <= batch_size:
            return self._score_columns(level, columns)
        batches = gen_batches(len(columns), batch_size)
        scores = [self._score_columns(level, columns[batch]) for batch in batches]
        return SplitScores(*np.concatenate(scores, axis=1))

    @np.errstate(invalid="ignore", divide="ignore")  # empty branches are measured, then ruled out
    def _score_columns(self, level: Level, columns: Array) -> SplitScores:
        """Score the best split of each of `columns`, which has shape (candidates, nodes)."""
        histogram = Histogram(level, columns, self.min_samples_leaf)
        impurity = CRITERIA[self.criterion]
        best_bins, gains = self.best_threshold(histogram, impurity)
        thresholds = histogram.compute_thresholds(best_bins)
        split_information = np.ones(len(gains))
        if self.criterion == "gain_ratio":
            sizes = histogram.counts.sum(axis=0)
            left = histogram.running_total(sizes)[best_bins]
            split_information = entropy([left, histogram.total(sizes)[best_bins] - left])

        is_category = level.table.is_category[histogram.columns]
        if is_category.any():
            gains[is_category] = -np.inf
            thresholds[is_category] = np.nan
            for groups, branches in histogram.iter_categorical_splits():
                gains[groups] = gain(branches, impurity)
                if self.criterion == "gain_ratio":
                    split_information[groups] = entropy(branches.sum(axis=1))
        split_information[np.isinf(gains)] = 1
        shape = columns.shape
        return SplitScores(
            gains.reshape(shape), split_information.reshape(shape), thresholds.reshape(shape)
        )


def _sum_weights_by_class(
    y: Array, bin_indices: Array, weight: Array, n_classes: int, n_bins: int
) -> Array:
    """Return the total weight of each class in each bin, with shape (classes, bins)."""
    weights = weight
    if bin_indices.ndim > 1:
        weights = weight[None].repeat(len(bin_indices), axis=0).ravel()
    totals = np.bincount((y * n_bins + bin_indices).ravel(), weights, n_classes * n_bins)
    return totals.reshape(n_classes, n_bins)


def _compute_midpoints(low: Array, high: Array) -> Array:
    """Return just above the midpoint, so that a value exactly halfway goes left in any unit."""
    midpoint = low / 2 + high / 2
    midpoint += 1e-9 * np.minimum(np.abs(midpoint), high / 2 - low / 2)
    return np.where((low <= midpoint) & (midpoint < high), midpoint, low)
