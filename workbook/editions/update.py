"""`workbook update`: replace a learner's outdated notebooks, keeping their work and a backup."""

from itertools import count
from pathlib import Path

from nbformat import NotebookNode, ValidationError

from workbook.answers import parse_notebook
from workbook.editions.build import build_learner_edition, format_damage_notice
from workbook.editions.merging.base import load_base, save_stamps
from workbook.editions.merging.merge import merge_notebooks
from workbook.editions.metadata import (
    get_version,
    is_instructor_notebook,
    stamp_version,
)
from workbook.editions.migrations import is_legacy_instructor_notebook
from workbook.errors import UserError
from workbook.files import serialize_notebook, write_atomically

_BACKUP_DIRECTORY_NAME = "old-versions"


def update_edition(directory: Path) -> None:
    """Update the learner's edition in `directory`, and print what changed."""
    if not directory.is_dir():
        raise UserError(f"{directory} is not a directory. Name the one that holds your notebooks.")
    messages = []
    for relative_path, new_notebook in build_learner_edition():
        messages += _update_notebook(directory, relative_path, new_notebook)
    if messages:
        print("\n".join(messages))
        print("If one of these is open, close it without saving, and open it again.")
    else:
        print("Every notebook is up to date.")


def _update_notebook(directory: Path, relative_path: Path, new_notebook: NotebookNode) -> list[str]:
    """Merge the learner's file into `new_notebook` and write it. Return the lines to print."""
    path = directory / relative_path
    new_version = stamp_version(new_notebook)
    if not path.exists():
        write_atomically(path, serialize_notebook(new_notebook))
        save_stamps(directory, {relative_path: new_notebook})
        return [f"{relative_path} is new."]
    try:
        old_notebook = parse_notebook(path.read_bytes())
    except ValueError, AttributeError, KeyError, TypeError, ValidationError:
        return [format_damage_notice(relative_path)]
    if is_instructor_notebook(old_notebook) or is_legacy_instructor_notebook(old_notebook):
        raise UserError(f"{directory} is an instructor's edition. Rename it to get a new one.")
    if get_version(old_notebook) == new_version:
        return []

    base = load_base(old_notebook, directory, relative_path)
    merged_notebook, summary = merge_notebooks(old_notebook, new_notebook, base)
    backup_path = _back_up_notebook(directory, relative_path)
    write_atomically(path, serialize_notebook(merged_notebook))
    save_stamps(directory, {relative_path: new_notebook})
    headline = (
        f"{relative_path}: cells new or changed: {summary.changed_cell_count}; "
        f"your answers kept: {summary.kept_answer_count}; "
        f"other cells of yours kept: {summary.kept_other_cell_count}. "
        f"The old file is {backup_path}."
    )
    return [headline, *(f"  {warning}" for warning in summary.warnings)]


def _back_up_notebook(directory: Path, relative_path: Path) -> Path:
    """Copy the notebook to an unused backup path, and return that path relative to `directory`."""
    candidates = (
        Path(_BACKUP_DIRECTORY_NAME, relative_path.with_stem(f"{relative_path.stem}-{number}"))
        for number in count(1)
    )
    backup_path = next(path for path in candidates if not (directory / path).exists())
    write_atomically(directory / backup_path, (directory / relative_path).read_bytes())
    return backup_path
