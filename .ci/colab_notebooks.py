"""Run a published `colab/` directory, and then the solved notebooks. `check-colab` calls this."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

CHECKOUT = Path(__file__).resolve().parent.parent
SOURCES = CHECKOUT / "notebooks"
MAX_WORKERS = 4
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"

# `set_state` is what a message from the browser calls. No click is sent.
MOVE_EVERY_CONTROL = """
from helpers.explorers.live import Explorer

explorers_shown = [shown for shown in Out.values() if isinstance(shown, Explorer)]
assert len(explorers_shown) == {count}
for explorer in explorers_shown:
    for name, control in explorer.controls.items():
        if hasattr(control, "options"):
            trait, values = "index", [0, len(control.options) - 1]
        elif hasattr(control, "max"):
            trait, values = "value", [control.min, control.max]
        else:
            trait, values = "value", [not control.value if control.value in (0, 1) else "a prize"]
        start, pictures = getattr(control, trait), set()
        for value in [*values, start]:
            control.set_state({{trait: value}})
            pictures.add(bytes(explorer.image.value))
        assert len(pictures) > 1, f"{{name}} does not redraw the picture"
"""
CHECK_LAB = """
for item in lab.compute_progress(globals()):
    assert item.status.name == "DONE", lab.evaluate_answer(item.name, globals())
"""
CHECK_HOMEWORK = """
from helpers.exercises import run_definitions_file
from helpers.homework import require_right, resolve_checks_path

content = run_definitions_file(resolve_checks_path({name!r}))
for exercise in content["EXERCISES"]:
    require_right({name!r}, exercise.name, globals(), content.get("VARIANTS", ()))
"""


def load_published_notebook(path: Path) -> NotebookNode:
    """Load a published notebook, and append a cell that moves every explorer control."""
    notebook = nbformat.read(path, 4)
    if count := len(find_explorer_cells(notebook)):
        notebook.cells.append(new_code_cell(MOVE_EVERY_CONTROL.format(count=count)))
    return notebook


def load_solved_notebook(path: Path) -> NotebookNode:
    """Load a source notebook. It imports the checkout's `helpers`, which has all the checks."""
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace('student_id = ""', 'student_id = "ann"')
    notebook.cells.insert(0, new_code_cell(f"import sys; sys.path.insert(0, {str(CHECKOUT)!r})"))
    if path.parent.name == "homework":
        notebook.cells.append(new_code_cell(CHECK_HOMEWORK.format(name=path.stem)))
    elif (SOURCES / "checks" / f"{path.stem}.py").exists():
        notebook.cells.append(new_code_cell(CHECK_LAB))
    return notebook


LABELS_BY_LOADER = {load_published_notebook: "published", load_solved_notebook: "solved"}


def find_explorer_cells(notebook: NotebookNode) -> list[NotebookNode]:
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in code_cells if re.search(r"(?m)^explorers\.", cell.source)]


def run_and_collect_errors(notebook: NotebookNode, archive: Path) -> list[str]:
    """Run `notebook` in a directory with only `archive`, as on Colab, and return its errors."""
    with (
        tempfile.TemporaryDirectory() as working_directory,
        tempfile.TemporaryDirectory() as socket_directory,
    ):
        kernel_manager = AsyncKernelManager(
            # With no kernel_dirs, "python3" is this Python and not one registered elsewhere.
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",  # kernels that start in parallel can pick the same TCP port
            ip=f"{socket_directory}/kernel",
        )
        client = NotebookClient(
            notebook,
            km=kernel_manager,
            timeout=600,
            store_widget_state=False,
            shutdown_kernel="immediate",
        )
        shutil.copy(archive, working_directory)
        try:
            client.execute(cwd=working_directory, cleanup_kc=True)
        except CellExecutionError as error:
            return [str(error)]
    # An error in showing a value, or in a widget's callback, does not stop the notebook.
    errors = [
        output.get("text") or "\n".join(output.traceback)
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error" or "Traceback" in output.get("text", "")
    ]
    return errors + [
        f"No widget is shown by:\n{cell.source}"
        for cell in find_explorer_cells(notebook)
        if not any(WIDGET_MIME_TYPE in output.get("data", {}) for output in cell.outputs)
    ]


def check_notebook(load: Callable[[Path], NotebookNode], path: Path, archive: Path) -> bool:
    """Run `load(path)`, print the result, and return whether it ran without errors."""
    errors = run_and_collect_errors(load(path), archive)
    heading = (
        f"{'FAILED' if errors else 'ok'} {LABELS_BY_LOADER[load]} {path.parent.name}/{path.name}"
    )
    print("\n".join([heading, *errors]), flush=True)
    return not errors


def main(colab_directory: Path) -> int:
    sources = [*sorted(SOURCES.glob("*.ipynb")), *sorted(SOURCES.glob("homework/*.ipynb"))]
    archive = colab_directory / "course.zip"
    with ProcessPoolExecutor(min(os.process_cpu_count() or 1, MAX_WORKERS)) as pool:
        futures = [
            pool.submit(check_notebook, load, directory / path.relative_to(SOURCES), archive)
            for path in sources
            for load, directory in [
                (load_published_notebook, colab_directory),
                (load_solved_notebook, SOURCES),
            ]
        ]
    return 0 if all(future.result() for future in futures) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
