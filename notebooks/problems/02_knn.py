"""Problem families on k-nearest neighbors."""

from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import Problem, family, number, point, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

FRUITS = ["apple", "pear"]


@family("A distance", minutes=2)
def euclidean_distance(rng: np.random.Generator) -> Problem | None:
    a, b = rng.integers(1, 10, size=(2, 3))
    differences = np.abs(a - b)
    squared_distance = int(np.sum(differences**2))
    if not differences.all():
        return None
    return Problem(
        f"Two plants are described by the rows {point(a)} and {point(b)}. "
        "What is the Euclidean distance between them?",
        squared_distance**0.5,
        mistakes=[
            Mistake(
                "no square root", "That is the sum of squares, before the root.", squared_distance
            ),
            Mistake(
                "Manhattan",
                "That is the sum of the gaps: the Manhattan distance.",
                sum(differences),
            ),
        ],
        working="Find the gap in each feature, and square it."
        + table(["feature", 1, 2, 3], [["gap", *differences], ["squared", *differences**2]])
        + f"The squares add up to {squared_distance}, and √{squared_distance} = "
        f"{number(squared_distance**0.5)}.",
        given={"a": a, "b": b},
    )


def plot_fruits_and_query(points: np.ndarray, labels: np.ndarray, query: np.ndarray) -> "Picture":
    from helpers.plots.drawing import add_legend, draw_points, draw_query
    from helpers.plots.picture import create_figure, finish

    figure, ax = create_figure(size=(5.5, 3.2))
    draw_points(ax, points, labels, size=70, alpha=1)
    draw_query(ax, query)
    ax.set(xlabel="sweetness", xticks=range(1, 10), xlim=(0.5, 9.5))
    ax.set(ylabel="crunch", yticks=range(1, 8), ylim=(0.5, 7.5), aspect="equal")
    ax.grid()
    add_legend(figure)
    class_descriptions = " ".join(
        f"The {fruit}s are at {', '.join(map(point, points[labels == fruit]))}." for fruit in FRUITS
    )
    summary = (
        f"Scatter plot of fruits, each at (sweetness, crunch). The query is at {point(query)}."
    )
    return finish(figure, f"{summary} {class_descriptions}", points, labels, query)


@family("A vote", minutes=4)
def manhattan_vote_share(rng: np.random.Generator) -> Problem | None:
    k = int(rng.choice([3, 5]))
    target_class = FRUITS[rng.integers(2)]
    query = rng.integers([4, 3], [7, 6])
    points = rng.integers(1, [10, 8], size=(8, 2))
    labels = rng.permutation(np.repeat(FRUITS, 4))
    differences = np.abs(points - query)
    distances = differences.sum(axis=1)
    order = np.argsort(distances, kind="stable")
    vote_count = int(np.sum(labels[order[:k]] == target_class))
    has_duplicate_points = len(np.unique([query, *points], axis=0)) < 9
    has_tie_at_k = distances[order[k - 1]] == distances[order[k]]
    if has_duplicate_points or has_tie_at_k or vote_count in (0, k):
        return None
    mistakes = [
        Mistake("other class", "That is the other class's vote share.", 1 - vote_count / k),
        Mistake(
            "a count", f"That is the number of votes for {target_class}, not a share.", vote_count
        ),
        Mistake(
            "every row votes", f"That is the share of {target_class}s among all the fruits.", 0.5
        ),
    ]
    squared_distances = np.sum(differences**2, axis=1)
    euclidean_votes = labels[squared_distances < np.sort(squared_distances)[k]] == target_class
    if len(euclidean_votes) == k and euclidean_votes.sum() != vote_count:
        message = "That is the share by the Euclidean distance."
        mistakes.append(Mistake("Euclidean", message, euclidean_votes.mean()))
    rows = [
        [point(points[i]), labels[i], "{} + {} = {}".format(*differences[i], distances[i])]
        for i in order
    ]
    return Problem(
        "The figure shows eight training fruits and a query. Use kNN with the Manhattan distance "
        f"(p = 1), k = {k}, no scaling and one vote per neighbor. What is the vote share of "
        f"{target_class}, as a number from 0 to 1?",
        vote_count / k,
        mistakes=mistakes,
        working=f"Add each fruit's two gaps from the query at {point(query)}. Nearest first:"
        + table(["fruit", "kind", "distance"], rows)
        + f"The first {k} vote, and {target_class} gets {vote_count} / {k} = "
        f"{number(vote_count / k)}.",
        figure=lambda: plot_fruits_and_query(points, labels, query),
        given={"X": points, "y": labels, "query": query, "k": k, "asked": target_class},
    )


