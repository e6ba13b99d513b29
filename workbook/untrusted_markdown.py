"""Render Markdown that a student may have written as HTML that runs and requests nothing."""

import base64
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import mistune
from latex2mathml.converter import convert
from markupsafe import Markup, escape

MAX_IMAGE_BYTES = 5_000_000
MAX_TOTAL_IMAGE_BYTES = 15_000_000  # in one text, which may refer to one attachment repeatedly

_RASTER_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}
_ALLOWED_MATHML_TAGS = {
    *("mi", "mn", "mo", "mtext", "mrow", "mfrac", "msqrt", "mroot"),
    *("msub", "msup", "msubsup", "mover", "munder", "munderover"),
    *("mtable", "mtr", "mtd"),
}


class RasterImage(NamedTuple):
    media_type: str
    content: bytes


class _SanitizingRenderer(mistune.HTMLRenderer):
    def __init__(self, attachments: Mapping[str, bytes]) -> None:
        super().__init__(escape=True)
        self._attachments = {unquote(name): content for name, content in attachments.items()}
        self._total_image_bytes = 0
        self.embedded_images: list[RasterImage] = []

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return f"{text} ({escape(url)})"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        content = self._load_image(url)
        self._total_image_bytes += len(content)
        if self._total_image_bytes <= MAX_TOTAL_IMAGE_BYTES:
            image = _parse_raster_image(content)
            if image:
                self.embedded_images.append(image)
                return str(render_raster_image(content, Markup(text).striptags()))
        return f"[A picture that cannot be shown here: {text}]"

    def _load_image(self, url: str) -> bytes:
        """Return the content of an `attachment:` or `data:` URL, or b"" for any other."""
        scheme, _, path = url.partition(":")
        if scheme == "attachment":
            return self._attachments.get(unquote(path), b"")
        if scheme == "data":
            return decode_base64(unquote(path.partition(";base64,")[2]))
        return b""

    def heading(self, text: str, level: int, **_: object) -> str:
        return f"<p><strong>{text}</strong></p>"

    def inline_math(self, text: str) -> str:
        return _render_math(text, "inline")

    def block_math(self, text: str) -> str:
        return _render_math(text, "block")


def render_untrusted_markdown(text: str, attachments: Mapping[str, bytes] | None = None) -> Markup:
    """Render `text`. An image is embedded if it is a raster `data:` URL or in `attachments`."""
    if attachments:
        return _convert_markdown(text, _SanitizingRenderer(attachments))
    return _convert_markdown_without_attachments(text)


def list_embedded_images(text: str, attachments: Mapping[str, bytes]) -> list[RasterImage]:
    """Return the images that `render_untrusted_markdown` embeds for the same arguments."""
    if "![" not in text:
        return []
    renderer = _SanitizingRenderer(attachments)
    _convert_markdown(text, renderer)
    return renderer.embedded_images


@lru_cache(maxsize=2048)
def _convert_markdown_without_attachments(text: str) -> Markup:
    return _convert_markdown(text, _SanitizingRenderer({}))


def _convert_markdown(text: str, renderer: _SanitizingRenderer) -> Markup:
    try:
        return Markup(mistune.create_markdown(renderer=renderer, plugins=["table", "math"])(text))
    except RecursionError:
        return Markup("<pre>{}</pre>").format(text)


def render_raster_image(content: bytes, description: str) -> Markup | None:
    """Return an `img` that embeds `content`, or None if it is too large or not a raster image."""
    image = _parse_raster_image(content)
    if image is None:
        return None
    element = Markup('<img src="data:{};base64,{}" alt="{}" style="max-width:100%">')
    return element.format(image.media_type, base64.b64encode(content).decode(), description)


def _parse_raster_image(content: bytes) -> RasterImage | None:
    if len(content) > MAX_IMAGE_BYTES:
        return None
    for media_type, signature in _RASTER_SIGNATURES.items():
        if signature.match(content):
            return RasterImage(media_type, content)
    return None


def decode_base64(text: str) -> bytes:
    """Return the decoded bytes, or b"" if `text` is not Base64."""
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""


def _render_math(latex: str, display_mode: str) -> str:
    try:
        formula = ElementTree.fromstring(convert(latex))
    except Exception:  # latex2mathml's exceptions share no base class
        return f"<code>{escape(latex)}</code>"
    return f'<math display="{display_mode}">{_sanitize_mathml(formula)}</math>'


def _sanitize_mathml(element: ElementTree.Element) -> str:
    """Serialize only allowed tags and escaped text, since latex2mathml passes markup through."""
    tag = element.tag.rpartition("}")[2]
    content = str(escape(element.text or ""))
    content += "".join(map(_sanitize_mathml, element))
    if tag in _ALLOWED_MATHML_TAGS:
        content = f"<{tag}>{content}</{tag}>"
    return content + str(escape(element.tail or ""))
