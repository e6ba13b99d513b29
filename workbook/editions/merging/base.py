"""The base of a merge: what is known of a notebook as the learner received it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from nbformat import NotebookNode

from workbook.editions.metadata import (
    compute_cell_hashes,
    compute_version,
    get_stamped_cell_hashes,
    get_version,
)
from workbook.editions.migrations import load_released_cell_hashes
from workbook.files import write_atomically

# A copy of each notebook's stamp, for editors that drop notebook metadata.
STAMPS_FILE_NAME = ".cell-hashes.json"


@dataclass(frozen=True)
class MergeBase:
    """The hashes that each cell's source may have had, by cell ID, and the stamped version."""

    hashes: Mapping[str, set[str]]
    version: str | None = None  # None if the stamp is lost, and `hashes` come from all releases

    def is_in_base_order(self, cell_ids: list[str]) -> bool:
        """Return whether it is certain that `cell_ids` are in the order of this base."""
        known_ids = [cell_id for cell_id in cell_ids if cell_id in self.hashes]
        if not known_ids:
            return False
        # The version depends on the order, which `hashes` loses if an editor sorts JSON keys.
        if compute_version({key: min(self.hashes[key]) for key in known_ids}) == self.version:
            return True
        stored_version = compute_version({key: min(self.hashes[key]) for key in self.hashes})
        is_ordered = self.version in (None, stored_version)  # past releases are listed in order
        return is_ordered and known_ids == [key for key in self.hashes if key in known_ids]


def get_stamped_base(notebook: NotebookNode) -> MergeBase | None:
    """Return the base that the metadata of `notebook` describes, or None if it has no stamp."""
    cell_hashes = get_stamped_cell_hashes(notebook)
    return _create_base(cell_hashes, get_version(notebook)) if cell_hashes else None


def load_base(notebook: NotebookNode, directory: Path, relative_path: Path) -> MergeBase:
    """Return the base from the notebook's stamp or its copy, else from past releases."""
    base = get_stamped_base(notebook)
    if cell_hashes := _load_stamps(directory).get(relative_path.as_posix()):
        version = compute_version(cell_hashes)
        if base is None or base.version == version:  # only the copy preserves the cells' order
            return _create_base(cell_hashes, version)
    if base:
        return base
    return MergeBase(load_released_cell_hashes(relative_path))


def save_stamps(directory: Path, notebooks: Mapping[Path, NotebookNode]) -> None:
    """Record the cell hashes of `notebooks`, whose keys are relative to `directory`."""
    if not notebooks:
        return
    stamps = _load_stamps(directory)
    for relative_path, notebook in notebooks.items():
        stamps[relative_path.as_posix()] = compute_cell_hashes(notebook)
    write_atomically(directory / STAMPS_FILE_NAME, msgspec.json.encode(stamps))


def _load_stamps(directory: Path) -> dict[str, dict[str, str]]:
    try:
        content = (directory / STAMPS_FILE_NAME).read_bytes()
        return msgspec.json.decode(content, type=dict[str, dict[str, str]])
    except OSError, ValueError:
        return {}


def _create_base(cell_hashes: Mapping[str, str], version: str | None) -> MergeBase:
    return MergeBase({cell_id: {digest} for cell_id, digest in cell_hashes.items()}, version)
