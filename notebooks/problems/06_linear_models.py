"""Problem families on logistic regression and linear discriminant analysis."""

from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import KEEP, Problem, added, factor, family, number, numbers, point, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture


def sigmoid(score: float | np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-score))


@family("A model and a row", minutes=2)
def logistic_probability(rng: np.random.Generator) -> Problem | None:
    w = rng.choice([-2, -1, -0.5, 0.5, 1, 1.5, 2], size=2)
    x = rng.integers(1, 6, size=2)
    b = rng.choice([-3, -2, -1, 1, 2, 3])
    score = w @ x + b
    odds, p = np.exp(score), float(sigmoid(score))
    if not 0 < abs(score) <= 2.5:
        return None
    return Problem(
        f"A logistic regression has weights w = {point(w)} and intercept b = {number(b)}. What "
        f"probability of the positive class does it give the row x = {point(x)}? {KEEP}",
        p,
        mistakes=[
            Mistake("gives the score", "That is the score, which is the log odds.", score),
            Mistake("gives the odds", "Those are the odds, one step short of a probability.", odds),
            Mistake("other class", "That is the probability of the negative class.", 1 - p),
            Mistake("no intercept", "That is the probability without b.", sigmoid(w @ x)),
        ],
        working=f"The score is w · x + b = {number(w[0])} × {x[0]} + {factor(w[1])} × {x[1]} + "
        f"{factor(b)} = {number(score)}.\n\n"
        f"The odds are e to the power {number(score)}, or {number(odds, 4)}.\n\n"
        f"The probability is odds / (1 + odds) = {number(odds, 4)} / {number(1 + odds, 4)} "
        f"= {number(p)}.",
        within=0.006,
        given={"w": w, "b": b, "x": x},
    )


@family("A toss-up", minutes=2)
def logistic_boundary(rng: np.random.Generator) -> Problem | None:
    w = rng.choice([-4, -2, -1, -0.5, 0.5, 2, 4], size=2)
    b = rng.choice([-6, -5, -4, -3, -2, 2, 3, 4, 5, 6])
    x1 = rng.integers(1, 6)
    partial_score = w[0] * x1 + b
    x2 = float(-partial_score / w[1])
    if abs(x2) > 10:
        return None

    def build_mistake(name: str, wrong_x2: float) -> Mistake:
        score = partial_score + w[1] * wrong_x2
        side = "above" if score > 0 else "below"
        message = f"There the score is {number(score)}, which makes the probability {side} 0.5."
        return Mistake(name, message, wrong_x2)

    return Problem(
        f"A logistic regression has weights w₁ = {number(w[0])} and w₂ = {number(w[1])}, and "
        f"intercept b = {number(b)}. A row has x₁ = {x1}. For which value of x₂ is its "
        "probability of the positive class exactly 0.5?",
        x2,
        mistakes=[
            build_mistake("score of 0.5", (0.5 - partial_score) / w[1]),
            build_mistake("sign", -x2),
            build_mistake("no intercept", (b - partial_score) / w[1]),
        ],
        working="A probability of 0.5 means odds of 1, and so a score of 0: the row is on the "
        f"boundary.\n\n{number(w[0])} × {x1} + {factor(w[1])} × x₂ + {factor(b)} = 0\n\n"
        f"So {number(w[1])} × x₂ = {number(-partial_score)}, and x₂ = {number(x2)}.",
        given={"w": w, "b": b, "first": x1},
    )


