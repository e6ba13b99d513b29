"""The checker that a homework uses. It has access only to what a student may know."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from helpers.checking.checker import Checker, ProgressItem, ProgressStatus, get_caller_globals
from helpers.checking.diagnosis import diagnose_results, find_precondition_failure
from helpers.checking.execution import run_test_cases
from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.forms import describe_form_error
from helpers.checking.hand_in import get_or_record_original_student_id, read_written_answers
from helpers.checking.inspection import diagnose_and_locate_faults
from helpers.checking.observer import get_check_observer
from helpers.checking.public_checks import (
    FormSpec,
    PublicChecks,
    PublicSpec,
    parse_public_checks,
    serialize_public_checks,
)
from helpers.checking.results import ReturnedValue
from helpers.checking.serialization import serialize_value
from helpers.checking.specs import build_function_spec, build_spec, build_value_spec
from helpers.exercises import Function, run_definitions_file
from helpers.locations import NOTEBOOKS

_MISSING_ID_MESSAGE = "Type your student_id in the first code cell."
_run_definitions_file_cached = cache(run_definitions_file)


class Homework(Checker):
    """`mine` holds this student's own parameters; `check`, `hint` and `progress` are as in a lab.

    `checks` is a shipped homework's name, a private homework's .py file, or a hand-out's JSON.
    """

    def __init__(self, checks: str, student_id: object) -> None:
        is_json = checks.lstrip().startswith("{")
        if not is_json:  # serialized too, so that an author sees the hand-out's rounded values
            checks = serialize_public_checks(build_public_checks(resolve_checks_path(checks)))
        self._checks = parse_public_checks(checks)
        self._specs = {spec.name: spec for spec in self._checks.specs}
        self._is_id_string = isinstance(student_id, str)
        self.student = normalize_student_id(student_id)
        self.mine = pick_student_parameters(
            self._checks.homework_name,
            self._checks.parameter_choices,
            self.student,
            self._checks.variants,
        )
        super().__init__({name: spec.hints for name, spec in self._specs.items()})
        self._show_parameters()
        if observer := get_check_observer():
            observer.on_homework_created(self)

    def require(self, name: str) -> None:
        """Like `check`, for nbgrader's Validate: raise AssertionError if the check fails."""
        if observer := get_check_observer():
            observer.on_check_requested(str(name))
            return
        feedback = self.evaluate_answer(name, get_caller_globals())
        feedback.show()
        if not self.student:
            raise AssertionError(_MISSING_ID_MESSAGE)
        if feedback.status in (FeedbackStatus.WRONG, FeedbackStatus.BLANK):
            raise AssertionError(feedback.message)

    def evaluate_answer(
        self, name: str, namespace: Mapping[str, Any], *, explain: bool = True
    ) -> Feedback:
        if normalize_student_id(namespace.get("student_id", self.student)) != self.student:
            message = "Your `student_id` has changed. Run all cells from the top."
            return Feedback(FeedbackStatus.WRONG, message)
        spec = self._specs[name]
        if isinstance(spec, FormSpec):
            return self._evaluate_answer_form(spec, namespace)
        results = run_test_cases(spec.task, namespace)
        if explain:
            return diagnose_and_locate_faults(spec, results, namespace.get(name))
        return diagnose_results(spec, results)

    def compute_progress(self, namespace: Mapping[str, Any]) -> list[ProgressItem]:
        items = []
        if not self.student:
            instruction = "type it in the first code cell, then run all cells"
            items.append(ProgressItem(ProgressStatus.BLANK, "student_id", instruction))
        elif not self._is_id_string:
            instruction = "put it in quotes, then run all cells"
            items.append(ProgressItem(ProgressStatus.WRONG, "student_id", instruction))
        for item in super().compute_progress(namespace):
            if self._record_id_and_detect_change(self._specs[item.name], namespace):
                item = replace(item, instruction="typed for another ID, so work it out again")
            items.append(item)
        return items + self._compute_written_answer_progress(namespace)

    def _show_parameters(self) -> None:
        detail = "\n".join(f"mine.{name} = {value!r}" for name, value in vars(self.mine).items())
        if self.student:
            Feedback(FeedbackStatus.NOTE, f"The parameters for `{self.student}`:", detail).show()
        else:
            message = "Type your `student_id` above, then run all cells. These are only examples:"
            Feedback(FeedbackStatus.BLANK, message, detail).show()

    def _evaluate_answer_form(self, spec: FormSpec, namespace: Mapping[str, Any]) -> Feedback:
        results = run_test_cases(spec.task, namespace)
        if precondition_failure := find_precondition_failure(spec.task, results):
            return precondition_failure
        (result,) = results
        assert isinstance(result, ReturnedValue)
        if form_error := describe_form_error(result.value, spec.form, f"`{spec.name}`"):
            return Feedback(FeedbackStatus.WRONG, form_error)
        if self._record_id_and_detect_change(spec, namespace):
            message = (
                f"`{spec.name}` was typed in while another `student_id` was set, with other data. "
                "Work it out again. If it comes out the same, add a comment to its cell to say so."
            )
            return Feedback(FeedbackStatus.WRONG, message)
        message = f"`{spec.name}` has the right form. Its value is checked in grading."
        return Feedback(FeedbackStatus.NOTE, message)

    def _record_id_and_detect_change(self, spec: PublicSpec, namespace: Mapping[str, Any]) -> bool:
        if not isinstance(spec, FormSpec) or not spec.is_personal:
            return False
        original_id = get_or_record_original_student_id(
            self._checks.homework_name, spec.name, self.student, namespace
        )
        return original_id != self.student

    def _compute_written_answer_progress(self, namespace: Mapping[str, Any]) -> list[ProgressItem]:
        saved_answers = read_written_answers(namespace)
        names = self._checks.written_question_names
        if names is None:
            names = tuple(saved_answers) or ("the written answer",)
        items = []
        for name in names:
            if name not in saved_answers:
                instruction = "this list cannot see it here, so check it yourself"
                items.append(ProgressItem(ProgressStatus.UNKNOWN, name, instruction))
            elif not saved_answers[name]:
                instruction = "write it in its cell, save, and run this again"
                items.append(ProgressItem(ProgressStatus.BLANK, name, instruction))
            else:
                items.append(ProgressItem(ProgressStatus.ANSWERED, name))
        return items


