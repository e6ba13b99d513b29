"""Measure the first check of each function exercise, with a right answer and with a wrong one.

No mutation can fix the wrong answer, so fault localization runs until it ends or times out.
"""

import ast
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answering import (  # noqa: E402
    NOTEBOOK_NAMES,
    get_variables_after_solution,
    load_exercises,
    run_cell_then_restore_namespace,
)

from helpers.checking import FeedbackStatus, Lab  # noqa: E402
from helpers.checking.isolation import suppress_output_and_seed_rngs  # noqa: E402
from helpers.checking.repair import get_function_source  # noqa: E402
from helpers.exercises import Function  # noqa: E402
from helpers.homework import Homework  # noqa: E402


def time_first_check(
    notebook_name: str, exercise_name: str, namespace: dict, expected_status: FeedbackStatus
) -> float:
    directory, _, stem = notebook_name.rpartition("/")
    with suppress_output_and_seed_rngs():
        checker = Homework(stem, "") if directory else Lab(stem)
    start = time.perf_counter()
    feedback = checker.evaluate_answer(exercise_name, namespace)
    seconds = time.perf_counter() - start
    assert feedback.status is expected_status, exercise_name
    return seconds


def make_source_return_empty_strings(source: str) -> str:
    """Return `source` with each return value computed and then replaced by an empty string."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Return) and node.value:
            node.value = ast.parse(f"repr(type({ast.unparse(node.value)}))[:0]", mode="eval").body
    return ast.unparse(tree)


def main() -> None:
    right_seconds = []
    wrong_seconds = []
    for notebook in sys.argv[1:] or NOTEBOOK_NAMES:
        for name, exercise in load_exercises(notebook).items():
            if not isinstance(exercise, Function):
                continue
            namespace = get_variables_after_solution(notebook, name)
            right_seconds.append(time_first_check(notebook, name, namespace, FeedbackStatus.RIGHT))
            source = get_function_source(namespace[name]).normalized_source
            with run_cell_then_restore_namespace(
                make_source_return_empty_strings(source), namespace
            ):
                seconds = time_first_check(notebook, name, namespace, FeedbackStatus.WRONG)
            wrong_seconds.append(seconds)
            print(f"{notebook:<32}{name:<24}{right_seconds[-1]:6.2f} s{wrong_seconds[-1]:6.2f} s")
    for label, durations in (("right", right_seconds), ("wrong", wrong_seconds)):
        print(f"{label}: median {statistics.median(durations):.2f} s, worst {max(durations):.2f} s")


if __name__ == "__main__":
    main()
