import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from helpers import svm
from helpers.datasets import load
from helpers.solvers import smo, tiles
from helpers.svm import SVMClassifier, SVMRegressor

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

X_OVERLAPPING, Y_OVERLAPPING = np.arange(1.0, 7)[:, None], [0, 0, 1, 0, 1, 1]
PARAMETER_SETS = [
    {},
    {"kernel": "linear"},
    {"kernel": "linear", "C": 0.05},
    {"C": 10, "gamma": 0.5},
    {"gamma": "auto"},
    {"kernel": "poly", "C": 0.3},
    {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": 0.2},
]


def generate_dataset(n=150, classes=2, seed=0):
    return make_classification(
        n, 4, n_informative=4, n_redundant=0, n_classes=classes, random_state=seed
    )


def assert_kkt_conditions(model, X, y, tolerance):
    weights = np.zeros(len(X))
    weights[model.support_] = model.dual_coef_[0]
    alphas, margins = y * weights, y * model.decision_function(X)
    assert weights.sum() == pytest.approx(0, abs=1e-8)
    assert 0 <= alphas.min() <= alphas.max() <= model.C
    assert (margins[alphas < model.C] > 1 - tolerance).all()
    assert (margins[alphas > 0] < 1 + tolerance).all()


def test_formulas_match_hand_calculation():
    assert svm.decision_function([[3, 4], [2, 1], [0, 0]], [3, 4], -10).tolist() == [15, 0, -10]
    assert svm.hinge_loss([1, 1, 1, -1], [3, 1, 0, 2]).tolist() == [0, 0, 1, 3]
    assert svm.rbf_kernel([[1, 1]], [[1, 1], [4, 5]], 0.04)[0] == pytest.approx([1, 1 / np.e])
    assert svm.polynomial_kernel([[1, 2]], [[3, 4]], 2, 3, coef0=1).item() == 23**3


@pytest.mark.parametrize(
    ("y", "scores", "cause"),
    [
        ([0, 1], [1, 1], "-1 and"),
        (["a"], [1], "-1 and"),
        ([1, 1], [[1], [1]], "shape"),
        ([1], [np.nan], "NaN"),
    ],
)
def test_hinge_loss_error_names_invalid_input(y, scores, cause):
    with pytest.raises(ValueError, match=cause):
        svm.hinge_loss(y, scores)


@pytest.mark.parametrize(
    ("rows", "weights", "expected_step"),
    [
        ([0, 2], [0, 0], 0.5),
        ([0, 2], [0, 0.75], 0.25),
        ([0, 2], [-0.9, 0], 0.1),
        ([2, 2], [0, 0], 1),
    ],
    ids=["closes the gap", "upper limit", "lower limit", "identical rows"],
)
def test_smo_step_matches_hand_calculation(rows, weights, expected_step):
    K = np.outer(rows, rows)
    assert svm.smo_step(1, 0, 2, K, weights, low=[-1, 0], high=[0, 1]) == pytest.approx(
        expected_step
    )


@pytest.mark.parametrize("model_class", [SVMClassifier, SVMRegressor])
def test_nothing_is_learned_without_the_smo_step(model_class, monkeypatch):
    monkeypatch.setattr(svm, "smo_step", lambda *_: 0.0)
    with pytest.warns(ConvergenceWarning):
        assert not len(model_class(max_iter=500).fit(*generate_dataset()).support_)


def test_two_points_have_their_distance_as_the_margin():
    model = SVMClassifier(kernel="linear").fit([[0, 0], [3, 4]], ["a", "b"])
    assert svm.margin_width(model.coef_) == pytest.approx(5)
    assert model.decision_function([[0, 0], [3, 4]]) == pytest.approx([-1, 1])


@pytest.mark.parametrize("unit", [1, 10_000])
def test_overlapping_classes_match_hand_calculation_in_any_unit(unit):
    model = SVMClassifier(kernel="linear").fit(X_OVERLAPPING * unit, Y_OVERLAPPING)
    assert model.coef_.item() * unit == pytest.approx(2 / 3, abs=1e-3)
    assert model.intercept_.item() == pytest.approx(-7 / 3, abs=3e-3)


@pytest.mark.parametrize("unit", [7e8, 1e9, 1e11, 1e12])
def test_extreme_feature_scale_warns_to_scale_features(unit):
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        SVMClassifier(kernel="linear").fit(X_OVERLAPPING * unit, Y_OVERLAPPING)


def test_max_iter_limits_the_steps():
    with pytest.warns(ConvergenceWarning, match="after 7 steps"):
        assert SVMClassifier(max_iter=7).fit(*generate_dataset()).n_iter_.tolist() == [7]


@pytest.mark.parametrize("parameters", PARAMETER_SETS, ids=str)
@pytest.mark.parametrize(("n", "classes"), [(150, 2), (600, 2), (200, 4)])
def test_classifier_agrees_with_scikit_learn(parameters, n, classes):
    X, y = generate_dataset(n + 50, classes)
    labels = np.array(["pear", "fig", "plum", "date"])[y[:n]]
    model = SVMClassifier(tol=1e-8, **parameters).fit(X[:n], labels)
    reference = SVC(tol=1e-8, break_ties=True, **parameters).fit(X[:n], labels)
    np.testing.assert_allclose(
        model.decision_function(X), reference.decision_function(X), rtol=1e-4, atol=1e-4
    )
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))
    np.testing.assert_array_equal(model.support_, reference.support_)
    np.testing.assert_allclose(model.dual_coef_, reference.dual_coef_, atol=1e-2)
    if model.kernel == "linear":
        np.testing.assert_allclose(model.coef_, reference.coef_, atol=1e-4)


