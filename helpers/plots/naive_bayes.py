"""Figures for the lesson on Naive Bayes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Rectangle
from scipy.stats import norm

from helpers.inputs.validation import Column, Table
from helpers.naive_bayes import GaussianNB, frequency_table, likelihood_table, posterior
from helpers.plots.drawing import (
    add_legend,
    draw_decision_regions,
    draw_points,
    get_axis_labels,
    make_grid_points,
)
from helpers.plots.picture import Picture, create_figure, finish
from helpers.plots.style import LINE_STYLES, NEAR_BLACK, get_class_styles


def given(feature: Column, y: Column, value: Any, label: Any) -> Picture:
    """Plot one marker per row, boxing the rows behind P(value | label) and P(label | value)."""
    counts = frequency_table(feature, y)
    n_values, n_classes = counts.shape
    joint_count = counts.loc[value, label]
    row = counts.index.get_loc(value)
    column = counts.columns.get_loc(label)
    panels = [
        (f"P({value} | {label}) = {joint_count}/{counts[label].sum()}", (column, 0, 1, n_values)),
        (f"P({label} | {value}) = {joint_count}/{counts.loc[value].sum()}", (0, row, n_classes, 1)),
    ]
    figure, axes = create_figure(2, size=(9.6, 3.4), sharey=True)
    figure.set_layout_engine("constrained", wspace=0.1)
    marker_spacing = 0.75 / counts.to_numpy().max()
    for ax, (title, (left, top, width, height)) in zip(axes, panels, strict=True):
        for class_index, (name, (color, marker)) in enumerate(get_class_styles(y).items()):
            for value_index, count in enumerate(counts[name]):
                x = class_index + 0.5 + marker_spacing * (np.arange(count) - (count - 1) / 2)
                is_in_box = left <= class_index < left + width and top <= value_index < top + height
                alpha = 1 if is_in_box else 0.25
                ax.scatter(
                    x, np.full(count, value_index + 0.5), 170, color, marker=marker, alpha=alpha
                )
        corner, size = (left + 0.03, top + 0.06), (width - 0.06, height - 0.12)
        ax.add_patch(Rectangle(corner, *size, fill=False, edgecolor=NEAR_BLACK, linewidth=2))
        ax.set_xticks(np.arange(n_classes) + 0.5, counts.columns)
        ax.set_yticks(np.arange(n_values) + 0.5, counts.index)
        ax.set(title=title, xlim=(0, n_classes), ylim=(n_values, 0))
        ax.set(xlabel=counts.columns.name, ylabel=counts.index.name)
        ax.spines[:].set_visible(False)
        ax.label_outer()
        ax.tick_params(length=0)
    description = (
        f"One marker per data row. Left: a box around all {label} rows gives {panels[0][0]}. "
        f"Right: a box around all {value} rows gives {panels[1][0]}."
    )
    return finish(figure, description, counts)


def draw_stacked_probability_bars(ax: Axes, probabilities: pd.DataFrame) -> list[Artist]:
    """Draw one stacked bar per row of `probabilities`, which has a column for each class."""
    artists: list[Artist] = []
    starts = probabilities.cumsum(axis=1) - probabilities
    for label, (color, _) in get_class_styles(probabilities.columns).items():
        class_probabilities = probabilities[label]
        bars = ax.barh(
            probabilities.index,
            class_probabilities,
            0.7,
            starts[label],
            color=color,
            label=str(label),
        )
        value_labels = [
            f"{probability:.2f}" if probability > 0.1 else "" for probability in class_probabilities
        ]
        text_box = {"facecolor": "white", "edgecolor": "none", "boxstyle": "round,pad=0.2"}
        artists += [*bars, *ax.bar_label(bars, value_labels, label_type="center", bbox=text_box)]
    ax.set(xlabel="probability", xlim=(0, 1), ylim=(len(probabilities) - 0.5, -0.5))
    return artists


def updates(X: pd.DataFrame, y: Column, query: Mapping[str, Any], alpha: float = 1) -> Picture:
    """Plot the class probabilities after each feature of `query` is applied in turn."""
    prior = pd.Series(y).value_counts(normalize=True).sort_index()
    current = prior.to_numpy()
    probabilities_by_step = {"prior": current}
    for name, value in query.items():
        likelihoods = likelihood_table(X[name], y, alpha).loc[value]
        current = posterior(current, likelihoods)
        probabilities_by_step[f"+ {name}: {value}"] = current
    probabilities = pd.DataFrame(probabilities_by_step, index=prior.index).T
    figure, ax = create_figure(size=(7.6, 3.2))
    draw_stacked_probability_bars(ax, probabilities)
    add_legend(figure)
    first_class = probabilities.columns[0]
    summary = "; ".join(
        f"{step}, {probability:.2f}" for step, probability in probabilities[first_class].items()
    )
    return finish(
        figure,
        f"Stacked bars. The probability of {first_class} at each step: {summary}.",
        probabilities,
    )


def set_up_contribution_axes(
    ax: Axes, classes: Column, x_limits: tuple[float, float], bar_count: int
) -> None:
    """Prepare `ax` for `draw_contribution_bars`, with a zero line and each class's direction."""
    negative_class, positive_class = classes
    ax.axvline(0, color=NEAR_BLACK, linewidth=1)
    ax.set(xlim=x_limits, ylim=(bar_count - 0.4, -0.6), yticks=[])
    ax.set_xlabel(f"push: log score of {positive_class} minus log score of {negative_class}")
    ax.set_title(f"← toward {negative_class}", loc="left", fontsize=12)
    ax.set_title(f"toward {positive_class} →", loc="right", fontsize=12)
    ax.spines["left"].set_visible(False)


