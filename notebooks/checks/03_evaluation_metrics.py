"""Exercises for lesson 3, evaluation metrics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from helpers import metrics
from helpers.exercises import ANY_LIBRARY, AnyOf, Function, Mistake, Value

matrix_by_hand = Value(
    "matrix_by_hand",
    right=[[5, 2], [1, 2]],
    mistakes=[
        Mistake(
            "predictions in rows",
            "False alarms and misses have changed places. Each row is a true label, so the first "
            "row holds all the clients who really said no.",
            [[5, 1], [2, 2]],
        ),
        Mistake(
            "TP at the top left",
            'Your top left is the number of true positives. In our table "no" comes first, in '
            "both the rows and the columns.",
            AnyOf([[2, 1], [2, 5]], [[2, 2], [1, 5]]),
        ),
        Mistake(
            "right answers off the diagonal",
            "The four counts are there, but not all in their places. The right answers lie on the "
            "diagonal from the top left, starting with TN.",
            AnyOf([[5, 2], [2, 1]], [[2, 5], [2, 1]], [[2, 5], [1, 2]]),
        ),
        Mistake(
            "shares",
            "These are shares of the ten clients. The table holds counts.",
            [[0.5, 0.2], [0.1, 0.2]],
        ),
    ],
    hints=[
        "Write TN, FP, FN or TP under each client. The four counts must add up to 10.",
        "The layout is `[[TN, FP], [FN, TP]]`.",
    ],
)


def _make_metric_from_counts(
    formula: Callable[..., Any], positive: str | None = None
) -> Callable[..., Any]:
    """Return a function of (y_true, y_pred) that applies `formula` to TP, FP, FN and TN."""
    return lambda y_true, y_pred: formula(
        *metrics.confusion_counts(y_true, y_pred, positive=positive)
    )


def _generate_count_outcomes_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {name: rng.random(size + 1) < 0.5 for name in ("actual", "flagged")}


count_outcomes = Function(
    "count_outcomes",
    right=metrics.confusion_counts,
    inputs=_generate_count_outcomes_case,
    mistakes=[
        Mistake(
            "FP and FN swapped",
            "FP and FN have changed places. A false positive is flagged but not really positive.",
            lambda actual, flagged: metrics.confusion_counts(flagged, actual),
        ),
        Mistake(
            "matrix order",
            "This is the matrix in reading order, which starts with TN. The task wants TP first "
            "and TN last.",
            _make_metric_from_counts(lambda tp, fp, fn, tn: (tn, fp, fn, tp)),
        ),
        Mistake(
            "every match is a TP",
            "The first count takes in every row where the masks agree, so the true negatives too. "
            "A true positive needs both masks to be True.",
            lambda actual, flagged: (
                np.sum(actual == flagged),
                *metrics.confusion_counts(actual, flagged)[1:],
            ),
        ),
        Mistake(
            "not both, for neither",
            "The last count takes in every row that is not a true positive, so the mistakes too. "
            "A true negative is in neither mask.",
            lambda actual, flagged: (
                *metrics.confusion_counts(actual, flagged)[:3],
                np.sum(~(actual & flagged)),
            ),
        ),
        Mistake(
            "negatives as positives",
            "The counts come in reverse: TN, FN, FP, TP. True marks a positive.",
            _make_metric_from_counts(lambda *case: case[::-1]),
        ),
        Mistake(
            "right answers first",
            "This gives TP, TN, FP, FN. The order asked for is TP, FP, FN, TN.",
            _make_metric_from_counts(lambda tp, fp, fn, tn: (tp, tn, fp, fn)),
        ),
        Mistake(
            "masks",
            "This gives four masks. Count the True entries of each.",
            lambda actual, flagged: (
                actual & flagged,
                ~actual & flagged,
                actual & ~flagged,
                ~actual & ~flagged,
            ),
        ),
        Mistake(
            "shares",
            "These are shares of the rows. The task asks for counts.",
            _make_metric_from_counts(lambda *case: np.array(case) / sum(case)),
        ),
        Mistake(
            "first row only",
            "Only the first row is counted.",
            lambda actual, flagged: metrics.confusion_counts(actual[:1], flagged[:1]),
        ),
    ],
    hints=[
        "`np.count_nonzero(actual & flagged)` is TP.",
        "A false alarm is not a real positive, but is flagged. Put `~` before one of the masks.",
    ],
)


def _make_metric_from_numpy_counts(
    formula: Callable[..., Any], positive: str = "yes"
) -> Callable[..., Any]:
    """Pass `formula` NumPy integers, so that a division by zero gives NaN or infinity."""
    return _make_metric_from_counts(lambda *counts: formula(*np.array(counts)), positive)


def _compute_precision_and_recall(tp: int, fp: int, fn: int, tn: int) -> tuple[float, float]:
    return tp / (tp + fp), tp / (tp + fn)


def _generate_precision_and_recall_case(
    rng: np.random.Generator, size: int
) -> dict[str, Any] | None:
    y_true, y_pred = rng.choice(["no", "yes"], (2, size + 2))
    return {"y_true": y_true, "y_pred": y_pred} if "yes" in y_true and "yes" in y_pred else None


precision_and_recall = Function(
    "precision_and_recall",
    right=_make_metric_from_numpy_counts(_compute_precision_and_recall),
    inputs=_generate_precision_and_recall_case,
    trials=80,
    may_use=["helpers.metrics.confusion_counts"],
    mistakes=[
        Mistake(
            "swapped",
            "The two have changed places, which also happens if truth and prediction do. "
            "Precision divides by the flagged rows, and recall by the real positives.",
            _make_metric_from_numpy_counts(lambda tp, fp, fn, tn: (tp / (tp + fn), tp / (tp + fp))),
        ),
        Mistake(
            "wrong positive class",
            'These are the precision and recall of the class "no". The positive class is "yes".',
            _make_metric_from_numpy_counts(_compute_precision_and_recall, positive="no"),
        ),
        Mistake(
            "missing brackets",
            "This gives 1 + FP and 1 + FN, which is how Python reads `tp / tp + fp`. TP must be "
            "divided by the whole sum.",
            _make_metric_from_numpy_counts(lambda tp, fp, fn, tn: (tp / tp + fp, tp / tp + fn)),
        ),
        Mistake(
            "TN for TP",
            "These fractions have TN in the place of TP. The counts come as TP, FP, FN, TN.",
            _make_metric_from_numpy_counts(
                lambda tp, fp, fn, tn: _compute_precision_and_recall(tn, fp, fn, tp)
            ),
        ),
        Mistake(
            "accuracy for precision",
            "The first number is the accuracy. Precision looks only at the flagged rows.",
            _make_metric_from_numpy_counts(
                lambda tp, fp, fn, tn: ((tp + tn) / (tp + fp + fn + tn), tp / (tp + fn))
            ),
        ),
        Mistake(
            "recall among right answers",
            "The second number is TP / (TP + TN). Recall is a share of the real positives: those "
            "found and those missed.",
            _make_metric_from_numpy_counts(lambda tp, fp, fn, tn: (tp / (tp + fp), tp / (tp + tn))),
        ),
        Mistake(
            "divides by the mistakes",
            "This divides TP by the mistakes alone. TP belongs below the line too.",
            _make_metric_from_numpy_counts(lambda tp, fp, fn, tn: (tp / fp, tp / fn)),
        ),
        Mistake(
            "only precision",
            "This gives the precision alone. Return the recall after it.",
            _make_metric_from_numpy_counts(lambda tp, fp, fn, tn: tp / (tp + fp)),
        ),
    ],
    hints=[
        'Start with `tp, fp, fn, tn = metrics.confusion_counts(y_true, y_pred, positive="yes")`.',
        "Both fractions have TP on top. `return a, b` returns two values.",
    ],
)

metric_to_watch = Value(
    "metric_to_watch",
    right=["precision", "recall"],
    options=["precision", "recall"],
    mistakes=[
        Mistake(
            "recall for false alarms",
            "Look at which formula holds FP and which holds FN. A metric can only warn you of a "
            "mistake that it counts.",
            ["recall", "precision"],
        ),
        Mistake(
            "recall for both",
            "Spam is the positive class, so a real message in the spam folder is a false alarm. "
            "Does recall count those?",
            ["recall", "recall"],
        ),
        Mistake(
            "precision for both",
            "A sick patient who is sent home is a miss. Does precision count those?",
            ["precision", "precision"],
        ),
    ],
    hints=["Name the costly mistake in each story, FP or FN. Then find it in the formulas."],
)


_SCORES = [0, 0, 0.0, 0.0, 0.1, 0.25, 0.4, 0.5, 0.8, 1]  # a zero may be an int or a float


def _generate_f1_from_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {name: _SCORES[rng.integers(10)] for name in ("precision", "recall")}


f1_from = Function(
    "f1_from",
    right=metrics.harmonic_mean,
    cases=[{"precision": 1, "recall": 1}],
    inputs=_generate_f1_from_case,
    mistakes=[
        Mistake(
            "plain mean",
            "This is the plain mean, which lets one high score hide a low one. Use the harmonic.",
            lambda precision, recall: (precision + recall) / 2,
        ),
        Mistake(
            "drops the 2",
            "This is half of F1. The mean of 0.8 and 0.8 should be 0.8.",
            lambda precision, recall: (
                precision * recall / (precision + recall) if precision + recall else 0
            ),
        ),
        Mistake(
            "divides by zero",
            "This is right, except that it gives no number when both scores are 0. Deal with that "
            "case first, in an `if`.",
            lambda precision, recall: 2 * precision * recall / (precision + recall),
        ),
        Mistake(
            "one zero",
            "This gives no number when just one of the scores is 0. F1 is 0 then too.",
            lambda precision, recall: (
                2 / (1 / precision + 1 / recall) if precision or recall else 0
            ),
        ),
        Mistake(
            "any zero",
            "This is right, except that it gives no number when either score is 0. F1 is 0 then.",
            lambda precision, recall: 2 / (1 / precision + 1 / recall),
        ),
        Mistake(
            "geometric mean",
            "This is the square root of the product, the geometric mean. F1 is the harmonic mean.",
            lambda precision, recall: (precision * recall) ** 0.5,
        ),
        Mistake(
            "upside down",
            "This is 1 divided by F1.",
            lambda precision, recall: (
                (precision + recall) / (2 * precision * recall) if precision and recall else 0
            ),
        ),
    ],
    hints=["If the two add up to 0, return 0. Otherwise put them in place of a and b."],
)

after_90_more = Value(
    "after_90_more",
    right=[97 / 100, 2 / 5],
    mistakes=[
        Mistake(
            "Jaccard counts true negatives",
            "Your second number grows with the 90 new clients. Are they inside either box?",
            [97 / 100, AnyOf(97 / 100, 97 / 103, 92 / 95)],
        ),
        Mistake(
            "F1 for Jaccard",
            "Your second number is F1, which counts TP twice. Jaccard counts it once.",
            [97 / 100, 4 / 7],
        ),
        Mistake(
            "accuracy stays put",
            "Accuracy counts every right answer, and there are 90 more of those now.",
            [7 / 10, 2 / 5],
        ),
        Mistake("percentages", "Those are percentages. Give shares from 0 to 1.", [97, 40]),
    ],
    hints=["Only one of the four counts changes. Which formulas contain it?"],
)

macro_by_hand = Value(
    "macro_by_hand",
    right=61 / 91,
    decimals=3,
    within=0.001,
    mistakes=[
        Mistake(
            "F1 of the averages",
            "That is the F1 of the averaged precision and the averaged recall. Find each class's "
            "F1 first, and average last.",
            116 / 171,
        ),
        Mistake(
            "weighted",
            "That weights the classes by size. In the macro average each counts the same.",
            0.3 * 4 / 7 + 0.7 * 10 / 13,
        ),
        Mistake(
            "micro",
            "That is the F1 of the pooled counts, the micro average. It equals the accuracy.",
            7 / 10,
        ),
        Mistake("one class", 'That is the F1 of "no" alone. One step is left.', 10 / 13),
        Mistake(
            "sum", "That is the sum of the two F1 scores. The macro F1 is their mean.", 122 / 91
        ),
    ],
    hints=[
        'With "no" as positive, the old TN becomes TP, and FP and FN change places.',
        "Put those counts into 2 TP / (2 TP + FP + FN), then take the mean of that and 4/7.",
    ],
)


def _compute_log_loss_per_row(y: int | np.ndarray, p: np.ndarray) -> np.ndarray:
    p = np.clip(p, 1e-15, 1 - 1e-15)
    return -np.log(np.where(y == 1, p, 1 - p))


def _compute_unclipped_log_loss(y: np.ndarray, p: np.ndarray) -> float:
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def _generate_mean_loss_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Draw labels and probabilities. In 40% of cases, `p` may contain exactly 0 or 1."""
    min_tenths = 1 if rng.random() < 0.6 else 0
    y = rng.integers(2, size=size)
    p = rng.integers(min_tenths, 11 - min_tenths, size) / 10
    return {"y": y, "p": p}


