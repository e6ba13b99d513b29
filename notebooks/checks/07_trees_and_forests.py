"""Exercises for lesson 7, trees and forests."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from math import log2
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.ensembles import RandomForest
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, TryOut, Value
from helpers.impurity import entropy, gain, leftover
from helpers.trees import DecisionTree

three_entropies = Value(
    "three_entropies",
    right=[0.0, 1.0, 1.5],
    mistakes=[
        Mistake(
            "natural logarithm",
            "These use the natural logarithm. Bits need base 2, in which log₂ 2 = 1.",
            [0.0, np.log(2), 1.5 * np.log(2)],
        ),
        Mistake(
            "negative",
            "Entropy is never negative. The surprise is the logarithm of 1 / p, not of p.",
            [0.0, -1.0, -1.5],
        ),
        Mistake(
            "at most one bit",
            "One bit is the limit only for two classes. Add a term for each of the three.",
            [0.0, 1.0, 1.0],
        ),
        Mistake(
            "surprises not weighted",
            "These are plain sums of the surprises. Multiply each by its class's share first.",
            [0.0, 2.0, 5.0],
        ),
        Mistake(
            "equal classes",
            "The third is the entropy of three equal classes. These are 4, 2 and 2.",
            [0.0, 1.0, np.log2(3)],
        ),
        Mistake(
            "Gini",
            "These are the Gini impurities. Entropy adds up share times surprise.",
            [0.0, 0.5, 0.625],
        ),
    ],
    hints=["The third group's shares are 1/2, 1/4 and 1/4.", "log₂ 1 = 0, log₂ 2 = 1, log₂ 4 = 2."],
)


def _compute_entropy_from_proportions(
    proportions: np.ndarray, log: Callable[..., Any] = np.log2
) -> float:
    return -np.sum(proportions * log(proportions))


def _compute_nonzero_proportions(counts: np.ndarray) -> np.ndarray:
    return counts[counts > 0] / counts.sum()


def _generate_entropy_of_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    counts = rng.integers(1, 3 + size, 2 + rng.integers(1 + size // 2))
    counts[rng.random(len(counts)) < 0.25] = 0
    return {"counts": counts} if counts.any() else None


entropy_of = Function(
    "entropy_of",
    right=entropy,
    inputs=_generate_entropy_of_case,
    mistakes=[
        Mistake(
            "logarithm of zero",
            "This works until a class has no rows. 0 has no logarithm, so leave such classes out.",
            lambda counts: _compute_entropy_from_proportions(counts / counts.sum()),
        ),
        Mistake(
            "natural logarithm",
            "This is the entropy with the natural logarithm. Bits need base 2.",
            lambda counts: _compute_entropy_from_proportions(
                _compute_nonzero_proportions(counts), np.log
            ),
        ),
        Mistake(
            "counts for shares",
            "This is the formula applied to the counts. It takes shares, which add up to 1.",
            lambda counts: _compute_entropy_from_proportions(counts[counts > 0]),
        ),
        Mistake(
            "negative",
            "The sign is wrong. The surprise is the logarithm of 1 / p, not of p.",
            lambda counts: -entropy(counts),
        ),
        Mistake(
            "surprises not weighted",
            "This is the plain sum of the surprises. Multiply each by its class's share.",
            lambda counts: -np.log2(_compute_nonzero_proportions(counts)).sum(),
        ),
        Mistake(
            "averages the terms",
            "This is the entropy divided by the number of classes present. Just add the terms.",
            lambda counts: entropy(counts) / np.count_nonzero(counts),
        ),
        Mistake(
            "an empty class makes it 0",
            "This gives 0 whenever a class is empty. The other classes can still be mixed.",
            lambda counts: entropy(counts) if counts.all() else 0.0,
        ),
        Mistake(
            "stops at an empty class",
            "The classes after an empty one add nothing here. Skip that one, and carry on.",
            lambda counts: _compute_entropy_from_proportions(
                counts[np.cumprod(counts > 0) > 0] / counts.sum()
            ),
        ),
        Mistake(
            "first class only",
            "This is the term of the first class with rows. Add a term for every class.",
            lambda counts: _compute_entropy_from_proportions(
                _compute_nonzero_proportions(counts)[:1]
            ),
        ),
        Mistake(
            "last class only",
            "This is the term of the last class with rows. Add a term for every class.",
            lambda counts: _compute_entropy_from_proportions(
                _compute_nonzero_proportions(counts)[-1:]
            ),
        ),
    ],
    hints=["`counts[counts > 0]` drops the empty classes.", "Divide by the total to get shares."],
)


def _compute_gain_with_unweighted_branches(branches: list[list[int]] | np.ndarray) -> float:
    return entropy(np.sum(branches, axis=0)) - np.mean([entropy(branch) for branch in branches])


_UNWEIGHTED_BRANCHES_MESSAGE = (
    "Every branch counts equally here. Weight each by its share of the rows."
)
_ENTROPY_AFTER_MESSAGE = (
    "That is the entropy left after the split. The gain is how much it went down."
)
_HUMIDITY_BRANCH_COUNTS = [[4, 2], [0, 8]]

humidity_gain = Value(
    "humidity_gain",
    right=gain(_HUMIDITY_BRANCH_COUNTS),
    within=0.006,
    mistakes=[
        Mistake(
            "branches not weighted",
            _UNWEIGHTED_BRANCHES_MESSAGE,
            _compute_gain_with_unweighted_branches(_HUMIDITY_BRANCH_COUNTS),
        ),
        Mistake(
            "entropy after", _ENTROPY_AFTER_MESSAGE, leftover(_HUMIDITY_BRANCH_COUNTS, entropy)
        ),
        Mistake(
            "whole branch",
            "That takes off all of the High branch's entropy. It holds only some of the days.",
            0.863 - 0.918,
        ),
        Mistake(
            "weights swapped",
            "That is the gain if 8 of the 14 days are High. Count them again.",
            0.863 - 8 / 14 * 0.918,
        ),
        Mistake(
            "one bit before",
            "That is the gain from a start of 1 bit. The 14 days are not evenly mixed.",
            1 - 6 / 14 * 0.918,
        ),
        Mistake(
            "negative",
            "The sign is wrong. The gain is the entropy before, minus the entropy after.",
            -gain(_HUMIDITY_BRANCH_COUNTS),
        ),
    ],
    hints=["Six of the 14 days are High, and the Normal branch has entropy 0."],
)


def _generate_gain_of_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    branches = rng.integers(2 + size, size=rng.integers(2, 3 + size // 3, 2))
    return {"branches": branches} if branches.any(axis=1).all() else None


def _compute_parent_entropy(branches: np.ndarray) -> float:
    return entropy(branches.sum(axis=0))


def _compute_weighted_branch_entropies(branches: np.ndarray) -> np.ndarray:
    """Return each branch's entropy times its fraction of the rows."""
    return entropy(branches.T) * branches.sum(axis=1) / branches.sum()


