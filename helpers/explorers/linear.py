"""Explorer for gradient descent on the log loss."""

from helpers.explorers import live
from helpers.inputs.validation import Column, Table
from helpers.plots.linear import (
    compute_gradient_descent_path,
    create_descent_figure,
    draw_descent_path_and_sigmoid,
)


def descent(X: Table, y: Column, *, feature: str) -> live.Explorer:
    """Explore the learning rate and step count. `X` has one scaled column, named `feature`."""
    figure, features, targets = create_descent_figure(X, y, feature)
    loss_ax, model_ax = figure.axes

    def draw_frame(rate: float, steps: int) -> live.Frame:
        path = compute_gradient_descent_path(features, targets, rate, steps)
        w, b, loss = path[-1]
        caption = f"Step {steps}: w = {w:.2f}, b = {b:.2f}, log loss {loss:.3f}."
        losses = path[:, 2]
        if steps > 0 and loss > losses[-2] + 1e-9:
            caption += " The last step made the loss worse."
        return live.Frame(draw_descent_path_and_sigmoid(loss_ax, model_ax, path), caption)

    controls = {
        "rate": live.create_selection_slider("learning rate", [0.1, 0.3, 1, 3, 10, 30], 1),
        "steps": live.create_numeric_slider("steps", 0, 60, 3),
    }
    description = (
        "Gradient descent's path on a map of the log loss, beside the curve that it has reached."
    )
    return live.Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y],
        foreground_artists=loss_ax.lines,
    )
