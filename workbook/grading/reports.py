"""Write a grades directory's generated files: the gradebook, the LMS's files and the pages."""

import hashlib
import itertools
import re
from collections import Counter
from pathlib import Path

from filelock import FileLock

from workbook.files import create_zip, write_atomically
from workbook.grading import migrations
from workbook.grading.class_report import Table, create_class_report
from workbook.grading.feedback import render_feedback_notebook, render_feedback_page
from workbook.grading.file_index import FileIndex
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.lms.base import Upload, UploadSource
from workbook.grading.models import AssignmentMetadata, create_missing_submission
from workbook.grading.spreadsheet import BYTE_ORDER_MARK, format_csv
from workbook.grading.store import GradeStore, StorePaths, open_store
from workbook.grading.submissions import is_notebook_filename, is_zip_filename
from workbook.rendering import render_template

_FEEDBACK_FILENAME_PATTERN = re.compile(r".*-[0-9a-f]{8}\.html")


def write_current_reports(grades_directory: Path) -> GradeStore:
    """Write the reports from the stored data, and return the store, closed. It must not be open."""
    # This lock keeps another process from replacing the reports with an older gradebook's.
    with FileLock(StorePaths(grades_directory).reports_lock_file):
        with open_store(grades_directory) as store:
            pass  # markers may save while the reports are written
        write_reports(store)
    return store


def write_reports(store: GradeStore) -> None:
    directory = store.paths.root
    metadata = store.state.metadata
    report = create_class_report(metadata, store.entries)

    tables = {"gradebook.csv": _build_gradebook_table(metadata, store.entries)}
    tables |= report.build_additional_tables()
    for filename, table in tables.items():
        _write_generated_csv(store.paths, filename, BYTE_ORDER_MARK + format_csv(table))
    _write_generated_csv(store.paths, "lms_import.csv", _format_lms_import(store))

    feedback_pages = {
        entry: render_feedback_page(entry, directory)
        for entry in store.entries
        if entry.has_feedback_page
    }
    _sync_feedback_directory(directory / "feedback", feedback_pages)
    _write_feedback_zip(directory / "feedback.zip", feedback_pages, FileIndex(store.state))

    report_page = render_template(
        report.template_name,
        metadata=metadata,
        entries=store.entries,
        notices=list_instructor_notices(store),
        get_feedback_filename=get_feedback_filename,
        **report.build_template_context(),
    )
    _write_if_changed(directory / "report.html", report_page.encode())
    migrations.remove_obsolete_reports(directory)


def list_instructor_notices(store: GradeStore) -> list[str]:
    """Describe the state of lms_import.csv, and each grade for a student not in the class."""
    known_submission_ids = set(store.state.submissions)
    known_submission_ids |= {
        create_missing_submission(entry.student_id).id for entry in store.entries
    }
    unknown_student_ids = {
        grade.student_id
        for grade in store.decisions
        if grade.submission_id not in known_submission_ids
    }
    notices = [_describe_lms_import(store)]
    for student_id in sorted(unknown_student_ids):
        notices.append(f"marks.csv has a mark for {student_id}, who is not in the class.")
    return notices


def get_feedback_filename(entry: GradebookEntry) -> str:
    """Return a file name that is unique to the student and has only safe characters."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", entry.student_id).strip("-")[:40]
    digest = hashlib.sha256(entry.student_id.encode()).hexdigest()[:8]
    return f"{slug}-{digest}.html"


def _describe_lms_import(store: GradeStore) -> str:
    roster = store.state.roster
    if not roster:
        return "There is no lms_import.csv, since no --roster was given."
    column = store.state.resolve_lms_column()
    if not column:
        return "There is no lms_import.csv yet: choose the LMS's column (--column)."
    max_score = store.state.resolve_lms_max_score()
    if not max_score:
        return f"There is no lms_import.csv yet: say what {column} is out of (--out-of)."
    description = f"lms_import.csv fills {column}, out of {max_score:g}."
    graded_ids = {entry.student_id for entry in store.entries if entry.has_final_score}
    if omitted_count := len(roster.rows_by_student.keys() - graded_ids):
        description += f" It leaves out {omitted_count} without a final score."
    capped_scores = [
        f"{student_id} ({score:g})"
        for student_id, score in _scale_final_scores(store, max_score).items()
        if roster.cap_score(score, max_score) != score
    ]
    if capped_scores:
        description += (
            f" Moodle refuses a score above {max_score:g}, so these are capped at it: "
            f"{', '.join(capped_scores)}."
        )
    return description


def _build_gradebook_table(metadata: AssignmentMetadata, entries: list[GradebookEntry]) -> Table:
    leading_columns = ["student", "file", "status", "score", "max_score"]
    table: Table = [[*leading_columns, *metadata.points, "auto_score", "name", "late", "work"]]
    for entry in entries:
        scores = entry.scores
        table.append(
            [
                entry.student_id,
                entry.submission.filename,
                entry.status,
                entry.total_score,
                metadata.max_score,
                *(scores.get(question) for question in metadata.points),
                entry.compute_subtotal(metadata.autograded_questions),
                entry.student_name,
                "late" if entry.submission.is_late else "",
                entry.submission.id,
            ]
        )
    return table


def _format_lms_import(store: GradeStore) -> str:
    """Return the text of lms_import.csv, or "" if its column or maximum is unknown."""
    state = store.state
    column = state.resolve_lms_column()
    max_score = state.resolve_lms_max_score()
    if not (state.roster and column and max_score):
        return ""
    final_scores = _scale_final_scores(store, max_score)
    return format_csv(state.roster.build_import_rows(column, max_score, final_scores))


def _scale_final_scores(store: GradeStore, lms_max_score: float) -> dict[str, float]:
    """Return the final scores by student ID, on the scale of the LMS's column."""
    scale_factor = lms_max_score / store.state.metadata.max_score
    return {
        entry.student_id: round((entry.total_score or 0) * scale_factor, 2)
        for entry in store.entries
        if entry.has_final_score
    }


