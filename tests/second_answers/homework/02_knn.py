"""Correct answers to the function questions, implemented differently from the solutions."""

import math


def distances_to(rows, point, p):
    return [sum(abs(row - point) ** p) ** (1 / p) for row in rows]


def malignant_share(labels, distances):
    totals = {"benign": 0, "malignant": 0}
    for label, distance in zip(labels, distances, strict=True):
        totals[label] += distance == 0 if min(distances) == 0 else 1 / distance
    return totals["malignant"] / sum(totals.values())


def knn_average(X, targets, point, k):
    order = sorted(range(len(X)), key=lambda row: math.dist(X[row], point))
    return sum(targets[row] for row in order[:k]) / k
