"""Problem families on Naive Bayes."""

from typing import TYPE_CHECKING

import numpy as np

from helpers.exercises import Mistake
from helpers.problems import KEEP, Problem, family, number, table

if TYPE_CHECKING:
    from helpers.plots.picture import Picture


def compute_first_class_posterior(scores: np.ndarray) -> float:
    """Return the first class's posterior, from each class's prior × likelihood."""
    return float(scores[0] / sum(scores))


def format_posterior_normalization(scores: np.ndarray) -> str:
    """Return the sentence that normalizes two `scores` to the first class's posterior."""
    first, second = (number(score, 4) for score in scores)
    return (
        f"Divide by the sum: {first} / ({first} + {second}) = "
        f"{number(compute_first_class_posterior(scores))}."
    )


def build_posterior_mistakes(
    class_name: str, priors: np.ndarray, likelihoods: np.ndarray
) -> list[Mistake]:
    """Return the mistakes of omitting the normalization and of omitting the prior."""
    scores = priors * likelihoods
    score_message = f"That is prior × likelihood for {class_name}: a score, not yet a posterior."
    no_prior_message = "That is the posterior if the two classes are equally common. They are not."
    return [
        Mistake("gives the score", score_message, scores[0]),
        Mistake("no prior", no_prior_message, compute_first_class_posterior(likelihoods)),
    ]


@family("A frequency table", minutes=2)
def likelihood_from_counts(rng: np.random.Generator) -> Problem:
    outlooks, labels = ["Overcast", "Rainy", "Sunny"], ["No", "Yes"]
    counts = rng.integers(1, 10, size=(3, 2))
    row = rng.integers(3)
    column = rng.integers(2)
    outlook = outlooks[row]
    label = labels[column]
    joint_count = counts[row, column]
    class_count = counts[:, column].sum()
    outlook_count = counts[row].sum()
    day_count = counts.sum()
    return Problem(
        f"The table counts {day_count} days by their outlook, and by whether a team played. "
        "The classes are No and Yes."
        + table(
            ["outlook", *labels],
            [[name, *row_counts] for name, row_counts in zip(outlooks, counts, strict=True)],
        )
        + f"Without smoothing, what is the likelihood of {outlook} in the class {label}?",
        float(joint_count / class_count),
        mistakes=[
            Mistake(
                "posterior",
                f"That is P({label} | {outlook}), a posterior.",
                joint_count / outlook_count,
            ),
            Mistake(
                "joint",
                f"That is the share of all days with {outlook} and {label}.",
                joint_count / day_count,
            ),
            Mistake(
                "evidence",
                f"That is P({outlook}), over both classes: the evidence.",
                outlook_count / day_count,
            ),
        ],
        working=f"The likelihood is P({outlook} | {label}), so only the {label} days count. There "
        f"are {' + '.join(map(number, counts[:, column]))} = {class_count} of them, with "
        f"{outlook} on {joint_count}. So it is {joint_count}/{class_count} = "
        f"{number(joint_count / class_count)}.",
        given={"counts": counts, "row": row, "column": column},
    )


@family("Flagged", minutes=3)
def posterior_of_a_flag(rng: np.random.Generator) -> Problem:
    row_noun, positive, negative, detector = rng.choice(
        [
            ["patient", "sick", "healthy", "A test"],
            ["part", "faulty", "sound", "A scanner"],
            ["banknote", "forged", "genuine", "A machine"],
        ]
    )
    prior_percent = rng.choice([2, 4, 5, 10, 15, 20])
    tpr_percent = rng.choice([70, 75, 80, 90, 95])
    fpr_percent = rng.choice([5, 10, 15, 20])
    priors, likelihoods = (
        np.array([[prior_percent, 100 - prior_percent], [tpr_percent, fpr_percent]]) / 100
    )
    scores = priors * likelihoods
    rows = zip(
        [positive, negative],
        priors,
        likelihoods,
        [number(score, 4) for score in scores],
        strict=True,
    )
    return Problem(
        f"Of a large group of {row_noun}s, {prior_percent}% are {positive} and the rest are "
        f"{negative}. {detector} flags {tpr_percent}% of the {positive} ones, and also "
        f"{fpr_percent}% of the {negative} ones. What is the probability, from 0 to 1, that a "
        f"flagged {row_noun} is {positive}? {KEEP}",
        compute_first_class_posterior(scores),
        mistakes=[
            Mistake(
                "likelihood",
                f"That is P(flagged | {positive}), the other way around.",
                tpr_percent / 100,
            ),
            *build_posterior_mistakes(f"the class {positive}", priors, likelihoods),
        ],
        working="A class's score is its prior times the likelihood of a flag."
        + table(["class", "prior", "likelihood", "score"], rows)
        + format_posterior_normalization(scores),
        within=0.01,
        given={"rare": prior_percent, "hit": tpr_percent, "alarm": fpr_percent},
    )


