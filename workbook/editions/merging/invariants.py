"""What an update must preserve: everything in a notebook that decides what its answers earn."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from nbformat import NotebookNode

from workbook.answers import SubmittedCell, convert_to_submitted_cell
from workbook.editions.merging.dataflow import find_global_names
from workbook.editions.merging.matching import (
    create_answer_finder,
    list_questions,
    list_written_questions,
)
from workbook.editions.merging.parameters import replace_embedded_checks
from workbook.editions.merging.provenance import ProvenanceTracer

STUDENT_ID_NAME = "student_id"


@dataclass(frozen=True, eq=False)
class MergeCell:
    """A cell of the notebook that is being merged."""

    node: NotebookNode
    course_id: str | None  # the ID of the course cell that it stands for
    is_learner_work: bool  # whether the learner wrote or edited it

    @property
    def is_learner_code(self) -> bool:
        return self.is_learner_work and self.node.cell_type == "code"


class Aspect(Enum):
    TEXT = auto()  # the student ID, or a written answer
    DEFINITION_AT_READ = auto()
    DEFINITION_AT_CHECK = auto()
    DEFINITION_AT_END = auto()


@dataclass(frozen=True)
class Fact:
    """One input of the grader, such as the source of the cell that defines `name` at its check."""

    aspect: Aspect
    name: str
    values: tuple[str, ...]


def collect_grader_facts(
    cells: Sequence[MergeCell], handout_cells: Sequence[NotebookNode]
) -> set[Fact]:
    """Return what the grader finds in `cells`, and which of the learner's definitions it uses."""
    submitted_cells = [convert_to_submitted_cell(cell.node) for cell in cells]
    finder = create_answer_finder(submitted_cells, handout_cells)
    facts = {Fact(Aspect.TEXT, STUDENT_ID_NAME, (finder.extract_student_id(),))}
    for name in list_written_questions(handout_cells):
        facts.add(Fact(Aspect.TEXT, name, (finder.extract_written_answer(name),)))
    code_cells = [
        (submitted_cell, cell.is_learner_work)
        for submitted_cell, cell in zip(submitted_cells, cells, strict=True)
        if submitted_cell and submitted_cell.is_code
    ]
    return facts | _trace_definitions(code_cells, list_questions(handout_cells))


def trace_answer_inputs(
    cells: Sequence[MergeCell], handout_cells: Sequence[NotebookNode]
) -> dict[str, set[tuple[str, str]]]:
    """Return the name and fingerprint of each variable that an answer in code uses, by answer."""
    answer_names = set(list_questions(handout_cells))
    tracer = ProvenanceTracer()
    inputs: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for cell in cells:
        if cell.node.cell_type != "code":
            continue
        cell_inputs = tracer.trace_cell(replace_embedded_checks(cell.node.source, ""))
        if cell.is_learner_work:
            for name in find_global_names(cell.node.source).bound & answer_names:
                inputs[name].update(cell_inputs.items())
    for name, answer_inputs in inputs.items():  # the grader also calls functions at the end
        answer_inputs.update(tracer.get_fingerprints(frozenset({name})).items())
    return dict(inputs)


def _trace_definitions(
    code_cells: list[tuple[SubmittedCell, bool]], answer_names: list[str]
) -> set[Fact]:
    """Return the learner's reaching definitions. Each cell comes with `is_learner_work`."""
    facts = set()
    definitions: dict[str, str] = {}  # the source of the learner's cell that last bound each name
    definitions_at_check: dict[str, list[str]] = defaultdict(list)
    names_read_at_end = {*answer_names, STUDENT_ID_NAME}
    for cell, is_learner_work in code_cells:
        names = find_global_names(cell.source)
        if is_learner_work:
            for name in names.read & definitions.keys():
                facts.add(Fact(Aspect.DEFINITION_AT_READ, name, (definitions[name], cell.source)))
            names_read_at_end |= names.read_in_functions
            definitions |= dict.fromkeys(names.bound, cell.source)
        else:
            for name in names.bound:
                definitions.pop(name, None)
        for name in definitions.keys() & answer_names:
            has_check_call = f'check("{name}")' in cell.source or f"check('{name}')" in cell.source
            if has_check_call or cell.question == name:
                definitions_at_check[name].append(definitions[name])
    for name in names_read_at_end & definitions.keys():
        facts.add(Fact(Aspect.DEFINITION_AT_END, name, (definitions[name],)))
    for name, sources in definitions_at_check.items():
        distinct_sources = tuple(source for source, _ in groupby(sources))
        if distinct_sources != (definitions.get(name),):  # else the checks add no evaluation
            facts.add(Fact(Aspect.DEFINITION_AT_CHECK, name, distinct_sources))
    return facts
