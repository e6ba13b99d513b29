"""Correct answers, implemented differently from the reference solutions."""

import math
from itertools import pairwise

import numpy as np

from helpers.trees import DecisionTree

three_entropies = (0, 1, 3 / 2)
humidity_gain = 0.47
greediest = "Day"
chance_of_leaving = 0.47
next_weights = np.array([0.25, 0.0625])


def entropy_of(counts):
    return -sum(n / sum(counts) * math.log2(n / sum(counts)) for n in counts if n)


def gain_of(branches):
    child_entropy = np.average([entropy_of(row) for row in branches], weights=branches.sum(axis=1))
    return entropy_of(sum(branches)) - child_entropy


def cut_points(values):
    return [low + (high - low) / 2 for low, high in pairwise(sorted(set(values)))]


def out_of_bag(n, drawn):
    return np.setdiff1d(np.arange(n), drawn)[::-1]


def importance(X_fit, y_fit, X_valid, y_valid):
    tree = DecisionTree().fit(X_fit, y_fit)
    X_permuted = np.column_stack([np.flip(X_valid[:, 0]), X_valid[:, 1:]])
    return np.mean(tree.predict(X_permuted) != y_valid) - np.mean(tree.predict(X_valid) != y_valid)


def best_split(X, y):
    def compute_gain(split):
        is_above = X[:, split[0]] > split[1]
        counts = [[np.sum(y[side] == label) for label in (0, 1)] for side in (is_above, ~is_above)]
        return round(gain_of(np.array(counts)), 9)

    return max(
        [
            (column, threshold)
            for column, values in enumerate(X.T)
            for threshold in cut_points(values)
        ],
        key=compute_gain,
    )


def grow_tree(X, y, depth):
    if depth > 0 and len(set(y)) > 1 and len(set(map(tuple, X))) > 1:
        column, threshold = best_split(X, y)
        is_above = X[:, column] > threshold
        return [column, threshold] + [
            grow_tree(X[side], y[side], depth - 1) for side in (~is_above, is_above)
        ]
    return int(y.mean() > 0.5)


def tree_predict(X, y, queries, depth):
    def predict_row(node, row):
        if not isinstance(node, list):
            return node
        return predict_row(node[3] if row[node[0]] > node[1] else node[2], row)

    tree = grow_tree(X, y, depth)
    return np.array([predict_row(tree, row) for row in queries])


def forest_predict(X, y, queries, samples, depth):
    positive_votes = np.zeros(len(queries))
    for rows in samples:
        positive_votes += tree_predict(X[rows], y[rows], queries, depth)
    return [int(count > len(samples) - count) for count in positive_votes]
