"""Static analysis of a submitted notebook. None of its code is executed."""

import json
import re
from abc import ABC, abstractmethod

from helpers.checking import (
    find_literal_assignments,
    get_exercise_name,
)
from workbook.answers import (
    AnswerFinder,
    SubmittedCell,
    convert_to_submitted_cell,
    defines_name,
    join_and_truncate_paragraphs,
    parse_notebook,
)
from workbook.assignments import Assignment, AssignmentIdentity, AssignmentKind
from workbook.editions.transform import find_question_cells
from workbook.grading.submissions import UnreadableFileError

_HOMEWORK_NAME = re.compile(r'\{"homework": ?"([^"]+)"')
_LAB_NAME = re.compile(r"""(?m)^\w+ = Lab\(["'](\w{1,60})""")
_TRIPLE_QUOTED = r""" \"{3}(?s:.*?)\"{3} | '{3}(?s:.*?)'{3} """
_SINGLE_QUOTED = r""" "[^"\n]*" | '[^'\n]*' """
_DOCUMENTATION = re.compile(
    rf"""
    ^[ \t]* [rR]? (?:{_TRIPLE_QUOTED})
    | (?<=:\n) [ \t]+ (?:{_SINGLE_QUOTED}) [ \t]*$
    | \#.*
    | (?P<literal> {_TRIPLE_QUOTED} | {_SINGLE_QUOTED})
    """,
    re.MULTILINE | re.VERBOSE,
)


class SubmittedNotebook(AnswerFinder, ABC):
    """A student's notebook, with each cell assigned to its question."""

    def __init__(self, content: bytes, assignment: Assignment) -> None:
        cells, self._original_cell_ids = _parse_cells_and_stamped_ids(content)
        super().__init__(cells, assignment.handout.cells, list(assignment.points))
        self.assignment = assignment
        self.code = "\n".join(cell.source for cell in self.code_cells)
        self._assign_cells_to_questions()

    @abstractmethod
    def _is_in_section(self, cell: SubmittedCell, question: str) -> bool:
        """Return whether `cell`, which is below the answer cell of `question`, belongs to it."""

    @abstractmethod
    def _contributes_to_answer(self, cell: SubmittedCell, question: str) -> bool:
        """Return whether the code in `cell` counts toward the answer to `question`."""

    @abstractmethod
    def _list_student_text_cells(self) -> list[SubmittedCell]:
        """Return the Markdown and Raw cells in which code could be a misplaced answer."""

    def _assign_cells_to_questions(self) -> None:
        current_question = ""
        for cell in self.cells:
            if cell.is_answer_cell:
                current_question = cell.question
            elif self._is_in_section(cell, current_question):
                cell.question = current_question

    def identify_assignment(self) -> AssignmentIdentity | None:
        """Return the assignment that this notebook is a copy of, or None if that is unknown.

        A notebook that names no assignment counts as the expected one if it mentions at least
        half of the exercises.
        """
        expected = self.assignment.identity
        escaped_name = json.dumps(expected.name)[1:-1]
        patterns = {AssignmentKind.HOMEWORK: _HOMEWORK_NAME, AssignmentKind.LAB: _LAB_NAME}
        for kind, pattern in patterns.items():
            names = pattern.findall(self.code)
            if kind is expected.kind and escaped_name in names:
                return expected
            if names:
                return AssignmentIdentity(kind, names[0])
        exercises = self.assignment.exercises
        mentioned = [item for item in exercises if re.search(rf"\b{item.name}\b", self.code)]
        return expected if 2 * len(mentioned) >= len(exercises) else None

    def extract_answer_code(self, question: str) -> str:
        """Return the code cells for `question` that the student wrote or changed."""
        sources = [
            cell.source.strip()
            for cell in self.code_cells
            if self._contributes_to_answer(cell, question)
            and cell.source.strip() not in self._provided_sources
            and self._extract_student_text(cell)
        ]
        return join_and_truncate_paragraphs(list(dict.fromkeys(sources)))

    def extract_code_from_text_cells(self, question: str) -> str:
        """Return the Markdown and Raw cells that define `question`, and are never executed."""
        sources = [
            cell.source
            for cell in self._list_student_text_cells()
            if defines_name(cell.source, question) and self._extract_student_text(cell)
        ]
        return join_and_truncate_paragraphs(sources)


