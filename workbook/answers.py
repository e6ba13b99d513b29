"""Find a student's answers and ID in a notebook, for both the grader and `workbook update`."""

import ast
import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import nbformat
from nbformat import NotebookNode

from helpers.checking import contains_homework_assignment, get_exercise_name, get_grade_id
from helpers.homework import normalize_student_id
from workbook.editions import colab
from workbook.editions.merging.update_notes import (
    is_update_note,
    remove_supplement_header,
    remove_update_note,
)

MAX_ANSWER_LENGTH = 20_000
MAX_STUDENT_ID_LENGTH = 100
_MIN_COMMENT_ANSWER_WORDS = 12  # a shorter comment is not taken for a written answer
_STUDENT_ID_ASSIGNMENT = re.compile(
    r"(?m)^[ \t]*student_id[ \t]*(?::[ \t]*str[ \t]*)?=(?!=)([^#\n]{1,120})"
)
_COMMENT_OR_DOCSTRING = re.compile(r'#+(.*)|"""([^"]*)"""|\'\'\'([^\']*)\'\'\'')


@dataclass
class SubmittedCell:
    is_code: bool
    source: str
    id: str  # the nbgrader grade_id, or else the cell id
    question: str = ""  # the name of the question whose section contains the cell
    is_answer_cell: bool = False  # whether it is the answer cell of that question


def parse_notebook(content: bytes) -> NotebookNode:
    """Parse an .ipynb file's `content`. Validation is skipped, as it would replace cell IDs."""
    return nbformat.convert(nbformat.reader.reads(content.decode("utf-8-sig")), 4)


def normalize_newlines(source: str) -> str:
    """Return `source` with LF line endings. Some editors save cells with CRLF."""
    return source.replace("\r\n", "\n")


def convert_to_submitted_cell(cell: NotebookNode) -> SubmittedCell | None:
    """Return what the grader reads of `cell`, or None for Colab's setup cell or an update note."""
    source = normalize_newlines("".join(cell.source).encode(errors="replace").decode())
    if source.startswith(colab.SETUP_CELL_MARKER) or is_update_note(source):
        return None
    cell_id = str(get_grade_id(cell) or cell.get("id"))
    source = remove_supplement_header(remove_update_note(source))
    return SubmittedCell(cell.cell_type == "code", source, cell_id)


