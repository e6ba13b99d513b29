from functools import cache

import numpy as np
import pytest
from drawing_problems import is_accepted_at_two_decimals, register_reference_check
from sklearn.datasets import make_moons
from sklearn.metrics import hinge_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import validation_curve
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from helpers import svm


@register_reference_check("linear_svm_score")
def assert_score_matches_decision_function_and_is_nonzero(problems):
    for problem in problems:
        assert [problem.right] == pytest.approx(svm.decision_function(**problem.given))
        assert problem.right != 0


@register_reference_check("margin_width_from_weights")
def assert_answer_matches_margin_width_and_tolerates_rounding(problems):
    for problem in problems:
        assert problem.right == pytest.approx(svm.margin_width(**problem.given))
        assert is_accepted_at_two_decimals(problem, 2 / np.linalg.norm(problem.given["w"]).round(2))


@register_reference_check("total_hinge_loss")
def assert_total_hinge_loss_matches_sklearn(problems):
    for problem in problems:
        assert problem.right == pytest.approx(4 * hinge_loss(*problem.given.values()))


@register_reference_check("support_vectors_in_a_figure")
def assert_line_and_support_vectors_match_sklearn(problems):
    for problem in problems:
        X, y, w, b, C = problem.given.values()
        model = SVC(kernel="linear", C=C, tol=1e-8).fit(X, y)
        assert [*model.coef_[0], *model.intercept_] == pytest.approx([*w, b], abs=1e-3)
        assert problem.right == len(model.support_)
        assert np.all(svm.decision_function(X, w, b) != 0)
        assert len(np.unique(X, axis=0)) == len(X)


@register_reference_check("soft_margin_cost")
def assert_cost_equals_margin_term_plus_weighted_losses(problems):
    for problem in problems:
        w, C, losses = problem.given.values()
        assert problem.right == pytest.approx(2 / svm.margin_width(w) ** 2 + C * sum(losses))


@register_reference_check("rbf_similarity")
def assert_similarity_matches_rbf_kernel_and_tolerates_rounding(problems):
    for problem in problems:
        assert problem.right == pytest.approx(rbf_kernel(*problem.given.values()).item())
        (u,), (v,), gamma = problem.given.values()
        assert is_accepted_at_two_decimals(
            problem, np.exp(-gamma * np.linalg.norm(u - v).round(2) ** 2)
        )


@cache
def compute_validation_curves(parameter):
    """Return training and cross-validated accuracy over a logarithmic range of `parameter`."""
    X, y = make_moons((140, 60), noise=0.4, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(200, 2))])  # noise to overfit
    values = np.logspace(-2.5, 3, 12)
    curves = validation_curve(SVC(), scale(X), y, param_name=parameter, param_range=values)
    return np.mean(curves, axis=2)


@register_reference_check("next_c_or_gamma")
def assert_advice_improves_a_fitted_svm_with_similar_scores(problems):
    for problem in problems:
        parameter, train_score, cv_score = problem.given.values()
        train_scores, cv_scores = compute_validation_curves(parameter)
        suboptimal_indices = np.flatnonzero(cv_scores < cv_scores.max() - 0.04)
        distances = np.hypot(train_scores - train_score, cv_scores - cv_score)
        nearest = min(suboptimal_indices, key=lambda index: distances[index])
        best = cv_scores.argmax()
        diagnosis = "overfits" if train_scores[nearest] > train_scores[best] else "underfits"
        fix = "lower" if best < nearest else "raise"
        assert problem.right == f"It {diagnosis}: {fix} {parameter}."
