"""Grade one submission. Scores are computed here, outside the process that runs student code."""

import json
from abc import ABC, abstractmethod
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from helpers.checking import (
    ExerciseSpec,
    Feedback,
    FeedbackStatus,
    Lab,
    Task,
    ValueTask,
    build_value_spec,
    diagnose_results,
    get_exercise_name,
    serialize_task,
)
from helpers.exercises import Function, Value
from helpers.homework import pick_student_parameters
from workbook.answers import MAX_STUDENT_ID_LENGTH, SubmittedCell
from workbook.assignments import Assignment, HomeworkAssignment, LabAssignment
from workbook.grading.diagnosis import (
    DiagnosedAnswer,
    compute_credit,
    format_first_value,
    has_returned_values,
)
from workbook.grading.models import FileProblem, IdentityProblem, Outcome, Submission
from workbook.grading.parsing import (
    SubmittedHomework,
    SubmittedLab,
    SubmittedNotebook,
    describe_assignment_identity,
)
from workbook.grading.review_reasons import (
    detect_newer_python_syntax,
    record_homework_review_reason,
    record_lab_review_reason,
)
from workbook.grading.sandbox.launcher import Sandbox
from workbook.grading.sandbox.protocol import (
    UNREADABLE_ANSWER_MESSAGE,
    Checkpoint,
    Evaluation,
    HomeworkJob,
    Job,
    JobCell,
    LabJob,
    Report,
    StudentParameters,
)


class Autograder[NotebookT: SubmittedNotebook](ABC):
    """The grading steps that homework and labs share."""

    def __init__(self, assignment: Assignment, sandbox: Sandbox) -> None:
        self._assignment = assignment
        self._sandbox = sandbox
        self._value_specs: dict[tuple[str, str, bool], ExerciseSpec] = {}
        self._serialized_tasks = [
            serialize_task(_build_task(assignment, exercise)) for exercise in assignment.exercises
        ]
        self._provided_sources = [
            cell.source
            for cell in assignment.handout.cells
            if cell.cell_type == "code" and not get_exercise_name(cell)
        ]

    def grade_submission(self, ungraded: Submission, content: bytes) -> Submission:
        """Return `ungraded` with the results for its notebook, whose file holds `content`."""
        notebook = self._parse_notebook(content)
        submission = replace(ungraded, student_id=notebook.extract_student_id())
        identity = notebook.identify_assignment()
        if identity != self._assignment.identity:
            explanation = f"It is {describe_assignment_identity(identity)}."
            return replace(
                submission, problem=FileProblem.OTHER_ASSIGNMENT, explanation=explanation
            )
        self._record_answer_texts(submission, notebook)
        cells = self._list_cells_to_run(notebook)
        report = self._sandbox.run_job(self._build_job(cells, submission.student_id))
        if report is None:
            return replace(submission, problem=FileProblem.UNFINISHED)
        self._record_results(submission, notebook, cells, report)
        if reason := detect_newer_python_syntax(content, report):
            # A cell that was not executed may define what any answer needs.
            for name in submission.feedback:
                is_unsolved = submission.get_outcome(name) in (Outcome.INCORRECT, Outcome.BLANK)
                if is_unsolved and submission.answers[name]:
                    self._request_review(submission, name, reason)
        return submission

    def _request_review(self, submission: Submission, question: str, reason: str) -> None:
        """Record `reason`, and remove the question's automatic score."""
        submission.review_reasons[question] = reason
        submission.auto_scores.pop(question, None)

    @abstractmethod
    def _parse_notebook(self, content: bytes) -> NotebookT: ...

    @abstractmethod
    def _list_cells_to_run(self, notebook: NotebookT) -> list[SubmittedCell]: ...

    @abstractmethod
    def _build_job(self, cells: list[SubmittedCell], student_id: str) -> Job: ...

    @abstractmethod
    def _record_results(
        self,
        submission: Submission,
        notebook: NotebookT,
        cells: list[SubmittedCell],
        report: Report,
    ) -> None:
        """Record each exercise's feedback, and its score or review reason, in `submission`."""

    def _record_answer_texts(self, submission: Submission, notebook: NotebookT) -> None:
        """Record each answer's text in `submission`, and a score of 0 for a blank written one."""
        for exercise in self._assignment.exercises:
            submission.answers[exercise.name] = notebook.extract_answer_code(exercise.name)
        for question in self._assignment.written_questions:
            submission.answers[question.name] = notebook.extract_written_answer(question.name)
            if not submission.answers[question.name]:
                submission.auto_scores[question.name] = 0

    def _select_best_answer(
        self,
        exercise: Value | Function,
        parameters: dict[str, Any],
        cells: list[SubmittedCell],
        report: Report,
    ) -> DiagnosedAnswer:
        """Diagnose the answer at each checkpoint, and return the one with the most credit."""
        evaluations = report.get_evaluations(exercise.name)
        final_results = evaluations[Checkpoint.END].results
        if isinstance(exercise, Value) and has_returned_values(final_results):
            evaluations.pop(Checkpoint.RETRY, None)  # it would be an extra guess
        feedback = {
            checkpoint: self._diagnose_evaluation(exercise, parameters, evaluation)
            for checkpoint, evaluation in evaluations.items()
        }
        final_credit = compute_credit(exercise, feedback[Checkpoint.END])

        def rank_checkpoint(checkpoint: Checkpoint) -> tuple[float, bool, bool]:
            credit = compute_credit(exercise, feedback[checkpoint])
            is_answered = feedback[checkpoint].status is not FeedbackStatus.BLANK
            # Among answers with no credit, the one that the student checked is most informative.
            is_preferred = checkpoint is Checkpoint.CHECK and final_credit == 0
            return credit, is_answered, is_preferred

        best = max(feedback, key=rank_checkpoint)
        errors = [
            (cell.question, error)
            for cell, error in zip(cells, report.cell_errors, strict=True)
            if error
        ]
        return DiagnosedAnswer(
            exercise,
            results=evaluations[best].results,
            feedback=feedback[best],
            final_results=final_results,
            final_credit=final_credit,
            section_errors=[error for question, error in errors if question == exercise.name],
            notebook_errors=[error for _, error in errors],
        )

    def _diagnose_evaluation(
        self, exercise: Value | Function, parameters: dict[str, Any], evaluation: Evaluation
    ) -> Feedback:
        # Computing each known mistake's result is slow, and only a wrong answer needs it.
        spec = self._get_spec(exercise, parameters, include_mistakes=False)
        feedback = _diagnose_untrusted_results(spec, evaluation)
        if feedback.status is not FeedbackStatus.WRONG:
            return feedback
        spec = self._get_spec(exercise, parameters, include_mistakes=True)
        return _diagnose_untrusted_results(spec, evaluation)

    def _get_spec(
        self, exercise: Value | Function, parameters: dict[str, Any], *, include_mistakes: bool
    ) -> ExerciseSpec:
        """Return the cached spec of `exercise` for a student with these `parameters`."""
        if isinstance(exercise, Function):
            return self._assignment.function_specs[exercise.name]
        cache_key = (exercise.name, json.dumps(parameters), include_mistakes)
        if cache_key not in self._value_specs:
            self._value_specs[cache_key] = build_value_spec(
                exercise, SimpleNamespace(**parameters), include_mistakes=include_mistakes
            )
        return self._value_specs[cache_key]


