"""An exercise as data: its test cases, its expected values and each known mistake's results."""

import json
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from helpers.checking.comparison import Comparator
from helpers.checking.forms import Form, infer_form
from helpers.checking.results import RaisedException, ReturnedValue, SerializedValue
from helpers.checking.serialization import (
    SerializedTestCase,
    count_scalars,
    deserialize_arguments,
    flatten_scalars,
    serialize_argument,
    serialize_expected_value,
)
from helpers.checking.tasks import FunctionTask, ValueTask
from helpers.exercises import Case, Function, Mistake, Value

MAX_INPUT_SIZE = 8  # a generator is called with the sizes 1 to 8 in turn
MAX_GENERATOR_ATTEMPTS = 1000
MAX_PUBLIC_GENERATED_CASES = 40
MIN_ABSOLUTE_TOLERANCE = 1e-8
# Allows for an epsilon such as `+ 1e-9` in an answer. It is relative to a typical result.
FUNCTION_TOLERANCE = 1e-4


@dataclass(frozen=True)
class MistakeSpec:
    name: str
    message: str
    results: tuple[ReturnedValue | RaisedException, ...]  # one for each expected value


@dataclass(frozen=True, kw_only=True)
class _BaseSpec:
    name: str
    hints: tuple[str, ...]
    comparator: Comparator
    expected_values: tuple[SerializedValue, ...]  # one for each test case, or one for a value
    mistakes: tuple[MistakeSpec, ...]


@dataclass(frozen=True, kw_only=True)
class ValueSpec(_BaseSpec):
    form: Form

    @property
    def expected_value(self) -> SerializedValue:
        return self.expected_values[0]

    @property
    def task(self) -> ValueTask:
        return ValueTask(self.name)


@dataclass(frozen=True, kw_only=True)
class FunctionSpec(_BaseSpec):
    test_cases: tuple[SerializedTestCase, ...]  # smallest first
    may_use: tuple[str, ...]

    @property
    def task(self) -> FunctionTask:
        return FunctionTask(self.name, self.test_cases, self.may_use)


type ExerciseSpec = ValueSpec | FunctionSpec


def build_spec(
    exercise: Value | Function,
    student_parameters: SimpleNamespace | None = None,
    *,
    include_mistakes: bool = True,
) -> ExerciseSpec:
    """Build the spec of `exercise`. Mistakes are slow, and only a wrong answer needs them."""
    if isinstance(exercise, Function):
        return build_function_spec(exercise, include_mistakes=include_mistakes)
    return build_value_spec(exercise, student_parameters, include_mistakes=include_mistakes)


def build_value_spec(
    exercise: Value,
    student_parameters: SimpleNamespace | None = None,
    *,
    include_mistakes: bool = True,
) -> ValueSpec:
    """Build the spec of a value. A callable answer is called with `student_parameters`."""

    def evaluate_answer(answer: Any) -> SerializedValue:
        return serialize_expected_value(answer(student_parameters) if callable(answer) else answer)

    expected = evaluate_answer(exercise.right)
    mistakes = []
    if include_mistakes:
        for mistake in exercise.mistakes:
            result = ReturnedValue(evaluate_answer(mistake.answer))
            mistakes.append(MistakeSpec(mistake.name, mistake.message, (result,)))
    absolute_tolerance = max(exercise.within, MIN_ABSOLUTE_TOLERANCE)
    return ValueSpec(
        name=exercise.name,
        hints=tuple(exercise.hints),
        comparator=Comparator(exercise.decimals, exercise.ordered, absolute_tolerance),
        expected_values=(expected,),
        mistakes=tuple(mistakes),
        form=infer_form(expected, exercise.options, exercise.shares),
    )


def build_function_spec(
    exercise: Function, *, public_only: bool = False, include_mistakes: bool = True
) -> FunctionSpec:
    """Build the spec with all test cases, or with only those that a hand-out contains."""
    if public_only:
        generated_count = min(exercise.trials, MAX_PUBLIC_GENERATED_CASES)
        inputs = [*exercise.cases, *generate_inputs(exercise, generated_count)]
    else:
        inputs = [*exercise.cases, *exercise.hidden, *generate_inputs(exercise, exercise.trials)]
    return build_spec_from_inputs(exercise, inputs, include_mistakes=include_mistakes)


