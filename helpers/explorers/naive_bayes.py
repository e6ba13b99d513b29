"""Explorer for each word's contribution to a spam filter's log odds."""

import textwrap

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from helpers.explorers.live import Explorer, Frame, create_selection_slider, create_text_input
from helpers.inputs.validation import Column
from helpers.naive_bayes import MultinomialNB
from helpers.plots.naive_bayes import (
    compute_log_odds_contributions,
    draw_contribution_bars,
    set_up_contribution_axes,
)
from helpers.plots.picture import create_figure

MAX_WORDS = 7  # further words share one bar, which bounds the rendering time
X_AXIS_LIMIT = 10  # in log odds, on either side of 0


def words(texts: Column, y: Column, alpha: float) -> Explorer:
    """Explore an editable message and the smoothing, initially `alpha`. `y` has two classes."""
    vectorizer = CountVectorizer()
    labels = np.asarray(y)
    counts = vectorizer.fit_transform(texts)
    tokenize = vectorizer.build_analyzer()
    alphas = sorted({0.001, 0.01, 0.1, 1, 10, float(alpha)})
    filter_by_alpha = {
        value: make_pipeline(vectorizer, MultinomialNB(value).fit(counts, labels))
        for value in alphas
    }
    classes = filter_by_alpha[alpha][-1].classes_
    figure, ax = create_figure(size=(8, 3.7))
    set_up_contribution_axes(ax, classes, (-X_AXIS_LIMIT, X_AXIS_LIMIT), bar_count=MAX_WORDS + 2)

    def draw_frame(message: str, alpha: float) -> Frame:
        contributions = compute_log_odds_contributions(filter_by_alpha[alpha], message, MAX_WORDS)
        log_odds = contributions.sum()
        caption = f"Total {log_odds:+.1f}: {classes[int(log_odds > 0)]}. "
        caption += f"The posterior for {classes[1]} is {_format_probability(expit(log_odds))}."
        if len(contributions) == 1:
            caption += " With no known word, the prior decides alone."
        if unknown_words := [
            word for word in tokenize(message) if word not in vectorizer.vocabulary_
        ]:
            word_list = textwrap.shorten(
                ", ".join(dict.fromkeys(unknown_words)), 60, placeholder=" …"
            )
            caption += f" Skipped, because never seen in training: {word_list}"
        return Frame(draw_contribution_bars(ax, contributions, classes), caption)

    controls = {
        "message": create_text_input("message", "Claim your free prize"),
        "alpha": create_selection_slider("alpha", alphas, alpha),
    }
    description = (
        f"One bar per word of a typed message, pushing toward {classes[0]} or {classes[1]}."
    )
    return Explorer(figure, draw_frame, controls, description=description, data=[texts, y])


def _format_probability(probability: float) -> str:
    """Format `probability` without rounding to 0 or 1, which a smoothed model never predicts."""
    if probability < 0.01:
        return "below 0.01"
    return "above 0.99" if probability > 0.99 else f"{probability:.2f}"