class HomeworkAutograder(Autograder[SubmittedHomework]):
    """Awards points for correct answers, computed with each student's own parameters."""

    def __init__(self, homework: HomeworkAssignment, sandbox: Sandbox) -> None:
        super().__init__(homework, sandbox)
        self._homework = homework

    def _parse_notebook(self, content: bytes) -> SubmittedHomework:
        return SubmittedHomework(content, self._homework)

    def _list_cells_to_run(self, notebook: SubmittedHomework) -> list[SubmittedCell]:
        return notebook.code_cells

    def _build_job(self, cells: list[SubmittedCell], student_id: str) -> HomeworkJob:
        return HomeworkJob(
            _build_job_cells(cells), self._serialized_tasks, student_id, self._provided_sources
        )

    def _record_results(
        self,
        submission: Submission,
        notebook: SubmittedHomework,
        cells: list[SubmittedCell],
        report: Report,
    ) -> None:
        if report.parameters is None:
            submission.problem = FileProblem.UNFINISHED
            return
        self._record_parameters_and_problem(submission, report.parameters)
        for exercise in self._homework.exercises:
            answer = self._select_best_answer(exercise, submission.parameters, cells, report)
            _mark_blank_wrong_if_cell_failed(answer)
            _record_feedback(submission, answer)
            spec = self._get_spec(exercise, submission.parameters, include_mistakes=False)
            record_homework_review_reason(submission, notebook, answer, spec)
            if exercise.name not in submission.review_reasons:
                submission.auto_scores[exercise.name] = exercise.points * answer.credit

    def _record_parameters_and_problem(
        self, submission: Submission, reported: StudentParameters
    ) -> None:
        """Record the `reported` parameters if their ID yields them, and any problem with the ID."""
        homework = self._homework
        runtime_id = reported.student_id[:MAX_STUDENT_ID_LENGTH]
        # A hand-out from before the homework had variants picks its parameters without them.
        valid_parameters = [
            vars(pick_student_parameters(homework.name, homework.parameters, runtime_id, variants))
            for variants in (homework.variants, ())
        ]
        if reported.values not in valid_parameters:
            submission.parameters = valid_parameters[0]
            submission.problem = FileProblem.OTHER_ASSIGNMENT
            submission.explanation = (
                "Its parameters are not the ones that this homework gives that ID."
            )
            return
        submission.parameters = reported.values
        if not submission.student_id:
            submission.problem = IdentityProblem.NO_ID
            submission.explanation = "It is scored on the example parameters."
        elif runtime_id != submission.student_id:
            submission.problem = IdentityProblem.UNCLEAR_ID
            submission.explanation = (
                f"The ID is typed as {submission.student_id}, but the notebook ran with "
                f"{runtime_id or 'none'}, and is scored on those parameters."
            )


