"""Figures for the lesson on neural networks."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from helpers.inputs.validation import Array, Column, Table
from helpers.neural import ACTIVATIONS, NeuralNetwork
from helpers.plots.drawing import add_legend, draw_decision_regions, draw_points, make_grid_points
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import GRAY, LIGHT_GRAY, NEAR_BLACK, RED, get_class_styles

_WHITE_TEXT_BOX = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}


def _create_figure_with_hidden_axes(size: tuple[float, float]) -> tuple[Any, Axes]:
    figure, ax = create_figure(size=size)
    ax.set_axis_off()
    return figure, ax


def _draw_arrow(ax: Axes, start: Any, end: Any, color: str, end_padding: float) -> None:
    style = {
        "arrowstyle": "-|>",
        "color": color,
        "lw": 1.5,
        "shrinkA": end_padding,
        "shrinkB": end_padding,
    }
    ax.annotate("", end, start, arrowprops=style)


def network(weights: Sequence[Array], biases: Sequence[Array]) -> Picture:
    """Draw a network with one output: a circle for each unit and an arrow for each weight."""
    layer_sizes = [len(weights[0]), *map(len, biases)]
    figure, ax = _create_figure_with_hidden_axes((7.6, 3.7))
    y_positions_by_layer = [(size - 1) / 2 - np.arange(size) for size in layer_sizes]
    for layer, W in enumerate(weights):
        for source_unit, target_unit in product(*map(range, W.shape)):
            start = np.array([layer, y_positions_by_layer[layer][source_unit]])
            end = np.array([layer + 1, y_positions_by_layer[layer + 1][target_unit]])
            _draw_arrow(ax, start, end, GRAY, 25)
            label_x, label_y = start + 0.33 * (end - start)
            ax.text(
                label_x,
                label_y,
                f"× {W[source_unit, target_unit]:g}",
                ha="center",
                va="center",
                bbox=_WHITE_TEXT_BOX,
            )
    top = max(layer_sizes) / 2
    for layer, y_positions in enumerate(y_positions_by_layer):
        is_output_layer = layer == len(weights)
        title, letter = ("hidden layer", "h") if layer > 0 else ("inputs", "x")
        ax.text(
            layer, top - 0.12, "output" if is_output_layer else title, ha="center", weight="bold"
        )
        ax.scatter(
            [layer] * len(y_positions),
            y_positions,
            2200,
            LIGHT_GRAY if layer else "white",
            edgecolors=NEAR_BLACK,
        )
        for unit, unit_y in enumerate(y_positions):
            name = "score" if is_output_layer else f"${letter}_{unit + 1}$"
            ax.text(layer, unit_y, name, ha="center", va="center", size=13)
            if layer:
                ax.text(layer, unit_y - 0.33, f"bias {biases[layer - 1][unit]:g}", ha="center")
    ax.set(xlim=(-0.25, len(weights) + 0.25), ylim=(-top + 0.05, top + 0.05))
    description = (
        f"A network with layers of {layer_sizes} units, each joined to all of the next layer."
    )
    return finish(figure, description, *weights, *biases)


def activations() -> Picture:
    """Plot the ReLU, sigmoid and tanh activation functions."""
    titles = {"relu": "ReLU", "logistic": "sigmoid", "tanh": "tanh"}
    figure, axes = create_figure(3, size=(9.6, 2.9), sharey=True)
    z = np.linspace(-4, 4, 161)
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        ax.plot(z, ACTIVATIONS[name].apply(z), color=NEAR_BLACK)
        ax.set(title=title, xlabel="score z", ylim=(-1.3, 2.3))
        ax.grid(alpha=0.25)
    axes[0].set_ylabel("output h")
    description = (
        "ReLU is 0 for negative scores, then a rising line. "
        "The sigmoid is an S from 0 to 1, and tanh is an S from -1 to 1."
    )
    return finish(figure, description)


def hidden_space(X: Table, y: Column, hidden: Array, w: Array, b: float) -> Picture:
    """Plot the rows in input space, and in hidden space with the output's decision regions."""
    figure, (input_ax, hidden_ax) = create_figure(2)
    hidden_table = pd.DataFrame(hidden, columns=["hidden unit 1", "hidden unit 2"])
    for ax, table in [(input_ax, X), (hidden_ax, hidden_table)]:
        draw_points(ax, table, y, size=160)
        ax.margins(0.25)
    input_ax.set_title("What the hidden layer sees")
    hidden_ax.set_title("What the output sees")
    class_styles = get_class_styles(y)
    is_positive = make_grid_points(hidden_ax, hidden, 300) @ w + b > 0
    draw_decision_regions(
        hidden_ax, np.array(list(class_styles))[is_positive.astype(int)], class_styles
    )
    add_legend(figure)
    description = "The rows before and after the hidden layer. A line divides the second panel."
    return finish(figure, description, X, y, hidden, w, b)


