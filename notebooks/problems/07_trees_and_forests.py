"""Problem families on decision trees and forests."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import KEEP, Problem, family, number, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

LOG_HINT = f"On a calculator, log₂ x = ln x / ln 2. {KEEP}"
CLASS_RATIOS = [(1, 1), (1, 2), (1, 3), (1, 4), (2, 3)]


def compute_entropy_terms(class_counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return p × log₂(1/p) for each class with a nonzero count."""
    total = sum(class_counts)
    return np.array([count / total * np.log2(total / count) for count in class_counts if count])


def compute_entropy(class_counts: Sequence[int] | np.ndarray) -> float:
    """Return the entropy in bits."""
    return float(compute_entropy_terms(class_counts).sum())


def format_entropy_formula(class_counts: np.ndarray) -> str:
    """Return the entropy's formula with `class_counts` substituted."""
    total = sum(class_counts)
    return " + ".join(f"{count}/{total} × log₂({total}/{count})" for count in class_counts)


def compute_weighted_entropy(branches: np.ndarray) -> float:
    """Return the size-weighted mean entropy of `branches`, each a row of class counts."""
    entropies = [compute_entropy(branch) for branch in branches]
    return float(np.average(entropies, weights=branches.sum(axis=1)))


def build_weighted_entropy_formula_and_value(branches: np.ndarray) -> tuple[str, float]:
    """Return the weighted entropy's formula, and its value from the rounded terms in it."""
    sizes = branches.sum(axis=1)
    entropies = [round(compute_entropy(branch), 3) for branch in branches]
    terms = [
        f"{size}/{sum(sizes)} × {number(entropy)}"
        for size, entropy in zip(sizes, entropies, strict=True)
    ]
    return " + ".join(terms), round(np.average(entropies, weights=sizes), 3)


def describe_node_species_counts(counts: np.ndarray) -> str:
    return "A tree's node holds penguins: {} Adelie, {} Chinstrap and {} Gentoo. ".format(*counts)


@family("Entropy", minutes=3)
def entropy_of_a_node(rng: np.random.Generator) -> Problem | None:
    counts = rng.integers(1, 10, size=3)
    proportions = counts / counts.sum()
    entropy = compute_entropy(counts)
    terms = compute_entropy_terms(counts).round(3)
    if number(terms.sum()) != number(entropy):
        return None
    entropy_in_nats = entropy * np.log(2)
    unweighted_sum = -np.log2(proportions).sum()
    return Problem(
        describe_node_species_counts(counts) + f"What is its entropy, in bits? {LOG_HINT}",
        entropy,
        mistakes=[
            Mistake(
                "natural logarithm", "That is the entropy with ln. Bits need log₂.", entropy_in_nats
            ),
            Mistake(
                "base 10", "That is the entropy in base 10, not base 2.", entropy * np.log10(2)
            ),
            Mistake(
                "not weighted", "That is the sum of the surprises, unweighted.", unweighted_sum
            ),
            Mistake("negative", "The sign is wrong. Entropy is never negative.", -entropy),
        ],
        working=f"There are {counts.sum()} penguins. Multiply each class's share p by its "
        f"surprise, log₂(1/p), and add.\n\nH = {format_entropy_formula(counts)}\n\n"
        f"H = {' + '.join(map(number, terms))} = {number(entropy)} bits",
        within=0.01,
        given={"counts": counts},
    )


@family("Gini impurity", minutes=2)
def gini_of_a_node(rng: np.random.Generator) -> Problem:
    total = rng.choice([10, 12, 15, 20])
    counts = 1 + rng.multinomial(total - 3, rng.dirichlet([2, 2, 2]))
    sum_of_squares = np.sum(counts**2)
    match_probability = sum_of_squares / total**2
    error_rate = 1 - counts.max() / total
    return Problem(
        describe_node_species_counts(counts) + f"What is its Gini impurity? {KEEP}",
        float(1 - match_probability),
        mistakes=[
            Mistake(
                "not subtracted",
                "That is the chance that two draws match in class.",
                match_probability,
            ),
            Mistake("error rate", "That is the share outside the largest class.", error_rate),
            Mistake(
                "entropy",
                "That is the entropy, the other measure of impurity.",
                compute_entropy(counts),
            ),
        ],
        working=f"There are {total} penguins. Square each class's share, and add.\n\n"
        f"{' + '.join(f'({count}/{total})²' for count in counts)} = {sum_of_squares}/{total**2}\n\n"
        f"The Gini impurity is 1 − {sum_of_squares}/{total**2} = {number(1 - match_probability)}.",
        within=0.01,
        given={"counts": counts},
    )


