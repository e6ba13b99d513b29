import html
import re
from urllib.parse import unquote

import numpy as np
import pytest
from jupyterlab_driver import open_chromium_page
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from helpers.checking import get_exercise_name, strip_scaffolding
from helpers.exercises import AnyOf, Function, load_lab_exercises
from helpers.problems import PROBLEMS, load_families
from workbook.cli import main
from workbook.editions.transform import is_instructor_note, is_live_only
from workbook.errors import UserError
from workbook.files import list_lesson_paths, read_notebook
from workbook.website.formulas import render_latex_as_mathml
from workbook.website.lesson import create_fixed_seed_practice_rng, render_student_page_blocks
from workbook.website.markup import SNAPSHOT_CAPTION, MarkdownRenderer
from workbook.website.sheet import format_answer, render_instructor_sheet_blocks

parametrize_lessons = pytest.mark.parametrize(
    "lesson", list_lesson_paths(), ids=lambda path: path.stem
)
NOTE_METADATA = {"slideshow": {"slide_type": "notes"}}


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site é")
    assert main(["export", str(directory)]) == 0
    return directory


@pytest.fixture(scope="module")
def phone_page():
    with open_chromium_page(390, 800) as page:
        yield page


@pytest.fixture
def export_lessons_by_index(monkeypatch, tmp_path):
    def export(*lesson_indices):
        monkeypatch.setattr(
            "workbook.website.export.list_lesson_paths",
            lambda: [list_lesson_paths()[index] for index in lesson_indices],
        )
        return main(["export", str(tmp_path)])

    return export


def read_html_body(site_directory, subdirectory, lesson):
    return (
        (site_directory / subdirectory / f"{lesson.stem}.html")
        .read_text(encoding="utf-8")
        .partition("<body>")[2]
    )


def strip_tags(page):
    return html.unescape(re.sub(r"<[^>]+>", "", page))


def open_lesson_page(phone_page, site_directory, lesson):
    phone_page.goto((site_directory / "lessons" / f"{lesson.stem}.html").as_uri())
    phone_page.evaluate("document.fonts.ready")


def find_dead_links(directory):
    pages = {
        path.resolve(): path.read_text(encoding="utf-8") for path in directory.glob("*/*.html")
    }
    dead_links = []
    for path, page in pages.items():
        for link in re.findall(r'href="(?!https?://)([^"]*)"', page):
            name, _, anchor = unquote(html.unescape(link)).partition("#")
            target = pages.get((path.parent / (name or path.name)).resolve(), "")
            anchors = map(html.unescape, re.findall(r' id="([^"]*)"', target))
            if not target or anchor not in ("", *anchors):
                dead_links.append((path.name, link))
    return dead_links


@parametrize_lessons
def test_page_has_figures_and_no_kernel_dependent_content(site_directory, lesson):
    page = read_html_body(site_directory, "lessons", lesson)
    for cell in read_notebook(lesson).cells:
        if not is_live_only(cell) and "lab." not in cell.source:
            for data in (output.get("data", {}) for output in cell.get("outputs", [])):
                assert data.get("image/png", "")[:2000] in page, cell.id
    assert not re.search(r'<script|src="http', page)
    assert not re.search(r"\\(frac|sum|sqrt|text)|\$\$", strip_tags(page))
    code = strip_tags("".join(re.findall(r"(?s)<pre.*?</pre>", page)))
    assert not re.search(r"\blab\.|Lab\b|SOLUTION|in place of the dots", code)
    assert "Your progress" not in page
    assert "bring it to life" not in page
    assert page.count(SNAPSHOT_CAPTION) == len(re.findall(r"explorers\.\w+\.\w+\(", code))


