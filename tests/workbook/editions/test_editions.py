import ast
import os
import subprocess
import symtable
import sys
from pathlib import Path

import nbformat
import pytest

from helpers.checking import get_exercise_name
from workbook.authoring import refresh_notebook
from workbook.cli import main
from workbook.editions import build, version_cache
from workbook.editions.transform import (
    is_instructor_note,
    make_learner_notebook,
    replace_solutions_with_placeholders,
)
from workbook.errors import UserError
from workbook.files import list_lesson_paths, read_notebook, sync_managed_files


@pytest.fixture(scope="module")
def pristine_edition(tmp_path_factory):
    directory = tmp_path_factory.mktemp("edition")
    assert main(["init", str(directory)]) == 0
    return directory


@pytest.fixture
def edition_directory(pristine_edition, tmp_path):
    return pristine_edition.copy(tmp_path / "mon cours é")


def test_init_writes_every_lesson_without_outputs(edition_directory):
    for lesson in list_lesson_paths():
        notebook = nbformat.read(edition_directory / lesson.name, 4)
        nbformat.validate(notebook)
        assert not any(cell.get("outputs") for cell in notebook.cells)


@pytest.mark.parametrize("lesson", list_lesson_paths(), ids=lambda path: path.stem)
def test_unedited_lesson_has_no_solutions_or_notes(edition_directory, lesson):
    source, path = read_notebook(lesson), edition_directory / lesson.name
    text = "\n".join(cell.source for cell in read_notebook(path).cells)
    assert "SOLUTION" not in text
    assert not any(cell.source in text for cell in source.cells if is_instructor_note(cell))


def find_global_names(statement):
    """Return the global names that `statement` binds, and those that it only reads."""
    module_table = symtable.symtable(ast.unparse(statement), "cell", "exec")
    bound_names = {
        symbol.get_name()
        for symbol in module_table.get_symbols()
        if symbol.is_assigned() or symbol.is_imported()
    }
    read_names, tables = set(), [module_table]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        read_names |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
    return bound_names, read_names - bound_names


@pytest.mark.parametrize("lesson", list_lesson_paths(), ids=lambda path: path.stem)
def test_only_answer_cells_read_names_that_answer_cells_bind(lesson):
    answer_names = set()
    for cell in read_notebook(lesson).cells:
        if cell.cell_type != "code":
            continue
        for statement in ast.parse(cell.source).body:
            bound_names, read_names = find_global_names(statement)
            if get_exercise_name(cell):
                answer_names |= bound_names
            else:
                assert not read_names & answer_names, cell.source
                answer_names -= bound_names


# .ci/check-colab executes the unedited copy of every lesson.
@pytest.mark.parametrize("lesson", list_lesson_paths()[:3], ids=lambda path: path.stem)
def test_unedited_lesson_runs_and_waits_for_answers(edition_directory, lesson):
    source, path = read_notebook(lesson), edition_directory / lesson.name
    refresh_notebook(path)  # raises on any traceback

    stored_cells = {cell.id: cell for cell in source.cells}
    for cell in read_notebook(path).cells:
        if get_exercise_name(cell):
            assert "waiting for your answer" in cell.outputs[-1].data["text/plain"]
        elif cell.source.startswith("lab.try_out("):
            assert "Once you have written" in cell.outputs[-1].data["text/plain"]
        elif cell.cell_type == "code" and "progress()" not in cell.source:
            assert get_output_texts(cell) == get_output_texts(stored_cells[cell.id]), (
                "this cell depends on an answer"
            )


def get_output_texts(cell):
    return [output.get("text") or output.data["text/plain"] for output in cell.outputs]


@pytest.mark.parametrize(
    "source",
    ["x = 1", "### BEGIN SOLUTION\nx = 1", "## begin solution\nx = 1\n### END SOLUTION"],
)
def test_malformed_solution_markers_raise_error(source):
    metadata = {"nbgrader": {"solution": True, "grade_id": "x"}}
    with pytest.raises(UserError, match="Fix this cell"):
        replace_solutions_with_placeholders(nbformat.v4.new_code_cell(source, metadata=metadata))


def test_second_init_adds_missing_notebooks_and_overwrites_nothing(edition_directory, capsys):
    edited_path, outdated_path, damaged_path, deleted_path = (
        edition_directory / lesson.name for lesson in list_lesson_paths()[:4]
    )
    notebook = nbformat.read(edited_path, 4)
    notebook.cells[0].source = "my work"
    nbformat.write(notebook, edited_path)
    notebook.metadata.workbook.version = "earlier"
    nbformat.write(notebook, outdated_path)
    damaged_path.write_text("{ half a file")
    deleted_path.unlink()
    original_contents = {
        path: path.read_bytes() for path in (edited_path, outdated_path, damaged_path)
    }
    capsys.readouterr()

    assert main(["init", str(edition_directory)]) == 0

    assert {path: path.read_bytes() for path in original_contents} == original_contents
    assert deleted_path.exists()
    stdout = capsys.readouterr().out
    assert outdated_path.name in stdout
    assert "workbook update" in stdout
    assert f"{damaged_path.name} is damaged" in stdout
    assert f"  {damaged_path.name}" not in stdout
    assert edited_path.name not in stdout


