"""Comparison of values, and the feedback that `Lab` gives a learner."""

import json
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pytest
from answering import get_spec
from sklearn.neighbors import KNeighborsClassifier

from helpers import knn
from helpers.checking import Lab
from helpers.checking.comparison import Comparator
from helpers.checking.execution import run_test_cases
from helpers.checking.feedback import Feedback
from helpers.checking.forms import describe_form_error, infer_form
from helpers.checking.serialization import deserialize_argument, serialize_argument, serialize_value

matches = Comparator().matches


load_lab = cache(Lab)


def compute_knn_answer_feedback(name, answer):
    return load_lab("02_knn").evaluate_answer(name, {name: answer})


@pytest.fixture
def displayed_feedback(monkeypatch):
    displayed_feedback = []
    monkeypatch.setattr(Feedback, "show", lambda feedback: displayed_feedback.append(feedback))
    return displayed_feedback


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        *((form, 2 / 3) for form in (Fraction(2, 3), "2/3", 0.67, 0.667, 0.666, "66.7%")),
        *((form, 141**0.5) for form in (11.87, 11.9, np.float32(11.874342), np.array([11.874]))),
        *((form, [1, 2]) for form in ((1, 2), np.array([[1], [2]]), pd.Series([1.0, 2], [7, 3]))),
        (pd.Series({"b": 2, "a": 1}), {"a": 1, "b": 2}),
        ([1, 2], {"a": 1, "b": 2}),
        (pd.DataFrame([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        (np.array([True, False]), [1, 0]),
        ("Multi class", "multi-class"),
        (0.6, 0.598),
        (0.0042, 0.004249),
        (21871, 21871.3),
    ],
)
def test_equivalent_representations_match(answer, expected):
    assert matches(serialize_value(answer), serialize_value(expected))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        *((form, 2 / 3) for form in (0.7, 1, 0.66, 0.668, np.nan, None, "two", [], [0.67, 0.67])),
        (12, 141**0.5),
        (0, 0.004),
        (0.61, 0.6),
        (0.599, 0.6),
        (19.4, 19),
        (1_000_001, 1_000_000),
        ("-1", "1"),
        ([2, 1], [1, 2]),
        ({"a": 2, "b": 1}, {"a": 1, "b": 2}),
        ({"b": 1, "c": 2}, {"a": 1, "b": 2}),
        ({"b": 1, "a": 2}, [1, 2]),
        (10**400, 1.5),
        (object(), "object"),
    ],
)
def test_different_values_do_not_match(answer, expected):
    assert not matches(serialize_value(answer), serialize_value(expected))


def test_arguments_survive_json_round_trip():
    frame = pd.DataFrame({"a": [1.5, np.nan], "b": ["x", "y"]}, index=[5, 2])
    restored = deserialize_argument(
        json.loads(json.dumps(serialize_argument([frame, frame["b"], {1: np.uint8([3])}])))
    )
    pd.testing.assert_frame_equal(restored[0], frame)
    pd.testing.assert_series_equal(restored[1], frame["b"], check_names=False)
    assert restored[2][1].dtype == np.uint8


def test_known_mistake_is_named_with_smallest_failing_input():
    def distance(a, b, p):
        total = 0
        for x, y in zip(a, b, strict=True):
            total += (x - y) ** p
        return total ** (1 / p)

    feedback = compute_knn_answer_feedback("distance", distance)
    assert feedback.mistakes == ("no absolute value",)
    assert "The smallest trial that fails:\na = np.array([" in feedback.detail


def test_unknown_mistake_shows_failing_input():
    feedback = compute_knn_answer_feedback("distance", lambda a, b, p: 5)
    assert (feedback.status, feedback.mistakes) == ("wrong", ())
    assert "gave 5 on every trial" in feedback.message
    assert "a = np.array([" in feedback.detail


def test_exception_feedback_quotes_source_line():
    def distance(a, b, p):
        differences = np.reshape(a - b, (7, 7))
        return differences.sum()

    message = compute_knn_answer_feedback("distance", distance).message
    assert "`differences = np.reshape(a - b, (7, 7))`" in message
    assert "ValueError" in message


