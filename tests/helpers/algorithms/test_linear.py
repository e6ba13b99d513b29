"""Logistic regression and LDA: hand-worked values, scikit-learn, and hard inputs."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning

from helpers.datasets import load
from helpers.linear import LDA, LogisticRegression, loss_and_gradient, sigmoid

pytestmark = pytest.mark.filterwarnings("error")
both_models = pytest.mark.parametrize("model_class", [LogisticRegression, LDA])


@pytest.fixture(params=[2, 4], ids=["two classes", "four classes"])
def X_and_y(request):
    class_weights = np.arange(1, request.param + 1)
    X, y = make_classification(
        300,
        6,
        n_informative=4,
        n_redundant=0,
        n_classes=request.param,
        weights=list(class_weights / class_weights.sum()),
        flip_y=0.1,
        random_state=0,
    )
    return X, np.array(["pear", "fig", "plum", "date"])[y]


def build_sklearn_logistic_regression(C=1.0):
    model = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10)
    # scikit-learn 1.10 replaces C with its reciprocal, alpha.
    return model.set_params(**({"alpha": 1 / C} if "alpha" in model.get_params() else {"C": C}))


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class TestLoss:
    def test_sigmoid_matches_known_values(self):
        assert_allclose(sigmoid([-1000, -np.log(3), 0, 1000]), [0, 0.25, 0.5, 1])

    def test_matches_hand_calculation(self):
        X, y = np.array([[1.0], [0.0]]), np.array([0, 1])
        loss, w_gradient, b_gradient = loss_and_gradient(np.log([3]), 0, X, y)
        assert_allclose([loss, *w_gradient, b_gradient], [np.log(8) / 2, 3 / 8, 1 / 8])

    def test_loss_is_not_clipped_for_large_scores(self):
        X = np.array([[900.0]])
        assert loss_and_gradient(np.ones(1), 0, X, np.zeros(1))[0] == 900
        assert loss_and_gradient(np.array([[1, 0, -1]]), 0, X, np.array([[0, 0, 1]]))[0] == 1800

    @pytest.mark.parametrize("classes", [(), (3,)])
    def test_gradient_matches_finite_differences(self, classes):
        rng = np.random.default_rng(0)
        X, start = rng.normal(size=(20, 4)), rng.normal(size=(5, *classes))
        y = np.eye(3)[rng.integers(3, size=20)] if classes else rng.integers(2, size=20)

        def evaluate_at(flat):
            values = flat.reshape(start.shape)
            return loss_and_gradient(values[:-1], values[-1], X, y, 0.3)

        numerical_gradient = approx_fprime(start.ravel(), lambda flat: evaluate_at(flat)[0])
        assert_allclose(np.append(*evaluate_at(start)[1:]), numerical_gradient, atol=1e-6)


class TestLogisticRegression:
    def test_without_a_penalty_it_learns_the_odds(self):
        model = LogisticRegression(np.inf, tol=1e-9).fit([[0]] * 3 + [[1]] * 4, list("aababbb"))
        assert_allclose(np.exp([*model.intercept_, *model.coef_[0]]), [1 / 2, 6], rtol=1e-6)

    @pytest.mark.parametrize("C", [1e-4, 1, 100, np.inf])
    @pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array, sparse.csc_matrix])
    def test_agrees_with_scikit_learn(self, X_and_y, C, to_matrix):
        X, y = X_and_y[0] + 3, X_and_y[1]
        model = LogisticRegression(C, tol=1e-9).fit(to_matrix(X), y)
        reference = build_sklearn_logistic_regression(C).fit(X, y)
        assert_allclose(model.predict_proba(to_matrix(X)), reference.predict_proba(X), atol=1e-6)
        assert_allclose(model.coef_, reference.coef_, atol=1e-5)
        assert_allclose(model.intercept_, reference.intercept_, atol=1e-4)
        assert_array_equal(model.predict(to_matrix(X)), reference.predict(X))

    def test_matches_scikit_learn_with_more_columns_than_rows(self, X_and_y):
        X, y = np.random.default_rng(0).normal(size=(30, 50)), X_and_y[1][:30]
        model = LogisticRegression(tol=1e-9).fit(X, y)
        assert_allclose(model.coef_, build_sklearn_logistic_regression().fit(X, y).coef_, atol=1e-5)

    @pytest.mark.parametrize("classes", [2, 5])
    def test_matches_scikit_learn_on_large_table_sorted_by_class(self, classes):
        X, y = make_classification(11_000, 100, n_informative=8, n_classes=classes, random_state=0)
        X, y = X[y.argsort()], np.sort(y)
        model = LogisticRegression(0.01, tol=1e-9).fit(X, y)
        assert_allclose(
            model.coef_, build_sklearn_logistic_regression(0.01).fit(X, y).coef_, atol=1e-5
        )

    @pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
    def test_the_default_fit_has_no_more_loss_than_scikit_learns(self, X_and_y, to_matrix):
        X, y = X_and_y
        one_hot = (y[:, None] == np.unique(y)).astype(float)
        targets = one_hot[:, 1] if one_hot.shape[1] == 2 else one_hot

        def compute_fitted_loss(model_class):
            model = model_class().fit(to_matrix(X), y)
            w = model.coef_.T.squeeze()
            return loss_and_gradient(w, model.intercept_, X, targets, 1 / len(y))[0]

        assert compute_fitted_loss(LogisticRegression) <= compute_fitted_loss(
            linear_model.LogisticRegression
        )

    def test_the_defaults_converge_on_unscaled_data(self):
        X = load("breast_cancer")
        y = X.pop("diagnosis")
        model = LogisticRegression().fit(X, y)
        assert model.n_iter_ < 60
        assert_allclose(
            model.predict_proba(X),
            build_sklearn_logistic_regression().fit(X, y).predict_proba(X),
            atol=1e-3,
        )

    def test_unpenalized_fit_converges_on_separable_rows(self):
        model = LogisticRegression(np.inf).fit([[0], [1], [2], [3]], list("aabb"))
        assert_allclose(model.predict_proba([[1], [2]]), np.eye(2), atol=1e-3)

    def test_reaching_max_iter_warns(self, X_and_y):
        with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
            assert LogisticRegression(max_iter=2).fit(*X_and_y).n_iter_ == 2

    @pytest.mark.parametrize(
        "parameters", [{"C": 0}, {"C": np.nan}, {"tol": -1}, {"max_iter": 1.5}]
    )
    def test_invalid_parameter_error_names_parameter(self, X_and_y, parameters):
        with pytest.raises(ValueError, match=f"{next(iter(parameters))} must be"):
            LogisticRegression(**parameters).fit(*X_and_y)

    def test_sparse_input_stays_sparse(self):
        X = sparse.random_array((4000, 10_000), density=0.001, rng=0, format="csr")
        y = np.arange(4000) % 2
        assert measure_peak_bytes(lambda: LogisticRegression().fit(X, y).predict(X)) < 10e6


class TestLDA:
    def test_matches_hand_calculation(self):
        model = LDA().fit([[1], [3], [6], [8], [10]], list("aabbb"))
        assert_allclose(model.means_, [[2], [8]])
        assert_allclose(model.covariance_, [[2]])
        assert_allclose(model.coef_, [[3]])
        assert_allclose(model.predict_proba([[5]]), [[0.4, 0.6]])  # halfway, only priors count

    @pytest.mark.parametrize("n_components", [None, 1])
    def test_agrees_with_scikit_learn(self, X_and_y, n_components):
        X, y = X_and_y
        model = LDA(n_components).fit(X, y)
        reference = LinearDiscriminantAnalysis(n_components=n_components).fit(X, y)
        assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-7)
        assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-7)
        signs = np.sign(model.transform(X)[0] * reference.transform(X)[0])
        assert_allclose(model.transform(X) * signs, reference.transform(X), atol=1e-7)

    def test_projection_sign_is_deterministic(self, X_and_y):
        X, y = X_and_y
        mirrored = LDA().fit_transform(-X[::-1, ::-1], y[::-1])[::-1]
        assert_allclose(mirrored, LDA().fit_transform(X, y), atol=1e-7)

    def test_fit_handles_singular_covariance(self):
        X, y = [[0, 1], [0, 3], [1, 2], [1, 4]], list("aabb")
        assert LDA().fit(X, y).predict(X).tolist() == y

    def test_fit_handles_one_row_per_class(self):
        assert LDA().fit([[0], [10]], ["a", "b"]).predict([[4], [6]]).tolist() == ["a", "b"]

    @pytest.mark.parametrize(("count", "message"), [(0, "whole number"), (4, "at most")])
    def test_invalid_n_components_is_rejected(self, X_and_y, count, message):
        with pytest.raises(ValueError, match=message):
            LDA(count).fit(*X_and_y)


@pytest.mark.parametrize("model", [LogisticRegression(np.inf, tol=1e-8), LDA()], ids=str)
@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda X: X + 1.7e9, id="large offset"),
        pytest.param(lambda X: X * [1e6, 1e-9, 1, 1, 1, 1], id="units"),
        pytest.param(lambda X: np.column_stack([X, X[:, 0]]), id="copied column"),
        pytest.param(lambda X: np.column_stack([X, np.full(len(X), 0.1)]), id="constant column"),
    ],
)
def test_probabilities_are_invariant_to_equivalent_features(X_and_y, model, transform):
    X, y = X_and_y
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(transform(X), y).predict_proba(transform(X)), expected, atol=1e-5)


@both_models
def test_a_constant_column_gives_the_priors(model_class):
    model = model_class().fit([[7]] * 4, list("abbb"))
    assert_allclose(model.predict_proba([[7], [1e6]]), [[0.25, 0.75]] * 2, atol=1e-5)


@both_models
def test_a_tie_goes_to_the_first_class(model_class):
    assert model_class().fit([[7]] * 2, ["pear", "fig"]).predict([[7]]).tolist() == ["fig"]


@both_models
def test_far_queries_do_not_overflow(model_class, X_and_y):
    assert_allclose(model_class().fit(*X_and_y).predict_proba(X_and_y[0] * 1e9).max(axis=1), 1)


@both_models
def test_single_class_is_rejected(model_class):
    with pytest.raises(ValueError, match="only one class, 'a'"):
        model_class().fit([[1], [2]], ["a", "a"])


@both_models
def test_peak_memory_is_proportional_to_input_size(model_class):
    X = np.random.default_rng(0).normal(size=(20_000, 30))
    y = np.arange(len(X)) % 3
    assert measure_peak_bytes(lambda: model_class().fit(X, y).predict(X)) < 4 * X.nbytes
