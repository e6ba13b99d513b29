"""All code that knows an older format of the grades directory.

Format 1 had no state file, and kept each submission's results but not the submitted file.
Format 2 had no labs. Formats 2 and 3 kept versions of marks.csv in a journal, not a decision log.
"""

import csv
import hashlib
import html
import re
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from helpers.checking.feedback import Feedback, FeedbackStatus
from workbook.assignments import HomeworkAssignment
from workbook.errors import UserError
from workbook.files import list_homework_paths
from workbook.grading.decisions import (
    KIND_BY_ACTION,
    Decision,
    DecisionKind,
    compute_basis,
    generate_decision_id,
)
from workbook.grading.lms.uploads import detect_uploads
from workbook.grading.manual_grades import parse_ticks
from workbook.grading.metadata import extract_metadata
from workbook.grading.models import (
    Action,
    AssignmentMetadata,
    HomeworkMetadata,
    Submission,
    compute_submission_id,
    create_missing_submission,
)
from workbook.grading.serialization import deserialize_problem
from workbook.grading.spreadsheet import unescape_formula
from workbook.grading.state import GradingState

# Format 1's gradebook and feedback pages.
_QUESTION_COLUMNS = slice(5, -1)
_STATUSES_WITHOUT_PROBLEM = ("graded", "written answer to mark", "ID used twice")
_QUESTION_PATTERN = re.compile(r"<h2>\d+\. <code>(\w+)</code>(.*?)(?=<h2>|</body>)", re.S)
_WRITTEN_ANSWER_PATTERN = re.compile(r'<p class="prose">(.*?)</p>', re.S)
_FEEDBACK_PATTERN = re.compile(
    r'<div role="status"[^>]*>(?P<symbol>.) (?P<message>.*?)'
    r"(?:<pre[^>]*>(?P<detail>.*?)</pre>)?</div>",
    re.S,
)
_CORRECT_SYMBOL = "✓"
_NO_ANSWER_TEXT = "No answer was found."


class _JournalGrade(msgspec.Struct):
    question: str
    work: str
    student: str
    points: float | None
    percent: bool
    reason: str
    ticks: str
    notes: list[tuple[str, str]]


class _JournalEntry(msgspec.Struct):
    mark: _JournalGrade
    added: int
    removed: int  # 0 while the grade is in force


class Journal(msgspec.Struct):
    """The content of marks.json in formats 2 and 3."""

    history: list[_JournalEntry] = []
    columns: list[str] = []
    separator: str = ","


def read_journal(path: Path) -> Journal:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Journal)
    except ValueError as error:
        raise UserError(
            f"{path} is damaged. Restore it from a backup, or delete it to keep only the marks "
            "that are in marks.csv."
        ) from error


def convert_journal(journal: Journal, state: GradingState) -> list[Decision]:
    """Return the journal's whole history as decisions, made against the results in `state`."""
    decisions = []
    for entry in journal.history:
        converted = _convert_journal_entry(entry, state)
        decisions += converted
        if entry.removed and converted:
            removal = Decision(
                kind=DecisionKind.CLEAR,
                submission_id=entry.mark.work,
                question=entry.mark.question,
                supersedes=tuple(decision.id for decision in converted),
                legacy_versions=(entry.removed, entry.removed),
            )
            decisions.append(removal)
    return decisions


def _convert_journal_entry(entry: _JournalEntry, state: GradingState) -> list[Decision]:
    grade = entry.mark
    submission = state.submissions.get(grade.work) or create_missing_submission(grade.student)
    create_decision = partial(
        Decision,
        submission_id=grade.work,
        question=grade.question,
        student_id=grade.student,
        basis=compute_basis(state.metadata, submission, grade.question),
        legacy_versions=(entry.added, entry.removed or None),
    )
    if grade.question in KIND_BY_ACTION:
        decision = create_decision(
            kind=KIND_BY_ACTION[grade.question],
            points=grade.points,
            is_percentage=grade.percent,
            text=grade.reason,
            extra_cells=dict(grade.notes),
        )
        return [decision]
    decisions = []
    if grade.points is not None:
        rubric = state.metadata.rubrics.get(grade.question, {})
        rubric_points = parse_ticks(rubric, grade.ticks, grade.points)
        decisions.append(
            create_decision(
                kind=DecisionKind.POINTS, points=grade.points, rubric_points=rubric_points
            )
        )
    if grade.reason:
        decisions.append(create_decision(kind=DecisionKind.COMMENT, text=grade.reason))
    if grade.notes:
        decisions.append(create_decision(kind=DecisionKind.NOTE, extra_cells=dict(grade.notes)))
    return decisions


