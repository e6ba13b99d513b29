"""Forests and boosting against hand-worked steps and scikit-learn."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from helpers.datasets import load
from helpers.ensembles import BoostedTrees, RandomForest, boosting_round, bootstrap
from helpers.trees import DecisionTree

X, y = make_classification(2000, 9, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
TRAIN, TEST = (X[:1000], y[:1000]), (X[1000:], y[1000:])


def test_a_bootstrap_sample_holds_63_percent_of_the_rows():
    assert np.mean(bootstrap(1000, 50, np.random.default_rng(0)) > 0) == pytest.approx(0.632, 0.01)


def test_bagging_averages_trees_grown_on_the_samples():
    draw_counts = bootstrap(len(X), 4, np.random.default_rng(0))
    trees = [DecisionTree(max_depth=5).fit(X.repeat(n, axis=0), y.repeat(n)) for n in draw_counts]
    forest = RandomForest(4, max_depth=5, max_features=None, random_state=0).fit(X, y)
    expected = np.mean([tree.predict_proba(X) for tree in trees], axis=0)
    np.testing.assert_allclose(forest.predict_proba(X), expected)


def test_forest_accuracy_matches_scikit_learn_and_oob_score():
    model = RandomForest(80, oob_score=True, random_state=0).fit(*TRAIN)
    reference = RandomForestClassifier(80, random_state=0).fit(*TRAIN)
    assert model.score(*TEST) == pytest.approx(reference.score(*TEST), abs=0.02)
    assert model.oob_score_ == pytest.approx(model.score(*TEST), abs=0.04)


def test_columns_are_sampled_per_node_and_depend_on_seed():
    first, same_seed, other_seed = (
        RandomForest(1, max_features=1, random_state=s) for s in (0, 0, 1)
    )
    assert set(first.fit(X, y).batches_[0].column) == set(range(-1, 9))
    assert (first.predict(X) == same_seed.fit(X, y).predict(X)).all()
    assert (first.predict(X) != other_seed.fit(X, y).predict(X)).any()


CHANGED_PARAMETERS = {
    "n_estimators": 100,
    "criterion": "entropy",
    "max_depth": 2,
    "min_samples_leaf": 30,
    "max_features": 1,
    "pruning": 0.01,
    "oob_score": True,
    "random_state": 5,
}
MODELS = [DecisionTree(), RandomForest(10), BoostedTrees(10)]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_set_params_has_no_effect_until_next_fit(model):
    model = clone(model).fit(*TRAIN)
    before = model.predict_proba(X)
    model.set_params(**{name: CHANGED_PARAMETERS[name] for name in model.get_params()})
    np.testing.assert_array_equal(model.predict_proba(X), before)
    np.testing.assert_allclose(before.sum(axis=1), 1)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_failed_fit_leaves_model_unchanged(model):
    model = clone(model).fit(*TRAIN)
    before, text_table = model.predict(X), pd.DataFrame({"word": ["a", "b"]})
    with pytest.raises(ValueError, match="one label"):
        model.fit(text_table, ["x"])
    with pytest.raises(ValueError, match="max_depth"):
        model.set_params(max_depth=0).fit(text_table, ["x", "y"])
    np.testing.assert_array_equal(model.predict(X), before)


def test_a_new_fit_drops_the_old_out_of_bag_score():
    forest = RandomForest(5, oob_score=True).fit(*TRAIN)
    assert not hasattr(forest.set_params(oob_score=False).fit(*TEST), "oob_score_")


def test_oob_score_raises_when_no_row_is_out_of_bag():
    with pytest.raises(ValueError, match="no out-of-bag"):
        RandomForest(3, oob_score=True).fit([[1]], [0])


def test_boosting_round_matches_hand_calculation():
    estimator_weight, weights = boosting_round(np.full(4, 0.25), np.arange(4) == 0, n_classes=3)
    assert estimator_weight == pytest.approx(np.log(6))
    np.testing.assert_allclose(weights, np.array([6, 1, 1, 1]) / 9)


@pytest.mark.parametrize("depth", [1, 2])
def test_boosting_matches_scikit_learn(depth):
    model = BoostedTrees(20, max_depth=depth).fit(*TRAIN)
    reference = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), n_estimators=20)
    np.testing.assert_allclose(model.says_, reference.fit(*TRAIN).estimator_weights_)
    np.testing.assert_array_equal(model.predict(TRAIN[0]), reference.predict(TRAIN[0]))


@pytest.mark.parametrize("rows", [[[0], [1]], [[3], [3]]], ids=["perfect", "useless"])
def test_boosting_stops_after_perfect_or_useless_tree(rows):
    model = BoostedTrees().fit(rows, [0, 1])
    assert len(model.trees_) == 1
    np.testing.assert_array_equal(model.predict_proba(rows).sum(axis=1), 1)


@pytest.mark.parametrize("model", [RandomForest(40, random_state=0), BoostedTrees()])
def test_ensembles_beat_majority_baseline_with_text_columns(model):
    credit = load("german_credit")
    X, y = credit.drop(columns="risk"), credit["risk"]
    assert model.fit(X[:700], y[:700]).score(X[700:], y[700:]) > np.mean(y[700:] == "good")


def test_many_queries_take_bounded_memory():
    forest, queries = RandomForest(random_state=0).fit(X[:50], y[:50]), np.tile(X, (10, 1))
    tracemalloc.start()
    forest.predict(queries)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 15e6
