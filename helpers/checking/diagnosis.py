"""Turn an answer's results into feedback that claims only what the test cases show."""

import math
from collections.abc import Sequence

from helpers.checking.comparison import Comparator, is_labeled_mapping
from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.formatting import capitalize_first_letter, format_value
from helpers.checking.forms import describe_form_error, describe_shape, have_same_shape
from helpers.checking.results import (
    BlankAnswer,
    BlankDependency,
    ExecutionFailure,
    ExecutionResult,
    ForbiddenCall,
    NotCallable,
    RaisedException,
    ReturnedValue,
    SerializedValue,
    SignatureMismatch,
    StepLimitExceeded,
    UndefinedAnswer,
    get_returned_values,
)
from helpers.checking.serialization import flatten_scalars
from helpers.checking.specs import ExerciseSpec, FunctionSpec, MistakeSpec, ValueSpec
from helpers.checking.tasks import FunctionTask, Task

# Fewer test cases, or fewer failures, do not distinguish one program from another.
MIN_CONCLUSIVE_TEST_CASES = 10
MIN_CONCLUSIVE_FAILURES = 3
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth"]
# The `math` module raises a plain ValueError for these, so only its message identifies them.
_MATH_DOMAIN_MESSAGES = (
    "math domain error",
    "expected a positive input",
    "expected a nonnegative input",
)


def diagnose_results(
    spec: ExerciseSpec, results: Sequence[ExecutionResult], *, subject: str = ""
) -> Feedback:
    """Return the feedback on an answer. Raise ValueError if `results` cannot belong to `spec`.

    `subject` replaces the variable's name in a value's feedback, as in "the answer".
    """
    if precondition_failure := find_precondition_failure(spec.task, results):
        return precondition_failure
    if isinstance(spec, FunctionSpec):
        return _diagnose_function(spec, results)
    match results:
        case [ReturnedValue() as result]:
            return _diagnose_value(spec, result, subject or f"`{spec.name}`")
    raise ValueError(f"{spec.name}: `results` must be a single ReturnedValue.")


def find_precondition_failure(task: Task, results: Sequence[ExecutionResult]) -> Feedback | None:
    """Return feedback if the answer cannot be compared at all, and otherwise None."""
    name = task.name
    call = f"{name}({', '.join(task.test_cases[0])})" if isinstance(task, FunctionTask) else name
    if all(isinstance(result, BlankAnswer) for result in results):
        message = f"`{name}` is waiting for your answer. Replace the three dots."
        return Feedback(FeedbackStatus.BLANK, message)
    for result in results:
        match result:
            case UndefinedAnswer():
                message = f"Nothing is called `{name}` yet. Keep that name, and run its cell."
                return Feedback(FeedbackStatus.BLANK, message)
            case BlankDependency(dependency):
                message = (
                    f"`{name}` calls `{dependency}`, which still gives back the three dots. "
                    f"Finish `{dependency}`, then check this again."
                )
                return Feedback(FeedbackStatus.BLANK, message)
            case ExecutionFailure():
                return Feedback(FeedbackStatus.WRONG, result.message)
            case NotCallable():
                message = f"`{name}` should be a function: `def {call}:`."
                return Feedback(FeedbackStatus.WRONG, message)
            case SignatureMismatch():
                message = f"Your function must take these arguments: `{call}`."
                return Feedback(FeedbackStatus.WRONG, message)
            case ForbiddenCall(library):
                message = f"This calls {library}. Here, write it with NumPy or plain Python."
                return Feedback(FeedbackStatus.WRONG, message)
    return None


def is_passing_result(spec: ExerciseSpec, case_index: int, result: ExecutionResult) -> bool:
    if not isinstance(result, ReturnedValue) or result.observe_failed:
        return False
    return spec.comparator.matches(result.value, spec.expected_values[case_index])


def find_failed_indices(spec: ExerciseSpec, results: Sequence[ExecutionResult]) -> list[int]:
    """Return the indices of the failed test cases, in ascending order."""
    if len(results) != len(spec.expected_values):
        raise ValueError(
            f"{spec.name}: len(results)={len(results)}, expected {len(spec.expected_values)}."
        )
    return [
        index for index, result in enumerate(results) if not is_passing_result(spec, index, result)
    ]


def are_results_equivalent(
    comparator: Comparator, actual: ExecutionResult, expected: ExecutionResult
) -> bool:
    match actual, expected:
        case ReturnedValue(actual_value), ReturnedValue(expected_value):
            return comparator.matches(actual_value, expected_value)
        case RaisedException(actual_type), RaisedException(expected_type):
            if actual_type == expected_type:
                return True
    return _is_nonfinite_or_math_error(actual) and _is_nonfinite_or_math_error(expected)


def _is_nonfinite_or_math_error(result: ExecutionResult) -> bool:
    """Return whether `result` has NaN or infinity, or is the error that Python raises for them."""
    match result:
        case RaisedException("ZeroDivisionError" | "OverflowError"):
            return True
        case RaisedException(_, message):
            return message.startswith(_MATH_DOMAIN_MESSAGES)
        case ReturnedValue(value):
            floats = [scalar for scalar in flatten_scalars(value) if isinstance(scalar, float)]
            return not all(map(math.isfinite, floats))
    return False


