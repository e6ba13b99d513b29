"""Match the cells of a learner's notebook to the course cells that they came from."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from nbformat import NotebookNode

from helpers.checking import get_exercise_name
from workbook.answers import (
    AnswerFinder,
    SubmittedCell,
    convert_to_submitted_cell,
    find_assigned_student_ids,
)
from workbook.editions.merging.base import MergeBase
from workbook.editions.merging.parameters import get_embedded_checks
from workbook.editions.merging.update_notes import is_supplement
from workbook.editions.metadata import hash_text

_MIN_SIMILARITY = 0.7


def create_answer_finder(
    cells: Sequence[SubmittedCell | None], handout_cells: Sequence[NotebookNode]
) -> AnswerFinder:
    """Return the grader's view of `cells`, which are results of `convert_to_submitted_cell`."""
    graded_cells = [cell for cell in cells if cell]
    return AnswerFinder(graded_cells, handout_cells, list_questions(handout_cells))


def list_questions(handout_cells: Sequence[NotebookNode]) -> list[str]:
    return [name for cell in handout_cells if (name := get_exercise_name(cell))]


def list_written_questions(handout_cells: Sequence[NotebookNode]) -> list[str]:
    return list_questions([cell for cell in handout_cells if cell.cell_type != "code"])


def match_cells(
    old_cells: Sequence[NotebookNode], new_cells: Sequence[NotebookNode], base: MergeBase
) -> dict[int, str]:
    """Return course cell IDs by index in `old_cells`. No ID occurs twice."""
    return _CellMatcher(old_cells, new_cells, base).match()


class _CellMatcher:
    def __init__(
        self, old_cells: Sequence[NotebookNode], new_cells: Sequence[NotebookNode], base: MergeBase
    ) -> None:
        self.old_cells = old_cells
        self.new_cells = new_cells
        self.base = base
        self.submitted_cells = [
            None if is_supplement(cell.source) else convert_to_submitted_cell(cell)
            for cell in old_cells
        ]
        self.hashes = {cell.id: {hash_text(cell.source)} for cell in new_cells}
        for cell_id, hashes in base.hashes.items():
            self.hashes.setdefault(cell_id, set()).update(hashes)
        self.answer_cell_ids = {
            name: cell.id for cell in new_cells if (name := get_exercise_name(cell))
        }
        self.matches: dict[int, str] = {}

    def match(self) -> dict[int, str]:
        self._match_by_id()
        self._match_by_hash()
        self._match_code_cells_by_role()
        self._match_by_similarity()
        self._match_written_answers()
        return self.matches

    def _list_unmatched_cells(self) -> list[tuple[int, SubmittedCell]]:
        cells = enumerate(self.submitted_cells)
        return [(index, cell) for index, cell in cells if cell and index not in self.matches]

    def _add_match_if_unmatched(self, index: int, cell_id: str) -> None:
        if index not in self.matches and cell_id not in self.matches.values():
            self.matches[index] = cell_id

    def _match_by_id(self) -> None:
        for index, cell in self._list_unmatched_cells():
            cell_id = self.answer_cell_ids.get(cell.id, cell.id)
            if cell_id in self.hashes:
                self._add_match_if_unmatched(index, cell_id)

    def _match_by_hash(self) -> None:
        """Match unedited cells. Their order decides between cells with the same source."""
        new_hashes = {cell.id: hash_text(cell.source) for cell in self.new_cells}
        new_hashes_by_old_hash = {
            digest: new_hashes[cell_id] for cell_id in new_hashes for digest in self.hashes[cell_id]
        }
        old_hashes = [hash_text(cell.source) for cell in self.old_cells]
        old_keys = [new_hashes_by_old_hash.get(digest, digest) for digest in old_hashes]
        alignment = SequenceMatcher(None, old_keys, list(new_hashes.values()), autojunk=False)
        for old_start, new_start, length in alignment.get_matching_blocks():
            for offset in range(length):
                self._add_match_if_unmatched(
                    old_start + offset, self.new_cells[new_start + offset].id
                )
        for index, _ in self._list_unmatched_cells():
            for cell_id, hashes in self.hashes.items():
                if old_hashes[index] in hashes:
                    self._add_match_if_unmatched(index, cell_id)

    def _match_code_cells_by_role(self) -> None:
        """Match the code cells in which the grader finds an answer, the ID or the checks."""
        create_answer_finder(self.submitted_cells, self.new_cells)  # marks the answer cells
        for index, cell in self._list_unmatched_cells():
            if cell.is_answer_cell:
                self._add_match_if_unmatched(index, self.answer_cell_ids[cell.question])
        for find_role in (get_embedded_checks, find_assigned_student_ids):
            course_cells = [cell for cell in self.new_cells if cell.cell_type == "code"]
            for course_cell in filter(lambda cell: find_role(cell.source), course_cells):
                for index, cell in self._list_unmatched_cells():
                    if cell.is_code and find_role(cell.source):
                        self._add_match_if_unmatched(index, course_cell.id)

    def _match_by_similarity(self) -> None:
        """Match edited cells that have lost their IDs, except for answers in code."""
        candidates = []
        for course_cell in self.new_cells:
            is_code_answer = course_cell.cell_type == "code" and get_exercise_name(course_cell)
            if course_cell.id in self.matches.values() or is_code_answer:
                continue
            if self.base.version and course_cell.id not in self.base.hashes:
                continue  # the learner has never had this cell
            for index, cell in self._list_unmatched_cells():
                if self.old_cells[index].cell_type == course_cell.cell_type:
                    similarity = _compute_similarity(course_cell.source, cell.source)
                    candidates.append((-similarity, index, course_cell.id))
        for negated_similarity, index, cell_id in sorted(candidates):
            if -negated_similarity >= _MIN_SIMILARITY:
                self._add_match_if_unmatched(index, cell_id)

    def _match_written_answers(self) -> None:
        """Match the first unmatched text cell in the section of each written question."""
        for index, cell in enumerate(self.submitted_cells):
            if cell and index in self.matches:
                cell.id = self.matches[index]  # a reworded prompt still starts its section
        known_cells = [
            cell
            for cell in self.new_cells
            if cell.id in self.matches.values() or get_exercise_name(cell)
        ]
        finder = create_answer_finder(self.submitted_cells, known_cells)
        for name in list_written_questions(self.new_cells):
            section_cells = finder.list_written_section_cells(name)
            for index, cell in self._list_unmatched_cells():
                if not cell.is_code and any(cell is other for other in section_cells):
                    self._add_match_if_unmatched(index, self.answer_cell_ids[name])


def _compute_similarity(course_source: str, learner_source: str) -> float:
    """Return a ratio from 0 to 1. It is at least `_MIN_SIMILARITY` if the first line is kept."""
    course_words = re.findall(r"\w+", course_source)
    learner_words = re.findall(r"\w+", learner_source)
    ratio = SequenceMatcher(None, course_words, learner_words, autojunk=False).ratio()
    if course_words and course_source.splitlines()[0] in learner_source.splitlines():
        return max(ratio, _MIN_SIMILARITY)
    return ratio
