"""Present in real JupyterLab. Set SLIDES to a directory to save a screenshot of each slide."""

import os
from pathlib import Path

import pytest
from jupyterlab_driver import (
    click_run_menu_item,
    get_notebook_panel,
    get_slide_text,
    iterate_slide_headings_and_layout_errors,
    launch_jupyterlab,
    run_all_cells_and_wait_for_summary,
    start_presentation,
    wait_for_and_scroll_to,
)
from nbformat.v4 import new_code_cell, new_markdown_cell

from workbook.editions.slides import make_instructor_notebook
from workbook.files import list_lesson_paths, read_notebook

DEFAULT_LESSON = "04_svm"
UNRELATED_KEYS = [
    *"abmrydd.xvz00ii",
    *["Escape", "Home", "End", "F5", "Delete", "Backspace", "Shift+M", "Control+Enter"],
    *["Alt+Enter", "Control+z", "Control+a", "Control+Shift+ArrowDown", "Tab", "x", "Shift+Tab"],
]
EXPLORER_SOURCE = """from helpers import explorers
from helpers.datasets import load
birds = load("penguins").dropna()
explorers.knn.neighbors(birds[["bill_length_mm", "body_mass_g"]], birds["species"])"""


@pytest.fixture(scope="module")
def jupyterlab(tmp_path_factory):
    with launch_jupyterlab(tmp_path_factory.mktemp("instructor"), is_instructor=True) as jupyterlab:
        yield jupyterlab


def pytest_generate_tests(metafunc):
    """Present one lesson by default, since each takes over a minute of CPU time."""
    if "lesson" in metafunc.fixturenames:
        lessons = list_lesson_paths()[1:]
        if not metafunc.config.getoption("all_slides"):
            lessons = [path for path in lessons if path.stem == DEFAULT_LESSON]
        metafunc.parametrize("lesson", lessons, ids=lambda path: path.stem)


def test_every_slide_fits_viewport_and_hides_notes(jupyterlab, lesson):
    cells = make_instructor_notebook(read_notebook(lesson)).cells
    slide_types = [cell.metadata.slideshow.get("slide_type") for cell in cells]
    assert "slide" in slide_types
    layout_errors = {}
    shown_cell_ids = set()
    with jupyterlab.open_isolated_tab(lesson.name) as page:
        run_all_cells_and_wait_for_summary(page)
        assert not get_notebook_panel(page).locator(".jp-mod-error, .ansi-red-fg").count()
        start_presentation(page)
        for number, (heading, layout_error) in enumerate(
            iterate_slide_headings_and_layout_errors(page, slide_types.count("slide")), 1
        ):
            if layout_error:
                layout_errors[heading] = layout_error
            on_screen = page.locator(".jp-deck-mod-visible")
            shown_cell_ids.update(
                on_screen.evaluate_all("all => all.map(e => e.dataset.jpfCellId)")
            )
            if screenshot_directory := os.environ.get("SLIDES"):
                page.screenshot(path=Path(screenshot_directory, f"{lesson.stem}-{number:02}.png"))
    assert layout_errors == {}
    hidden_types = ("skip", "notes")
    assert shown_cell_ids == {
        cell.id
        for cell, slide_type in zip(cells, slide_types, strict=True)
        if slide_type not in hidden_types
    }


def make_sample_presentation():
    notebook = read_notebook(list_lesson_paths()[0])
    notebook.cells = []
    for slide_type, cell in [
        ("slide", new_markdown_cell("# One")),
        ("notes", new_markdown_cell("A note")),
        ("slide", new_markdown_cell("# Two")),
        ("-", new_markdown_cell("Question")),
        ("skip", new_markdown_cell("An aside")),
        ("fragment", new_code_cell("answer = 1", metadata={"tags": ["show-code"]})),
        ("slide", new_markdown_cell("# Three")),
        ("-", new_code_cell(EXPLORER_SOURCE)),
        ("fragment", new_markdown_cell("Reading")),
        ("notes", new_markdown_cell("A note")),
        ("slide", new_markdown_cell("# Four")),
        ("skip", new_code_cell("print(6 * 7)")),
    ]:
        cell.metadata["slideshow"] = {"slide_type": slide_type}
        notebook.cells.append(cell)
    return make_instructor_notebook(notebook)


@pytest.fixture
def presentation_page(request, jupyterlab):
    """Yield a page with the executed sample notebook, then assert that no cell has changed."""
    notebook = make_sample_presentation()
    notebook.metadata.update(getattr(request, "param", {}))
    path = jupyterlab.add_notebook(notebook)
    with jupyterlab.open_isolated_tab(path.name) as page:
        click_run_menu_item(page, "Run All Cells")
        wait_for_and_scroll_to(page, ".jp-OutputArea-output", "42")
        yield page
        with page.expect_response(
            lambda response: response.request.method == "PUT" and "/contents/" in response.url
        ):
            page.keyboard.press("ControlOrMeta+s")
    saved = read_notebook(path).cells
    assert [(cell.cell_type, cell.source) for cell in saved] == [
        (cell.cell_type, cell.source) for cell in notebook.cells
    ]


def press_keys_and_read_words(page, *keys):
    """Press `keys`, and return the words that the slide then shows."""
    for key in keys:
        page.keyboard.press(key)
    return get_slide_text(page).split()