@family("A weighted vote", minutes=3)
def distance_weighted_share(rng: np.random.Generator) -> Problem | None:
    # Each reciprocal has at most two decimals, so no intermediate value is rounded.
    distances = rng.choice([0.5, 1, 1.25, 2, 2.5, 4, 5, 10], 6, replace=False)
    labels = rng.permutation(np.repeat(FRUITS, 3))
    k = int(rng.integers(3, 5))
    target_class = FRUITS[rng.integers(2)]
    neighbors = np.argsort(distances)[:k]
    neighbor_distances = distances[neighbors]
    is_target = labels[neighbors] == target_class
    target_weight = np.sum(1 / neighbor_distances[is_target])
    total_weight = np.sum(1 / neighbor_distances)
    if is_target.all() or not is_target.any():
        return None
    share_of_all_rows = np.average(labels == target_class, weights=1 / distances)
    return Problem(
        "Six training fruits lie at these distances from a query."
        + table(["fruit", *"ABCDEF"], [["kind", *labels], ["distance", *distances]])
        + f"Use kNN with k = {k}, and give each neighbor a weight of 1 / distance. What is the "
        f"vote share of {target_class}, as a number from 0 to 1?",
        float(target_weight / total_weight),
        mistakes=[
            Mistake("no weights", "That is the share with equal votes.", is_target.mean()),
            Mistake(
                "not a share",
                f"That is the weight of the {target_class} votes, not a share.",
                target_weight,
            ),
            Mistake(
                "every row votes", "That is the share if all six fruits vote.", share_of_all_rows
            ),
        ],
        working=f"Only the {k} nearest fruits vote."
        + table(
            ["kind", *labels[neighbors]],
            [["distance", *neighbor_distances], ["weight", *1 / neighbor_distances]],
        )
        + f"The weights add up to {number(total_weight)}, of which {target_class} collects "
        f"{number(target_weight)}. Its share is {number(target_weight)} / {number(total_weight)} "
        f"= {number(target_weight / total_weight)}.",
        given={"distances": distances, "y": labels, "k": k, "asked": target_class},
    )


@family("Scaling", minutes=2)
def scaled_test_value(rng: np.random.Generator) -> Problem:
    train_mean = 100 * int(rng.integers(38, 46))
    train_std = int(rng.choice([400, 500, 600, 800]))
    test_mean = train_mean + 100 * int(rng.choice([-2, -1, 1, 2]))
    test_std = train_std + 50 * int(rng.choice([-2, -1, 1, 2]))
    deviation = 100 * int(rng.choice([-1, 1]) * rng.integers(2, 11))
    mass, z = train_mean + deviation, deviation / train_std
    return Problem(
        "You are scaling (standardizing) the features of some penguins for kNN. Here is their "
        "body mass, in grams."
        + table(
            ["set", "mean", "standard deviation"],
            [["training", train_mean, train_std], ["test", test_mean, test_std]],
        )
        + f"A penguin in the test set weighs {mass} g. What is its scaled mass, z?",
        z,
        mistakes=[
            Mistake(
                "test set's numbers",
                "That is z by the test set's mean and standard deviation. Every row must be "
                "scaled in the same way as the rows that it is compared with.",
                (mass - test_mean) / test_std,
            ),
            Mistake("not divided", "That is still in grams, and z has no unit.", deviation),
            Mistake("sign", "That is the z of a bird on the other side of the mean.", -z),
        ],
        working="The mean and standard deviation are part of the model, so they come from the "
        f"training set, even for a test row: z = ({mass} − {train_mean}) / {train_std} = "
        f"{number(deviation)} / {train_std} = {number(z)}.",
        given={"mean": train_mean, "spread": train_std, "mass": mass},
    )


