"""Compute every student's status and score from the grading state and the decision log."""

from collections import defaultdict
from dataclasses import dataclass, field

from workbook.grading.decision_log import DecisionLog
from workbook.grading.decisions import Basis, Decision, DecisionKind, compute_basis
from workbook.grading.identification import StudentIdentifier, create_identifier
from workbook.grading.manual_grades import is_valid_rubric_points
from workbook.grading.models import (
    Action,
    AssignmentMetadata,
    Exclusion,
    FileProblem,
    GradingProgress,
    IdentityProblem,
    Outcome,
    Problem,
    Submission,
    create_missing_submission,
)
from workbook.grading.resolution import DecisionResolver, HeldDecision
from workbook.grading.state import GradingState

# With these problems, the ID in the file is no student's valid ID.
_INVALID_ID_PROBLEMS = (
    IdentityProblem.NO_ID,
    IdentityProblem.UNCLEAR_ID,
    IdentityProblem.NOT_ON_ROSTER,
)


@dataclass(eq=False)
class GradebookEntry:
    """One row of the gradebook: a submitted file, or a student without one."""

    metadata: AssignmentMetadata
    submission: Submission
    student_id: str
    student_name: str = ""
    section: str = ""  # from the roster
    file_problem: FileProblem | None = None
    identity_problem: IdentityProblem | None = None
    exclusion: Exclusion | None = None
    explanation: str = ""  # of `problem`
    resubmission_key: str = ""  # shared by the files that replace one another
    has_other_uploader: bool = False  # accepted for a student who did not upload it
    file_decisions: list[Decision] = field(default_factory=list)  # to accept or withdraw it
    # The points and comments that count, by question or `Action.TOTAL`.
    manual_grades: dict[str, Decision] = field(default_factory=dict)
    comments: dict[str, list[Decision]] = field(default_factory=dict)
    adjustments: list[Decision] = field(default_factory=list)
    held_decisions: list[HeldDecision] = field(default_factory=list)  # they block the total
    held_comments: list[HeldDecision] = field(default_factory=list)  # on another answer
    # Every current decision that bears on it: in force, held, or equal to one of those.
    visible_decisions: list[Decision] = field(default_factory=list)

    def list_seen_ids(self, question: str, kind: DecisionKind | None = None) -> list[str]:
        """Return the decision IDs to pass as `seen` when writing from a view of this entry."""
        return [
            decision.id
            for decision in self.visible_decisions + self.file_decisions
            if decision.question == question and kind in (None, decision.kind)
        ]

    def get_basis(self, question: str) -> Basis:
        return compute_basis(self.metadata, self.submission, question)

    def get_rubric_points(self, question: str) -> dict[str, float]:
        """Return the mark's points by criterion, or {} if they do not match the present rubric."""
        grade = self.manual_grades.get(question)
        rubric = self.metadata.rubrics.get(question, {})
        if grade and is_valid_rubric_points(rubric, grade.rubric_points, grade.points):
            return grade.rubric_points
        return {}

    @property
    def problem(self) -> Problem | None:
        """The problem that takes precedence, if the entry has any."""
        return self.exclusion or self.identity_problem or self.file_problem

    @property
    def is_active(self) -> bool:
        return self.exclusion is None

    @property
    def needs_acceptance(self) -> bool:
        """Whether the instructor must state which student the file belongs to."""
        return self.is_active and self.identity_problem not in (None, IdentityProblem.DUPLICATE_ID)

    @property
    def has_duplicate_id(self) -> bool:
        return self.identity_problem is IdentityProblem.DUPLICATE_ID

    @property
    def scores(self) -> dict[str, float]:
        """The known scores by question. A manual grade overrides an automatic score."""
        scores = dict(self.submission.auto_scores)
        for held in self.held_decisions:
            scores.pop(held.decision.question, None)
        for question, grade in self.manual_grades.items():
            if grade.points is not None:
                scores[question] = grade.points
        return scores

    def compute_subtotal(self, questions: list[str]) -> float | None:
        """Sum the scores of `questions`, or return None if one of them is unknown."""
        scores = self.scores
        if any(question not in scores for question in questions):
            return None
        present_questions = [
            question
            for question in questions
            if self.submission.get_outcome(question) is not Outcome.NOT_IN_COPY
        ]
        subtotal = sum(scores[question] for question in present_questions)
        # An older copy of a lab may lack exercises, so its subtotal is scaled to the full set.
        max_points = sum(self.metadata.points[question] for question in questions)
        present_points = sum(self.metadata.points[question] for question in present_questions)
        return subtotal * (max_points / present_points) if present_points else subtotal

    def list_adjustment_points(self) -> list[float]:
        """Return the points of each adjustment, with percentages converted to points."""
        points = []
        for adjustment in self.adjustments:
            points_per_unit = self.metadata.max_score / 100 if adjustment.is_percentage else 1
            points.append((adjustment.points or 0) * points_per_unit)
        return points

    @property
    def total_score(self) -> float | None:
        if self.held_decisions or not self.is_active:
            return None
        total = self.scores.get(Action.TOTAL, self.compute_subtotal(list(self.metadata.points)))
        if total is None:
            return None
        for points in self.list_adjustment_points():
            total += points
        return max(0, round(total, 3))

    @property
    def percentage(self) -> int | None:
        total = self.total_score
        return None if total is None else round(100 * total / self.metadata.max_score)

    @property
    def status(self) -> Problem | GradingProgress:
        if self.problem:
            return self.problem
        if self.held_decisions:
            return GradingProgress.NEEDS_CONFIRMATION
        if self.total_score is not None:
            return GradingProgress.GRADED
        if self.submission.review_reasons.keys() - self.scores.keys():
            return GradingProgress.NEEDS_REVIEW
        return GradingProgress.NEEDS_MANUAL_GRADE

    @property
    def has_final_score(self) -> bool:
        return self.status is GradingProgress.GRADED

    @property
    def has_feedback_page(self) -> bool:
        if self.submission.filename:
            return not self.problem
        # A student who submitted nothing may still have a comment on their total.
        return self.has_final_score and bool(self.comments)

    @property
    def needs_instructor_action(self) -> bool:
        return self.is_active and not self.has_final_score

    @property
    def display_name(self) -> str:
        if self.student_name and self.student_name.casefold() != self.student_id:
            return f"{self.student_name} ({self.student_id})"
        return self.student_id or self.submission.filename