mean_loss = Function(
    "mean_loss",
    right=lambda y, p: _compute_log_loss_per_row(y, p).mean(),
    inputs=_generate_mean_loss_case,
    mistakes=[
        Mistake(
            "no minus",
            "This is the log loss with the opposite sign. A loss is never negative.",
            lambda y, p: -_compute_log_loss_per_row(y, p).mean(),
        ),
        Mistake(
            "sums",
            "This is the sum of the losses, so more rows would mean a worse score. Take their "
            "mean.",
            lambda y, p: _compute_log_loss_per_row(y, p).sum(),
        ),
        Mistake(
            "base 2",
            "This is the loss with logarithms to base 2. The natural logarithm is `np.log`.",
            lambda y, p: _compute_log_loss_per_row(y, p).mean() / np.log(2),
        ),
        Mistake(
            "base 10",
            "This is the loss with logarithms to base 10. The natural logarithm is `np.log`.",
            lambda y, p: _compute_log_loss_per_row(y, p).mean() / np.log(10),
        ),
        Mistake(
            "minus on the first term",
            "The losses of the negative rows are subtracted here, so those rows earn a reward. "
            "The minus sign must reach both terms.",
            lambda y, p: np.mean(np.where(y == 1, 1, -1) * _compute_log_loss_per_row(y, p)),
        ),
        Mistake(
            "ignores the labels",
            "This scores every row as if its label were 1. A negative row's true class was given "
            "`1 - p`.",
            lambda y, p: _compute_log_loss_per_row(1, p).mean(),
        ),
        Mistake(
            "no clipping",
            "This is right, except that it gives no number when `p` holds a 0 or a 1. Zero has no "
            "logarithm, so work with the clipped probabilities.",
            _compute_unclipped_log_loss,
        ),
        Mistake(
            "no clipping of the true class",
            "This is right, except that it gives no number when a row's true class was given 0. "
            "Zero has no logarithm, so work with the clipped probabilities.",
            lambda y, p: -np.log(np.where(y == 1, p, 1 - p)).mean(),
        ),
        Mistake(
            "positive rows only",
            "Only the positive rows have a loss here. The negative rows have one too.",
            lambda y, p: np.mean(y * _compute_log_loss_per_row(y, p)),
        ),
        Mistake(
            "one loss per row",
            "This gives each row's loss. Log loss is one number, their mean.",
            _compute_log_loss_per_row,
        ),
    ],
    hints=[
        "Clip first. Then `np.log(p)` and `np.log(1 - p)` are safe for every row.",
        "`y * np.log(p)` is the first term, for all rows at once. Add the second, take `np.mean`, "
        "and change the sign.",
    ],
)

