"""Validate and encode categorical columns, which may hold text, numbers or booleans."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from helpers.inputs.validation import Array, Column, Table


def to_category_table(X: Table) -> Table:
    """X as a DataFrame or a 2-D array, with its values left as they are."""
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    # Left to itself, NumPy turns the numbers and NaNs in a list that also holds text into text.
    dtype = object if isinstance(X, list | tuple | pd.DataFrame) else None
    return check_array(X, dtype=dtype, ensure_all_finite=False)


class EncodedColumn(NamedTuple):
    categories: list[Any]
    codes: Array  # each row's index into `categories`


def encode_columns(table: Table) -> list[EncodedColumn]:
    """`encode_column` for each column of a table from `to_category_table`."""
    columns = table.items() if isinstance(table, pd.DataFrame) else enumerate(table.T)
    return [encode_column(column, name) for name, column in columns]


def encode_column(column: Column, column_name: object) -> EncodedColumn:
    """Return the distinct values, sorted with numbers first, and each row's index among them.

    >>> encode_column(np.array(["red", "green", "red"]), "color")
    EncodedColumn(categories=['green', 'red'], codes=array([1, 0, 1]))
    """
    try:
        codes, distinct = pd.factorize(np.asarray(column))
        values = distinct.tolist()
        order = sorted(range(len(values)), key=lambda i: (isinstance(values[i], str), values[i]))
    except TypeError as error:
        raise TypeError(
            f"Column {column_name!r} holds something that cannot be a category ({error}). "
            "Each value in the X argument must be a string or a number."
        ) from None
    if codes.min(initial=0) < 0 or np.inf in values or -np.inf in values:
        raise ValueError(
            f"Column {column_name!r} holds a missing value (NaN) or an infinity. "
            "Drop those rows, or give them a category of their own, such as 'unknown'."
        )
    return EncodedColumn([values[i] for i in order], np.argsort(order)[codes])