def compute_gradebook(state: GradingState, log: DecisionLog) -> list[GradebookEntry]:
    identifier = create_identifier(state)
    entries = [
        _create_entry(state, identifier, submission, log.list_current(submission.id))
        for submission in state.submissions.values()
    ]
    _flag_changed_ids(entries)
    entries += _create_missing_entries(state, entries)
    for student_id, student_entries in _group_by_student(entries).items():
        _exclude_replaced_files(student_entries)
        placeholder = create_missing_submission(student_id)
        submissions = {placeholder.id: placeholder}
        submissions |= {entry.submission.id: entry.submission for entry in student_entries}
        for entry in student_entries:
            if entry.is_active:
                _apply_decisions(entry, log, submissions)
        _flag_duplicate_ids(student_entries)
    if state.roster:
        for entry in entries:
            entry.student_name = state.roster.get_student_name(entry.student_id)
            entry.section = state.roster.get_section(entry.student_id)
    return sorted(entries, key=_get_sort_key)


def _get_sort_key(entry: GradebookEntry) -> tuple[bool, str, int, str]:
    """Order by student and then by arrival, with unidentified files last."""
    is_unidentified = not entry.student_id
    return is_unidentified, entry.student_id, entry.submission.batch, entry.submission.filename


def _create_entry(
    state: GradingState,
    identifier: StudentIdentifier,
    submission: Submission,
    decisions: list[Decision],
) -> GradebookEntry:
    """Identify the submission's student, and apply the `decisions` that accept or withdraw it."""
    accepted_ids = {
        decision.student_id for decision in decisions if decision.kind is DecisionKind.ACCEPTANCE
    }
    accepted_id = next(iter(accepted_ids)) if len(accepted_ids) == 1 else ""
    if accepted_id:
        identity = identifier.identify_accepted_student(submission, accepted_id)
    else:
        identity = identifier.identify_student(submission)

    entry = GradebookEntry(state.metadata, submission, identity.student_id)
    entry.file_decisions = [decision for decision in decisions if decision.is_file_decision]
    entry.resubmission_key = identifier.file_index.get_resubmission_key(submission)
    uploader_id = identifier.file_index.find_uploader(submission)
    entry.has_other_uploader = uploader_id not in ("", entry.student_id)

    if any(decision.kind is DecisionKind.WITHDRAWAL for decision in decisions):
        entry.exclusion = Exclusion.WITHDRAWN
    elif len(accepted_ids) > 1:
        entry.identity_problem = IdentityProblem.UNCLEAR_ID
        entry.explanation = "It has been accepted for several students."
    elif isinstance(submission.problem, Exclusion):
        entry.exclusion = submission.problem
        entry.explanation = submission.explanation
    elif isinstance(submission.problem, FileProblem):
        entry.file_problem = submission.problem
        entry.explanation = submission.explanation
    else:
        entry.identity_problem = identity.problem
        entry.explanation = identity.explanation
    return entry