@parametrize_lessons
def test_only_instructor_sheet_has_notes_and_answers(site_directory, lesson):
    page, sheet = (
        read_html_body(site_directory, "lessons", lesson),
        read_html_body(site_directory, "instructor", lesson),
    )
    cells, exercises = read_notebook(lesson).cells, load_lab_exercises(lesson.stem)
    blocks = re.findall(r'(?s)<section class="exercise">(.*?)</section>', sheet)
    for cell, block in zip(filter(get_exercise_name, cells), blocks, strict=True):
        exercise, solution = exercises[get_exercise_name(cell)], strip_scaffolding(cell.source)
        assert strip_tags(block).startswith("Exercise")
        assert solution not in strip_tags(page)
        if isinstance(exercise, Function):
            assert solution in strip_tags(block)
        else:
            assert "<pre" not in block.partition("Answer:")[2]
            assert "Answer:" in block
    for note in filter(is_instructor_note, cells):
        opening = strip_tags(
            MarkdownRenderer().render_markdown(note.source.removeprefix("**Answer:**"))
        ).strip()[:120]
        assert opening in strip_tags(sheet), note.id
    assert "Timing" in sheet
    assert "Timing" not in page


@parametrize_lessons
def test_sheet_has_break_and_answers_every_predict_prompt(site_directory, lesson):
    sheet = read_html_body(site_directory, "instructor", lesson)
    source = "\n".join(
        cell.source for cell in read_notebook(lesson).cells if not is_instructor_note(cell)
    )
    blocks = re.findall(r'(?s)<section class="predict">(.*?)</section>', sheet)
    assert len(blocks) == len(re.findall(r"(?m)(?<!- )\*\*Predict\b", source))
    assert [text for text in map(strip_tags, blocks) if not re.search(r"Answer: \S", text)] == []
    assert sheet.count('class="break"') == ("two sittings of 75" in source)


@pytest.mark.parametrize(
    ("following_cells", "answer"),
    [
        ([new_markdown_cell("Three.\n\nMore.")], "Answer: Three."),
        (
            [new_markdown_cell("Aside.", metadata=NOTE_METADATA), new_markdown_cell("3.")],
            "Answer: 3.",
        ),
        ([new_markdown_cell("**Answer:** 3.", metadata=NOTE_METADATA)], "Answer: 3."),
        ([new_markdown_cell("## Next\n\nThree.")], ""),
        ([], ""),
    ],
)
def test_predict_answer_comes_from_next_text_cell_or_note(following_cells, answer):
    code_cell = new_code_cell("print(n)", outputs=[new_output("stream", text="n = 3\n")])
    cells = [new_markdown_cell("Before.\n\n**Predict:** how many?"), code_cell, *following_cells]
    block = next(
        filter(
            None,
            render_instructor_sheet_blocks(new_notebook(cells=cells), "none", MarkdownRenderer()),
        )
    )
    assert strip_tags(block).split() == f"Predict: how many? {answer} n = 3".split()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ((4 / 7 + 10 / 13) / 2, "0.670"),
        ([13.0, np.float64(-0.1) * 3, 0.0625], "[13, −0.3, 0.0625]"),
        ([[5, 2], [1, 2]], "[[5, 2], [1, 2]]"),
        (0.00123456, "0.00123"),
        (AnyOf("apple", "pear"), "apple or pear"),
    ],
)
def test_format_answer(value, text):
    assert format_answer(value) == text


def test_sheet_shows_evaluated_answer(site_directory):
    assert "Answer: 0.670" in strip_tags(
        read_html_body(site_directory, "instructor", list_lesson_paths()[3])
    )


@parametrize_lessons
def test_page_has_one_problem_per_family_with_collapsed_solution(site_directory, lesson):
    families = load_families(lesson.stem) if (PROBLEMS / f"{lesson.stem}.py").exists() else []
    details_elements = re.findall(
        r"(?s)<details>.*?</details>", read_html_body(site_directory, "lessons", lesson)
    )
    for family, details in zip(families, details_elements, strict=True):
        problem = family.draw(create_fixed_seed_practice_rng(family.name))
        assert f"Answer: {problem.format_answer(problem.right)}" in strip_tags(details)


