"""The records that the launcher, the supervisor and the worker exchange, and their JSON form.

A job holds test inputs but no homework's expected outputs. Student code runs in the worker, so
the worker's messages and its report are untrusted, and are validated when they are parsed.

The standard `json` module does the encoding, because answers may hold NaN and infinity.
"""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import msgspec

from helpers.checking import (
    ExecutionFailure,
    ExecutionResult,
    FailureReason,
    Task,
    parse_result,
    parse_task,
    serialize_result,
)

READY_LINE = b"ready\n"  # the runner writes this before it executes any student code
DISK_FULL_EXIT_CODE = 74  # the runner could not write its output
UNREADABLE_ANSWER_MESSAGE = "This answer could not be read."


class ProtocolError(Exception):
    """Data from another process is not valid JSON, or does not match its record type."""


class Limits(msgspec.Struct, frozen=True):
    """Resource limits. A step is one top-level statement, or the evaluation of one answer."""

    step_timeout_seconds: float = 20
    max_memory_bytes: int = 2 * 10**9
    max_output_length: int = 10**7  # for each step
    max_disk_bytes: int = 10**8
    max_restarts: int = 20


class JobCell(msgspec.Struct, frozen=True):
    source: str
    answered_question: str = ""  # set if this is an answer cell


class _BaseJob(msgspec.Struct, frozen=True, tag=True):
    cells: list[JobCell]
    serialized_tasks: list[dict[str, Any]]  # the answers to evaluate, from `serialize_task`

    def parse_tasks(self) -> dict[str, Task]:
        """Return the tasks by name."""
        return {task.name: task for task in map(parse_task, self.serialized_tasks)}


class HomeworkJob(_BaseJob, frozen=True):
    student_id: str = ""
    provided_sources: list[str] = []  # the hand-out's own code cells


class LabJob(_BaseJob, frozen=True):
    reference_solutions: dict[str, str]  # the source of each function exercise's solution
    checks_source: str | None  # the checks file, if an exercise in it has an `observe` function


type Job = HomeworkJob | LabJob


class RunRequest(msgspec.Struct, frozen=True):
    """The runner's standard input."""

    job: Job
    limits: Limits
    is_sandboxed: bool


class Checkpoint(StrEnum):
    """A moment at which the answers are evaluated."""

    END = "end"  # after the last cell
    CHECK = "check"  # at the answer's last `check` call
    RETRY = "retry"  # after the cells that raised NameError were executed a second time


@dataclass(frozen=True)
class Evaluation:
    """An answer's results at one checkpoint: one for a variable, or one for each test case."""

    results: list[ExecutionResult]
    note: str = ""  # for the student, if reference solutions replaced functions that it calls


@dataclass(frozen=True)
class StudentParameters:
    """The ID and the parameters with which a homework notebook ran."""

    student_id: str
    values: dict[str, Any]


@dataclass(frozen=True)
class Report:
    """The outcome of a job."""

    evaluations: dict[Checkpoint, dict[str, Evaluation]]  # the inner keys are task names
    cell_errors: list[ExecutionFailure | None]  # the first error in each of the job's cells
    parameters: StudentParameters | None  # None if the notebook created no `Homework`
    has_timeout: bool = False  # whether any step timed out

    def get_evaluations(self, task_name: str) -> dict[Checkpoint, Evaluation]:
        """Return the evaluations of one task, in the order of `Checkpoint`."""
        return {
            checkpoint: self.evaluations[checkpoint][task_name]
            for checkpoint in Checkpoint
            if task_name in self.evaluations[checkpoint]
        }


class StepStarted(msgspec.Struct, frozen=True, tag=True):
    step_id: str


class LimitExceeded(msgspec.Struct, frozen=True, tag=True):
    reason: FailureReason


class JobFinished(msgspec.Struct, frozen=True, tag=True):
    report_json: str  # the supervisor forwards it, and the launcher parses it


type WorkerMessage = StepStarted | LimitExceeded | JobFinished


class _SerializedEvaluation(msgspec.Struct):
    results: list[Any]
    note: str


class _SerializedReport(msgspec.Struct):
    evaluations: dict[Checkpoint, dict[str, _SerializedEvaluation]]
    cell_errors: list[ExecutionFailure | None]
    parameters: StudentParameters | None
    has_timeout: bool = False


def encode_record(record: msgspec.Struct) -> bytes:
    return json.dumps(msgspec.to_builtins(record, enc_hook=_convert_to_builtin)).encode()


def parse_run_request(content: bytes) -> RunRequest:
    return _parse_record(content, RunRequest)


def parse_worker_message(content: bytes) -> WorkerMessage:
    """Raise ProtocolError if `content` is malformed."""
    return _parse_record(content, WorkerMessage)


def encode_report(report: Report) -> bytes:
    evaluations = {
        checkpoint: {name: _serialize_evaluation(item) for name, item in by_task.items()}
        for checkpoint, by_task in report.evaluations.items()
    }
    return encode_record(
        _SerializedReport(evaluations, report.cell_errors, report.parameters, report.has_timeout)
    )


def parse_report(content: bytes, job: Job) -> Report:
    """Raise ProtocolError if `content` is malformed, or does not cover all of `job`."""
    serialized: _SerializedReport = _parse_record(content, _SerializedReport)
    if set(serialized.evaluations) != set(Checkpoint):
        raise ProtocolError("The report lacks a checkpoint.")
    if set(serialized.evaluations[Checkpoint.END]) != set(job.parse_tasks()):
        raise ProtocolError("The report's task names differ from the job's.")
    if len(serialized.cell_errors) != len(job.cells):
        raise ProtocolError("The report's number of cells differs from the job's.")
    evaluations = {
        checkpoint: {name: _parse_evaluation(item) for name, item in by_task.items()}
        for checkpoint, by_task in serialized.evaluations.items()
    }
    return Report(
        evaluations, serialized.cell_errors, serialized.parameters, serialized.has_timeout
    )


def _convert_to_builtin(value: object) -> object:
    """Convert a subclass that `json` accepts and msgspec does not, such as `numpy.float64`."""
    return json.loads(json.dumps(value))


def _parse_record(content: bytes, record_type: Any) -> Any:
    try:
        return msgspec.convert(json.loads(content), record_type)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ProtocolError(f"Expected {record_type.__name__}: {error}") from error


def _serialize_evaluation(evaluation: Evaluation) -> _SerializedEvaluation:
    return _SerializedEvaluation(list(map(serialize_result, evaluation.results)), evaluation.note)


def _parse_evaluation(serialized: _SerializedEvaluation) -> Evaluation:
    """A malformed result fails its own answer only, not the whole report."""
    try:
        results = [parse_result(result) for result in serialized.results]
    except ValueError:
        results = []
    if not results:
        return Evaluation([ExecutionFailure(FailureReason.CRASH, UNREADABLE_ANSWER_MESSAGE)])
    return Evaluation(results, serialized.note)
