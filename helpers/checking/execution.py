"""Run a learner's answer and return its results. `diagnosis.py` compares them with the spec."""

import inspect
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from helpers.checking.isolation import copy_with_isolated_globals, suppress_output_and_seed_rngs
from helpers.checking.results import (
    BlankAnswer,
    BlankDependency,
    ExecutionResult,
    ForbiddenCall,
    NotCallable,
    RaisedException,
    ReturnedValue,
    SignatureMismatch,
    StepLimitExceeded,
    UndefinedAnswer,
)
from helpers.checking.serialization import (
    SerializedTestCase,
    count_scalars,
    deserialize_arguments,
    serialize_value,
)
from helpers.checking.tasks import Task, ValueTask
from helpers.checking.tracing import ExecutionLimitError, Tracer

# An exercise's `observe`, which maps (result, *arguments) to the value to compare.
type ObserveFunction = Callable[..., Any]

MAX_MESSAGE_LENGTH = 300
MAX_SOURCE_LINE_LENGTH = 200


def run_test_cases(
    task: Task, namespace: Mapping[str, Any], observe: ObserveFunction | None = None
) -> list[ExecutionResult]:
    """Return a result for each test case, or one result for a value or an unusable function."""
    if task.name not in namespace:
        return [UndefinedAnswer()]
    answer = namespace[task.name]
    if answer is ... or isinstance(task, ValueTask):
        return [make_returned_or_blank_result(answer)]
    if not callable(answer):
        return [NotCallable()]
    if not _accepts_argument_count(answer, len(task.test_cases[0])):
        return [SignatureMismatch()]
    results: list[ExecutionResult] = []
    function = copy_with_isolated_globals(answer)
    with suppress_output_and_seed_rngs():
        for test_case in task.test_cases:
            if results and _hit_step_or_recursion_limit(results[-1]):  # too slow to repeat
                results.append(results[-1])
            else:
                tracer = Tracer(function, task.may_use, compute_step_limit(test_case))
                results.append(run_test_case(tracer, test_case, observe))
    return results


def run_test_case(
    tracer: Tracer, test_case: SerializedTestCase, observe: ObserveFunction | None = None
) -> ExecutionResult:
    """Call the function of a new `tracer` on `test_case`."""
    try:
        value = tracer.call_function(deserialize_arguments(test_case))
    except ExecutionLimitError:
        return StepLimitExceeded(tracer.step_limit)
    except (Exception, SystemExit) as error:
        if tracer.blank_dependency:
            return BlankDependency(tracer.blank_dependency)
        return describe_exception(error, tracer.learner_globals)
    if tracer.blank_dependency:
        return BlankDependency(tracer.blank_dependency)
    if tracer.forbidden_library:
        return ForbiddenCall(tracer.forbidden_library)
    if observe and value is not None and value is not ...:
        try:
            return make_returned_or_blank_result(observe(value, *deserialize_arguments(test_case)))
        except Exception:  # `value` has the wrong shape
            return ReturnedValue(serialize_value(value), observe_failed=True)
    return make_returned_or_blank_result(value)


def compute_step_limit(test_case: SerializedTestCase) -> int:
    """Return a line count that no reasonable answer exceeds on `test_case`."""
    return 100_000 + 20 * count_scalars(test_case) ** 2


def make_returned_or_blank_result(value: Any) -> ReturnedValue | BlankAnswer:
    return BlankAnswer() if value is ... else ReturnedValue(serialize_value(value))


def describe_exception(error: BaseException, learner_globals: object) -> RaisedException:
    """Describe `error` with the learner's last line, or the most repeated one in a recursion."""
    locations = [
        (frame, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is learner_globals
    ]
    if isinstance(error, RecursionError):
        line_counts = Counter(line_number for _, line_number in locations)
        locations.sort(key=lambda location: line_counts[location[1]])
    source_line = ""
    if locations:
        source_line = traceback.StackSummary.extract(iter(locations[-1:]))[0].line or ""
    return RaisedException(
        type(error).__name__,
        str(error)[:MAX_MESSAGE_LENGTH],
        source_line[:MAX_SOURCE_LINE_LENGTH],
    )


def _hit_step_or_recursion_limit(result: ExecutionResult) -> bool:
    if isinstance(result, RaisedException):
        return result.exception_type == "RecursionError"
    return isinstance(result, StepLimitExceeded)


def _accepts_argument_count(function: Callable[..., Any], argument_count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(argument_count))
    except TypeError:
        return False
    except ValueError:  # a built-in function may have no signature
        pass
    return True
