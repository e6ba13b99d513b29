"""Claims in the prose of lesson 7 that no stored output verifies."""

import re

import numpy as np
import pytest
from answering import (
    assert_notebook_contains,
    get_variables_after_solution,
    load_exercises,
    run_through_cell,
    set_controls_and_get_caption,
)

from helpers.trees import DecisionTree

LESSON = "07_trees_and_forests"


def test_exercise_tree_agrees_with_library_tree():
    assert_notebook_contains(LESSON, "your map matches ours")
    evaluation = load_exercises(LESSON)["tree_predict"].try_out
    X, y = (part.to_numpy() for part in evaluation.data())
    queries = np.random.default_rng(0).uniform(0, 360, size=(2000, 2))
    predict = evaluation.fit(
        get_variables_after_solution(LESSON, "tree_predict")["tree_predict"], X.astype(float), y
    )
    assert predict(queries) == evaluation.ours.fit(X, y).predict(queries).tolist()


def test_tree_is_invariant_to_feature_units():
    assert_notebook_contains(LESSON, "Record minutes as seconds")
    lesson, _ = run_through_cell(LESSON, "small_tree = ")
    X_in_seconds = lesson.X_train.assign(day_minutes=60 * lesson.X_train["day_minutes"])
    tree = DecisionTree(**lesson.small_tree.get_params()).fit(X_in_seconds, lesson.y_train)
    np.testing.assert_array_equal(tree.nodes_.counts, lesson.small_tree.nodes_.counts)


def test_pruning_or_minimum_leaf_size_removes_most_leaves_and_improves_validation():
    assert_notebook_contains(
        LESSON, "most slivers go, and validation accuracy recovers", "moving apart"
    )
    _, explorer = run_through_cell(LESSON, "explorers.trees.growth")

    def read_caption_numbers(depth=15, leaf=1, prune=False):
        text = set_controls_and_get_caption(explorer, depth=depth, leaf=leaf, prune=prune)
        return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]

    leaf_count, train_score, validation_score = read_caption_numbers()
    _, stump_train_score, stump_validation_score = read_caption_numbers(depth=1)
    assert train_score - validation_score > abs(stump_train_score - stump_validation_score) + 0.1
    for regularized_leaf_count, _, regularized_score in (
        read_caption_numbers(prune=True),
        read_caption_numbers(leaf=20),
    ):
        assert regularized_leaf_count < leaf_count / 2
        assert regularized_score > validation_score + 0.03


def test_day_charge_is_proportional_to_day_minutes():
    assert_notebook_contains(LESSON, "the day minutes times a price")
    lesson, _ = run_through_cell(LESSON, 'load("churn")')
    expected = 0.17 * lesson.X["day_minutes"].to_numpy()
    assert lesson.X["day_charge"].to_numpy() == pytest.approx(expected, abs=0.01)


def test_seven_fewer_refusals_would_equalize_refusal_rates():
    assert_notebook_contains(LESSON, "seven fewer refusals would close it")
    _, table = run_through_cell(LESSON, "audit = ")
    young, older = table.loc["25 or under"], table.loc["over 25"]
    expected_refusals = young["good_borrowers"] * older["refused"] / older["good_borrowers"]
    assert np.ceil(young["refused"] - expected_refusals) == 7
