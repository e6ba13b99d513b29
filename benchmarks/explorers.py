"""Slider-to-image latency in Chromium: the SVM explorer against ipywidgets' `interact`."""

import statistics
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyterlab_driver import (  # noqa: E402
    open_chromium_page,
    open_notebook,
    run_workbook_server,
    wait_until_notebook_is_open,
)

DATA_SOURCE = """
from sklearn.datasets import make_moons
X, y = make_moons(300, noise=0.25, random_state=3)
"""
EXPLORER_SOURCE = """
from helpers import explorers
explorers.svm.margin(X, y)
"""
INTERACT_SOURCE = """
import matplotlib.pyplot as plt
from ipywidgets import SelectionSlider, interact
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.svm import SVC

@interact(C=SelectionSlider(options=[0.1, 0.3, 1, 3, 10], value=1))
def show(C):
    shown = DecisionBoundaryDisplay.from_estimator(SVC(C=C).fit(X, y), X, grid_resolution=100)
    shown.ax_.scatter(*X.T, c=y)
    plt.show()
"""
# Measures the time from a keydown event to the next image's load event.
LATENCY_TIMER_SCRIPT = """() => { window.elapsed = new Promise(done => {
    let start;
    const first = {capture: true, once: true};
    document.addEventListener("keydown", () => start = performance.now(), first);
    document.addEventListener("load", () => done(performance.now() - start), first);
}); }"""


def measure_median_latency_ms(widget_source: str) -> float:
    """The median time in milliseconds, over 40 moves of the first slider."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "my-workbook").mkdir()
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = new_notebook(cells=[new_code_cell(DATA_SOURCE + widget_source)], metadata=kernel)
        nbformat.write(notebook, directory / "my-workbook" / "timing.ipynb")
        with open_chromium_page(height=1200) as page, run_workbook_server(directory) as url:
            page.goto(url)
            wait_until_notebook_is_open(page, "00_start_here.ipynb")
            open_notebook(page, "timing.ipynb")
            page.wait_for_timeout(4000)
            page.locator(".cm-content:visible", has_text="make_moons").press("ControlOrMeta+Enter")
            page.locator(".noUi-handle").first.focus()
            page.wait_for_timeout(2000)
            latencies_ms = []
            for key in ["ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowRight"] * 10:
                page.evaluate(LATENCY_TIMER_SCRIPT)
                page.keyboard.press(key)
                latencies_ms.append(page.evaluate("window.elapsed"))
                page.wait_for_timeout(250)
    return statistics.median(latencies_ms)


if __name__ == "__main__":
    explorer_ms = measure_median_latency_ms(EXPLORER_SOURCE)
    interact_ms = measure_median_latency_ms(INTERACT_SOURCE)
    speedup = interact_ms / explorer_ms
    print(
        f"explorer {explorer_ms:.0f} ms, interact {interact_ms:.0f} ms: {speedup:.1f} times as fast"
    )