gain_of = Function(
    "gain_of",
    right=gain,
    may_use=["helpers.impurity.entropy"],
    inputs=_generate_gain_of_case,
    mistakes=[
        Mistake(
            "branches not weighted",
            _UNWEIGHTED_BRANCHES_MESSAGE,
            _compute_gain_with_unweighted_branches,
        ),
        Mistake(
            "entropy after", _ENTROPY_AFTER_MESSAGE, lambda branches: leftover(branches, entropy)
        ),
        Mistake(
            "adds along the wrong axis",
            "This starts from the entropy of the branch sizes. Use that of the class totals.",
            lambda branches: entropy(branches.sum(axis=1)) - leftover(branches, entropy),
        ),
        Mistake(
            "entropies added",
            "This takes off each branch's whole entropy. Weight each by its share of the rows.",
            lambda branches: _compute_parent_entropy(branches) - entropy(branches.T).sum(),
        ),
        Mistake(
            "weighted by counts",
            "This weights each branch by its number of rows. Use its share of the rows.",
            lambda branches: (
                _compute_parent_entropy(branches)
                - _compute_weighted_branch_entropies(branches).sum() * branches.sum()
            ),
        ),
        Mistake(
            "negative",
            "The sign is wrong. The gain is the entropy before, minus the entropy after.",
            lambda branches: -gain(branches),
        ),
        Mistake(
            "the lesson's entropy before",
            "This always starts from 0.863, the lesson's entropy. Work it out from `branches`.",
            lambda branches: AnyOf(
                *(
                    parent_entropy - _compute_weighted_branch_entropies(branches).sum()
                    for parent_entropy in (0.863, entropy([4, 10]))
                )
            ),
        ),
        Mistake(
            "first branch only",
            "Only the first branch's entropy is taken off. Every branch has a term.",
            lambda branches: (
                _compute_parent_entropy(branches) - _compute_weighted_branch_entropies(branches)[0]
            ),
        ),
        Mistake(
            "last branch only",
            "Only the last branch's entropy is taken off. Every branch has a term.",
            lambda branches: (
                _compute_parent_entropy(branches) - _compute_weighted_branch_entropies(branches)[-1]
            ),
        ),
    ],
    hints=[
        "`branches.sum(axis=0)` gives the class counts before the split.",
        "In a loop, a branch's weight is `counts.sum() / branches.sum()`.",
    ],
)

