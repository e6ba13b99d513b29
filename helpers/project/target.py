"""Check that the target column holds classes, and tidy its labels."""

import numpy as np
import pandas as pd

from helpers.datasets import Question
from helpers.datasets.number_parsing import MISSING_MARKERS
from helpers.project.notes import Notes, counted, listed, require_columns
from helpers.project.reading import folded, guess_reading

FEWEST_ROWS = 8  # of a class: two to test on, and at least one for each of five folds
FEW_ROWS = 40  # leaves ten to test on
MOST_CLASSES = 40


def check_target(table: pd.DataFrame, target: str) -> tuple[pd.DataFrame, pd.Series, Notes]:
    """The features, the labels, and what was done to get them.

    >>> table = pd.DataFrame({"x": range(16), "kind": ["fig"] * 8 + ["pear"] * 7 + ["Pear "]})
    >>> check_target(table, "kind")[1].unique().tolist()
    ['fig', 'pear']
    """
    require_columns(table, [target])
    table, notes = table.reset_index(drop=True), Notes()
    y = table[target][folded(table[target]) != ""]
    if len(y) < len(table):
        notes.append(f"Left out {counted(len(table) - len(y), 'row')} with no label.")
    _refuse_amounts(y)
    if y.dtype.kind in "iuf" and (y % 1 == 0).all():
        y = y.astype("int64")
    else:
        y = _one_spelling(y.astype(str), notes)
    y = without_rare_classes(y, notes)
    counts = y.value_counts()
    if len(counts) > MOST_CLASSES:
        raise Question(
            f"{target!r} has {len(counts):,} classes, and the limit here is {MOST_CLASSES}. "
            "Merge related classes, or keep the commonest ones after reading the table:\n"
            "table = table[table[target].isin("
            f"table[target].value_counts().index[:{MOST_CLASSES}])]"
        )
    if few := counts.index[counts < FEW_ROWS].tolist():
        notes.append(f"Under {FEW_ROWS} rows, so expect shaky scores: class {listed(few)}.")
    if doubtful := [
        label for label in counts.index if str(label).lower() in MISSING_MARKERS - {"none"}
    ]:
        notes.append(f"Kept as a class: {listed(doubtful)}. If it means unknown, empty its cells.")
    return table.drop(columns=target).loc[y.index], y, notes


def without_rare_classes(y: pd.Series, notes: Notes) -> pd.Series:
    """The labels of the classes that are big enough to split. There must be two such classes."""
    counts = y.value_counts()
    if len(counts) < 2:
        found = f"only one class, {listed(counts.index)}" if len(counts) else "no labels"
        raise Question(f"{y.name!r} has {found}. A classifier needs rows of two classes or more.")
    rare = counts[counts < FEWEST_ROWS]
    if len(counts) - len(rare) < 2 or rare.sum() > len(y) / 2:
        raise Question(
            f"Too few rows to split: a class needs {FEWEST_ROWS}, and {y.name!r} has fewer of "
            f"{listed(rare.index)}. Collect more rows, merge classes, or choose another target."
        )
    if len(rare):
        notes.append(
            f"Left out {counted(rare.sum(), 'row')} of class {listed(rare.index)}: a class needs "
            f"{FEWEST_ROWS} rows to be split. The model will never predict it."
        )
    return y[~y.isin(rare.index)]


def bands(amounts: pd.Series) -> pd.Series:
    """Amounts as classes of about equal size: three, or two if one amount fills many rows.

    >>> bands(pd.Series(["8.90%", "12.5%", "4%"])).tolist()
    ['middle', 'high', 'low']
    """
    values = guess_reading(amounts).read(amounts)
    # Equal amounts share a band, and the largest must have a band above the last cut.
    highest_cut = values[values < values.max()].max()
    cuts = np.unique(values.quantile([1 / 3, 2 / 3], "lower").clip(upper=highest_cut))
    labels = ["low", "middle", "high"] if len(cuts) == 2 else ["low", "high"]
    classes = pd.cut(values, [-np.inf, *cuts, np.inf], labels=labels)
    return classes.astype("str").where(classes.notna())  # pandas 2 spells a gap as "nan"


def _refuse_amounts(y: pd.Series) -> None:
    reading = guess_reading(y)
    if reading.kind != "number":
        return
    values = reading.read(y).dropna()
    if values.nunique() > (MOST_CLASSES if (values % 1 == 0).all() else 12):
        raise Question(
            f"{y.name!r} holds {values.nunique():,} different numbers, so it is an amount and not "
            "a class. Predicting an amount is regression (lesson 2). To classify, choose another "
            "target, or cut the numbers into bands after reading the table:\n"
            "table[target] = project.target.bands(table[target])"
        )


def _one_spelling(y: pd.Series, notes: Notes) -> pd.Series:
    """Labels that differ only in case or spaces all take the commonest spelling."""
    spellings = y.value_counts().index.to_series()
    usual: dict[str, str] = {}
    for _, same in spellings.groupby(folded(spellings).str.replace(" ", "")):
        first, *others = same
        usual |= dict.fromkeys(same, first.strip())
        if others:
            notes.append(f"Read {listed(others)} as {first.strip()!r}: only case or spaces differ.")
    return y.map(usual)
