"""Find a table among a file's rows: its header, and what lies above and below the data."""

import re
from collections import Counter
from itertools import islice

import pandas as pd

from helpers.datasets.errors import Question
from helpers.datasets.number_parsing import MISSING_MARKERS, is_numeric_string

RowsByNumber = dict[int, list[str]]  # the non-empty rows, by their 1-based number in the file
_TOTAL_PATTERN = re.compile(r"(?i)(grand |sub)?(totals?|sum|average|mean):?")
_MIN_ROWS_TO_INFER_HEADER = 10  # fewer do not show which values a column usually holds


def build_text_table(
    rows: RowsByNumber, header_row: int | None, *, allow_short_rows: bool
) -> pd.DataFrame:
    """Return the cells under the header as text, indexed by row number."""
    if not rows:
        raise Question("The file is empty.", "Check that it was saved completely.")
    header_number = _detect_header_row_number(rows) if header_row is None else header_row
    if header_number and header_number not in rows:
        raise Question(f"header_row={header_number}, but that row is empty.", "Rows count from 1.")
    header = rows[header_number] if header_number else [""] * len(next(iter(rows.values())))
    body = {number: row for number, row in rows.items() if number > header_number and row != header}
    min_cell_count = max(
        (index + 1 for index, name in enumerate(header) if name), default=len(header)
    )
    for row_number, row in body.items():
        if any(row[len(header) :]) or (len(row) < min_cell_count and not allow_short_rows):
            hint = "Fix it in the file"
            if row_number != next(iter(body)):
                hint = f"Fix that row, or pass last_row={row_number - 1} if the table ends above it"
            elif len(row) > len(header):
                hint = f"Fix that row, or pass header_row={row_number} if it is the header"
            raise Question(
                f"Row {row_number} has {len(row)} cells but the header has {min_cell_count}.",
                f"{hint}.",
            )
    cells = [(row + [""] * len(header))[: len(header)] for row in body.values()]
    table = pd.DataFrame(cells, index=list(body), columns=range(len(header)), dtype=object)
    used_columns = [index for index, name in enumerate(header) if name or any(table[index])]
    table = table[used_columns]
    names = [" ".join(header[index].split()) or f"column {index + 1}" for index in table.columns]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise Question(f"Two columns are called {duplicates[0]!r}.", "Rename one in the file.")
    return table.set_axis(names, axis=1)


def _detect_header_row_number(rows: RowsByNumber) -> int:
    """Return the number of the first row that is not a title, if it looks like a header."""
    sample = dict(islice(rows.items(), 100))
    filled_columns = {
        number: [index for index, cell in enumerate(row) if cell] for number, row in sample.items()
    }
    widths = Counter(indices[-1] - indices[0] + 1 for indices in filled_columns.values())
    table_width = widths.most_common(1)[0][0]
    first_column = min(indices[0] for indices in filled_columns.values())
    # A title ends in the left half of the table.
    header_number = next(
        number
        for number, indices in filled_columns.items()
        if table_width == 1 or indices[-1] - first_column >= max(1, table_width // 2)
    )
    header = sample[header_number]
    body_numbers = [number for number in sample if number > header_number]
    used_columns = sorted({index for number in body_numbers for index in filled_columns[number]})
    # pandas and R leave the first column unnamed when it holds row numbers.
    has_unnamed_column = any(not header[index] for index in used_columns[1:] if index < len(header))
    if any(is_numeric_string(name) for name in header):
        reason = "has numbers in it"
    elif has_unnamed_column or len(header) < table_width / 2:
        reason = "leaves a column unnamed"
    elif _header_resembles_data(header, [sample[number] for number in body_numbers]):
        reason = "looks like the rows under it"
    else:
        return header_number
    raise Question(
        f"Row {header_number} should be the header, but it {reason}.",
        f"Pass header_row={header_number} if it is, "
        "another row number if the header is there, or header_row=0 if there is none.",
    )


def _header_resembles_data(header: list[str], body: list[list[str]]) -> bool:
    """Return whether nothing distinguishes the text row `header` from the rows of `body`."""
    body = [row for row in body if row != header]
    columns = [
        (name, [row[index] for row in body if index < len(row)])
        for index, name in enumerate(header)
        if name.lower() not in MISSING_MARKERS
    ]
    if not body or any(_is_mostly_numeric(cells) for _, cells in columns):
        return False
    if len(body) < _MIN_ROWS_TO_INFER_HEADER:
        return True
    return any(name in cells[2:] for name, cells in columns)


def _is_mostly_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING_MARKERS]
    return sum(map(is_numeric_string, present)) > len(present) / 2


def drop_survey_headers(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of question text and import codes that Qualtrics writes under the header."""
    for index, row in enumerate(table.head(2).to_numpy()):
        if any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in row):
            return table.iloc[index + 1 :]
    return table


def reject_extra_header_rows(table: pd.DataFrame) -> None:
    """Raise `Question` if the first rows look like units or more of the header, and not data."""
    sample = table.head(50)
    columns = [sample[name].tolist() for name in sample]
    numeric_columns = [cells for cells in columns if _is_mostly_numeric(cells[1:])]
    categorical_columns = [cells for cells in columns if len(set(cells[3:])) < len(cells[3:]) / 4]

    def is_extra_header(index: int) -> bool:
        row = [cells[index] for cells in columns]
        if any(map(is_numeric_string, row)):
            return False
        if numeric_columns:
            if all(cell.lower() in MISSING_MARKERS for cell in row):
                return True
            return any(cells[index].lower() not in MISSING_MARKERS for cells in numeric_columns)
        if len(categorical_columns) <= 1:
            return False
        return all(cells[index] not in cells[index + 1 :] for cells in categorical_columns)

    extra_count = next((index for index in range(len(sample)) if not is_extra_header(index)), 0)
    if extra_count:
        first_row = sample.index[0]
        first_data_row = sample.index[extra_count]
        subject = f"Row {first_row}"
        if extra_count > 1:
            subject = f"Rows {first_row} to {first_data_row - 1}"
        raise Question(
            f"{subject} may hold units or more of the header, and not data.",
            f"Pass first_row={first_data_row} to start below, "
            f"or first_row={first_row} to keep every row.",
        )


def reject_footer_row(table: pd.DataFrame) -> None:
    """Raise `Question` if the last row looks like a total or a note, and not data."""
    *earlier_rows, last_row = table.tail(200).to_numpy().tolist()
    row_number = table.index[-1]
    filled_cells = [cell for cell in last_row if cell]
    label = filled_cells[0]
    if any(label in row for row in earlier_rows):
        return
    is_total = _TOTAL_PATTERN.fullmatch(label)
    is_note = len(last_row) > 2 and len(filled_cells) == 1 and not is_numeric_string(label)
    if is_total or is_note:
        raise Question(
            f"Row {row_number} ({label[:40]!r}) looks like a total or a note, not data.",
            f"Pass last_row={row_number - 1} to leave it out, or last_row={row_number} to keep it.",
        )
