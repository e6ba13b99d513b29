"""Claims in the prose of lesson 3 that no stored output verifies."""

import numpy as np
import pytest
from answering import assert_notebook_contains, run_through_cell
from sklearn.base import clone

LESSON = "03_evaluation_metrics"


def test_unseen_category_is_encoded_as_zeros_or_raises():
    assert_notebook_contains(
        LESSON, "Zeros, thanks to", "a new category is an error", "same twelve columns"
    )
    lesson, _ = run_through_cell(LESSON, "newcomer = ")
    assert len(lesson.prepared) == 12
    assert lesson.prepared.filter(like="contact").tolist() == [0, 0, 0]
    strict_encoder = (
        clone(lesson.prepare).set_params(categories__handle_unknown="error").fit(lesson.train)
    )
    with pytest.raises(ValueError, match="video"):
        strict_encoder.transform(lesson.newcomer)
    with pytest.raises(KeyError):  # get_dummies omits the columns of absent categories
        lesson.features(lesson.newcomer)


def test_knn_is_overconfident_at_k_5_and_calibrated_at_k_100():
    assert_notebook_contains(
        LESSON, "only about 60% do", "about 7% subscribe", "stay near the diagonal"
    )
    lesson, picture = run_through_cell(LESSON, "plots.metrics.reliability")
    k5_probabilities = lesson.models["5 neighbors"]
    subscribed = lesson.y_train == "yes"
    assert subscribed[np.isclose(k5_probabilities, 0.8)].mean() == pytest.approx(0.6, abs=0.02)
    assert subscribed[k5_probabilities == 0].mean() == pytest.approx(0.07, abs=0.005)
    k100_calibration = "0.06 against 0.06, 0.14 against 0.13, 0.23 against 0.29, 0.64 against 0.64;"
    assert f"100 neighbors: {k100_calibration}" in repr(picture)