@family("Which fruit?", minutes=4)
def smoothed_fruit_posterior(rng: np.random.Generator) -> Problem | None:
    categories = ["red", "green", "yellow", "round", "oval"]
    class_sizes = rng.choice(np.arange(3, 10), size=2, replace=False)
    counts = np.array(
        [
            [*rng.multinomial(size, [1 / 3] * 3), *rng.multinomial(size, [0.5] * 2)]
            for size in class_sizes
        ]
    )
    query = [rng.integers(3), rng.integers(3, 5)]
    category_counts = [3, 2]  # of color and of shape
    query_counts = counts[:, query]
    smoothed_totals = class_sizes[:, None] + category_counts
    priors = class_sizes / class_sizes.sum()
    likelihoods = np.prod((query_counts + 1) / smoothed_totals, axis=1)
    scores = priors * likelihoods
    unsmoothed_scores = priors * np.prod(query_counts / class_sizes[:, None], axis=1)
    is_stable_under_rounding = number(compute_first_class_posterior(scores.round(4))) == number(
        compute_first_class_posterior(scores)
    )
    if not (counts.any(axis=0).all() and unsmoothed_scores.any() and is_stable_under_rounding):
        return None
    if scores.sum() < 0.12:  # three decimals would be too few
        return None
    color, shape = categories[query[0]], categories[query[1]]
    rows = []
    for index, fruit in enumerate(["apple", "tomato"]):
        size = class_sizes[index]
        fractions = [
            f"({count} + 1) / ({size} + {category_count})"
            for count, category_count in zip(query_counts[index], category_counts, strict=True)
        ]
        rows.append([fruit, f"{size}/{class_sizes.sum()}", *fractions, number(scores[index], 4)])
    return Problem(
        f"The table counts {class_sizes[0]} apples and {class_sizes[1]} tomatoes by color (red, "
        "green or yellow), and again by shape (round or oval)."
        + table(["class", *categories], [["apple", *counts[0]], ["tomato", *counts[1]]])
        + "Use Naive Bayes, with add-one smoothing for the likelihoods but not for the priors. "
        f"A new fruit is {color} and {shape}. What is its posterior for apple? {KEEP}",
        compute_first_class_posterior(scores),
        mistakes=[
            *build_posterior_mistakes("apple", priors, likelihoods),
            Mistake(
                "no smoothing",
                "That is the posterior without smoothing.",
                compute_first_class_posterior(unsmoothed_scores),
            ),
            Mistake(
                "other class",
                "That is tomato's posterior.",
                1 - compute_first_class_posterior(scores),
            ),
        ],
        working="Each count grows by 1, so a total grows by 3 for color and by 2 for shape. "
        "A class's score is its prior times its two likelihoods."
        + table(["class", "prior", color, shape, "score"], rows)
        + format_posterior_normalization(scores),
        within=0.01,
        given={"counts": counts, "query": query},
    )


