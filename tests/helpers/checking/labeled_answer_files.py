"""Answers that a language model wrote from the questions alone, and labeled right or wrong.

`python tests/helpers/checking/labeled_answer_files.py FILE…` prints each answer with its feedback.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from answering import (  # noqa: E402
    compute_answer_feedback,
    get_variables_after_solution,
    run_cell_then_restore_namespace,
)

from helpers.checking import FeedbackStatus  # noqa: E402
from helpers.checking.repair import SEARCH_TIMEOUT_SECONDS  # noqa: E402


@dataclass(frozen=True)
class LabeledAnswer:
    notebook: str
    exercise_name: str
    expected_status: FeedbackStatus
    description: str
    source: str


def read_labeled_answers(path):
    notebook = path.stem.replace("homework_", "homework/")
    answers = []
    for entry in re.split(r"^#=== ", path.read_text(encoding="utf-8"), flags=re.M)[1:]:
        header, _, source = entry.partition("\n")
        name, label, description = (field.strip() for field in header.split("|", 2))
        answers.append(LabeledAnswer(notebook, name, FeedbackStatus(label), description, source))
    return answers


def compute_labeled_answer_feedback(answer, timeout_seconds, max_test_cases=None):
    namespace = get_variables_after_solution(answer.notebook, answer.exercise_name)
    with run_cell_then_restore_namespace(answer.source, namespace):
        return compute_answer_feedback(
            answer.notebook, answer.exercise_name, namespace, timeout_seconds, max_test_cases
        )


def print_feedback_for_labeled_answers(path):
    for answer in read_labeled_answers(path):
        feedback = compute_labeled_answer_feedback(answer, SEARCH_TIMEOUT_SECONDS)
        print(f"#=== {answer.exercise_name} | {answer.expected_status} | {answer.description}")
        print(f"{answer.source.strip()}\n--> {feedback}\n")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print_feedback_for_labeled_answers(Path(argument))
