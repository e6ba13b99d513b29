"""Time every estimator and metric beside scikit-learn, and check that the results agree.

python benchmarks/speed.py              everything, as Markdown tables
python benchmarks/speed.py SVM kNN      only the groups whose names start so
python benchmarks/speed.py --seed 7     other generated tables
"""

import argparse
import statistics
import time
import warnings
from typing import Any, NamedTuple

from cases import CASE_GROUPS, POOLED_GROUPS, BenchmarkCase
from threadpoolctl import threadpool_limits

MAX_REPETITIONS = 15


class Measurement(NamedTuple):
    helpers_seconds: float
    sklearn_seconds: float
    helpers_result: Any
    sklearn_result: Any


def measure_case(case: BenchmarkCase) -> Measurement:
    """Run the two implementations alternately for about a second, and keep the minimum times."""
    helpers_times = []
    sklearn_times = []
    start = time.perf_counter()
    for repetition in range(MAX_REPETITIONS):
        before = time.perf_counter()
        helpers_result = case.run_helpers()
        between = time.perf_counter()
        sklearn_result = case.run_sklearn()
        after = time.perf_counter()
        helpers_times.append(between - before)
        sklearn_times.append(after - between)
        # The first repetition includes warm-up, so repeat it unless it was very slow.
        time_limit_seconds = 4 if repetition == 0 else 1
        if after - start > time_limit_seconds:
            break
    return Measurement(min(helpers_times), min(sklearn_times), helpers_result, sklearn_result)


def format_summary_row(group_name: str, speedups: dict[str, float]) -> str:
    values = list(speedups.values())
    worst_case = min(speedups, key=lambda name: speedups[name])
    mean = statistics.geometric_mean(values)
    slower_count = sum(speedup < 1 for speedup in values)
    extremes = f"{speedups[worst_case]:.2f} ({worst_case}) | {max(values):.1f}"
    return f"| {group_name} | {len(values)} | {mean:.1f} | {slower_count} | {extremes} |"


def main(group_prefixes: list[str], seed: int, thread_count: int) -> int:
    warnings.simplefilter("ignore")
    summary_rows = []
    pooled_speedups = {}
    disagreement_count = 0
    prefixes = tuple(prefix.lower() for prefix in group_prefixes)
    for group, generate_cases in CASE_GROUPS.items():
        if prefixes and not group.lower().startswith(prefixes):
            continue
        print(f"\n| {group} | ours, ms | scikit-learn, ms | ratio | agree |\n|---|--:|--:|--:|---|")
        speedups = {}
        for case in generate_cases(seed):
            with threadpool_limits(thread_count):
                measurement = measure_case(case)
            speedup = measurement.sklearn_seconds / measurement.helpers_seconds
            speedups[case.name] = speedup
            agree = case.results_agree(measurement.helpers_result, measurement.sklearn_result)
            if not agree:
                disagreement_count += 1
            helpers_ms = 1000 * measurement.helpers_seconds
            sklearn_ms = 1000 * measurement.sklearn_seconds
            times = f"{helpers_ms:,.2f} | {sklearn_ms:,.2f} | {speedup:.2f}"
            print(f"| {case.name} | {times} | {'yes' if agree else 'NO'} |", flush=True)
        summary_rows.append(format_summary_row(group, speedups))
        if group in POOLED_GROUPS:
            pooled_speedups |= {f"{group}: {name}": speedup for name, speedup in speedups.items()}
    if not group_prefixes:
        summary_rows.append(format_summary_row("kNN to network together", pooled_speedups))
    print("\n| Work | Cases | Geometric mean | Under 1 | Worst | Best |\n|---|--:|--:|--:|---|--:|")
    print(*summary_rows, sep="\n")
    return 1 if disagreement_count else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("groups", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1, help="for both sides (default: 1)")
    arguments = parser.parse_args()
    raise SystemExit(main(arguments.groups, arguments.seed, arguments.threads))
