"""Homework 5: Naive Bayes on film reviews."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold, train_test_split

from helpers.datasets import load
from helpers.exercises import AnyOf, Function, Mistake, Value, Written
from helpers.naive_bayes import posterior, smooth

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {
    "seed": range(100),
    "word": ["bad", "bland", "boring", "dull", "flat", "predictable", "silly", "tedious"],
    "alpha": [0.1, 0.2, 0.3, 0.4],
}
# An ID picks one of these numbers, which picks the parameters.
VARIANTS = [variant for variant in range(180) if variant not in {
    2, 4, 6, 13, 17, 23, 24, 25, 26, 34, 36, 39, 47, 51, 63, 66, 74, 75, 80, 83, 88, 89, 90, 91,
    92, 94, 95, 98, 104, 106, 108, 117, 120, 126, 129, 131, 132, 136, 138, 143, 146, 149, 152,
    158, 160, 166, 169, 177,
}]  # fmt: skip

_REVIEWS = load("film_reviews")
_POSITIVE = (_REVIEWS["label"] == "positive").to_numpy()


def _compute_log_likelihood_ratios(
    positive_counts: np.ndarray, negative_counts: np.ndarray, alpha: float
) -> np.ndarray:
    return np.log(smooth(positive_counts, alpha) / smooth(negative_counts, alpha))


def _generate_word_pushes_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    positive, negative = rng.integers(7, size=(2, 2 + size // 4))
    case = {"positive": positive, "negative": negative, "alpha": rng.choice([0.1, 0.5, 1, 2])}
    return case if positive.any() and negative.any() else None


word_pushes = Function(
    "word_pushes",
    right=_compute_log_likelihood_ratios,
    points=2,
    may_use=["helpers.naive_bayes.smooth"],
    inputs=_generate_word_pushes_case,
    mistakes=[
        Mistake(
            "compares counts",
            "These pushes compare counts, but the two bags can differ in size. Compare each "
            "word's shares.",
            lambda positive, negative, alpha: np.log((positive + alpha) / (negative + alpha)),
        ),
        Mistake(
            "signs reversed",
            "These pushes point the wrong way. A word typical of positive reviews is above 0.",
            lambda positive, negative, alpha: (
                -_compute_log_likelihood_ratios(positive, negative, alpha)
            ),
            credit=0.5,
        ),
        Mistake(
            "ratio without its log",
            "These are ratios of likelihoods, so none is below 0. A push is the log of that ratio.",
            lambda positive, negative, alpha: smooth(positive, alpha) / smooth(negative, alpha),
        ),
        Mistake(
            "no logs",
            "These are differences of the likelihoods themselves. A push is a difference of their "
            "logs.",
            lambda positive, negative, alpha: smooth(positive, alpha) - smooth(negative, alpha),
        ),
        Mistake(
            "totals unchanged",
            "The counts grow by `alpha` here, but the bags' totals don't.",
            lambda positive, negative, alpha: np.log(
                (positive + alpha) / (negative + alpha) * negative.sum() / positive.sum()
            ),
        ),
        Mistake(
            "ignores alpha",
            "This always smooths by 1. Use `alpha`.",
            lambda positive, negative, alpha: _compute_log_likelihood_ratios(positive, negative, 1),
            credit=0.5,
        ),
        Mistake(
            "pushes added up",
            "This is the sum of the pushes. Return one for each word.",
            lambda *case: _compute_log_likelihood_ratios(*case).sum(),
        ),
    ],
    hints=["First turn each bag into likelihoods that add up to 1."],
)


def _generate_bernoulli_score_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """At size 8, draw a query whose product of likelihoods underflows."""
    counts = rng.choice([0, 0, 1, 1, 2, 3], 120 if size == 8 else size)
    probabilities = np.where(counts, 0.001, 0.999) if size == 8 else rng.integers(1, 10, size) / 10
    return {"prior": rng.integers(1, 10) / 10, "chances": probabilities, "counts": counts}


def _compute_bernoulli_likelihoods(
    presence_probabilities: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    return np.where(counts > 0, presence_probabilities, 1 - presence_probabilities)


def _compute_log_of_product(
    prior: float, presence_probabilities: np.ndarray, counts: np.ndarray
) -> float:
    product = prior * np.prod(_compute_bernoulli_likelihoods(presence_probabilities, counts))
    return np.log(product) if product else -np.inf


bernoulli_score = Function(
    "bernoulli_score",
    right=lambda prior, chances, counts: (
        np.log(prior) + np.log(_compute_bernoulli_likelihoods(chances, counts)).sum()
    ),
    points=3,
    inputs=_generate_bernoulli_score_case,
    hidden=[{"prior": 0.4, "chances": np.full(2000, 0.3), "counts": np.arange(2000) % 3}],
    mistakes=[
        Mistake(
            "ignores absent words",
            "In the Bernoulli variant, a word that is missing from the query is evidence too.",
            lambda prior, chances, counts: np.log(prior) + np.log(chances[counts > 0]).sum(),
        ),
        Mistake(
            "repeated word counted as absent",
            "A word that occurs more than once is present too, and counts once.",
            lambda prior, chances, counts: np.log(
                [prior, *_compute_bernoulli_likelihoods(chances, counts == 1)]
            ).sum(),
        ),
        Mistake(
            "multiplies before the log",
            "Right for a few words, but many give no finite number. A long product underflows to "
            "0, and a sum of logs doesn't.",
            _compute_log_of_product,
        ),
        Mistake(
            "no prior",
            "The prior plays no part here. Its log is one more term in the sum.",
            lambda prior, chances, counts: np.log(
                _compute_bernoulli_likelihoods(chances, counts)
            ).sum(),
        ),
        Mistake(
            "prior without its log",
            "The prior itself is added here. It needs a log too.",
            lambda prior, chances, counts: (
                prior + np.log(_compute_bernoulli_likelihoods(chances, counts)).sum()
            ),
            credit=0.5,
        ),
        Mistake(
            "counts repeats",
            "A word that occurs twice counts twice here. Bernoulli asks only whether it occurs.",
            lambda prior, chances, counts: (
                np.log(prior)
                + np.maximum(counts, 1) @ np.log(_compute_bernoulli_likelihoods(chances, counts))
            ),
        ),
        Mistake(
            "multinomial",
            "This is the multinomial score. In Bernoulli, a present word counts once, and an "
            "absent word counts too.",
            lambda prior, chances, counts: np.log(prior) + counts @ np.log(chances),
        ),
        Mistake(
            "one minus the log",
            "An absent word adds 1 minus the log of its chance here. It should add the log of (1 "
            "minus its chance).",
            lambda prior, chances, counts: (
                np.log(prior) + np.where(counts, np.log(chances), 1 - np.log(chances)).sum()
            ),
        ),
    ],
    hints=["`np.where(mask, a, b)` picks from `a` where the mask is True, and from `b` elsewhere."],
)


def _generate_with_new_prior_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    p, old_prior, new_prior = rng.integers(1, 20, 3) / 20
    return {"p": p, "old_prior": old_prior, "new_prior": new_prior}


def _adjust_posterior_to_prior(p: float, old_prior: float, new_prior: float) -> float:
    return posterior([new_prior, 1 - new_prior], [p / old_prior, (1 - p) / (1 - old_prior)])[0]


with_new_prior = Function(
    "with_new_prior",
    right=_adjust_posterior_to_prior,
    points=2,
    inputs=_generate_with_new_prior_case,
    mistakes=[
        Mistake(
            "keeps the old prior",
            "`p` already has the old prior in it. Take that out before you put the new one in.",
            lambda p, old_prior, new_prior: posterior([new_prior, 1 - new_prior], [p, 1 - p])[0],
        ),
        Mistake(
            "keeps the old evidence",
            "New priors change the evidence too. Score both classes, and divide by the sum.",
            lambda p, old_prior, new_prior: p / old_prior * new_prior,
        ),
        Mistake(
            "negative score unchanged",
            "Only the positive class gets its new prior here. The negative class's prior changes "
            "too.",
            lambda p, old_prior, new_prior: posterior([new_prior / old_prior, 1], [p, 1 - p])[0],
        ),
        Mistake(
            "priors swapped",
            "This moves from the new prior to the old one. It should go the other way.",
            lambda p, old_prior, new_prior: _adjust_posterior_to_prior(p, new_prior, old_prior),
        ),
        Mistake(
            "left as odds",
            "These are the new odds. Turn them into a probability.",
            lambda p, old_prior, new_prior: (
                _adjust_posterior_to_prior(p, old_prior, new_prior)
                / (1 - _adjust_posterior_to_prior(p, old_prior, new_prior))
            ),
            credit=0.5,
        ),
        Mistake(
            "other class",
            "This is the new posterior for negative.",
            lambda p, old_prior, new_prior: 1 - _adjust_posterior_to_prior(p, old_prior, new_prior),
            credit=0.5,
        ),
        Mistake(
            "shifts the posterior",
            "This adds the change in the prior to `p`. Priors multiply the scores.",
            lambda p, old_prior, new_prior: p + new_prior - old_prior,
        ),
    ],
    hints=[
        "Each posterior is prior times likelihood, divided by a number that both classes share.",
        "The negative class has the posterior `1 - p`, and its prior changes too.",
    ],
)


@cache
def _vectorize_reviews() -> tuple[CountVectorizer, Any]:
    """Return the vectorizer and count matrix. Each student's vocabulary is a subset of columns."""
    vectorizer = CountVectorizer()
    return vectorizer, vectorizer.fit_transform(_REVIEWS["text"])


