"""The shared style: a color-blind-safe palette, and a fixed color and marker per class."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import matplotlib as mpl
from cycler import cycler

# Okabe and Ito's palette, then three of Paul Tol's colors for data with many classes.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY_BLUE = "#56B4E9"
RED = "#D55E00"
NEAR_BLACK = "#222222"
GRAY = "#6B6B6B"
LIGHT_GRAY = "#DDDDDD"
COLORS = (
    BLUE,
    ORANGE,
    GREEN,
    PINK,
    SKY_BLUE,
    RED,
    "#F0E442",
    NEAR_BLACK,
    "#332288",
    "#999933",
    "#882255",
)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "<", ">", "p", "h")
LINE_STYLES = ("-", "--", "-.", ":")

# Classes that keep their palette index even when a figure shows only some of them.
# The positive class of a binary problem is always orange.
_FIXED_PALETTE_INDICES = {
    **dict.fromkeys(["Adelie", "no", "No", "benign", "ham", "good", "negative"], 0),
    **dict.fromkeys(["Chinstrap", "yes", "Yes", "malignant", "spam", "bad", "positive"], 1),
    "Gentoo": 2,
}
_UNIT_BY_SUFFIX = {"mm": "mm", "g": "g", "sqft": "sq ft", "usd": "US$", "eur": "€", "dm": "DM"}

mpl.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=COLORS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 13,
        "axes.axisbelow": True,
        "font.size": 12,
        "legend.frameon": False,
        "legend.handletextpad": 0.4,
        "lines.linewidth": 2,
    }
)


class ClassStyle(NamedTuple):
    color: str
    marker: str


def get_class_styles(labels: Iterable[Any]) -> dict[Any, ClassStyle]:
    """Return the color and marker of each distinct label, in sorted order.

    >>> get_class_styles(["Gentoo", "Adelie"])["Gentoo"]
    ClassStyle(color='#009E73', marker='s')
    """
    classes = sorted(set(labels))
    # If several labels have the same fixed index, the last one gets it.
    label_by_index = {
        _FIXED_PALETTE_INDICES[label]: label for label in classes if label in _FIXED_PALETTE_INDICES
    }
    index_by_label = {label: index for index, label in label_by_index.items()}
    unused_indices = (index for index in count() if index not in label_by_index)
    styles = {}
    for label in classes:
        index = index_by_label[label] if label in index_by_label else next(unused_indices)
        styles[label] = ClassStyle(COLORS[index % len(COLORS)], MARKERS[index % len(MARKERS)])
    return styles


def format_axis_label(column_name: object) -> str:
    """Convert a snake_case column name to words, with any unit suffix in parentheses.

    >>> format_axis_label("body_mass_g")
    'body mass (g)'
    """
    *words, suffix = str(column_name).split("_")
    if words and suffix in _UNIT_BY_SUFFIX:
        suffix = f"({_UNIT_BY_SUFFIX[suffix]})"
    return " ".join([*words, suffix])
