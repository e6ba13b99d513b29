"""The outcomes of evaluating an answer, or of calling it on one test case, and their JSON form."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, assert_never

# JSON data, as `serialization.serialize_value` returns it.
type SerializedValue = Any

MAX_INTEGER = 10**300  # still convertible to a float
_MAX_NESTING_DEPTH = 20


@dataclass(frozen=True)
class ReturnedValue:
    """A variable's value, or a function's return value."""

    value: SerializedValue
    observe_failed: bool = False  # the exercise's `observe` raised, so `value` is unprocessed


@dataclass(frozen=True)
class BlankAnswer:
    """The answer is, or returned, `...`."""


@dataclass(frozen=True)
class UndefinedAnswer:
    """No variable has the exercise's name."""


@dataclass(frozen=True)
class NotCallable:
    """The exercise requires a function, and the answer is not callable."""


@dataclass(frozen=True)
class SignatureMismatch:
    """The function does not accept the test cases' number of arguments."""


@dataclass(frozen=True)
class BlankDependency:
    """The answer called another of the learner's functions, which returned `...`."""

    function_name: str


@dataclass(frozen=True)
class ForbiddenCall:
    """The answer called a library that the exercise's `may_use` does not allow."""

    library: str


@dataclass(frozen=True)
class StepLimitExceeded:
    """The answer was stopped after it executed `step_limit` lines."""

    step_limit: int


@dataclass(frozen=True)
class RaisedException:
    """The answer raised an exception."""

    exception_type: str  # the class name, such as "NameError"
    message: str = ""
    source_line: str = ""  # the learner's line that raised it


class FailureReason(StrEnum):
    TIMEOUT = "timeout"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    CRASH = "crash"
    SYNTAX_ERROR = "syntax_error"
    EXCEPTION = "exception"


@dataclass(frozen=True)
class ExecutionFailure:
    """The grader could not finish a cell or an answer."""

    reason: FailureReason
    message: str  # for display only
    exception_type: str = ""  # the class name, if `reason` is EXCEPTION


type ExecutionResult = (
    ReturnedValue
    | BlankAnswer
    | UndefinedAnswer
    | NotCallable
    | SignatureMismatch
    | BlankDependency
    | ForbiddenCall
    | StepLimitExceeded
    | RaisedException
    | ExecutionFailure
)


def get_returned_values(results: Sequence[ExecutionResult]) -> list[SerializedValue] | None:
    """Return the value of each result, or None if any result is not a `ReturnedValue`."""
    values = [result.value for result in results if isinstance(result, ReturnedValue)]
    return values if len(values) == len(results) else None


def serialize_result(result: ExecutionResult) -> dict[str, Any]:
    """Return `result` as JSON data for `parse_result`."""
    match result:
        case ReturnedValue(value, observe_failed):
            return {"value": value, "observe_failed": True} if observe_failed else {"value": value}
        case BlankAnswer():
            return {"blank": True}
        case UndefinedAnswer():
            return {"undefined": True}
        case NotCallable():
            return {"not_callable": True}
        case SignatureMismatch():
            return {"signature_mismatch": True}
        case BlankDependency(function_name):
            return {"blank_dependency": function_name}
        case ForbiddenCall(library):
            return {"forbidden_call": library}
        case StepLimitExceeded(step_limit):
            return {"step_limit": step_limit}
        case RaisedException(exception_type, message, source_line):
            return {"error": exception_type, "message": message, "line": source_line}
        case ExecutionFailure(reason, message, exception_type):
            return {"failed": reason.value, "message": message, "exception_type": exception_type}
    assert_never(result)


def parse_result(data: object) -> ExecutionResult:
    """Convert untrusted JSON `data` to a result. Raise ValueError if it is malformed.

    >>> parse_result({"step_limit": 100})
    StepLimitExceeded(step_limit=100)
    """
    match data:
        case {"value": value, **other_fields} if _is_serialized_value(value):
            return ReturnedValue(value, observe_failed="observe_failed" in other_fields)
        case {"blank": True}:
            return BlankAnswer()
        case {"undefined": True}:
            return UndefinedAnswer()
        case {"not_callable": True}:
            return NotCallable()
        case {"signature_mismatch": True}:
            return SignatureMismatch()
        case {"blank_dependency": str(function_name)}:
            return BlankDependency(function_name)
        case {"forbidden_call": str(library)}:
            return ForbiddenCall(library)
        case {"step_limit": int(step_limit)}:
            return StepLimitExceeded(step_limit)
        case {"error": str(exception_type), "message": str(message), "line": str(source_line)}:
            return RaisedException(exception_type, message, source_line)
        case {"failed": str(reason), "message": str(message), "exception_type": str(type_name)}:
            return ExecutionFailure(FailureReason(reason), message, type_name)
    raise ValueError(f"data={reprlib.repr(data)} is not a serialized execution result.")


def _is_serialized_value(data: object, depth: int = 0) -> bool:
    """Return whether `data` has a structure that `serialize_value` can produce."""
    if depth > _MAX_NESTING_DEPTH:
        return False
    match data:
        case None | str() | float():
            return True
        case int():
            return abs(data) <= MAX_INTEGER
        case list():
            return all(_is_serialized_value(item, depth + 1) for item in data)
        case {"type": str(), **other_fields}:
            return not other_fields
        case {"keys": list(keys), "values": list(values), "in_order": bool(), **other_fields}:
            if other_fields or len(keys) != len(values):
                return False
            has_string_keys = all(isinstance(key, str) for key in keys)
            return has_string_keys and _is_serialized_value(values, depth)
    return False
