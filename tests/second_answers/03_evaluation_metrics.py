"""Correct answers, implemented differently from the reference solutions."""

import math
import statistics
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

matrix_by_hand = pd.DataFrame({"no": [5, 1], "yes": [2, 2]}, index=["no", "yes"])
metric_to_watch = ("Precision", "Recall")
after_90_more = ["97%", "2/5"]
macro_by_hand = 0.670
break_even = "1/10"


def count_outcomes(actual, flagged):
    counts = Counter(zip(actual, flagged, strict=True))
    return [counts[True, True], counts[False, True], counts[True, False], counts[False, False]]


def precision_and_recall(y_true, y_pred):
    is_correct = y_true == y_pred
    return np.array([is_correct[y_pred == "yes"].mean(), is_correct[y_true == "yes"].mean()])


def f1_from(precision, recall):
    return statistics.harmonic_mean([precision, recall])


def mean_loss(y, p):
    true_class_probabilities = [
        probability if label else 1 - probability for label, probability in zip(y, p, strict=True)
    ]
    return -sum(
        math.log(max(probability, 1e-15)) for probability in true_class_probabilities
    ) / len(true_class_probabilities)


def roc_point(actual, scores, threshold):
    return pd.Series(scores >= threshold).groupby(actual).mean()


def auc_from_pairs(actual, scores):
    return (1 + np.sign(np.subtract.outer(scores[actual], scores[~actual])).mean()) / 2


def mended_auc(y, table):
    return roc_auc_score(y, 1 - table[:, 0])
