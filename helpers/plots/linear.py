"""Figures for logistic regression and LDA."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from helpers.inputs.validation import Array, Column, Table, to_float_matrix
from helpers.linear import LDA, LogisticRegression, loss_and_gradient, sigmoid
from helpers.plots.drawing import add_legend, draw_points, get_axis_labels
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import GRAY, LIGHT_GRAY, NEAR_BLACK, RED, get_class_styles


def sigmoid_curve() -> Picture:
    """Plot the sigmoid, with three scores marked."""
    figure, ax = create_figure(size=(7, 3.6))
    scores = np.linspace(-6, 6, 200)
    ax.plot(scores, sigmoid(scores), color=NEAR_BLACK)
    for score, offset in [(-2, (-122, 8)), (0, (10, -12)), (2, (10, -14))]:
        probability = sigmoid(score)
        ax.plot(score, probability, "o", color=RED)
        label = f"score {score}: p = {probability:.2f}".replace("-", "−")
        ax.annotate(label, (score, probability), offset, textcoords="offset points", fontsize=11)
    ax.set(xlabel="score, w·x + b", ylabel="probability p")
    ax.grid(alpha=0.25)
    description = "The sigmoid: an S-shaped curve that rises from 0 to 1, through 0.5 at score 0."
    return finish(figure, description, sigmoid(scores))


def slopes(X: Array, y: Array, at: Sequence[float]) -> Picture:
    """Plot the log loss against one weight, with b = 0, and its tangent at each weight in `at`."""
    figure, ax = create_figure(size=(7, 3.6))
    weights = np.linspace(min(at) - 0.7, max(at) + 0.7, 100)
    losses = [loss_and_gradient(np.array([w]), 0, X, y)[0] for w in weights]
    ax.plot(weights, losses, color=NEAR_BLACK)
    summaries = []
    for w in at:
        loss, (slope,), _ = loss_and_gradient(np.array([w]), 0, X, y)
        tangent_offsets = np.array([-0.35, 0, 0.35])
        ax.plot(
            w + tangent_offsets,
            loss + slope * tangent_offsets,
            "o-",
            color=RED,
            markevery=[1],
            linewidth=3,
        )
        label = f"slope {slope:+.2f}".replace("-", "−")
        alignment = "left" if slope < 0 else "right"
        ax.annotate(label, (w, loss), (0, 14), textcoords="offset points", ha=alignment)
        summaries.append(f"{label} at w = {w:g}")
    ax.set(xlabel="weight w", ylabel="log loss")
    return finish(figure, f"The log loss against the weight: {'; '.join(summaries)}.", losses)


def compute_gradient_descent_path(
    X: Array, y: Array, learning_rate: float, step_count: int
) -> Array:
    """Run gradient descent on one feature from w = b = 0.

    Returns an array of shape (step_count + 1, 3) whose rows are (w, b, loss).
    """
    w = np.zeros(1)
    b = 0.0
    path = []
    for _ in range(step_count + 1):
        loss, w_gradient, b_gradient = loss_and_gradient(w, b, X, y)
        path.append((w[0], b, loss))
        w = w - learning_rate * w_gradient
        b = b - learning_rate * b_gradient
    return np.array(path)


class FigureAndTrainingData(NamedTuple):
    figure: Figure
    X: Array
    binary_targets: Array


def create_descent_figure(X: Table, y: Column, feature_name: str) -> FigureAndTrainingData:
    """Create a contour plot of the log loss next to a scatter plot of the rows.

    Returns the figure, `X` as floats, and `y` encoded as 0 and 1.
    """
    X, labels = to_float_matrix(X), np.asarray(y)
    class_styles = get_class_styles(labels)
    if X.shape[1] != 1 or len(class_styles) != 2:
        raise ValueError(
            f"X must have one column and y two classes, got {X.shape[1]} and {len(class_styles)}."
        )
    optimal_model = LogisticRegression(np.inf).fit(X, labels)
    targets = (labels == optimal_model.classes_[1]).astype(float)
    w, b = optimal_model.coef_[0, 0], optimal_model.intercept_[0]

    figure, (loss_ax, model_ax) = create_figure(2, size=(9.6, 3.9))
    scale = max(abs(w), abs(b), 1)
    weights = w + scale * np.linspace(-1.3, 2.2, 36)
    intercepts = b + scale * np.linspace(-1.2, 1.2, 30)
    losses = [
        [loss_and_gradient(np.array([weight]), intercept, X, targets)[0] for weight in weights]
        for intercept in intercepts
    ]
    levels = np.min(losses) * np.array([1.1, 1.4, 2, 3])
    contours = loss_ax.contour(weights, intercepts, losses, levels, colors=GRAY, linewidths=0.8)
    # Label the contours directly below the minimum, where the path seldom goes.
    losses_below_minimum = np.array(losses)[intercepts <= b, np.abs(weights - w).argmin()]
    label_positions = [
        (w, intercept)
        for intercept in np.interp(-levels, -losses_below_minimum, intercepts[intercepts <= b])
    ]
    loss_ax.clabel(contours, fmt="%.2f", fontsize=11, manual=label_positions[:3])
    loss_ax.plot(w, b, "*", color=NEAR_BLACK, markersize=20, label="lowest loss", zorder=4)
    loss_ax.set(xlabel="weight w", ylabel="intercept b", title="The log loss, as a map")
    for target, (label, (color, marker)) in enumerate(class_styles.items()):
        values = X[labels == label, 0]
        heights = np.full(len(values), target)
        model_ax.scatter(values, heights, 30, color, marker=marker, alpha=0.5, label=str(label))
    model_ax.set(
        xlabel=feature_name, ylabel=f"probability of {optimal_model.classes_[1]}", title="The model"
    )
    for ax in figure.axes:
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    add_legend(figure)
    return FigureAndTrainingData(figure, X, targets)


def draw_descent_path_and_sigmoid(loss_ax: Axes, model_ax: Axes, path: Array) -> list[Artist]:
    """Draw the (w, b, loss) rows of `path`, and the probability curve of its last step."""
    w, b, _ = path[-1]
    x_values = np.linspace(*model_ax.get_xlim(), 200)
    return [
        *loss_ax.plot(path[:, 0], path[:, 1], ".-", color=RED, linewidth=1),
        *loss_ax.plot(w, b, "o", color=RED, markersize=8, markeredgecolor="white", zorder=5),
        *model_ax.plot(x_values, sigmoid(w * x_values + b), color=RED),
    ]


def descent(X: Table, y: Column, *, rate: float, steps: int, feature: str) -> Picture:
    """Plot the path of gradient descent and the resulting model. `X` has one column."""
    figure, features, targets = create_descent_figure(X, y, feature)
    loss_ax, model_ax = figure.axes
    draw_descent_path_and_sigmoid(
        loss_ax, model_ax, compute_gradient_descent_path(features, targets, rate, steps)
    )
    description = (
        f"Left: {steps} steps of gradient descent at learning rate {rate:g}, on a contour map of "
        f"the log loss. Right: the resulting probability against {feature}, among the rows."
    )
    return finish(figure, description, X, y)


def clouds(X: Table, y: Column) -> Picture:
    """Plot the covariance ellipses that Gaussian Naive Bayes and LDA fit to two features."""
    figure, (naive_bayes_ax, lda_ax) = create_figure(2, sharex=True, sharey=True)
    model = LDA().fit(X, y)
    points = to_float_matrix(X)
    labels = np.asarray(y)
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = 2 * np.array([np.cos(angles), np.sin(angles)])
    naive_bayes_ax.set_title("Naive Bayes: own spreads, no tilt")
    lda_ax.set_title("LDA: one shape, which may tilt")
    for ax in naive_bayes_ax, lda_ax:
        draw_points(ax, X, y, size=16, alpha=0.6)
        ax.label_outer()
    for mean, (label, style) in zip(model.means_, get_class_styles(labels).items(), strict=True):
        diagonal_covariance = np.diag(points[labels == label].var(axis=0))
        for ax, covariance in [(naive_bayes_ax, diagonal_covariance), (lda_ax, model.covariance_)]:
            eigenvalues, eigenvectors = np.linalg.eigh(covariance)
            ellipse = mean[:, None] + eigenvectors * np.sqrt(eigenvalues.clip(0)) @ circle
            ax.plot(*ellipse, color=style.color)
    add_legend(figure)
    x_label, y_label = get_axis_labels(X)
    description = (
        f"Rows plotted by {x_label} and {y_label}, twice, with an ellipse around each class. "
        "Naive Bayes draws an upright ellipse for each; LDA draws the same ellipse for all."
    )
    return finish(figure, description, X, y)


def views(tables: Mapping[str, Table], y: Column) -> Picture:
    """Plot several two-column projections of the same rows, with class names at the class means."""
    figure, axes = create_figure(len(tables), size=(9.6, 4.2), squeeze=False)
    labels = np.asarray(y)
    text_outline = [withStroke(linewidth=4, foreground="white")]
    for ax, (title, table) in zip(axes.flat, tables.items(), strict=True):
        draw_points(ax, table, y, size=12, alpha=0.55)
        ax.set_title(title)
        ax.grid(color=LIGHT_GRAY, linewidth=0.5)
        for label in get_class_styles(labels):
            class_mean = np.asarray(table)[labels == label].mean(axis=0)
            ax.text(
                *class_mean,
                label,
                ha="center",
                va="center",
                weight="bold",
                path_effects=text_outline,
            )
    description = f"The same rows, with each class named at its mean. Panels: {'; '.join(tables)}."
    return finish(figure, description, y, *tables.values())
