"""Update the checks that a hand-out embeds, without changing the student's parameters."""

import json
import re
from dataclasses import dataclass
from typing import Any

from helpers.homework import pick_student_parameters

_EMBEDDED_CHECKS = re.compile(r"(?<=Homework\(r''')(.*?)(?=''')", re.DOTALL)


@dataclass(frozen=True)
class MergedChecks:
    json_text: str
    has_current_parameters: bool  # whether the grader of the new course accepts the parameters


def get_embedded_checks(source: str) -> str | None:
    """Return the JSON text that `source` passes to `Homework`, if any."""
    match = _EMBEDDED_CHECKS.search(source)
    return match[0] if match else None


def replace_embedded_checks(source: str, json_text: str) -> str:
    return _EMBEDDED_CHECKS.sub(lambda _: json_text, source)


def merge_checks(old_json: str, new_json: str, student_id: str) -> MergedChecks:
    """Return the checks of `new_json` with the parameter choices and variants of `old_json`."""
    new_checks = json.loads(new_json)
    try:
        old_checks = json.loads(old_json)
        choices = {
            name: old_checks["parameters"].get(name, values)
            for name, values in new_checks["parameters"].items()
        }
        checks = new_checks | {"parameters": choices, "variants": old_checks.get("variants", [])}
        parameters = _pick_parameters(checks, student_id)
    except ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError:
        return MergedChecks(new_json, has_current_parameters=True)  # damaged checks yield none
    accepted_parameters = [
        _pick_parameters(new_checks, student_id),
        _pick_parameters(new_checks | {"variants": []}, student_id),
    ]
    json_text = json.dumps(checks, separators=(",", ":")).replace("'", "\\u0027")
    return MergedChecks(json_text, has_current_parameters=parameters in accepted_parameters)


def _pick_parameters(checks: dict[str, Any], student_id: str) -> dict[str, Any]:
    return vars(
        pick_student_parameters(
            checks["homework"], checks["parameters"], student_id, checks.get("variants", ())
        )
    )
