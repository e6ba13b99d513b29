"""The figure of `lab.try_out`: a learner's classifier next to the reference classifier."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.plots.drawing import add_legend, draw_decision_regions, draw_points, make_grid_points
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import ClassStyle, get_class_styles

MAX_GRID_RESOLUTION = 110  # grid points per axis
_UNKNOWN_CLASS_STYLE = ClassStyle("white", "")


class ClassifierPanel(NamedTuple):
    """One classifier to plot. `accuracy` is measured on the held-out rows."""

    title: str
    accuracy: float
    predict: Callable[[Any], Any]
    grid_resolution: int = MAX_GRID_RESOLUTION


def plot_classifier_comparison(
    panels: list[ClassifierPanel],
    X_train: pd.DataFrame,
    y_train: pd.Series,
    baseline_accuracy: float,
    held_out_count: int,
) -> Picture:
    """Plot each classifier's decision regions and the training rows, titled with its accuracy."""
    figure, axes = create_figure(len(panels), size=(9.8, 4.4), sharex=True, sharey=True)
    class_styles = get_class_styles(y_train)
    titles = [f"{panel.title}: accuracy {panel.accuracy:.3f}" for panel in panels]
    for ax, panel, title in zip(axes, panels, titles, strict=True):
        draw_points(ax, X_train, y_train, size=20 if len(y_train) < 500 else 9)
        predicted = panel.predict(make_grid_points(ax, X_train, panel.grid_resolution))
        is_known_class = pd.Series(predicted, dtype=object).isin(list(class_styles))
        region_labels = np.where(is_known_class, predicted.astype(object), "")
        draw_decision_regions(ax, region_labels, {"": _UNKNOWN_CLASS_STYLE, **class_styles})
        ax.set_title(title if is_known_class.all() else f"{title}\n(white: none of the classes)")
        ax.label_outer()
    score_summary = (
        f"Scored on {held_out_count} held-out rows, where the baseline gets {baseline_accuracy:.3f}"
    )
    figure.suptitle(score_summary, fontsize=12)
    add_legend(figure)
    description = (
        f"Two maps of the predicted class by {' and '.join(X_train)}. "
        f"{'; '.join(titles)}. {score_summary}."
    )
    return finish(figure, description, X_train, y_train)
