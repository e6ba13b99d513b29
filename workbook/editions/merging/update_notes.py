"""Update notes: Markdown cells that quote a course cell which an update could not apply.

A note starts with the hash of its text, so it is recognized without cell metadata, and nothing
that a learner types into it is taken for the note. A supplement is the executable counterpart: a
code cell with the definitions from such a course cell that the notebook would otherwise lack.
"""

import re

from nbformat import NotebookNode

from workbook.editions.metadata import hash_text

_NOTE_PATTERN = re.compile(r"<!-- update note (?P<hash>\w+) -->(?P<quotation>(\n>.*)+)")
_SUPPLEMENT_HEADER = "# Course update {}: definitions that this notebook needs."


def format_update_note(caption: str, course_cell: NotebookNode) -> str:
    """Return Markdown that quotes the source of `course_cell` below `caption`."""
    text = course_cell.source
    if course_cell.cell_type == "code":
        text = f"````python\n{text}\n````"
    lines = [f"**Course update.** {caption}", "", *text.splitlines()]
    quotation = "\n".join(f"> {line}".rstrip() for line in lines)
    return f"<!-- update note {hash_text(quotation)} -->\n{quotation}"


def remove_update_note(source: str) -> str:
    """Return `source` without the unedited update note that it starts with, if there is one."""
    match = _NOTE_PATTERN.match(source)
    if match and hash_text(match["quotation"]) == match["hash"]:
        return source[match.end() :].strip()
    return source


def format_supplement(code: str) -> str:
    return f"{_SUPPLEMENT_HEADER.format(hash_text(code))}\n{code}"


def is_supplement(source: str) -> bool:
    """Return whether `source` is an unedited result of `format_supplement`."""
    header, _, code = source.partition("\n")
    return header == _SUPPLEMENT_HEADER.format(hash_text(code))


def remove_supplement_header(source: str) -> str:
    return source.partition("\n")[2] if is_supplement(source) else source


def is_update_note(source: str) -> bool:
    """Return whether `source` is an update note and nothing else."""
    return bool(source) and not remove_update_note(source)
