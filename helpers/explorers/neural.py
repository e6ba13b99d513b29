"""Explorers for a small network's weights and for a larger network's training."""

import warnings
from collections.abc import Mapping

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from helpers.explorers.live import (
    Explorer,
    Frame,
    create_checkbox,
    create_dropdown,
    create_numeric_slider,
    create_selection_slider,
)
from helpers.inputs.validation import Column, Table
from helpers.neural import NeuralNetwork
from helpers.plots.drawing import add_legend, draw_decision_regions, draw_points, make_grid_points
from helpers.plots.neural import draw_epoch_line
from helpers.plots.picture import create_figure
from helpers.plots.style import NEAR_BLACK, get_class_styles


def two_units(X: Table, y: Column) -> Explorer:
    """Explore three parameters of the lesson's XOR network. `y` has two classes."""
    points = np.asarray(X, dtype=float)
    class_styles = get_class_styles(y)
    classes = np.array(list(class_styles))
    figure, (ax, score_ax) = create_figure(2, size=(9.6, 3.7))
    draw_points(ax, X, y, size=160)
    ax.margins(0.3)
    score_ax.axhline(0, color=NEAR_BLACK, linewidth=0.8)
    score_ax.set(xlabel="x1 + x2", ylabel="output score", xlim=(-0.5, 2.5), ylim=(-4, 4))
    add_legend(figure)
    grid = make_grid_points(ax, points, 160)
    input_sums = np.linspace(-0.5, 2.5, 121)

    def draw_frame(bias: float, weight: float, output_bias: float, relu: bool) -> Frame:
        def compute_scores(rows: Table) -> Table:
            hidden = rows @ np.ones((2, 2)) + [0, bias]
            activations = np.maximum(hidden, 0) if relu else hidden
            return activations @ [2, weight] + output_bias

        def predict(rows: Table) -> Table:
            return classes[(compute_scores(rows) > 0).astype(int)]

        curve = score_ax.plot(
            input_sums, compute_scores(np.outer(input_sums, [0.5, 0.5])), color=NEAR_BLACK
        )
        correct_count = np.sum(predict(points) == np.asarray(y))
        artists = [draw_decision_regions(ax, predict(grid), class_styles), *curve]
        return Frame(artists, f"{correct_count} of {len(points)} rows are right.")

    controls = {
        "bias": create_numeric_slider("bias of h2", -2, 0, -1, 0.25),
        "weight": create_numeric_slider("weight of h2", -8, 2, -4, 0.5),
        "output_bias": create_numeric_slider("output bias", -3, 1, -1, 0.25),
        "relu": create_checkbox("use ReLU", True),
    }
    description = "A map of a two-unit network's predictions, beside its score against x1 + x2."
    foreground_artists = [*ax.collections, ax.spines["left"]]
    return Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y],
        foreground_artists=foreground_artists,
    )


def training(models: Mapping[str, NeuralNetwork], X: Table, y: Column) -> Explorer:
    """Explore networks at several epochs. `X` has two columns; each model needs a random_state."""
    last_epoch = min(model.n_iter_ for model in models.values())
    epochs = sorted({1, *(max(1, last_epoch // divisor) for divisor in (16, 8, 4, 2, 1))})
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        checkpoints = {
            (name, epoch): clone(model).set_params(max_iter=epoch).fit(X, y)
            for name, model in models.items()
            for epoch in epochs
        }
    figure, (ax, loss_ax) = create_figure(2, size=(9.6, 3.9))
    draw_points(ax, X, y, size=12)
    max_loss = max(max(model.loss_curve_) for model in models.values())
    loss_ax.set(
        xlabel="epoch", ylabel="training loss", xlim=(0, 1.02 * last_epoch), ylim=(0, max_loss)
    )
    add_legend(figure)
    grid = make_grid_points(ax, X, 90)
    class_styles = get_class_styles(y)

    def draw_frame(name: str, epoch: int) -> Frame:
        model = checkpoints[name, epoch]
        curve = loss_ax.plot(np.arange(epoch) + 1, model.loss_curve_, color=NEAR_BLACK)
        artists = [
            draw_decision_regions(ax, model.predict(grid), class_styles),
            *curve,
            draw_epoch_line(loss_ax, epoch),
        ]
        caption = f"After epoch {epoch}, training accuracy is {model.score(X, y):.0%}."
        return Frame(artists, caption)

    controls = {
        "name": create_dropdown("network", list(models)),
        "epoch": create_selection_slider("epoch", epochs, epochs[-1]),
    }
    description = "A network's map of predictions during training, beside its loss so far."
    foreground_artists = [*ax.collections, ax.spines["left"]]
    return Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y, list(models)],
        foreground_artists=foreground_artists,
    )
