"""Paths of the course's data and notebooks, independent of the working directory."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
# The course files are inside the package in a wheel, and next to it in a checkout.
if (_PACKAGE_DIRECTORY / "course").is_dir():
    _COURSE_DIRECTORY = _PACKAGE_DIRECTORY / "course"
else:
    _COURSE_DIRECTORY = _PACKAGE_DIRECTORY.parent

DATA = _COURSE_DIRECTORY / "data"
NOTEBOOKS = _COURSE_DIRECTORY / "notebooks"
