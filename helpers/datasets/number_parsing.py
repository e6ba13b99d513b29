"""Parse numbers in any locale's notation, with or without a currency sign."""

import math
import re
import unicodedata
from collections.abc import Iterable

# Missing values in a numeric column. In a text column they may be categories, and are kept.
MISSING_MARKERS = {"", "na", "n/a", "nan", "null", "none", "?", "-", "–", "—", "."}
MISSING_MARKERS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}  # spreadsheet errors
UNIT_PATTERN = re.compile(r"(?i)[$€£¥₹%]|(?<![a-z])(?:usd|eur|gbp|chf)(?![a-z])")
_GROUP_SEPARATORS = " '’"


def _compile_number_pattern(decimal_separator: str, thousands_separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands_separator}{_GROUP_SEPARATORS}][0-9]{{3}})+"
    lakhs = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # India's 12,34,567
    integer_part = f"[0-9]+|{grouped}"
    if thousands_separator == ",":
        integer_part += f"|{lakhs}"
    point = f"[{decimal_separator}]"
    mantissa = rf"(?:{integer_part})(?:{point}[0-9]*)?|{point}[0-9]+"
    return re.compile(rf"[-+]?(?:(?:{mantissa})(?:[eE][-+]?[0-9]+)?|(?ai:inf(?:inity)?))")


_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}
_TO_PYTHON_NOTATION = {
    ".": str.maketrans("", "", "," + _GROUP_SEPARATORS),
    ",": str.maketrans(",", ".", "." + _GROUP_SEPARATORS),
}
_BARE_NUMBER_PATTERN = re.compile(r"-?[0-9.,]+")
_LITERAL_LIST_PATTERN = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?\x00)++")


def _strip_unit_and_normalize_sign(text: str) -> str:
    """Remove the unit, and normalize full-width digits and the negatives (5), 5- and −5."""
    if _BARE_NUMBER_PATTERN.fullmatch(text):
        return text
    text = UNIT_PATTERN.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-").strip()
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1].strip()
    if text.startswith("-"):
        return "-" + text[1:].strip()
    return "-" + text[:-1].strip() if text.endswith("-") else text


def normalize_number(text: str, decimal_separator: str) -> str | None:
    """Return `text` in Python's notation, or None if it is no number with that separator.

    >>> normalize_number("1.200,50 €", ","), normalize_number("1.200,50 €", ".")
    ('1200.50', None)
    """
    stripped = _strip_unit_and_normalize_sign(text)
    if not _NUMBER_PATTERNS[decimal_separator].fullmatch(stripped):
        return None
    return stripped.translate(_TO_PYTHON_NOTATION[decimal_separator])


def parse_number(text: str, decimal_separator: str) -> float:
    """Return the value of `text`, or NaN if it is no number with that decimal separator.

    >>> parse_number("€7.25-", "."), parse_number("ask", ".")
    (-7.25, nan)
    """
    return float(normalize_number(text, decimal_separator) or math.nan)


def find_valid_decimal_separators(text: str) -> str:
    """Return the decimal separators with which `text` is a valid number, concatenated.

    >>> [find_valid_decimal_separators(text) for text in ("1.234,5", "1.234", "1.2.3")]
    [',', '.,', '']
    """
    stripped = _strip_unit_and_normalize_sign(text)
    separators = ""
    if _NUMBER_PATTERNS["."].fullmatch(stripped):
        separators += "."
    if _NUMBER_PATTERNS[","].fullmatch(stripped):
        separators += ","
    return separators


def is_numeric_string(text: str) -> bool:
    """Return whether `text` is a number with either decimal separator."""
    return bool(find_valid_decimal_separators(text))


def are_python_number_literals(texts: Iterable[str]) -> bool:
    """Return whether all `texts` are numbers in Python's notation, using one regex match."""
    return bool(_LITERAL_LIST_PATTERN.fullmatch("\0".join(texts) + "\0"))


def has_ambiguous_separator(text: str) -> bool:
    """Return whether the choice of decimal separator changes the value, as with 1.234."""
    return ("." in text or "," in text) and find_valid_decimal_separators(text) == ".,"


def group_by_decimal_separator(texts: Iterable[str]) -> dict[str, list[str]]:
    """Group `texts` by the result of `find_valid_decimal_separators`: ".", ",", ".," or ""."""
    groups: dict[str, list[str]] = {".": [], ",": [], ".,": [], "": []}
    for text in texts:
        groups[find_valid_decimal_separators(text)].append(text)
    return groups
