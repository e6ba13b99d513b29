"""Correct answers to the function questions, implemented differently from the solutions."""

import math


def total_cost(actual, scores, threshold, alarm_cost, miss_cost):
    total = 0
    for is_positive, score in zip(actual, scores, strict=True):
        if is_positive != (score >= threshold):
            total += miss_cost if is_positive else alarm_cost
    return total


def threshold_for_recall(actual, scores, target):
    ranked = sorted(scores[actual], reverse=True)
    return ranked[math.ceil(target * len(ranked)) - 1]


def baseline_log_loss(actual_train, actual_test):
    p, positive_rate = actual_train.mean(), actual_test.mean()
    return -positive_rate * math.log(p) - (1 - positive_rate) * math.log(1 - p)
