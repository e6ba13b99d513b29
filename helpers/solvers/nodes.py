"""Fitted trees as arrays with one entry per node, and their traversal from root to leaf."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from helpers.inputs.validation import Array
from helpers.solvers.splits import Level, RankedTable, Splits, compute_branch_indices


class _LevelNodes(NamedTuple):
    """The fields of `Nodes` for one depth, with `parent` indexing the level above."""

    column: Array
    threshold: Array
    counts: Array
    parent: Array
    branch: Array


@dataclass
class Nodes:
    """One or more trees, level by level: first the roots, then their children, and so on."""

    column: Array  # the column that the node splits on, or -1 at a leaf
    threshold: Array  # NaN for a categorical split
    counts: Array  # training rows by class, with shape (nodes, classes)
    parent: Array  # -1 at a root
    branch: Array  # the node's branch index under its parent
    depth: Array

    @classmethod
    def from_levels(cls, levels: list[_LevelNodes]) -> Self:
        """Concatenate the levels of a `GrowingTree`, making the parent indices global."""
        column, threshold, counts, parent, branch = map(np.concatenate, zip(*levels, strict=True))
        sizes = np.array([len(level.column) for level in levels])
        depth = np.arange(len(levels)).repeat(sizes)
        level_starts = sizes.cumsum() - sizes
        parent = np.where(depth > 0, parent + level_starts[depth - 1], -1)
        return cls(column, threshold, counts, parent, branch, depth)

    @property
    def n_trees(self) -> int:
        return int(np.searchsorted(self.depth, 1))

    def get_child_indices(self, node: int) -> range:
        """Return the indices of the children of `node`."""
        return range(*np.searchsorted(self.parent, [node, node + 1]))

    def collapse_to_leaves(self, node_mask: Array) -> "Nodes":
        """Return the trees with a leaf in place of every node at which `node_mask` is True."""
        kept = self.depth == 0
        for level in self.get_level_slices()[1:]:
            kept[level] = kept[self.parent[level]] & ~node_mask[self.parent[level]]
        parent = np.where(self.depth > 0, (kept.cumsum() - 1)[self.parent], -1)
        return Nodes(
            column=np.where(node_mask, -1, self.column)[kept],
            threshold=self.threshold[kept],
            counts=self.counts[kept],
            parent=parent[kept],
            branch=self.branch[kept],
            depth=self.depth[kept],
        )

    def get_level_slices(self) -> list[slice]:
        """Return the slice of node indices at each depth, from the roots down."""
        ends = np.bincount(self.depth).cumsum().tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def find_terminal_nodes(self, X: Array) -> Array:
        """Return the node where each row ends, shape (trees, rows): a leaf, or a missing branch."""
        n_trees = self.n_trees
        first_child = np.searchsorted(self.parent, np.arange(len(self.parent)))
        key_stride = self.branch.max() + 2  # reserves a key for categories that have no branch
        edge_keys = self.parent * key_stride + self.branch
        has_categories = np.isnan(self.threshold[self.column >= 0]).any()
        values = X.ravel()
        row_offsets = np.tile(np.arange(len(X)) * X.shape[1], n_trees)
        terminal_nodes = np.arange(n_trees).repeat(len(X))
        active = np.flatnonzero(self.column[terminal_nodes] >= 0)
        while len(active):
            node = terminal_nodes[active]
            value = values[row_offsets[active] + self.column[node]]
            if has_categories:
                branch = compute_branch_indices(value, self.threshold[node])
                query_keys = node * key_stride + branch.clip(-1, key_stride - 1)
                child = np.searchsorted(edge_keys, query_keys).clip(max=len(edge_keys) - 1)
                has_branch = edge_keys[child] == query_keys
                active, child = active[has_branch], child[has_branch]
            else:
                child = first_child[node] + (value > self.threshold[node])
            terminal_nodes[active] = child
            active = active.compress(self.column[child] >= 0)
        return terminal_nodes.reshape(n_trees, len(X))

    def predict_proba(self, X: Array) -> Array:
        """Return the class frequencies at each row's terminal node: (trees, rows, classes)."""
        frequencies = self.counts / self.counts.sum(axis=1, keepdims=True)
        return frequencies.take(self.find_terminal_nodes(X), axis=0)


class GrowingTree:
    """A tree, or several side by side, that gains one level at a time.

    `weights` has shape (trees, rows), and says how many times each tree counts each row.
    """

    def __init__(self, table: RankedTable, weights: Array) -> None:
        self.lowest_level = Level.from_sample_weights(table, weights)
        self.depth = 0
        self._levels_above: list[_LevelNodes] = []

    def has_mixed_nodes(self) -> bool:
        """Whether any node of the lowest level holds more than one class."""
        return bool(self.lowest_level.is_mixed.any())

    def split(self, splits: Splits) -> None:
        """Add a level, by applying `splits` to the nodes of the lowest one."""
        self._levels_above.append(self._build_lowest_level_nodes(splits))
        self.lowest_level = self.lowest_level.build_next_level(splits)
        self.depth += 1

    def finish(self) -> Nodes:
        """Make every node of the lowest level a leaf, and return the fitted trees."""
        leaves = self._build_lowest_level_nodes(Splits.for_leaves(len(self.lowest_level.parent)))
        return Nodes.from_levels([*self._levels_above, leaves])

    def _build_lowest_level_nodes(self, splits: Splits) -> _LevelNodes:
        level = self.lowest_level
        return _LevelNodes(
            splits.column, splits.threshold, level.counts.T, level.parent, level.branch
        )
