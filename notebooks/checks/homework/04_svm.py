"""Homework 4: SVMs on a pair of vowels, with folds by speaker."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedKFold

from helpers.datasets import load
from helpers.exercises import AnyOf, Function, Mistake, Value, Written
from helpers.svm import SVMClassifier, decision_function, hinge_loss

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {
    "vowels": [[1, 2], [2, 3], [4, 6], [5, 6], [5, 7], [7, 9], [8, 9], [9, 10]],
    "group": range(5),
    "row": range(36),
    "C": [1, 2, 4],
    "gamma": [0.1, 0.2, 0.3],
}
# An ID picks one of these numbers, which picks the parameters. Those left out hide a mistake.
VARIANTS = [variant for variant in range(160) if variant not in {
    18, 19, 20, 21, 26, 28, 30, 32, 36, 39, 48, 51, 53, 56, 60, 61, 74, 77, 84, 91, 94, 96, 97,
    102, 104, 109, 117, 118, 119, 120, 125, 131, 134, 136, 139, 148, 150, 155,
}]  # fmt: skip

_VOWELS = load("vowels")
_SOUNDS = _VOWELS.filter(like="sound").to_numpy()
_SPEAKER, _VOWEL = _VOWELS["speaker"].to_numpy(), _VOWELS["vowel"].to_numpy()
# The largest difference between scores from solvers that stop at the default tolerance.
_SOLVER_TOLERANCE = 0.01


def _generate_linear_model_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw multiples of 0.5, which are exact, so that a row can lie exactly on the margin."""
    X = rng.integers(-2, 3, (size + 1, rng.integers(1, 4))) / rng.choice([1, 2])
    w = rng.choice([-2, -1, -0.5, 0, 0.5, 1], X.shape[1])
    return {"X": X, "y": rng.choice([-1, 1], len(X)), "w": w, "b": int(rng.integers(-3, 4)) / 2}


def _count_rows_per_margin_zone(
    margins: np.ndarray,
    compare_to_boundary: Callable[..., Any] = np.greater,
    compare_to_margin: Callable[..., Any] = np.greater_equal,
) -> list[int]:
    """Count the rows that are outside the margin, correct but inside it, and misclassified."""
    is_outside_margin, is_correct = compare_to_margin(margins, 1), compare_to_boundary(margins, 0)
    return [is_outside_margin.sum(), np.sum(is_correct & ~is_outside_margin), np.sum(~is_correct)]


zone_counts = Function(
    "zone_counts",
    right=lambda X, y, w, b: _count_rows_per_margin_zone(y * decision_function(X, w, b)),
    points=2,
    inputs=_generate_linear_model_case,
    mistakes=[
        Mistake(
            "ignores the labels",
            "These are the zones of the scores alone. A score of -3 is safely right for a "
            "negative row, so multiply each score by its label.",
            lambda X, y, w, b: _count_rows_per_margin_zone(X @ w + b),
        ),
        Mistake(
            "edge counted as inside",
            "A row exactly on the margin's edge is counted as inside here. It pays no loss, so it "
            "is safely right.",
            lambda X, y, w, b: _count_rows_per_margin_zone(
                y * (X @ w + b), compare_to_margin=np.greater
            ),
            credit=0.5,
        ),
        Mistake(
            "boundary counted as right",
            "A row that scores exactly 0 is in the second count here. It belongs in the third.",
            lambda X, y, w, b: _count_rows_per_margin_zone(
                y * (X @ w + b), compare_to_boundary=np.greater_equal
            ),
            credit=0.5,
        ),
        Mistake(
            "no intercept",
            "These are the counts for scores without `b`.",
            lambda X, y, w, b: _count_rows_per_margin_zone(y * (X @ w)),
        ),
        Mistake(
            "label misses the intercept",
            "These are the zones of y × (w·x) + b. The label multiplies the whole score, `b` "
            "included.",
            lambda X, y, w, b: _count_rows_per_margin_zone(y * (X @ w) + b),
        ),
        Mistake(
            "safe rows counted twice",
            "The second count holds the safely right rows too. Each row belongs in just one count.",
            lambda X, y, w, b: (
                np.cumsum(_count_rows_per_margin_zone(y * (X @ w + b)))
                - [0, 0, np.sum(y * (X @ w + b) > 0)]
            ),
        ),
        Mistake(
            "order",
            "The counts are right, but reversed. The safely right rows come first.",
            lambda X, y, w, b: _count_rows_per_margin_zone(y * (X @ w + b))[::-1],
            credit=0.5,
        ),
    ],
    hints=["`np.sum(mask)` counts the True entries, and `&` joins two masks in parentheses."],
)


