"""Finding, reading and safely writing notebooks."""

import io
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import nbformat
import psutil
from nbformat import NotebookNode

from helpers.locations import NOTEBOOKS
from workbook.errors import UserError

REVIEW_PATH = NOTEBOOKS / "review.ipynb"
TEMPORARY_PREFIX = ".writing-"


def list_lesson_paths() -> list[Path]:
    return sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))


def list_homework_paths() -> list[Path]:
    return sorted(NOTEBOOKS.glob("homework/[0-9]*.ipynb"))


def get_lesson_number(notebook_path: Path) -> str:
    """Return the two-digit prefix of the file name, such as "02"."""
    return notebook_path.name[:2]


def find_notebook(path_or_number: str, candidates: list[Path]) -> Path:
    """Return the path if it is a file, else the candidate that has that lesson number."""
    if Path(path_or_number).is_file():
        return Path(path_or_number)
    paths_by_number = {get_lesson_number(path): path for path in candidates}
    lesson_number = path_or_number.zfill(2)
    if lesson_number not in paths_by_number:
        raise UserError(
            f"{path_or_number!r} is neither a notebook file nor one of "
            f"{', '.join(paths_by_number)}."
        )
    return paths_by_number[lesson_number]


def read_notebook(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
        raise UserError(f"{path} is not a readable notebook: {error}") from error


def serialize_notebook(notebook: NotebookNode) -> str:
    return nbformat.writes(notebook) + "\n"


def remove_widget_views(notebook: Mapping[str, Any]) -> None:
    """Remove explorers' widget views, which need a kernel and would hide the PNG fallback."""
    for cell in notebook["cells"]:
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output["data"].pop("application/vnd.jupyter.widget-view+json", None)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `path` so that an interruption leaves either its old or its new content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_stale_temporary_directories(path.parent)
    prefix = f"{TEMPORARY_PREFIX}{os.getpid()}-"
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=prefix) as temporary_directory:
        temporary_file = Path(temporary_directory, "content")
        temporary_file.write_bytes(content.encode() if isinstance(content, str) else content)
        temporary_file.replace(path)


@cache  # once for each directory, so that writing many files takes linear time
def _remove_stale_temporary_directories(directory: Path) -> None:
    """Remove the temporary directories of processes that were killed during a write."""
    for temporary_directory in directory.glob(f"{TEMPORARY_PREFIX}*"):
        process_id = temporary_directory.name.removeprefix(TEMPORARY_PREFIX).partition("-")[0]
        if not process_id.isdecimal() or not psutil.pid_exists(int(process_id)):
            shutil.rmtree(temporary_directory, ignore_errors=True)


def _read_manifest(manifest_path: Path) -> set[str]:
    if not manifest_path.exists():
        return set()
    try:
        return msgspec.json.decode(manifest_path.read_bytes(), type=set[str])
    except ValueError as error:
        raise UserError(
            f"{manifest_path}, the list of files written last time, is damaged ({error}). Nothing "
            "was changed. Restore it from a backup, or write to an empty directory."
        ) from error


def _write_manifest(manifest_path: Path, file_names: Iterable[str]) -> None:
    write_atomically(manifest_path, json.dumps(sorted(file_names), indent=0))


def sync_managed_files(
    directory: Path, files: Mapping[str, bytes | str], manifest_name: str
) -> None:
    """Write `files`, replacing and removing only files that the previous manifest lists."""
    if directory.is_file():
        raise UserError(f"{directory} is a file. Name a directory to write in.")
    manifest_path = directory / manifest_name
    managed_names = _read_manifest(manifest_path)
    for name in files:
        if name not in managed_names and (directory / name).exists():
            raise UserError(
                f"{directory / name} was not written by this command, so it will not be replaced. "
                "Choose an empty directory."
            )
    # List the old and the new files first, so that an interrupted run can be repeated.
    _write_manifest(manifest_path, managed_names | files.keys())
    for name, content in files.items():
        write_atomically(directory / name, content)
    for name in managed_names - files.keys():
        (directory / name).unlink(missing_ok=True)
    _write_manifest(manifest_path, files.keys())


def create_zip(files: Mapping[str, bytes]) -> bytes:
    """Return a reproducible zip archive, in which files with a shebang are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            file_mode = 0o100755 if content.startswith(b"#!") else 0o100644
            entry = zipfile.ZipInfo(name)
            entry.external_attr = file_mode << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_package_files(directory: Path, path_prefix: str) -> dict[str, bytes]:
    """Read `directory` recursively, except caches, hidden files and a bundled `course/`."""
    files = {}
    for path in sorted(directory.rglob("*")):
        relative_path = path.relative_to(directory)
        is_bundled_course = relative_path.parts[0] == "course"
        is_ignored = any(part.startswith((".", "__pycache__")) for part in relative_path.parts)
        if path.is_file() and not is_bundled_course and not is_ignored:
            files[f"{path_prefix}/{relative_path.as_posix()}"] = path.read_bytes()
    return files