_SCORE_LEVELS = [0, 0.2, 0.4, 0.5, 0.7, 0.9, 1]


def _generate_ranking_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw both classes, and few distinct scores so that ties occur."""
    actual, scores = rng.random(size + 2) < 0.5, rng.choice(_SCORE_LEVELS, size + 2)
    return {"actual": actual, "scores": scores} if 0 < actual.sum() < len(actual) else None


def _generate_roc_point_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    case = _generate_ranking_case(rng, size)
    if case is None:
        return None
    return case | {"threshold": float(rng.choice(_SCORE_LEVELS))}


def _compute_fpr_and_tpr(actual: np.ndarray, flagged: np.ndarray) -> tuple[float, float]:
    return flagged[~actual].mean(), flagged[actual].mean()


def _count_false_and_true_positives(
    actual: np.ndarray, scores: np.ndarray, threshold: float
) -> tuple[int, int]:
    tp, fp, _, _ = metrics.confusion_counts(actual, scores >= threshold)
    return fp, tp


roc_point = Function(
    "roc_point",
    right=lambda actual, scores, threshold: _compute_fpr_and_tpr(actual, scores >= threshold),
    inputs=_generate_roc_point_case,
    trials=80,
    may_use=["helpers.metrics.confusion_counts"],
    mistakes=[
        Mistake(
            "TPR first",
            "Both rates are right, but swapped. FPR comes first, as it goes across the plot.",
            lambda actual, scores, threshold: _compute_fpr_and_tpr(actual, scores >= threshold)[
                ::-1
            ],
        ),
        Mistake(
            "strictly above",
            "A row whose score is exactly at the threshold is not flagged here. It has reached "
            "the threshold, so it should be.",
            lambda actual, scores, threshold: _compute_fpr_and_tpr(actual, scores > threshold),
        ),
        Mistake(
            "FPR among the flagged",
            "The first number is the false alarms' share of the flagged rows. FPR is a share of "
            "the negatives.",
            lambda actual, scores, threshold: (
                np.sum(~actual[scores >= threshold]) / np.sum(scores >= threshold),
                np.mean(scores[actual] >= threshold),
            ),
        ),
        Mistake(
            "shares of all rows",
            "These are shares of all the rows. Each rate is a share of just one true class.",
            lambda actual, scores, threshold: (
                np.mean(~actual & (scores >= threshold)),
                np.mean(actual & (scores >= threshold)),
            ),
        ),
        Mistake(
            "strictly above, TPR first",
            "Two things differ: TPR comes before FPR here, and a score exactly at the threshold "
            "is not flagged.",
            lambda actual, scores, threshold: _compute_fpr_and_tpr(actual, scores > threshold)[
                ::-1
            ],
        ),
        Mistake(
            "miss rate for FPR",
            "The first number is 1 minus TPR, the share of positives that were missed. FPR is a "
            "share of the negatives.",
            lambda actual, scores, threshold: (
                np.mean(scores[actual] < threshold),
                np.mean(scores[actual] >= threshold),
            ),
        ),
        Mistake(
            "ignores the threshold",
            "These are the rates at 0.5, whatever `threshold` is.",
            lambda actual, scores, threshold: _compute_fpr_and_tpr(actual, scores >= 0.5),
        ),
        Mistake(
            "flags low scores",
            "These are the shares of each class that score below the threshold. The rows that "
            "reach it are the flagged ones.",
            lambda actual, scores, threshold: _compute_fpr_and_tpr(actual, scores < threshold),
        ),
        Mistake(
            "counts",
            "These are the counts FP and TP. Each rate is a share of one true class.",
            _count_false_and_true_positives,
        ),
    ],
    hints=[
        "`scores >= threshold` is the mask of flagged rows.",
        "`metrics.confusion_counts(actual, flagged)` gives the counts for the two formulas.",
    ],
)


def _compute_pairwise_auc_matrix(actual: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return a positives × negatives matrix: 1 if the positive scores higher, 0.5 if tied, or 0."""
    return (1 + np.sign(scores[actual, None] - scores[~actual])) / 2


