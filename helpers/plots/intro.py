"""Figures for the primer and the introductory lesson."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Ellipse, Polygon, Rectangle

from helpers.inputs.validation import Array, Column, Table
from helpers.knn import KNNClassifier
from helpers.plots.drawing import add_legend, draw_points, draw_query, get_axis_labels
from helpers.plots.knn import draw_neighbor_circles_and_lines
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import (
    GRAY,
    LIGHT_GRAY,
    NEAR_BLACK,
    RED,
    format_axis_label,
    get_class_styles,
)


def spreads(samples: Mapping[str, Column]) -> Picture:
    """Plot named samples of masses in kilograms, each with its mean ± one standard deviation."""
    figure, ax = create_figure(size=(7.4, 2.9))
    summaries = []
    for index, (name, sample) in enumerate(samples.items()):
        values = np.asarray(sample, dtype=float)
        mean = values.mean()
        std = values.std()
        ax.barh(index, 2 * std, 0.36, mean - std, color=LIGHT_GRAY)
        ax.vlines(mean, index - 0.18, index + 0.18, RED)
        ax.scatter(values, np.full(len(values), index), 45, NEAR_BLACK, zorder=3)
        summary = f"mean {mean:.1f}, standard deviation {std:.2f}"
        ax.text(mean, index - 0.24, summary, ha="center")
        summaries.append(f"{name}: {summary}.")
    ax.set_yticks(range(len(samples)), list(samples))
    ax.set(xlabel="mass (kg)", ylim=(len(samples) - 0.6, -0.6))
    description = f"Dots on number lines, with a band around each mean. {' '.join(summaries)}"
    return finish(figure, description, *samples.values())


def penguin() -> Picture:
    """Draw a penguin with its bill and flipper lengths marked."""
    figure, ax = create_figure(size=(7, 3.3))
    shapes = [
        Polygon([(-1.1, 0.5), (-2.3, 0.15), (-1.4, 1.5)], color=NEAR_BLACK),  # tail
        Ellipse((0.6, 0.1), 1.6, 0.35, color=GRAY),  # foot
        Ellipse((0, 3), 3.4, 5.7, color=NEAR_BLACK),  # body
        Ellipse((0.5, 2.85), 2.25, 4.7, color="white"),  # belly
        Polygon([(1.1, 6.4), (2.5, 6.05), (1.1, 5.85)], color=GRAY),  # bill
        Circle((0.3, 6.1), 1.05, color=NEAR_BLACK),  # head
        Circle((0.7, 6.35), 0.17, color="white"),
        Circle((0.73, 6.35), 0.07, color=NEAR_BLACK),
        Ellipse((-1.35, 3.3), 0.85, 3.3, angle=-28, facecolor=GRAY, edgecolor="white"),  # flipper
    ]
    for shape in shapes:
        ax.add_patch(shape)
    ruler_style = {"arrowstyle": "|-|", "color": RED, "linewidth": 2, "mutation_scale": 4}
    ax.annotate("", (1.25, 6.85), (2.6, 6.85), arrowprops=ruler_style)
    ax.annotate("", (-2.95, 2.25), (-1.4, 5.2), arrowprops=ruler_style)
    ax.text(2.9, 6.85, "bill length", va="center", fontsize=14)
    ax.text(-2.7, 4.1, "flipper length", ha="right", fontsize=14)
    ax.text(2.6, 2.8, "Adelie, Chinstrap\nor Gentoo?", va="center", fontsize=14, style="italic")
    ax.set(xlim=(-8, 8), ylim=(-0.2, 7.4), aspect="equal")
    ax.set_axis_off()
    description = (
        "Sketch of a penguin, with one ruler along its bill and one along its flipper. "
        "Is it an Adelie, a Chinstrap or a Gentoo?"
    )
    return finish(figure, description)


def split(y_train: Column, y_test: Column) -> Picture:
    """Plot one marker per row of the training and test sets, grouped by class."""
    labels_by_set = {"Training set": np.sort(y_train), "Test set": np.sort(y_test)}
    class_styles = get_class_styles(np.concatenate(list(labels_by_set.values())))
    markers_per_column = 12
    widths = [len(labels) // markers_per_column + 2 for labels in labels_by_set.values()]
    figure, axes = create_figure(2, size=(9, 3.6), width_ratios=widths, sharey=True)
    summaries = []
    for ax, width, (name, labels) in zip(axes, widths, labels_by_set.items(), strict=True):
        positions = np.column_stack(np.divmod(np.arange(len(labels)), markers_per_column))
        for label, (color, marker) in class_styles.items():
            ax.scatter(*positions[labels == label].T, 70, color, marker=marker, label=str(label))
        ax.set(title=f"{name}: {len(labels)} rows", xticks=[], yticks=[], xlim=(-1, width - 1))
        ax.spines[:].set(visible=True, color=GRAY)
        counts = ", ".join(f"{np.sum(labels == label)} {label}" for label in class_styles)
        summaries.append(f"{name}: {counts}.")
    add_legend(figure)
    return finish(figure, f"One marker per row. {' '.join(summaries)}", *labels_by_set.values())


def predict_species_by_rule(X: Table, bill_threshold: float, flipper_threshold: float) -> Array:
    """Predict the species of each (bill length, flipper length) row from two thresholds.

    >>> predict_species_by_rule([[50, 220], [50, 195], [44, 206]], 44, 206).tolist()
    ['Gentoo', 'Chinstrap', 'Adelie']
    """
    bill_lengths, flipper_lengths = np.asarray(X, dtype=float).T
    return np.select(
        [flipper_lengths > flipper_threshold, bill_lengths > bill_threshold],
        ["Gentoo", "Chinstrap"],
        "Adelie",
    )


def draw_rule_regions_and_errors(
    ax: Axes, X: Table, y: Column, bill_threshold: float, flipper_threshold: float
) -> list[Artist]:
    """Draw the rule's decision regions and thresholds, and circle the misclassified rows."""
    (left, right) = ax.get_xlim()
    (bottom, top) = ax.get_ylim()
    ax.set_autoscale_on(False)  # a threshold beyond the data must not move the axes
    # Three rectangles are exact and fast enough for dragging, unlike a grid of predictions.
    corners = {"Adelie": (left, bottom), "Chinstrap": (right, bottom), "Gentoo": (right, top)}
    regions = []
    for label, (color, _) in get_class_styles(corners).items():
        x_start = left if label == "Gentoo" else bill_threshold
        x_end, y_end = corners[label]
        rectangle = Rectangle(
            (x_start, flipper_threshold), x_end - x_start, y_end - flipper_threshold, zorder=0
        )
        rectangle.set(facecolor=color, alpha=0.24)
        regions.append(ax.add_patch(rectangle))
    lines = ax.plot(
        [left, right],
        [flipper_threshold, flipper_threshold],
        [bill_threshold, bill_threshold],
        [bottom, flipper_threshold],
        color=NEAR_BLACK,
    )
    is_misclassified = predict_species_by_rule(X, bill_threshold, flipper_threshold) != np.asarray(
        y
    )
    x1, x2 = np.asarray(X, dtype=float)[is_misclassified].T
    error_markers = ax.scatter(
        x1, x2, 150, facecolors="none", edgecolors=NEAR_BLACK, label="mistake", zorder=4
    )
    return [*regions, *lines, error_markers]


