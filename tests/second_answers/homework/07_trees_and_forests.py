"""Correct answers to the function questions, implemented differently from the solutions."""

import math


def gini_gain(values, labels, threshold):
    def compute_weighted_gini(group):
        return sum(a != b for a in group for b in group) / len(group) / len(labels)

    branches = labels[values <= threshold], labels[values > threshold]
    return compute_weighted_gini(labels) - sum(map(compute_weighted_gini, branches))


def out_of_bag_shares(shares, drawn):
    return (shares * (drawn == 0)).sum(axis=0) / (drawn == 0).sum(axis=0)


def boosted_vote(votes, errors):
    totals = {"no": 0, "yes": 0}
    for vote, error in zip(votes, errors, strict=True):
        totals[vote] += math.log(1 / error - 1)
    return max(totals, key=totals.get)
