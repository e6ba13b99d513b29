"""Correct answers, implemented differently from the reference solutions."""

from fractions import Fraction

import numpy as np

one_row = (Fraction(3, 4), 0, Fraction(1, 2))
without_relu = 3.0
two_slopes = np.array([1, -4])
zero_start = "Neither"
parameter_count = 3 * 12 + 13 * 12 + 13 * 2
stop_and_keep = (7, 4)


def relu_layer(X, W, b):
    return [[max(0, row @ W[:, unit] + b[unit]) for unit in range(len(b))] for row in X]


def forward_pass(X, W1, b1, W2, b2):
    exp_scores = np.exp((X.dot(W1) + b1).clip(min=0).dot(W2) + b2)
    return exp_scores / exp_scores.sum(axis=1, keepdims=True)


def pass_back(error, W, H):
    hidden_delta = (W @ error.T).T
    hidden_delta[H == 0] = 0
    return hidden_delta


def choose_width(runs):
    return max(set(runs["units"]), key=lambda n: np.mean(runs["validation"][runs["units"] == n]))


def neural_network(X, Y, queries, W1, W2, rate, steps):
    b1 = b2 = 0
    for _ in range(steps):
        H = (X @ W1 + b1).clip(min=0)
        output_step = rate * (Y - forward_pass(X, W1, b1, W2, b2)) / len(Y)
        hidden_step = pass_back(output_step, W2, H)
        W1 += X.T @ hidden_step
        W2 += H.T @ output_step
        b1, b2 = b1 + sum(hidden_step), b2 + sum(output_step)
    return forward_pass(queries, W1, b1, W2, b2)
