"""Explorer for a decision tree's size limits, pruning and sensitivity to its training rows."""

import numpy as np
import pandas as pd

from helpers.explorers.live import (
    Explorer,
    Frame,
    create_checkbox,
    create_numeric_slider,
    create_selection_slider,
)
from helpers.inputs.validation import Column
from helpers.plots.drawing import add_legend, draw_points
from helpers.plots.picture import create_figure
from helpers.plots.style import get_class_styles
from helpers.plots.trees import draw_model_regions
from helpers.trees import DecisionTree


def growth(X: pd.DataFrame, y: Column, X_valid: pd.DataFrame, y_valid: Column) -> Explorer:
    """Explore a tree's limits against training and validation accuracy. `X` has two columns."""
    points = X.to_numpy(dtype=float)
    labels = np.asarray(y)
    class_styles = get_class_styles(y)
    validation_points = X_valid[X.columns].to_numpy(dtype=float)
    validation_labels = np.asarray(y_valid)
    figure, ax = create_figure(size=(7.4, 3.9))
    draw_points(ax, X, y, size=16)
    add_legend(figure)

    def draw_frame(depth: int, leaf: int, prune: bool, sample: int) -> Frame:
        train_points, train_labels = points, labels
        if sample != 0:
            is_sampled = np.random.default_rng(sample).random(len(points)) > 0.2
            train_points, train_labels = points[is_sampled], labels[is_sampled]
        tree = DecisionTree(max_depth=depth, min_samples_leaf=leaf, pruning=0.25 if prune else None)
        tree.fit(train_points, train_labels)
        training_accuracy = np.mean(tree.predict(train_points) == train_labels)
        validation_accuracy = np.mean(tree.predict(validation_points) == validation_labels)
        caption = (
            f"Leaves: {tree.get_n_leaves()}. Training accuracy: {training_accuracy:.3f}. "
            f"Validation accuracy: {validation_accuracy:.3f}."
        )
        return Frame([draw_model_regions(ax, tree, points, class_styles)], caption)

    controls = {
        "depth": create_numeric_slider("max_depth", 1, 15, 6),
        "leaf": create_selection_slider("min_samples_leaf", [1, 2, 5, 10, 20, 50], 1),
        "prune": create_checkbox("prune", False),
        "sample": create_numeric_slider("sample (0: all rows)", 0, 9, 0),
    }
    description = "Training rows on a map of a decision tree's predictions, which is made of boxes."
    foreground_artists = [*ax.collections, ax.spines["left"]]
    return Explorer(
        figure,
        draw_frame,
        controls,
        description=description,
        data=[X, y],
        foreground_artists=foreground_artists,
    )
