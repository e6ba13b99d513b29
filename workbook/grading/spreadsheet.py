"""Read and write CSV files that a spreadsheet opens and saves, without formula injection."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from helpers.datasets import Question
from helpers.datasets.layout import RowsByNumber
from helpers.datasets.reader import read_rows
from workbook.errors import UserError

type CellValue = str | float | None

BYTE_ORDER_MARK = "\ufeff"  # makes Excel decode the file as UTF-8
_FORMULA_PREFIXES = ("=", "+", "-", "@")
_FORMULA_ESCAPE_PATTERN = re.compile(r"^'(?=[-=+@])")


class NumericString(str):
    """A number that this program formatted, so its minus sign needs no escaping."""


def format_cell(value: CellValue) -> str:
    """Format a value, escaping text that a spreadsheet would evaluate as a formula.

    >>> format_cell("=1+1"), format_cell(2.0), format_cell(None)
    ("'=1+1", '2', '')
    """
    if value is None:
        return ""
    if not isinstance(value, str):
        return f"{value:g}"
    if value.lstrip().startswith(_FORMULA_PREFIXES) and not isinstance(value, NumericString):
        return "'" + value
    return value


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `format_cell` puts before a formula."""
    return _FORMULA_ESCAPE_PATTERN.sub("", cell)


def format_csv(rows: Iterable[Iterable[CellValue]], separator: str = ",") -> str:
    output = io.StringIO()
    default_writer = csv.writer(output, delimiter=separator)
    quoting_writer = csv.writer(output, delimiter=separator, quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [format_cell(value) for value in row]
        # A spreadsheet that splits at semicolons or tabs could start a formula inside a cell.
        has_other_separator = any(";" in cell or "\t" in cell for cell in cells)
        writer = quoting_writer if has_other_separator else default_writer
        writer.writerow(cells)
    return output.getvalue()


def read_spreadsheet(path: Path) -> tuple[RowsByNumber, str]:
    """Return the rows of text cells by line number, and the file's separator."""
    try:
        rows, separator = read_rows(path)
    except Question as error:
        # The reader's hint is about function arguments, which a command does not have.
        hint = 'Open it in a spreadsheet, and save the one sheet as "CSV UTF-8".'
        message = f"{path} cannot be read. {error.cause} {hint}" if path.exists() else error.cause
        raise UserError(message) from error
    unescaped_rows = {
        line_number: [unescape_formula(cell) for cell in row] for line_number, row in rows.items()
    }
    return unescaped_rows, separator or ","
