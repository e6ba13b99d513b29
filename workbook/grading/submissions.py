"""Collect the submitted files from a directory or zip archive."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from workbook.errors import UserError
from workbook.grading.companions import CompanionMatcher
from workbook.grading.lms.base import Upload
from workbook.grading.lms.roster import Roster

MAX_FILE_BYTES = 20_000_000
MAX_ZIP_BYTES = 1_000_000_000
MAX_FILE_COUNT = 5_000
_READ_ERRORS = (OSError, RuntimeError, EOFError, ValueError, zipfile.BadZipFile, zlib.error)


class UnreadableFileError(Exception):
    """A file cannot be graded. The message gives the reason, for the instructor."""


@dataclass(frozen=True)
class SubmittedFile:
    name: str  # the path inside the directory or zip; it is shown, and never used as a path
    size: int
    load: Callable[[], bytes]
    extra: bool = False  # not a notebook, and submitted beside one

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise UnreadableFileError(f"It is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        try:
            return self.load()
        except _READ_ERRORS as error:
            raise UnreadableFileError(f"It cannot be opened: {error}") from error


@contextmanager
def open_submitted_files(
    source: Path | None, output_directory: Path
) -> Iterator[list[SubmittedFile]]:
    """Yield the files in `source`, apart from those under `output_directory`."""
    if source is None:
        yield []
    elif source.is_dir():
        yield _filter_and_sort_files(_walk_directory(source, output_directory))
    elif not source.exists():
        raise UserError(f"There is no folder, zip or notebook at {source}.")
    elif is_notebook_filename(source.name):
        yield _filter_and_sort_files(
            [SubmittedFile(source.name, source.stat().st_size, source.read_bytes)]
        )
    elif source.stat().st_size > MAX_ZIP_BYTES:
        raise UserError(
            f"{source} is over {MAX_ZIP_BYTES // 10**9} GB. Unpack it, and grade the folder."
        )
    elif not zipfile.is_zipfile(source):
        raise UserError(f"{source} is neither a folder nor a whole zip file.")
    else:
        with zipfile.ZipFile(source) as archive:
            yield _filter_and_sort_files(_walk_archive(archive))


def is_notebook_filename(name: str) -> bool:
    return name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))  # browsers add these


def is_zip_filename(name: str) -> bool:
    return name.lower().endswith(".zip")


def _walk_directory(directory: Path, excluded_directory: Path) -> Iterator[SubmittedFile]:
    for path in directory.rglob("*"):
        is_excluded = path.resolve().is_relative_to(excluded_directory.resolve())
        if path.is_file() and not path.is_symlink() and not is_excluded:
            name = path.relative_to(directory).as_posix()
            yield SubmittedFile(name, path.stat().st_size, path.read_bytes)


def _walk_archive(archive: zipfile.ZipFile) -> Iterator[SubmittedFile]:
    for member in archive.infolist():
        if not member.is_dir():
            load = partial(_read_archive_member, archive, member)
            yield SubmittedFile(member.filename, member.file_size, load)


def _read_archive_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(MAX_FILE_BYTES)  # the declared size may be false


def _filter_and_sort_files(candidates: Iterable[SubmittedFile]) -> list[SubmittedFile]:
    """Drop system files, and sort the rest by name."""
    files = []
    for file in candidates:
        if not _is_system_file(file.name):
            files.append(replace(file, name=file.name.encode(errors="replace").decode()))
        if len(files) > MAX_FILE_COUNT:
            raise UserError(f"There are over {MAX_FILE_COUNT:,} files. Grade the class in parts.")
    return sorted(files, key=lambda file: file.name)


def _is_system_file(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in parts)


def flag_extra_files(
    files: list[SubmittedFile], uploads: Mapping[str, Upload], roster: Roster | None
) -> list[SubmittedFile]:
    """Flag the files that accompany a notebook. Raise UserError if none can be a submission."""
    notebook_names = {file.name for file in files if is_notebook_filename(file.name)}
    matcher = CompanionMatcher(sorted(notebook_names), uploads, roster)
    # A zip stands for its notebook, unless it accompanies a notebook itself.
    notebook_names |= {
        file.name
        for file in files
        if _list_archived_notebooks(file) and not matcher.find_accompanied_notebook_names(file.name)
    }
    if not notebook_names and not uploads:
        raise UserError("There are no notebooks (.ipynb files) among the submissions.")
    matcher = CompanionMatcher(sorted(notebook_names), uploads, roster)
    return [
        replace(file, extra=True)
        if file.name not in notebook_names and matcher.find_accompanied_notebook_names(file.name)
        else file
        for file in files
    ]


def read_notebook_content(file: SubmittedFile) -> bytes:
    """Return the content of a notebook, or of a zip's only notebook."""
    if is_notebook_filename(file.name):
        return file.read()
    if not is_zip_filename(file.name):
        raise UnreadableFileError("It is not a notebook (.ipynb) file.")
    notebooks = [item for item in _list_archive_members(file) if is_notebook_filename(item.name)]
    if len(notebooks) != 1:
        raise UnreadableFileError(f"It is a zip with {len(notebooks)} notebooks, not one.")
    return notebooks[0].read()


def list_archived_companions(file: SubmittedFile) -> list[SubmittedFile]:
    """Return the members of a student's zip, apart from its only notebook."""
    members = _list_members_if_readable_zip(file)
    others = [member for member in members if not is_notebook_filename(member.name)]
    return others if len(others) == len(members) - 1 else members


def _list_archived_notebooks(file: SubmittedFile) -> list[SubmittedFile]:
    return [item for item in _list_members_if_readable_zip(file) if is_notebook_filename(item.name)]


def _list_members_if_readable_zip(file: SubmittedFile) -> list[SubmittedFile]:
    """Return the members of `file`, or none if it is not a readable zip."""
    if is_zip_filename(file.name):
        with suppress(UnreadableFileError):
            return _list_archive_members(file)
    return []


def _list_archive_members(file: SubmittedFile) -> list[SubmittedFile]:
    """Return the members of a zip. Nothing is decompressed until a member is read."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.read()))
    except _READ_ERRORS as error:
        raise UnreadableFileError(f"It cannot be opened: {error}") from error
    members = [member for member in _walk_archive(archive) if not _is_system_file(member.name)]
    if len(members) > MAX_FILE_COUNT:
        raise UnreadableFileError(f"It is a zip with over {MAX_FILE_COUNT:,} files.")
    return members
