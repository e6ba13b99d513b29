"""Render a lesson's page: the notebook, without the parts that need a kernel."""

import re
import zlib

import numpy as np
from markupsafe import Markup
from nbformat import NotebookNode

from helpers.checking import get_exercise_name
from helpers.problems import PROBLEMS, load_families
from workbook.editions.transform import (
    is_instructor_note,
    is_live_only,
    replace_solutions_with_placeholders,
)
from workbook.rendering import render_template
from workbook.website.markup import MarkdownRenderer, render_code, render_output

_CHECKER_LINE_PATTERN = re.compile(
    r"(?m)^(lab\.\w+\(.*|lab = Lab\(.*|from helpers.checking import Lab)$\n?"
)
_PLACEHOLDER_COMMENT_PATTERN = re.compile(r"(?<=\.\.\.)  # your .*")


def render_student_page_blocks(
    notebook: NotebookNode, lesson_name: str, renderer: MarkdownRenderer
) -> list[Markup]:
    """Return the HTML blocks of a lesson's page, in order."""
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "code" and cell.source.startswith("lab.practice("):
            blocks += _render_practice_problems(lesson_name, renderer)
        elif _is_omitted_from_student_page(cell):
            continue
        elif cell.cell_type == "markdown":
            blocks.append(renderer.render_markdown(cell.source))
        elif cell.cell_type == "code":
            blocks += _render_code_cell_without_solutions(cell)
    return blocks


def create_fixed_seed_practice_rng(family_name: str) -> np.random.Generator:
    """Return a fixed generator that no quiz's `--seed` reproduces, as quizzes use no spawn key."""
    spawn_key = [zlib.crc32(family_name.encode())]
    return np.random.default_rng(np.random.SeedSequence(0, spawn_key=spawn_key))


def _is_omitted_from_student_page(cell: NotebookNode) -> bool:
    is_progress_section = cell.source.startswith("## Your progress")
    return is_instructor_note(cell) or is_live_only(cell) or is_progress_section


def _render_code_cell_without_solutions(cell: NotebookNode) -> list[Markup]:
    """Render the code and outputs. An answer cell shows only its starter code, if it has any."""
    source = replace_solutions_with_placeholders(cell)
    source = _CHECKER_LINE_PATTERN.sub("", source).strip()
    exercise_name = get_exercise_name(cell)
    if exercise_name:
        source = _PLACEHOLDER_COMMENT_PATTERN.sub("", source)
        source = source.removesuffix(f"{exercise_name} = ...").strip()
    if not source:
        return []
    if exercise_name or re.search(r"(?m)^lab\.", cell.source):
        return [render_code(source)]  # its outputs are the checker's feedback
    return [render_code(source), *map(render_output, cell.outputs)]


def _render_practice_problems(lesson_name: str, renderer: MarkdownRenderer) -> list[Markup]:
    if not (PROBLEMS / f"{lesson_name}.py").exists():
        return []
    titled_problems = [
        (family.title, family.draw(create_fixed_seed_practice_rng(family.name)))
        for family in load_families(lesson_name)
    ]
    heading = renderer.render_markdown("## Practice")
    return [heading, Markup(render_template("practice.html", problems=titled_problems))]
