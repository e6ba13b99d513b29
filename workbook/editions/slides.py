"""Convert the slide metadata of a lesson's cells into a notebook that jupyterlab-deck presents.

The key bindings and styles are in `lab_settings/extensions/workbook-slides/`.
"""

import copy
import re
from collections.abc import Mapping

import msgspec
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from helpers.checking import get_exercise_name, strip_scaffolding
from workbook.editions.metadata import mark_as_instructor_notebook
from workbook.errors import UserError

_WITH_PREVIOUS = "-"  # the slide type of a cell that appears together with the preceding one


class _SlideText(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of a cell's "slide" metadata."""

    heading: str | msgspec.UnsetType = msgspec.UNSET
    body: str | msgspec.UnsetType = msgspec.field(default=msgspec.UNSET, name="words")
    repeated_cell_id: str | msgspec.UnsetType = msgspec.field(default=msgspec.UNSET, name="again")


def make_instructor_notebook(source: NotebookNode) -> NotebookNode:
    """Return a copy of the lesson in which each slide text is a Markdown cell."""
    notebook = copy.deepcopy(source)
    mark_as_instructor_notebook(notebook)
    cells_by_id = {cell.id: cell for cell in source.cells}
    expanded_cells = []
    for cell in notebook.cells:
        expanded_cells += _expand_cell(cell, cells_by_id)
    notebook.cells = expanded_cells
    return notebook


def _expand_cell(cell: NotebookNode, cells_by_id: Mapping[str, NotebookNode]) -> list[NotebookNode]:
    """Return `cell` with the cells for its slide texts and its check, in presentation order."""
    slide_type = cell.metadata.get("slideshow", {}).get("slide_type", "skip")
    slide_texts = _pop_slide_texts(cell)
    check_cells = _split_solution_and_check(cell)
    _set_slide_type(cell, slide_type)
    if slide_type in ("skip", "notes"):
        return [cell, *check_cells]

    has_body = bool(slide_texts) and slide_texts[0].body is not msgspec.UNSET
    if cell.cell_type == "code" and get_exercise_name(cell) and not has_body:
        cell.metadata["tags"] = sorted({*cell.metadata.get("tags", []), "show-code"})
    if not slide_texts:
        return [cell, *check_cells]

    first_text_cell, *later_text_cells = [
        _create_text_cell(slide_text, cell.id, index, cells_by_id)
        for index, slide_text in enumerate(slide_texts)
    ]
    if slide_texts[0] == _SlideText():  # an empty first entry keeps the cell on the slide
        return [cell, *check_cells, *later_text_cells]
    _set_slide_type(first_text_cell, slide_type)
    if cell.cell_type == "markdown":  # the first text replaces prose
        _set_slide_type(cell, "skip")
        return [cell, first_text_cell, *check_cells, *later_text_cells]
    _set_slide_type(cell, _WITH_PREVIOUS)  # the first text introduces an output
    return [first_text_cell, cell, *check_cells, *later_text_cells]


def _pop_slide_texts(cell: NotebookNode) -> list[_SlideText]:
    """Remove the "slide" metadata from `cell`, and return its validated entries."""
    metadata = cell.metadata.pop("slide", [])
    entries = metadata if isinstance(metadata, list) else [metadata]
    try:
        return msgspec.convert(entries, list[_SlideText])
    except msgspec.ValidationError as error:
        raise UserError(
            f'The "slide" metadata of cell {cell.id} takes the keys "heading", "words" and '
            f'"again", each with a string value. It is {metadata!r}.'
        ) from error


def _split_solution_and_check(cell: NotebookNode) -> list[NotebookNode]:
    """Reduce an answer cell to its solution. Return its `lab.check` call, if any, as a cell."""
    if not get_exercise_name(cell):
        return []
    solution, call_start, call_rest = cell.source.partition("\nlab.check(")
    cell.source = strip_scaffolding(solution)
    if not call_start:
        return []
    check_cell = new_code_cell(call_start.lstrip() + call_rest, id=f"{cell.id}-check")
    check_cell.outputs = cell.outputs
    check_cell.execution_count = cell.execution_count
    _set_slide_type(check_cell, "skip")
    cell.outputs = []
    return [check_cell]


def _create_text_cell(
    slide_text: _SlideText, parent_id: str, index: int, cells_by_id: Mapping[str, NotebookNode]
) -> NotebookNode:
    cell = new_markdown_cell(id=f"{parent_id}-slide-{index}", metadata={"tags": ["slide-text"]})
    _set_slide_type(cell, "fragment" if slide_text.heading is msgspec.UNSET else "slide")
    paragraphs = []
    if slide_text.heading:
        paragraphs.append(f"#### {slide_text.heading}")  # level 4 stays below the lesson's headings
    if slide_text.body:
        paragraphs.append(slide_text.body)
    if slide_text.repeated_cell_id is not msgspec.UNSET:
        mime_bundle = _get_last_mime_bundle(cells_by_id.get(slide_text.repeated_cell_id))
        if "image/png" in mime_bundle:
            cell["attachments"] = {"again.png": {"image/png": mime_bundle["image/png"]}}
            paragraphs.append("![The same figure again](attachment:again.png)")
        elif table_match := re.search(r"(?s)<table.*</table>", mime_bundle.get("text/html", "")):
            paragraphs.append(" ".join(table_match[0].split()))
        else:
            raise UserError(
                f'Cell {parent_id} has "again": {slide_text.repeated_cell_id!r}, but no cell with '
                "that ID has a figure or a table as its last output."
            )
    cell.source = "\n\n".join(paragraphs)
    return cell


def _get_last_mime_bundle(cell: NotebookNode | None) -> Mapping[str, str]:
    """Return the data of the cell's last output by MIME type, or {} if there is none."""
    if cell is None or not cell.get("outputs"):
        return {}
    return cell.outputs[-1].get("data", {})


def _set_slide_type(cell: NotebookNode, slide_type: str | None) -> None:
    if slide_type and slide_type != _WITH_PREVIOUS:
        cell.metadata["slideshow"] = {"slide_type": slide_type}
    else:  # JupyterLab's menu writes "-", but jupyterlab-deck recognizes only a missing type
        cell.metadata["slideshow"] = {}
