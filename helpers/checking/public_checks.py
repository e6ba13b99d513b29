"""The checks that a hand-out embeds, and their JSON form, whose keys must stay as they are."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from helpers.checking.comparison import Comparator
from helpers.checking.forms import Form, parse_form, serialize_form
from helpers.checking.results import RaisedException, ReturnedValue, SerializedValue
from helpers.checking.specs import FunctionSpec, MistakeSpec
from helpers.checking.tasks import ValueTask

# Halves the size of a hand-out, and gives the same text on every processor.
SIGNIFICANT_DIGITS = 7
_COMPARATOR_FIELDS_BY_JSON_KEY = {
    "decimals": "min_decimals",
    "ordered": "ordered",
    "within": "absolute_tolerance",
    "relative": "relative_tolerance",
}


@dataclass(frozen=True)
class FormSpec:
    """What a student may know of a value question: its form, and not its expected value."""

    name: str
    hints: tuple[str, ...]
    form: Form
    is_personal: bool  # whether the expected value depends on the student's parameters

    @property
    def task(self) -> ValueTask:
        return ValueTask(self.name)


type PublicSpec = FunctionSpec | FormSpec


@dataclass(frozen=True)
class PublicChecks:
    homework_name: str
    parameter_choices: Mapping[str, Sequence[SerializedValue]]
    variants: tuple[int, ...]
    written_question_names: tuple[str, ...] | None  # None if an older hand-out does not list them
    specs: tuple[PublicSpec, ...]


def serialize_public_checks(checks: PublicChecks) -> str:
    """Return the compact JSON text of `checks`, with results rounded to `SIGNIFICANT_DIGITS`."""
    names = checks.written_question_names
    data = {
        "homework": checks.homework_name,
        "parameters": checks.parameter_choices,
        "variants": list(checks.variants),
        "written": None if names is None else list(names),
        "keys": [_serialize_spec(spec) for spec in checks.specs],
    }
    return json.dumps(data, separators=(",", ":"))


def parse_public_checks(json_text: str) -> PublicChecks:
    """Parse a hand-out's `json_text`. Raise ValueError if it is malformed."""
    data = json.loads(json_text)
    match data:
        case {"homework": str(name), "parameters": dict(choices), "keys": list(specs)}:
            written_names = data.get("written")
            return PublicChecks(
                homework_name=name,
                parameter_choices=choices,
                variants=tuple(data.get("variants", ())),
                written_question_names=None if written_names is None else tuple(written_names),
                specs=tuple(map(_parse_spec, specs)),
            )
    raise _make_malformed_checks_error("checks", data)


def _serialize_spec(spec: PublicSpec) -> dict[str, Any]:
    if isinstance(spec, FormSpec):
        return {
            "name": spec.name,
            "hints": list(spec.hints),
            "form": serialize_form(spec.form),
            "personal": spec.is_personal,
        }
    tolerances = {
        key: getattr(spec.comparator, field)
        for key, field in _COMPARATOR_FIELDS_BY_JSON_KEY.items()
    }
    mistakes = [_serialize_mistake(mistake, spec.expected_values) for mistake in spec.mistakes]
    return {
        "name": spec.name,
        "hints": list(spec.hints),
        "matching": _round_floats(tolerances),
        "right": _round_floats(spec.expected_values),
        "mistakes": _round_floats(mistakes),
        "cases": list(spec.test_cases),
        "may_use": list(spec.may_use),
    }


def _serialize_mistake(
    mistake: MistakeSpec, expected_values: Sequence[SerializedValue]
) -> dict[str, Any]:
    records: list[dict[str, Any] | None] = []
    for result, expected in zip(mistake.results, expected_values, strict=True):
        if isinstance(result, RaisedException):
            records.append({"error": result.exception_type})
        elif result.value == expected:
            records.append(None)
        else:
            records.append({"value": result.value})
    return {"name": mistake.name, "message": mistake.message, "records": records}


def _round_floats(data: Any) -> Any:
    def parse_rounded_float(text: str) -> float:
        return float(f"{float(text):.{SIGNIFICANT_DIGITS}g}")

    return json.loads(json.dumps(data), parse_float=parse_rounded_float)


def _parse_spec(data: Any) -> PublicSpec:
    match data:
        case {"name": str(name), "hints": list(hints), "form": form}:
            return FormSpec(name, tuple(hints), parse_form(form), data.get("personal", True))
        case {
            "name": str(name),
            "hints": list(hints),
            "matching": dict(tolerances),
            "right": list(expected_values),
            "mistakes": list(mistakes),
            "cases": list(test_cases),
            "may_use": list(may_use),
        } if len(test_cases) == len(expected_values):
            return FunctionSpec(
                name=name,
                hints=tuple(hints),
                comparator=_parse_comparator(tolerances),
                expected_values=tuple(expected_values),
                mistakes=tuple(_parse_mistake(mistake, expected_values) for mistake in mistakes),
                test_cases=tuple(test_cases),
                may_use=tuple(may_use),
            )
    raise _make_malformed_checks_error("question", data)


def _parse_comparator(data: Mapping[str, Any]) -> Comparator:
    fields = {}
    for key, value in data.items():
        if key not in _COMPARATOR_FIELDS_BY_JSON_KEY or not isinstance(value, int | float):
            raise _make_malformed_checks_error("matching", data)
        fields[_COMPARATOR_FIELDS_BY_JSON_KEY[key]] = data[key]
    return Comparator(**fields)


def _parse_mistake(data: object, expected_values: Sequence[SerializedValue]) -> MistakeSpec:
    match data:
        case {"name": str(name), "message": str(message), "records": list(records)}:
            if len(records) == len(expected_values):
                results = map(_parse_mistake_result, records, expected_values)
                return MistakeSpec(name, message, tuple(results))
    raise _make_malformed_checks_error("mistake", data)


def _parse_mistake_result(
    data: object, expected: SerializedValue
) -> ReturnedValue | RaisedException:
    match data:
        case None:
            return ReturnedValue(expected)
        case {"value": value}:
            return ReturnedValue(value)
        case {"error": str(exception_type)}:
            return RaisedException(exception_type)
    raise _make_malformed_checks_error("record", data)


def _make_malformed_checks_error(part_name: str, data: object) -> ValueError:
    return ValueError(
        f"The hand-out's checks are malformed at {part_name}={reprlib.repr(data)}. "
        "Copy this cell from the original hand-out."
    )
