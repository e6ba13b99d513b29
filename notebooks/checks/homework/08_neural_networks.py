"""Homework 8: a small network's first steps on the vowels."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from helpers.datasets import load
from helpers.exercises import Function, Mistake, Value, Written
from helpers.neural import backward, forward, mean_loss

# A student's ID picks one value from each list. Changing a list changes every student's answers.
PARAMETERS = {"seed": range(300), "row": range(198), "unit": range(16)}
# An ID picks one of these numbers, which picks the parameters.
VARIANTS = [variant for variant in range(140) if variant not in {27}]

_VOWELS = load("vowels")
_SOUNDS, _Y = _VOWELS.filter(like="sound").to_numpy(), _VOWELS["vowel"].to_numpy() - 1


def _draw_multiples_of_half(rng: np.random.Generator, *shape: Any) -> np.ndarray:
    return rng.integers(-4, 5, shape) / 2


def _apply_relu(z: np.ndarray) -> np.ndarray:
    return np.maximum(z, 0)


def _compute_logits(
    X: np.ndarray,
    weights: list[np.ndarray],
    biases: list[Any],
    activation: Callable[..., Any] = _apply_relu,
) -> np.ndarray:
    for W, b in zip(weights[:-1], biases[:-1], strict=True):
        X = activation(X @ W + b)
    return X @ weights[-1] + biases[-1]


def _generate_deep_scores_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    layer_sizes = rng.integers(1, 4, rng.integers(2, 4 + size // 3))
    layer_sizes[-1] = max(layer_sizes[-1], 2)
    return {
        "X": _draw_multiples_of_half(rng, rng.integers(1, 4), layer_sizes[0]),
        "weights": [
            _draw_multiples_of_half(rng, *layer_sizes[i : i + 2])
            for i in range(len(layer_sizes) - 1)
        ],
        "biases": [_draw_multiples_of_half(rng, units) for units in layer_sizes[1:]],
    }


deep_scores = Function(
    "deep_scores",
    right=_compute_logits,
    points=2,
    inputs=_generate_deep_scores_case,
    mistakes=[
        Mistake(
            "ReLU on the output",
            "The last layer's negative scores become 0 here. That layer has no ReLU.",
            lambda X, weights, biases: _apply_relu(_compute_logits(X, weights, biases)),
        ),
        Mistake(
            "no ReLU",
            "The hidden layers pass on their scores unbent. Apply ReLU to each.",
            lambda X, weights, biases: _compute_logits(X, weights, biases, activation=lambda z: z),
        ),
        Mistake(
            "always two layers",
            "This stops after two layers. Loop over however many the lists hold.",
            lambda X, weights, biases: _compute_logits(X, weights[:2], biases[:2]),
        ),
        Mistake(
            "probabilities",
            "These are the probabilities. Return the scores, before softmax.",
            lambda X, weights, biases: forward(X, weights, biases)[-1].round(6),
            credit=0.5,
        ),
        Mistake(
            "no output bias",
            "These scores lack the last layer's biases.",
            lambda X, weights, biases: _compute_logits(X, weights, biases) - biases[-1],
            credit=0.5,
        ),
        Mistake(
            "no biases",
            "These are the scores without any biases. Each layer adds its own.",
            lambda X, weights, biases: _compute_logits(X, weights, [0] * len(biases)),
        ),
        Mistake(
            "first layer only",
            "These are the first layer's scores. Carry on through the rest.",
            lambda X, weights, biases: X @ weights[0] + biases[0],
        ),
        Mistake(
            "one layer used twice",
            "This is right for two layers or more, but a single layer is applied twice.",
            lambda X, weights, biases: _compute_logits(
                X, *(layers * 2 if len(layers) == 1 else layers for layers in (weights, biases))
            ),
            credit=0.5,
        ),
    ],
    hints=["Loop over all the layers but the last, feeding each one's output to the next."],
)


def _generate_leaky_gradient_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    n_rows, n_inputs, n_units, n_next_units = rng.integers(1, 3 + size // 5, 4)
    shapes = {"X": (n_rows, n_inputs), "Z": (n_rows, n_units), "W": (n_units, n_next_units)}
    case = {name: _draw_multiples_of_half(rng, *shape) for name, shape in shapes.items()}
    # Z is never exactly 0, where the derivative is a matter of convention.
    return (
        case | {"error": _draw_multiples_of_half(rng, n_rows, n_next_units)}
        if case["Z"].all()
        else None
    )


def _compute_weight_gradient(
    X: np.ndarray, W: np.ndarray, error: np.ndarray, activation_derivatives: np.ndarray
) -> np.ndarray:
    return (X.T @ ((error @ W.T) * activation_derivatives)).round(9)


def _compute_leaky_relu_gradient(
    X: np.ndarray, Z: np.ndarray, W: np.ndarray, error: np.ndarray, negative_slope: float = 0.1
) -> np.ndarray:
    return _compute_weight_gradient(X, W, error, np.where(Z > 0, 1, negative_slope))


leaky_gradient = Function(
    "leaky_gradient",
    right=_compute_leaky_relu_gradient,
    points=3,
    inputs=_generate_leaky_gradient_case,
    mistakes=[
        Mistake(
            "plain ReLU",
            "Units with a negative score get no error here. What is the slope of 0.1 z?",
            lambda X, Z, W, error: _compute_leaky_relu_gradient(X, Z, W, error, negative_slope=0),
        ),
        Mistake(
            "stops at the errors",
            "These are the leaky units' errors. A weight's slope is its input times that error.",
            lambda X, Z, W, error: (error @ W.T) * np.where(Z > 0, 1, 0.1),
        ),
        Mistake(
            "output for slope",
            "These errors are multiplied by the units' outputs. Use the activation's slope.",
            lambda X, Z, W, error: _compute_weight_gradient(X, W, error, np.maximum(Z, 0.1 * Z)),
        ),
        Mistake(
            "divides again",
            "These are averages over the rows. `error` is already divided, so just add.",
            lambda X, Z, W, error: _compute_leaky_relu_gradient(X, Z, W, error) / len(X),
            credit=0.5,
        ),
        Mistake(
            "no slope",
            "Every error passes in full here. Where the score is negative, only a tenth does.",
            lambda X, Z, W, error: _compute_leaky_relu_gradient(X, Z, W, error, negative_slope=1),
        ),
        Mistake(
            "slope from the errors",
            "The errors' signs choose the slopes here. It is the scores `Z` that choose.",
            lambda X, Z, W, error: _compute_leaky_relu_gradient(X, error @ W.T, W, error),
        ),
        Mistake(
            "slopes for W",
            "These are the slopes for `W`, which leads out of the leaky layer.",
            lambda X, Z, W, error: (np.maximum(Z, 0.1 * Z).T @ error).round(9),
        ),
        Mistake(
            "turned over",
            "These are the right slopes, with shape (units, inputs). Swap rows and columns.",
            lambda *case: _compute_leaky_relu_gradient(*case).T,
            credit=0.5,
        ),
    ],
    hints=["`np.where(Z > 0, a, b)` gives `a` where the score is positive, and `b` elsewhere."],
)


def _simulate_early_stopping(
    losses: list[float] | np.ndarray,
    patience: int,
    *,
    is_improvement: Callable[..., Any] = np.less,
    select_reference_loss: Callable[..., Any] = min,
    reset_on_improvement: bool = True,
) -> tuple[int, int]:
    """Return the best epoch and the last epoch that runs, both counted from 1."""
    best_epoch = 1
    stalled_epoch_count = 0
    for epoch in range(2, len(losses) + 1):
        if is_improvement(losses[epoch - 1], select_reference_loss(losses[: epoch - 1])):
            best_epoch = epoch
            if reset_on_improvement:
                stalled_epoch_count = 0
        else:
            stalled_epoch_count += 1
            if stalled_epoch_count == patience:
                return best_epoch, epoch
    return best_epoch, len(losses)


def _find_best_epoch(losses: list[float] | np.ndarray, patience: int, **options: Any) -> int:
    return _simulate_early_stopping(losses, patience, **options)[0]


def _generate_kept_epoch_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw a noisy, falling loss curve. From size 5, one mistake must change the result."""
    epoch_count = size + rng.integers(1 + size // 2)
    offsets = rng.choice([-3, -2, -1, -1, 0, 0, 1, 2, 3], epoch_count).cumsum()
    losses = (offsets - offsets.min() + rng.integers(1, 6)) / 10
    patience = int(rng.choice([1, 2, 2, 3, 4]))
    if size >= 5:
        if size == 6:
            mistaken_epoch = _find_best_epoch(
                losses, patience, select_reference_loss=lambda earlier_losses: earlier_losses[-1]
            )
        elif size == 7:
            mistaken_epoch = _find_best_epoch(losses, patience, reset_on_improvement=False)
        else:
            mistaken_epoch = _find_best_epoch(losses, patience + 1)
        if mistaken_epoch == _find_best_epoch(losses, patience):
            return None
    return {"losses": losses.tolist(), "patience": patience}


kept_epoch = Function(
    "kept_epoch",
    right=_find_best_epoch,
    points=2,
    inputs=_generate_kept_epoch_case,
    mistakes=[
        Mistake(
            "never stops",
            "That is the lowest loss of all, but training may stop before it gets there.",
            lambda losses, patience: np.argmin(losses) + 1,
        ),
        Mistake(
            "counts from 0",
            "That is a position in the list. Epochs are numbered from 1.",
            lambda losses, patience: _find_best_epoch(losses, patience) - 1,
            credit=0.5,
        ),
        Mistake(
            "waits too long",
            "This waits one epoch too many. Stop as soon as the wait equals `patience`.",
            lambda losses, patience: _find_best_epoch(losses, patience + 1),
            credit=0.5,
        ),
        Mistake(
            "last epoch run",
            "That is the last epoch that is run. The weights kept are those of the best one.",
            lambda losses, patience: _simulate_early_stopping(losses, patience)[1],
        ),
        Mistake(
            "returns the loss",
            "That is the kept epoch's loss. Return its number.",
            lambda losses, patience: losses[_find_best_epoch(losses, patience) - 1],
            credit=0.5,
        ),
        Mistake(
            "a tie is a new best",
            "A loss equal to the best counts as a new best here. It must be strictly lower.",
            lambda *case: _find_best_epoch(*case, is_improvement=np.less_equal),
            credit=0.5,
        ),
        Mistake(
            "compares with the epoch before",
            "Any fall from the epoch before counts as a new best here. It must beat them all.",
            lambda *case: _find_best_epoch(
                *case, select_reference_loss=lambda earlier_losses: earlier_losses[-1]
            ),
        ),
        Mistake(
            "never resets the wait",
            "This counts all the epochs without a new best. Only those in a row count.",
            lambda *case: _find_best_epoch(*case, reset_on_improvement=False),
        ),
    ],
    hints=["Remember the best epoch so far, and stop when it lies `patience` epochs back."],
)


def _split_by_speaker(
    parameters: SimpleNamespace,
) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Return (X, y) for the three training speakers, then for the others."""
    speakers = np.random.default_rng(parameters.seed).permutation(15)[:3]
    is_training = _VOWELS["speaker"].isin(speakers).to_numpy()
    X = (_SOUNDS - _SOUNDS[is_training].mean(axis=0)) / _SOUNDS[is_training].std(axis=0)
    return (X[is_training], _Y[is_training]), (X[~is_training], _Y[~is_training])


def _train_network(
    parameters: SimpleNamespace, steps: int = 0, *, initial_scale: float = 1, bias_rate: float = 0.5
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    rng = np.random.default_rng(parameters.seed)
    weights = [initial_scale * rng.normal(0, 0.4, size=shape) for shape in [(10, 16), (16, 11)]]
    biases = [initial_scale * rng.normal(0, 0.4, size=16), np.zeros(11)]
    (X, y), _ = _split_by_speaker(parameters)
    for _ in range(steps):
        weight_gradients, bias_gradients = backward(forward(X, weights, biases), y, weights)
        weights = [
            W - 0.5 * gradient for W, gradient in zip(weights, weight_gradients, strict=True)
        ]
        biases = [
            b - bias_rate * gradient for b, gradient in zip(biases, bias_gradients, strict=True)
        ]
    return weights, biases


def _compute_network_loss(
    network: tuple[list[np.ndarray], list[np.ndarray]], X: np.ndarray, y: np.ndarray
) -> float:
    return mean_loss(forward(X, *network)[-1], y)


def _count_activations_and_correct(
    parameters: SimpleNamespace,
    *,
    is_active: Callable[..., Any] = np.greater,
    index_offset: int = 0,
) -> list[int]:
    """Count the active units of one row, the active rows of one unit, and correct predictions."""
    (X, y), _ = _split_by_speaker(parameters)
    _, hidden, probabilities = forward(X, *_train_network(parameters))
    active_mask = is_active(hidden, 0)
    correct_count = np.sum(probabilities.argmax(axis=1) == y)
    return [
        active_mask[parameters.row - index_offset].sum(),
        active_mask[:, parameters.unit - index_offset].sum(),
        correct_count,
    ]


first_look = Value(
    "first_look",
    right=_count_activations_and_correct,
    points=2,
    mistakes=[
        Mistake(
            "zeros count as active",
            "The first two counts take in every unit and every row. Active means above 0.",
            lambda parameters: _count_activations_and_correct(
                parameters, is_active=np.greater_equal
            ),
        ),
        Mistake(
            "counts from 1",
            "These are for the row and the unit just before yours. Both are counted from 0.",
            lambda parameters: _count_activations_and_correct(parameters, index_offset=1),
            credit=0.5,
        ),
        Mistake(
            "counts the inactive",
            "The first two count the outputs that are 0. Active means above 0.",
            lambda parameters: _count_activations_and_correct(parameters, is_active=np.equal),
        ),
    ],
    hints=["`neural.forward` returns a list: the inputs, the hidden layer, the probabilities."],
)


def _compute_unit_gradients(parameters: SimpleNamespace) -> np.ndarray:
    (X, y), _ = _split_by_speaker(parameters)
    weights, biases = _train_network(parameters)
    weight_gradients, bias_gradients = backward(forward(X, weights, biases), y, weights)
    return np.array([weight_gradients[0][0, parameters.unit], bias_gradients[0][parameters.unit]])


my_slopes = Value(
    "my_slopes",
    right=_compute_unit_gradients,
    points=2,
    decimals=4,
    mistakes=[
        Mistake(
            "signs flipped",
            "That is the downhill direction. The slope has the opposite sign.",
            lambda parameters: -_compute_unit_gradients(parameters),
        ),
        Mistake(
            "half the distance",
            "These are twice too large. If you nudge up and down, that spans two nudges.",
            lambda parameters: 2 * _compute_unit_gradients(parameters),
            credit=0.5,
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the weight's slope comes first.",
            lambda parameters: _compute_unit_gradients(parameters)[::-1],
            credit=0.5,
        ),
        Mistake(
            "total loss",
            "These are the slopes of the total loss. The loss is a mean over the 198 rows.",
            lambda parameters: 198 * _compute_unit_gradients(parameters),
            credit=0.5,
        ),
    ],
    hints=["`neural.backward` returns two lists, shaped like `weights` and `biases`."],
)


def _compute_losses_before_and_after(
    parameters: SimpleNamespace, steps: int = 20, **settings: Any
) -> list[float]:
    """Return the training loss before and after training, then the loss on unseen speakers."""
    training, unseen = _split_by_speaker(parameters)
    trained_network = _train_network(parameters, steps, **settings)
    return [
        _compute_network_loss(_train_network(parameters), *training),
        _compute_network_loss(trained_network, *training),
        _compute_network_loss(trained_network, *unseen),
    ]


three_losses = Value(
    "three_losses",
    right=_compute_losses_before_and_after,
    points=3,
    decimals=3,
    mistakes=[
        Mistake(
            "biases never move",
            "These are the losses when only the weights move. The biases take a step too.",
            lambda parameters: _compute_losses_before_and_after(parameters, bias_rate=0),
        ),
        Mistake(
            "one step short",
            "These are the losses after 19 steps. Run the forward pass again after the last step.",
            lambda parameters: _compute_losses_before_and_after(parameters, 19),
            credit=0.5,
        ),
        Mistake(
            "one step too many",
            "These are the losses after 21 steps. Take exactly 20.",
            lambda parameters: _compute_losses_before_and_after(parameters, 21),
            credit=0.5,
        ),
    ],
    hints=["Adapt `descend` from the lesson. `neural.mean_loss` takes probabilities and labels."],
)


def _compute_losses_for_small_initializations(
    parameters: SimpleNamespace, steps: int = 20, **settings: Any
) -> list[float]:
    training, _ = _split_by_speaker(parameters)
    return [
        _compute_network_loss(
            _train_network(parameters, steps, initial_scale=scale, **settings), *training
        )
        for scale in (0, 0.1)
    ]


small_starts = Value(
    "small_starts",
    right=_compute_losses_for_small_initializations,
    points=3,
    decimals=3,
    mistakes=[
        Mistake(
            "biases never move",
            "These are the losses when only the weights move. The biases take a step too.",
            lambda parameters: _compute_losses_for_small_initializations(parameters, bias_rate=0),
        ),
        Mistake(
            "one step short",
            "These are the losses after 19 steps. Run the forward pass again after the last step.",
            lambda parameters: _compute_losses_for_small_initializations(parameters, 19),
            credit=0.5,
        ),
        Mistake(
            "zeros reused",
            "Both are the loss from a start at 0. The second run needs a fresh `start()`.",
            [np.log(11), np.log(11)],
        ),
        Mistake(
            "order",
            "Both are right, but swapped: the start at 0 comes first.",
            lambda parameters: _compute_losses_for_small_initializations(parameters)[::-1],
            credit=0.5,
        ),
    ],
    hints=["`[0.1 * W for W in weights]` shrinks every array in the list."],
)

EXERCISES = [
    deep_scores,
    leaky_gradient,
    kept_epoch,
    first_look,
    my_slopes,
    three_losses,
    small_starts,
]

WRITTEN = [
    Written(
        "reply",
        rubric={
            "Says that from zeros every slope is 0, so the loss stays at a blind guess.": 1,
            "Quotes their own losses, which are higher on new voices than on training rows.": 1,
            "Stops early on a validation loss, measured on speakers held out from training.": 1,
        },
    )
]


def conclusion_holds(answers: dict[str, Any]) -> bool:
    """Return whether one student's `answers` support the written question's premise."""
    initial_loss, trained_loss, unseen_loss = answers["three_losses"]
    zero_initialization_loss, _ = answers["small_starts"]
    return (
        trained_loss < initial_loss
        and unseen_loss > trained_loss + 0.2
        and np.isclose(zero_initialization_loss, np.log(11))
    )
