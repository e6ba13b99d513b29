import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from helpers.neural import (
    ACTIVATIONS,
    NeuralNetwork,
    _split_train_validation,
    backward,
    finite_differences,
    forward,
    mean_loss,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:450] / 16, y[:450]


def test_forward_and_backward_match_hand_calculation():
    weights = [np.array([[1.0, -1.0], [0.5, 0.0]]), np.array([[1.0, 2.0], [3.0, 4.0]])]
    layers = forward([[1, 2]], weights, [np.zeros(2), np.array([2.0, 0.0])])
    assert [layer.tolist() for layer in layers] == [[[1, 2]], [[2, 0]], [[0.5, 0.5]]]
    weight_gradients, bias_gradients = backward(layers, [1], weights)
    assert [g.tolist() for g in weight_gradients] == [[[-0.5, 0], [-1, 0]], [[1, -1], [0, 0]]]
    assert [g.tolist() for g in bias_gradients] == [[-0.5, 0], [0.5, -0.5]]
    assert layers[-1].tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("sizes", [(3, 2), (3, 4, 2), (3, 5, 4, 3)])
def test_backpropagation_matches_finite_differences(activation, sizes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(7, 3)), rng.integers(sizes[-1], size=7)
    weights = [rng.normal(size=sizes[i : i + 2]) for i in range(len(sizes) - 1)]
    biases = [rng.normal(size=units) for units in sizes[1:]]

    def compute_loss():
        return mean_loss(forward(X, weights, biases, activation)[-1], y)

    gradients = backward(forward(X, weights, biases, activation), y, weights, activation)
    for values, gradient in zip(weights + biases, gradients[0] + gradients[1], strict=True):
        np.testing.assert_allclose(gradient, finite_differences(compute_loss, values), atol=1e-7)


def test_defaults_are_those_of_scikit_learn():
    assert NeuralNetwork().get_params().items() <= MLPClassifier().get_params().items()


@pytest.mark.parametrize(
    "parameters",
    [
        *({"activation": name} for name in ACTIVATIONS),
        *({"hidden_layer_sizes": sizes} for sizes in [(), 7, (9, 8, 7)]),
        {"alpha": 3.0},
        {"batch_size": 32},
        {"learning_rate_init": 0.02, "tol": 0.2, "n_iter_no_change": 2},
    ],
    ids=str,
)
def test_training_follows_scikit_learn_step_for_step(digits, parameters):
    model = NeuralNetwork(max_iter=15, random_state=0, **parameters).fit(*digits)
    reference = MLPClassifier(max_iter=15, random_state=0, **parameters).fit(*digits)
    assert model.n_iter_ == reference.n_iter_
    np.testing.assert_allclose(model.loss_curve_, reference.loss_curve_, atol=1e-9)
    X = digits[0]
    np.testing.assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-9)


def test_moons_require_nonlinear_activation():
    X, y = make_moons(300, noise=0.1, random_state=0)
    y = np.array(["upper", "lower"])[y]
    model = NeuralNetwork(20, learning_rate_init=0.03, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.98
    assert model.set_params(activation="identity").fit(X, y).score(X, y) < 0.9


def test_early_stopping_keeps_the_best_epoch():
    X, y = make_classification(200, flip_y=0.3, random_state=0)
    model = NeuralNetwork(learning_rate_init=0.01, early_stopping=True, tol=0, random_state=0)
    curve = model.fit(X, y).validation_loss_curve_
    best_epoch = int(np.argmin(curve)) + 1
    assert model.n_iter_ == len(curve) == len(model.loss_curve_) == best_epoch + 11
    expected = model.predict_proba(X)
    np.testing.assert_array_equal(
        model.set_params(max_iter=best_epoch).fit(X, y).predict_proba(X), expected
    )


def test_held_out_rows_leave_every_class_in_training():
    y = np.repeat([0, 1, 2], [50, 2, 1])
    training, held_out = _split_train_validation(y, 0.1, np.random.RandomState(0))
    assert np.bincount(y[training]).tolist() == [45, 1, 1]
    assert sorted([*training, *held_out]) == list(range(53))
    with pytest.raises(ValueError, match="early_stopping=False"):
        NeuralNetwork(early_stopping=True).fit([[0], [1]], ["a", "b"])


def test_huge_scores_do_not_overflow():
    layers = forward([[1]], [np.array([[900, 900 + np.log(3)]])], [np.zeros(2)])
    np.testing.assert_allclose(layers[-1], [[0.25, 0.75]])
    model = NeuralNetwork(max_iter=5, random_state=0).fit([[1.7e9], [-1.7e9]], [0, 1])
    assert np.isfinite(model.loss_curve_).all()


def test_reaching_max_iter_warns_and_model_can_be_pickled(digits):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model = NeuralNetwork(max_iter=2).fit(*digits)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(digits[0]), model.predict(digits[0]))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_layer_sizes", (4, 0)),
        ("hidden_layer_sizes", 2.5),
        ("activation", "sigmoid"),
        ("alpha", -1),
        ("batch_size", "all"),
        ("learning_rate_init", 0),
        ("max_iter", 0),
        ("tol", -1),
        ("early_stopping", "no"),
        ("validation_fraction", 1),
        ("n_iter_no_change", 0),
    ],
)
def test_invalid_parameter_error_names_parameter(name, value):
    with pytest.raises(ValueError, match=name):
        NeuralNetwork(**{name: value}).fit([[0], [1]], [0, 1])


def test_memory_does_not_grow_with_rows_times_units():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    tracemalloc.start()
    NeuralNetwork(500, max_iter=1, early_stopping=True).fit(X, X[:, 0] > 0).predict(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10e6  # the whole hidden layer would take 80 MB
