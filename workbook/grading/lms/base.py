"""The protocol that each LMS implements, and the records that they share."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

# Headers of columns whose values a student might type as an ID, the likeliest first.
ID_HEADERS = [
    "student_id",
    "student id",
    "sis user id",
    "id number",
    "sis login id",
    "username",
    "email address",
    "email",
    "id",
]
NAME_HEADERS = ["student", "name", "first name", "firstname", "last name", "lastname", "surname"]
SECTION_HEADERS = ["section", "sections", "group", "groups"]
EMAIL_PATTERN = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


class UploadSource(StrEnum):
    CANVAS = "canvas"
    CANVAS_ANONYMOUS = "anonymous"
    MOODLE = "moodle"


@dataclass(frozen=True)
class Upload:
    """What an LMS encodes in the name of a submitted file."""

    source: UploadSource
    uploader_name: str
    user_id: str  # the LMS's own identifier of the uploader
    is_late: bool
    feedback_path: str  # under which the LMS's bulk upload accepts feedback, without an extension
    attachment_id: str = ""  # Canvas's identifier of the file

    @property
    def uploader_key(self) -> str:
        return f"{self.source}/{self.user_id}"


@dataclass(frozen=True)
class RosterTable:
    header: list[str]
    rows: list[list[str]]

    @property
    def lowercase_header(self) -> list[str]:
        return [name.lower() for name in self.header]

    def find_id_columns(self) -> list[int]:
        header = self.lowercase_header
        return [header.index(name) for name in ID_HEADERS if name in header]

    def find_name_columns(self) -> list[int]:
        return [index for index, name in enumerate(self.lowercase_header) if name in NAME_HEADERS]

    def find_section_column(self) -> int | None:
        header = self.lowercase_header
        return next((header.index(name) for name in SECTION_HEADERS if name in header), None)

    def find_email_columns(self) -> list[int]:
        """Find them by their values, since Moodle translates its headers."""
        return [
            index
            for index in range(len(self.header))
            if any(EMAIL_PATTERN.fullmatch(row[index]) for row in self.rows)
        ]


class RosterFormat(Protocol):
    """How one LMS lays out its gradebook export and import. Columns are given by index."""

    id_columns: list[int]  # the likeliest first
    name_columns: list[int]
    import_columns: list[int]  # those that identify a student in an import file
    accepts_extra_credit: bool  # whether an import file may hold a score above the maximum

    def is_assignment_header(self, header: str) -> bool:
        """Whether a column with this header holds an assignment's scores."""

    def split_sections(self, cell: str) -> list[str]:
        """Return the sections that a student's cell in the section column names."""

    def get_upload_user_id(self, row: list[str]) -> str | None:
        """Return the student's `Upload.user_id`, if the export has it."""

    def get_max_points(self, column_index: int) -> float | None:
        """Return an assignment's maximum, if the export states it."""

    def build_import_preamble(self, max_points: float) -> list[list[str | float]]:
        """Return the rows that an import file needs between its header and its students."""
