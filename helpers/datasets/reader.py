"""Read CSV, TSV and xlsx files. Ambiguous input raises `Question`, and is never guessed."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from helpers.datasets.decimal_separators import DecimalOption, StoredNumber, convert_column_types
from helpers.datasets.errors import Question
from helpers.datasets.layout import (
    RowsByNumber,
    build_text_table,
    drop_survey_headers,
    reject_extra_header_rows,
    reject_footer_row,
)
from helpers.datasets.number_parsing import is_numeric_string

MAX_BYTES = 100_000_000  # for a workbook, once unpacked
SEPARATORS = ("\t", ";", ",", "|")


def read_table(
    path: str | Path,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: DecimalOption = None,
    header_row: int | None = None,
    first_row: int | None = None,
    last_row: int | None = None,
    sheet: str | None = None,
    as_text: bool = False,
) -> pd.DataFrame:
    """A CSV, TSV or xlsx file as a DataFrame. Pass an option only when a message asks for it.

    Rows are numbered as a spreadsheet numbers them, from 1; `header_row=0` means that there is no
    header. With `as_text`, every cell stays a string and the index holds those row numbers.
    """
    rows, used_separator = read_rows(path, encoding, separator, sheet)
    if used_separator and not separator:
        _reject_space_separated_rows(rows)
    if last_row is not None:
        rows = {number: row for number, row in rows.items() if number <= last_row}
    table = build_text_table(rows, header_row, allow_short_rows=as_text).loc[first_row:]
    if as_text:
        return table
    if first_row is None:
        table = drop_survey_headers(table)
    if table.empty:
        raise Question(
            "The file has a header but no rows under it.", "Check that it was saved completely."
        )
    if first_row is None:
        reject_extra_header_rows(table)
    if last_row is None:
        reject_footer_row(table)
    return convert_column_types(table, decimal, used_separator).reset_index(drop=True)


class RowsAndSeparator(NamedTuple):
    rows: RowsByNumber
    column_separator: str | None  # None for a workbook


def read_rows(
    path: str | Path,
    encoding: str = "utf-8",
    separator: str | None = None,
    sheet: str | None = None,
) -> RowsAndSeparator:
    """Return a file's cells as text, and its column separator (None for a workbook)."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise Question(f"There is no file at {path.resolve()}.", "Check its name and directory.")
    _require_within_size_limit(path, path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".zip", ".gz", ".json", ".parquet"):
        raise Question(
            f"{path.name} is not CSV, TSV or xlsx.", "Save or unpack it as one of those."
        )
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return RowsAndSeparator(_read_xlsx_rows(path, sheet), None)
    return _read_delimited_rows(path, encoding, separator)


def _require_within_size_limit(path: Path, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise Question(
            f"{path.name} holds {byte_count / 1e6:,.0f} MB, "
            f"and the limit is {MAX_BYTES / 1e6:,.0f} MB.",
            "Save a sample of its rows.",
        )


def _read_xlsx_rows(path: Path, sheet: str | None) -> RowsByNumber:
    damaged_error = Question(
        f"{path.name} is damaged, locked or not a workbook.", "Save it again as xlsx."
    )
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile:
        raise damaged_error from None
    _require_within_size_limit(path, sum(member.file_size for member in members))
    if not any(member.filename.lower().endswith("workbook.xml") for member in members):
        raise Question(
            f"{path.name} is a zip archive that contains no Excel workbook.",
            "Unpack it, or save the table again as xlsx.",
        )
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    # A member is missing, corrupt or not valid XML (ParseError is a SyntaxError).
    except (KeyError, OSError, SyntaxError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged_error from error
    sheet_names = [name for name, cells in sheets.items() if not cells.empty]
    if not sheet_names:
        return {}
    if (sheet is None and len(sheet_names) > 1) or (sheet is not None and sheet not in sheet_names):
        choices = " or ".join(f"sheet={name!r}" for name in sheet_names)
        raise Question(f"{path.name} has the sheets {sheet_names}.", f"Pass {choices}.")
    cells = sheets[sheet or sheet_names[0]].fillna("").to_numpy()
    rows = ([_convert_cell_to_text(cell) for cell in row] for row in cells)
    return {row_number: row for row_number, row in enumerate(rows, start=1) if any(row)}


def _convert_cell_to_text(cell: object) -> str:
    is_number = isinstance(cell, int | float) and not isinstance(cell, bool)
    return StoredNumber(cell) if is_number else str(cell).strip()


def _read_delimited_rows(path: Path, encoding: str, separator: str | None) -> RowsAndSeparator:
    try:
        text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise Question(f"There is no encoding {encoding!r}.", 'Try "utf-8" or "cp1252".') from None
    if "\0" in text:
        raise Question(
            f"{path.name} is not {encoding} text.",
            'Save it as "CSV UTF-8", or name its encoding: '
            'encoding="cp1252" for Excel on Western Windows, encoding="utf-16" for "Unicode Text".',
        )
    if directive := re.match(r"sep=(.)\n", text):  # a first line meant for Excel
        separator = separator or directive[1]
        text = text[directive.end() - 1 :]  # keeps the newline, and so the row numbers
    separator = separator or _detect_column_separator(text)
    if len(separator) != 1:
        raise Question(f"{separator!r} is not one character.", 'Pass one, as in separator=";".')
    rows, row_number = {}, 0
    try:
        # An unclosed quote consumes the rest of the file, including this sentinel.
        for row_number, row in enumerate(_parse_csv(text + "\n\0", separator), start=1):
            if any(cells := [cell.strip() for cell in row]):
                rows[row_number] = cells
    except csv.Error as error:
        raise Question(
            f"Row {row_number + 1} cannot be read ({error}).", "Check its quotes."
        ) from None
    if rows.pop(row_number) != ["\0"]:
        raise Question(
            f"Row {row_number} opens a quote that is never closed.", "Fix it in the file."
        )
    return RowsAndSeparator(rows, separator)


def _parse_csv(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _detect_column_separator(text: str) -> str:
    """Return the character that splits the most rows into the same number of cells."""
    consistent_rows = {}
    for candidate in SEPARATORS:
        sample = islice(_parse_csv(text[:100_000], candidate), 200)
        widths = Counter(len(row) for row in sample if row)
        # The most frequent width, and the larger of two equally frequent ones.
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        consistent_rows[candidate] = count if width > 1 else 0
    max_count = max(consistent_rows.values())
    best = [candidate for candidate in SEPARATORS if consistent_rows[candidate] == max_count]
    if not max_count:
        return ","
    if len(best) > 1 and best[0] != "\t":
        choices = " or ".join(f"separator={candidate!r}" for candidate in best)
        raise Question("It is unclear what separates the columns.", f"Pass {choices}.")
    return best[0]


def _reject_space_separated_rows(rows: RowsByNumber) -> None:
    """Raise `Question` if spaces could separate either columns or the words of one column."""
    sample = list(islice(rows.values(), 200))
    split_rows = [words for row in sample if len(row) == 1 and len(words := row[0].split()) > 1]
    same_width = len({len(words) for words in split_rows}) == 1
    if len(split_rows) <= len(sample) / 2:
        return
    if same_width or any(map(is_numeric_string, split_rows[-1])):
        raise Question(
            "Spaces may be what separates the columns.",
            'Pass separator=" " if they are, or separator="," if there is only one column.',
        )
