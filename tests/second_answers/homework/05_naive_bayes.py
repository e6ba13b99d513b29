"""Correct answers to the function questions, implemented differently from the solutions."""

import math


def word_pushes(positive, negative, alpha):
    total_ratio = sum(negative + alpha) / sum(positive + alpha)
    pairs = zip(positive, negative, strict=True)
    return [
        math.log(total_ratio * (positive_count + alpha) / (negative_count + alpha))
        for positive_count, negative_count in pairs
    ]


def bernoulli_score(prior, chances, counts):
    score = math.log(prior)
    for probability, count in zip(chances, counts, strict=True):
        score += math.log(probability if count else 1 - probability)
    return score


def with_new_prior(p, old_prior, new_prior):
    odds = p * (1 - old_prior) * new_prior / ((1 - p) * old_prior * (1 - new_prior))
    return odds / (1 + odds)
