"""Correct answers, implemented differently from the reference solutions."""

import random
import statistics

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

table_shape = np.zeros((197, 4)).shape
gentoos_become = "chinstrap"
baseline_score = "40%"
read_scores = ("b", "c")
task_types = np.array(["Binary", "Regression", "multiclass", "multi class"])


def split_rows(X, y, n_train):
    is_train = np.isin(np.arange(len(X)), random.Random(3).sample(range(len(X)), n_train))
    return [X[is_train].tolist(), X[~is_train].tolist(), list(y[is_train]), list(y[~is_train])]


def name_penguin(bill, flipper):
    if flipper <= 206:
        return "Adelie" if bill <= 44 else "Chinstrap"
    return "Gentoo"


def share_correct(y_true, y_pred):
    errors = [true for true, predicted in zip(y_true, y_pred, strict=True) if true != predicted]
    return 1 - len(errors) / len(y_true)


def label_new(X, y, X_new):
    return [y[np.linalg.norm(X - row, axis=1).argmin()] for row in X_new]


def honest_report(X_train, X_test, y_train, y_test):
    predicted = KNeighborsClassifier(1).fit(X_train, y_train).predict(X_test)
    majority_count = list(y_test).count(statistics.mode(y_train))
    return (predicted == y_test).mean(), majority_count / len(y_test)
