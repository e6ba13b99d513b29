"""Decision trees against hand-calculated values, a brute-force search, and scikit-learn."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from helpers.datasets import load
from helpers.impurity import entropy, gain, gini
from helpers.trees import DecisionTree, pessimistic_errors


def test_impurity_and_gain_match_hand_calculation():
    assert entropy([10, 4]) == pytest.approx(0.863121, abs=1e-6)
    assert entropy([5, 0]) == gini([5, 0]) == 0
    assert gain([[0, 5], [2, 2], [2, 3]]) == pytest.approx(0.230638, abs=1e-6)
    assert gain([[1, 0], [3, 4]], gini) == pytest.approx(1 / 14)
    assert gini(np.array([200, 200], dtype=np.uint8)) == 0.5


def find_best_column_by_brute_force(X, y, criterion, min_samples_leaf):
    impurity, score_by_column = gini if criterion == "gini" else entropy, {}
    for name, column in X.items():
        values, options = column.to_numpy(), []
        if name == "kind":
            candidate_splits = [values]
        else:
            candidate_splits = [values > threshold for threshold in np.unique(values)]
        for row_branches in candidate_splits:
            branches = [
                np.bincount(y[row_branches == branch], minlength=3)
                for branch in np.unique(row_branches)
            ]
            sizes = np.sum(branches, axis=1)
            if np.sum(sizes >= min_samples_leaf) >= 2:
                options.append((round(gain(branches, impurity), 10), entropy(sizes)))
        if options:
            score_by_column[name] = max(options, key=lambda option: option[0])
    if criterion == "gain_ratio" and score_by_column:
        average = np.mean([column_gain for column_gain, _ in score_by_column.values()]) - 1e-9
        score_by_column = {
            name: (round(g / bits, 8),)
            for name, (g, bits) in score_by_column.items()
            if g >= average
        }
    return max(score_by_column, key=lambda name: score_by_column[name][0], default=None)


@pytest.mark.parametrize("min_samples_leaf", [1, 4])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
def test_every_split_matches_brute_force_search(criterion, min_samples_leaf):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=70), "kind": rng.choice(list("pqrs"), 70)})
    X["b"], y = rng.integers(5, size=70), rng.integers(3, size=70)
    nodes = DecisionTree(criterion, min_samples_leaf=min_samples_leaf).fit(X, y).nodes_
    rows = {0: np.arange(70)}
    for node, column in enumerate(nodes.column):
        X_node, labels = X.iloc[rows[node]], y[rows[node]]
        assert nodes.counts[node].tolist() == np.bincount(labels, minlength=3).tolist()
        best = (
            find_best_column_by_brute_force(X_node, labels, criterion, min_samples_leaf)
            if np.ptp(labels)
            else None
        )
        assert best == (X.columns[column] if column >= 0 else None)
        for child in nodes.get_child_indices(node):
            if best == "kind":
                row_branches = X_node[best].map("pqrs".index)
            else:
                row_branches = X_node[best] > nodes.threshold[node]
            rows[child] = rows[node][row_branches == nodes.branch[child]]


@pytest.mark.parametrize("options", [{"max_depth": 3}, {"min_samples_leaf": 60}])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_matches_scikit_learn(criterion, options):
    X, y = make_classification(1500, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
    model = DecisionTree(criterion, **options).fit(X[:1000], y[:1000])
    reference = DecisionTreeClassifier(criterion=criterion, **options, random_state=0)
    np.testing.assert_allclose(
        model.predict_proba(X), reference.fit(X[:1000], y[:1000]).predict_proba(X)
    )
    assert (model.get_depth(), model.get_n_leaves()) == (
        reference.get_depth(),
        reference.get_n_leaves(),
    )


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_each_category_gets_branch_and_unseen_category_stops_at_node(dtype):
    weather = load("weather")
    tree = DecisionTree("entropy").fit(weather[["outlook"]].astype(dtype), weather["play"])
    assert tree.rules().loc["outlook = Sunny"].tolist() == [2, 3, "Yes"]
    expected = [[4 / 14, 10 / 14], [0, 1]]
    for query in (pd.DataFrame({"outlook": ["Foggy", "Overcast"]}), [["Foggy"], ["Overcast"]]):
        np.testing.assert_allclose(tree.predict_proba(query), expected)
    with pytest.raises(ValueError, match="'outlook' holds a missing"):
        tree.predict(pd.DataFrame({"outlook": ["Sunny", None]}))


def test_a_category_that_never_reached_a_node_stops_there():
    X = pd.DataFrame({"size": [0, 0, 0, 1, 1, 1, 1, 1], "kind": list("aabaaazz")})
    tree = DecisionTree().fit(X, [1, 1, 0, 2, 2, 2, 2, 2])
    query = pd.DataFrame({"size": [0], "kind": ["z"]})
    np.testing.assert_allclose(tree.predict_proba(query), [[1 / 3, 2 / 3, 0]])
    assert X["kind"].tolist() == list("aabaaazz")


def test_pruning_matches_quinlans_example():
    errors = pessimistic_errors(0, np.array([6, 9, 1]))
    assert errors.sum() == pytest.approx(3.273, abs=1e-3)
    X, y = pd.DataFrame({"vote": list("n" * 6 + "y" * 9 + "u")}), [0] * 15 + [1]
    assert DecisionTree().fit(X, y).get_n_leaves() == 3
    assert DecisionTree(pruning=0.25).fit(X, y).rules().index.tolist() == ["always"]


def test_pruning_keeps_the_pattern_and_drops_the_noise():
    x = np.arange(200)[:, None]
    tree = DecisionTree(pruning=0.1).fit(x, (x[:, 0] >= 100) ^ (x[:, 0] % 20 == 10))
    assert tree.rules().index.tolist() == ["feature 1 ≤ 99.5", "feature 1 > 99.5"]


def test_zero_gain_splits_are_made_unless_rows_are_identical():
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    for criterion in ("gini", "entropy", "gain_ratio"):
        tree = DecisionTree(criterion).fit(corners, [0, 1, 1, 0])
        assert (tree.predict(corners).tolist(), tree.get_depth()) == ([0, 1, 1, 0], 2)
    leaf = DecisionTree().fit([[3], [3], [3]], [0, 1, 1])
    np.testing.assert_allclose(leaf.predict_proba([[3]]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("factor", [1e6, 1e-9, 1e300])
def test_predictions_are_invariant_to_feature_scale(factor):
    rng = np.random.default_rng(0)
    X, y, unit = rng.integers(60, size=(600, 2)) / 10, rng.integers(2, size=100), [factor, 1]
    scaled = DecisionTree().fit(X[:100] * unit, y).predict(X * unit)
    np.testing.assert_array_equal(scaled, DecisionTree().fit(X[:100], y).predict(X))


@pytest.mark.parametrize("pair", [(1.7e9, 1.7e9 + 5), (1, np.nextafter(1, 2)), (-1e308, 1e308)])
def test_threshold_separates_any_two_distinct_floats(pair):
    X = np.reshape(pair, (2, 1))
    assert DecisionTree().fit(X, ["early", "late"]).predict(X).tolist() == ["early", "late"]


@pytest.mark.parametrize(("pair", "text"), [((-1, 1), "0"), ((1.7e9, 1.7e9 + 5), "1700000002.5")])
def test_rule_shows_rounded_midpoint(pair, text):
    tree = DecisionTree().fit(np.reshape(pair, (2, 1)), [0, 1])
    assert tree.rules().index[0] == f"feature 1 ≤ {text}"


def test_tree_can_exceed_python_recursion_limit():
    X, y = np.arange(1100)[:, None], np.arange(1100) % 2
    tree = DecisionTree().fit(X, y)
    assert (tree.get_depth(), tree.score(X, y), len(tree.rules())) == (1099, 1, 1100)


def test_node_tries_more_columns_when_candidates_cannot_split():
    X, y = np.column_stack([np.zeros((30, 9)), np.arange(30)]), np.arange(30) % 3
    assert DecisionTree(max_features=1, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("kind", [str, float], ids=["ID3", "thresholds"])
def test_with_gain_stubbed_to_zero_another_tree_grows(kind, monkeypatch):
    def return_zero_gain(branches, impurity=None):
        return np.zeros(np.shape(branches)[2:])

    X = pd.DataFrame({"noise": [0, 1, 0, 1, 0, 1], "signal": [0, 0, 1, 1, 2, 2]}).astype(kind)
    y, tree = list("aaaabb"), DecisionTree("entropy", max_depth=1)
    assert tree.fit(X, y).format_condition(1)[0] == "signal"
    monkeypatch.setattr(gain, "__code__", return_zero_gain.__code__)
    assert tree.fit(X, y).format_condition(1)[0] == "noise"
    if kind is float:
        assert tree.fit(X[["signal"]], y).format_condition(1) == ("signal", "≤ 0.5")


@pytest.mark.parametrize(
    "parameters", [{"criterion": "id3"}, {"max_depth": 0}, {"pruning": True}, {"max_features": 1.5}]
)
def test_invalid_parameter_error_names_parameter(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        DecisionTree(**parameters).fit([[0], [1]], [0, 1])


def test_memory_stays_near_the_size_of_the_table():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10_000, 50)), rng.integers(10, size=10_000)
    tracemalloc.start()
    DecisionTree(max_depth=3).fit(X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * X.nbytes
