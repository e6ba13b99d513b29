"""Moodle's grade export and the names of the files in its download of submissions."""

import re

from workbook.grading.lms.base import RosterTable, Upload, UploadSource

_FILENAME_PATTERN = re.compile(r"(?:^|/)(?P<name>[^/]+?)_(?P<user>\d+)_assignsubmission_")
_ID_NUMBER_COLUMN = 2


def parse_moodle_upload(filename: str) -> Upload | None:
    if not (match := _FILENAME_PATTERN.search(filename)):
        return None
    # Moodle splits the name of a feedback file at underscores.
    name = re.sub(r"[_\\]", " ", match["name"]).strip(". ")
    feedback_path = f"{name}_{match['user']}_assignsubmission_file/feedback"
    return Upload(UploadSource.MOODLE, match["name"], match["user"], False, feedback_path)


def is_moodle_export(table: RosterTable) -> bool:
    header = table.lowercase_header
    has_grade_item = any(name.endswith(")") for name in header)
    return has_grade_item and "student_id" not in header and bool(table.find_email_columns())


class MoodleFormat:
    accepts_extra_credit = False  # one such score makes Moodle refuse the whole file

    def __init__(self, table: RosterTable) -> None:
        email_column = table.find_email_columns()[0]
        id_columns = table.find_id_columns()
        has_translated_id_header = not id_columns and email_column > _ID_NUMBER_COLUMN
        if has_translated_id_header and _has_no_duplicate_values(table, _ID_NUMBER_COLUMN):
            id_columns = [_ID_NUMBER_COLUMN]
        self.id_columns = [*id_columns, email_column]
        self.name_columns = [0, 1]
        self.import_columns = sorted({*self.name_columns, *self.id_columns})

    def is_assignment_header(self, header: str) -> bool:
        return bool(re.fullmatch(r".+\)", header))

    def split_sections(self, cell: str) -> list[str]:
        return cell.split(",")

    def get_upload_user_id(self, row: list[str]) -> str | None:
        return None  # file names carry a participant number, which the export lacks

    def get_max_points(self, column_index: int) -> float | None:
        return None

    def build_import_preamble(self, max_points: float) -> list[list[str | float]]:
        return []


def _has_no_duplicate_values(table: RosterTable, column_index: int) -> bool:
    values = [row[column_index] for row in table.rows if row[column_index]]
    return len(set(values)) == len(values)
