"""Figures for the lesson on support vector machines."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from sklearn.exceptions import ConvergenceWarning

from helpers.inputs.validation import Array, Column, Table
from helpers.plots.drawing import add_legend, draw_points, get_axis_labels, make_grid_points
from helpers.plots.general import SERIES_COLORS
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import GRAY, LIGHT_GRAY, LINE_STYLES, NEAR_BLACK, RED, get_class_styles
from helpers.svm import SVMClassifier, decision_function, hinge_loss, rbf_kernel


def require_two_classes(classes: Array) -> None:
    """Raise ValueError unless `classes` has exactly two elements."""
    if len(classes) != 2:
        raise ValueError(f"y must have two classes to plot a margin, got {len(classes)}.")


def _create_contour_generator(ax: Axes, grid_scores: Array) -> Any:
    """Return a contour generator for scores at `make_grid_points`, padded to the axes' edges."""
    resolution = round(len(grid_scores) ** 0.5)
    fractions = np.clip((np.arange(resolution + 2) - 0.5) / resolution, 0, 1)
    x_min, x_max = ax.get_xlim()
    y_min, y_max = ax.get_ylim()
    x_values = x_min + (x_max - x_min) * fractions
    y_values = y_min + (y_max - y_min) * fractions
    padded_scores = np.pad(grid_scores.reshape(resolution, resolution), 1, mode="edge")
    return contour_generator(
        x_values,
        y_values,
        padded_scores,
        line_type="ChunkCombinedNan",
        fill_type="ChunkCombinedCode",
    )


def draw_support_vectors(ax: Axes, support_vectors: Array, *, size: float) -> Artist:
    """Circle each support vector. `size` is the marker area in square points."""
    edge_width = 0.8 if len(support_vectors) < 60 else 0.5
    style: dict[str, Any] = {"markerfacecolor": "none", "markeredgewidth": edge_width, "zorder": 3}
    # `plot` renders one marker and copies it, which is much faster than `scatter`.
    (markers,) = ax.plot(
        *support_vectors.T,
        "o",
        color=NEAR_BLACK,
        markersize=size**0.5,
        label="support vector",
        **style,
    )
    return markers


def draw_regions_margin_and_support_vectors(
    ax: Axes, grid_scores: Array, classes: Array, support_vectors: Array, *, size: float
) -> list[Artist]:
    """Draw a binary SVM's decision regions, margin and support vectors.

    `grid_scores` is the decision function at `make_grid_points`.
    """
    # Plain outlines draw several times faster than `ax.contour` over an image.
    contours = _create_contour_generator(ax, grid_scores)
    artists = [draw_support_vectors(ax, support_vectors, size=size)]
    score_ranges = [(-np.inf, 0), (0, np.inf)]
    for style, score_range in zip(get_class_styles(classes).values(), score_ranges, strict=True):
        (vertices,), (codes,) = contours.filled(*score_range)
        if vertices is not None:
            region = PathPatch(Path(vertices, codes), color=style.color, alpha=0.24, linewidth=0)
            artists.append(ax.add_artist(region))
    for level, line_style, width in [(-1, "--", 1), (0, "-", 2), (1, "--", 1)]:
        ((line,),) = contours.lines(level)
        if line is not None:
            artists += ax.plot(*line.T, line_style, color=NEAR_BLACK, linewidth=width)
    return artists


