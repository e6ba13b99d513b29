"""Tests of the contract that every estimator shares. Estimators are discovered automatically."""

import importlib
import pkgutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import helpers


def find_estimator_classes():
    for module_info in pkgutil.walk_packages(helpers.__path__, "helpers."):
        module = importlib.import_module(module_info.name)
        for name, member in vars(module).items():
            is_defined_here = isinstance(member, type) and member.__module__ == module.__name__
            if not is_defined_here or name.startswith("_"):
                continue
            if issubclass(member, BaseEstimator) and hasattr(member, "score"):
                yield member


@pytest.fixture(
    params=find_estimator_classes(), ids=lambda estimator_class: estimator_class.__name__
)
def model(request):
    model = request.param()
    fast_parameters = {"random_state": 0, "n_estimators": 10}
    return model.set_params(**{k: v for k, v in fast_parameters.items() if k in model.get_params()})


@pytest.fixture
def X_and_y():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(120, size=(40, 3)) // 30 * 30, columns=["age", "size", "count"])
    return X, pd.Series((X["age"] > X["size"]).astype(int))


def predict_scores_or_labels(model, X):
    methods = ("predict_proba", "decision_function", "predict")
    return next(getattr(model, name) for name in methods if hasattr(model, name))(X)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_estimator_passes_scikit_learn_checks(model):
    results = check_estimator(model, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
class TestInput:
    @pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.float32, bool])
    def test_number_types_act_as_float64(self, model, X_and_y, dtype):
        X, y = X_and_y[0].to_numpy().astype(dtype), X_and_y[1]
        expected = predict_scores_or_labels(clone(model).fit(X.astype(float), y), X.astype(float))
        np.testing.assert_allclose(
            predict_scores_or_labels(model.fit(X, y), X), expected, atol=1e-12
        )

    def test_rows_are_matched_by_position_not_index(self, model, X_and_y):
        X, y = X_and_y
        expected = predict_scores_or_labels(clone(model).fit(X, y), X)
        model.fit(X.set_axis(range(40, 0, -1)), y.set_axis(range(100, 140)))
        np.testing.assert_array_equal(predict_scores_or_labels(model, X), expected)

    @pytest.mark.parametrize("names", [["age", "size", "count"], [0, 1, 2]])
    def test_reordered_columns_are_rejected(self, model, X_and_y, names):
        X = X_and_y[0].set_axis(names, axis=1)
        with pytest.raises(ValueError, match="same order|fitted on columns"):
            model.fit(X, X_and_y[1]).predict(X[names[::-1]])

    def test_mutating_training_data_after_fit_has_no_effect(self, model, X_and_y):
        X, y = (
            X_and_y[0].to_numpy(dtype=float, copy=True),
            X_and_y[1].to_numpy(dtype=float, copy=True),
        )
        before = predict_scores_or_labels(model.fit(X, y), X_and_y[0].to_numpy())
        X[:], y[:] = 0, 0
        np.testing.assert_array_equal(
            predict_scores_or_labels(model, X_and_y[0].to_numpy()), before
        )

    @pytest.mark.parametrize("invalid_value", [np.nan, np.inf, "many"])
    def test_invalid_value_error_names_column(self, model, X_and_y, invalid_value):
        X, y = X_and_y
        X_invalid = X.assign(size=[invalid_value, *X["size"][1:]])
        if invalid_value == "many" and model.__sklearn_tags__().input_tags.categorical:
            pytest.skip("text is a category to this model")
        with pytest.raises(ValueError, match="'size'"):
            clone(model).fit(X_invalid, y)
        with pytest.raises(ValueError, match="'size'"):
            model.fit(X, y).predict(X_invalid)

    def test_unfitted_model_and_invalid_training_data_raise(self, model, X_and_y):
        X, y = X_and_y
        with pytest.raises(NotFittedError, match="fit"):
            model.predict(X)
        with pytest.raises(ValueError, match="0 sample"):
            model.fit(X[:0], y[:0])
        with pytest.raises(ValueError, match="40 rows but y has 39"):
            model.fit(X, y[1:])
        with pytest.raises(ValueError, match="NaN"):
            model.fit(X, y.where(y.index > 0))
        if is_classifier(model):
            with pytest.raises(ValueError, match="row 39 is missing"):
                model.fit(X, ["a", "b", "c"] * 13 + [np.nan])
            with pytest.raises(ValueError, match="continuous"):
                model.fit(X, np.linspace(0, 1, 40))