def build_spec_from_inputs(
    exercise: Function, inputs: Iterable[Case], *, include_mistakes: bool
) -> FunctionSpec:
    test_cases = _serialize_unique_cases_by_size(inputs)
    expected_values = [
        _call_and_serialize_result(exercise, exercise.right, case) for case in test_cases
    ]
    mistakes = []
    if include_mistakes:
        for mistake in exercise.mistakes:
            mistakes.append(_build_mistake_spec(exercise, mistake, test_cases, expected_values))
    typical_magnitude = _compute_capped_median_magnitude(expected_values)
    absolute_tolerance = max(exercise.within, FUNCTION_TOLERANCE * typical_magnitude)
    return FunctionSpec(
        name=exercise.name,
        hints=tuple(exercise.hints),
        comparator=Comparator(
            exercise.decimals, exercise.ordered, absolute_tolerance, FUNCTION_TOLERANCE
        ),
        expected_values=tuple(expected_values),
        mistakes=tuple(mistakes),
        test_cases=tuple(test_cases),
        may_use=tuple(exercise.may_use),
    )


def generate_inputs(exercise: Function, count: int, seed: int = 0) -> list[Case]:
    """Draw `count` inputs from the exercise's generator, seeded by `seed` and its name."""
    if not exercise.inputs:
        return []
    rng = np.random.default_rng([seed, zlib.crc32(exercise.name.encode())])
    inputs = []
    for index in range(count):
        size = 1 + index % MAX_INPUT_SIZE
        for _ in range(MAX_GENERATOR_ATTEMPTS):
            if case := exercise.inputs(rng, size):
                inputs.append(case)
                break
        else:
            raise ValueError(
                f"{exercise.name}: `inputs` returned None {MAX_GENERATOR_ATTEMPTS:,} times in a "
                f"row for size={size}."
            )
    return inputs


def _serialize_unique_cases_by_size(inputs: Iterable[Case]) -> list[SerializedTestCase]:
    """Serialize `inputs`, remove duplicates, and sort them from smallest to largest."""
    cases_by_json: dict[str, SerializedTestCase] = {}
    for arguments in inputs:
        test_case = {name: serialize_argument(value) for name, value in arguments.items()}
        cases_by_json[json.dumps(test_case)] = test_case
    texts = sorted(cases_by_json, key=lambda text: (count_scalars(cases_by_json[text]), len(text)))
    return [cases_by_json[text] for text in texts]


def _call_and_serialize_result(
    exercise: Function, function: Callable[..., Any], test_case: SerializedTestCase
) -> SerializedValue:
    """Call one of the author's functions, and return the value to compare."""
    with warnings.catch_warnings(action="ignore"):
        value = function(*deserialize_arguments(test_case))
        if exercise.observe:
            value = exercise.observe(value, *deserialize_arguments(test_case))
        return serialize_expected_value(value)


def _build_mistake_spec(
    exercise: Function,
    mistake: Mistake,
    test_cases: Sequence[SerializedTestCase],
    expected_values: Sequence[SerializedValue],
) -> MistakeSpec:
    results: list[ReturnedValue | RaisedException] = []
    for test_case, expected in zip(test_cases, expected_values, strict=True):
        try:
            value = _call_and_serialize_result(exercise, mistake.answer, test_case)
            # A hand-out omits a value that equals the expected one, so 1.0 reads back as 1.
            results.append(ReturnedValue(expected if value == expected else value))
        except Exception as error:
            results.append(RaisedException(type(error).__name__))
    return MistakeSpec(mistake.name, mistake.message, tuple(results))


def _compute_capped_median_magnitude(values: list[SerializedValue]) -> float:
    """Return the median magnitude of the nonzero numbers in `values`, capped at 1."""
    numbers = [scalar for scalar in flatten_scalars(values) if isinstance(scalar, int | float)]
    magnitudes = [abs(number) for number in numbers if number != 0]
    return min(float(np.nanmedian(magnitudes)), 1) if magnitudes else 1
