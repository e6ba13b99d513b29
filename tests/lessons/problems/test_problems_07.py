from functools import cache

import numpy as np
import pandas as pd
import pytest
from drawing_problems import draw_problems, is_accepted_at_two_decimals, register_reference_check
from scipy import stats
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from helpers import ensembles, impurity, trees
from helpers.datasets import load


@register_reference_check("entropy_of_a_node")
def assert_entropy_matches_scipy_and_tolerates_rounding(problems):
    for problem in problems:
        counts = problem.given["counts"]
        assert problem.right == pytest.approx(stats.entropy(counts, base=2))
        assert is_accepted_at_two_decimals(problem, compute_rounded_entropy(counts))


def compute_rounded_entropy(counts):
    """Return the entropy with every intermediate value rounded to three decimals."""
    proportions = (counts / counts.sum()).round(3)
    information = (np.log(1 / proportions).round(3) / 0.693).round(3)
    return (proportions * information).round(3).sum()


@register_reference_check("gini_of_a_node")
def assert_answer_matches_gini_and_tolerates_rounding(problems):
    for problem in problems:
        counts = problem.given["counts"]
        assert problem.right == pytest.approx(impurity.gini(counts))
        rounded_gini = 1 - ((counts / counts.sum()).round(3) ** 2).round(3).sum()
        assert is_accepted_at_two_decimals(problem, rounded_gini)


@register_reference_check("gain_of_a_question")
def assert_gain_matches_mutual_information_and_tolerates_rounding(problems):
    for problem in problems:
        branches = problem.given["branches"]
        gain_in_nats = mutual_info_score(None, None, contingency=branches)
        assert problem.right == pytest.approx(gain_in_nats / np.log(2))
        parent_entropy = round(impurity.entropy(branches.sum(axis=0)), 3)
        assert f"its entropy is {parent_entropy:g} bit" in problem.text
        branch_weights = (branches.sum(axis=1) / branches.sum()).round(3)
        child_entropy = (
            (branch_weights * [compute_rounded_entropy(branch) for branch in branches])
            .round(3)
            .sum()
        )
        assert is_accepted_at_two_decimals(problem, parent_entropy - child_entropy)


@register_reference_check("threshold_with_most_gain")
def assert_threshold_matches_sklearn_and_has_clearly_highest_gain(problems):
    for problem in problems:
        minutes = problem.given["minutes"]
        has_left = problem.given["left"]
        stump = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(
            minutes[:, None], has_left
        )
        assert problem.right == stump.tree_.threshold[0]
        tables = (
            stats.contingency.crosstab(minutes > value, has_left)
            for value in np.unique(minutes)[:-1]
        )
        *_, second_best_gain, best_gain = sorted(impurity.gain(table.count) for table in tables)
        assert best_gain - second_best_gain > 0.04


@register_reference_check("probability_from_a_tree")
def assert_leaf_probability_matches_sklearn(problems):
    for problem in problems:
        splits, leaf_counts, customer = problem.given.values()
        goes_left = [customer[feature] <= threshold for feature, threshold in splits]
        # One row per training customer: the outcomes of the two splits on the path to their leaf.
        paths = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], leaf_counts.sum(axis=1), axis=0)
        has_left = np.repeat([0, 1] * 4, leaf_counts.ravel())
        path = [goes_left[0], goes_left[1] if goes_left[0] else goes_left[2]]
        tree = DecisionTreeClassifier().fit(paths, has_left)
        assert problem.right == pytest.approx(tree.predict_proba([path])[0, 1])


def test_tree_figure_description_determines_the_answer():
    for problem in draw_problems("probability_from_a_tree")[:4]:
        probabilities = []
        for rule in problem.figure().description.split(" With ")[1:]:
            condition, counts = rule.split(": ")
            for name, value in problem.given["customer"].items():
                condition = condition.replace(name, str(value))
            if pd.eval(condition.replace("at most", "<=").replace("above", ">")):
                stayed, churned = map(int, counts.split()[::2])
                probabilities.append(churned / (stayed + churned))
        assert probabilities == [pytest.approx(problem.right)]


def identify_model_types_from_scores(scores):
    """Map each model type to its key in `scores`, which holds (training, held-out) accuracies."""
    stump, pruned, *perfect_fits = sorted(scores, key=lambda name: scores[name][0])
    unlimited, forest = sorted(perfect_fits, key=lambda name: scores[name][1])
    assert min(scores[name][0] for name in perfect_fits) > 0.995 > scores[pruned][0]
    assert scores[stump][1] < scores[unlimited][1] < scores[pruned][1] < scores[forest][1]
    return {"stump": stump, "pruned tree": pruned, "unlimited tree": unlimited, "forest": forest}


@cache
def score_models_on_churn():
    """Return each model type's (training, held-out) accuracy on the churn data."""
    customers = load("churn")
    X, y = customers.drop(columns="churn"), customers["churn"]
    models = {
        "stump": trees.DecisionTree(max_depth=1),
        "pruned tree": trees.DecisionTree(pruning=0.25),
        "unlimited tree": trees.DecisionTree(),
        "forest": ensembles.RandomForest(40, random_state=0),
    }
    train_set, test_set = (X[:3000], y[:3000]), (X[3000:], y[3000:])
    return {
        model_type: (model.fit(*train_set).score(*train_set), model.score(*test_set))
        for model_type, model in models.items()
    }


@register_reference_check("tree_model_from_its_scores")
def assert_score_order_matches_fitted_models(problems):
    fitted_scores = score_models_on_churn()
    assert identify_model_types_from_scores(fitted_scores) == {
        model_type: model_type for model_type in fitted_scores
    }
    for problem in problems:
        assert (
            problem.right
            == identify_model_types_from_scores(problem.given["scores"])[problem.given["asked"]]
        )


@register_reference_check("out_of_bag_probability")
def assert_answer_is_mean_of_out_of_bag_probabilities(problems):
    for problem in problems:
        samples, row, tree_probabilities = problem.given.values()
        out_of_bag = [
            p
            for sample, p in zip(samples, tree_probabilities, strict=True)
            if row not in set(sample)
        ]
        assert len(out_of_bag) >= 2
        assert problem.right == pytest.approx(sum(out_of_bag) / len(out_of_bag))
