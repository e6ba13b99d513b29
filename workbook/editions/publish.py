"""The edition that an instructor gives their class: no homework solution, hidden case or note."""

from pathlib import Path

from nbformat import NotebookNode

import helpers
from helpers.locations import DATA, NOTEBOOKS
from workbook.authoring import validate_exercises
from workbook.editions import colab
from workbook.editions.build import HANDOUTS_DIRECTORY_NAME, build_learner_edition
from workbook.editions.metadata import stamp_version
from workbook.editions.transform import make_published_lesson, remove_dead_links
from workbook.errors import UserError
from workbook.files import (
    REVIEW_PATH,
    create_zip,
    get_lesson_number,
    read_notebook,
    read_package_files,
    serialize_notebook,
    sync_managed_files,
)
from workbook.rendering import render_template

FileContents = dict[str, bytes]  # by relative POSIX path
_MANIFEST_NAME = ".published"
_INSTALLATION_FILE_NAMES = ["start.py", "requirements.txt", "pyproject.toml"]
_GITIGNORE = b".venv/\n.venv.lock\n.writing-*\nmy-workbook/\n__pycache__/\n"


def publish_course(output_directory: Path, lesson_paths: list[Path], archive_url: str) -> None:
    """Write the class's edition. `archive_url` is where Colab will download the course, or ""."""
    if archive_url and not archive_url.startswith(("https://", "http://")):
        raise UserError(
            f"--address must be the http:// or https:// URL at which students can download "
            f"{colab.ARCHIVE_NAME}, not {archive_url!r}."
        )
    edition = dict(build_learner_edition(lesson_paths))
    course_files = _build_course_files([*lesson_paths, REVIEW_PATH], edition)
    helpers_files = read_package_files(Path(helpers.__file__).parent, "helpers")
    workbook_files = read_package_files(Path(__file__).parents[1], "workbook")

    files = course_files | helpers_files | workbook_files
    for name in _INSTALLATION_FILE_NAMES:
        files[name] = (NOTEBOOKS.parent / name).read_bytes()
    files[".gitignore"] = _GITIGNORE
    files["README.md"] = render_template("students.md", archive_url=archive_url).encode()
    files[f"colab/{colab.ARCHIVE_NAME}"] = _create_colab_archive(helpers_files, course_files)
    for relative_path, notebook in edition.items():
        stamp_version(notebook)
        colab_notebook = colab.convert_for_colab(notebook, archive_url)
        files[f"colab/{relative_path.as_posix()}"] = serialize_notebook(colab_notebook).encode()
    sync_managed_files(output_directory, files, _MANIFEST_NAME)

    lesson_numbers = ", ".join(map(get_lesson_number, lesson_paths))
    print(
        f"Published lessons {lesson_numbers} in {output_directory}. "
        "Its README.md tells students how to start."
    )
    if archive_url:
        print(f"For Colab, put {output_directory / 'colab' / colab.ARCHIVE_NAME} at {archive_url}")


def _build_course_files(
    lesson_paths: list[Path], learner_edition: dict[Path, NotebookNode]
) -> FileContents:
    """Return the contents of the published `data/` and `notebooks/` directories."""
    files = read_package_files(DATA, "data")
    for path in lesson_paths:
        source = read_notebook(path)
        validate_exercises(source, path)
        lesson = make_published_lesson(source)
        remove_dead_links(lesson, lesson_paths)
        files[f"notebooks/{path.name}"] = serialize_notebook(lesson).encode()
        for module_path in (f"checks/{path.stem}.py", f"problems/{path.stem}.py"):
            if (NOTEBOOKS / module_path).exists():
                files[f"notebooks/{module_path}"] = (NOTEBOOKS / module_path).read_bytes()
    for relative_path, notebook in learner_edition.items():
        if relative_path.parent.name == "homework":
            handout_path = f"notebooks/{HANDOUTS_DIRECTORY_NAME}/{relative_path.name}"
            files[handout_path] = serialize_notebook(notebook).encode()
    return files


def _create_colab_archive(helpers_files: FileContents, course_files: FileContents) -> bytes:
    """Return a zip of `helpers` with the course inside it, as in an installed wheel."""
    bundled_files = {f"helpers/course/{path}": content for path, content in course_files.items()}
    return create_zip(helpers_files | bundled_files)
