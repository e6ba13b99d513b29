"""Homework 7: trees, forests and boosting on the bank marketing data."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.exercises import AnyOf, Function, Mistake, Value, Written
from helpers.impurity import entropy, gain, gini, leftover
from helpers.trees import DecisionTree

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {
    "seed": range(100),
    "category": ["job", "month", "contact", "previous_outcome"],
    "number": ["age", "balance_eur", "days_since_previous"],
    "age": range(35, 60),
}
# An ID picks one of these numbers, which picks the parameters.
VARIANTS = [variant for variant in range(140) if variant not in {26}]

_CLIENTS = load("bank_marketing")


@cache
def _split_clients(seed: int) -> list[pd.DataFrame]:
    labels = _CLIENTS["subscribed"]
    return train_test_split(_CLIENTS, train_size=2000, stratify=labels, random_state=seed)


def _get_subscribed_mask(clients: pd.DataFrame) -> np.ndarray:
    return (clients["subscribed"] == "yes").to_numpy()


def _count_labels_per_branch(
    values: np.ndarray, labels: np.ndarray, threshold: float
) -> list[list[int]]:
    left = values <= threshold
    return [
        [np.sum(labels[mask] == label) for label in np.unique(labels)] for mask in (left, ~left)
    ]


def _generate_gini_gain_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw a threshold with values on both sides, and often equal to one of them."""
    values = rng.integers(-3, 7, size + 2)
    threshold = float(rng.choice(values) + rng.choice([0, 0, 0.5]))
    if not values.min() < threshold < values.max():
        return None
    return {"values": values, "labels": rng.choice(["no", "yes"], size + 2), "threshold": threshold}


def _compute_reweighted_gini_gain(
    case: tuple[np.ndarray, np.ndarray, float], compute_weights: Callable[..., Any]
) -> float:
    """`compute_weights` maps the branches' fractions of the rows to their weights."""
    branch_counts = np.array(_count_labels_per_branch(*case))
    weights = compute_weights(branch_counts.sum(axis=1) / branch_counts.sum())
    return gini(branch_counts.sum(axis=0)) - np.sum(weights * gini(branch_counts.T))


gini_gain = Function(
    "gini_gain",
    right=lambda *case: gain(_count_labels_per_branch(*case), gini),
    points=3,
    inputs=_generate_gini_gain_case,
    mistakes=[
        Mistake(
            "branches not weighted",
            "Both branches count equally here. Weight each by its share of the rows.",
            lambda *case: _compute_reweighted_gini_gain(case, lambda fractions: 0.5),
        ),
        Mistake(
            "entropy",
            "That is the gain in entropy. This question uses the Gini impurity.",
            lambda *case: gain(_count_labels_per_branch(*case)),
        ),
        Mistake(
            "impurity after",
            "That is the impurity left after the split. The gain is how much it went down.",
            lambda *case: leftover(_count_labels_per_branch(*case), gini),
        ),
        Mistake(
            "equal values go right",
            "Values equal to the threshold land in the second branch here. "
            "They belong in the first.",
            lambda values, labels, threshold: gain(
                _count_labels_per_branch(values, labels, threshold - 1e-9), gini
            ),
            credit=0.5,
        ),
        Mistake(
            "impurities added",
            "This takes off each branch's whole impurity. Weight each by its share of the rows.",
            lambda *case: _compute_reweighted_gini_gain(case, lambda fractions: 1),
        ),
        Mistake(
            "weights swapped",
            "Each branch is weighted by the other one's share of the rows here.",
            lambda *case: _compute_reweighted_gini_gain(case, np.flip),
        ),
        Mistake(
            "half the gain",
            "This is half of the gain. The Gini impurity has a term for each of the two classes.",
            lambda *case: gain(_count_labels_per_branch(*case), gini) / 2,
            credit=0.5,
        ),
        Mistake(
            "negative",
            "The sign is wrong. The gain is the impurity before, minus the impurity after.",
            lambda *case: -gain(_count_labels_per_branch(*case), gini),
            credit=0.5,
        ),
    ],
    hints=["Write a small function for the Gini impurity of some labels, and call it three times."],
)


