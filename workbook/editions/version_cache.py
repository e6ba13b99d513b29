"""Cache the versions of an edition's notebooks, so that an unchanged course is not rebuilt."""

import contextlib
import hashlib
from pathlib import Path

import msgspec

import helpers
from helpers.locations import DATA, NOTEBOOKS
from workbook.files import write_atomically

CACHE_NAME = ".course-versions.json"


class _CacheEntry(msgspec.Struct):
    edition_name: str
    course_digest: str
    versions: dict[str, str]  # by path, relative to the edition's directory


def load_cached_versions(
    directory: Path, edition_name: str, course_digest: str
) -> dict[Path, str] | None:
    """Return the cached versions, or None if the cache is missing, damaged or stale."""
    try:
        entry = msgspec.json.decode((directory / CACHE_NAME).read_bytes(), type=_CacheEntry)
    except OSError, ValueError:
        return None
    if entry.edition_name != edition_name or entry.course_digest != course_digest:
        return None
    return {Path(path): version for path, version in entry.versions.items()}


def save_cached_versions(
    directory: Path, edition_name: str, course_digest: str, versions: dict[Path, str]
) -> None:
    posix_versions = {path.as_posix(): version for path, version in versions.items()}
    entry = _CacheEntry(edition_name, course_digest, posix_versions)
    with contextlib.suppress(OSError):  # a read-only directory can still be opened
        write_atomically(directory / CACHE_NAME, msgspec.json.encode(entry))


def hash_course() -> str:
    """Hash every file that an edition is built from."""
    digest = hashlib.sha256()
    for root, pattern in [
        (NOTEBOOKS, "**/*.ipynb"),
        (NOTEBOOKS, "**/*.py"),
        (NOTEBOOKS.parent, "requirements.txt"),
        (DATA, "*.csv"),
        (Path(helpers.__file__).parent, "**/*.py"),
        (Path(__file__).parents[1], "**/*.py"),
    ]:
        for path in sorted(root.glob(pattern)):
            relative_path = path.relative_to(root)
            if not any(part.startswith(".") for part in relative_path.parts):
                digest.update(bytes(relative_path) + path.read_bytes())
    return digest.hexdigest()
