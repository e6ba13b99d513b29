"""Extract from an assignment the metadata that is stored with its grades."""

from helpers.checking import contains_homework_call, get_exercise_name
from helpers.locations import NOTEBOOKS
from workbook.assignments import Assignment, LabAssignment
from workbook.grading.models import AssignmentMetadata, HomeworkMetadata, LabMetadata

MAX_UNLABELED_PROMPT_LENGTH = 1500


def extract_metadata(assignment: Assignment) -> AssignmentMetadata:
    metadata_class = LabMetadata if isinstance(assignment, LabAssignment) else HomeworkMetadata
    path = assignment.path.resolve()
    handout_sources = [cell.source for cell in assignment.handout.cells]
    return metadata_class(
        name=assignment.name,
        title=assignment.title,
        private_path="" if path.is_relative_to(NOTEBOOKS) else str(path),
        handout_text="\n".join(
            source for source in handout_sources if not contains_homework_call(source)
        ),
        points=dict(assignment.points),
        prompts=_extract_prompts(assignment, assignment.prompt_marker),
        solutions={
            name: cell.source
            for cell in assignment.solved_cells
            if (name := get_exercise_name(cell))
        },
        rubrics={question.name: dict(question.rubric) for question in assignment.written_questions},
        mistake_messages={
            exercise.name: {mistake.name: mistake.message for mistake in exercise.mistakes}
            for exercise in assignment.exercises
        },
    )


def _extract_prompts(assignment: Assignment, start_marker: str) -> dict[str, str]:
    """Return the Markdown above each answer cell, from the last `start_marker` on."""
    prompts = {}
    prompt = ""
    for cell, handout_cell in zip(assignment.solved_cells, assignment.handout.cells, strict=True):
        if name := get_exercise_name(cell):
            prompts[name] = prompt
            prompt = ""
        elif cell.cell_type == "markdown":
            start = handout_cell.source.find(start_marker)
            if start >= 0:
                prompt = handout_cell.source[start:]
            else:
                prompt = f"{prompt}\n\n{handout_cell.source}"[-MAX_UNLABELED_PROMPT_LENGTH:]
    return prompts
