"""Figures for lesson 7: splits, trees, bootstrap samples and boosting."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from helpers.ensembles import BoostedTrees, boosting_round
from helpers.impurity import entropy, gain
from helpers.inputs.validation import Array, Column, Table
from helpers.plots.drawing import add_legend, draw_decision_regions, draw_points, make_grid_points
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import (
    GRAY,
    LIGHT_GRAY,
    NEAR_BLACK,
    ClassStyle,
    format_axis_label,
    get_class_styles,
)
from helpers.trees import DecisionTree

_MAX_LEAVES = 8  # more leaves would overlap in the diagram


def questions(X: pd.DataFrame, y: Column) -> Picture:
    """Plot the rows in each category of each column of `X`, with the category's entropy."""
    figure, axes = create_figure(X.shape[1], size=(9.6, 3.6), sharey=True, squeeze=False)
    class_styles = get_class_styles(y)
    summaries = []
    for ax, (name, column) in zip(axes.flat, X.items(), strict=True):
        counts = pd.crosstab(column.to_numpy(), np.asarray(y))
        stack_starts = counts.cumsum(axis=1) - counts
        for label, (color, marker) in class_styles.items():
            x_values = np.arange(len(counts)).repeat(counts[label])
            stack_ends = stack_starts[label] + counts[label]
            stacks = [
                np.arange(start, end)
                for start, end in zip(stack_starts[label], stack_ends, strict=True)
            ]
            y_values = np.concatenate(stacks) + 1
            ax.scatter(x_values, y_values, 170, color, marker=marker, label=str(label))
        tick_labels = [
            f"{category}\n{entropy(row.to_numpy()):.2f} bits" for category, row in counts.iterrows()
        ]
        ax.set_xticks(range(len(counts)), tick_labels)
        ax.set(title=f"{format_axis_label(name)}?", xlim=(-0.6, len(counts) - 0.4))
        ax.margins(y=0.1)
        summaries.append(f"{name}: {', '.join(tick_labels)}".replace("\n", " "))
    axes[0, 0].set_ylabel("rows")
    add_legend(figure)
    return finish(figure, f"Rows stacked by answer, with entropies. {'; '.join(summaries)}.", X, y)


def diagram(model: DecisionTree) -> Picture:
    """Draw a small fitted tree: splits in white boxes, conditions on edges, tinted leaves."""
    nodes = model.nodes_
    n_leaves = model.get_n_leaves()
    if n_leaves > _MAX_LEAVES:
        raise ValueError(
            f"model has {n_leaves} leaves, but a diagram fits at most {_MAX_LEAVES}. "
            "Lower max_depth, or list the leaves with .rules()."
        )
    figure, ax = create_figure(size=(9.8, min(4.6, 1.6 + model.get_depth())))
    ax.set(xlim=(0, n_leaves), ylim=(model.get_depth() + 0.35, -0.35))
    x_positions = _compute_node_x_positions(model)
    class_styles = get_class_styles(model.classes_)
    for node, (counts, depth) in enumerate(zip(nodes.counts, nodes.depth, strict=True)):
        if children := nodes.get_child_indices(node):
            column_name = model.format_condition(children[0]).column_name
            title = f"{format_axis_label(column_name)}?"
            color = np.ones(3)
        else:
            label = model.classes_[counts.argmax()]
            title = f"predict {label}"
            color = np.array(to_rgb(class_styles[label].color)) * 0.35 + 0.65
        class_counts = " | ".join(f"{count:.0f}" for count in counts)
        _draw_text_box(ax, x_positions[node], depth, f"{title}\n{class_counts}", color, GRAY)
        for child in children:
            ax.plot(x_positions[[node, child]], [depth, depth + 1], color=GRAY, linewidth=1.2)
            branch_label = model.format_condition(child).comparison.removeprefix("= ")
            _draw_text_box(
                ax, x_positions[[node, child]].mean(), depth + 0.5, branch_label, np.ones(3), "none"
            )
    ax.set_title(f"training rows: {' | '.join(map(str, model.classes_))}", loc="left", size=13)
    ax.set_axis_off()
    leaf_summary = "; ".join(
        f"{rule}: {label} ({' | '.join(map(str, counts))})"
        for rule, *counts, label in model.rules().itertuples()
    )
    description = f"Diagram of a decision tree, with {ax.get_title('left')}. {leaf_summary}."
    return finish(figure, description, nodes.counts)


def _compute_node_x_positions(model: DecisionTree) -> Array:
    """Return each node's x coordinate: the center of its leaves, which are one unit apart."""
    nodes = model.nodes_
    leaf_counts = (nodes.column < 0).astype(float)
    left_edges = np.zeros(len(nodes.column))
    for node in range(len(leaf_counts) - 1, 0, -1):
        leaf_counts[nodes.parent[node]] += leaf_counts[node]
    for node in range(len(leaf_counts)):
        children = list(nodes.get_child_indices(node))
        left_edges[children] = (
            left_edges[node] + leaf_counts[children].cumsum() - leaf_counts[children]
        )
    return left_edges + leaf_counts / 2


