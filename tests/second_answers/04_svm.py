"""Correct answers, implemented differently from the reference solutions."""

import math

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from helpers import svm

two_scores = np.array([4.0, -7.0])
street_width = 2 / math.hypot(1.5, 2)
small_C = ("Wider", "More")
circle_radius = "3/2"


def linear_scores(X, w, b):
    return [sum(value * weight for value, weight in zip(row, w, strict=True)) + b for row in X]


def hinge(labels, scores):
    pairs = zip(labels, scores, strict=True)
    return [max(0, 1 - score if label else 1 + score) for label, score in pairs]


def svm_step(X, labels, w, b, C, rate):
    new_w, new_b = (1 - rate) * w, b
    for row, label in zip(X, labels, strict=True):
        y = 2 * label - 1
        if y * (row @ w + b) < 1:
            new_w, new_b = new_w + rate * C * y * row, new_b + rate * C * y
    return [new_w, new_b]


def svm_predict(X, labels, queries, C, rate, steps):
    parameters = np.zeros_like(X[0]), 0
    for _ in range(steps):
        parameters = svm_step(X, labels, *parameters, C, rate)
    w, b = parameters
    return [int(query @ w > -b) for query in queries]


def rbf(u, v, gamma):
    return math.e ** (-gamma * math.dist(u, v) ** 2)


def kernel_score(query, vectors, weights, b, gamma):
    return svm.rbf_kernel([query], vectors, gamma) @ weights + b


def count_flagged(X_fit, y_fit, X_new):
    scaler = StandardScaler().fit(X_fit)
    model = SVC().fit(scaler.transform(X_fit), y_fit)
    return list(model.predict(scaler.transform(X_new))).count("malignant")
