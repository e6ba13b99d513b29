"""Exercises for lesson 2, k-nearest neighbors."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, TryOut, Value
from helpers.knn import KNNClassifier, minkowski

two_distances = Value(
    "two_distances",
    right=[13.0, 19.0],
    mistakes=[
        Mistake("no square root", "The Euclidean distance still needs its square root.", [169, 19]),
        Mistake(
            "signed gaps",
            "Your gaps kept their signs, so they partly canceled. A gap is never negative.",
            [13, AnyOf(11, -11)],
        ),
        Mistake("order", "Both are right, but swapped: Euclidean comes first.", [19, 13]),
    ],
    hints=["The gaps are 3, 4 and 12.", "Euclidean: square, add, take the root. Manhattan: add."],
)


def _generate_distance_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "a": rng.integers(-4, 10, 1 + size // 2),
        "b": rng.integers(-4, 10, 1 + size // 2) / rng.choice([1, 2]),
        "p": int(rng.integers(1, 5)),
    }


distance = Function(
    "distance",
    right=minkowski,
    inputs=_generate_distance_case,
    mistakes=[
        Mistake(
            "no root",
            "This is the sum of the powers, without its root. Raise that to the power `(1 / p)`.",
            lambda a, b, p: np.sum(np.abs(a - b) ** p),
        ),
        Mistake(
            "no absolute value",
            "Negative gaps are canceling positive ones. Squaring hides that, but an odd `p` "
            "doesn't: take `np.abs` first.",
            lambda a, b, p: np.sum((a - b) ** p) ** (1 / p),
        ),
        Mistake(
            "ignores p",
            "This is always the Euclidean distance. Use `p` for both the power and the root.",
            lambda a, b, p: np.sqrt(np.sum((a - b) ** 2)),
        ),
        Mistake(
            "always the square root",
            "The root is always a square root here. It has to undo the power, so use `** (1 / p)`.",
            lambda a, b, p: np.sqrt(np.sum(np.abs(a - b) ** p)),
        ),
        Mistake(
            "missing brackets",
            "This divides the sum by `p`, in place of taking its root. The root is `** (1 / p)`, "
            "with the brackets.",
            lambda a, b, p: np.sum(np.abs(a - b) ** p) ** 1 / p,
        ),
        Mistake(
            "only 1 and 2",
            "This is right when `p` is 1 or 2, but gives the Euclidean distance for larger powers "
            "too.",
            lambda a, b, p: minkowski(a, b, min(p, 2)),
        ),
        Mistake(
            "always Manhattan",
            "This is always the Manhattan distance. The root belongs to the whole sum of powers.",
            lambda a, b, p: minkowski(a, b, 1),
        ),
        Mistake(
            "absolute value of the sum",
            "Negative gaps cancel positive ones here, and only the total loses its sign. Each gap "
            "needs its own `abs`.",
            lambda a, b, p: abs(np.sum((a - b) ** p)) ** (1 / p),
        ),
        Mistake(
            "no sum",
            "This gives one gap for each feature. A distance joins them into one number.",
            lambda a, b, p: np.abs(a - b),
        ),
    ],
    hints=[
        "`np.abs(a - b)` gives all the gaps at once.",
        "Raise the gaps to the power `p`, add them with `np.sum`, then raise that to `(1 / p)`.",
    ],
)

votes_by_k = Value(
    "votes_by_k",
    right=["pear", "apple", "apple"],
    options=["apple", "pear"],
    mistakes=[
        Mistake(
            "the later of two tied rows",
            "At k = 7, pear wins only if the eighth row votes in place of the seventh. They are "
            "equally far, and then the earlier row counts as nearer.",
            ["pear", "apple", "pear"],
        ),
        Mistake(
            "only the nearest",
            "The nearest fruit is a pear, but it can be outvoted. Count the first three rows.",
            ["pear", "pear", "pear"],
        ),
    ],
    hints=["Count down the table: the first row, the first three rows, the first seven."],
)


_LABEL_SETS = [["apple", "fig", "pear"], [0, 2, 7]]


def _find_most_common_labels(
    labels: list[Any] | np.ndarray, max_or_min: Callable[..., Any] = max
) -> AnyOf:
    """Return every label whose count is the one that `max_or_min` chooses."""
    counts = Counter(labels)
    selected_count = max_or_min(counts.values())
    return AnyOf(*(label for label, count in counts.items() if count == selected_count))


def _generate_vote_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"labels": rng.choice(_LABEL_SETS[rng.integers(2)], size + rng.integers(3)).tolist()}


vote = Function(
    "vote",
    right=_find_most_common_labels,
    inputs=_generate_vote_case,
    mistakes=[
        Mistake(
            "returns the count",
            "That is how many votes the winner got. Return the winning label.",
            lambda labels: max(labels.count(label) for label in labels),
        ),
        Mistake(
            "returns a position",
            "That is the winner's position among the distinct labels. Look the label up.",
            lambda labels: np.unique(labels, return_counts=True)[1].argmax(),
        ),
        Mistake(
            "largest label",
            "This gives the label that sorts last. Compare the labels by their counts.",
            lambda labels: max(labels),
        ),
        Mistake(
            "averages the labels",
            "This gives the rounded average. Labels are names, even when they look like numbers: "
            "2, 0 and 0 would give 1, which nobody voted for. Count them instead.",
            lambda labels: round(sum(labels) / len(labels)),
        ),
        Mistake(
            "first label",
            "This always gives the first label in the list, however the others vote.",
            lambda labels: labels[0],
        ),
        Mistake(
            "last label",
            "This always gives the last label in the list, however the others vote.",
            lambda labels: labels[-1],
        ),
        Mistake(
            "first with two votes",
            "This gives the first label that has more than one vote. Another may have more still.",
            lambda labels: next(
                (label for label in labels if labels.count(label) > 1), AnyOf(labels[0], None)
            ),
        ),
        Mistake(
            "fewest votes",
            "This gives a label with the fewest votes.",
            lambda labels: _find_most_common_labels(labels, min),
        ),
    ],
    hints=[
        '`labels.count("pear")` says how many votes one label has.',
        "Go through the labels, and remember the one with the highest count so far.",
    ],
)


def _argsort_by_distance(X: np.ndarray, query: np.ndarray, p: int = 2) -> np.ndarray:
    return np.argsort(minkowski(X, query, p))


def _load_training_bill_length_and_body_mass() -> tuple[pd.DataFrame, pd.Series]:
    features = ["bill_length_mm", "body_mass_g"]
    penguins = load("penguins").dropna(subset=features)
    train, _ = train_test_split(penguins, stratify=penguins["species"], random_state=0)
    return train[features], train["species"]


def _generate_knn_predict_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw rows with duplicates, but no tie at the k-th distance or in the vote."""
    n_rows, n_columns = size + 2, rng.integers(1, 4)
    X = rng.integers(-5, 6, (n_rows, n_columns))[rng.integers(n_rows, size=n_rows)]
    y, query = rng.choice(["a", "b", "c"], n_rows), rng.integers(-5, 6, n_columns)
    k = int(rng.integers(1, min(n_rows, 6)))
    distances = np.sort(minkowski(X, query))
    majority_labels = _find_most_common_labels(y[_argsort_by_distance(X, query)[:k]]).options
    if np.isclose(distances[k - 1], distances[k]) or len(majority_labels) > 1 or len(set(y)) < 2:
        return None
    return {"X": X, "y": y, "query": query, "k": k}


