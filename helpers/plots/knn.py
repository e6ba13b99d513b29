"""Figures for the lesson on k-nearest neighbors."""

from collections import Counter

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import StrMethodFormatter

from helpers.inputs.validation import Array, Column, Table
from helpers.knn import KNNClassifier, minkowski
from helpers.plots.drawing import add_legend, draw_points, draw_query, get_axis_labels
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import GRAY, LIGHT_GRAY, NEAR_BLACK, RED, SKY_BLUE


def distances() -> Picture:
    """Plot Euclidean and Manhattan distance, and the Minkowski unit circle for p = 1, 2 and 8."""
    figure, (path_ax, unit_circle_ax) = create_figure(2)
    path_ax.plot([0, 4], [0, 3], color=NEAR_BLACK)
    path_ax.plot([0, 4, 4], [0, 0, 3], "--", color=RED)
    path_ax.scatter([0, 4], [0, 3], 70, NEAR_BLACK, zorder=3)
    path_ax.text(1.9, 1.75, "5 at p = 2", ha="right")
    path_ax.text(3.85, 0.2, "4 + 3 = 7 at p = 1", color=RED, ha="right")
    path_ax.set(title="From (0, 0) to (4, 3)", yticks=range(4), xticks=range(5))
    angles = np.linspace(0, 2 * np.pi, 361)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    for p, color, line_style in [(1, RED, "--"), (2, NEAR_BLACK, "-"), (8, SKY_BLUE, "-.")]:
        unit_circle = directions / minkowski(directions, [0, 0], p)[:, None]
        unit_circle_ax.plot(*unit_circle.T, line_style, color=color, label=f"p = {p}")
    unit_circle_ax.set(
        title="All points at distance 1 from (0, 0)", xticks=[-1, 0, 1], yticks=[-1, 0, 1]
    )
    unit_circle_ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    for ax in (path_ax, unit_circle_ax):
        ax.set(xlabel="feature 1", ylabel="feature 2", aspect="equal")
        ax.grid(alpha=0.25)
    description = (
        "Left: from (0, 0) to (4, 3) the straight line is 5 long and the walk along the grid 7. "
        "Right: the points at distance 1 form a diamond at p = 1, a circle at p = 2, "
        "and nearly a square at p = 8."
    )
    return finish(figure, description, unit_circle)


def draw_neighbor_circles_and_lines(ax: Axes, query: Column, neighbors: Array) -> list[Artist]:
    """Circle each row of `neighbors` and connect it to `query` with a line."""
    segments = LineCollection(
        [[np.ravel(query), row] for row in neighbors], colors=GRAY, linewidths=1
    )
    ax.add_collection(segments, autolim=False)
    x1, x2 = neighbors.T
    return [segments, ax.scatter(x1, x2, 190, facecolors="none", edgecolors=NEAR_BLACK, zorder=4)]


def format_vote_counts(labels: Column) -> str:
    """Format the count of each label, most frequent first.

    >>> format_vote_counts(["a", "b", "b"])
    '2 b, 1 a'
    """
    counts = Counter(sorted(labels))  # sorted, so that ties are in alphabetical order
    return ", ".join(f"{count} {label}" for label, count in counts.most_common())


def vote(X: Table, y: Column, query: Column, k: int) -> Picture:
    """Plot `query` and its `k` nearest neighbors, with both axes on the same scale."""
    points = np.asarray(X, dtype=float)
    labels = np.asarray(y)
    model = KNNClassifier(k).fit(points, labels)
    (neighbor_distances,), (neighbor_indices,) = model.kneighbors([np.ravel(query)])
    figure, ax = create_figure(size=(5.6, 4))
    draw_points(ax, X, y, size=80)
    draw_query(ax, query)
    draw_neighbor_circles_and_lines(ax, query, points[neighbor_indices])
    angles = np.linspace(0, 2 * np.pi, 181)
    circle = np.ravel(query) + neighbor_distances[-1] * np.column_stack(
        [np.cos(angles), np.sin(angles)]
    )
    ax.plot(*circle.T, ":", color=GRAY, linewidth=1)
    vote_counts = format_vote_counts(labels[neighbor_indices])
    ax.set(title=f"k = {k}: {vote_counts}", aspect="equal")
    add_legend(figure)
    description = f"A circle around the query holds its {k} nearest rows: {vote_counts}."
    return finish(figure, description, X, y, query, neighbor_indices)