@family("A bag of words", minutes=3)
def smoothed_word_likelihood(rng: np.random.Generator) -> Problem:
    words_by_class = {
        "ham": ["call", "home", "later", "now"],
        "spam": ["call", "free", "now", "prize"],
    }
    labels = ["ham", "ham", "spam", "spam"]
    messages = [
        " ".join(rng.choice(words_by_class[name], size=rng.integers(2, 4))) for name in labels
    ]
    label = str(rng.choice(labels))
    alpha = int(rng.choice([1, 1, 2]))
    class_words = " ".join(messages[:2] if label == "ham" else messages[2:]).split()
    vocabulary = sorted(set(" ".join(messages).split()))
    word = str(rng.choice(vocabulary))
    word_count = class_words.count(word)
    class_total = len(class_words)
    vocabulary_size = len(vocabulary)
    numerator = word_count + alpha
    denominator = class_total + vocabulary_size * alpha
    old_total_message = "That is the smoothed count over the bag's old total. The total grows too."
    class_vocabulary_message = (
        f"That is the result if K counts only the different words in the {label} bag."
    )
    return Problem(
        "Multinomial Naive Bayes is fitted to these four messages, and smooths by adding "
        f"α = {alpha} to each count. Its vocabulary is every word that occurs in them."
        + table(["message", "class"], zip(messages, labels, strict=True))
        + f"What is the likelihood of the word “{word}” in the class {label}?",
        numerator / denominator,
        mistakes=[
            Mistake(
                "no smoothing",
                "That is the word's share before smoothing.",
                word_count / class_total,
            ),
            Mistake("total unchanged", old_total_message, numerator / class_total),
            Mistake(
                "K from one bag",
                class_vocabulary_message,
                numerator / (class_total + len(set(class_words)) * alpha),
            ),
        ],
        working=f"The {label} bag holds {class_total} words, and its count of “{word}” is "
        f"{word_count}. The vocabulary has K = {vocabulary_size} words: "
        f"{', '.join(vocabulary)}.\n\n"
        f"(count + α) / (total + K × α) = ({word_count} + {alpha}) / ({class_total} + "
        f"{vocabulary_size} × {alpha}) = {numerator}/{denominator} = "
        f"{number(numerator / denominator)}.",
        given={"messages": messages, "y": labels, "alpha": alpha, "word": word, "label": label},
    )


def plot_spam_log_likelihood_ratios(log_ratios: dict[str, int]) -> "Picture":
    """Plot each term's log-likelihood ratio of spam to ham as a bar."""
    from helpers.plots.picture import create_figure, finish
    from helpers.plots.style import BLUE, LIGHT_GRAY, NEAR_BLACK, ORANGE

    figure, ax = create_figure(size=(5.5, 2.6))
    colors = [ORANGE if log_ratio > 0 else BLUE for log_ratio in log_ratios.values()]
    ax.barh(list(log_ratios), list(log_ratios.values()), height=0.6, color=colors)
    ax.axvline(0, color=NEAR_BLACK, linewidth=1)
    ax.set(xticks=range(-5, 6), xlabel="push toward spam")
    ax.invert_yaxis()
    ax.grid(axis="x", color=LIGHT_GRAY)
    bar_descriptions = "; ".join(
        f"{term} {number(log_ratio)}" for term, log_ratio in log_ratios.items()
    )
    return finish(
        figure, f"Bar chart of pushes toward spam: {bar_descriptions}.", list(log_ratios.values())
    )


