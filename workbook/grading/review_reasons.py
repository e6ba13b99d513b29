"""Detect answers whose automatic result is unreliable, so that a person must review them."""

import json
import re
import sys
from dataclasses import replace

from helpers.checking import (
    ExecutionFailure,
    ExecutionResult,
    ExerciseSpec,
    FailureReason,
    RaisedException,
    get_returned_values,
    is_labeled_mapping,
)
from helpers.exercises import Value
from workbook.grading.diagnosis import DiagnosedAnswer, format_first_value, has_returned_values
from workbook.grading.models import Submission
from workbook.grading.parsing import SubmittedHomework, SubmittedLab, SubmittedNotebook
from workbook.grading.sandbox.protocol import Report

# Code that raises one of these in the sandbox may have worked on the student's own computer.
_ENVIRONMENT_EXCEPTION_TYPES = ("FileNotFoundError", "ModuleNotFoundError", "URLError")


def record_homework_review_reason(
    submission: Submission, notebook: SubmittedHomework, answer: DiagnosedAnswer, spec: ExerciseSpec
) -> None:
    """Record in `submission` why the instructor must score `answer`, if there is a reason."""
    reason = _detect_multiple_guesses(notebook, answer)
    if not reason and answer.credit < 1:
        reason = (
            _append_code_from_text_cells(submission, notebook, answer)
            or _detect_environment_failure(submission, answer)
            or _detect_correct_values_in_mapping(answer, spec)
        )
    if reason:
        submission.review_reasons[answer.name] = reason


def record_lab_review_reason(
    submission: Submission, notebook: SubmittedLab, answer: DiagnosedAnswer
) -> None:
    """Record in `submission` why the feedback on `answer` may be unfair, if there is a reason."""
    if answer.credit >= 1:
        return
    reason = (
        _append_code_from_text_cells(submission, notebook, answer)
        or _detect_environment_failure(submission, answer)
        or _detect_outdated_prompt(submission, notebook, answer)
    )
    if reason:
        submission.review_reasons[answer.name] = reason


def detect_newer_python_syntax(content: bytes, report: Report) -> str | None:
    """Return a review reason if a cell cannot be parsed, in a notebook from a newer Python."""
    syntax_errors = [
        error
        for error in report.cell_errors
        if error
        and (error.reason is FailureReason.SYNTAX_ERROR or error.exception_type == "SyntaxError")
    ]
    if not syntax_errors:
        return None
    version = _read_python_version(content)
    if version is None or version <= sys.version_info[:2]:
        return None
    return (
        f"The notebook ran on Python {version[0]}.{version[1]}, and the grader's "
        f"{sys.version_info[0]}.{sys.version_info[1]} cannot parse one of its cells. "
        f"{syntax_errors[0].message[:300]}"
    )


def _read_python_version(content: bytes) -> tuple[int, int] | None:
    """Return the major and minor version that the notebook's kernel recorded, if any."""
    match json.loads(content.decode("utf-8-sig")):
        case {"metadata": {"language_info": {"version": str(version)}}}:
            if numbers := re.match(r"(\d{1,3})\.(\d{1,3})", version):
                return int(numbers[1]), int(numbers[2])
    return None


def _detect_multiple_guesses(notebook: SubmittedHomework, answer: DiagnosedAnswer) -> str | None:
    """Return a review reason if the credit comes from one of several literal values."""
    if not isinstance(answer.exercise, Value) or answer.credit <= answer.final_credit:
        return None
    if notebook.count_distinct_literals(answer.name) <= 1:
        return None
    return (
        f"It was {format_first_value(answer.results)} at its check, but "
        f"{format_first_value(answer.final_results)} at the end, and several values are typed in."
    )


def _append_code_from_text_cells(
    submission: Submission, notebook: SubmittedNotebook, answer: DiagnosedAnswer
) -> str | None:
    """Append such code to the recorded answer, and return a review reason if there is any."""
    code = notebook.extract_code_from_text_cells(answer.name)
    if not code:
        return None
    submission.answers[answer.name] = f"{submission.answers[answer.name]}\n\n{code}".strip()
    return "Code for it stands in a Markdown or Raw cell, which does not run."


def _detect_environment_failure(submission: Submission, answer: DiagnosedAnswer) -> str | None:
    """Return a review reason if the answer timed out, or needed something outside the sandbox."""
    if not submission.answers[answer.name]:
        return None
    # An answer with no value may depend on any cell that failed. A wrong value depends on none.
    cell_errors = (
        answer.section_errors if has_returned_values(answer.results) else answer.notebook_errors
    )
    for result in [*answer.results, *cell_errors]:
        if description := _describe_environment_failure(result):
            return f"It may have worked on the student's computer. {description.strip()[:300]}"
    return None


def _describe_environment_failure(result: ExecutionResult) -> str | None:
    """Return the message of `result`, or None unless the grading environment may be its cause."""
    match result:
        case RaisedException() if result.exception_type in _ENVIRONMENT_EXCEPTION_TYPES:
            return f"{result.exception_type} {result.message}"
        case ExecutionFailure() if result.exception_type in _ENVIRONMENT_EXCEPTION_TYPES:
            return result.message
        case ExecutionFailure(reason=FailureReason.TIMEOUT):
            return result.message
    return None


def _detect_outdated_prompt(
    submission: Submission, notebook: SubmittedLab, answer: DiagnosedAnswer
) -> str | None:
    """Return a review reason if a value answers a prompt whose numbers have since changed."""
    if answer.name in submission.values and notebook.has_different_prompt_numbers(answer.name):
        return "This copy sets the exercise with other numbers."
    return None


def _detect_correct_values_in_mapping(answer: DiagnosedAnswer, spec: ExerciseSpec) -> str | None:
    """Return a review reason if `answer` is a dictionary of the expected values."""
    values = get_returned_values(answer.results)
    if not values or not is_labeled_mapping(values[0]):
        return None
    unordered_comparator = replace(spec.comparator, ordered=False)
    if unordered_comparator.matches(values[0], spec.expected_values[0]):
        return "The numbers are right, in a dictionary. Check its labels."
    return None
