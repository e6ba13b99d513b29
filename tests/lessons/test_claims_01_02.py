"""Claims in the prose of lessons 1 and 2 that no stored output verifies."""

import numpy as np
from answering import assert_notebook_contains, run_through_cell, set_controls_and_get_caption
from sklearn.model_selection import cross_val_score

from helpers.knn import KNNClassifier
from helpers.plots.intro import predict_species_by_rule


def test_best_rule_has_14_errors_and_maximum_thresholds_equal_the_baseline():
    assert_notebook_contains("01_introduction", "14")
    lesson, explorer = run_through_cell("01_introduction", "explorers.intro.rule")
    X, y = lesson.X_train.to_numpy(), lesson.y_train.to_numpy()
    error_counts = {
        (bill, flipper): np.sum(predict_species_by_rule(X, bill, flipper) != y)
        for bill in np.arange(33, 60.5, 0.5)
        for flipper in range(172, 232)
    }
    best_rules = {rule: count for rule, count in error_counts.items() if count < 15}
    assert best_rules == {(bill, flipper): 14 for bill in (44.5, 45) for flipper in (206, 207)}
    max_settings = {name: control.max for name, control in explorer.controls.items()}
    baseline = lesson.y_train.value_counts(normalize=True).max()
    assert f"Accuracy: {baseline:.3f}" in set_controls_and_get_caption(explorer, **max_settings)


def test_suggested_query_changes_prediction_only_at_k_3():
    assert_notebook_contains("02_knn", "44 mm and 4,400 g", "Adelie gives way to Gentoo at 3")
    _, explorer = run_through_cell("02_knn", "explorers.knn.neighbors")
    for k in range(1, 16):
        expected_species = "Adelie" if k < 3 else "Gentoo"
        assert f"Prediction: {expected_species}" in set_controls_and_get_caption(
            explorer, across=44, up=4400, k=k
        )


def test_p_changes_far_fewer_predictions_than_scaling():
    assert_notebook_contains("02_knn", "how little it changes, compared with scaling")
    lesson, _ = run_through_cell("02_knn", "explorers.knn.neighbors")
    X = lesson.X_train.to_numpy()
    queries = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), size=(2000, 2))

    def predict(p=2, scaled=True):
        scale = X.std(axis=0) if scaled else 1
        return KNNClassifier(5, p).fit(X / scale, lesson.y_train).predict(queries / scale)

    share_changed_by_p = max(np.mean(predict(p) != predict()) for p in (1, 8))
    assert np.mean(predict(scaled=False) != predict()) > 5 * share_changed_by_p


def test_five_noise_columns_reduce_accuracy_by_about_a_tenth_for_every_seed():
    assert_notebook_contains("02_knn", "lose a tenth of the accuracy", "About five will do it")
    lesson, _ = run_through_cell("02_knn", "def accuracy_with_junk")
    for seed in range(10):
        X_with_noise = np.hstack(
            [lesson.X_train, np.random.default_rng(seed).normal(size=(lesson.n, 5))]
        )
        model = lesson.scaled_knn(lesson.best_k)
        accuracy = cross_val_score(model, X_with_noise, lesson.y_train, cv=lesson.folds).mean()
        assert 0.05 < 1 - accuracy / lesson.junk_scores[0] < 0.15
