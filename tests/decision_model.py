"""A reference model of grading decisions, for the state machine in test_decision_rules.py.

It imports nothing from `workbook`, and states these rules:

- A decision is removed only by an act whose author saw it. Points that disagree are held.
- So are points from a row that another version of its sheet cleared, unless `--replace` is given.
- Points and comments are independent.
- Points count only while the answer, the automatic score and the maximum are those that they
  were given against. A comment counts while the answer is.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

CODE_QUESTION = "distances_to"
WRITTEN_QUESTION = "reply"
QUESTIONS = [WRITTEN_QUESTION, CODE_QUESTION]
POINTS = "points"
COMMENT = "comment"


class ModelBasis(NamedTuple):
    answer: str
    auto_score: float | None
    max_points: float


@dataclass(eq=False)
class ModelFile:
    id: str
    student_id: str
    answers: dict[str, str]
    is_withdrawn: bool = False


@dataclass(eq=False)
class ModelDecision:
    file: ModelFile
    question: str
    kind: str
    value: float | str
    basis: ModelBasis
    is_removed: bool = False
    origin: tuple[str, str] | None = None  # the marker and token of the row that it came from
    # An act on another file of the student dismisses it only for that file's answer.
    dismissed_answers: set[str] = field(default_factory=set)
    replacements: list[ModelDecision] = field(default_factory=list)


@dataclass
class ClassModel:
    max_points: dict[str, float]  # by question
    scores_by_code: dict[str, float]  # the check of `CODE_QUESTION`
    files: dict[str, ModelFile] = field(default_factory=dict)  # by ID, in order of arrival
    decisions: list[ModelDecision] = field(default_factory=list)
    cleared_origins: set[tuple[str, str]] = field(default_factory=set)  # `clear` as the mark

    def list_eligible_files(self, student_id):
        files = self.files.values()
        return [file for file in files if file.student_id == student_id and not file.is_withdrawn]

    def get_active_file(self, student_id):
        """Return the latest file, not counting one that repeats its predecessor's answers."""
        active_file, *later_files = self.list_eligible_files(student_id)
        for file in later_files:
            if file.answers != active_file.answers:
                active_file = file
        return active_file

    def get_basis(self, file, question):
        answer = file.answers[question]
        auto_score = None if answer else 0
        if question == CODE_QUESTION:
            auto_score = self.scores_by_code[answer]
        return ModelBasis(answer, auto_score, self.max_points[question])

    def add_decision(self, decision, seen):
        self.discard_decisions(decision.file, seen)
        for replaced in seen:
            replaced.replacements.append(decision)
        self.decisions.append(decision)

    def discard_decisions(self, file, seen):
        for decision in seen:
            if decision.file is file:
                decision.is_removed = True
            else:
                decision.dismissed_answers.add(file.answers[decision.question])

    def clear_decisions(self, seen):
        for decision in seen:
            decision.is_removed = True

    def confirm_points(self, file, decision):
        """Repeat `decision` for `file`, with the comments on the answer that it judged."""
        question = decision.question
        basis = self.get_basis(file, question)
        rivals = self.list_visible(file, question, POINTS)
        self.add_decision(ModelDecision(file, question, POINTS, decision.value, basis), rivals)
        for comment in self.list_visible(file, question, COMMENT):
            if comment.file is decision.file and comment.basis.answer != basis.answer:
                copy = ModelDecision(file, question, COMMENT, comment.value, basis)
                self.add_decision(copy, [comment])

    def list_current(self, question, kind):
        return [
            decision
            for decision in self.decisions
            if (decision.question, decision.kind) == (question, kind) and not decision.is_removed
        ]

    def list_visible(self, file, question, kind):
        """Return the decisions that a marker who looks at `file` is shown."""
        answer = file.answers[question]
        visible = []
        for decision in self.list_current(question, kind):
            if decision.file.student_id != file.student_id:
                continue
            is_replaced = any(not other.is_removed for other in decision.replacements)
            is_obsolete = is_replaced and decision.basis.answer != answer
            if decision.file is file or not (answer in decision.dismissed_answers or is_obsolete):
                visible.append(decision)
        return visible

    def resolve_points(self, file, question):
        """Return the question's score, or None if it is unknown, and the held points."""
        basis = self.get_basis(file, question)
        visible = self.list_visible(file, question, POINTS)
        if not visible:
            return basis.auto_score, []
        on_this_answer = [decision for decision in visible if decision.basis.answer == basis.answer]
        # A row that does not identify its answer is recorded on the file, and may be about it.
        rivals = [item for item in visible if item in on_this_answer or item.file is file]
        values = {decision.value for decision in rivals}
        has_valid_decision = any(
            decision.basis == basis and decision.origin not in self.cleared_origins
            for decision in on_this_answer
        )
        if len(values) == 1 and has_valid_decision:
            return values.pop(), []
        return None, rivals if on_this_answer else visible

    def compute_total(self, student_id):
        file = self.get_active_file(student_id)
        scores = [self.resolve_points(file, question)[0] for question in QUESTIONS]
        return None if None in scores else round(sum(scores), 2)

    def list_feedback_comments(self, student_id):
        file = self.get_active_file(student_id)
        return [
            comment.value
            for question in QUESTIONS
            for comment in self.list_visible(file, question, COMMENT)
            if comment.basis.answer == file.answers[question]
        ]
