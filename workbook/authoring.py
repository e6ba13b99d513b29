"""Tools for authors: validate a lesson's exercises, and store reproducible outputs."""

import re
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from helpers.checking import (
    STATUS_METADATA_KEY,
    FeedbackStatus,
    contains_solution,
    get_exercise_name,
    get_output_feedback_status,
)
from helpers.exercises import load_lab_exercises
from workbook.editions.transform import replace_solutions_with_placeholders
from workbook.errors import UserError
from workbook.files import read_notebook, remove_widget_views, serialize_notebook, write_atomically

_CELL_TIMEOUT_SECONDS = 600
_LAB_CALL_PATTERN = re.compile(r"""\bLab\(["'](?P<name>[^"']+)""")


def refresh_notebook(path: Path) -> bool:
    """Execute the notebook at `path` and store its outputs. Return whether the file changed."""
    notebook = read_notebook(path)
    has_solutions = any(contains_solution(cell.source) for cell in notebook.cells)
    if has_solutions:
        validate_exercises(notebook, path)
    try:
        _execute_notebook_in_place(notebook, path.parent)
    except (CellExecutionError, DeadKernelError) as error:
        raise UserError(f"{path.name} failed, so its file is unchanged.\n{error}") from error
    if has_solutions:
        require_answer_cells_passed_checks(notebook, path)
    _strip_volatile_metadata_and_outputs(notebook)
    text = serialize_notebook(notebook)
    is_changed = text != path.read_text(encoding="utf-8")
    if is_changed:
        write_atomically(path, text)
    return is_changed


def validate_exercises(notebook: NotebookNode, path: Path) -> None:
    """Raise UserError unless the answer cells are well formed and match the lesson's checks."""
    for cell in notebook.cells:
        replace_solutions_with_placeholders(cell)  # raises for malformed markers or metadata
    lab_name = _find_lab_call_argument(notebook)
    if lab_name is None:
        return
    if lab_name != path.stem:
        raise UserError(
            f'{path.name} calls Lab("{lab_name}"). It must call Lab("{path.stem}"), and have '
            "checks of that name."
        )
    checks_path = f"notebooks/checks/{lab_name}.py"
    try:
        exercises = load_lab_exercises(lab_name)
    except Exception as error:  # the author's code may raise any exception
        raise UserError(f"{checks_path} cannot be read. {type(error).__name__}: {error}") from error

    answer_cells = [(name, cell) for cell in notebook.cells if (name := get_exercise_name(cell))]
    answer_names = [name for name, _ in answer_cells]
    for name, cell in answer_cells:
        if answer_names.count(name) > 1:
            problem = "is the grade_id of two cells. Give each the name that it defines"
        elif not _defines_name(cell.source, name):
            problem = "is a cell's grade_id, but the cell does not define it. Make the two agree"
        elif name not in exercises:
            problem = f"has no check. Add one to EXERCISES in {checks_path}"
        elif not _contains_lab_check_call(cell.source, name):
            problem = f'is never checked. End its cell with lab.check("{name}")'
        else:
            continue
        raise UserError(f"{path.name}: {name} {problem}.")
    for name in exercises:
        if name not in answer_names:
            raise UserError(
                f"{path.name} has no answer cell for {name}. Add one with that grade_id, or "
                f"remove it from EXERCISES in {checks_path}."
            )


def require_answer_cells_passed_checks(notebook: NotebookNode, path: Path) -> None:
    """Raise UserError unless each answer cell of a newly run lesson passed its check."""
    if _find_lab_call_argument(notebook) is None:
        return
    for cell in notebook.cells:
        exercise_name = get_exercise_name(cell)
        if not exercise_name:
            continue
        outputs = cell.get("outputs", [])
        if FeedbackStatus.RIGHT not in map(get_output_feedback_status, outputs):
            texts = [output.get("data", {}).get("text/plain", "") for output in outputs]
            raise UserError(
                f"{path.name}: the solution of {exercise_name} fails its own check. "
                "Fix the solution or the check.\n" + "\n".join(texts)
            )


def _execute_notebook_in_place(notebook: NotebookNode, working_directory: Path) -> None:
    # With no kernel_dirs, "python3" is this Python and not one registered elsewhere.
    kernel_manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        km=kernel_manager,
        timeout=_CELL_TIMEOUT_SECONDS,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": str(working_directory)}},
    )
    client.execute(cleanup_kc=True)


def _strip_volatile_metadata_and_outputs(notebook: NotebookNode) -> None:
    """Remove what differs between machines or runs, and what only validation needs."""
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    notebook.metadata.language_info = {"name": "python"}
    remove_widget_views(notebook)
    for cell in notebook.cells:
        if "nbval-ignore-output" in cell.metadata.get("tags", []):
            cell.outputs = []
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop(STATUS_METADATA_KEY, None)


def _find_lab_call_argument(notebook: NotebookNode) -> str | None:
    """Return the name that the notebook passes to `Lab`, or None if it has no such call."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    lab_call = _LAB_CALL_PATTERN.search(code)
    return lab_call["name"] if lab_call else None


def _defines_name(source: str, name: str) -> bool:
    escaped_name = re.escape(name)
    return re.search(rf"(?m)^(def {escaped_name}\(|{escaped_name} =)", source) is not None


def _contains_lab_check_call(source: str, exercise_name: str) -> bool:
    return re.search(rf"""lab\.check\(["']{exercise_name}["']\)""", source) is not None
