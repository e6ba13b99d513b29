"""The records and status enums of grading. Enum values are the public status strings."""

import difflib
import hashlib
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from helpers.checking.feedback import Feedback, FeedbackStatus

MISSING_SUBMISSION_ID_PREFIX = "none-"
MIN_REVISION_SIMILARITY = 0.9  # between the hand-outs of two revisions of one homework


class FileProblem(StrEnum):
    """Why a submission has no automatic scores that can be used."""

    UNREADABLE = "unreadable"
    OTHER_ASSIGNMENT = "another assignment"
    UNFINISHED = "did not finish"
    MISSING = "missing"


class IdentityProblem(StrEnum):
    """Why a submission cannot be credited to a student."""

    NO_ID = "no ID"
    UNCLEAR_ID = "unclear ID"
    NOT_ON_ROSTER = "ID not on roster"
    OTHER_STUDENT_ID = "another student's ID"
    CHANGED_ID = "ID changed"
    DUPLICATE_ID = "ID used twice"


class Exclusion(StrEnum):
    """Why a file does not count, and needs no action by the instructor."""

    REPLACED = "replaced"
    WITHDRAWN = "withdrawn"
    EXTRA_FILE = "extra file"


class GradingProgress(StrEnum):
    """The status of a submission that has no problem."""

    GRADED = "graded"
    NEEDS_MANUAL_GRADE = "written answer to mark"
    NEEDS_REVIEW = "answer to look at"
    NEEDS_CONFIRMATION = "mark to confirm"


type Problem = FileProblem | IdentityProblem | Exclusion


class Outcome(StrEnum):
    """The result of one automatically graded question."""

    CORRECT = "right"
    INCORRECT = "wrong"
    BLANK = "blank"
    NEEDS_REVIEW = "not judged"
    NOT_IN_COPY = "not in this copy"


class Action(StrEnum):
    """What the `question` column of marks.csv may hold instead of a question name."""

    TOTAL = "total"
    ADJUST = "adjust"
    ACCEPT = "accept"
    WITHDRAW = "withdraw"


@dataclass
class Submission:
    """One submitted file and its autograding results. Dictionaries of results are by question."""

    id: str  # see `compute_submission_id`; manual grades refer to it
    filename: str = ""
    batch: int = 0  # the grading run that added it, counted from 1
    is_late: bool = False
    stored_path: str = ""  # of its copy, relative to the grades directory
    student_id: str = ""  # as typed in the notebook
    problem: Problem | None = None
    explanation: str = ""  # of `problem`
    parameters: dict[str, Any] = field(default_factory=dict)  # the notebook's `mine`
    answers: dict[str, str] = field(default_factory=dict)  # source code or written text
    values: dict[str, str] = field(default_factory=dict)  # formatted results of the code
    auto_scores: dict[str, float] = field(default_factory=dict)  # absent where unknown
    review_reasons: dict[str, str] = field(default_factory=dict)  # why the instructor must review
    feedback: dict[str, Feedback] = field(default_factory=dict)

    def copy_without_results(self) -> Submission:
        return Submission(self.id, self.filename, self.batch, self.is_late, self.stored_path)

    def get_outcome(self, question: str) -> Outcome:
        if question in self.review_reasons or question not in self.feedback:
            return Outcome.NEEDS_REVIEW
        status = self.feedback[question].status
        if status == FeedbackStatus.NOTE:
            return Outcome.NOT_IN_COPY
        return Outcome(status)

    def get_mistake_names(self, question: str) -> list[str]:
        """Return the known mistakes that the answer matches; none if it needs review."""
        if self.get_outcome(question) is Outcome.NEEDS_REVIEW:
            return []
        return list(self.feedback[question].mistakes)

    def has_same_answer(self, other: Submission, question: str) -> bool:
        """Return whether a manual grade for one's answer to `question` applies to the other's."""
        if question not in self.answers or question not in other.answers:
            return self.id == other.id
        if self.parameters and other.parameters and self.parameters != other.parameters:
            return False
        return (
            self.answers[question].split() == other.answers[question].split()
            and self.auto_scores.get(question) == other.auto_scores.get(question)
            and self.values.get(question) == other.values.get(question)
        )

    def has_all_same_answers(self, other: Submission) -> bool:
        if self.id == other.id:
            return True
        questions = {*self.answers, *other.answers, *self.feedback, *other.feedback}
        if not questions:
            return False
        return all(self.has_same_answer(other, question) for question in questions)