greediest = Value(
    "greediest",
    right="day",
    options=["outlook", "humidity", "wind", "day"],
    mistakes=[
        Mistake(
            "the most useful column",
            "That is the most useful question, but gain looks only at how pure the branches are. "
            "Can any column leave less entropy?",
            "humidity",
        ),
        Mistake(
            "a weaker column",
            "Humidity already gains more than that column. Does anything beat humidity?",
            AnyOf("outlook", "wind"),
        ),
    ],
    hints=["What is the entropy of a branch that holds one row?"],
)


def _compute_midpoints(values: np.ndarray) -> np.ndarray:
    return (values[:-1] + values[1:]) / 2


def _generate_cut_points_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    pool = rng.integers(-6, 20, size + 1)
    return {"values": rng.choice(pool / 2 if rng.random() < 0.3 else pool, size + 2)}


cut_points = Function(
    "cut_points",
    right=lambda values: _compute_midpoints(np.unique(values)),
    inputs=_generate_cut_points_case,
    mistakes=[
        Mistake(
            "not sorted",
            "These lie between neighbors in the order given. Sort the values first.",
            _compute_midpoints,
        ),
        Mistake(
            "repeats kept",
            "These include a threshold between each two equal values. Keep each value once.",
            lambda values: _compute_midpoints(np.sort(values)),
        ),
        Mistake(
            "half gaps",
            "These are half of each gap. A threshold is the position halfway along the gap.",
            lambda values: np.diff(np.unique(values)) / 2,
        ),
        Mistake(
            "repeats dropped too late",
            "A repeated value shows up as a threshold here. Drop repeats before averaging.",
            lambda values: np.unique(_compute_midpoints(np.sort(values))),
        ),
        Mistake(
            "distinct but not sorted",
            "These lie between the distinct values in the order given. Sort them first.",
            lambda values: _compute_midpoints(np.array(list(dict.fromkeys(values)))),
        ),
        Mistake(
            "order of a set",
            "These follow the order of a set, which is not sorted. Sort after dropping repeats.",
            lambda values: AnyOf(
                *(
                    _compute_midpoints(np.array(list(set(ordering))))
                    for ordering in (sorted(values), values)
                )
            ),
        ),
        Mistake(
            "the values themselves",
            "These are the distinct values. The thresholds lie halfway between them.",
            np.unique,
        ),
        Mistake(
            "rounded down",
            "These are the thresholds rounded down. Keep their fractions.",
            lambda values: np.floor(_compute_midpoints(np.unique(values))),
        ),
        Mistake(
            "last one missing",
            "The threshold between the two largest values is missing.",
            lambda values: _compute_midpoints(np.unique(values))[:-1],
        ),
    ],
    hints=["`np.unique` sorts and drops repeats.", "Average `v[:-1]` and `v[1:]`."],
)


@cache
def _compute_information_gain(left_counts: tuple[int, int], right_counts: tuple[int, int]) -> float:
    """Each branch is (count of 0s, count of 1s). Tuples allow caching across many small trees."""

    def compute_total_bits(counts: tuple[int, int]) -> float:
        return sum(count * log2(sum(counts) / count) for count in counts if count)

    parent_counts = (left_counts[0] + right_counts[0], left_counts[1] + right_counts[1])
    return round(
        (
            compute_total_bits(parent_counts)
            - compute_total_bits(left_counts)
            - compute_total_bits(right_counts)
        )
        / sum(parent_counts),
        9,
    )


def _compute_gain_by_column_and_threshold(
    X: np.ndarray, y: np.ndarray
) -> dict[tuple[int, float], float]:
    """Return the gain of every candidate split, keyed by (column, threshold) in sorted order."""
    labels, gains = y.tolist(), {}
    for column, values in enumerate(X.T.tolist()):
        for low, high in pairwise(sorted(set(values))):
            counts = [[0, 0], [0, 0]]
            for value, label in zip(values, labels, strict=True):
                counts[value > low][label] += 1
            gains[column, (low + high) / 2] = _compute_information_gain(*map(tuple, counts))
    return gains


