"""Correct answers, implemented differently from the reference solutions."""

import statistics

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

two_distances = (13, 19)
votes_by_k = np.array(["Pear", "Apple", "Apple"])
loudest_feature = " Bill"
count_fits = pd.Series([200.0, 160.0])


def distance(a, b, p):
    return sum(abs(x - y) ** p for x, y in zip(a, b, strict=True)) ** (1 / p)


def vote(labels):
    return statistics.multimode(labels)[-1]


def knn_predict(X, y, query, k):
    pairs = sorted(zip(np.linalg.norm(X - query, axis=1), y, strict=True))
    return pd.Series([label for _, label in pairs[:k]]).mode()[0]


def scale(train, new):
    train = pd.DataFrame(train)
    return (pd.DataFrame(new) - train.mean()) / train.std()


def choose_k(X_fit, y_fit, X_valid, y_valid, ks):
    scaler = StandardScaler().fit(X_fit)

    def compute_accuracy(k):
        model = KNeighborsClassifier(k).fit(scaler.transform(X_fit), y_fit)
        return model.score(scaler.transform(X_valid), y_valid)

    return max(reversed(ks), key=compute_accuracy)


def cross_validate(X, y, fold, k):
    accuracy_sum = 0
    for fold_index in range(fold.max() + 1):
        std = X[fold != fold_index].std(axis=0)
        model = KNeighborsClassifier(k).fit(X[fold != fold_index] / std, y[fold != fold_index])
        accuracy_sum += np.mean(model.predict(X[fold == fold_index] / std) == y[fold == fold_index])
    return accuracy_sum / len(set(fold))
