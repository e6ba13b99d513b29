"""A homework or a lab as the instructor holds it, and the hand-out that is generated from it."""

import copy
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from nbformat import NotebookNode

from helpers.checking import (
    FunctionSpec,
    build_function_spec,
    contains_homework_call_with_checks_name,
    embed_checks,
    get_exercise_name,
    replace_checks_name,
    serialize_public_checks,
)
from helpers.exercises import Function, Value, Written, run_definitions_file
from helpers.homework import build_public_checks, resolve_checks_path
from helpers.locations import NOTEBOOKS
from workbook.editions.transform import is_instructor_note, make_learner_notebook
from workbook.errors import UserError
from workbook.files import read_notebook, serialize_notebook, write_atomically

_STRING_LITERAL = re.compile(r"""(["'])(?P<text>[^"'\n]{1,200})\1""")
_PATH_LITERAL = re.compile(r"""["']([\w ./-]{1,200})["']""")
_STUDENT_ID_LINE = re.compile(r"(?m)^student_id = .*")
_VARIANTS_DEFINITION = re.compile(r"(?m)^(#.*\n)*VARIANTS = (.+\n)+")
# The length of `prefix` is the nesting level, so an exercise's label is below every heading.
_HEADING = re.compile(r"(?m)^(?P<prefix>#+ |\*\*Exercise )(?P<text>[^*\n]*)")
_OPTIONAL_LABEL = re.compile(r"^Optional|\(optional\)")
_RESERVED_QUESTION_NAMES = {"total", "adjust", "accept", "withdraw"}
_TEMPLATE_PATH = NOTEBOOKS / "homework" / "template" / "my_homework.ipynb"


class AssignmentKind(StrEnum):
    HOMEWORK = "homework"
    LAB = "lab"


@dataclass(frozen=True)
class AssignmentIdentity:
    """Identifies an assignment. A lab and its homework have the same name."""

    kind: AssignmentKind
    name: str


class Assignment(ABC):
    """A notebook with solutions, and its checks: NAME.py beside NAME.ipynb, or the shipped file."""

    kind: ClassVar[AssignmentKind]
    prompt_marker: ClassVar[str]  # the Markdown with which a question's prompt starts

    def __init__(self, path: Path, shipped_checks_path: Path) -> None:
        self.path = path
        self.name = path.stem
        self.identity = AssignmentIdentity(self.kind, self.name)
        self.source = read_notebook(path)
        self.checks_path = _find_checks_path(path, shipped_checks_path)
        self._checks = run_definitions_file(self.checks_path)
        self.exercises: list[Value | Function] = self._checks["EXERCISES"]
        self.written_questions: list[Written] = self._checks.get("WRITTEN", [])
        questions: list[Value | Function | Written] = [*self.exercises, *self.written_questions]
        self.points = {question.name: question.points for question in questions}
        self._validate_question_names()
        self.solved_cells = [cell for cell in self.source.cells if not is_instructor_note(cell)]
        first_line = self.source.cells[0].source.partition("\n")[0]
        self.title = first_line.lstrip("# ") or self.name

    @cached_property
    @abstractmethod
    def handout(self) -> NotebookNode:
        """The students' notebook, without solutions."""

    @cached_property
    def function_specs(self) -> dict[str, FunctionSpec]:
        """Each function exercise's spec, hidden test cases included. All students share them."""
        return {
            exercise.name: build_function_spec(exercise)
            for exercise in self.exercises
            if isinstance(exercise, Function)
        }

    @cached_property
    def data_files(self) -> dict[str, Path]:
        """The files beside the notebook that its hand-out's code names, or that FILES lists."""
        directory = self.path.resolve().parent
        declared_names = self._checks.get("FILES", [])
        solution_names = (self.path.name, self.checks_path.name)
        files = {}
        for name in [*declared_names, *_find_string_literals(make_learner_notebook(self.source))]:
            path = directory / name
            is_in_directory = not Path(name).is_absolute() and ".." not in Path(name).parts
            if is_in_directory and path.is_file() and path.name not in solution_names:
                files[Path(name).as_posix()] = path
            elif name in declared_names:
                raise UserError(f"FILES lists {name}, which is not a data file in {directory}.")
        return files

    def _validate_question_names(self) -> None:
        cell_names = [name for cell in self.source.cells if (name := get_exercise_name(cell))]
        if sorted(cell_names) != sorted(self.points):
            raise UserError(
                f"{self.path.name} has answer cells for {cell_names}, but {self.checks_path.name} "
                f"has questions for {list(self.points)}. "
                "Each question needs one cell with its name as grade_id."
            )
        for name in self.points:
            if name.lower() in _RESERVED_QUESTION_NAMES:
                raise UserError(f"The name {name!r} is reserved in marks.csv. Rename the question.")


