"""Choose the columns that can serve as features, without looking at the labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from helpers.datasets import Question
from helpers.datasets.date_parsing import ISO
from helpers.datasets.number_parsing import MISSING_MARKERS, UNIT_PATTERN, has_ambiguous_separator
from helpers.project.notes import Notes, counted, listed, require_columns
from helpers.project.preprocessing import MOST_CATEGORIES
from helpers.project.reading import Columns, Reading, folded, guess_reading

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$")
_NUMBER_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|number|code|phone|key|index)\.?$")


def check_columns(
    X: pd.DataFrame, keep: Sequence[str] = (), drop: Sequence[str] = ()
) -> tuple[Columns, Notes]:
    """How to read each usable column, and notes. `keep` and `drop` overrule the checks.

    >>> list(check_columns(pd.DataFrame({"size": [2.5, 4.0], "country": ["NZ", "NZ"]}))[0])
    ['size']
    """
    if isinstance(keep, str) or isinstance(drop, str):
        raise Question('keep and drop are lists of column names, as in drop = ["price"].')
    require_columns(X, [*keep, *drop])
    if both := [name for name in keep if name in drop]:
        raise Question(f"{listed(both)} is in both keep and drop. Take it out of one.")
    columns, left_out, remarks = {}, defaultdict(list), Notes()
    for name in X:
        reading = guess_reading(X[name])
        values = reading.read(X[name])
        reason = "as you asked" if name in drop else _flaw(str(name), reading, values, name in keep)
        if reason:
            left_out[reason].append(name)
        else:
            columns[name] = reading
            remarks.extend(f"{name!r} {remark}" for remark in _remarks(X[name], reading, values))
    notes = Notes(f"Left out {listed(names)}: {reason}." for reason, names in left_out.items())
    if not columns:
        advice = "Take a column out of drop, name one that varies in keep, or add one to the file."
        raise Question(" ".join(["No column is left to predict from.", *notes, advice]))
    return columns, Notes(notes + remarks)


def overview(X: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Each usable column's kind and share of gaps."""
    rows = {
        name: (reading.kind, 1 - len(_filled(reading.read(X[name]))) / len(X))
        for name, reading in columns.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["kind", "gaps"])


def _filled(values: pd.Series) -> pd.Series:
    return values[values.notna() & (values != "")]


def _flaw(name: str, reading: Reading, values: pd.Series, kept: bool) -> str | None:
    filled = _filled(values)
    if filled.empty:
        return "empty"
    if values.nunique(dropna=False) == 1:
        return "the same in every row"
    distinct = filled.nunique()
    if kept or distinct < 15 or reading.kind in ("date", "text"):
        return None
    if reading.kind == "number" and (filled % 1 != 0).any():
        return None
    named = _ID_NAME.search(name)
    if reading.kind == "number":
        # Prices can all differ too, but they leave holes where row numbers leave next to none.
        steps = np.diff(np.unique(filled))
        counts_up = steps.sum() < 1.2 * distinct * steps.min()
        unique = distinct > 0.9 * len(filled) and (counts_up or named or _NUMBER_NAME.search(name))
    else:
        unique = distinct > 0.8 * len(filled)
    if unique:
        return "looks like an identifier, which names a row and does not describe it"
    return "looks like an identifier that repeats" if named else None


def _may_be_serial_numbers(values: pd.Series) -> bool:
    """Long whole numbers that seldom repeat and are not rounded. Incomes can look the same."""
    filled = values.dropna()
    if len(filled) < 30 or (filled % 1 != 0).any() or filled.min() < 10_000:
        return False
    return filled.nunique() > 0.8 * len(filled) and (filled % 10 == 0).mean() < 0.5


def _riskiest(column: pd.Series, reading: Reading, values: pd.Series) -> tuple[str, float]:
    """The cell that was easiest to misread, and its value, for the learner to check."""
    rows = np.flatnonzero(values.notna())[:2000]
    cells = dict(zip(column.iloc[rows].astype(str), values.iloc[rows], strict=True))

    def risk(cell: str) -> tuple[bool, ...]:
        if reading.kind == "date":
            if reading.style == ISO:
                return ()
            day = pd.Timestamp(cells[cell], unit="D")
            return (day.day <= 12 and day.day != day.month,)
        odd_sign = cell.endswith("+") or (cells[cell] < 0 and not cell.startswith("-"))
        return has_ambiguous_separator(cell), odd_sign, "," in cell, "." in cell

    cell = max(cells, key=risk)
    return cell, cells[cell]


def _remarks(column: pd.Series, reading: Reading, values: pd.Series) -> Iterator[str]:
    if reading.kind == "text":
        yield "is free text, and becomes a 0/1 column for each word."
        return
    if reading.kind == "category":
        if (distinct := _filled(values).nunique()) > MOST_CATEGORIES:
            yield (
                f"has {distinct:,} categories. The {MOST_CATEGORIES} commonest get a column each, "
                "and the rest share one."
            )
        return
    if reading.kind == "number" and _may_be_serial_numbers(values):
        yield (
            f"has {values.nunique():,} different whole numbers in {values.count():,} rows. "
            "If they identify something, and do not measure it, add the column to drop."
        )
    if reading.kind == "date":
        cell, value = _riskiest(column, reading, values)
        day = pd.Timestamp(value, unit="D")
        yield (
            f"holds dates, and becomes a count of days: {cell!r} is read as "
            f"{day.day} {day.month_name()} {day.year}."
        )
    elif column.dtype.kind not in "biuf":
        cell, value = _riskiest(column, reading, values)
        yield f"is read as numbers: {cell!r} is {value:.10g}."
        signs = sorted(set(UNIT_PATTERN.findall(" ".join(folded(column).unique()))))
        if len(signs) > 1:
            yield f"mixes the units {listed(signs)}, and nothing converts them. Mend the file."
    lost = column[values.isna()]
    if len(lost := lost[~folded(lost).isin(MISSING_MARKERS)]):
        yield (
            f"has {counted(len(lost), 'cell')} with no usable {reading.kind}, "
            f"now treated as gaps: {listed(lost.unique(), 3)}."
        )
