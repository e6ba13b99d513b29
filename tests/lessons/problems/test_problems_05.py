from functools import cache

import numpy as np
import pytest
from drawing_problems import is_accepted_at_two_decimals, register_reference_check
from scipy.stats import norm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import precision_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

from helpers import naive_bayes


@register_reference_check("likelihood_from_counts")
def assert_likelihood_matches_likelihood_table(problems):
    for problem in problems:
        counts, row, column = problem.given.values()
        outlooks, labels = (
            np.repeat(indices, counts.ravel()) for indices in np.indices(counts.shape)
        )
        assert problem.right == pytest.approx(
            naive_bayes.likelihood_table(outlooks, labels).loc[row, column]
        )


@register_reference_check("posterior_of_a_flag")
def assert_posterior_equals_precision_and_tolerates_rounding(problems):
    for problem in problems:
        prior_percent, tpr_percent, fpr_percent = problem.given.values()
        outcome_counts = np.repeat([prior_percent, 100 - prior_percent], 2) * [
            tpr_percent,
            100 - tpr_percent,
            fpr_percent,
            100 - fpr_percent,
        ]
        assert problem.right == pytest.approx(
            precision_score([1, 1, 0, 0], [1, 0, 1, 0], sample_weight=outcome_counts)
        )
        tp_share, fp_share = (outcome_counts[[0, 2]] / 10_000).round(3)
        assert is_accepted_at_two_decimals(problem, tp_share / (tp_share + fp_share))


@register_reference_check("smoothed_fruit_posterior")
def assert_fruit_posterior_matches_sklearn_and_tolerates_rounding(problems):
    for problem in problems:
        counts, (color, shape) = problem.given.values()
        colors = np.repeat([0, 1, 2] * 2, counts[:, :3].ravel())
        shapes = np.repeat([0, 1] * 2, counts[:, 3:].ravel())
        y = np.repeat([0, 1], counts[:, :3].sum(axis=1))
        model = CategoricalNB(alpha=1).fit(np.column_stack([colors, shapes]), y)
        assert problem.right == pytest.approx(model.predict_proba([[color, shape - 3]])[0, 0])

        color_log_probs, shape_log_probs = model.feature_log_prob_
        factors = np.exp(
            [model.class_log_prior_, color_log_probs[:, color], shape_log_probs[:, shape - 3]]
        )
        scores = factors.round(3).prod(axis=0).round(3)
        assert is_accepted_at_two_decimals(problem, scores[0] / scores.sum())


@register_reference_check("smoothed_word_likelihood")
def assert_word_likelihood_matches_sklearn(problems):
    for problem in problems:
        messages, y, alpha, word, label = problem.given.values()
        vectorizer = CountVectorizer()
        model = MultinomialNB(alpha=alpha).fit(vectorizer.fit_transform(messages), y)
        log_likelihoods = model.feature_log_prob_[list(model.classes_).index(label)]
        assert problem.right == pytest.approx(np.exp(log_likelihoods[vectorizer.vocabulary_[word]]))


@register_reference_check("total_of_pushes")
def assert_total_equals_sklearn_log_odds_and_is_nonzero(problems):
    for problem in problems:
        prior_log_odds, log_ratios, words = problem.given.values()
        word_counts = np.array([np.ones(4), np.exp(list(log_ratios.values()))])
        # A fifth word gives both classes the same total count.
        word_counts = np.column_stack([word_counts, 1000 - word_counts.sum(axis=1)])
        priors = np.exp([0, prior_log_odds]) / (1 + np.exp(prior_log_odds))
        model = MultinomialNB(alpha=1e-10, class_prior=priors).fit(word_counts, ["ham", "spam"])
        [[ham, spam]] = model.predict_log_proba([[*map(words.count, log_ratios), 0]])
        assert problem.right == pytest.approx(spam - ham)
    assert all(problem.right != 0 for problem in problems)


@register_reference_check("posterior_from_bells")
def assert_posterior_matches_sklearn_and_densities_lie_on_grid_lines(problems):
    for problem in problems:
        a_count, means, sigmas, x = problem.given.values()
        y = np.repeat([0, 1], [a_count, 100 - a_count])
        lengths = means[y] + sigmas[y] * np.tile([-1, 1], 50)
        model = GaussianNB().fit(lengths[:, None], y)
        assert problem.right == pytest.approx(model.predict_proba([[x]])[0, 0])
        grid_steps = norm.pdf(x, means, sigmas) / 0.02
        assert grid_steps == pytest.approx(grid_steps.round())


def filter_by_cause(problems, cause):
    matches = [problem for problem in problems if problem.given["cause"] == cause]
    assert matches
    return matches


@cache
def compute_zipf_likelihoods(alpha):
    """Return smoothed likelihoods of 2,000 words with Zipf-distributed counts, the last being 0."""
    return naive_bayes.smooth(1999 // np.arange(1, 2001), alpha)


@register_reference_check("naive_bayes_failure")
def assert_short_message_scores_zero_only_with_an_unseen_word(problems):
    likelihoods = compute_zipf_likelihoods(0)
    for problem in filter_by_cause(problems, "zero"):
        rarest = likelihoods[-problem.given["n"] - 1 :]
        assert rarest[1:].prod() == 0
        assert rarest[:-1].prod() > 0
        assert "likelihood of 0" in problem.right


@register_reference_check("naive_bayes_failure")
def assert_long_message_underflows_with_positive_likelihoods(problems):
    likelihoods = compute_zipf_likelihoods(1)
    for problem in filter_by_cause(problems, "underflow"):
        factors = np.random.default_rng(0).choice(
            likelihoods, problem.given["n"] * 100, p=likelihoods
        )
        assert factors.prod() == 0
        assert factors.min() > 0
        assert "too small" in problem.right


@register_reference_check("naive_bayes_failure")
def assert_duplicate_features_raise_confidence_as_stated(problems):
    y = np.repeat([0, 1], 1000)
    noise = np.tile(norm.ppf(np.linspace(0.0005, 0.9995, 1000)), 2)
    for problem in filter_by_cause(problems, "copies"):
        _, duplicate_count, accuracy = problem.given.values()
        lengths = noise + 2 * norm.ppf(accuracy / 100) * y
        X = np.tile(lengths[:, None], duplicate_count + 1)
        model = GaussianNB().fit(X, y)
        stated_confidence = int(problem.text.partition("climbs above ")[2][:2])
        assert 100 * model.score(X, y) == pytest.approx(accuracy, abs=0.5)
        assert 100 * model.predict_proba(X).max(axis=1).mean() > stated_confidence
        assert "several times" in problem.right


@register_reference_check("naive_bayes_failure")
def assert_pure_interaction_gives_posteriors_of_one_half(problems):
    x, y = np.tile(np.linspace(-1, 1, 100), 2), np.repeat([-1, 1], 100)
    X = np.column_stack([x, x * y])
    assert GaussianNB().fit(X, y).predict_proba(X) == pytest.approx(0.5)
    assert all("combine" in problem.right for problem in filter_by_cause(problems, "combination"))