def _draw_text_box(
    ax: Axes, x: float, y: float, text: str, fill_color: Array, edge_color: str
) -> None:
    font_size = 14 if ax.get_xlim()[1] <= 5 else 11  # as large as the number of leaves allows
    box_style = {"boxstyle": "round,pad=0.25", "facecolor": fill_color, "edgecolor": edge_color}
    ax.text(x, y, text, ha="center", va="center", size=font_size, bbox=box_style, parse_math=False)


def thresholds(values: pd.Series, y: Column) -> Picture:
    """Plot a histogram of `values` by class, above the information gain of each threshold."""
    counts = pd.crosstab(values.to_numpy(), np.asarray(y))
    left_counts = counts.cumsum().to_numpy()[:-1].T
    right_counts = counts.sum().to_numpy()[:, None] - left_counts
    gains = gain([left_counts, right_counts]).round(10)
    candidate_thresholds = (counts.index[:-1] + counts.index[1:]) / 2
    best_threshold = candidate_thresholds[gains.argmax()]
    name = format_axis_label(values.name)
    figure, (histogram_ax, gain_ax) = create_figure(1, 2, size=(8, 4.4), sharex=True)
    bins = np.histogram_bin_edges(values, 36).tolist()
    for index, (label, style) in enumerate(get_class_styles(y).items()):
        class_values = values[np.asarray(y) == label]
        histogram_ax.hist(
            class_values, bins, color=style.color, label=str(label), hatch="//" * index, alpha=0.8
        )
    gain_ax.plot(candidate_thresholds, gains, color=NEAR_BLACK)
    for ax in (histogram_ax, gain_ax):
        ax.axvline(
            best_threshold, color=GRAY, linestyle="--", label=f"best threshold: {best_threshold:g}"
        )
    histogram_ax.set_ylabel("rows")
    gain_ax.set(xlabel=name, ylabel="gain (bits)")
    add_legend(figure)
    description = (
        f"Histogram of {name} by class, and each threshold's gain. It peaks at {best_threshold:g}."
    )
    return finish(figure, description, values, y)


def samples(draw_counts: Array) -> Picture:
    """Plot each tree's bootstrap sample. `draw_counts` has shape (trees, rows)."""
    figure, ax = create_figure(size=(8, 3.2))
    ax.pcolormesh(draw_counts > 0, cmap="Greys", vmin=0, vmax=3.5, edgecolors=LIGHT_GRAY)
    for (tree, row), count in np.ndenumerate(draw_counts):
        ax.text(row + 0.5, tree + 0.5, f"{count}×" if count else "", ha="center", va="center")
    n_trees, n_rows = draw_counts.shape
    ax.set_xticks(np.arange(n_rows) + 0.5, map(str, range(n_rows)))
    ax.set_yticks(np.arange(n_trees) + 0.5, [f"tree {tree + 1}" for tree in range(n_trees)])
    ax.set(xlabel="training row", title="Times drawn (white: never)", ylim=(n_trees, 0))
    out_of_bag_counts = ", ".join(map(str, (draw_counts == 0).sum(axis=1)))
    description = (
        f"Grid of how often each tree drew each of {n_rows} rows. They miss {out_of_bag_counts}."
    )
    return finish(figure, description, draw_counts)


def draw_model_regions(
    ax: Axes,
    model: DecisionTree | BoostedTrees,
    X: Table,
    class_styles: Mapping[object, ClassStyle],
) -> Artist:
    """Draw the decision regions of a `model` that was fitted on the two columns of `X`."""
    return draw_decision_regions(ax, model.predict(make_grid_points(ax, X, 130)), class_styles)


def boosting(X: pd.DataFrame, y: Column) -> Picture:
    """Plot three AdaBoost stumps, with sample weights as marker areas, then their weighted vote."""
    model = BoostedTrees(3).fit(X, y)
    labels = np.asarray(y)
    class_styles = get_class_styles(y)
    figure, axes = create_figure(len(model.trees_) + 1, size=(9.8, 3.4), sharex=True, sharey=True)
    draw_points(axes[-1], X, y, size=60)
    axes[-1].margins(0.15)
    draw_model_regions(axes[-1], model, X, class_styles)
    axes[-1].set(title="The vote", ylabel="")
    weights = np.full(len(X), 1 / len(X))
    points = X.to_numpy(dtype=float)
    for round_number, (ax, tree) in enumerate(zip(axes, model.trees_, strict=False), start=1):
        draw_points(ax, X, y)
        for markers, label in zip(ax.collections, class_styles, strict=True):
            markers.set(sizes=60 * len(X) * weights[labels == label], label="")
        grid_probabilities = tree.predict_proba(make_grid_points(ax, points))[0]
        draw_decision_regions(ax, model.classes_[grid_probabilities.argmax(axis=1)], class_styles)
        predicted = model.classes_[tree.predict_proba(points)[0].argmax(axis=1)]
        ax.set_title(f"Stump {round_number}: say {model.says_[round_number - 1]:.2f}")
        ax.label_outer()
        if (predicted != labels).any():
            _, weights = boosting_round(weights, predicted != labels, len(class_styles))
    add_legend(figure)
    description = "Boosted stumps in turn, each enlarging the rows it gets wrong, then their vote."
    return finish(figure, description, X, y, model.says_)