@family("One step of training", minutes=4)
def logistic_gradient_step(rng: np.random.Generator) -> Problem | None:
    x = np.sort(rng.choice([-3, -2, -1, 1, 2, 3, 4], size=3, replace=False))
    y = rng.permutation([0, 1, rng.integers(2)])
    w = rng.choice([-1, -0.5, 0.5, 1])
    learning_rate = rng.choice([0.2, 0.4, 0.5])
    p = sigmoid(w * x).round(2)
    row_gradients = (p - y) * x
    gradient = row_gradients.mean()
    new_w = float(w - learning_rate * gradient)
    if abs(gradient - round(gradient, 2)) > 1e-9:  # no intermediate value may need rounding
        return None
    uphill_message = "That is a step of the right size in the wrong direction: it raises the loss."
    sum_message = "That is the result with a sum over the rows where the slope has their mean."
    no_feature_message = "That is w moved by the slope for b, which leaves out the feature x."
    return Problem(
        f"A logistic regression with one feature has w = {number(w)} and b = 0. The table shows "
        "its three training rows, with the label y and the model's probability p that y is 1."
        + table(["x", "y", "p"], zip(x, y, p, strict=True))
        + "Take one step of gradient descent on the log loss (a mean over the rows, with natural "
        f"logs and no penalty), at learning rate {number(learning_rate)}. What is the new w?",
        new_w,
        mistakes=[
            Mistake("uphill", uphill_message, w + learning_rate * gradient),
            Mistake("sum for mean", sum_message, w - learning_rate * row_gradients.sum()),
            Mistake("no feature", no_feature_message, w - learning_rate * np.mean(p - y)),
            Mistake("gives the slope", "That is the slope for w, before the step.", gradient),
        ],
        working="The slope for w is the mean of error × feature."
        + table(["x", "error, p − y", "error × x"], zip(x, p - y, row_gradients, strict=True))
        + f"The slope is ({added(row_gradients)}) / 3 = {number(gradient)}.\n\n"
        f"Move against it: new w = {number(w)} − {number(learning_rate)} × {factor(gradient)} = "
        f"{number(new_w)}.",
        within=0.012,  # probabilities that are worked out afresh have more decimals
        given={"x": x, "y": y, "w": w, "rate": learning_rate},
    )


def compute_loss_curve_per_learning_rate(
    x: np.ndarray, y: np.ndarray, learning_rates: np.ndarray
) -> np.ndarray:
    """Return the log loss after 0 to 8 gradient descent steps, one row per learning rate.

    The model has one weight, which starts at 0, and no intercept.
    """
    weights = np.zeros(len(learning_rates))
    weight_history = [weights]
    for _ in range(8):
        residuals = sigmoid(weights[:, None] * x) - y
        weights = weights - learning_rates * (residuals @ x) / len(x)
        weight_history.append(weights)
    scores = np.multiply.outer(np.transpose(weight_history), x)
    return np.mean(np.logaddexp(0, scores) - y * scores, axis=2)


def plot_loss_curves(losses_by_run: dict[str, np.ndarray]) -> "Picture":
    from helpers.plots.picture import create_figure, finish
    from helpers.plots.style import LIGHT_GRAY, NEAR_BLACK

    figure, ax = create_figure(size=(5.5, 3.2))
    for (name, losses), style in zip(losses_by_run.items(), ["o-", "^--", "s:"], strict=True):
        ax.plot(losses, style, markeredgecolor=NEAR_BLACK, label=name)
    ax.set(xticks=range(9), xlabel="steps taken", ylabel="training log loss")
    ax.grid(color=LIGHT_GRAY)
    figure.legend(loc="outside upper center", ncols=3)
    run_descriptions = " ".join(
        f"{name}: {numbers(losses.round(2))}." for name, losses in losses_by_run.items()
    )
    return finish(
        figure,
        f"Line chart of the log loss after 0 to 8 steps. {run_descriptions}",
        *losses_by_run.values(),
    )