def chain(values: Mapping[str, float], slopes: Sequence[float]) -> Picture:
    """Draw the chain rule: `values` go forward, and the derivatives `slopes` go backward."""
    figure, ax = _create_figure_with_hidden_axes((9.6, 2.5))
    box_style = {"boxstyle": "round,pad=0.5", "facecolor": LIGHT_GRAY, "edgecolor": NEAR_BLACK}
    gradients = np.cumprod([1, *slopes[::-1]])[::-1]
    for index, (name, value) in enumerate(values.items()):
        ax.text(index, 1, f"{name}\n{value:.3g}", ha="center", va="center", bbox=box_style)
        ax.text(index, 0, f"{gradients[index]:g}", ha="center", va="center", color=RED, size=15)
    for (left, right), slope in zip(pairwise(range(len(values))), slopes, strict=True):
        _draw_arrow(ax, (left, 1), (right, 1), NEAR_BLACK, 44)
        _draw_arrow(ax, (right, 0), (left, 0), RED, 26)
        ax.text(left + 0.5, 0.12, f"× {slope:g}", ha="center", color=RED)
    ax.text(-0.35, 1.5, "Forward: the values", weight="bold")
    ax.text(-0.35, -0.45, "Backward: the slope of the loss for each", weight="bold", color=RED)
    ax.set(xlim=(-0.4, len(values) - 0.6), ylim=(-0.55, 1.75))
    summary = "; ".join(
        f"{name}: {gradient:g}" for name, gradient in zip(values, gradients, strict=True)
    )
    return finish(
        figure, f"A chain with the loss's slope at each step. {summary}.", [*values.values()]
    )


def draw_epoch_line(ax: Axes, epoch: int, label: str | None = None) -> Artist:
    """Draw a vertical line at `epoch` on a loss curve."""
    return ax.axvline(epoch, color=GRAY, linestyle=":", label=label)


def loss_curves(model: NeuralNetwork) -> Picture:
    """Plot training and validation loss by epoch. `model` must have early_stopping=True."""
    if not model.validation_loss_curve_:
        raise ValueError("model has no validation losses. Fit it with early_stopping=True.")
    figure, ax = create_figure(size=(8, 4))
    epochs = np.arange(model.n_iter_) + 1
    best_epoch = int(np.argmin(model.validation_loss_curve_)) + 1
    ax.plot(epochs, model.loss_curve_, color=NEAR_BLACK, label="training rows")
    ax.plot(epochs, model.validation_loss_curve_, "--", color=RED, label="validation rows")
    draw_epoch_line(ax, best_epoch, f"best epoch: {best_epoch}")
    ax.set(xlabel="epoch", ylabel="log loss", ylim=(0, None))
    ax.grid(alpha=0.25)
    add_legend(figure)
    description = (
        f"Loss over {model.n_iter_} epochs. Validation loss is lowest at epoch {best_epoch}."
    )
    return finish(figure, description, repr(model))


def unit_weights(model: NeuralNetwork) -> Picture:
    """Plot the input weights of the first 16 hidden units, each as an 8 × 8 image."""
    images = model.coefs_[0].T[:16].reshape(-1, 8, 8)
    figure, axes = create_figure(8, 2, size=(9.6, 2.9))
    color_limit = np.quantile(np.abs(images), 0.99)
    for ax in axes.flat:
        ax.set_axis_off()
    for unit_number, (ax, image) in enumerate(zip(axes.flat, images, strict=False), start=1):
        axes_image = ax.imshow(image, cmap="RdGy_r", vmin=-color_limit, vmax=color_limit)
        ax.set_title(f"unit {unit_number}", size=11)
    figure.colorbar(axes_image, ax=axes, label="weight", aspect=12, pad=0.02)
    description = f"{len(images)} grids of pixel weights, red if positive and gray if negative."
    return finish(figure, description, repr(model))
