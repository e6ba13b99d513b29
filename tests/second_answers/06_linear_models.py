"""Correct answers, implemented differently from the reference solutions."""

import math

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

three_steps = (1, 2.72, 0.73)
first_step = np.array([2 / 5, 1 / 10])
smaller_c = ("Down", "Up")
new_probability = 0.86
lda_weights = [6.67, 0.3, 1.8]


def probabilities(X, w, b):
    odds = [math.exp(sum(row * w) + b) for row in X]
    return [row_odds / (1 + row_odds) for row_odds in odds]


def weight_slopes(X, y, w, b):
    p = 1 / (1 + np.exp(-(X @ w + b)))
    return ((p - y)[:, None] * X).mean(axis=0)


def shared_covariance(u, v, labels):
    is_same_class = labels[:, None] == labels
    return np.mean(u * (v - is_same_class @ v / is_same_class.sum(axis=1)))


def honest_accuracy(table):
    X, y, scores = table.filter(like="sound"), table["vowel"], []
    for speaker in table["speaker"].unique():
        is_held_out = table["speaker"] == speaker
        model = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(
            X[~is_held_out], y[~is_held_out]
        )
        scores.append(model.score(X[is_held_out], y[is_held_out]))
    return sum(scores) / len(scores)


def logistic_regression(X, y, queries, rate, steps):
    design_matrix = np.column_stack([X, np.ones(len(X))])
    w = np.zeros(len(design_matrix.T))
    for _ in range(steps):
        w += rate * (y - 1 / (1 + np.exp(-design_matrix @ w))) @ design_matrix / len(y)
    return 1 / (1 + np.exp(-queries @ w[:-1] - w[-1]))


def lda_predict(X, y, queries):
    means = {label: X[y == label].mean(axis=0) for label in sorted(set(y))}
    deviations = X - [means[label] for label in y]
    inverse = np.linalg.inv(deviations.T @ deviations / len(X))
    scores = []
    for label, mean in means.items():
        differences = queries - mean
        scores.append(
            2 * math.log(sum(y == label)) - (differences @ inverse * differences).sum(axis=1)
        )
    return np.array(list(means))[np.array(scores).argmax(axis=0)]