def draw_contribution_bars(ax: Axes, contributions: pd.Series, classes: Column) -> list[Artist]:
    """Draw one bar per term: leftward for the first of two classes, rightward for the second.

    A bar that exceeds the x limits is clipped to an arrow tip. Its label gives the full value.
    """
    x_min, x_max = ax.get_xlim()
    class_styles = get_class_styles(classes)
    negative_color, positive_color = (class_styles[label].color for label in classes)
    padding = (x_max - x_min) / 80
    polygons = []
    labels = []
    for row, (term, contribution) in enumerate(contributions.items()):
        direction = 1 if contribution >= 0 else -1
        tip = min(max(contribution, x_min), x_max)
        is_clipped = tip != contribution
        end = tip - 2 * direction * padding if is_clipped else tip
        top, bottom = row - 0.35, row + 0.35
        polygons.append([(0, top), (end, top), (tip, row), (end, bottom), (0, bottom)])
        alignment: dict[str, Any] = {"ha": "right" if direction > 0 else "left", "va": "center"}
        labels.append(
            ax.text(
                -direction * padding,
                row,
                f"{term}  {contribution:+.1f}",
                parse_math=False,
                **alignment,
            )
        )
    colors = [
        positive_color if contribution >= 0 else negative_color for contribution in contributions
    ]
    bars = PolyCollection(polygons, facecolors=colors)
    return [ax.add_collection(bars, autolim=False), *labels]


def compute_log_odds_contributions(
    spam_filter: Any, message: str, max_words: int = 11
) -> pd.Series:
    """Return the terms whose sum is the log odds of the second class for `message`.

    `spam_filter` is a fitted pipeline of a `CountVectorizer` and a binary `MultinomialNB`.
    The prior is first, then the `max_words` largest contributions, then the sum of the rest.
    """
    vectorizer, model = spam_filter[0], spam_filter[-1]
    if len(model.classes_) != 2:
        raise ValueError(f"spam_filter must have two classes, got {len(model.classes_)}.")
    tokenize = vectorizer.build_analyzer()
    vocabulary = vectorizer.vocabulary_
    counts = Counter(word for word in tokenize(message) if word in vocabulary)
    negative_log_likelihoods, positive_log_likelihoods = model.feature_log_prob_
    contributions = {}
    for word, count in sorted(counts.items()):
        term = word if count == 1 else f"{word} ×{count}"
        column = vocabulary[word]
        log_likelihood_ratio = positive_log_likelihoods[column] - negative_log_likelihoods[column]
        # Rounded so that tied words have the same order on every processor.
        contributions[term] = round(count * log_likelihood_ratio, 9)
    by_magnitude = sorted(contributions, key=lambda term: -abs(contributions[term]))
    largest_terms, remaining_terms = by_magnitude[:max_words], by_magnitude[max_words:]
    terms = {"(prior)": np.diff(np.log(model.class_prior_))[0]}
    for term in sorted(largest_terms, key=lambda term: -contributions[term]):
        terms[term] = contributions[term]
    if remaining_terms:
        terms[f"({len(remaining_terms)} more)"] = sum(
            contributions[term] for term in remaining_terms
        )
    return pd.Series(terms)


def explain(spam_filter: Any, message: str) -> Picture:
    """Plot each word's contribution to the log odds that `spam_filter` gives `message`."""
    contributions = compute_log_odds_contributions(spam_filter, message)
    classes = spam_filter[-1].classes_
    title = f"Total {contributions.sum():+.1f}: {spam_filter.predict([message])[0]}"
    figure, ax = create_figure(size=(8, min(4.6, 1.6 + 0.3 * len(contributions))))
    x_limit = 1.1 * max(contributions.abs().max(), 1)
    set_up_contribution_axes(ax, classes, (-x_limit, x_limit), len(contributions))
    draw_contribution_bars(ax, contributions, classes)
    ax.set_title(title, fontweight="bold")
    summary = ", ".join(
        f"{word} {contribution:+.1f}" for word, contribution in contributions.items()
    )
    return finish(
        figure, f"Bar chart of pushes toward {classes[1]}: {summary}. {title}.", contributions
    )


