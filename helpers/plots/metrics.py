"""Figures for evaluation metrics: confusion matrices, thresholds, losses and curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import FancyBboxPatch

from helpers import metrics
from helpers.inputs import outcomes
from helpers.inputs.validation import Array, Column
from helpers.plots.drawing import add_legend
from helpers.plots.general import SERIES_COLORS
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import (
    BLUE,
    GRAY,
    LIGHT_GRAY,
    LINE_STYLES,
    MARKERS,
    NEAR_BLACK,
    ORANGE,
    RED,
)

NEGATIVE_STYLE = {"color": BLUE, "marker": MARKERS[0]}
POSITIVE_STYLE = {"color": ORANGE, "marker": MARKERS[1]}
CONFUSION_COLORMAP = LinearSegmentedColormap.from_list("shades", ["white", "#3F2A78"])
OUTCOME_NAMES = (("TN", "FP: false alarm"), ("FN: miss", "TP"))
MAX_MARKED_POINTS = 12  # a curve with at most this many points has a marker on each
MIN_ROWS_PER_BIN = 10  # the positive rate of a smaller bin is too noisy to plot


def draw_confusion_cells(
    ax: Axes, matrix: Array, classes: list[Any], positive: Any = None
) -> list[Artist]:
    """Draw the cells of a confusion matrix, each shaded by its fraction of the row total."""
    class_count = len(classes)
    row_fractions = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    edges = np.arange(class_count + 1) - 0.5
    artists: list[Artist] = [
        ax.pcolormesh(edges, edges, row_fractions, cmap=CONFUSION_COLORMAP, vmin=0, vmax=1)
    ]
    for (row, column), count in np.ndenumerate(matrix):
        if count or class_count <= 4:  # in a large matrix, zeros would obscure the errors
            text = f"{count:,}"
            if positive is not None:
                is_actual_positive = int(classes[row] == positive)
                is_predicted_positive = int(classes[column] == positive)
                text += "\n" + OUTCOME_NAMES[is_actual_positive][is_predicted_positive]
            color = "white" if row_fractions[row, column] > 0.6 else NEAR_BLACK
            style: dict[str, Any] = {
                "ha": "center",
                "va": "center",
                "size": 14 if class_count <= 4 else 11,
            }
            artists.append(ax.text(column, row, text, color=color, **style))
    return artists


def draw_confusion_borders_and_labels(ax: Axes, classes: list[Any]) -> list[Artist]:
    """Label `ax` for a confusion matrix, and return the cell borders and spines."""
    class_count = len(classes)
    tick_labels = [str(label) for label in classes]
    tick_options: dict[str, Any] = {}
    if class_count * max(map(len, tick_labels)) > 36:  # horizontal labels would overlap
        tick_options = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(class_count), tick_labels, **tick_options)
    ax.set_yticks(range(class_count), tick_labels)
    ax.set(xlabel="predicted label", ylabel="true label")
    ax.set(xlim=(-0.5, class_count - 0.5), ylim=(class_count - 0.5, -0.5))
    ax.tick_params(length=0)
    borders = np.arange(class_count - 1) + 0.5
    lines = [
        draw_lines(borders, -0.5, class_count - 0.5, color=LIGHT_GRAY, linewidth=0.8)
        for draw_lines in (ax.hlines, ax.vlines)
    ]
    ax.spines[:].set(visible=True, color=GRAY)
    return [*lines, *ax.spines.values()]


def confusion(y_true: Column, y_pred: Column, *, title: str = "", positive: Any = None) -> Picture:
    """Plot the confusion matrix, true labels in rows. With `positive`, mark TP, FP, FN and TN."""
    classes = outcomes.encode_label_pair(y_true, y_pred).classes.tolist()
    if positive is not None and (len(classes) != 2 or positive not in classes):
        raise ValueError(f"positive={positive!r} must be one of exactly two labels, not {classes}.")
    matrix = metrics.confusion_matrix(y_true, y_pred)
    figure, ax = create_figure(size=(5.2, 3.6) if len(classes) <= 4 else (7.0, 4.6))
    draw_confusion_borders_and_labels(ax, classes)
    draw_confusion_cells(ax, matrix, classes, positive)
    ax.set_title(title)
    error_counts = matrix - np.diag(matrix.diagonal())
    largest_flat_indices = np.argsort(-error_counts, axis=None, kind="stable")[:3]
    largest_cells = np.unravel_index(largest_flat_indices, error_counts.shape)
    error_summary = "; ".join(
        f"{error_counts[row, column]} true {classes[row]} predicted as {classes[column]}"
        for row, column in zip(*largest_cells, strict=True)
        if error_counts[row, column]
    )
    description = (
        f"{title + '. ' if title else ''}Confusion matrix with true labels in rows: "
        f"{matrix.trace()} of {matrix.sum()} are right. "
        f"Commonest mistakes: {error_summary or 'none'}."
    )
    return finish(figure, description, matrix, classes)


def overlap(y_true: Column, y_pred: Column, *, positive: Any = None) -> Picture:
    """Plot rows as markers, with boxes around the actual and the predicted positives."""
    tp, fp, fn, tn = metrics.confusion_counts(y_true, y_pred, positive=positive)
    figure, ax = create_figure(size=(8, 2.8))
    groups = [
        ("FN", fn, POSITIVE_STYLE),
        ("TP", tp, POSITIVE_STYLE),
        ("FP", fp, NEGATIVE_STYLE),
        ("TN", tn, NEGATIVE_STYLE),
    ]
    edges = np.cumsum([0] + [count + 1 for _, count, _ in groups]).tolist()
    for left, (name, count, marker_style) in zip(edges, groups, strict=False):
        ax.plot(left + 1 + np.arange(count), np.zeros(count), ls="", markersize=15, **marker_style)
        ax.text(left + (count + 1) / 2, -0.45, f"{name} = {count}", ha="center", va="center")
    boxes = [("really positive", 0, -0.75, 1.0, "-"), ("predicted positive", 1, -1.3, 0.45, "--")]
    for name, first_group, bottom, top, line_style in boxes:
        box_left, box_right = edges[first_group] + 0.15, edges[first_group + 2] - 0.15
        box_style: dict[str, Any] = {
            "fill": False,
            "color": NEAR_BLACK,
            "ls": line_style,
            "lw": 1.5,
        }
        ax.add_patch(
            FancyBboxPatch(
                (box_left, bottom),
                box_right - box_left,
                top - bottom,
                "round,pad=0.05",
                **box_style,
            )
        )
        label_y = top - 0.25 if first_group == 0 else bottom + 0.2
        ax.text((box_left + box_right) / 2, label_y, name, ha="center", va="center")
    ax.set(xlim=(-0.1, edges[-1]), ylim=(-1.45, 1.15))
    ax.set_axis_off()
    description = (
        f"Two overlapping boxes hold the {tp + fn} real positives and the {tp + fp} predicted "
        f"positives. They share {tp} rows, and {tn} true negatives lie outside both."
    )
    return finish(figure, description, tp, fp, fn, tn)


def means(recall: float = 0.9) -> Picture:
    """Plot the arithmetic and harmonic means of a fixed `recall` against precision."""
    precisions = np.linspace(0, 1, 101)
    figure, ax = create_figure()
    ax.plot(precisions, (precisions + recall) / 2, "--", color=RED, label="plain mean")
    harmonic_means = [metrics.harmonic_mean(precision, recall) for precision in precisions]
    ax.plot(precisions, harmonic_means, color=NEAR_BLACK, label="harmonic mean (F1)")
    ax.set(xlabel="precision", ylabel="mean of precision and recall", xlim=(0, 1), ylim=(0, 1))
    ax.set_title(f"Recall held at {recall:g}")
    ax.grid(alpha=0.25)
    ax.legend(loc="lower right")
    description = (
        f"With recall {recall:g} and precision falling to 0, the plain mean only falls to "
        f"{recall / 2:g}, while the harmonic mean falls to 0."
    )
    return finish(figure, description, harmonic_means)


def loss_curve() -> Picture:
    """Plot one row's log loss against the predicted probability of its true class."""
    probabilities = np.geomspace(0.005, 1, 200)
    marked_probabilities = np.array([0.01, 0.1, 0.5, 0.9])
    figure, ax = create_figure()
    ax.plot(probabilities, -np.log(probabilities), color=NEAR_BLACK)
    ax.plot(marked_probabilities, -np.log(marked_probabilities), "D", color=RED)
    annotations = [f"{p:g} costs {-np.log(p):.2f}" for p in marked_probabilities]
    for p, annotation in zip(marked_probabilities, annotations, strict=True):
        offset = (-30, 12) if p == marked_probabilities[-1] else (8, 6)
        ax.annotate(annotation, (p, -np.log(p)), offset, textcoords="offset points")
    ax.set(xlabel="probability given to the true class", ylabel="loss for that row")
    ax.grid(alpha=0.25)
    return finish(
        figure,
        f"The loss soars as the probability nears 0: {'; '.join(annotations)}.",
        probabilities,
    )


