"""The course's figures. Each function returns a `Picture`, which shows itself at the end of a cell.

General figures are `plots.scatter(...)` and so on; a lesson's own are `plots.knn.vote(...)`.
"""

# Python 3.15 imports these on first use, since most of them import scikit-learn.
__lazy_modules__ = ["helpers.plots", "helpers.plots.general"]

import helpers.plots.style  # noqa: F401  (sets rcParams, for the learner's own figures too)
from helpers.plots import intro, knn, linear, metrics, naive_bayes, neural, project, svm, trees
from helpers.plots.general import bars, boundaries, curves, scatter

__all__ = [
    "bars",
    "boundaries",
    "curves",
    "intro",
    "knn",
    "linear",
    "metrics",
    "naive_bayes",
    "neural",
    "project",
    "scatter",
    "svm",
    "trees",
]
