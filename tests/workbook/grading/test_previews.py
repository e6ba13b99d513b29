"""Previews of submitted files, and the images in written answers."""

import base64
import json

import pytest

from workbook.grading.marking.previews import (
    MAX_CELL_COUNT,
    MAX_OUTPUT_LENGTH,
    MAX_TABLE_ROWS,
    BlockKind,
    build_preview,
    load_answer_attachments,
)
from workbook.grading.submissions import SubmittedFile
from workbook.untrusted_markdown import render_untrusted_markdown

PNG = b"\x89PNG\r\n\x1a\n"
SVG = b"<svg onload='alert(1)'/>"


def encode_base64(content):
    return base64.b64encode(content).decode()


def create_markdown_cell(source, image):
    attachments = {"my plot.png": {"image/png": encode_base64(image)}}
    return {"cell_type": "markdown", "source": source, "attachments": attachments}


def preview_content(content, filename="a.ipynb"):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return build_preview(SubmittedFile(filename, len(content), lambda: content))


def test_answer_shows_attachment_of_its_own_cell(tmp_path):
    image_line = "![plot](attachment:my%20plot.png)"
    answer = f"See:\n{image_line}"
    cells = [create_markdown_cell(answer, PNG + b"1"), create_markdown_cell(image_line, PNG + b"2")]
    path = tmp_path / "a.ipynb"
    path.write_text(json.dumps({"cells": cells}))
    html = render_untrusted_markdown(answer, load_answer_attachments(path, answer))
    assert f'<img src="data:image/png;base64,{encode_base64(PNG + b"1")}" alt="plot"' in html


@pytest.mark.parametrize(
    "url", ["attachment:a", "attachment:b", "a.png", f"data:image/png;base64,{encode_base64(SVG)}"]
)
def test_only_embedded_raster_images_are_shown(url):
    assert "<img" not in render_untrusted_markdown(f"![a]({url})", {"a": SVG})


def test_image_description_is_escaped():
    html = render_untrusted_markdown('![" onload="x](attachment:a)', {"a": PNG})
    assert 'alt="&#34; onload=&#34;x"' in html


def test_outputs_are_raster_images_or_plain_text():
    outputs = [
        {"data": {"image/png": encode_base64(PNG), "text/plain": "<Figure>"}},
        {"data": {"text/html": "<script></script>", "text/plain": ["a", "b"]}},
        {"data": {"image/svg+xml": SVG.decode(), "text/plain": "<Figure>"}},
        {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m"]},
    ]
    blocks = preview_content({"cells": [{"source": "x", "outputs": outputs}]})
    assert [block.kind for block in blocks] == ["code", "image", "output", "notice", "traceback"]
    assert blocks[2].content == "ab"
    assert blocks[4].content == "KeyError"


def test_large_notebook_is_truncated():
    output = {"output_type": "stream", "text": "x" * 10 * MAX_OUTPUT_LENGTH + "end"}
    cells = [{"outputs": [output]}] + [{"source": "x"}] * (MAX_CELL_COUNT + 4)
    blocks = preview_content({"cells": cells})
    assert len(blocks[0].content) < MAX_OUTPUT_LENGTH + 100
    assert blocks[0].content.endswith("end")
    assert blocks[-1].content == "5 more cells are not shown."


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"cells": [',
        b"\xff\0",
        pytest.param(b"[" * 100_000, id="deeply nested"),
        [],
        {"cells": 3},
        {"cells": [None, {"source": 1, "outputs": [2, {"data": {"image/png": "é"}}]}]},
    ],
)
def test_damaged_notebook_gets_notice(content):
    assert preview_content(content)[0].kind is BlockKind.NOTICE


def test_csv_preview_has_first_rows():
    table, notice = preview_content(b"a;b\n" * 500, "a.csv")
    assert table.rows == [["a", "b"]] * MAX_TABLE_ROWS
    assert notice.kind is BlockKind.NOTICE


@pytest.mark.parametrize(
    ("content", "expected"), [(PNG, "image"), (SVG, "output"), (b"%PDF-1.7", "notice")]
)
def test_preview_depends_on_content(content, expected):
    assert [block.kind for block in preview_content(content, "a.png")] == [expected]
