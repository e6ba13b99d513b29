"""Real notebooks, edited as learners and their editors do, before and after `workbook update`."""

import copy
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from classroom import (
    find_cell_index,
    get_homework,
    make_homework_notebook,
    needs_sandbox,
    read_csv_rows,
)
from nbformat.v4 import new_code_cell, new_markdown_cell

from helpers.checking import BEGIN_SOLUTION, END_SOLUTION, get_exercise_name
from helpers.locations import NOTEBOOKS
from workbook.answers import parse_notebook
from workbook.cli import main
from workbook.editions import update
from workbook.editions.build import ensure_edition_exists
from workbook.editions.merging.base import STAMPS_FILE_NAME, get_stamped_base
from workbook.editions.merging.merge import merge_notebooks
from workbook.editions.merging.parameters import get_embedded_checks, replace_embedded_checks
from workbook.editions.merging.update_notes import is_update_note
from workbook.editions.metadata import stamp_version
from workbook.editions.transform import make_learner_notebook, make_published_lesson
from workbook.files import read_notebook
from workbook.grading.parsing import SubmittedHomework

HOMEWORK_PATH = Path("homework/02_knn.ipynb")
LESSON_PATH = Path("02_knn.ipynb")
DOCSTRING = '"""Return one distance for each of the rows, as a one-dimensional array of floats."""'


def get_sources(notebook):
    return [cell.source for cell in notebook.cells]


def get_cell(notebook, cell_id):
    return notebook.cells[find_cell_index(notebook, cell_id)]


def load_lesson():
    lesson = make_learner_notebook(read_notebook(NOTEBOOKS / LESSON_PATH))
    stamp_version(lesson)
    return lesson


def change_one_line(notebook):
    changed = copy.deepcopy(notebook)
    changed.cells[0].source += "\n\nA new paragraph."
    return changed


def make_solved_homework(student_id):
    handout = copy.deepcopy(get_homework().handout)
    stamp_version(handout)
    notebook = make_homework_notebook(student_id, reply="Scaling matters.")
    notebook.metadata = handout.metadata
    return notebook


def paste_answers_into_new_cells(notebook):
    for index, cell in enumerate(notebook.cells):
        if get_exercise_name(cell):
            create_cell = new_code_cell if cell.cell_type == "code" else new_markdown_cell
            notebook.cells[index] = create_cell(cell.source, id=f"pasted-{index}")


def drop_ids(notebook):
    notebook.nbformat_minor = 0
    for cell in notebook.cells:
        del cell["id"]


def drop_ids_and_cell_metadata(notebook):
    drop_ids(notebook)
    for cell in notebook.cells:
        cell.metadata = {}


def drop_ids_and_all_metadata(notebook):
    drop_ids_and_cell_metadata(notebook)
    notebook.metadata = {}


EDITS = [
    paste_answers_into_new_cells,
    drop_ids,
    drop_ids_and_cell_metadata,
    drop_ids_and_all_metadata,
]


@pytest.fixture
def run_update(tmp_path, monkeypatch):
    """Return a function that saves `notebook`, updates it to `course`, and returns the result."""

    def save_and_update(relative_path, notebook, course):
        path = tmp_path / "work" / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(notebook), encoding="utf-8")
        edition = [(relative_path, copy.deepcopy(course))]
        monkeypatch.setattr(update, "build_learner_edition", lambda: edition)
        assert main(["update", str(tmp_path / "work")]) == 0
        updated = parse_notebook(path.read_bytes())
        nbformat.validate(updated)
        return updated

    return save_and_update


@needs_sandbox
def test_solved_homework_earns_the_same_before_and_after(tmp_path, run_update):
    course = change_one_line(get_homework().handout)
    for stage in ("before", "after"):
        (tmp_path / stage).mkdir()
    for edit in EDITS:
        notebook = make_solved_homework(edit.__name__)
        edit(notebook)
        updated = run_update(HOMEWORK_PATH, notebook, course)
        assert len(updated.cells) == len(notebook.cells)
        (tmp_path / f"before/{edit.__name__}.ipynb").write_text(json.dumps(notebook))
        (tmp_path / f"after/{edit.__name__}.ipynb").write_text(json.dumps(updated))
    expected = {name: points for name, points in get_homework().points.items() if name != "reply"}
    assert sum(expected.values()) == 17
    for stage in ("before", "after"):
        output_directory = tmp_path / f"{stage}-grades"
        assert main(["grade", "02", str(tmp_path / stage), "--out", str(output_directory)]) == 0
        rows = read_csv_rows(output_directory / "gradebook.csv")
        assert {row["student"] for row in rows} == {edit.__name__ for edit in EDITS}
        for row in rows:
            assert {name: float(row[name]) for name in expected} == expected
            assert row["status"] == "written answer to mark"


@pytest.mark.parametrize("edit", EDITS)
def test_half_done_lesson_gains_no_cell(tmp_path, run_update, capsys, edit):
    lesson = load_lesson()
    ensure_edition_exists(tmp_path / "work", lambda: [(LESSON_PATH, lesson)], update_hint="")
    course = change_one_line(lesson)
    for cell in list(filter(get_exercise_name, lesson.cells))[::2]:
        cell.source = cell.source.replace("...", "1")
    edit(lesson)
    updated = run_update(LESSON_PATH, lesson, course)
    assert get_sources(updated) == [course.cells[0].source, *get_sources(lesson)[1:]]
    assert [cell.id for cell in updated.cells] == [cell.id for cell in course.cells]
    assert "\n  " not in capsys.readouterr().out


