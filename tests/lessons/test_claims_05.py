"""Claims in the prose of lesson 5 that no stored output verifies."""

import numpy as np
import pytest
from answering import assert_notebook_contains, load_exercises, run_through_cell
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

LESSON = "05_naive_bayes"


def test_disease_posterior_matches_the_stated_counts():
    assert_notebook_contains(
        LESSON, "90 of the 585 flagged", "[0.01, 0.3]", "likelihoods=[0.9, 0.05]"
    )
    lesson, _ = run_through_cell(LESSON, "P(sick | flagged)")
    assert lesson.naive_bayes.posterior([0.01, 0.99], [0.9, 0.05])[0] == pytest.approx(90 / 585)
    assert lesson.sick > 0.85


def test_digits_indicate_spam_letters_indicate_ham_and_word_features_score_higher():
    assert_notebook_contains(
        LESSON, "each letter is slight evidence for ham", "real words will do better"
    )
    evaluation = load_exercises(LESSON)["nb_predict"].try_out
    X, y = evaluation.data()
    model = clone(evaluation.ours).fit(X.to_numpy(), y)
    ham, spam = model[-1].feature_log_prob_
    letter_log_ratio, digit_log_ratio = spam - ham
    assert -0.1 < letter_log_ratio < 0
    assert digit_log_ratio > 2
    lesson, _ = run_through_cell(LESSON, "baseline (always ham)")
    assert np.mean(lesson.predicted == lesson.label_test) > model.score(X.to_numpy(), y) + 0.03


def test_bernoulli_has_slightly_higher_best_f1_and_lower_f1_at_alpha_1():
    assert_notebook_contains(LESSON, "Bernoulli is a little ahead", "even the default of 1")
    f1 = run_through_cell(LESSON, 'f1["Bernoulli"]').variables.f1
    assert 0 < f1["Bernoulli"].max() - f1["multinomial"].max() < 0.02
    assert f1.loc[1, "Bernoulli"] < f1.loc[1, "multinomial"] - 0.03


def test_higher_var_smoothing_halves_the_accuracy_deficit_to_knn_on_digits():
    assert_notebook_contains(LESSON, "closes much of that gap")
    lesson, _ = run_through_cell(LESSON, "def compare(")
    lesson.models["higher floor"] = GaussianNB(var_smoothing=0.1)
    scores = lesson.compare(lesson.load("digits"), "digit")
    default_score = scores["Gaussian Naive Bayes"]
    assert scores["higher floor"] - default_score > (scores["kNN"] - default_score) / 2
