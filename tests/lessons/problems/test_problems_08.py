import re
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from drawing_problems import draw_problems, is_accepted_at_two_decimals, register_reference_check
from scipy.special import expit, logit
from sklearn.neural_network import MLPClassifier

from helpers import neural


@register_reference_check("score_of_a_small_network")
def assert_score_matches_forward_pass(problems):
    for problem in problems:
        x, weights, biases = problem.given.values()
        hidden = neural.forward([x], weights, biases)[1]
        assert np.count_nonzero(hidden) == 1
        assert problem.right == (hidden @ weights[1] + biases[1]).item()


def test_printed_formulas_evaluate_to_the_answer():
    for problem in draw_problems("score_of_a_small_network"):
        x, lines = problem.given["x"], problem.text.split("\n\n")[1:4]
        namespace = {"x1": x[0], "x2": x[1], "ReLU": lambda z: max(z, 0)}
        for line in lines:
            name, formula = line.translate(str.maketrans("₁₂−", "12-")).split(" = ")
            namespace[name] = eval(re.sub(r"(\d)([xh])", r"\1*\2", formula), namespace)
        assert problem.right == namespace["score"]


@register_reference_check("probability_from_hidden_outputs")
def assert_probability_matches_softmax_and_tolerates_rounding(problems):
    for problem in problems:
        h, W, b, class_index = problem.given.values()
        assert problem.right == pytest.approx(neural.forward([h], [W], [b])[-1][0, class_index])
        exp_scores = np.exp(h @ W + b).round(3)
        assert is_accepted_at_two_decimals(problem, exp_scores[class_index] / exp_scores.sum())


def compute_numerical_gradient_of_w1(x, y, w1, w2, p):
    weight, bias = np.array([w1]), logit(p) - w2 * max(w1 * x, 0)

    def compute_loss():
        probability = expit(w2 * max(weight[0] * x, 0) + bias)
        return -np.log(probability if y else 1 - probability)

    return neural.finite_differences(compute_loss, weight).item()


@register_reference_check("slope_for_a_hidden_weight")
def assert_gradient_matches_finite_differences(problems):
    for problem in problems:
        assert problem.given["w1"] != 0  # ReLU is not differentiable at 0
        assert problem.right == pytest.approx(
            compute_numerical_gradient_of_w1(**problem.given), abs=1e-6
        )
    assert any(problem.right == 0 for problem in problems)


@register_reference_check("step_for_a_hidden_weight")
def assert_step_matches_backpropagation(problems):
    for problem in problems:
        x, w, learning_rate, output_weights, P, true_index = problem.given.values()
        weights = [np.array([[w]]), np.array([output_weights])]
        layers = neural.forward([[x]], weights, [np.zeros(1), np.log(P) - w * x * output_weights])
        assert layers[-1][0] == pytest.approx(P)
        gradients, _ = neural.backward(layers, [true_index], weights)
        assert problem.right == pytest.approx(w - learning_rate * gradients[0].item())


def train_and_describe_outcome(sizes, activation, start):
    """Return a substring of the option that training bears out.

    `start` is the initial value of every weight, or None for random initialization.
    """
    rng = np.random.default_rng(0)
    X = rng.random((20, sizes[0]))
    y = (np.arange(20) < 7).astype(int)
    initial_weights = [
        rng.normal(0, 0.3, shape) if start is None else np.full(shape, float(start))
        for shape in pairwise(sizes)
    ]
    weights = initial_weights
    biases = [np.zeros(size) for size in sizes[1:]]
    for _ in range(10):
        layers = neural.forward(X, weights, biases, activation)
        weight_gradients, bias_gradients = neural.backward(layers, y, weights, activation)
        weights = [
            W - 0.01 * gradient for W, gradient in zip(weights, weight_gradients, strict=True)
        ]
        biases = [b - 0.01 * gradient for b, gradient in zip(biases, bias_gradients, strict=True)]
    if all(map(np.array_equal, weights, initial_weights, strict=False)):
        return "No weight ever changes"
    if np.allclose(layers[1], layers[1][:, :1]):
        return "stay copies"
    log_odds = logit(layers[-1][:, 1])
    design_matrix = np.column_stack([X, np.ones(len(X))])
    is_linear = np.allclose(design_matrix @ np.linalg.lstsq(design_matrix, log_odds)[0], log_odds)
    return "always straight" if is_linear else "can bend"


@register_reference_check("what_a_network_can_learn")
def assert_answer_matches_training_outcome(problems):
    for problem in problems:
        outcome = train_and_describe_outcome(**problem.given)
        assert [option for option in problem.options if outcome in option] == [problem.right]


@register_reference_check("parameters_of_a_network")
def assert_parameter_count_matches_sklearn(problems):
    for problem in problems:
        input_count, *hidden_sizes, output_count = problem.given["sizes"]
        classes = np.arange(output_count)
        model = MLPClassifier(hidden_sizes).partial_fit(
            np.ones((1, input_count)), [0], classes=classes
        )
        assert problem.right == sum(array.size for array in model.coefs_ + model.intercepts_)


class StubbedEpochNetwork(neural.NeuralNetwork):
    """Keeps the real early stopping, but each epoch only sets all weights to its own number."""

    def _train_epoch_and_compute_loss(self, X, y, batches, adam):
        adam.parameters[:] = len(self.loss_curve_) + 1
        return 0


@register_reference_check("epoch_kept_by_early_stopping")
def assert_best_epoch_matches_neural_network(problems):
    for problem in problems:
        validation_losses, patience = problem.given.values()
        assert np.all(
            validation_losses[1:] != np.minimum.accumulate(validation_losses)[:-1]
        )  # no tie for best
        model = StubbedEpochNetwork(2, early_stopping=True, n_iter_no_change=patience - 1)
        with patch.object(neural, "mean_loss", side_effect=validation_losses):
            model.fit(np.eye(4), [0, 0, 1, 1])
        assert problem.right == model.coefs_[0][0, 0]
        assert f"ends after epoch {model.n_iter_}," in problem.working
    global_minimum_share = np.mean(
        [problem.right == problem.given["validation"].argmin() + 1 for problem in problems]
    )
    assert 0.3 < global_minimum_share < 0.7  # the answer must depend on the patience