def _make_15nn_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    return lambda rows: [learner_function(X, y, row, 15) for row in rows]


knn_predict = Function(
    "knn_predict",
    right=lambda X, y, query, k: _find_most_common_labels(y[_argsort_by_distance(X, query)[:k]]),
    inputs=_generate_knn_predict_case,
    trials=240,
    try_out=TryOut(
        data=_load_training_bill_length_and_body_mass,
        fit=_make_15nn_predictor,
        ours=KNNClassifier(15),
        scaled=True,
    ),
    may_use=["helpers.knn.minkowski"],
    mistakes=[
        Mistake(
            "farthest rows",
            "The k farthest rows are voting, in place of the k nearest.",
            lambda X, y, query, k: _find_most_common_labels(y[_argsort_by_distance(X, query)[-k:]]),
        ),
        Mistake(
            "ignores k",
            "This copies the single nearest label, whatever k is. Let k rows vote.",
            lambda X, y, query, k: y[_argsort_by_distance(X, query)[0]],
        ),
        Mistake(
            "only the k-th neighbor",
            "Only the k-th nearest row gets a say here. All of the k nearest should vote.",
            lambda X, y, query, k: y[_argsort_by_distance(X, query)[k - 1]],
        ),
        Mistake(
            "first k rows",
            "The first k rows of the table are voting, however far away they are.",
            lambda X, y, query, k: _find_most_common_labels(y[:k]),
        ),
        Mistake(
            "Manhattan distance",
            "This uses the Manhattan distance. The task asks for Euclidean, `p=2`.",
            lambda X, y, query, k: _find_most_common_labels(
                y[_argsort_by_distance(X, query, p=1)[:k]]
            ),
        ),
        Mistake(
            "first row",
            "This always gives the label of the table's first row, wherever the query is.",
            lambda X, y, query, k: y[0],
        ),
        Mistake(
            "every row votes",
            "Every row of the table is voting. Only the k nearest should.",
            lambda X, y, query, k: _find_most_common_labels(y),
        ),
        Mistake(
            "no vote",
            "These are the labels of the k nearest rows. Now let them vote.",
            lambda X, y, query, k: y[_argsort_by_distance(X, query)[:k]],
        ),
        Mistake(
            "positions taken for ranks",
            "The rows that vote here are not the nearest. `np.argsort` gives row numbers, nearest "
            "first, and not each row's rank.",
            lambda X, y, query, k: _find_most_common_labels(y[_argsort_by_distance(X, query) < k]),
        ),
    ],
    hints=[
        "`knn.minkowski(X, query)` gives one distance for each row of `X`.",
        "`np.argsort(distances)[:k]` gives the positions of the k nearest rows.",
        "`list(y[positions])` is the list of votes. Finish as you did in `vote`.",
    ],
)

