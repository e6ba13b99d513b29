from functools import cache

import numpy as np
import pytest
from drawing_problems import is_accepted_at_two_decimals, register_reference_check
from scipy.special import expit, logit
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

from helpers import linear


def predict_positive_probability(w, b, x):
    model = LogisticRegression()
    model.coef_ = np.array([w])
    model.intercept_ = np.array([b])
    model.classes_ = np.array([0, 1])
    return model.predict_proba([x])[0, 1]


@register_reference_check("logistic_probability")
def assert_probability_matches_sklearn_and_is_not_one_half(problems):
    for problem in problems:
        assert problem.right == pytest.approx(predict_positive_probability(**problem.given))
        assert problem.right != 0.5
        odds = round(problem.right / (1 - problem.right), 3)
        assert is_accepted_at_two_decimals(problem, round(odds / (1 + odds), 3))


@register_reference_check("logistic_boundary")
def assert_only_the_answer_is_on_the_boundary(problems):
    for problem in problems:
        w, b, x1 = problem.given.values()
        assert predict_positive_probability(w, b, [x1, problem.right]) == pytest.approx(0.5)
        for mistake in problem.mistakes:
            assert predict_positive_probability(w, b, [x1, mistake.answer]) != pytest.approx(0.5)


@register_reference_check("logistic_gradient_step")
def assert_step_matches_loss_and_gradient(problems):
    for problem in problems:
        x, y, w, learning_rate = problem.given.values()
        initial_loss, [gradient], _ = linear.loss_and_gradient(np.array([w]), 0, x[:, None], y)
        assert is_accepted_at_two_decimals(problem, w - learning_rate * gradient)
        uphill_w = np.array([problem.mistakes[0].answer])
        assert linear.loss_and_gradient(uphill_w, 0, x[:, None], y)[0] > initial_loss


@register_reference_check("learning_rate_from_curves")
def assert_only_the_answer_curve_matches_the_learning_rate(problems):
    for problem in problems:
        x, y, learning_rate, losses_by_run = problem.given.values()
        w, losses = np.zeros(1), []
        for _ in range(9):
            loss, gradient, _ = linear.loss_and_gradient(w, 0, x[:, None], y)
            losses.append(loss)
            w = w - learning_rate * gradient
        assert losses == pytest.approx(losses_by_run[problem.right])
        matching_runs = [
            name for name in losses_by_run if np.allclose(losses_by_run[name], losses, atol=0.05)
        ]
        assert matching_runs == [problem.right]


@cache
def compute_losses_by_C():
    """Return one (training, cross-validated) pair of log losses for each C, in increasing order."""
    X, y = make_classification(
        200, n_informative=10, n_clusters_per_class=1, class_sep=1.5, flip_y=0, random_state=0
    )
    X = X / X.std(axis=0)
    losses = []
    for C in np.logspace(-3, 3, 13):
        model = linear.LogisticRegression(C)
        scores = cross_validate(model, X, y, scoring="neg_log_loss", return_train_score=True)
        losses.append([-scores["train_score"].mean(), -scores["test_score"].mean()])
    return np.array(losses)


@register_reference_check("logistic_penalty_change")
def assert_answer_matches_fitted_models_with_similar_losses(problems):
    losses = compute_losses_by_C()
    for problem in problems:
        loss_distances = np.abs(losses[:, None] - problem.given["losses"]).max(axis=2)
        assert loss_distances.min(axis=0).max() < 0.1
        before_index, after_index = loss_distances.argmin(axis=0)
        worse_index = max(before_index, after_index, key=lambda index: losses[index, 1])
        assert ("raised" if after_index > before_index else "lowered") in problem.right
        assert ("overfit" if worse_index > losses[:, 1].argmin() else "underfit") in problem.right
        assert ("now" in problem.right) == (worse_index == after_index)


@register_reference_check("probability_after_odds_ratio")
def assert_probability_matches_shifted_logit(problems):
    for problem in problems:
        p, w, increase = problem.given.values()
        assert problem.right == pytest.approx(expit(logit(p) + w * increase))
        odds = round(round(p / (1 - p), 3) * round(np.exp(w), 3) ** increase, 3)
        assert is_accepted_at_two_decimals(problem, round(odds / (1 + odds), 3))


@register_reference_check("lda_weight_difference")
def assert_weight_difference_matches_sklearn_coefficient(problems):
    for problem in problems:
        X = np.concatenate(list(problem.given.values()))[:, None]
        y = list("AABBB")
        model = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
        assert problem.right == pytest.approx(model.coef_[0, 0])
        a_weight, b_weight = (model.means_ / model.covariance_).ravel().round(2)
        assert is_accepted_at_two_decimals(problem, b_weight - a_weight)
