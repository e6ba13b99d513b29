"""Ways to score a classifier. Each takes the n true labels first, then predictions or scores.

`positive` names the class that you are looking for; all other classes count as negative. It may
be left out only when the labels are 0 and 1, or False and True.

`average` scores every class in turn instead: "macro" takes the plain mean, "weighted" weighs each
class by its true rows, "micro" pools the counts, and None gives one score per sorted label.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from helpers.inputs import outcomes
from helpers.inputs.validation import Array, Column, Table, require_choice
from helpers.probability import mean_log_loss


def accuracy(y_true: Column, y_pred: Column) -> float:
    """The share of rows whose predicted label is the true one.

    >>> accuracy(["a", "b", "b", "b"], ["a", "a", "b", "b"])
    0.75
    """
    truth, predicted = outcomes.to_comparable_label_arrays(y_true, y_pred)
    return int(np.count_nonzero(truth == predicted)) / len(truth)


def confusion_matrix(y_true: Column, y_pred: Column) -> Array:
    """Counts with true labels in rows and predicted labels in columns, both sorted.

    >>> confusion_matrix(["a", "b", "b", "b"], ["a", "a", "b", "b"]).tolist()
    [[1, 0], [1, 2]]
    """
    classes, rows, columns = outcomes.encode_label_pair(y_true, y_pred)
    n_classes = len(classes)
    flat_indices = rows * n_classes + columns  # row-major
    return np.bincount(flat_indices, minlength=n_classes * n_classes).reshape(n_classes, n_classes)


def confusion_counts(y_true: Column, y_pred: Column, *, positive: Any = None) -> tuple[int, ...]:
    """TP, FP, FN and TN, in that order.

    >>> confusion_counts([1, 1, 1, 0], [1, 0, 0, 0])
    (1, 0, 2, 1)
    """
    actual, flagged = outcomes.positive_masks(y_true, y_pred, positive)
    tp = np.count_nonzero(actual & flagged)
    fp = np.count_nonzero(~actual & flagged)
    fn = np.count_nonzero(actual & ~flagged)
    tn = np.count_nonzero(~actual & ~flagged)
    return int(tp), int(fp), int(fn), int(tn)


def precision(
    y_true: Column, y_pred: Column, *, positive: Any = None, average: str | None = "binary"
) -> Any:
    """TP / (TP + FP): the share of predicted positives that really are positive.

    >>> precision([1, 0, 0, 1], [1, 1, 0, 1])
    0.6666666666666666
    """
    tp, fp, fn = tally(y_true, y_pred, positive, average)
    scores = divide(tp, tp + fp, if_zero="no row was predicted positive")
    return combine(scores, average, sizes=tp + fn)


def recall(
    y_true: Column, y_pred: Column, *, positive: Any = None, average: str | None = "binary"
) -> Any:
    """TP / (TP + FN): the share of real positives that were found.

    >>> recall([1, 1, 0], [1, 0, 0])
    0.5
    """
    tp, fp, fn = tally(y_true, y_pred, positive, average)
    scores = divide(tp, tp + fn, if_zero="no row really is positive")
    return combine(scores, average, sizes=tp + fn)


def f1(
    y_true: Column, y_pred: Column, *, positive: Any = None, average: str | None = "binary"
) -> Any:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

    >>> f1([1, 1, 0], [1, 0, 1])
    0.5
    """
    tp, fp, fn = tally(y_true, y_pred, positive, average)
    scores = divide(2 * tp, 2 * tp + fp + fn, if_zero="no label or prediction is positive")
    return combine(scores, average, sizes=tp + fn)


def jaccard(
    y_true: Column, y_pred: Column, *, positive: Any = None, average: str | None = "binary"
) -> Any:
    """TP / (TP + FP + FN): the intersection of real and predicted positives over their union.

    >>> jaccard([1, 1, 0], [1, 0, 0])
    0.5
    """
    tp, fp, fn = tally(y_true, y_pred, positive, average)
    scores = divide(tp, tp + fp + fn, if_zero="no label or prediction is positive")
    return combine(scores, average, sizes=tp + fn)


def harmonic_mean(a: float, b: float) -> float:
    """2ab / (a + b), a mean that stays near the smaller number. It is 0 if either is 0.

    >>> harmonic_mean(2, 6)
    3.0
    """
    if not (0 <= a < np.inf and 0 <= b < np.inf):
        raise ValueError(f"A harmonic mean needs finite numbers, 0 or more, not {a} and {b}.")
    return 2 * float(a) * float(b) / (float(a) + float(b)) if a or b else 0.0


