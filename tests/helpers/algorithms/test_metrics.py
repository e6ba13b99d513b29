import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as reference
from sklearn.exceptions import UndefinedMetricWarning

from helpers import metrics, plots

# TP 2, FN 1, FP 2, TN 5
Y_TRUE = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0])
Y_PRED = np.array([1, 1, 0, 1, 1, 0, 0, 0, 0, 0])
RATIO_METRICS = {
    metrics.precision: reference.precision_score,
    metrics.recall: reference.recall_score,
    metrics.f1: reference.f1_score,
    metrics.jaccard: reference.jaccard_score,
}
LABEL_METRICS = [
    metrics.accuracy,
    metrics.confusion_matrix,
    metrics.confusion_counts,
    *RATIO_METRICS,
]
SCORE_METRICS = [
    metrics.log_loss,
    metrics.roc_auc,
    metrics.roc_curve,
    metrics.precision_recall_curve,
]
LABELS = {
    "integers": np.arange(4),
    "non-consecutive": np.array([1, 7, 200, 255], dtype=np.uint8),
    "negative": np.array([-5, -1, 1, 10**12]),
    "floats": np.array([1.0, 2.0, 4.0, 8.0]),
    "text": np.array(["fig", "figs", "pear", "éclair"]),
    "objects": np.array(["a", "b", "c", "d"], dtype=object),
}


def generate_true_predicted_and_probabilities(labels, n=1500):
    """Return unbalanced labels, predictions, and a table of probabilities with many ties."""
    rng = np.random.default_rng(0)
    y_true, y_pred = rng.integers(len(labels), size=(2, n, 2)).min(axis=2)
    votes = rng.integers(1, 6, size=(n, len(labels))) + 2 * np.eye(len(labels))[y_true]
    return labels[y_true], labels[y_pred], votes / votes.sum(axis=1, keepdims=True)


def test_label_metrics_match_hand_calculation():
    assert metrics.confusion_counts(Y_TRUE, Y_PRED) == (2, 2, 1, 5)
    assert metrics.confusion_matrix(Y_TRUE, Y_PRED).tolist() == [[5, 2], [1, 2]]
    assert metrics.accuracy(Y_TRUE, Y_PRED) == 7 / 10
    assert_allclose([f(Y_TRUE, Y_PRED) for f in RATIO_METRICS], [1 / 2, 2 / 3, 4 / 7, 2 / 5])
    assert metrics.f1(Y_TRUE, Y_PRED, average="macro") == pytest.approx(61 / 91)


def test_harmonic_mean_handles_zero_and_rejects_negatives():
    assert metrics.harmonic_mean(1 / 2, 2 / 3) == pytest.approx(4 / 7)
    assert metrics.harmonic_mean(0, 0) == metrics.harmonic_mean(0, 1) == 0
    with pytest.raises(ValueError, match="0 or more"):
        metrics.harmonic_mean(-1, 1)


def test_log_loss_matches_hand_calculation_and_clips():
    assert metrics.log_loss([1, 1], [0.51, 0.51]) == pytest.approx(0.673, abs=5e-4)
    assert metrics.log_loss([1, 1], [0.99, 0.49]) == pytest.approx(0.362, abs=5e-4)
    assert str(metrics.log_loss([1, 0], [1, 0])) == "0.0"
    assert metrics.log_loss([1, 0], [0, 0]) == pytest.approx(18.02, abs=5e-3)
    assert metrics.log_loss([1, 0], np.float32([0, 0])) == pytest.approx(18.02, abs=5e-3)


@pytest.mark.parametrize("n", [60, 1500])
@pytest.mark.parametrize("kind", LABELS)
def test_many_classes_match_scikit_learn(kind, n):
    y_true, y_pred, table = generate_true_predicted_and_probabilities(LABELS[kind], n)
    assert metrics.accuracy(y_true, y_pred) == reference.accuracy_score(y_true, y_pred)
    expected = reference.confusion_matrix(y_true, y_pred)
    assert_array_equal(metrics.confusion_matrix(y_true, y_pred), expected)
    assert_allclose(metrics.log_loss(y_true, table), reference.log_loss(y_true, table))
    for average in ["macro", "weighted", "micro", None]:
        for metric, reference_metric in RATIO_METRICS.items():
            expected = reference_metric(y_true, y_pred, average=average)
            assert_allclose(metric(y_true, y_pred, average=average), expected)
        expected = reference.roc_auc_score(y_true, table, multi_class="ovr", average=average)
        assert_allclose(metrics.roc_auc(y_true, table, average=average), expected)


