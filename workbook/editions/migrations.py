"""Everything that `workbook update` knows about notebooks that earlier releases wrote."""

from pathlib import Path

import msgspec
from nbformat import NotebookNode

_RELEASED_HASHES_PATH = Path(__file__).with_name("released_cells.json")
_LEGACY_INSTRUCTOR_KEY = "@deathbeds/jupyterlab-fonts"


def is_legacy_instructor_notebook(notebook: NotebookNode) -> bool:
    """Return whether `notebook` is an instructor's, from before `workbook.edition` was stored."""
    return _LEGACY_INSTRUCTOR_KEY in notebook.metadata


def load_released_cell_hashes(relative_path: Path) -> dict[str, set[str]]:
    """Return the hashes that each cell's source had in formats 1 to 3, by cell ID."""
    hashes_by_path = msgspec.json.decode(
        _RELEASED_HASHES_PATH.read_bytes(), type=dict[str, dict[str, set[str]]]
    )
    return hashes_by_path.get(relative_path.as_posix(), {})