def log_loss(
    y_true: Column, probabilities: Table, *, positive: Any = None, classes: Column | None = None
) -> float:
    """The mean of -log(the probability given to the true class).

    `probabilities` has shape (n,) for the positive class, or (n, classes) with the columns in
    sorted order or as `classes` lists them. A probability is clipped as in `mean_log_loss`.

    >>> round(log_loss([1, 1], [0.51, 0.51]), 3)
    0.673
    """
    given = outcomes.true_class_probability(y_true, probabilities, positive, classes)
    return mean_log_loss(given)


def roc_curve(y_true: Column, scores: Column, *, positive: Any = None) -> tuple[Array, ...]:
    """FPR, TPR and thresholds of the rule `score >= threshold`, from strict to lenient.

    The first threshold is infinity, which flags nothing. Then comes each distinct score.

    >>> roc_curve([0, 1], [0.2, 0.9])
    (array([0., 0., 1.]), array([0., 1., 1.]), array([inf, 0.9, 0.2]))
    """
    actual, scores = outcomes.binary_scores(y_true, scores, positive)
    outcomes.require_both_classes(actual)
    tp, fp, thresholds = outcomes.threshold_counts(actual, scores)
    fpr = fp / np.count_nonzero(~actual)
    tpr = tp / np.count_nonzero(actual)
    return np.append(0, fpr), np.append(0, tpr), np.append(np.inf, thresholds)


def roc_auc(
    y_true: Column,
    scores: Table,
    *,
    positive: Any = None,
    average: str | None = "macro",
    classes: Column | None = None,
) -> Any:
    """The area under the ROC curve: how often a positive outscores a negative, a tie being half.

    Scores of shape (n, classes), laid out as for `log_loss`, give each column's AUC against the
    rest, combined by `average`.

    >>> roc_auc([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    0.75
    """
    require_choice("average", average, ("macro", "weighted", "micro", None))
    if not outcomes.has_column_per_class(scores, positive):
        return outcomes.compute_binary_auc(*outcomes.binary_scores(y_true, scores, positive))
    true_columns, table = outcomes.match_labels_to_score_columns(y_true, scores, classes)
    class_counts = np.bincount(true_columns, minlength=table.shape[1])
    if average == "micro":
        one_hot = true_columns[:, None] == np.arange(len(class_counts))
        return roc_auc(one_hot.ravel(), table.ravel())
    if not class_counts.all():
        raise ValueError(
            f"Column {class_counts.argmin()} has no AUC, as y_true has no row of its class."
        )
    areas = [roc_auc(true_columns == index, column) for index, column in enumerate(table.T)]
    return combine(np.array(areas), average, class_counts)


def precision_recall_curve(
    y_true: Column, scores: Column, *, positive: Any = None
) -> tuple[Array, ...]:
    """Precision, recall and thresholds of the rule `score >= threshold`, from lenient to strict.

    As in scikit-learn, a last point with precision 1 and recall 0 has no threshold.

    >>> precision_recall_curve([0, 1], [0.2, 0.9])
    (array([0.5, 1. , 1. ]), array([1., 1., 0.]), array([0.2, 0.9]))
    """
    actual, scores = outcomes.binary_scores(y_true, scores, positive)
    if not actual.any():
        raise ValueError("Recall is a share of the positive rows, but y_true has none.")
    tp, fp, thresholds = (values[::-1] for values in outcomes.threshold_counts(actual, scores))
    return np.append(tp / (tp + fp), 1), np.append(tp / tp[0], 0), thresholds


def tally(y_true: Column, y_pred: Column, positive: Any, average: str | None) -> Array:
    """TP, FP and FN as three rows, with a column for each score that `average` calls for."""
    require_choice("average", average, ("binary", "macro", "weighted", "micro", None))
    if average == "binary":
        return np.array(confusion_counts(y_true, y_pred, positive=positive))[:3, None]
    if positive is not None:
        raise ValueError("positive= scores one class and average= scores all. Pass only one.")
    counts = outcomes.count_tp_fp_fn_by_class(y_true, y_pred)
    return counts.sum(axis=1, keepdims=True) if average == "micro" else counts


def divide(numerator: Array, denominator: Array, if_zero: str) -> Array:
    """numerator / denominator, where 0 / 0 gives 0 and a warning with the reason `if_zero`."""
    if not denominator.all():
        subject = "This score" if len(denominator) == 1 else "The score of at least one class"
        message = f"{subject} is 0 / 0, because {if_zero}. It counts as 0."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    return numerator / np.maximum(denominator, 1)


def combine(scores: Array, average: str | None, sizes: Array) -> Any:
    """One number from the classes' scores, or all the scores if `average` is None."""
    if average is None:
        return scores
    return float(np.average(scores, weights=sizes if average == "weighted" else None))
