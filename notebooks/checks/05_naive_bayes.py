"""Exercises for lesson 5, Naive Bayes."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from helpers.datasets import load
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, TryOut, Value
from helpers.naive_bayes import MultinomialNB, posterior, smooth

windy_day = Value(
    "windy_day",
    right=[1 / 3, 2 / 3],
    within=0.005,
    mistakes=[
        Mistake(
            "gives the likelihoods",
            "Those are the likelihoods: wind given the class. We want the class given wind.",
            [1 / 10, 2 / 4],
        ),
        Mistake(
            "gives the scores",
            "Those are the two scores, prior times likelihood. They don't add up to 1 yet.",
            [1 / 14, 2 / 14],
        ),
        Mistake(
            "no prior",
            "This treats Yes and No as equally common. Weigh each likelihood by its prior.",
            [1 / 6, 5 / 6],
        ),
        Mistake(
            "rounds on the way",
            "These two add up to more than 1, as happens when the evidence is rounded to 0.21. "
            "Keep more decimals on the way.",
            AnyOf([0.071 / 0.21, 0.145 / 0.21], [1 / 14 / 0.21, 2 / 14 / 0.21]),
        ),
        Mistake("order", "Both are right, but swapped: Yes comes first.", [2 / 3, 1 / 3]),
        Mistake(
            "evidence for Sunny",
            "Those are the scores divided by 5/14, the evidence for Sunny. The evidence for Windy "
            "is the sum of its own two scores.",
            [1 / 5, 2 / 5],
        ),
    ],
    hints=[
        "The priors are still 10/14 for Yes and 4/14 for No.",
        "Multiply each prior by its likelihood. Then divide each product by the sum of the two.",
    ],
)


def _generate_bayes_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    class_count = 2 + size // 3
    extra_tenths = rng.multinomial(10 - class_count, [1 / class_count] * class_count)
    priors = (1 + extra_tenths) / 10
    likelihoods = rng.integers(11, size=class_count) / 10
    return {"priors": priors, "likelihoods": likelihoods} if likelihoods.any() else None


bayes = Function(
    "bayes",
    right=posterior,
    inputs=_generate_bayes_case,
    trials=64,
    mistakes=[
        Mistake(
            "returns the scores",
            "These are the scores. Posteriors add up to 1, so one division is still missing.",
            lambda priors, likelihoods: priors * likelihoods,
        ),
        Mistake(
            "no prior",
            "The priors play no part here, so a rare class counts as much as a common one.",
            lambda priors, likelihoods: likelihoods / likelihoods.sum(),
        ),
        Mistake(
            "wrong evidence",
            "These are the scores divided by the sum of the likelihoods. The evidence is the sum "
            "of the scores.",
            lambda priors, likelihoods: priors * likelihoods / likelihoods.sum(),
        ),
        Mistake(
            "adds prior and likelihood",
            "These come from prior plus likelihood. A score is a share of a share, so multiply.",
            lambda priors, likelihoods: (priors + likelihoods) / (priors + likelihoods).sum(),
        ),
        Mistake(
            "running total",
            "Each score is divided by the total of the scores so far. The evidence is the total "
            "of all of them.",
            lambda priors, likelihoods: priors * likelihoods / np.cumsum(priors * likelihoods),
        ),
        Mistake(
            "two classes only",
            "This gives posteriors for the first two classes only. There may be more.",
            lambda priors, likelihoods: (
                priors[:2] * likelihoods[:2] / (priors[:2] @ likelihoods[:2])
            ),
        ),
        Mistake(
            "first class only",
            "This is the first class's posterior alone. Return one for every class.",
            lambda priors, likelihoods: posterior(priors, likelihoods)[0],
        ),
        Mistake(
            "returns the evidence",
            "This is the evidence, the sum of the scores. Divide each score by it.",
            lambda priors, likelihoods: priors @ likelihoods,
        ),
    ],
    hints=["`priors * likelihoods` gives every score at once, and `.sum()` adds an array up."],
)


def _generate_smoothed_shares_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    counts, alpha = rng.integers(6, size=2 + size // 2), rng.choice([0, 0.5, 1, 2, 3])
    return {"counts": counts, "alpha": alpha} if counts.any() else None


smoothed_shares = Function(
    "smoothed_shares",
    right=smooth,
    inputs=_generate_smoothed_shares_case,
    cases=[{"counts": np.array([0, 3]), "alpha": 0}],
    trials=64,
    mistakes=[
        Mistake(
            "total unchanged",
            "Your likelihoods add up to more than 1. The counts grew, so their total must too.",
            lambda counts, alpha: (counts + alpha) / counts.sum(),
        ),
        Mistake(
            "alpha added once",
            "The total grew by one alpha, but each of the K counts received an alpha of its own.",
            lambda counts, alpha: (counts + alpha) / (counts.sum() + alpha),
        ),
        Mistake(
            "K is the number of classes",
            "The total grows by 2 alphas here. It should grow by K alphas, one for each possible "
            "value.",
            lambda counts, alpha: (counts + alpha) / (counts.sum() + 2 * alpha),
        ),
        Mistake(
            "K without alpha",
            "The total grows by K here, which is right only when alpha is 1.",
            lambda counts, alpha: (counts + alpha) / (counts.sum() + len(counts)),
        ),
        Mistake(
            "ignores alpha",
            "This always adds 1. Add `alpha`, whatever it is.",
            lambda counts, alpha: (counts + 1) / (counts + 1).sum(),
        ),
        Mistake(
            "K counts distinct counts",
            "The total grows by one alpha per distinct count. K is the number of possible values, "
            "even if some have equal counts.",
            lambda counts, alpha: (counts + alpha) / (counts.sum() + len(set(counts)) * alpha),
        ),
        Mistake(
            "only the zeros",
            "Only the counts of 0 receive alpha here. Every count should.",
            lambda counts, alpha: smooth(np.where(counts > 0, counts, alpha), 0),
        ),
        Mistake(
            "no smoothing",
            "These are the plain shares, in which `alpha` plays no part.",
            lambda counts, alpha: counts / counts.sum(),
        ),
        Mistake(
            "not divided",
            "These are the smoothed counts. Divide them by their total.",
            lambda counts, alpha: counts + alpha,
        ),
    ],
    hints=["K is `len(counts)`, and the total is `counts.sum()`. Mind the parentheses."],
)


def _compute_posterior_from_factors(
    class_factors: list[float], other_class_factors: list[float]
) -> float:
    return float(np.prod(class_factors) / (np.prod(class_factors) + np.prod(other_class_factors)))


_APPLE_FACTORS, _TOMATO_FACTORS = [5 / 8, 4 / 7, 2 / 7, 3 / 7], [3 / 8, 1 / 5, 3 / 5, 3 / 5]

green_fruit = Value(
    "green_fruit",
    right=_compute_posterior_from_factors(_APPLE_FACTORS, _TOMATO_FACTORS),
    within=0.005,
    mistakes=[
        Mistake(
            "no smoothing",
            "A posterior of 1 leaves tomato a score of 0. No tomato in the table is green, but "
            "after smoothing no likelihood is 0.",
            1.0,
        ),
        Mistake(
            "gives the score",
            "That is apple's score. A posterior compares it with the sum of both scores.",
            np.prod(_APPLE_FACTORS),
        ),
        Mistake(
            "no prior, or totals unchanged",
            "Two slips give this number: leaving out the priors, and adding 1 to each count while "
            "the totals stay 5 and 3. Check both.",
            _compute_posterior_from_factors(_APPLE_FACTORS[1:], _TOMATO_FACTORS[1:]),
        ),
        Mistake(
            "other class",
            "That is tomato's posterior.",
            _compute_posterior_from_factors(_TOMATO_FACTORS, _APPLE_FACTORS),
        ),
        Mistake(
            "totals grow by 1",
            "That is the posterior if each total grows by 1. Both of a feature's values receive "
            "1, so it grows by 2.",
            _compute_posterior_from_factors(
                [5 / 8, 4 / 6, 2 / 6, 3 / 6], [3 / 8, 1 / 4, 3 / 4, 3 / 4]
            ),
        ),
    ],
    hints=[
        "Each feature has two values, so if 2 of the 5 apples are red, 3 are green.",
        "Apple's score starts 5/8 * 4/7, and tomato's starts 3/8 * 1/5.",
    ],
)


def _generate_log_score_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """At size 8, draw enough likelihoods for their product to underflow."""
    likelihoods = (
        rng.choice([0.01, 0.02, 0.05], 250) if size == 8 else rng.integers(1, 11, size) / 10
    )
    return {"prior": rng.integers(1, 10) / 10, "likelihoods": likelihoods}


log_score = Function(
    "log_score",
    right=lambda prior, likelihoods: np.log(prior) + np.log(likelihoods).sum(),
    inputs=_generate_log_score_case,
    trials=64,
    mistakes=[
        Mistake(
            "multiplies first",
            "Right for short inputs, but long ones give no finite number. A long product "
            "underflows to 0, and a sum of logs doesn't.",
            lambda prior, likelihoods: np.log(prior * np.prod(likelihoods)),
        ),
        Mistake(
            "no prior",
            "The prior is missing. Its log is one more term in the sum.",
            lambda prior, likelihoods: np.log(likelihoods).sum(),
        ),
        Mistake(
            "prior without its log",
            "The prior itself is added here. It needs a log, like every other factor.",
            lambda prior, likelihoods: prior + np.log(likelihoods).sum(),
        ),
        Mistake(
            "prior once per feature",
            "The prior is counted once for every feature. Add it outside the sum.",
            lambda prior, likelihoods: np.sum(np.log(prior) + np.log(likelihoods)),
        ),
        Mistake(
            "logs not added",
            "This gives one number per feature. A log score is a single number: add the logs up.",
            lambda prior, likelihoods: np.log(prior) + np.log(likelihoods),
        ),
        Mistake(
            "log of the sum",
            "This has the log of the likelihoods' sum. We need the sum of their logs.",
            lambda prior, likelihoods: np.log(prior) + np.log(likelihoods.sum()),
        ),
        Mistake(
            "no logs",
            "This is the score itself, which underflows on long inputs. Return its log, as a sum "
            "of logs.",
            lambda prior, likelihoods: prior * np.prod(likelihoods),
        ),
        Mistake(
            "prior's log multiplied",
            "This is the log of the prior times the sum of the other logs. Logs turn every "
            "product into a sum.",
            lambda prior, likelihoods: np.log(prior) * np.log(likelihoods).sum(),
        ),
        Mistake(
            "guards the product",
            "Right for short inputs, but long ones all give the log of 1e-300. A long product "
            "underflows to 0, and a sum of logs doesn't.",
            lambda prior, likelihoods: np.log(prior * np.prod(likelihoods) + 1e-300),
        ),
    ],
    hints=["`np.log(likelihoods)` takes every log at once. Add them, and the log of the prior."],
)


_LABEL_SETS = [["ham", "spam"], ["ham", "spam", "work"], [1, 2, 7]]


def _count_each_word_in_class(X: np.ndarray, y: np.ndarray, label: int | str) -> np.ndarray:
    return X[y == label].sum(axis=0)


def _draw_word_counts_labels_and_alpha(
    rng: np.random.Generator, size: int
) -> tuple[np.ndarray, np.ndarray, float]:
    X = rng.choice([0, 0, 1, 1, 2, 4], (size + 2, rng.integers(2, 5)))
    X[~X.any(axis=1), -1] = 1  # no message is empty
    return X, rng.choice(_LABEL_SETS[rng.integers(3)], len(X)), rng.choice([0.1, 0.5, 1, 2, 5])


def _generate_word_likelihoods_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    X, y, alpha = _draw_word_counts_labels_and_alpha(rng, size)
    return {"X": X, "y": y, "label": rng.choice(y), "alpha": alpha} if len(set(y)) > 1 else None


word_likelihoods = Function(
    "word_likelihoods",
    right=lambda X, y, label, alpha: smooth(_count_each_word_in_class(X, y, label), alpha),
    inputs=_generate_word_likelihoods_case,
    trials=64,
    may_use=["helpers.naive_bayes.smooth"],
    mistakes=[
        Mistake(
            "one bag for all classes",
            "Every message went into this bag. Keep only the rows whose label is `label`.",
            lambda X, y, label, alpha: smooth(X.sum(axis=0), alpha),
        ),
        Mistake(
            "rows not pooled",
            "Each message was smoothed by itself. First add the class's rows into one bag.",
            lambda X, y, label, alpha: smooth(X[y == label], alpha),
        ),
        Mistake(
            "adds along rows",
            "This gives one number per message, and we need one per word. Add up each column.",
            lambda X, y, label, alpha: smooth(X[y == label].sum(axis=1), alpha),
        ),
        Mistake(
            "no smoothing",
            "A word that this class never used gets likelihood 0. Smooth the counts with `alpha`.",
            lambda X, y, label, alpha: smooth(_count_each_word_in_class(X, y, label), 0),
        ),
        Mistake(
            "ignores alpha",
            "This always adds 1. Add `alpha`, whatever it is.",
            lambda X, y, label, alpha: smooth(_count_each_word_in_class(X, y, label), 1),
        ),
        Mistake(
            "divides by messages",
            "The total here counts the class's messages. It should count the words in its bag.",
            lambda X, y, label, alpha: (
                (_count_each_word_in_class(X, y, label) + alpha)
                / (np.sum(y == label) + X.shape[1] * alpha)
            ),
        ),
        Mistake(
            "drops repeats",
            "A word counts once per message here. A bag holds every occurrence.",
            lambda X, y, label, alpha: smooth(_count_each_word_in_class(X > 0, y, label), alpha),
        ),
        Mistake(
            "averages the rows",
            "This smooths the class's mean counts. A bag holds their totals.",
            lambda X, y, label, alpha: smooth(X[y == label].mean(axis=0), alpha),
        ),
        Mistake(
            "total unchanged",
            "These add up to more than 1. The counts grew by `alpha`, so their total must grow "
            "too.",
            lambda X, y, label, alpha: (
                (_count_each_word_in_class(X, y, label) + alpha) / X[y == label].sum()
            ),
        ),
        Mistake(
            "returns the bag",
            "These are the bag's counts. Smooth them into likelihoods.",
            lambda X, y, label, alpha: _count_each_word_in_class(X, y, label),
        ),
    ],
    hints=[
        "`X[y == label]` keeps that class's rows.",
        "`.sum(axis=0)` adds up each column. Those totals are the counts to smooth.",
    ],
)


def _fit_and_compute_log_scores(
    X: np.ndarray,
    y: np.ndarray,
    query: np.ndarray,
    alpha: float,
    score_formula: Callable[..., Any] | None = None,
    compute_denominators: Callable[..., Any] | None = None,
) -> np.ndarray:
    """Return each class's log score for `query`.

    `score_formula(priors, likelihoods, query)` replaces the log score, and
    `compute_denominators(word_counts)` replaces each class's smoothed word total.
    """
    class_masks = np.unique(y)[:, None] == y
    priors = class_masks.mean(axis=1)
    word_counts = class_masks @ X
    if compute_denominators:
        denominators = compute_denominators(word_counts)
    else:
        denominators = (word_counts + alpha).sum(axis=1)
    likelihoods = (word_counts + alpha) / denominators[:, None]
    if score_formula:
        return score_formula(priors, likelihoods, query)
    return np.log(priors) + np.log(likelihoods) @ query


def _make_mistaken_naive_bayes_predictor(
    score_formula: Callable[..., Any] | None = None,
    compute_denominators: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    def predict(X: np.ndarray, y: np.ndarray, query: np.ndarray, alpha: float) -> AnyOf | int | str:
        scores = _fit_and_compute_log_scores(
            X, y, query, alpha, score_formula, compute_denominators
        )
        if not scores.any() or np.isinf(scores).all():  # all have underflowed
            return min(y)
        return AnyOf(*np.unique(y)[np.isclose(scores, scores.max(), atol=0, rtol=1e-9)])

    return predict


def _generate_nb_predict_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw a query whose top two scores are close but not tied, or one that underflows."""
    X, y, alpha = _draw_word_counts_labels_and_alpha(rng, size)
    is_long = size == 8 and rng.random() < 0.5
    query = rng.integers(4, size=X.shape[1]) * (1000 if is_long else 1)
    if len(set(y)) < 2 or not query.any():
        return None
    if is_long:
        smallest_factors = _fit_and_compute_log_scores(
            X, y, query, alpha, lambda _, likelihoods, counts: (likelihoods**counts).min(axis=1)
        )
        if smallest_factors.any():
            return None
    second_score, best_score = np.sort(_fit_and_compute_log_scores(X, y, query, alpha))[-2:]
    margin = best_score - second_score
    is_hard = best_score < -2500 if is_long else margin < 0.8
    if margin > 0.01 and is_hard:
        return {"X": X, "y": y, "query": query, "alpha": alpha}
    return None