class AnswerFinder:
    """Marks the answer cells among `cells`, and extracts the ID and the written answers."""

    def __init__(
        self,
        cells: list[SubmittedCell],
        handout_cells: Sequence[NotebookNode],
        question_names: Sequence[str],
    ) -> None:
        self.cells = cells
        self.code_cells = [cell for cell in cells if cell.is_code]
        self._handout_cells = handout_cells
        self._question_names = question_names
        self._handout_lines = {
            line.strip() for cell in handout_cells for line in cell.source.splitlines()
        }
        self._provided_sources = {
            cell.source.strip() for cell in handout_cells if not get_exercise_name(cell)
        }
        self._mark_answer_cells()

    def _mark_answer_cells(self) -> None:
        """Find each answer cell by its id or, if the id is lost, by the name that it defines."""
        cell_ids = {cell.id for cell in self.cells}
        unlocated_questions = [name for name in self._question_names if name not in cell_ids]
        for cell in self.cells:
            if cell.id in self._question_names:
                cell.question = cell.id
                cell.is_answer_cell = True
            elif cell.is_code and (name := _find_defined_name(cell.source, unlocated_questions)):
                cell.question = name
                cell.is_answer_cell = True
                unlocated_questions.remove(name)

    def extract_student_id(self) -> str:
        """Return the last ID assigned above the `Homework(` call, or else the first below it."""
        ids_above: list[str] = []
        ids_below: list[str] = []
        is_below_checker = False
        for cell in self.code_cells:
            if "student_id" not in cell.source:
                continue
            normalized_ids = map(normalize_student_id, find_assigned_student_ids(cell.source))
            student_ids = [student_id for student_id in normalized_ids if student_id]
            if is_below_checker:
                ids_below += student_ids
            else:
                ids_above += student_ids
            if contains_homework_assignment(cell.source):
                is_below_checker = True
        if ids_above:
            return ids_above[-1][:MAX_STUDENT_ID_LENGTH]
        if ids_below:
            return ids_below[0][:MAX_STUDENT_ID_LENGTH]
        return ""

    def extract_written_answer(self, question: str) -> str:
        """Return the student's text in the section of `question`, or else their text elsewhere."""
        texts = self._extract_section_texts(question)
        if not any(text.strip() for text in texts):
            texts = self._extract_misplaced_texts(question)
        return join_and_truncate_paragraphs([text.strip() for text in texts if text.strip()])

    def list_written_section_cells(self, question: str) -> list[SubmittedCell]:
        """Return the prompt and the answer cell of `question`, and the cells added around them."""
        answer_index = self._get_handout_index(question)
        prompt_cell = self._handout_cells[answer_index - 1]
        placeholder = self._handout_cells[answer_index].source.strip()
        start_ids = {question, prompt_cell.id}
        start_sources = {prompt_cell.source.strip(), placeholder}
        end_ids = {cell.id for cell in self._handout_cells} - start_ids
        section_cells = []
        is_in_section = False
        for cell in self.cells:
            source = cell.source.strip()
            if cell.id in start_ids or source in start_sources:
                is_in_section = True
            elif cell.id in end_ids or source in self._provided_sources or cell.is_answer_cell:
                is_in_section = False
            if is_in_section:
                section_cells.append(cell)
        return section_cells

    def _get_handout_index(self, question: str) -> int:
        return [get_exercise_name(cell) for cell in self._handout_cells].index(question)

    def _extract_section_texts(self, question: str) -> list[str]:
        """Return the student's text in the answer cell and in the cells added around it."""
        placeholder = self._handout_cells[self._get_handout_index(question)].source.strip()
        texts = []
        for cell in self.list_written_section_cells(question):
            source = cell.source.strip()
            if cell.id == question or not any(map(self._is_handout_line, source.splitlines())):
                texts.append(source.replace(placeholder, ""))
            else:
                texts.append(self._extract_student_text(cell))
        return texts

    def _extract_misplaced_texts(self, question: str) -> list[str]:
        """Return the student's Markdown outside other answer cells, and their long comments."""
        other_questions = set(self._question_names) - {question}
        texts = [
            self._extract_student_text(cell)
            for cell in self.cells
            if not cell.is_code and cell.id not in other_questions
        ]
        for cell in self.code_cells:
            comments = _extract_comments(self._extract_student_text(cell))
            if len(comments.split()) >= _MIN_COMMENT_ANSWER_WORDS:
                texts.append(comments)
        return texts

    def _extract_student_text(self, cell: SubmittedCell) -> str:
        """Return the lines of `cell` that are not from the hand-out."""
        if cell.is_code and contains_homework_assignment(cell.source):
            return ""
        lines = cell.source[:MAX_ANSWER_LENGTH].splitlines()
        return "\n".join(line for line in lines if not self._is_handout_line(line)).strip()

    def _is_handout_line(self, line: str) -> bool:
        """Return whether `line` is in the hand-out, or is a paragraph that it has reworded."""
        text = line.strip()
        if not text:
            return False
        if text in self._handout_lines:
            return True
        is_paragraph = 80 < len(text) < 2000
        return is_paragraph and any(_is_rewording(text, known) for known in self._handout_lines)


def defines_name(source: str, name: str) -> bool:
    """Return whether `source` defines or assigns `name`. It may have a syntax error."""
    if name not in source:
        return False
    definition = rf"def\s+{name}\b"
    assignment = rf"(?:\w+, *)*{name}(?:, *\w+)*\s*(?::[^=\n]+)?[-+*/]?=(?!=)"
    pattern = re.compile(rf"\s*(?:{definition}|{assignment})")
    return any(pattern.match(line[:300]) for line in source.splitlines())


def _find_defined_name(source: str, candidate_names: list[str]) -> str | None:
    for name in candidate_names:
        if defines_name(source, name):
            return name
    return None


def find_assigned_student_ids(source: str) -> list[str]:
    """Return the values assigned to `student_id`. An unquoted one is returned as source text."""
    try:
        statements = ast.parse(source).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return [text.strip("\"'“”‘’ \t") for text in _STUDENT_ID_ASSIGNMENT.findall(source)]
    student_ids = []
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name("student_id")], value) | ast.AnnAssign(
                ast.Name("student_id"), _, ast.expr() as value
            ):
                if isinstance(value, ast.Constant) and isinstance(value.value, str):
                    student_ids.append(value.value)
                else:  # 2023-1187 is an ID, not a subtraction
                    student_ids.append(ast.get_source_segment(source, value) or "")
    return student_ids


def _is_rewording(paragraph: str, original: str) -> bool:
    if paragraph[:20] != original[:20] or len(paragraph) >= len(original) + 60:
        return False
    return difflib.SequenceMatcher(None, original.split(), paragraph.split()).ratio() > 0.7


def _extract_comments(code: str) -> str:
    """Return the text of the comments and triple-quoted strings in `code`."""
    return "\n".join("".join(groups).strip() for groups in _COMMENT_OR_DOCSTRING.findall(code))


def join_and_truncate_paragraphs(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraphs)[:MAX_ANSWER_LENGTH]
