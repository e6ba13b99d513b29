"""The lessons as HTML pages that need no network, and a sheet for the instructor on each."""

import base64
from functools import partial
from pathlib import Path

from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from workbook.editions.transform import remove_dead_links
from workbook.errors import UserError
from workbook.files import list_lesson_paths, read_notebook, sync_managed_files
from workbook.rendering import render_template
from workbook.website.lesson import render_student_page_blocks
from workbook.website.markup import MarkdownRenderer, add_scroll_containers_and_enlarge_controls
from workbook.website.sheet import render_instructor_sheet_blocks

_MANIFEST_NAME = ".exported"
_FONT_DIRECTORY = Path(__file__).parent / "font"


def export_website(output_directory: Path) -> None:
    lessons_directory = output_directory / "lessons"
    sheets_directory = output_directory / "instructor"
    has_manifest = (output_directory / _MANIFEST_NAME).exists()
    if not has_manifest and any(sheets_directory.glob("[0-9]*.html")):
        raise UserError(
            f"{output_directory} seems to hold an older export, which kept no list of its files. "
            f"Move out your own files, delete {lessons_directory} and {sheets_directory}, and "
            "export again."
        )
    sync_managed_files(output_directory, _render_website_files(list_lesson_paths()), _MANIFEST_NAME)
    print(f"Publish {lessons_directory}. Keep {sheets_directory}, which has the answers.")


def _render_website_files(lesson_paths: list[Path]) -> dict[str, str]:
    """Return the text of each file of the website, by relative path."""
    notebooks = {path.stem: read_notebook(path) for path in lesson_paths}
    for notebook in notebooks.values():
        remove_dead_links(notebook, lesson_paths)
    render_page = partial(
        render_template,
        titles={lesson_name: _get_title(notebook) for lesson_name, notebook in notebooks.items()},
        syntax_css=HtmlFormatter().get_style_defs(".highlight"),
        # Each page embeds the font, so that it can be uploaded or mailed alone.
        font_base64=base64.b64encode((_FONT_DIRECTORY / "STIXTwoMath.woff2").read_bytes()).decode(),
    )
    files = {
        "lessons/index.html": render_page("index.html"),
        "lessons/font-license.txt": (_FONT_DIRECTORY / "OFL.txt").read_text(encoding="utf-8"),
    }
    for lesson_name, notebook in notebooks.items():
        renderer = MarkdownRenderer()
        lesson_blocks = render_student_page_blocks(notebook, lesson_name, renderer)
        lesson_page = render_page(
            "lesson.html", lesson_name=lesson_name, blocks=lesson_blocks, headings=renderer.headings
        )
        files[f"lessons/{lesson_name}.html"] = add_scroll_containers_and_enlarge_controls(
            lesson_page
        )

        sheet_blocks = render_instructor_sheet_blocks(notebook, lesson_name, MarkdownRenderer())
        sheet_page = render_page("sheet.html", lesson_name=lesson_name, blocks=sheet_blocks)
        files[f"instructor/{lesson_name}.html"] = add_scroll_containers_and_enlarge_controls(
            sheet_page
        )
    return files


def _get_title(notebook: NotebookNode) -> str:
    return notebook.cells[0].source.partition("\n")[0].removeprefix("# ")
