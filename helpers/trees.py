"""Decision trees: choose the best split, partition the rows by it, and repeat."""

from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.base import BaseEstimator, ClassifierMixin

from helpers.impurity import Impurity, gain
from helpers.inputs import validation
from helpers.inputs.categories import encode_column, to_category_table
from helpers.inputs.validation import Array, Column, Table
from helpers.solvers.nodes import GrowingTree, Nodes
from helpers.solvers.splits import CRITERIA, DECIMALS, Histogram, RankedTable, SplitSearch


def best_threshold(column: Histogram, impurity: Impurity) -> tuple[Array, Array]:
    """Try a threshold after each distinct value. Give the best one's place, and its gain.

    `column.counts` holds the class counts of each distinct value, smallest value first.
    """
    left = column.running_total(column.counts)
    right = column.total(column.counts) - left
    gains = gain(np.array([left, right]), impurity)
    return column.highest(gains)


def best_column(gains: Array, split_entropy: Array, criterion: str) -> Array:
    """The position of the column to ask about. The first of equals wins.

    There is one gain per column, or shape (columns, nodes). It is -inf if the column cannot split.

    >>> int(best_column(np.array([0.2, 0.5, 0.1]), np.ones(3), "entropy"))
    1
    """
    scores = gains
    if criterion == "gain_ratio":
        can_split = np.isfinite(gains)
        average = gains.sum(axis=0, where=can_split) / np.maximum(can_split.sum(axis=0), 1)
        admitted = np.round(gains - average, DECIMALS) >= 0
        scores = np.where(admitted, gains / split_entropy, -np.inf)
    return scores.round(DECIMALS).argmax(axis=0)


def grow(table: RankedTable, weights: Array, search: SplitSearch, max_depth: int | None) -> Nodes:
    """Split the root, then its children, then theirs, until only leaves are left."""
    tree = GrowingTree(table, weights)
    while tree.has_mixed_nodes() and tree.depth != max_depth:
        questions = search.best_questions(tree.lowest_level)
        tree.split(questions)
    return tree.finish()


def pessimistic_errors(errors: Column, size: Column, confidence: float = 0.25) -> Array:
    """C4.5's cautious estimate of the errors of a leaf that gets `errors` of `size` rows wrong.

    It uses the error rate at which so few errors would occur with probability `confidence`.

    >>> float(pessimistic_errors(0, 1).round(2))
    0.75
    """
    return size * betaincinv(errors + 1, size - errors, 1 - confidence)


def prune(nodes: Nodes, confidence: float) -> Nodes:
    """From the bottom up, make a leaf of each node whose subtree has no fewer estimated errors."""
    row_counts = nodes.counts.sum(axis=1)
    leaf_errors = pessimistic_errors(row_counts - nodes.counts.max(axis=1), row_counts, confidence)
    subtree_errors = np.where(nodes.column < 0, np.inf, 0)
    for level in reversed(nodes.get_level_slices()[1:]):
        best_errors = np.minimum(leaf_errors[level], subtree_errors[level])
        np.add.at(subtree_errors, nodes.parent[level], best_errors)
    return nodes.collapse_to_leaves(np.round(leaf_errors - subtree_errors, 9) <= 0)