@family("Three runs", minutes=2)
def learning_rate_from_curves(rng: np.random.Generator) -> Problem | None:
    x = rng.choice([-3, -2, -1, 1, 2, 3], size=10)
    is_flipped = np.arange(10) < 2  # two noisy labels keep the classes inseparable
    y = ((x > 0) != is_flipped).astype(int)
    learning_rates = rng.integers([2, 4, 3], [6, 9, 6]) / [100, 10, 1]
    curves = compute_loss_curve_per_learning_rate(x, y, learning_rates)
    low_rate_losses, middle_rate_losses, high_rate_losses = curves
    converges = (
        np.diff(middle_rate_losses).max() < 1e-9
        and middle_rate_losses[-3] - middle_rate_losses[-1] < 0.005
    )
    is_too_slow = (
        low_rate_losses[-1] > middle_rate_losses[-1] + 0.06
        and low_rate_losses[-3] - low_rate_losses[-1] > 0.015
    )
    oscillates = np.sum(np.diff(high_rate_losses) > 0.08) >= 2 and high_rate_losses.max() < 1.3
    if not (converges and is_too_slow and oscillates):
        return None
    run_names = rng.permutation(["Run A", "Run B", "Run C"]).tolist()
    target_index = rng.integers(3)
    symptoms = [
        "falls slowly and is still falling at the end, so the steps are too short",
        "falls quickly and levels off, so the steps are about right",
        "goes up as well as down, so the steps leap past the bottom",
    ]
    explanations = [
        f"{name}'s loss {symptom}." for name, symptom in zip(run_names, symptoms, strict=True)
    ]
    return Problem(
        "The same logistic regression is trained three times by gradient descent, on the same rows "
        f"and from the same start. The learning rates are {numbers(learning_rates[:2])} and "
        f"{number(learning_rates[2])}, in some order. "
        f"Which run in the figure has the rate {number(learning_rates[target_index])}?",
        run_names[target_index],
        mistakes=[
            Mistake(f"{rank} rate", explanations[index], run_names[index])
            for index, rank in enumerate(["lowest", "middle", "highest"])
            if index != target_index
        ],
        working="\n\n".join(
            f"{explanation} That is the rate {number(rate)}."
            for explanation, rate in zip(explanations, learning_rates, strict=True)
        ),
        figure=lambda: plot_loss_curves(dict(sorted(zip(run_names, curves, strict=True)))),
        options=sorted(run_names),
        given={
            "x": x,
            "y": y,
            "rate": learning_rates[target_index],
            "runs": dict(zip(run_names, curves, strict=True)),
        },
    )


@family("A change of C", minutes=2)
def logistic_penalty_change(rng: np.random.Generator) -> Problem:
    options = {  # keyed by (is_raised, is_improved)
        (True, True): "The model was underfitting, and C was raised.",
        (False, True): "The model was overfitting, and C was lowered.",
        (True, False): "C was raised, and now the model overfits.",
        (False, False): "C was lowered, and now the model underfits.",
    }
    is_raised, is_improved = list(options)[rng.integers(4)]
    # Each pair is (training loss, cross-validated loss), in hundredths.
    good_losses = rng.integers(9, 17) + np.array([0, rng.integers(3, 6)])
    underfit_losses = rng.integers(54, 63) + np.array([0, rng.integers(1, 3)])
    poor_losses = underfit_losses if is_raised == is_improved else rng.integers([1, 35], [4, 60])
    losses = (
        np.array([poor_losses, good_losses] if is_improved else [good_losses, poor_losses]) / 100
    )
    direction_message = (
        "The training loss fell, so the penalty got weaker."
        if is_raised
        else "The training loss rose, so the penalty got stronger."
    )
    outcome_message = (
        "The cross-validated loss fell, so the change made the model better."
        if is_improved
        else "The cross-validated loss rose, so the change made the model worse."
    )
    return Problem(
        "A logistic regression has a penalty on its weights that is proportional to 1/C. It is "
        "fitted again with another C, and nothing else changes."
        + table(
            ["log loss", "before", "after"],
            [["training", *losses[:, 0]], ["cross-validated", *losses[:, 1]]],
        )
        + "What happened?",
        options[is_raised, is_improved],
        mistakes=[
            Mistake("C the wrong way", direction_message, options[not is_raised, is_improved]),
            Mistake("misreads the outcome", outcome_message, options[is_raised, not is_improved]),
            Mistake("both reversed", outcome_message, options[not is_raised, not is_improved]),
        ],
        working=f"{direction_message} That means a {'larger' if is_raised else 'smaller'} C. "
        f"{outcome_message}\n\n"
        f"The worse of the two models has the losses {number(poor_losses[0] / 100)} and "
        f"{number(poor_losses[1] / 100)}. "
        + (
            "It does badly even on its training rows: that is underfitting."
            if is_raised == is_improved
            else "It does well only on its training rows: that is overfitting."
        ),
        given={"losses": losses},
    )


