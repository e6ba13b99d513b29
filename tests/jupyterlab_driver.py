"""Drive the `workbook` command's JupyterLab in a real Chromium."""

import importlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import nbformat
import pytest

CHROMIUM_ARGUMENTS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
JUPYTER_CONFIG_DIRECTORY = "jupyter"


def skip_locally_or_fail_in_ci(reason):
    """Skip the test because a dependency is missing, or fail it if the CI variable is set."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_executable_or_skip(*names):
    """Return the path of the first of `names` that is on PATH."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or skip_locally_or_fail_in_ci(f"{' or '.join(names)} is not on PATH")


def import_module_or_skip(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        skip_locally_or_fail_in_ci(f"{error}: install requirements-dev.txt")


@contextmanager
def launch_chromium(width=1280, height=720):
    """Yield a browser context. Playwright allows one per thread, so use module scope at most."""
    playwright = import_module_or_skip("playwright.sync_api")
    executable = find_executable_or_skip("chromium", "chromium-browser")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=CHROMIUM_ARGUMENTS)
        context = browser.new_context(viewport={"width": width, "height": height})
        context.set_default_timeout(60_000)
        yield context
        browser.close()


@contextmanager
def open_chromium_page(width=1280, height=720):
    with launch_chromium(width, height) as context:
        yield context.new_page()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_workbook_server(working_directory, *arguments, python=sys.executable):
    """Run `workbook` in `working_directory` with isolated settings, and yield its URL."""
    config_directory = working_directory / JUPYTER_CONFIG_DIRECTORY
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(config_directory),
        "JUPYTER_RUNTIME_DIR": str(config_directory / "runtime"),
    }
    log_path = working_directory / "server.log"
    with socket.create_server(("127.0.0.1", 0)) as probe:  # two servers may start at once
        port = probe.getsockname()[1]
    command = [python, "-m", "workbook", *arguments, "--no-browser", f"--port={port}"]
    with log_path.open("w") as output:
        server = subprocess.Popen(
            command, cwd=working_directory, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + 120
        while not (
            url_match := re.search(r"http://127\.0\.0\.1\S+token=\w+", log_path.read_text())
        ):
            assert server.poll() is None, log_path.read_text()
            assert time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.2)
        while not _is_listening(port):  # it prints its URL a moment before
            assert server.poll() is None, log_path.read_text()
            assert time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
        yield url_match[0]
    finally:
        server.terminate()
        server.wait(60)


class SharedJupyterLab:
    """One server and one browser for a module's tests, each of which gets a new tab."""

    def __init__(self, context, start_url, working_directory, edition_name):
        self.context = context
        self.start_url = start_url
        self.base_url = start_url.partition("/lab")[0]
        self.token = parse_qs(urlsplit(start_url).query)["token"][0]
        self.edition_directory = working_directory / edition_name
        self.settings_directory = working_directory / JUPYTER_CONFIG_DIRECTORY / "lab/user-settings"

    def add_notebook(self, notebook):
        """Write `notebook` into the edition under a unique name, and return its path."""
        path = self.edition_directory / f"test-{uuid.uuid4().hex[:8]}.ipynb"
        nbformat.write(notebook, path)
        return path

    @contextmanager
    def open_isolated_tab(self, notebook_name=None):
        """Yield a page with default settings and no other kernel running.

        It shows `notebook_name` in a new workspace, or else the URL that `workbook` printed.
        """
        shutil.rmtree(self.settings_directory, ignore_errors=True)  # slide mode is stored there
        page = self.context.new_page()
        try:
            if notebook_name:
                workspace_url = f"{self.base_url}/lab/workspaces/{uuid.uuid4().hex}"
                page.goto(f"{workspace_url}/tree/{notebook_name}?token={self.token}")
                wait_until_notebook_is_open(page, notebook_name)
                wait_until_kernel_is_idle(page)
            else:
                page.goto(self.start_url)
            yield page
        finally:
            page.close()
            self._delete_sessions()

    def _delete_sessions(self):
        url, headers = f"{self.base_url}/api/sessions", {"Authorization": f"token {self.token}"}
        for session in self.context.request.get(url, headers=headers).json():
            self.context.request.delete(f"{url}/{session['id']}", headers=headers)


