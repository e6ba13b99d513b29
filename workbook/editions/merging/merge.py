"""A three-way merge of a newer version of a notebook into a learner's copy.

The learner's cells keep their text and their order. The course's changes are applied one at a
time, and a change that would alter what the grader finds becomes an update note instead.
"""

import copy
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import count, dropwhile, takewhile

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from helpers.checking import get_exercise_name
from workbook.answers import (
    convert_to_submitted_cell,
    find_assigned_student_ids,
    normalize_newlines,
)
from workbook.editions.merging.base import MergeBase
from workbook.editions.merging.dataflow import extract_definitions, find_global_names
from workbook.editions.merging.invariants import (
    STUDENT_ID_NAME,
    Fact,
    MergeCell,
    collect_grader_facts,
    trace_answer_inputs,
)
from workbook.editions.merging.matching import create_answer_finder, list_questions, match_cells
from workbook.editions.merging.parameters import (
    get_embedded_checks,
    merge_checks,
    replace_embedded_checks,
)
from workbook.editions.merging.update_notes import (
    format_supplement,
    format_update_note,
    is_supplement,
    is_update_note,
)
from workbook.editions.metadata import hash_text
from workbook.editions.transform import find_question_cells

_CHANGED_CAPTION = "The cell below is as you left it. The course's version of it is now:"
_OMITTED_CAPTION = "This cell of the course was left out, because it would change your answers:"
_ELIDED_CHECKS = "..."
_ELIDED_CHECKS_LINE = re.compile(r"(?m)^.*Homework\(r'''\.\.\.'''.*")
_ELIDED_CHECKS_COMMENT = "# The line that calls Homework is not shown here: keep yours."


@dataclass
class MergeSummary:
    changed_cell_count: int = 0  # course cells that are new or differ from the base
    kept_answer_count: int = 0
    kept_other_cell_count: int = 0  # other cells that the learner edited or added
    warnings: list[str] = field(default_factory=list)


def merge_notebooks(
    old_notebook: NotebookNode, new_notebook: NotebookNode, base: MergeBase
) -> tuple[NotebookNode, MergeSummary]:
    """Return `new_notebook` with the learner's work from `old_notebook`. Neither is modified."""
    old_notebook = copy.deepcopy(old_notebook)
    for cell in old_notebook.cells:
        cell.source = normalize_newlines(cell.source)
    merger = _NotebookMerger(old_notebook, new_notebook, base)
    merged_notebook = NotebookNode(new_notebook, cells=merger.merge())
    return copy.deepcopy(merged_notebook), merger.summary


