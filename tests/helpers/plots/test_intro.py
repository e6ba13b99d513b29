"""The first lesson's threshold rule and its gallery of classifiers."""

import pytest
from sklearn.datasets import make_circles

from helpers.gallery import classifiers
from helpers.plots.drawing import draw_points
from helpers.plots.intro import draw_rule_regions_and_errors
from helpers.plots.picture import create_figure

X = [[38, 190], [46, 192], [50, 196], [48, 220]]
y = ["Adelie", "Adelie", "Chinstrap", "Gentoo"]


@pytest.mark.parametrize(
    ("bill", "flipper", "expected_errors"),
    [(44, 206, [[46, 192]]), (46, 206, []), (99, 300, [[50, 196], [48, 220]])],
)
def test_draw_threshold_rule_marks_errors_and_returns_all_its_artists(
    bill, flipper, expected_errors
):
    _, ax = create_figure()
    draw_points(ax, X, y)
    initial_state = (ax.axis(), ax.get_children())
    artists = draw_rule_regions_and_errors(ax, X, y, bill, flipper)
    assert artists[-1].get_offsets().tolist() == expected_errors
    for artist in artists:
        artist.remove()
    assert (ax.axis(), ax.get_children()) == initial_state


def test_only_linear_classifiers_fail_on_concentric_circles():
    train, test = (make_circles(200, noise=0.1, factor=0.4, random_state=seed) for seed in (0, 1))
    scores = {name: model.fit(*train).score(*test) for name, model in classifiers().items()}
    assert max(scores.pop("Logistic regression"), scores.pop("LDA")) < 0.65
    assert len(scores) == 6
    assert min(scores.values()) > 0.9