def draw_threshold_line(ax: Axes, threshold: float) -> Artist:
    """Draw a vertical line at the decision threshold."""
    return ax.axvline(threshold, color=NEAR_BLACK, linestyle="--", label=f"threshold {threshold:g}")


def score_histograms(
    y_true: Column, probabilities: Column, *, positive: Any = None, threshold: float = 0.5
) -> Picture:
    """Plot a histogram of predicted probabilities for each true class, with `threshold` marked."""
    actual, scores = outcomes.binary_scores(y_true, probabilities, positive)
    figure, axes = create_figure(row_count=2, size=(8, 4.4), sharex=True)
    edges = np.linspace(0, 1, 51) - 1e-9  # a probability on an edge belongs to the bar on its right
    edges[-1] = 1 + 1e-9
    titles = []
    for ax, is_positive, color in zip(axes, (False, True), (BLUE, ORANGE), strict=True):
        class_scores = scores[actual == is_positive]
        ax.stairs(np.histogram(class_scores, edges)[0], edges, fill=True, color=color)
        draw_threshold_line(ax, threshold)
        name = "positives" if is_positive else "negatives"
        predicted_positive_count = np.sum(class_scores >= threshold)
        titles.append(
            f"Real {name}: {predicted_positive_count:,} "
            f"of {len(class_scores):,} reach {threshold:g}"
        )
        ax.set(title=titles[-1], ylabel="rows", xlim=(0, 1))
    axes[1].set_xlabel(f"predicted probability of {1 if positive is None else positive}")
    description = f"Histograms of predicted probability. {'. '.join(titles)}."
    return finish(figure, description, actual, scores, threshold)


