"""The SVM figures' artists. The digests exclude solver results, so nbval cannot check them."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import explorers, plots
from helpers.plots.style import get_class_styles
from helpers.svm import SVMClassifier, SVMRegressor

X, Y = make_moons(100, noise=0.25, random_state=0)


@pytest.fixture(autouse=True)
def patch_finish_to_return_axes(monkeypatch):
    monkeypatch.setattr(plots.svm, "finish", lambda figure, *_: figure.axes)


def fit_scaled_svm(**svm_parameters):
    return make_pipeline(StandardScaler(), SVMClassifier(**svm_parameters)).fit(X, Y)


def get_line_points(artists, line_style):
    lines = [artist for artist in artists if hasattr(artist, "get_xydata") and artist.get_visible()]
    line_points = [line.get_xydata() for line in lines if line.get_linestyle() == line_style]
    points = np.vstack([np.empty((0, 2)), *line_points])
    return points[np.isfinite(points).all(axis=1)]


def assert_artists_match_margin(artists, model, support_indices):
    boundary = get_line_points(artists, "-")
    edges = get_line_points(artists, "--")
    assert len(boundary) > 50
    assert len(edges) > 50
    # The outermost points are extended to the axes' edges, so they are slightly inaccurate.
    assert np.quantile(np.abs(model.decision_function(boundary)), 0.9) < 0.02
    levels = model.decision_function(edges)
    assert np.quantile(np.abs(np.abs(levels) - 1), 0.9) < 0.02
    assert levels.min() < 0
    assert levels.max() > 0
    np.testing.assert_array_equal(get_line_points(artists, "None"), X[support_indices])
    regions = [artist for artist in artists if isinstance(artist, PathPatch)]
    for region, (label, class_style) in zip(regions, get_class_styles(Y).items(), strict=True):
        assert to_rgb(region.get_facecolor()) == to_rgb(class_style.color)
        vertex_scores = model.decision_function(region.get_path().vertices)
        assert (vertex_scores * (1 if label else -1)).min() > -0.2


def test_each_panel_draws_its_own_boundary_margin_and_support_vectors():
    models = {"linear": fit_scaled_svm(kernel="linear"), "rbf": fit_scaled_svm(C=10, gamma=0.5)}
    for ax, model in zip(plots.svm.margins(models, X, Y), models.values(), strict=True):
        assert_artists_match_margin([*ax.lines, *ax.patches], model, model[-1].support_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_solver_steps_plots_model_at_each_iteration_limit():
    first_ax, *later_axes = plots.svm.solver_steps(X, Y)
    assert len(get_line_points(first_ax.lines, "None")) == 2
    assert len(get_line_points(first_ax.lines, "-")) > 50
    for ax, max_iter in zip(later_axes, (5, 1000), strict=True):
        model = SVMClassifier(C=10, gamma=1, max_iter=max_iter).fit(X, Y)
        assert_artists_match_margin([*ax.lines, *ax.patches], model, model.support_)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_margin_explorer_draws_model_fitted_with_control_values(kernel, monkeypatch):
    monkeypatch.setattr(explorers.svm, "Explorer", lambda figure, draw_frame, *_, **__: draw_frame)
    artists, _ = explorers.svm.margin(X, Y)(C=3, kernel=kernel, gamma=0.3)
    model = fit_scaled_svm(C=3, kernel=kernel, gamma=0.3)
    assert_artists_match_margin(artists, model, model[-1].support_)


def test_tube_extends_epsilon_around_predictions():
    x, y = X[:, :1], X[:, 1]
    model = SVMRegressor(epsilon=0.4).fit(x, y)
    (ax,) = plots.svm.tubes({"tube": model}, x, y)
    curve = get_line_points(ax.lines, "-")
    tube = ax.collections[0].get_paths()[0].vertices
    assert (curve[0, 0], curve[-1, 0]) == (x.min(), x.max())
    np.testing.assert_allclose(curve[:, 1], model.predict(curve[:, :1]))
    offsets = tube[:, 1] - model.predict(tube[:, :1])
    assert set(offsets.round(6)) == {-0.4, 0.4}
    np.testing.assert_array_equal(get_line_points(ax.lines, "None"), X[model.support_])
