"""Correct answers to the function questions, implemented differently from the solutions."""

import math


def zone_counts(X, y, w, b):
    counts = [0, 0, 0]
    for row, label in zip(X, y, strict=True):
        margin = label * (sum(row * w) + b)
        counts[0 if margin >= 1 else 1 if margin > 0 else 2] += 1
    return tuple(counts)


def svm_cost(X, y, w, b, C):
    cost = 0.5 * math.hypot(*w) ** 2
    for row, label in zip(X, y, strict=True):
        cost += C * max(0, 1 - label * (sum(row * w) + b))
    return cost


def feature_weights(vectors, weights):
    return [sum(column * weights) for column in vectors.T]
