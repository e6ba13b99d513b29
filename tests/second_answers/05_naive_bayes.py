"""Correct answers, implemented differently from the reference solutions."""

import math
import statistics

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

windy_day = (0.33, 0.67)
green_fruit = 0.62
missing_word = "3/4"
after_copying = np.array(["Same", "Up"])


def bayes(priors, likelihoods):
    evidence = priors @ likelihoods
    return [p * likelihood / evidence for p, likelihood in zip(priors, likelihoods, strict=True)]


def smoothed_shares(counts, alpha):
    smoothed_counts = pd.Series(counts) + alpha
    return smoothed_counts / smoothed_counts.sum()


def log_score(prior, likelihoods):
    return math.fsum(map(math.log, [prior, *likelihoods]))


def word_likelihoods(X, y, label, alpha):
    word_counts = (y == label) @ X + alpha
    return word_counts / word_counts.sum()


def nb_predict(X, y, query, alpha):
    scores = {}
    for label in set(y):
        word_counts = sum(X[y == label]) + alpha
        scores[label] = (
            math.log(list(y).count(label)) + np.log(word_counts / word_counts.sum()) @ query
        )
    return max(scores, key=scores.get)


def spam_caught(text_fit, y_fit, text_valid, y_valid):
    vectorizer = CountVectorizer()
    model = MultinomialNB().fit(vectorizer.fit_transform(text_fit), y_fit)
    return np.mean(model.predict(vectorizer.transform(text_valid[y_valid == "spam"])) == "spam")


def log_height(values, x, floor):
    sigma = math.sqrt(statistics.pvariance(values) + floor)
    return math.log(statistics.NormalDist(statistics.mean(values), sigma).pdf(x))
