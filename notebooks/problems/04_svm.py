"""Problem families on support vector machines."""

from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import Problem, added, factor, family, number, point, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

GRID = np.array([(x1, x2) for x1 in range(1, 10) for x2 in range(1, 7)])


def format_sum_of_squares(values: np.ndarray) -> str:
    return " + ".join(f"{factor(value)}²" for value in values)


@family("A score", minutes=2)
def linear_svm_score(rng: np.random.Generator) -> Problem | None:
    w = rng.choice([0.5, 1.5, 2, 2.5, 3], size=3, replace=False) * rng.permutation([1, -1, 1])
    x = rng.integers(1, 7, size=3)
    b = int(rng.choice([-7, -5, -4, -3, -2, 2, 3]))
    dot_product = float(w @ x)
    if dot_product + b == 0:
        return None
    products = " + ".join(
        f"{factor(weight)} × {feature}" for weight, feature in zip(w, x, strict=True)
    )
    return Problem(
        f"A linear SVM has the weights w = {point(w)} and the intercept b = {number(b)}. "
        f"What score does its decision function give the row x = {point(x)}?",
        dot_product + b,
        mistakes=[
            Mistake("no intercept", "That is w · x alone, without the intercept.", dot_product),
            Mistake(
                "intercept's sign", "That is w · x − b. The intercept is added.", dot_product - b
            ),
            Mistake("weight's sign", "That is the score if no weight is negative.", abs(w) @ x + b),
        ],
        working=f"Multiply matching entries and add: w · x = {products} = "
        f"{number(dot_product)}.\n\n"
        f"The score is w · x + b = {added([dot_product, b])} = {number(dot_product + b)}, so the "
        f"SVM predicts the {'positive' if dot_product + b > 0 else 'negative'} class.",
        given={"X": [x], "w": w, "b": b},
    )


@family("A margin", minutes=2)
def margin_width_from_weights(rng: np.random.Generator) -> Problem:
    magnitudes = rng.integers(4, 21, size=2) / 10
    w = magnitudes * rng.choice([-1, 1], size=2)
    b = rng.integers(-9, 0)
    squared_norm = float(w @ w)
    norm = squared_norm**0.5
    return Problem(
        f"A linear SVM has the weights w = {point(w)} and the intercept b = {number(b)}. The edges "
        "of its margin score −1 and +1. How wide is the margin, from edge to edge?",
        2 / norm,
        mistakes=[
            Mistake("half", "That is the distance from the boundary to one edge.", 1 / norm),
            Mistake(
                "no square root", "That is 2 divided by the squared length of w.", 2 / squared_norm
            ),
            Mistake("length", "That is the length of w, not the margin's width.", norm),
        ],
        working=f"The squared length of w is {format_sum_of_squares(w)} = "
        f"{number(squared_norm)}.\n\n"
        f"The width is 2 / ‖w‖ = 2 / √{number(squared_norm)} = {number(2 / norm)}. The intercept "
        "slides the margin, and does not change its width.",
        within=0.005 + 0.011 / squared_norm,  # allows a norm rounded to two decimals
        given={"w": w},
    )


