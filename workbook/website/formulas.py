"""Convert a lesson's LaTeX to MathML, in segments that can wrap on a narrow screen."""

import re
from collections.abc import Callable
from itertools import filterfalse, pairwise
from xml.etree.ElementTree import Element, fromstring, tostring

from math_core import LatexError, LatexToMathML

from workbook.errors import UserError

# math-core follows TeX's spacing, but deep nesting crashes it, so it gets no untrusted input.
_CONVERTER = LatexToMathML(fancy_error=False)
_MAX_UNBROKEN_CHARACTERS = 20  # about the width of a phone
_RELATION_SYMBOLS = set("=≈<>≤≥")
_OPERATOR_SYMBOLS = set("+−×⋅·")

Row = list[Element]
BreakFinder = Callable[[Row], list[int]]  # returns the indices at which a new line may start


def render_latex_as_mathml(latex: str, *, is_block: bool) -> str:
    try:
        mathml = _CONVERTER.convert_with_local_state(latex, displaystyle=is_block)
    except LatexError as error:
        raise UserError(f"This formula cannot be converted ({error}): {latex}") from error
    mathml = mathml.replace("&ApplyFunction;", "\N{FUNCTION APPLICATION}")
    # Chromium renders a large bracket with an exponent too small and too low, except in an <mrow>.
    mathml = re.sub(r"(<msu[bp]>)(<mo [^>]*minsize.*?</mo>)", r"\1<mrow><mi/>\2</mrow>", mathml)
    row = list(fromstring(mathml))
    break_finders: list[BreakFinder] = [
        _find_relation_symbol_indices,
        _find_term_start_indices,
        _find_binary_operator_indices,
    ]
    if not is_block:
        return _render_wrappable_row(row, break_finders, is_block=False)
    html = _render_wrappable_row(row, [_find_wide_space_indices, *break_finders], is_block=True)
    return f'<span class="formula scrolls">{html}</span>'


def _render_wrappable_row(row: Row, break_finders: list[BreakFinder], *, is_block: bool) -> str:
    """Split `row` into nested spans, since browsers do not wrap MathML.

    An earlier entry of `break_finders` makes an outer span, so a browser prefers its breaks.
    """
    character_count = sum(len(_get_text(element)) for element in row)
    if not break_finders or character_count <= _MAX_UNBROKEN_CHARACTERS:
        math = Element("math", displaystyle=str(is_block).lower())
        math.extend(row)
        return tostring(math, encoding="unicode", short_empty_elements=False)

    find_breaks, *remaining_finders = break_finders
    break_indices = [index for index in find_breaks(row) if index > 0]
    for index in break_indices:
        if row[index].tag == "mo":
            row[index].set("form", "infix")  # a leading operator is otherwise spaced as unary
    segments = [row[start:end] for start, end in pairwise([0, *break_indices, len(row)])]
    css_class = "joined"
    if find_breaks is _find_wide_space_indices:
        # CSS supplies these spaces, so that a wrapped line has no indent.
        css_class = "apart"
        segments = [list(filterfalse(_is_wide_space, segment)) for segment in segments]
        segments = [segment for segment in segments if segment]
    html = "".join(
        _render_wrappable_row(segment, remaining_finders, is_block=is_block) for segment in segments
    )
    return f'<span class="{css_class}">{html}</span>'


def _find_wide_space_indices(row: Row) -> list[int]:
    return [index for index, element in enumerate(row) if _is_wide_space(element)]


def _find_relation_symbol_indices(row: Row) -> list[int]:
    """Return the indices of relation symbols, such as =, that are outside brackets."""
    return [
        index
        for index in _find_unbracketed_indices(row)
        if _get_text(row[index]) in _RELATION_SYMBOLS
    ]


def _find_term_start_indices(row: Row) -> list[int]:
    """Return the unbracketed indices of operators, and of spaces between factors: P(a) P(b)."""
    candidates = set(_find_binary_operator_indices(row))
    for index, (previous, element) in enumerate(pairwise(row), start=1):
        if _get_text(previous) == ")" and element.tag == "mspace":
            candidates.add(index)
    return [index for index in _find_unbracketed_indices(row) if index in candidates]


def _find_binary_operator_indices(row: Row) -> list[int]:
    return [
        index
        for index, element in enumerate(row)
        if _get_text(element) in _OPERATOR_SYMBOLS and element.get("lspace") != "0"  # 0 if unary
    ]


def _find_unbracketed_indices(row: Row) -> list[int]:
    indices = []
    depth = 0
    for index, element in enumerate(row):
        if depth == 0:
            indices.append(index)
        text = _get_text(element)
        depth += text.count("(") + text.count("[")
        depth -= text.count(")") + text.count("]")
    return indices


def _is_wide_space(element: Element) -> bool:
    r"""Return whether `element` is a `\quad` or a `\qquad`."""
    return element.tag == "mspace" and element.get("width") in ("1em", "2em")


def _get_text(element: Element) -> str:
    return "".join(element.itertext())
