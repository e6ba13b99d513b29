"""Render the files in `templates/`. Every value is HTML-escaped unless it is marked safe."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from helpers.checking import Feedback, FeedbackStatus
from workbook.untrusted_markdown import render_untrusted_markdown


def _format_points(points: float | None) -> str:
    return "–" if points is None else f"{points:g}"


def _render_feedback(feedback: Feedback) -> Markup:
    return Markup(feedback._repr_html_())


def _render_note_feedback(message: str) -> Markup:
    return _render_feedback(Feedback(FeedbackStatus.NOTE, message))


_ENVIRONMENT = Environment(
    loader=PackageLoader("workbook"), autoescape=True, undefined=StrictUndefined
)
_ENVIRONMENT.filters.update(
    points=_format_points,
    markdown=render_untrusted_markdown,
    feedback_html=_render_feedback,
    note_html=_render_note_feedback,
)


def render_template(template_name: str, **context: object) -> str:
    text = _ENVIRONMENT.get_template(template_name).render(**context)
    return text.encode(errors="replace").decode()  # replaces lone surrogates
