"""Figures for a user's own table, with arbitrary names and any number of columns or classes."""

import textwrap
from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from helpers import metrics
from helpers.inputs.validation import Array
from helpers.plots.drawing import add_legend
from helpers.plots.metrics import (
    draw_confusion_borders_and_labels,
    draw_confusion_cells,
    set_up_roc_axes,
)
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import GRAY, LIGHT_GRAY, NEAR_BLACK, RED, get_class_styles

if TYPE_CHECKING:  # importing it would load every model into every lesson
    from helpers.project.reading import Columns
    from helpers.project.testing import Result

MAX_BARS = 12
# Matplotlib would parse the text between two dollar signs as mathtext.
_disable_mathtext = mpl.rc_context({"text.parse_math": False})


@_disable_mathtext
def classes(y: pd.Series) -> Picture:
    """Plot the number of rows in each class."""
    counts = y.value_counts()
    class_styles = get_class_styles(y)
    plotted_counts = _truncate_to_head_and_tail(counts)
    figure, ax = create_figure(size=(8, _compute_figure_height(len(plotted_counts))))
    bar_labels = [f"{count:,} ({count / len(y):.1%})" for count in plotted_counts]
    _draw_labeled_horizontal_bars(
        ax,
        plotted_counts,
        bar_labels,
        [class_styles[label].color for label in plotted_counts.index],
    )
    ax.margins(x=0.3)
    title = f"{len(counts)} classes of {_shorten_and_wrap_labels([y.name], 50, max_lines=3)[0]}"
    ax.set(xlabel="rows", title=title + _format_truncation_note(counts, "largest and smallest"))
    summary = _format_labeled_values(plotted_counts, bar_labels)
    return finish(figure, f"Bar chart of the rows in each class: {summary}.", counts)


@_disable_mathtext
def columns(overview: pd.DataFrame) -> Picture:
    """Plot the number of columns of each kind, and each column's fraction of missing values."""
    kind_counts = overview["kind"].value_counts()
    missing_fractions = overview["gaps"].sort_values(ascending=False, kind="stable")
    nonzero_fractions = missing_fractions[missing_fractions > 0]
    plotted_fractions = nonzero_fractions.head(MAX_BARS)
    bar_count = max(len(plotted_fractions), 4)
    size = (9.6, _compute_figure_height(bar_count))
    figure, (kinds_ax, missing_ax) = create_figure(2, size=size, width_ratios=[2, 3])
    _draw_labeled_horizontal_bars(kinds_ax, kind_counts, [str(count) for count in kind_counts])
    kinds_ax.set(xlabel="columns", title="Kinds of column", ylim=(3.6, -0.6))
    kinds_ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    bar_labels = [
        f"{fraction:.1%}" if fraction >= 0.001 else "under 0.1%" for fraction in plotted_fractions
    ]
    _draw_labeled_horizontal_bars(missing_ax, plotted_fractions, bar_labels)
    missing_ax.set(xlabel="share of rows with a gap", xlim=(0, 1.2), xticks=[0, 0.25, 0.5, 0.75, 1])
    missing_ax.set(title=f"Columns with gaps: {len(nonzero_fractions)} of {len(missing_fractions)}")
    missing_ax.set_ylim(bar_count - 0.4, -0.6)
    if plotted_fractions.empty:
        missing_ax.text(
            0.5, 0.5, "no gaps", color=GRAY, ha="center", transform=missing_ax.transAxes
        )
    missing_ax.xaxis.set_major_formatter(PercentFormatter(1))
    kind_summary = _format_labeled_values(kind_counts, kind_counts)
    missing_summary = _format_labeled_values(plotted_fractions, bar_labels) or "none"
    description = (
        f"Bar charts of the kinds of column ({kind_summary}) and of their gaps ({missing_summary})."
    )
    return finish(figure, description, kind_counts, missing_fractions)


@_disable_mathtext
def alone(scores: pd.Series, n_classes: int, leak_threshold: float) -> Picture:
    """Plot the best single-column scores, with lines at chance level and at `leak_threshold`."""
    top_scores = scores.head(10)
    figure, ax = create_figure(size=(9, _compute_figure_height(len(top_scores) + 1)))
    bar_labels = [f"{score:.2f}" for score in top_scores]
    _draw_labeled_horizontal_bars(
        ax,
        top_scores,
        bar_labels,
        [RED if score >= leak_threshold else GRAY for score in top_scores],
    )
    for text in ax.texts:  # an opaque background hides the vertical lines
        text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})
    ax.axvline(1 / n_classes, color=NEAR_BLACK, linestyle=":", label="guessing", zorder=0.9)
    ax.axvline(leak_threshold, color=RED, linestyle="--", label="likely leak", zorder=0.9)
    ax.set(xlabel="cross-validated macro recall", xlim=(0, 1.1), ylim=(len(top_scores) - 0.3, -0.7))
    title_suffix = ""
    if len(top_scores) < len(scores):
        title_suffix = f": the best {len(top_scores)} of {len(scores)}"
    ax.set_title(f"Each column alone{title_suffix}")
    add_legend(figure)
    summary = _format_labeled_values(top_scores, bar_labels)
    return finish(figure, f"Bar chart of each column's score alone: {summary}.", top_scores)