@family("A hinge loss", minutes=3)
def total_hinge_loss(rng: np.random.Generator) -> Problem | None:
    y = rng.permutation([1, 1, -1, -1])
    # y × score: one row beyond the margin, one inside it, one misclassified, and one anywhere.
    margins = rng.permutation(rng.integers([11, 1, -15, -15], [26, 10, 0, 26])) / 10
    if not margins.all():
        return None
    scores, losses = y * margins, np.maximum(0, 1 - margins)
    total_loss = float(losses.sum())
    return Problem(
        "An SVM scores four rows. A score above 0 predicts the positive class."
        + table(
            ["row", *"ABCD"],
            [["true class", *np.where(y > 0, "positive", "negative")], ["score", *scores]],
        )
        + "What is the total hinge loss of the four rows?",
        total_loss,
        mistakes=[
            Mistake(
                "labels 0 and 1",
                "That is the total with y = 0 for a negative row. The hinge loss needs y = −1.",
                np.maximum(0, 1 - (y > 0) * scores).sum(),
            ),
            Mistake(
                "no floor",
                "That is the sum of 1 − y × score, with negative values left in. "
                "No row pays less than 0.",
                np.sum(1 - margins),
            ),
            Mistake(
                "wrong side only",
                "That is what the rows on the wrong side pay. A row inside the margin pays too.",
                losses[margins < 0].sum(),
            ),
        ],
        working="Write y = +1 for a positive row and y = −1 for a negative one. "
        "Each row pays max(0, 1 − y × score)."
        + table(["row", *"ABCD"], [["y", *y], ["y × score", *margins], ["loss", *losses]])
        + f"The total is {added(losses)} = {number(total_loss)}.",
        given={"y": y, "scores": scores},
    )


def is_optimal_with_three_free_support_vectors(
    X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, C: float
) -> bool:
    """Return whether `w` and `b` minimize the SVM's cost, with three free support vectors.

    By the KKT conditions, a row that violates the margin has the dual coefficient C, and a row on
    the margin's edge has one between 0 and C.
    """
    margins = y * (X @ w + b)
    signed_rows = np.column_stack([X, np.ones(len(X))]) * y[:, None]
    edge_rows = signed_rows[margins == 1]
    if len(edge_rows) != 3 or abs(np.linalg.det(edge_rows)) < 0.5:
        return False
    residual = np.append(w, 0) / C - signed_rows[margins < 1].sum(axis=0)
    duals_over_C = np.linalg.solve(edge_rows.T, residual)
    return bool(np.all((duals_over_C > 0.05) & (duals_over_C < 0.95)))