def _find_best_column_and_threshold(
    X: np.ndarray,
    y: np.ndarray,
    select: Callable[..., Any] = max,
    order_splits: Callable[..., Any] = list,
) -> list[float]:
    gains = _compute_gain_by_column_and_threshold(X, y)
    return list(select(order_splits(gains), key=gains.get))


def _find_best_split_in_first_or_last_column(
    X: np.ndarray, y: np.ndarray, min_or_max: Callable[..., Any]
) -> list[float]:
    """`min_or_max` is min for the first column that can split the rows, or max for the last."""
    column = min_or_max(column for column, _ in _compute_gain_by_column_and_threshold(X, y))
    return _find_best_column_and_threshold(
        X, y, order_splits=lambda gains: [split for split in gains if split[0] == column]
    )


def _find_best_split_with_lower_value_as_threshold(X: np.ndarray, y: np.ndarray) -> list[float]:
    """Return the best split with the largest value below its threshold, not the midpoint."""
    column, threshold = _find_best_column_and_threshold(X, y)
    return [column, X[X[:, column] < threshold, column].max()]


def _draw_binary_training_set(
    rng: np.random.Generator, n_rows: int, n_columns: int = 2, n_values: int = 3
) -> dict[str, Any]:
    """Draw few distinct even numbers: rows repeat, gains tie and thresholds are integers."""
    X = 2 * rng.integers(-1, n_values - 1, (n_rows, n_columns))
    return {"X": X, "y": rng.integers(2, size=n_rows)}


def _generate_best_split_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    table = _draw_binary_training_set(rng, size + 2, rng.integers(1, 4), n_values=4)
    table["X"] = table["X"] / rng.choice([2, 8])
    return table if np.ptp(table["X"], axis=0).any() else None


best_split = Function(
    "best_split",
    right=_find_best_column_and_threshold,
    may_use=["helpers.impurity.entropy"],
    inputs=_generate_best_split_case,
    mistakes=[
        Mistake(
            "lowest gain",
            "This is the split with the lowest gain. Keep the highest.",
            partial(_find_best_column_and_threshold, select=min),
        ),
        Mistake(
            "last of a tie",
            "When gains tie, this gives the last of them. Keep the first.",
            partial(_find_best_column_and_threshold, order_splits=reversed),
        ),
        Mistake(
            "first column only",
            "This is the best split of the first column that has one. Let every column compete.",
            partial(_find_best_split_in_first_or_last_column, min_or_max=min),
        ),
        Mistake(
            "last column only",
            "This is the best split of the last column that has one. Let every column compete.",
            partial(_find_best_split_in_first_or_last_column, min_or_max=max),
        ),
        Mistake(
            "last one tried",
            "This is the last threshold of all, whatever its gain. Remember the best so far.",
            lambda X, y: list(max(_compute_gain_by_column_and_threshold(X, y))),
        ),
        Mistake(
            "swapped",
            "The threshold comes first here. Return the column, then the threshold.",
            lambda X, y: _find_best_column_and_threshold(X, y)[::-1],
        ),
        Mistake(
            "a value as threshold",
            "This threshold is one of the values. It should lie halfway to the next.",
            _find_best_split_with_lower_value_as_threshold,
        ),
    ],
    hints=[
        "Use two loops: over `range(X.shape[1])`, then over `cut_points(X[:, column])`.",
        "With the mask `left = X[:, column] <= threshold`, the branches' labels are `y[left]` "
        "and `y[~left]`. Put their counts in one array for `gain_of`.",
        "Start the best gain below 0, and replace it only when a gain is higher.",
    ],
)

chance_of_leaving = Value(
    "chance_of_leaving",
    right=128 / 272,
    mistakes=[
        Mistake("odds", "That is leavers per stayer. Divide by all the leaf's rows.", 128 / 144),
        Mistake("other class", "That is the share who stayed. Leavers come second.", 144 / 272),
        Mistake(
            "wrong leaf",
            "That is another leaf's share. Check each answer against its threshold.",
            AnyOf(263 / 3251, 136 / 172, 3 / 55),
        ),
        Mistake("the prediction", "The leaf predicts no, but some of its customers did leave.", 0),
        Mistake(
            "one question only",
            "That is the share among all with at most 264.65 minutes. Go on down to a leaf.",
            (263 + 128) / (3251 + 272),
        ),
    ],
    hints=["Start at the top. Only two of the three facts are ever asked for."],
)


