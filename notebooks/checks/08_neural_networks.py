"""Exercises for lesson 8, neural networks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from helpers.datasets import load
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, TryOut, Value
from helpers.neural import NeuralNetwork, forward
from helpers.probability import softmax


def _draw_named_arrays(rng: np.random.Generator, **shapes: Any) -> dict[str, Any]:
    """Draw small multiples of 0.5, so that many pre-activations are exactly 0."""
    return {name: rng.integers(-4, 5, shape) / 2 for name, shape in shapes.items()}


def _draw_array_dimensions(rng: np.random.Generator, size: int, dimension_count: int) -> np.ndarray:
    return rng.integers(1, 3 + size // 4, dimension_count)


def _apply_relu(z: np.ndarray) -> np.ndarray:
    return np.maximum(z, 0)


one_row = Value(
    "one_row",
    right=[0.75, 0.0, 0.5],
    mistakes=[
        Mistake(
            "no ReLU",
            "That is the second unit's score, which is negative. What does ReLU make of it?",
            [0.75, -0.25, 1.5],
        ),
        Mistake(
            "absolute value",
            "ReLU doesn't flip the sign of a negative score. It replaces the score by 0.",
            [0.75, 0.25, -0.5],
        ),
        Mistake(
            "no output bias",
            "Both hidden units are right. The output has a bias of its own, too.",
            [0.75, 0, 1.5],
        ),
        Mistake(
            "no hidden bias",
            "The two hidden units are not the same: the second has a bias of -1.",
            [0.75, 0.75, -2.5],
        ),
    ],
    hints=["Start with x1 + x2. The second unit subtracts 1 from that, and then applies ReLU."],
)


def _generate_relu_layer_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_rows, n_inputs, n_units = _draw_array_dimensions(rng, size, 3)
    return _draw_named_arrays(rng, X=(n_rows, n_inputs), W=(n_inputs, n_units), b=n_units)


relu_layer = Function(
    "relu_layer",
    right=lambda X, W, b: _apply_relu(X @ W + b),
    inputs=_generate_relu_layer_case,
    mistakes=[
        Mistake(
            "no ReLU",
            "These are the scores. ReLU still has to replace the negative ones by 0.",
            lambda X, W, b: X @ W + b,
        ),
        Mistake(
            "bias after ReLU",
            "The bias comes after ReLU here. It is part of the score, so add it before.",
            lambda X, W, b: _apply_relu(X @ W) + b,
        ),
        Mistake("no bias", "The biases `b` are never added.", lambda X, W, b: _apply_relu(X @ W)),
        Mistake(
            "largest score",
            "This is each unit's largest score, as from `np.max`. `np.maximum` is the one that "
            "compares each entry with 0.",
            lambda X, W, b: np.max(X @ W + b, 0),
        ),
        Mistake(
            "absolute value",
            "Negative scores turn positive here. ReLU replaces them by 0.",
            lambda X, W, b: np.abs(X @ W + b),
        ),
        Mistake(
            "on or off",
            "This only says which scores are above 0. ReLU passes those scores on.",
            lambda X, W, b: X @ W + b > 0,
        ),
        Mistake(
            "ReLU on the inputs",
            "This bends the inputs. ReLU applies to the scores.",
            lambda X, W, b: _apply_relu(X) @ W + b,
        ),
        Mistake(
            "entry by entry",
            "This multiplies `X` and `W` entry by entry. Dot products need `@`.",
            lambda X, W, b: _apply_relu(X * W + b),
        ),
        Mistake(
            "turned over",
            "This has one row for each unit. It needs one for each row of `X`.",
            lambda X, W, b: _apply_relu(X @ W + b).T,
        ),
    ],
    hints=["First compute all the scores, with `@` and `+`. Then apply ReLU to the result."],
)

without_relu = Value(
    "without_relu",
    right=3,
    mistakes=[
        Mistake(
            "more units suffice",
            "Put the formulas for h1 and h2, without ReLU, into the score and simplify. "
            "What shape of boundary is left?",
            4,
        ),
        Mistake(
            "a coin toss",
            "The boundary is indeed a line. But the best line does better than chance: "
            "try cutting off one corner.",
            2,
        ),
        Mistake(
            "worse than a guess",
            "Even always answering 'on' gets two right. Can a line do better?",
            AnyOf(0, 1),
        ),
    ],
    hints=["A weighted sum of weighted sums is a weighted sum. Sketch lines on the left panel."],
)


def _generate_forward_pass_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_rows, n_inputs, n_units, n_classes = _draw_array_dimensions(rng, size, 4)
    n_classes = max(n_classes, 2)
    return _draw_named_arrays(
        rng,
        X=(n_rows, n_inputs),
        W1=(n_inputs, n_units),
        b1=n_units,
        W2=(n_units, n_classes),
        b2=n_classes,
    )


def _compute_logits(
    X: np.ndarray, W1: np.ndarray, b1: int | np.ndarray, W2: np.ndarray, b2: int | np.ndarray
) -> np.ndarray:
    return _apply_relu(X @ W1 + b1) @ W2 + b2


def _apply_softmax_along_axis(scores: np.ndarray, axis: int | None) -> np.ndarray:
    return np.exp(scores) / np.exp(scores).sum(axis=axis, keepdims=True)


forward_pass = Function(
    "forward_pass",
    right=lambda X, W1, b1, W2, b2: forward(X, [W1, W2], [b1, b2])[-1],
    may_use=["helpers.probability.softmax"],
    inputs=_generate_forward_pass_case,
    mistakes=[
        Mistake(
            "no softmax",
            "These are the last layer's scores. Turn them into probabilities.",
            _compute_logits,
        ),
        Mistake(
            "no ReLU",
            "The hidden layer has no bend, so this network is linear. Apply ReLU to its scores.",
            lambda X, W1, b1, W2, b2: softmax((X @ W1 + b1) @ W2 + b2),
        ),
        Mistake(
            "ReLU on the output",
            "The last layer's negative scores become 0 here. They go into softmax as they are.",
            lambda *case: softmax(_apply_relu(_compute_logits(*case))),
        ),
        Mistake(
            "softmax over the table",
            "The whole table adds up to 1 here. Each row must, on its own.",
            lambda *case: _apply_softmax_along_axis(_compute_logits(*case), None),
        ),
        Mistake(
            "softmax down the columns",
            "Each column adds up to 1 here. It is each row that must.",
            lambda *case: _apply_softmax_along_axis(_compute_logits(*case), 0),
        ),
        Mistake(
            "no output bias",
            "These are the probabilities without `b2`. It is part of the last layer's scores.",
            lambda X, W1, b1, W2, b2: softmax(_compute_logits(X, W1, b1, W2, 0)),
        ),
        Mistake(
            "no hidden bias",
            "These are the probabilities without `b1`. It is part of the hidden layer's scores.",
            lambda X, W1, b1, W2, b2: softmax(_compute_logits(X, W1, 0, W2, b2)),
        ),
        Mistake(
            "bias after ReLU",
            "`b1` comes after ReLU here. It is part of the score, so add it before.",
            lambda X, W1, b1, W2, b2: softmax((_apply_relu(X @ W1) + b1) @ W2 + b2),
        ),
        Mistake(
            "skips the hidden layer",
            "The last layer reads `X` here. It should read the hidden layer's outputs.",
            lambda X, W1, b1, W2, b2: softmax(X @ W2 + b2),
        ),
        Mistake(
            "predicts a class",
            "This gives each row's most probable class. Return all the probabilities.",
            lambda *case: [
                AnyOf(*np.flatnonzero(row == row.max())) for row in _compute_logits(*case)
            ],
        ),
    ],
    hints=["H is the layer that you wrote in exercise 2. The second layer reads H, not X."],
)

two_slopes = Value(
    "two_slopes",
    right=[1.0, -4.0],
    mistakes=[
        Mistake(
            "signs flipped",
            "Both signs are flipped. The output's error is p - y, and this time y is 0.",
            [-1, 4],
        ),
        Mistake(
            "skips w2",
            "The first is right. On its way back to the hidden unit, the error passes through w2.",
            [1, 2],
        ),
        Mistake(
            "errors, not slopes",
            "These are the two units' errors. Multiply each by the input that its weight reads.",
            [0.5, -1],
        ),
        Mistake(
            "multiplies by h",
            "The first is right. Going back through ReLU multiplies by its slope, not its output.",
            [1, -8],
        ),
        Mistake("order", "Both are right, but swapped: the slope for w2 comes first.", [-4, 1]),
        Mistake(
            "no input",
            "The first is right. The second is the hidden unit's error: multiply it by its input.",
            [1, -1],
        ),
    ],
    hints=[
        "Go forward first: h is 2, and the final score is 0.",
        "The output's error is p - y. The hidden unit's error is that, times w2, times 1.",
    ],
)


def _generate_pass_back_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    n_rows, n_units, n_next_units = _draw_array_dimensions(rng, size, 3)
    case = _draw_named_arrays(
        rng, error=(n_rows, n_next_units), W=(n_units, n_next_units), H=(n_rows, n_units)
    )
    return case | {"H": _apply_relu(case["H"] + 0.5)}


pass_back = Function(
    "pass_back",
    right=lambda error, W, H: (error @ W.T) * (H > 0),
    inputs=_generate_pass_back_case,
    mistakes=[
        Mistake(
            "no slope",
            "Errors are reaching units whose output was 0. ReLU's slope there is 0: "
            "it is 1 only where `H` is above 0.",
            lambda error, W, H: error @ W.T,
        ),
        Mistake(
            "multiplies by H",
            "These errors are multiplied by the outputs. ReLU's slope is only ever 1 or 0.",
            lambda error, W, H: (error @ W.T) * H,
        ),
        Mistake(
            "ReLU on the errors",
            "This lets the positive errors through. It is `H` that decides which ones pass.",
            lambda error, W, H: _apply_relu(error @ W.T),
        ),
        Mistake(
            "no parentheses",
            "This only says where the result is above 0. Python works out `>` after `*`, unless "
            "the comparison is in parentheses.",
            lambda error, W, H: error @ W.T * H > 0,
        ),
        Mistake(
            "no transpose",
            "This uses `W` as it leads forward. To go backward, swap its rows and columns.",
            lambda error, W, H: (error @ W) * (H > 0),
        ),
        Mistake(
            "negative errors lost",
            "Negative errors become 0 here. At an active unit, they pass like any other.",
            lambda error, W, H: _apply_relu(error @ W.T) * (H > 0),
        ),
        Mistake(
            "wrong units",
            "Only the units whose output was 0 get errors here. It should be the others.",
            lambda error, W, H: (error @ W.T) * (H == 0),
        ),
        Mistake(
            "no weights",
            "The errors skip `W` here. They must come back along the weights first.",
            lambda error, W, H: error * (H > 0),
        ),
        Mistake(
            "weight slopes",
            "These are the slopes for `W`. The question asks for the ReLU layer's errors.",
            lambda error, W, H: H.T @ error,
        ),
    ],
    hints=["`H > 0` is ReLU's slope for every row and unit. Multiply by it with `*`, not `@`."],
)

zero_start = Value(
    "zero_start",
    right="neither",
    options=["hidden", "output", "both", "neither"],
    mistakes=[
        Mistake(
            "like logistic regression",
            "A weight's slope is its input times its unit's error. Work out both for each layer.",
            "both",
        ),
        Mistake(
            "output weights learn",
            "The output units do have errors. But what inputs do their weights read?",
            "output",
        ),
        Mistake(
            "hidden weights learn",
            "Their inputs aren't all 0. But their errors come back through the output weights.",
            "hidden",
        ),
    ],
    hints=["What is every hidden output? And what is `error @ W.T` when `W` is all zeros?"],
)


def _load_center_and_bottom_ink_of_three_digits() -> tuple[pd.DataFrame, pd.Series]:
    digits = load("digits")
    train, _ = train_test_split(digits, stratify=digits["digit"], random_state=0)
    train = train[train["digit"].isin([0, 1, 7])]
    images = train.drop(columns="digit").to_numpy().reshape(-1, 8, 8) / 16
    regions = {"ink in the center": images[:, 3:5, 3:5], "ink at the bottom": images[:, 6:]}
    ink = pd.DataFrame(
        {name: region.mean(axis=(1, 2)) for name, region in regions.items()}, train.index
    )
    return ink, "digit " + train["digit"].astype(str)


def _make_digit_predictor(
    learner_function: Callable[..., Any], X: np.ndarray, y: np.ndarray
) -> Callable[..., Any]:
    classes = np.unique(y)
    Y = (y[:, None] == classes).astype(float)

    def predict(rows: np.ndarray) -> list[str] | np.ndarray:
        rng = np.random.default_rng(0)
        W1, W2 = rng.normal(0, 0.5, (2, 8)), rng.normal(0, 0.5, (8, len(classes)))
        P = np.asarray(learner_function(X, Y, rows, W1, W2, 0.5, 300))
        return classes[P.argmax(axis=1)] if P.shape == (len(rows), len(classes)) else []

    return predict


def _generate_neural_network_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Reject a hidden pre-activation near 0, where rounding decides ReLU's derivative."""
    n_rows, n_inputs, n_units, n_classes = rng.integers(2, 4 + size // 5, 4)
    case = {
        "X": rng.integers(-4, 5, (n_rows, n_inputs)) / 2,
        "Y": np.eye(n_classes)[rng.integers(n_classes, size=n_rows)],
        "queries": rng.integers(-4, 5, (rng.integers(1, 4), n_inputs)) / 2,
        "W1": rng.uniform(-1, 1, (n_inputs, n_units)).round(2),
        "W2": rng.uniform(-1, 1, (n_units, n_classes)).round(2),
        "rate": float(rng.choice([0.2, 0.5, 0.8])),
        "steps": int(rng.integers(1, 3 + size // 4)),
    }
    for steps in range(case["steps"]):
        W1, b1, _, _ = _train_weights_and_biases(
            case["X"], case["Y"], case["W1"], case["W2"], case["rate"], steps
        )
        if np.abs(case["X"] @ W1 + b1).min() < 1e-3:
            return None
    return case


def _train_weights_and_biases(
    X: np.ndarray,
    Y: np.ndarray,
    W1: np.ndarray,
    W2: np.ndarray,
    rate: float,
    steps: int,
    mistake_name: str | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return W1, b1, W2 and b2 after gradient descent that makes the named mistake, if any."""
    b1, b2 = np.zeros(W1.shape[1]), np.zeros(W2.shape[1])
    if mistake_name == "one step":
        steps = 1
    for _ in range(steps):
        H = _apply_relu(X @ W1 + b1)
        output_delta = softmax(H @ W2 + b2) - Y
        if mistake_name != "sum":
            output_delta = output_delta / len(X)
        if mistake_name == "uphill":
            output_delta = -output_delta
        new_W2 = W2 - rate * H.T @ output_delta
        backward_weights = new_W2 if mistake_name == "output moves first" else W2
        hidden_delta = output_delta @ backward_weights.T
        if mistake_name != "no slope":
            hidden_delta = hidden_delta * (H > 0)
        if mistake_name == "hidden layer stays":
            hidden_delta = np.zeros_like(hidden_delta)
        W1 = W1 - rate * X.T @ hidden_delta
        W2 = new_W2
        if mistake_name != "biases stay":
            b1 = b1 - rate * hidden_delta.sum(axis=0)
            b2 = b2 - rate * output_delta.sum(axis=0)
    return W1, b1, W2, b2


def _make_fit_and_predict_probabilities_function(
    mistake_name: str | None = None,
) -> Callable[..., Any]:
    def fit_and_predict_probabilities(
        X: np.ndarray,
        Y: np.ndarray,
        queries: np.ndarray,
        W1: np.ndarray,
        W2: np.ndarray,
        rate: float,
        steps: int,
    ) -> np.ndarray:
        rows = X if mistake_name == "training rows" else queries
        return softmax(
            _compute_logits(
                rows, *_train_weights_and_biases(X, Y, W1, W2, rate, steps, mistake_name)
            )
        )

    return fit_and_predict_probabilities


_TRAINING_MISTAKE_MESSAGES = {
    "uphill": "These are the probabilities after stepping uphill. The error is P − Y, and rate × "
    "slope is subtracted.",
    "sum": "These steps are too long by a factor of the number of rows. Divide the output errors "
    "by `len(X)`.",
    "one step": "These are the probabilities after one step, whatever `steps` is. Each step "
    "starts where the last one ended.",
    "biases stay": "These are the probabilities with every bias at 0 throughout. They move too.",
    "hidden layer stays": "Only the output layer learns here. `W1` and its biases move too.",
    "no slope": "Errors are reaching hidden units whose output was 0. `pass_back` stops those.",
    "output moves first": "Here the errors come back through a `W2` that has already moved. Find "
    "both layers' errors first.",
    "training rows": "These are the probabilities of the training rows. Return those of `queries`.",
}

neural_network = Function(
    "neural_network",
    right=_make_fit_and_predict_probabilities_function(),
    inputs=_generate_neural_network_case,
    trials=40,
    may_use=["helpers.probability.softmax"],
    try_out=TryOut(
        data=_load_center_and_bottom_ink_of_three_digits,
        fit=_make_digit_predictor,
        ours=NeuralNetwork([8], learning_rate_init=0.05, tol=1e-3, random_state=0),
        scaled=True,
    ),
    mistakes=[
        Mistake(name, message, _make_fit_and_predict_probabilities_function(name))
        for name, message in _TRAINING_MISTAKE_MESSAGES.items()
    ],
    hints=[
        "Each layer has one bias per column of its weights: `np.zeros(W1.shape[1])`.",
        "In the loop, `relu_layer` gives H, `forward_pass` gives P, and `pass_back(error, W2, H)` "
        "gives the hidden layer's errors.",
        "The hidden layer's inputs are `X`, and the output layer's inputs are `H`.",
    ],
)

parameter_count = Value(
    "parameter_count",
    right=218,
    mistakes=[
        Mistake("no biases", "Those are the weights. Each unit also has a bias.", 192),
        Mistake(
            "no output biases", "That is 2 too few. Do the two output units have their biases?", 216
        ),
        Mistake(
            "biases for inputs",
            "That is 2 too many. The inputs are just the data, and have no biases.",
            220,
        ),
        Mistake(
            "counts units",
            "That counts the circles. Every arrow between two layers has a weight of its own.",
            AnyOf(26, 28),
        ),
        Mistake(
            "one bias per layer",
            "That is the weights plus 3. Each unit has its own bias, not each layer.",
            195,
        ),
        Mistake(
            "one hidden layer",
            "That is the count for one hidden layer of 12. This network has two.",
            62,
        ),
    ],
    hints=["A layer has inputs × units weights, and one bias per unit. There are three layers."],
)

stop_and_keep = Value(
    "stop_and_keep",
    right=[7, 4],
    mistakes=[
        Mistake(
            "sees the future",
            "Epoch 8 would have been better, but we never get there. Count from the best so far.",
            [AnyOf(7, 8, 9), 8],
        ),
        Mistake("keeps the last", "We do stop there, but we go back to the best weights.", [7, 7]),
        Mistake(
            "counts from 0", "Both are 1 too low. The epochs are numbered from 1 here.", [6, 3]
        ),
        Mistake("no patience", "One rise is not enough to stop: we wait for three epochs.", [3, 2]),
        Mistake(
            "stops an epoch early",
            "Epoch 4 is the one to keep. But by epoch 6, only two in a row have brought no best.",
            [6, 4],
        ),
        Mistake(
            "order", "Both are right, but swapped: the last epoch that we run comes first.", [4, 7]
        ),
    ],
    hints=["Track the best loss so far. 0.51 is lower than 0.53, but is it a new best?"],
)


def _select_best_hidden_layer_widths(
    runs: pd.DataFrame, scores: pd.Series, aggregate: Callable[..., Any] = np.mean
) -> AnyOf:
    """Return the hidden-layer widths with the highest aggregated score."""
    units, scores = runs["units"].to_numpy(), np.asarray(scores)
    widths = np.unique(units)
    aggregated_scores = np.array([aggregate(scores[units == width]) for width in widths])
    return AnyOf(*widths[aggregated_scores > aggregated_scores.max() - 1e-9])


def _generate_choose_width_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw shuffled runs, with a seed count that may differ between widths."""
    widths = rng.choice([4, 8, 16, 32, 64], 2 + size // 4, replace=False)
    seed_counts = rng.integers(2, 4 + size // 5, len(widths))
    pairs = [
        (width, seed)
        for width, seed_count in zip(widths, seed_counts, strict=True)
        for seed in range(seed_count)
    ]
    units, seed = rng.permutation(pairs).T
    validation, test = rng.integers(60, 100, (2, len(units))) / 100
    runs = pd.DataFrame({"units": units, "seed": seed, "validation": validation, "test": test})
    return {"runs": runs}


choose_width = Function(
    "choose_width",
    right=lambda runs: _select_best_hidden_layer_widths(runs, runs["validation"]),
    may_use=ANY_LIBRARY,
    inputs=_generate_choose_width_case,
    trials=80,
    mistakes=[
        Mistake(
            "both faults",
            "This picks the width with the best single test score. Which rows may guide a "
            "choice? And is one lucky seed typical?",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["test"], max),
        ),
        Mistake(
            "chooses on the test set",
            "Averaging the seeds is right. But the test scores must play no part in the choice.",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["test"]),
        ),
        Mistake(
            "luckiest seed",
            "That is the right column. But each width is still judged by its luckiest seed.",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["validation"], max),
        ),
        Mistake(
            "unluckiest seed",
            "This judges each width by its worst seed. The question asks about the average.",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["validation"], min),
        ),
        Mistake(
            "median",
            "This judges each width by its median score. The question asks about the average.",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["validation"], np.median),
        ),
        Mistake(
            "total",
            "This judges each width by its total score, which favors those with more runs.",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["validation"], sum),
        ),
        Mistake(
            "both columns",
            "This goes by validation and test scores together. The test must play no part.",
            lambda runs: _select_best_hidden_layer_widths(runs, runs["validation"] + runs["test"]),
        ),
        Mistake(
            "lowest average",
            "This gives the width with the lowest average. Higher scores are better.",
            lambda runs: _select_best_hidden_layer_widths(runs, -runs["validation"]),
        ),
        Mistake(
            "returns the score",
            "This is the best average score. Return the width that has it.",
            lambda runs: runs.groupby("units")["validation"].mean().max(),
        ),
        Mistake(
            "returns a position",
            "This is the best width's position among the widths. Return the width itself.",
            lambda runs: runs.groupby("units")["validation"].mean().argmax(),
        ),
    ],
    hints=["Two words need to change: a column's name, and the way that the seeds are combined."],
)

EXERCISES = [
    one_row,
    relu_layer,
    without_relu,
    forward_pass,
    two_slopes,
    pass_back,
    zero_start,
    neural_network,
    parameter_count,
    stop_and_keep,
    choose_width,
]
