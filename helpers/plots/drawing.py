"""Drawing functions shared by the figures and the explorers."""

# A figure of NumPy arrays needs neither pandas nor scikit-learn.
__lazy_modules__ = ["helpers.inputs.validation", "pandas"]

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from helpers.inputs.validation import Array, Column, Table
from helpers.plots.style import NEAR_BLACK, ClassStyle, format_axis_label, get_class_styles


def get_axis_labels(X: Table) -> list[str]:
    """Return one axis label for each column of `X`."""
    if not isinstance(X, np.ndarray) and isinstance(X, pd.DataFrame):
        return [format_axis_label(column) for column in X.columns]
    return [f"feature {index + 1}" for index in range(np.shape(X)[1])]


def draw_points(ax: Axes, X: Table, y: Column, *, size: float = 30, alpha: float = 0.9) -> None:
    """Scatter the rows of the two-column `X`, styled by their class in `y`, and label the axes."""
    points = np.asarray(X, dtype=float)
    labels = np.asarray(y)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"X must have two columns, got shape {points.shape}. Select two features.")
    for label, (color, marker) in get_class_styles(labels).items():
        x1, x2 = points[labels == label].T
        edge_color = np.multiply([to_rgb(color)], 0.6)  # contrasts with the class's region
        style: dict[str, Any] = {"marker": marker, "edgecolors": edge_color, "linewidths": 0.5}
        ax.scatter(x1, x2, size, color, alpha=alpha, label=str(label), zorder=2, **style)
    x_label, y_label = get_axis_labels(X)
    ax.set(xlabel=x_label, ylabel=y_label)


def draw_query(ax: Axes, query: Column, label: str = "query") -> Artist:
    """Draw the point to be classified as a black star."""
    x1, x2 = np.ravel(query)
    return ax.scatter(
        x1, x2, 260, NEAR_BLACK, marker="*", edgecolors="white", label=label, zorder=5
    )


def make_grid_points(ax: Axes, template: Table, resolution: int = 150) -> Table:
    """Return the cell centers of a `resolution` × `resolution` grid that covers `ax`.

    The result is a DataFrame with the columns of `template` if that is one, else an array.
    """
    fractions = (np.arange(resolution) + 0.5) / resolution
    x_min, x_max = ax.get_xlim()
    y_min, y_max = ax.get_ylim()
    x_values = x_min + (x_max - x_min) * fractions
    y_values = y_min + (y_max - y_min) * fractions
    points = np.column_stack([np.tile(x_values, resolution), np.repeat(y_values, resolution)])
    if isinstance(template, pd.DataFrame):
        return pd.DataFrame(points, columns=template.columns)
    return points


def draw_decision_regions(
    ax: Axes, grid_predictions: Column, class_styles: Mapping[Any, ClassStyle]
) -> AxesImage:
    """Tint each cell of `make_grid_points` with the color of its predicted class."""
    class_indices, predicted_classes = pd.factorize(np.asarray(grid_predictions))
    unknown_labels = [label for label in predicted_classes.tolist() if label not in class_styles]
    if unknown_labels:
        raise ValueError(
            f"The model predicts {unknown_labels[0]!r}, which is not one of the labels in y."
        )
    tints = (
        np.array([to_rgb(class_styles[label].color) for label in predicted_classes]) * 0.24 + 0.76
    )
    resolution = round(len(class_indices) ** 0.5)
    pixels: Array = (tints * 255).astype(np.uint8)[class_indices].reshape(resolution, resolution, 3)
    extent = (*ax.get_xlim(), *ax.get_ylim())
    return ax.imshow(
        pixels, extent=extent, origin="lower", aspect=ax.get_aspect(), interpolation="nearest"
    )


def add_legend(figure: Figure, title: str | None = None) -> None:
    """Add one legend for all axes of `figure`, outside them so that it covers no data."""
    handle_by_label: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        handle_by_label.update(zip(labels, handles, strict=True))
    location: Any
    if len(figure.axes) == 1:
        location = "outside right center"
        column_count = 1
    else:
        location = "outside lower center"
        column_count = min(len(handle_by_label), 6)
    figure.legend(
        list(handle_by_label.values()),
        list(handle_by_label),
        loc=location,
        ncols=column_count,
        title=title,
    )
