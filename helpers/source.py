"""Display the source code of library functions in a lesson."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer


@dataclass(frozen=True, repr=False)
class SourceListing:
    """Python source code that a notebook displays with syntax highlighting."""

    code: str

    def __repr__(self) -> str:
        return self.code

    def _repr_html_(self) -> str:
        highlighted_html = highlight(self.code, PythonLexer(), HtmlFormatter(nowrap=True))
        style = "margin:0;padding:.4em;font-size:.93em;white-space:pre;overflow-x:auto"
        return f'<div class="highlight"><pre style="{style}">{highlighted_html}</pre></div>'


def show_source(*functions: Callable[..., Any]) -> SourceListing:
    """Display functions from `helpers`, without type hints and with one line of each docstring."""
    return SourceListing("\n\n".join(map(_get_abridged_source, functions)))


def _get_abridged_source(function: Callable[..., Any]) -> str:
    """Return the source of `function` without annotations and with a one-line docstring."""
    source = textwrap.dedent(inspect.getsource(function))
    lines = source.splitlines()
    definition = ast.parse(source).body[0]
    if not isinstance(definition, ast.FunctionDef):
        raise TypeError(
            f"show_source expects functions or methods, got {function!r}. "
            "Pass one method, as in show_source(Model.fit)."
        )
    first_statement = definition.body[0]
    if ast.get_docstring(definition) and first_statement.end_lineno != first_statement.lineno:
        lines[first_statement.lineno - 1 : first_statement.end_lineno] = [
            lines[first_statement.lineno - 1] + '"""'
        ]
    for node in ast.walk(definition.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    signature = f"def {definition.name}({ast.unparse(definition.args)}):"
    return "\n".join([signature, *lines[first_statement.lineno - 1 :]])
