"""Call a learner's function many times without side effects on their notebook."""

import copy
import io
import random
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

MAX_CAPTURED_LENGTH = 400


class TruncatingStream(io.TextIOBase):
    """A text stream that keeps only the first `MAX_CAPTURED_LENGTH` characters."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[:MAX_CAPTURED_LENGTH]
        return len(text)


def find_referenced_names(code: CodeType) -> set[str]:
    """Return the global and attribute names in `code` and in the code nested in it."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= find_referenced_names(constant)
    return names


def find_referenced_globals(
    function: FunctionType, code_replacements: Mapping[CodeType, CodeType] | None = None
) -> dict[str, Any]:
    """Return the globals that `function` references, directly or through sibling functions."""
    code_replacements = code_replacements or {}
    namespace = function.__globals__
    referenced: dict[str, Any] = {}
    pending_functions = [function]
    while pending_functions:
        code = pending_functions.pop().__code__
        for name in sorted(find_referenced_names(code_replacements.get(code, code))):
            if name in namespace and name not in referenced:
                referenced[name] = namespace[name]
                if is_function_defined_in(namespace, namespace[name]):
                    pending_functions.append(namespace[name])
    return referenced


def copy_with_isolated_globals(
    function: Any, code_replacements: Mapping[CodeType, CodeType] | None = None
) -> Any:
    """Return a copy of `function` that uses deep copies of the globals that it references.

    A copied function whose code is a key of `code_replacements` gets the corresponding value.
    """
    if not isinstance(function, FunctionType):
        return function
    replacements = code_replacements or {}
    namespace = function.__globals__
    isolated_namespace = dict(namespace)
    memo: dict[int, Any] = {}

    def copy_value(value: Any) -> Any:
        if is_function_defined_in(namespace, value):
            function_copy = _copy_function_with_globals(value, isolated_namespace)
            function_copy.__code__ = replacements.get(value.__code__, value.__code__)
            function_copy.__defaults__ = copy_value(value.__defaults__)
            return function_copy
        if isinstance(value, ModuleType):
            return value
        try:
            return copy.deepcopy(value, memo)
        except Exception:  # such as an open file, which cannot be copied
            return value

    for name, value in find_referenced_globals(function, replacements).items():
        isolated_namespace[name] = copy_value(value)
    return copy_value(function)


def copy_namespace_and_rebind_functions(namespace: dict[str, Any]) -> dict[str, Any]:
    """Copy `namespace` and bind its functions to the copy, so that one can be replaced there."""
    namespace_copy = dict(namespace)
    for name, value in namespace.items():
        if is_function_defined_in(namespace, value):
            namespace_copy[name] = _copy_function_with_globals(value, namespace_copy)
    return namespace_copy


def is_function_defined_in(namespace: dict[str, Any], value: object) -> bool:
    return isinstance(value, FunctionType) and value.__globals__ is namespace


def _copy_function_with_globals(function: FunctionType, namespace: dict[str, Any]) -> FunctionType:
    function_copy = FunctionType(
        function.__code__, namespace, None, function.__defaults__, function.__closure__
    )
    function_copy.__kwdefaults__ = function.__kwdefaults__
    function_copy.__dict__ = dict(vars(function))
    return function_copy


@contextmanager
def suppress_output_and_seed_rngs() -> Iterator[None]:
    """Discard output, warnings and new figures, and seed the global random generators."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if capture := sys.modules.get("IPython.utils.capture"):
            stack.enter_context(capture.capture_output())
        stack.enter_context(redirect_stdout(TruncatingStream()))
        stack.enter_context(redirect_stderr(TruncatingStream()))
        stack.callback(_close_figures_except, _get_figure_numbers())
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        yield


def _get_figure_numbers() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


def _close_figures_except(figure_numbers: set[int]) -> None:
    for figure_number in _get_figure_numbers() - figure_numbers:
        sys.modules["matplotlib.pyplot"].close(figure_number)
