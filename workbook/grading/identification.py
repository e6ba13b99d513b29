"""Determine which student a submission belongs to."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from helpers.homework import normalize_student_id
from workbook.grading.file_index import FileIndex
from workbook.grading.lms.roster import identify_student_from_filename
from workbook.grading.models import Exclusion, IdentityProblem, LabMetadata, Submission
from workbook.grading.state import GradingState


@dataclass(frozen=True)
class Identity:
    student_id: str
    problem: IdentityProblem | None = None
    explanation: str = ""  # of `problem`


class StudentIdentifier(ABC):
    def __init__(self, state: GradingState) -> None:
        self.assignment_name = state.metadata.name
        self.roster = state.roster
        self.file_index = FileIndex(state)

    def identify_student(self, submission: Submission) -> Identity:
        """Return the student that the file names, checked against the roster and the uploader."""
        if submission.problem is Exclusion.EXTRA_FILE:
            notebooks = self.file_index.list_accompanied_notebooks(submission)
            student_ids = {self.identify_student(notebook).student_id for notebook in notebooks}
            if len(student_ids) == 1:
                return Identity(student_ids.pop())
        claim = self._read_claimed_identity(submission)
        uploader_id = self.file_index.find_uploader(submission)
        return self._resolve_against_roster(submission, claim, uploader_id)

    def identify_accepted_student(self, submission: Submission, student_id: str) -> Identity:
        """Return the student that the instructor accepted the file for, whoever uploaded it."""
        return self._resolve_against_roster(submission, Identity(student_id), uploader_id="")

    @abstractmethod
    def _read_claimed_identity(self, submission: Submission) -> Identity: ...

    def _resolve_against_roster(
        self, submission: Submission, claim: Identity, uploader_id: str
    ) -> Identity:
        if not self.roster:
            return claim
        roster_id = self.roster.find_student_by_id(claim.student_id)
        student_id = uploader_id or roster_id or claim.student_id
        if claim.problem:
            return Identity(student_id, claim.problem, claim.explanation)
        explanation = f"The notebook gives the ID {submission.student_id}."
        if not roster_id:
            return Identity(student_id, IdentityProblem.NOT_ON_ROSTER, explanation)
        if student_id != roster_id:
            return Identity(student_id, IdentityProblem.OTHER_STUDENT_ID, explanation)
        return Identity(student_id)


class HomeworkIdentifier(StudentIdentifier):
    """A homework notebook contains its student's ID."""

    def _read_claimed_identity(self, submission: Submission) -> Identity:
        if isinstance(submission.problem, IdentityProblem):
            return Identity(submission.student_id, submission.problem, submission.explanation)
        return Identity(submission.student_id)


class LabIdentifier(StudentIdentifier):
    """A lab notebook contains no ID, so its file name identifies the student."""

    def _read_claimed_identity(self, submission: Submission) -> Identity:
        upload = self.file_index.get_upload(submission)
        if upload and self.roster:
            student_id = self.roster.find_uploader(upload)
        elif upload:
            student_id = normalize_student_id(f"{upload.uploader_name} {upload.user_id}")
        else:
            student_id = identify_student_from_filename(
                submission.filename, self.assignment_name, self.roster
            )
        if student_id:
            return Identity(student_id)
        return Identity("", IdentityProblem.NO_ID, "The file's name does not single out a student.")


def create_identifier(state: GradingState) -> StudentIdentifier:
    if isinstance(state.metadata, LabMetadata):
        return LabIdentifier(state)
    return HomeworkIdentifier(state)
