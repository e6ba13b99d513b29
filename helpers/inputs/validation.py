"""Convert user input to validated arrays, or raise an error that names the problem.

Every estimator starts here, so the algorithms themselves can trust their input. Clean arrays and
DataFrames take a short path; scikit-learn's checks deal with everything else.
"""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

type Array = NDArray[Any]
type Table = Any  # rows by columns: a DataFrame, a 2-D array or a list of lists
type Column = Any  # one value per row: a Series, a 1-D array or a list


class ClassificationArrays(NamedTuple):
    X: Array
    classes: Array
    class_indices: Array


def training_data(
    model: BaseEstimator, X: Table, y: Column, *, sparse: bool = False
) -> ClassificationArrays:
    """For a classifier's `fit`: X as floats, the sorted classes, and each row's class index."""
    X_float = to_float_matrix(X, sparse=sparse)
    classes, codes = encode_labels(to_target_array(y, X_float.shape[0]))
    store_feature_metadata(model, X, X_float)
    return ClassificationArrays(X_float, classes, codes)


class RegressionArrays(NamedTuple):
    X: Array
    targets: Array


def to_regression_arrays(X: Table, y: Column) -> RegressionArrays:
    """For a regressor's `fit`: X and y as floats."""
    X_float = to_float_matrix(X)
    targets = check_array(
        to_target_array(y, len(X_float)), ensure_2d=False, dtype=np.float64, input_name="y"
    )
    return RegressionArrays(X_float, targets)


def query_data(model: BaseEstimator, X: Table, *, sparse: bool = False) -> Array:
    """For `predict`: X as floats, with the columns that `fit` saw."""
    require_fitted(model)
    require_training_column_names(model, X)
    X_float = to_float_matrix(X, sparse=sparse)
    require_training_column_count(model, X_float)
    return X_float


def to_float_matrix(X: Table, *, sparse: bool = False) -> Array:
    """A table as finite float64 numbers. It may share memory with X, so never write to it."""
    if isinstance(X, pd.DataFrame):
        values = X.to_numpy()
        if values.dtype.kind not in "biuf":
            values = _convert_columns_to_floats(X)
    else:
        values = X
    if type(values) is np.ndarray and values.ndim == 2 and values.dtype.kind in "biuf":
        values = values.astype(np.float64, copy=False)
        finite = np.isfinite(values)
        if not finite.all():
            column_index = int(finite.all(axis=0).argmin())
            name = X.columns[column_index] if isinstance(X, pd.DataFrame) else column_index
            raise ValueError(
                f"Column {name!r} holds a missing value (NaN) or an infinity. "
                "Drop those rows, for example with .dropna(), or fill them in."
            )
        if values.size:
            return values
    return check_array(values, accept_sparse="csr" if sparse else False, dtype=np.float64)


def _convert_columns_to_floats(frame: pd.DataFrame) -> Array:
    """Convert a DataFrame to floats column by column, naming the first that is not numeric."""
    values = np.empty(frame.shape, order="F")
    for index, (name, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "cmM":
                raise TypeError(f"its type is {column.dtype}")
            values[:, index] = column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} is not numeric ({error}). "
                "Leave it out, or turn its categories into 0/1 columns with pd.get_dummies."
            ) from None
    return values


def to_target_array(y: Column, expected_row_count: int) -> Array:
    """y as a 1-D array with one value for each row of X."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    values = to_array_preserving_types(y)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if len(values) != expected_row_count:
        raise ValueError(
            f"X has {expected_row_count} rows but y has {len(values)}. Each row needs one label."
        )
    return values


def to_array_preserving_types(values: Column) -> Array:
    """Like `np.asarray`, but a NaN or a number in a list of strings does not become text."""
    array = np.asarray(values)
    is_text_list = array.dtype.kind == "U" and array.ndim == 1 and isinstance(values, list | tuple)
    if is_text_list and pd.api.types.infer_dtype(values, skipna=False) != "string":
        return np.array(values, dtype=object)
    return array


class EncodedLabels(NamedTuple):
    classes: Array
    codes: Array  # each row's index into `classes`


def encode_labels(labels: Array) -> EncodedLabels:
    """Return the sorted distinct labels, and each row's index among them.

    >>> encode_labels(np.array(["pear", "fig", "pear"]))
    EncodedLabels(classes=array(['fig', 'pear'], dtype='<U4'), codes=array([1, 0, 1]))
    """
    if labels.dtype.kind == "U":
        classes = np.unique(labels)
        return EncodedLabels(classes, np.searchsorted(classes, labels))
    codes, classes = pd.factorize(labels)
    if codes.min(initial=0) < 0:
        raise ValueError(
            f"The label in row {codes.argmin()} is missing (NaN). Drop the rows that have no label."
        )
    if classes.dtype.kind == "O" and not all(isinstance(label, str) for label in classes):
        if any(isinstance(label, str) for label in classes):
            raise ValueError(
                f"The labels mix text and numbers: {classes[:6].tolist()}. Use one kind."
            )
        classes = np.array(classes.tolist())
    if classes.dtype.kind not in "biuO":
        if classes.dtype.kind == "f" and np.isinf(classes).any():
            raise ValueError("The labels contain infinity, which is not a class.")
        are_integers = (classes == classes.round()).all()
        check_classification_targets(classes[:20] if are_integers else classes)
    order = np.argsort(classes)
    return EncodedLabels(classes[order], np.argsort(order)[codes])


def store_feature_metadata(model: BaseEstimator, X_original: Table, X_converted: Array) -> None:
    """Record the training table's width and column names, for `predict` to check."""
    model.n_features_in_ = X_converted.shape[1]
    names = X_original.columns.tolist() if isinstance(X_original, pd.DataFrame) else None
    model._column_names = names
    if names and all(isinstance(name, str) for name in names):
        model.feature_names_in_ = np.array(names, dtype=object)
    else:
        vars(model).pop("feature_names_in_", None)


def require_fitted(model: BaseEstimator) -> None:
    if not hasattr(model, "n_features_in_"):
        raise NotFittedError(
            f"This {type(model).__name__} is not fitted yet. Call .fit(X, y) first."
        )


def require_training_column_names(model: BaseEstimator, X: Table) -> None:
    """A DataFrame must have the training columns in the training order; arrays go by position."""
    expected = model._column_names
    if expected is not None and isinstance(X, pd.DataFrame) and X.columns.tolist() != expected:
        if hasattr(model, "feature_names_in_"):
            validate_data(model, X, reset=False, skip_check_array=True)  # lists the differences
        raise ValueError(f"The model was fitted on columns {expected}, not {X.columns.tolist()}.")


def require_training_column_count(model: BaseEstimator, values: Array) -> None:
    if values.shape[1] != model.n_features_in_:
        raise ValueError(
            f"X has {values.shape[1]} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input."
        )


def require_choice(parameter_name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(
            f"{parameter_name} must be one of {', '.join(map(repr, choices))}, not {value!r}."
        )


def require_whole(parameter_name: str, value: Any, *, at_least: int = 1) -> None:
    if not isinstance(value, Integral) or value < at_least:
        raise ValueError(
            f"{parameter_name} must be a whole number, {at_least} or more, not {value!r}."
        )


def require_positive(parameter_name: str, value: Any, *, or_zero: bool = False) -> None:
    is_number: bool = isinstance(value, Real)
    if not (is_number and (value > 0 or (or_zero and value == 0))):
        expected = "0 or more" if or_zero else "above 0"
        raise ValueError(f"{parameter_name} must be a number {expected}, not {value!r}.")
