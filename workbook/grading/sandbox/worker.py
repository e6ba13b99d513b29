"""Execute a notebook one top-level statement at a time, and evaluate its answers."""

import ast
import contextlib
import io
import json
import linecache
import os
import re
import sys
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from helpers.checking import (
    BlankAnswer,
    ExecutionFailure,
    FailureReason,
    RaisedException,
    UndefinedAnswer,
    describe_exception,
    find_referenced_globals,
    run_test_cases,
    serialize_result,
    set_check_observer,
    substitute_reference_solutions,
)
from helpers.homework import Homework
from workbook.grading.sandbox.deferred_imports import defer_numpy_submodules, defer_unused_imports
from workbook.grading.sandbox.protocol import (
    Checkpoint,
    Evaluation,
    HomeworkJob,
    Job,
    JobCell,
    LabJob,
    LimitExceeded,
    Limits,
    Report,
    StepStarted,
    StudentParameters,
    WorkerMessage,
    encode_record,
)
from workbook.grading.sandbox.slicing import compute_program_slice

_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
# These magics only wrap code, so removing them avoids starting IPython.
_WRAPPER_MAGIC = re.compile(r"(?m)\A\s*%%(time|capture)\b.*|^%time +")


class _LimitedNullStream(io.TextIOBase):
    """Discards text, and calls `on_overflow` once more than `max_length` has been written."""

    def __init__(self, max_length: int, on_overflow: Callable[[], None]) -> None:
        self._remaining_length = max_length
        self._on_overflow = on_overflow

    def write(self, text: str) -> int:
        self._remaining_length -= len(text)
        if self._remaining_length < 0:
            self._on_overflow()
        return len(text)


@dataclass(frozen=True)
class _CachedEvaluation:
    dependencies: list[object]  # the function, and the globals that it references
    evaluation: Evaluation

    def has_same_dependencies(self, dependencies: list[object]) -> bool:
        return list(map(id, self.dependencies)) == list(map(id, dependencies))


