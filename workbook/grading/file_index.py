"""What the stored files' names say: who uploaded each, and which were submitted together."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from workbook.grading.companions import CompanionMatcher
from workbook.grading.lms.base import Upload
from workbook.grading.lms.uploads import detect_uploads
from workbook.grading.models import Exclusion, Submission
from workbook.grading.state import GradingState
from workbook.grading.submissions import (
    SubmittedFile,
    UnreadableFileError,
    list_archived_companions,
    read_notebook_content,
)


class FileIndex:
    """An index of `state.submissions`, as they are when it is created."""

    def __init__(self, state: GradingState) -> None:
        self._roster = state.roster
        self._submissions = list(state.submissions.values())
        self._batches: dict[int, list[Submission]] = defaultdict(list)
        for submission in self._submissions:
            self._batches[submission.batch].append(submission)
        # A name that one batch shows to be an LMS's is so in every batch.
        self._uploads: dict[str, Upload] = {}
        for batch in self._batches.values():
            self._uploads |= detect_uploads([item.filename for item in batch], self._roster)

    def get_upload(self, submission: Submission) -> Upload | None:
        return self._uploads.get(submission.filename)

    def find_uploader(self, submission: Submission) -> str:
        """Return the ID of the student whom the LMS names as the uploader, or ""."""
        upload = self.get_upload(submission)
        return self._roster.find_uploader(upload) if upload and self._roster else ""

    def get_resubmission_key(self, submission: Submission) -> str:
        """Return what a file shares with its resubmissions: its uploader, or else its name."""
        upload = self.get_upload(submission)
        return upload.uploader_key if upload else submission.filename

    def list_accompanied_notebooks(self, companion: Submission) -> list[Submission]:
        """Return the submissions that the extra file `companion` belongs to."""
        return self._notebooks_by_companion.get(companion.id, [])

    def list_companions(self, submission: Submission) -> list[Submission]:
        """Return the extra files beside `submission`: of each file name, the latest."""
        companions = {
            item.filename: item
            for item in sorted(self._submissions, key=lambda item: item.batch)
            if any(other.id == submission.id for other in self.list_accompanied_notebooks(item))
        }
        return list(companions.values())

    @cached_property
    def _notebooks_by_companion(self) -> dict[str, list[Submission]]:
        companions = [item for item in self._submissions if _is_companion(item)]
        if not companions:
            return {}
        notebooks_by_name = defaultdict(list)
        for submission in self._submissions:
            if not _is_companion(submission):
                notebooks_by_name[submission.filename].append(submission)
        class_matcher = self._create_matcher(self._submissions)
        batch_matchers = {key: self._create_matcher(batch) for key, batch in self._batches.items()}
        notebooks_by_companion = {}
        for companion in companions:
            names = class_matcher.find_accompanied_notebook_names(companion.filename)
            names = names or batch_matchers[companion.batch].find_accompanied_notebook_names(
                companion.filename
            )
            notebooks = [item for name in names for item in notebooks_by_name[name]]
            if len({item.student_id for item in notebooks}) > 1:  # students may share a file name
                notebooks = [item for item in notebooks if item.batch == companion.batch]
            notebooks_by_companion[companion.id] = notebooks
        return notebooks_by_companion

    def _create_matcher(self, submissions: list[Submission]) -> CompanionMatcher:
        names = [item.filename for item in submissions if not _is_companion(item)]
        return CompanionMatcher(names, self._uploads, self._roster)


def read_stored_notebook(grades_directory: Path, submission: Submission) -> bytes:
    """Return the submission's .ipynb content, also out of a zip, or raise UnreadableFileError."""
    return read_notebook_content(open_stored_file(grades_directory, submission))


def list_companion_files(
    grades_directory: Path, state: GradingState, submission: Submission
) -> list[SubmittedFile]:
    """Return the files submitted beside the notebook of `submission`, or in one zip with it.

    Their names and contents are untrusted, and `read` may raise UnreadableFileError.
    """
    files = list_archived_companions(open_stored_file(grades_directory, submission))
    for companion in FileIndex(state).list_companions(submission):
        files.append(open_stored_file(grades_directory, companion))
    return files


def _is_companion(submission: Submission) -> bool:
    return submission.problem is Exclusion.EXTRA_FILE


def open_stored_file(grades_directory: Path, submission: Submission) -> SubmittedFile:
    path = grades_directory / submission.stored_path

    def load_content() -> bytes:
        if not submission.stored_path:
            raise UnreadableFileError(submission.explanation or "No copy of it is stored.")
        return path.read_bytes()

    size = path.stat().st_size if path.is_file() else 0
    return SubmittedFile(submission.filename, size, load_content)