def draw_lifted_points_and_plane(
    ax_3d: Any,
    top_view_ax: Axes,
    points: Array,
    y: Column,
    plane_height: float,
    lift_factor: float = 1,
) -> list[Artist]:
    """Draw points at z = lift_factor × (x² + y²), the plane z = plane_height, and their circle.

    The circle is the intersection of the plane and the paraboloid. The axes are those of
    `create_lift_figure`.
    """
    lifted = np.column_stack([points, lift_factor * (points**2).sum(axis=1)])
    labels = np.asarray(y)
    is_above_plane = lifted[:, 2] > plane_height
    axis_limit = ax_3d.get_xlim()[1]
    corners = [
        (axis_limit * x1, axis_limit * x2, plane_height)
        for x1, x2 in [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    ]
    plane = Poly3DCollection([corners], facecolor=GRAY, alpha=0.3, zorder=3)
    artists = [ax_3d.add_collection(plane, autolim=False)]
    for label, (color, marker) in get_class_styles(labels).items():
        for side_mask, zorder in [
            (~is_above_plane, 2),
            (is_above_plane, 5),
        ]:  # the plane's zorder is 3
            class_points = lifted[side_mask & (labels == label)]
            artists += ax_3d.plot(*class_points.T, marker, color=color, markersize=4, zorder=zorder)
    if lift_factor:
        angles = np.linspace(0, 2 * np.pi, 121)
        circle = (plane_height / lift_factor) ** 0.5 * np.array([np.cos(angles), np.sin(angles)])
        on_plane = np.where(np.abs(circle).max(axis=0) <= axis_limit, circle, np.nan)
        artists += ax_3d.plot(*on_plane, plane_height, color=NEAR_BLACK, zorder=4)
        artists += top_view_ax.plot(*circle, color=NEAR_BLACK)
    return artists


def draw_linear_boundary(ax: Axes, w: Column, b: float, **style: Any) -> Artist:
    """Draw the line w·x + b = 0 across `ax`, without changing its limits."""
    w = np.asarray(w, dtype=float)
    point_on_line = -b * w / (w @ w)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    return ax.axline(
        tuple(point_on_line), (point_on_line[0] - w[1], point_on_line[1] + w[0]), **style
    )


def scores(points: Table, w: Column, b: float) -> Picture:
    """Plot the line w·x + b = 0, the direction of `w`, and each point's score and projection."""
    points, w = np.asarray(points, dtype=float), np.asarray(w, dtype=float)
    values = decision_function(points, w, b)
    projections = points - np.outer(values, w) / (w @ w)
    figure, ax = create_figure(size=(6.6, 4.2))
    for point, projection, value in zip(points, projections, values, strict=True):
        ax.plot(*np.transpose([point, projection]), ":", color=GRAY)
        offset = (8, 6) if value >= 0 else (8, -14)
        ax.annotate(f"score {value:g}", point, offset, textcoords="offset points")
    ax.scatter(*points.T, 60, NEAR_BLACK, zorder=3)
    unit_normal = w / np.linalg.norm(w)
    arrow_tail = projections.mean(axis=0) + 2.8 * np.array([unit_normal[1], -unit_normal[0]])
    ax.annotate(
        "",
        arrow_tail + unit_normal,
        arrow_tail,
        arrowprops={"color": RED, "width": 1.5, "headwidth": 9},
    )
    ax.text(*(arrow_tail + unit_normal + [0.15, -0.5]), "direction of w", color=RED)
    plotted_points = np.vstack([points, arrow_tail, arrow_tail + unit_normal])
    low = plotted_points.min(axis=0)
    high = plotted_points.max(axis=0)
    ax.set(xlim=(low[0] - 1.5, high[0] + 3.5), ylim=(low[1] - 0.8, high[1] + 0.8), aspect="equal")
    draw_linear_boundary(ax, w, b, color=NEAR_BLACK, label="score = 0")
    ax.set(xlabel="feature 1", ylabel="feature 2")
    ax.grid(alpha=0.25)
    add_legend(figure)
    summary = "; ".join(
        f"({x:g}, {y:g}) scores {value:g}" for (x, y), value in zip(points, values, strict=True)
    )
    description = f"The line where the score is 0, with w at right angles to it. {summary}."
    return finish(figure, description, points, w, b)


def hyperplanes() -> Picture:
    """Plot a separating line for two features, and a separating plane for three."""
    points = np.random.default_rng(0).uniform(-1, 1, (70, 3))
    point_scores = points[:, 2] + 0.4 * points[:, 0]
    is_outside_margin = np.abs(point_scores) > 0.4
    points, point_scores = points[is_outside_margin], point_scores[is_outside_margin]
    labels = np.where(point_scores > 0, "positive", "negative")
    figure, (ax_2d, placeholder_ax) = create_figure(2, size=(9.6, 4.2))
    draw_points(ax_2d, points[:, [0, 2]], labels)
    draw_linear_boundary(ax_2d, [0.4, 1], 0, color=NEAR_BLACK)
    ax_2d.set(title="Two features: a line", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    ax_3d = _replace_with_3d_axes(placeholder_ax)
    for label, (color, marker) in get_class_styles(labels).items():
        ax_3d.scatter(
            *points[labels == label].T, s=22, color=color, marker=marker, depthshade=False
        )
    x1, x2 = np.meshgrid([-1, 1], [-1, 1])
    ax_3d.plot_surface(x1, x2, -0.4 * x1, color=GRAY, alpha=0.35, shade=False)
    ax_3d.set(xlabel="feature 1", ylabel="feature 2", zlabel="feature 3")
    ax_3d.set(
        title="Three features: a plane", xticks=[-1, 0, 1], yticks=[-1, 0, 1], zticks=[-1, 0, 1]
    )
    add_legend(figure)
    return finish(figure, "Two classes split by a line in 2-D, and by a plane in 3-D.", points)


def candidates(X: Table, y: Column, lines: Mapping[str, tuple[Column, float]]) -> Picture:
    """Plot two classes and named candidate boundaries, each given as (w, b)."""
    figure, ax = create_figure(size=(6, 4))
    draw_points(ax, X, y, size=60)
    for index, (name, (w, b)) in enumerate(lines.items()):
        style = {"color": SERIES_COLORS[index % 4], "linestyle": LINE_STYLES[index % 4]}
        draw_linear_boundary(ax, w, b, label=f"line {name}", **style)
    ax.set_aspect("equal")
    add_legend(figure)
    description = f"Two classes of points, and the straight lines {', '.join(lines)}."
    return finish(figure, description, X, y, [[*w, b] for w, b in lines.values()])


def margins(models: Mapping[str, Any], X: Table, y: Column) -> Picture:
    """Plot the margin and support vectors of each binary SVM fitted on `X`, keyed by title."""
    size = (9.6, 4.0) if len(models) > 1 else (6.4, 4.0)
    figure, axes = create_figure(len(models), size=size, sharex=True, sharey=True, squeeze=False)
    is_small_dataset = len(X) < 40
    for ax, (title, model) in zip(axes.flat, models.items(), strict=True):
        draw_points(ax, X, y, size=50 if is_small_dataset else 16)
        ax.margins(0.08)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # or the contours would stretch them
        if is_small_dataset:  # a worked example, whose distances must not be distorted
            ax.set_aspect("equal")
        require_two_classes(model.classes_)
        estimator = model[-1] if hasattr(model, "steps") else model
        support_indices = estimator.support_
        grid_scores = model.decision_function(make_grid_points(ax, X, 120))
        support_vectors = np.asarray(X, dtype=float)[support_indices]
        draw_regions_margin_and_support_vectors(
            ax, grid_scores, model.classes_, support_vectors, size=220 if is_small_dataset else 70
        )
        ax.set_title(title)
        ax.label_outer()
    add_legend(figure)
    x_label, y_label = get_axis_labels(X)
    description = (
        f"Rows plotted by {x_label} and {y_label}. "
        "The boundary is solid, the margin's edges are dashed, "
        f"and support vectors are ringed. Panels: {'; '.join(models)}."
    )
    return finish(figure, description, X, y, [repr(model) for model in models.values()])


def hinge() -> Picture:
    """Plot the hinge loss against y × score."""
    functional_margins = np.linspace(-2, 3, 51)
    losses = hinge_loss(np.ones_like(functional_margins), functional_margins)
    figure, ax = create_figure(size=(7, 3.6))
    ax.axvspan(0, 1, color=LIGHT_GRAY)
    ax.plot(functional_margins, losses, color=RED, linewidth=3)
    for x, text in [
        (-0.7, "wrong\nside"),
        (0.5, "right, but in\nthe margin"),
        (2, "safely\nright"),
    ]:
        ax.text(x, 2.5, text, ha="center")
    ax.set(xlabel="y × score", ylabel="hinge loss", yticks=range(4), xlim=(-2, 3))
    description = "The hinge loss falls in a straight line to 0 at y × score = 1, and stays at 0."
    return finish(figure, description, losses)


def rings(X: Table, y: Column) -> Picture:
    """Plot two features with an equal aspect ratio, so that circles are not distorted."""
    figure, ax = create_figure(size=(6.4, 4.0))
    draw_points(ax, X, y)
    ax.set_aspect("equal")
    add_legend(figure)
    distances = pd.Series(np.linalg.norm(X, axis=1)).groupby(np.asarray(y))
    summary = "; ".join(
        f"{label} {class_distances.min():.1f} to {class_distances.max():.1f}"
        for label, class_distances in distances
    )
    return finish(figure, f"Scatter plot of points. Distance from the center: {summary}.", X, y)


class LiftFigure(NamedTuple):
    figure: Figure
    ax_3d: Any
    top_view_ax: Axes


def create_lift_figure(
    X: Table, y: Column, *, size: tuple[float, float], plane_height: float = 0
) -> LiftFigure:
    """Return a figure, empty 3-D axes scaled for the lifted points, and a top view of `X`."""
    figure, (placeholder_ax, top_view_ax) = create_figure(2, size=size)
    draw_points(top_view_ax, X, y, size=22)
    z_max = max((np.asarray(X, dtype=float) ** 2).sum(axis=1).max(), plane_height)
    limits = (-1.05 * z_max**0.5, 1.05 * z_max**0.5)
    top_view_ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax_3d = _replace_with_3d_axes(placeholder_ax)
    ax_3d.computed_zorder = False
    ax_3d.set(xlim=limits, ylim=limits, zlim=(0, 1.05 * z_max), xlabel="x", ylabel="y")
    ax_3d.locator_params(nbins=4)
    ax_3d.set_yticks([-int(limits[1]), int(limits[1])])
    add_legend(figure)
    return LiftFigure(figure, ax_3d, top_view_ax)


def lift(X: Table, y: Column, c: float = 1) -> Picture:
    """Plot points lifted to z = x² + y² with the plane z = `c`, next to the top view."""
    if not c >= 0:
        raise ValueError(f"c must be 0 or more, not {c}: x² + y² is never negative.")
    figure, ax_3d, top_view_ax = create_lift_figure(X, y, size=(9.6, 4.4), plane_height=c)
    draw_lifted_points_and_plane(ax_3d, top_view_ax, np.asarray(X, dtype=float), y, c)
    radius = c**0.5
    ax_3d.set(zlabel="z = x² + y²", title=f"Lifted: the plane z = {c:g}")
    top_view_ax.set_title(f"From above: a circle of radius {radius:.3g}")
    description = (
        f"Left: points lifted onto a bowl, which the plane z = {c:g} cuts. "
        f"Right: from above, the cut is a circle of radius {radius:.3g}."
    )
    return finish(figure, description, X, y, c)


def similarity(gammas: list[float]) -> Picture:
    """Plot the RBF kernel against distance, for each of `gammas`."""
    distances = np.linspace(0, 4, 161)
    figure, ax = create_figure(size=(7, 3.4))
    for index, gamma in enumerate(gammas):
        values = rbf_kernel(distances[:, None], [[0]], gamma)
        style = {"color": SERIES_COLORS[index % 4], "label": f"gamma = {gamma:g}"}
        ax.plot(distances, values, LINE_STYLES[index % 4], **style)
    ax.set(xlabel="distance between two rows", ylabel="RBF similarity")
    add_legend(figure)
    description = "Similarity is 1 at distance 0 and fades toward 0, sooner for a larger gamma."
    return finish(figure, description, gammas)


def tuning(cv_results: Mapping[str, Any]) -> Picture:
    """Plot the `cv_results_` of a grid search over two hyperparameters as a heatmap."""
    parameters = pd.DataFrame(cv_results["params"]).rename(
        columns=lambda name: name.split("__")[-1]
    )
    if parameters.shape[1] != 2:
        raise ValueError(f"cv_results must cover two hyperparameters, got {list(parameters)}.")
    row_parameter, column_parameter = parameters.columns
    table = parameters.assign(score=cv_results["mean_test_score"]).pivot(
        index=row_parameter, columns=column_parameter, values="score"
    )
    figure, ax = create_figure(size=(5.6, 3.6))
    image = ax.imshow(table, cmap="Purples", aspect="auto")
    for (row, column), score in np.ndenumerate(table.to_numpy()):
        color = "white" if image.norm(score) > 0.6 else NEAR_BLACK
        ax.text(column, row, f"{score:.3f}", color=color, ha="center", va="center", size=14)
    ax.set_xticks(range(table.shape[1]), map(str, table.columns))
    ax.set_yticks(range(table.shape[0]), map(str, table.index))
    ax.set(xlabel=column_parameter, ylabel=row_parameter, title="Cross-validated score")
    best_values = table.stack().idxmax()
    description = (
        f"Table of cross-validated scores, from {table.min(axis=None):.2f} to "
        f"{table.max(axis=None):.2f}. The best is at {row_parameter} = {best_values[0]}, "
        f"{column_parameter} = {best_values[1]}."
    )
    return finish(figure, description, parameters)


def solver_steps(X: Table, y: Column, steps: tuple[int, ...] = (1, 5, 1000)) -> Picture:
    """Plot an RBF SVM whose solver was stopped after each iteration count in `steps`."""
    models = {}
    for max_iter in steps:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = SVMClassifier(C=10, gamma=1, max_iter=max_iter).fit(X, y)
        if model.n_iter_[0] != max_iter:
            title = "Finished"
        elif max_iter > 1:
            title = f"After {max_iter} steps"
        else:
            title = f"After {max_iter} step"
        models[title] = model
    return margins(models, X, y)


def digits(X: Table, y: Column, predicted: Column | None = None) -> Picture:
    """Plot up to ten 8 × 8 images, each titled with its label and any prediction."""
    images = np.asarray(X)[:10].reshape(-1, 8, 8)
    titles = [str(label) for label in y][:10]
    if predicted is not None:
        titles = [
            f"{label}, read as {prediction}"
            for label, prediction in zip(titles, predicted, strict=False)
        ]
    column_count = max(len(images), 1)
    figure, axes = create_figure(
        column_count, size=(min(9.6, 1.6 * column_count), 1.7), squeeze=False
    )
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, image, title in zip(axes.flat, images, titles, strict=False):
        ax.imshow(image, cmap="gray_r")
        ax.set_title(title.replace(", ", ",\n") if column_count > 6 else title, size=12)
    return finish(figure, f"Handwritten digits: {'; '.join(titles) or 'none'}.", images)


def tubes(models: Mapping[str, Any], X: Table, y: Column) -> Picture:
    """Plot the curve, epsilon tube and support vectors of each one-feature `SVMRegressor`."""
    x, y = np.ravel(X), np.asarray(y)
    grid = np.linspace(x.min(), x.max(), 200)
    figure, axes = create_figure(len(models), sharey=True, squeeze=False)
    for ax, (title, model) in zip(axes.flat, models.items(), strict=True):
        predictions = model.predict(grid[:, None])
        ax.fill_between(
            grid,
            predictions - model.epsilon,
            predictions + model.epsilon,
            color=LIGHT_GRAY,
            label="tube",
        )
        ax.plot(grid, predictions, color=RED, label="prediction")
        ax.scatter(x, y, 14, GRAY, label="row")
        draw_support_vectors(ax, np.column_stack([x, y])[model.support_], size=80)
        ax.set(xlabel=get_axis_labels(X)[0], ylabel="target", title=title)
        ax.label_outer()
    add_legend(figure)
    description = (
        "A fitted curve inside a tube. Rows on or outside the tube are ringed. "
        f"Panels: {'; '.join(models)}."
    )
    return finish(figure, description, X, y, [repr(model) for model in models.values()])


def _replace_with_3d_axes(ax: Any) -> Any:
    """Replace `ax` with 3-D axes."""
    ax_3d = ax.figure.add_subplot(ax.get_subplotspec(), projection="3d")
    ax.remove()
    ax_3d.view_init(elev=12, azim=-70)
    ax_3d.set_box_aspect((1, 1, 0.95), zoom=1.04)
    return ax_3d
