"""A private homework, from its template to its gradebook."""

import shutil
from pathlib import Path

import pytest
from classroom import find_cell_index, needs_sandbox, read_csv_rows, save_notebook
from nbformat.v4 import new_code_cell

from workbook.assignments import HomeworkAssignment
from workbook.cli import main
from workbook.files import read_notebook

pytestmark = needs_sandbox


def run_command(command):
    return main(command.split())


def replace_in_file(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def quiz(tmp_path, monkeypatch):
    """A quiz that reads a data file, and whose checks read an answer key."""
    monkeypatch.chdir(tmp_path)
    assert run_command("template week/quiz") == 0
    Path("week/birds.csv").write_text("body_mass_g\n2000\n6000\n7000\n")
    Path("week/key.txt").write_text("2")
    replace_in_file(
        "week/quiz.ipynb", 'load(\\"penguins\\")', "__import__('pandas').read_csv('birds.csv')"
    )
    replace_in_file(
        "week/quiz.py", "lambda mine: np.sum(mine.grams < MASS)", 'int(open("key.txt").read())'
    )
    Path("in").mkdir()
    Path("in/ann.ipynb").write_bytes(
        HomeworkAssignment(Path("week/quiz.ipynb")).build_solved_submission("ann")
    )


def test_data_files_are_distributed_and_changed_answer_key_is_regraded(quiz):
    assert run_command("template week/quiz") == 1
    assert run_command("handout week/quiz.ipynb --out week") == 1
    assert run_command("handout week/quiz.ipynb --out handout") == 0
    assert sorted(path.name for path in Path("handout").iterdir()) == ["birds.csv", "quiz.ipynb"]
    for answer_key, expected_score in [("2", "3"), ("1", "2")]:
        Path("week/key.txt").write_text(answer_key)
        assert run_command("grade week/quiz.ipynb in --out out") == 0
        assert read_csv_rows(Path("out/gradebook.csv"))[0]["auto_score"] == expected_score


@pytest.mark.parametrize("has_bubblewrap", [True, False])
def test_handout_fails_when_solution_loses_points(quiz, capsys, monkeypatch, has_bubblewrap):
    if not has_bubblewrap:
        monkeypatch.setattr(shutil, "which", lambda _: None)
    replace_in_file("week/quiz.ipynb", "truth != predicted", "truth == predicted")
    assert run_command("handout week/quiz.ipynb --out handout") == 1
    stderr = capsys.readouterr().err
    assert "error_rate:" in stderr
    assert "heavy_count" not in stderr
    assert not Path("handout").exists()


def test_same_named_homework_is_rejected_and_revision_is_accepted(quiz, capsys):
    assert run_command("grade week/quiz.ipynb in --out out") == 0
    assert run_command("template next/quiz") == 0
    assert run_command("grade next/quiz.ipynb in --out out") == 1
    assert "another homework" in capsys.readouterr().err
    replace_in_file("week/quiz.ipynb", "Why do we keep", "Why keep")
    assert run_command("grade week/quiz.ipynb --out out") == 0


def test_copy_of_shipped_homework_is_handed_out_and_graded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_command("template exam --from 02") == 0
    assert run_command("handout exam.ipynb --out in") == 0
    notebook = read_notebook(Path("in/exam.ipynb"))
    notebook.cells[1].source = "student_id = 42"
    answer = "nearest_unscaled = np.argsort(knn.minkowski(X_train, query))[:3]"
    notebook.cells.insert(find_cell_index(notebook, "nearest_unscaled") + 1, new_code_cell(answer))
    save_notebook(notebook, Path("in/exam.ipynb"))
    assert run_command("grade exam.ipynb in --out out") == 0
    (row,) = read_csv_rows(Path("out/gradebook.csv"))
    assert (row["student"], row["status"], row["score"]) == ("42", "graded", "2")


def test_nbgrader_source_has_relative_checks_path_and_answer_variables(quiz, tmp_path):
    assert run_command("handout week/quiz.ipynb --out source/quiz --nbgrader") == 0
    text = Path("source/quiz/quiz.ipynb").read_text(encoding="utf-8")
    assert "'week/quiz.py'" in text
    assert str(tmp_path) not in text
    assert "heavy_count = ..." in text
