"""Any table with a column of IDs or e-mail addresses."""

import re

from workbook.grading.lms.base import RosterTable


class GenericFormat:
    accepts_extra_credit = True

    def __init__(self, table: RosterTable) -> None:
        self.id_columns = table.find_id_columns() + table.find_email_columns()[:1]
        self.name_columns = table.find_name_columns()
        self.import_columns = sorted({*self.id_columns, *self.name_columns})
        if not self.id_columns:
            self.id_columns = [table.lowercase_header.index("student")]

    def is_assignment_header(self, header: str) -> bool:
        return False

    def split_sections(self, cell: str) -> list[str]:
        return re.split(r"[,;]", cell)

    def get_upload_user_id(self, row: list[str]) -> str | None:
        return None

    def get_max_points(self, column_index: int) -> float | None:
        return None

    def build_import_preamble(self, max_points: float) -> list[list[str | float]]:
        return []