def require_right(
    checks: str, name: str, namespace: Mapping[str, Any], variants: Sequence[int] = ()
) -> None:
    """Grade one answer in this process, for nbgrader: raise AssertionError unless it is right."""
    path = resolve_checks_path(checks)
    # A private homework's path is relative to the course root, and nbgrader runs below that.
    for directory in Path.cwd().parents:
        if (directory / path).is_file():
            path = directory / path
            break
    definitions = _run_definitions_file_cached(path)
    exercises = {exercise.name: exercise for exercise in definitions["EXERCISES"]}
    student_id = normalize_student_id(namespace["student_id"])
    if not student_id:
        raise AssertionError(_MISSING_ID_MESSAGE)
    parameters = pick_student_parameters(path.stem, definitions["PARAMETERS"], student_id, variants)
    spec = build_spec(exercises[name], parameters)
    feedback = diagnose_results(spec, run_test_cases(spec.task, namespace))
    if feedback.status is not FeedbackStatus.RIGHT:
        raise AssertionError(feedback.message)


def resolve_checks_path(name_or_path: str) -> Path:
    """Return the checks file for a shipped homework's name, or for the path of a .py file."""
    return (
        Path(name_or_path)
        if name_or_path.endswith(".py")
        else NOTEBOOKS / f"checks/homework/{name_or_path}.py"
    )


def build_public_checks(checks_path: Path) -> PublicChecks:
    """Build what a hand-out contains: functions' public test cases, and other answers' forms."""
    definitions = run_definitions_file(checks_path)
    choices = {name: serialize_value(values) for name, values in definitions["PARAMETERS"].items()}
    variants = tuple(definitions.get("VARIANTS", ()))
    example_parameters = pick_student_parameters(checks_path.stem, choices, "", variants)
    specs: list[PublicSpec] = []
    for exercise in definitions["EXERCISES"]:
        if isinstance(exercise, Function):
            if exercise.observe:
                raise ValueError(f"{exercise.name}: `observe` is code, so it cannot be handed out.")
            specs.append(build_function_spec(exercise, public_only=True))
        else:
            spec = build_value_spec(exercise, example_parameters, include_mistakes=False)
            specs.append(FormSpec(spec.name, spec.hints, spec.form, callable(exercise.right)))
    written_names = tuple(question.name for question in definitions.get("WRITTEN", []))
    return PublicChecks(checks_path.stem, choices, variants, written_names, tuple(specs))


def normalize_student_id(student_id: object) -> str:
    """Return `student_id` without case or surrounding whitespace.

    >>> normalize_student_id(" AB123 ")
    'ab123'
    """
    return str(student_id).strip().casefold()


def pick_student_parameters(
    homework_name: str,
    choices: Mapping[str, Sequence[Any]],
    student_id: str,
    variants: Sequence[int] = (),
) -> SimpleNamespace:
    """Pick one of the `choices` for each parameter, deterministically from `student_id`.

    With `variants`, the ID picks one of those numbers, and the number picks the parameters. So
    every set of parameters that a student can get is one that has been tested.
    """
    seed = student_id
    if variants:
        seed = str(_pick_by_hash_and_serialize(variants, f"{homework_name}/{student_id}"))
    parameters = {
        name: _pick_by_hash_and_serialize(values, f"{homework_name}/{name}/{seed}")
        for name, values in choices.items()
    }
    return SimpleNamespace(**parameters)


def _pick_by_hash_and_serialize(values: Sequence[Any], hash_input: str) -> Any:
    digest = hashlib.sha256(hash_input.encode()).digest()
    return serialize_value(values[int.from_bytes(digest) % len(values)])