@pytest.fixture
def built_editions(monkeypatch):
    """The directories for which an edition has been built."""
    directories = []

    def record_build(directory, edition, update_hint):
        directories.append(directory)
        return {}

    monkeypatch.setattr(build, "write_missing_notebooks", record_build)
    return directories


def test_unchanged_course_is_not_rebuilt_but_damage_is_reported(
    edition_directory, built_editions, capsys
):
    (edition_directory / "02_knn.ipynb").write_text("{ half a file")
    assert main(["init", str(edition_directory)]) == 0
    assert built_editions == []
    assert "02_knn.ipynb is damaged" in capsys.readouterr().out


def test_damaged_version_cache_causes_rebuild(edition_directory, built_editions):
    (edition_directory / version_cache.CACHE_NAME).write_text('{"edition_name": "lear')
    assert main(["init", str(edition_directory)]) == 0
    assert built_editions == [edition_directory]


@pytest.mark.parametrize("name", ["02_knn.ipynb", "checks/homework/02_knn.py", "12_new.ipynb"])
def test_changed_course_file_invalidates_version_cache(tmp_path, monkeypatch, name):
    notebooks = version_cache.NOTEBOOKS.copy(tmp_path / "notebooks")
    monkeypatch.setattr(version_cache, "NOTEBOOKS", notebooks)
    versions = {Path("02_knn.ipynb"): "abc"}
    version_cache.save_cached_versions(tmp_path, "learner", version_cache.hash_course(), versions)
    assert (
        version_cache.load_cached_versions(tmp_path, "learner", version_cache.hash_course())
        == versions
    )
    (notebooks / name).write_text("changed")
    assert (
        version_cache.load_cached_versions(tmp_path, "learner", version_cache.hash_course()) is None
    )


def test_write_removes_temporary_directories_of_dead_processes_only(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as finished_process:
        pass
    active_directory_name = f".writing-{os.getpid()}-abc"
    for name in (f".writing-{finished_process.pid}-abc", ".writing-x8k2", active_directory_name):
        (tmp_path / name).mkdir()
    sync_managed_files(tmp_path, {"page.html": "text"}, ".exported")
    assert [path.name for path in tmp_path.glob(".writing-*")] == [active_directory_name]


@pytest.mark.parametrize("content", ['["page.ht', "", "{}", "[1]"])
def test_damaged_manifest_is_named_and_nothing_is_written(tmp_path, content):
    (tmp_path / ".exported").write_text(content)
    with pytest.raises(UserError, match=r"\.exported, .* is damaged"):
        sync_managed_files(tmp_path, {"page.html": "text"}, ".exported")
    assert not (tmp_path / "page.html").exists()


def test_only_code_answers_may_fail_without_stopping_run_all(edition_directory):
    assert list(edition_directory.glob("homework/*.ipynb"))
    for path in edition_directory.rglob("*.ipynb"):
        for cell in read_notebook(path).cells:
            tagged = "raises-exception" in cell.metadata.get("tags", [])
            assert tagged == (cell.cell_type == "code" and bool(get_exercise_name(cell)))


@pytest.mark.parametrize("tags", [["mine"], ["mine", "raises-exception"]])
def test_learner_notebook_preserves_existing_tags(tags):
    source = read_notebook(list_lesson_paths()[0])
    next(filter(get_exercise_name, source.cells)).metadata.tags = tags
    cell = next(filter(get_exercise_name, make_learner_notebook(source).cells))
    assert cell.metadata.tags == ["mine", "raises-exception"]


@pytest.mark.parametrize(
    ("import_line", "error_message"),
    [
        ("from helpers.checking import Lab", "'helpers' is not a package"),
        ("from helpers import plots", "cannot import name"),
    ],
)
def test_docs_quote_the_errors_caused_by_a_shadowing_helpers_module(
    tmp_path, import_line, error_message
):
    (tmp_path / "helpers.py").touch()
    result = subprocess.run(
        [sys.executable, "-c", import_line],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert error_message in result.stderr
    assert error_message in (Path(__file__).parents[3] / "docs/learning.md").read_text(
        encoding="utf-8"
    )