def _find_binary_majority_label(y: Sequence[int] | np.ndarray) -> int:
    return int(2 * sum(y) > len(y))


def _build_tree(
    X: np.ndarray,
    y: np.ndarray,
    depth: int,
    label_leaf: Callable[..., Any] = _find_binary_majority_label,
    depth_decrement: int = 1,
    stop_if_pure: bool = True,
) -> int | list[Any]:
    """Return a leaf's label, or [column, threshold, left subtree, right subtree]."""
    if depth == 0 or (stop_if_pure and len(set(y)) == 1) or (X[0] == X).all():
        return label_leaf(y)
    column, threshold = _find_best_column_and_threshold(X, y)
    goes_left = X[:, column] <= threshold
    branches = [
        _build_tree(
            X[mask], y[mask], depth - depth_decrement, label_leaf, depth_decrement, stop_if_pure
        )
        for mask in (goes_left, ~goes_left)
    ]
    return [column, threshold, *branches]


def _mirror_tree(tree: int | list[Any]) -> int | list[Any]:
    if not isinstance(tree, list):
        return tree
    column, threshold, left, right = tree
    return [column, threshold, _mirror_tree(right), _mirror_tree(left)]


def _generate_grow_tree_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        **_draw_binary_training_set(rng, size + 2),
        "depth": int(rng.choice([0, 1, 1, 2, 2, 3])),
    }


grow_tree = Function(
    "grow_tree",
    right=_build_tree,
    may_use=["helpers.impurity.entropy"],
    inputs=_generate_grow_tree_case,
    trials=160,
    mistakes=[
        Mistake(
            "no depth limit",
            "Unless `depth` starts at 0, this tree grows past it. Each branch gets `depth - 1`.",
            partial(_build_tree, depth_decrement=0),
        ),
        Mistake(
            "one level too many",
            "This tree can ask one question more than `depth` allows. At 0, return a leaf.",
            lambda X, y, depth: _build_tree(X, y, depth + 1),
        ),
        Mistake(
            "one level too few",
            "This tree stops one question early. With `depth` 1, it may still ask one.",
            lambda X, y, depth: _build_tree(X, y, max(depth - 1, 0)),
        ),
        Mistake(
            "branches swapped",
            "The branches are swapped. The rows at or below the threshold come first.",
            lambda X, y, depth: _mirror_tree(_build_tree(X, y, depth)),
        ),
        Mistake(
            "splits pure nodes",
            "This goes on splitting rows that all have one label. Make them a leaf.",
            partial(_build_tree, stop_if_pure=False),
        ),
        Mistake(
            "first label",
            "Each leaf holds the label of its first row. Give it the most common label.",
            partial(_build_tree, label_leaf=lambda y: y[0]),
        ),
        Mistake(
            "tie goes to 1",
            "A leaf with equally many 0s and 1s says 1 here. It should say 0.",
            partial(_build_tree, label_leaf=lambda y: int(2 * sum(y) >= len(y))),
        ),
    ],
    hints=[
        "Write the leaf first: `np.bincount(y).argmax()` is the most common label, and 0 on a tie.",
        "With `low = X[:, column] <= threshold`, the left tree is "
        "`grow_tree(X[low], y[low], depth - 1)`. `~low` picks the other rows.",
    ],
)


def _is_at_most_threshold(query: np.ndarray, column: int, threshold: float) -> bool:
    return query[column] <= threshold


def _fit_tree_and_predict(
    X: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    depth: int,
    goes_left: Callable[..., Any] = _is_at_most_threshold,
) -> list[int]:
    tree, labels = _build_tree(X, y, depth), []
    for query in queries:
        node = tree
        while isinstance(node, list):
            column, threshold, left, right = node
            node = left if goes_left(query, column, threshold) else right
        labels.append(node)
    return labels


