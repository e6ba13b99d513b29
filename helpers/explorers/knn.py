"""Explorer for the vote of a query's nearest neighbors."""

import numpy as np
import pandas as pd

from helpers.explorers.live import (
    Explorer,
    Frame,
    create_checkbox,
    create_dropdown,
    create_numeric_slider,
)
from helpers.inputs.validation import Column
from helpers.knn import KNNClassifier
from helpers.plots.drawing import (
    add_legend,
    draw_decision_regions,
    draw_points,
    draw_query,
    get_axis_labels,
    make_grid_points,
)
from helpers.plots.knn import draw_neighbor_circles_and_lines, format_vote_counts
from helpers.plots.picture import create_figure
from helpers.plots.style import get_class_styles


def neighbors(X: pd.DataFrame, y: Column) -> Explorer:
    """Explore k, p and scaling for a query that is placed by clicking. `X` has two columns."""
    points = X.to_numpy(dtype=float)
    labels = np.asarray(y)
    figure, ax = create_figure(size=(7.4, 3.9))
    draw_points(ax, X, y)
    add_legend(figure)
    grid = make_grid_points(ax, points, 100)
    class_styles = get_class_styles(labels)

    def draw_frame(k: int, p: int, scaled: bool, across: float, up: float) -> Frame:
        scale = points.std(axis=0) if scaled else 1
        model = KNNClassifier(k, p).fit(points / scale, labels)
        query = np.array([[across, up]])
        _, (neighbor_indices,) = model.kneighbors(query / scale)
        regions = draw_decision_regions(ax, model.predict(grid / scale), class_styles)
        artists = [
            regions,
            *draw_neighbor_circles_and_lines(ax, query, points[neighbor_indices]),
            draw_query(ax, query),
        ]
        return Frame(
            artists,
            f"Votes: {format_vote_counts(labels[neighbor_indices])}. "
            f"Prediction: {model.predict(query / scale)[0]}.",
        )

    controls = {
        "k": create_numeric_slider("k", 1, min(40, len(X)), min(5, len(X))),
        "p": create_dropdown("p", [2, 1, 8]),
        "scaled": create_checkbox("scale the features", True),
    }
    for name, label, column in zip(["across", "up"], get_axis_labels(X), points.T, strict=True):
        step = 10 ** int(np.floor(np.log10(np.ptp(column) / 100)))
        minimum, median, maximum = np.round(np.quantile(column, [0, 0.5, 1]) / step) * step
        controls[name] = create_numeric_slider(label, minimum, maximum, median, step)
    description = (
        "A query among the training rows, joined to its nearest neighbors, on a map of predictions."
    )
    explorer = Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y],
        foreground_artists=[*ax.collections, ax.spines["left"]],
    )
    explorer.bind_pointer_to_sliders(ax, lambda x1, x2: {"across": x1, "up": x2})
    return explorer