def upgrade_state_document(document: dict[str, Any], format_version: int) -> None:
    """Convert a state file's JSON to the current format, in place."""
    if format_version < 3:
        document["outline"].setdefault("lab", False)


def remove_obsolete_reports(grades_directory: Path) -> None:
    (grades_directory / "written.html").unlink(missing_ok=True)


class Format1Directory:
    """A reader for a grades directory. `homework_name` is empty unless it has format 1."""

    def __init__(self, root: Path, internal_directory: Path) -> None:
        self._root = root
        self._gradebook_path = internal_directory / "gradebook.csv"
        name_path = internal_directory / "homework"
        self.homework_name = name_path.read_text(encoding="utf-8") if name_path.exists() else ""

    def load_shipped_metadata(self) -> AssignmentMetadata:
        """Return the metadata of the directory's homework, which must ship with the course."""
        for path in list_homework_paths():
            if path.stem == self.homework_name:
                return extract_metadata(HomeworkAssignment(path))
        command = f'workbook grade "{self.homework_name or "HOMEWORK"}.ipynb" --out "{self._root}"'
        raise UserError(f"{self._root} must be brought up to date first. Run: {command}")

    def belongs_to(self, metadata: AssignmentMetadata) -> bool:
        if not isinstance(metadata, HomeworkMetadata) or metadata.name != self.homework_name:
            return False
        rows = self._read_gradebook()
        questions = list(rows[0])[_QUESTION_COLUMNS] if rows else []
        return not questions or questions == list(metadata.points)

    def migrate_state(self, metadata: AssignmentMetadata) -> GradingState:
        """Reconstruct the state from the last generated gradebook and the feedback pages."""
        state = GradingState(metadata)
        for row in self._read_gradebook():
            if row["file"]:
                submission = self._migrate_submission(row, metadata)
                state.submissions[submission.id] = submission
            else:
                state.expected_student_ids.append(unescape_formula(row["student"]))
        return state

    def _read_gradebook(self) -> list[dict[str, str]]:
        if not self._gradebook_path.exists():  # the first run was interrupted
            return []
        with self._gradebook_path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def _migrate_submission(self, row: dict[str, str], metadata: AssignmentMetadata) -> Submission:
        filename = unescape_formula(row["file"])
        submission = Submission(
            compute_submission_id(filename),
            filename,
            is_late="_LATE_" in filename,
            student_id=unescape_formula(row["student"]),
        )
        if row["status"] not in _STATUSES_WITHOUT_PROBLEM:
            submission.problem = deserialize_problem(row["status"])
        for question in metadata.autograded_questions:
            if row[question]:
                submission.auto_scores[question] = float(row[question])
        # The gradebook's scores include overrides, so the page's take precedence.
        page_path = self._get_feedback_page_path(submission)
        if page_path.exists():
            _import_feedback_page(page_path.read_text(encoding="utf-8"), submission, metadata)
        if not submission.problem:
            for question in sorted(metadata.points):
                if question not in submission.auto_scores and question not in submission.answers:
                    submission.review_reasons[question] = "Grade this file again to see the answer."
        return submission

    def _get_feedback_page_path(self, submission: Submission) -> Path:
        label = submission.student_id or submission.filename
        slug = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:40]
        digest = hashlib.sha256(submission.filename.encode()).hexdigest()[:8]
        return self._root / "feedback" / f"{slug}-{digest}.html"


