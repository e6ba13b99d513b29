"""Run a notebook's cells, and answer its exercises in its namespace as a learner would."""

import ast
import copy
import itertools
import linecache
import runpy
import warnings
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from helpers.checking.cells import get_exercise_name
from helpers.checking.execution import run_test_cases
from helpers.checking.inspection import diagnose_and_locate_faults
from helpers.checking.isolation import (
    copy_namespace_and_rebind_functions,
    suppress_output_and_seed_rngs,
)
from helpers.checking.specs import FunctionSpec, build_spec
from helpers.exercises import run_definitions_file
from helpers.locations import NOTEBOOKS
from workbook.files import list_homework_paths, list_lesson_paths, read_notebook

NOTEBOOK_NAMES = [path.stem for path in list_lesson_paths()] + [
    f"homework/{path.stem}" for path in list_homework_paths()
]
DISPLAY_STATEMENT_PREFIXES = ("plots.", "explorers.", "lab.", "homework.", "show_source(", "print(")
DEPRECATION_CATEGORIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_cell_numbers = itertools.count()


@cache
def load_exercises(notebook_name):
    checks = run_definitions_file(NOTEBOOKS / "checks" / f"{notebook_name}.py")
    return {exercise.name: exercise for exercise in checks["EXERCISES"]}


@cache
def get_spec(notebook_name, name):
    return build_spec(load_exercises(notebook_name)[name])


@cache
def get_code_cells(notebook_name):
    cells = read_notebook(NOTEBOOKS / f"{notebook_name}.ipynb").cells
    return [cell for cell in cells if cell.cell_type == "code"]


@cache
def load_second_answers(notebook_name):
    return runpy.run_path(str(Path(__file__).parent / "second_answers" / f"{notebook_name}.py"))


@contextmanager
def suppress_cell_output(*, raise_deprecations):
    """Suppress output and warnings, except deprecation warnings if `raise_deprecations`."""
    with suppress_output_and_seed_rngs():
        if raise_deprecations:
            for category in DEPRECATION_CATEGORIES:
                warnings.simplefilter("error", category)
        yield


def run_cell(source, namespace, skipped_prefixes=(), *, raise_deprecations=False):
    name = f"<cell {next(_cell_numbers)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    statements = [
        statement
        for statement in ast.parse(source).body
        if not ast.unparse(statement).startswith(skipped_prefixes)
    ]
    with suppress_cell_output(raise_deprecations=raise_deprecations):
        exec(compile(ast.Module(statements, []), name, "exec"), namespace)


def deep_copy_namespace(namespace):
    """Return a deep copy of `namespace`, with its functions bound to the copy."""
    result, memo = copy_namespace_and_rebind_functions(namespace), {}
    for name, value in result.items():
        if name != "__builtins__" and not isinstance(value, ModuleType):
            result[name] = copy.deepcopy(value, memo)
    return result


class NotebookExecution:
    """Runs each cell of a notebook at most once, on demand, and keeps a snapshot after each."""

    def __init__(self, notebook_name):
        self.cells = get_code_cells(notebook_name)
        self.namespace = {"__name__": "__main__"}
        self.snapshots = [dict(self.namespace)]

    def run_cells_and_copy_variables(self, cell_count):
        """Return a private copy of the variables after the first `cell_count` code cells."""
        for cell in self.cells[len(self.snapshots) - 1 : cell_count]:
            run_cell(
                cell.source, self.namespace, DISPLAY_STATEMENT_PREFIXES, raise_deprecations=True
            )
            self.snapshots.append(deep_copy_namespace(self.namespace))
        return deep_copy_namespace(self.snapshots[cell_count])


get_execution = cache(NotebookExecution)


@cache
def _get_cached_variables_after_solution(notebook_name, name):
    index = [get_exercise_name(cell) for cell in get_code_cells(notebook_name)].index(name)
    return get_execution(notebook_name).run_cells_and_copy_variables(index + 1)


def get_variables_after_solution(notebook_name, name):
    """Return the variables right after the solution of exercise `name` has run."""
    return copy_namespace_and_rebind_functions(
        _get_cached_variables_after_solution(notebook_name, name)
    )


class CellResult(NamedTuple):
    variables: SimpleNamespace
    last_expression_value: Any  # None if the cell ends with a statement


def run_through_cell(notebook_name, cell_substring) -> CellResult:
    """Run a lesson through the cell that contains `cell_substring`.

    Tests of what a lesson claims use this, so that they fail when the lesson changes.
    """
    for index, cell in enumerate(get_code_cells(notebook_name)):
        if cell_substring in cell.source:
            namespace = get_execution(notebook_name).run_cells_and_copy_variables(index)
            *statements, last = ast.parse(cell.source).body
            ends_with_expression = isinstance(last, ast.Expr)
            source = ast.unparse(
                ast.Module(statements if ends_with_expression else [*statements, last], [])
            )
            run_cell(source, namespace, raise_deprecations=True)
            with suppress_cell_output(raise_deprecations=True):
                value = eval(ast.unparse(last), namespace) if ends_with_expression else None
            return CellResult(SimpleNamespace(**namespace), value)
    raise AssertionError(f"No cell of {notebook_name} contains {cell_substring!r}.")


def assert_notebook_contains(notebook_name, *claims):
    """Fail unless the lesson still contains each of `claims`."""
    text = " ".join(
        cell.source for cell in read_notebook(NOTEBOOKS / f"{notebook_name}.ipynb").cells
    )
    assert not [claim for claim in claims if claim not in text]


def set_controls_and_get_caption(explorer, **settings):
    for name, value in settings.items():
        explorer.controls[name].value = value
    return explorer.caption.value


@contextmanager
def run_cell_then_restore_namespace(source, namespace):
    """Run `source` in `namespace`, and restore `namespace` when the block ends."""
    original_namespace = dict(namespace)
    try:
        run_cell(source, namespace)
        yield namespace
    finally:
        namespace.clear()
        namespace.update(original_namespace)


def truncate_test_cases(spec, case_count):
    """Return a function's `spec` with only its first `case_count` test cases."""
    mistakes = [replace(mistake, results=mistake.results[:case_count]) for mistake in spec.mistakes]
    return replace(
        spec,
        test_cases=spec.test_cases[:case_count],
        expected_values=spec.expected_values[:case_count],
        mistakes=tuple(mistakes),
    )


def compute_answer_feedback(
    notebook_name, name, namespace, timeout_seconds=60, max_test_cases=None
):
    """Return the feedback. The default timeout is long, so that CPU load does not change it."""
    observe = getattr(load_exercises(notebook_name)[name], "observe", None)
    spec = get_spec(notebook_name, name)
    if max_test_cases and isinstance(spec, FunctionSpec):
        spec = truncate_test_cases(spec, max_test_cases)
    results = run_test_cases(spec.task, namespace, observe)
    return diagnose_and_locate_faults(spec, results, namespace.get(name), observe, timeout_seconds)


def pick_first_alternative(value):
    """Return the expected `value` with each `any_of` replaced by its first alternative."""
    if isinstance(value, dict) and "any_of" in value:
        return pick_first_alternative(value["any_of"][0])
    return [pick_first_alternative(item) for item in value] if isinstance(value, list) else value