@pytest.mark.parametrize("positive_index", [0, 1])
@pytest.mark.parametrize("labels", [[0, 1], [False, True], [-1, 1], ["fraud", "ok"]])
def test_two_classes_match_scikit_learn(labels, positive_index):
    y_true, y_pred, table = generate_true_predicted_and_probabilities(np.array(labels))
    positive, p = labels[positive_index], table[:, positive_index]
    for metric, reference_metric in RATIO_METRICS.items():
        expected = reference_metric(y_true, y_pred, pos_label=positive)
        assert_allclose(metric(y_true, y_pred, positive=positive), expected)
    actual = y_true == positive
    assert_allclose(metrics.log_loss(y_true, p, positive=positive), reference.log_loss(actual, p))
    assert_allclose(
        metrics.roc_auc(y_true, p, positive=positive), reference.roc_auc_score(actual, p)
    )
    expected = reference.roc_curve(actual, p, drop_intermediate=False)
    assert_allclose(metrics.roc_curve(y_true, p, positive=positive), expected)
    curve = metrics.precision_recall_curve(y_true, p, positive=positive)
    assert_allclose(np.hstack(curve), np.hstack(reference.precision_recall_curve(actual, p)))


def test_confusion_matrix_includes_rare_text_label():
    y_true = np.array(["common"] * 5000)
    y_true[1] = "rare"
    assert metrics.confusion_matrix(y_true, y_true[::-1]).tolist() == [[4998, 1], [1, 0]]


def test_a_class_may_be_missing_from_either_column():
    assert metrics.confusion_matrix([1, 1], [0, 2]).tolist() == [[0, 0, 0], [1, 0, 1], [0, 0, 0]]
    assert metrics.confusion_matrix([1, 1], [True, True]).tolist() == [[2]]


@pytest.mark.parametrize("seed", range(10))
def test_auc_equals_fraction_of_correctly_ranked_pairs(seed):
    rng = np.random.default_rng(seed)
    actual, scores = rng.random(60) < 0.3, rng.integers(-4, 5, 60)
    expected_auc = np.mean(np.sign(scores[actual, None] - scores[~actual]) + 1) / 2
    assert metrics.roc_auc(actual, scores) == pytest.approx(expected_auc)
    fpr, tpr, _ = metrics.roc_curve(actual, scores)
    assert np.trapezoid(tpr, fpr) == pytest.approx(expected_auc)
    assert metrics.roc_auc(actual, -np.exp(scores)) == pytest.approx(1 - expected_auc)


@pytest.mark.parametrize("seed", range(5))
def test_auc_with_ties_is_independent_of_row_order(seed):
    order = np.random.default_rng(seed).permutation(5)
    y_true, scores = np.array([1, 0, 1, 0, 0]), np.array([0.8, 0.6, 0.6, 0.6, 0.1])
    assert metrics.roc_auc(y_true[order], scores[order]) == pytest.approx(5 / 6)


def test_the_positive_class_is_never_guessed():
    y_true, scores = ["fraud", "ok", "ok"], [0.9, 0.2, 0.1]
    assert metrics.roc_auc(y_true, scores, positive="fraud") == 1
    for metric, y_other in [(f, y_true) for f in RATIO_METRICS] + [
        (f, scores) for f in SCORE_METRICS
    ]:
        for options in [{}, {"positive": "Fraud"}, {"positive": 1}]:
            with pytest.raises(ValueError, match="'fraud', 'ok'"):
                metric(y_true, y_other, **options)
    with pytest.raises(ValueError, match="No row has the label 'Yes'"):
        metrics.log_loss(["yes", "yes"], [0.9, 0.8], positive="Yes")
    with pytest.raises(ValueError, match="labels are 1, 2"):
        metrics.recall([1, 2], [1, 2])


def test_undefined_scores_report_reason():
    with pytest.raises(ValueError, match="one class"):
        metrics.roc_auc([1, 1], [0.2, 0.3])
    with pytest.raises(ValueError, match="has none"):
        metrics.precision_recall_curve([0, 0], [0.2, 0.3])
    with pytest.warns(UndefinedMetricWarning, match="no row was predicted positive"):
        assert metrics.precision([1, 0], [0, 0]) == 0
    with pytest.warns(UndefinedMetricWarning, match="no row really is positive"):
        assert metrics.recall(["no"], ["no"], positive="yes") == 0


