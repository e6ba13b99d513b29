"""The form of an answer: its nesting and the types of its values, without the values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any

from helpers.checking.comparison import Comparator, is_labeled_mapping, parse_number
from helpers.checking.formatting import capitalize_first_letter, format_value
from helpers.checking.results import SerializedValue


class ScalarForm(StrEnum):
    """The values are stored in hand-outs."""

    STRING = "word"
    BOOLEAN = "truth value"
    INTEGER = "whole number"
    PROPORTION = "share"
    NUMBER = "number"


@dataclass(frozen=True)
class ChoiceForm:
    options: tuple[str, ...]


@dataclass(frozen=True)
class ListForm:
    items: tuple["Form", ...]


type Form = ScalarForm | ChoiceForm | ListForm

_SINGULAR_AND_PLURAL_DESCRIPTIONS = {
    ScalarForm.STRING: ("a label in quotes", "labels in quotes"),
    ScalarForm.BOOLEAN: ("True or False", "values that are True or False"),
    ScalarForm.INTEGER: ("a whole number", "whole numbers"),
    ScalarForm.PROPORTION: ("a share between 0 and 1", "shares between 0 and 1"),
    ScalarForm.NUMBER: ("a number", "numbers"),
}


def infer_form(
    value: SerializedValue, options: Sequence[str] = (), floats_are_proportions: bool = False
) -> Form:
    """Return the form of `value`. With `options`, each string is a choice among them.

    >>> serialize_form(infer_form([3, 0.5], floats_are_proportions=True))
    ['whole number', 'share']
    """
    match value:
        case {"any_of": [first, *_]}:
            return infer_form(first, options, floats_are_proportions)
        case {"values": items} | (list() as items):
            forms = (infer_form(item, options, floats_are_proportions) for item in items)
            return ListForm(tuple(forms))
        case str():
            return ChoiceForm(tuple(options)) if options else ScalarForm.STRING
        case bool():
            return ScalarForm.BOOLEAN
        case int():
            return ScalarForm.INTEGER
    return ScalarForm.PROPORTION if floats_are_proportions else ScalarForm.NUMBER


def serialize_form(form: Form) -> Any:
    """Return `form` as the JSON data of a hand-out."""
    if isinstance(form, ListForm):
        return [serialize_form(item) for item in form.items]
    if isinstance(form, ChoiceForm):
        return {"options": list(form.options)}
    return form.value


def parse_form(data: object) -> Form:
    """Convert a hand-out's JSON `data` to a form. Raise ValueError if it is malformed."""
    match data:
        case list():
            return ListForm(tuple(map(parse_form, data)))
        case {"options": list(options)}:
            return ChoiceForm(tuple(options))
        case str():
            return ScalarForm(data)
    raise ValueError(f"form={data!r} is not a string, a list or an object with 'options'.")


def describe_form_error(value: SerializedValue, form: Form, subject: str) -> str:
    """Return a message about `subject` if `value` does not have `form`, and "" if it does."""
    if is_labeled_mapping(value):
        return f"Give {subject} as a list, in the order that the question asks for."
    if _has_form(value, form):
        return ""
    message = f"{subject} should be {describe_form(form)}, not {format_value(value, 80)}."
    return capitalize_first_letter(message)


def describe_shape(value: SerializedValue) -> str:
    """Describe the form of `value`, calling integers and floats alike "numbers"."""
    return describe_form(infer_form(value), name_integers=False)


def have_same_shape(first: SerializedValue, second: SerializedValue) -> bool:
    """Return whether two values are nested alike, ignoring lists of a single item.

    >>> have_same_shape([[1], [2]], ["a", "b"])
    True
    """
    return _get_nesting_structure(infer_form(first)) == _get_nesting_structure(infer_form(second))


def describe_form(form: Form, *, plural: bool = False, name_integers: bool = True) -> str:
    """Describe `form` for a learner.

    >>> describe_form(infer_form([[1.5, 2.5]])), describe_form(infer_form([1, 2]))
    ('a table of 1 row and 2 columns', '2 whole numbers')
    """
    if isinstance(form, ListForm):
        return _describe_list_form(form.items, name_integers)
    if isinstance(form, ChoiceForm):
        options = ", ".join(f'"{option}"' for option in form.options)
        return f"words out of {options}" if plural else f"one of {options}"
    if form is ScalarForm.INTEGER and not name_integers:
        form = ScalarForm.NUMBER
    singular_description, plural_description = _SINGULAR_AND_PLURAL_DESCRIPTIONS[form]
    return plural_description if plural else singular_description


def _describe_list_form(items: Sequence[Form], name_integers: bool) -> str:
    if not items:
        return "an empty list"
    first = items[0]
    if isinstance(first, ListForm) and _is_flat(first.items):
        is_table = all(
            _get_nesting_structure(item) == _get_nesting_structure(first) for item in items
        )
        if is_table:
            rows = _format_count(len(items), "row")
            columns = _format_count(len(first.items), "column")
            return f"a table of {rows} and {columns}"
    describe = partial(describe_form, name_integers=name_integers)
    if len(items) == 1:
        return f"a list of one item, {describe(first)}"
    if _is_flat(items) and len(set(items)) == 1:
        return f"{len(items)} {describe(first, plural=True)}"
    if _is_flat(items) and len(items) > 4:
        return f"{len(items)} values"
    return f"{len(items)} things: " + ", then ".join(map(describe, items))


def _get_nesting_structure(form: Form) -> list[Any] | None:
    """Return nested lists with None for each scalar, unwrapping lists of a single item."""
    if not isinstance(form, ListForm):
        return None
    if len(form.items) == 1:
        return _get_nesting_structure(form.items[0])
    return [_get_nesting_structure(item) for item in form.items]


def _has_form(value: SerializedValue, form: Form) -> bool:
    match form, value:
        case _, {"values": list(items)}:
            return _has_form(items, form)
        case ListForm(item_forms), list() if len(value) == len(item_forms):
            return all(map(_has_form, value, item_forms))
        case _, [item]:
            return _has_form(item, form)
        case ListForm(item_forms), _:
            return len(item_forms) == 1 and _has_form(value, item_forms[0])
        case ChoiceForm(options), _:
            return any(Comparator().matches(value, option) for option in options)
        case ScalarForm.STRING, _:
            return isinstance(value, str)
    number = parse_number(value)
    if number is None or math.isnan(number):
        return False
    if form is ScalarForm.INTEGER:
        return math.isfinite(number) and abs(number - round(number)) <= 1e-9
    if form is ScalarForm.PROPORTION:
        return -1e-9 <= number <= 1 + 1e-9
    return True


def _is_flat(items: Sequence[Form]) -> bool:
    return not any(isinstance(item, ListForm) for item in items)


def _format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
