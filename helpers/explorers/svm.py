"""Explorers for an SVM's hyperparameters and for a feature map into three dimensions."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from helpers.explorers.live import (
    Explorer,
    Frame,
    create_dropdown,
    create_numeric_slider,
    create_selection_slider,
)
from helpers.inputs.validation import Column, Table
from helpers.plots.drawing import add_legend, draw_points, make_grid_points
from helpers.plots.picture import create_figure
from helpers.plots.svm import (
    create_lift_figure,
    draw_lifted_points_and_plane,
    draw_regions_margin_and_support_vectors,
    draw_support_vectors,
    require_two_classes,
)
from helpers.svm import SVMClassifier

GRID_RESOLUTION = 100  # grid points per axis


def margin(X: Table, y: Column) -> Explorer:
    """Explore C, the kernel and gamma. `X` has two columns, which are scaled; `y` two classes."""
    figure, ax = create_figure(size=(6.4, 3.6))
    draw_points(ax, X, y, size=22)
    points = np.asarray(X, dtype=float)
    classes, class_indices = np.unique(y, return_inverse=True)
    require_two_classes(classes)
    point_artists = list(ax.collections)
    draw_support_vectors(ax, points[:0], size=80)  # for the legend
    add_legend(figure)
    scaler = StandardScaler().fit(points)
    scaled = scaler.transform(points)
    grid = scaler.transform(make_grid_points(ax, points, GRID_RESOLUTION))

    def draw_frame(C: float, kernel: str, gamma: float) -> Frame:
        # The polynomial kernel is (u·v + 1)³: as in the lesson, gamma belongs to RBF alone.
        model = SVMClassifier(C, kernel, gamma if kernel == "rbf" else 1, coef0=1)
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always", ConvergenceWarning)
            model.fit(scaled, class_indices)
        scores = model.decision_function(grid)
        caption = (
            f"{len(model.support_)} of {len(points)} rows are support vectors. "
            f"Training accuracy: {np.mean(model.predict(scaled) == class_indices):.2f}."
        )
        if kernel != "rbf":
            caption += " Here gamma affects only the RBF kernel."
        if caught_warnings:
            caption += " The solver stopped early: try a lower C."
        artists = draw_regions_margin_and_support_vectors(
            ax, scores, classes, points[model.support_], size=80
        )
        return Frame(artists, caption)

    controls = {
        "C": create_selection_slider("C", [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000], 1),
        "kernel": create_dropdown("kernel", ["rbf", "linear", "poly"]),
        "gamma": create_selection_slider("gamma", [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100], 1),
    }
    description = "An SVM's boundary, its margin's dashed edges, and its ringed support vectors."
    return Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y],
        foreground_artists=point_artists,
    )


def lift(X: Table, y: Column) -> Explorer:
    """Explore the feature z = lift × (x² + y²) of two-column `X`, cut by a horizontal plane."""
    figure, ax_3d, top_view_ax = create_lift_figure(X, y, size=(8, 3.9))
    points = np.asarray(X, dtype=float)
    labels = np.asarray(y)
    ax_3d.set(title="Lifted", zlabel="z")
    top_view_ax.set_title("From above")
    squared_norms = (points**2).sum(axis=1)

    def draw_frame(lift: float, height: float) -> Frame:
        artists = draw_lifted_points_and_plane(ax_3d, top_view_ax, points, labels, height, lift)
        for plane in ax_3d.collections:
            plane.do_3d_projection()  # otherwise called only by a full redraw
        is_above_plane = lift * squared_norms > height
        counts = ", ".join(
            f"{is_above_plane[labels == label].sum()} of {np.sum(labels == label)} {label}"
            for label in np.unique(labels)
        )
        intersection_summary = (
            f"The cut is a circle of radius {(height / lift) ** 0.5:.2f}."
            if lift
            else "With no lift, every point is at height 0."
        )
        return Frame(artists, f"Above the plane: {counts}. {intersection_summary}")

    max_height = float(squared_norms.max())
    step = 10.0 ** np.floor(np.log10(max_height / 2)) / 20
    controls = {
        "lift": create_numeric_slider("lift", 0, 1, 0.5, 0.05),
        "height": create_numeric_slider(
            "plane's height", 0, np.ceil(max_height / step) * step, 20 * step, step
        ),
    }
    description = "Points lifted onto a bowl that a level plane cuts, and the cut seen from above."
    return Explorer(figure, draw_frame, controls, description=description, data=[X, y])
