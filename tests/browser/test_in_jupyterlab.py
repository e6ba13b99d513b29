"""A learner's first minutes, in real JupyterLab."""

import re
import urllib.error
import urllib.request

import nbformat
import pytest
from jupyterlab_driver import (
    click_run_menu_item,
    get_notebook_panel,
    launch_jupyterlab,
    open_notebook,
    replace_and_run_cell,
    run_all_cells_and_wait_for_summary,
    start_presentation,
    wait_for_and_scroll_to,
    wait_until_notebook_is_open,
)

from helpers.checking import get_exercise_name
from workbook.editions.slides import make_instructor_notebook
from workbook.editions.transform import make_learner_notebook
from workbook.files import list_lesson_paths, read_notebook

# Every explorer that has a menu, and one with a text box, on a small data set.
SETUP_SOURCE = """
import pandas as pd
from sklearn.datasets import make_moons
from helpers import explorers
from helpers.neural import NeuralNetwork
points, y = make_moons(40, noise=0.2, random_state=0)
X = pd.DataFrame(points, columns=["a", "b"])
nets = {str(seed): NeuralNetwork(max_iter=16, random_state=seed).fit(X, y) for seed in (1, 2)}
"""
EXPLORER_SOURCES = [
    "explorers.knn.neighbors(X, y)",
    "explorers.metrics.threshold(y, {'one': y * 0.495, 'two': y / 2})",
    "explorers.svm.margin(X, y)",
    "explorers.neural.training(nets, X, y)",
    "explorers.naive_bayes.words(['claim free prize', 'see you'], ['spam', 'ham'], 1)",
]


@pytest.fixture(scope="module")
def jupyterlab(tmp_path_factory):
    with launch_jupyterlab(tmp_path_factory.mktemp("learner")) as jupyterlab:
        yield jupyterlab


def test_server_requires_token(jupyterlab):
    proxyless_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403") as raised:
        proxyless_opener.open(f"{jupyterlab.base_url}/api/contents")
    raised.value.close()


def test_traceback_shows_no_escape_codes(jupyterlab):
    notebook = read_notebook(list_lesson_paths()[0])
    notebook.cells = [nbformat.v4.new_code_cell("x = [1]; print(x[3])")]
    with jupyterlab.open_isolated_tab(jupyterlab.add_notebook(notebook).name) as page:
        click_run_menu_item(page, "Run All Cells")
        traceback = wait_for_and_scroll_to(
            page, ".jp-OutputArea-output", "index out of range"
        ).inner_text()
    assert not re.search(r"\x1b|\[\d+;|\[\d+m", traceback)
    assert "x = [1]; print(x[3])" in traceback


def test_wrong_answer_gets_feedback_and_explorer_redraws(jupyterlab):
    with jupyterlab.open_isolated_tab() as page:
        wait_until_notebook_is_open(page, "00_start_here.ipynb")
        open_notebook(page, "02_knn.ipynb")
        run_all_cells_and_wait_for_summary(page)

        cell = wait_for_and_scroll_to(page, ".jp-CodeCell", 'lab.check("two_distances")')
        cell.get_by_text("is waiting for your answer").wait_for()
        replace_and_run_cell(page, cell, 'two_distances = [169, 19]\nlab.check("two_distances")')
        cell.get_by_text("still needs its square root").wait_for()
        replace_and_run_cell(page, cell, 'two_distances = [13, 19]\nlab.check("two_distances")')
        cell.get_by_text("is right").wait_for()

        picture = wait_for_and_scroll_to(page, "img.widget-image")
        caption = get_notebook_panel(page).locator(".widget-html [role=status]")
        for interact in (
            lambda: get_notebook_panel(page).locator(".noUi-handle").first.press("ArrowRight"),
            lambda: picture.click(position={"x": 150, "y": 280}),
        ):
            pixels = picture.screenshot()
            source = picture.get_attribute("src")
            caption_text = caption.inner_text()
            interact()
            get_notebook_panel(page).locator(f'img.widget-image:not([src="{source}"])').wait_for()
            caption.filter(has_not_text=caption_text).wait_for()
            assert picture.screenshot() != pixels
        assert "Prediction: Adelie" in caption.inner_text()

        page.keyboard.press("ControlOrMeta+s")
        page.get_by_text("Saving completed").wait_for()
        saved = (jupyterlab.edition_directory / "02_knn.ipynb").read_text(encoding="utf-8")
        assert "A query among the training rows" in saved
        assert "widget-view" not in saved

        note = get_notebook_panel(page).get_by_text("To bring it to life, run")
        assert note.count() == 0
        page.reload()
        note.wait_for()