def rule(X: Table, y: Column, bill: float, flipper: float) -> Picture:
    """Plot the decision regions for the `bill` and `flipper` thresholds, with errors circled."""
    figure, ax = create_figure(size=(7.4, 4.2))
    draw_points(ax, X, y)
    draw_rule_regions_and_errors(ax, X, y, bill, flipper)
    predicted = predict_species_by_rule(X, bill, flipper)
    error_summary = f"{np.sum(predicted != np.asarray(y))} of {len(predicted)} penguins"
    ax.set_title(f"The rule is wrong about {error_summary}")
    add_legend(figure)
    description = (
        f"A map in three regions: Gentoo above a flipper length of {flipper:g} mm, and below it "
        f"Adelie up to a bill length of {bill:g} mm and Chinstrap beyond. "
        f"Rings mark the mistakes: {error_summary}."
    )
    return finish(figure, description, X, y, bill, flipper)


def nearest(X: Table, y: Column, query: Table) -> Picture:
    """Plot a close-up of `query` and its nearest neighbor, with both axes on the same scale."""
    points = np.asarray(X, dtype=float)
    labels = np.asarray(y)
    center = np.ravel(query)
    model = KNNClassifier(1).fit(points, labels)
    (neighbor_distances,), (neighbor_indices,) = model.kneighbors([center])
    figure, ax = create_figure(size=(7.4, 4.2))
    draw_points(ax, X, y, size=60)
    draw_query(ax, center, "new penguin")
    draw_neighbor_circles_and_lines(ax, center, points[neighbor_indices])
    offsets = np.array([-1, 1]) * max(6.5, 1.5 * neighbor_distances[0])
    title = f"Label of the nearest penguin: {labels[neighbor_indices[0]]}"
    ax.set(xlim=center[0] + 1.3 * offsets, ylim=center[1] + offsets, aspect="equal", title=title)
    add_legend(figure)
    x_label, y_label = get_axis_labels(X)
    description = (
        f"Close-up of a new penguin among known ones, by {x_label} and {y_label}. {title}."
    )
    return finish(figure, description, X, y, center, neighbor_indices)


