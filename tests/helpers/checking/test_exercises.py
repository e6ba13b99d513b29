"""Every exercise accepts right answers, distinguishes its known mistakes and rejects mutants."""

import random
import warnings
from functools import cache
from itertools import islice

import pytest
from answering import (
    DEPRECATION_CATEGORIES,
    NOTEBOOK_NAMES,
    compute_answer_feedback,
    get_code_cells,
    get_spec,
    get_variables_after_solution,
    load_exercises,
    load_second_answers,
    pick_first_alternative,
    run_cell_then_restore_namespace,
    truncate_test_cases,
)

from helpers.checking import FeedbackStatus, ReturnedValue, get_exercise_name
from helpers.checking.diagnosis import (
    MIN_CONCLUSIVE_FAILURES,
    MIN_CONCLUSIVE_TEST_CASES,
    are_results_equivalent,
    diagnose_results,
    find_failed_indices,
    find_precondition_failure,
)
from helpers.checking.execution import run_test_cases
from helpers.checking.isolation import copy_with_isolated_globals, suppress_output_and_seed_rngs
from helpers.checking.mutation import Mutator
from helpers.checking.repair import get_function_source, locate_faults
from helpers.checking.serialization import deserialize_arguments
from helpers.checking.specs import build_function_spec, build_spec_from_inputs, generate_inputs
from helpers.exercises import ANY_LIBRARY, Function

pytestmark = pytest.mark.parametrize("notebook", NOTEBOOK_NAMES)

SAMPLED_MUTANTS_PER_ANSWER = 2
MIN_EXPLAINED_FRACTION = 0.85
# A notebook's sample is small, so its bound allows for sampling error.
MIN_SAMPLED_EXPLAINED_FRACTION = 0.6
SEARCH_TIMEOUT_SECONDS = 60
SCREENING_CASE_COUNT = 6


def list_non_personalized_exercises(notebook):
    """Return the exercises that are the same for everyone. test_homework.py tests the others."""
    if "homework" in notebook:
        return list_function_exercises(notebook)
    return list(load_exercises(notebook).values())


def list_function_exercises(notebook):
    exercises = load_exercises(notebook).values()
    return [exercise for exercise in exercises if isinstance(exercise, Function)]


def get_solution_and_second_answer(notebook, name):
    """Return the notebook's solution and the independently written second answer."""
    return get_variables_after_solution(notebook, name)[name], load_second_answers(notebook)[name]


def make_results_with_first_alternatives(mistake):
    """Return the results of an answer that makes `mistake`, without alternatives."""
    results = list(mistake.results)
    for index, result in enumerate(results):
        if isinstance(result, ReturnedValue):
            results[index] = ReturnedValue(pick_first_alternative(result.value))
    return results


def test_solution_and_second_answer_pass(notebook):
    names = [name for cell in get_code_cells(notebook) if (name := get_exercise_name(cell))]
    assert names == list(load_exercises(notebook))
    for exercise in list_non_personalized_exercises(notebook):
        solution_namespace = get_variables_after_solution(notebook, exercise.name)
        for namespace in (solution_namespace, load_second_answers(notebook)):
            feedback = compute_answer_feedback(
                notebook, exercise.name, namespace, timeout_seconds=0
            )
            assert feedback.status is FeedbackStatus.RIGHT, f"{exercise.name}: {feedback}"


def test_each_mistake_differs_from_other_mistakes_and_from_solution(notebook):
    for exercise in list_non_personalized_exercises(notebook):
        assert len(exercise.mistakes) >= 2, exercise.name
        assert exercise.hints, exercise.name
        specs = [get_spec(notebook, exercise.name)]
        if isinstance(exercise, Function):
            assert exercise.inputs, exercise.name
            assert len(specs[0].test_cases) >= MIN_CONCLUSIVE_TEST_CASES, exercise.name
            if "homework" in notebook:
                specs.append(build_function_spec(exercise, public_only=True))
        for spec in specs:
            for mistake in spec.mistakes:
                results = make_results_with_first_alternatives(mistake)
                context = (exercise.name, mistake.name)
                assert diagnose_results(spec, results).mistakes == (mistake.name,), context
                min_failure_count = min(MIN_CONCLUSIVE_FAILURES, len(results))
                assert len(find_failed_indices(spec, results)) >= min_failure_count, context


def test_reference_functions_emit_no_deprecation_warning(notebook):
    """The checker suppresses all warnings, so call the functions without it."""
    for exercise in list_function_exercises(notebook):
        answers = get_solution_and_second_answer(notebook, exercise.name)
        test_case = get_spec(notebook, exercise.name).test_cases[-1]
        for function in (exercise.right, *map(copy_with_isolated_globals, answers)):
            with (
                suppress_output_and_seed_rngs(),
                warnings.catch_warnings(record=True, action="always") as caught,
            ):
                function(*deserialize_arguments(test_case))
            for warning in caught:
                assert not issubclass(warning.category, DEPRECATION_CATEGORIES), str(warning)


