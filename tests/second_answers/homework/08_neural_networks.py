"""Correct answers to the function questions, implemented differently from the solutions."""

import numpy as np


def deep_scores(X, weights, biases):
    scores = X.dot(weights[0]) + biases[0]
    if len(weights) == 1:
        return scores
    return deep_scores(scores.clip(min=0), weights[1:], biases[1:])


def leaky_gradient(X, Z, W, error):
    rows = zip(X, Z, error, strict=True)
    return sum(np.outer(x, (W @ e) * (0.1 + 0.9 * (z >= 0))) for x, z, e in rows)


def kept_epoch(losses, patience):
    best_loss, epochs_since_best = float("inf"), 0
    for epoch, loss in enumerate(losses, start=1):
        epochs_since_best += 1
        if loss < best_loss:
            best_loss, best_epoch, epochs_since_best = loss, epoch, 0
        if epochs_since_best >= patience:
            break
    return best_epoch