def test_live_only_cell_is_omitted():
    cells = [
        new_markdown_cell("Read."),
        new_markdown_cell("Drag.", metadata={"tags": ["live-only"]}),
    ]
    assert render_student_page_blocks(new_notebook(cells=cells), "none", MarkdownRenderer()) == [
        "<p>Read.</p>\n"
    ]


def test_invalid_formula_is_quoted_in_error():
    with pytest.raises(UserError, match=r"\\fracc"):
        render_latex_as_mathml(r"\fracc{1}{2}", is_block=True)


def test_site_has_no_dead_links(site_directory):
    assert find_dead_links(site_directory) == []


def test_export_deletes_removed_lesson_and_keeps_unmanaged_files(export_lessons_by_index, tmp_path):
    assert export_lessons_by_index(0, 1) == 0
    (tmp_path / "lessons" / "syllabus.html").write_text("mine")
    assert export_lessons_by_index(0) == 0
    assert not list(tmp_path.glob("*/01*"))
    assert find_dead_links(tmp_path) == []
    assert (tmp_path / "lessons" / "syllabus.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lessons/index.html", "index.html was not written by"),
        ("instructor/02_knn.html", "older export"),
    ],
)
def test_export_refuses_to_overwrite_unmanaged_file(
    export_lessons_by_index, tmp_path, capsys, name, message
):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("mine")
    assert export_lessons_by_index(0) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@parametrize_lessons
def test_lesson_fits_phone_viewport_without_clipping_formulas(phone_page, site_directory, lesson):
    open_lesson_page(phone_page, site_directory, lesson)
    phone_page.evaluate(
        "document.querySelectorAll('details').forEach(details => details.open = true)"
    )
    assert phone_page.evaluate("document.documentElement.scrollWidth") <= 390
    find_clipped_formulas = """[...document.querySelectorAll('math')].filter(math => {
        const box = (math.closest('.formula') ?? document.body).getBoundingClientRect();
        const symbols = [...math.querySelectorAll('mi, mn, mo, mtext')];
        return !math.closest('table') && symbols.some(symbol => {
            const bounds = symbol.getBoundingClientRect();
            return bounds.left < box.left - 1 || bounds.right > box.right + 1
                || bounds.top < box.top - 1 || bounds.bottom > box.bottom + 1;
        });
    }).map(math => math.textContent)"""
    assert phone_page.evaluate(find_clipped_formulas) == []


def test_brackets_have_equal_size_in_embedded_font(phone_page, site_directory):
    open_lesson_page(phone_page, site_directory, list_lesson_paths()[2])
    assert phone_page.evaluate("[...document.fonts].map(font => font.status)") == ["loaded"]
    opening, closing = (
        element.bounding_box() for element in phone_page.locator("mo[minsize]").all()[:2]
    )
    assert (closing["y"], closing["height"]) == pytest.approx(
        (opening["y"], opening["height"]), abs=1
    )


def test_navigation_links_work_at_bottom_of_page(phone_page, site_directory):
    open_lesson_page(phone_page, site_directory, list_lesson_paths()[2])
    phone_page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert all(0 <= link.bounding_box()["y"] < 50 for link in phone_page.locator("header a").all())
    phone_page.click("header >> text=Contents")
    phone_page.click("#contents >> text=Recap")
    assert 40 < phone_page.locator("h2#Recap").bounding_box()["y"] < 400
    phone_page.click("[rel=next]")
    phone_page.wait_for_url(f"**/{list_lesson_paths()[3].stem}.html")


def test_enlarging_figure_does_not_widen_page(phone_page, site_directory):
    open_lesson_page(phone_page, site_directory, list_lesson_paths()[2])
    figure = phone_page.locator("img").first
    figure.click()
    assert figure.bounding_box()["width"] == int(figure.get_attribute("width")) > 390
    assert phone_page.evaluate("document.documentElement.scrollWidth") <= 390
