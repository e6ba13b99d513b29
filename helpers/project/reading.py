"""Decide whether a column holds numbers, dates, categories or text, and read it as such."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from helpers.datasets.date_parsing import ISO, detect_date_order, parse_epoch_days
from helpers.datasets.number_parsing import (
    MISSING_MARKERS,
    group_by_decimal_separator,
    is_numeric_string,
    parse_number,
)

MOSTLY = 0.8  # the share of filled cells that must be numbers, or dates
FEW_VALUES = 20  # so few that each can be a category


@dataclass(frozen=True)
class Reading:
    """How to read one column. New rows are read the same way."""

    kind: Literal["number", "date", "category", "text"]
    style: str = "."  # the decimal mark, or the order of a date's parts

    def read(self, column: pd.Series) -> pd.Series:
        """Floats with NaN for gaps (dates as days since 1970), or lowercase text with "" for gaps.

        >>> Reading("number").read(pd.Series(["$1,200.50", "12%", "ask"])).tolist()
        [1200.5, 12.0, nan]
        """
        if self.kind in ("category", "text"):
            return folded(column)
        if self.kind == "number" and column.dtype.kind in "biuf":
            values = column.astype(float)
        else:
            codes, texts = pd.factorize(folded(column))
            if self.kind == "date":
                parsed = parse_epoch_days(pd.Series(texts, dtype=object), self.style).tolist()
            else:  # an age of "90+" is nearer to 90 than to a gap
                parsed = [parse_number(text.removesuffix("+"), self.style) for text in texts]
            values = pd.Series(np.array(parsed, dtype=float)[codes], column.index, name=column.name)
        return values.where(np.isfinite(values))


Columns = dict[str, Reading]


def folded(column: pd.Series) -> pd.Series:
    """Cells as text without capitals or spare spaces. A gap is the empty string."""
    codes, values = pd.factorize(column)
    if column.dtype.kind == "f":  # one gap turns a column of codes such as 12 into 12.0
        values = [str(value).removesuffix(".0") for value in values]
    tidy = [" ".join(str(value).casefold().split()) for value in values]
    return pd.Series(np.array([*tidy, ""], dtype=object)[codes], column.index, dtype=object)


def guess_reading(column: pd.Series) -> Reading:
    """The reading that suits most of a column's cells. It never looks at the labels."""
    if column.dtype.kind in "biuf":
        return Reading("number")
    filled = folded(column).reset_index(drop=True)
    filled = filled[~filled.isin(MISSING_MARKERS)]
    if filled.empty:
        return Reading("category")
    sample = filled.sample(min(len(filled), 500), random_state=0)
    if sample.str.fullmatch(r"0\d+").any() and sample.str.isdigit().mean() >= MOSTLY:
        return Reading("category")  # postal codes and the like
    if sample.map(is_numeric_string).mean() >= MOSTLY:
        values = filled.unique()
        texts = group_by_decimal_separator(values if len(values) <= len(sample) else sample)
        if not texts["."] and not texts[","]:  # one row may be all that shows the mark
            texts = group_by_decimal_separator(values)
        if len(values) <= FEW_VALUES and any(map(str.isdigit, "".join(texts[""]))):
            return Reading("category")  # 0, 1, 2 and "3+", which no number stands for
        return Reading("number", "," if len(texts[","]) > len(texts["."]) else ".")
    if sample.str.contains(r"\d.*[-/. ].*\d").mean() >= MOSTLY:
        if parse_epoch_days(sample, ISO).notna().mean() >= MOSTLY:
            return Reading("date", ISO)
        if parse_epoch_days(sample, detect_date_order(sample)).notna().mean() >= MOSTLY:
            return Reading(
                "date", detect_date_order(filled)
            )  # one row may be all that shows the order
    varied = sample.nunique() > min(50, len(sample) / 2)
    wordy = sample.str.count(" ").mean() >= 2 and sample.str.contains(r"[^\W\d]").mean() > 0.5
    return Reading("text" if varied and wordy else "category")
