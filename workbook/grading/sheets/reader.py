"""Read a sheet into rows of named cells, and detect a last row that may be truncated."""

import codecs
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from helpers.datasets.layout import RowsByNumber
from workbook.errors import UserError
from workbook.grading.sheets.layout import (
    COLUMNS,
    LEGACY_WORK_HEADER_PATTERN,
    REQUIRED_COLUMNS,
    TOKEN_COLUMN,
    TOKEN_HEADER_PATTERN,
    RowToken,
    SheetLayout,
)
from workbook.grading.spreadsheet import read_spreadsheet
from workbook.grading.state import GradingState


@dataclass
class Sheet:
    path: Path
    layout: SheetLayout
    rows: dict[int, dict[str, str]] = field(default_factory=dict)  # cells by row number and column
    marker: str = ""  # whom it was written for
    is_marks_csv: bool = False  # the grades directory's own file, as opposed to a copy
    revision: str = ""  # from the token column's header
    legacy_version: int | None = None  # from a format 3 header
    unterminated_row_number: int | None = None  # a last row that has no newline
    truncated_row_number: int | None = None  # such a row, left out because it may be incomplete


def read_sheet(path: Path, state: GradingState) -> Sheet:
    is_unterminated = _lacks_final_newline(path)
    is_cut_inside_cell = False
    try:
        lines, separator = read_spreadsheet(path)
    except UserError:
        if not is_unterminated or not (repaired := _read_with_last_cell_closed(path)):
            raise
        lines, separator = repaired
        is_cut_inside_cell = True
    header_number = next(
        (number for number, cells in lines.items() if "question" in map(str.lower, cells)), 0
    )
    sheet = Sheet(path, SheetLayout(separator=separator))
    _record_header_fields(sheet, lines.get(header_number, []))
    columns = sheet.layout.columns
    lines = {number: cells for number, cells in lines.items() if number > header_number}
    if lines and is_unterminated:
        last_number = max(lines)
        sheet.unterminated_row_number = last_number
        if is_cut_inside_cell or _may_be_truncated(columns, lines[last_number], state):
            sheet.truncated_row_number = last_number
            del lines[last_number]
    for number, cells in lines.items():
        if any(cells[len(columns) :]):
            raise UserError(
                f"{path}, row {number}: It has more cells than the header. "
                "Put its reason in quotes."
            )
        row = dict(zip(columns, cells + [""] * len(columns), strict=False))
        is_repeated_header = row["question"].lower() == "question" and row["mark"].lower() == "mark"
        if not is_repeated_header:
            sheet.rows[number] = row
    return sheet


def _record_header_fields(sheet: Sheet, cells: list[str]) -> None:
    columns = sheet.layout.columns
    for name in cells:
        if match := LEGACY_WORK_HEADER_PATTERN.fullmatch(name):
            columns.append("work")
            sheet.legacy_version = int(match["version"])
        elif match := TOKEN_HEADER_PATTERN.fullmatch(name):
            columns.append(TOKEN_COLUMN)
            sheet.revision = match["revision"] or ""
            sheet.marker = match["marker"] or ""
        else:
            columns.append(name.lower() if name.lower() in COLUMNS else name)
    for name in REQUIRED_COLUMNS:
        if name not in columns:
            raise UserError(f"{sheet.path} has no column {name!r}. Restore that column.")


def _lacks_final_newline(path: Path) -> bool:
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    if is_workbook or not path.is_file():
        return False
    return not path.read_bytes().endswith((b"\n", b"\r"))


def _read_with_last_cell_closed(path: Path) -> tuple[RowsByNumber, str] | None:
    """Read a file that ends inside a quoted cell or a UTF-8 sequence; None for another fault."""
    with tempfile.TemporaryDirectory() as directory:
        repaired_path = Path(directory, path.name)
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(path.read_bytes())
            closing_quote = '"' if text.count('"') % 2 else ""
            # The added character keeps a last row that is otherwise empty from being dropped.
            repaired_path.write_bytes(f"{text}?{closing_quote}".encode())
            return read_spreadsheet(repaired_path)
        except UnicodeDecodeError, UserError:
            return None


def _may_be_truncated(columns: list[str], cells: list[str], state: GradingState) -> bool:
    """Judge a last row without a newline, which editors and some spreadsheets also write."""
    if len(cells) > len(columns):
        return False
    row = dict(zip(columns, cells, strict=False))
    is_generated = TOKEN_COLUMN in columns and (row.get("out_of") or row.get("work"))
    if is_generated and not row.get(TOKEN_COLUMN):
        return True  # without its token, the row would lose its basis and what it replaces
    last_column = columns[len(cells) - 1]
    last_cell = cells[-1]
    if len(cells) < len(columns):
        # A row that is typed by hand ends at `file`.
        if last_column != "file" or not set(REQUIRED_COLUMNS) <= set(columns[: len(cells)]):
            return True
        filenames = {submission.filename for submission in state.submissions.values()}
        return bool(last_cell) and last_cell not in filenames
    if last_column == TOKEN_COLUMN:
        return bool(last_cell) and RowToken.parse(last_cell) is None
    return last_column in ("mark", "student")