class HomeworkAssignment(Assignment):
    """A homework. Each student gets their own parameters, and correct answers earn the points."""

    kind = AssignmentKind.HOMEWORK
    prompt_marker = "**Question"

    def __init__(self, path: Path) -> None:
        super().__init__(path, resolve_checks_path(path.stem))
        self.parameters = self._checks["PARAMETERS"]
        self.variants = list(self._checks.get("VARIANTS", ()))

    @cached_property
    def handout(self) -> NotebookNode:
        """The students' notebook, which embeds its public checks and needs no other file."""
        notebook = make_learner_notebook(self.source)
        code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        checker_cells = [
            cell for cell in code_cells if contains_homework_call_with_checks_name(cell.source)
        ]
        if len(checker_cells) != 1:
            raise UserError(
                f'{self.path.name} needs one cell that calls Homework("…", student_id).'
            )
        [cell] = checker_cells
        checks_json = serialize_public_checks(build_public_checks(self.checks_path))
        cell.source = (
            "# Run this cell to get your own parameters. You need not read or change it.\n"
            + embed_checks(cell.source, checks_json)
        )
        cell.metadata.update(jupyter={"source_hidden": True}, editable=False)
        return notebook

    def find_answer_key_files(self) -> dict[str, Path]:
        """Return the files that the checks file names, by relative path. Students get none."""
        files = {}
        for name in _PATH_LITERAL.findall(self.checks_path.read_text(encoding="utf-8")):
            path = self.checks_path.parent / name
            if not name.startswith(("/", "..")) and path.is_file():
                files[name] = path
        return files

    def build_solved_submission(self, student_id: str) -> bytes:
        """Return the hand-out's file with `student_id` and the author's solutions filled in."""
        notebook = copy.deepcopy(self.handout)
        for cell, solved_cell in zip(notebook.cells, self.solved_cells, strict=True):
            if get_exercise_name(cell):
                cell.source = solved_cell.source
            cell.source = _STUDENT_ID_LINE.sub(f"student_id = {student_id!r}", cell.source)
        return serialize_notebook(notebook).encode()


class LabAssignment(Assignment):
    """A lesson. An attempt at an exercise earns one point, unless the exercise is optional."""

    kind = AssignmentKind.LAB
    prompt_marker = "**Exercise"

    def __init__(self, path: Path) -> None:
        lesson_number = path.name[:2]
        if path.resolve().parent != NOTEBOOKS or not lesson_number.isdigit():
            raise UserError("With --lab, name the lesson by its number, such as 02.")
        super().__init__(path, NOTEBOOKS / "checks" / f"{path.stem}.py")
        lesson_title = self.title.split(". ", 1)[-1]
        self.title = f"Lab {int(lesson_number)}: {lesson_title}"
        optional_names = _find_optional_exercises(self.solved_cells)
        self.points = {name: 0 if name in optional_names else 1 for name in self.points}

    @cached_property
    def handout(self) -> NotebookNode:
        return make_learner_notebook(self.source)


def _find_checks_path(notebook_path: Path, shipped_checks_path: Path) -> Path:
    private_checks_path = notebook_path.with_suffix(".py")
    for path in (private_checks_path, shipped_checks_path):
        if path.is_file():
            return path
    raise UserError(
        f"{notebook_path.name} needs its checks beside it, in {private_checks_path.name}."
    )


def _find_string_literals(notebook: NotebookNode) -> list[str]:
    return [
        match["text"]
        for cell in notebook.cells
        if cell.cell_type == "code"
        for match in _STRING_LITERAL.finditer(cell.source)
    ]


def _find_optional_exercises(cells: list[NotebookNode]) -> set[str]:
    """Return the names of the exercises whose label, or an enclosing heading, says "optional"."""
    optional_names = set()
    headings: dict[int, str] = {}  # the enclosing headings, by level
    for cell in cells:
        if cell.cell_type == "markdown":
            for match in _HEADING.finditer(cell.source):
                new_level = len(match["prefix"])
                headings = {level: text for level, text in headings.items() if level < new_level}
                headings[new_level] = match["text"]
        name = get_exercise_name(cell)
        if name and any(_OPTIONAL_LABEL.search(text) for text in headings.values()):
            optional_names.add(name)
    return optional_names


def write_homework_template(path: Path, shipped_path: Path | None = None) -> list[Path]:
    """Write a new private homework, copied from `shipped_path` or from a small example.

    Return the paths of its notebook and its checks file.
    """
    if not re.fullmatch(r"[\w -]+", path.stem):
        raise UserError(f"Name the homework with letters, digits, _ and -, not {path.stem!r}.")
    notebook_path = path.with_suffix(".ipynb")
    checks_path = path.with_suffix(".py")
    for output_path in (notebook_path, checks_path):
        if output_path.exists():
            raise UserError(f"{output_path} exists already. Choose another name.")
    template = HomeworkAssignment(shipped_path or _TEMPLATE_PATH)
    for cell in template.source.cells:
        cell.source = replace_checks_name(cell.source, checks_path.name)
    checks_source = template.checks_path.read_text(encoding="utf-8")
    checks_source = checks_source.replace(_TEMPLATE_PATH.stem, path.stem)
    # The name seeds the parameters, so variants that were tested under another name do not apply.
    checks_source = _VARIANTS_DEFINITION.sub("", checks_source)
    write_atomically(notebook_path, serialize_notebook(template.source))
    write_atomically(checks_path, checks_source)
    return [notebook_path, checks_path]
