"""Derive the learner's and the published copy of a notebook from its source in `notebooks/`."""

import copy
import re
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from helpers.checking import (
    ANSWER_PLACEHOLDER,
    BEGIN_SOLUTION,
    END_SOLUTION,
    contains_approximate_solution_marker,
    get_exercise_name,
    replace_solutions,
)
from workbook.errors import UserError


def is_instructor_note(cell: NotebookNode) -> bool:
    return cell.metadata.get("slideshow", {}).get("slide_type") == "notes"


def is_live_only(cell: NotebookNode) -> bool:
    """Return whether `cell` applies only to a running notebook, like advice on `lab.hint`."""
    return "live-only" in cell.metadata.get("tags", [])


def find_question_cells(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """Return the cell before each answer cell by exercise name, skipping hints and notes."""
    question_cells = {}
    previous_cell = None
    for cell in notebook.cells:
        if exercise_name := get_exercise_name(cell):
            if previous_cell is not None:
                question_cells[exercise_name] = previous_cell
        elif is_live_only(cell) or is_instructor_note(cell):
            continue
        previous_cell = cell
    return question_cells


def make_published_lesson(source: NotebookNode) -> NotebookNode:
    """Return a copy without notes, slides or outputs. The solutions stay, for `lab.solution`."""
    notebook = copy.deepcopy(source)
    notebook.cells = [cell for cell in notebook.cells if not is_instructor_note(cell)]
    for cell in notebook.cells:
        cell.metadata.pop("slide", None)  # its text may reveal an answer
        cell.metadata.pop("slideshow", None)
        _remove_solution_attachments(cell)
        if cell.cell_type == "code":
            cell.outputs = []
            cell.execution_count = None
    return notebook


def _remove_solution_attachments(cell: NotebookNode) -> None:
    """Remove each attachment that the text outside the solution markers does not reference."""
    public_source, _ = replace_solutions(cell.source, lambda _: "")
    references = re.findall(r"""attachment:((?:\([^()]*\)|[^()"'>\n])*)""", public_source)
    referenced_names = {unquote(reference.strip()) for reference in references}
    attachments = {
        name: mime_bundle
        for name, mime_bundle in cell.pop("attachments", {}).items()
        if unquote(name) in referenced_names
    }
    if attachments:
        cell["attachments"] = attachments


def remove_dead_links(notebook: NotebookNode, included_paths: list[Path]) -> None:
    """Remove the contents rows, "Next" lines and links for notebooks not in `included_paths`."""
    included_names = "|".join(re.escape(path.name) for path in included_paths)
    dead_link = rf"\[([^\]]*)\]\((?!{included_names})[\w-]+\.ipynb[^)]*\)"
    dead_navigation_line = rf"(?m)^(\| *|\*\*Next:\*\*.*){dead_link}.*\n?"
    table_without_rows = r"(?m)^\|.*\n\|[-|: ]+$(?!\n\|)"
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and re.search(dead_link, cell.source):
            text = re.sub(dead_navigation_line, "", cell.source)
            text = re.sub(table_without_rows, "", text)
            cell.source = re.sub(dead_link, r"\1", text).strip()
    notebook.cells = [cell for cell in notebook.cells if cell.source or cell.cell_type == "code"]


def make_learner_notebook(source: NotebookNode) -> NotebookNode:
    """Return a copy without solutions, instructor notes or outputs."""
    notebook = make_published_lesson(source)
    for cell in notebook.cells:
        cell.source = replace_solutions_with_placeholders(cell)
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and get_exercise_name(cell) and "raises-exception" not in tags:
            # With this tag, an exception in one answer does not stop Run All.
            cell.metadata["tags"] = [*tags, "raises-exception"]
    return notebook


def replace_solutions_with_placeholders(cell: NotebookNode) -> str:
    """Return the source of `cell` as a learner gets it. `cell` is not modified."""
    exercise_name = get_exercise_name(cell)

    def format_placeholder(indentation: str) -> str:
        if cell.cell_type != "code":
            return ANSWER_PLACEHOLDER
        if indentation:
            return f"{indentation}return ...  # your code, in place of the dots"
        return f"{exercise_name} = ...  # your answer, in place of the dots"

    source, solution_count = replace_solutions(cell.source, format_placeholder)
    # A malformed marker would leak the solution, so it is an error.
    if bool(exercise_name) != bool(solution_count) or contains_approximate_solution_marker(source):
        raise UserError(
            "An answer cell needs nbgrader metadata (solution, grade_id), and its solution between "
            f"{BEGIN_SOLUTION} and {END_SOLUTION}. Fix this cell:\n{cell.source}"
        )
    return source
