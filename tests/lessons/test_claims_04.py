"""Claims in the prose of lesson 4 that no stored output verifies."""

import re

import numpy as np
import pytest
from answering import (
    assert_notebook_contains,
    load_exercises,
    run_through_cell,
    set_controls_and_get_caption,
)


def test_svm_step_matches_the_worked_example_and_converges_to_minimum_cost():
    assert_notebook_contains(
        "04_svm", "So $w$ becomes 0.07, and $b$ stays at 0", "2.89 is still some way off"
    )
    lesson, _ = run_through_cell("04_svm", "def svm_step")
    labels = (lesson.signs > 0).astype(int)
    w, b = lesson.svm_step(lesson.six, labels, np.zeros(1), 0, 1, 0.01)
    assert (w.item(), b) == pytest.approx((0.07, 0))
    for _ in range(3000):
        w, b = lesson.svm_step(lesson.six, labels, w, b, 1, 0.01)
    cost = w @ w / 2 + lesson.hinge(labels, lesson.six @ w + b).sum()
    assert cost == pytest.approx(2.89, abs=0.03)


def test_exercise_svm_agrees_with_library_svm_on_the_lesson_data():
    assert_notebook_contains("04_svm", "the two lines are nearly the same")
    lesson, _ = run_through_cell("04_svm", "def scaled_svm")
    evaluation = load_exercises("04_svm")["svm_predict"].try_out
    table, y = evaluation.data()
    assert table.index.equals(lesson.X_train.index)
    X = lesson.StandardScaler().fit_transform(table)
    queries = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (2000, 2))
    actual = evaluation.fit(lesson.svm_predict, X, y.to_numpy())(queries)
    expected = lesson.scaled_svm(kernel="linear").fit(X, y).predict(queries)
    assert np.mean(actual == expected) > 0.99


def test_support_vector_count_decreases_with_C_and_increases_with_gamma():
    assert_notebook_contains(
        "04_svm", "the support vectors thin out", "nearly every row becomes a support"
    )
    _, explorer = run_through_cell("04_svm", "explorers.svm.margin")

    def count_support_vectors(**settings):
        return int(
            re.search(r"(\d+) of 100", set_controls_and_get_caption(explorer, **settings))[1]
        )

    assert np.all(
        np.diff([count_support_vectors(gamma=1, C=C) for C in (0.1, 1, 10, 100, 1000)]) < 0
    )
    assert count_support_vectors(gamma=100, C=1) >= 95
    assert "Training accuracy: 1.00" in set_controls_and_get_caption(explorer, C=1000)


def test_plane_separates_the_rings_at_height_1_and_intersects_the_outer_ring_above():
    assert_notebook_contains(
        "04_svm", "leaves the inner one below", "now cuts through the outer ring"
    )
    _, explorer = run_through_cell("04_svm", "explorers.svm.lift")
    assert "0 of 50 inner, 70 of 70 outer" in set_controls_and_get_caption(
        explorer, lift=1, height=1
    )
    assert (
        0
        < int(re.search(r"(\d+) of 70", set_controls_and_get_caption(explorer, height=2.25))[1])
        < 70
    )
