"""The `Explorer` widget, which redraws a figure when a control changes, and its controls."""

import html
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import ipywidgets as widgets
from ipyevents import Event
from IPython.display import display
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from helpers.plots.picture import STATIC_IMAGE_NOTICE, Picture, compute_digest, encode_png


class Frame(NamedTuple):
    """The result of one redraw: the artists added to the figure, and their caption."""

    artists: Iterable[Artist]
    caption: str


_FULL_WIDTH_LABEL_STYLE = {"description_width": "initial"}

# JupyterLab treats every key pressed outside a text input as a command: ↓ leaves the cell, and R
# converts it to Raw. This listener stops those events, except Shift+Enter, Ctrl+S and the slide
# navigation keys. An HTML widget does not run <script>, so the code is in an onerror handler.
_KEYDOWN_GUARD_HTML = """<img hidden alt="" src="data:," onerror="
    document.body.addEventListener('keydown', window.keepExplorerKeys ??= event => {
        const command = event.ctrlKey || event.metaKey || /^( |Page.*|Escape)$/.test(event.key)
            || event.key == 'Enter' && (event.shiftKey || event.altKey);
        if (!command && event.target.closest('.explorer-controls')) event.stopPropagation();
    })">"""


def create_numeric_slider(
    label: str, minimum: float, maximum: float, initial_value: float, step: float = 1
) -> widgets.Widget:
    """Return an integer slider if `step` is an int, else a float slider."""
    options = {
        "description": label,
        "min": minimum,
        "max": maximum,
        "value": initial_value,
        "step": step,
    }
    if isinstance(step, int):
        return widgets.IntSlider(**options, style=_FULL_WIDTH_LABEL_STYLE)
    decimals = len(f"{step:g}".partition(".")[2])
    return widgets.FloatSlider(
        **options, readout_format=f".{decimals}f", style=_FULL_WIDTH_LABEL_STYLE
    )


def create_selection_slider(
    label: str, options: Sequence[Any], initial_value: Any
) -> widgets.Widget:
    """Return a slider over discrete `options`, such as powers of ten."""
    return widgets.SelectionSlider(
        description=label, options=options, value=initial_value, style=_FULL_WIDTH_LABEL_STYLE
    )


def create_dropdown(label: str, options: Sequence[Any]) -> widgets.Widget:
    """Return a dropdown with the first of `options` selected."""
    return widgets.Dropdown(description=label, options=options, style=_FULL_WIDTH_LABEL_STYLE)


def create_checkbox(label: str, initial_value: bool) -> widgets.Widget:
    return widgets.Checkbox(description=label, value=initial_value, indent=False)


def create_text_input(label: str, initial_value: str) -> widgets.Widget:
    return widgets.Text(
        description=label,
        value=initial_value,
        style=_FULL_WIDTH_LABEL_STYLE,
        layout={"width": "620px"},
    )


class Explorer:
    """An interactive figure. A notebook displays it when it is the last expression of a cell.

    `figure` is the static background, rendered once. `draw_frame` takes the values of `controls`
    as keyword arguments and returns a `Frame`, whose artists are rendered and then removed.
    `foreground_artists` are static artists that are rendered with each frame, in z-order.
    `description` is the alt text. `data` and the controls' names and initial values are hashed
    into the cell's text output, so renaming a control changes stored notebooks.
    """

    def __init__(
        self,
        figure: Figure,
        draw_frame: Callable[..., Frame],
        controls: Mapping[str, widgets.Widget],
        *,
        description: str,
        data: Sequence[Any],
        foreground_artists: Sequence[Artist] = (),
    ) -> None:
        self.controls = controls
        self._draw_frame = draw_frame
        self._foreground_artists = list(foreground_artists)
        self._description = description
        self._digest = compute_digest(*data, repr(self._get_control_values()))
        self._canvas = FigureCanvasAgg(figure)
        for artist in self._foreground_artists:
            artist.set_animated(True)
        self._canvas.draw()
        figure.set_layout_engine("none")
        for ax in figure.axes:
            ax.set_autoscale_on(False)
        self._background = self._canvas.copy_from_bbox(figure.bbox)
        self._width = round(figure.bbox.width)
        self._paused = False
        self.image = widgets.Image(format="jpeg", layout={"width": f"{self._width}px"})
        self.caption = widgets.HTML()
        self.update()
        for control in controls.values():
            control.observe(self.update, "value")

    def _get_control_values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def update(self, _change: object = None) -> None:
        """Redraw the image and caption for the current control values."""
        if self._paused:
            return
        frame = self._draw_frame(**self._get_control_values())
        artists = list(frame.artists)
        self._canvas.restore_region(self._background)
        visible_artists = [*self._foreground_artists, *artists]
        for artist in sorted(visible_artists, key=lambda artist: artist.get_zorder()):
            self._canvas.figure.draw_artist(artist)
        for artist in artists:
            artist.remove()
        buffer = io.BytesIO()
        # JPEG encodes much faster than PNG.
        self._get_canvas_image().save(buffer, "JPEG", quality=92, subsampling=0)
        self.image.value = buffer.getvalue()
        self.caption.value = (
            f'<div role="status" class="mathjax_ignore">{html.escape(frame.caption)}</div>'
        )

    def _get_canvas_image(self) -> Image.Image:
        size = self._canvas.get_width_height()
        return Image.frombytes("RGB", size, self._canvas.buffer_rgba(), "raw", "RGBX")

    def bind_pointer_to_sliders(
        self, ax: Axes, get_slider_values: Callable[[float, float], Mapping[str, float]]
    ) -> None:
        """Make a click or drag on `ax` set sliders, which remain usable from the keyboard.

        `get_slider_values` maps the pointer's data coordinates to values by slider name.
        """

        def handle_mouse_event(event: dict[str, Any]) -> None:
            pixel = event["dataX"], self._canvas.figure.bbox.height - event["dataY"]
            if not event["buttons"] or not ax.bbox.contains(*pixel):
                return
            self._paused = True  # redraw once, after all the sliders are set
            try:
                x, y = ax.transData.inverted().transform(pixel)
                for name, value in get_slider_values(x, y).items():
                    step = self.controls[name].step
                    self.controls[name].value = round(round(value / step) * step, 10)
            finally:
                self._paused = False
            self.update()

        self._pointer_listener = Event(
            source=self.image, watched_events=["mousedown", "mousemove"], wait=60
        )
        self._pointer_listener.on_dom_event(handle_mouse_event)
        # Disable the browser's default drag-and-drop of images.
        self._dragstart_listener = Event(
            source=self.image, watched_events=["dragstart"], prevent_default_action=True
        )

    def _ipython_display_(self) -> None:
        control_row = widgets.HBox(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        control_row.add_class("explorer-controls")
        # An Image widget has no alt text, so screen readers get the description just before it.
        visually_hidden_style = "position:absolute;clip-path:inset(50%)"
        description_html = widgets.HTML(
            f'<span style="{visually_hidden_style}">{html.escape(self._description)}</span>'
            f"{_KEYDOWN_GUARD_HTML}"
        )
        container = widgets.VBox([control_row, description_html, self.image, self.caption])
        if not hasattr(container, "_repr_mimebundle_"):  # ipywidgets 7, as on Colab
            display(container)
            return
        png = encode_png(self._get_canvas_image())
        static_picture = Picture(png, self._width, self._description, self._digest)
        bundle, metadata = static_picture._repr_mimebundle_()
        bundle["text/html"] = STATIC_IMAGE_NOTICE + bundle["text/html"]
        display(container._repr_mimebundle_() | bundle, metadata=metadata, raw=True)