class LabAutograder(Autograder[SubmittedLab]):
    """Awards points for attempts. The feedback is the same as that of `lab.check`."""

    def __init__(self, lab: LabAssignment, sandbox: Sandbox) -> None:
        super().__init__(lab, sandbox)
        # A lab has no secrets, so the sandbox may receive its solutions and its checks.
        self._reference_solutions = Lab(lab.name).reference_sources
        self._checks_source = None
        if any(isinstance(exercise, Function) and exercise.observe for exercise in lab.exercises):
            self._checks_source = lab.checks_path.read_text(encoding="utf-8")

    def _parse_notebook(self, content: bytes) -> SubmittedLab:
        return SubmittedLab(content, self._assignment)

    def _list_cells_to_run(self, notebook: SubmittedLab) -> list[SubmittedCell]:
        """Of the lesson's own cells, only the first is restored in case it was deleted."""
        setup_cell = SubmittedCell(is_code=True, source=self._provided_sources[0], id="")
        return [setup_cell, *notebook.code_cells]

    def _build_job(self, cells: list[SubmittedCell], student_id: str) -> LabJob:
        job_cells = _build_job_cells(cells)
        return LabJob(
            job_cells, self._serialized_tasks, self._reference_solutions, self._checks_source
        )

    def _record_results(
        self,
        submission: Submission,
        notebook: SubmittedLab,
        cells: list[SubmittedCell],
        report: Report,
    ) -> None:
        absent_names = notebook.find_exercises_added_later()
        for exercise in self._assignment.exercises:
            if exercise.name in absent_names:
                _record_absent_exercise(submission, exercise.name)
                continue
            answer = self._select_best_answer(exercise, submission.parameters, cells, report)
            _mark_blank_wrong_if_cell_failed(answer)
            _mark_blank_wrong_if_attempted(notebook, answer)
            _record_feedback(submission, answer)
            record_lab_review_reason(submission, notebook, answer)
            self._record_completion_score(submission, answer)

    def _request_review(self, submission: Submission, question: str, reason: str) -> None:
        submission.review_reasons[question] = reason  # an attempt keeps its points

    def _record_completion_score(self, submission: Submission, answer: DiagnosedAnswer) -> None:
        """An attempt earns the points, so only a required blank under review has no score."""
        points = self._assignment.points[answer.name]
        if not answer.is_blank:
            submission.auto_scores[answer.name] = points
        elif points == 0 or answer.name not in submission.review_reasons:
            submission.auto_scores[answer.name] = 0


def create_autograder(assignment: Assignment, sandbox: Sandbox) -> Autograder[Any]:
    match assignment:
        case HomeworkAssignment():
            return HomeworkAutograder(assignment, sandbox)
        case LabAssignment():
            return LabAutograder(assignment, sandbox)
    raise TypeError(f"assignment={assignment!r} is neither a homework nor a lab.")


def _build_task(assignment: Assignment, exercise: Value | Function) -> Task:
    """Return what the sandbox may know of `exercise`: its inputs, but no expected output."""
    if isinstance(exercise, Value):
        return ValueTask(exercise.name)
    return assignment.function_specs[exercise.name].task


def _build_job_cells(cells: list[SubmittedCell]) -> list[JobCell]:
    return [JobCell(cell.source, cell.question if cell.is_answer_cell else "") for cell in cells]


def _diagnose_untrusted_results(spec: ExerciseSpec, evaluation: Evaluation) -> Feedback:
    try:
        feedback = diagnose_results(spec, evaluation.results)
    except Exception:  # the results are well typed, but their number and shapes may not fit `spec`
        return Feedback(FeedbackStatus.WRONG, UNREADABLE_ANSWER_MESSAGE)
    return replace(feedback, message=f"{feedback.message} {evaluation.note}".strip())


def _mark_blank_wrong_if_cell_failed(answer: DiagnosedAnswer) -> None:
    """Make a blank answer a wrong one if a cell in its section failed."""
    if answer.is_blank and answer.section_errors:
        answer.feedback = Feedback(FeedbackStatus.WRONG, answer.section_errors[0].message[:600])


def _mark_blank_wrong_if_attempted(notebook: SubmittedLab, answer: DiagnosedAnswer) -> None:
    """Make a blank answer a wrong one if the student wrote code for it."""
    if answer.is_blank and notebook.has_attempted(answer.name):
        message = (
            f"There is code here, but `{answer.name}` gives no answer. "
            "Check the name, and that no three dots are left."
        )
        answer.feedback = Feedback(FeedbackStatus.WRONG, message)


def _record_feedback(submission: Submission, answer: DiagnosedAnswer) -> None:
    submission.feedback[answer.name] = answer.feedback
    if isinstance(answer.exercise, Value) and has_returned_values(answer.results):
        submission.values[answer.name] = format_first_value(answer.results)


def _record_absent_exercise(submission: Submission, name: str) -> None:
    message = "This exercise is not in your copy, so it does not count."
    submission.feedback[name] = Feedback(FeedbackStatus.NOTE, message)
    submission.auto_scores[name] = 0