auc_from_pairs = Function(
    "auc_from_pairs",
    right=metrics.roc_auc,
    inputs=_generate_ranking_case,
    trials=80,
    mistakes=[
        Mistake(
            "ties lose",
            "A tied pair earns nothing here. It should count as half a win.",
            lambda actual, scores: np.mean(scores[actual, None] > scores[~actual]),
        ),
        Mistake(
            "ties win",
            "A tied pair earns a whole win here. It should count as half.",
            lambda actual, scores: np.mean(scores[actual, None] >= scores[~actual]),
        ),
        Mistake(
            "one step per row",
            "Here the later of two tied rows wins, so shuffling the rows would change the result. "
            "A tie counts half.",
            lambda actual, scores: metrics.roc_auc(actual, scores.argsort(kind="stable").argsort()),
        ),
        Mistake(
            "reversed",
            "This is 1 minus the AUC: the share of pairs that the negative wins.",
            lambda actual, scores: metrics.roc_auc(~actual, scores),
        ),
        Mistake(
            "counts the wins",
            "That is the number of wins. Divide it by the number of pairs.",
            lambda actual, scores: _compute_pairwise_auc_matrix(actual, scores).sum(),
        ),
        Mistake(
            "divides by the rows",
            "This is the wins divided by the number of rows. Divide by the number of pairs.",
            lambda actual, scores: _compute_pairwise_auc_matrix(actual, scores).sum() / len(actual),
        ),
        Mistake(
            "pairs side by side",
            "This compares the first positive with the first negative, the second with the "
            "second, and so on. Each must meet all of the other class.",
            lambda actual, scores: _compute_pairwise_auc_matrix(actual, scores).diagonal().mean(),
        ),
        Mistake(
            "first positive only",
            "Only the first positive's wins are counted.",
            lambda actual, scores: AnyOf(
                _compute_pairwise_auc_matrix(actual, scores)[0].mean(),
                _compute_pairwise_auc_matrix(actual, scores)[0].mean() / actual.sum(),
            ),
        ),
    ],
    hints=[
        "`scores[actual]` holds the positives' scores, and `scores[~actual]` the negatives'.",
        "Loop over one inside a loop over the other, adding 1 for a win and 0.5 for a tie.",
        "The number of pairs is the number of positives times the number of negatives.",
    ],
)