@cache
def _split_row_indices(seed: int) -> list[np.ndarray]:
    return train_test_split(np.arange(len(_POSITIVE)), stratify=_POSITIVE, random_state=seed)


def _summarize_word_counts(
    parameters: SimpleNamespace, *, all_rows: bool = False, binarize: bool = False
) -> list[int]:
    """Return four word counts.

    They are the vocabulary size, the negative class's word total, and the occurrences of
    `parameters.word` in the negative and in the positive class.
    """
    vectorizer, counts = _vectorize_reviews()
    rows = np.arange(len(_POSITIVE)) if all_rows else _split_row_indices(parameters.seed)[0]
    counts = counts > 0 if binarize else counts
    negative, positive = (
        counts[rows[_POSITIVE[rows] == is_positive]].sum(axis=0) for is_positive in (False, True)
    )
    class_counts, column = np.vstack([negative, positive]), vectorizer.vocabulary_[parameters.word]
    return [
        np.count_nonzero(class_counts.sum(axis=0)),
        class_counts[0].sum(),
        class_counts[0, column],
        class_counts[1, column],
    ]


bag_counts = Value(
    "bag_counts",
    right=_summarize_word_counts,
    points=2,
    mistakes=[
        Mistake(
            "counts all reviews",
            "The test reviews are in these counts. Count the training reviews only.",
            lambda parameters: _summarize_word_counts(parameters, all_rows=True),
        ),
        Mistake(
            "drops repeats",
            "These count a word once per review. A bag holds every occurrence.",
            lambda parameters: _summarize_word_counts(parameters, binarize=True),
        ),
        Mistake(
            "order",
            "All four are right, but the word's count in the negative bag comes before that in "
            "the positive bag.",
            lambda parameters: [
                _summarize_word_counts(parameters)[index] for index in (0, 1, 3, 2)
            ],
            credit=0.5,
        ),
    ],
    hints=["The table of counts has one column per word, and `.sum()` adds up any part of it."],
)