loudest_feature = Value(
    "loudest_feature",
    right="bill",
    options=["bill", "mass", "both equally"],
    mistakes=[
        Mistake(
            "units don't matter",
            "Mass dominated in grams. In kilograms its gaps are a thousand times smaller.",
            "mass",
        ),
        Mistake(
            "distance balances features",
            "The formula has no way to balance features. It only sees how big the gaps are.",
            "both equally",
        ),
    ],
    hints=["Write the typical mass gap in kilograms, and set it beside the typical bill gap."],
)


def _generate_scale_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    n_columns = rng.integers(2, 4)
    train, new = (rng.integers(-3, 12, (rng.integers(2, size + 3), n_columns)) for _ in range(2))
    return {"train": train, "new": new} if train.std(axis=0).all() else None


scale = Function(
    "scale",
    right=lambda train, new: AnyOf(
        *((new - train.mean(axis=0)) / train.std(axis=0, ddof=ddof) for ddof in (0, 1))
    ),
    inputs=_generate_scale_case,
    mistakes=[
        Mistake(
            "refits on the new rows",
            "This scales the new rows by their own mean and spread. Use those of `train`, or the "
            "same penguin would get different numbers in different company.",
            lambda train, new: (new - new.mean(axis=0)) / new.std(axis=0),
        ),
        Mistake(
            "one mean for all columns",
            "This uses one mean and one spread for the whole table. `axis=0` gives each column its"
            " own.",
            lambda train, new: (new - train.mean()) / train.std(),
        ),
        Mistake(
            "divides by the variance",
            "This divides by the variance. The formula uses its square root, `std`.",
            lambda train, new: (new - train.mean(axis=0)) / train.var(axis=0),
        ),
        Mistake(
            "missing brackets",
            "Only the mean is being divided. Subtract first, then divide.",
            lambda train, new: new - train.mean(axis=0) / train.std(axis=0),
        ),
        Mistake(
            "scales the training rows",
            "This gives `train`, scaled. Return `new`.",
            lambda train, new: (train - train.mean(axis=0)) / train.std(axis=0),
        ),
        Mistake(
            "only centers",
            "The means are subtracted, but nothing is divided by the spread.",
            lambda train, new: new - train.mean(axis=0),
        ),
        Mistake(
            "only divides",
            "This divides by the spread, but leaves the means in.",
            lambda train, new: new / train.std(axis=0),
        ),
        Mistake(
            "spread of the new rows",
            "The means come from `train`, but the spread comes from `new`. Take both from `train`.",
            lambda train, new: (new - train.mean(axis=0)) / new.std(axis=0),
        ),
    ],
    hints=[
        "`train.mean(axis=0)` gives one mean per column, and `train.std(axis=0)` works alike.",
        "Subtract the means from `new`, then divide by the standard deviations.",
    ],
)