def _sync_feedback_directory(directory: Path, pages: dict[GradebookEntry, str]) -> None:
    """Write `pages`, and delete any other page that an earlier run generated."""
    pages_by_filename = {get_feedback_filename(entry): page for entry, page in pages.items()}
    for filename, page in pages_by_filename.items():
        _write_if_changed(directory / filename, page.encode())
    for path in directory.glob("*.html"):
        if path.name not in pages_by_filename and _FEEDBACK_FILENAME_PATTERN.fullmatch(path.name):
            path.unlink()


def _write_feedback_zip(
    path: Path, pages: dict[GradebookEntry, str], file_index: FileIndex
) -> None:
    """Archive the feedback on final scores, under the names that the LMS's bulk upload expects."""
    uploads = {
        entry: file_index.get_upload(entry.submission) for entry in pages if entry.has_final_score
    }
    if not uploads:
        path.unlink(missing_ok=True)
        return
    path_counts = Counter(upload.feedback_path for upload in uploads.values() if upload)
    files = {}
    for entry, upload in uploads.items():
        lms_file = None
        # The LMS returns a file to the uploader, who must not receive another student's feedback.
        if upload and path_counts[upload.feedback_path] == 1 and not entry.has_other_uploader:
            lms_file = _build_lms_feedback_file(entry, upload, pages[entry], path.parent)
        filename, content = lms_file or (get_feedback_filename(entry), pages[entry].encode())
        files[filename] = content
    _write_if_changed(path, create_zip(files))


def _build_lms_feedback_file(
    entry: GradebookEntry, upload: Upload, page: str, grades_directory: Path
) -> tuple[str, bytes] | None:
    """Return the name and content of a file for the bulk upload, or None if no format fits.

    Canvas attaches the file under the submitted file's name, so it must have that file's format.
    """
    submitted_name = entry.submission.filename
    if upload.source is UploadSource.MOODLE or submitted_name.lower().endswith(".html"):
        return f"{upload.feedback_path}.html", page.encode()
    if is_notebook_filename(submitted_name):
        notebook = render_feedback_notebook(entry, grades_directory)
        return f"{upload.feedback_path}.ipynb", notebook.encode()
    if is_zip_filename(submitted_name):
        return f"{upload.feedback_path}.zip", create_zip({"feedback.html": page.encode()})
    return None


def _write_generated_csv(paths: StorePaths, filename: str, text: str) -> None:
    """Write the file, or delete it if `text` is empty. A manually edited file is renamed first."""
    path = paths.root / filename
    snapshot_path = paths.get_snapshot_path(filename)
    snapshot = snapshot_path.read_bytes() if snapshot_path.exists() else b""
    if path.exists() and path.read_bytes() not in (text.encode(), snapshot):
        backup_path = path.rename(_find_unused_backup_path(path))
        print(
            f"{filename} had been edited, so that copy is now {backup_path.name}. "
            "Marks go in marks.csv."
        )
    for destination in (path, snapshot_path):
        if text:
            _write_if_changed(destination, text.encode())
        else:
            destination.unlink(missing_ok=True)


def _find_unused_backup_path(path: Path) -> Path:
    candidates = (path.with_stem(f"{path.stem}-edited-{number}") for number in itertools.count(1))
    return next(candidate for candidate in candidates if not candidate.exists())


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
