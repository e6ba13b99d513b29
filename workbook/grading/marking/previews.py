"""Convert submitted files to inert previews. Any part of a notebook may be malformed."""

import codecs
import csv
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from workbook.grading.file_index import list_companion_files, open_stored_file
from workbook.grading.models import Submission
from workbook.grading.state import GradingState
from workbook.grading.submissions import (
    SubmittedFile,
    UnreadableFileError,
    is_notebook_filename,
    is_zip_filename,
    read_notebook_content,
)
from workbook.untrusted_markdown import (
    decode_base64,
    render_raster_image,
    render_untrusted_markdown,
)

MAX_SOURCE_LENGTH = 20_000
MAX_OUTPUT_LENGTH = 5_000
MAX_TEXT_FILE_BYTES = 100_000
MAX_CELL_COUNT = 1_000
MAX_OUTPUTS_PER_CELL = 50
MAX_PREVIEW_LENGTH = 30_000_000  # of all blocks, with their embedded images
MAX_TABLE_ROWS = 100
MAX_TABLE_COLUMNS = 40

_RASTER_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

type JsonObject = dict[str, Any]


class BlockKind(StrEnum):
    """The values are CSS classes."""

    CODE = "code"
    OUTPUT = "output"
    ERROR = "traceback"
    MARKDOWN = "markdown"
    IMAGE = "image"
    TABLE = "table"
    NOTICE = "notice"  # from the grader, about something that is not shown


@dataclass(frozen=True)
class PreviewBlock:
    kind: BlockKind
    content: str = ""  # `Markup` for MARKDOWN and IMAGE, otherwise plain text
    rows: list[list[str]] = field(default_factory=list)  # for TABLE


def list_submitted_files(
    grades_directory: Path, state: GradingState, submission: Submission
) -> list[SubmittedFile]:
    """Return the notebook, the files beside it, and the zip that held them, if there is one."""
    stored_file = open_stored_file(grades_directory, submission)
    companions = list_companion_files(grades_directory, state, submission)
    if is_zip_filename(submission.filename):
        with suppress(UnreadableFileError):
            content = read_notebook_content(stored_file)
            name = PurePosixPath(submission.filename).with_suffix(".ipynb").name
            return [SubmittedFile(name, len(content), lambda: content), *companions, stored_file]
    return [stored_file, *companions]


def build_preview(file: SubmittedFile) -> list[PreviewBlock]:
    filename = file.name
    try:
        content = file.read()
    except UnreadableFileError as error:
        return [_create_notice(str(error))]
    if is_notebook_filename(filename):
        if cells := _parse_cells(content):
            return _preview_notebook(cells)
        return [_create_notice("It has no readable notebook cells."), *_preview_text(content)]
    if image := render_raster_image(content, filename):
        return [PreviewBlock(BlockKind.IMAGE, image)]
    if filename.lower().endswith((".csv", ".tsv")):
        return _preview_table(content)
    return _preview_text(content)


def load_answer_attachments(notebook_path: Path, answer: str) -> dict[str, bytes]:
    """Return the attachments of the cells that `answer` came from, for rendering it."""
    if "attachment:" not in answer:
        return {}
    try:
        size = notebook_path.stat().st_size
        file = SubmittedFile(notebook_path.name, size, notebook_path.read_bytes)
        cells = _parse_cells(read_notebook_content(file))
    except OSError, UnreadableFileError:
        return {}
    answer_lines = {line.strip() for line in answer.splitlines() if line.strip()}

    def count_shared_lines(cell: JsonObject) -> int:
        source_lines = _join_text(cell.get("source")).splitlines()
        return len(answer_lines.intersection(line.strip() for line in source_lines))

    # Attachment names are unique only within a cell, so the closest cell is applied last.
    attachments: dict[str, bytes] = {}
    for cell in sorted(filter(count_shared_lines, cells), key=count_shared_lines):
        attachments |= _decode_attachments(cell)
    return attachments


def _parse_cells(content: bytes) -> list[JsonObject]:
    try:
        document = json.loads(content)
    except ValueError, RecursionError:
        return []
    return _select_objects(_coerce_object(document).get("cells"))


def _preview_notebook(cells: list[JsonObject]) -> list[PreviewBlock]:
    blocks: list[PreviewBlock] = []
    total_length = 0
    for index, cell in enumerate(cells):
        if index >= MAX_CELL_COUNT or total_length > MAX_PREVIEW_LENGTH:
            blocks.append(_create_notice(f"{len(cells) - index:,} more cells are not shown."))
            break
        cell_blocks = _preview_cell(cell)
        total_length += sum(len(block.content) for block in cell_blocks)
        blocks += cell_blocks
    return blocks


