"""Correct answers to the function questions, implemented differently from the solutions."""

import math

import numpy as np


def value_at(w, b, p):
    return -(math.log(1 / p - 1) + b) / w


def penalized_step(X, y, w, b, rate, C):
    gradient = w / C
    for row, label in zip(X, y, strict=True):
        gradient = gradient + (1 / (1 + math.exp(-(row @ w + b))) - label) * row
    return list(w - rate * gradient / len(X))


def lda_boundary(first, second):
    squared_deviations = [(x - np.mean(values)) ** 2 for values in (first, second) for x in values]

    def compute_log_odds(x):
        distances = (x - np.mean(second)) ** 2 - (x - np.mean(first)) ** 2
        return math.log(len(first) / len(second)) + distances / (2 * np.mean(squared_deviations))

    return compute_log_odds(0) / (compute_log_odds(0) - compute_log_odds(1))
