"""Format test inputs, results and variables for a learner."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from helpers.checking.serialization import serialize_value


def format_value(value: Any, max_length: int = 700) -> str:
    """Format a serialized value or argument, truncated to about `max_length` characters.

    >>> format_value([2 / 3, "a", -0.0])
    "[0.666667, 'a', 0]"
    """
    match value:
        case float():
            text = f"{value:z.12g}" if abs(value) >= 1e5 else f"{value:z.6g}"
        case list():
            items = [format_value(item, max_length) for item in value[:max_length]]
            text = "[" + ", ".join(items) + "]"
        case {"values": values, "in_order": True}:
            text = format_value(values, max_length)
        case {"keys": list(keys), "values": list(values)}:
            text = format_value({"dict": list(zip(keys, values, strict=False))}, max_length)
        case {"dict": pairs}:
            items = [f"{key!r}: {format_value(item, max_length)}" for key, item in pairs]
            text = "{" + ", ".join(items) + "}"
        case {"array": values, "dtype": dtype}:
            dtype_argument = ", dtype=np.uint8" if dtype == "uint8" else ""
            text = f"np.array({format_value(values, max_length)}{dtype_argument})"
        case {"series": {"array": values}, "index": index}:
            text = f"pd.Series({format_value(values, max_length)}{_format_index_argument(index)})"
        case {"frame": columns, "index": index}:
            table = {"dict": [(name, column["array"]) for name, column in columns]}
            text = f"pd.DataFrame({format_value(table, max_length)}{_format_index_argument(index)})"
        case {"any_of": options}:
            texts = [format_value(option, max_length) for option in options]
            text = " or ".join(dict.fromkeys(texts))
        case {"type": type_name}:
            text = f"<{type_name}>"
        case _:
            text = repr(value)
    if len(text) <= max_length:
        return text
    return text[:max_length].rsplit(" ", 1)[0] + " …"


def format_variables(variables: Mapping[str, Any]) -> list[str]:
    """Return a line for each variable whose value can be serialized.

    >>> format_variables({"differences": np.array([3, 4]), "helper": len})
    ['differences = [3, 4]   shape (2,)']
    """
    lines = []
    for name, value in variables.items():
        serialized = serialize_value(value)
        if isinstance(serialized, dict) and "type" in serialized:
            continue
        line = f"{name} = {format_value(serialized, 160)}"
        if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
            line += f"   shape {value.shape}"
        lines.append(line)
    return lines


def capitalize_first_letter(text: str) -> str:
    return text[:1].upper() + text[1:]


def _format_index_argument(index: list[Any]) -> str:
    return "" if index == list(range(len(index))) else f", index={format_value(index)}"
