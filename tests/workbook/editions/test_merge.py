"""Merges of small notebooks: missing definitions, moves, line endings, notes and warnings."""

import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from workbook.editions.merging.base import MergeBase, get_stamped_base, load_base, save_stamps
from workbook.editions.merging.merge import merge_notebooks
from workbook.editions.merging.update_notes import is_supplement, is_update_note
from workbook.editions.metadata import stamp_version


def make_notebook(sources):
    """Return a stamped notebook from code by cell ID. IDs that start with "q" are answers."""
    notebook = new_notebook(cells=[new_code_cell(code, id=key) for key, code in sources.items()])
    for cell in notebook.cells:
        if cell.id.startswith("q"):
            cell.metadata["nbgrader"] = {"solution": True, "grade_id": cell.id}
    stamp_version(notebook)
    return notebook


def merge_versions(base, edited, *versions):
    """Update `edited` to each of `versions`. Return the sources, and the last warnings."""
    notebook = make_notebook(edited)
    notebook.metadata = make_notebook(base).metadata
    for version in versions:
        stamped_base = get_stamped_base(notebook)
        notebook, summary = merge_notebooks(notebook, make_notebook(version), stamped_base)
        nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells], summary.warnings


def execute_sources(sources):
    namespace = {}
    for source in sources:
        if not is_update_note(source):
            exec(source, namespace)
    return namespace


@pytest.mark.parametrize("update_count", [1, 2])
@pytest.mark.parametrize(
    "definition", ["from math import sqrt", "import math\nsqrt = math.sqrt", "k, sqrt = 1, abs"]
)
def test_course_cells_have_the_names_that_a_kept_cell_lacks(definition, update_count):
    base = {"a": "k = 1", "b": "def f(): return 1", "q": "q = ..."}
    new = base | {"a": f"k = 1\n{definition}", "b": "def f(): return sqrt(1)"}
    edited = base | {"a": "k = 5", "q": "q = k * f()"}
    sources, _ = merge_versions(base, edited, *[new] * update_count)
    assert execute_sources(sources)["q"] == 5
    assert sum(map(is_supplement, sources)) == 1


def test_course_cells_have_the_names_of_an_omitted_cell():
    base = {"a": "pass", "q": "q = ..."}
    edited = {"own": "k = 5", "a": "pass", "q": "q = k"}
    new = {"a": "pass", "b": "k = 1\nn = 2", "c": "m = n", "q": "q = ..."}
    namespace = execute_sources(merge_versions(base, edited, new)[0])
    assert (namespace["q"], namespace["m"]) == (5, 2)


def test_added_cell_follows_all_parts_of_a_split_cell():
    base = {"a": "a = 1\nX = 2"}
    new = {"a": "a = 1", "b": "pass", "c": "X = 2"}
    result = merge_versions(base, base | {"own": "print(X)"}, new)
    assert result == (["a = 1", "pass", "X = 2", "print(X)"], [])


@pytest.mark.parametrize("course_newline", ["\n", "\r\n"])
def test_crlf_is_no_edit(course_newline):
    base = {"a": f"a = 1{course_newline}b = 2"}
    result = merge_versions(base, {"a": "a = 1\r\nb = 2"}, {"a": "a = 1\nb = 3"})
    assert result == (["a = 1\nb = 3"], [])


def test_note_does_not_offer_elided_checks():
    checks = json.dumps({"homework": "hw", "parameters": {}, "variants": []})
    setup = f"homework = Homework(r'''{checks}''', student_id)"
    sources, _ = merge_versions({"a": setup}, {"a": f"{setup}\n# mine"}, {"a": f"{setup}\npass"})
    assert is_update_note(sources[0])
    assert "Homework(" not in sources[0]


def test_independent_answers_follow_a_move_although_a_cell_was_deleted(tmp_path):
    base = {"z": "a = 1", "q1": "q1 = ...", "q2": "q2 = ...", "end": "pass"}
    path = tmp_path.joinpath("lesson.ipynb").relative_to(tmp_path)
    save_stamps(tmp_path, {path: make_notebook(base)})
    notebook = make_notebook({"z": "a = 1", "q1": "q1 = a", "q2": "q2 = -a"})
    notebook.metadata = json.loads(json.dumps(make_notebook(base).metadata, sort_keys=True))
    new = make_notebook({key: base[key] for key in ("z", "q2", "q1", "end")})
    merged, summary = merge_notebooks(notebook, new, load_base(notebook, tmp_path, path))
    assert [cell.source for cell in merged.cells] == ["a = 1", "q2 = -a", "q1 = a", "pass"]
    assert summary.warnings == []


def test_move_is_applied_to_an_unstamped_copy_in_the_released_order():
    base = {"a": "a = 1", "b": "b = 2"}
    released = MergeBase(get_stamped_base(make_notebook(base)).hashes)
    notebook = make_notebook(base | {"own": "print(b)"})
    merged, _ = merge_notebooks(notebook, make_notebook({"b": "b = 2", "a": "a = 1"}), released)
    assert [cell.id for cell in merged.cells] == ["b", "own", "a"]


@pytest.mark.parametrize("code", ["a = [2]", "a.append(2)", "a[0] = 2"])
def test_move_that_changes_an_input_is_withheld(code):
    base = {"a": "a = [1]", "q": "q = ...", "b": code}
    edited = base | {"q": "q = sum(a)"}
    sources, [warning] = merge_versions(base, edited, {key: base[key] for key in "abq"})
    assert sources == list(edited.values())
    assert warning.startswith("The course has moved cells.")


def test_only_current_and_edited_notes_stay():
    base = {"a": "a = 1", "b": "pass", "q": "q = ..."}
    edited = base | {"a": "a = 5", "q": "q = a"}
    versions = [
        {"a": "a = 2", "b": "pass", "new": f"a = {value}", "q": "q = ..."} for value in (30, 40)
    ]
    sources, _ = merge_versions(base, edited, *versions)
    change_note, omission_note = filter(is_update_note, sources)
    assert "a = 2" in change_note
    assert "a = 40" in omission_note
    edited_note = f"{change_note}\n\nMine."
    sources, _ = merge_versions(base, {"n": omission_note, "own": edited_note} | edited, base)
    assert sources == [edited_note, *edited.values()]


def test_only_answers_with_changed_inputs_are_reported():
    base = {"a": "n = 8\nk = 1", "f": "def f(): return n", "q1": "q1 = ...", "q2": "q2 = ..."}
    edited = base | {"q1": "q1 = f()", "q2": "q2 = k"}
    _, [warning] = merge_versions(base, edited, base | {"a": "n = 10\nk = 1  # one"})
    assert "these answers use: q1." in warning
