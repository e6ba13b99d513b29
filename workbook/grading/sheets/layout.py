"""The columns and row tokens of a sheet: marks.csv, a copy of it, or a marker's own file.

Each generated row has a token that states what the row showed. So any copy, however old, can be
merged row by row: a cell is an edit only if it differs from the decision that its token names.
"""

import re
from dataclasses import dataclass, field
from typing import Self

from workbook.grading.decisions import Basis, compute_digest

READ_ONLY_SUFFIX = " (read only)"
HELD_COLUMN = "held" + READ_ONLY_SUFFIX
NAME_COLUMN = "name" + READ_ONLY_SUFFIX
ANSWER_COLUMN = "answer" + READ_ONLY_SUFFIX
TOKEN_COLUMN = "row token"
REQUIRED_COLUMNS = ["student", "question", "mark", "reason"]
EDITABLE_COLUMNS = ["student", "question", "mark", "out_of", "reason", "file", "ticks", "work"]
COLUMNS = [*EDITABLE_COLUMNS, HELD_COLUMN, TOKEN_COLUMN]
CLEAR_KEYWORD = "clear"
TOKEN_HEADER_PATTERN = re.compile(
    rf"{TOKEN_COLUMN}(?: \((?P<revision>\d+)(?: for (?P<marker>.+))?\))?", re.IGNORECASE
)
LEGACY_WORK_HEADER_PATTERN = re.compile(r"work \(sheet (?P<version>\d+)\)", re.IGNORECASE)


@dataclass
class SheetLayout:
    columns: list[str] = field(default_factory=list)
    separator: str = ","


@dataclass(frozen=True)
class RowToken:
    submission_id: str
    question_digest: str
    student_digest: str
    revision: int  # the number of decisions on this answer, so a cleared row gets a new token
    basis: Basis
    decision_ids: tuple[str, ...]

    def serialize(self) -> str:
        """Return text that starts with a letter, so that a spreadsheet does not reformat it."""
        fields = [
            self.submission_id,
            self.question_digest,
            self.student_digest,
            str(self.revision),
            self.basis.serialize(),
            ".".join(self.decision_ids),
        ]
        body = "/".join(fields)
        return f"t/{body}/{compute_digest(body, length=4)}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read the result of `serialize`, or return None if `text` is truncated or altered."""
        body, _, checksum = text.removeprefix("t/").rpartition("/")
        if checksum != compute_digest(body, length=4):
            return None
        try:
            submission_id, question, student, revision, basis, decision_ids = body.split("/")
            ids = tuple(filter(None, decision_ids.split(".")))
            return cls(submission_id, question, student, int(revision), Basis.parse(basis), ids)
        except ValueError:
            return None


def compute_question_digest(question: str) -> str:
    return compute_digest(question, length=6)


def compute_student_digest(student_id: str) -> str:
    """Hash an ID without its leading zeros, which a spreadsheet drops."""
    return compute_digest(student_id.casefold().lstrip("0"), length=6)


def format_token_header(revision: int, marker: str) -> str:
    """`revision` tells a row typed into this sheet from an equal row typed into an older one."""
    return f"{TOKEN_COLUMN} ({revision} for {marker})" if marker else f"{TOKEN_COLUMN} ({revision})"


def is_user_column(name: str) -> bool:
    return name not in COLUMNS and not name.endswith(READ_ONLY_SUFFIX)
