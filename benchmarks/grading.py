"""Grading throughput: `workbook grade` beside nbgrader, on the same answers to homework 2.

Both run in this Python's environment, which needs nbgrader as well as the course:

    uv venv --python 3.15 /tmp/nbgrader
    uv pip install --python /tmp/nbgrader --compile-bytecode -r requirements.txt nbgrader
    /tmp/nbgrader/bin/python benchmarks/grading.py

`--students 400 --only-ours` shows how time and memory grow.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import nbformat

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from classroom import make_homework_notebook, save_notebook  # noqa: E402

# nbgrader's kernel must be this Python, and both tools cache bytecode as they do for a user.
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "",
}
ANSWER_OVERRIDES = [
    {},
    {"distances_to": "def distances_to(rows, point, p):\n    return abs(rows - point).sum(axis=1)"},
    {"cv_mistakes": "cv_mistakes = [0, 20, 0, 10]"},
    {"knn_average": "def knn_average(:", "final_counts": "final_counts = ..."},
]


class ResourceUsage(NamedTuple):
    elapsed_seconds: float
    peak_megabytes: float  # of the process or its largest child


def measure_module_run(directory: Path, *module_arguments: str) -> ResourceUsage:
    """Run `python -m` with `module_arguments` in `directory`. Exit with its log on failure."""
    start = time.perf_counter()
    with (directory / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *module_arguments],
            cwd=directory,
            env=ENVIRONMENT,
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((directory / "log").read_text())
    return ResourceUsage(time.perf_counter() - start, usage.ru_maxrss / 1000)


def read_scores(csv_path: Path, student_column: str, score_column: str) -> dict[str, float]:
    with csv_path.open(encoding="utf-8-sig") as file:
        return {row[student_column]: float(row[score_column]) for row in csv.DictReader(file)}


def main(student_count: int, skip_nbgrader: bool, directory: Path) -> None:
    notebooks = {
        f"s{index}": make_homework_notebook(
            f"s{index}", **ANSWER_OVERRIDES[index % len(ANSWER_OVERRIDES)]
        )
        for index in range(student_count)
    }
    for student, notebook in notebooks.items():
        save_notebook(notebook, directory / "in" / f"{student}.ipynb")
    workbook_seconds, peak_megabytes = measure_module_run(
        directory, "workbook", "grade", "02", "in", "--out", "out"
    )
    print(
        f"workbook grade: {workbook_seconds:.1f} s for {student_count}, "
        f"peak {peak_megabytes:.0f} MB"
    )
    if skip_nbgrader:
        return
    measure_module_run(directory, "workbook", "handout", "02", "--out", "source/hw", "--nbgrader")
    measure_module_run(directory, "nbgrader", "generate_assignment", "hw")
    for student, notebook in notebooks.items():
        released = nbformat.read(directory / "release/hw/02_knn.ipynb", 4)
        source_by_cell_id = {cell.id: cell.source for cell in notebook.cells}
        for cell in released.cells:
            if cell.cell_type == "code":
                cell.source = source_by_cell_id.get(cell.id, cell.source)
        save_notebook(released, directory / "submitted" / student / "hw/02_knn.ipynb")
    nbgrader_seconds, _ = measure_module_run(directory, "nbgrader", "autograde", "hw")
    measure_module_run(directory, "nbgrader", "export")
    workbook_scores = read_scores(directory / "out/gradebook.csv", "student", "auto_score")
    scores_agree = workbook_scores == read_scores(directory / "grades.csv", "student_id", "score")
    speedup = nbgrader_seconds / workbook_seconds
    print(f"nbgrader: {nbgrader_seconds:.1f} s, so ours is {speedup:.1f} times as fast")
    print("The scores agree." if scores_agree else "THE SCORES DIFFER.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=40)
    parser.add_argument("--only-ours", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(arguments.students, arguments.only_ours, Path(temporary_directory))
