"""Latencies that a learner sees: start-up, each notebook, and each model on 10× the data."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from shutil import copy
from typing import Any, NamedTuple

from cases import load_train_test_split

from helpers import ensembles, knn, linear, naive_bayes, neural, svm, trees
from workbook.authoring import refresh_notebook
from workbook.files import list_homework_paths, list_lesson_paths

MODELS = [
    knn.KNNClassifier(),
    svm.SVMClassifier(),
    naive_bayes.GaussianNB(),
    linear.LDA(),
    linear.LogisticRegression(),
    trees.DecisionTree(),
    ensembles.RandomForest(20, random_state=0),
    ensembles.BoostedTrees(),
    neural.NeuralNetwork(max_iter=30, random_state=0),
]


def measure_seconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def fit_and_predict(model: Any, dataset_name: str) -> None:
    X_train, X_test, y_train, _ = load_train_test_split(dataset_name, 0)
    model.fit(X_train, y_train).predict(X_test)


class TimeAndMemory(NamedTuple):
    seconds: float
    peak_bytes: int


def measure_fit_and_predict(model: Any, dataset_name: str) -> TimeAndMemory:
    load_train_test_split(dataset_name, 0)  # fills the cache, so that loading is not timed
    elapsed = measure_seconds(fit_and_predict, model, dataset_name)
    tracemalloc.start()  # in a second run, since tracing is slow
    fit_and_predict(model, dataset_name)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return TimeAndMemory(elapsed, peak_bytes)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Waiting for | Seconds |\n|---|--:|")
    for name, arguments in {
        "import helpers": ["-c", "import helpers"],
        "from helpers import knn, plots": ["-c", "from helpers import knn, plots"],
        "workbook --help": ["-m", "workbook", "--help"],
    }.items():
        command = [sys.executable, *arguments]
        min_seconds = min(
            measure_seconds(subprocess.run, command, capture_output=True) for _ in range(3)
        )
        print(f"| `{name}` | {min_seconds:.2f} |")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for path in list_lesson_paths() + list_homework_paths():
            elapsed = measure_seconds(refresh_notebook, Path(copy(path, temporary_directory)))
            print(f"| {path.parent.name}/{path.stem} | {elapsed:.1f} |", flush=True)
    print("\n| Fit and predict | 5,000 × 30 | 50,000 × 30 |\n|---|--:|--:|")
    for model in MODELS:
        costs = [measure_fit_and_predict(model, name) for name in ("5000x30", "50000x30")]
        cells = " | ".join(
            f"{cost.seconds:.3f} s, {cost.peak_bytes / 1e6:.0f} MB" for cost in costs
        )
        print(f"| `{type(model).__name__}` | {cells} |", flush=True)
