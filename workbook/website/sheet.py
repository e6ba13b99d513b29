"""Render an instructor's sheet: notes, Predict prompts, exercises, answers and the break."""

import re

import numpy as np
from markupsafe import Markup
from nbformat import NotebookNode

from helpers.checking import get_exercise_name, strip_scaffolding
from helpers.exercises import AnyOf, Function, Value, load_lab_exercises
from workbook.editions.transform import is_instructor_note
from workbook.website.markup import MarkdownRenderer, render_code, render_output

_PREDICTION_PREFIX = "**Predict:**"
_ANSWER_PREFIX = "**Answer:**"
_BREAK_PREFIX = "**Break.**"
_EXERCISE_PREFIX = "**Exercise "
_PASSAGE_START_PATTERN = re.compile(r"(?m)(?=^#+ |\*\*(?:Predict:|Break\.|Exercise ))")
_MAX_OUTPUT_LINES = 6


def render_instructor_sheet_blocks(
    notebook: NotebookNode, lesson_name: str, renderer: MarkdownRenderer
) -> list[Markup]:
    """Return the HTML blocks of a lesson's instructor sheet, in order."""
    has_exercises = any(map(get_exercise_name, notebook.cells))
    exercises = load_lab_exercises(lesson_name) if has_exercises else {}
    blocks = []
    pending_heading = ""  # rendered only if a section follows it
    question = ""

    def append_section(css_class: str, *children: Markup) -> None:
        nonlocal pending_heading
        blocks.append(renderer.render_markdown(pending_heading))
        content = Markup().join(children)
        blocks.append(Markup('<section class="{}">{}</section>').format(css_class, content))
        pending_heading = ""

    for index, cell in enumerate(notebook.cells):
        if exercise_name := get_exercise_name(cell):
            solution = _render_expected_value_or_solution_code(cell, exercises.get(exercise_name))
            append_section("exercise", renderer.render_markdown(question), solution)
        elif is_instructor_note(cell):
            if not cell.source.startswith(_ANSWER_PREFIX):
                append_section("aside", renderer.render_markdown(cell.source))
        elif cell.cell_type == "markdown":
            for passage in _PASSAGE_START_PATTERN.split(cell.source):
                if passage.startswith("## "):
                    pending_heading = passage.partition("\n")[0]
                elif passage.startswith(_EXERCISE_PREFIX):
                    question = passage
                elif passage.startswith(_BREAK_PREFIX):
                    blocks.append(Markup('<p class="break">Break: the first sitting ends here</p>'))
                elif passage.startswith(_PREDICTION_PREFIX):
                    answer = _render_prediction_answer(notebook.cells[index + 1 :], renderer)
                    append_section("predict", renderer.render_markdown(passage), answer)
    return blocks


def _render_prediction_answer(
    following_cells: list[NotebookNode], renderer: MarkdownRenderer
) -> Markup:
    """Render the answer to a Predict prompt, and the short printed outputs that precede it.

    The answer is the first paragraph of the next text cell, unless a note that starts with
    "**Answer:**" comes first.
    """
    answer = ""
    short_outputs = []
    for cell in following_cells:
        if cell.cell_type == "code":
            short_outputs += [output for output in cell.outputs if _is_short_printed_output(output)]
        elif cell.source.startswith(_ANSWER_PREFIX):
            answer = cell.source
            break
        elif not is_instructor_note(cell):
            first_passage = _PASSAGE_START_PATTERN.split(cell.source)[0]
            if first_paragraph := first_passage.partition("\n\n")[0].removeprefix("> "):
                answer = f"{_ANSWER_PREFIX} {first_paragraph}"
            break
    answer_html = Markup('<div class="answer">{}</div>').format(renderer.render_markdown(answer))
    return Markup().join([answer_html, *map(render_output, short_outputs)])


def _is_short_printed_output(cell_output: NotebookNode) -> bool:
    return cell_output.output_type == "stream" and cell_output.text.count("\n") <= _MAX_OUTPUT_LINES


def _render_expected_value_or_solution_code(
    cell: NotebookNode, exercise: Value | Function | None
) -> Markup:
    if isinstance(exercise, Value):
        answer = format_answer(exercise.right, max(3, exercise.decimals))
        return Markup('<p class="answer"><strong>Answer:</strong> {}</p>').format(answer)
    return render_code(strip_scaffolding(cell.source))


def format_answer(value: object, decimals: int = 3) -> str:
    """Format an expected answer for reading. Only a rounded number keeps its trailing zeros."""
    if isinstance(value, AnyOf):
        return " or ".join(format_answer(option, decimals) for option in value.options)
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(format_answer(item, decimals) for item in value)}]"
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        return str(value)
    text = f"{value:z.10g}"
    if len(text.partition(".")[2]) > decimals + 1:
        # Below 0.1, round to significant digits and not to decimal places.
        text = f"{value:.{decimals}f}" if abs(float(value)) >= 0.1 else f"{value:#.{decimals}g}"
    return text.replace("-", "−")
