"""An exercise's expected value and its solution have one author, so both can have the same error.

These tests recompute each expected value that depends on a lesson's data from that data.
"""

import numpy as np
import pytest
from answering import load_exercises, run_through_cell

from helpers import metrics
from helpers.knn import KNNClassifier
from helpers.linear import LogisticRegression
from helpers.plots.intro import predict_species_by_rule
from helpers.svm import margin_width


def classify_change_direction(before, after, tolerance=0):
    if abs(after - before) <= tolerance:
        return "same"
    return "up" if after > before else "down"


def predict_majority_species_of_gentoos(lesson):
    gentoos = lesson.X_train[lesson.y_train == "Gentoo"].to_numpy()
    species, counts = np.unique(predict_species_by_rule(gentoos, 44, 300), return_counts=True)
    return species[counts.argmax()]


def predict_fruit_for_each_k(lesson):
    models = [KNNClassifier(k).fit(lesson.fruit, lesson.kind) for k in (1, 3, 7)]
    return [model.predict(lesson.query)[0] for model in models]


def find_feature_with_largest_std(lesson):
    return ["bill", "mass"][np.argmax(lesson.X_train.std().to_numpy() / [1, 1000])]


def compute_confusion_matrix(lesson):
    return np.asarray(metrics.confusion_matrix(lesson.truth, lesson.guess)).tolist()


def describe_effect_of_small_C(lesson):
    small_C_model, large_C_model = (model[-1] for model in lesson.by_C.values())
    return [
        "wider"
        if margin_width(small_C_model.coef_) > margin_width(large_C_model.coef_)
        else "narrower",
        "more" if len(small_C_model.support_) > len(large_C_model.support_) else "fewer",
    ]


def describe_effect_of_duplicate_features(lesson):
    return [
        classify_change_direction(*lesson.copies.loc[[1, 10], name], 0.02) for name in lesson.copies
    ][:2]


def describe_effect_of_stronger_penalty(lesson):
    X = (lesson.X_train - lesson.X_train.mean()) / lesson.X_train.std()
    models = [LogisticRegression(C).fit(X, lesson.malignant) for C in (1, 0.001)]
    losses = [metrics.log_loss(lesson.malignant, model.predict_proba(X)[:, 1]) for model in models]
    return [
        classify_change_direction(*(np.sum(model.coef_**2) for model in models)),
        classify_change_direction(*losses),
    ]


def find_feature_with_highest_gain(lesson):
    return lesson.gains(lesson.numbered, lesson.play).idxmax()


def predict_churn_probability(lesson):
    customer = {"day_minutes": 200, "service_calls": 5, "voice_mail_plan": "no"}
    row = lesson.X_train.head(1).assign(**customer)
    return pytest.approx(lesson.small_tree.predict_proba(row)[0, 1])


@pytest.mark.parametrize(
    ("notebook", "exercise_name", "last_cell_text", "compute_expected"),
    [
        (
            "01_introduction",
            "gentoos_become",
            "= train_test_split(",
            predict_majority_species_of_gentoos,
        ),
        ("02_knn", "votes_by_k", "query = ", predict_fruit_for_each_k),
        ("02_knn", "loudest_feature", "= train_test_split(", find_feature_with_largest_std),
        ("03_evaluation_metrics", "matrix_by_hand", "guess = ", compute_confusion_matrix),
        ("04_svm", "small_C", "by_C = ", describe_effect_of_small_C),
        ("05_naive_bayes", "after_copying", "copies = ", describe_effect_of_duplicate_features),
        ("06_linear_models", "smaller_c", "malignant = ", describe_effect_of_stronger_penalty),
        ("07_trees_and_forests", "greediest", "numbered = ", find_feature_with_highest_gain),
        ("07_trees_and_forests", "chance_of_leaving", "small_tree = ", predict_churn_probability),
    ],
)
def test_expected_value_matches_lesson_data(
    notebook, exercise_name, last_cell_text, compute_expected
):
    lesson, _ = run_through_cell(notebook, last_cell_text)
    assert load_exercises(notebook)[exercise_name].right == compute_expected(lesson)