def _import_feedback_page(page: str, submission: Submission, metadata: AssignmentMetadata) -> None:
    """Copy the written answers, feedback and scores in the HTML `page` into `submission`."""
    for question, section in _QUESTION_PATTERN.findall(page):
        if match := _WRITTEN_ANSWER_PATTERN.search(section):
            answer = "" if match[1] == _NO_ANSWER_TEXT else html.unescape(match[1])
            submission.answers[question] = answer
            if not answer:
                submission.auto_scores[question] = 0
        elif match := _FEEDBACK_PATTERN.search(section):
            is_correct = match["symbol"] == _CORRECT_SYMBOL
            submission.feedback[question] = Feedback(
                FeedbackStatus.RIGHT if is_correct else FeedbackStatus.WRONG,
                html.unescape(re.sub(r"</?code>", "`", match["message"])),
                html.unescape(match["detail"] or ""),
            )
            submission.auto_scores[question] = metadata.points[question] if is_correct else 0
        elif _NO_ANSWER_TEXT in section:
            submission.feedback[question] = Feedback(FeedbackStatus.BLANK, "")
            submission.auto_scores[question] = 0


def adopt_format_1_result(
    submission: Submission, state: GradingState, grades: list[Decision]
) -> list[Decision]:
    """If format 1 already graded this file, give `submission` that result's ID and batch.

    Return the decisions that make the old ones apply to it, and that keep its owner.
    """
    migrated = state.submissions.get(compute_submission_id(submission.filename))
    if migrated is None or migrated.stored_path or migrated.batch:
        return []
    if not _has_same_student(migrated, submission, state, grades):
        return []
    if not _has_compatible_results(migrated, submission):
        return []
    submission.id = migrated.id
    submission.batch = migrated.batch
    typed_id = submission.student_id
    if state.roster:
        typed_id = state.roster.find_student_by_id(typed_id)
    decisions = [
        msgspec.structs.replace(
            grade,
            id=generate_decision_id(),
            supersedes=(grade.id,),
            basis=compute_basis(state.metadata, submission, grade.question),
        )
        for grade in grades
        if grade.submission_id == migrated.id
        and grade.basis == compute_basis(state.metadata, migrated, grade.question)
    ]
    if not migrated.problem and migrated.student_id != typed_id:
        acceptance = Decision(
            kind=DecisionKind.ACCEPTANCE,
            submission_id=migrated.id,
            question=Action.ACCEPT,
            student_id=migrated.student_id,
        )
        decisions.append(acceptance)
    return decisions


def _has_same_student(
    migrated: Submission, submission: Submission, state: GradingState, grades: list[Decision]
) -> bool:
    candidate_ids = {submission.student_id}
    known_ids = {other.student_id for other in state.submissions.values()}
    if state.roster:
        candidate_ids.add(state.roster.find_student_by_id(submission.student_id))
        for upload in detect_uploads([submission.filename], state.roster).values():
            candidate_ids.add(state.roster.find_uploader(upload))
        known_ids.update(state.roster.rows_by_student)
    if migrated.student_id in candidate_ids:
        return True
    # Where a total corrected an unknown ID, the old gradebook has only the corrected one.
    has_total = any(
        grade.submission_id == migrated.id and grade.question == Action.TOTAL for grade in grades
    )
    return has_total and candidate_ids.isdisjoint(known_ids - {""})


def _has_compatible_results(migrated: Submission, submission: Submission) -> bool:
    """Return whether both have the same written answers, and `submission` fixes nothing."""
    if submission.feedback and not migrated.feedback:
        return False
    for question, answer in migrated.answers.items():
        if answer.split() != submission.answers.get(question, "").split():
            return False
    for question, old_feedback in migrated.feedback.items():
        new_feedback = submission.feedback.get(question)
        is_correct_now = new_feedback is not None and new_feedback.status == FeedbackStatus.RIGHT
        if is_correct_now and old_feedback.status != FeedbackStatus.RIGHT:
            return False
    return True
