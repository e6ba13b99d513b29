"""Align true labels with predictions or scores, and count outcomes, for `helpers.metrics`.

Rows always go by position, never by a pandas index.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.inputs.validation import Array, Column, Table, encode_labels, to_array_preserving_types


def to_label_array(values: Column, parameter_name: str) -> Array:
    """Return labels as a 1-D array, none missing: all text, all integers or all booleans."""
    labels = to_array_preserving_types(values)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"{parameter_name} must hold one label per row, but its shape is {labels.shape}."
        )
    if len(labels) == 0:
        raise ValueError(f"{parameter_name} has no rows, so there is nothing to score.")
    if labels.dtype.kind in "biuU" or pd.api.types.infer_dtype(labels, skipna=False) == "string":
        return labels
    if labels.dtype.kind == "f" and (labels > np.floor(labels)).any():
        raise ValueError(
            f"{parameter_name} holds fractions, which are not class labels. "
            "If they are probabilities, apply a threshold first, such as p >= 0.5."
        )
    classes, codes = encode_labels(labels)
    return classes[codes]


class LabelPair(NamedTuple):
    y_true: Array
    y_pred: Array


def to_comparable_label_arrays(y_true: Column, y_pred: Column) -> LabelPair:
    """Return true and predicted labels as arrays that can be compared row by row."""
    true_labels, predicted = to_label_array(y_true, "y_true"), to_label_array(y_pred, "y_pred")
    _require_same_length(true_labels, predicted, "y_pred")
    if _is_text(true_labels) != _is_text(predicted):
        raise ValueError(
            f"Text never equals a number: y_true holds {_format_distinct_labels(true_labels)} "
            f"but y_pred holds {_format_distinct_labels(predicted)}. "
            "Use the same kind of label in both."
        )
    return LabelPair(true_labels, predicted)


class EncodedLabelPair(NamedTuple):
    classes: Array
    true_codes: Array
    predicted_codes: Array


def encode_label_pair(y_true: Column, y_pred: Column) -> EncodedLabelPair:
    """Return the sorted labels of either column, and both columns as indices into them."""
    true_labels, predicted = to_comparable_label_arrays(y_true, y_pred)
    true_classes, true_labels = encode_labels(true_labels)
    predicted_classes, predicted = encode_labels(predicted)
    classes = np.union1d(true_classes, predicted_classes)
    return EncodedLabelPair(
        classes,
        _remap_codes(true_labels, true_classes, classes),
        _remap_codes(predicted, predicted_classes, classes),
    )


def count_tp_fp_fn_by_class(y_true: Column, y_pred: Column) -> Array:
    """Return TP, FP and FN as three rows with a column per class, without a confusion matrix."""
    classes, true_codes, predicted_codes = encode_label_pair(y_true, y_pred)
    is_correct, n_classes = true_codes == predicted_codes, len(classes)
    # Class c counts its wrong rows in bin 2c, and its correct rows in bin 2c + 1.
    counts = np.bincount(2 * true_codes + is_correct, minlength=2 * n_classes)
    fn, tp = counts.reshape(n_classes, 2).T
    fp = np.bincount(predicted_codes, minlength=n_classes) - tp
    return np.array([tp, fp, fn])


class PositiveMasks(NamedTuple):
    is_actual_positive: Array
    is_predicted_positive: Array


def positive_masks(y_true: Column, y_pred: Column, positive: Any) -> PositiveMasks:
    """Which rows really are positive, and which are predicted to be."""
    return PositiveMasks(
        *_mask_positive_rows(positive, *to_comparable_label_arrays(y_true, y_pred))
    )


class PositiveMaskAndScores(NamedTuple):
    is_positive: Array
    scores: Array


def binary_scores(y_true: Column, scores: Column, positive: Any) -> PositiveMaskAndScores:
    """Which rows really are positive, and each row's score as a float."""
    true_labels, score_array = to_label_array(y_true, "y_true"), _to_score_array(scores)
    if score_array.ndim != 1:
        raise ValueError(
            f"Expected one score per row, not shape {score_array.shape}. "
            "Pass only the positive class's column, such as predict_proba(X)[:, 1]."
        )
    _require_same_length(true_labels, score_array, "scores")
    return PositiveMaskAndScores(_mask_positive_rows(positive, true_labels)[0], score_array)


def has_column_per_class(scores: Table, positive: Any) -> bool:
    """Whether there is a column of scores for each class, with no class singled out."""
    shape = np.shape(scores)
    return positive is None and len(shape) == 2 and shape[1] > 1


class TrueColumnsAndScores(NamedTuple):
    true_column_indices: Array
    scores: Array  # shape (rows, classes)


def match_labels_to_score_columns(
    y_true: Column, scores: Table, classes: Column | None
) -> TrueColumnsAndScores:
    """Return the column index of each row's true class, and the table of scores as floats.

    The columns stand for `classes`, else for a DataFrame's column names if it was given the
    labels as names, else for the sorted labels.
    """
    true_classes, codes = encode_labels(to_label_array(y_true, "y_true"))
    table = _to_score_array(scores)
    _require_same_length(codes, table, "scores")
    if classes is None:
        names = list(scores.columns) if isinstance(scores, pd.DataFrame) else []
        columns_are_labels = set(true_classes) & set(names) and names != list(range(len(names)))
        classes = names if columns_are_labels else true_classes
    columns = to_label_array(classes, "classes")
    distinct = set(columns.tolist())
    has_one_class_per_column = len(distinct) == len(columns) == table.shape[1]
    if not (has_one_class_per_column and distinct >= set(true_classes.tolist())):
        raise ValueError(
            f"The {table.shape[1]} columns of scores don't match the labels "
            f"{_format_distinct_labels(true_classes)}. "
            "Name each column's class once, for example with classes=model.classes_."
        )
    return TrueColumnsAndScores(_remap_codes(codes, true_classes, columns), table)