@_disable_mathtext
def best_columns(X: pd.DataFrame, y: pd.Series, columns: "Columns", scores: pd.Series) -> Picture:
    """Plot the class distribution across the values of the two highest-scoring columns in use."""
    names = [name for name in scores.index if name in columns][:2]
    figure, axes = create_figure(len(names), size=(9.8, 4.4), squeeze=False)
    class_styles = get_class_styles(y)
    digest_data = []
    frequent_classes = sorted(y.value_counts().index[:11])
    titles = _shorten_and_wrap_labels(names, 28, max_lines=5)
    for ax, name, title in zip(axes.flat, names, titles, strict=True):
        kind = columns[name].kind
        groups = _build_row_masks_by_value_group(columns[name].read(X[name]), kind)
        class_fractions = pd.DataFrame(
            [y[mask].value_counts(normalize=True) for mask in groups.values()]
        )
        class_fractions = class_fractions.reindex(columns=frequent_classes).fillna(0)
        positions = np.arange(len(groups))
        bar_starts = np.zeros(len(groups))
        ax.barh(positions, 1, color=LIGHT_GRAY)
        for label in frequent_classes:
            ax.barh(
                positions,
                class_fractions[label],
                left=bar_starts,
                color=class_styles[label].color,
                edgecolor="white",
            )
            bar_starts += class_fractions[label].to_numpy()
        sizes = [mask.sum() for mask in groups.values()]
        tick_labels = [
            f"{text} ({size:,})" for text, size in zip(_shorten_labels(groups), sizes, strict=True)
        ]
        ax.set_yticks(positions, tick_labels, size=11)
        ax.set(xlabel="share of rows", xlim=(0, 1), title=title)
        ax.xaxis.set(major_formatter=PercentFormatter(1), ticks=[0, 0.5, 1])
        ax.invert_yaxis()
        digest_data.append(class_fractions)
    legend_handles = [Patch(color=class_styles[label].color) for label in frequent_classes]
    legend_labels = _shorten_labels(frequent_classes, 16)
    if len(frequent_classes) < len(class_styles):
        legend_handles.append(Patch(color=LIGHT_GRAY))
        legend_labels.append("other classes")
    figure.legend(
        legend_handles, legend_labels, loc="outside right center", fontsize=11, handlelength=1
    )
    description = f"Stacked bars of the mix of classes across {' and '.join(map(str, names))}."
    return finish(figure, description, *digest_data)


@_disable_mathtext
def fold_scores(scores: pd.DataFrame, metric: str, baseline: float | None = None) -> Picture:
    """Plot each model's fold scores, with their mean and standard deviation."""
    means = scores.mean(axis=1)
    standard_deviations = scores.std(axis=1, ddof=0)
    positions = np.arange(len(scores))
    figure, ax = create_figure(size=(9.6, _compute_figure_height(len(scores) + 2)))
    x_values = scores.to_numpy().ravel()
    y_values = positions.repeat(scores.shape[1])
    ax.plot(x_values, y_values, "o", color=GRAY, alpha=0.45, markersize=5, label="one fold")
    ax.errorbar(
        means, positions, xerr=standard_deviations, fmt="D", color=NEAR_BLACK, label="mean ± spread"
    )
    if baseline is not None:
        ax.axvline(baseline, color=RED, linestyle=":", label=f"baseline {baseline:.3f}")
    ax.set_yticks(positions, scores.index)
    ax.set(xlabel=f"cross-validated {metric}", ylim=(len(scores) - 0.4, -0.6))
    ax.grid(alpha=0.25)
    tick_labels = [
        f"{mean:.3f} ± {std:.3f}" for mean, std in zip(means, standard_deviations, strict=True)
    ]
    ax.secondary_yaxis("right").set_yticks(positions, tick_labels)
    figure.legend(loc="outside lower center", ncols=3)
    # Some of these come from iterative solvers, whose last decimals vary between processors.
    rounded_means = _format_labeled_values(means, [f"{mean:.2f}" for mean in means])
    return finish(figure, f"Dot plot of cross-validated {metric}: {rounded_means}.", scores.index)


