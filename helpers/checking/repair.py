"""Locate the line of a learner's code in which one mutation makes every test case pass."""

import ast
import linecache
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from helpers.checking.diagnosis import is_passing_result
from helpers.checking.execution import ObserveFunction, run_test_case
from helpers.checking.isolation import (
    copy_with_isolated_globals,
    find_referenced_names,
    is_function_defined_in,
    suppress_output_and_seed_rngs,
)
from helpers.checking.mutation import Mutation, Mutator
from helpers.checking.serialization import count_scalars
from helpers.checking.specs import FunctionSpec
from helpers.checking.tracing import ExecutionLimitError, Tracer

type MutationGenerator = Callable[[Mutator], Iterator[Mutation]]

SEARCH_TIMEOUT_SECONDS = 1.2
MAX_VALUE_BYTES = 50_000
MAX_POWER_BITS = 100_000
# Smallest mutations first.
_MUTATION_GENERATORS: tuple[MutationGenerator, ...] = (
    Mutator.generate_token_mutations,
    Mutator.generate_operation_mutations,
    Mutator.generate_term_mutations,
)
_WRITE_EVENTS = {
    "os.remove", "os.rename", "os.rmdir", "os.system", "os.truncate", "subprocess.Popen",
}  # fmt: skip
_thread_state = threading.local()


@dataclass(frozen=True)
class FaultLocation:
    function_name: str
    source_line: str
    is_move: bool  # the fix only indents or moves the line
    is_single_token: bool  # a larger mutation more often compensates for a bug in another line


@dataclass(frozen=True)
class FunctionSource:
    function: FunctionType
    normalized_source: str  # as `ast.unparse` writes it
    original_lines: dict[int, str]  # statements as typed, by line number in `normalized_source`


def get_function_source(function: Any) -> FunctionSource | None:
    """Return the source of a `def` that has no closure, or None if it is unavailable."""
    if not isinstance(function, FunctionType) or function.__closure__:
        return None
    code = function.__code__
    file_lines = linecache.getlines(code.co_filename)
    try:
        tree = ast.parse("".join(file_lines))
    except SyntaxError:
        return None
    name_and_line_number = (code.co_name, code.co_firstlineno)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == name_and_line_number:
            source = ast.unparse(node)
            return FunctionSource(
                function, source, _map_line_numbers_to_original_statements(source, node, file_lines)
            )
    return None


def _map_line_numbers_to_original_statements(
    normalized_source: str, definition: ast.FunctionDef, file_lines: list[str]
) -> dict[int, str]:
    original_lines = {}
    normalized_nodes = ast.walk(ast.parse(normalized_source).body[0])
    for normalized, original in zip(normalized_nodes, ast.walk(definition), strict=False):
        if isinstance(normalized, ast.stmt) and isinstance(original, ast.stmt):
            last_line_number = original.lineno if hasattr(original, "body") else original.end_lineno
            lines = file_lines[original.lineno - 1 : last_line_number]
            original_lines[normalized.lineno] = " ".join(line.strip() for line in lines)
    return original_lines


def locate_faults(
    spec: FunctionSpec,
    answer: Any,
    failed_indices: Sequence[int],
    observe: ObserveFunction | None,
    timeout_seconds: float,
    max_count: int = 3,
) -> list[FaultLocation]:
    """Return the lines in which the smallest effective kind of mutation fixes `answer`."""
    deadline = time.monotonic() + timeout_seconds
    # A test case that rejected the answer or the last mutant is likely to reject the next mutant.
    case_order = list(dict.fromkeys([*failed_indices, *range(len(spec.test_cases))]))

    def passes_all_test_cases(source: FunctionSource, mutation: Mutation) -> bool:
        mutated_code = _compile_mutant(mutation.source)
        if mutated_code is None:
            return False
        function = copy_with_isolated_globals(answer, {source.function.__code__: mutated_code})
        function.__globals__.update(np=np, _compute_size_limited_power=_compute_size_limited_power)
        for index in case_order:
            test_case = spec.test_cases[index]
            step_limit = 3000 + 100 * count_scalars(test_case)
            tracer = _SizeLimitTracer(function, spec.may_use, step_limit)
            if not is_passing_result(spec, index, run_test_case(tracer, test_case, observe)):
                case_order.remove(index)
                case_order.insert(0, index)
                return False
        return True

    sources = _get_answer_and_callee_sources(answer)
    with _forbid_file_writes_and_subprocesses(), suppress_output_and_seed_rngs():
        for generate_mutations in _MUTATION_GENERATORS:
            for source in sources:
                faults: dict[int, FaultLocation] = {}
                for mutation in generate_mutations(Mutator(source.normalized_source)):
                    if len(faults) == max_count or time.monotonic() > deadline:
                        return list(faults.values())
                    line_number = mutation.line_number
                    if line_number in faults or line_number not in source.original_lines:
                        continue
                    if passes_all_test_cases(source, mutation):
                        faults[line_number] = FaultLocation(
                            function_name=source.function.__name__,
                            source_line=source.original_lines[line_number],
                            is_move=mutation.is_move,
                            is_single_token=generate_mutations is Mutator.generate_token_mutations,
                        )
                if faults:
                    return [faults[line_number] for line_number in sorted(faults)]
    return []


