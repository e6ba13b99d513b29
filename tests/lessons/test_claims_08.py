"""Claims in the prose of lesson 8 that no stored output verifies."""

import pytest
from answering import assert_notebook_contains, run_through_cell
from sklearn.base import clone

LESSON = "08_neural_networks"
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def lesson_variables():
    return run_through_cell(LESSON, "shapes = {}").variables


def test_best_architecture_on_the_spirals_depends_on_the_seed(lesson_variables):
    assert_notebook_contains(LESSON, "`[64]` often reaches 1.00 too", "With seed 4, `[64]` wins")

    def fit_and_score(sizes, seed):
        model = clone(lesson_variables.shapes[f"hidden layers {sizes}"]).set_params(
            random_state=seed
        )
        return model.fit(lesson_variables.spirals, lesson_variables.side).score(
            lesson_variables.spirals, lesson_variables.side
        )

    assert fit_and_score([64], 4) > fit_and_score([12, 12], 4)
    assert sum(fit_and_score([64], seed) >= 0.995 for seed in range(6)) >= 2


def test_narrow_network_loss_plateaus_and_wide_network_loss_is_still_falling(lesson_variables):
    assert_notebook_contains(
        LESSON, "flattens while it is still high", "the loss is still falling: it ran"
    )
    narrow_losses, wide_losses = (
        lesson_variables.shapes[f"hidden layers {sizes}"].loss_curve_ for sizes in ([8], [64])
    )
    assert narrow_losses[-1] > 0.4
    assert narrow_losses[-1] > 0.95 * narrow_losses[-50]
    assert wide_losses[-1] < 0.9 * wide_losses[-50]