@pytest.mark.parametrize(
    ("name", "answer", "expected_text"),
    [
        ("distance", lambda a, b, p: None, "gave back `None`"),
        ("distance", lambda a, b, p: ..., "waiting for your answer"),
        ("distance", lambda a, b: 1, "distance(a, b, p)"),
        ("distance", 5.0, "should be a function"),
        ("distance", lambda a, b, p: np.append(a, b), "should give a number"),
        ("distance", lambda a, b, p: -np.linalg.norm(a - b, p), "opposite sign"),
        ("distance", lambda a, b, p: 3 * np.linalg.norm(a - b, p), "3 times the right ones"),
        ("distance", lambda a, b, p: round(np.linalg.norm(a - b, p), 1), "but rounded"),
        ("scale", lambda train, new: new[0, 0], "a table of 2 rows and 2 columns"),
        ("two_distances", {"b": 13, "a": 19}, "as a list"),
        ("two_distances", [13, 4], "the second value"),
        ("two_distances", [13.1, 19], "close"),
        ("distance", knn.minkowski, "This calls helpers"),
        ("distance", lambda *a: np.apply_along_axis(knn.minkowski, 0, *a), "This calls"),
        (
            "knn_predict",
            lambda X, y, query, k: KNeighborsClassifier(k).fit(X, y).predict([query])[0],
            "This calls scikit-learn",
        ),
        ("two_distances", ..., "waiting for your answer"),
        ("two_distances", 13, "2 numbers"),
        ("loudest_feature", "flipper", 'one of "bill", "mass"'),
    ],
)
def test_feedback_message_describes_failure(name, answer, expected_text):
    feedback = compute_knn_answer_feedback(name, answer)
    assert feedback.status != "right"
    assert expected_text in feedback.message


def test_mutating_an_argument_does_not_affect_later_checks():
    def knn_predict(X, y, query, k):
        X -= query
        labels = list(y[np.argsort((X**2).sum(axis=1))[:k]])
        return max(labels, key=labels.count)

    lab, distances = Lab("02_knn"), [19, 13]
    namespace = {"knn_predict": knn_predict, "two_distances": distances}
    assert [lab.evaluate_answer("knn_predict", namespace).status for _ in range(2)] == ["right"] * 2
    lab.evaluate_answer("two_distances", namespace)
    assert distances == [19, 13]


@pytest.mark.parametrize(
    ("answer", "has_form"),
    [([3, 0.25], True), ([3.0, "25%"], True), ([0.3, 0.25], False), ([3, 25], False)],
)
def test_form_distinguishes_integers_from_proportions(answer, has_form):
    assert (
        bool(
            describe_form_error(answer, infer_form([7, 0.5], floats_are_proportions=True), "answer")
        )
        != has_form
    )


def test_html_in_answer_is_escaped():
    assert (
        "<script>"
        not in compute_knn_answer_feedback(
            "loudest_feature", "<script>alert(1)</script>"
        )._repr_html_()
    )


def test_solution_is_shown_only_after_all_hints(displayed_feedback):
    lab = Lab("02_knn")
    lab.hint("distance")
    assert [feedback.message[:11] for feedback in displayed_feedback] == ["Hint 1 of 2"]
    lab.solution("distance")
    assert "still a hint" in displayed_feedback[-1].message
    assert not displayed_feedback[-1].detail
    lab.hint("distance")
    lab.solution("distance")
    assert displayed_feedback[-1].detail.startswith("def distance(a, b, p):")
    assert "SOLUTION" not in displayed_feedback[-1].detail


def test_progress_reads_the_notebooks_variables(displayed_feedback):
    exec("lab.progress()", {"lab": Lab("02_knn"), "two_distances": [13, 19], "count_fits": 1})
    assert displayed_feedback[0].message == "1 of 10 done."
    assert "✗ not yet   count_fits" in displayed_feedback[0].detail
    assert "○ to do     vote" in displayed_feedback[0].detail


def test_a_misspelled_name_lists_the_choices():
    with pytest.raises(ValueError, match='"distance"'):
        Lab("02_knn").check("distanse")


def test_infinite_recursion_runs_once_and_reports_recursive_line():
    def get_first(labels):
        return labels[0]

    def vote(labels):
        get_first(labels)
        return vote(labels)

    results = run_test_cases(get_spec("02_knn", "vote").task, {"vote": vote})
    assert results[0].exception_type == "RecursionError"
    assert results[0].source_line == "return vote(labels)"
    assert all(result is results[0] for result in results)


def test_feedback_names_wrong_row_of_table():
    answers = {"matrix_by_hand": [[6, 1], [1, 2]]}
    assert (
        "the first row"
        in Lab("03_evaluation_metrics").evaluate_answer("matrix_by_hand", answers).message
    )
