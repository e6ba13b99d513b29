"""Match each companion file, such as a report or a data file, to the notebook beside it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from helpers.homework import normalize_student_id
from workbook.grading.lms.base import Upload
from workbook.grading.lms.roster import Roster

_SEPARATOR_PATTERN = re.compile(r"[ _.-]")


class CompanionMatcher:
    """An index of the file names of notebooks, by what a companion may share with them."""

    def __init__(
        self, notebook_names: Iterable[str], uploads: Mapping[str, Upload], roster: Roster | None
    ) -> None:
        self._uploads = uploads
        self._roster = roster
        self._names_by_uploader: dict[str, list[str]] = defaultdict(list)
        self._names_by_student: dict[str, list[str]] = defaultdict(list)
        self._names_by_stem: dict[str, list[str]] = defaultdict(list)
        self._names_by_directory: dict[str, list[str]] = defaultdict(list)
        for name in dict.fromkeys(notebook_names):
            if upload := uploads.get(name):
                self._names_by_uploader[upload.uploader_key].append(name)
                continue
            self._names_by_student[self._find_student_id_in_path(name)].append(name)
            self._names_by_stem[_list_prefixes(name)[0]].append(name)
            for directory in _list_parent_directories(name):
                self._names_by_directory[directory].append(name)

    def find_accompanied_notebook_names(self, filename: str) -> list[str]:
        """Return the notebooks that `filename` accompanies; none unless they are one student's."""
        if upload := self._uploads.get(filename):
            return self._names_by_uploader.get(upload.uploader_key, [])
        student_id = self._find_student_id_in_path(filename)
        if student_id:
            return self._names_by_student.get(student_id, [])
        for prefix in _list_prefixes(filename):
            if prefix in self._names_by_stem:
                return self._names_by_stem[prefix]
        for directory in _list_parent_directories(filename):
            if names := self._names_by_directory.get(directory):
                # A directory with several notebooks may be several students'.
                return names if len(names) == 1 else []
        return []

    def _find_student_id_in_path(self, filename: str) -> str:
        """Return the student whom a directory or the start of the file's name identifies, or ""."""
        if not self._roster:
            return ""
        labels = posixpath.dirname(filename).split("/")
        labels += _list_prefixes(posixpath.basename(filename))
        labels = [normalize_student_id(label) for label in labels if not _is_lesson_number(label)]
        return self._roster.find_student_by_id_or_name(labels)


def _is_lesson_number(label: str) -> bool:
    return label.isdecimal() and len(label) <= 2


def _list_prefixes(filename: str) -> list[str]:
    """Return `filename` without its extension, then cut at each separator, the longest first.

    >>> _list_prefixes("a_b/S102_final report.pdf")
    ['a_b/s102_final report', 'a_b/s102_final', 'a_b/s102']
    """
    directory, name = posixpath.split(filename.lower())
    name = re.sub(r"\.ipynb\.\w+$", ".ipynb", name)
    ends = [match.start() for match in _SEPARATOR_PATTERN.finditer(name)] or [len(name)]
    return [posixpath.join(directory, name[:end]) for end in reversed(ends)]


def _list_parent_directories(filename: str) -> list[str]:
    """Return the directories above `filename`, the nearest first, without the batch's root."""
    return [str(parent) for parent in PurePosixPath(filename).parents if parent.name]