@contextmanager
def launch_jupyterlab(working_directory, *, is_instructor=False):
    """Run `workbook`, or `workbook teach` if `is_instructor`, and yield a SharedJupyterLab."""
    arguments, edition_name = (["teach"], "my-teaching") if is_instructor else ([], "my-workbook")
    with (
        launch_chromium() as context,
        run_workbook_server(working_directory, *arguments) as start_url,
    ):
        yield SharedJupyterLab(context, start_url, working_directory, edition_name)


def get_notebook_panel(page):
    """Return the panel of the notebook opened last."""
    return page.locator(".jp-NotebookPanel").last


def open_notebook(page, name):
    page.locator(".jp-DirListing-item", has_text=name).dblclick()
    wait_until_notebook_is_open(page, name)


def wait_until_notebook_is_open(page, name):
    page.locator(".lm-mod-current.jp-mod-current", has_text=name).wait_for()


def wait_until_kernel_is_idle(page):
    get_notebook_panel(page).locator(".jp-Toolbar-kernelName", has_text="Python").wait_for()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()


def click_run_menu_item(page, label):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text(label, exact=True).click()


def run_all_cells_and_wait_for_summary(page):
    """Run every cell, and wait for the progress summary near the end."""
    wait_until_kernel_is_idle(page)
    click_run_menu_item(page, "Run All Cells")
    wait_for_and_scroll_to(page, ".jp-OutputArea-output", re.compile(r"\d+ of \d+ done"))
    wait_until_kernel_is_idle(page)


def wait_for_and_scroll_to(page, selector, text=None):
    """Bring the first match into view, once it exists."""
    target = get_notebook_panel(page).locator(selector, has_text=text).first
    target.wait_for(timeout=180_000)
    target.scroll_into_view_if_needed()
    return target


def replace_and_run_cell(page, cell, code):
    cell.locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(code)
    page.keyboard.press("ControlOrMeta+Enter")


def start_presentation(page, cell_index=0):
    """Click a cell of the notebook opened last, and start the slides."""
    get_notebook_panel(page).locator(".jp-Cell").nth(cell_index).locator(".jp-InputPrompt").click()
    get_notebook_panel(page).locator('[data-command="deck:toggle"]').click()
    page.locator(".jp-Deck .jp-deck-mod-visible").first.wait_for(state="attached")


def get_slide_text(page):
    """Return the visible text of the current slide."""
    return "\n".join(page.locator(".jp-deck-mod-visible").all_inner_texts()).strip()


_FIND_LAYOUT_ERRORS = """async () => {
    await new Promise(requestAnimationFrame);
    const cells = [...document.querySelectorAll(".jp-deck-mod-visible")];
    const queryAll = selector => cells.flatMap(cell => [...cell.querySelectorAll(selector)]);
    const pictures = queryAll("img:not([hidden])");
    await Promise.allSettled(pictures.map(picture => picture.decode()));
    const container = cells[0].parentElement;
    const scale = Math.min(innerWidth / 1280, innerHeight / 720);
    const boxes = queryAll(
        ".jp-RenderedHTMLCommon, .jp-OutputArea-output, pre, mjx-container[display]"
    );
    const { right, bottom } = container.getBoundingClientRect();
    const overflowWidths = boxes.map(box => box.scrollWidth - box.clientWidth);
    const excessWidth = Math.max(right - innerWidth, ...overflowWidths);
    const overflowHeight = container.scrollHeight - container.clientHeight;
    const excessHeight = overflowHeight + Math.max(0, bottom - innerHeight);
    return [
        excessHeight > 1 && `${excessHeight} px too tall`,
        excessWidth > 1 && `${excessWidth} px too wide`,
        pictures.some(picture => picture.height < 280 * scale) && "a picture is squeezed",
    ].filter(Boolean).join(", ");
}"""


def iterate_slide_headings_and_layout_errors(page, slide_count):
    """Reveal each slide in full, and yield its heading and its layout errors ("" if none)."""
    for _ in range(slide_count):
        while page.locator(".jp-deck-mod-onscreen:not(.jp-deck-mod-visible)").count():
            page.keyboard.press("PageDown")
        if page.locator(".jp-deck-mod-visible .explorer-controls").count():
            page.locator(".jp-deck-mod-visible img.widget-image").first.wait_for()
        yield get_slide_text(page).partition("\n")[0], page.evaluate(_FIND_LAYOUT_ERRORS)
        page.keyboard.press("PageDown")
