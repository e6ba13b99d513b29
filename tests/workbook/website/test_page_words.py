"""A page cannot run, so its text must not ask the reader to run, click or drag anything."""

import re

import pytest

from workbook.files import list_lesson_paths, read_notebook
from workbook.website.lesson import render_student_page_blocks
from workbook.website.markup import MarkdownRenderer

INTERACTIVE_PHRASE_PATTERN = re.compile(
    r"(?i)\blab\.[a-z]|\bclick|(?-i:Drag)|\bsliders?\b|<strong>Try</strong>|Run →|Kernel →|\+ Enter"
    r"|\brun (all|the (\w+ )*cells?|its cell|this cell)|\bnew cell|if your code is right"
)


@pytest.mark.parametrize("lesson", list_lesson_paths(), ids=lambda path: path.stem)
def test_page_text_has_no_instruction_that_needs_a_kernel(lesson):
    notebook = read_notebook(lesson)
    markdown_cells = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    phrases_by_cell_id = {}
    for cell in markdown_cells:
        notebook.cells = [cell]
        html = "".join(render_student_page_blocks(notebook, lesson.stem, MarkdownRenderer()))
        if match := INTERACTIVE_PHRASE_PATTERN.search(html):
            phrases_by_cell_id[cell.id] = match[0]
    assert not phrases_by_cell_id, f"Reword these cells or tag them live-only: {phrases_by_cell_id}"