def _generate_mended_auc_case(rng: np.random.Generator, size: int) -> dict[str, Any] | None:
    """Draw no probability of exactly 0.5, where decision rules differ."""
    y, yes_tenths = (
        rng.choice(["no", "yes"], size + 2),
        rng.choice([0, 1, 3, 4, 6, 8, 9, 10], size + 2),
    )
    return (
        {"y": y, "table": np.column_stack([10 - yes_tenths, yes_tenths]) / 10}
        if len(set(y)) == 2
        else None
    )


mended_auc = Function(
    "mended_auc",
    right=lambda y, table: metrics.roc_auc(y == "yes", table[:, 1]),
    inputs=_generate_mended_auc_case,
    trials=60,
    may_use=ANY_LIBRARY,
    mistakes=[
        Mistake(
            "hard labels",
            "This is the AUC of yes-or-no decisions. They tie most of the rows, and leave a curve "
            "of three points. What does a ranking need?",
            lambda y, table: metrics.roc_auc(y == "yes", table[:, 1] >= 0.5),
        ),
        Mistake(
            "wrong column",
            'This is 1 minus the AUC, as when rows are ranked by their probability of "no". Which '
            'column belongs to "yes"?',
            lambda y, table: metrics.roc_auc(y == "yes", table[:, 0]),
        ),
        Mistake(
            "neither mended",
            "This is the AUC of yes-or-no decisions, and of reversed ones. Rank the rows by their "
            'probability of "yes".',
            lambda y, table: metrics.roc_auc(y == "yes", table[:, 0] >= 0.5),
        ),
        Mistake(
            "larger probability",
            "This ranks the rows by their larger probability, whichever class it belongs to.",
            lambda y, table: metrics.roc_auc(y == "yes", table.max(axis=1)),
        ),
        Mistake(
            "accuracy",
            "This is the accuracy of decisions at 0.5, not the AUC.",
            lambda y, table: np.mean((y == "yes") == (table[:, 1] >= 0.5)),
        ),
    ],
    hints=[
        'The columns are in sorted order: "no", then "yes".',
        "The AUC tries every threshold by itself. Does it need one from you?",
    ],
)

break_even = Value(
    "break_even",
    right=5 / 50,
    mistakes=[
        Mistake(
            "costs swapped",
            "That would call almost nobody, although calls are cheap and misses are costly. "
            "The other cost belongs on top.",
            45 / 50,
        ),
        Mistake(
            "ratio of the costs",
            "That is one cost divided by the other. A call is wasted only with probability 1 - p, "
            "so both costs end up below the line.",
            AnyOf(5 / 45, 45 / 5),
        ),
        Mistake("always one half", "One half suits only mistakes that cost the same.", 0.5),
        Mistake(
            "difference of the costs",
            "That is 5 divided by the difference of the costs. Check the signs when you solve for "
            "p.",
            5 / 40,
        ),
    ],
    hints=["Calling costs 5(1 - p) on average, and not calling costs 45p. When are they equal?"],
)

EXERCISES = [
    matrix_by_hand,
    count_outcomes,
    precision_and_recall,
    metric_to_watch,
    f1_from,
    after_90_more,
    macro_by_hand,
    mean_loss,
    roc_point,
    auc_from_pairs,
    mended_auc,
    break_even,
]
