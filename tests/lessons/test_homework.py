"""Every shipped homework: the handout's content, and the expected values of every variant."""

import json
import re
from functools import cache
from itertools import pairwise

import pytest
from answering import pick_first_alternative

from helpers.checking import get_exercise_name
from helpers.checking.diagnosis import diagnose_results
from helpers.checking.execution import run_test_cases
from helpers.checking.forms import describe_form_error
from helpers.checking.results import ReturnedValue
from helpers.checking.specs import build_value_spec
from helpers.exercises import Value, run_definitions_file
from helpers.homework import build_public_checks, pick_student_parameters
from workbook.assignments import HomeworkAssignment
from workbook.files import list_homework_paths

pytestmark = pytest.mark.parametrize("path", list_homework_paths(), ids=lambda path: path.stem)
load_assignment = cache(HomeworkAssignment)


@cache
def build_value_specs_by_variant(path):
    """Map each variant that a student ID can select to the specs of its value exercises."""
    assignment = load_assignment(path)
    specs = {}
    for variant in assignment.variants:
        parameters = pick_student_parameters(assignment.name, assignment.parameters, "", [variant])
        specs[variant] = [
            build_value_spec(exercise, parameters)
            for exercise in assignment.exercises
            if isinstance(exercise, Value)
        ]
    return specs


def test_handout_states_the_points_of_each_question(path):
    assignment = load_assignment(path)
    assert len(assignment.exercises) >= 6
    assert len(assignment.written_questions) == 1
    cells = assignment.handout.cells
    assert next(cell.source for cell in cells if cell.cell_type == "code") == 'student_id = ""'
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    stated_points = [
        float(points) for points in re.findall(r"\*\*Question \d+ \((\d+) points?\)", text)
    ]
    assert stated_points == [
        assignment.points[name] for cell in cells if (name := get_exercise_name(cell))
    ]
    assert f"**{sum(stated_points):g} points" in text


def test_handout_omits_solutions_hidden_test_cases_and_expected_values(path):
    assignment = load_assignment(path)
    text = "\n".join(cell.source for cell in assignment.handout.cells)
    assert "SOLUTION" not in text
    assert "lambda" not in text
    public_specs = {spec.name: spec for spec in build_public_checks(assignment.checks_path).specs}
    assert text.count('"right":') == len(assignment.function_specs)
    for name, spec in assignment.function_specs.items():
        assert len(public_specs[name].test_cases) < len(spec.test_cases)
    assert len(json.dumps(assignment.handout)) < 80_000


@pytest.mark.parametrize("student_id", ["ada", "0042", "x.y@example.org"])
def test_each_solution_passes_independently(path, student_id):
    assignment = load_assignment(path)
    namespace = {"student_id": student_id}
    code_cells = [cell for cell in assignment.source.cells if cell.cell_type == "code"][1:]
    for cell in code_cells:
        if not get_exercise_name(cell) and not cell.source.startswith(("homework.", "plots.")):
            exec(cell.source, namespace)
    for exercise in assignment.exercises:
        isolated_namespace = dict(namespace)  # no solution may depend on another
        solution_cell = next(
            cell for cell in code_cells if get_exercise_name(cell) == exercise.name
        )
        exec(solution_cell.source, isolated_namespace)
        spec = assignment.function_specs.get(exercise.name)
        if spec is None:
            spec = build_value_spec(exercise, namespace["mine"], include_mistakes=False)
        feedback = diagnose_results(spec, run_test_cases(spec.task, isolated_namespace))
        assert feedback.status == "right", exercise.name


def test_every_variant_distinguishes_mistakes_and_supports_the_conclusion(path):
    assignment, failing_variants = load_assignment(path), {}
    conclusion_holds = run_definitions_file(assignment.checks_path)["conclusion_holds"]
    forms = {
        spec.name: getattr(spec, "form", None)
        for spec in build_public_checks(assignment.checks_path).specs
    }
    for variant, specs in build_value_specs_by_variant(path).items():
        answers = {spec.name: pick_first_alternative(spec.expected_value) for spec in specs}
        if not conclusion_holds(answers):
            failing_variants.setdefault("conclusion", []).append(variant)
        for spec in specs:
            assert len(spec.mistakes) >= 2
            assert not describe_form_error(answers[spec.name], forms[spec.name], spec.name)
            for mistake in spec.mistakes:
                value = pick_first_alternative(mistake.results[0].value)
                if diagnose_results(spec, [ReturnedValue(value)]).mistakes != (mistake.name,):
                    failing_variants.setdefault(f"{spec.name}, {mistake.name}", []).append(variant)
    assert not failing_variants, (
        f"Leave out {sorted(set().union(*failing_variants.values()))}: {failing_variants}"
    )
    assert len(assignment.variants) >= 120


def test_answers_copied_from_another_variant_are_rarely_accepted(path):
    variant_specs = list(build_value_specs_by_variant(path).values())
    accepted = []
    for own_specs, other_specs in pairwise([*variant_specs, variant_specs[0]]):
        for own_spec, other_spec in zip(own_specs, other_specs, strict=True):
            copied = ReturnedValue(pick_first_alternative(other_spec.expected_value))
            accepted.append(diagnose_results(own_spec, [copied]).status == "right")
    assert len(variant_specs[0]) >= 3
    assert sum(accepted) < len(accepted) / 5