def compute_submission_id(filename: str, content: bytes = b"") -> str:
    """Hash a file. The ID starts with a letter, so a spreadsheet never parses it as a number."""
    return "w" + hashlib.sha256(filename.encode() + b"\0" + content).hexdigest()[:10]


def create_missing_submission(student_id: str) -> Submission:
    """Return the placeholder that manual grades refer to when a student has submitted nothing."""
    submission_id = MISSING_SUBMISSION_ID_PREFIX + compute_submission_id(student_id)
    return Submission(submission_id, student_id=student_id, problem=FileProblem.MISSING)


@dataclass
class AssignmentMetadata(ABC):
    """What manual grading and reports need of an assignment. It is stored with the grades."""

    kind_name: ClassVar[str]  # as the marking page shows it

    name: str
    title: str
    private_path: str  # empty for an assignment that ships with the course
    handout_text: str  # distinguishes two homeworks with the same name
    points: dict[str, float]
    prompts: dict[str, str]
    solutions: dict[str, str]
    rubrics: dict[str, dict[str, float]]  # written question → criterion → points
    mistake_messages: dict[str, dict[str, str]]  # autograded question → mistake name → message

    @property
    def max_score(self) -> float:
        return sum(self.points.values())

    @property
    def autograded_questions(self) -> list[str]:
        return list(self.mistake_messages)

    @abstractmethod
    def is_same_assignment(self, newer: AssignmentMetadata) -> bool:
        """Return whether `newer` describes this assignment, possibly corrected or moved."""

    @abstractmethod
    def list_column_name_patterns(self) -> list[str]:
        """Return regular expressions for the names, besides `title`, of its LMS column."""


class HomeworkMetadata(AssignmentMetadata):
    kind_name = "homework"

    def list_column_name_patterns(self) -> list[str]:
        patterns = [re.escape(self.name)]
        if match := re.match(r"Homework (\d+)", self.title):
            patterns.append(rf"(homework|hw)[ _#-]*0?{match[1]}")
        return patterns

    def is_same_assignment(self, newer: AssignmentMetadata) -> bool:
        if not isinstance(newer, HomeworkMetadata):
            return False
        if self.name != newer.name or list(self.points) != list(newer.points):
            return False
        if not self.private_path or not newer.private_path:
            return self.private_path == newer.private_path
        if self.handout_text == newer.handout_text:
            return True
        is_second_file = (
            self.private_path != newer.private_path and Path(self.private_path).exists()
        )
        if is_second_file or self.title != newer.title:
            return False
        old_words, new_words = self.handout_text.split(), newer.handout_text.split()
        matcher = difflib.SequenceMatcher(a=old_words, b=new_words, autojunk=False)
        return matcher.ratio() > MIN_REVISION_SIMILARITY


class LabMetadata(AssignmentMetadata):
    kind_name = "lab"

    def list_column_name_patterns(self) -> list[str]:
        # `name` is excluded, because a lab shares it with its homework.
        match = re.match(r"Lab (\d+)", self.title)
        return [rf"(lab)[ _#-]*0?{match[1]}"] if match else []

    def is_same_assignment(self, newer: AssignmentMetadata) -> bool:
        # The exercises are not compared, because a lesson may gain some.
        return isinstance(newer, LabMetadata) and self.name == newer.name