def _preview_cell(cell: JsonObject) -> list[PreviewBlock]:
    source = _join_text(cell.get("source"))
    if cell.get("cell_type") == "markdown":
        return [_render_markdown(source, _decode_attachments(cell))]
    blocks = [PreviewBlock(BlockKind.CODE, _truncate_text(source, MAX_SOURCE_LENGTH))]
    outputs = _select_objects(cell.get("outputs"))
    blocks += map(_preview_output, outputs[:MAX_OUTPUTS_PER_CELL])
    if len(outputs) > MAX_OUTPUTS_PER_CELL:
        omitted_count = len(outputs) - MAX_OUTPUTS_PER_CELL
        blocks.append(_create_notice(f"{omitted_count:,} more outputs are not shown."))
    return [block for block in blocks if block.content.strip()]


def _preview_output(output: JsonObject) -> PreviewBlock:
    if output.get("output_type") == "stream":
        return _create_output_block(BlockKind.OUTPUT, _join_text(output.get("text")))
    if output.get("output_type") == "error":
        summary = f"{_join_text(output.get('ename'))}: {_join_text(output.get('evalue'))}"
        traceback = _join_text(output.get("traceback"), separator="\n")
        return _create_output_block(BlockKind.ERROR, traceback or summary)
    bundle = _coerce_object(output.get("data"))
    if image := render_raster_image(_decode_raster_image(bundle), "A stored figure"):
        return PreviewBlock(BlockKind.IMAGE, image)
    if "text/markdown" in bundle:
        return _render_markdown(_join_text(bundle["text/markdown"]), {})
    has_image = any(media_type.startswith("image/") for media_type in bundle)
    if "text/plain" in bundle and not has_image:
        return _create_output_block(BlockKind.OUTPUT, _join_text(bundle["text/plain"]))
    media_types = ", ".join(bundle)[:200] or "no data"
    return _create_notice(f"An output ({media_types}) cannot be shown here.")


def _preview_table(content: bytes) -> list[PreviewBlock]:
    text = _decode_text(content)
    if not text:
        return _preview_text(content)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        rows = list(islice(reader, MAX_TABLE_ROWS + 1))
    except csv.Error:
        return _preview_text(content)
    visible_rows = [row[:MAX_TABLE_COLUMNS] for row in rows[:MAX_TABLE_ROWS]]
    blocks = [PreviewBlock(BlockKind.TABLE, rows=visible_rows)]
    if visible_rows != rows or len(content) > MAX_TEXT_FILE_BYTES:
        blocks.append(_create_notice("Only the first rows and columns are shown."))
    return blocks


def _preview_text(content: bytes) -> list[PreviewBlock]:
    text = _decode_text(content)
    if text is None:
        return [_create_notice("There is no preview of this file. Download it to open it.")]
    if not text:
        return [_create_notice("The file is empty.")]
    blocks = [PreviewBlock(BlockKind.OUTPUT, text)]
    if len(content) > MAX_TEXT_FILE_BYTES:
        blocks.append(_create_notice(f"Only the first {MAX_TEXT_FILE_BYTES:,} bytes are shown."))
    return blocks


def _decode_text(content: bytes) -> str | None:
    """Decode the first MAX_TEXT_FILE_BYTES, or return None if `content` is binary."""
    prefix = content[:MAX_TEXT_FILE_BYTES]
    if prefix.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return prefix.decode("utf-16", errors="replace")
    if b"\0" in prefix or prefix.startswith(b"%PDF"):
        return None
    return prefix.decode("utf-8-sig", errors="replace")


def _render_markdown(source: str, attachments: dict[str, bytes]) -> PreviewBlock:
    html = render_untrusted_markdown(_truncate_text(source, MAX_SOURCE_LENGTH), attachments)
    return PreviewBlock(BlockKind.MARKDOWN, html)


def _create_output_block(kind: BlockKind, text: str) -> PreviewBlock:
    return PreviewBlock(kind, _truncate_text(_ANSI_ESCAPE.sub("", text), MAX_OUTPUT_LENGTH))


def _create_notice(message: str) -> PreviewBlock:
    return PreviewBlock(BlockKind.NOTICE, message)


def _truncate_text(text: str, max_length: int) -> str:
    """Keep both ends of a `text` that exceeds `max_length`, since results often come last."""
    if len(text) <= max_length:
        return text
    end_length = max_length // 2
    notice = f"[{len(text) - max_length:,} characters are not shown]"
    return f"{text[:end_length]}\n{notice}\n{text[-end_length:]}"


def _decode_attachments(cell: JsonObject) -> dict[str, bytes]:
    bundles = _coerce_object(cell.get("attachments"))
    return {name: _decode_raster_image(_coerce_object(bundle)) for name, bundle in bundles.items()}


def _decode_raster_image(bundle: JsonObject) -> bytes:
    """Return the first raster image in a MIME bundle, or b"" if it has none."""
    for media_type in _RASTER_MEDIA_TYPES:
        if media_type in bundle:
            return decode_base64(_join_text(bundle[media_type]))
    return b""


def _join_text(value: object, separator: str = "") -> str:
    """Return nbformat's multiline string, which is a string or a list of them, as a string."""
    if isinstance(value, list):
        return separator.join(line for line in value if isinstance(line, str))
    return value if isinstance(value, str) else ""


def _coerce_object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _select_objects(value: object) -> list[JsonObject]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
