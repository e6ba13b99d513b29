"""Problem families on what classification is, and how a classifier is tested."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import Problem, family, number, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


def join_with_and(items: Iterable[object]) -> str:
    """Return `items` as an English list, such as "a, b and c"."""
    *leading, last = map(str, items)
    return f"{', '.join(leading)} and {last}"


@family("A table of examples", minutes=2)
def size_of_feature_table(rng: np.random.Generator) -> Problem:
    measurements = ["age", "height", "weight", "pulse", "temperature", "blood sugar"]
    features = rng.permutation(measurements)[: rng.integers(3, 7)].tolist()
    columns = rng.permutation([*features, "diagnosis"]).tolist()
    row_count = 10 * int(rng.integers(3, 10))
    dropped_count = int(rng.integers(2, 10))
    kept_count = row_count - dropped_count
    feature_count = len(features)
    return Problem(
        f"A clinic wants to predict a patient's diagnosis. Its table has {row_count} rows and "
        f"these columns: {join_with_and(columns)}. It drops the {dropped_count} rows that lack a "
        "measurement, and uses every feature. How many numbers in all are in X, the table of "
        "features?",
        kept_count * feature_count,
        mistakes=[
            Mistake(
                "with the target",
                "That is the size of X and y together.",
                kept_count * (feature_count + 1),
            ),
            Mistake(
                "no rows dropped",
                "That is the size before any row is dropped.",
                row_count * feature_count,
            ),
            Mistake(
                "rows only", "That is the number of rows. Each holds several numbers.", kept_count
            ),
        ],
        working=f"The diagnosis is the target, so it goes in y. The other {feature_count} columns "
        f"are the features. There are {row_count} − {dropped_count} = {kept_count} rows left, so "
        f"X has the shape ({kept_count}, {feature_count}) and holds {kept_count} × "
        f"{feature_count} = {kept_count * feature_count} numbers.",
        given={"rows": row_count, "dropped": dropped_count, "columns": columns},
    )


@family("A split", minutes=2)
def stratified_split_count(rng: np.random.Generator) -> Problem | None:
    test_fractions = [(4, "a quarter"), (5, "a fifth"), (10, "a tenth")]
    denominator, fraction_text = test_fractions[rng.integers(3)]
    class_counts = (denominator * rng.choice(np.arange(3, 16), 3, replace=False)).tolist()
    species_index = rng.integers(3)
    species = SPECIES[species_index]
    species_count = class_counts[species_index]
    test_count = species_count // denominator
    training_size = sum(class_counts) - sum(class_counts) // denominator
    if training_size % 3:
        return None
    return Problem(
        "A table holds these numbers of penguins."
        + table(SPECIES, [class_counts])
        + f"You hold back {fraction_text} of the rows as the test set. The split is stratified: "
        f"both sets have the same mix of species. How many {species}s are in the training set?",
        species_count - test_count,
        mistakes=[
            Mistake("test set", f"That is the number of {species}s in the test set.", test_count),
            Mistake("every class", "That is the size of the whole training set.", training_size),
            Mistake(
                "equal classes",
                "That is a third of the training set, but the species are not equally common.",
                training_size // 3,
            ),
        ],
        working=f"To keep the mix, the test set takes {fraction_text} of each species. That is "
        f"{species_count} / {denominator} = {test_count} {species}s, which leaves {species_count} "
        f"− {test_count} = {species_count - test_count} for training.",
        given={"counts": class_counts, "test_size": 1 / denominator, "asked": species},
    )


def plot_bill_and_flipper_lengths(points: np.ndarray, labels: np.ndarray) -> "Picture":
    """Plot `points`, each a (bill length, flipper length), marked by species."""
    from helpers.plots.drawing import add_legend, draw_points
    from helpers.plots.picture import create_figure, finish

    figure, ax = create_figure(size=(5.5, 3.2))
    draw_points(ax, points, labels, size=70, alpha=1)
    ax.set(xlabel="bill length (mm)", xticks=range(36, 53, 2), xlim=(35, 53))
    ax.set(ylabel="flipper length (mm)", yticks=range(185, 226, 5), ylim=(181, 229))
    ax.grid()
    add_legend(figure)
    sentences = ["Scatter plot of penguins, each at (bill length, flipper length) in mm."]
    for species in SPECIES:
        coordinates = [f"({bill}, {flipper})" for bill, flipper in points[labels == species]]
        sentences.append(f"{species}: {join_with_and(coordinates)}.")
    return finish(figure, " ".join(sentences), points, labels)


def snap_to_grid(values: np.ndarray, grid: list[int]) -> np.ndarray:
    """Replace each of `values` with the nearest entry of `grid`."""
    distances = np.abs(values[:, None] - grid)
    return np.array(grid)[distances.argmin(axis=1)]


@family("A rule with two thresholds", minutes=4)
def threshold_rule_mistakes(rng: np.random.Generator) -> Problem | None:
    bill_threshold = int(rng.choice([42, 44, 46]))
    flipper_threshold = int(rng.choice([200, 205, 210]))
    labels = np.repeat(SPECIES, 4)
    # Sample around each species' real mean, then snap to grid lines other than the thresholds.
    bill_grid = [length for length in range(36, 53, 2) if length != bill_threshold]
    flipper_grid = [length for length in range(185, 226, 5) if length != flipper_threshold]
    species_means = [[40, 193], [48, 197], [47, 214]]
    samples = rng.normal(np.repeat(species_means, 4, axis=0), [4, 9])
    bill_lengths = snap_to_grid(samples[:, 0], bill_grid)
    flipper_lengths = snap_to_grid(samples[:, 1], flipper_grid)
    points = np.column_stack([bill_lengths, flipper_lengths])
    predicted = np.select(
        [flipper_lengths > flipper_threshold, bill_lengths > bill_threshold],
        ["Gentoo", "Chinstrap"],
        "Adelie",
    )
    predicted_bill_first = np.select(
        [bill_lengths > bill_threshold, flipper_lengths > flipper_threshold],
        ["Chinstrap", "Gentoo"],
        "Adelie",
    )
    error_count = int(np.sum(predicted != labels))
    if len(np.unique(points, axis=0)) < 12 or not 1 <= error_count <= 5:
        return None
    regions = {
        "Gentoo": f"flipper over {flipper_threshold}",
        "Chinstrap": f"of the rest, bill over {bill_threshold}",
        "Adelie": "all others",
    }
    errors_by_region = {
        species: np.sum(labels[predicted == species] != species) for species in regions
    }
    rows = [
        [condition, species, np.sum(predicted == species), errors_by_region[species]]
        for species, condition in regions.items()
    ]
    return Problem(
        f"A rule says that a flipper over {flipper_threshold} mm means Gentoo. Among the rest, a "
        f"bill over {bill_threshold} mm means Chinstrap. Every other bird is an Adelie. The "
        "figure shows 12 made-up penguins with their true species. How many of them does the "
        "rule get wrong?",
        error_count,
        mistakes=[
            Mistake(
                "counts the right ones", "That is how many the rule gets right.", 12 - error_count
            ),
            Mistake(
                "bill first",
                "That is the count for a rule that asks about the bill first. This one starts "
                "with the flipper.",
                int(np.sum(predicted_bill_first != labels)),
            ),
        ],
        working=f"Draw a line across the plot at {flipper_threshold} mm, and a line down from it "
        f"at {bill_threshold} mm. In each region, count the penguins that are not of the "
        "predicted species."
        + table(["region", "prediction", "penguins", "wrong"], rows)
        + f"The rule gets {' + '.join(map(str, errors_by_region.values()))} = {error_count} wrong.",
        figure=lambda: plot_bill_and_flipper_lengths(points, labels),
        given={
            "points": points,
            "labels": labels,
            "bill": bill_threshold,
            "flipper": flipper_threshold,
        },
    )


@family("Scoring predictions", minutes=2)
def accuracy_of_labels(rng: np.random.Generator) -> Problem:
    classes = np.array(["ash", "elm", "oak"])
    row_count = int(rng.choice([8, 10, 12]))
    true_codes = rng.permutation(np.arange(row_count) % 3)
    is_wrong = rng.permutation(row_count) < rng.integers(2, row_count // 2 + 2)
    shifts = rng.integers(1, 3, row_count)
    predicted_codes = np.where(is_wrong, (true_codes + shifts) % 3, true_codes)
    y_true, y_pred = classes[true_codes], classes[predicted_codes]
    correct_count = row_count - int(is_wrong.sum())
    return Problem(
        f"A model names {row_count} trees from their leaves."
        + table(
            ["tree", *range(1, row_count + 1)], [["true label", *y_true], ["prediction", *y_pred]]
        )
        + "What is its accuracy, as a number from 0 to 1?",
        correct_count / row_count,
        mistakes=[
            Mistake(
                "error rate",
                "That is the share of wrong predictions.",
                1 - correct_count / row_count,
            ),
            Mistake(
                "a count", "That is the number of correct predictions, not a share.", correct_count
            ),
        ],
        working="The prediction matches the true label for trees "
        f"{join_with_and(np.flatnonzero(~is_wrong) + 1)}. That is {correct_count} of the "
        f"{row_count}, so the accuracy is {correct_count} / {row_count} = "
        f"{number(correct_count / row_count)}.",
        given={"y_true": y_true, "y_pred": y_pred},
    )


@family("A baseline", minutes=2)
def majority_baseline_accuracy(rng: np.random.Generator) -> Problem | None:
    n_train = int(rng.choice([50, 100]))
    n_test = int(rng.choice([20, 25, 50]))
    class_probabilities = rng.dirichlet([8, 8, 8])
    train_counts = rng.multinomial(n_train, class_probabilities)
    test_counts = rng.multinomial(n_test, class_probabilities)
    majority_index = train_counts.argmax()
    if np.sum(train_counts == train_counts.max()) > 1 or min(*train_counts, *test_counts) < 2:
        return None
    species = SPECIES[majority_index]
    correct_count = int(test_counts[majority_index])
    mistakes = [
        Mistake(
            "training accuracy",
            "That is the baseline's accuracy on the training set.",
            train_counts.max() / n_train,
        ),
        Mistake(
            "one in three", "That is what a random pick of a species scores on average.", 1 / 3
        ),
    ]
    if correct_count < test_counts.max():
        message = (
            "That is the share of the test set's largest class. The baseline is a model, so it "
            "may not learn from the test set."
        )
        mistakes.append(Mistake("class from the test set", message, test_counts.max() / n_test))
    elif rng.random() < 0.7:  # favor draws where the two sets' majority classes differ
        return None
    return Problem(
        "An expedition split its penguins like this."
        + table(
            ["set", *SPECIES, "total"],
            [["training", *train_counts, n_train], ["test", *test_counts, n_test]],
        )
        + "What is the majority baseline's accuracy on the test set, as a number from 0 to 1?",
        correct_count / n_test,
        mistakes=mistakes,
        working=f"The most common class in the training set is {species}, with "
        f"{train_counts.max()} birds, so the baseline always says {species}. On the test set it "
        f"is right about the {correct_count} {species}s and no others: {correct_count} / {n_test} "
        f"= {number(correct_count / n_test)}.",
        given={"train": train_counts, "test": test_counts},
    )


@family("Four models", minutes=2)
def model_that_overfits(rng: np.random.Generator) -> Problem:
    # In hundredths. The overfit model need not have the best training or the worst test score.
    train_scores = rng.integers([84, 90, 76, 60], [101, 100, 90, 72])
    score_gaps = rng.integers([13, 1, -2, -1], [25, 4, 4, 3])
    order = rng.permutation(4)
    train_scores, score_gaps = train_scores[order] / 100, score_gaps[order] / 100
    test_scores = train_scores - score_gaps
    overfit_index = score_gaps.argmax()
    options = [f"model {letter}" for letter in "ABCD"]
    score_rows = [
        [letter, f"{train_scores:.2f}", f"{test_scores:.2f}"]
        for letter, train_scores, test_scores in zip("ABCD", train_scores, test_scores, strict=True)
    ]
    return Problem(
        "Four models were fitted on the same training set, and scored on the same large test set."
        + table(["model", "training accuracy", "test accuracy"], score_rows)
        + "Which one overfits most?",
        options[overfit_index],
        mistakes=[
            Mistake(
                "little or no gap",
                f"That model scores {train_text} in training and {test_text} in the test, so it "
                "does about as well on new rows as on its own.",
                f"model {letter}",
            )
            for letter, train_text, test_text in score_rows[:overfit_index]
            + score_rows[overfit_index + 1 :]
        ],
        working="The mark of overfitting is a training score well above the test score."
        + table(
            ["model", "training − test"],
            [
                [
                    letter,
                    f"{train_text} − {test_text} = {number(float(train_text) - float(test_text))}",
                ]
                for letter, train_text, test_text in score_rows
            ],
        )
        + f"The gap is by far the widest for {options[overfit_index]}.",
        options=options,
        given={"train": train_scores, "test": test_scores},
    )


# Each entry: the noun for a row, a target, and its classes (None for a continuous target).
TARGETS = [
    ("parcel", "whether it will be on time or late", ["on time", "late"]),
    ("parcel", "which of the loading docks, numbered 1 to 4, it will leave from", [1, 2, 3, 4]),
    ("parcel", "how many hours its delivery will take", None),
    ("customer", "whether they will leave or stay", ["leave", "stay"]),
    ("customer", "whether they will pay by cash, card or check", ["cash", "card", "check"]),
    ("customer", "how many dollars they will spend next year", None),
    ("apple", "whether it is sound (written as 0) or bruised (written as 1)", [0, 1]),
    ("apple", "whether it is a Fuji, a Gala or a Braeburn", ["Fuji", "Gala", "Braeburn"]),
    ("apple", "its sugar content, from 0 to 20 percent", None),
    ("bus ride", "whether it will end at terminal 1 or terminal 2", [1, 2]),
    ("bus ride", "whether it is on route 10, 25 or 40", [10, 25, 40]),
    ("bus ride", "its length in kilometers", None),
]
TASK_DEFINITIONS = {
    "binary classification": "a target with exactly two classes",
    "multi-class classification": "a target with three or more classes",
    "regression": "a target that is an amount",
}


@family("A kind of problem", minutes=1)
def kind_of_task(rng: np.random.Generator) -> Problem:
    row_noun, target, classes = TARGETS[rng.integers(len(TARGETS))]
    feature_count = rng.integers(2, 13)
    row_count = 100 * rng.integers(2, 10)
    binary, multi_class, regression = TASK_DEFINITIONS
    if classes is None:
        answer = regression
        reason = "an amount, for which a guess can be nearly right"
    else:
        answer = binary if len(classes) == 2 else multi_class
        reason = f"one of {len(classes)} classes, and a guess is either right or wrong"
    return Problem(
        f"A table describes {row_count} {row_noun}s by {feature_count} features. For each new "
        f"{row_noun}, you want to predict {target}. What kind of problem is this?",
        answer,
        mistakes=[
            Mistake(
                f"says {task}", f"That needs {definition}. What values can this one take?", task
            )
            for task, definition in TASK_DEFINITIONS.items()
            if task != answer
        ],
        working="The target decides, whatever the number of rows or features. Here the target is "
        f"{reason}. So this is {answer}.",
        options=list(TASK_DEFINITIONS),
        given={"classes": classes},
    )
