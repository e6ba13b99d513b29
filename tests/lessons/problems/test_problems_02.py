from functools import cache

import numpy as np
import pytest
from drawing_problems import draw_problems, register_reference_check
from sklearn.datasets import make_classification
from sklearn.feature_selection import f_classif
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from helpers import knn


def predict_class_probability(model, query, target_class):
    return model.predict_proba([query])[0, list(model.classes_).index(target_class)]


@register_reference_check("euclidean_distance")
def assert_euclidean_distance_matches_minkowski(problems):
    for problem in problems:
        assert problem.right == pytest.approx(knn.minkowski(**problem.given))


@register_reference_check("manhattan_vote_share")
def assert_manhattan_vote_share_matches_sklearn_without_ties(problems):
    for problem in problems:
        X, y, query, k, target_class = problem.given.values()
        model = KNeighborsClassifier(k, p=1).fit(X, y)
        assert problem.right == pytest.approx(predict_class_probability(model, query, target_class))
        kth_distance, next_distance = model.kneighbors([query], k + 1)[0][0, -2:]
        assert kth_distance < next_distance
        assert len({tuple(row) for row in [query, *X]}) == len(X) + 1, "a marker is hidden"


def test_euclidean_mistake_equals_the_euclidean_vote_share():
    cases = [
        (problem.given, mistake.answer)
        for problem in draw_problems("manhattan_vote_share")
        for mistake in problem.mistakes
        if mistake.name == "Euclidean"
    ]
    assert cases
    for given, answer in cases:
        X, y, query, k, target_class = given.values()
        assert answer == pytest.approx(
            predict_class_probability(KNeighborsClassifier(k).fit(X, y), query, target_class)
        )


@register_reference_check("distance_weighted_share")
def assert_distance_weighted_share_matches_sklearn(problems):
    for problem in problems:
        distances, y, k, target_class = problem.given.values()
        model = KNeighborsClassifier(k, weights="distance").fit(distances[:, None], y)
        assert problem.right == pytest.approx(predict_class_probability(model, [0], target_class))
        assert len(set(distances)) == len(distances)


@pytest.mark.parametrize("name", ["euclidean_distance", "distance_weighted_share"])
def test_rounding_the_working_gives_an_accepted_answer(name):
    for problem in draw_problems(name):
        rounded_half_up = np.floor(round(problem.right, 3) * 100 + 0.5 + 1e-9) / 100
        assert abs(rounded_half_up - problem.right) <= problem.tolerance


@register_reference_check("scaled_test_value")
def assert_scaled_value_matches_standard_scaler(problems):
    for problem in problems:
        mean, std, mass = problem.given.values()
        scaler = StandardScaler().fit([[mean - std], [mean + std]])
        assert problem.right == pytest.approx(scaler.transform([[mass]]).item())


@register_reference_check("rows_in_each_fit")
def assert_row_count_matches_kfold_training_size(problems):
    for problem in problems:
        row_count, test_size, fold_count = problem.given.values()
        train_indices, _ = train_test_split(
            np.arange(row_count), test_size=test_size, random_state=0
        )
        assert {len(fit_indices) for fit_indices, _ in KFold(fold_count).split(train_indices)} == {
            problem.right
        }


def compute_pipeline_step_outputs(X, y, sources):
    """Run the problem's four steps, each on the rows of its source, and return what each learns."""
    rows_by_source = {
        "fitting": slice(60),
        "validation": slice(60, 80),
        "fitting and validation": slice(80),
        "test": slice(80, None),
        "all": slice(None),
    }
    selection_rows, scaler_rows, scoring_rows, final_fit_rows = (
        rows_by_source[source] for source in sources
    )
    f_scores = f_classif(X[selection_rows], y[selection_rows])[0]
    X_selected = X[:, np.argsort(f_scores)[-2:]]
    scaler = StandardScaler().fit(X_selected[scaler_rows])
    X_scaled = scaler.transform(X_selected)
    models = [KNeighborsClassifier(k).fit(X_scaled[:60], y[:60]) for k in (1, 5, 15)]
    scores = [model.score(X_scaled[scoring_rows], y[scoring_rows]) for model in models]
    final_model = models[np.argmax(scores)].fit(X_scaled[final_fit_rows], y[final_fit_rows])
    return [
        f_scores,
        scaler.mean_,
        scores,
        final_model.kneighbors(X_scaled[:1], final_model.n_samples_fit_)[0],
    ]


@cache
def find_first_leaking_step(sources):
    """Return the first step whose output changes when the test rows are perturbed."""
    X, y = make_classification(100, 5, random_state=0)
    X_perturbed = np.vstack([X[:80], -X[80:]])
    runs = [compute_pipeline_step_outputs(features, y, sources) for features in (X, X_perturbed)]
    changed = [not np.allclose(*pair) for pair in zip(*runs, strict=True)]
    return f"step {changed.index(True) + 1}" if any(changed) else "no step"


@register_reference_check("step_with_the_leak")
def assert_answer_is_first_leaking_step(problems):
    for problem in problems:
        sources = tuple(problem.given["sources"])
        assert problem.right == find_first_leaking_step(sources)
        assert sum(source in ("all", "test") for source in sources) <= 1


@register_reference_check("k_from_two_curves")
def assert_answer_is_k_with_clearly_best_cv_score(problems):
    for problem in problems:
        ks, train_scores, cv_scores = problem.given.values()
        (second_best_score, _), (best_score, best_k) = sorted(zip(cv_scores, ks, strict=True))[-2:]
        assert problem.right == f"k = {best_k}"
        assert best_score - second_best_score > 0.04
        # The working claims overfitting below best_k and underfitting above it.
        score_gaps = train_scores - cv_scores
        best_index = ks.index(best_k)
        assert (score_gaps[:best_index] > score_gaps[best_index]).all()
        assert (train_scores[best_index + 1 :] < train_scores[best_index]).all()
