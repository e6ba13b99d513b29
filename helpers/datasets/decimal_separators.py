"""Determine each column's decimal separator, and convert its text to numbers."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from helpers.datasets.errors import Question
from helpers.datasets.number_parsing import (
    MISSING_MARKERS,
    UNIT_PATTERN,
    are_python_number_literals,
    group_by_decimal_separator,
    has_ambiguous_separator,
    is_numeric_string,
    normalize_number,
)

DecimalOption = str | Mapping[str, str] | None  # one for the file, or one for each named column
_IDENTIFIER_PATTERN = re.compile(r"0[0-9]+|[0-9]{19,}")  # a postal code or an ID: must stay text


class StoredNumber(str):
    """A cell that a workbook stores as a number, so that no decimal separator applies to it."""


class _NumericColumn:
    """A mostly numeric column, and what its own cells imply about its decimal separator."""

    def __init__(self, cells: pd.Series) -> None:
        self.cells = cells
        self.values = [value for value in dict.fromkeys(cells.tolist()) if not _is_missing(value)]
        self.is_python_notation = are_python_number_literals(self.values)
        text_values: Iterable[str] = (
            value for value in self.values if not isinstance(value, StoredNumber)
        )
        if self.is_python_notation:
            text_values = _take_decimals_until_unambiguous(text_values)
        texts = group_by_decimal_separator(text_values)
        self.has_text = bool(texts[""])
        if texts["."] and texts[","] and not self.has_text:
            raise Question(
                f"Column {cells.name!r} mixes decimal separators: it has both "
                f"{texts['.'][0]} and {texts[','][0]}.",
                "Fix it in the file.",
            )
        self.detected_separator: str | None = None
        self.ambiguous_value: str | None = None
        if texts["."] or texts[","]:
            self.detected_separator = "," if len(texts[","]) > len(texts["."]) else "."
        else:
            self.ambiguous_value = next(filter(has_ambiguous_separator, texts[".,"]), None)

    def convert_to_numbers_or_text(self, decimal_separator: str) -> pd.Series:
        """Return the column as numbers, or as text if it holds words, identifiers or units."""
        if self.is_python_notation and decimal_separator == ".":
            literals = self.values
        elif self.has_text or self._has_identifiers_or_units():
            if decimal_separator == ".":
                return _to_text_column(self.cells)
            return _to_text_column(self._replace_decimal_commas())
        else:
            literals = [_to_python_literal(value, decimal_separator) for value in self.values]
        fits_int64 = not re.search(r"[^-+0-9 ]|[0-9]{19}", " ".join(literals))
        numbers = np.array(literals, dtype=np.int64 if fits_int64 else np.float64)
        return self.cells.map(pd.Series(numbers, pd.Index(self.values, dtype=object)))

    def _has_identifiers_or_units(self) -> bool:
        return any(
            _IDENTIFIER_PATTERN.fullmatch(value) or UNIT_PATTERN.search(value)
            for value in self.values
        )

    def _replace_decimal_commas(self) -> pd.Series:
        """Rewrite 1.200,5 € as 1200.5 €, since later parsers do not know the separator."""
        comma_to_point = str.maketrans(",", ".", ".")
        replacements = {
            value: value.translate(comma_to_point)
            for value in self.values
            if not isinstance(value, StoredNumber) and normalize_number(value, ",")
        }
        return self.cells.map(lambda cell: replacements.get(cell, cell))


def convert_column_types(
    table: pd.DataFrame, decimal: DecimalOption, delimiter: str | None
) -> pd.DataFrame:
    """Convert wholly numeric columns to numbers, and the rest to text. Empty cells become NaN."""
    requested = _resolve_decimal_option_by_column(decimal, table)
    numeric_columns = {
        name: _NumericColumn(table[name]) for name in table if _is_mostly_numeric(table[name])
    }
    detected = {
        column.detected_separator
        for column in numeric_columns.values()
        if column.detected_separator
    }
    separators = {
        name: column.detected_separator
        or requested.get(name)
        or _infer_decimal_separator(column.ambiguous_value, detected, delimiter)
        for name, column in numeric_columns.items()
    }
    if ambiguous_names := [name for name, separator in separators.items() if separator is None]:
        raise _build_ambiguity_error(ambiguous_names, numeric_columns, requested)
    converted = {}
    for name in table:
        if separator := separators.get(name):
            converted[name] = numeric_columns[name].convert_to_numbers_or_text(separator)
        else:
            converted[name] = _to_text_column(table[name])
    return pd.DataFrame(converted)


def _resolve_decimal_option_by_column(
    decimal: DecimalOption, table: pd.DataFrame
) -> Mapping[str, str | None]:
    """Return the decimal separator that `decimal` requests, by column name."""
    requested = dict(decimal) if isinstance(decimal, Mapping) else dict.fromkeys(table, decimal)
    for name, separator in requested.items():
        if separator not in (None, ".", ","):
            raise Question(
                f"A decimal separator cannot be {separator!r}.", 'Pass decimal="." or decimal=",".'
            )
        if name not in table:
            raise Question(
                f"decimal names {name!r}, which is not a column.", f"Use one of {list(table)}."
            )
    return requested


def _infer_decimal_separator(
    ambiguous_value: str | None, detected_separators: set[str], delimiter: str | None
) -> str | None:
    """Infer a column's separator from the other columns and the delimiter, or return None."""
    if ambiguous_value is None:
        return "."
    if delimiter == ";":  # saved by a spreadsheet, which writes every column alike
        return next(iter(detected_separators)) if len(detected_separators) == 1 else None
    # Money seldom has three decimals.
    is_money = UNIT_PATTERN.search(ambiguous_value) and "%" not in ambiguous_value
    if "," in ambiguous_value or is_money:
        return None
    if delimiter == "," or "," not in detected_separators:
        return "."
    return None


