"""The course's data sets, which `data/README.md` describes and credits, and your own files."""

import pandas as pd

from helpers.datasets.errors import Question
from helpers.datasets.reader import read_table
from helpers.locations import DATA

__all__ = ["Question", "load", "names", "read_table"]


def names() -> list[str]:
    """The names that `load` accepts."""
    return sorted(path.stem for path in DATA.glob("*.csv"))


def load(name: str) -> pd.DataFrame:
    """A fresh copy of one of the course's tables.

    >>> load("penguins").shape
    (344, 8)
    """
    if name not in names():
        raise ValueError(
            f"There is no data set called {name!r}. Choose from: {', '.join(names())}."
        )
    return pd.read_csv(DATA / f"{name}.csv", keep_default_na=False, na_values=[""])