@family("A second customer", minutes=3)
def probability_after_odds_ratio(rng: np.random.Generator) -> Problem | None:
    p = rng.choice([0.1, 0.2, 0.25, 0.3, 0.4, 0.6, 0.7, 0.75, 0.8])
    w = rng.integers(-12, 13) / 10
    increase = rng.integers(2, 4)
    odds, odds_ratio = p / (1 - p), np.exp(w * increase)
    new_odds = odds * odds_ratio
    new_p = float(new_odds / (1 + new_odds))
    rounded_odds = round(round(odds, 4) * round(odds_ratio, 4), 4)
    is_stable_under_rounding = number(rounded_odds / (1 + rounded_odds)) == number(new_p)
    if not 0.05 < new_p < 0.95 or abs(w) < 0.3 or not is_stable_under_rounding:
        return None
    unit_odds = odds * np.exp(w)
    scaled_message = "That is the probability times the factor that belongs on the odds."
    return Problem(
        f"A logistic regression gives a customer probability {number(p)} of canceling a "
        "subscription, the positive class. A second customer is the same, except that one feature "
        f"is higher by {increase}. That feature's weight is {number(w)}. What probability does the "
        f"model give the second customer? {KEEP}",
        new_p,
        mistakes=[
            Mistake("multiplies the probability", scaled_message, p * odds_ratio),
            Mistake("gives the odds", "Those are the second customer's odds.", new_odds),
            Mistake(
                "one unit",
                "That is the probability after a rise of 1.",
                unit_odds / (1 + unit_odds),
            ),
        ],
        working=f"The first customer's odds are {number(p)} / {number(1 - p)} = {number(odds, 4)}."
        "\n\n"
        f"The score changes by {increase} × {factor(w)} = {number(increase * w)}, so the odds are "
        f"multiplied by e to that power: {number(odds, 4)} × {number(odds_ratio, 4)} = "
        f"{number(rounded_odds, 4)}.\n\n"
        f"The probability is odds / (1 + odds) = {number(rounded_odds, 4)} / "
        f"{number(1 + rounded_odds, 4)} = {number(new_p)}.",
        within=0.007,
        given={"p": p, "w": w, "rise": increase},
    )


@family("Two classes, one feature", minutes=4)
def lda_weight_difference(rng: np.random.Generator) -> Problem | None:
    a_values = np.sort(rng.choice(np.arange(1, 8), size=2, replace=False))
    b_values = np.sort(rng.choice(np.arange(5, 15), size=3, replace=False))
    a_mean, b_mean = a_values.mean(), b_values.mean()
    if a_mean % 1 or b_mean % 1 or b_mean - a_mean < 3:
        return None
    deviations = np.concatenate([a_values - a_mean, b_values - b_mean])
    mean_difference = b_mean - a_mean
    pooled_variance = np.mean(deviations**2)
    overall_mean_message = (
        "That is the result with deviations from the mean of all five values together."
    )
    std_message = "That is the result with the standard deviation in place of the variance."
    sum_message = (
        "That is the result with the sum of the squared deviations in place of their mean."
    )
    return Problem(
        f"Linear discriminant analysis (LDA) is fitted to one feature, x. Class A has the values "
        f"{a_values[0]} and {a_values[1]}, and class B has {numbers(b_values[:2])} and "
        f"{b_values[2]}. For the shared variance, divide by the number of rows, 5. Each class "
        "gets a log score of the form w × x + b, in natural logs. What is class B's weight w "
        "minus class A's?",
        float(mean_difference / pooled_variance),
        mistakes=[
            Mistake(
                "overall mean",
                overall_mean_message,
                mean_difference / np.concatenate([a_values, b_values]).var(),
            ),
            Mistake("standard deviation", std_message, mean_difference / pooled_variance**0.5),
            Mistake("sum for mean", sum_message, mean_difference / (5 * pooled_variance)),
        ],
        working=f"The means are {number(a_mean)} for A and {number(b_mean)} for B. The "
        f"deviations, each from its own class's mean, are {numbers(deviations)}.\n\n"
        f"The shared variance is v = ({added(deviations**2)}) / 5 = {number(pooled_variance)}.\n\n"
        f"A class's weight is its mean divided by v, so the difference is ({number(b_mean)} − "
        f"{number(a_mean)}) / {number(pooled_variance)} = "
        f"{number(mean_difference / pooled_variance)}.",
        within=0.01,  # each weight may be rounded before the subtraction
        given={"a": a_values, "b": b_values},
    )