def generate_token_mutant_sources(answer, sample_size=None):
    """Return the source of each one-token mutant of `answer`, or a seeded sample of them."""
    mutations = Mutator(get_function_source(answer).normalized_source).generate_token_mutations()
    sources = list(dict.fromkeys(mutation.source for mutation in mutations))
    if sample_size:
        random.Random(answer.__name__).shuffle(sources)
    return list(islice(filter(is_valid_syntax, sources), sample_size))


def is_valid_syntax(source):
    try:
        compile(source, "mutant", "exec")
    except SyntaxError:
        return False
    return True


def find_early_failures_matching_no_mistake(spec, namespace, observe):
    """Return the failed indices among the first test cases, if they rule out every mistake."""
    short_spec = truncate_test_cases(spec, SCREENING_CASE_COUNT)
    results = run_test_cases(short_spec.task, namespace, observe)
    if find_precondition_failure(short_spec.task, results):
        return []
    for mistake in short_spec.mistakes:
        pairs = zip(results, mistake.results, strict=True)
        if all(are_results_equivalent(spec.comparator, *pair) for pair in pairs):
            return []
    return find_failed_indices(short_spec, results)


@cache
def build_spec_with_fresh_test_cases(notebook, name, *, include_mistakes):
    """Return a spec with four times as many test cases as the exercise's, from another seed."""
    exercise = load_exercises(notebook)[name]
    inputs = generate_inputs(exercise, 4 * exercise.trials, seed=1)
    return build_spec_from_inputs(exercise, inputs, include_mistakes=include_mistakes)


def assert_same_feedback_on_fresh_test_cases(notebook, exercise, namespace, actual, source):
    spec = build_spec_with_fresh_test_cases(
        notebook, exercise.name, include_mistakes=bool(actual.mistakes)
    )
    expected = diagnose_results(spec, run_test_cases(spec.task, namespace, exercise.observe))
    context = f"{source}\n{actual.message}\nbut: {expected}"
    assert actual.status is expected.status, context
    assert actual.mistakes == expected.mistakes, context


def assert_mutant_feedback_and_get_is_explained(notebook, exercise, source, namespace, *, search):
    """Return whether feedback names the mutant's mistake or faulty line.

    Return None if the mutant is accepted, or if `search` is false. Feedback that accepts a mutant
    or names its mistake must agree with the validation spec.
    """
    spec = get_spec(notebook, exercise.name)
    failed_indices = find_early_failures_matching_no_mistake(spec, namespace, exercise.observe)
    if not failed_indices:
        results = run_test_cases(spec.task, namespace, exercise.observe)
        feedback = diagnose_results(spec, results)
        if feedback.status is FeedbackStatus.RIGHT or feedback.mistakes:
            assert_same_feedback_on_fresh_test_cases(
                notebook, exercise, namespace, feedback, source
            )
            return True if search and feedback.mistakes else None
        if find_precondition_failure(spec.task, results):
            return False if search else None
        failed_indices = find_failed_indices(spec, results)
    if not search:
        return None
    answer = namespace[exercise.name]
    faults = locate_faults(
        spec, answer, failed_indices, exercise.observe, SEARCH_TIMEOUT_SECONDS, max_count=1
    )
    return bool(faults)


def compute_is_explained_by_mutant(notebook, *, sample_size=None, search_all):
    """Return whether each rejected and searched mutant is explained, by exercise and source."""
    explained = {}
    for exercise in list_function_exercises(notebook):
        search_count = 6 if exercise.may_use == ANY_LIBRARY else 20
        for answer in get_solution_and_second_answer(notebook, exercise.name):
            sources = generate_token_mutant_sources(answer, sample_size)
            search_interval = 1 if search_all else 1 + len(sources) // search_count
            for index, source in enumerate(sources):
                with run_cell_then_restore_namespace(source, answer.__globals__) as namespace:
                    is_explained = assert_mutant_feedback_and_get_is_explained(
                        notebook, exercise, source, namespace, search=index % search_interval == 0
                    )
                if is_explained is not None:
                    explained[exercise.name, source] = is_explained
    return explained


def test_mutants_are_rejected_and_explained_correctly(notebook, pytestconfig):
    """Check a fixed sample of each answer's mutants, or all of them with `--all-mutants`."""
    if pytestconfig.getoption("all_mutants"):
        min_fraction = MIN_EXPLAINED_FRACTION
        # Fault localization is slow, so it runs on every mutant only if an even sample falls short.
        explained = compute_is_explained_by_mutant(notebook, search_all=False)
        if sum(explained.values()) < min_fraction * len(explained):
            explained = compute_is_explained_by_mutant(notebook, search_all=True)
    else:
        min_fraction = MIN_SAMPLED_EXPLAINED_FRACTION
        explained = compute_is_explained_by_mutant(
            notebook, sample_size=SAMPLED_MUTANTS_PER_ANSWER, search_all=True
        )
    print(f"{notebook}: {sum(explained.values())} of {len(explained)} mutants explained")
    expected_names = {exercise.name for exercise in list_function_exercises(notebook)}
    assert {name for name, _ in explained} == expected_names
    unexplained = [source for (_, source), is_explained in explained.items() if not is_explained]
    assert sum(explained.values()) >= min_fraction * len(explained), "\n\n".join(unexplained)