@family("Cross-validation", minutes=2)
def rows_in_each_fit(rng: np.random.Generator) -> Problem | None:
    fold_count = int(rng.choice([3, 4, 5, 10]))
    fold_size = 5 * int(rng.integers(3, 13))
    training_size = fold_count * fold_size
    test_size = 10 * int(rng.integers(training_size // 50 + 1, training_size // 25 + 2))
    row_count = training_size + test_size
    fit_size = training_size - fold_size
    if test_size % fold_count:
        return None
    return Problem(
        f"A table has {row_count} rows. You set {test_size} aside as the test set, and choose k "
        f"for kNN by {fold_count}-fold cross-validation. In one round of the cross-validation, "
        "how many rows is the model fitted on?",
        fit_size,
        mistakes=[
            Mistake("one fold", "That is the size of the fold that validates.", fold_size),
            Mistake(
                "no fold held out",
                "That is every training row, with none to validate.",
                training_size,
            ),
            Mistake(
                "test rows in the folds",
                "That is the count if the test rows are dealt into the folds too.",
                row_count - row_count // fold_count,
            ),
        ],
        working=f"The test set stays out, which leaves {row_count} − {test_size} = "
        f"{training_size} training rows. Each fold has {training_size} / {fold_count} = "
        f"{fold_size}. In a round, one fold validates and the other {fold_count - 1} fit the "
        f"model: {fold_count - 1} × {fold_size} = {fit_size} rows.",
        given={"rows": row_count, "held": test_size, "folds": fold_count},
    )


# Each entry: a step's text template, its correct data source, and the source that leaks.
STEPS = [
    ("Plot {}, and keep the two features that best separate the classes.", "fitting", "all"),
    (
        "Find each feature's mean and standard deviation in {}. Scale every row with them.",
        "fitting",
        "all",
    ),
    (
        "For each k, fit kNN on the fitting rows. Keep the k that scores best on {}.",
        "validation",
        "test",
    ),
    ("Fit kNN with that k on {}.", "fitting and validation", "all"),
]


@family("A team's method", minutes=2)
def step_with_the_leak(rng: np.random.Generator) -> Problem:
    test_size = 5 * int(rng.integers(8, 41))
    leak_index = rng.integers(5)  # 4 means that no step leaks
    sources, source_texts, step_list = [], [], ""
    for index, (template, correct_source, leaking_source) in enumerate(STEPS):
        source = leaking_source if index == leak_index else correct_source
        source_text = f"all {5 * test_size} rows" if source == "all" else f"the {source} rows"
        sources.append(source)
        source_texts.append(source_text)
        step_list += f"{index + 1}. {template.format(source_text)}\n"
    options = ["step 1", "step 2", "step 3", "step 4", "no step"]
    messages = [
        f"That step is decided by {text}. It learns from no test row." for text in source_texts
    ]
    messages.append("One of the steps does learn something from test rows.")
    conclusion = "None of them learns from a test row, so the test is fair."
    if leak_index < 4:
        conclusion = (
            f"Only {options[leak_index]} learns from test rows, so they are no longer unseen. "
            f"It should use the {STEPS[leak_index][1]} rows."
        )
    return Problem(
        f"A team splits {5 * test_size} rows at random: {3 * test_size} for fitting, {test_size} "
        f"for validation and {test_size} for the test. It takes these steps, and then reports the "
        "model's accuracy on the test rows.\n\n"
        f"{step_list}\nWhich step, if any, lets the test rows leak into the model?",
        options[leak_index],
        mistakes=[
            Mistake("misses the leak" if index == 4 else "blames a sound step", message, option)
            for index, (option, message) in enumerate(zip(options, messages, strict=True))
            if index != leak_index
        ],
        working="Ask which rows decide each step. Scaling a test row with numbers that were "
        "learned elsewhere is no leak."
        + table(["step", "decided by"], enumerate(source_texts, start=1))
        + conclusion,
        options=options,
        given={"sources": sources},
    )


def plot_accuracy_curves(ks: list[int], curves: dict[str, np.ndarray]) -> "Picture":
    """Plot accuracy against k. `curves` maps each legend label to its scores."""
    from helpers.plots.picture import create_figure, finish

    figure, ax = create_figure(size=(5.5, 3.2))
    for (label, scores), style in zip(curves.items(), ["^--", "o-"], strict=True):
        ax.plot(list(map(str, ks)), scores, style, label=label, markersize=8)
    ax.set(xlabel="k", ylabel="accuracy", yticks=np.arange(60, 101, 5) / 100, ylim=(0.57, 1.03))
    ax.grid()
    figure.legend(loc="outside upper center", ncols=2)
    curve_descriptions = [
        f"The {label} accuracy is {', '.join(map(number, curves[label]))}." for label in curves
    ]
    summary = f"Line chart of accuracy at k = {', '.join(map(str, ks))}."
    return finish(figure, " ".join([summary, *curve_descriptions]), ks, *curves.values())


@family("Two curves", minutes=2)
def k_from_two_curves(rng: np.random.Generator) -> Problem | None:
    ks = [1, *(int(rng.choice(choices)) for choices in ([3, 5], [9, 11], [21, 25], [51, 75]))]
    best_index = rng.integers(1, 4)
    indices = np.arange(5)
    # In steps of 0.05, so that every score is on a grid line.
    train_scores = 20 - np.cumsum([0, *rng.integers(1, 3, size=4)])
    best_cv_score = train_scores[best_index] - rng.integers(1, 3)
    cv_scores = np.where(
        indices > best_index, train_scores - 1, best_cv_score - (best_index - indices)
    )
    if cv_scores.min() < 12 or cv_scores[best_index + 1] >= best_cv_score:
        return None
    train_scores, cv_scores = train_scores / 20, cv_scores / 20
    options = [f"k = {k}" for k in ks]
    return Problem(
        "The figure shows kNN's training accuracy and its cross-validated accuracy at five "
        "values of k. Which of them should you expect to do best on new rows?",
        options[best_index],
        mistakes=[
            Mistake(
                "k too small" if index < best_index else "k too large",
                f"That k scores {train_scores[index]:.2f} on the rows that it was fitted on, and "
                f"{cv_scores[index]:.2f} on rows that it has not seen. Another k does better "
                "there.",
                options[index],
            )
            for index in indices[indices != best_index]
        ],
        working="Only the cross-validated accuracy is measured on rows that the model has not "
        f"seen. It peaks at {cv_scores[best_index]:.2f}, at {options[best_index]}. To the left "
        "the model overfits: the curves are farther apart. To the right it underfits: both "
        "curves are lower.",
        figure=lambda: plot_accuracy_curves(
            ks, {"training": train_scores, "cross-validated": cv_scores}
        ),
        options=options,
        given={"ks": ks, "training": train_scores, "cross_validated": cv_scores},
    )