def test_cell_of_unknown_origin_is_kept_below_the_course_version(tmp_path, run_update):
    notebook = make_solved_homework("ann")
    notebook.cells[0].source += "\n\nEither the learner or an earlier course wrote this."
    drop_ids_and_all_metadata(notebook)
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / STAMPS_FILE_NAME).write_text('{"homework/02_')
    updated = run_update(HOMEWORK_PATH, notebook, change_one_line(get_homework().handout))
    note, *sources = get_sources(updated)
    assert is_update_note(note)
    assert "A new paragraph." in note
    assert sources == get_sources(notebook)


@pytest.mark.parametrize("has_ids", [True, False])
def test_added_copy_of_a_course_cell_stays_in_position(run_update, has_ids):
    lesson = load_lesson()
    course = change_one_line(lesson)
    lesson.cells[40:40] = [new_code_cell("lab.progress()"), new_code_cell("mine = 1")]
    if not has_ids:
        drop_ids_and_cell_metadata(lesson)
    assert get_sources(run_update(LESSON_PATH, lesson, course))[1:] == get_sources(lesson)[1:]


def test_changed_docstring_is_shown_in_a_note_that_is_no_answer(run_update, capsys):
    course = copy.deepcopy(get_homework().handout)
    notebook = make_solved_homework("ann")
    get_cell(notebook, "reply").source = ""
    answer_cell = get_cell(course, "distances_to")
    for docstring in ('"""An earlier docstring."""', DOCSTRING):
        answer_cell.source = f"def distances_to(rows, point, p):\n    {docstring}\n    return ..."
        notebook = run_update(HOMEWORK_PATH, notebook, course)
    [note] = [cell for cell in notebook.cells if is_update_note(cell.source)]
    assert notebook.cells[find_cell_index(notebook, "distances_to") - 1] is note
    assert note.cell_type == "markdown"
    assert DOCSTRING in note.source
    assert "answer cell of distances_to is kept" in capsys.readouterr().out

    drop_ids_and_all_metadata(notebook)
    submitted = SubmittedHomework(json.dumps(notebook).encode(), get_homework())
    assert submitted.extract_code_from_text_cells("distances_to") == ""
    assert submitted.extract_written_answer("reply") == ""
    note.source += "\n\nMy reply."
    submitted = SubmittedHomework(json.dumps(notebook).encode(), get_homework())
    assert submitted.extract_written_answer("reply") == "My reply."


def test_changed_variants_keep_the_parameters_and_are_reported(run_update, capsys):
    def read_checks(notebook):
        return json.loads(next(filter(None, map(get_embedded_checks, get_sources(notebook)))))

    course = copy.deepcopy(get_homework().handout)
    old_checks = read_checks(course)
    new_json = json.dumps(old_checks | {"variants": [123456], "written": ["essay"]})
    for cell in course.cells:
        cell.source = replace_embedded_checks(cell.source, new_json)
    updated = run_update(HOMEWORK_PATH, make_solved_homework("ann"), course)
    assert read_checks(updated) == old_checks | {"written": ["essay"]}
    assert "other parameters" in capsys.readouterr().out


def merge_sources(base, old, new):
    """Merge notebooks that are given as code by cell ID. Return the sources and the warnings."""
    base, old, new = (
        nbformat.v4.new_notebook(cells=[new_code_cell(code, id=key) for key, code in cells.items()])
        for cells in (base, old, new)
    )
    stamp_version(base)
    merged, summary = merge_notebooks(old, new, get_stamped_base(base))
    return get_sources(merged), summary.warnings


def test_cell_is_kept_if_learner_code_reads_a_renamed_variable():
    sources, [warning] = merge_sources(
        {"a": "X = 1"}, {"a": "X = 1", "own": "y = X"}, {"a": "Z = 1"}
    )
    assert sources == ["X = 1", "y = X", "Z = 1"]
    assert "uses X" in warning


def test_added_cell_follows_a_cell_that_the_course_moved():
    base = {"a": "a = 1", "b": "b = 2"}
    result = merge_sources(base, base | {"own": "print(b)"}, {"b": "b = 2", "a": "a = 1"})
    assert result == (["b = 2", "print(b)", "a = 1"], [])


def test_format_3_homework_without_stamp_or_ids_gains_no_cell(tmp_path, run_update):
    shutil.unpack_archive(Path(__file__).with_name("format_3_workbook.zip"), tmp_path)
    notebook = read_notebook(tmp_path / "my-workbook" / HOMEWORK_PATH)
    answers = {cell.id: cell.source for cell in notebook.cells if get_exercise_name(cell)}
    drop_ids_and_all_metadata(notebook)
    course = change_one_line(get_homework().handout)
    updated = run_update(HOMEWORK_PATH, notebook, course)
    cells = [cell for cell in updated.cells if not is_update_note(cell.source)]
    assert [cell.id for cell in cells] == [cell.id for cell in course.cells]
    assert cells[0].source == course.cells[0].source
    assert {cell.id: cell.source for cell in cells if get_exercise_name(cell)} == answers


@pytest.mark.parametrize("make_edition", [make_learner_notebook, make_published_lesson])
def test_attachments_of_a_solution_are_removed(make_edition):
    source = copy.deepcopy(get_homework().source)
    cell = get_cell(source, "reply")
    cell.source = (
        f"![](attachment:my%20plot.png)\n{BEGIN_SOLUTION}\n![](attachment:key.png)\n{END_SOLUTION}"
    )
    names = ["my plot.png", "key.png", "unreferenced.png", "my"]
    cell.attachments = {name: {"image/png": "AAAA"} for name in names}
    assert list(get_cell(make_edition(source), "reply").attachments) == ["my plot.png"]
