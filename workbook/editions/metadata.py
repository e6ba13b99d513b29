"""The `workbook` entry of a notebook's metadata: its version, cell hashes and edition."""

import hashlib
import json

from nbformat import NotebookNode

_METADATA_KEY = "workbook"
_INSTRUCTOR_EDITION = "instructor"


def hash_text(text: str) -> str:
    """Return a short hash of `text`, ignoring leading and trailing whitespace."""
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:10]


def compute_cell_hashes(notebook: NotebookNode) -> dict[str, str]:
    """Return the hash of each cell's current source, by cell ID."""
    return {cell.id: hash_text(cell.source) for cell in notebook.cells}


def compute_version(cell_hashes: dict[str, str]) -> str:
    """Return a hash of `cell_hashes`, which also depends on their order."""
    return hash_text(json.dumps(cell_hashes))


def stamp_version(notebook: NotebookNode) -> str:
    """Store the cell hashes, from which an update detects edits, and return the version."""
    cell_hashes = compute_cell_hashes(notebook)
    version = compute_version(cell_hashes)
    _update_workbook_metadata(notebook, version=version, cells=cell_hashes)
    return version


def get_version(notebook: NotebookNode) -> str | None:
    return notebook.metadata.get(_METADATA_KEY, {}).get("version")


def get_stamped_cell_hashes(notebook: NotebookNode) -> dict[str, str] | None:
    """Return the hashes that `stamp_version` stored, by cell ID."""
    return notebook.metadata.get(_METADATA_KEY, {}).get("cells")


def mark_as_instructor_notebook(notebook: NotebookNode) -> None:
    _update_workbook_metadata(notebook, edition=_INSTRUCTOR_EDITION)


def is_instructor_notebook(notebook: NotebookNode) -> bool:
    return notebook.metadata.get(_METADATA_KEY, {}).get("edition") == _INSTRUCTOR_EDITION


def _update_workbook_metadata(notebook: NotebookNode, **fields: object) -> None:
    notebook.metadata[_METADATA_KEY] = {**notebook.metadata.get(_METADATA_KEY, {}), **fields}
