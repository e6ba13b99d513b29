"""A neural network: layers of weighted sums and activations, trained by backpropagation.

A network is two lists with one entry for each layer: `weights`, of shape (inputs, units), and
`biases`, of shape (units,). The last layer has one unit for each class.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, gen_batches

from helpers.inputs.validation import (
    Array,
    Column,
    Table,
    query_data,
    require_choice,
    require_positive,
    require_whole,
    training_data,
)
from helpers.probability import mean_log_loss, softmax
from helpers.solvers.adam import Adam

_CACHE_BLOCK_ELEMENTS = 2**17  # per layer when predicting: fits in the processor's cache


class Activation(NamedTuple):
    """A hidden unit's function, and its derivative written in terms of the unit's *output*."""

    apply: Callable[[Array], Array]
    slope: Callable[[Array], Array]


ACTIVATIONS = {
    "relu": Activation(lambda z: np.maximum(z, 0.0), lambda h: h > 0),
    "tanh": Activation(np.tanh, lambda h: 1 - h * h),
    "logistic": Activation(expit, lambda h: h * (1 - h)),
    "identity": Activation(lambda z: z, np.ones_like),
}


def forward(
    X: Table, weights: Sequence[Array], biases: Sequence[Array], activation: str = "relu"
) -> list[Array]:
    """Every layer's values: the inputs, then each hidden layer, then the probabilities.

    Each has one row for each row of X. A hidden layer is activation(previous @ W + b).

    >>> forward([[3]], [np.array([[1, -1]]), np.eye(2)], [np.zeros(2), np.zeros(2)])[1]
    array([[3., 0.]])
    """
    layers = [np.asarray(X, dtype=float)]
    for W, b in zip(weights, biases, strict=True):
        scores = layers[-1] @ W + b
        is_last = len(layers) == len(weights)
        layers.append(softmax(scores) if is_last else ACTIVATIONS[activation].apply(scores))
    return layers


def backward(
    layers: Sequence[Array], y: Column, weights: Sequence[Array], activation: str = "relu"
) -> tuple[list[Array], list[Array]]:
    """Backpropagation: the mean log loss's gradient for every weight and every bias.

    `layers` comes from `forward`, and y holds each row's class number. A unit's error is the
    derivative of the loss with respect to its score. The results are shaped like the network.

    >>> weights, biases = [np.zeros((1, 2))], [np.zeros(2)]
    >>> backward(forward([[4]], weights, biases), [1], weights)
    ([array([[ 2., -2.]])], [array([ 0.5, -0.5])])
    """
    error = layers[-1].copy()
    error[np.arange(len(y)), y] -= 1  # probability minus truth
    error /= len(y)  # the loss is a mean over the rows
    weight_gradients, bias_gradients = [], []
    for i in reversed(range(len(weights))):
        weight_gradients.append(layers[i].T @ error)  # input times error
        bias_gradients.append(error.sum(axis=0))
        if i > 0:
            error = error @ weights[i].T  # back along the weights
            error *= ACTIVATIONS[activation].slope(layers[i])  # and through the bend
    return weight_gradients[::-1], bias_gradients[::-1]


def mean_loss(probabilities: Array, y: Column) -> float:
    """Log loss: the mean of -log(probability of the true class), for class numbers y.

    >>> round(mean_loss(np.array([[0.5, 0.5]]), [1]), 3)
    0.693
    """
    return mean_log_loss(probabilities[np.arange(len(y)), y])


def finite_differences(loss: Callable[[], float], values: Array, nudge: float = 1e-6) -> Array:
    """The gradient the slow way: nudge each of the values up and down, and watch the loss.

    `loss` must read `values`, an array of floats, which is left as it was found.

    >>> w = np.array([3.0])
    >>> finite_differences(lambda: w[0] ** 2, w).round(6)
    array([6.])
    """
    gradient = np.zeros(values.shape)
    for position, value in np.ndenumerate(values):
        values[position] = value + nudge
        above = loss()
        values[position] = value - nudge
        below = loss()
        values[position] = value
        gradient[position] = (above - below) / (2 * nudge)
    return gradient


class NeuralNetwork(ClassifierMixin, BaseEstimator):
    """A multi-layer perceptron, trained on log loss by Adam, one small batch of rows at a time.

    Names and defaults are those of scikit-learn's `MLPClassifier`. `max_iter` counts epochs
    (passes through the rows), and `alpha` is the penalty on large weights. Training ends once
    the loss has not fallen by `tol` for more than `n_iter_no_change` epochs. Scale the columns.

    Two things differ. Two classes get two softmax outputs, not one sigmoid. And `early_stopping`
    watches the log loss of the held-out `validation_fraction`, not its accuracy, which moves in
    jumps and so ends training on small tables too soon.

    After `fit`: `coefs_` and `intercepts_` are the weights and biases, and `loss_curve_` has each
    epoch's training loss, penalty included. With `early_stopping`, `validation_loss_curve_` has
    the held-out loss, and the weights are those of the epoch where it was lowest.

    >>> corners, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> NeuralNetwork(learning_rate_init=0.05, random_state=0).fit(corners, xor).predict(corners)
    array([0, 1, 1, 0])
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.001,
        max_iter: int = 200,
        random_state: Any = None,
        tol: float = 1e-4,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change

    def fit(self, X: Table, y: Column) -> Self:
        """Train until the monitored loss stops improving, or for `max_iter` epochs."""
        hidden_sizes = np.atleast_1d(np.array(self.hidden_layer_sizes, dtype=object)).tolist()
        self._validate_hyperparameters(hidden_sizes)
        X, self.classes_, y = training_data(self, X, y)
        rng = check_random_state(self.random_state)
        parameters = self._initialize_layers_as_flat_array(
            [X.shape[1], *hidden_sizes, len(self.classes_)], rng
        )
        train_rows, validation_rows = np.arange(len(y)), np.arange(0)
        if self.early_stopping:
            train_rows, validation_rows = _split_train_validation(y, self.validation_fraction, rng)

        batch_size = 200 if self.batch_size == "auto" else int(self.batch_size)
        batches = list(gen_batches(len(train_rows), batch_size))
        adam = Adam(parameters, self.learning_rate_init)
        self.loss_curve_: list[float] = []
        self.validation_loss_curve_: list[float] = []
        monitored_losses = self.validation_loss_curve_ if self.early_stopping else self.loss_curve_
        best_loss, best_parameters = np.inf, parameters
        stalled_epochs = 0
        while len(monitored_losses) < self.max_iter and stalled_epochs <= self.n_iter_no_change:
            train_rows = train_rows[rng.permutation(len(train_rows))]
            batch_rows = [train_rows[batch] for batch in batches]
            self.loss_curve_.append(self._train_epoch_and_compute_loss(X, y, batch_rows, adam))
            if self.early_stopping:
                probabilities = self._predict_proba_in_blocks(X[validation_rows])
                monitored_losses.append(mean_loss(probabilities, y[validation_rows]))
            if monitored_losses[-1] > best_loss - self.tol:
                stalled_epochs += 1
            else:
                stalled_epochs = 0
            if monitored_losses[-1] < best_loss:
                best_loss, best_parameters = monitored_losses[-1], parameters.copy()

        self.n_iter_ = len(monitored_losses)
        if self.early_stopping:
            parameters[:] = best_parameters
        if stalled_epochs <= self.n_iter_no_change:
            warnings.warn(
                f"Training reached max_iter={self.max_iter} epochs before the loss leveled off. "
                "Scale the columns, or raise max_iter or learning_rate_init.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict_proba(self, X: Table) -> Array:
        """Each row's probability for each class, in the order of `classes_`."""
        return self._predict_proba_in_blocks(query_data(self, X))

    def predict(self, X: Table) -> Array:
        """Each row's most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _predict_proba_in_blocks(self, X: Array) -> Array:
        block_size = max(64, _CACHE_BLOCK_ELEMENTS // max(map(len, self.intercepts_)))
        blocks = gen_batches(len(X), block_size)
        network = self.coefs_, self.intercepts_, self.activation
        return np.concatenate([forward(X[block], *network)[-1] for block in blocks])

    def _initialize_layers_as_flat_array(
        self, layer_sizes: list[int], rng: np.random.RandomState
    ) -> Array:
        """Return random parameters as one flat array, of which weights and biases are views."""
        shapes = list(pairwise(layer_sizes))
        lengths = [inputs * units for inputs, units in shapes] + layer_sizes[1:]
        parameters = np.empty(sum(lengths))
        parts = np.split(parameters, np.cumsum(lengths)[:-1])
        self.coefs_ = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        self.intercepts_ = parts[len(shapes) :]
        for W, b in zip(self.coefs_, self.intercepts_, strict=True):
            # Glorot's range keeps the scores about the same size from layer to layer.
            limit = np.sqrt((2 if self.activation == "logistic" else 6) / sum(W.shape))
            W[:] = rng.uniform(-limit, limit, W.shape)
            b[:] = rng.uniform(-limit, limit, b.shape)
        return parameters

    def _train_epoch_and_compute_loss(
        self, X: Array, y: Array, batches: list[Array], adam: Adam
    ) -> float:
        """Take one step for each batch of row indices, and return the rows' mean loss."""
        all_weights = adam.parameters[: sum(W.size for W in self.coefs_)]
        total_loss = 0.0
        for batch in batches:
            y_batch = y[batch]
            layers = forward(X[batch], self.coefs_, self.intercepts_, self.activation)
            total_loss += len(batch) * mean_loss(layers[-1], y_batch)
            total_loss += self.alpha / 2 * float(all_weights @ all_weights)
            weight_gradients, bias_gradients = backward(
                layers, y_batch, self.coefs_, self.activation
            )
            gradient = np.concatenate(weight_gradients + bias_gradients, axis=None)
            gradient[: len(all_weights)] += self.alpha / len(batch) * all_weights
            adam.step(gradient)
        return total_loss / sum(map(len, batches))

    def _validate_hyperparameters(self, hidden_sizes: list[Any]) -> None:
        for units in hidden_sizes:
            require_whole("Each of hidden_layer_sizes", units)
        require_choice("activation", self.activation, tuple(ACTIVATIONS))
        require_positive("alpha", self.alpha, or_zero=True)
        if self.batch_size != "auto":
            require_whole("batch_size", self.batch_size)
        require_positive("learning_rate_init", self.learning_rate_init)
        require_whole("max_iter", self.max_iter)
        require_positive("tol", self.tol, or_zero=True)
        require_choice("early_stopping", self.early_stopping, (True, False))
        require_positive("validation_fraction", self.validation_fraction)
        if self.validation_fraction >= 1:
            raise ValueError("validation_fraction must be below 1, to leave rows for training.")
        require_whole("n_iter_no_change", self.n_iter_no_change)


class _SplitIndices(NamedTuple):
    train: Array
    validation: Array


def _split_train_validation(
    y: Array, validation_fraction: float, rng: np.random.RandomState
) -> _SplitIndices:
    """Return stratified training and validation indices. Each class keeps a training row."""
    is_validation = np.zeros(len(y), dtype=bool)
    for code, count in enumerate(np.bincount(y)):
        n_validation = min(max(1, round(validation_fraction * count)), count - 1)
        is_validation[rng.permutation(np.flatnonzero(y == code))[:n_validation]] = True
    if not is_validation.any():
        raise ValueError(
            "Each class has only 1 sample, so early stopping has no rows to hold out. "
            "Add rows, or pass early_stopping=False."
        )
    return _SplitIndices(np.flatnonzero(~is_validation), np.flatnonzero(is_validation))
