import re

import numpy as np
import pytest
from drawing_problems import is_accepted_at_two_decimals, register_reference_check
from sklearn import metrics as sklearn_metrics

from helpers import metrics


def get_mistake_answer(problem, mistake_name):
    return next(mistake.answer for mistake in problem.mistakes if mistake.name == mistake_name)


@register_reference_check("share_from_confusion_matrix")
def assert_answer_matches_metric_of_confusion_matrix(problems):
    for problem in problems:
        matrix, labels, positive, metric_name = problem.given.values()
        y_true = np.repeat(np.repeat(labels, 2), matrix.ravel())
        y_pred = np.repeat(np.tile(labels, 2), matrix.ravel())
        metric = getattr(metrics, metric_name)
        assert problem.right == pytest.approx(metric(y_true, y_pred, positive=positive))
        other_class_score = metric(y_true, y_pred, positive=f"not {positive}")
        assert get_mistake_answer(problem, "other class") == pytest.approx(other_class_score)


@register_reference_check("f1_from_a_report")
def assert_f1_matches_harmonic_mean_and_tolerates_rounding(problems):
    for problem in problems:
        row_count, positive_count, flagged_count, tp = problem.given.values()
        indices = np.arange(row_count)
        y_true = indices < positive_count
        y_pred = np.roll(indices < flagged_count, positive_count - tp)
        precision = metrics.precision(y_true, y_pred)
        recall = metrics.recall(y_true, y_pred)
        assert problem.right == pytest.approx(metrics.harmonic_mean(precision, recall))
        assert is_accepted_at_two_decimals(
            problem, metrics.harmonic_mean(round(precision, 2), round(recall, 2))
        )


@register_reference_check("log_loss_of_three_rows")
def assert_log_loss_matches_sklearn_and_tolerates_rounding(problems):
    for problem in problems:
        is_positive, p = problem.given.values()
        assert problem.right == pytest.approx(sklearn_metrics.log_loss(is_positive, p))
        rounded_losses = -np.log(np.where(is_positive, p, 1 - p)).round(2)
        assert is_accepted_at_two_decimals(problem, rounded_losses.mean())


@register_reference_check("errors_at_a_roc_point")
def assert_error_count_matches_roc_threshold(problems):
    for problem in problems:
        (fpr, tpr, thresholds), class_sizes, threshold = problem.given.values()
        is_positive = np.repeat([True, False], class_sizes)
        counts_per_score = [
            np.diff([0, *tpr, 1]) * class_sizes[0],
            np.diff([0, *fpr, 1]) * class_sizes[1],
        ]
        scores = np.repeat([*thresholds, 0] * 2, np.rint(counts_per_score).astype(int).ravel())
        curve = np.array(metrics.roc_curve(is_positive, scores))
        assert curve[:, 1:-1] == pytest.approx(np.array([fpr, tpr, thresholds]))
        assert problem.right == np.sum((scores >= threshold) != is_positive)


@register_reference_check("auc_from_seven_scores")
def assert_auc_and_tie_mistakes_match_roc_auc(problems):
    for problem in problems:
        is_positive, scores = problem.given.values()
        assert problem.right == pytest.approx(metrics.roc_auc(is_positive, scores))
        for name, offset in [("tie won", 0.01), ("tie lost", -0.01)]:
            auc_without_tie = metrics.roc_auc(is_positive, scores + offset * is_positive)
            assert get_mistake_answer(problem, name) == pytest.approx(auc_without_tie)


@register_reference_check("threshold_from_two_costs")
def assert_threshold_minimizes_total_cost(problems):
    p = np.linspace(0, 1, 2001)  # one calibrated row at each probability
    for problem in problems:
        fn_costs = np.cumsum(p) * problem.given["miss"]
        fp_costs = np.cumsum((1 - p)[::-1])[::-1] * problem.given["alarm"]
        assert problem.right == pytest.approx(p[np.argmin(fn_costs + fp_costs)], abs=0.001)


@register_reference_check("metric_that_suits_a_use")
def assert_chosen_metric_prefers_the_lower_cost_model(problems):
    y_true = np.repeat([True, False], 20)
    with_ten_fn, with_ten_fp = np.arange(40) < 10, np.arange(40) < 30
    cost_problem_count = 0
    for problem in problems:
        if costs := re.search(r"wastes (\d+) euros.* loses (\d+)", problem.text):
            fp_cost, fn_cost = map(int, costs.groups())
            if fp_cost > fn_cost:
                cheaper, costlier = with_ten_fn, with_ten_fp
            else:
                cheaper, costlier = with_ten_fp, with_ten_fn
            metric = getattr(metrics, problem.right)
            assert metric(y_true, cheaper) > metric(y_true, costlier)
            cost_problem_count += 1
        else:
            assert problem.right == ("AUC" if "hides the scores" in problem.text else "log loss")
    assert cost_problem_count