def _find_only_matching_mistake(
    spec: ExerciseSpec, results: Sequence[ExecutionResult]
) -> MistakeSpec | None:
    """Return the known mistake that gives `results`, if exactly one does."""
    matches = [mistake for mistake in spec.mistakes if _matches_mistake(spec, results, mistake)]
    return matches[0] if len(matches) == 1 else None


def _matches_mistake(
    spec: ExerciseSpec, results: Sequence[ExecutionResult], mistake: MistakeSpec
) -> bool:
    pairs = zip(results, mistake.results, strict=True)
    if not all(are_results_equivalent(spec.comparator, *pair) for pair in pairs):
        return False
    if isinstance(spec, ValueSpec):
        return True
    # Many different bugs make a function always raise, or always return the same value.
    values = {repr(result.value) for result in mistake.results if isinstance(result, ReturnedValue)}
    return len(values) >= 2


def _diagnose_function(spec: FunctionSpec, results: Sequence[ExecutionResult]) -> Feedback:
    failed_indices = find_failed_indices(spec, results)
    if not failed_indices:
        message = f"`{spec.name}` is right."
        if len(results) == 2:
            message += " It passed both trials."
        elif len(results) > 2:
            message += f" It passed all {len(results)} trials."
        return Feedback(FeedbackStatus.RIGHT, message)
    detail = _format_failed_test_case(spec, failed_indices[0], results[failed_indices[0]])
    mistake = _find_only_matching_mistake(spec, results)
    if mistake is None:
        message = _describe_wrong_function(spec, results, failed_indices)
        return Feedback(FeedbackStatus.WRONG, message, detail)
    message = mistake.message
    if len(results) < MIN_CONCLUSIVE_TEST_CASES or len(failed_indices) < MIN_CONCLUSIVE_FAILURES:
        message = f"On the few trials that it fails, it acts like this known mistake: {message}"
    return Feedback(FeedbackStatus.WRONG, message, detail, (mistake.name,))


def _diagnose_value(spec: ValueSpec, result: ReturnedValue, subject: str) -> Feedback:
    if is_passing_result(spec, 0, result):
        return Feedback(FeedbackStatus.RIGHT, f"{capitalize_first_letter(subject)} is right.")
    if mistake := _find_only_matching_mistake(spec, [result]):
        return Feedback(FeedbackStatus.WRONG, mistake.message, mistakes=(mistake.name,))
    return Feedback(FeedbackStatus.WRONG, _describe_wrong_value(spec, result.value, subject))


def _describe_wrong_function(
    spec: FunctionSpec, results: Sequence[ExecutionResult], failed_indices: list[int]
) -> str:
    name = spec.name
    expected = spec.expected_values[failed_indices[0]]
    match results[failed_indices[0]]:
        case RaisedException(exception_type, message, source_line):
            location = f" at your line `{source_line}`" if source_line else ""
            error = f"{exception_type}: {message}".rstrip(": .")
            return f"Your code stopped{location} with {error}."
        case StepLimitExceeded(step_limit):
            return f"`{name}` was still running after {step_limit:,} steps, so it was stopped."
        case BlankAnswer():
            return f"On the input below, `{name}` still gives back the three dots."
        case ReturnedValue(None):
            return f"`{name}` gave back `None`. See what it returns on the input below."
        case ReturnedValue(observe_failed=True):
            return f"`{name}` does not give back the kind of result that the question asks for."
        case ReturnedValue(actual) if is_labeled_mapping(actual) and isinstance(expected, list):
            return f"`{name}` gives a dictionary. Give the values alone, in the order asked for."
        case ReturnedValue(actual) if not have_same_shape(actual, expected):
            return (
                f"On the input below, `{name}` should give {describe_shape(expected)}. "
                f"It gives {describe_shape(actual)}."
            )
    values = get_returned_values(results)
    if values is not None and len(values) >= MIN_CONCLUSIVE_TEST_CASES:
        description = _describe_systematic_error(spec, values, failed_indices)
        if description:
            return description
    return f"Not yet: it fails {len(failed_indices)} of {len(results)} trials."


def _describe_systematic_error(
    spec: FunctionSpec, values: list[SerializedValue], failed_indices: list[int]
) -> str:
    """Describe a relation to the expected values that holds on every test case, or return ""."""
    expected_values = list(spec.expected_values)
    if all(value == values[0] for value in values):
        constant = format_value(values[0], 60)
        return f"`{spec.name}` gave {constant} on every trial, whatever the input."
    has_near_miss = any(
        _is_near_miss(values[index], expected_values[index]) for index in failed_indices
    )
    if has_near_miss and all(map(_is_rounded_from, values, expected_values)):
        return "Your results are the right ones, but rounded. Leave them as they are."
    return _describe_linear_relation(_zip_actual_and_expected_numbers(values, expected_values))