@family("Which words decide?", minutes=2)
def total_of_pushes(rng: np.random.Generator) -> Problem | None:
    spam_words = rng.choice(["claim", "free", "prize", "win"], size=2, replace=False).tolist()
    ham_words = rng.choice(["home", "later", "sorry", "lunch"], size=2, replace=False).tolist()
    ratio_values = (rng.integers(1, 5, size=4) * [1, 1, -1, -1]).tolist()
    log_ratios = dict(zip(spam_words + ham_words, ratio_values, strict=True))
    prior_log_odds = -int(rng.integers(1, 4))
    distinct_words = rng.permutation(list(log_ratios))[:3].tolist()
    words = [*distinct_words, distinct_words[0]]
    terms = [prior_log_odds, *(log_ratios[word] for word in words)]
    log_odds = sum(terms)
    if log_odds == 0:
        return None
    repeat_message = f"That is the total with “{distinct_words[0]}” counted only once."
    return Problem(
        "The chart is from a multinomial Naive Bayes spam filter. A word's bar is its push, "
        "log P(word | spam) − log P(word | ham). The prior's bar is log P(spam) − log P(ham). "
        f"For the message “{' '.join(words)}”, what is spam's log score minus ham's?",
        log_odds,
        mistakes=[
            Mistake(
                "no prior",
                "That is the total of the words, without the prior.",
                log_odds - prior_log_odds,
            ),
            Mistake("ignores repeats", repeat_message, log_odds - terms[-1]),
            Mistake(
                "every bar",
                "That is the sum of the chart's five bars.",
                prior_log_odds + sum(ratio_values),
            ),
        ],
        working="Logs add. Take the prior once, and a push for each time that a word occurs."
        + table(["term", "(prior)", *words], [["push", *terms]])
        + f"These add up to {number(log_odds)}. That is "
        + (
            "above 0, so the filter says spam."
            if log_odds > 0
            else "below 0, so the filter says ham."
        ),
        figure=lambda: plot_spam_log_likelihood_ratios({"(prior)": prior_log_odds, **log_ratios}),
        given={"prior": prior_log_odds, "pushes": log_ratios, "words": words},
    )


def plot_bill_length_densities(
    means: np.ndarray, sigmas: np.ndarray, x: int, densities_at_x: np.ndarray
) -> "Picture":
    """Plot the normal densities of two species, with a marker on each at bill length `x`."""
    from scipy.stats import norm

    from helpers.plots.picture import create_figure, finish
    from helpers.plots.style import LIGHT_GRAY, NEAR_BLACK

    figure, ax = create_figure(size=(5.5, 3.2))
    lengths = np.linspace(x - 14, x + 14, 281)
    for species, style, mean, sigma in zip("AB", ["o-", "^--"], means, sigmas, strict=True):
        curve = norm.pdf(lengths, mean, sigma)
        ax.plot(
            lengths,
            curve,
            style,
            markevery=[140],
            markeredgecolor=NEAR_BLACK,
            label=f"species {species}",
        )
    ax.set(xticks=range(x - 12, x + 13, 4), xlim=lengths[[0, -1]], xlabel="bill length (mm)")
    ax.set(yticks=np.arange(9) * 0.02, ylim=(0, 0.17), ylabel="density (per mm)")
    ax.grid(color=LIGHT_GRAY)
    figure.legend(loc="outside upper center", ncols=2)
    description = (
        f"Two bell curves of density against bill length. At {x} mm, species A's curve has "
        f"height {number(densities_at_x[0])}, and species B's has height "
        f"{number(densities_at_x[1])}."
    )
    return finish(figure, description, means, sigmas)


@family("Two bell curves", minutes=3)
def posterior_from_bells(rng: np.random.Generator) -> Problem | None:
    x = int(rng.integers(15, 26)) * 2
    a_count = int(rng.choice([20, 30, 40, 60, 70, 80]))  # of 100 birds, those of species A
    sigmas = rng.choice([2.5, 3, 3.5], size=2)
    densities = rng.integers(1, 8, size=2) * 0.02
    fractions_of_peak = densities * sigmas * np.sqrt(2 * np.pi)
    if fractions_of_peak.max() > 0.95 or densities[0] == densities[1]:
        return None
    # Choose each mean so that the density at x lies on a grid line.
    means = x + rng.permutation([-1, 1]) * sigmas * np.sqrt(-2 * np.log(fractions_of_peak))
    priors = np.array([a_count, 100 - a_count]) / 100
    scores = priors * densities
    return Problem(
        f"Gaussian Naive Bayes is fitted to the bill lengths of {a_count} birds of species A and "
        f"{100 - a_count} of species B. The figure shows its two bell curves, with marks at {x} "
        f"mm. A new bird's bill is {x} mm long. What is its posterior for species A? {KEEP}",
        compute_first_class_posterior(scores),
        mistakes=[
            Mistake("likelihood", "That is the height of A's curve: a likelihood.", densities[0]),
            *build_posterior_mistakes("species A", priors, densities),
        ],
        working="A species' prior is its share of the 100 birds, and its likelihood is its "
        f"curve's height at {x} mm. Their product is its score."
        + table(
            ["species", "prior", "height", "score"],
            zip("AB", priors, densities, scores, strict=True),
        )
        + format_posterior_normalization(scores),
        figure=lambda: plot_bill_length_densities(means, sigmas, x, densities),
        given={"birds": a_count, "means": means, "sigmas": sigmas, "x": x},
    )


