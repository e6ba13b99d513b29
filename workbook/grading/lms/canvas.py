"""Canvas's gradebook export and the names of the files in its download of submissions."""

import re
from pathlib import PurePosixPath

from workbook.grading.lms.base import RosterTable, Upload, UploadSource

_FILENAME_PATTERNS = {
    UploadSource.CANVAS_ANONYMOUS: re.compile(
        r"(?P<name>(?:LATE_)?anon)_(?P<late>LATE_)?(?P<user>[A-Za-z0-9]+)_(?:LATE_)?(?P<file>\d+)_"
    ),
    UploadSource.CANVAS: re.compile(
        r"(?P<name>.+?)_(?P<late>LATE_|late_)?(?P<user>\d+)_(?P<file>\d+)_"
    ),
}


def parse_canvas_upload(filename: str) -> Upload | None:
    for source, pattern in _FILENAME_PATTERNS.items():
        if match := pattern.match(PurePosixPath(filename).name):
            # Canvas takes the first two fields of digits as the user and the attachment, or the
            # two fields that follow a leading "anon".
            prefix = "".join(filter(str.isalpha, match["name"])) or "student"
            if source is UploadSource.CANVAS_ANONYMOUS:
                prefix = "anon"
            feedback_path = f"{prefix}_{match['user']}_{match['file']}_feedback"
            is_late = bool(match["late"]) or "LATE_" in match[0]
            return Upload(
                source, match["name"], match["user"], is_late, feedback_path, match["file"]
            )
    return None


def is_canvas_export(table: RosterTable) -> bool:
    header = table.lowercase_header
    return header[0] in ("student", "lastname") and "id" in header and "section" in header


class CanvasFormat:
    accepts_extra_credit = True

    def __init__(self, table: RosterTable) -> None:
        header = table.lowercase_header
        self.id_columns = table.find_id_columns() + table.find_email_columns()[:1]
        self.name_columns = table.find_name_columns()
        self.import_columns = list(range(header.index("section") + 1))
        self._user_id_column = header.index("id")
        self._section_cells = {row[header.index("section")] for row in table.rows}
        points_rows = (row for row in table.rows if row[0].lower() == "points possible")
        self._points_row = next(points_rows, None)

    def is_assignment_header(self, header: str) -> bool:
        return bool(re.fullmatch(r".+ \(\d+\)", header))

    def split_sections(self, cell: str) -> list[str]:
        """Canvas lists several as "A and B" or "A, B, and C"."""
        if ", and " in cell:
            return re.split(r", (?:and )?", cell)
        # A section's own name may contain "and", so a part must also occur alone.
        for match in re.finditer(" and ", cell):
            parts = [cell[: match.start()], cell[match.end() :]]
            if self._section_cells.intersection(parts):
                return parts
        return [cell]

    def get_upload_user_id(self, row: list[str]) -> str | None:
        return row[self._user_id_column]

    def get_max_points(self, column_index: int) -> float | None:
        if self._points_row is None:
            return None
        try:
            return float(self._points_row[column_index].replace(",", ".")) or None
        except ValueError:
            return None

    def build_import_preamble(self, max_points: float) -> list[list[str | float]]:
        padding = [""] * (len(self.import_columns) - 1)
        return [["Points Possible", *padding, max_points]]