class Worker(ABC):
    """Runs one job. As a `CheckObserver`, it evaluates an answer at each `check` call."""

    def __init__(self, job: Job, limits: Limits) -> None:
        self.failed_steps: dict[str, FailureReason] = {}  # by step id; these steps are skipped
        self.connection: Connection | None = None  # to the supervisor
        self._limits = limits
        self._cells = job.cells
        self._tasks = job.parse_tasks()
        main_module = types.ModuleType("__main__")
        sys.modules["__main__"] = main_module
        self._namespace = vars(main_module)
        self._namespace.update(display=_do_nothing, get_ipython=lambda: self._shell)
        self._homework: Homework | None = None  # the last one that the notebook created
        self._pending_checks: list[str] = []  # the names that the current statement has checked
        self._evaluations_at_check: dict[str, Evaluation] = {}
        self._function_cache: dict[str, _CachedEvaluation] = {}

    @abstractmethod
    def set_up(self) -> None:
        """Run the trusted part of the job. It runs once, before the first fork."""

    @abstractmethod
    def _select_statements(self, statements: list[ast.stmt], source: str) -> list[ast.stmt]:
        """Return those of a cell's `statements` that must be executed."""

    @abstractmethod
    def _get_namespace_and_note(self, task_name: str) -> tuple[Mapping[str, Any], str]:
        """Return the variables in which to evaluate an answer, and a note for the student."""

    @abstractmethod
    def _get_observe_function(self, task_name: str) -> Callable[..., Any] | None:
        """Return the exercise's `observe`, which converts a return value before comparison."""

    def on_homework_created(self, homework: Homework) -> None:
        self._homework = homework

    def on_check_requested(self, exercise_name: str) -> None:
        self._pending_checks.append(str(exercise_name))

    def send_message(self, message: WorkerMessage) -> None:
        if self.connection:
            self.connection.send_bytes(encode_record(message))

    def run_job(self) -> Report:
        """Execute every cell, and evaluate the answers at each `Checkpoint`."""
        cell_errors = [self._run_cell(index, cell) for index, cell in enumerate(self._cells)]
        evaluations = {
            Checkpoint.CHECK: dict(self._evaluations_at_check),
            Checkpoint.END: self._evaluate_all_answers(Checkpoint.END),
            Checkpoint.RETRY: {},
        }
        parameters = self._get_student_parameters()
        # A cell may be above the cell that it depends on, if the student ran them out of order.
        retry_indices = [
            index
            for index, error in enumerate(cell_errors)
            if error and error.exception_type == "NameError"
        ]
        for index in retry_indices:
            self._run_cell(index, self._cells[index])
        if retry_indices:
            evaluations[Checkpoint.RETRY] = self._evaluate_all_answers(Checkpoint.RETRY)
        has_timeout = FailureReason.TIMEOUT in self.failed_steps.values()
        return Report(evaluations, cell_errors, parameters, has_timeout)

    def _get_student_parameters(self) -> StudentParameters | None:
        if self._homework is None:
            return None
        return StudentParameters(str(self._homework.student), vars(self._homework.mine))

    @cached_property
    def _shell(self) -> Any:
        """IPython, for the few notebooks that use its magics. It is slow to start."""
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        config = Config(HistoryManager={"enabled": False})
        shell: Any = InteractiveShell.instance(config=config, user_ns=self._namespace)
        shell.system = _do_nothing  # such as "!pip install", which has no network here
        return shell

    def _parse_cell(self, source: str, filename: str) -> list[ast.stmt]:
        """Return the cell's statements, and register its code as `filename` for tracebacks."""
        code = _WRAPPER_MAGIC.sub("", source)
        try:
            statements = ast.parse(code).body
        except SyntaxError:
            code = self._shell.transform_cell(code)
            statements = ast.parse(code).body
        linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
        return statements

    def _execute_statement(self, statement: ast.stmt, filename: str) -> None:
        exec(compile(ast.Module([statement], []), filename, "exec"), self._namespace)

    def _run_cell(self, cell_index: int, cell: JobCell) -> ExecutionFailure | None:
        """Execute all statements of `cell`, even after an error. Return the first error."""
        filename = f"cell {cell_index}"
        errors = []
        try:
            statements = self._parse_cell(cell.source, filename)
            statements = self._select_statements(statements, cell.source)
        except _PARSE_ERRORS as error:
            statements = []
            description = str(error).replace("<unknown>, ", "")
            message = f"The cell has a syntax error: {description}."
            errors.append(ExecutionFailure(FailureReason.SYNTAX_ERROR, message))
        for statement_index, statement in enumerate(statements):
            step_id = f"{filename}/{statement_index}"
            self._start_step(step_id)
            if step_id in self.failed_steps:
                errors.append(self._build_step_failure(step_id, subject="A line"))
                continue
            try:
                self._execute_statement(statement, filename)
            except MemoryError:
                self._exit_over_limit(FailureReason.MEMORY_LIMIT)
            except BaseException as error:
                errors.append(self._build_exception_failure(error))
            self._evaluate_pending_checks()
        self._pending_checks.append(cell.answered_question)  # in case its check was deleted
        self._evaluate_pending_checks()
        return errors[0] if errors else None

    def _evaluate_pending_checks(self) -> None:
        for name in dict.fromkeys(self._pending_checks):
            if name not in self._tasks:
                continue
            evaluation = self._evaluate_answer(name, Checkpoint.CHECK)
            is_unanswered = all(
                isinstance(result, BlankAnswer | UndefinedAnswer) for result in evaluation.results
            )
            if not is_unanswered:
                self._evaluations_at_check[name] = evaluation
        self._pending_checks.clear()

    def _evaluate_all_answers(self, checkpoint: Checkpoint) -> dict[str, Evaluation]:
        return {name: self._evaluate_answer(name, checkpoint) for name in self._tasks}

    def _evaluate_answer(self, name: str, checkpoint: Checkpoint) -> Evaluation:
        """A function is evaluated again only if it, or a global that it references, is rebound."""
        namespace, note = self._get_namespace_and_note(name)
        answer = namespace.get(name)
        step_id = f"{checkpoint}/{name}"
        dependencies: list[object] = []
        if isinstance(answer, types.FunctionType):
            step_id = f"{name}/{answer.__code__.co_filename}"
            dependencies = [answer, *find_referenced_globals(answer).values()]
            cached = self._function_cache.get(name)
            if cached and cached.has_same_dependencies(dependencies):
                return cached.evaluation
        self._start_step(step_id)
        if step_id in self.failed_steps:
            return Evaluation([self._build_step_failure(step_id, subject=f"`{name}`")])
        evaluation = self._run_task(name, namespace, note)
        if dependencies:
            self._function_cache[name] = _CachedEvaluation(dependencies, evaluation)
        return evaluation

    def _run_task(self, name: str, namespace: Mapping[str, Any], note: str) -> Evaluation:
        results = run_test_cases(self._tasks[name], namespace, self._get_observe_function(name))
        for result in results:
            if isinstance(result, RaisedException) and result.exception_type == "MemoryError":
                self._exit_over_limit(FailureReason.MEMORY_LIMIT)
        results_json = json.dumps([serialize_result(result) for result in results])
        if len(results_json) > self._limits.max_output_length:
            message = f"`{name}` is larger than the output limit."
            return Evaluation([ExecutionFailure(FailureReason.OUTPUT_LIMIT, message)])
        return Evaluation(results, note)

    def _start_step(self, step_id: str) -> None:
        """Reset the supervisor's timeout and the output limit."""
        self.send_message(StepStarted(step_id))
        sys.stdout = sys.stderr = _LimitedNullStream(
            self._limits.max_output_length,
            on_overflow=lambda: self._exit_over_limit(FailureReason.OUTPUT_LIMIT),
        )

    def _exit_over_limit(self, reason: FailureReason) -> NoReturn:
        self.send_message(LimitExceeded(reason))
        os._exit(1)

    def _build_step_failure(self, step_id: str, subject: str) -> ExecutionFailure:
        """Describe how `step_id` ended an earlier worker, in a sentence about `subject`."""
        reason = self.failed_steps[step_id]
        match reason:
            case FailureReason.TIMEOUT:
                predicate = f"ran for more than {self._limits.step_timeout_seconds:g} seconds"
            case FailureReason.MEMORY_LIMIT:
                predicate = "needed more than the memory limit"
            case FailureReason.OUTPUT_LIMIT:
                predicate = "printed more than the output limit"
            case _:
                predicate = "crashed Python"
        return ExecutionFailure(reason, f"{subject} {predicate}.")

    def _build_exception_failure(self, error: BaseException) -> ExecutionFailure:
        raised = describe_exception(error, self._namespace)
        message = (
            f"The line `{raised.source_line}` raised {raised.exception_type}: {raised.message}"
        )
        return ExecutionFailure(FailureReason.EXCEPTION, message, raised.exception_type)


