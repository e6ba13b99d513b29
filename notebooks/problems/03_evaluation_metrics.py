"""Problem families on evaluation metrics."""

from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import Problem, family, number, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture

# Each entry: the plural noun for the rows, and the positive class.
TASKS = [("payments", "fraud"), ("emails", "spam"), ("parts", "faulty"), ("deliveries", "late")]
METRIC_DESCRIPTIONS = {
    "precision": "Precision is the share of the flagged rows that really are positive.",
    "recall": "Recall is the share of the real positives that get flagged.",
    "AUC": "AUC scores the order of the rows, over all thresholds at once.",
    "log loss": "Log loss scores the probabilities themselves.",
}


def choose_row_noun_and_positive_class(rng: np.random.Generator) -> tuple[str, str]:
    """Return a random (row noun, positive class) pair."""
    return TASKS[rng.integers(len(TASKS))]


@family("A confusion matrix", minutes=2)
def share_from_confusion_matrix(rng: np.random.Generator) -> Problem:
    row_noun, positive = choose_row_noun_and_positive_class(rng)
    metric = str(rng.choice(["precision", "recall"]))
    tp, fp, fn, tn = rng.integers([4, 2, 2, 30], [30, 20, 20, 90]).tolist()
    labels = [f"not {positive}", positive]
    matrix = np.array([[tn, fp], [fn, tp]])
    if rng.random() < 0.5:  # some books put TP at the top left
        labels, matrix = labels[::-1], matrix[::-1, ::-1]
    scores = {"precision": tp / (tp + fp), "recall": tp / (tp + fn)}
    if metric == "precision":
        other_metric, error_name, error_count = "recall", "FP", fp
    else:
        other_metric, error_name, error_count = "precision", "FN", fn
    return Problem(
        f'A model is tested on {matrix.sum()} {row_noun}. The positive class is "{positive}".'
        + table(
            ["", *(f"predicted {label}" for label in labels)],
            [[f"really {label}", *counts] for label, counts in zip(labels, matrix, strict=True)],
        )
        + f"What is the model's {metric}, from 0 to 1?",
        scores[metric],
        mistakes=[
            Mistake(
                other_metric,
                f"That is the {other_metric}. {METRIC_DESCRIPTIONS[other_metric]}",
                scores[other_metric],
            ),
            Mistake(
                "accuracy",
                "That is the accuracy: the share of all rows that the model gets right.",
                (tp + tn) / matrix.sum(),
            ),
            Mistake(
                "other class",
                f'That is the {metric} for the class "not {positive}".',
                tn / (tn + fp + fn - error_count),
            ),
        ],
        working=f"Read the labels: TP = {tp}, FP = {fp} (false alarms), FN = {fn} (misses) and "
        f"TN = {tn}. {METRIC_DESCRIPTIONS[metric]}\n\n"
        f"TP / (TP + {error_name}) = {tp} / ({tp} + {error_count}) = {number(scores[metric])}.",
        given={"matrix": matrix, "labels": labels, "positive": positive, "asked": metric},
    )


@family("An F1 score", minutes=3)
def f1_from_a_report(rng: np.random.Generator) -> Problem:
    row_noun, positive = choose_row_noun_and_positive_class(rng)
    tp, fp, fn = rng.integers([4, 2, 2], [25, 30, 30]).tolist()
    row_count = int(rng.choice([100, 200, 500]))
    precision = tp / (tp + fp)
    recall = tp / (tp + fn)
    f1 = 2 * tp / (2 * tp + fp + fn)
    return Problem(
        f'Of {row_count} {row_noun}, {tp + fn} really are in the positive class, "{positive}". A '
        f"model flags {tp + fp} {row_noun} as positive, and is right about {tp} of them. What is "
        "its F1 score, from 0 to 1?",
        f1,
        mistakes=[
            Mistake(
                "plain mean",
                "That is the plain mean of precision and recall. F1 is their harmonic mean.",
                (precision + recall) / 2,
            ),
            Mistake("no 2", "That is precision × recall / (precision + recall).", f1 / 2),
            Mistake("Jaccard", "That is TP / (TP + FP + FN): Jaccard.", tp / (tp + fp + fn)),
        ],
        working=f"TP = {tp}. The other flags are false alarms: FP = {tp + fp} − {tp} = {fp}. "
        f"The other positives are misses: FN = {tp + fn} − {tp} = {fn}.\n\n"
        f"F1 = 2 × TP / (2 × TP + FP + FN) = {2 * tp} / ({2 * tp} + {fp} + {fn}) = {number(f1)}."
        f"\n\nThe harmonic mean of the precision, {tp}/{tp + fp}, and the recall, "
        f"{tp}/{tp + fn}, comes to the same.",
        within=0.012,
        given={"total": row_count, "real": tp + fn, "flagged": tp + fp, "both": tp},
    )