def test_only_navigation_keys_and_arrows_change_slide(presentation_page):
    start_presentation(presentation_page, cell_index=1)  # on a note
    full_slide_words = ["Two", "Question", "answer", "=", "1"]
    assert press_keys_and_read_words(presentation_page) == full_slide_words[:2]
    assert press_keys_and_read_words(presentation_page, "Space") == full_slide_words
    for key in UNRELATED_KEYS:
        assert press_keys_and_read_words(presentation_page, key) == full_slide_words, key
    for cell in presentation_page.locator(".jp-deck-mod-visible").all():
        box = cell.bounding_box()
        for button in ("left", "right"):
            presentation_page.mouse.dblclick(
                box["x"] + 30, box["y"] + box["height"] / 2, button=button
            )
            assert press_keys_and_read_words(presentation_page, "x", "d", "d") == full_slide_words
    for forward, back in [
        ("ArrowDown", "ArrowUp"),
        ("ArrowRight", "ArrowLeft"),
        ("PageDown", "PageUp"),
        ("Enter", "Shift+Space"),
        ("Shift+Enter", "PageUp"),
    ]:
        assert press_keys_and_read_words(presentation_page, forward)[0] == "Three"
        assert press_keys_and_read_words(presentation_page, back) == full_slide_words
    assert press_keys_and_read_words(presentation_page, *["PageDown"] * 9) == ["Four"]
    assert press_keys_and_read_words(presentation_page, *["PageUp"] * 9) == ["One"]
    for arrow, words in [
        ("forward", full_slide_words[:2]),
        ("forward", full_slide_words),
        ("back", full_slide_words[:2]),
    ]:
        presentation_page.locator(f".jp-deck-mod-direction-{arrow}").click()
        assert press_keys_and_read_words(presentation_page) == words
    presentation_page.keyboard.press("Shift+Q")
    presentation_page.get_by_text("An aside").last.wait_for()


def test_page_down_advances_slide_when_widget_has_focus(presentation_page):
    start_presentation(presentation_page, cell_index=8)
    assert "Reading" not in press_keys_and_read_words(
        presentation_page
    )  # the clicked cell, which may be an answer
    presentation_page.keyboard.press("PageDown")
    for control in ("select", ".noUi-handle", "input[type=checkbox]"):
        presentation_page.locator(f".explorer-controls {control}").first.click()
        presentation_page.keyboard.press("Escape")  # closes the menu
        assert (
            press_keys_and_read_words(
                presentation_page, "ArrowDown", "ArrowDown", *UNRELATED_KEYS[:-3]
            )[-1]
            == "Reading"
        )
        assert press_keys_and_read_words(presentation_page, "PageDown") == ["Four"]
        presentation_page.keyboard.press("PageUp")
    picture = presentation_page.locator("img.widget-image")
    for width, height in [(1920, 1080), (1024, 768), (700, 900)]:
        presentation_page.set_viewport_size({"width": width, "height": height})
        box = picture.bounding_box()
        aspect_ratio = picture.evaluate("e => e.naturalWidth / e.naturalHeight")
        assert box["width"] / box["height"] == pytest.approx(aspect_ratio, rel=0.01)
        assert width / 2 < box["width"] <= width
    picture.click(position={"x": box["width"] * 0.2, "y": box["height"] * 0.7})
    presentation_page.get_by_text("Prediction: Adelie").wait_for()
    assert press_keys_and_read_words(presentation_page)[-1] == "Reading"
    assert press_keys_and_read_words(presentation_page, "Space") == ["Four"]
    presentation_page.keyboard.press("PageUp")
    presentation_page.locator(".explorer-controls .noUi-handle").first.click()
    presentation_page.keyboard.press("Shift+Q")
    presentation_page.get_by_text("An aside").last.wait_for()


def test_reload_during_presentation_restores_menus(presentation_page):
    with presentation_page.expect_response(
        lambda response: response.request.method == "PUT" and "deck" in response.url
    ):
        start_presentation(presentation_page)
    presentation_page.on("dialog", lambda dialog: dialog.accept())
    with presentation_page.expect_response(
        lambda response: response.request.method == "PUT" and "deck" in response.url
    ) as saving:
        presentation_page.reload()
    while presentation_page.locator("body[data-jp-deck-mode]").count():
        presentation_page.wait_for_timeout(200)
    assert saving.value.ok
    presentation_page.get_by_role("menuitem", name="Run", exact=True).wait_for()
    start_presentation(presentation_page)
    assert press_keys_and_read_words(presentation_page, "PageDown") == ["Two", "Question"]


def test_property_inspector_can_start_new_slide(presentation_page):
    get_notebook_panel(presentation_page).get_by_text("An aside").last.click()
    presentation_page.locator('.jp-SideBar [title="Property Inspector"]').click()
    presentation_page.get_by_text("Common Tools").click()
    presentation_page.locator("select[id*=slide_type]").select_option(label="Slide")
    start_presentation(presentation_page, cell_index=4)
    assert press_keys_and_read_words(presentation_page) == ["An", "aside"]


LEGACY_STYLES = {"styles": {":root": {"--jp-content-font-size1": "21px"}}}


@pytest.mark.parametrize(
    "presentation_page", [{"@deathbeds/jupyterlab-fonts": LEGACY_STYLES}], indirect=True
)
def test_legacy_notebook_keeps_its_styles_and_shows_code(presentation_page):
    start_presentation(presentation_page, cell_index=2)
    question = presentation_page.locator(".jp-deck-mod-visible p")
    assert question.evaluate("e => getComputedStyle(e).fontSize") == "21px"
    assert "import" in press_keys_and_read_words(presentation_page, "PageDown", "PageDown")
