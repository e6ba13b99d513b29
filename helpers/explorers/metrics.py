"""Explorer for a decision threshold's confusion matrix and ROC point."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from helpers import metrics
from helpers.explorers.live import Explorer, Frame, create_dropdown, create_numeric_slider
from helpers.inputs import outcomes
from helpers.inputs.validation import Column
from helpers.plots.metrics import (
    draw_confusion_borders_and_labels,
    draw_confusion_cells,
    draw_roc_curve,
    set_up_roc_axes,
)
from helpers.plots.picture import create_figure
from helpers.plots.style import RED


def threshold(
    y_true: Column, probabilities: Mapping[str, Column], *, positive: Any = None
) -> Explorer:
    """Explore the threshold of each model. `probabilities` maps model names to P(positive)."""
    models = {
        name: outcomes.binary_scores(y_true, column, positive)
        for name, column in probabilities.items()
    }
    curves = {
        name: metrics.roc_curve(*labels_and_scores) for name, labels_and_scores in models.items()
    }
    classes = np.unique(y_true).tolist()
    if len(classes) != 2:
        raise ValueError(f"y_true must have two classes to apply a threshold, got {classes}.")
    positive = classes[1] if positive is None else positive
    classes.sort(key=lambda label: label == positive)
    figure, (confusion_ax, roc_ax) = create_figure(2, size=(9.0, 3.8))
    borders = draw_confusion_borders_and_labels(confusion_ax, classes)
    set_up_roc_axes(roc_ax)
    roc_ax.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))

    def draw_frame(threshold: float, model: str) -> Frame:
        actual, scores = models[model]
        # A slider can arrive at 0.07000000000000001, which a probability of 0.07 would not reach.
        tp, fp, fn, tn = metrics.confusion_counts(actual, scores >= round(threshold, 2))
        fpr, tpr = fp / (fp + tn), tp / (tp + fn)
        artists = [
            *draw_confusion_cells(confusion_ax, np.array([[tn, fp], [fn, tp]]), classes, positive),
            draw_roc_curve(roc_ax, curves[model][0], curves[model][1]),
            *roc_ax.plot(fpr, tpr, "o", color=RED, markersize=13, markeredgecolor="white"),
        ]
        precision = f"{tp / (tp + fp):.2f}" if tp + fp else "undefined, as nothing is flagged"
        return Frame(
            artists,
            f"FPR = {fp:,} / {fp + tn:,} = {fpr:.2f}. "
            f"TPR (recall) = {tp:,} / {tp + fn:,} = {tpr:.2f}. "
            f"Accuracy {(tp + tn) / len(scores):.2f}. Precision {precision}.",
        )

    controls = {
        "threshold": create_numeric_slider("threshold", 0, 1, 0.5, 0.01),
        "model": create_dropdown("model", list(models)),
    }
    description = (
        "The confusion matrix at one threshold, beside that threshold's point on the ROC curve."
    )
    data = [y_true, *probabilities.values()]
    return Explorer(
        figure, draw_frame, controls, description=description, data=data, foreground_artists=borders
    )