@family("Scoring probabilities", minutes=3)
def log_loss_of_three_rows(rng: np.random.Generator) -> Problem | None:
    is_positive = rng.permutation([True, False, rng.random() < 0.5])
    p = rng.choice([0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95], size=3, replace=False)
    labels = np.where(is_positive, "yes", "no")
    true_class_probabilities = np.where(is_positive, p, 1 - p)
    losses = -np.log(true_class_probabilities)
    loss, rounded_sum = float(losses.mean()), losses.round(3).sum()
    if abs(rounded_sum / 3 - round(loss, 3)) > 0.0005:  # the working must add up as printed
        return None
    return Problem(
        'A model gives three clients a probability of "yes".'
        + table(["client", *"ABC"], [["truth", *labels], ["probability of yes", *p]])
        + "What is its log loss, as a mean over the clients? Use the natural logarithm (ln).",
        loss,
        mistakes=[
            Mistake("sum", "That is the sum of the three losses, not their mean.", 3 * loss),
            Mistake("base 10", "That is the result with base-10 logarithms.", loss / np.log(10)),
            Mistake("no minus", "That has the wrong sign: a loss is never negative.", -loss),
            Mistake(
                "always yes",
                'That would be the log loss if all three clients had said "yes".',
                -np.log(p).mean(),
            ),
        ],
        working='Take the probability given to what really happened. For a "no", that is 1 minus '
        'the probability of "yes". The loss is minus its natural logarithm.'
        + table(
            ["client", *"ABC"],
            [["given to the truth", *true_class_probabilities], ["loss", *losses]],
        )
        + f"The losses add up to {number(rounded_sum)}, and their mean is "
        f"{number(rounded_sum)} / 3 = {number(loss)}.",
        within=0.01,
        given={"actual": is_positive, "p": p},
    )


def plot_roc_curve(fpr: np.ndarray, tpr: np.ndarray, thresholds: np.ndarray) -> "Picture":
    from helpers.plots.metrics import set_up_roc_axes
    from helpers.plots.picture import create_figure, finish
    from helpers.plots.style import NEAR_BLACK

    figure, ax = create_figure(size=(4.6, 3.2))
    set_up_roc_axes(ax).remove()
    ax.plot([0, *fpr, 1], [0, *tpr, 1], "D-", color=NEAR_BLACK, markersize=5, lw=1.2, clip_on=False)
    ticks = np.arange(11) / 10
    points = list(zip(thresholds, fpr, tpr, strict=True))
    ax.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks, aspect="auto")
    ax.tick_params(labelsize=10)
    ax.grid(alpha=0.8)
    label_box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
    for threshold, *position in points:
        ax.annotate(
            f"t = {threshold}", position, (5, -13), textcoords="offset points", bbox=label_box
        )
    point_descriptions = "; ".join(f"t = {t} at FPR {x} and TPR {y}" for t, x, y in points)
    return finish(
        figure, f"A ROC curve with these thresholds marked: {point_descriptions}.", points
    )


@family("A ROC curve", minutes=3)
def errors_at_a_roc_point(rng: np.random.Generator) -> Problem | None:
    fpr = np.sort(rng.choice(np.arange(1, 8), size=3, replace=False)) / 10
    tpr = np.sort(rng.choice(np.arange(3, 10), size=3, replace=False)) / 10
    thresholds = np.sort(rng.choice(np.arange(2, 9), size=3, replace=False))[::-1] / 10
    positive_count, negative_count = (10 * rng.integers([2, 7], [7, 21])).tolist()
    point_fpr, point_tpr, threshold = rng.choice(np.column_stack([fpr, tpr, thresholds]))
    if min(tpr - fpr) < 0.15:
        return None
    fp = round(point_fpr * negative_count)
    tp = round(point_tpr * positive_count)
    fn = positive_count - tp
    return Problem(
        f"The figure shows a model's ROC curve on {positive_count} positive and {negative_count} "
        "negative rows. Each t is a threshold: a row is flagged as positive if its score reaches "
        f"t. At t = {threshold}, how many rows does the model get wrong?",
        fp + fn,
        mistakes=[
            Mistake("false alarms only", "That is the number of false alarms alone.", fp),
            Mistake("misses only", "That is the number of misses alone.", fn),
            Mistake("flagged", "That is how many rows are flagged, rightly or not.", tp + fp),
            Mistake(
                "totals swapped",
                f"That would be right for {negative_count} positive and {positive_count} negative "
                "rows.",
                round(point_fpr * positive_count + (1 - point_tpr) * negative_count),
            ),
        ],
        working=f"The point t = {threshold} has FPR {point_fpr} and TPR {point_tpr}.\n\n"
        f"FPR is a share of the negatives, so FP = {point_fpr} × {negative_count} = {fp}.\n\n"
        f"TPR is a share of the positives, so TP = {point_tpr} × {positive_count} = {tp}. The "
        f"other positives are missed: FN = {positive_count} − {tp} = {fn}.\n\n"
        f"The model gets FP + FN = {fp} + {fn} = {fp + fn} rows wrong.",
        figure=lambda: plot_roc_curve(fpr, tpr, thresholds),
        given={
            "curve": (fpr, tpr, thresholds),
            "sizes": (positive_count, negative_count),
            "t": threshold,
        },
    )


