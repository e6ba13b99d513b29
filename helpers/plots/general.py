"""General-purpose figures, used by several lessons."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from helpers.inputs.validation import Column, Table
from helpers.plots.drawing import (
    add_legend,
    draw_decision_regions,
    draw_points,
    get_axis_labels,
    make_grid_points,
)
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import (
    GRAY,
    LINE_STYLES,
    MARKERS,
    NEAR_BLACK,
    PINK,
    RED,
    SKY_BLUE,
    format_axis_label,
    get_class_styles,
)

# Colors for series that are not classes. They differ from the first three class colors.
SERIES_COLORS = (NEAR_BLACK, RED, SKY_BLUE, PINK)


def scatter(X: Table, y: Column, *, title: str = "") -> Picture:
    """Plot the two columns of `X` against each other, styled by the class in `y`."""
    figure, ax = create_figure()
    draw_points(ax, X, y)
    ax.set_title(title)
    add_legend(figure)
    x_label, y_label = get_axis_labels(X)
    class_medians = pd.DataFrame(np.asarray(X, dtype=float)).groupby(np.asarray(y)).median()
    median_summary = "; ".join(
        f"{label} around {x1:.4g}, {x2:.4g}" for label, x1, x2 in class_medians.itertuples()
    )
    return finish(
        figure,
        _prepend_title(title, f"Scatter plot of {x_label} and {y_label}: {median_summary}."),
        X,
        y,
    )


def boundaries(models: Mapping[str, Any], X: Table, y: Column) -> Picture:
    """Plot the decision regions of each fitted model or prediction function, keyed by title."""
    row_count = 1 if len(models) <= 3 else 2
    column_count = math.ceil(len(models) / row_count)
    size = (9.8, 4.6) if row_count == 2 else None
    figure, axes = create_figure(
        column_count, row_count, size=size, sharex=True, sharey=True, squeeze=False
    )
    digest_data: list[Any] = [X, y, list(models)]
    marker_size = {1: 30, 2: 22, 3: 16}.get(len(models), 9)
    grid_resolution = 200 if row_count == 1 else 120
    for ax, (title, model) in zip(axes.flat, models.items(), strict=False):
        draw_points(ax, X, y, size=marker_size)
        predict = getattr(model, "predict", model)
        predicted = predict(make_grid_points(ax, X, grid_resolution))
        draw_decision_regions(ax, predicted, get_class_styles(y))
        ax.set_title(title)
        ax.label_outer()
        while hasattr(model, "steps"):  # pipelines may be nested
            model = model[-1]
        # An iterative solver's predictions vary between processors, so hash only its parameters.
        digest_data.append(repr(model) if hasattr(model, "n_iter_") else predicted)
    for ax in axes.flat[len(models) :]:
        ax.remove()
    add_legend(figure)
    x_label, y_label = get_axis_labels(X)
    description = (
        f"Rows plotted by {x_label} and {y_label}, "
        "on a background tinted by the class predicted there. "
        f"Panels: {'; '.join(models)}."
    )
    return finish(figure, description, *digest_data)


def curves(
    table: pd.DataFrame | pd.Series,
    *,
    ylabel: str,
    title: str = "",
    baseline: float | None = None,
    log_x: bool = False,
    exact: bool = True,
) -> Picture:
    """Plot each column against the index. Pass exact=False for an iterative solver's results."""
    table = pd.DataFrame(table)
    figure, ax = create_figure()
    for index, (name, values) in enumerate(table.items()):
        marker = MARKERS[index % len(MARKERS)] if len(table) <= 40 else ""
        style = {"color": SERIES_COLORS[index % 4], "linestyle": LINE_STYLES[index % 4]}
        ax.plot(table.index, values, marker=marker, markersize=5, label=name, **style)
    if baseline is not None:
        ax.axhline(baseline, color=GRAY, linestyle=":", label="baseline")
    if log_x:
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    elif table.index.dtype.kind in "iu":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    x_label = format_axis_label(table.index.name or "row")
    ax.set(xlabel=x_label, ylabel=ylabel, title=title)
    ax.grid(alpha=0.25)
    if table.shape[1] > 1 or baseline is not None:
        add_legend(figure)
    if exact:
        series_summary = "; ".join(
            f"{name} starts at {values.iloc[0]:.3g}, ends at {values.iloc[-1]:.3g}, "
            f"and ranges from {values.min():.3g} to {values.max():.3g}"
            for name, values in table.items()
        )
    else:
        series_summary = "; ".join(str(name) for name in table.columns)
    description = _prepend_title(
        title, f"Line chart of {ylabel} against {x_label}: {series_summary}."
    )
    return finish(figure, description, table.index, table if exact else table.columns)


def bars(
    values: Mapping[Any, float] | pd.Series,
    *,
    xlabel: str,
    title: str = "",
    number_format: str = "{:.3f}",
    by_class: bool = False,
) -> Picture:
    """Plot labeled horizontal bars. With by_class=True each bar has its class's color."""
    series = pd.Series(values)
    names = [str(name) for name in series.index]
    value_labels = [number_format.format(value) for value in series]
    class_styles = get_class_styles(series.index) if by_class else {}
    figure, ax = create_figure(size=(7, min(4.6, 1.2 + 0.42 * len(series))))
    colors = [class_styles[name].color if by_class else GRAY for name in series.index]
    bar_container = ax.barh(names, series, color=colors, height=0.65)
    ax.bar_label(bar_container, value_labels, padding=4)
    ax.invert_yaxis()
    ax.margins(x=0.16)
    ax.set(xlabel=xlabel, title=title)
    summary = "; ".join(f"{name} {text}" for name, text in zip(names, value_labels, strict=True))
    return finish(
        figure, _prepend_title(title, f"Bar chart of {xlabel}: {summary}."), names, value_labels
    )


def _prepend_title(title: str, description: str) -> str:
    return f"{title}. {description}" if title else description
