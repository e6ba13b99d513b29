"""Build the editions of the course from `notebooks/`, and write them without overwriting."""

from collections.abc import Callable, Iterable
from pathlib import Path

from nbformat import NotebookNode

from helpers.locations import NOTEBOOKS
from workbook.editions.merging.base import save_stamps
from workbook.editions.metadata import get_version, stamp_version
from workbook.editions.version_cache import hash_course, load_cached_versions, save_cached_versions
from workbook.errors import UserError
from workbook.files import (
    REVIEW_PATH,
    get_lesson_number,
    list_homework_paths,
    list_lesson_paths,
    read_notebook,
    serialize_notebook,
    write_atomically,
)

# These load NumPy and pandas, which a start on an unchanged course does not need.
lazy from workbook.assignments import HomeworkAssignment
lazy from workbook.editions.slides import make_instructor_notebook
lazy from workbook.editions.transform import make_learner_notebook, remove_dead_links

# Each notebook, with its path relative to the edition's directory.
Edition = Iterable[tuple[Path, NotebookNode]]
# A published course has finished hand-outs in this directory, and no solved homework.
HANDOUTS_DIRECTORY_NAME = "handouts"


def build_learner_edition(lesson_paths: list[Path] | None = None) -> Edition:
    """Yield the lessons in `lesson_paths` (default: all), the review, and the lessons' homework."""
    included_paths = [*(lesson_paths or list_lesson_paths()), REVIEW_PATH]
    lesson_numbers = set(map(get_lesson_number, included_paths))
    for path in included_paths:
        notebook = make_learner_notebook(read_notebook(path))
        remove_dead_links(notebook, included_paths)
        yield Path(path.name), notebook
    for path in list_homework_paths():
        if get_lesson_number(path) in lesson_numbers:
            yield Path("homework", path.name), HomeworkAssignment(path).handout
    for path in sorted(NOTEBOOKS.glob(f"{HANDOUTS_DIRECTORY_NAME}/*.ipynb")):
        yield Path("homework", path.name), read_notebook(path)


def build_instructor_edition() -> Edition:
    """Yield every lesson with its slides, the review, and the solved homework."""
    for path in list_lesson_paths():
        yield Path(path.name), make_instructor_notebook(read_notebook(path))
    yield Path(REVIEW_PATH.name), read_notebook(REVIEW_PATH)
    for path in list_homework_paths():
        yield Path("homework", path.name), read_notebook(path)


def ensure_edition_exists(
    directory: Path, build_edition: Callable[[], Edition], update_hint: str
) -> None:
    """Like `write_missing_notebooks`, but build only if the course changed or a file is missing."""
    edition_name = build_edition.__name__
    course_digest = hash_course()
    versions = load_cached_versions(directory, edition_name, course_digest)
    if versions and all((directory / relative_path).exists() for relative_path in versions):
        _report_outdated_notebooks(directory, versions, update_hint)
    else:
        edition = list(build_edition())
        added = {path: notebook for path, notebook in edition if not (directory / path).exists()}
        versions = write_missing_notebooks(directory, edition, update_hint)
        save_stamps(directory, added)
        save_cached_versions(directory, edition_name, course_digest, versions)


def write_missing_notebooks(directory: Path, edition: Edition, update_hint: str) -> dict[Path, str]:
    """Add missing notebooks, report outdated or damaged ones, and return the current versions."""
    versions = {}
    added_count = 0
    for relative_path, notebook in edition:
        versions[relative_path] = stamp_version(notebook)
        if not (directory / relative_path).exists(follow_symlinks=False):
            write_atomically(directory / relative_path, serialize_notebook(notebook))
            added_count += 1
    noun = "notebook" if added_count == 1 else "notebooks"
    print(f"Added {added_count} {noun} to {directory}.")
    _report_outdated_notebooks(directory, versions, update_hint)
    return versions


def _report_outdated_notebooks(
    directory: Path, current_versions: dict[Path, str], update_hint: str
) -> None:
    outdated_paths = []
    damaged_paths = []
    for relative_path, current_version in current_versions.items():
        try:
            if get_version(read_notebook(directory / relative_path)) != current_version:
                outdated_paths.append(relative_path)
        except UserError, OSError:
            damaged_paths.append(relative_path)
    if outdated_paths:
        print("The course has a newer version of these. Your copies were left as they are:")
        for relative_path in outdated_paths:
            print(f"  {relative_path}")
        print(update_hint)
    for relative_path in damaged_paths:
        print(format_damage_notice(relative_path))


def format_damage_notice(notebook_path: Path) -> str:
    return (
        f"{notebook_path} is damaged, and was left as it is. An earlier save may be in "
        ".ipynb_checkpoints beside it. For a fresh copy, rename it and run this command again."
    )