def set_up_roc_axes(ax: Axes) -> Artist:
    """Label `ax` for ROC curves, and return the diagonal line of a random classifier."""
    ax.set(xlabel="false positive rate (FPR)", ylabel="true positive rate (TPR)", aspect="equal")
    ax.grid(alpha=0.25)
    return ax.plot([0, 1], [0, 1], ":", color=GRAY, label="guessing")[0]


def draw_roc_curve(
    ax: Axes, fpr: Array, tpr: Array, series_index: int = 0, label: str = ""
) -> Artist:
    """Draw one ROC curve, in the color and line style that `series_index` selects."""
    return ax.plot(fpr, tpr, label=label, **_get_line_style(series_index, len(fpr)))[0]


def roc_steps(y_true: Column, scores: Column, *, positive: Any = None) -> Picture:
    """Plot rows ranked by score, next to the ROC curve with each point's threshold."""
    actual, scores = outcomes.binary_scores(y_true, scores, positive)
    fpr, tpr, thresholds = metrics.roc_curve(actual, scores)
    figure, (ranking_ax, roc_ax) = create_figure(2, size=(9.6, 4.4))
    order = np.argsort(-scores, kind="stable")
    for name, class_mask, marker_style in (
        ("positive", actual, POSITIVE_STYLE),
        ("negative", ~actual, NEGATIVE_STYLE),
    ):
        ranks = np.flatnonzero(class_mask[order])
        ranking_ax.plot(
            ranks + 1, scores[order][ranks], ls="", ms=11, label=f"really {name}", **marker_style
        )
    ranking_ax.set(
        xlabel="rank",
        ylabel="score",
        xticks=range(1, len(order) + 1),
        title="Walk down the ranking",
    )
    ranking_ax.grid(alpha=0.25)
    ranking_ax.legend(frameon=True)
    set_up_roc_axes(roc_ax)
    roc_ax.fill_between(fpr, tpr, color=GRAY, alpha=0.12)
    roc_ax.plot(fpr, tpr, "D-", color=NEAR_BLACK, markersize=5)
    for x, y, threshold in zip(fpr[1:], tpr[1:], thresholds[1:], strict=True):
        offset = (-11, 7) if y == 1 else (4, -15)
        roc_ax.annotate(f"{threshold:g}", (x, y), offset, textcoords="offset points", size=11)
    roc_ax.set(title="ROC curve, with thresholds", xlim=(-0.05, 1.1), ylim=(-0.05, 1.1))
    description = (
        f"{len(order)} rows ranked by score, and their ROC curve, which steps up for a positive "
        f"and right for a negative. The area under it is {np.trapezoid(tpr, fpr):.3f}."
    )
    return finish(figure, description, actual, scores)


