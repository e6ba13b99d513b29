"""nbval detects stale outputs, and `workbook refresh` writes a notebook only when it must."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from workbook.cli import main

ROOT = Path(__file__).parents[2]
CELL_SOURCES = {
    "number": "print(6 * 7)",
    "figure": "from helpers import plots\nplots.scatter([[1, 2], [2, 3], [7, 9]], ['a'] * 3)",
    "unexecuted": "answer = 42",
    "marked": "print('same')",
    "unmodified": "print('same')",
}


@pytest.fixture(scope="module")
def refreshed_notebook_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "lesson.ipynb"
    cells = [new_code_cell(source, id=name) for name, source in CELL_SOURCES.items()]
    nbformat.write(new_notebook(cells=cells), path)
    assert main(["refresh", str(path)]) == 0
    return path


@pytest.fixture(scope="module")
def nbval_output_for_modified_notebook(refreshed_notebook_path):
    """Return pytest's output, under the project's settings, for a notebook with four bad cells."""
    project_directory = refreshed_notebook_path.parent
    (project_directory / "tests").mkdir()
    for name in ("conftest.py", "pyproject.toml", "tests/nbval.cfg"):
        shutil.copy(ROOT / name, project_directory / name)
    notebook = nbformat.read(refreshed_notebook_path, 4)
    number, figure, unexecuted, marked, _ = notebook.cells
    number.source = "print(6 * 8)"
    # The medians in the description stay the same, so only the digest can notice this.
    figure.source = figure.source.replace("[7, 9]", "[7, 9.01]")
    unexecuted.execution_count = None
    marked.source = "# NBVAL_SKIP\n" + marked.source
    nbformat.write(notebook, project_directory / "modified.ipynb")
    command = [sys.executable, "-m", "pytest", "-rA", "modified.ipynb", "lesson.ipynb"]
    return subprocess.run(command, cwd=project_directory, capture_output=True, text=True).stdout


@pytest.mark.parametrize("cell", ["number", "figure", "unexecuted", "marked"])
def test_modified_cell_fails(nbval_output_for_modified_notebook, cell):
    assert (
        f"FAILED modified.ipynb::Cell {list(CELL_SOURCES).index(cell)}"
        in nbval_output_for_modified_notebook
    )
    assert (
        f"PASSED lesson.ipynb::Cell {list(CELL_SOURCES).index(cell)}"
        in nbval_output_for_modified_notebook
    )


def test_unmodified_cell_passes(nbval_output_for_modified_notebook):
    assert "PASSED modified.ipynb::Cell 4" in nbval_output_for_modified_notebook


def test_refresh_does_not_rewrite_an_unchanged_file(refreshed_notebook_path):
    original_mtime = refreshed_notebook_path.stat().st_mtime_ns
    assert main(["refresh", str(refreshed_notebook_path)]) == 0
    assert refreshed_notebook_path.stat().st_mtime_ns == original_mtime


def test_refresh_keeps_the_file_when_a_cell_raises(tmp_path, capsys):
    path = tmp_path / "broken.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell("1 / 0")]), path)
    original_bytes = path.read_bytes()
    assert main(["refresh", str(path)]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert path.read_bytes() == original_bytes
