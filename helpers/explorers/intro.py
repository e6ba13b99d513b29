"""Explorer for the two-threshold penguin rule."""

import numpy as np

from helpers.explorers.live import Explorer, Frame, create_numeric_slider
from helpers.inputs.validation import Column, Table
from helpers.plots.drawing import add_legend, draw_points
from helpers.plots.intro import draw_rule_regions_and_errors, predict_species_by_rule
from helpers.plots.picture import create_figure
from helpers.plots.style import NEAR_BLACK


def rule(X: Table, y: Column) -> Explorer:
    """Explore the rule's thresholds by dragging. `X` holds bill lengths, then flipper lengths."""
    figure, ax = create_figure(size=(7.4, 3.9))
    draw_points(ax, X, y)
    points = np.asarray(X, dtype=float)
    labels = np.asarray(y)

    def draw_frame(bill: float, flipper: float) -> Frame:
        handle = ax.plot(
            bill, flipper, "D", color=NEAR_BLACK, markeredgecolor="white", ms=12, zorder=5
        )
        error_count = np.sum(predict_species_by_rule(points, bill, flipper) != labels)
        return Frame(
            [*draw_rule_regions_and_errors(ax, points, labels, bill, flipper), *handle],
            f"The rule is wrong about {error_count} of {len(labels)} penguins. "
            f"Accuracy: {1 - error_count / len(labels):.3f}.",
        )

    # The initial thresholds are deliberately poor, so that the learner can improve them.
    minimum, initial, maximum = np.quantile(points, [0, 0.25, 1], axis=0)
    min_bill, min_flipper = np.floor(minimum).astype(int).tolist()
    max_bill, max_flipper = np.ceil(maximum).astype(int).tolist()
    initial_bill, initial_flipper = np.round(initial).astype(int).tolist()
    controls = {
        "bill": create_numeric_slider("bill threshold", min_bill, max_bill, initial_bill, 0.5),
        "flipper": create_numeric_slider(
            "flipper threshold", min_flipper, max_flipper, initial_flipper
        ),
    }
    # Drawn temporarily, so that the legend has an entry for the error markers.
    legend_artists = draw_rule_regions_and_errors(ax, points, labels, *initial)
    add_legend(figure)
    for artist in legend_artists:
        artist.remove()
    description = (
        "Penguins on the map of a rule with two movable thresholds. Rings mark its mistakes."
    )
    explorer = Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y],
        foreground_artists=ax.collections,
    )
    explorer.bind_pointer_to_sliders(ax, lambda bill, flipper: {"bill": bill, "flipper": flipper})
    return explorer
