"""Claims in the prose of lesson 6 that no stored output verifies."""

import numpy as np
import pytest
from answering import assert_notebook_contains, run_through_cell, set_controls_and_get_caption

from helpers.linear import LDA, LogisticRegression
from helpers.plots.linear import compute_gradient_descent_path

LESSON = "06_linear_models"


def test_mean_negative_log_likelihood_equals_log_loss():
    assert_notebook_contains(LESSON, "The highest likelihood is therefore the lowest log loss")
    lesson, _ = run_through_cell(LESSON, "likelihood = ")
    assert -np.log(lesson.likelihood) / 4 == pytest.approx(lesson.tiny_loss(lesson.w))


def test_low_learning_rate_converges_slowly_and_high_rate_oscillates():
    assert_notebook_contains(LESSON, "60 steps at rate 0.1", "first step leaps past the star")
    lesson, explorer = run_through_cell(LESSON, "explorers.linear.descent")
    optimal_w = lesson.w[0]
    assert (
        compute_gradient_descent_path(lesson.radius, lesson.malignant, 0.1, 60)[-1, 0]
        < optimal_w / 2
    )
    assert compute_gradient_descent_path(lesson.radius, lesson.malignant, 30, 1)[-1, 0] > optimal_w
    assert any(
        "worse" in set_controls_and_get_caption(explorer, rate=30, steps=steps)
        for steps in (59, 60)
    )


def test_two_coefficients_are_positive_and_all_features_are_linearly_separable():
    assert_notebook_contains(
        LESSON, "both raise the odds", "can separate the training tumors perfectly"
    )
    lesson, _ = run_through_cell(LESSON, 'load("breast_cancer")')
    X = lesson.X_train
    y = lesson.malignant
    model = LogisticRegression(np.inf)
    assert (model.fit(X[["mean_radius", "mean_texture"]], y).coef_ > 0).all()
    assert model.fit(X, y).score(X, y) == 1


def test_outliers_change_lda_but_not_logistic_regression():
    assert_notebook_contains(
        LESSON, "they change nothing", "drag the malignant mean and widen the shared"
    )
    lesson, _ = run_through_cell(LESSON, "with ten huge")
    before, after = (LogisticRegression().fit(*table) for table in lesson.tables.values())
    assert after.coef_ == pytest.approx(before.coef_, abs=0.005)
    before, after = (LDA().fit(*table) for table in lesson.tables.values())
    assert after.means_[1] > before.means_[1] + 0.5
    assert after.covariance_ > 2 * before.covariance_
