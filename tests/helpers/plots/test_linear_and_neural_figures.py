"""Plots of iterative solvers' results, which the stored digests exclude."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, make_moons

from helpers import explorers, plots
from helpers.linear import LogisticRegression
from helpers.neural import NeuralNetwork

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(autouse=True)
def patch_finish_to_return_figure(monkeypatch):
    for module in (plots.linear, plots.neural):
        monkeypatch.setattr(module, "finish", lambda figure, *_: figure)


@pytest.fixture(scope="module")
def network():
    X, y = load_digits(return_X_y=True)
    model = NeuralNetwork(16, max_iter=8, early_stopping=True, random_state=0)
    return model.fit(X[:200] / 16, y[:200])


def test_descent_plots_path_to_minimum_and_final_probability_curve():
    X = np.array([[-2], [0], [1], [3]])
    y = list("abab")
    optimal_model = LogisticRegression(np.inf).fit(X, y)
    loss_ax, model_ax = plots.linear.descent(X, y, rate=1, steps=200, feature="x").axes
    minimum, path, end = (line.get_xydata() for line in loss_ax.lines)
    assert len(path) == 201
    assert path[0].tolist() == [0, 0]
    for point in (minimum[0], path[-1], end[0]):
        assert_allclose(point, [optimal_model.coef_[0, 0], optimal_model.intercept_[0]], atol=1e-3)
    x_values, probabilities = model_ax.lines[0].get_data()
    assert_allclose(probabilities, optimal_model.predict_proba(x_values[:, None])[:, 1], atol=1e-3)


def test_loss_curves_draws_both_losses_and_the_best_epoch(network):
    training, validation, best_epoch_line = plots.neural.loss_curves(network).axes[0].lines
    assert_allclose(training.get_ydata(), network.loss_curve_)
    assert_allclose(validation.get_ydata(), network.validation_loss_curve_)
    assert best_epoch_line.get_xdata()[0] == np.argmin(network.validation_loss_curve_) + 1


def test_unit_weights_draws_each_unit_in_its_own_panel(network):
    panels = plots.neural.unit_weights(network).axes[:16]
    assert_allclose([ax.images[0].get_array().ravel() for ax in panels], network.coefs_[0].T)


def test_training_explorer_draws_regions_and_losses_of_selected_epoch(monkeypatch):
    monkeypatch.setattr(
        explorers.neural, "Explorer", lambda figure, draw_frame, *_, **__: draw_frame
    )
    X, y = make_moons(60, random_state=0)
    model = NeuralNetwork(8, learning_rate_init=0.1, max_iter=16, random_state=0).fit(X, y)
    draw_frame = explorers.neural.training({"small": model}, X, y)
    (early_regions, _, _), _ = draw_frame("small", 1)
    (late_regions, curve, epoch_line), _ = draw_frame("small", 16)
    assert_allclose(curve.get_ydata(), model.loss_curve_)
    assert epoch_line.get_xdata()[0] == 16
    assert late_regions.get_array().std() > 0
    assert not np.array_equal(early_regions.get_array(), late_regions.get_array())