class _NotebookMerger:
    def __init__(
        self, old_notebook: NotebookNode, new_notebook: NotebookNode, base: MergeBase
    ) -> None:
        self.base = base
        self.new_cells = {cell.id: cell for cell in new_notebook.cells}
        self.question_cells = find_question_cells(new_notebook)
        # The notes of earlier updates are dropped, and written again if they still apply.
        self.old_notes = {
            cell.source.strip() for cell in old_notebook.cells if is_update_note(cell.source)
        }
        old_cells = [cell for cell in old_notebook.cells if not is_update_note(cell.source)]
        self.old_text = "\n".join(cell.source for cell in old_cells)
        course_ids = match_cells(old_cells, new_notebook.cells, base)
        self.cells = [
            self._classify_cell(node, course_ids.get(index)) for index, node in enumerate(old_cells)
        ]
        self.old_inputs = self._trace_inputs(self.cells)
        self.relocated_names = self._find_relocated_names()
        self.supplemented_names = _find_bound_names(
            cell for cell in old_cells if is_supplement(cell.source)
        )
        self.matched_ids = set(course_ids.values())
        self.expected_facts: set[Fact] = set()
        self.summary = MergeSummary()

    def merge(self) -> list[NotebookNode]:
        has_base_order = self.base.is_in_base_order([cell.course_id or "" for cell in self.cells])
        self._record_cell_counts()
        self._warn_of_changed_questions()
        self._update_embedded_checks()
        self._detach_cells_that_answers_need()
        self._remove_obsolete_cells()
        self._refresh_course_text_and_record_facts()
        self._update_matched_cells()
        self._apply_course_order(has_base_order=has_base_order)
        self._insert_missing_cells()
        self._insert_supplements()
        self._assign_unique_ids()
        self._warn_of_changed_inputs()
        for name in sorted({fact.name for fact in self._find_changed_facts(self.cells)}):
            self._add_warning(f"The update may have changed what {name} holds: check it.")
        return [cell.node for cell in self.cells]

    def _classify_cell(self, node: NotebookNode, course_id: str | None) -> MergeCell:
        if course_id is None:
            return MergeCell(node, None, is_learner_work=not is_supplement(node.source))
        # The course's own cell may have been stamped with either line ending.
        hashes = {hash_text(node.source), hash_text(node.source.replace("\n", "\r\n"))}
        is_edited = hashes.isdisjoint(self.base.hashes.get(course_id, ()))
        if new_cell := self.new_cells.get(course_id):
            if node.cell_type != new_cell.cell_type:
                is_edited = True
            elif _elide_checks(node.source).strip() == _elide_checks(new_cell.source).strip():
                is_edited = False
        return MergeCell(node, course_id, is_learner_work=is_edited)

    def _is_changed_by_course(self, cell_id: str) -> bool:
        return self.base.hashes.get(cell_id) != {hash_text(self.new_cells[cell_id].source)}

    def _get_exercise_name(self, cell: MergeCell) -> str | None:
        return get_exercise_name(self.new_cells.get(cell.course_id, {}))

    def _add_warning(self, warning: str) -> None:
        if warning not in self.summary.warnings:
            self.summary.warnings.append(warning)

    def _trace_inputs(self, cells: list[MergeCell]) -> dict[str, set[tuple[str, str]]]:
        return trace_answer_inputs(cells, list(self.new_cells.values()))

    def _find_relocated_names(self) -> set[str]:
        """Return the names that a course cell binds now, and does not bind in the new version."""
        names = set()
        for cell in self.cells:
            if cell.course_id and not cell.is_learner_work:
                new_cells = (
                    [self.new_cells[cell.course_id]] if cell.course_id in self.new_cells else []
                )
                names |= _find_bound_names([cell.node]) - _find_bound_names(new_cells)
        return names

    def _warn_of_changed_inputs(self) -> None:
        changed_names = [
            name
            for name, inputs in self._trace_inputs(self.cells).items()
            if inputs != self.old_inputs.get(name, inputs)
        ]
        if changed_names:
            listed_names = ", ".join(sorted(changed_names))
            self._add_warning(
                f"The course has changed code that these answers use: {listed_names}. "
                "Run the notebook, and check them again."
            )

    def _record_cell_counts(self) -> None:
        self.summary.changed_cell_count = sum(map(self._is_changed_by_course, self.new_cells))
        for cell in self.cells:
            if not cell.is_learner_work or not cell.node.source.strip():
                continue
            if self._get_exercise_name(cell):
                self.summary.kept_answer_count += 1
            else:
                self.summary.kept_other_cell_count += 1

    def _warn_of_changed_questions(self) -> None:
        for cell in self.cells:
            name = self._get_exercise_name(cell) or ""
            question = self.question_cells.get(name)
            if not cell.is_learner_work or not question or question.source in self.old_text:
                continue
            if self._is_changed_by_course(question.id):
                self._add_warning(f"The question of {name} has changed: read it again.")

    def _update_embedded_checks(self) -> None:
        """Put the new checks, with the old parameters, into each cell that calls `Homework`."""
        course_cells = list(self.new_cells.values())
        setup_cell = next((cell for cell in course_cells if get_embedded_checks(cell.source)), None)
        if setup_cell is None or not any(cell.is_learner_work for cell in self.cells):
            return
        new_json = get_embedded_checks(setup_cell.source) or ""
        finder = create_answer_finder(
            [convert_to_submitted_cell(cell.node) for cell in self.cells], course_cells
        )
        for cell in self.cells:
            old_json = get_embedded_checks(cell.node.source)
            if old_json is None or cell.node.cell_type != "code":
                continue
            checks = merge_checks(old_json, new_json, finder.extract_student_id())
            cell.node.source = replace_embedded_checks(cell.node.source, checks.json_text)
            if cell.course_id == setup_cell.id:
                source = replace_embedded_checks(setup_cell.source, checks.json_text)
                self.new_cells[setup_cell.id] = NotebookNode(setup_cell, source=source)
            if not checks.has_current_parameters:
                self._add_warning(
                    "The course now gives your ID other parameters. This copy keeps your old ones, "
                    "which grading does not accept by itself: ask your instructor."
                )

    def _detach_cells_that_answers_need(self) -> None:
        """Make a course cell the learner's if their code reads a name that the course dropped."""
        learner_code = [cell.node.source for cell in self.cells if cell.is_learner_code]
        needed_names = {name for code in learner_code for name in find_global_names(code).read}
        needed_names -= _find_bound_names(self.new_cells.values())
        for index in reversed(range(len(self.cells))):
            cell = self.cells[index]
            names = _find_bound_names([cell.node]) & needed_names
            if cell.is_learner_work or not names:
                continue
            self.cells[index] = MergeCell(cell.node, None, is_learner_work=True)
            cell.node.pop("id", None)
            required_names = find_global_names(cell.node.source).read
            needed_names |= required_names - _find_bound_names(self.new_cells.values())
            self._add_warning(
                f"Your code uses {', '.join(sorted(names))}, which the course no longer defines. "
                f"The old cell {_format_excerpt(cell.node)} is kept."
            )

    def _remove_obsolete_cells(self) -> None:
        """Remove supplements and the cells that the course removed, unless they are edited."""
        remaining_cells = []
        for cell in self.cells:
            if cell.course_id is None and not cell.is_learner_work:
                continue
            if cell.course_id is None or cell.course_id in self.new_cells:
                remaining_cells.append(cell)
            elif cell.is_learner_work:
                cell.node.metadata.pop("nbgrader", None)
                remaining_cells.append(replace(cell, course_id=None))
                self._add_warning(
                    f"Your cell {_format_excerpt(cell.node)} is no longer part of the course. "
                    "It stays where it was."
                )
        self.cells = remaining_cells

    def _refresh_course_text_and_record_facts(self) -> None:
        """Record what the grader finds now, with only the course cells that the learner knows."""
        known_ids = self.matched_ids | self.base.hashes.keys()
        if self.base.version is None:  # a new cell cannot be told from a deleted one
            known_ids |= self.new_cells.keys()
        handout_cells = [
            cell
            for cell in self.new_cells.values()
            if cell.id in known_ids or get_exercise_name(cell)
        ]
        # Outdated course text must not be taken for the learner's written answer.
        for index, cell in enumerate(self.cells):
            if cell.course_id is None or cell.is_learner_work:
                continue
            new_cell = self.new_cells[cell.course_id]
            if new_cell.cell_type != "code":
                self.cells[index] = replace(cell, node=copy.deepcopy(new_cell))
            elif not get_exercise_name(new_cell):
                cell.node["id"] = new_cell.id
        self.expected_facts = collect_grader_facts(self.cells, handout_cells)

    def _find_changed_facts(self, cells: list[MergeCell]) -> set[Fact]:
        return collect_grader_facts(cells, list(self.new_cells.values())) ^ self.expected_facts

    def _try_apply_safest_candidate(self, *candidates: list[MergeCell]) -> bool:
        """Adopt the first candidate that changes the fewest facts, unless it changes a new one."""
        current_changes = self._find_changed_facts(self.cells)
        accepted = []
        for candidate in candidates:
            changes = self._find_changed_facts(candidate)
            if {fact.name for fact in changes} <= {fact.name for fact in current_changes}:
                accepted.append((len(changes), candidate))
        if accepted:
            self.cells = min(accepted, key=lambda pair: pair[0])[1]
        return bool(accepted)

    def _update_matched_cells(self) -> None:
        """Give each matched cell the course's ID and metadata and, if unedited, its source."""
        for cell in [cell for cell in self.cells if cell.course_id]:
            new_cell = self.new_cells[cell.course_id]
            if cell.is_learner_work or cell.node.source == new_cell.source:
                node = NotebookNode(cell.node, id=new_cell.id)
                node.metadata = cell.node.metadata | new_cell.metadata
            else:
                node = copy.deepcopy(new_cell)
            if node == cell.node:
                updated_cell = cell
            else:
                updated_cell = replace(cell, node=node)
                self._try_apply_safest_candidate(
                    [updated_cell if item is cell else item for item in self.cells]
                )
            current_cell = updated_cell if updated_cell in self.cells else cell
            self._add_note_if_outdated(current_cell, new_cell)

    def _add_note_if_outdated(self, cell: MergeCell, new_cell: NotebookNode) -> None:
        """Quote `new_cell` above `cell`, if `cell` lacks a change that the course made."""
        old_source, new_source = _elide_checks(cell.node.source), _elide_checks(new_cell.source)
        if get_embedded_checks(new_cell.source):  # its hash changes with the checks
            is_current = new_source in old_source
            is_changed = True
        else:
            is_current = old_source.strip() == new_source.strip()
            is_changed = self._is_changed_by_course(new_cell.id)
        had_note = _format_note(_CHANGED_CAPTION, new_cell) in self.old_notes
        if is_current or not (is_changed or had_note):
            return
        self._insert_note(self.cells.index(cell), _CHANGED_CAPTION, new_cell)
        if not had_note:
            name = get_exercise_name(new_cell)
            subject = f"answer cell of {name}" if name else f"cell {_format_excerpt(cell.node)}"
            self._add_warning(
                f"Your {subject} is kept. The course's version is in a note above it."
            )

    def _insert_note(self, index: int, caption: str, course_cell: NotebookNode) -> None:
        note = new_markdown_cell(_format_note(caption, course_cell))
        del note["id"]
        if "attachments" in course_cell:
            note["attachments"] = course_cell.attachments
        self.cells.insert(index, MergeCell(note, None, is_learner_work=False))

    def _apply_course_order(self, *, has_base_order: bool) -> None:
        """Follow the course's moves. An added cell moves with the course cell above it."""
        ranks = {cell_id: rank for rank, cell_id in enumerate(self.new_cells)}
        cell_ranks = {}
        rank = -1
        for index, cell in enumerate(self.cells):
            # A note belongs to the cell below it.
            owners = self.cells[index : index + 2] if is_update_note(cell.node.source) else [cell]
            rank = ranks.get(owners[-1].course_id, rank)
            cell_ranks[cell] = rank
        sorted_cells = sorted(self.cells, key=cell_ranks.__getitem__)
        if sorted_cells == self.cells:
            return
        if not has_base_order and any(cell.is_learner_work for cell in self.cells):
            self._add_warning("This copy's cell order differs from the course's. It is kept.")
        elif not self._preserves_inputs(sorted_cells) or not self._try_apply_safest_candidate(
            sorted_cells
        ):
            self._add_warning(
                "The course has moved cells. That could change your answers, so your order stays."
            )

    def _preserves_inputs(self, cells: list[MergeCell]) -> bool:
        """Return whether each answer in `cells` has its current inputs, or its original ones."""
        current_inputs = self._trace_inputs(self.cells)
        return all(
            inputs in (current_inputs.get(name), self.old_inputs.get(name))
            for name, inputs in self._trace_inputs(cells).items()
        )

    def _insert_missing_cells(self) -> None:
        """Insert the course cells that are new, or that the learner deleted."""
        present_ids = [cell.course_id for cell in self.cells if cell.course_id]
        alignment = SequenceMatcher(None, present_ids, list(self.new_cells), autojunk=False)
        unmoved_ids = {
            cell_id
            for start, _, length in alignment.get_matching_blocks()
            for cell_id in present_ids[start : start + length]
        }
        start_index = 0
        for cell_id, new_cell in self.new_cells.items():
            if cell_id not in present_ids:
                self._insert_course_cell(new_cell, start_index)
            course_ids = [cell.course_id for cell in self.cells]
            if cell_id in unmoved_ids or (cell_id in course_ids and cell_id not in present_ids):
                start_index = course_ids.index(cell_id) + 1

    def _insert_course_cell(self, new_cell: NotebookNode, start_index: int) -> None:
        """Insert `new_cell` among the added cells at `start_index`, as far down as is safe."""
        if name := self._find_already_answered_name(new_cell):
            self._add_warning(
                f"Your {name} is in another cell, so the course's blank cell is left out."
            )
            return
        end_index = start_index
        while end_index < len(self.cells) and self.cells[end_index].course_id is None:
            if _CHANGED_CAPTION in self.cells[end_index].node.source:
                break
            end_index += 1
        cell = MergeCell(copy.deepcopy(new_cell), new_cell.id, is_learner_work=False)
        indices = list(range(start_index, end_index + 1))
        # Facts differ while a written answer's new prompt is missing. It must go above the answer.
        if not self._find_changed_facts(self.cells) and not self._continues_split_cell(new_cell):
            indices.reverse()
        if self._try_apply_safest_candidate(
            *([*self.cells[:i], cell, *self.cells[i:]] for i in indices)
        ):
            return
        self._insert_note(end_index, _OMITTED_CAPTION, new_cell)
        self._add_warning(
            f"The course's cell {_format_excerpt(new_cell)} would change your answers, "
            "so it is only quoted in a note."
        )

    def _continues_split_cell(self, new_cell: NotebookNode) -> bool:
        """Return whether the new cells from `new_cell` on define what another cell used to."""
        following_ids = dropwhile(lambda cell_id: cell_id != new_cell.id, self.new_cells)
        present_ids = {cell.course_id for cell in self.cells}
        new_ids = takewhile(lambda cell_id: cell_id not in present_ids, following_ids)
        bound_names = _find_bound_names(self.new_cells[cell_id] for cell_id in new_ids)
        return not bound_names.isdisjoint(self.relocated_names)

    def _insert_supplements(self) -> None:
        """Define the names that are missing because a course cell is kept or only quoted."""
        course_cells = list(self.new_cells.values())
        answer_names = {*list_questions(course_cells), STUDENT_ID_NAME}
        read_names = _find_read_names(course_cells)
        for new_cell in course_cells:
            cell = self._find_cell_or_note(new_cell)
            if cell is None or new_cell.cell_type != "code" or cell.node.source == new_cell.source:
                continue
            defined_names = self._find_defined_names(self.cells.index(cell)) | answer_names
            names = _find_bound_names([new_cell]) - defined_names
            # A question's text may refer to a new name that no cell reads.
            is_new_version = cell.course_id and self._is_changed_by_course(new_cell.id)
            if not is_new_version or get_exercise_name(new_cell):
                names &= read_names | self.supplemented_names
            statements = [
                statement
                for statement in extract_definitions(new_cell.source, names, defined_names)
                if not get_embedded_checks(statement)
                and answer_names.isdisjoint(find_global_names(statement).bound)
            ]
            if statements:
                self._insert_supplement("\n".join(statements), cell, names)

    def _find_cell_or_note(self, course_cell: NotebookNode) -> MergeCell | None:
        note = _format_note(_OMITTED_CAPTION, course_cell)
        for cell in self.cells:
            if cell.course_id == course_cell.id or cell.node.source == note:
                return cell
        return None

    def _find_defined_names(self, index: int) -> set[str]:
        """Return the names that are bound up to `index`, or below it before any cell reads them."""
        names = _find_bound_names(cell.node for cell in self.cells[: index + 1])
        read_names: set[str] = set()
        for cell in self.cells[index + 1 :]:
            names |= _find_bound_names([cell.node]) - read_names
            read_names |= _find_read_names([cell.node])
        return names

    def _insert_supplement(self, code: str, cell: MergeCell, names: set[str]) -> None:
        """Insert `code` below `cell`, or above it if that protects the learner's definitions."""
        node = new_code_cell(format_supplement(code))
        del node["id"]
        supplement = MergeCell(node, None, is_learner_work=False)
        index = self.cells.index(cell)
        indices = [index + 1]
        input_names = _find_read_names([node]) - _find_bound_names([node])
        if input_names.isdisjoint(_find_bound_names([cell.node])):
            has_note = index > 0 and is_update_note(self.cells[index - 1].node.source)
            indices.append(index - 1 if has_note else index)
        listed_names = ", ".join(sorted(names))
        if not self._try_apply_safest_candidate(
            *([*self.cells[:i], supplement, *self.cells[i:]] for i in indices)
        ):
            self._add_warning(
                f"The course's code for {listed_names} would change your answers, "
                "so it is left out. Cells that need it will fail until you define it."
            )
        elif not names <= self.supplemented_names:
            self._add_warning(f"A cell is added that defines {listed_names}, as the course does.")

    def _find_already_answered_name(self, new_cell: NotebookNode) -> str | None:
        """Return the variable that `new_cell` leaves blank, if the learner's code binds it."""
        name = get_exercise_name(new_cell)
        if new_cell.cell_type == "code" and find_assigned_student_ids(new_cell.source):
            name = STUDENT_ID_NAME
        learner_nodes = [cell.node for cell in self.cells if cell.is_learner_work]
        return name if name in _find_bound_names(learner_nodes) else None

    def _assign_unique_ids(self) -> None:
        """Give a new ID to each cell whose ID is missing, in use, or another course cell's."""
        reserved_ids = self.new_cells.keys() | self.base.hashes.keys()
        used_ids = reserved_ids | {cell.node.get("id") for cell in self.cells}
        unused_ids = (f"own-{number}" for number in count(1) if f"own-{number}" not in used_ids)
        for cell in self.cells:
            cell_id = cell.node.get("id")
            if cell_id and cell_id == cell.course_id:
                continue
            if not cell_id or cell_id in reserved_ids:
                cell.node["id"] = next(unused_ids)
            if cell_id in self.new_cells and get_exercise_name(self.new_cells[cell_id]):
                cell.node.metadata |= self.new_cells[cell_id].metadata  # still an answer cell
            reserved_ids.add(cell.node.id)


def _find_bound_names(cells: Iterable[NotebookNode]) -> set[str]:
    code_cells = [cell for cell in cells if cell.cell_type == "code"]
    return {name for cell in code_cells for name in find_global_names(cell.source).bound}


def _find_read_names(cells: Iterable[NotebookNode]) -> set[str]:
    code_cells = [cell for cell in cells if cell.cell_type == "code"]
    return {name for cell in code_cells for name in find_global_names(cell.source).read}


def _format_note(caption: str, course_cell: NotebookNode) -> str:
    source = _ELIDED_CHECKS_LINE.sub(_ELIDED_CHECKS_COMMENT, _elide_checks(course_cell.source))
    return format_update_note(caption, NotebookNode(course_cell, source=source))


def _elide_checks(source: str) -> str:
    return replace_embedded_checks(source, _ELIDED_CHECKS)


def _format_excerpt(cell: NotebookNode) -> str:
    return repr(cell.source.strip().partition("\n")[0][:40])
