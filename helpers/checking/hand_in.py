"""What `homework.progress()` needs to know beyond the notebook's variables."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from helpers.checking.cells import ANSWER_PLACEHOLDER, get_cell_source, get_exercise_name
from helpers.checking.literals import find_literal_assignments


def read_written_answers(namespace: Mapping[str, Any]) -> dict[str, str]:
    """Return the Markdown answers in the saved notebook, or {} if its path is unknown."""
    path = namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    try:
        cells = json.loads(Path(path).read_bytes())["cells"]
    except (OSError, ValueError, KeyError):
        return {}
    answers = {}
    for cell in cells:
        name = get_exercise_name(cell)
        if name and cell["cell_type"] == "markdown":
            answers[name] = get_cell_source(cell).replace(ANSWER_PLACEHOLDER, "").strip()
    return answers


def get_or_record_original_student_id(
    homework_name: str, exercise_name: str, student_id: str, namespace: Mapping[str, Any]
) -> str:
    """Return the ID that was set at the first check of a literal answer, or else `student_id`.

    The IDs are stored in a hidden file beside the notebook, so that they survive a restart.
    """
    assignment = re.compile(rf"\b{exercise_name}\s*=(?!=)")
    sources = [source for source in namespace.get("In", []) if assignment.search(source)]
    if not sources or not find_literal_assignments(sources[-1], exercise_name):
        return student_id
    path = Path(f".{homework_name}.typed.json")
    ids_by_source_hash = {}
    with contextlib.suppress(OSError, ValueError):
        ids_by_source_hash = json.loads(path.read_bytes())
    source_hash = hashlib.sha256(sources[-1].strip().encode()).hexdigest()[:16]
    if source_hash not in ids_by_source_hash:
        ids_by_source_hash[source_hash] = student_id
        with contextlib.suppress(OSError):
            path.write_text(json.dumps(ids_by_source_hash), encoding="utf-8")
    return ids_by_source_hash[source_hash]
