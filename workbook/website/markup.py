"""A lesson's text, code and outputs as HTML. The author's own HTML passes through."""

import re
from typing import NamedTuple

from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from helpers.plots.picture import STATIC_IMAGE_NOTICE
from workbook.website.formulas import render_latex_as_mathml

SNAPSHOT_CAPTION = "A still of the explorer. Its controls work only in the notebook."
_IMAGE_WRAPPER = (
    r'<label class="picture"><span class="scrolls">\g<0></span>'
    '<span class="enlarge"><input type="checkbox"> Enlarge</span></label>'
)


class Heading(NamedTuple):
    level: int
    anchor: str
    title: Markup


class MarkdownRenderer(IPythonRenderer):
    """Renders Jupyter's Markdown for one page, and collects headings for its table of contents."""

    def __init__(self) -> None:
        super().__init__(escape=False)
        self.anchors: set[str] = set()
        self.headings: list[Heading] = []

    def render_markdown(self, source: str) -> Markup:
        return Markup(MarkdownWithMath(renderer=self).render(source))

    def heading(self, text: str, level: int, **_: object) -> str:
        # Jupyter's own anchor, so that a link written for the notebook works here too.
        anchor = Markup(text).striptags().replace(" ", "-")
        while anchor in self.anchors:
            anchor += "-again"
        self.anchors.add(anchor)
        if level in (2, 3):
            self.headings.append(Heading(level, anchor, Markup(text)))
        return str(Markup('<h{0} id="{1}">{2}</h{0}>\n').format(level, anchor, Markup(text)))

    def inline_math(self, body: str) -> str:
        return render_latex_as_mathml(body, is_block=False)

    def block_math(self, body: str) -> str:
        return render_latex_as_mathml(body, is_block=True)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if re.match(r"\w+:|#", url):
            return super().link(text, url, title)
        if lesson_match := re.fullmatch(r"(\d[^/]*)\.ipynb(#.*)?", url):
            lesson_name, fragment = lesson_match.groups(default="")
            return super().link(text, f"../lessons/{lesson_name}.html{fragment}", title)
        return text  # a file that is not exported


def render_code(source: str) -> Markup:
    """Highlight `source`, with one span per line so that a wrapped line gets a hanging indent."""
    highlighted = highlight(source, PythonLexer(), HtmlFormatter(nowrap=True))
    # Allow a line break after "(" and before ".", in preference to the middle of a name.
    highlighted = re.sub(r'(?<=\(</span>)|(?=<span class="o">\.<)', "<wbr>", highlighted)
    spans = []
    for line in highlighted.splitlines():
        text = re.sub("<[^>]*>", "", line)
        indent_width = len(text) - len(text.lstrip())
        spans.append(f'<span style="--indent:{indent_width}ch">{line}\n</span>')
    return Markup(f'<pre class="code highlight">{"".join(spans)}</pre>')


def render_output(cell_output: NotebookNode) -> Markup:
    mime_bundle = cell_output.get("data", {})
    text = cell_output.get("text") or mime_bundle.get("text/plain", "")
    html = mime_bundle.get("text/html", "")
    if html.startswith('<div class="highlight">'):  # from `show_source`
        return render_code(text)
    if html.startswith(STATIC_IMAGE_NOTICE):
        snapshot = html.removeprefix(STATIC_IMAGE_NOTICE)
        return Markup(f"<figure>{snapshot}<figcaption>{SNAPSHOT_CAPTION}</figcaption></figure>")
    if html:
        return Markup(f'<div class="output">{html}</div>')
    return Markup('<pre class="output">{}</pre>').format(text.rstrip())


def add_scroll_containers_and_enlarge_controls(page_html: str) -> str:
    """Wrap each table and image in a scrollable element, and give images an Enlarge checkbox."""
    page_html = re.sub(r"(?s)<table\b.*?</table>", r'<div class="scrolls">\g<0></div>', page_html)
    return re.sub(r'<img alt="[^"]*" width="\d+"[^>]*>', _IMAGE_WRAPPER, page_html)