class SubmittedHomework(SubmittedNotebook):
    """A homework notebook. A question's section extends to the next answer cell."""

    def _is_in_section(self, cell: SubmittedCell, question: str) -> bool:
        return True

    def _contributes_to_answer(self, cell: SubmittedCell, question: str) -> bool:
        return cell.question == question or defines_name(cell.source, question)

    def _list_student_text_cells(self) -> list[SubmittedCell]:
        return [cell for cell in self.cells if not cell.is_code]

    def count_distinct_literals(self, variable_name: str) -> int:
        """Return the number of different literal values that are assigned to `variable_name`."""
        literals = set()
        for cell in self.code_cells:
            if variable_name in cell.source:
                literals.update(find_literal_assignments(cell.source, variable_name))
        return len(literals)


class SubmittedLab(SubmittedNotebook):
    """A lesson notebook. Most cells below an answer cell are the lesson's, not the student's."""

    def _is_in_section(self, cell: SubmittedCell, question: str) -> bool:
        return defines_name(cell.source, question)

    def _contributes_to_answer(self, cell: SubmittedCell, question: str) -> bool:
        if cell.question:
            return cell.question == question
        return defines_name(cell.source, question)

    def _list_student_text_cells(self) -> list[SubmittedCell]:
        # The lesson's own text may show faulty code for the student to fix.
        handout_cells = self.assignment.handout.cells
        lesson_ids = {cell.id for cell in handout_cells if not get_exercise_name(cell)}
        return [cell for cell in self.cells if not cell.is_code and cell.id not in lesson_ids]

    def find_exercises_added_later(self) -> list[str]:
        """Return the exercises that are newer than this copy, as opposed to deleted from it."""
        present_ids = set(self._original_cell_ids)
        present_ids.update(cell.question for cell in self.cells if cell.is_answer_cell)
        absent_names = [
            name
            for name in self.assignment.points
            if name not in present_ids and f'check("{name}")' not in self.code
        ]
        # If more than a third are absent, assume that the student deleted them.
        if 3 * len(absent_names) > len(self.assignment.points):
            return []
        return absent_names

    def has_different_prompt_numbers(self, question: str) -> bool:
        """Return whether the numbers in the prompt of `question` differ from the lesson's."""
        prompt_cell = find_question_cells(self.assignment.handout).get(question)
        if not prompt_cell:
            return False
        expected_numbers = self._extract_prompt_numbers(prompt_cell.source)
        return any(
            self._extract_prompt_numbers(cell.source) != expected_numbers
            for cell in self.cells
            if cell.id == prompt_cell.id
        )

    def _extract_prompt_numbers(self, markdown: str) -> list[str]:
        labeled_prompt = markdown.partition(self.assignment.prompt_marker)[2]
        prompt = labeled_prompt.partition(":")[2]
        return re.findall(r"\d+", prompt)

    def has_attempted(self, question: str) -> bool:
        """Return whether the answer has code besides documentation and any release's stub."""
        placeholder_line = re.compile(rf"def {question}\(|lab\.|.*\.\.\.")
        handout_lines = {
            line for cell in self._handout_cells for line in _list_code_lines(cell.source)
        }
        return any(
            line not in handout_lines and not placeholder_line.match(line)
            for line in _list_code_lines(self.extract_answer_code(question))
        )


def _list_code_lines(source: str) -> list[str]:
    """Return the non-empty lines without comments or docstrings. `source` need not be valid."""
    code = _DOCUMENTATION.sub(lambda match: match["literal"] or "", source)
    return [line.strip() for line in code.splitlines() if line.strip()]


def parse_submitted_notebook(content: bytes, assignment: Assignment) -> SubmittedNotebook:
    """Parse an .ipynb file's `content` as a submission to `assignment`."""
    match assignment.kind:
        case AssignmentKind.HOMEWORK:
            return SubmittedHomework(content, assignment)
        case AssignmentKind.LAB:
            return SubmittedLab(content, assignment)


def describe_assignment_identity(identity: AssignmentIdentity | None) -> str:
    """Return a noun phrase for a result of `identify_assignment`, such as "the lab 02_knn"."""
    if identity is None:
        return "some other notebook"
    return f"the {identity.kind} {identity.name[:60]}"


def _parse_cells_and_stamped_ids(content: bytes) -> tuple[list[SubmittedCell], list[str]]:
    """Return a notebook's cells, and the ids of the cells that it was distributed with."""
    try:
        notebook = parse_notebook(content)
        version_stamp = notebook.get("metadata", {}).get("workbook")
        original_cell_ids = []
        if isinstance(version_stamp, dict):
            original_cell_ids = list(version_stamp.get("cells", ()))
        cells = [cell for cell in map(convert_to_submitted_cell, notebook.cells) if cell]
    except Exception as error:  # a damaged file can raise anything, and must not stop the class
        raise UnreadableFileError("It is damaged or cut short, or is not a notebook.") from error
    return cells, original_cell_ids