@pytest.mark.parametrize("metric", LABEL_METRICS + SCORE_METRICS)
def test_shapes_types_and_indexes_change_nothing(metric):
    expected = metric(Y_TRUE, Y_PRED)
    reversed_index = range(9, -1, -1)
    for y_true, y_pred in [
        (Y_TRUE[:, None], Y_PRED),
        (Y_TRUE, Y_PRED[:, None]),
        (pd.Series(Y_TRUE, index=reversed_index), pd.Series(Y_PRED)),
        (pd.DataFrame(Y_TRUE), pd.Series(Y_PRED, index=reversed_index, dtype="Int64")),
        (pd.Series(Y_TRUE, dtype="category"), Y_PRED.astype(np.float32)),
        (Y_TRUE.astype(object), Y_PRED.astype(bool)),
    ]:
        np.testing.assert_equal(metric(y_true, y_pred), expected)


@pytest.mark.parametrize("metric", LABEL_METRICS)
@pytest.mark.parametrize("text", [["0", "1"], pd.Series(["0", "1"])])
def test_text_and_numeric_labels_cannot_be_compared(metric, text):
    for pair in [(text, [0, 1]), ([False, True], text)]:
        with pytest.raises(ValueError, match="Text never equals a number"):
            metric(*pair)


@pytest.mark.parametrize("metric", LABEL_METRICS + SCORE_METRICS)
@pytest.mark.parametrize(
    ("y_true", "y_other", "cause"),
    [
        ([], [], "no rows"),
        ([0, 1, 1], [1], "3 rows"),
        ([0, np.nan], [0, 1], "missing"),
        (["a", None], [0, 1], "missing"),
        (pd.Series(["a", None]), [0, 1], "missing"),
        (pd.Series(["a", None], dtype="string"), [0, 1], "missing"),
        ([0, 1], [0, np.nan], "missing"),
        ([0, 1], [0, np.inf], "infinity"),
        (["a", 1], [0, 1], "mix text and numbers"),
        ([0.2, 0.7], [0, 1], "fractions"),
        ([[0, 1], [1, 0]], [0, 1], "one label per row"),
    ],
)
def test_invalid_input_error_names_cause(metric, y_true, y_other, cause):
    with pytest.raises(ValueError, match=cause):
        metric(y_true, y_other)


@pytest.mark.parametrize("kind", ["text", "integers"])
def test_score_columns_are_matched_by_class_name(kind):
    y_true, _, table = generate_true_predicted_and_probabilities(LABELS[kind])
    flipped, names = table[:, ::-1], LABELS[kind][::-1]
    for metric in [metrics.log_loss, metrics.roc_auc]:
        expected = pytest.approx(metric(y_true, table))
        assert metric(y_true, flipped, classes=names) == expected
        assert metric(y_true, pd.DataFrame(flipped, columns=names)) == expected
    assert metrics.log_loss(["b"], [[0.9, 0.1]], classes=["a", "b"]) == pytest.approx(np.log(10))


@pytest.mark.parametrize(
    ("metric", "y_other", "options", "cause"),
    [
        (metrics.log_loss, [-1.5, 2], {}, "between 0 and 1"),
        (metrics.log_loss, [[0.5, 0.9], [0.5, 0.5]], {}, "add up to 1"),
        (metrics.log_loss, np.eye(3)[:2], {}, "classes=model.classes_"),
        (metrics.log_loss, np.eye(2), {"classes": [1, 2]}, "don't match"),
        (metrics.log_loss, ["no", "yes"], {}, "must be numbers"),
        (metrics.roc_auc, np.eye(3)[:2], {"classes": [0, 1, 2]}, "no row of its class"),
        (metrics.roc_curve, np.eye(2), {}, "one score per row"),
        (metrics.f1, [0, 1], {"average": "mean"}, "must be one of"),
        (metrics.f1, [0, 1], {"average": "macro", "positive": 1}, "only one"),
    ],
)
def test_invalid_scores_and_options_are_rejected(metric, y_other, options, cause):
    with pytest.raises(ValueError, match=cause):
        metric([0, 1], y_other, **options)


def test_memory_does_not_grow_with_pairs_of_rows_or_classes():
    labels = np.arange(20_000)
    tracemalloc.start()
    metrics.f1(labels, labels, average="macro")
    metrics.roc_auc(labels % 2, labels)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_confusion_figure_describes_its_mistakes():
    description = plots.metrics.confusion(Y_TRUE, Y_PRED, positive=1).description
    assert "7 of 10 are right" in description
    assert "2 true 0 predicted as 1; 1 true 1 predicted as 0" in description


def test_reliability_figure_bins_by_tenths_and_skips_small_bins():
    p = [0.1 + 0.2] * 5 + [0.38] * 5 + [0.5] * 9 + [0.9] * 5 + [1] * 5
    y_true = [1] * 2 + [0] * 8 + [1] * 9 + [1] * 7 + [0] * 3
    picture = plots.metrics.reliability(y_true, {"model": p})
    assert "model: 0.34 against 0.20, 0.95 against 0.70." in repr(picture)