@_disable_mathtext
def confusion(result: "Result") -> Picture:
    """Plot the test set's confusion matrix. With many classes, the smallest are merged into one."""
    labels = np.unique(result.y).tolist()
    matrix = metrics.confusion_matrix(result.y, result.predicted)
    names = _shorten_labels(labels, 16)
    if len(labels) > MAX_BARS:
        largest_classes = np.sort(np.argsort(-matrix.sum(axis=1), kind="stable")[: MAX_BARS - 1])
        merge_matrix = np.eye(len(labels), dtype=int)[largest_classes]
        merge_matrix = np.vstack([merge_matrix, 1 - merge_matrix.sum(axis=0)])
        matrix = merge_matrix @ matrix @ merge_matrix.T
        names = [names[index] for index in largest_classes]
        names.append("all others")
    figure, ax = create_figure(size=(6, 3.8) if len(names) <= 4 else (8.5, 4.6))
    draw_confusion_borders_and_labels(ax, names)
    draw_confusion_cells(ax, matrix, labels if len(labels) == 2 else names, result.positive)
    ax.set_title("Test set")
    correct_count = np.sum(result.y == result.predicted)
    description = (
        f"Confusion matrix with true labels in rows: {correct_count} of {len(result.y)} are right."
    )
    return finish(figure, description, matrix, names)


@_disable_mathtext
def by_class(result: "Result") -> Picture:
    """Plot each class's test precision and recall, and the ROC curve of a binary problem."""
    matrix = metrics.confusion_matrix(result.y, result.predicted)
    true_positives = pd.Series(matrix.diagonal(), np.unique(result.y))
    recall = _truncate_to_head_and_tail(
        (true_positives / matrix.sum(axis=1)).sort_values(ascending=False, kind="stable")
    )
    precision = (true_positives / matrix.sum(axis=0))[recall.index]  # NaN if never predicted
    is_binary = result.positive is not None
    size = (9.6, 4.0) if is_binary else (8, _compute_figure_height(len(recall) + 2))
    figure, axes = create_figure(2 if is_binary else 1, size=size, squeeze=False)
    ax = axes[0, 0]
    positions = np.arange(len(recall))
    ax.plot(precision, positions - 0.1, "D", color=NEAR_BLACK, label="precision")
    ax.plot(recall, positions + 0.1, "o", color=RED, label="recall")
    ax.set_yticks(positions, _shorten_labels(recall.index))
    ax.set(xlabel="score on the test set", xlim=(-0.03, 1.03), ylim=(len(recall) - 0.4, -0.6))
    ax.set_title("Each class" + _format_truncation_note(true_positives, "best and worst recall"))
    ax.grid(alpha=0.25)
    if is_binary:
        fpr, tpr, _ = metrics.roc_curve(result.y, result.outputs, positive=result.positive)
        roc_ax = axes[0, 1]
        set_up_roc_axes(roc_ax)
        roc_ax.plot(fpr, tpr, color=NEAR_BLACK)
        is_predicted_positive = result.predicted == result.positive
        is_actual_positive = result.y == result.positive
        operating_point = (
            is_predicted_positive[~is_actual_positive].mean(),
            is_predicted_positive[is_actual_positive].mean(),
        )
        roc_ax.plot(*operating_point, "*", color=RED, markersize=15, label="our threshold")
        roc_ax.set_title(f"ROC curve for {_shorten_labels([result.positive], 16)[0]}")
    add_legend(figure)
    recall_labels = [f"{value:.2f}" for value in recall]
    recall_summary = _format_labeled_values(recall, recall_labels)
    description = f"Precision and recall by class on the test set. Recall: {recall_summary}."
    return finish(figure, description, matrix)


def _build_row_masks_by_value_group(values: pd.Series, column_kind: str) -> dict[str, Array]:
    """Return a boolean row mask for each group of `values`, keyed by the group's label."""
    if column_kind == "text":
        return _build_row_masks_by_frequent_word(values)
    is_missing = (values.isna() | (values == "")).to_numpy()
    if column_kind == "category":
        masks = _build_row_masks_by_frequent_category(values, is_missing)
    else:
        masks = _build_row_masks_by_range(values[~is_missing], values.index, column_kind)
    masks["(gap)"] = is_missing
    return {label: mask for label, mask in masks.items() if mask.any()}


def _build_row_masks_by_frequent_word(texts: pd.Series) -> dict[str, Array]:
    """Return a row mask for each of the 7 most frequent words, and one for all rows."""
    words_per_row = texts.str.findall(r"\w{4,}")
    unique_words_per_row = words_per_row.map(lambda row_words: list(dict.fromkeys(row_words)))
    words = unique_words_per_row.explode()
    masks = {}
    for word in words.value_counts().index[:7]:
        masks[f"has “{word}”"] = texts.index.isin(words.index[words == word])
    masks["all rows"] = np.ones(len(texts), dtype=bool)
    return masks


