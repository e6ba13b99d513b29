"""Match submissions to a class list, and lay scores out for the LMS that the list came from."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path

from helpers.homework import normalize_student_id
from workbook.errors import UserError
from workbook.grading.lms.base import (
    EMAIL_PATTERN,
    ID_HEADERS,
    RosterFormat,
    RosterTable,
    Upload,
    UploadSource,
)
from workbook.grading.lms.canvas import CanvasFormat, is_canvas_export
from workbook.grading.lms.generic import GenericFormat
from workbook.grading.lms.moodle import MoodleFormat, is_moodle_export
from workbook.grading.spreadsheet import read_spreadsheet

_NON_STUDENT_PATTERN = re.compile(
    r"(?i)points possible|student, test|test student|student test"
    r"|(grand )?totals?:?|average|mean|sum"
)


def read_roster_table(path: Path) -> list[list[str]]:
    """Return a roster's header and rows, all of one width."""
    rows = list(read_spreadsheet(path)[0].values())
    header_index = _find_header_index(rows)
    if header_index is None:
        raise UserError(
            f"{path} needs a column called student_id, or one of e-mail addresses. "
            "A gradebook export from Canvas or Moodle will do as it is."
        )
    width = len(rows[header_index])
    table = [(row + [""] * width)[:width] for row in rows[header_index:]]
    if not Roster(table).rows_by_student:
        raise UserError(f"{path} lists no students. Export the roster again, with its students.")
    return table


def _find_header_index(rows: list[list[str]]) -> int | None:
    """Find the first row that names an ID column, or else the row above the first address."""
    for index, row in enumerate(rows):
        if any(cell.lower() in (*ID_HEADERS, "student") for cell in row):
            return index
    for index, next_row in enumerate(rows[1:]):
        if any(EMAIL_PATTERN.fullmatch(cell) for cell in next_row):
            return index
    return None


def _detect_roster_format(table: RosterTable) -> RosterFormat:
    if is_canvas_export(table):
        return CanvasFormat(table)
    if is_moodle_export(table):
        return MoodleFormat(table)
    return GenericFormat(table)


