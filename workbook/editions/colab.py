"""Notebooks for Colab. Their first cell unpacks the course, and installs nothing."""

import copy
import re

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

ARCHIVE_NAME = "course.zip"
SETUP_CELL_MARKER = "# Run this cell first: it fetches the course."
_RELATIVE_LINK_PATTERN = re.compile(r"\[(?P<text>[^\]]*)\]\((?!\w+:)[^)]*\)")
_SETUP_CELL_TEMPLATE = """{marker}
import pathlib, shutil, sys, urllib.request

address = {address!r}
if not pathlib.Path("course/helpers").is_dir():
    if address:
        urllib.request.urlretrieve(address, "{archive}")
    elif not pathlib.Path("{archive}").exists():
        from google.colab import files

        print("Choose the file {archive} that your instructor gave you.")
        pathlib.Path(next(iter(files.upload()))).rename("{archive}")
    shutil.unpack_archive("{archive}", "course")
sys.path.insert(0, str(pathlib.Path("course").resolve()))
if "google.colab" in sys.modules:
    from google.colab import output

    output.enable_custom_widget_manager()"""


def convert_for_colab(source: NotebookNode, archive_url: str) -> NotebookNode:
    """Return a copy whose setup cell downloads `archive_url`, or asks for an upload if it is ""."""
    notebook = copy.deepcopy(source)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":  # relative links do not resolve in Colab
            cell.source = _RELATIVE_LINK_PATTERN.sub(r"\g<text>", cell.source)
        elif cell.metadata.get("jupyter", {}).get("source_hidden"):
            cell.source = f"# @title Your parameters\n{cell.source}"
            cell.metadata["cellView"] = "form"
    setup_source = _SETUP_CELL_TEMPLATE.format(
        marker=SETUP_CELL_MARKER, address=archive_url, archive=ARCHIVE_NAME
    )
    notebook.cells.insert(1, new_code_cell(setup_source, id="fetch-the-course"))
    return notebook