CAUSES = {
    "zero": "One likelihood of 0 wipes out all the others.",
    "underflow": "A product is too small for the computer to store.",
    "copies": "The same evidence is counted several times.",
    "combination": "The pattern lies only in how the features combine.",
}


@family("What went wrong?", minutes=2)
def naive_bayes_failure(rng: np.random.Generator) -> Problem:
    cause = str(rng.choice(list(CAUSES)))
    n = int(rng.integers(5, 10))  # varies a different quantity in each scenario
    accuracy = int(rng.integers(76, 87))
    row_count = rng.integers(4, 20) * 100
    scenario, working, rebuttal = {
        "zero": (
            f"A Naive Bayes spam filter is fitted to {row_count:,} text messages, with α = 0. A "
            f"new message has {n} words, and {n - 1} of them are far more common in spam than in "
            "ham. Yet its score for spam, prior × likelihoods, is exactly 0.",
            f"A product of the prior and just {n} likelihoods is 0 only if a factor is. With "
            "α = 0, a word that no training spam contained has likelihood 0. Smoothing cures that.",
            "That would not make a score exactly 0 for so short a message.",
        ),
        "underflow": (
            f"A Naive Bayes spam filter is fitted to {row_count:,} e-mails, with α = 1. It does "
            f"well on short ones. For a new e-mail of {n * 100} words, both classes' scores, "
            "prior × likelihoods, are exactly 0.",
            f"With α = 1 no likelihood is 0, so neither true score is 0. But {n * 100} factors "
            f"near 0.001 make a number with about {n * 300:,} zeros after the point. That is "
            "underflow. Adding logs cures it.",
            "With α = 1 every likelihood is above 0, so the true scores are above 0 too.",
        ),
        "copies": (
            "Gaussian Naive Bayes tells two kinds of fish apart by length. It is right on "
            f"{accuracy}% of {row_count:,} new fish, and its predicted class has an average "
            f"posterior of {accuracy}%. With {n} more measures of size as features, it is still "
            f"right on {accuracy}%, but that average climbs above 94%.",
            "Accuracy stood still, so the new features told the model little that was new. But "
            "each adds a factor to the scores, as if it were independent of the others within "
            "each class. So the model grows overconfident.",
            "That would not explain why more measures of size raise confidence but not accuracy.",
        ),
        "combination": (
            "Two equally common kinds of fish are described by two measurements. On "
            f"{row_count:,} new fish, kNN is right on {n + 88}%. Gaussian Naive Bayes is right on "
            f"{n + 44}%, and all its posteriors are near 0.5. Each measurement's histogram is "
            "alike in the two kinds.",
            "kNN shows that there is a pattern, and the histograms show that neither feature holds "
            "it alone. Naive Bayes looks at one feature at a time, so it cannot find it.",
            "That would not leave every posterior near 0.5 where kNN finds a clear pattern.",
        ),
    }[cause]
    return Problem(
        f"{scenario} What is the most likely cause?",
        CAUSES[cause],
        mistakes=[
            Mistake(name, rebuttal, option) for name, option in CAUSES.items() if name != cause
        ],
        working=working,
        given={"cause": cause, "n": n, "accuracy": accuracy},
    )
