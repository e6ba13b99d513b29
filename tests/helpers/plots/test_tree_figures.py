"""Lesson 7's decision regions match the models' predictions."""

import numpy as np
import pytest
from answering import assert_notebook_contains, run_through_cell

from helpers.plots import trees


@pytest.mark.parametrize("notebook", ["07_trees_and_forests"])  # the ID selects the xdist scope
def test_boosting_regions_classify_all_points_only_in_ensemble_panel(notebook, monkeypatch):
    assert_notebook_contains(notebook, "No stump gets all ten right, but their vote does")
    monkeypatch.setattr(trees, "finish", lambda figure, *_: figure)
    lesson, figure = run_through_cell(notebook, "plots.trees.boosting")
    correct_counts = []
    for ax in figure.axes:
        (regions,) = ax.images
        pixels = np.asarray(regions.get_array())
        (left, right, bottom, top) = regions.get_extent()
        pixel_columns = ((lesson.toy["x1"] - left) / (right - left) * pixels.shape[1]).astype(int)
        pixel_rows = ((lesson.toy["x2"] - bottom) / (top - bottom) * pixels.shape[0]).astype(int)
        point_colors = pixels[pixel_rows, pixel_columns].reshape(10, -1)
        matches_first_color = (point_colors == point_colors[0]).all(axis=1)
        agreement_count = np.sum(matches_first_color == (lesson.toy_labels == lesson.toy_labels[0]))
        correct_counts.append(max(agreement_count, 10 - agreement_count))
    assert all(5 < count < 10 for count in correct_counts[:3])
    assert correct_counts[3] == 10
