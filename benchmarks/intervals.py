"""Coverage of lesson 9's 95% confidence interval against 20,000 new rows, by kind of table."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers/project"))

from worlds import KINDS, interval_and_fresh_accuracy  # noqa: E402

from helpers.datasets import Question  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, nargs=2, default=[300, 320], metavar=("FROM", "TO"))
parser.add_argument("kinds", nargs="*", default=KINDS)
args = parser.parse_args()
for kind in args.kinds:
    is_covered = []
    widths = []
    refused_count = 0
    for seed in range(*args.seeds):
        try:
            (lower, upper), true_accuracy = interval_and_fresh_accuracy(kind, seed)
        except Question:
            refused_count += 1
            continue
        is_covered.append(lower <= true_accuracy <= upper)
        widths.append(upper - lower)
    summary = f"{sum(is_covered)} of {len(is_covered)} hold, median width {np.median(widths):.2f}"
    print(f"{kind:<18}{summary}, {refused_count} refused", flush=True)
