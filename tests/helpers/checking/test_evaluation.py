"""`lab.try_out`, and the substitution of reference solutions for blank dependencies."""

import numpy as np
import pytest
from answering import (
    NOTEBOOK_NAMES,
    get_code_cells,
    get_variables_after_solution,
    load_exercises,
    run_cell,
)

from helpers.checking import Lab, evaluation
from helpers.checking.feedback import Feedback
from helpers.plots.picture import Picture

KNN_PREDICT_SOURCE = """
def knn_predict(X, y, query, k):
    return vote(list(y[np.argsort(((X - query) ** 2).sum(axis=1))[:k]]))
"""
CLASSIFIER_EXERCISES = [
    (lesson, exercise)
    for lesson in NOTEBOOK_NAMES
    for exercise in load_exercises(lesson).values()
    if getattr(exercise, "try_out", None)
]


@pytest.fixture
def run_try_out(monkeypatch):
    outputs = []
    monkeypatch.setattr("IPython.display.display", outputs.append)

    def run_and_collect_outputs(source):
        namespace = {"np": np, "lab": Lab("02_knn")}
        run_cell(f"{source}\nlab.try_out('knn_predict')", namespace)
        return outputs

    return run_and_collect_outputs


def test_each_classifier_exercise_has_try_out_cell():
    assert len(CLASSIFIER_EXERCISES) == 8
    for lesson, exercise in CLASSIFIER_EXERCISES:
        assert any(
            cell.source == f'lab.try_out("{exercise.name}")' for cell in get_code_cells(lesson)
        )


@pytest.mark.parametrize(
    ("lesson", "exercise"),
    CLASSIFIER_EXERCISES,
    ids=[f"{lesson}-{exercise.name}" for lesson, exercise in CLASSIFIER_EXERCISES],
)
def test_solution_matches_reference_accuracy_and_beats_baseline(lesson, exercise, monkeypatch):
    monkeypatch.setattr(
        evaluation,
        "plot_classifier_comparison",
        lambda panels, X, y, baseline, _: (*panels, baseline),
    )
    answer = get_variables_after_solution(lesson, exercise.name)[exercise.name]
    actual, reference, baseline = evaluation.plot_answer_against_reference(
        exercise.name, answer, exercise.try_out
    )
    assert actual.accuracy > baseline + 0.03
    assert abs(actual.accuracy - reference.accuracy) < 0.04


def test_blank_answer_gives_blank_feedback(run_try_out):
    (feedback,) = run_try_out("def knn_predict(X, y, query, k):\n    return ...")
    assert feedback.status == "blank"


@pytest.mark.parametrize("vote_source", ["", "def vote(labels):\n    return ..."])
def test_reference_solution_replaces_blank_dependency(run_try_out, vote_source):
    note, picture = run_try_out(vote_source + KNN_PREDICT_SOURCE)
    assert "`vote` yet, so ours stood in" in note.message
    assert isinstance(picture, Picture)
    namespace = {"np": np}
    run_cell(vote_source + KNN_PREDICT_SOURCE, namespace)
    assert Lab("02_knn").evaluate_answer("knn_predict", namespace).status == "right"
    assert Lab("02_knn").evaluate_answer("vote", namespace).status == "blank"


@pytest.mark.parametrize("result", ["y[0]", "3", "None"])
def test_wrong_classifier_is_plotted_with_its_own_accuracy(run_try_out, result):
    (picture,) = run_try_out(f"def knn_predict(X, y, query, k):\n    return {result}")
    assert "Yours: accuracy 0.9" not in repr(picture)
    assert "Ours: accuracy 0.9" in repr(picture)


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ("return y[:k]", "one label for each row"),
        ("return 1 / 0", "`return 1 / 0`"),
        ("while k:\n        k += 1", "still running"),
    ],
)
def test_failing_classifier_gives_feedback_with_cause(
    run_try_out, monkeypatch, body, expected_text
):
    monkeypatch.setattr(evaluation, "TIMEOUT_SECONDS", 1)
    (feedback,) = run_try_out(f"def knn_predict(X, y, query, k):\n    {body}")
    assert isinstance(feedback, Feedback)
    assert expected_text in feedback.message


def test_slow_classifier_gets_lower_grid_resolution(monkeypatch):
    monkeypatch.setattr(evaluation, "plot_classifier_comparison", lambda panels, *_: panels)
    namespace = {}
    run_cell(
        "import time\ndef predict_slowly(X, y, query, k):\n    time.sleep(0.01)\n    return y[0]",
        namespace,
    )
    settings = load_exercises("02_knn")["knn_predict"].try_out
    actual, reference = evaluation.plot_answer_against_reference(
        "knn_predict", namespace["predict_slowly"], settings
    )
    assert actual.grid_resolution < reference.grid_resolution / 3