def bells(X: Table, y: Column) -> Picture:
    """Plot a histogram of each feature for each class, with its fitted normal density."""
    model = GaussianNB().fit(X, y)
    points = np.asarray(X, dtype=float)
    labels = np.asarray(y)
    names = get_axis_labels(X)
    figure, axes = create_figure(len(names), squeeze=False)
    for feature_index, ax in enumerate(axes.flat):
        edges = np.histogram_bin_edges(points[:, feature_index], 22)
        padding = 2 * (edges[1] - edges[0])
        x = np.linspace(edges[0] - padding, edges[-1] + padding, 200)
        for class_index, (label, (color, _)) in enumerate(get_class_styles(labels).items()):
            heights, _edges = np.histogram(
                points[labels == label, feature_index], edges, density=True
            )
            ax.stairs(heights, edges, fill=True, color=color, alpha=0.25)
            density = norm.pdf(
                x,
                model.theta_[class_index, feature_index],
                np.sqrt(model.var_[class_index, feature_index]),
            )
            ax.plot(
                x,
                density,
                LINE_STYLES[class_index % len(LINE_STYLES)],
                color=color,
                label=str(label),
            )
        ax.set(xlabel=names[feature_index], ylabel="density")
    add_legend(figure)
    mean_summary = "; ".join(
        f"{label} at {', '.join(f'{mean:.4g}' for mean in means)}"
        for label, means in zip(model.classes_, model.theta_, strict=True)
    )
    description = (
        f"Histograms of {' and '.join(names)}, with bell curves that peak for {mean_summary}."
    )
    return finish(figure, description, X, y)


def shapes(X: Table, y: Column, spam_filter: Any, words: Sequence[str]) -> Picture:
    """Plot the decision regions of `GaussianNB`, and of `spam_filter` for counts of two `words`."""
    figure, (gaussian_ax, multinomial_ax) = create_figure(2, size=(9.6, 4.2))
    figure.set_layout_engine("constrained", wspace=0.08)
    draw_points(gaussian_ax, X, y, size=22)
    grid_predictions = GaussianNB().fit(X, y).predict(make_grid_points(gaussian_ax, X, 200))
    draw_decision_regions(gaussian_ax, grid_predictions, get_class_styles(y))
    gaussian_ax.set_title("Gaussian")

    first_word, second_word = words
    counts = pd.DataFrame(np.ndindex(9, 9), columns=[f'count of "{word}"' for word in words])
    messages = [
        f"{first_word} " * first_count + f"{second_word} " * second_count
        for first_count, second_count in counts.values
    ]
    predictions = spam_filter.predict(messages)
    draw_points(multinomial_ax, counts, predictions)
    terms = compute_log_odds_contributions(spam_filter, f"{first_word} {second_word}")
    prior, *contributions = terms[["(prior)", *words]]
    log_odds = prior + np.asarray(make_grid_points(multinomial_ax, counts, 200)) @ contributions
    classes = spam_filter[-1].classes_
    draw_decision_regions(
        multinomial_ax, classes[(log_odds > 0).astype(int)], get_class_styles(classes)
    )
    multinomial_ax.set_title("Multinomial")
    for ax in (gaussian_ax, multinomial_ax):
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, columnspacing=1)
    description = (
        "Left: the regions of Gaussian Naive Bayes have curved edges. Right: a straight line "
        f"divides {classes[0]} from {classes[1]} "
        f"on a grid of counts of {first_word} and {second_word}."
    )
    return finish(figure, description, X, y, grid_predictions, predictions)


def independence() -> Picture:
    """Plot `GaussianNB` on synthetic data with and without conditional independence."""
    rng = np.random.default_rng(0)
    y = np.tile(["class A", "class B"], 1000)
    sign = np.tile([-1, 1], 1000)
    noise = rng.normal(size=(2000, 2))
    datasets = {
        "Independent within each class": 0.6 * noise + 1.2 * sign[:, None],
        "Related within each class": np.c_[noise[:, 0], sign * noise[:, 0]] + noise[::-1] / 5,
    }
    figure, axes = create_figure(2, size=(9.6, 4.3), sharex=True, sharey=True)
    axes[0].set(xlim=(-3.6, 3.6), ylim=(-3.6, 3.6))
    titles = []
    for ax, (name, X) in zip(axes, datasets.items(), strict=True):
        model = GaussianNB().fit(X[:300], y[:300])
        draw_points(ax, X[:300], y[:300], size=20)
        draw_decision_regions(ax, model.predict(make_grid_points(ax, X)), get_class_styles(y))
        titles.append(f"{name}\naccuracy on new rows: {model.score(X[300:], y[300:]):.2f}")
        ax.set_title(titles[-1])
        ax.label_outer()
    add_legend(figure)
    left, right = (title.replace("\n", ", ") for title in titles)
    description = f"Left, two round clouds. {left}. Right, two streaks that form an X. {right}."
    return finish(figure, description, *datasets.values())