def _describe_linear_relation(pairs: list[tuple[float, float]]) -> str:
    """Describe a scaling or shift that maps the expected numbers to the actual, or return ""."""
    if len({expected for _, expected in pairs}) < MIN_CONCLUSIVE_FAILURES:
        return ""
    actual_at_largest, largest_expected = max(pairs, key=lambda pair: abs(pair[1]))
    ratio = actual_at_largest / largest_expected
    difference = actual_at_largest - largest_expected
    direction = "high" if difference > 0 else "low"
    relations = [
        ("the right ones with the opposite sign", -1, 0),
        ("1 minus the right ones", -1, 1),
        (f"{ratio:.4g} times the right ones", ratio, 0),
        (f"{abs(difference):.4g} too {direction}", 1, difference),
    ]
    for description, slope, intercept in relations:
        if all(
            math.isclose(actual, slope * expected + intercept, abs_tol=1e-6)
            for actual, expected in pairs
        ):
            return f"On every trial, your results are {description}."
    return ""


def _describe_wrong_value(spec: ValueSpec, actual: SerializedValue, subject: str) -> str:
    if _is_percentage_of_expected(spec, actual):
        return "That is 100 times too large. Give a share, not a percentage."
    if form_error := describe_form_error(actual, spec.form, subject):
        return form_error
    if _is_near_miss(actual, spec.expected_value):
        return "That is close, but not close enough. If you rounded, keep more digits."
    if description := _describe_partly_wrong_list(spec, actual):
        return description
    return f"Not yet: {subject} is not {format_value(actual, 200)}. Go over your steps again."


def _is_percentage_of_expected(spec: ValueSpec, value: SerializedValue) -> bool:
    pairs = _zip_actual_and_expected_numbers(value, spec.expected_value)
    return bool(pairs) and all(
        0 < expected < 1 and spec.comparator.matches(actual / 100, expected)
        for actual, expected in pairs
    )


def _describe_partly_wrong_list(spec: ValueSpec, actual: SerializedValue) -> str:
    """Name the wrong items of a short list that is partly right, or return ""."""
    expected = spec.expected_value
    if not (isinstance(actual, list) and isinstance(expected, list) and spec.comparator.ordered):
        return ""
    if len(actual) != len(expected) or len(expected) > len(_ORDINALS):
        return ""
    wrong_ordinals = [
        ordinal
        for ordinal, actual_item, expected_item in zip(_ORDINALS, actual, expected, strict=False)
        if not spec.comparator.matches(actual_item, expected_item)
    ]
    if not 0 < len(wrong_ordinals) < len(expected):
        return ""
    ordinals = " and the ".join(wrong_ordinals)
    noun = "row" if isinstance(expected[0], list) else "value"
    return f"Not yet: look again at the {ordinals} {noun}. The rest is right."


def _zip_actual_and_expected_numbers(
    actual: SerializedValue, expected: SerializedValue
) -> list[tuple[float, float]]:
    """Return (actual, expected) pairs, or [] unless both have equally many scalars, all numeric."""
    actual_scalars = flatten_scalars(actual)
    expected_scalars = flatten_scalars(expected)
    if len(actual_scalars) != len(expected_scalars):
        return []
    if not all(isinstance(scalar, int | float) for scalar in actual_scalars + expected_scalars):
        return []
    return list(zip(actual_scalars, expected_scalars, strict=True))


def _is_rounded_from(actual_value: SerializedValue, expected_value: SerializedValue) -> bool:
    pairs = _zip_actual_and_expected_numbers(actual_value, expected_value)
    for actual, expected in pairs:
        if not any(actual == round(expected, decimals) for decimals in range(1, 7)):
            return False
    return bool(pairs)


def _is_near_miss(actual_value: SerializedValue, expected_value: SerializedValue) -> bool:
    """Return whether every number is within 2%, or is a rounding that is within 15%."""
    pairs = _zip_actual_and_expected_numbers(actual_value, expected_value)
    if not pairs:
        return False
    is_rounded = _is_rounded_from(actual_value, expected_value)
    if is_rounded and all(math.isclose(*pair, rel_tol=0.15) for pair in pairs):
        return True
    for actual, expected in pairs:
        is_close = isinstance(expected, float) and math.isclose(actual, expected, rel_tol=0.02)
        if actual != expected and not is_close:
            return False
    return True


def _format_failed_test_case(spec: FunctionSpec, case_index: int, result: ExecutionResult) -> str:
    match result:
        case ReturnedValue(value):
            actual = format_value(value)
        case RaisedException(exception_type):
            actual = exception_type
        case _:
            actual = "no result"
    lines = ["The smallest trial that fails:"]
    for name, argument in spec.test_cases[case_index].items():
        lines.append(f"{name} = {format_value(argument)}")
    lines.append(f"expected: {format_value(spec.expected_values[case_index])}")
    lines.append(f"yours:    {actual}")
    return "\n".join(lines)
