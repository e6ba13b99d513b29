"""A finished figure as a notebook output: a PNG, a description, and a digest of its data."""

import base64
import hashlib
import html
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from helpers.plots.backgrounds import render_rgba_pixels

_WHITE_INDEX = 255  # the palette entry that is reserved for pure white
SCREEN_DPI = 100
PIXEL_RATIO = 1.5  # rendered pixels per CSS pixel
# Displayed above an explorer's static image wherever widgets are unavailable.
STATIC_IMAGE_NOTICE = (
    "<p><em>This is a still picture. To bring it to life, run the cells above and then this one."
    "</em></p>"
)


@dataclass(frozen=True, repr=False)
class Picture:
    """A rendered figure. A notebook displays it when it is the last expression of a cell."""

    png: bytes
    width: int
    description: str
    digest: str

    def __repr__(self) -> str:
        # nbval ignores images but compares this text, so changed data fails the tests.
        return f"<Figure: {self.description} [data {self.digest}]>"

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        base64_png = base64.b64encode(self.png).decode()
        # JupyterLab passes a description to screen readers only through HTML.
        image_tag = (
            f'<img alt="{html.escape(self.description)}" width="{self.width}" '
            f'src="data:image/png;base64,{base64_png}">'
        )
        bundle = {"text/plain": repr(self), "text/html": image_tag, "image/png": base64_png}
        return bundle, {"image/png": {"width": self.width}}

    def save(self, path: str | Path) -> None:
        """Write the picture to a PNG file."""
        Path(path).write_bytes(self.png)


def create_figure(
    column_count: int = 1,
    row_count: int = 1,
    *,
    size: tuple[float, float] | None = None,
    **subplot_options: Any,
) -> tuple[Figure, Any]:
    """Return a figure and its axes. `size` is in inches; up to 10 by 4.6 fits a page or slide."""
    if size is None:
        size = (7.0, 4.0) if column_count == 1 else (9.6, 3.8)
    figure = Figure(figsize=size, dpi=SCREEN_DPI, layout="constrained")
    return figure, figure.subplots(row_count, column_count, **subplot_options)


def finish(figure: Figure, description: str, *data: Any) -> Picture:
    """Render `figure` to a `Picture` whose alt text is `description`.

    `data` is the plotted data, which is hashed so that nbval detects a change in it.
    Omit an iterative solver's raw results, which vary between processors.
    """
    width = round(figure.get_figwidth() * SCREEN_DPI)
    figure.set_dpi(SCREEN_DPI * PIXEL_RATIO)
    pixels = Image.fromarray(np.asarray(render_rgba_pixels(figure))).convert("RGB")
    return Picture(encode_png(pixels), width, description, compute_digest(*data))


def encode_png(image: Image.Image) -> bytes:
    """Encode an RGB image as a PNG with a 256-color palette."""
    buffer = io.BytesIO()
    # A palette makes the file a third of the size. Its last entry keeps the background pure white.
    quantized = image.quantize(_WHITE_INDEX, Image.Quantize.FASTOCTREE)
    palette = quantized.getpalette() or []
    padding = [0] * (3 * _WHITE_INDEX - len(palette))
    quantized.putpalette([*palette[: 3 * _WHITE_INDEX], *padding, 255, 255, 255])
    white_mask = image.convert("L").point(lambda level: 255 if level == 255 else 0)
    quantized.paste(_WHITE_INDEX, mask=white_mask)
    quantized.save(buffer, "PNG")
    return buffer.getvalue()


def compute_digest(*data: Any) -> str:
    """Return an 8-digit hex hash of `data` that ignores floating-point rounding errors."""
    hasher = hashlib.sha256()
    for item in data:
        values = np.asarray(item)
        if values.dtype.kind == "f":
            # arcsinh makes the tolerance absolute near 0 and relative for large values. The
            # irregular step keeps round numbers, which are common, off the rounding boundaries.
            values = np.round(np.arcsinh(values) / 1.0471e-5) + 0.0
        hasher.update(repr(values.tolist()).encode())
    return hasher.hexdigest()[:8]