def roc(y_true: Column, scores: Mapping[str, Column], *, positive: Any = None) -> Picture:
    """Plot one ROC curve for each named column of scores."""
    figure, ax = create_figure(size=(8, 4.4))
    labels = []
    digest_data = []
    for index, (name, column) in enumerate(scores.items()):
        fpr, tpr, _ = metrics.roc_curve(y_true, column, positive=positive)
        labels.append(f"{name}: AUC {np.trapezoid(tpr, fpr):.2f}")
        draw_roc_curve(ax, fpr, tpr, index, labels[-1])
        digest_data += [fpr, tpr]
    set_up_roc_axes(ax)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return finish(figure, f"ROC curves. {'; '.join(labels)}.", *digest_data)


def precision_recall(
    y_true: Column, scores: Mapping[str, Column], *, positive: Any = None
) -> Picture:
    """Plot one precision-recall curve for each named column of scores."""
    figure, ax = create_figure(size=(8, 4))
    summaries = []
    digest_data = []
    for index, (name, column) in enumerate(scores.items()):
        curve = metrics.precision_recall_curve(y_true, column, positive=positive)
        precision, recall = curve[0][:-1], curve[1][:-1]  # the last point has no threshold
        style = _get_line_style(index, len(recall))
        if len(recall) <= MAX_MARKED_POINTS:  # linear interpolation is invalid on this curve
            style |= {"ls": "", "ms": 8}
        else:
            style |= {"marker": "o", "ms": 4, "lw": 1}
        ax.plot(recall, precision, label=name, **style)
        summaries.append(f"{name} has precision {precision[recall >= 0.5][-1]:.2f}")
        digest_data += [precision, recall]
    ax.axhline(precision[0], color=GRAY, linestyle=":", label="guessing")
    ax.set(xlabel="recall", ylabel="precision", ylim=(0, 1.03))
    ax.grid(alpha=0.25)
    add_legend(figure)
    description = f"Precision against recall. Once recall reaches one half, {'; '.join(summaries)}."
    return finish(figure, description, *digest_data)


def reliability(
    y_true: Column, probabilities: Mapping[str, Column], *, positive: Any = None
) -> Picture:
    """Plot the positive rate against the mean predicted probability, in bins of width 0.1."""
    figure, ax = create_figure(size=(8, 4.4))
    summaries = []
    digest_data = []
    for index, (name, column) in enumerate(probabilities.items()):
        actual, p = outcomes.binary_scores(y_true, column, positive)
        bin_indices = np.floor(np.round(10 * p, 9)).clip(max=9)  # 1.0 is in the last bin
        bins = pd.DataFrame({"predicted": p, "observed": actual}).groupby(bin_indices)
        points = bins.mean()[bins.size() >= MIN_ROWS_PER_BIN].to_numpy()
        style = _get_line_style(index, len(points)) | {"marker": MARKERS[index % 4], "ms": 7}
        ax.plot(*points.T, label=name, **style)
        summaries.append(f"{name}: " + ", ".join(f"{x:.2f} against {y:.2f}" for x, y in points))
        digest_data.append(points)
    ax.plot([0, 1], [0, 1], color=GRAY, linestyle=":", label="calibrated", zorder=1)
    ax.set(xlabel="mean predicted probability", ylabel="share that is really positive")
    ax.set_aspect("equal")
    ax.grid(alpha=0.25)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    description = (
        f"Reliability diagram of predicted against observed shares. {'; '.join(summaries)}."
    )
    return finish(figure, description, *digest_data)


def _get_line_style(series_index: int, point_count: int) -> dict[str, Any]:
    marker = "D" if point_count <= MAX_MARKED_POINTS else ""
    return {
        "color": SERIES_COLORS[series_index % 4],
        "ls": LINE_STYLES[series_index % 4],
        "marker": marker,
        "ms": 5,
    }