@family("Information gain", minutes=4)
def gain_of_a_question(rng: np.random.Generator) -> Problem | None:
    branches = rng.integers(1, 13, size=(2, 2))
    parent_entropy = compute_entropy(branches.sum(axis=0))
    child_entropy = compute_weighted_entropy(branches)
    gain = parent_entropy - child_entropy
    formula, rounded_child_entropy = build_weighted_entropy_formula_and_value(branches)
    if gain < 0.08 or number(round(parent_entropy, 3) - rounded_child_entropy) != number(gain):
        return None
    entropies = [compute_entropy(branch) for branch in branches]
    unweighted_gain = parent_entropy - np.mean(entropies)
    named_branches = list(zip(["Calm", "Windy"], branches, strict=True))
    return Problem(
        f"A node holds {branches.sum()} days, and its entropy is {number(parent_entropy)} "
        f"{'bit' if number(parent_entropy) == '1' else 'bits'}. A question about the wind splits "
        "it in two."
        + table(
            ["branch", "did not play", "played"],
            [[name, *counts] for name, counts in named_branches],
        )
        + f"What is the question's information gain, in bits? {LOG_HINT}",
        gain,
        mistakes=[
            Mistake(
                "entropy after", "That is the entropy left, not the entropy removed.", child_entropy
            ),
            Mistake(
                "branches not weighted",
                "That is the gain if both branches count equally, but they differ in size.",
                unweighted_gain,
            ),
            Mistake(
                "entropies added",
                "That takes off each branch's whole entropy. Weight each by its share of the days.",
                parent_entropy - sum(entropies),
            ),
        ],
        working="Find the entropy of each branch.\n\n"
        + "".join(
            f"{name}: {format_entropy_formula(counts)} = {number(compute_entropy(counts))}\n\n"
            for name, counts in named_branches
        )
        + f"Weight each by its share of the days: {formula} = {number(rounded_child_entropy)}.\n\n"
        f"The gain is {number(parent_entropy)} − {number(rounded_child_entropy)} = {number(gain)} "
        "bits.",
        within=0.01,
        given={"branches": branches},
    )