def scaling(X: Table, y: Column, query: Column, k: int) -> Picture:
    """Plot the `k` neighbors of `query`, found in the original units and after standardizing."""
    points, labels, query = np.asarray(X, dtype=float), np.asarray(y), np.ravel(query)
    figure, axes = create_figure(2, size=(9.6, 4.2), sharey=True)
    titles = []
    scales = {"Unscaled": 1, "Scaled": points.std(axis=0)}
    for ax, (name, scale) in zip(axes, scales.items(), strict=True):
        model = KNNClassifier(k).fit(points / scale, labels)
        _, (neighbor_indices,) = model.kneighbors([query / scale])
        draw_points(ax, X, y, alpha=0.7)
        draw_query(ax, query)
        draw_neighbor_circles_and_lines(ax, query, points[neighbor_indices])
        titles.append(f"{name}: {format_vote_counts(labels[neighbor_indices])}")
        ax.set_title(titles[-1])
        ax.label_outer()
    add_legend(figure)
    x_label, y_label = get_axis_labels(X)
    description = f"A query's {k} neighbors by {x_label} and {y_label}. {'. '.join(titles)}."
    return finish(figure, description, X, y, query)


def folds(n_folds: int = 5) -> Picture:
    """Plot the training and validation folds of each round of k-fold cross-validation."""
    figure, ax = create_figure(size=(8, 3.2))
    for round_index in range(n_folds):
        for fold in range(n_folds):
            if fold == round_index:
                fill_color, text_color, role = NEAR_BLACK, "white", "validate"
            else:
                fill_color, text_color, role = LIGHT_GRAY, NEAR_BLACK, "fit"
            ax.barh(round_index, 0.96, left=fold + 0.52, color=fill_color)
            ax.text(fold + 1, round_index, role, ha="center", va="center", color=text_color)
    test_y, test_x = (n_folds - 1) / 2, n_folds + 1.35
    ax.barh(test_y, 1.25, n_folds - 0.2, test_x - 0.625, color="white", edgecolor=RED, linewidth=2)
    ax.text(test_x, test_y, "test set:\nnot used", ha="center", va="center")
    ax.set_yticks(range(n_folds), [f"round {round_index + 1}" for round_index in range(n_folds)])
    ax.set_xticks(range(1, n_folds + 1), [f"fold {fold + 1}" for fold in range(n_folds)])
    ax.set(xlabel="the training set, cut into folds", ylim=(n_folds - 0.4, -0.6))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    description = (
        f"The training set cut into {n_folds} folds. In each round one fold validates "
        "and the rest fit. The test set stays outside every round."
    )
    return finish(figure, description, n_folds)


def prices(actual: Column, predicted: Column) -> Picture:
    """Plot predicted against actual sale prices, with the identity line."""
    figure, ax = create_figure(size=(7, 4.2))
    ax.scatter(
        np.divide(actual, 1000), np.divide(predicted, 1000), 12, GRAY, alpha=0.5, label="home"
    )
    ax.axline((0, 0), slope=1, color=RED, linestyle="--", label="perfect prediction")
    ax.set(xlabel="actual price (thousand US$)", ylabel="predicted price (thousand US$)")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    add_legend(figure)
    description = (
        f"Scatter plot of predicted against actual prices. Actual prices reach {max(actual):,.0f} "
        f"dollars, and predictions reach {round(max(predicted), -3):,.0f}."
    )
    return finish(figure, description, actual, predicted)