def _compute_hinge_losses(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> np.ndarray:
    return hinge_loss(y, decision_function(X, w, b))


def _generate_svm_cost_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return _generate_linear_model_case(rng, size) | {"C": float(rng.choice([0.1, 1, 2, 10]))}


svm_cost = Function(
    "svm_cost",
    right=lambda X, y, w, b, C: w @ w / 2 + C * _compute_hinge_losses(X, y, w, b).sum(),
    points=3,
    trials=80,
    inputs=_generate_svm_cost_case,
    mistakes=[
        Mistake(
            "length not squared",
            "The first term here is half the length of `w`. It should be half the square of that "
            "length.",
            lambda X, y, w, b, C: (
                np.linalg.norm(w) / 2 + C * _compute_hinge_losses(X, y, w, b).sum()
            ),
            credit=0.5,
        ),
        Mistake(
            "average loss",
            "This cost holds the mean of the rows' losses. It should hold their total.",
            lambda X, y, w, b, C: w @ w / 2 + C * _compute_hinge_losses(X, y, w, b).mean(),
            credit=0.5,
        ),
        Mistake(
            "negative losses",
            "Rows that are safely right earn a refund here. No row's loss can be below 0.",
            lambda X, y, w, b, C: w @ w / 2 + C * np.sum(1 - y * (X @ w + b)),
        ),
        Mistake(
            "no half",
            "The first term here is the whole squared length of `w`. It should be half of that.",
            lambda X, y, w, b, C: w @ w + C * _compute_hinge_losses(X, y, w, b).sum(),
            credit=0.5,
        ),
        Mistake(
            "losses only",
            "This is the price of the losses alone. The cost also has a term for the length of "
            "`w`.",
            lambda X, y, w, b, C: C * _compute_hinge_losses(X, y, w, b).sum(),
        ),
        Mistake(
            "ignores C",
            "This is the cost for C = 1, whatever `C` is.",
            lambda X, y, w, b, C: w @ w / 2 + _compute_hinge_losses(X, y, w, b).sum(),
        ),
        Mistake(
            "C on the weights",
            "Here `C` multiplies the term for the weights. It is the price of the losses.",
            lambda X, y, w, b, C: C * (w @ w) / 2 + _compute_hinge_losses(X, y, w, b).sum(),
        ),
        Mistake(
            "ignores the labels",
            "These losses treat every row as positive. Multiply each score by its label.",
            lambda X, y, w, b, C: w @ w / 2 + C * _compute_hinge_losses(X, abs(y), w, b).sum(),
        ),
        Mistake(
            "length and average",
            "Two things differ: the length of `w` is not squared, and the losses are averaged in "
            "place of added up.",
            lambda X, y, w, b, C: (
                np.linalg.norm(w) / 2 + C * _compute_hinge_losses(X, y, w, b).mean()
            ),
        ),
    ],
    hints=["Work in three steps: the scores, each row's hinge loss, and then the cost."],
)


def _generate_feature_weights_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw weights of both signs, as in a fitted SVM. They need not sum to 0."""
    vectors = rng.integers(-3, 7, (2 + size // 3, rng.integers(1, 5)))
    weights = rng.integers(-6, 7, len(vectors)) / 2
    return {"vectors": vectors, "weights": weights} if weights.min() < 0 < weights.max() else None


feature_weights = Function(
    "feature_weights",
    right=lambda vectors, weights: weights @ vectors,
    points=2,
    inputs=_generate_feature_weights_case,
    trials=80,
    mistakes=[
        Mistake(
            "sums along rows",
            "This gives one number per support vector. `w` has one number per feature.",
            lambda vectors, weights: weights * vectors.sum(axis=1),
        ),
        Mistake(
            "averages the vectors",
            "This is `w` divided by the number of support vectors. The score adds up their terms.",
            lambda vectors, weights: weights @ vectors / len(weights),
        ),
        Mistake(
            "never adds up",
            "This gives every support vector times its weight. Add those rows up.",
            lambda vectors, weights: weights[:, None] * vectors,
        ),
        Mistake(
            "one sum for the table",
            "This is the sum of all the entries of `w`. Keep one number per feature.",
            lambda vectors, weights: np.sum(weights @ vectors),
        ),
        Mistake(
            "ignores the weights",
            "This is the sum of the support vectors, without their weights.",
            lambda vectors, weights: vectors.sum(axis=0),
        ),
        Mistake(
            "drops the signs",
            "This treats every weight as positive. Keep their signs.",
            lambda vectors, weights: abs(weights) @ vectors,
        ),
        Mistake(
            "weights on the features",
            "This pairs the weights with the features. Each weight belongs to a support vector, "
            "which is a row.",
            lambda vectors, weights: vectors @ weights,
        ),
        Mistake(
            "last vector only",
            "Only the last support vector counts here. Add up the terms of them all.",
            lambda vectors, weights: weights[-1] * vectors[-1],
        ),
    ],
    hints=[
        "Write out the sum for two support vectors and two features. "
        "What multiplies the query's first feature?"
    ],
)


def _split_row_indices(parameters: SimpleNamespace) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of the training set and of the test set."""
    in_pair, held_out = np.isin(_VOWEL, parameters.vowels), parameters.group == _SPEAKER % 5
    return np.flatnonzero(in_pair & ~held_out), np.flatnonzero(in_pair & held_out)


def _standardize_sounds(reference_indices: list[int] | np.ndarray, ddof: int = 0) -> np.ndarray:
    """Scale every row by the means and standard deviations of the rows at `reference_indices`."""
    return (_SOUNDS - _SOUNDS[reference_indices].mean(axis=0)) / _SOUNDS[reference_indices].std(
        axis=0, ddof=ddof
    )


@cache
def _fit_and_score_all_rows(
    fit_indices: tuple[int, ...], scale: bool, kernel: str, C: float, gamma: float | str
) -> np.ndarray:
    fit_indices = list(fit_indices)
    X = _standardize_sounds(fit_indices) if scale else _SOUNDS
    model = SVMClassifier(kernel=kernel, C=C, gamma=gamma).fit(X[fit_indices], _VOWEL[fit_indices])
    return model.decision_function(X)


def _compute_svm_scores(
    fit_indices: np.ndarray,
    query_indices: np.ndarray,
    *,
    scale: bool = True,
    kernel: str = "rbf",
    C: float = 1,
    gamma: float | str = "scale",
) -> np.ndarray:
    return _fit_and_score_all_rows(
        tuple(fit_indices.tolist()), scale, kernel, C, gamma if kernel == "rbf" else 1
    )[query_indices]


def _count_values_below(values: np.ndarray, limit: float) -> AnyOf:
    """A row within the solver's tolerance of the limit may be counted or not."""
    min_count, max_count = (
        np.sum(values < limit - _SOLVER_TOLERANCE),
        np.sum(values < limit + _SOLVER_TOLERANCE),
    )
    return AnyOf(np.sum(values < limit), *range(min_count, max_count + 1))


def _count_errors(
    parameters: SimpleNamespace, row_indices: np.ndarray, scores: np.ndarray
) -> AnyOf:
    return _count_values_below(
        np.where(_VOWEL[row_indices] == max(parameters.vowels), scores, -scores), 0
    )


def _count_rows_inside_margin(
    parameters: SimpleNamespace,
    *,
    kernel: str = "linear",
    scale: bool = True,
    transform_score: Callable[..., Any] = np.abs,
) -> list[AnyOf]:
    train, _ = _split_row_indices(parameters)
    scores_per_C = (
        _compute_svm_scores(train, train, scale=scale, kernel=kernel, C=C)
        for C in (0.01, parameters.C)
    )
    return [_count_values_below(transform_score(scores), 0.9) for scores in scores_per_C]


_NO_SCALING_MESSAGE = (
    "These are the counts without scaling. Put the scaler and the SVM in a pipeline."
)

inside_margin = Value(
    "inside_margin",
    right=_count_rows_inside_margin,
    points=2,
    mistakes=[
        Mistake(
            "no scaling",
            _NO_SCALING_MESSAGE,
            lambda parameters: _count_rows_inside_margin(parameters, scale=False),
        ),
        Mistake(
            "default kernel",
            'These are the counts with the RBF kernel, the default. Ask for `kernel="linear"`.',
            lambda parameters: _count_rows_inside_margin(parameters, kernel="rbf"),
        ),
        Mistake(
            "order",
            "Both are right, but swapped. C = 0.01 comes first.",
            lambda parameters: _count_rows_inside_margin(parameters)[::-1],
            credit=0.5,
        ),
        Mistake(
            "no lower limit",
            "These count every score below 0.9. The score must also be above −0.9.",
            lambda parameters: _count_rows_inside_margin(parameters, transform_score=np.positive),
        ),
    ],
    hints=["A fitted pipeline's `decision_function` scales the rows and then scores them."],
)


def _count_similar_rows_per_gamma(
    parameters: SimpleNamespace, *, scale: bool = True, power: int = 2
) -> AnyOf:
    """Accept both standard deviations: NumPy's (ddof=0) and pandas' (ddof=1)."""
    train, test = _split_row_indices(parameters)
    counts = []
    for ddof in (0, 1):
        X = _standardize_sounds(train, ddof) if scale else _SOUNDS
        powers = np.linalg.norm(X[train] - X[test[parameters.row]], axis=1) ** power
        counts.append([np.sum(np.exp(-gamma * powers) > 0.2) for gamma in (0.05, 0.1, 0.2)])
    return AnyOf(*counts)


within_reach = Value(
    "within_reach",
    right=_count_similar_rows_per_gamma,
    points=2,
    mistakes=[
        Mistake(
            "no scaling",
            "These are the counts in the original units. Scale the training rows and the query.",
            lambda parameters: _count_similar_rows_per_gamma(parameters, scale=False),
        ),
        Mistake(
            "distance not squared",
            "These are the counts with the plain distance in the exponent. The RBF kernel uses "
            "its square.",
            lambda parameters: _count_similar_rows_per_gamma(parameters, power=1),
            credit=0.5,
        ),
        Mistake(
            "order",
            "The counts are right, but reversed. The smallest gamma comes first.",
            lambda parameters: AnyOf(
                *(counts[::-1] for counts in _count_similar_rows_per_gamma(parameters).options)
            ),
            credit=0.5,
        ),
        Mistake(
            "out of reach",
            "These count the rows that are out of reach. A near row has a high similarity.",
            lambda parameters: AnyOf(
                *(
                    len(_split_row_indices(parameters)[0]) - np.array(counts)
                    for counts in _count_similar_rows_per_gamma(parameters).options
                )
            ),
        ),
    ],
    hints=["Fit the scaler on `X_train`, then `transform` both `X_train` and `query`."],
)


def _count_cv_errors(
    parameters: SimpleNamespace, *, scale: bool = True, fit_on_all_folds: bool = False
) -> list[AnyOf]:
    """Return the errors with random and speaker folds, for the linear and then the RBF kernel."""
    train, _ = _split_row_indices(parameters)
    random_folds = StratifiedKFold(n_splits=3, shuffle=True, random_state=0)
    speaker_folds = PredefinedSplit(np.unique(_SPEAKER[train], return_inverse=True)[1] % 3)
    splits = [list(folds.split(train, _VOWEL[train])) for folds in (random_folds, speaker_folds)]
    counts = []
    for kernel in ("linear", "rbf"):
        settings = {"scale": scale, "kernel": kernel, "C": parameters.C, "gamma": parameters.gamma}
        for fold_indices in splits:
            scores = np.zeros(len(train))
            for fit_indices, valid_indices in fold_indices:
                scores[valid_indices] = _compute_svm_scores(
                    train if fit_on_all_folds else train[fit_indices],
                    train[valid_indices],
                    **settings,
                )
            counts.append(_count_errors(parameters, train, scores))
    return counts


cv_mistakes = Value(
    "cv_mistakes",
    right=_count_cv_errors,
    points=3,
    mistakes=[
        Mistake(
            "no scaling",
            _NO_SCALING_MESSAGE,
            lambda parameters: _count_cv_errors(parameters, scale=False),
        ),
        Mistake(
            "scores on training rows",
            "These are the mistakes of models that predict the rows that they were fitted on. "
            "Each row must be held out.",
            lambda parameters: _count_cv_errors(parameters, fit_on_all_folds=True),
        ),
        Mistake(
            "order",
            "The counts are right, but not their order. For each kernel, `random_folds` comes "
            "first.",
            lambda parameters: [_count_cv_errors(parameters)[index] for index in (1, 0, 3, 2)],
            credit=0.5,
        ),
    ],
    hints=["Pass the whole pipeline to `cross_val_predict`, and compare with `y_train`."],
)


def _count_test_outcomes(
    parameters: SimpleNamespace,
    *,
    scale: bool = True,
    fit_on_test: bool = False,
    transform_score: Callable[..., Any] = np.abs,
) -> list[AnyOf]:
    """Return the counts of positive predictions, errors and scores within 0.5 of zero."""
    train, test = _split_row_indices(parameters)
    scores = _compute_svm_scores(
        test if fit_on_test else train, test, scale=scale, C=parameters.C, gamma=parameters.gamma
    )
    uncertain_count = _count_values_below(transform_score(scores), 0.5)
    return [
        _count_values_below(-scores, 0),
        _count_errors(parameters, test, scores),
        uncertain_count,
    ]


final_counts = Value(
    "final_counts",
    right=_count_test_outcomes,
    points=3,
    mistakes=[
        Mistake(
            "no scaling",
            _NO_SCALING_MESSAGE,
            lambda parameters: _count_test_outcomes(parameters, scale=False),
        ),
        Mistake(
            "fitted on the test set",
            "These are the counts of a model that is fitted on the test rows. It may only predict "
            "them.",
            lambda parameters: _count_test_outcomes(parameters, fit_on_test=True),
        ),
        Mistake(
            "no lower limit",
            'The third count holds every score below 0.5. A "Pardon?" also needs a score above '
            "−0.5.",
            lambda parameters: _count_test_outcomes(parameters, transform_score=np.positive),
        ),
    ],
    hints=["`predict` gives the first two counts, and `decision_function` the third."],
)

EXERCISES = [
    zone_counts,
    svm_cost,
    feature_weights,
    inside_margin,
    within_reach,
    cv_mistakes,
    final_counts,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Quotes their own RBF counts, which show more mistakes with folds by speaker.": 1,
            "Says that random folds put near-copies in training, which RBF finds very similar.": 1,
            "Chooses folds by speaker, because a new customer's voice is not in training.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    _, _, random_fold_errors, speaker_fold_errors = answers["cv_mistakes"]
    return random_fold_errors <= 10 and speaker_fold_errors >= max(
        2 * random_fold_errors, random_fold_errors + 5
    )