@pytest.mark.parametrize("menu_item", ["Run All Cells", "Run All Above Selected Cell"])
def test_exception_in_answer_does_not_stop_later_cells(jupyterlab, menu_item):
    notebook = make_learner_notebook(read_notebook(list_lesson_paths()[2]))
    first, second, *_ = filter(get_exercise_name, notebook.cells)
    first.source, second.source = "small_C = [wider, more]", "small_C = [1 2]"
    notebook.cells = [first, second, *map(nbformat.v4.new_code_cell, ["print(6 * 7)", "pass"])]
    with jupyterlab.open_isolated_tab(jupyterlab.add_notebook(notebook).name) as page:
        wait_for_and_scroll_to(page, ".cm-content", "pass").click()
        click_run_menu_item(page, menu_item)
        for text in ("NameError", "SyntaxError", "42"):
            get_notebook_panel(page).locator(
                ".jp-OutputArea-output", has_text=text
            ).first.wait_for()


@pytest.mark.parametrize("is_presenting", [False, True], ids=["reading", "presenting"])
def test_focused_widget_captures_key_presses(jupyterlab, is_presenting):
    notebook = read_notebook(list_lesson_paths()[0])
    notebook.cells = [
        nbformat.v4.new_markdown_cell("# Keys"),
        *map(nbformat.v4.new_code_cell, [SETUP_SOURCE, *EXPLORER_SOURCES, "print(6 * 7)"]),
    ]
    for cell in notebook.cells:
        cell.metadata["slideshow"] = {"slide_type": "slide"}
    with jupyterlab.open_isolated_tab(
        jupyterlab.add_notebook(make_instructor_notebook(notebook)).name
    ) as page:
        click_run_menu_item(page, "Run All Cells")
        wait_for_and_scroll_to(page, ".jp-OutputArea-output", "42")
        cells = get_notebook_panel(page).locator(".jp-Cell")
        active = page.locator(".jp-mod-active")
        if is_presenting:
            start_presentation(page)
            for index in (1, 2):
                page.keyboard.press("PageDown")
                cells.nth(index).and_(active).wait_for()
        for index, source in enumerate(EXPLORER_SOURCES, 2):
            cell = cells.nth(index)
            for selector, key in [
                ("select", "ArrowDown"),
                ("input[type=checkbox]", "Space"),
                ("input[type=text]", "x"),
                (".noUi-handle", "ArrowLeft"),
            ]:
                cell.locator("img.widget-image").wait_for()
                control = cell.locator(selector).first
                if not control.count():
                    continue
                previous_source = cell.locator("img.widget-image").get_attribute("src")
                control.press(key)
                cell.locator(f'img.widget-image:not([src="{previous_source}"])').wait_for()
                for shortcut_key in ("ArrowDown", "ArrowUp", "r", "m", "a", "d", "d"):
                    page.keyboard.press(shortcut_key)
                    assert control.evaluate("e => e.matches(':focus')"), (
                        source,
                        selector,
                        shortcut_key,
                    )
                if selector == "select" and "svm" in source:
                    page.wait_for_timeout(1100)  # a menu joins letters typed within a second
                    page.keyboard.press("r")
                    assert control.input_value() == "rbf"
            # The navigation keys still reach JupyterLab.
            if is_presenting and "svm" in source:
                cell.locator("select").press("PageDown")
            else:
                page.keyboard.press("Space" if is_presenting else "Shift+Enter")
            cells.nth(index + 1).and_(active).wait_for()
        assert get_notebook_panel(page).locator(".jp-CodeCell").count() == len(EXPLORER_SOURCES) + 2
