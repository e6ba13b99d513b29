"""Substitute reference solutions for the blank functions that a lab answer calls."""

from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from helpers.checking.isolation import (
    copy_namespace_and_rebind_functions,
    find_referenced_globals,
    find_referenced_names,
)


class Substitution(NamedTuple):
    namespace: Mapping[str, Any]
    note_for_learner: str  # names the substituted functions


def substitute_reference_solutions(
    exercise_name: str, namespace: Mapping[str, Any], reference_sources: Mapping[str, str]
) -> Substitution:
    """Return a namespace in which the answer's blank dependencies are solved, and a note on them.

    If there are none, return `namespace` itself and "".
    """
    answer = namespace.get(exercise_name)
    if not isinstance(answer, FunctionType):
        return Substitution(namespace, "")
    blank_names = [
        name
        for name in reference_sources
        if name != exercise_name and is_blank_answer(namespace.get(name, ...))
    ]
    referenced_names = {*find_referenced_names(answer.__code__), *find_referenced_globals(answer)}
    required_names = [name for name in blank_names if name in referenced_names]
    if not required_names:
        return Substitution(namespace, "")
    namespace_copy = copy_namespace_and_rebind_functions(answer.__globals__)
    for name in blank_names:  # the reference solutions may call each other
        exec(reference_sources[name], namespace_copy)
    return Substitution(namespace_copy, _format_substitution_note(required_names))


def is_blank_answer(answer: object) -> bool:
    """Return whether `answer` is `...`, or a function that still contains it."""
    if isinstance(answer, FunctionType):
        return any(constant is ... for constant in answer.__code__.co_consts)
    return answer is ...


def _format_substitution_note(function_names: Sequence[str]) -> str:
    names = " and ".join(f"`{name}`" for name in function_names)
    return f"You have not written {names} yet, so ours stood in."