def _sum_word_counts(row_indices: np.ndarray) -> np.ndarray:
    return np.bincount(row_indices, minlength=len(_POSITIVE)) @ _vectorize_reviews()[1]


def _compute_log_odds(
    fit_indices: np.ndarray,
    query_counts: Any,
    alphas: list[float],
    vocabulary_indices: np.ndarray | None = None,
) -> np.ndarray:
    """Return, for each alpha, the queries' positive log scores minus their negative ones."""
    if vocabulary_indices is None:
        vocabulary_indices = fit_indices
    in_vocabulary = _sum_word_counts(vocabulary_indices) > 0
    positive_indices = fit_indices[_POSITIVE[fit_indices]]
    negative_indices = fit_indices[~_POSITIVE[fit_indices]]
    positive_counts = _sum_word_counts(positive_indices)[in_vocabulary]
    negative_counts = _sum_word_counts(negative_indices)[in_vocabulary]
    log_ratios = np.zeros((len(in_vocabulary), len(alphas)))
    for column, alpha in enumerate(alphas):
        log_ratios[in_vocabulary, column] = _compute_log_likelihood_ratios(
            positive_counts, negative_counts, alpha
        )
    prior_log_odds = np.log(len(positive_indices) / len(negative_indices))
    return (query_counts @ log_ratios).T + prior_log_odds


def _compute_negation_log_odds(parameters: SimpleNamespace, alpha: float) -> np.ndarray:
    query_counts = _vectorize_reviews()[0].transform(
        [f"it is {parameters.word}", f"it is not {parameters.word}"]
    )
    return _compute_log_odds(_split_row_indices(parameters.seed)[0], query_counts, [alpha])[0]


_DEFAULT_ALPHA_MESSAGE = "These are the results for the default alpha of 1. Use `mine.alpha`."

