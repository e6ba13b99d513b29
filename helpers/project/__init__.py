"""From a table of your own to a tested classifier, in the steps of lesson 9."""

from helpers.project.columns import check_columns, overview
from helpers.project.comparing import compare
from helpers.project.leaks import check_leaks, scores_alone
from helpers.project.preprocessing import Preprocessor
from helpers.project.splitting import split
from helpers.project.target import check_target
from helpers.project.testing import final_test
from helpers.project.tuning import tune

__all__ = [
    "Preprocessor",
    "check_columns",
    "check_leaks",
    "check_target",
    "compare",
    "final_test",
    "overview",
    "scores_alone",
    "split",
    "tune",
]
