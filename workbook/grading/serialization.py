"""Convert grading records to and from the JSON documents that `store` reads and writes.

The field names of the `_Stored…` structs are the keys of format 4. Changing one changes the format.
Deserializing raises `ValueError` for a document that does not match them.
"""

from typing import Any

import msgspec

from helpers.checking.feedback import Feedback, FeedbackStatus
from workbook.grading.models import (
    AssignmentMetadata,
    Exclusion,
    FileProblem,
    HomeworkMetadata,
    IdentityProblem,
    LabMetadata,
    Problem,
    Submission,
)
from workbook.grading.state import DEFAULT_TIMEOUT_SECONDS, GradingState

type _Number = int | float  # `float` alone would rewrite a stored 2 as 2.0

_PROBLEMS: list[Problem] = [*FileProblem, *IdentityProblem, *Exclusion]
_PROBLEM_BY_STATUS = {problem.value: problem for problem in _PROBLEMS}


class _StoredFeedback(msgspec.Struct):
    status: FeedbackStatus
    message: str
    detail: str = ""
    mistakes: tuple[str, ...] = ()
    slips: tuple[str, ...] = ()


class _StoredSubmission(msgspec.Struct):
    id: str
    file: str
    batch: int
    late: bool
    kept: str
    student: str
    problem: str
    explanation: str
    mine: dict[str, Any]
    answers: dict[str, str]
    values: dict[str, str]
    scores: dict[str, _Number]
    doubts: dict[str, str]
    feedback: dict[str, _StoredFeedback]


class _StoredMetadata(msgspec.Struct):
    name: str
    title: str
    path: str
    text: str
    points: dict[str, _Number]
    prompts: dict[str, str]
    solutions: dict[str, str]
    rubrics: dict[str, dict[str, _Number]]
    advice: dict[str, dict[str, str]]
    lab: bool


class _StoredState(msgspec.Struct):
    outline: _StoredMetadata
    works: dict[str, _StoredSubmission]
    roster_table: list[list[str]] = []
    expected: list[str] = []
    column: str = ""
    out_of: _Number | None = None
    seconds: _Number = DEFAULT_TIMEOUT_SECONDS


def serialize_state(state: GradingState) -> dict[str, Any]:
    stored = _StoredState(
        outline=_serialize_metadata(state.metadata),
        works={key: _serialize_submission(value) for key, value in state.submissions.items()},
        roster_table=state.roster_table,
        expected=state.expected_student_ids,
        column=state.lms_column,
        out_of=state.lms_max_score,
        seconds=state.timeout_seconds,
    )
    document: dict[str, Any] = msgspec.to_builtins(stored)
    return document


def deserialize_state(document: object) -> GradingState:
    stored = msgspec.convert(document, _StoredState)
    return GradingState(
        metadata=_deserialize_metadata(stored.outline),
        submissions={key: _deserialize_submission(value) for key, value in stored.works.items()},
        roster_table=stored.roster_table,
        expected_student_ids=stored.expected,
        lms_column=stored.column,
        lms_max_score=stored.out_of,
        timeout_seconds=stored.seconds,
    )


def deserialize_problem(status: str) -> Problem | None:
    """Return the problem that has this public status string, or None for an empty string."""
    if not status:
        return None
    if status not in _PROBLEM_BY_STATUS:
        raise ValueError(f"status={status!r} is not one of {list(_PROBLEM_BY_STATUS)}.")
    return _PROBLEM_BY_STATUS[status]


def _serialize_metadata(metadata: AssignmentMetadata) -> _StoredMetadata:
    return _StoredMetadata(
        name=metadata.name,
        title=metadata.title,
        path=metadata.private_path,
        text=metadata.handout_text,
        points=metadata.points,
        prompts=metadata.prompts,
        solutions=metadata.solutions,
        rubrics=metadata.rubrics,
        advice=metadata.mistake_messages,
        lab=isinstance(metadata, LabMetadata),
    )


def _deserialize_metadata(stored: _StoredMetadata) -> AssignmentMetadata:
    metadata_class = LabMetadata if stored.lab else HomeworkMetadata
    return metadata_class(
        name=stored.name,
        title=stored.title,
        private_path=stored.path,
        handout_text=stored.text,
        points=stored.points,
        prompts=stored.prompts,
        solutions=stored.solutions,
        rubrics=stored.rubrics,
        mistake_messages=stored.advice,
    )


def _serialize_submission(submission: Submission) -> _StoredSubmission:
    return _StoredSubmission(
        id=submission.id,
        file=submission.filename,
        batch=submission.batch,
        late=submission.is_late,
        kept=submission.stored_path,
        student=submission.student_id,
        problem=submission.problem or "",
        explanation=submission.explanation,
        mine=submission.parameters,
        answers=submission.answers,
        values=submission.values,
        scores=submission.auto_scores,
        doubts=submission.review_reasons,
        feedback={key: _serialize_feedback(value) for key, value in submission.feedback.items()},
    )


def _deserialize_submission(stored: _StoredSubmission) -> Submission:
    return Submission(
        id=stored.id,
        filename=stored.file,
        batch=stored.batch,
        is_late=stored.late,
        stored_path=stored.kept,
        student_id=stored.student,
        problem=deserialize_problem(stored.problem),
        explanation=stored.explanation,
        parameters=stored.mine,
        answers=stored.answers,
        values=stored.values,
        auto_scores=stored.scores,
        review_reasons=stored.doubts,
        feedback={key: _deserialize_feedback(value) for key, value in stored.feedback.items()},
    )


def _serialize_feedback(feedback: Feedback) -> _StoredFeedback:
    return _StoredFeedback(
        feedback.status, feedback.message, feedback.detail, feedback.mistakes, feedback.faulty_lines
    )


def _deserialize_feedback(stored: _StoredFeedback) -> Feedback:
    return Feedback(stored.status, stored.message, stored.detail, stored.mistakes, stored.slips)