def _generate_out_of_bag_shares_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    n_trees, n_rows = rng.integers(2, 4 + size // 3), rng.integers(2, 4 + size // 6)
    drawn = rng.multinomial(n_rows, np.full(n_rows, 1 / n_rows), n_trees)
    shares = rng.choice([0, 0, 0.2, 0.4, 0.5, 0.7, 0.9, 1], drawn.shape)
    return {"shares": shares, "drawn": drawn} if (drawn == 0).any(axis=0).all() else None


def _compute_weighted_mean(values: np.ndarray, weights: np.ndarray, axis: int = 0) -> np.ndarray:
    return ((values * weights).sum(axis=axis) / weights.sum(axis=axis)).round(9)


out_of_bag_shares = Function(
    "out_of_bag_shares",
    right=lambda shares, drawn: _compute_weighted_mean(shares, drawn == 0),
    points=3,
    inputs=_generate_out_of_bag_shares_case,
    mistakes=[
        Mistake(
            "all trees",
            "Every tree votes on every row here, including the trees that learned from it.",
            lambda shares, drawn: shares.mean(axis=0),
        ),
        Mistake(
            "in the bag",
            "These are the trees that did draw the row. Use the others.",
            lambda shares, drawn: _compute_weighted_mean(shares, drawn > 0),
        ),
        Mistake(
            "divides by all trees",
            "These are the right trees' totals, divided by the size of the whole forest.",
            lambda shares, drawn: (shares * (drawn == 0)).mean(axis=0),
        ),
        Mistake(
            "totals",
            "These are the right trees' totals. Divide each by its number of trees.",
            lambda shares, drawn: (shares * (drawn == 0)).sum(axis=0),
        ),
        Mistake(
            "one per tree",
            "This gives one average for each tree. Give one for each training row.",
            lambda shares, drawn: _compute_weighted_mean(shares, drawn == 0, axis=1),
        ),
        Mistake(
            "one for all rows",
            "This is one average over all the rows. Give one for each training row.",
            lambda shares, drawn: shares[drawn == 0].mean(),
        ),
        Mistake(
            "zeros left out",
            "Trees whose probability is 0 are left out of these averages. They count too.",
            lambda shares, drawn: _compute_weighted_mean(shares, (drawn == 0) & (shares > 0)),
            credit=0.5,
        ),
    ],
    hints=["For one row, `shares[:, row]` and `drawn[:, row]` have one entry per tree."],
)


def _compute_estimator_weights(error_rates: np.ndarray) -> np.ndarray:
    return np.log((1 - error_rates) / error_rates)


def _tally_weighted_vote(
    votes: np.ndarray, weights: np.ndarray, aggregate: Callable[..., Any] = sum
) -> AnyOf | str:
    yes_weight = aggregate(weights[votes == "yes"]) if "yes" in votes else 0
    no_weight = aggregate(weights[votes == "no"]) if "no" in votes else 0
    if np.isclose(yes_weight, no_weight):
        return AnyOf("no", "yes")
    return "yes" if yes_weight > no_weight else "no"


def _generate_boosted_vote_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw mostly small margins, because a large one gives the same label under any weighting."""
    votes = rng.choice(["no", "yes"], 1 + size // 2 + rng.integers(2))
    errors = rng.choice([0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.48], len(votes))
    margin = abs(np.where(votes == "yes", 1, -1) @ _compute_estimator_weights(errors))
    is_close = 0.02 < margin < (0.5 if size > 2 else np.inf)
    return {"votes": votes, "errors": errors} if is_close else None


boosted_vote = Function(
    "boosted_vote",
    right=lambda votes, errors: _tally_weighted_vote(votes, _compute_estimator_weights(errors)),
    points=2,
    inputs=_generate_boosted_vote_case,
    trials=160,
    # Rare votes, on which weighting by accuracy or by error differs from an unweighted vote.
    cases=[
        {"votes": np.repeat(["no", "yes"], [3, 2]), "errors": np.repeat(errors, [3, 2])}
        for errors in ([0.45, 0.05], [0.1, 0.4])
    ],
    mistakes=[
        Mistake(
            "equal votes",
            "This counts heads. A tree with fewer errors has more say.",
            lambda votes, errors: _tally_weighted_vote(votes, np.ones(len(votes))),
        ),
        Mistake(
            "no logarithm",
            "This picks the larger total of factors. A tree's say is the logarithm of its factor.",
            lambda votes, errors: _tally_weighted_vote(votes, (1 - errors) / errors),
        ),
        Mistake(
            "factor upside down",
            "This always gives the label that loses. Check the fraction, and the comparison.",
            lambda votes, errors: _tally_weighted_vote(votes, -_compute_estimator_weights(errors)),
        ),
        Mistake(
            "average say",
            "This picks the label with the larger average say. Compare the totals.",
            lambda votes, errors: _tally_weighted_vote(
                votes, _compute_estimator_weights(errors), np.mean
            ),
        ),
        Mistake(
            "best tree decides",
            "This follows the tree with the lowest error. The others together can outvote it.",
            lambda votes, errors: _tally_weighted_vote(
                votes, _compute_estimator_weights(errors), max
            ),
        ),
        Mistake(
            "accuracy as say",
            "This weights each vote by 1 - error. A say is the logarithm of the tree's factor.",
            lambda votes, errors: _tally_weighted_vote(votes, 1 - errors),
        ),
        Mistake(
            "error as say",
            "This weights each vote by its error, so the worst trees count the most.",
            _tally_weighted_vote,
        ),
    ],
    hints=['`says[votes == "yes"]` keeps the says of the trees that vote yes.'],
)


def _count_labels_per_value(clients: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted values of `column`, and the counts of no and yes for each."""
    codes, values = clients[column].factorize(sort=True)
    counts = np.bincount(2 * codes + _get_subscribed_mask(clients), minlength=2 * len(values))
    return values.to_numpy(), counts.reshape(-1, 2)


def _compute_gain_and_gain_ratio(
    clients: pd.DataFrame, column: str, *, denominator_axis: int = 1, gain_scale: float = 1
) -> list[float]:
    _, counts = _count_labels_per_value(clients, column)
    return [gain_scale * gain(counts), gain(counts) / entropy(counts.sum(axis=denominator_axis))]


category_scores = Value(
    "category_scores",
    right=lambda parameters: _compute_gain_and_gain_ratio(
        _split_clients(parameters.seed)[0], parameters.category
    ),
    points=2,
    decimals=4,
    mistakes=[
        Mistake(
            "divides by the labels' entropy",
            "This ratio is the gain over the classes' entropy. Use that of the branch sizes.",
            lambda parameters: _compute_gain_and_gain_ratio(
                _split_clients(parameters.seed)[0], parameters.category, denominator_axis=0
            ),
        ),
        Mistake(
            "all rows",
            "These come from the whole table. Use the training rows only.",
            lambda parameters: _compute_gain_and_gain_ratio(_CLIENTS, parameters.category),
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the gain comes first.",
            lambda parameters: _compute_gain_and_gain_ratio(
                _split_clients(parameters.seed)[0], parameters.category
            )[::-1],
            credit=0.5,
        ),
        Mistake(
            "natural logarithm",
            "This gain is measured with the natural logarithm. Bits need base 2.",
            lambda parameters: _compute_gain_and_gain_ratio(
                _split_clients(parameters.seed)[0], parameters.category, gain_scale=np.log(2)
            ),
            credit=0.5,
        ),
    ],
    hints=["`pd.crosstab(column, y_train).to_numpy()` has one row of class counts per branch."],
)


def _find_best_stump(
    clients: pd.DataFrame,
    column: str,
    *,
    use_right_branch: bool = False,
    swap_counts: bool = False,
    use_midpoint: bool = True,
) -> AnyOf:
    """Return [threshold, no count, yes count] for each threshold that ties for the best gain."""
    values, counts = _count_labels_per_value(clients, column)
    left_counts = counts.cumsum(axis=0)[:-1].T
    right_counts = counts.sum(axis=0)[:, None] - left_counts
    gains = gain([left_counts, right_counts]).round(9)
    branch_counts = right_counts if use_right_branch else left_counts
    if swap_counts:
        branch_counts = branch_counts[::-1]
    stumps = []
    for index in np.flatnonzero(gains == gains.max()):
        threshold = values[index : index + 2].mean() if use_midpoint else float(values[index])
        stumps.append([threshold, *branch_counts[:, index]])
    return AnyOf(*stumps)


best_stump = Value(
    "best_stump",
    right=lambda parameters: _find_best_stump(
        _split_clients(parameters.seed)[0], parameters.number
    ),
    points=2,
    decimals=1,
    mistakes=[
        Mistake(
            "other branch",
            "These counts are from above the threshold. Count the rows at or below it.",
            lambda parameters: _find_best_stump(
                _split_clients(parameters.seed)[0], parameters.number, use_right_branch=True
            ),
            credit=0.5,
        ),
        Mistake(
            "all rows",
            "This stump was fitted on the whole table. Use the training rows only.",
            lambda parameters: _find_best_stump(_CLIENTS, parameters.number),
        ),
        Mistake(
            "counts swapped",
            'The two counts are swapped: "no" comes first.',
            lambda parameters: _find_best_stump(
                _split_clients(parameters.seed)[0], parameters.number, swap_counts=True
            ),
            credit=0.5,
        ),
        Mistake(
            "not halfway",
            "That is the last value in the branch. The threshold lies halfway to the next.",
            lambda parameters: _find_best_stump(
                _split_clients(parameters.seed)[0], parameters.number, use_midpoint=False
            ),
            credit=0.5,
        ),
    ],
    hints=['Fit a tree with `criterion="entropy"` and `max_depth=1`, and read its `.rules()`.'],
)


@cache
def _count_stump_errors(seed: int, *, balance_dtype: type = str, refit: bool = False) -> list[int]:
    """Return the training and validation errors for previous_outcome, then for balance_eur."""
    counts = []
    for column, dtype in [("previous_outcome", str), ("balance_eur", balance_dtype)]:
        datasets = [
            (clients[[column]].astype(dtype), _get_subscribed_mask(clients))
            for clients in _split_clients(seed)
        ]
        tree = DecisionTree("entropy", max_depth=1).fit(*datasets[0])
        for X, y in datasets:
            if refit:
                tree.fit(X, y)
            counts.append(np.sum(tree.predict(X) != y))
    return counts


lookup_errors = Value(
    "lookup_errors",
    right=lambda parameters: _count_stump_errors(parameters.seed),
    points=3,
    mistakes=[
        Mistake(
            "balance as a number",
            "The last two fit a stump that splits the balance at a threshold. Make it text first.",
            lambda parameters: _count_stump_errors(parameters.seed, balance_dtype=float),
        ),
        Mistake(
            "fitted on the validation rows",
            "These validation counts are those of stumps fitted on the validation rows. Fit "
            "once, on the training rows.",
            lambda parameters: _count_stump_errors(parameters.seed, refit=True),
        ),
        Mistake(
            "order",
            "The middle two are swapped: both of the first stump's counts come first.",
            lambda parameters: [
                _count_stump_errors(parameters.seed)[index] for index in (0, 2, 1, 3)
            ],
            credit=0.5,
        ),
        Mistake(
            "right predictions",
            "These count the right predictions. Count the wrong ones.",
            lambda parameters: (
                np.array([2000, 3000, 2000, 3000]) - _count_stump_errors(parameters.seed)
            ),
            credit=0.5,
        ),
    ],
    hints=['`X_train[["balance_eur"]].astype(str)` is a table with one column of text.'],
)


def _compute_second_boosting_round(
    parameters: SimpleNamespace,
    *,
    rescale: bool = True,
    reweight: bool = True,
    transform_odds: Callable[..., Any] = np.log,
) -> list[float]:
    """Return the first rule's estimator weight and the second rule's weighted error rate."""
    train, _ = _split_clients(parameters.seed)
    first_errors = (train["previous_outcome"] == "success").to_numpy() != _get_subscribed_mask(
        train
    )
    second_errors = (train["age"] > parameters.age).to_numpy() != _get_subscribed_mask(train)
    odds = (1 - first_errors.mean()) / first_errors.mean()
    weights = np.where(first_errors & reweight, odds, 1)
    return [
        transform_odds(odds),
        weights[second_errors].sum() / (weights.sum() if rescale else len(train)),
    ]


second_round = Value(
    "second_round",
    right=_compute_second_boosting_round,
    points=2,
    decimals=3,
    mistakes=[
        Mistake(
            "equal weights",
            "The second error counts every row equally. Use the weights from the first round.",
            lambda parameters: _compute_second_boosting_round(parameters, reweight=False),
        ),
        Mistake(
            "not rescaled",
            "After the first round the weights no longer add up to 1. Divide by their sum.",
            lambda parameters: _compute_second_boosting_round(parameters, rescale=False),
            credit=0.5,
        ),
        Mistake(
            "no logarithm",
            "The first number is the factor. The say is its logarithm.",
            lambda parameters: _compute_second_boosting_round(parameters, transform_odds=float),
        ),
        Mistake(
            "say in another unit",
            "The say is in another unit. The lesson's is the natural logarithm of the factor.",
            lambda parameters: AnyOf(
                *(
                    _compute_second_boosting_round(parameters, transform_odds=logarithm)
                    for logarithm in (np.log2, np.log10, lambda odds: np.log(odds) / 2)
                )
            ),
            credit=0.5,
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the say comes first.",
            lambda parameters: _compute_second_boosting_round(parameters)[::-1],
            credit=0.5,
        ),
    ],
    hints=['A rule is wrong where its True or False differs from `y_train == "yes"`.'],
)

EXERCISES = [
    gini_gain,
    out_of_bag_shares,
    boosted_vote,
    category_scores,
    best_stump,
    lookup_errors,
    second_round,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Quotes their own counts: balance wins on training rows and loses on validation.": 1,
            "Says that tiny branches are pure by chance, so gain favors many-valued columns.": 1,
            "Proposes a remedy (a threshold, gain ratio, pruning, a leaf size) and says why.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    outcome_train, outcome_valid, balance_train, balance_valid = answers["lookup_errors"]
    return balance_train < outcome_train and balance_valid > outcome_valid
