"""`workbook update`, on learners' editions that earlier releases wrote.

Commit 408836f wrote format_1_workbook.zip. Commit 6cf88e8 wrote format_3_workbook.zip, in which
lesson 2 is half done and homework 2 is solved.
"""

import copy
import random
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from helpers.checking import get_exercise_name
from workbook.cli import main
from workbook.editions import update
from workbook.editions.build import (
    build_instructor_edition,
    build_learner_edition,
    write_missing_notebooks,
)
from workbook.editions.merging.base import get_stamped_base
from workbook.editions.merging.merge import merge_notebooks
from workbook.editions.metadata import (
    compute_cell_hashes,
    get_stamped_cell_hashes,
    get_version,
    stamp_version,
)
from workbook.files import read_notebook, serialize_notebook


@pytest.fixture
def format_1_directory(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1_workbook.zip"), tmp_path)
    return tmp_path


def get_sources(notebook):
    return [cell.source for cell in notebook.cells]


def edit_randomly(notebook, rng):
    """Answer some exercises, edit, add, copy and delete cells. Return the sources to preserve."""
    edited_sources = []
    for cell in list(notebook.cells):
        random_value = rng.random()
        edit_probability = 0.6 if get_exercise_name(cell) else 0.15
        index = next(i for i, other in enumerate(notebook.cells) if other is cell)
        if "Homework(r" in cell.source or random_value > edit_probability:
            continue
        if random_value < 0.02:
            del notebook.cells[index]
            continue
        if random_value < 0.05:
            cell = copy.deepcopy(cell)
            cell.id = f"copy-{index}"
            notebook.cells.insert(index + 1, cell)
        elif random_value < 0.1:
            cell = rng.choice([new_code_cell, new_markdown_cell])("", id=f"added-{index}")
            notebook.cells.insert(index, cell)
        cell.source += f"\n# edit {len(edited_sources)}."
        edited_sources.append(cell.source)
    return edited_sources


def test_unedited_notebooks_match_current_edition(format_1_directory):
    assert main(["update", str(format_1_directory)]) == 0
    for name, current_notebook in build_learner_edition():
        updated = read_notebook(format_1_directory / name)
        pairs = zip(get_sources(updated), get_sources(current_notebook), strict=True)
        assert all(old == new or '"variants":[]' in old for old, new in pairs)


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_are_preserved(format_1_directory, capsys, seed):
    edited_sources, before = {}, {}
    for path in sorted(format_1_directory.rglob("*.ipynb")):
        notebook = read_notebook(path)
        edited_sources[path] = edit_randomly(notebook, random.Random(seed))
        if seed:  # as Colab saves it
            notebook.nbformat_minor = 0
            for cell in notebook.cells:
                del cell["id"]
        path.write_text(serialize_notebook(notebook), encoding="utf-8")
        before[path] = path.read_bytes()
    assert main(["update", str(format_1_directory)]) == 0
    assert main(["update", str(format_1_directory)]) == 0
    assert capsys.readouterr().out.endswith("Every notebook is up to date.\n")
    for path, texts in edited_sources.items():
        updated = read_notebook(path)
        nbformat.validate(updated)
        for text in texts:
            assert sum(source.endswith(text) for source in get_sources(updated)) == 1
        backup_path = (
            format_1_directory
            / "old-versions"
            / path.relative_to(format_1_directory).with_stem(f"{path.stem}-1")
        )
        assert backup_path.read_bytes() == before[path]


def test_homework_keeps_student_id_and_parameters(format_1_directory):
    def compute_parameters():
        namespace = {}
        for cell in read_notebook(path).cells[1:4]:
            exec(cell.source, namespace)
        return namespace["mine"]

    path = format_1_directory / "homework/02_knn.ipynb"
    notebook = read_notebook(path)
    notebook.cells[1].source = 'student_id = "ann"'
    path.write_text(serialize_notebook(notebook), encoding="utf-8")
    before = compute_parameters()
    assert main(["update", str(format_1_directory)]) == 0
    assert compute_parameters() == before


def test_merge_resolves_and_reports_each_kind_of_change():
    def make_notebook(**sources_by_id):
        cells = [new_code_cell(source, id=cell_id) for cell_id, source in sources_by_id.items()]
        for cell in cells:
            if cell.id == "x":
                cell.metadata["nbgrader"] = {"solution": True, "grade_id": "x"}
        return nbformat.v4.new_notebook(cells=cells)

    base = make_notebook(
        fixed="tpyo", both="k = 1", edited="p = 1", gone="old", ask="Add.", x="x = ..."
    )
    stamp_version(base)
    old = make_notebook(
        fixed="tpyo", both="k = 5", edited="p = 2", gone="old", own="try", ask="Add.", x="x = 3"
    )
    new = make_notebook(
        fixed="typo", both="k = 2", edited="p = 1", ask="Multiply.", x="x = ...", more="new"
    )
    merged, summary = merge_notebooks(old, new, get_stamped_base(base))
    sources = get_sources(merged)
    assert "> k = 2" in sources.pop(1)
    assert sources == ["typo", "k = 5", "p = 2", "try", "Multiply.", "x = 3", "new"]
    assert summary.warnings == [
        "The question of x has changed: read it again.",
        "Your cell 'k = 5' is kept. The course's version is in a note above it.",
    ]


def test_damaged_notebook_is_reported_and_unmodified(format_1_directory, capsys):
    (format_1_directory / "02_knn.ipynb").write_text('{"cells": [')
    assert main(["update", str(format_1_directory)]) == 0
    assert "02_knn.ipynb is damaged" in capsys.readouterr().out
    assert (format_1_directory / "02_knn.ipynb").read_text() == '{"cells": ['


def test_only_reworded_question_is_reported_as_changed(format_1_directory):
    old = read_notebook(format_1_directory / "02_knn.ipynb")
    new = dict(build_learner_edition())[Path("02_knn.ipynb")]
    stamp_version(old)
    for cell in old.cells:
        if get_exercise_name(cell) in ("loudest_feature", "votes_by_k"):
            cell.source += "  # mine"
    index = [cell.id for cell in new.cells].index("loudest_feature")
    new.cells.insert(index, new_markdown_cell("A hint.", metadata={"tags": ["live-only"]}))
    new.cells[index - 1].source = new.cells[index - 1].source.rpartition(" Answer")[0]
    _, summary = merge_notebooks(old, new, get_stamped_base(old))
    assert [warning for warning in summary.warnings if "question" in warning] == [
        "The question of votes_by_k has changed: read it again."
    ]


@pytest.fixture
def format_3_directory(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_3_workbook.zip"), tmp_path)
    return tmp_path / "my-workbook"


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.ipynb")}


def find_edited_cells(notebook):
    """Return the cells whose source differs from the stamped one, and the added cells."""
    stamped_hashes = get_stamped_cell_hashes(notebook)
    if stamped_hashes is None:  # the fixture's homework 2 has no version stamp
        return [
            cell
            for cell in notebook.cells
            if get_exercise_name(cell) or cell.source.startswith("student_id =")
        ]
    hashes = compute_cell_hashes(notebook)
    return [cell for cell in notebook.cells if hashes[cell.id] != stamped_hashes.get(cell.id)]


def test_format_3_workbook_opens_unmodified(format_3_directory, capsys):
    original_files = read_files(format_3_directory)
    assert main(["init", str(format_3_directory)]) == 0
    assert "damaged" not in capsys.readouterr().out
    assert original_files.items() <= read_files(format_3_directory).items()


def test_format_3_workbook_keeps_all_work_when_every_notebook_changes(
    format_3_directory, monkeypatch
):
    original_files = read_files(format_3_directory)
    originals = {path: read_notebook(format_3_directory / path) for path in original_files}
    new_edition = dict(build_learner_edition())
    for notebook in new_edition.values():
        notebook.cells[0].source += "\n\nA new paragraph."
    monkeypatch.setattr(update, "build_learner_edition", lambda: copy.deepcopy(new_edition).items())

    assert main(["update", str(format_3_directory)]) == 0

    edited_cell_counts = {}
    for path, original in originals.items():
        updated = read_notebook(format_3_directory / path)
        nbformat.validate(updated)
        assert get_version(updated) == stamp_version(new_edition[path])
        expected_sources = {cell.id: cell.source for cell in new_edition[path].cells}
        if edited_cells := find_edited_cells(original):
            edited_cell_counts[path.as_posix()] = len(edited_cells)
            expected_sources |= {cell.id: cell.source for cell in edited_cells}
        assert {cell.id: cell.source for cell in updated.cells} == expected_sources
        backup_path = format_3_directory / "old-versions" / path.with_stem(f"{path.stem}-1")
        assert backup_path.read_bytes() == original_files[path]
    assert edited_cell_counts == {"02_knn.ipynb": 5, "homework/02_knn.ipynb": 9}


@pytest.mark.parametrize("is_legacy", [False, True], ids=["current", "legacy"])
def test_instructor_edition_is_rejected_and_unmodified(tmp_path, capsys, is_legacy):
    relative_path, notebook = next(iter(build_instructor_edition()))
    assert "@deathbeds/jupyterlab-fonts" not in notebook.metadata
    if is_legacy:
        del notebook.metadata["workbook"]
        notebook.metadata["@deathbeds/jupyterlab-fonts"] = {}
    write_missing_notebooks(tmp_path, [(relative_path, notebook)], update_hint="")
    original_files = read_files(tmp_path)
    assert main(["update", str(tmp_path)]) == 1
    assert "is an instructor's edition" in capsys.readouterr().err
    assert read_files(tmp_path) == original_files