def plot_margin(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> "Picture":
    """Plot the rows, with the decision boundary and the margin's edges for `w` and `b`."""
    from helpers.plots.picture import create_figure, finish
    from helpers.plots.style import NEAR_BLACK, get_class_styles
    from helpers.plots.svm import draw_linear_boundary

    figure, ax = create_figure(size=(5.5, 3.2))
    ax.set(xlim=(0, 10), ylim=(0, 7), xticks=range(11), yticks=range(8))
    ax.set(xlabel="feature 1", ylabel="feature 2")
    ax.grid(alpha=0.4)
    labels, scores = np.where(y > 0, "positive", "negative"), X @ w + b
    for level, line_style, line_width in [(-1, "--", 1), (0, "-", 2), (1, "--", 1)]:
        draw_linear_boundary(ax, w, b - level, color=NEAR_BLACK, ls=line_style, lw=line_width)
    for label, (color, marker) in get_class_styles(labels).items():
        ax.plot(*X[labels == label].T, marker, color=color, mec=NEAR_BLACK, ms=8, label=label)
    figure.legend(loc="outside right center", handlelength=1)
    region_masks = {
        "beyond the first dashed line": scores < -1,
        "on that line": scores == -1,
        "between it and the solid line": scores == -0.5,
        "between the solid line and the second dashed line": scores == 0.5,
        "on that second line": scores == 1,
        "beyond it": scores > 1,
    }
    region_counts = "; ".join(
        f"{region}, {sum(y[mask] < 0)} negative and {sum(y[mask] > 0)} positive"
        for region, mask in region_masks.items()
    )
    description = (
        f"A solid line between two dashed ones. The rows, from side to side: {region_counts}."
    )
    return finish(figure, description, X, y, w, b)


@family("A fitted SVM", minutes=2)
def support_vectors_in_a_figure(rng: np.random.Generator) -> Problem | None:
    w = np.array([0.5, rng.choice([-0.5, 0.5])]) * rng.choice([-1, 1])
    b = -w @ (5, rng.integers(3, 5))
    C = 0.4
    scores = GRID @ w + b
    inside_count, misclassified_count = rng.integers([1, 1], [5, 3]).tolist()
    # Each group: a mask of GRID, a row count, and +1 if classified correctly or -1 if not.
    groups = [
        (abs(scores) == 1, 3, 1),
        (abs(scores) == 0.5, inside_count, 1),
        ((abs(scores) == 0.5) | (abs(scores) == 1.5), misclassified_count, -1),
        (scores > 1, 4, 1),
        (scores < -1, 4, 1),
    ]
    signs = np.concatenate([np.full(count, sign) for _, count, sign in groups])
    for _ in range(300):  # w and b are optimal for few random layouts
        indices = []
        for mask, count, _ in groups:
            indices.extend(rng.permutation(np.flatnonzero(mask))[:count])
        X, y = GRID[indices], np.sign(scores[indices]) * signs
        if len(set(indices)) == len(indices) and is_optimal_with_three_free_support_vectors(
            X, y, w, b, C
        ):
            break
    else:
        return None
    support_count = 3 + inside_count + misclassified_count
    return Problem(
        f"The figure shows a soft-margin linear SVM and its {len(X)} training rows. The boundary "
        "is solid, and the margin's edges are dashed. How many of the rows are support vectors?",
        support_count,
        mistakes=[
            Mistake("edges only", "That is the number of rows on the dashed edges alone.", 3),
            Mistake(
                "wrong side only",
                "That is how many rows are on the wrong side.",
                misclassified_count,
            ),
            Mistake(
                "no wrong side",
                "That is how many support vectors lie on their own side of the boundary.",
                support_count - misclassified_count,
            ),
        ],
        working="The support vectors are the rows that pull on the boundary."
        + table(
            ["where", "rows"],
            [
                ["on an edge of the margin", 3],
                ["inside the margin, on their own side", inside_count],
                ["on the wrong side of the boundary", misclassified_count],
            ],
        )
        + f"That makes 3 + {inside_count} + {misclassified_count} = {support_count}. The other "
        "rows lie beyond the margin on their own side, and have no pull.",
        figure=lambda: plot_margin(X, y, w, b),
        given={"X": X, "y": y, "w": w, "b": b, "C": C},
    )


@family("An SVM's cost", minutes=2)
def soft_margin_cost(rng: np.random.Generator) -> Problem:
    w = rng.integers(1, 5, size=2) * [1, rng.choice([-1, 1])]
    C = rng.choice([0.1, 0.5, 2, 5, 10])
    losses = rng.integers(1, 20, size=3) / 10
    row_count = int(rng.choice([10, 20, 50]))
    squared_norm, total_loss = int(w @ w), losses.sum()
    cost = float(squared_norm / 2 + C * total_loss)
    return Problem(
        f"A linear SVM with C = {number(C)} is being trained on {row_count} rows. Its weights are "
        f"now w = {point(w)}. Three rows have the hinge losses {number(losses[0])}, "
        f"{number(losses[1])} and {number(losses[2])}, and the others have none. What is its "
        "cost, ½‖w‖² + C × (total hinge loss)?",
        cost,
        mistakes=[
            Mistake("no half", "That is the cost without the ½.", squared_norm + C * total_loss),
            Mistake(
                "no square",
                "That has ‖w‖ in place of ‖w‖².",
                squared_norm**0.5 / 2 + C * total_loss,
            ),
            Mistake("no C", "That would be the cost at C = 1.", squared_norm / 2 + total_loss),
            Mistake(
                "C on both",
                "That has C multiplying both terms.",
                C * (squared_norm / 2 + total_loss),
            ),
        ],
        working=f"The squared length of w is ‖w‖² = {format_sum_of_squares(w)} = {squared_norm}. "
        f"The total hinge loss is {added(losses)} = {number(total_loss)}.\n\n"
        f"The cost is ½ × {squared_norm} + {number(C)} × {number(total_loss)} = "
        f"{added([squared_norm / 2, C * total_loss])} = {number(cost)}.",
        given={"w": w, "C": C, "losses": losses},
    )


@family("A kernel", minutes=2)
def rbf_similarity(rng: np.random.Generator) -> Problem | None:
    u, v = rng.integers(0, 7, size=(2, 2))
    gamma = rng.choice([0.02, 0.05, 0.1, 0.2, 0.25, 0.5])
    squared_distance = int(np.sum((u - v) ** 2))
    similarity = float(np.exp(-gamma * squared_distance))
    if np.any(u == v) or not 0.1 < similarity < 0.9:
        return None
    return Problem(
        f"An SVM uses the RBF kernel, exp(−gamma × distance²), with gamma = {gamma} and Euclidean "
        f"distance. What similarity does it give the rows {point(u)} and {point(v)}?",
        similarity,
        mistakes=[
            Mistake(
                "no square",
                "That is exp(−gamma × distance), with the distance not squared.",
                np.exp(-gamma * squared_distance**0.5),
            ),
            Mistake(
                "no exp",
                "That is the exponent, before e is raised to it.",
                -gamma * squared_distance,
            ),
            Mistake("no minus", "That is exp(gamma × distance²), with no minus.", 1 / similarity),
        ],
        working="Square the gap in each feature, and add: distance² = "
        f"{format_sum_of_squares(abs(u - v))} = {squared_distance}.\n\n"
        f"The similarity is exp(−{gamma} × {squared_distance}) = "
        f"exp({number(-gamma * squared_distance)}) = {number(similarity)}.",
        within=0.007,
        given={"A": [u], "B": [v], "gamma": gamma},
    )


HYPERPARAMETER_EFFECTS = {
    "C": "C is the price of loss: a larger C fits the training rows more closely, a smaller less.",
    "gamma": "Gamma sets each row's reach: a larger one bends the boundary more, a smaller less.",
}


@family("The next setting to try", minutes=2)
def next_c_or_gamma(rng: np.random.Generator) -> Problem:
    parameter = str(rng.choice(list(HYPERPARAMETER_EFFECTS)))
    overfits = rng.random() < 0.5
    cv_percent = int(rng.integers(68, 79))
    train_percent = int(rng.integers(98, 101) if overfits else cv_percent + rng.integers(0, 3))
    knn_percent = cv_percent + int(rng.integers(9, 15))
    diagnosis, fix = ("overfits", "lower") if overfits else ("underfits", "raise")
    evidence = (
        f"It scores {train_percent}% on its training rows but only {cv_percent}% on held-out rows"
        if overfits
        else f"Even on its training rows it scores {train_percent}%, where {knn_percent}% is "
        "within reach"
    )
    return Problem(
        "On scaled features, an SVM with the RBF kernel has a training accuracy of "
        f"{train_percent}% and a cross-validated accuracy of {cv_percent}%. On the same folds, "
        f"kNN reaches {knn_percent}%. You will change only {parameter}. What is wrong with the "
        "SVM, and what should you try?",
        f"It {diagnosis}: {fix} {parameter}.",
        mistakes=[
            Mistake(
                f"{other_diagnosis}, {other_fix}",
                HYPERPARAMETER_EFFECTS[parameter]
                if other_diagnosis == diagnosis
                else f"{evidence}. That is not {other_diagnosis[:-1]}ting.",
                f"It {other_diagnosis}: {other_fix} {parameter}.",
            )
            for other_diagnosis in ("overfits", "underfits")
            for other_fix in ("lower", "raise")
            if (other_diagnosis, other_fix) != (diagnosis, fix)
        ],
        working=f"{evidence}, so it {diagnosis}. {HYPERPARAMETER_EFFECTS[parameter]} So {fix} "
        f"{parameter}, and cross-validate again.",
        given={"setting": parameter, "training": train_percent / 100, "held_out": cv_percent / 100},
    )