@pytest.mark.parametrize(
    "parameters", [*PARAMETER_SETS, {"epsilon": 0}, {"epsilon": 0.7}, {"epsilon": 50}], ids=str
)
@pytest.mark.parametrize("n", [60, 250, 300])
def test_regressor_agrees_with_scikit_learn(parameters, n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, n)
    model, reference = (
        model_class(tol=1e-8, **parameters).fit(X, y) for model_class in (SVMRegressor, SVR)
    )
    np.testing.assert_allclose(model.predict(X), reference.predict(X), atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_solution_is_optimal_with_repeated_and_contradictory_rows(seed):
    rng = np.random.default_rng(seed)
    n, C = rng.integers(10, 700), 10 ** rng.uniform(-2, 2)
    X = rng.integers(0, 4, (n, 3))
    y = np.where(X[:, 0] + rng.normal(size=n) > 1.5, 1, -1)
    model = SVMClassifier(C, ("linear", "rbf", "poly")[seed % 3], tol=1e-6).fit(X, y)
    assert_kkt_conditions(model, X, y, 1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_solution_is_optimal_after_shrinking(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200 + 200 * seed, 1 + 2 * seed))
    y = np.where(np.sin(2 * X[:, 0]) + rng.normal(0, 0.2, len(X)) > 0, 1, -1)
    assert_kkt_conditions(SVMClassifier(100 / 3**seed, tol=1e-7).fit(X, y), X, y, 1e-6)


def test_solver_converges_when_free_rows_exceed_working_set(monkeypatch):
    monkeypatch.setattr(smo, "MIN_WORKING_SET_SIZE", 32)
    monkeypatch.setattr(smo, "MAX_WORKING_SET_SIZE", 64)
    X, y = generate_dataset(300)
    model, reference = (
        model_class(gamma=2, tol=1e-7).fit(X, y) for model_class in (SVMClassifier, SVC)
    )
    np.testing.assert_allclose(
        model.decision_function(X), reference.decision_function(X), atol=1e-4
    )


@pytest.mark.parametrize(
    ("columns", "parameters"),
    [
        (2, {"C": 1e4, "kernel": "linear"}),
        (2, {"C": 1e5}),
        (20, {"C": 30}),
        (150, {"kernel": "linear"}),
    ],
    ids=str,
)
def test_noisy_labels_are_solved_in_few_steps(columns, parameters):
    X, y = make_classification(700, columns, n_redundant=0, flip_y=0.3, random_state=0)
    model = SVMClassifier(tol=1e-5, **parameters).fit(X, y)
    assert_kkt_conditions(model, X, 2 * y - 1, 1e-4)
    assert model.n_iter_[0] < 25_000


def test_only_the_support_vectors_matter():
    X, y = generate_dataset()
    full = SVMClassifier(gamma=0.2, tol=1e-8).fit(X, y)
    support_only = SVMClassifier(gamma=0.2, tol=1e-8).fit(X[full.support_], y[full.support_])
    assert len(full.support_) < len(X)
    np.testing.assert_allclose(
        support_only.decision_function(X), full.decision_function(X), atol=1e-6
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_large_offsets_change_nothing(kernel):
    X, y = generate_dataset()
    near, far = (
        SVMClassifier(kernel=kernel, tol=1e-7).fit(Z, y).decision_function(Z)
        for Z in (X, X + 1.7e9)
    )
    np.testing.assert_allclose(far, near, atol=1e-4)


def test_distances_stay_exact_within_far_apart_clusters():
    X = np.array([[0], [1.7e9], [1.7e9 + 3]])
    np.testing.assert_array_equal(tiles.squared_distances(X, X), cdist(X, X, "sqeuclidean"))


@pytest.mark.parametrize("seed", range(6))
def test_nearly_duplicate_columns_do_not_stall_the_solver(seed):
    # Each charge is its minutes times a rate, and the best line here has w = 0.
    customers = load("churn").iloc[np.random.default_rng(seed).permutation(5000)[:3000]]
    y = customers.pop("churn")
    X = scale(pd.get_dummies(customers, drop_first=True, dtype=float))
    assert SVMClassifier(kernel="linear", tol=1e-6).fit(X, y).n_iter_[0] < 30_000


def test_unscaled_real_data_is_solved():
    X = load("breast_cancer")
    y = X.pop("diagnosis")
    assert SVMClassifier(kernel="linear").fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_constant_features_give_the_majority(kernel):
    assert SVMClassifier(kernel=kernel).fit([[7]] * 4, list("abbb")).predict([[7]]) == ["b"]


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": 0},
        {"C": np.inf},
        {"kernel": "round"},
        {"gamma": -1},
        {"gamma": "big"},
        {"degree": 1.5},
        {"tol": 0},
        {"max_iter": 0},
        {"coef0": -1},
        {"epsilon": -1},
        {"epsilon": np.inf},
    ],
    ids=str,
)
def test_invalid_parameter_error_names_parameter(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        SVMRegressor(**parameters).fit(X_OVERLAPPING, Y_OVERLAPPING)


def test_single_class_is_rejected():
    with pytest.raises(ValueError, match="only one class"):
        SVMClassifier().fit(X_OVERLAPPING, ["a"] * 6)


def test_only_a_linear_kernel_has_coefficients():
    with pytest.raises(AttributeError, match="linear"):
        _ = SVMClassifier().fit(X_OVERLAPPING, Y_OVERLAPPING).coef_


def test_memory_stays_far_below_the_kernel_matrix():
    X, y = generate_dataset(10_000)  # the whole matrix would take 800 MB
    tracemalloc.start()
    SVMClassifier().fit(X, y).predict(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 40e6
