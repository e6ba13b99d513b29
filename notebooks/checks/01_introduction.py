"""Exercises for lesson 1, what classification is."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, Value
from helpers.knn import KNNClassifier, minkowski

table_shape = Value(
    "table_shape",
    right=[197, 4],
    mistakes=[
        Mistake(
            "target among the features",
            "Five columns would include the target. It goes in `y`: a model that found the answer "
            "among its features would have nothing to learn.",
            [AnyOf(200, 197), 5],
        ),
        Mistake("keeps the holes", "The rows with a missing measurement were dropped.", [200, 4]),
        Mistake("columns first", "A shape gives the rows first, then the columns.", [4, 197]),
        Mistake(
            "counts the classes",
            "Two is the number of classes. `X` has one column for each feature.",
            [AnyOf(200, 197), 2],
        ),
    ],
    hints=["Which column do we want to predict? `X` holds the others, for every row that is left."],
)


def _draw_permutation(row_count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).permutation(row_count)


def _split_train_test_in_order(
    X: np.ndarray, y: np.ndarray, n_train: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return X[:n_train], X[n_train:], y[:n_train], y[n_train:]


def _split_train_test_shuffled(
    X: np.ndarray, y: np.ndarray, n_train: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    indices = _draw_permutation(len(X))
    return _split_train_test_in_order(X[indices], y[indices], n_train)


def _describe_split_or_first_defect(parts: Any, X: np.ndarray, y: np.ndarray, n_train: int) -> str:
    """Describe the split in `parts`, or its first defect, so that any valid shuffle matches."""
    summary = f"a split of the {len(X)} birds"
    try:
        X_train, X_test, y_train, y_test = (np.asarray(part) for part in parts)
    except (TypeError, ValueError):
        return f"{summary}, but not in four arrays"
    if [part.ndim for part in (X_train, X_test, y_train, y_test)] != [2, 2, 1, 1]:
        return f"{summary}, in parts that are not table, table, labels, labels"
    rows, labels = X_train.tolist() + X_test.tolist(), y_train.tolist() + y_test.tolist()
    if sorted(rows) != sorted(X.tolist()):
        return f"{summary}, in which some are missing, changed or used twice"
    if (len(X_train), len(X_test)) != (len(y_train), len(y_test)):
        return f"{summary}, without one label for each"
    if sorted(zip(rows, labels, strict=True)) != sorted(zip(X.tolist(), y.tolist(), strict=True)):
        return f"{summary}, in which some have lost their own labels"
    if sorted(X_train.tolist()) in (sorted(X[:n_train].tolist()), sorted(X[-n_train:].tolist())):
        return f"{summary}, cut in their original order"
    return f"{len(X_train)} training and {len(X_test)} test birds, shuffled, with their own labels"


_SPECIES = np.array(["Adelie", "Chinstrap", "Gentoo"])


def _draw_bill_and_flipper_lengths(rng: np.random.Generator, row_count: int) -> np.ndarray:
    """Return random integer rows of (bill length, flipper length)."""
    return rng.integers([35, 180], [55, 215], (row_count, 2))


def _generate_split_rows_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw rows sorted by species, enough that two shuffles never coincide by chance."""
    row_count = 27 + size
    X, n_train = (
        _draw_bill_and_flipper_lengths(rng, row_count),
        int(rng.integers(11, row_count - 10)),
    )
    X[1] = X[0]  # duplicate rows are valid input
    y = _SPECIES[3 * np.arange(row_count) // row_count]
    return {"X": X, "y": y, "n_train": n_train} if 2 * n_train != row_count else None


split_rows = Function(
    "split_rows",
    right=_split_train_test_shuffled,
    observe=_describe_split_or_first_defect,
    inputs=_generate_split_rows_case,
    trials=24,
    mistakes=[
        Mistake(
            "labels part from their rows",
            "The birds have lost their labels: `X` and `y` are no longer in the same order. "
            "Shuffle the row numbers once, and use those numbers for both.",
            lambda X, y, n_train: _split_train_test_in_order(
                X[_draw_permutation(len(X))], y[_draw_permutation(len(y), 1)], n_train
            ),
        ),
        Mistake(
            "no shuffle",
            "The training birds all come from one end of the table, which is sorted by species. "
            "Shuffle before you cut.",
            _split_train_test_in_order,
        ),
        Mistake(
            "sets overlap or leave a gap",
            "Together, the two sets are not the birds of `X`, each exactly once. Shuffle all "
            "`len(X)` row numbers once, and start the test rows just where the training rows stop.",
            lambda X, y, n_train: (X[:n_train], X[-n_train:], y[:n_train], y[-n_train:]),
        ),
        Mistake(
            "sizes swapped",
            "The two sets have each other's sizes. `n_train` rows go to the training set.",
            lambda X, y, n_train: _split_train_test_shuffled(X, y, len(X) - n_train),
        ),
        Mistake(
            "order of the parts",
            "The four parts should be two tables, then two sets of labels: `X_train, X_test, "
            "y_train, y_test`.",
            lambda X, y, n_train: [
                _split_train_test_shuffled(X, y, n_train)[part] for part in (0, 2, 1, 3)
            ],
        ),
        Mistake(
            "not four parts",
            "This does not give four arrays. Return `X_train, X_test, y_train, y_test`.",
            lambda X, y, n_train: _split_train_test_shuffled(X, y, n_train)[:2],
        ),
        Mistake(
            "labels cut elsewhere",
            "A set has more or fewer labels than birds. Cut `X` and `y` at the same place.",
            lambda X, y, n_train: (*_split_train_test_shuffled(X, y, n_train)[:2], y, y),
        ),
    ],
    hints=[
        "Shuffle the row numbers as we did for eight birds, with `len(X)` in place of 8.",
        "Cut the shuffled numbers into `train` and `test`. Then `X[train]` goes with `y[train]`.",
    ],
)


def _classify_species(has_long_flipper: bool, has_long_bill: bool) -> str:
    if has_long_flipper:
        return "Gentoo"
    if has_long_bill:
        return "Chinstrap"
    return "Adelie"


def _generate_name_penguin_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {
        "bill": [34, 39.5, 43, 43.9, 44, 44, 44.1, 45, 50, 58][rng.integers(10)],
        "flipper": [175, 190, 205, 205.5, 206, 206, 206.5, 207, 215, 230][rng.integers(10)],
    }


name_penguin = Function(
    "name_penguin",
    right=lambda bill, flipper: _classify_species(flipper > 206, bill > 44),
    inputs=_generate_name_penguin_case,
    trials=240,
    mistakes=[
        Mistake(
            "asks about the bill first",
            "This calls every bird with a long bill a Chinstrap, but Gentoos have long bills too. "
            "The flipper has the first say.",
            lambda bill, flipper: (
                "Chinstrap" if bill > 44 else _classify_species(flipper > 206, False)
            ),
        ),
        Mistake(
            "includes the threshold",
            "A bird exactly on a threshold counts as over it here. Over means `>`.",
            lambda bill, flipper: _classify_species(flipper >= 206, bill >= 44),
        ),
        Mistake(
            "Gentoo needs both",
            "Your Gentoo needs a long bill as well. In this rule, a long flipper is enough.",
            lambda bill, flipper: _classify_species(flipper > 206 and bill > 44, bill > 44),
        ),
        Mistake(
            "no answer for the rest",
            "A bird that is over neither threshold gets no answer. It should be an Adelie.",
            lambda bill, flipper: (
                _classify_species(flipper > 206, True) if flipper > 206 or bill > 44 else None
            ),
        ),
        Mistake(
            "never a Gentoo",
            "The bill alone decides here, so no bird is ever a Gentoo.",
            lambda bill, flipper: _classify_species(False, bill > 44),
        ),
        Mistake(
            "never a Chinstrap",
            "The flipper alone decides here, so no bird is ever a Chinstrap.",
            lambda bill, flipper: _classify_species(flipper > 206, False),
        ),
        Mistake(
            "small species swapped",
            "Adelie and Chinstrap have changed places. The Chinstrap has the longer bill.",
            lambda bill, flipper: _classify_species(flipper > 206, bill <= 44),
        ),
    ],
    hints=[
        "Start with `if flipper > 206:`, and return a name on the next line, indented.",
        "`return` ends the function, so a second `if` is reached only by the remaining birds.",
    ],
)

gentoos_become = Value(
    "gentoos_become",
    right="Chinstrap",
    options=["Adelie", "Chinstrap", "Gentoo"],
    mistakes=[
        Mistake(
            "the rule knows the label",
            "They would still be Gentoos, but the rule never sees a label. It sees only two "
            "measurements, and no flipper is over 300 mm.",
            "Gentoo",
        ),
        Mistake(
            "skips the second question",
            "A bird that fails the flipper question is asked about its bill next. "
            "On which side of 44 mm are most of the green squares?",
            "Adelie",
        ),
    ],
    hints=["Slide the horizontal boundary off the top of the map. The vertical one grows with it."],
)


def _generate_share_correct_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    label_sets = [["cat", "dog"], ["cat", "dog", "owl"], [0, 1], [0, 2, 7]]
    labels = label_sets[rng.integers(4)]
    y_true, random_labels = rng.choice(labels, (2, size + 1))
    copies_true_label = rng.random(size + 1) < 0.3
    return {"y_true": y_true, "y_pred": np.where(copies_true_label, y_true, random_labels)}


share_correct = Function(
    "share_correct",
    right=lambda y_true, y_pred: np.mean(y_true == y_pred),
    inputs=_generate_share_correct_case,
    mistakes=[
        Mistake(
            "a count",
            "That is the number of correct predictions. Divide by how many predictions there are.",
            lambda y_true, y_pred: np.sum(y_true == y_pred),
        ),
        Mistake(
            "the error rate",
            "That is the share of wrong predictions. Accuracy counts the ones that match.",
            lambda y_true, y_pred: np.mean(y_true != y_pred),
        ),
        Mistake(
            "a percentage",
            "That is a percentage. Give a share between 0 and 1.",
            lambda y_true, y_pred: 100 * np.mean(y_true == y_pred),
        ),
        Mistake(
            "ignores position",
            "A prediction counts here if it appears anywhere among the true labels. It has to "
            "match the label in the same position.",
            lambda y_true, y_pred: np.mean([label in y_true for label in y_pred]),
        ),
        Mistake(
            "stops at the comparison",
            "This gives one True or False for each row. Now turn them into a single share.",
            lambda y_true, y_pred: y_true == y_pred,
        ),
        Mistake(
            "all or nothing",
            "This only says whether every prediction is right. Give the share that are.",
            lambda y_true, y_pred: float(np.all(y_true == y_pred)),
        ),
        Mistake(
            "only the first row",
            "Only the first row is ever counted as correct. Count them all, then divide.",
            lambda y_true, y_pred: (y_true[0] == y_pred[0]) / len(y_true),
        ),
        Mistake(
            "only the last row",
            "Only the last row is ever counted as correct. Count them all, then divide.",
            lambda y_true, y_pred: (y_true[-1] == y_pred[-1]) / len(y_true),
        ),
    ],
    hints=[
        "`y_true == y_pred` gives one True or False for each row.",
        "`np.sum` counts the Trues, and `len` counts the rows.",
    ],
)

baseline_score = Value(
    "baseline_score",
    right=8 / 20,
    mistakes=[
        Mistake(
            "majority of the test set",
            "That is the score for always saying Gentoo, the test set's majority. Like any model, "
            "the baseline learns from the training set alone.",
            10 / 20,
        ),
        Mistake(
            "scores the training set",
            "That is its training accuracy. Keep the same answer, and try it on the test birds.",
            55 / 100,
        ),
        Mistake(
            "one in three",
            "One in three is what a random guess earns. The assistant always gives the same name.",
            1 / 3,
        ),
        Mistake("a count", "That is how many it gets right. Accuracy is a share.", 8),
        Mistake("the error rate", "That is the share of test birds that it gets wrong.", 12 / 20),
        Mistake(
            "both sets",
            "That is its accuracy on both sets together. Use the test birds alone.",
            63 / 120,
        ),
    ],
    hints=["Which name does the assistant always give? For how many test birds is it right?"],
)


def _find_nearest_row_indices(
    X: np.ndarray | pd.DataFrame, X_new: np.ndarray | pd.DataFrame
) -> np.ndarray:
    """Return the nearest row of `X` to each row of `X_new`, faster than fitting an estimator."""
    return minkowski(np.asarray(X), np.asarray(X_new)[:, None]).argmin(axis=1)


def _generate_label_new_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw distinct rows, such that each row of `X_new` has a unique nearest neighbor in `X`."""
    X, X_new = (
        _draw_bill_and_flipper_lengths(rng, size + 4),
        _draw_bill_and_flipper_lengths(rng, 2 + size // 2),
    )
    distances = np.sort(minkowski(X, np.vstack([X, X_new])[:, None]))
    y = rng.choice(_SPECIES[rng.integers(2) :], len(X))
    if (distances[:, 0] == distances[:, 1]).any() or len(set(y)) < 2:
        return None
    return {"X": X, "y": y, "X_new": X_new} if distances[len(X) :].all() else None


label_new = Function(
    "label_new",
    right=lambda X, y, X_new: y[_find_nearest_row_indices(X, X_new)],
    inputs=_generate_label_new_case,
    trials=32,
    may_use=ANY_LIBRARY,
    mistakes=[
        Mistake(
            "predicts the training rows",
            "These are the labels of the known birds. Ask the model about `X_new`.",
            lambda X, y, X_new: y,
        ),
        Mistake(
            "five neighbors",
            "Five penguins vote here, as they do unless a model is told otherwise. Give it "
            "`n_neighbors=1`.",
            lambda X, y, X_new: KNNClassifier(5).fit(X, y).predict(X_new),
        ),
        Mistake(
            "three neighbors",
            "Three penguins vote here. The nearest-penguin model asks only one.",
            lambda X, y, X_new: KNNClassifier(3).fit(X, y).predict(X_new),
        ),
        Mistake(
            "only the first bird",
            "This labels only the first new bird. Give a label for each row of `X_new`.",
            lambda X, y, X_new: y[_find_nearest_row_indices(X, X_new)][0],
        ),
        Mistake(
            "returns positions",
            "These are the row numbers of the nearest birds. Give their labels.",
            lambda X, y, X_new: _find_nearest_row_indices(X, X_new),
        ),
        Mistake(
            "vote shares",
            "These are each class's shares of the vote. `predict` gives the labels.",
            lambda X, y, X_new: (
                1.0 * (y[_find_nearest_row_indices(X, X_new), None] == np.unique(y))
            ),
        ),
    ],
    hints=[
        "There are three steps: make the model, fit it, and predict.",
        "`fit` needs features and labels. `predict` needs only features: those of the new rows.",
    ],
)

read_scores = Value(
    "read_scores",
    right=["B", "C"],
    options=["A", "B", "C"],
    mistakes=[
        Mistake(
            "a high training score is overfitting",
            "A high training score is not overfitting in itself: model A does nearly as well on "
            "new rows. Look for a fall from training to test.",
            ["A", AnyOf("A", "B", "C")],
        ),
        Mistake(
            "a low score is overfitting",
            "Model C scores low, but it is no worse on new rows than on its own. Overfitting "
            "shows as a gap between the two scores.",
            ["C", AnyOf("A", "C", "B")],
        ),
        Mistake(
            "overfitting means no skill",
            "Your first letter is right. For the second, set each test score beside the "
            "baseline's: even a model that overfits can beat it.",
            ["B", AnyOf("A", "B")],
        ),
    ],
    hints=["Subtract each test score from its training score. Then compare each with 0.70."],
)


def _generate_honest_report_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw a split with a unique majority class in `y_train`, and a shuffled index."""
    case = _generate_label_new_case(rng, size)
    if case is None:
        return None
    class_counts = np.unique(case["y"], return_counts=True)[1]
    if np.sum(class_counts == class_counts.max()) > 1:
        return None
    n_train = len(case["X"])
    rows = np.vstack([case["X"], case["X_new"]])
    index = rng.permutation(len(rows))
    test_labels = rng.choice(case["y"], len(rows) - n_train)
    X = pd.DataFrame(rows, index, ["bill_length_mm", "flipper_length_mm"])
    y = pd.Series([*case["y"], *test_labels], index)
    return {
        "X_train": X[:n_train],
        "X_test": X[n_train:],
        "y_train": y[:n_train],
        "y_test": y[n_train:],
    }


def _compute_1nn_accuracy(
    X_train: pd.DataFrame, X_test: pd.DataFrame, y_train: pd.Series, y_test: pd.Series
) -> float:
    return np.mean(
        y_train.to_numpy()[_find_nearest_row_indices(X_train, X_test)] == y_test.to_numpy()
    )


def _compute_majority_baseline_accuracy(
    X_train: pd.DataFrame, X_test: pd.DataFrame, y_train: pd.Series, y_test: pd.Series
) -> float:
    return np.mean(y_test == y_train.mode()[0])


def _compute_chance_accuracy(
    X_train: pd.DataFrame, X_test: pd.DataFrame, y_train: pd.Series, y_test: pd.Series
) -> float:
    return 1 / y_train.nunique()


def _make_model_and_baseline_scorer(
    score_model: Callable[..., Any] = _compute_1nn_accuracy,
    score_baseline: Callable[..., Any] = _compute_majority_baseline_accuracy,
) -> Callable[..., Any]:
    """Return a function from a train/test split to [model accuracy, baseline accuracy]."""
    return lambda *split: [score_model(*split), score_baseline(*split)]


honest_report = Function(
    "honest_report",
    right=_make_model_and_baseline_scorer(),
    inputs=_generate_honest_report_case,
    trials=24,
    may_use=ANY_LIBRARY,
    mistakes=[
        Mistake(
            "scores rows that it has seen",
            "The baseline is mended, but the model always scores 1, as it does on rows that it was"
            " fitted on. Each of them finds itself.",
            _make_model_and_baseline_scorer(score_model=lambda *case: 1.0),
        ),
        Mistake(
            "baseline guesses at random",
            "The model's score is honest now. But one over the number of classes is what a random "
            "guess earns, and the majority baseline doesn't guess at random.",
            _make_model_and_baseline_scorer(score_baseline=_compute_chance_accuracy),
        ),
        Mistake(
            "neither mended",
            "Both faults still show: the model always scores 1, and the baseline is one over the "
            "number of classes.",
            _make_model_and_baseline_scorer(lambda *case: 1.0, _compute_chance_accuracy),
        ),
        Mistake(
            "majority of the test set",
            "This baseline is the share of the test set's own most common class. It may learn only"
            " from `y_train`.",
            _make_model_and_baseline_scorer(
                score_baseline=lambda X_train, X_test, y_train, y_test: y_test.value_counts(
                    normalize=True
                ).max()
            ),
        ),
        Mistake(
            "baseline on the training set",
            "That is the baseline's training accuracy. Score it on the same rows as the model.",
            _make_model_and_baseline_scorer(
                score_baseline=lambda X_train, X_test, y_train, y_test: y_train.value_counts(
                    normalize=True
                ).max()
            ),
        ),
        Mistake(
            "order",
            "Both numbers are right, but swapped: the model's comes first.",
            _make_model_and_baseline_scorer(
                _compute_majority_baseline_accuracy, _compute_1nn_accuracy
            ),
        ),
        Mistake(
            "baseline as a count",
            "The second number counts the baseline's correct answers. Accuracy is a share.",
            _make_model_and_baseline_scorer(
                score_baseline=lambda X_train, X_test, y_train, y_test: np.sum(
                    y_test == y_train.mode()[0]
                )
            ),
        ),
        Mistake(
            "baseline as a name",
            "The second value is the baseline's one answer. Give its accuracy on the test set.",
            _make_model_and_baseline_scorer(
                score_baseline=lambda X_train, X_test, y_train, y_test: y_train.mode()[0]
            ),
        ),
    ],
    hints=[
        "Which rows does `fit` see? Which rows should it see?",
        "`y_train.mode()[0]` is the baseline's one answer. What share of `y_test` equals it?",
    ],
)

_TASK_TYPES = ["binary", "multi-class", "regression"]
_ANY_TASK_TYPE = AnyOf(*_TASK_TYPES)

# Each mistake is the first wrong entry, whatever follows it.
task_types = Value(
    "task_types",
    right=["binary", "regression", "multi-class", "multi-class"],
    options=_TASK_TYPES,
    mistakes=[
        Mistake(
            "churn is multi-class",
            "Look at the first again. The 17 columns are features. How many different answers "
            "can the question have?",
            ["multi-class", _ANY_TASK_TYPE, _ANY_TASK_TYPE, _ANY_TASK_TYPE],
        ),
        Mistake(
            "numeric features mean regression",
            "Look at the first again. Its features may be amounts, but only the target decides.",
            ["regression", _ANY_TASK_TYPE, _ANY_TASK_TYPE, _ANY_TASK_TYPE],
        ),
        Mistake(
            "prices are classes",
            "Look at the second again. Prices are not a list of names: a guess can be off by one "
            "dollar or by a million.",
            ["binary", AnyOf("binary", "multi-class"), _ANY_TASK_TYPE, _ANY_TASK_TYPE],
        ),
        Mistake(
            "digits are amounts",
            "Look at the third again. These numbers are only names: a 7 read as an 8 sends the "
            "letter to the wrong town, not to nearly the right one.",
            ["binary", "regression", "regression", _ANY_TASK_TYPE],
        ),
        Mistake(
            "right or wrong means binary",
            "Any prediction is right or wrong, but binary means that the target has just two "
            "classes. Count them for the third and the fourth.",
            AnyOf(
                ["binary", "regression", "binary", "multi-class"],
                ["binary", "regression", "binary", "binary"],
                ["binary", "regression", "multi-class", "binary"],
            ),
        ),
    ],
    hints=["Ignore the features. Is the answer an amount? If not, count the possible answers."],
)

EXERCISES = [
    table_shape,
    split_rows,
    name_penguin,
    gentoos_become,
    share_correct,
    baseline_score,
    label_new,
    read_scores,
    honest_report,
    task_types,
]
