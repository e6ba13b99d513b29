"""The part of a spec that is needed to run an answer. It contains no expected value."""

import reprlib
from dataclasses import dataclass
from typing import Any

from helpers.checking.serialization import SerializedTestCase


@dataclass(frozen=True)
class ValueTask:
    """Read the variable `name`."""

    name: str


@dataclass(frozen=True)
class FunctionTask:
    """Call the function `name` on each test case."""

    name: str
    test_cases: tuple[SerializedTestCase, ...]
    may_use: tuple[str, ...]  # prefixes of the qualified names of allowed library functions


type Task = ValueTask | FunctionTask


def serialize_task(task: Task) -> dict[str, Any]:
    """Return `task` as JSON data for `parse_task`."""
    if isinstance(task, ValueTask):
        return {"name": task.name}
    return {"name": task.name, "cases": list(task.test_cases), "may_use": list(task.may_use)}


def parse_task(data: object) -> Task:
    """Convert JSON `data` to a task. Raise ValueError if it is malformed."""
    match data:
        case {"name": str(name), "cases": list(test_cases), "may_use": list(may_use)}:
            if all(isinstance(test_case, dict) for test_case in test_cases):
                return FunctionTask(name, tuple(test_cases), tuple(may_use))
        case {"name": str(name), **other_fields} if not other_fields:
            return ValueTask(name)
    raise ValueError(f"data={reprlib.repr(data)} is not a serialized task.")