@family("An AUC", minutes=3)
def auc_from_seven_scores(rng: np.random.Generator) -> Problem | None:
    is_positive = rng.permutation([True] * 3 + [False] * 4)
    scores = np.sort(rng.integers(1, 10, size=7))[::-1] / 10
    pair_differences = scores[is_positive][:, None] - scores[~is_positive]
    wins = np.sum(pair_differences > 0, axis=1)
    ties = np.sum(pair_differences == 0, axis=1)
    if ties.sum() != 1:
        return None
    win_count = int(wins.sum())
    auc = (win_count + 0.5) / 12
    return Problem(
        'A model scores seven clients. The positive class is "yes", and a higher score is meant '
        'to say that "yes" is likelier.'
        + table(
            ["client", *"ABCDEFG"],
            [["truth", *np.where(is_positive, "yes", "no")], ["score", *scores]],
        )
        + "What is the area under its ROC curve (AUC)? A tie counts half.",
        auc,
        mistakes=[
            Mistake("reversed", "That is the AUC of the reversed ranking.", 1 - auc),
            Mistake("tie lost", "That is the result if the tie counts as a loss.", win_count / 12),
            Mistake(
                "tie won", "That is the result if the tie counts as a win.", (win_count + 1) / 12
            ),
        ],
        working="The AUC is the share of the pairs of one positive and one negative in which the "
        "positive scores higher. There are 3 × 4 = 12 such pairs."
        + table(
            ["positive's score", "negatives below it", "negatives tied with it"],
            zip(scores[is_positive], wins, ties, strict=True),
        )
        + f"The tie counts half, so the AUC is ({win_count} + 0.5) / 12 = {number(auc)}.",
        given={"actual": is_positive, "scores": scores},
    )


@family("A threshold", minutes=2)
def threshold_from_two_costs(rng: np.random.Generator) -> Problem:
    row_noun, positive = choose_row_noun_and_positive_class(rng)
    fp_cost, fn_cost = (5 * rng.integers(1, [11, 25])).tolist()
    threshold = fp_cost / (fp_cost + fn_cost)
    return Problem(
        f'A model gives {row_noun} a calibrated probability of the positive class, "{positive}". '
        f"A miss costs {fn_cost} euros, a false alarm costs {fp_cost}, and a right decision costs "
        f"nothing. To keep the average cost lowest, from what probability upward should {row_noun} "
        "be flagged as positive? Give a number from 0 to 1.",
        threshold,
        mistakes=[
            Mistake("swapped", "That is the threshold with the two costs swapped.", 1 - threshold),
            Mistake("ratio", "That is one cost divided by the other.", fp_cost / fn_cost),
            Mistake("one half", "That is right only when both mistakes cost the same.", 0.5),
        ],
        working=f"Take a row with probability p. Flagging it risks a false alarm, and costs "
        f"{fp_cost} × (1 − p) on average. Not flagging it risks a miss, and costs {fn_cost} × "
        "p.\n\n"
        f"Flagging is at least as cheap when {fn_cost} × p ≥ {fp_cost} × (1 − p), that is, from p "
        f"= {fp_cost} / ({fp_cost} + {fn_cost}) = {number(threshold)} upward.",
        given={"alarm": fp_cost, "miss": fn_cost},
    )


# For each metric: the template of a use case that calls for it, and the reason.
USE_CASES = {
    "precision": (
        "It acts on every flag, at a fixed threshold. Acting on a negative wastes {high} euros, "
        "and overlooking a positive loses {low}.",
        "Here the threshold is fixed, and false alarms are the costly mistake.",
    ),
    "recall": (
        "It acts on every flag, at a fixed threshold. Acting on a negative wastes {low} euros, "
        "and overlooking a positive loses {high}.",
        "Here the threshold is fixed, and misses are the costly mistake.",
    ),
    "AUC": (
        "It sorts the {rows} by score, hides the scores, and works down the list. Some weeks it "
        "gets through {low}% of the list, and some weeks nearly all of it.",
        "Here only the order is used, and no one threshold applies.",
    ),
    "log loss": (
        "It flags nothing. For each of the {rows} it sets aside {high} euros times the predicted "
        "probability, to cover the expected cost.",
        "Here the size of each probability matters, and there is no threshold.",
    ),
}


@family("Choosing a metric", minutes=2)
def metric_that_suits_a_use(rng: np.random.Generator) -> Problem:
    row_noun, positive = choose_row_noun_and_positive_class(rng)
    answer = str(rng.choice(list(USE_CASES)))
    low, high = (rng.integers([2, 2], [10, 10]) * [1, 100]).tolist()
    template, reason = USE_CASES[answer]
    return Problem(
        f'A team uses a model on {row_noun}. The positive class is "{positive}". '
        f"{template.format(rows=row_noun, low=low, high=high)} "
        "Which of these metrics should the team watch most closely?",
        answer,
        mistakes=[
            Mistake(metric, f"{description} {reason}", metric)
            for metric, description in METRIC_DESCRIPTIONS.items()
            if metric != answer
        ],
        working=f"{reason} {METRIC_DESCRIPTIONS[answer]} So watch {answer}.",
        options=list(USE_CASES),
    )
