"""The lessons' slides, and their conversion from cell metadata. No browser is needed."""

import re
from itertools import chain

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from helpers.checking import get_exercise_name
from workbook.editions.slides import make_instructor_notebook
from workbook.editions.transform import (
    is_instructor_note,
    make_learner_notebook,
    make_published_lesson,
)
from workbook.errors import UserError
from workbook.files import list_lesson_paths, read_notebook

PROJECT_LESSON = "09_your_own_data"  # learners spend its second sitting on their own tables
parametrize_lectures = pytest.mark.parametrize(
    "lesson", list_lesson_paths()[1:], ids=lambda path: path.stem
)


def get_slide_type(cell):
    return cell.metadata.slideshow.get("slide_type", "-")


def split_into_slides(lesson):
    slides = []
    for cell in make_instructor_notebook(read_notebook(lesson)).cells:
        if get_slide_type(cell) == "slide":
            slides.append([])
        if get_slide_type(cell) not in ("skip", "notes"):
            slides[-1].append(cell)
    assert slides
    return slides


def get_visible_text(cell):
    is_shown = cell.cell_type == "markdown" or "show-code" in cell.metadata.get("tags", [])
    outputs = cell.get("outputs", [])
    texts = [cell.source if is_shown else ""]
    for output in outputs:
        texts.append(output.get("text") or output.get("data", {}).get("text/plain", ""))
    return "\n".join(texts)


@parametrize_lectures
def test_every_slide_has_one_heading_at_its_top(lesson):
    for first, *rest in split_into_slides(lesson):
        assert first.cell_type == "markdown", first.id
        assert re.match(r"#+ \S", first.source), first.id
        prose = [cell for cell in rest if cell.cell_type == "markdown"]
        assert not [cell.id for cell in prose if re.search(r"(?m)^#+ ", cell.source)]


@parametrize_lectures
def test_break_splits_lesson_into_two_sessions_of_about_twenty_slides(lesson):
    headings = [
        slide[0].source.partition("\n")[0].lstrip("# ") for slide in split_into_slides(lesson)
    ]
    assert headings.count("Break") == 1
    break_index = headings.index("Break")
    assert 12 <= break_index <= 24
    min_count, max_count = (4, 10) if lesson.stem == PROJECT_LESSON else (12, 24)
    assert min_count <= len(headings) - break_index - 1 <= max_count


@parametrize_lectures
def test_slides_show_no_setup_code_or_checker_output(lesson):
    setup_code_pattern = (
        r"(?m)SOLUTION|^(from \S+ )?import |plots\.\w|explorers\.\w|lab\.(check|pra|pro)|^✓"
    )
    for cell in chain.from_iterable(split_into_slides(lesson)):
        assert not re.search(setup_code_pattern, get_visible_text(cell)), cell.id
        assert "live-only" not in cell.metadata.get("tags", []), cell.id


@parametrize_lectures
def test_answer_is_hidden_until_key_press(lesson):
    steps = []
    for cell in chain.from_iterable(split_into_slides(lesson)):
        if get_slide_type(cell) != "-":
            steps.append([])
        steps[-1].append(cell)
    for step in steps:
        for index, cell in enumerate(step):
            if re.search(r"\*\*Predict|(\*\*|# )Exercise", cell.source):
                assert not any(map(get_exercise_name, step[index:])), cell.id
    assert any(map(get_exercise_name, chain.from_iterable(steps)))


@pytest.mark.parametrize("lesson", list_lesson_paths(), ids=lambda path: path.stem)
def test_instructor_notebook_has_all_prose_and_learner_notebook_has_no_slides(lesson):
    source = read_notebook(lesson)
    assert any(map(is_instructor_note, source.cells))
    instructor_notebook = make_instructor_notebook(source)
    nbformat.validate(instructor_notebook)
    prose = [
        cell
        for cell in source.cells
        if cell.cell_type == "markdown" and not get_exercise_name(cell)
    ]
    assert {cell.source for cell in prose} <= {cell.source for cell in instructor_notebook.cells}
    for edition in (make_learner_notebook(source), make_published_lesson(source)):
        assert not [
            cell.id for cell in edition.cells if {"slide", "slideshow"} & set(cell.metadata)
        ]


def set_slide_metadata(cell, slide_type, slide=None):
    cell.metadata["slideshow"] = {"slide_type": slide_type}
    if slide is not None:
        cell.metadata["slide"] = slide
    return cell


def convert_to_slide_cells(*cells):
    notebook = make_instructor_notebook(new_notebook(cells=list(cells)))
    return [(get_slide_type(cell), cell.source) for cell in notebook.cells]


def test_slide_text_replaces_prose_and_precedes_output():
    slide_texts = [{"words": "Reading"}, {"heading": "Next"}, {"words": "More"}]
    assert convert_to_slide_cells(
        new_code_cell("import this"),
        set_slide_metadata(new_code_cell("figure"), "slide", {"heading": "Point", "words": "Look"}),
        set_slide_metadata(new_markdown_cell("Long prose"), "-", slide_texts),
    ) == [
        ("skip", "import this"),
        ("slide", "#### Point\n\nLook"),
        ("-", "figure"),
        ("skip", "Long prose"),
        ("-", "Reading"),
        ("slide", "#### Next"),
        ("fragment", "More"),
    ]


def test_answer_cell_is_split_into_solution_and_check():
    (answer,) = [cell for cell in read_notebook(list_lesson_paths()[2]).cells if cell.id == "scale"]
    assert convert_to_slide_cells(answer) == [
        (
            "fragment",
            "def scale(train, new):\n    return (new - train.mean(axis=0)) / train.std(axis=0)",
        ),
        ("skip", 'lab.check("scale")'),
    ]


def test_empty_first_slide_text_keeps_the_cell_on_the_slide():
    cell = set_slide_metadata(new_markdown_cell("Prose"), "slide", [{}, {"words": "More"}])
    assert convert_to_slide_cells(cell) == [("slide", "Prose"), ("fragment", "More")]


def test_again_key_repeats_table():
    table = new_output("display_data", {"text/html": "<div><table>\n\n    <tr></tr></table></div>"})
    first = new_code_cell("table", id="first", outputs=[table])
    again = set_slide_metadata(new_markdown_cell("Use the table."), "slide", {"again": "first"})
    assert convert_to_slide_cells(first, again)[-1] == ("slide", "<table> <tr></tr></table>")


@pytest.mark.parametrize("slide", ["words", {"title": "A"}, {"words": 3}, {"again": "nowhere"}])
def test_invalid_slide_metadata_error_names_cell(slide):
    with pytest.raises(UserError, match="invalid-cell"):
        convert_to_slide_cells(
            set_slide_metadata(new_markdown_cell("Prose", id="invalid-cell"), "slide", slide)
        )
