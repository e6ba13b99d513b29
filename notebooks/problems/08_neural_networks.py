"""Problem families on neural networks."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import KEEP, Problem, factor, family, number, numbers, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

SMALL_WEIGHTS = [-3, -2, -1, 1, 2, 3]


def format_product(*values: float) -> str:
    return " × ".join(map(factor, values))


def format_weighted_sum(weights: np.ndarray, inputs: Iterable[str | float], bias: float) -> str:
    """Return "2x₁ − x₂ + 1" if `inputs` are names, or "2 × 3 − 1 × 4 + 1" if they are numbers."""
    terms = []
    for weight, value in zip(weights, inputs, strict=True):
        if not isinstance(value, str):
            terms.append(format_product(abs(weight), value))
        elif abs(weight) == 1:
            terms.append(value)
        else:
            terms.append(f"{abs(weight)}{value}")
    terms.append(number(abs(bias)))

    text = ""
    for coefficient, term in zip([*weights, bias], terms, strict=True):
        if coefficient < 0:
            text += f" − {term}" if text else f"−{term}"
        elif coefficient > 0:
            text += f" + {term}" if text else term
    return text


@family("A forward pass", minutes=2)
def score_of_a_small_network(rng: np.random.Generator) -> Problem | None:
    x = rng.integers(1, 5, size=2)
    W = rng.choice(SMALL_WEIGHTS, size=(2, 2))
    b = rng.choice(SMALL_WEIGHTS, size=2)
    output_weights = rng.choice(SMALL_WEIGHTS, size=2)
    output_bias = rng.choice(SMALL_WEIGHTS)
    z = x @ W + b
    if z.prod() >= 0:  # exactly one unit must be active, so that ReLU matters
        return None
    h = np.maximum(z, 0)
    score = int(h @ output_weights + output_bias)
    score_without_biases = np.maximum(x @ W, 0) @ output_weights
    units = [("h₁", W[:, 0], b[0]), ("h₂", W[:, 1], b[1])]
    absolute_value_message = (
        "That is the score if ReLU makes a negative number positive. It does not."
    )
    return Problem(
        "A network has two inputs, two hidden units and one output.\n\n"
        + "".join(
            f"{name} = ReLU({format_weighted_sum(weights, ['x₁', 'x₂'], bias)})\n\n"
            for name, weights, bias in units
        )
        + f"score = {format_weighted_sum(output_weights, ['h₁', 'h₂'], output_bias)}\n\n"
        f"What is the score when x₁ = {x[0]} and x₂ = {x[1]}?",
        score,
        mistakes=[
            Mistake(
                "no ReLU", "That is the score with ReLU left out.", z @ output_weights + output_bias
            ),
            Mistake(
                "absolute value", absolute_value_message, np.abs(z) @ output_weights + output_bias
            ),
            Mistake(
                "no biases", "That is the score with every bias left out.", score_without_biases
            ),
        ],
        working="ReLU keeps a positive number, and replaces a negative one by 0.\n\n"
        + "".join(
            f"{name} = ReLU({format_weighted_sum(weights, x, bias)}) = ReLU({number(z[i])}) = "
            f"{h[i]}\n\n"
            for i, (name, weights, bias) in enumerate(units)
        )
        + f"score = {format_weighted_sum(output_weights, h, output_bias)} = {number(score)}",
        given={
            "x": x,
            "weights": [W, output_weights[:, None]],
            "biases": [b, np.array([output_bias])],
        },
    )


@family("The output layer", minutes=4)
def probability_from_hidden_outputs(rng: np.random.Generator) -> Problem | None:
    h = rng.integers(1, 4, size=2)
    class_index = rng.integers(3)
    W = rng.choice([-2, -1, 1, 2], size=(2, 3))
    b = rng.integers(-2, 3, size=3)
    scores, classes = h @ W + b, ["cat", "dog", "fox"]
    exp_scores, exp_without_biases = np.exp(scores), np.exp(h @ W)
    probability = float(exp_scores[class_index] / exp_scores.sum())
    rounded_exp = exp_scores.round(3)
    if np.abs(scores).max() > 3 or scores.sum() <= 0 or not 0.08 < probability < 0.92:
        return None
    if number(rounded_exp[class_index] / rounded_exp.sum()) != number(probability):
        return None
    share_message = (
        "That is the score divided by the sum of the scores. Softmax takes powers of e first."
    )
    sigmoid_message = "That is the sigmoid of one score. Softmax compares all three."
    no_biases_message = "That is the probability with the biases left out."
    score_formulas = [
        f"{format_weighted_sum(W[:, k], h, b[k])} = {number(scores[k])}" for k in range(3)
    ]
    return Problem(
        f"For one image, a network's last hidden layer gives h₁ = {h[0]} and h₂ = {h[1]}. "
        "The output layer has one unit for each class, followed by softmax."
        + table(["class", "weight of h₁", "weight of h₂", "bias"], zip(classes, *W, b, strict=True))
        + f"What probability does the network give to {classes[class_index]}? "
        f"{KEEP}",
        probability,
        mistakes=[
            Mistake("share of the scores", share_message, scores[class_index] / scores.sum()),
            Mistake(
                "sigmoid", sigmoid_message, exp_scores[class_index] / (1 + exp_scores[class_index])
            ),
            Mistake(
                "no biases",
                no_biases_message,
                exp_without_biases[class_index] / exp_without_biases.sum(),
            ),
        ],
        working="Find each class's score, and raise e to that power."
        + table(
            ["class", "score", "e to the score"],
            zip(classes, score_formulas, rounded_exp, strict=True),
        )
        + f"The powers add up to {number(rounded_exp.sum())}, so {classes[class_index]} gets "
        f"{number(rounded_exp[class_index])} / {number(rounded_exp.sum())} = "
        f"{number(probability)}.",
        within=0.01,
        given={"h": h, "W": W, "b": b, "asked": class_index},
    )


@family("A slope", minutes=3)
def slope_for_a_hidden_weight(rng: np.random.Generator) -> Problem:
    x = rng.integers(2, 6)
    y = rng.integers(2)
    w1 = rng.choice([-0.5, 0.5, 1, 1.5, 2, 2.5, 3, 4])
    w2 = rng.choice([-3, -2, 2, 3])
    p = rng.choice([1, 2, 3, 4, 6, 7, 8, 9]) / 10
    z, residual = w1 * x, p - y
    is_active = z > 0
    relu_derivative = 1 if is_active else 0
    gradient = float(residual * w2 * x) if is_active else 0.0
    if is_active:
        mistakes = [
            Mistake("sign", "The sign is wrong. The slope for the score is p − y.", -gradient),
            Mistake("the unit's error", "That is the slope for z, one link short.", residual * w2),
            Mistake("the other weight", "That is the slope for w₂.", residual * z),
            Mistake(
                "skips w₂", "That is (p − y) × x, with no link from h to the score.", residual * x
            ),
        ]
    else:
        mistakes = [
            Mistake(
                "no ReLU", "That is the slope if ReLU passed z on unchanged.", residual * w2 * x
            ),
            Mistake("stops at h", "That is the slope for h, two links short.", residual * w2),
        ]
    chain_rule_rows = [
        ["score", "loss", f"p − y = {number(p)} − {y} = {number(residual)}"],
        ["h", "score", f"w₂ = {number(w2)}"],
        ["z", "h", f"{relu_derivative}, because z is {'positive' if is_active else 'negative'}"],
        ["w₁", "z", f"x = {x}"],
    ]
    return Problem(
        "A network computes z = w₁x, then h = ReLU(z), then score = w₂h + b, then "
        f"p = sigmoid(score). Its weights are w₁ = {number(w1)} and w₂ = {number(w2)}. For a row "
        f"with x = {x} and true label y = {y}, it gives p = {number(p)} as the probability of "
        "label 1. What is the slope of this row's log loss (natural logarithm) for w₁?",
        gradient,
        mistakes=mistakes,
        working=f"Going forward, z = {format_product(w1, x)} = {number(z)}. Now go backward."
        + table(["when this rises", "this moves", "at the rate"], chain_rule_rows)
        + f"Along a chain, slopes multiply: {format_product(residual, w2, relu_derivative, x)} = "
        f"{number(gradient)}.",
        given={"x": x, "y": y, "w1": w1, "w2": w2, "p": p},
    )


@family("One step of training", minutes=4)
def step_for_a_hidden_weight(rng: np.random.Generator) -> Problem:
    x = rng.integers(2, 5)
    w = rng.choice([0.5, 1, 1.5, 2])
    learning_rate = rng.choice([0.1, 0.2, 0.5])
    output_weights = rng.choice(SMALL_WEIGHTS, size=3, replace=False)
    true_index = rng.integers(3)
    P = (1 + rng.multinomial(7, rng.dirichlet([2, 2, 2]))) / 10  # positive tenths that sum to 1
    Y = np.eye(3)[true_index]
    output_deltas, classes = P - Y, ["cat", "dog", "fox"]
    hidden_delta = output_deltas @ output_weights
    gradient = x * hidden_delta
    new_w = float(w - learning_rate * gradient)
    delta_formulas = [
        f"{name}: {number(p)} − {number(y)} = {number(p - y)}"
        for name, p, y in zip(classes, P, Y, strict=True)
    ]
    no_input_message = (
        "That is a step by the unit's error alone. A weight's slope also has its input."
    )
    return Problem(
        f"A hidden unit computes h = ReLU(wx), with w = {number(w)}. It feeds the three units of "
        f"a softmax output layer. One row has x = {x}, and its true class is {classes[true_index]}."
        + table(["class", *classes], [["weight from h", *output_weights], ["probability", *P]])
        + "We take one step of plain gradient descent on this row's log loss (natural logarithm), "
        f"with a learning rate of {learning_rate} and no penalty. What is the new w?",
        new_w,
        mistakes=[
            Mistake(
                "uphill",
                "That is a step uphill, which raises the loss.",
                w + learning_rate * gradient,
            ),
            Mistake("no learning rate", "That is a step with a learning rate of 1.", w - gradient),
            Mistake("no input", no_input_message, w - learning_rate * hidden_delta),
            Mistake("the slope", "That is the slope for w. Now take the step.", gradient),
        ],
        working="An output's error is its probability minus the truth, which is 1 or 0.\n\n"
        + "; ".join(delta_formulas)
        + "\n\nThe hidden unit collects each error, times the weight that joins them.\n\n"
        + " + ".join(
            format_product(*pair) for pair in zip(output_deltas, output_weights, strict=True)
        )
        + f" = {number(hidden_delta)}\n\n"
        f"Since wx = {number(w * x)} is positive, ReLU's slope is 1, and this is the unit's "
        f"error. The slope for w is its input times that error: {format_product(x, hidden_delta)} "
        f"= {number(gradient)}.\n\n"
        f"The new w is {number(w)} − {format_product(learning_rate, gradient)} = {number(new_w)}.",
        given={
            "x": x,
            "w": w,
            "rate": learning_rate,
            "outgoing": output_weights,
            "P": P,
            "truth": true_index,
        },
    )


@family("What will it learn?", minutes=2)
def what_a_network_can_learn(rng: np.random.Generator) -> Problem:
    input_count = rng.integers(2, 10)
    unit_count = 4 * rng.integers(2, 9)
    constant_weight = rng.choice([0.1, 0.5, 1])
    frozen = "No weight ever changes, though a bias may."
    symmetric = "Weights change, but the hidden units stay copies of one another."
    linear = "The hidden units differ, but the boundary is always straight."
    nonlinear = "The hidden units differ, and the boundary can bend."
    asymmetry_message = "Units that start with different weights are not copies."
    gradient_message = "The hidden outputs are not all 0 here, so the output weights have slopes."
    symmetry_message = "Nothing here can make one hidden unit differ from another."
    # For each outcome: the activation, the initial weight (None for random), the reason, and the
    # feedback for each other option.
    cases = {
        frozen: (
            "relu",
            0,
            "Every hidden output is 0, so the output weights have inputs of 0. The errors go back "
            "through weights of 0, so the hidden errors are 0. Every weight's slope stays 0.",
            {
                symmetric: "Here each weight has an input or an error of 0.",
                linear: symmetry_message,
                nonlinear: symmetry_message,
            },
        ),
        symmetric: (
            "relu",
            constant_weight,
            "The hidden outputs are positive, so the weights can move. But identical units get "
            "identical slopes, so they are still identical after every step.",
            {frozen: gradient_message, linear: symmetry_message, nonlinear: symmetry_message},
        ),
        linear: (
            "identity",
            None,
            "The random start makes the units differ. But with no activation function, a weighted "
            "sum of weighted sums is just another weighted sum, so the boundary is straight.",
            {
                frozen: gradient_message,
                symmetric: asymmetry_message,
                nonlinear: "It takes an activation to bend a boundary.",
            },
        ),
        nonlinear: (
            "relu",
            None,
            "The random start makes the units differ, and each ReLU unit can add a crease to the "
            "boundary. This is how a network should be set up.",
            {
                frozen: gradient_message,
                symmetric: asymmetry_message,
                linear: "A ReLU unit can put a crease in it.",
            },
        ),
    }
    mistake_names = {frozen: "frozen", symmetric: "copies", linear: "straight", nonlinear: "bends"}
    answer = list(cases)[rng.integers(4)]
    activation, initial_weight, reason, rebuttals = cases[answer]
    return Problem(
        f"A network has {input_count} inputs with positive values, one hidden layer of "
        f"{unit_count} units, and a softmax output for two classes. Each hidden unit "
        + ("applies ReLU to its score. " if activation == "relu" else "passes its score on as is. ")
        + "Every bias starts at 0, and every weight in both layers starts at "
        + (
            "its own small random value. "
            if initial_weight is None
            else f"{number(initial_weight)}. "
        )
        + "What should you expect when it is trained by gradient descent?",
        answer,
        mistakes=[
            Mistake(mistake_names[option], message, option) for option, message in rebuttals.items()
        ],
        working=reason,
        options=list(cases),
        given={
            "sizes": [input_count, unit_count, 2],
            "activation": activation,
            "start": initial_weight,
        },
    )


@family("The size of a network", minutes=2)
def parameters_of_a_network(rng: np.random.Generator) -> Problem:
    layer_sizes = rng.integers([2, 3, 3, 3], [11, 11, 9, 6]).tolist()
    weight_shapes = list(pairwise(layer_sizes))
    weight_count = sum(fan_in * fan_out for fan_in, fan_out in weight_shapes)
    bias_count = sum(layer_sizes[1:])
    parameter_count = weight_count + bias_count
    rows = [
        [name, f"{fan_in} × {fan_out} = {fan_in * fan_out}", fan_out]
        for name, (fan_in, fan_out) in zip(
            ["first hidden", "second hidden", "output"], weight_shapes, strict=True
        )
    ]
    return Problem(
        "A network has {} inputs, a hidden layer of {} units, a second hidden layer of {} units, "
        "and {} output units. Each unit reads everything in the layer before it. How many "
        "parameters (weights and biases) does the network have?".format(*layer_sizes),
        parameter_count,
        mistakes=[
            Mistake(
                "no biases", "That is the number of weights, without the biases.", weight_count
            ),
            Mistake(
                "a bias per layer", "That is the count with one bias per layer.", weight_count + 3
            ),
            Mistake(
                "input biases",
                "That is the count if inputs had biases.",
                parameter_count + layer_sizes[0],
            ),
            Mistake(
                "no output biases",
                "That is short by one per output unit.",
                parameter_count - layer_sizes[3],
            ),
        ],
        working="Each unit has one weight for each value that it reads, and one bias."
        + table(["layer", "weights", "biases"], rows)
        + f"That makes {weight_count} weights and {bias_count} biases: {parameter_count} "
        "parameters.",
        given={"sizes": layer_sizes},
    )


def plot_loss_curves(train_losses: np.ndarray, validation_losses: np.ndarray) -> "Picture":
    from helpers.plots.picture import create_figure, finish
    from helpers.plots.style import NEAR_BLACK, RED

    figure, ax = create_figure(size=(5.5, 3.2))
    epochs = np.arange(len(train_losses)) + 1
    ax.plot(epochs, train_losses, "-o", color=NEAR_BLACK, markersize=4, label="training")
    ax.plot(epochs, validation_losses, "--^", color=RED, markersize=7, label="validation")
    ax.set(xlabel="epoch", ylabel="log loss", xticks=epochs, ylim=(0, 1.25))
    ax.set_yticks(np.arange(0, 13, 2) / 10)
    ax.set_yticks(np.arange(13) / 10, minor=True)
    ax.grid(which="both")
    figure.legend(loc="outside upper center", ncols=2)
    description = (
        f"Log loss after epochs 1 to {len(epochs)}. Training: {numbers(train_losses)}. "
        f"Validation: {numbers(validation_losses)}."
    )
    return finish(figure, description, train_losses, validation_losses)


@family("Knowing when to stop", minutes=2)
def epoch_kept_by_early_stopping(rng: np.random.Generator) -> Problem:
    epochs = np.arange(1, 13)
    best_epoch = int(rng.integers(3, 8))
    patience = int(rng.integers(2, 4))
    stop_epoch = best_epoch + patience
    spike_epoch = rng.integers(2, best_epoch)
    best_loss_tenths = rng.integers(4, 6)
    # The loss falls until best_epoch, except at spike_epoch, and then rises with noise.
    increases = (epochs - best_epoch) // 3 + rng.integers(1, 3, size=12)
    loss_tenths = best_loss_tenths + np.where(epochs <= best_epoch, best_epoch - epochs, increases)
    loss_tenths[spike_epoch - 1] += 2
    no_patience_message = (
        "The validation loss rises after that epoch, but a new best comes in time."
    )
    mistakes = [
        Mistake(
            "last epoch run", "That is where training stops. Earlier weights are kept.", stop_epoch
        ),
        Mistake("no patience", no_patience_message, spike_epoch - 1),
        Mistake("training loss", "That epoch is best only by the training loss.", 12),
    ]
    late_epoch = stop_epoch + rng.integers(1, 3)
    late_note = ""
    if late_epoch < 12 and rng.random() < 0.6:
        loss_tenths[late_epoch - 1] = best_loss_tenths - 1
        late_note = f" It never reaches the lower loss at epoch {late_epoch}."
        mistakes.append(Mistake("never reached", "Training ends before that epoch.", late_epoch))
    validation_losses = loss_tenths / 10
    train_losses = ((validation_losses[0] - 0.1) * rng.uniform(0.72, 0.78) ** (epochs - 1)).round(2)
    earlier_best_epochs = ", ".join(
        str(epoch) for epoch in range(1, best_epoch) if epoch != spike_epoch
    )
    return Problem(
        "The figure shows a network's loss over 12 epochs. Suppose that the same run had used "
        f"early stopping, ending as soon as {patience} epochs in a row brought no new best. "
        "Which epoch's weights would it have kept?",
        best_epoch,
        mistakes=mistakes,
        working="Early stopping watches the validation loss. It reaches a new best at epochs "
        f"{earlier_best_epochs} and {best_epoch}. The next {patience} epochs do not beat "
        f"{number(best_loss_tenths / 10)}, so training ends after epoch {stop_epoch}, and keeps "
        f"the weights from epoch {best_epoch}.{late_note}",
        figure=lambda: plot_loss_curves(train_losses, validation_losses),
        given={"validation": validation_losses, "patience": patience},
    )