def _fit_and_predict_label(
    X: np.ndarray, y: np.ndarray, query: np.ndarray, alpha: float
) -> int | str:
    return np.unique(y)[_fit_and_compute_log_scores(X, y, query, alpha).argmax()]


def _load_training_sms_letter_and_digit_counts() -> tuple[pd.DataFrame, pd.Series]:
    """Exclude messages of over 200 characters, which would stretch the plot's axes."""
    sms = load("sms_spam")
    train, _ = train_test_split(sms, stratify=sms["label"], random_state=0)
    train = train[train["text"].str.len() <= 200]
    count_matches = train["text"].str.count
    table = {
        "letters_in_the_message": count_matches("[A-Za-z]"),
        "digits_in_the_message": count_matches("[0-9]"),
    }
    return pd.DataFrame(table), train["label"]


def _round_to_nonnegative_integers(rows: np.ndarray) -> np.ndarray:
    """Convert the plot's grid points, which may be fractional or negative, to counts."""
    return rows.round().clip(min=0).astype(int)


def _make_predictor_on_rounded_counts(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    counts = _round_to_nonnegative_integers(X)

    @cache  # `learner_function` refits on every call, and many rows are duplicates
    def predict_row(*query: Any) -> Any:
        return learner_function(counts, y, np.array(query), 1)

    return lambda rows: [predict_row(*row) for row in _round_to_nonnegative_integers(rows).tolist()]


nb_predict = Function(
    "nb_predict",
    right=_fit_and_predict_label,
    inputs=_generate_nb_predict_case,
    trials=200,
    try_out=TryOut(
        data=_load_training_sms_letter_and_digit_counts,
        fit=_make_predictor_on_rounded_counts,
        ours=make_pipeline(
            FunctionTransformer(_round_to_nonnegative_integers), MultinomialNB(alpha=1)
        ),
    ),
    may_use=["helpers.naive_bayes.smooth"],
    mistakes=[
        Mistake(
            "multiplies probabilities",
            "Right for short messages, but a very long one always gets the first class. That "
            "happens when products or powers underflow to 0. Take each likelihood's log first.",
            _make_mistaken_naive_bayes_predictor(
                lambda priors, likelihoods, query: priors * np.prod(likelihoods**query, axis=1)
            ),
        ),
        Mistake(
            "no prior",
            "The words decide alone here. Start each log score with the log of the class's prior.",
            _make_mistaken_naive_bayes_predictor(
                lambda priors, likelihoods, query: np.log(likelihoods) @ query
            ),
        ),
        Mistake(
            "ignores repeats",
            "A repeated word counts only once here. Multiply each word's log by its count.",
            _make_mistaken_naive_bayes_predictor(
                lambda priors, likelihoods, query: (
                    np.log(priors) + np.log(likelihoods) @ (query > 0)
                )
            ),
        ),
        Mistake(
            "smallest score",
            "This gives the class with the smallest log score. They are negative, and the one "
            "nearest 0 wins.",
            _make_mistaken_naive_bayes_predictor(
                lambda priors, likelihoods, query: -np.log(priors) - np.log(likelihoods) @ query
            ),
        ),
        Mistake(
            "ignores alpha",
            "This always smooths by 1. Use `alpha`.",
            lambda X, y, query, alpha: _fit_and_predict_label(X, y, query, 1),
        ),
        Mistake(
            "returns a position",
            "That is the winner's position among the classes. Look its label up.",
            lambda X, y, query, alpha: np.unique(y).searchsorted(
                _fit_and_predict_label(X, y, query, alpha)
            ),
        ),
        Mistake(
            "prior without its log",
            "These are the winners if the prior itself is added to the words' logs. It needs a "
            "log too.",
            _make_mistaken_naive_bayes_predictor(
                lambda priors, likelihoods, query: priors + np.log(likelihoods) @ query
            ),
        ),
        Mistake(
            "likelihoods without their logs",
            "These are the winners if the likelihoods themselves are added to the prior's log. "
            "They need logs too.",
            _make_mistaken_naive_bayes_predictor(
                lambda priors, likelihoods, query: np.log(priors) + likelihoods @ query
            ),
        ),
        Mistake(
            "total unchanged",
            "These are the winners if each count grows by `alpha` but the bag's total doesn't.",
            _make_mistaken_naive_bayes_predictor(
                compute_denominators=lambda word_counts: word_counts.sum(axis=1)
            ),
        ),
        Mistake(
            "returns the score",
            "This is the winner's log score. Return its label.",
            lambda *case: _fit_and_compute_log_scores(*case).max(),
        ),
    ],
    hints=[
        "Loop over the classes. A class's prior is `np.mean(y == label)`.",
        "`word_likelihoods` gives its likelihoods. The words then add "
        "`np.sum(query * np.log(likelihoods))` to the log of the prior.",
        "Collect the log scores in a list. `np.argmax` gives the winner's position.",
    ],
)

missing_word = Value(
    "missing_word",
    right=3 / 4,
    within=0.005,
    mistakes=[
        Mistake(
            "skips absent words",
            'That is the posterior from "free" alone, which both classes share. The absence of '
            '"prize" is a factor too: 1 minus its likelihood.',
            1 / 2,
        ),
        Mistake("no smoothing", "Nothing is certain after smoothing. Add 1 to each count.", 1.0),
        Mistake(
            "multinomial",
            "That is the multinomial answer. Bernoulli counts messages, not words in a bag.",
            3 / 5,
        ),
        Mistake("gives the score", "That is ham's score. Divide by the sum of the scores.", 9 / 32),
        Mistake(
            "absent taken as present",
            'That is the posterior for spam, and also the one for ham if "prize" were present.',
            1 / 4,
        ),
    ],
    hints=[
        '"Prize" is in 0 of the 2 ham messages, so its likelihood in ham is (0 + 1) / (2 + 2).',
        'Each score has three factors: the prior, "free" present, and "prize" absent.',
    ],
)


def _fit_and_compute_spam_log_odds(
    text_fit: list[str] | pd.Series,
    y_fit: list[str] | pd.Series,
    texts: list[str] | pd.Series,
    alpha: float = 1,
    extra_vocabulary: Sequence[str] = (),
) -> np.ndarray:
    """Return each text's spam log score minus its ham log score, faster than a pipeline."""
    word_counts = {"ham": Counter(), "spam": Counter()}
    for text, label in zip(text_fit, y_fit, strict=True):
        word_counts[label].update(text.split())
    vocabulary = {*word_counts["ham"], *word_counts["spam"], *extra_vocabulary}

    def compute_joint_probability(label: str, text: str) -> float:
        counts, words = word_counts[label], [word for word in text.split() if word in vocabulary]
        likelihoods = [
            (counts[word] + alpha) / (counts.total() + alpha * len(vocabulary)) for word in words
        ]
        return list(y_fit).count(label) * math.prod(likelihoods)

    return np.log(
        [
            compute_joint_probability("spam", text) / compute_joint_probability("ham", text)
            for text in texts
        ]
    )


def _make_spam_filter_evaluator(
    metric: Callable[..., Any],
    *,
    leak_rows: bool = False,
    leak_vocabulary: bool = False,
    alpha: float = 1,
) -> Callable[..., Any]:
    """Return a function that fits Naive Bayes and computes `metric` on the validation texts."""

    def evaluate(
        text_fit: list[str] | pd.Series,
        y_fit: list[str] | pd.Series,
        text_valid: list[str] | pd.Series,
        y_valid: list[str] | pd.Series,
    ) -> float:
        if leak_rows:
            text_fit, y_fit = [*text_fit, *text_valid], [*y_fit, *y_valid]
        leaked_words = " ".join(text_valid).split() if leak_vocabulary else ()
        log_odds = _fit_and_compute_spam_log_odds(text_fit, y_fit, text_valid, alpha, leaked_words)
        return metric(np.array(y_valid) == "spam", log_odds > 1e-9)

    return evaluate


def _compute_recall(is_spam: np.ndarray, flagged: np.ndarray) -> float:
    return flagged[is_spam].mean()


def _compute_accuracy(is_spam: np.ndarray, flagged: np.ndarray) -> float:
    return np.mean(is_spam == flagged)


_WORDS = np.array(["home", "me", "soon", "call", "now", "free", "win", "prize", "cash"])
_MISTAKEN_FIT_OPTIONS = [
    {"leak_rows": True},
    {"leak_vocabulary": True},
    {"alpha": 2},
    {"alpha": 1e-9},
]


def _generate_spam_caught_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw texts with no tied scores, on which one mistaken fit option changes the recall."""
    n_fit, row_count = 4 + size // 2, 9 + size
    labels = rng.choice(["ham", "spam"], row_count)
    word_offsets = np.where(labels == "spam", 2, 0)  # spam uses the later words
    words = _WORDS[rng.integers(7, size=(row_count, 3)) + word_offsets[:, None]].tolist()
    texts = [" ".join(row[: 2 + index % 2]) for index, row in enumerate(words)]
    text_fit, text_valid = texts[:n_fit], texts[n_fit:]
    y_fit, y_valid = labels[:n_fit].tolist(), labels[n_fit:].tolist()
    if len(set(y_fit)) < 2 or len(set(y_valid)) < 2:
        return None
    log_odds = _fit_and_compute_spam_log_odds(text_fit, y_fit, text_valid)
    if abs(log_odds).min() < 0.01 or log_odds.max() < 0:
        return None
    evaluate_mistaken_fit = _make_spam_filter_evaluator(
        _compute_recall, **_MISTAKEN_FIT_OPTIONS[size % 4]
    )
    expected_recall = _compute_recall(labels[n_fit:] == "spam", log_odds > 0)
    if evaluate_mistaken_fit(text_fit, y_fit, text_valid, y_valid) == expected_recall:
        return None
    fit_index, valid_index = np.split(rng.permutation(row_count), [n_fit])
    return {
        "text_fit": pd.Series(text_fit, fit_index),
        "y_fit": pd.Series(y_fit, fit_index),
        "text_valid": pd.Series(text_valid, valid_index),
        "y_valid": pd.Series(y_valid, valid_index),
    }


spam_caught = Function(
    "spam_caught",
    right=_make_spam_filter_evaluator(_compute_recall),
    inputs=_generate_spam_caught_case,
    trials=24,
    may_use=ANY_LIBRARY,
    decimals=3,
    mistakes=[
        Mistake(
            "fits on the validation rows",
            "The metric is right, but the filter has already seen the messages that judge it.",
            _make_spam_filter_evaluator(_compute_recall, leak_rows=True),
        ),
        Mistake(
            "reports accuracy",
            "The rows are right, but this is accuracy, which mostly counts ham. Which metric "
            "looks only at the true spam?",
            _make_spam_filter_evaluator(_compute_accuracy),
        ),
        Mistake(
            "neither mended",
            "Both faults are still there: the rows that are fitted, and the metric.",
            _make_spam_filter_evaluator(_compute_accuracy, leak_rows=True),
        ),
        Mistake(
            "precision",
            "This is precision: the share of the flagged messages that are spam. We want the "
            "share of the spam that is flagged.",
            _make_spam_filter_evaluator(lambda is_spam, flagged: _compute_recall(flagged, is_spam)),
        ),
        Mistake(
            "F1",
            "This is F1, which mixes in precision. The share of the spam that is caught is recall "
            "alone.",
            _make_spam_filter_evaluator(
                lambda is_spam, flagged: (
                    2 * np.sum(is_spam & flagged) / (is_spam.sum() + flagged.sum())
                )
            ),
        ),
        Mistake(
            "share flagged",
            "This is the share of all the messages that are flagged. Look only at the true spam.",
            _make_spam_filter_evaluator(lambda is_spam, flagged: flagged.mean()),
        ),
        Mistake(
            "recall of ham",
            "This is the share of the ham that is let through. The positive class is spam.",
            _make_spam_filter_evaluator(
                lambda is_spam, flagged: _compute_recall(~is_spam, ~flagged)
            ),
        ),
        Mistake(
            "caught among all",
            "This divides the spam caught by the number of all messages. Divide by the number of "
            "spam messages.",
            _make_spam_filter_evaluator(lambda is_spam, flagged: np.mean(is_spam & flagged)),
        ),
        Mistake(
            "vocabulary leak",
            "This is the recall when the validation messages help to make the vocabulary. The "
            "counter must not see them either.",
            _make_spam_filter_evaluator(_compute_recall, leak_vocabulary=True),
        ),
        Mistake(
            "scores the fitted rows",
            "This is the recall on the messages that the filter was fitted on.",
            lambda text, y, *_: _make_spam_filter_evaluator(_compute_recall)(text, y, text, y),
        ),
    ],
    hints=[
        "Which messages does `fit` see? And what does `score` measure?",
        '`metrics.recall(true_labels, predictions, positive="spam")` is the share of spam caught.',
    ],
)


def _compute_normal_log_density(x: float, mean: float, variance: float) -> float:
    return -0.5 * ((x - mean) ** 2 / variance + np.log(2 * np.pi * variance))


def _generate_log_height_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw `values` that are sometimes constant, and an `x` whose density does not underflow."""
    values = rng.integers(-3, 9, 2 + size // 2).astype(float)
    if rng.random() < 0.2:
        values[:] = values[0]
    x, floor = values[0] + rng.integers(-5, 6) / 2, rng.choice([0.01, 0.1, 0.5, 2])
    return {"values": values, "x": x, "floor": floor}


log_height = Function(
    "log_height",
    right=lambda values, x, floor: _compute_normal_log_density(
        x, values.mean(), values.var() + floor
    ),
    inputs=_generate_log_height_case,
    trials=64,
    mistakes=[
        Mistake(
            "no variance floor",
            "`floor` plays no part here, so values that never vary have a variance of 0. Add "
            "`floor` to it first.",
            lambda values, x, floor: _compute_normal_log_density(x, values.mean(), values.var()),
        ),
        Mistake(
            "floor added to sigma",
            "This bell has `floor` added to its standard deviation. It belongs on the variance.",
            lambda values, x, floor: _compute_normal_log_density(
                x, values.mean(), (values.std() + floor) ** 2
            ),
        ),
        Mistake(
            "sigma for the variance",
            "This has the standard deviation where the formula has its square, the variance.",
            lambda values, x, floor: _compute_normal_log_density(
                x, values.mean(), values.std() + floor
            ),
        ),
        Mistake(
            "variance squared",
            "This has the square of the variance where the formula has σ², which is the variance "
            "itself.",
            lambda values, x, floor: _compute_normal_log_density(
                x, values.mean(), (values.var() + floor) ** 2
            ),
        ),
        Mistake(
            "only z squared",
            "The term with the log is missing. Without it, a wide bell is as tall as a narrow one.",
            lambda values, x, floor: -0.5 * (x - values.mean()) ** 2 / (values.var() + floor),
        ),
        Mistake(
            "returns the height",
            "That is the height itself, which can underflow. Return its log.",
            lambda values, x, floor: np.exp(
                _compute_normal_log_density(x, values.mean(), values.var() + floor)
            ),
        ),
        Mistake(
            "floor as a minimum",
            "This uses the larger of the variance and `floor`. The question asks for their sum.",
            lambda values, x, floor: _compute_normal_log_density(
                x, values.mean(), max(values.var(), floor)
            ),
        ),
        Mistake(
            "divides by n - 1",
            "This variance divides by one less than the number of values. Use `values.var()`, "
            "which divides by all of them.",
            lambda values, x, floor: _compute_normal_log_density(
                x, values.mean(), values.var(ddof=1) + floor
            ),
        ),
    ],
    hints=[
        "Start with `variance = values.var() + floor`, and use it in both terms.",
        "z squared is `(x - values.mean()) ** 2 / variance`.",
    ],
)

after_copying = Value(
    "after_copying",
    right=["same", "up"],
    options=["up", "down", "same"],
    mistakes=[
        Mistake(
            "the model notices copies",
            "Confidence does change. The model can't tell that they are copies, and multiplies in "
            "each one's likelihood as fresh evidence.",
            ["same", "same"],
        ),
        Mistake(
            "more columns help",
            "Copies tell the model nothing new, so they can hardly mend its mistakes.",
            AnyOf(["up", "up"], ["up", "same"]),
        ),
        Mistake(
            "a broken assumption ruins accuracy",
            "Every class's log likelihood is multiplied by ten. Does that change which is largest?",
            AnyOf(["down", "up"], ["down", "same"], ["down", "down"]),
        ),
        Mistake(
            "smaller scores mean doubt",
            "All the scores shrink, but posteriors depend on the gaps between the log scores. "
            "What happens to those?",
            ["same", "down"],
        ),
    ],
    hints=["Say that two log likelihoods are -1 and -2. With ten copies they are -10 and -20."],
)

EXERCISES = [
    windy_day,
    bayes,
    smoothed_shares,
    green_fruit,
    log_score,
    word_likelihoods,
    nb_predict,
    missing_word,
    spam_caught,
    log_height,
    after_copying,
]