def _get_answer_and_callee_sources(answer: Any) -> list[FunctionSource]:
    if not isinstance(answer, FunctionType):
        return []
    functions = [answer]
    for name in sorted(find_referenced_names(answer.__code__)):
        value: Any = answer.__globals__.get(name)
        if is_function_defined_in(answer.__globals__, value) and value is not answer:
            functions.append(value)
    return [source for source in map(get_function_source, functions) if source]


def _compile_mutant(source: str) -> CodeType | None:
    """Return the code of the function in `source`, or None if it does not compile."""
    try:
        # A bare `except` would catch ExecutionLimitError.
        tree = ast.parse(source.replace("except:", "except Exception:"))
        if "**" in source:
            tree = ast.fix_missing_locations(_BoundedPowerTransformer().visit(tree))
        module = compile(tree, "<edited>", "exec")
    except (SyntaxError, ValueError):
        return None
    return [constant for constant in module.co_consts if isinstance(constant, CodeType)][-1]


class _SizeLimitTracer(Tracer):
    """Also stops a value that grows without bound, as it can in a mutated loop."""

    def enforce_limits(self, frame: FrameType) -> None:
        super().enforce_limits(frame)
        for value in frame.f_locals.values():
            can_grow = type(value) in (int, str, list, tuple, np.ndarray)
            if can_grow and sys.getsizeof(value) > MAX_VALUE_BYTES:
                raise ExecutionLimitError


class _BoundedPowerTransformer(ast.NodeTransformer):
    """Replaces `**`, because nothing can interrupt Python while it computes 9 ** 9 ** 9."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow):
            function = ast.Name(_compute_size_limited_power.__name__, ast.Load())
            return ast.Call(function, [node.left, node.right], [])
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if isinstance(node.op, ast.Pow):
            target = ast.unparse(node.target)
            assignment = f"{target} = {target} ** ({ast.unparse(node.value)})"
            return self.visit(ast.parse(assignment).body[0])
        self.generic_visit(node)
        return node


def _compute_size_limited_power(base: Any, exponent: Any) -> Any:
    are_integers = isinstance(base, int) and isinstance(exponent, int)
    if are_integers and base.bit_length() * exponent > MAX_POWER_BITS:
        raise ExecutionLimitError
    return base**exponent


@contextmanager
def _forbid_file_writes_and_subprocesses() -> Iterator[None]:
    """Prevent this thread from changing a file or starting a process, as a mutant might."""
    _install_audit_hook()
    _thread_state.are_writes_forbidden = True
    try:
        yield
    finally:
        _thread_state.are_writes_forbidden = False


@cache  # an audit hook cannot be removed, so it is installed once
def _install_audit_hook() -> None:
    def reject_forbidden_write(event: str, arguments: tuple[Any, ...]) -> None:
        opens_for_writing = event == "open" and not set(str(arguments[1])) <= set("rbt")
        is_write = opens_for_writing or event in _WRITE_EVENTS
        if is_write and getattr(_thread_state, "are_writes_forbidden", False):
            raise PermissionError(f"A mutant may not write (audit event {event!r}).")

    sys.addaudithook(reject_forbidden_write)