def _build_row_masks_by_frequent_category(values: pd.Series, is_missing: Array) -> dict[str, Array]:
    """Return a row mask for each of the 6 most frequent categories, and one for the rest."""
    frequent_categories = values[~is_missing].value_counts().index[:6]
    masks = {category: (values == category).to_numpy() for category in frequent_categories}
    masks["(others)"] = ~is_missing & ~values.isin(frequent_categories).to_numpy()
    return masks


def _build_row_masks_by_range(
    present_values: pd.Series, row_index: pd.Index, column_kind: str
) -> dict[str, Array]:
    """Return a mask over `row_index` per distinct value or, beyond 10, per quantile bin."""
    bin_keys = present_values
    if present_values.nunique() > 10:
        bin_keys = (present_values.rank() - 1) * 6 // len(present_values)
    masks: dict[str, Array] = {}
    for _, bin_values in present_values.groupby(bin_keys):
        lower = _format_range_bound(bin_values.min(), column_kind)
        upper = _format_range_bound(bin_values.max(), column_kind)
        label = lower if lower == upper else f"{lower} to {upper}"
        mask = row_index.isin(bin_values.index)
        if label in masks:  # different bins can round to the same label
            mask = mask | masks[label]
        masks[label] = mask
    return masks


def _format_range_bound(value: float, column_kind: str) -> str:
    if column_kind == "date":
        return f"{pd.Timestamp(value, unit='D'):%Y-%m}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _draw_labeled_horizontal_bars(
    ax: Axes, values: pd.Series, bar_labels: list[str], colors: Any = GRAY
) -> None:
    positions = np.arange(len(values))
    text_box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    bar_container = ax.barh(positions, values, color=colors, height=0.65)
    ax.bar_label(bar_container, bar_labels, padding=4, bbox=text_box)
    tick_labels = _shorten_and_wrap_labels(values.index, 56)
    ax.set_yticks(positions, tick_labels)
    if any(len(name) > 26 for name in tick_labels):  # two lines must fit beside one bar
        ax.tick_params(axis="y", labelsize=9)
    ax.invert_yaxis()
    ax.margins(x=0.16)


def _truncate_to_head_and_tail(values: pd.Series) -> pd.Series:
    """Return at most `MAX_BARS` values, dropping those in the middle."""
    if len(values) <= MAX_BARS:
        return values
    half = MAX_BARS // 2
    return pd.concat([values.head(half), values.tail(half)])


def _format_truncation_note(values: pd.Series, retained_description: str) -> str:
    """Return a title suffix if `_truncate_to_head_and_tail` drops any of `values`."""
    return f": the {retained_description}" if len(values) > MAX_BARS else ""


def _compute_figure_height(bar_count: int) -> float:
    return min(4.6, 1.3 + 0.34 * bar_count)


def _shorten_and_wrap_labels(
    labels: Iterable[Any], line_width: int, max_lines: int = 2
) -> list[str]:
    """Shorten each label to fit about `max_lines` lines of `line_width` characters, and wrap it."""
    max_length = (line_width - 4) * max_lines  # a line seldom breaks at its very end
    return [textwrap.fill(text, line_width) for text in _shorten_labels(labels, max_length)]


def _shorten_labels(labels: Iterable[Any], max_length: int = 26) -> list[str]:
    """Shorten labels to `max_length` by eliding shared words and then, if needed, the middle."""
    texts = [" ".join(str(label).split()) for label in labels]
    texts = [
        text if len(text) <= max_length else _elide_shared_words(text, texts) for text in texts
    ]
    half = max_length // 2
    shortened = []
    for text in texts:
        if len(text) <= max_length:
            shortened.append(text)
        else:
            shortened.append(f"{text[:half]}…{text[1 - half :]}")
    return shortened


def _count_common_leading_words(first_words: list[str], second_words: list[str]) -> int:
    matches = (a == b for a, b in zip(first_words, second_words, strict=False))
    return sum(takewhile(bool, matches))


def _elide_shared_words(label: str, all_labels: list[str]) -> str:
    """Replace the prefix and suffix that `label` shares with its most similar label by "…"."""
    words = label.split()
    affix_lengths = [
        (
            _count_common_leading_words(words, other_words),
            _count_common_leading_words(words[::-1], other_words[::-1]),
        )
        for other_words in map(str.split, all_labels)
        if other_words != words
    ]
    prefix_length, suffix_length = max(affix_lengths, key=sum, default=(0, 0))
    distinct_text = " ".join(words[prefix_length : len(words) - suffix_length])
    if not distinct_text:
        return label
    prefix = "…" if prefix_length else ""
    suffix = "…" if suffix_length else ""
    return f"{prefix}{distinct_text}{suffix}"


def _format_labeled_values(series: pd.Series, formatted_values: Iterable[Any]) -> str:
    """Pair each index label of `series` with its formatted value, as in "a 1; b 2"."""
    return "; ".join(
        f"{name} {text}" for name, text in zip(series.index, formatted_values, strict=True)
    )
