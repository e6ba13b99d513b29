"""Models execute the functions that lessons show: perturbing one changes a model's outputs."""

import ast
import contextlib
import inspect
from functools import partial
from pathlib import Path
from types import FunctionType

import numpy as np
import pytest
from answering import get_code_cells, run_cell
from sklearn.base import clone

from helpers import ensembles, knn, linear, naive_bayes, neural, svm, trees
from helpers.datasets import load

MODELS = {
    "02_knn": [knn.KNNClassifier(), knn.KNNRegressor()],
    "04_svm": [svm.SVMClassifier(max_iter=500), svm.SVMClassifier(kernel="linear", max_iter=500)],
    "05_naive_bayes": [naive_bayes.MultinomialNB(), naive_bayes.GaussianNB()],
    "06_linear_models": [linear.LogisticRegression(), linear.LDA()],
    "07_trees_and_forests": [
        trees.DecisionTree("entropy", max_depth=3),
        ensembles.RandomForest(5, max_depth=3, random_state=0),
        ensembles.BoostedTrees(5),
    ],
    "08_neural_networks": [neural.NeuralNetwork((4,), max_iter=5, random_state=0)],
}
# Shown as a formula or a tool. The lesson must not say that a model runs it.
NOT_IN_A_MODEL = {"finite_differences", "hinge_loss", "posterior"}
MIN_OUTPUT_CHANGE = 0.01  # well above the solvers' tolerances


def find_shown_functions(lesson):
    namespace, functions = {}, []
    for cell in get_code_cells(lesson):
        for node in ast.parse(cell.source).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                run_cell(ast.unparse(node), namespace)
            elif ast.unparse(node).startswith("show_source("):
                functions += [
                    eval(ast.unparse(argument), namespace) for argument in node.value.args
                ]
    return functions


def perturb_floats(value):
    """Return `value` with its floats scaled, and with the same type and shape."""
    if hasattr(value, "_make"):  # a NamedTuple
        return value._make(map(perturb_floats, value))
    if isinstance(value, tuple | list):
        return type(value)(map(perturb_floats, value))
    if np.asarray(value).dtype.kind == "f":
        return value * np.linspace(0.5, 1, np.size(value)).reshape(np.shape(value))
    return value


def call_with_perturbed_result(function, *args, **kwargs):
    """Call `function` so that it returns a valid but different result."""
    match function.__name__:
        case "fit":
            model, X, y = args
            return function(model, X, y[::-1])
        case "grow":
            table, weights, search, _ = args
            return function(table, weights, search, max_depth=1)
        case "loss_and_gradient":  # scaling the gradient would leave the minimum unchanged
            w, b, X, y, *rest = args
            return function(w, b, X, y[::-1], *rest, **kwargs)
        case "backward":  # Adam is invariant to the scale of a gradient
            return [[-gradient for gradient in part] for part in function(*args, **kwargs)]
        case "class_statistics":  # the covariance must stay positive definite
            priors, means, covariance = function(*args, **kwargs)
            return priors, means, 2 * covariance
        case "best_column":
            return np.zeros_like(function(*args, **kwargs))
        case "bootstrap" | "predict":
            return np.flip(function(*args, **kwargs))
        case _:
            return perturb_floats(function(*args, **kwargs))


@contextlib.contextmanager
def patch_function_to_perturb_results(function):
    """Replace the code object of `function`, which also affects every imported alias of it."""
    code, module_globals = function.__code__, function.__globals__
    original = FunctionType(code, module_globals, None, function.__defaults__, function.__closure__)
    original.__kwdefaults__ = function.__kwdefaults__
    module_globals["_perturbed"] = partial(call_with_perturbed_result, original)
    free_variables = ", ".join(code.co_freevars)  # a method that calls super() has one
    source = (
        f"lambda {free_variables}: lambda *args, **kwargs: ([{free_variables}], _perturbed(*args, "
        "**kwargs))[1]"
    )
    function.__code__ = eval(source)(*code.co_freevars).__code__
    try:
        yield
    finally:
        function.__code__ = code
        del module_globals["_perturbed"]


def fit_and_concatenate_predictions(models):
    """Fit a clone of each model, and return all their predictions and scores as one vector."""
    tumors = load("breast_cancer").sample(120, random_state=0)
    X = tumors.iloc[:, :4].to_numpy()
    y = (tumors["diagnosis"] == "benign").to_numpy(dtype=int)
    X = X / X.std(axis=0)
    fitted_models = [clone(model).fit(X, y) for model in models]
    outputs = [
        getattr(model, method)(X)
        for model in fitted_models
        for method in ("predict", "predict_proba", "decision_function")
        if hasattr(model, method)
    ]
    return np.concatenate(outputs, axis=None)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("lesson", MODELS)
def test_perturbing_a_shown_function_changes_model_outputs(lesson, subtests):
    """An exception or a non-finite output fails the test: neither counts as a change."""
    baseline = fit_and_concatenate_predictions(MODELS[lesson])
    np.testing.assert_array_equal(fit_and_concatenate_predictions(MODELS[lesson]), baseline)
    functions = find_shown_functions(lesson)
    assert functions
    for function in functions:
        with subtests.test(function.__qualname__):
            with patch_function_to_perturb_results(inspect.unwrap(function)):
                outputs = fit_and_concatenate_predictions(MODELS[lesson])
            assert np.isfinite(outputs).all()
            if function.__name__ in NOT_IN_A_MODEL:
                np.testing.assert_array_equal(outputs, baseline)
            else:
                assert np.abs(outputs - baseline).max() > MIN_OUTPUT_CHANGE


@pytest.mark.parametrize("lesson", [*MODELS, "03_evaluation_metrics"])
def test_helpers_documentation_lists_every_shown_function(lesson):
    documentation = (Path(__file__).parents[2] / "docs/helpers.md").read_text(encoding="utf-8")
    section = documentation[documentation.index("## What the lessons show") :]
    names = [function.__qualname__ for function in find_shown_functions(lesson)]
    assert not [name for name in names if f"{name}`" not in section]