def scores(table: pd.DataFrame) -> Picture:
    """Plot two accuracy bars per model, from a table with the columns "training" and "test"."""
    figure, ax = create_figure(size=(8, 3.8))
    positions = np.arange(len(table))
    for offset, column, color in [(-0.19, "training", LIGHT_GRAY), (0.19, "test", NEAR_BLACK)]:
        bar_container = ax.barh(
            positions + offset, table[column], 0.36, color=color, label=f"{column} set"
        )
        ax.bar_label(bar_container, fmt="{:.3f}", padding=4)
    ax.set_yticks(positions, table.index)
    ax.set(xlabel="accuracy", xlim=(0, 1.13))
    ax.invert_yaxis()
    add_legend(figure)
    summary = "; ".join(
        f"{name} {row['training']:.3f} and {row['test']:.3f}" for name, row in table.iterrows()
    )
    return finish(figure, f"Bar chart of training and test accuracy: {summary}.", table)


def tasks(
    X: pd.DataFrame, binary: pd.Series, multi_class: pd.Series, continuous: pd.Series
) -> Picture:
    """Plot the same two features with a binary, a multi-class and a continuous target."""
    figure, axes = create_figure(3, size=(10, 4), sharex=True, sharey=True)
    legend_options: dict[str, Any] = {"loc": "upper left", "fontsize": 11, "borderaxespad": 0}
    for ax, labels in zip(axes, [binary, multi_class], strict=False):
        draw_points(ax, X, labels, size=16)
        ax.legend(handlelength=1, labelspacing=0.15, **legend_options)
    regression_points = axes[2].scatter(
        *X.to_numpy().T, 16, continuous, cmap="RdPu", edgecolors=GRAY, lw=0.4
    )
    figure.colorbar(regression_points, label=format_axis_label(continuous.name))
    titles = [
        f"Binary: {format_axis_label(binary.name)}",
        f"Multi-class: {format_axis_label(multi_class.name)}",
        f"Regression: {format_axis_label(continuous.name)}",
    ]
    x_label, y_label = get_axis_labels(X)
    for ax, title in zip(axes, titles, strict=True):
        ax.set(title=title, xlabel=x_label)
        ax.margins(y=0.12)  # space for the legends
        ax.label_outer()
    description = (
        f"The same rows plotted three times by {x_label} and {y_label}, colored by three targets. "
        f"{'. '.join(titles)}."
    )
    return finish(figure, description, X, binary, multi_class, continuous)
