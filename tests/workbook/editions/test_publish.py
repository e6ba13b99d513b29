"""The class's edition, as a student gets it."""

import os
import re
import subprocess
import sys
import zipfile

import pytest
from classroom import make_homework_notebook, needs_sandbox, read_csv_rows, save_notebook
from nbformat.v4 import new_output

from helpers.checking import STATUS_METADATA_KEY, FeedbackStatus, get_exercise_name
from helpers.locations import NOTEBOOKS
from workbook.authoring import (
    refresh_notebook,
    require_answer_cells_passed_checks,
    validate_exercises,
)
from workbook.cli import build_parser, main
from workbook.editions.colab import convert_for_colab
from workbook.editions.transform import is_instructor_note
from workbook.errors import UserError
from workbook.files import list_homework_paths, list_lesson_paths, read_notebook


@pytest.fixture(scope="module")
def published_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mon cours é")
    assert main(["publish", str(directory)]) == 0
    (directory / "syllabus.txt").write_text("mine")
    assert main(["publish", str(directory), "--lessons", "1", "2", "5"]) == 0
    return directory


def run_python(directory, *arguments):
    """Run Python in `directory`, whose packages shadow the installed ones. Return stdout."""
    command = [sys.executable, *arguments]
    environment = os.environ | {"PYTHONPATH": ""}
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, check=True
    ).stdout


def test_no_file_contains_homework_solutions_or_notes(published_directory):
    files = [path.read_bytes() for path in published_directory.rglob("*") if path.is_file()]
    with zipfile.ZipFile(published_directory / "colab/course.zip") as archive:
        files += map(archive.read, archive.namelist())
    all_text = b"\n".join(files).decode(errors="replace")
    private_texts = ["conclusion_holds", "VARIANTS = ["]
    for path in list_lesson_paths() + list_homework_paths():
        for cell in read_notebook(path).cells:
            is_written_answer = get_exercise_name(cell) and cell.cell_type == "markdown"
            if is_instructor_note(cell) or is_written_answer:
                private_texts += re.findall(r"[A-Za-z ,]{50,}", cell.source)
    assert len(private_texts) > 50
    assert not [text for text in private_texts if text in all_text]
    homework = [
        *published_directory.glob("notebooks/handouts/*"),
        *published_directory.glob("colab/homework/*"),
    ]
    assert len(homework) == 6
    assert not any(b"SOLUTION" in path.read_bytes() for path in homework)


def test_init_writes_selected_lessons_without_dead_links(published_directory, tmp_path):
    run_python(published_directory, "-m", "workbook", "init", tmp_path)
    names = sorted(path.relative_to(tmp_path).as_posix()[:-6] for path in tmp_path.rglob("*.ipynb"))
    assert [name.split("_")[0] for name in names] == [
        "00",
        "01",
        "02",
        "05",
        *(f"homework/0{n}" for n in (1, 2, 5)),
        "review",
    ]
    for path in [*tmp_path.rglob("*.ipynb"), *published_directory.glob("colab/*.ipynb")]:
        for cell in read_notebook(path).cells:
            for target in re.findall(r"\]\(([^)#:]+\.ipynb)", cell.source):
                assert (path.parent / target).is_file()
    assert (published_directory / "syllabus.txt").exists()
    assert not list(published_directory.rglob("04_svm*"))


def test_unmanaged_file_is_not_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert main(["publish", str(tmp_path), "--lessons", "1"]) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_colab_setup_cell_downloads_course(published_directory, tmp_path):
    notebook = convert_for_colab(
        read_notebook(published_directory / "notebooks/02_knn.ipynb"),
        (published_directory / "colab/course.zip").as_uri(),
    )
    script = "print(knn.__file__); lab.solution('vote'); print(load('weather').shape)"
    stdout = run_python(
        tmp_path, "-c", "\n".join([*(cell.source for cell in notebook.cells[1:3]), script])
    )
    assert b"still a hint" in stdout
    assert b"(14, 2)" in stdout
    assert os.path.join("course", "helpers").encode() in stdout  # noqa: PTH118


@needs_sandbox
def test_homework_saved_in_colab_grades_the_same(tmp_path):
    for student in ("here", "colab"):
        notebook = make_homework_notebook(student, final_counts="final_counts = oops")
        if student == "colab":
            notebook = convert_for_colab(notebook, "")
            notebook.nbformat_minor = 0
            for cell in notebook.cells:
                cell.metadata["id"] = cell.pop("id")[::-1]
        save_notebook(notebook, tmp_path / f"in/{student}.ipynb")
    assert main(["grade", "02", str(tmp_path / "in"), "--out", str(tmp_path / "out")]) == 0
    assert [row["score"] for row in read_csv_rows(tmp_path / "out/gradebook.csv")] == ["15", "15"]


def rename_grade_id(cell):
    cell.metadata.nbgrader.grade_id = "ballot"


def rename_grade_id_and_function(cell):
    rename_grade_id(cell)
    cell.source = cell.source.replace("vote", "ballot")


@pytest.mark.parametrize(
    ("corrupt_cell", "expected_message"),
    [
        (rename_grade_id, "does not define it"),
        (rename_grade_id_and_function, "Add one to EXERCISES"),
        (lambda cell: cell.metadata.nbgrader.update(grade_id="distance"), "two cells"),
        (
            lambda cell: cell.update(source=cell.source.replace("lab.check", "print")),
            "End its cell",
        ),
        (lambda cell: cell.update(metadata={}), "nbgrader metadata"),
        (lambda cell: cell.update(metadata={}, source=""), "no answer cell for vote"),
    ],
)
def test_misconfigured_exercise_is_rejected(corrupt_cell, expected_message):
    path = NOTEBOOKS / "02_knn.ipynb"
    notebook = read_notebook(path)
    corrupt_cell(next(cell for cell in notebook.cells if cell.id == "vote"))
    with pytest.raises(UserError, match=expected_message):
        validate_exercises(notebook, path)


@pytest.mark.parametrize("statuses", [[], [FeedbackStatus.WRONG]], ids=["no output", "wrong"])
def test_solution_that_fails_its_check_is_rejected(statuses):
    def create_output(status):
        return new_output(
            "display_data", {"text/plain": "✓"}, metadata={STATUS_METADATA_KEY: status}
        )

    path = NOTEBOOKS / "02_knn.ipynb"
    notebook = read_notebook(path)
    for cell in filter(get_exercise_name, notebook.cells):
        cell.outputs = [create_output(FeedbackStatus.RIGHT)]
    require_answer_cells_passed_checks(notebook, path)

    vote_cell = next(cell for cell in notebook.cells if cell.id == "vote")
    vote_cell.outputs = [create_output(status) for status in statuses]
    with pytest.raises(UserError, match="solution of vote fails its own check"):
        require_answer_cells_passed_checks(notebook, path)


def test_refresh_accepts_right_solutions_and_stores_no_status(tmp_path):
    path = (NOTEBOOKS / "00_start_here.ipynb").copy_into(tmp_path)
    refresh_notebook(path)
    assert STATUS_METADATA_KEY not in path.read_text(encoding="utf-8")


def test_server_options_may_precede_subcommand():
    args = build_parser().parse_args(["--port", "9000", "--no-browser", "teach"])
    assert (args.port, args.no_browser) == (9000, True)