not_totals = Value(
    "not_totals",
    right=lambda parameters: _compute_negation_log_odds(parameters, parameters.alpha),
    points=3,
    decimals=2,
    mistakes=[
        Mistake(
            "default alpha",
            _DEFAULT_ALPHA_MESSAGE,
            lambda parameters: _compute_negation_log_odds(parameters, 1),
            credit=0.5,
        ),
        Mistake(
            "signs reversed",
            "These are negative minus positive. The classes are in sorted order, so column 1 is "
            "positive.",
            lambda parameters: -_compute_negation_log_odds(parameters, parameters.alpha),
            credit=0.5,
        ),
        Mistake(
            "difference of posteriors",
            "These are differences of the posteriors. A total is a difference of their logs.",
            lambda parameters: np.tanh(
                _compute_negation_log_odds(parameters, parameters.alpha) / 2
            ),
        ),
    ],
    hints=["The logs of the two posteriors differ by just as much as the two log scores do."],
)


def _count_errors(row_indices: np.ndarray, log_odds: np.ndarray) -> AnyOf:
    """A review whose two scores tie may go to either class."""
    margins = np.where(_POSITIVE[row_indices], log_odds, -log_odds)
    return AnyOf(*range(np.sum(margins < -1e-9), np.sum(margins < 1e-9) + 1))


def _count_cv_errors_per_alpha(
    parameters: SimpleNamespace, *, leak_vocabulary: bool = False, fit_on_all_folds: bool = False
) -> list[AnyOf]:
    train, _ = _split_row_indices(parameters.seed)
    counts, alphas = _vectorize_reviews()[1], [0.001, parameters.alpha, 100]
    folds = StratifiedKFold(n_splits=3, shuffle=True, random_state=0)
    log_odds = np.zeros((len(alphas), len(train)))
    for fit_indices, valid_indices in folds.split(train, _POSITIVE[train]):
        rows = train if fit_on_all_folds else train[fit_indices]
        log_odds[:, valid_indices] = _compute_log_odds(
            rows, counts[train[valid_indices]], alphas, train if leak_vocabulary else None
        )
    return [_count_errors(train, alpha_log_odds) for alpha_log_odds in log_odds]


cv_mistakes = Value(
    "cv_mistakes",
    right=_count_cv_errors_per_alpha,
    points=2,
    mistakes=[
        Mistake(
            "vocabulary learned before the folds",
            "The validation reviews helped to make the vocabulary. Put the counter in a pipeline.",
            lambda parameters: _count_cv_errors_per_alpha(parameters, leak_vocabulary=True),
        ),
        Mistake(
            "scores on training rows",
            "Each model predicted the reviews that it was fitted on, which flatters a tiny alpha.",
            lambda parameters: _count_cv_errors_per_alpha(parameters, fit_on_all_folds=True),
        ),
    ],
    hints=["A pipeline of the counter and the classifier takes `text_train` as it is."],
)


def _count_test_outcomes(
    parameters: SimpleNamespace, alpha: float, transform_log_odds: Callable[..., Any] = np.abs
) -> list[AnyOf | int]:
    """Return the counts of errors, confident predictions and confident errors."""
    train, test = _split_row_indices(parameters.seed)
    log_odds = _compute_log_odds(train, _vectorize_reviews()[1][test], [alpha])[0]
    is_confident = transform_log_odds(log_odds) > np.log(0.99 / 0.01)
    return [
        _count_errors(test, log_odds),
        is_confident.sum(),
        _count_errors(test[is_confident], log_odds[is_confident]),
    ]


final_counts = Value(
    "final_counts",
    right=lambda parameters: _count_test_outcomes(parameters, parameters.alpha),
    points=3,
    mistakes=[
        Mistake(
            "default alpha",
            _DEFAULT_ALPHA_MESSAGE,
            lambda parameters: _count_test_outcomes(parameters, 1),
            credit=0.5,
        ),
        Mistake(
            "sure of positive only",
            "These count only the reviews that the model is sure are positive. It can also be "
            "sure that one is negative.",
            lambda parameters: _count_test_outcomes(
                parameters, parameters.alpha, transform_log_odds=np.positive
            ),
        ),
    ],
    hints=["`.max(axis=1)` picks the larger posterior in each row."],
)

EXERCISES = [
    word_pushes,
    bernoulli_score,
    with_new_prior,
    bag_counts,
    not_totals,
    cv_mistakes,
    final_counts,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Shows from their own counts that over 1% of the sure predictions are wrong.": 1,
            "Says that related words are treated as independent, so evidence counts twice.": 1,
            'Uses their totals to show that "not" adds a fixed push and reverses nothing.': 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    plain_log_odds, negated_log_odds = answers["not_totals"]
    _, confident_count, confident_errors = answers["final_counts"]
    both_are_negative = max(plain_log_odds, negated_log_odds) < 0
    ignores_negation = abs(negated_log_odds - plain_log_odds) < 0.5
    is_overconfident = confident_errors > 0.02 * confident_count
    return both_are_negative and ignores_negation and is_overconfident
