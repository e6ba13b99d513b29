"""Many trees as one model: grown side by side in a forest, or one after another by boosting."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import gen_batches

from helpers.inputs import validation
from helpers.inputs.validation import Array, Column, Table
from helpers.solvers.splits import RankedTable, SplitSearch
from helpers.trees import TreeModel, grow

_MAX_BATCH_ROWS = 2**16  # small trees grow together, up to this many rows in all


def bootstrap(n_rows: int, n_trees: int, rng: np.random.Generator) -> Array:
    """How often each tree draws each row, in n_rows draws with replacement. Shape (trees, rows).

    >>> bootstrap(5, 2, np.random.default_rng(0)).sum(axis=1)
    array([5, 5])
    """
    draws = rng.integers(n_rows, size=(n_trees, n_rows))
    return np.array([np.bincount(rows, minlength=n_rows) for rows in draws])


class RandomForest(ClassifierMixin, TreeModel):
    """Average trees that each see a bootstrap sample, and a few random columns at each node.

    With `max_features=None` every node sees all the columns, which is plain bagging.
    With `oob_score=True`, `oob_score_` is the accuracy on the training rows when each is predicted
    only by the trees that never drew it. A row that every tree drew is left out of that score.

    >>> forest = RandomForest(20, random_state=0).fit([[1], [2], [8], [9]], list("aabb"))
    >>> forest.predict([[0], [10]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_features: float | str | None = "sqrt",
        oob_score: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.oob_score = oob_score
        self.random_state = random_state

    def fit(self, X: Table, y: Column) -> Self:
        """Grow each tree on its own bootstrap sample."""
        validation.require_whole("n_estimators", self.n_estimators)
        table, search = self._prepare(X, y, self.max_features, self.random_state)
        n_rows = len(table.y)
        samples = (bootstrap(n_rows, 1, search.rng) for _ in range(self.n_estimators))
        self._grow_a_tree_on_each(samples, table, search)
        return self

    def _grow_a_tree_on_each(
        self, samples: Iterator[Array], table: RankedTable, search: SplitSearch
    ) -> None:
        """For speed, trees grow in batches. A wide table gets smaller ones, to bound the memory."""
        limit_by_rows = _MAX_BATCH_ROWS // len(table.y)
        limit_by_memory = 64 * _MAX_BATCH_ROWS // table.X.size
        batch_size = max(1, min(limit_by_rows, limit_by_memory))
        self.batches_, votes = [], np.zeros((len(table.y), table.n_classes))
        while batch := list(islice(samples, batch_size)):
            draw_counts = np.vstack(batch)
            trees = grow(table, draw_counts, search, self.max_depth)
            self.batches_.append(trees)
            if self.oob_score:
                is_out_of_bag = draw_counts[..., None] == 0
                votes += trees.predict_proba(table.X).sum(axis=0, where=is_out_of_bag)
        self.__dict__.pop("oob_score_", None)  # left by an earlier fit
        if self.oob_score:
            self.oob_score_ = _compute_out_of_bag_accuracy(votes, table.y)

    def predict_proba(self, X: Table) -> Array:
        """The trees' class shares, averaged."""
        queries = self._to_encoded_query_matrix(X)
        votes = np.zeros((len(queries), len(self.classes_)))
        for trees in self.batches_:
            for rows in gen_batches(len(queries), max(1, _MAX_BATCH_ROWS // trees.n_trees)):
                votes[rows] += trees.predict_proba(queries[rows]).sum(axis=0)
        return votes / sum(trees.n_trees for trees in self.batches_)


def boosting_round(weights: Array, wrong: Array, n_classes: int) -> tuple[float, Array]:
    """A tree's say in the vote, and the rows' weights for the next tree.

    say = log((1 - error) / error) + log(classes - 1), and wrong rows gain a factor of e^say.

    >>> boosting_round(np.full(5, 0.2), np.arange(5) == 0, n_classes=2)[1]
    array([0.5  , 0.125, 0.125, 0.125, 0.125])
    """
    error = weights[wrong].sum() / weights.sum()
    factor = (1 - error) / error * (n_classes - 1)
    weights = np.where(wrong, weights * factor, weights)
    return np.log(factor), weights / weights.sum()


class BoostedTrees(ClassifierMixin, TreeModel):
    """Multi-class AdaBoost (SAMME): each small tree attends to the rows that the last got wrong.

    This is the idea that C5.0 adds to C4.5, not a port of C5.0. Boosting ends early at a tree
    that is perfect, or no better than guessing. `trees_` holds the trees, and `says_` their
    estimator weights.

    >>> BoostedTrees(3).fit([[1], [2], [3]], list("aba")).predict([[1], [2], [3]]).tolist()
    ['a', 'b', 'a']
    """

    def __init__(
        self,
        n_estimators: int = 50,
        criterion: str = "gini",
        max_depth: int | None = 1,
        min_samples_leaf: int = 1,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf

    def fit(self, X: Table, y: Column) -> Self:
        """Grow a tree, reweight the rows, and repeat."""
        validation.require_whole("n_estimators", self.n_estimators)
        table, search = self._prepare(X, y)
        weights, rounds = np.full(len(table.y), 1 / len(table.y)), []
        for _ in range(self.n_estimators):
            integer_weights = np.ceil(weights * 2**42).clip(
                1
            )  # the split search adds integers exactly
            tree = grow(table, integer_weights[None], search, self.max_depth)
            misclassified = tree.predict_proba(table.X)[0].argmax(axis=1) != table.y
            if not misclassified.any():
                rounds = [(tree, 1.0)]  # its weight would be infinite, so it decides alone
                break
            estimator_weight, weights = boosting_round(weights, misclassified, table.n_classes)
            if estimator_weight < 1e-9:
                break
            rounds.append((tree, estimator_weight))
        if not rounds:  # even the first tree was no better than guessing
            rounds = [(tree, 1.0)]
        self.trees_, self.says_ = zip(*rounds, strict=True)
        return self

    def predict_proba(self, X: Table) -> Array:
        """Each class's share of the weighted vote. It ranks rows, but is no true probability."""
        queries = self._to_encoded_query_matrix(X)
        votes, rows = np.zeros((len(queries), len(self.classes_))), np.arange(len(queries))
        for tree, estimator_weight in zip(self.trees_, self.says_, strict=True):
            predicted = tree.predict_proba(queries)[0].argmax(axis=1)
            votes[rows, predicted] += estimator_weight
        return np.round(votes / sum(self.says_), 12)  # so that a tie is a tie on any processor


def _compute_out_of_bag_accuracy(votes: Array, y: Array) -> float:
    has_votes = votes.any(axis=1)
    if not has_votes.any():
        raise ValueError(
            "Every tree drew every row, so there is no out-of-bag score. Use more rows or trees."
        )
    return float(np.mean(votes[has_votes].argmax(axis=1) == y[has_votes]))