class Roster:
    """A Canvas or Moodle gradebook export, or any table with a student_id column.

    Each `find_…` method returns "" unless exactly one student or column matches.
    """

    def __init__(self, table: list[list[str]]) -> None:
        self._header, *rows = table
        roster_table = RosterTable(self._header, rows)
        self._format = _detect_roster_format(roster_table)
        self._section_column = roster_table.find_section_column()
        self.rows_by_student = self._index_rows(rows)
        self._students_by_alias = self._index_id_aliases()
        self._students_by_user_id = self._group_students(self._format.get_upload_user_id)
        self._students_by_name = self._group_students(
            lambda row: _list_sorted_name_words(self._format_student_name(row))
        )

    def _index_rows(self, rows: list[list[str]]) -> dict[str, list[str]]:
        rows_by_student = {}
        for row in rows:
            ids = (row[index] for index in self._format.id_columns if row[index])
            student_id = normalize_student_id(next(ids, ""))
            labels = [student_id, self._format_student_name(row)]
            if not student_id or any(_NON_STUDENT_PATTERN.fullmatch(label) for label in labels):
                continue
            if student_id in rows_by_student:
                raise UserError(f"The roster lists the ID {student_id} twice. Keep one row.")
            rows_by_student[student_id] = row
        return rows_by_student

    def _index_id_aliases(self) -> dict[str, str]:
        """Map each unambiguous ID, also without its domain or leading zeros, to its student."""
        spellings: list[Callable[[str], str]] = [
            lambda text: text,
            lambda text: text.partition("@")[0],
            lambda text: text.lstrip("0"),
        ]
        students_by_alias: dict[str, str] = {}
        for column_index in self._format.id_columns:
            for spell in spellings:
                candidates = defaultdict(list)
                for student_id, row in self.rows_by_student.items():
                    candidates[spell(normalize_student_id(row[column_index]))].append(student_id)
                for alias, student_ids in candidates.items():
                    if alias and len(student_ids) == 1:
                        students_by_alias.setdefault(alias, student_ids[0])
        return students_by_alias

    def _group_students(
        self, get_key: Callable[[list[str]], Hashable]
    ) -> dict[Hashable, list[str]]:
        groups: dict[Hashable, list[str]] = {}
        for student_id, row in self.rows_by_student.items():
            groups.setdefault(get_key(row), []).append(student_id)
        return groups

    def _format_student_name(self, row: list[str]) -> str:
        return " ".join(row[index] for index in self._format.name_columns).strip()

    def get_student_name(self, student_id: str) -> str:
        row = self.rows_by_student.get(student_id)
        return self._format_student_name(row) if row else ""

    def get_section(self, student_id: str) -> str:
        """Return the student's section cell, or "". See `list_student_sections` to filter by it."""
        row = self.rows_by_student.get(student_id)
        if row is None or self._section_column is None:
            return ""
        return row[self._section_column].strip()

    def list_student_sections(self, student_id: str) -> list[str]:
        """Return each section that the student is in."""
        names = self._format.split_sections(self.get_section(student_id))
        return [name.strip() for name in names if name.strip()]

    def list_sections(self) -> list[str]:
        """Return the sorted names of all sections."""
        names: set[str] = set()
        for student_id in self.rows_by_student:
            names.update(self.list_student_sections(student_id))
        return sorted(names)

    def find_student_by_id(self, typed_id: str) -> str:
        """Return the roster's own ID for any ID that a student might type."""
        aliases = self._students_by_alias
        return aliases.get(typed_id) or aliases.get(typed_id.lstrip("0"), "")

    def find_uploader(self, upload: Upload) -> str:
        """Return the ID of the student whom the LMS names in `upload`."""
        student_ids = []
        if upload.source is UploadSource.CANVAS:
            student_ids = self._students_by_user_id.get(upload.user_id, [])
        elif upload.source is UploadSource.MOODLE:
            student_ids = self._students_by_name.get(
                _list_sorted_name_words(upload.uploader_name), []
            )
        return student_ids[0] if len(student_ids) == 1 else ""

    def find_student_by_id_or_name(self, labels: list[str]) -> str:
        student_ids = {self.find_student_by_id(label) for label in labels} - {""}
        for label in labels:
            if words := _list_sorted_name_words(label):
                student_ids.update(self._students_by_name.get(words, []))
        return student_ids.pop() if len(student_ids) == 1 else ""

    def list_assignment_columns(self) -> list[str]:
        candidates = self._header[max(self._format.import_columns) + 1 :]
        return list(dict.fromkeys(filter(self._format.is_assignment_header, candidates)))

    def resolve_assignment_column(self, query: str) -> str:
        """Return the one column whose header is or contains `query`, or raise UserError."""
        columns = self.list_assignment_columns()
        if not columns or query in columns:
            return query
        matches = [column for column in columns if query.casefold() in column.casefold()]
        if len(matches) != 1:
            listing = "".join(f"\n  {column}" for column in columns)
            raise UserError(f"--column {query!r} must match exactly one of these:{listing}")
        return matches[0]

    def find_assignment_column(self, title: str, name_patterns: list[str]) -> str:
        """Return the column named `title` or matching one of the regular expressions.

        A roster without assignment columns gets a new one, named `title`.
        """
        columns = self.list_assignment_columns()
        if not columns:
            return title
        names = "|".join([re.escape(title), *name_patterns])
        pattern = re.compile(rf"(?i)(.*: )?({names})([:–-] .*| [:–-].*)? \([^()]*\)")
        matches = [column for column in columns if pattern.fullmatch(column)]
        return matches[0] if len(matches) == 1 else ""

    def get_max_points(self, column: str, new_column_points: float) -> float | None:
        """Return the LMS's maximum for `column`, or None if its export does not state it."""
        if column not in self.list_assignment_columns():
            return new_column_points
        return self._format.get_max_points(self._header.index(column))

    def cap_score(self, score: float, max_points: float) -> float:
        """Return the part of `score` that the LMS accepts in an import file."""
        return score if self._format.accepts_extra_credit else min(score, max_points)

    def build_import_rows(
        self, column: str, max_points: float, final_scores: Mapping[str, float]
    ) -> list[list[str | float]]:
        """Leave out students without a score, since an empty cell would erase their grade."""
        indices = self._format.import_columns
        rows: list[list[str | float]] = [[*(self._header[index] for index in indices), column]]
        rows += self._format.build_import_preamble(max_points)
        for student_id, row in self.rows_by_student.items():
            if student_id in final_scores:
                score = self.cap_score(final_scores[student_id], max_points)
                rows.append([*(row[index] for index in indices), score])
        return rows


def identify_student_from_filename(filename: str, lesson_name: str, roster: Roster | None) -> str:
    """Return the student ID that a lab's file and directory names give, or "".

    >>> identify_student_from_filename("Ann Lee/Copy of 02_knn (1).ipynb", "02_knn", None)
    'ann lee'
    """
    topic = lesson_name.partition("_")[2] or lesson_name
    impersonal_patterns = [
        rf"{re.escape(lesson_name)}(-\d\b)?",
        rf"(?<![a-z]){re.escape(topic)}(?![a-z])",
        r"(?<!\d)20\d\d[_-]\d\d?[_-]\d\d?(?!\d)",
        r"\.ipynb.*|\.zip$",
        r"my-workbook",
        r"(?<![a-z])lab[ _-]?\d\d?(?!\d)",
        r"copy of|\(\d+\)|-copy\d+",
    ]
    remainder = re.sub("|".join(impersonal_patterns), "", normalize_student_id(filename))
    parts = (part.strip(" _-") for part in remainder.split("/"))
    labels = [part for part in parts if not re.fullmatch(r"\d{,2}", part)]  # 02 is no student
    return roster.find_student_by_id_or_name(labels) if roster else "/".join(labels)


def _list_sorted_name_words(name: str) -> tuple[str, ...]:
    """Return its sorted words. Moodle drops apostrophes, and macOS decomposes accents."""
    normalized = re.sub(r"['’`]", "", unicodedata.normalize("NFC", name).casefold())
    return tuple(sorted(re.findall(r"[^\W_]+", normalized)))