def _flag_changed_ids(entries: list[GradebookEntry]) -> None:
    """Find files that were resubmitted under another ID: either a correction or a copy."""
    groups: dict[str, list[GradebookEntry]] = defaultdict(list)
    for entry in entries:
        if entry.is_active and not entry.file_decisions:
            groups[entry.resubmission_key].append(entry)
    for group in groups.values():
        indices_by_answer: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, entry in enumerate(group):
            for question_and_answer in entry.submission.answers.items():
                indices_by_answer[question_and_answer].append(index)
        for older in group:
            newer = _find_resubmission_under_other_id(older, group, indices_by_answer)
            if newer is None:
                continue
            older.explanation = f"It came again with the ID {newer.student_id}."
            if older.identity_problem in _INVALID_ID_PROBLEMS:
                older.exclusion = Exclusion.REPLACED
            else:
                older.identity_problem = IdentityProblem.CHANGED_ID


def _find_resubmission_under_other_id(
    older: GradebookEntry,
    group: list[GradebookEntry],
    indices_by_answer: dict[tuple[str, str], list[int]],
) -> GradebookEntry | None:
    """Return the last such entry in `group`, without comparing `older` with every entry."""
    answers = [(question, text) for question, text in older.submission.answers.items() if text]
    index_lists = sorted((indices_by_answer[answer] for answer in answers), key=len)
    # A file that repeats half of the answers repeats one of any majority, so take the rarest.
    candidate_indices = set().union(*index_lists[: len(answers) // 2 + 1])
    for index in sorted(candidate_indices, reverse=True):
        if _is_resubmission_under_other_id(older, group[index]):
            return group[index]
    return None


def _is_resubmission_under_other_id(older: GradebookEntry, newer: GradebookEntry) -> bool:
    """Return whether `newer` has another ID and repeats at least half of `older`'s answers."""
    if newer.submission.batch <= older.submission.batch:
        return False
    if newer.student_id == older.student_id or newer.problem:
        return False
    is_repeated = [
        answer == newer.submission.answers.get(question)
        for question, answer in older.submission.answers.items()
        if answer
    ]
    return bool(is_repeated) and sum(is_repeated) >= len(is_repeated) / 2


def _create_missing_entries(
    state: GradingState, entries: list[GradebookEntry]
) -> list[GradebookEntry]:
    """Return an entry for each expected student who has no active file."""
    expected_ids = state.roster.rows_by_student if state.roster else state.expected_student_ids
    submitted_ids = {entry.student_id for entry in entries if entry.is_active}
    return [
        GradebookEntry(
            state.metadata,
            create_missing_submission(student_id),
            student_id,
            file_problem=FileProblem.MISSING,
        )
        for student_id in dict.fromkeys(expected_ids)
        if student_id not in submitted_ids
    ]


def _group_by_student(entries: list[GradebookEntry]) -> dict[str, list[GradebookEntry]]:
    """Group by student ID. An unidentified file is a group of its own."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.student_id or entry.submission.id].append(entry)
    return groups


def _exclude_replaced_files(student_entries: list[GradebookEntry]) -> None:
    """Exclude a file that repeats an earlier one, or that a later one supersedes."""

    def get_arrival_order(entry: GradebookEntry) -> tuple[int, bool, str]:
        return entry.submission.batch, entry.submission.is_late, entry.submission.filename

    entries = sorted((entry for entry in student_entries if entry.is_active), key=get_arrival_order)
    for index, newer in enumerate(entries):
        for older in entries[:index]:
            if not older.is_active:
                continue
            are_both_valid = not older.problem and not newer.problem
            if are_both_valid and older.submission.has_all_same_answers(newer.submission):
                newer.exclusion = Exclusion.REPLACED
                newer.explanation = f"Its answers are those of {older.submission.filename}."
                break
            if _is_superseded_by(older, newer):
                older.exclusion = Exclusion.REPLACED
                older.explanation = f"{newer.submission.filename} came later."


def _is_superseded_by(older: GradebookEntry, newer: GradebookEntry) -> bool:
    if newer.submission.batch <= older.submission.batch:
        return False
    if older.problem and not newer.problem:
        return True
    return older.resubmission_key == newer.resubmission_key


def _apply_decisions(
    entry: GradebookEntry, log: DecisionLog, student_submissions: dict[str, Submission]
) -> None:
    resolver = DecisionResolver(entry.metadata, log, entry.submission, student_submissions)
    resolved = resolver.resolve_decisions()
    entry.manual_grades = resolved.manual_grades
    entry.comments = resolved.comments
    entry.adjustments = resolved.adjustments
    entry.held_decisions = resolved.held_decisions
    entry.held_comments = resolved.held_comments
    entry.visible_decisions = resolved.visible_decisions
    if Action.TOTAL in entry.manual_grades and entry.student_id:
        entry.file_problem = None  # a manual total makes the file's content irrelevant


def _flag_duplicate_ids(student_entries: list[GradebookEntry]) -> None:
    gradable_entries = [entry for entry in student_entries if not entry.problem]
    if len(gradable_entries) > 1:
        for entry in gradable_entries:
            entry.identity_problem = IdentityProblem.DUPLICATE_ID