class HomeworkWorker(Worker):
    """Executes the hand-out's own cells first, so that deleting or moving one costs nothing."""

    def __init__(self, job: HomeworkJob, limits: Limits) -> None:
        super().__init__(job, limits)
        self._job = job

    def set_up(self) -> None:
        filename = "hand-out"
        with defer_unused_imports([cell.source for cell in self._cells]):
            for source in self._job.provided_sources:
                statements = self._parse_cell(source, filename)
                for statement in self._select_statements(statements, source):
                    self._namespace["student_id"] = self._job.student_id
                    self._execute_statement(statement, filename)
        self._pending_checks.clear()

    def _select_statements(self, statements: list[ast.stmt], source: str) -> list[ast.stmt]:
        """Skip the last expression of a provided cell, which only displays something."""
        is_provided = source in self._job.provided_sources
        ends_with_expression = bool(statements) and isinstance(statements[-1], ast.Expr)
        if is_provided and ends_with_expression and ".check(" not in source:
            return statements[:-1]
        return statements

    def _get_namespace_and_note(self, task_name: str) -> tuple[Mapping[str, Any], str]:
        return self._namespace, ""

    def _get_observe_function(self, task_name: str) -> None:
        return None  # a hand-out holds no code from the checks file


class LabWorker(Worker):
    """Executes only the statements that the answers depend on."""

    def __init__(self, job: LabJob, limits: Limits) -> None:
        super().__init__(job, limits)
        self._job = job
        self._observe_functions: dict[str, Callable[..., Any] | None] = {}
        self._program_slice: set[str] = set()

    def set_up(self) -> None:
        if self._job.checks_source is not None:
            checks: dict[str, Any] = {"__name__": "checks"}
            exec(self._job.checks_source, checks)
            for exercise in checks["EXERCISES"]:
                self._observe_functions[exercise.name] = getattr(exercise, "observe", None)
        defer_numpy_submodules([cell.source for cell in self._cells])

    def run_job(self) -> Report:
        sources = [*self._job.reference_solutions.values(), *(cell.source for cell in self._cells)]
        statements = []
        for source in sources:
            with contextlib.suppress(*_PARSE_ERRORS):
                # `ast.unparse` raises RecursionError here if the cell is nested too deeply.
                statements += [
                    node for node in self._parse_cell(source, "cell") if ast.unparse(node)
                ]
        self._program_slice = compute_program_slice(statements, [*self._tasks, "lab"])
        return super().run_job()

    def _select_statements(self, statements: list[ast.stmt], source: str) -> list[ast.stmt]:
        return [node for node in statements if ast.unparse(node) in self._program_slice]

    def _get_namespace_and_note(self, task_name: str) -> tuple[Mapping[str, Any], str]:
        return substitute_reference_solutions(
            task_name, self._namespace, self._job.reference_solutions
        )

    def _get_observe_function(self, task_name: str) -> Callable[..., Any] | None:
        return self._observe_functions.get(task_name)


def create_worker(job: Job, limits: Limits) -> Worker:
    """Create the worker for `job`, and make it this process's `CheckObserver`."""
    worker = LabWorker(job, limits) if isinstance(job, LabJob) else HomeworkWorker(job, limits)
    set_check_observer(worker)
    return worker


def _do_nothing(*_: Any, **__: Any) -> None:
    """Replaces `display` and shell commands."""
