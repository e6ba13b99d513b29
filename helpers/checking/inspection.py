"""Add to a diagnosis what the learner's source code shows. Only the notebook has that code."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from helpers.checking.diagnosis import (
    MIN_CONCLUSIVE_TEST_CASES,
    diagnose_results,
    find_failed_indices,
    find_precondition_failure,
)
from helpers.checking.execution import ObserveFunction, compute_step_limit, run_test_case
from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.formatting import format_variables
from helpers.checking.isolation import copy_with_isolated_globals, suppress_output_and_seed_rngs
from helpers.checking.repair import (
    SEARCH_TIMEOUT_SECONDS,
    FaultLocation,
    get_function_source,
    locate_faults,
)
from helpers.checking.results import ExecutionResult, ReturnedValue, StepLimitExceeded
from helpers.checking.serialization import SerializedTestCase
from helpers.checking.specs import ExerciseSpec, FunctionSpec
from helpers.checking.tracing import Tracer


def diagnose_and_locate_faults(
    spec: ExerciseSpec,
    results: Sequence[ExecutionResult],
    answer: Any,
    observe: ObserveFunction | None = None,
    timeout_seconds: float = SEARCH_TIMEOUT_SECONDS,
) -> Feedback:
    """Diagnose `results`, and add a wrong function's faulty lines or else its local variables."""
    feedback = diagnose_results(spec, results)
    if feedback.status is not FeedbackStatus.WRONG or not isinstance(spec, FunctionSpec):
        return feedback
    if find_precondition_failure(spec.task, results):
        return feedback
    failed_indices = find_failed_indices(spec, results)
    faults = []
    if len(results) >= MIN_CONCLUSIVE_TEST_CASES:
        faults = locate_faults(spec, answer, failed_indices, observe, timeout_seconds)
    if feedback.mistakes:
        faults = [fault for fault in faults if fault.is_single_token]
    is_explained = bool(faults or feedback.mistakes)

    messages = [feedback.message]
    details = [feedback.detail]
    if faults:
        messages.append(_describe_faults(faults, spec.name))
    if not is_explained and (unused_parameters := _find_unused_parameters(answer)):
        names = " or ".join(f"`{name}`" for name in unused_parameters)
        messages.append(f"It never uses {names}.")

    result = results[failed_indices[0]]
    test_case = spec.test_cases[failed_indices[0]]
    tracer = _trace_rerun_if_same_result(answer, spec.may_use, test_case, observe, result)
    if tracer and tracer.stdout.text:
        details.append(f"It printed:\n{tracer.stdout.text.rstrip()}")
        if result == ReturnedValue(None):
            messages.append("`print` only shows a value; `return` gives it back.")
    if tracer and not is_explained and (lines := _format_final_locals(tracer, test_case)):
        details.append("\n".join(["Your variables, when it ended:", *lines]))
    return replace(
        feedback,
        message=" ".join(messages),
        detail="\n\n".join(details),
        faulty_lines=tuple(fault.source_line for fault in faults),
    )


def _trace_rerun_if_same_result(
    answer: Any,
    may_use: Sequence[str],
    test_case: SerializedTestCase,
    observe: ObserveFunction | None,
    result: ExecutionResult,
) -> Tracer | None:
    """Run `test_case` again, and return its tracer if it terminates with the same `result`.

    It may not, if `answer` depends on randomness or on earlier calls.
    """
    if isinstance(result, StepLimitExceeded):
        return None
    tracer = Tracer(copy_with_isolated_globals(answer), may_use, compute_step_limit(test_case))
    with suppress_output_and_seed_rngs():
        new_result = run_test_case(tracer, test_case, observe)
    return tracer if repr(new_result) == repr(result) else None  # `repr` makes NaN equal NaN


def _describe_faults(faults: list[FaultLocation], exercise_name: str) -> str:
    location = " or ".join(dict.fromkeys(f"`{fault.source_line}`" for fault in faults))
    if faults[0].function_name != exercise_name:
        location += f" in `{faults[0].function_name}`, which it calls,"
    # A mutation may compensate for a bug in another line, so claim only what was observed.
    change = "Moving" if all(fault.is_move for fault in faults) else "One small change to"
    scope = "there" if faults[0].is_single_token else "there, and in the lines that it works with"
    return f"{change} {location} makes every trial pass. Look for the slip {scope}."


def _find_unused_parameters(function: Any) -> list[str]:
    source = get_function_source(function)
    if source is None:
        return []
    nodes = ast.walk(ast.parse(source.normalized_source))
    used_names = {node.id for node in nodes if isinstance(node, ast.Name)}
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
    return [name for name in parameters if name not in used_names]


def _format_final_locals(tracer: Tracer, test_case: SerializedTestCase) -> list[str]:
    """Return a line for each local variable that is not a parameter."""
    final_locals = tracer.final_locals.items()
    return format_variables({name: value for name, value in final_locals if name not in test_case})
