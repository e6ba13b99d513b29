"""How mixed a group of labels is, and how much a split reduces that impurity.

`counts` holds one count per class. With shape (classes, groups), many groups are measured at once.
"""

from collections.abc import Callable

import numpy as np

from helpers.inputs.validation import Array, Column, Table

type Impurity = Callable[[Column], Array]


def entropy(counts: Column) -> Array:
    """Σ p log₂(1 / p) over the classes' shares p, in bits.

    >>> float(entropy([2, 1, 1, 0]))
    1.5
    """
    shares = counts / np.sum(counts, axis=0)
    surprise = np.log2(1 / np.where(shares > 0, shares, 1))  # an absent class adds nothing
    return np.sum(shares * surprise, axis=0)


def gini(counts: Column) -> Array:
    """1 - Σ p²: the chance that two rows drawn at random differ in class.

    >>> float(gini([3, 1]))
    0.375
    """
    counts = np.asarray(counts, dtype=float)
    sum_of_squares = np.einsum("i...,i...", counts, counts)  # over the classes, without a copy
    return 1 - sum_of_squares / counts.sum(axis=0) ** 2


def leftover(branches: Table, impurity: Impurity) -> Array:
    """The branches' average impurity, each weighted by its size.

    >>> float(leftover([[2, 0], [3, 3]], entropy))
    0.75
    """
    counts = np.asarray(branches).swapaxes(0, 1)  # a column for each branch
    sizes = counts.sum(axis=0)
    return (sizes * impurity(counts)).sum(axis=0) / sizes.sum(axis=0)


def gain(branches: Table, impurity: Impurity = entropy) -> Array:
    """Impurity before a split minus impurity after. Each branch is a list of class counts.

    >>> float(gain([[4, 0], [0, 4]]))
    1.0
    """
    before, after = impurity(np.sum(branches, axis=0)), leftover(branches, impurity)
    return np.maximum(before - after, 0)  # only rounding could take it below 0