def _draw_training_set_and_queries(rng: np.random.Generator, size: int) -> dict[str, Any]:
    queries = rng.integers(-2, 3, (2 + size // 2, 2))  # some lie exactly on a threshold
    return {**_draw_binary_training_set(rng, size + 2), "queries": queries}


def _load_training_minutes_of_customers_without_voicemail() -> tuple[pd.DataFrame, pd.Series]:
    customers = load("churn")
    train, _ = train_test_split(customers, stratify=customers["churn"], random_state=0)
    train = train[train["voice_mail_plan"] == "no"]
    return train[["day_minutes", "evening_minutes"]].round(-1), train["churn"]


def _make_yes_no_predictor(
    fit_and_predict_binary: Callable[..., Any], y: np.ndarray
) -> Callable[..., Any]:
    """Encode "no" and "yes" as 0 and 1 for `fit_and_predict_binary`, and decode its predictions."""
    label_names, encoded_labels = {0: "no", 1: "yes"}, (y == "yes").astype(int)
    return lambda rows: [
        label_names.get(label, label) for label in fit_and_predict_binary(encoded_labels, rows)
    ]


def _make_tree_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    return _make_yes_no_predictor(
        lambda encoded_labels, rows: learner_function(X, encoded_labels, rows, 4), y
    )


def _make_forest_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    samples = np.random.default_rng(0).integers(len(X), size=(7, len(X)))
    return _make_yes_no_predictor(
        lambda encoded_labels, rows: learner_function(X, encoded_labels, rows, samples, 4), y
    )


def _generate_tree_predict_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {**_draw_training_set_and_queries(rng, size), "depth": int(rng.integers(1, 4))}


tree_predict = Function(
    "tree_predict",
    right=_fit_tree_and_predict,
    may_use=["helpers.impurity.entropy"],
    inputs=_generate_tree_predict_case,
    trials=160,
    try_out=TryOut(
        data=_load_training_minutes_of_customers_without_voicemail,
        fit=_make_tree_predictor,
        ours=DecisionTree("entropy", max_depth=4),
    ),
    mistakes=[
        Mistake(
            "wrong way",
            "These queries take the wrong branch. At or below the threshold, go left.",
            partial(
                _fit_tree_and_predict,
                goes_left=lambda query, column, threshold: query[column] > threshold,
            ),
        ),
        Mistake(
            "equal goes right",
            "A value exactly at the threshold goes right here. It should go left.",
            partial(
                _fit_tree_and_predict,
                goes_left=lambda query, column, threshold: query[column] < threshold,
            ),
        ),
        Mistake(
            "always the first column",
            "Every question looks at the query's first value here. Use the node's column.",
            partial(
                _fit_tree_and_predict,
                goes_left=lambda query, column, threshold: query[0] <= threshold,
            ),
        ),
        Mistake(
            "first query for all",
            "Every query gets the first one's label. Start again at the root for each.",
            lambda X, y, queries, depth: (
                _fit_tree_and_predict(X, y, queries[:1], depth) * len(queries)
            ),
        ),
        Mistake(
            "training rows",
            "These are labels for the rows of `X`. Label the rows of `queries`.",
            lambda X, y, queries, depth: _fit_tree_and_predict(X, y, X, depth),
        ),
        Mistake(
            "stump",
            "These labels come from a tree of depth 1, whatever `depth` is.",
            lambda X, y, queries, depth: _fit_tree_and_predict(X, y, queries, 1),
        ),
    ],
    hints=[
        "For each query, start with `node = tree`, and loop `while isinstance(node, list)`.",
        "`column, threshold, left, right = node` unpacks a question. Then `node` becomes "
        "`left` or `right`.",
    ],
)


def _find_out_of_bag_rows(row_count: int, drawn_rows: list[int]) -> list[int]:
    return [row for row in range(row_count) if row not in drawn_rows]


def _find_out_of_bag_rows_with_skip_bug(row_count: int, drawn_rows: list[int]) -> list[int]:
    """Reproduce removal from a list during iteration, which skips the row after each removal."""
    remaining_rows = []
    was_removed = False
    for row in range(row_count):
        was_removed = row in drawn_rows and not was_removed
        if not was_removed:
            remaining_rows.append(row)
    return remaining_rows


def _generate_out_of_bag_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "n": size + 1,
        "drawn": rng.integers(size + 1, size=size + 1).tolist(),
    }


out_of_bag = Function(
    "out_of_bag",
    right=_find_out_of_bag_rows,
    ordered=False,
    inputs=_generate_out_of_bag_case,
    mistakes=[
        Mistake(
            "in the bag",
            "These rows were drawn. The out-of-bag rows are the others.",
            lambda n, drawn: sorted(set(drawn)),
        ),
        Mistake(
            "counts from 1",
            "Positions run from 0 to n - 1, not from 1 to n.",
            lambda n, drawn: [row for row in range(1, n + 1) if row not in drawn],
        ),
        Mistake(
            "stops at the largest draw",
            "Rows beyond the largest position drawn are out of the bag too. Use `n`.",
            lambda n, drawn: [row for row in range(max(drawn)) if row not in drawn],
        ),
        Mistake(
            "how many",
            "This is how many rows were left out. Return their positions.",
            lambda n, drawn: len(_find_out_of_bag_rows(n, drawn)),
        ),
        Mistake(
            "last row missed",
            "The last row, at position n - 1, is never listed.",
            lambda n, drawn: _find_out_of_bag_rows(n - 1, drawn),
        ),
        Mistake(
            "one row too many",
            "Position n is listed too, but the last row is at n - 1.",
            lambda n, drawn: _find_out_of_bag_rows(n + 1, drawn),
        ),
        Mistake(
            "skips after a removal",
            "After each row that is removed, the next one stays, drawn or not. That happens "
            "when a list shrinks during a loop over it.",
            _find_out_of_bag_rows_with_skip_bug,
        ),
    ],
    hints=["Loop over `range(n)`, and test `row not in drawn`."],
)


def _fit_forest_and_predict(
    X: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    samples: np.ndarray,
    depth: int,
    aggregate_votes: Callable[..., Any] = _find_binary_majority_label,
) -> list[Any]:
    votes = [_fit_tree_and_predict(X[sample], y[sample], queries, depth) for sample in samples]
    return [aggregate_votes(query_votes) for query_votes in zip(*votes, strict=True)]


def _generate_forest_predict_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    table = _draw_training_set_and_queries(rng, 2 + size // 2)
    n_rows, n_trees = len(table["y"]), rng.integers(2, 5)
    samples = rng.integers(n_rows, size=(n_trees, n_rows))
    return {**table, "samples": samples, "depth": int(rng.integers(1, 3))}


forest_predict = Function(
    "forest_predict",
    right=_fit_forest_and_predict,
    may_use=["helpers.impurity.entropy"],
    inputs=_generate_forest_predict_case,
    trials=160,
    try_out=TryOut(
        data=_load_training_minutes_of_customers_without_voicemail,
        fit=_make_forest_predictor,
        ours=RandomForest(7, "entropy", max_depth=4, max_features=None, random_state=0),
    ),
    mistakes=[
        Mistake(
            "samples not used",
            "These are the labels of one tree grown on all the rows. Give each tree its sample.",
            lambda X, y, queries, samples, depth: _fit_tree_and_predict(X, y, queries, depth),
        ),
        Mistake(
            "first tree only",
            "Only the first tree gets a say here. All of them should vote.",
            partial(_fit_forest_and_predict, aggregate_votes=lambda votes: votes[0]),
        ),
        Mistake(
            "last tree only",
            "Only the last tree gets a say here. All of them should vote.",
            partial(_fit_forest_and_predict, aggregate_votes=lambda votes: votes[-1]),
        ),
        Mistake(
            "shares",
            "These are the shares of the trees that say 1. Turn each into a label, 0 or 1.",
            partial(_fit_forest_and_predict, aggregate_votes=np.mean),
        ),
        Mistake(
            "tie goes to 1",
            "When exactly half of the trees say 1, this says 1. It takes more than half.",
            partial(
                _fit_forest_and_predict, aggregate_votes=lambda votes: int(np.mean(votes) >= 0.5)
            ),
        ),
        Mistake(
            "one vote is enough",
            "This says 1 as soon as any tree does. It takes more than half of them.",
            partial(_fit_forest_and_predict, aggregate_votes=max),
        ),
    ],
    hints=[
        "For each `drawn` in `samples`, that tree's rows are `X[drawn]` and `y[drawn]`.",
        "Collect the trees' answers in a list, `votes`. Then `np.mean(votes, axis=0)` is each "
        "query's share of 1s.",
    ],
)


def _copy_with_column_reversed(X: np.ndarray, column: int = 0) -> np.ndarray:
    permuted = X.copy()
    permuted[:, column] = X[::-1, column]
    return permuted


def _fit_tree_and_compute_accuracy(
    X_fit: np.ndarray, y_fit: np.ndarray, X: np.ndarray, y: np.ndarray
) -> float:
    return DecisionTree().fit(X_fit, y_fit).score(X, y)


def _fit_tree_and_compute_permutation_importance(
    X_fit: np.ndarray,
    y_fit: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    permute: Callable[..., Any] = _copy_with_column_reversed,
) -> float:
    tree = DecisionTree().fit(X_fit, y_fit)
    return tree.score(X, y) - tree.score(permute(X), y)


def _generate_importance_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw labels that depend on every column, and most strongly on the first."""
    n_fit, n_columns = 6 + size, rng.integers(2, 4)
    X = rng.integers(-5, 6, (n_fit + 4 + size, n_columns))
    is_positive = X[:, 0] / 2 + X.sum(axis=1) + rng.normal(0, 2, len(X)) > 0
    y = np.where(is_positive, "yes", "no") if rng.integers(2) else is_positive.astype(int)
    if len(set(y[:n_fit])) < 2:
        return None
    return {"X_fit": X[:n_fit], "y_fit": y[:n_fit], "X_valid": X[n_fit:], "y_valid": y[n_fit:]}


importance = Function(
    "importance",
    right=_fit_tree_and_compute_permutation_importance,
    may_use=ANY_LIBRARY,
    inputs=_generate_importance_case,
    trials=24,
    mistakes=[
        Mistake(
            "training rows",
            "This measures the rows that the tree memorized, so even noise would look important.",
            lambda X_fit, y_fit, X_valid, y_valid: _fit_tree_and_compute_permutation_importance(
                X_fit, y_fit, X_fit, y_fit
            ),
        ),
        Mistake(
            "sign",
            "The sign is wrong. A column that matters should get a positive number.",
            lambda *case: -_fit_tree_and_compute_permutation_importance(*case),
        ),
        Mistake(
            "every column reversed",
            "This is the drop when every column is reversed. Reverse only the first.",
            lambda *case: _fit_tree_and_compute_permutation_importance(*case, np.flipud),
        ),
        Mistake(
            "second column",
            "This is the drop for the second column. The first is at position 0.",
            lambda *case: _fit_tree_and_compute_permutation_importance(
                *case, lambda X: _copy_with_column_reversed(X, 1)
            ),
        ),
        Mistake(
            "fitted on the validation rows",
            "This is the drop for a tree fitted on the validation rows. Fit it on `X_fit`.",
            lambda X_fit, y_fit, X, y: _fit_tree_and_compute_permutation_importance(X, y, X, y),
        ),
        Mistake(
            "accuracy after",
            "This is the accuracy after scrambling. Return how far it dropped.",
            lambda X_fit, y_fit, X, y: _fit_tree_and_compute_accuracy(
                X_fit, y_fit, _copy_with_column_reversed(X), y
            ),
        ),
        Mistake(
            "starts from the training accuracy",
            "This drop starts from the training accuracy. Take both scores on the validation rows.",
            lambda X_fit, y_fit, X, y: (
                _fit_tree_and_compute_accuracy(X_fit, y_fit, X_fit, y_fit)
                - _fit_tree_and_compute_accuracy(X_fit, y_fit, _copy_with_column_reversed(X), y)
            ),
        ),
    ],
    hints=[
        "Which two arguments does the flawed function never use?",
        "`scrambled = X` makes a second name, not a second table. Arrays have `.copy()`.",
    ],
)

next_weights = Value(
    "next_weights",
    right=[1 / 4, 1 / 16],
    mistakes=[
        Mistake("not rescaled", "The ten weights must add up to 1 again.", [0.4, 0.1]),
        Mistake(
            "swapped", "The rows that the tree got wrong become the heavy ones.", [1 / 16, 1 / 4]
        ),
        Mistake("totals", "Those are the two groups' totals. Give one row's weight.", [0.5, 0.5]),
        Mistake(
            "one wrong row",
            "These add up to 1 with one wrong row and nine right ones. Two rows are wrong.",
            [0.4 / 1.3, 0.1 / 1.3],
        ),
        Mistake(
            "two rows only",
            "These two add up to 1 on their own. It is all ten weights that must.",
            [0.8, 0.2],
        ),
        Mistake(
            "factor upside down",
            "These come from a factor of 1/4, which makes the wrong rows lighter.",
            [0.025 / 0.85, 0.1 / 0.85],
        ),
    ],
    hints=["The error is 0.2, so the factor is 0.8 / 0.2.", "Then add up all ten weights."],
)

EXERCISES = [
    three_entropies,
    entropy_of,
    humidity_gain,
    gain_of,
    greediest,
    cut_points,
    best_split,
    chance_of_leaving,
    grow_tree,
    tree_predict,
    out_of_bag,
    forest_predict,
    importance,
    next_weights,
]
