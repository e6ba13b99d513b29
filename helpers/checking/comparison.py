"""Compare a serialized answer with the expected value, accepting any reasonable representation."""

import math
from dataclasses import dataclass
from decimal import Decimal

from helpers.checking.results import SerializedValue

_MAX_NUMERIC_STRING_LENGTH = 40


@dataclass(frozen=True)
class Comparator:
    """An exercise's tolerances. A number may be unrounded, or rounded to enough digits.

    >>> matches = Comparator().matches
    >>> matches("2/3", 2 / 3), matches([0.67], 2 / 3), matches(0.7, 2 / 3)
    (True, True, False)
    """

    min_decimals: int = 0
    ordered: bool = True  # whether the order of the outermost list matters
    absolute_tolerance: float = 1e-9
    relative_tolerance: float = 1e-6

    def matches(self, actual: SerializedValue, expected: SerializedValue) -> bool:
        return self._matches(actual, expected, self.ordered)

    def _matches(
        self, actual: SerializedValue, expected: SerializedValue, ordered: bool = True
    ) -> bool:
        match expected, actual:
            case int() | float(), int() | float():
                return self._is_within_tolerance(float(actual), expected)
            case {"any_of": options}, _:
                return any(self._matches(actual, option, ordered) for option in options)
            case {"keys": _, "values": _}, {"keys": list(), "values": list()}:
                return self._mappings_match(actual, expected)
            case {"values": expected_items}, _:
                return self._matches(actual, expected_items)
            case _, {"values": actual_items}:
                if ordered and is_labeled_mapping(actual):
                    return False
                return self._matches(actual_items, expected, ordered)
            case list(), list():
                return self._lists_match(actual, expected, ordered)
            case [expected_item], _:
                return self._matches(actual, expected_item)
            case _, [actual_item]:
                return self._matches(actual_item, expected)
            case str(), str():
                return _strip_case_and_separators(actual) == _strip_case_and_separators(expected)
            case int() | float(), _:
                number = parse_number(actual)
                return number is not None and self._is_within_tolerance(number, expected)
        return bool(actual == expected)

    def _mappings_match(self, actual: SerializedValue, expected: SerializedValue) -> bool:
        actual_keys = map(_strip_case_and_separators, actual["keys"])
        actual_by_key = dict(zip(actual_keys, actual["values"], strict=False))
        expected_keys = [_strip_case_and_separators(key) for key in expected["keys"]]
        if sorted(actual_by_key) == sorted(expected_keys):
            return self._matches([actual_by_key[key] for key in expected_keys], expected["values"])
        if _is_range_index(actual["keys"]):
            return self._matches(actual["values"], expected["values"])
        return False

    def _lists_match(
        self, actual: list[SerializedValue], expected: list[SerializedValue], ordered: bool
    ) -> bool:
        if len(actual) == 1 and len(expected) != 1:
            return self._matches(actual[0], expected, ordered)
        if len(actual) != len(expected):
            return False
        if not ordered:
            actual = sorted(actual, key=_make_numbers_first_sort_key)
            expected = sorted(expected, key=_make_numbers_first_sort_key)
        return all(map(self._matches, actual, expected))

    def _is_within_tolerance(self, actual: float, expected: float) -> bool:
        if not (math.isfinite(actual) and math.isfinite(expected)):
            return actual == expected or (math.isnan(actual) and math.isnan(expected))
        if isinstance(expected, int) or expected == 0:
            return abs(actual - expected) <= self.absolute_tolerance
        if math.isclose(
            actual, expected, rel_tol=self.relative_tolerance, abs_tol=self.absolute_tolerance
        ):
            return True
        return self._is_acceptably_rounded(actual, expected)

    def _is_acceptably_rounded(self, actual: float, expected: float) -> bool:
        """Require three significant digits, or two if that leaves at least two decimals.

        Truncation in place of rounding always requires three.
        """
        three_digit_decimals = 2 - math.floor(math.log10(abs(expected)))
        required_decimals = three_digit_decimals
        if three_digit_decimals > 2:
            required_decimals -= 1
        actual_decimals = -int(Decimal(f"{actual:.12g}").as_tuple().exponent)
        decimals = max(actual_decimals, required_decimals, self.min_decimals, 0)
        last_digit_unit = 10.0**-decimals
        if abs(actual - expected) <= 0.5000001 * last_digit_unit:
            return True
        has_same_sign = actual * expected > 0
        is_truncated = 0 < abs(expected) - abs(actual) < 0.9999999 * last_digit_unit
        return has_same_sign and is_truncated and decimals >= three_digit_decimals


def is_labeled_mapping(value: SerializedValue) -> bool:
    """Return whether `value` is a dictionary of several items whose keys define no order."""
    match value:
        case {"keys": [_, _, *_] as keys}:
            return not value.get("in_order") and not _is_range_index(keys)
    return False


def parse_number(value: SerializedValue) -> float | None:
    """Convert a number, or a string such as "3/5" or "60%", to a float. Otherwise return None."""
    if isinstance(value, int | float):
        return float(value)
    if not isinstance(value, str) or len(value) > _MAX_NUMERIC_STRING_LENGTH:
        return None
    numerator, _, denominator = value.strip().removesuffix("%").partition("/")
    try:
        number = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        return None
    return number / 100 if "%" in value else number


def _is_range_index(keys: list[str]) -> bool:
    return keys == [str(index) for index in range(len(keys))]


def _strip_case_and_separators(value: object) -> str:
    """Remove case, spaces, underscores and hyphens, except for a leading minus sign."""
    text = str(value).strip().casefold()
    return text[:1] + "".join(character for character in text[1:] if character not in " -_")


def _make_numbers_first_sort_key(value: SerializedValue) -> tuple[float, str]:
    number = parse_number(value)
    return (math.inf, _strip_case_and_separators(value)) if number is None else (number, "")