def true_class_probability(
    y_true: Column, probabilities: Table, positive: Any, classes: Column | None
) -> Array:
    """For each row, the probability that was given to the class that turned out to be true."""
    if has_column_per_class(probabilities, positive):
        columns, table = match_labels_to_score_columns(y_true, probabilities, classes)
        _require_probabilities(table)
        if np.abs(table @ np.ones(table.shape[1]) - 1).max() > 1e-4:
            raise ValueError("Each row of probabilities must add up to 1. Use predict_proba(X).")
        return table[np.arange(len(table)), columns]
    actual, p = binary_scores(y_true, probabilities, positive)
    _require_probabilities(p)
    if isinstance(positive, str) and not actual.any():  # a typo here would go unnoticed
        raise ValueError(
            f"No row has the label {positive!r}. If that is as expected, pass y_true == "
            f"{positive!r} as the labels and leave out positive=."
        )
    return np.where(actual, p, 1 - p)


class CountsByThreshold(NamedTuple):
    tp: Array
    fp: Array
    thresholds: Array


def threshold_counts(is_positive: Array, scores: Array) -> CountsByThreshold:
    """TP and FP of the rule `score >= threshold`, and the thresholds: each score, highest first.

    >>> threshold_counts(np.array([True, False, True]), np.array([0.9, 0.4, 0.4]))
    CountsByThreshold(tp=array([1, 2]), fp=array([0, 1]), thresholds=array([0.9, 0.4]))
    """
    # Sorting values twice is several times faster than sorting row indices once.
    sorted_scores = np.sort(scores)
    starts = np.flatnonzero(np.append(True, sorted_scores[1:] != sorted_scores[:-1]))
    thresholds = sorted_scores[starts]
    threshold_indices = np.searchsorted(thresholds, np.sort(scores.compress(is_positive)))
    tp = np.bincount(threshold_indices, minlength=len(thresholds))[::-1].cumsum()
    fp = len(scores) - starts[::-1] - tp
    return CountsByThreshold(tp, fp, thresholds[::-1])


def compute_binary_auc(is_positive: Array, scores: Array) -> float:
    """Return the fraction of (positive, negative) pairs ranked correctly, a tie counting half."""
    require_both_classes(is_positive)
    positives = np.sort(scores.compress(is_positive))
    negatives = np.sort(scores.compress(~is_positive))
    n_lower = np.searchsorted(negatives, positives)
    has_tie = negatives.take(n_lower, mode="clip") == positives
    n_tied = np.searchsorted(negatives, positives[has_tie], side="right") - n_lower[has_tie]
    return float(n_lower.sum() + n_tied.sum() / 2) / (len(positives) * len(negatives))


def require_both_classes(is_positive: Array) -> None:
    if is_positive.all() or not is_positive.any():
        raise ValueError("ROC and AUC compare positives with negatives, but y_true has one class.")


def _mask_positive_rows(positive_label: Any, *label_arrays: Array) -> list[Array]:
    if positive_label is None:
        if not all(map(_are_labels_between_zero_and_one, label_arrays)):
            raise ValueError(
                f"The labels are {_format_distinct_labels(*label_arrays)}. "
                "Name the positive class with "
                "positive=..., or score every class (see average= or pass a column per class)."
            )
        return [column.astype(bool, copy=False) for column in label_arrays]
    if np.ndim(positive_label) == 0 and isinstance(positive_label, str) == _is_text(
        label_arrays[0]
    ):
        masks = [column == positive_label for column in label_arrays]
        # A small sample may hold the negative class alone. Otherwise absence means a typo.
        if any(mask.any() for mask in masks) or len(np.unique(np.concatenate(label_arrays))) == 1:
            return masks
    raise ValueError(
        f"positive={positive_label!r} is not one of the labels "
        f"{_format_distinct_labels(*label_arrays)}."
    )


def _remap_codes(codes: Array, old_classes: Array, new_classes: Array) -> Array:
    """Convert indices into `old_classes` to indices into `new_classes`."""
    if old_classes.tolist() == new_classes.tolist():
        return codes
    index_by_label = {label: index for index, label in enumerate(new_classes.tolist())}
    return np.array([index_by_label.get(label, -1) for label in old_classes.tolist()])[codes]


def _to_score_array(scores: Table) -> Array:
    values = np.asarray(scores)
    try:
        values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Scores must be numbers, none missing ({error}). Use predict_proba, not predict."
        ) from None
    if not np.isfinite(values).all():
        raise ValueError("The scores hold a missing value (NaN) or an infinity. Drop those rows.")
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def _require_probabilities(p: Array) -> None:
    if p.min() < -1e-9 or p.max() > 1 + 1e-9:  # adding up vote shares can overshoot a little
        raise ValueError(
            f"Probabilities lie between 0 and 1, but these run from {p.min():g} to {p.max():g}. "
            "Use predict_proba(X)."
        )


def _require_same_length(true_labels: Array, other: Array, other_name: str) -> None:
    if len(true_labels) != len(other):
        raise ValueError(
            f"y_true has {len(true_labels)} rows but {other_name} has {len(other)}. "
            "Pass the same rows in both."
        )


def _is_text(labels: Array) -> bool:
    return labels.dtype.kind in "UO"


def _are_labels_between_zero_and_one(labels: Array) -> bool:
    return not _is_text(labels) and bool(labels.min() >= 0 and labels.max() <= 1)


def _format_distinct_labels(*columns: Array) -> str:
    labels = np.unique(np.concatenate(columns)).tolist()
    return ", ".join(map(repr, labels[:12])) + (", ..." if len(labels) > 12 else "")
