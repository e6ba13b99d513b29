import numpy as np
import pandas as pd
import pytest
from drawing_problems import draw_problems, register_reference_check
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.multiclass import type_of_target

SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


@register_reference_check("size_of_feature_table")
def assert_size_matches_cleaned_feature_table(problems):
    for problem in problems:
        given = problem.given
        patients = pd.DataFrame(1.0, index=range(given["rows"]), columns=given["columns"])
        patients.iloc[: given["dropped"]] = np.nan
        assert problem.right == patients.dropna().drop(columns="diagnosis").size


@register_reference_check("stratified_split_count")
def assert_count_matches_sklearn_stratified_split(problems):
    for problem in problems:
        y = np.repeat(SPECIES, problem.given["counts"])
        test_size = round(len(y) * problem.given["test_size"])
        y_train, _ = train_test_split(y, test_size=test_size, stratify=y, random_state=0)
        assert problem.right == np.sum(y_train == problem.given["asked"])


@register_reference_check("threshold_rule_mistakes")
def assert_error_count_matches_equivalent_tree(problems):
    # One row per quadrant around the thresholds, so the fitted tree equals the rule.
    quadrant_rows = [[-1, -1], [1, -1], [-1, 1], [1, 1]]
    rule = DecisionTreeClassifier(random_state=0).fit(quadrant_rows, [*SPECIES, "Gentoo"])
    for problem in problems:
        given = problem.given
        offsets = given["points"] - [given["bill"], given["flipper"]]
        assert offsets.all(), "a penguin lies on a threshold"
        assert len(np.unique(offsets, axis=0)) == len(offsets), "one marker hides another"
        assert problem.right == np.sum(rule.predict(offsets) != given["labels"])


@register_reference_check("accuracy_of_labels")
def assert_accuracy_matches_sklearn(problems):
    for problem in problems:
        assert problem.right == pytest.approx(accuracy_score(**problem.given))


@register_reference_check("majority_baseline_accuracy")
def assert_baseline_accuracy_matches_dummy_classifier(problems):
    for problem in problems:
        y_train, y_test = (np.repeat(SPECIES, problem.given[split]) for split in ("train", "test"))
        second_largest_count, largest_count = np.sort(problem.given["train"])[-2:]
        assert largest_count > second_largest_count
        baseline = DummyClassifier(strategy="most_frequent").fit(y_train, y_train)
        assert problem.right == pytest.approx(baseline.score(y_test, y_test))


@register_reference_check("model_that_overfits")
def assert_only_one_model_overfits(problems):
    for problem in problems:
        scores = pd.DataFrame(dict(problem.given), index=problem.options)
        score_gaps = scores["train"] - scores["test"]
        assert score_gaps[problem.right] > 0.1
        assert score_gaps.drop(problem.right).abs().max() < 0.04
        assert scores.to_numpy().max() <= 1


def test_overfit_model_is_not_identifiable_from_one_score():
    problems = draw_problems("model_that_overfits")
    best_in_training = [
        problem.options[problem.given["train"].argmax()] == problem.right for problem in problems
    ]
    worst_in_test = [
        problem.options[problem.given["test"].argmin()] == problem.right for problem in problems
    ]
    assert np.mean(best_in_training) < 0.5
    assert np.mean(worst_in_test) < 0.5


@register_reference_check("kind_of_task")
def assert_task_type_matches_sklearn_target_type(problems):
    task_by_target_type = {
        "binary": "binary classification",
        "multiclass": "multi-class classification",
        "continuous": "regression",
    }
    for problem in problems:
        targets = (problem.given["classes"] or [0.5, 1.7, 12.3]) * 10
        assert problem.right == task_by_target_type[type_of_target(targets)]
