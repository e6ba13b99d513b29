"""The exercise checker that a lesson uses: `lab = Lab("02_knn")`, then `lab.check("name")`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from helpers.checking.cells import get_cell_source, get_exercise_name, strip_scaffolding
from helpers.checking.checker import Checker, get_caller_globals
from helpers.checking.diagnosis import diagnose_results
from helpers.checking.execution import run_test_cases
from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.inspection import diagnose_and_locate_faults
from helpers.checking.observer import is_observer_set
from helpers.checking.practice import Practice
from helpers.checking.specs import ExerciseSpec, build_spec
from helpers.checking.substitution import is_blank_answer, substitute_reference_solutions
from helpers.exercises import Function, TryOut, load_lab_exercises
from helpers.locations import NOTEBOOKS


class Lab(Checker, Practice):
    """A lesson's exercises: `check`, `hint`, `solution`, `try_out`, `progress` and `practice`."""

    def __init__(self, lesson: str) -> None:
        self._lesson = lesson
        # The grader's sandbox has no checks files.
        self._exercises = {} if is_observer_set() else load_lab_exercises(lesson)
        self._spec_cache: dict[tuple[str, bool], ExerciseSpec] = {}
        Checker.__init__(self, {name: exercise.hints for name, exercise in self._exercises.items()})
        Practice.__init__(self, lesson)

    def evaluate_answer(
        self, name: str, namespace: Mapping[str, Any], *, explain: bool = True
    ) -> Feedback:
        namespace, note = substitute_reference_solutions(name, namespace, self.reference_sources)
        exercise = self._exercises[name]
        observe = exercise.observe if isinstance(exercise, Function) else None
        spec = self._get_spec(name, include_mistakes=False)
        results = run_test_cases(spec.task, namespace, observe)
        feedback = diagnose_results(spec, results)
        if explain and feedback.status is FeedbackStatus.WRONG:
            spec = self._get_spec(name, include_mistakes=True)
            feedback = diagnose_and_locate_faults(spec, results, namespace[name], observe)
        return replace(feedback, message=f"{feedback.message} {note}".strip())

    def solution(self, name: str) -> None:
        """Show a solution, once you have seen the hints or solved the exercise."""
        if is_observer_set():
            return
        self._validate_exercise_name(name)
        if self._shown_hint_counts[name] < len(self._hints_by_exercise[name]):
            feedback = self.evaluate_answer(name, get_caller_globals(), explain=False)
            if feedback.status is not FeedbackStatus.RIGHT:
                message = f'There is still a hint to try: `lab.hint("{name}")`.'
                Feedback(FeedbackStatus.NOTE, message).show()
                return
        Feedback(FeedbackStatus.NOTE, "One solution:", self._solution_sources[name]).show()

    def try_out(self, name: str) -> None:
        """Run your own classifier on real data, and see its map and score beside ours."""
        if is_observer_set():
            return
        self._validate_exercise_name(name)
        settings = self._get_try_out_settings(name)
        namespace, note = substitute_reference_solutions(
            name, get_caller_globals(), self.reference_sources
        )
        if is_blank_answer(namespace.get(name, ...)):
            message = f"Once you have written `{name}`, run this cell again to see it at work."
            Feedback(FeedbackStatus.BLANK, message).show()
            return
        # These are slow to import, and the grader never needs them.
        from IPython.display import display

        from helpers.checking.evaluation import plot_answer_against_reference

        if note:
            Feedback(FeedbackStatus.NOTE, note).show()
        display(plot_answer_against_reference(name, namespace[name], settings))

    @cached_property
    def reference_sources(self) -> dict[str, str]:
        """The source of the solution to each function exercise, by name."""
        return {
            name: self._solution_sources[name]
            for name, exercise in self._exercises.items()
            if isinstance(exercise, Function)
        }

    @cached_property
    def _solution_sources(self) -> dict[str, str]:
        cells = json.loads((NOTEBOOKS / f"{self._lesson}.ipynb").read_bytes())["cells"]
        return {
            name: strip_scaffolding(get_cell_source(cell))
            for cell in cells
            if (name := get_exercise_name(cell))
        }

    def _get_spec(self, name: str, *, include_mistakes: bool) -> ExerciseSpec:
        cache_key = (name, include_mistakes)
        if cache_key not in self._spec_cache:
            exercise = self._exercises[name]
            self._spec_cache[cache_key] = build_spec(exercise, include_mistakes=include_mistakes)
        return self._spec_cache[cache_key]

    def _get_try_out_settings(self, name: str) -> TryOut:
        settings_by_name = {
            exercise.name: exercise.try_out
            for exercise in self._exercises.values()
            if isinstance(exercise, Function) and exercise.try_out
        }
        if name not in settings_by_name:
            choices = ", ".join(f'"{choice}"' for choice in settings_by_name) or "none"
            raise ValueError(
                f"name={name!r}: only a whole classifier can be tried out. "
                f"This lesson has: {choices}."
            )
        return settings_by_name[name]