@family("A threshold", minutes=4)
def threshold_with_most_gain(rng: np.random.Generator) -> Problem | None:
    values = np.sort(rng.choice(np.arange(100, 320, 20), size=4, replace=False))
    minutes = rng.permutation([*values, *rng.choice(values, size=2, replace=False)])
    has_left = rng.integers(2, size=6)
    thresholds = ((values[:-1] + values[1:]) // 2).tolist()
    splits = {}
    for threshold in thresholds:
        counts_below = np.bincount(has_left[minutes <= threshold], minlength=2)
        counts_above = np.bincount(has_left[minutes > threshold], minlength=2)
        splits[threshold] = np.array([counts_below, counts_above])
    child_entropies = {
        threshold: compute_weighted_entropy(splits[threshold]) for threshold in thresholds
    }
    best, second, third = sorted(thresholds, key=child_entropies.get)
    if child_entropies[best] == 0 or child_entropies[second] - child_entropies[best] < 0.05:
        return None
    rows = []
    for threshold, branches in splits.items():
        formula, rounded_entropy = build_weighted_entropy_formula_and_value(branches)
        outcomes = [f"{stayed} stayed, {churned} left" for stayed, churned in branches]
        rows.append([threshold, *outcomes, f"{formula} = {number(rounded_entropy)}"])
    second_best_message = "That is a halfway point, but another one leaves less entropy."
    data_value_message = "That is one of the values. A threshold lies halfway between two of them."
    return Problem(
        'A tree will split six customers by asking "day minutes ≤ t?", to predict who leaves.'
        + table(["day minutes", *minutes], [["outcome", *np.where(has_left, "left", "stayed")]])
        + "It tries each t that lies halfway between neighboring distinct values. Which t has the "
        "highest information gain? Here are the entropies of small mixed groups."
        + table(
            ["ratio of the classes", *(f"{a} to {b}" for a, b in CLASS_RATIOS)],
            [["entropy (bits)", *map(compute_entropy, CLASS_RATIOS)]],
        )
        + "Give the value of t.",
        best,
        mistakes=[
            Mistake("second-best threshold", second_best_message, second),
            Mistake("lowest gain", "No halfway point gains less than that one.", third),
            Mistake("a value as threshold", data_value_message, values[thresholds.index(best)]),
        ],
        working=f"In order, the distinct values are {', '.join(map(str, values))}. For each "
        "halfway point, count the outcomes in each branch, and weight the branches' entropies."
        + table(["t", "≤ t", "> t", "entropy after"], rows)
        + "The entropy before is the same for all three, so the lowest entropy after has the "
        f"highest gain: t = {best}.",
        given={"minutes": minutes, "left": has_left},
    )


def plot_depth_two_churn_tree(splits: list[tuple[str, int]], leaf_counts: np.ndarray) -> "Picture":
    """Plot a tree of depth 2.

    `splits` holds the (feature, threshold) of the root, its left child and its right child.
    `leaf_counts` holds each leaf's (stayed, left) counts, from left to right.
    """
    from helpers.plots.picture import create_figure, finish

    figure, ax = create_figure(size=(5.5, 3.0))
    positions = [(2, 2), (1, 1), (3, 1), (0.5, 0), (1.5, 0), (2.5, 0), (3.5, 0)]
    labels = [f"{feature}?" for feature, _ in splits] + [
        f"{stayed} stayed\n{churned} left" for stayed, churned in leaf_counts
    ]

    def draw_label(position: Sequence[float] | np.ndarray, label: str, edge_color: str) -> None:
        box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": edge_color}
        ax.text(*position, label, ha="center", va="center", size=11, bbox=box)

    for node, (_, threshold) in enumerate(splits):
        for child, operator in [(2 * node + 1, "≤"), (2 * node + 2, ">")]:
            endpoints = np.array([positions[node], positions[child]])
            ax.plot(*endpoints.T, color="gray", linewidth=1.2)
            draw_label(endpoints.mean(axis=0), f"{operator} {threshold}", "none")
    for position, label in zip(positions, labels, strict=True):
        draw_label(position, label, "black")
    ax.set(xlim=(0, 4), ylim=(-0.3, 2.2))
    ax.set_axis_off()
    conditions = [
        (f"{feature} at most {threshold}", f"{feature} above {threshold}")
        for feature, threshold in splits
    ]
    sentences = ["A decision tree with four leaves."]
    for index, (stayed, churned) in enumerate(leaf_counts):
        root_side, child_side = divmod(index, 2)
        path = f"{conditions[0][root_side]} and {conditions[1 + root_side][child_side]}"
        sentences.append(f"With {path}: {stayed} stayed, {churned} left.")
    return finish(figure, " ".join(sentences), leaf_counts)


@family("Reading a tree", minutes=2)
def probability_from_a_tree(rng: np.random.Generator) -> Problem:
    step_sizes = {"day minutes": 50, "evening minutes": 40, "service calls": 1}
    thresholds = {feature: step * rng.integers(2, 6) for feature, step in step_sizes.items()}
    customer = {
        feature: thresholds[feature] + step * rng.choice([-1, 0, 1, 2])
        for feature, step in step_sizes.items()
    }
    splits = [
        (feature, thresholds[feature]) for feature in rng.permutation(list(step_sizes)).tolist()
    ]
    leaf_counts = rng.integers(4, 50, size=(4, 2))
    sides = [int(customer[feature] > threshold) for feature, threshold in splits]  # 0 is ≤, 1 is >
    root_side = sides[0]
    child_side = sides[1 + root_side]
    stayed, churned = leaf_counts[2 * root_side + child_side]
    sibling_leaf = leaf_counts[2 * root_side + 1 - child_side]
    probability = float(churned / (stayed + churned))
    path = [
        f"{feature} = {customer[feature]}, which is "
        f"{'>' if customer[feature] > threshold else '≤'} {threshold}"
        for feature, threshold in (splits[0], splits[1 + root_side])
    ]
    wrong_leaf_message = "That is another leaf's share. Check each value against its threshold."
    return Problem(
        "Each leaf of this tree counts its training customers. A new customer has {} day minutes, "
        "{} evening minutes and {} service {}. ".format(
            *customer.values(), "call" if customer["service calls"] == 1 else "calls"
        )
        + "What probability of leaving, from 0 to 1, does the tree give them?",
        probability,
        mistakes=[
            Mistake("other class", "That is the share of the leaf who stayed.", 1 - probability),
            Mistake(
                "odds", "That is leavers per stayer, not a share of the leaf.", churned / stayed
            ),
            Mistake("wrong leaf", wrong_leaf_message, sibling_leaf[1] / sibling_leaf.sum()),
        ],
        working=f"At the root, {path[0]}. At the next node, {path[1]}. In that leaf, {stayed} "
        f"stayed and {churned} left, so the probability is {churned}/{stayed + churned} = "
        f"{number(probability)}.",
        figure=lambda: plot_depth_two_churn_tree(splits, leaf_counts),
        given={"questions": splits, "leaves": leaf_counts, "customer": customer},
    )


@family("Four models", minutes=2)
def tree_model_from_its_scores(rng: np.random.Generator) -> Problem:
    symptoms = {
        "stump": "has the lowest training score, as a model with just one question would",
        "pruned tree": "fits well but not perfectly, as a tree with its odd splits cut off would",
        "unlimited tree": "fits its training rows perfectly and loses the most on held-out rows, "
        "as a single tree that overfits would",
        "forest": "fits its training rows perfectly and also does best on held-out rows, as an "
        "average of many deep trees would",
    }
    train_scores = rng.integers([68, 91, 100, 100], [75, 95, 101, 101]) / 100
    cv_scores = np.array([train_scores[0] - 0.01, *rng.integers([86, 78, 92], [90, 84, 96]) / 100])
    shuffled_names = [f"Model {letter}" for letter in rng.permutation(list("ABCD"))]
    model_names = dict(zip(symptoms, shuffled_names, strict=True))
    scores = dict(zip(model_names.values(), zip(train_scores, cv_scores, strict=True), strict=True))
    explanations = {
        model_type: f"{model_names[model_type]} {symptom}."
        for model_type, symptom in symptoms.items()
    }
    target_type = list(symptoms)[rng.integers(1, 4)]  # the stump is too easy to spot
    return Problem(
        "Four models were fitted to the same 3,000 customers: a stump (depth 1), an unlimited tree "
        "(no depth limit, no pruning), a pruned tree, and a random forest of 100 unlimited trees. "
        "Here are their accuracies, in no special order."
        + table(
            ["model", "training", "cross-validated"],
            [[name, *(f"{score:.2f}" for score in scores[name])] for name in sorted(scores)],
        )
        + f"Which is most likely the {target_type}?",
        model_names[target_type],
        mistakes=[
            Mistake(model_type, explanations[model_type], model_names[model_type])
            for model_type in symptoms
            if model_type != target_type
        ],
        working="The training score shows how closely a model can follow its rows. The drop to the "
        "cross-validated score shows how much of that fails on other rows.\n\n"
        + "".join(f"- {line}\n" for line in sorted(explanations.values()))
        + f"\nSo the {target_type} is most likely {model_names[target_type]}.",
        options=sorted(scores),
        given={"scores": scores, "asked": target_type},
    )


@family("Out of the bag", minutes=3)
def out_of_bag_probability(rng: np.random.Generator) -> Problem | None:
    samples = rng.integers(1, 7, size=(5, 6))
    row = rng.integers(1, 7)
    is_out_of_bag = ~(samples == row).any(axis=1)
    tree_probabilities = rng.choice([1, 2, 3, 4, 6, 7, 8, 9], size=5) / 10
    if is_out_of_bag.sum() not in (2, 3):
        return None
    probability = float(tree_probabilities[is_out_of_bag].mean())
    tree_names = np.array(list("ABCDE"))
    rows = zip(
        tree_names,
        (", ".join(map(str, sample)) for sample in samples),
        tree_probabilities,
        strict=True,
    )
    in_bag_message = f"That is the average of the trees that drew row {row}."
    votes_message = (
        "That is the share of the out-of-bag trees that vote yes. Average their probabilities."
    )
    return Problem(
        "A forest averages its trees' probabilities. Each of its five trees was grown on a "
        "bootstrap sample of the training rows 1 to 6."
        + table(["tree", "rows drawn", f"probability of yes for row {row}"], rows)
        + f"What is the out-of-bag probability of yes for row {row}?",
        probability,
        mistakes=[
            Mistake(
                "all trees", "That is the average of all five trees.", tree_probabilities.mean()
            ),
            Mistake("in the bag", in_bag_message, tree_probabilities[~is_out_of_bag].mean()),
            Mistake("votes", votes_message, np.mean(tree_probabilities[is_out_of_bag] > 0.5)),
        ],
        working=f"Only the trees that never drew row {row} may predict it: "
        f"{', '.join(tree_names[is_out_of_bag][:-1])} and {tree_names[is_out_of_bag][-1]}. Their "
        f"average is ({' + '.join(map(number, tree_probabilities[is_out_of_bag]))}) / "
        f"{is_out_of_bag.sum()} = {number(probability)}.",
        given={"samples": samples, "row": row, "chances": tree_probabilities},
    )