def _build_ambiguity_error(
    ambiguous_names: list[str],
    columns: dict[str, _NumericColumn],
    requested: Mapping[str, str | None],
) -> Question:
    """Return an error that offers a `decimal` argument for each possible separator."""
    # A separator for the whole file must not change a column that the error is not about.
    needs_mapping = any(
        column.ambiguous_value and name not in ambiguous_names for name, column in columns.items()
    )
    already_requested = {name: separator for name, separator in requested.items() if separator}
    example = str(columns[ambiguous_names[0]].ambiguous_value)
    choices = []
    for separator in ",.":
        argument: DecimalOption = separator
        if needs_mapping:
            argument = already_requested | dict.fromkeys(ambiguous_names, separator)
        value = normalize_number(example, separator)
        choices.append(f"decimal={json.dumps(argument, ensure_ascii=False)} if it is {value}")
    return Question(
        f"In column {ambiguous_names[0]!r}, {example} could have decimals or thousands.",
        f"Pass {', or '.join(choices)}.",
    )


def _to_python_literal(value: str, decimal_separator: str) -> str:
    if isinstance(value, StoredNumber):
        return value
    return normalize_number(value, decimal_separator) or "nan"


def _take_decimals_until_unambiguous(python_literals: Iterable[str]) -> Iterator[str]:
    """Yield literals with a point, up to one such as 0.5 that determines the separator."""
    for text in python_literals:
        if "." in text:
            yield text
            if not has_ambiguous_separator(text):
                return


def _is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_MARKERS


def _is_mostly_numeric(cells: pd.Series) -> bool:
    sample = [cell for cell in cells.iloc[:: len(cells) // 200 + 1] if not _is_missing(cell)]
    if len(sample) < 50:  # a short column, or one that is nearly all missing
        sample = [cell for cell in cells if not _is_missing(cell)]
    return sum(map(is_numeric_string, sample)) > len(sample) / 2


def _to_text_column(cells: pd.Series) -> pd.Series:
    return cells.map(str).astype("str").where(~cells.isin(["", "#N/A"]))
