"""Trace one call of a learner's function: its steps, its variables and its library calls."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from types import FrameType
from typing import Any

from helpers.checking.isolation import TruncatingStream

# Libraries that would solve an exercise for the learner, by module prefix.
RESTRICTED_LIBRARIES = {
    "helpers.": "helpers",
    "sklearn.": "scikit-learn",
    "scipy.spatial.": "SciPy",
    "scipy.special.": "SciPy",
    "scipy.stats.": "SciPy",
}
_RESTRICTED_PREFIXES = tuple(RESTRICTED_LIBRARIES)
_CHECKER_PACKAGE = __name__.rpartition(".")[0]
_MAX_CYCLE_LENGTH = 4


class ExecutionLimitError(BaseException):
    """Stops traced code. It is no `Exception`, so that `except Exception` does not catch it."""


class Tracer:
    def __init__(
        self, function: Callable[..., Any], may_use: Sequence[str], step_limit: int
    ) -> None:
        self.function = function
        self.may_use = tuple(may_use)
        self.step_limit = step_limit
        self.learner_globals = getattr(function, "__globals__", None)
        self.stdout = TruncatingStream()
        self.final_locals: dict[str, Any] = {}
        self.forbidden_library = ""  # the first library that was called and is not allowed
        self.blank_dependency = ""  # the first called function of the learner's to return `...`
        self._step_count = 0
        self._outermost_frame: FrameType | None = None
        self._is_in_library = False

    def call_function(self, arguments: list[Any]) -> Any:
        """Call the function with tracing on. An iterator that it returns is made a list."""
        previous_trace_function = sys.gettrace()
        with redirect_stdout(self.stdout):
            sys.settrace(self._trace_call)
            try:
                result = self.function(*arguments)
                return list(result) if isinstance(result, Iterator) else result
            finally:
                sys.settrace(previous_trace_function)

    def enforce_limits(self, frame: FrameType) -> None:
        """Raise an exception to stop the learner's code. This runs before each of its lines."""
        self._step_count += 1
        if self._step_count > self.step_limit:
            raise ExecutionLimitError
        # NumPy would expand a cyclic list until the kernel ran out of memory.
        for name, value in frame.f_locals.items():
            if type(value) is list and value and _has_cycle_via_first_or_last_item(value):
                raise RecursionError(f"the list {name} has been put inside itself")

    def _trace_call(self, frame: FrameType, event: str, _: Any) -> Any:
        if self._is_in_library:
            return None
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_RESTRICTED_PREFIXES) and not module.startswith(_CHECKER_PACKAGE):
            self._record_library_if_forbidden(module, frame.f_code.co_qualname)
            self._is_in_library = True
            frame.f_trace_lines = False
            return self._trace_library_frame
        if frame.f_globals is self.learner_globals:
            self._outermost_frame = self._outermost_frame or frame
            return self._trace_learner_frame
        return None

    def _record_library_if_forbidden(self, module: str, function_name: str) -> None:
        if self.forbidden_library or f"{module}.{function_name}".startswith(self.may_use):
            return
        for prefix, library in RESTRICTED_LIBRARIES.items():
            if module.startswith(prefix):
                self.forbidden_library = library

    def _trace_library_frame(self, frame: FrameType, event: str, _: Any) -> Any:
        self._is_in_library = event != "return"
        return self._trace_library_frame

    def _trace_learner_frame(self, frame: FrameType, event: str, return_value: Any) -> Any:
        if event == "line":
            self.enforce_limits(frame)
        elif event == "return" and frame is self._outermost_frame:
            self.final_locals = dict(frame.f_locals)
        elif event == "return" and return_value is ...:
            self.blank_dependency = self.blank_dependency or frame.f_code.co_name
        return self._trace_learner_frame


def _has_cycle_via_first_or_last_item(value: Any, ancestor_ids: tuple[int, ...] = ()) -> bool:
    """Return whether following first or last items from `value` reaches a list twice."""
    if type(value) not in (list, tuple) or not value or len(ancestor_ids) > _MAX_CYCLE_LENGTH:
        return False
    if id(value) in ancestor_ids:
        return True
    ancestor_ids = (*ancestor_ids, id(value))
    return _has_cycle_via_first_or_last_item(
        value[0], ancestor_ids
    ) or _has_cycle_via_first_or_last_item(value[-1], ancestor_ids)