count_fits = Value(
    "count_fits",
    right=[200, 160],
    mistakes=[
        Mistake("one fit per k", "Each k is fitted once per fold, so five times.", [40, 160]),
        Mistake(
            "fits on one fold",
            "One fold validates. The model is fitted on all the other folds together.",
            [200, 40],
        ),
        Mistake("fits on every row", "The validation fold is left out of each fit.", [200, 200]),
    ],
    hints=["Count the rounds for one value of k first. In one round, how many folds say 'fit'?"],
)


def _generate_choose_k_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw noisy classes, so that k matters, and a large-scale noise column, so scaling does."""
    n_fit, n_valid = 6 + size, 4 + size
    y = rng.integers(2, size=n_fit + n_valid)
    informative_column = y + rng.normal(0, 0.7, len(y))
    noise_column = rng.normal(0, 50, len(y))
    X = np.column_stack([informative_column, noise_column]).round(1)
    labels = np.array(["a", "b"])[y]
    case = {
        "X_fit": X[:n_fit],
        "y_fit": labels[:n_fit],
        "X_valid": X[n_fit:],
        "y_valid": labels[n_fit:],
        "ks": rng.permutation([1, 3, 5]).tolist(),
    }
    if (
        len(set(case["y_fit"])) < 2
        or len(set(_compute_binary_knn_accuracy_per_k(*case.values()))) < 3
    ):
        return None
    return case


def _compute_binary_knn_accuracy_per_k(
    X_fit: np.ndarray,
    y_fit: np.ndarray,
    X_score: np.ndarray,
    y_score: np.ndarray,
    ks: list[int],
    scaled: bool = True,
) -> np.ndarray:
    """Return kNN's accuracy on `X_score` for each k, ten times faster than a pipeline."""
    feature_scale = X_fit.std(axis=0) if scaled else 1
    distances = minkowski(X_fit / feature_scale, X_score[:, None] / feature_scale)
    neighbor_is_b = (y_fit == "b")[np.argsort(distances, kind="stable")]
    accuracies = []
    for k in ks:
        predicts_b = neighbor_is_b[:, :k].mean(axis=1) > 0.5
        accuracies.append(np.mean(predicts_b == (y_score == "b")))
    return np.array(accuracies)


def _select_best_ks(scores: np.ndarray, ks: list[int]) -> AnyOf:
    return AnyOf(*np.array(ks)[scores == scores.max()])


choose_k = Function(
    "choose_k",
    right=lambda X, y, X_valid, y_valid, ks: _select_best_ks(
        _compute_binary_knn_accuracy_per_k(X, y, X_valid, y_valid, ks), ks
    ),
    inputs=_generate_choose_k_case,
    trials=24,
    may_use=ANY_LIBRARY,
    mistakes=[
        Mistake(
            "scores on training rows",
            "This picks the k that does best on the rows that the model was fitted on.",
            lambda X, y, X_valid, y_valid, ks: _select_best_ks(
                _compute_binary_knn_accuracy_per_k(X, y, X, y, ks), ks
            ),
        ),
        Mistake(
            "returns a position",
            "This gives the best score's position in the list. Look it up in `ks`.",
            lambda *case: _compute_binary_knn_accuracy_per_k(*case).argmax(),
        ),
        Mistake(
            "neither mended",
            "This gives a position in `ks`: that of the best score on the fitted rows.",
            lambda X, y, X_valid, y_valid, ks: _compute_binary_knn_accuracy_per_k(
                X, y, X, y, ks
            ).argmax(),
        ),
        Mistake(
            "no scaling",
            "These are the best values of k for unscaled features. Keep `scaled_knn`.",
            lambda X, y, X_valid, y_valid, ks: _select_best_ks(
                _compute_binary_knn_accuracy_per_k(X, y, X_valid, y_valid, ks, scaled=False), ks
            ),
        ),
        Mistake(
            "lowest score",
            "This gives the k with the lowest validation accuracy.",
            lambda X, y, X_valid, y_valid, ks: _select_best_ks(
                -_compute_binary_knn_accuracy_per_k(X, y, X_valid, y_valid, ks), ks
            ),
        ),
        Mistake(
            "first k",
            "This always gives the first value in `ks`, whatever the scores are.",
            lambda X, y, X_valid, y_valid, ks: ks[0],
        ),
        Mistake(
            "last k",
            "This always gives the last value in `ks`, whatever the scores are.",
            lambda X, y, X_valid, y_valid, ks: ks[-1],
        ),
        Mistake(
            "returns the score",
            "This gives the best validation accuracy. Return the k that earned it.",
            lambda *case: _compute_binary_knn_accuracy_per_k(*case).max(),
        ),
    ],
    hints=[
        "Which rows does `score` see? Which rows should it see?",
        "`np.argmax(scores)` is a position in the list, counted from 0. It is not a value of k.",
    ],
)