class TreeModel(BaseEstimator):
    """Base class of trees and tree ensembles: validates numeric and categorical input."""

    def _prepare(
        self, X: Table, y: Column, max_features: Any = None, random_state: Any = None
    ) -> tuple[RankedTable, SplitSearch]:
        """Return the table and split search for `fit`. Invalid parameters leave the model as is."""
        validation.require_choice("criterion", self.criterion, tuple(CRITERIA))
        validation.require_whole("min_samples_leaf", self.min_samples_leaf)
        if self.max_depth is not None:
            validation.require_whole("max_depth", self.max_depth)
        _resolve_max_features(max_features, 1)  # raises if max_features is invalid
        rng = np.random.default_rng(random_state)
        table = self._fit_encoding_and_build_table(X, y)
        n_columns = _resolve_max_features(max_features, self.n_features_in_)
        search = SplitSearch(
            best_threshold, best_column, self.criterion, self.min_samples_leaf, n_columns, rng
        )
        return table, search

    def _fit_encoding_and_build_table(self, X: Table, y: Column) -> RankedTable:
        columns = enumerate(X.items()) if isinstance(X, pd.DataFrame) and X.size else ()
        categories = {
            index: encode_column(column, name).categories
            for index, (name, column) in columns
            if _is_categorical(column)
        }
        X_numeric, self.classes_, codes = validation.training_data(
            self, _encode_categories(X, categories), y
        )
        self.categories_ = categories
        is_category = np.array([index in self.categories_ for index in range(X_numeric.shape[1])])
        return RankedTable(X_numeric, is_category, codes, len(self.classes_))

    def _to_encoded_query_matrix(self, X: Table) -> Array:
        """Return X as a contiguous float matrix, with categories encoded as in `fit`."""
        validation.require_fitted(self)
        if self.categories_:
            validation.require_training_column_names(self, X)
            X = to_category_table(X)
            validation.require_training_column_count(self, X)
            X = _encode_categories(pd.DataFrame(X, columns=self._column_names), self.categories_)
        return np.ascontiguousarray(validation.query_data(self, X))

    def predict(self, X: Table) -> Array:
        """The class with the largest share. A tie goes to the first in `classes_`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class BranchCondition(NamedTuple):
    column_name: str
    comparison: str


class DecisionTree(ClassifierMixin, TreeModel):
    """Route each row to a leaf, and predict the most frequent class of that leaf's training rows.

    A numeric column is split in two at a threshold. A DataFrame's text or category column gets a
    branch per category, and a row whose category has no branch stops at that node.
    Of equally good splits, the first column tried and the lowest threshold win.

    `criterion` is "gini", "entropy" or "gain_ratio". Two branches of each split must hold
    `min_samples_leaf` rows. `pruning` is None, or C4.5's confidence: 0.25 is usual, and lower
    prunes more. `max_features` limits each node to that many columns, drawn at random.

    >>> DecisionTree().fit([[1], [2], [8], [9]], list("aabb")).rules().index.tolist()
    ['feature 1 ≤ 5', 'feature 1 > 5']
    """

    def __init__(
        self,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        pruning: float | None = None,
        max_features: float | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.pruning = pruning
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, X: Table, y: Column) -> Self:
        """Grow the tree, then prune it if asked."""
        confidence: Any = self.pruning
        if confidence is not None and not (isinstance(confidence, float) and 0 < confidence < 1):
            raise ValueError(
                f"pruning must be None or between 0 and 1, such as 0.25, not {confidence!r}."
            )
        table, search = self._prepare(X, y, self.max_features, self.random_state)
        self.nodes_ = grow(table, np.ones((1, len(table.y))), search, self.max_depth)
        if self.pruning is not None:
            self.nodes_ = prune(self.nodes_, self.pruning)
        return self

    def predict_proba(self, X: Table) -> Array:
        """Each class's share of the training rows in the query's leaf."""
        queries = self._to_encoded_query_matrix(X)
        return self.nodes_.predict_proba(queries)[0]

    def get_depth(self) -> int:
        """Return the number of splits on the longest path from the root to a leaf."""
        validation.require_fitted(self)
        return int(self.nodes_.depth[-1])

    def get_n_leaves(self) -> int:
        validation.require_fitted(self)
        return int(np.sum(self.nodes_.column < 0))

    def format_condition(self, node_index: int) -> BranchCondition:
        """Return the column name and the test, such as "≤ 5", that lead to `node_index`."""
        parent, branch = self.nodes_.parent[node_index], self.nodes_.branch[node_index]
        column = self.nodes_.column[parent]
        name = str(self._column_names[column]) if self._column_names else f"feature {column + 1}"
        if column in self.categories_:
            return BranchCondition(name, f"= {self.categories_[column][branch]}")
        threshold = self.nodes_.threshold[parent]
        digits = 6 + len(f"{abs(threshold):.0f}") // 2
        operator = "≤" if branch == 0 else ">"
        return BranchCondition(name, f"{operator} {threshold:.{digits}g}")

    def rules(self) -> pd.DataFrame:
        """One row per leaf, left to right: its conditions, class counts and prediction."""
        validation.require_fitted(self)
        leaves, rules = [], []
        stack = [(0, "")]
        while stack:
            node, rule = stack.pop()
            if self.nodes_.column[node] < 0:
                leaves.append(node)
                rules.append(rule.removeprefix(" and ") or "always")
            for child in reversed(self.nodes_.get_child_indices(node)):
                stack.append((child, f"{rule} and {' '.join(self.format_condition(child))}"))
        counts = self.nodes_.counts[leaves].astype(int)
        table = pd.DataFrame(counts, index=pd.Index(rules, name="rule"), columns=self.classes_)
        return table.assign(prediction=self.classes_[counts.argmax(axis=1)])


def _is_categorical(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return column.dtype.kind == "O" and pd.api.types.infer_dtype(column) == "string"


def _encode_categories(X: Table, categories: dict[int, list[Any]]) -> Table:
    """Return X with each category replaced by its code, or by -1 if `fit` never saw it."""
    if categories:
        X = X.copy(deep=False)
    for index, known in categories.items():
        values, codes = encode_column(X.iloc[:, index], X.columns[index])
        code_by_category = {category: code for code, category in enumerate(known)}
        training_codes = np.array([code_by_category.get(category, -1) for category in values])
        X.isetitem(index, training_codes[codes])
    return X


def _resolve_max_features(max_features: Any, n_columns: int) -> int:
    """Return how many of `n_columns` columns each node considers."""
    if max_features is None:
        return n_columns
    if max_features in ("sqrt", "log2"):
        return max(1, int(getattr(np, max_features)(n_columns)))
    if isinstance(max_features, Integral) and int(max_features) >= 1:
        return min(int(max_features), n_columns)
    if isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return max(1, int(float(max_features) * n_columns))
    raise ValueError(
        "max_features must be None, 'sqrt', 'log2', an integer of 1 or more, or a fraction "
        f"between 0 and 1, not {max_features!r}."
    )
