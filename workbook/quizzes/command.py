"""`workbook quiz`: the papers, their key and the question banks, in one directory."""

import secrets
from pathlib import Path

from workbook.errors import UserError
from workbook.files import sync_managed_files
from workbook.quizzes.banks import build_question_bank, create_canvas_zip, render_moodle_xml
from workbook.quizzes.generation import Quiz, generate_quiz
from workbook.rendering import render_template

_MANIFEST_NAME = ".quiz"
_MAX_COUNT = 60  # of versions, and of variants per question


def write_quiz(
    lesson_arguments: list[str],
    output_directory: Path,
    *,
    seed: int | None,
    version_count: int,
    variant_count: int,
) -> None:
    """Write the papers, the answer key and the question banks. A `seed` of None picks one."""
    lesson_numbers = _parse_lesson_numbers(lesson_arguments)
    for option, count in [("--versions", version_count), ("--variants", variant_count)]:
        if not 1 <= count <= _MAX_COUNT:
            raise UserError(f"{option} must be from 1 to {_MAX_COUNT}, not {count}.")
    if seed is None:
        seed = secrets.randbelow(10**12)
    elif seed < 0:
        raise UserError(f"--seed must be 0 or more, not {seed}.")
    try:
        quiz = generate_quiz(lesson_numbers, seed, version_count, variant_count)
    except ValueError as error:
        raise UserError(str(error)) from error

    pages = _render_papers_and_key(quiz, version_count)
    _require_unchanged_papers(output_directory, pages)
    bank = build_question_bank(quiz)
    files: dict[str, bytes | str] = {
        **pages,
        "canvas.zip": create_canvas_zip(quiz, bank),
        "moodle.xml": render_moodle_xml(quiz, bank),
    }
    sync_managed_files(output_directory, files, _MANIFEST_NAME)
    print(f"{quiz.title}: {len(quiz.questions)} questions, about {quiz.minutes} minutes.")
    print(f"Print the version files in {output_directory}. The other files there hold the answers.")
    print(f"--seed {seed} --versions {version_count} gives it again. Keep the seed from students.")


def _parse_lesson_numbers(lesson_arguments: list[str]) -> list[int]:
    """Return the sorted, distinct numbers in arguments such as ["3,4", "02_knn"]."""
    lesson_names = ",".join(lesson_arguments).split(",")
    prefixes = [name.partition("_")[0] for name in lesson_names if name]
    if not prefixes or not all(prefix.isdecimal() for prefix in prefixes):
        raise UserError(
            f"Give the lessons' numbers, such as 03 04, not {' '.join(lesson_arguments)!r}."
        )
    return sorted(set(map(int, prefixes)))


def _render_papers_and_key(quiz: Quiz, version_count: int) -> dict[str, str]:
    """Return the HTML of the answer key and of each version, by file name."""
    papers = []
    for index in range(version_count):
        papers.append([question.paper_problems[index] for question in quiz.questions])
    pages = {"key.html": render_template("quiz_key.html", quiz=quiz, papers=papers)}
    for version, problems in enumerate(papers, start=1):
        page = render_template("quiz.html", quiz=quiz, version=version, problems=problems)
        pages[f"version-{version}.html"] = page
    return pages


def _require_unchanged_papers(output_directory: Path, new_pages: dict[str, str]) -> None:
    """Raise UserError if an existing paper, which students may hold, would lose its answer key."""
    for path in output_directory.glob("version-*.html"):
        if path.read_text(encoding="utf-8", errors="replace") != new_pages.get(path.name):
            raise UserError(
                f"The key to {path} would be lost. For a new quiz, choose another --out. For the "
                "same one, give the lessons and the --seed that its key names, and as many "
                "--versions as before."
            )