def _generate_cross_validate_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw shuffled folds of unequal size, and an odd k so that no vote is tied."""
    n_folds = int(rng.integers(3, 5))
    fold = rng.permutation(np.append(np.arange(3 * n_folds) % n_folds, rng.integers(3, size=size)))
    row_count = len(fold)
    y = rng.integers(2, size=row_count)
    X = np.column_stack([y + rng.normal(0, 0.8, row_count), rng.normal(0, 30, row_count)]).round(2)
    labels = np.array(["a", "b"])[y]
    training_label_sets = [labels[fold != fold_id] for fold_id in range(n_folds)]
    if any(len(set(training_labels)) < 2 for training_labels in training_label_sets):
        return None
    return {"X": X, "y": labels, "fold": fold, "k": int(rng.choice([1, 3]))}


def _compute_knn_fold_accuracies(
    X: np.ndarray,
    y: np.ndarray,
    fold: np.ndarray,
    k: int,
    select_fit_rows: Callable[..., Any] = np.not_equal,
    select_score_rows: Callable[..., Any] = np.equal,
    scaled: bool = True,
) -> np.ndarray:
    """Return each round's accuracy. The selectors map (`fold`, fold ID) to a row mask."""
    accuracies = []
    for fold_id in np.unique(fold):
        fit_mask = select_fit_rows(fold, fold_id)
        score_mask = select_score_rows(fold, fold_id)
        (accuracy,) = _compute_binary_knn_accuracy_per_k(
            X[fit_mask], y[fit_mask], X[score_mask], y[score_mask], [k], scaled
        )
        accuracies.append(accuracy)
    return np.array(accuracies)


cross_validate = Function(
    "cross_validate",
    right=lambda *case: _compute_knn_fold_accuracies(*case).mean(),
    inputs=_generate_cross_validate_case,
    trials=20,
    may_use=ANY_LIBRARY,
    mistakes=[
        Mistake(
            "fits on every row",
            "Each round's model has seen its validation fold. Fit it on the other folds only.",
            lambda *case: _compute_knn_fold_accuracies(
                *case, select_fit_rows=lambda fold, _: fold >= 0
            ).mean(),
        ),
        Mistake(
            "scores the fitted rows",
            "Each round scores the rows that it was fitted on. Score the fold that was left out.",
            lambda *case: _compute_knn_fold_accuracies(
                *case, select_score_rows=np.not_equal
            ).mean(),
        ),
        Mistake(
            "roles swapped",
            "Each round fits on one fold and scores the rest. It is the other way round.",
            lambda *case: _compute_knn_fold_accuracies(
                *case, select_fit_rows=np.equal, select_score_rows=np.not_equal
            ).mean(),
        ),
        Mistake(
            "first round only",
            "This is the score of fold 0 alone. Average over all the folds.",
            lambda *case: _compute_knn_fold_accuracies(*case)[0],
        ),
        Mistake(
            "last round only",
            "This is the score of the last fold alone. Average over all the folds.",
            lambda *case: _compute_knn_fold_accuracies(*case)[-1],
        ),
        Mistake(
            "last fold skipped",
            "The last fold never takes its turn here. The fold numbers include `fold.max()`.",
            lambda *case: _compute_knn_fold_accuracies(*case)[:-1].mean(),
        ),
        Mistake(
            "sum",
            "This is the sum of the folds' scores. Give their mean.",
            lambda *case: _compute_knn_fold_accuracies(*case).sum(),
        ),
        Mistake(
            "no scaling",
            "This is the score for unscaled features. Use `scaled_knn(k)`.",
            lambda *case: _compute_knn_fold_accuracies(*case, scaled=False).mean(),
        ),
    ],
    hints=[
        "Loop over `np.unique(fold)`. `fold == number` is a mask of that round's validation rows.",
        "`~mask` marks all the other rows. Fit on those, then `score` the masked ones.",
    ],
)

EXERCISES = [
    two_distances,
    distance,
    votes_by_k,
    vote,
    knn_predict,
    loudest_feature,
    scale,
    choose_k,
    count_fits,
    cross_validate,
]
