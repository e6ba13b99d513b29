"""Convert answers and test inputs to JSON data: numbers, strings, lists and dictionaries.

JSON data can be embedded in a hand-out or sent out of the grader's sandbox, and comparing it runs
none of the learner's code.
"""

from collections.abc import Mapping, Set, ValuesView
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from helpers.checking.results import MAX_INTEGER, SerializedValue
from helpers.exercises import AnyOf

# A function's arguments by name and in order, each as `serialize_argument` returns it.
type SerializedTestCase = Mapping[str, Any]

MAX_ITEM_COUNT = 100_000
MAX_DEPTH = 4
_COLLECTION_TYPES = (list, tuple, range, Set, ValuesView, Mapping, pd.Series)


def serialize_value(value: Any, depth: int = 0) -> SerializedValue:
    """Convert an answer to JSON data. An unsupported `value` becomes {"type": its class name}.

    >>> serialize_value((np.float32(0.5), Decimal("0.25"), np.array(["a"])))
    [0.5, 0.25, ['a']]
    """
    if isinstance(value, pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        value = value.to_numpy()
    if isinstance(value, np.ndarray | np.generic) and value.size <= MAX_ITEM_COUNT:
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value[:MAX_ITEM_COUNT])
    if isinstance(value, Real | Decimal):
        if isinstance(value, Integral):
            return max(min(int(value), MAX_INTEGER), -MAX_INTEGER)
        return float(value)
    is_collection = isinstance(value, _COLLECTION_TYPES)
    if not is_collection or depth > MAX_DEPTH or len(value) > MAX_ITEM_COUNT:
        return {"type": type(value).__name__}
    if isinstance(value, Mapping | pd.Series):
        pairs = list(value.items())
        return {
            "keys": [str(key) for key, _ in pairs],
            "values": [serialize_value(item, depth + 1) for _, item in pairs],
            "in_order": isinstance(value, pd.Series),
        }
    items = [serialize_value(item, depth + 1) for item in value]
    return sorted(items, key=repr) if isinstance(value, Set) else items


def serialize_expected_value(value: Any) -> SerializedValue:
    """Convert an author's answer to JSON data. `AnyOf` becomes {"any_of": its alternatives}."""
    if isinstance(value, AnyOf):
        return {"any_of": [serialize_expected_value(option) for option in value.options]}
    if isinstance(value, list | tuple):
        return [serialize_expected_value(item) for item in value]
    return serialize_value(value.tolist() if isinstance(value, pd.Series) else value)


def flatten_scalars(data: Any) -> list[Any]:
    """Return the scalars in a serialized value or argument, using the first of any alternatives.

    >>> flatten_scalars([1, {"any_of": [[2, 3], [3, 2]]}])
    [1, 2, 3]
    """
    match data:
        case {"any_of": [inner, *_]} | {"values": inner} | {"array": inner} | {"series": inner}:
            return flatten_scalars(inner)
        case {"frame": pairs} | {"dict": pairs}:
            return flatten_scalars([item for _, item in pairs])
        case list():
            return [scalar for item in data for scalar in flatten_scalars(item)]
    return [data]


def serialize_argument(value: Any) -> Any:
    """Convert a test input to JSON data from which `deserialize_argument` restores its type."""
    if isinstance(value, pd.DataFrame):
        columns = [[name, serialize_argument(column.to_numpy())] for name, column in value.items()]
        return {"frame": columns, "index": value.index.tolist()}
    if isinstance(value, pd.Series):
        return {"series": serialize_argument(value.to_numpy()), "index": value.index.tolist()}
    if isinstance(value, np.ndarray):
        items = serialize_value(value) if value.dtype == object else value.tolist()
        return {"array": items, "dtype": str(value.dtype)}
    if isinstance(value, dict):
        pairs = [[serialize_value(key), serialize_argument(item)] for key, item in value.items()]
        return {"dict": pairs}
    if isinstance(value, list | tuple):
        return [serialize_argument(item) for item in value]
    serialized = serialize_value(value)
    if isinstance(serialized, dict):
        raise TypeError(
            f"A test input has the unsupported type {type(value).__name__}. Use a number, string, "
            "list, dictionary, array, Series or DataFrame."
        )
    return serialized


def deserialize_argument(data: Any) -> Any:
    """Build a new object from `data`, so that no call can modify the next call's input.

    >>> deserialize_argument(serialize_argument(np.uint8([10, 26])))
    array([10, 26], dtype=uint8)
    """
    match data:
        case {"frame": pairs, "index": index}:
            columns = {name: deserialize_argument(column) for name, column in pairs}
            return pd.DataFrame(columns, index=index)
        case {"series": values, "index": index}:
            return pd.Series(deserialize_argument(values), index=index)
        case {"array": values, "dtype": dtype}:
            return np.array(values, dtype=dtype)
        case {"dict": pairs}:
            return {key: deserialize_argument(item) for key, item in pairs}
        case list():
            return [deserialize_argument(item) for item in data]
    return data


def deserialize_arguments(test_case: SerializedTestCase) -> list[Any]:
    """Return the positional arguments of `test_case`."""
    return [deserialize_argument(value) for value in test_case.values()]


def count_scalars(test_case: SerializedTestCase) -> int:
    return len(flatten_scalars(list(test_case.values())))
