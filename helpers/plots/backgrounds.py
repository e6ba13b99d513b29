"""Draw many figures that differ only in their data, with one layout and one rendering of the axes.

Those two steps are half of the time that a small figure takes.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox


class _Background(NamedTuple):
    axes_position: Bbox
    pixels: Any  # the ticks, tick labels, axis labels and grid
    has_legends: bool  # whether `pixels` includes the legends too


_cache: ContextVar[dict[Hashable, _Background] | None] = ContextVar("backgrounds", default=None)


@contextmanager
def reuse_backgrounds() -> Iterator[None]:
    """Cache backgrounds within the block. Its figures must have the same fonts and styles."""
    token = _cache.set({})
    try:
        yield
    finally:
        _cache.reset(token)


def render_rgba_pixels(figure: Figure) -> memoryview:
    """Return the RGBA pixels of `figure`, using a cached background if possible."""
    canvas = FigureCanvasAgg(figure)
    cache = _cache.get()
    if cache is None or not _has_separable_background(figure):
        canvas.draw()
        return canvas.buffer_rgba()
    key = _make_cache_key(figure)
    if key not in cache:
        cache[key] = _render_background(canvas)
    background, (ax,) = cache[key], figure.axes
    figure.set_layout_engine("none")
    ax.set_position(background.axes_position)
    renderer = canvas.get_renderer()
    renderer.restore_region(background.pixels)
    legends = figure.legends if background.has_legends else []
    with _hide_artists([figure.patch, ax.patch, ax.xaxis, ax.yaxis, *legends]):
        figure.draw(renderer)
    return canvas.buffer_rgba()


def _get_data_artists(figure: Figure) -> list[Artist]:
    (ax,) = figure.axes
    return [*ax.lines, *ax.collections, *ax.patches, *ax.images, *ax.artists]


def _has_separable_background(figure: Figure) -> bool:
    """Whether the data is drawn above the grid and has no effect on the layout."""
    if len(figure.axes) != 1 or figure.texts:
        return False
    (ax,) = figure.axes
    titles = [ax.get_title(side) for side in ("left", "center", "right")]
    if ax.texts or ax.get_legend() or any(titles) or not ax.axison:
        return False
    return all(
        artist.get_clip_on() and artist.get_zorder() > ax.xaxis.get_zorder()
        for artist in _get_data_artists(figure)
    )


def _make_cache_key(figure: Figure) -> Hashable:
    """Return a key that is equal for figures with identical backgrounds."""
    (ax,) = figure.axes
    labels = [ax.xaxis.label, ax.yaxis.label]
    labels += [*ax.get_xticklabels(which="both"), *ax.get_yticklabels(which="both")]
    return (
        figure.bbox.bounds,
        (ax.get_xlim(), ax.get_ylim(), ax.get_aspect()),
        tuple((label.get_text(), label.get_position()) for label in labels),
        tuple(text.get_text() for legend in figure.legends for text in legend.get_texts()),
    )


def _render_background(canvas: FigureCanvasAgg) -> _Background:
    """Lay out and render the figure without its data artists."""
    figure, (ax,) = canvas.figure, canvas.figure.axes
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine("none")
    position = ax.get_position(original=True)
    axes_box = position.transformed(figure.transFigure)
    has_legends = not any(
        legend.get_window_extent().overlaps(axes_box) for legend in figure.legends
    )
    foreground = [*_get_data_artists(figure), *ax.spines.values()]
    with _hide_artists(foreground if has_legends else [*foreground, *figure.legends]):
        canvas.draw()
    pixels = canvas.copy_from_bbox(figure.bbox)
    return _Background(position, pixels, has_legends)


@contextmanager
def _hide_artists(artists: list[Artist]) -> Iterator[None]:
    visible = [artist for artist in artists if artist.get_visible()]
    for artist in visible:
        artist.set_visible(False)
    try:
        yield
    finally:
        for artist in visible:
            artist.set_visible(True)
