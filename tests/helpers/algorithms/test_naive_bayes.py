import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import naive_bayes as reference
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers.datasets import load
from helpers.naive_bayes import (
    BernoulliNB,
    CategoricalNB,
    GaussianNB,
    MultinomialNB,
    frequency_table,
    likelihood_table,
    posterior,
    smooth,
)
from helpers.plots.naive_bayes import compute_log_odds_contributions
from helpers.probability import softmax

SMOOTHED_VARIANTS = [MultinomialNB, BernoulliNB, CategoricalNB]
MATRIX_TYPES = [np.array, sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]


def generate_count_dataset(seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 200, p=[0.5, 0.3, 0.2])
    return rng.binomial(3, rng.uniform(0.1, 0.7, (3, 6))[y]), np.array(["c", "a", "b"])[y]


def generate_continuous_dataset(seed=0):
    X, y = generate_count_dataset(seed)
    return X + np.random.default_rng(seed).normal(size=X.shape), y


def test_softmax_neither_overflows_nor_underflows():
    scores = [[900, 900 + np.log(3)], [-5000, -5000 + np.log(3)], [-np.inf, 2]]
    assert_allclose(softmax(scores), [[0.25, 0.75], [0.25, 0.75], [0, 1]])


@pytest.mark.parametrize("shape", [(4,), (30, 5)])
def test_softmax_matches_scipy_and_does_not_mutate_input(shape):
    scores = np.random.default_rng(0).normal(0, 50, shape)
    expected, before = special.softmax(scores, axis=-1), scores.copy()
    assert_allclose(softmax(scores), expected)
    assert_array_equal(scores, before)


@pytest.mark.parametrize("row", [[np.nan, 0], [np.inf, 0], [-np.inf, -np.inf]])
def test_softmax_rejects_row_without_finite_maximum(row):
    with pytest.raises(ValueError, match="finite"):
        softmax([row])


def test_weather_tables_match_hand_calculation():
    weather = load("weather")
    counts = frequency_table(weather["outlook"], weather["play"])
    assert counts.to_dict() == {
        "No": {"Overcast": 0, "Rainy": 2, "Sunny": 2},
        "Yes": {"Overcast": 5, "Rainy": 2, "Sunny": 3},
    }
    assert_allclose(likelihood_table(weather["outlook"], weather["play"]), counts / [4, 10])
    smoothed = likelihood_table(weather["outlook"], weather["play"], alpha=1)
    assert_allclose(smoothed.loc["Overcast"], [1 / 7, 6 / 13])


def test_tables_pair_rows_by_position():
    feature, y = pd.Series(["x", "z"], index=[1, 0]), pd.Series(["a", "b"])
    assert frequency_table(feature, y).loc["x", "a"] == 1


@pytest.mark.parametrize(
    ("feature", "y", "cause"),
    [([], [], "one row"), (["x", None], [0, 1], "missing"), (["x"], [0, 1], "one label")],
)
def test_frequency_table_rejects_invalid_input(feature, y, cause):
    with pytest.raises(ValueError, match=cause):
        frequency_table(feature, y)


@pytest.mark.parametrize(
    ("outlook", "alpha", "yes_probability", "label"),
    [
        ("Sunny", 0, 3 / 5, "Yes"),
        ("Rainy", 0, 1 / 2, "No"),
        ("Overcast", 0, 1, "Yes"),
        ("Overcast", 1, 105 / 118, "Yes"),
        ("Foggy", 0, 10 / 14, "Yes"),
    ],
)
def test_weather_posteriors_match_hand_calculation(outlook, alpha, yes_probability, label):
    weather, query = load("weather"), pd.DataFrame({"outlook": [outlook]})
    model = CategoricalNB(alpha).fit(weather[["outlook"]], weather["play"])
    assert_allclose(model.predict_proba(query), [[1 - yes_probability, yes_probability]])
    assert model.predict(query).tolist() == [label]


def test_posterior_needs_a_possible_class():
    with pytest.raises(ValueError, match="Smooth"):
        posterior([0.5, 0.5], [0, 0])


@pytest.mark.parametrize(("alpha", "expected"), [(1, [4 / 7, 2 / 7, 1 / 7]), (0, [0.75, 0.25, 0])])
def test_smoothing_adds_alpha_to_every_count(alpha, expected):
    assert_allclose(smooth([3, 1, 0], alpha), expected)
    model = MultinomialNB(alpha).fit([[3, 1, 0], [1, 1, 1]], ["a", "b"])
    assert_allclose(np.exp(model.feature_log_prob_[0]), expected)


@pytest.mark.parametrize("variant", SMOOTHED_VARIANTS)
@pytest.mark.parametrize("alpha", [-1, np.nan, np.inf, "1"])
def test_invalid_alpha_is_rejected(variant, alpha):
    with pytest.raises(ValueError, match="alpha must be"):
        variant(alpha).fit([[0], [1]], ["a", "b"])


@pytest.mark.parametrize("variant", SMOOTHED_VARIANTS)
@pytest.mark.parametrize("alpha", [0.01, 1, 7])
def test_counting_variants_match_scikit_learn(variant, alpha):
    (X, y), (queries, _) = generate_count_dataset(), generate_count_dataset(1)
    model = variant(alpha).fit(X, y)
    reference_model = getattr(reference, variant.__name__)(alpha=alpha)
    reference_model.fit(X, y)
    assert_allclose(model.log_scores(queries), reference_model.predict_joint_log_proba(queries))
    assert_allclose(
        model.predict_proba(queries), reference_model.predict_proba(queries), rtol=0, atol=1e-9
    )
    assert_array_equal(model.predict(queries), reference_model.predict(queries))


def test_gaussian_matches_scikit_learn_on_standardized_columns():
    table = load("breast_cancer")
    X, y = table.drop(columns="diagnosis"), table["diagnosis"]
    reference_model = make_pipeline(StandardScaler(), reference.GaussianNB()).fit(X, y)
    model = GaussianNB().fit(X, y)
    assert_allclose(model.predict_proba(X), reference_model.predict_proba(X), rtol=0, atol=1e-9)


@pytest.mark.parametrize("variant", [MultinomialNB, BernoulliNB])
def test_real_messages_match_scikit_learn(variant):
    sms = load("sms_spam")
    X, y = CountVectorizer().fit_transform(sms["text"]), sms["label"]
    before = X.copy()
    actual = variant().fit(X, y).predict_proba(X)
    assert (X - before).count_nonzero() == 0
    expected = getattr(reference, variant.__name__)().fit(X, y).predict_proba(X)
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("matrix_type", MATRIX_TYPES)
def test_long_document_does_not_underflow(matrix_type):
    model = MultinomialNB().fit(matrix_type([[2, 0], [0, 2]]), ["ham", "spam"])
    assert_allclose(model.predict_proba(matrix_type([[600, 601]])), [[0.25, 0.75]])


@pytest.mark.parametrize("matrix_type", MATRIX_TYPES)
def test_multinomial_with_zero_alpha_gives_exact_probabilities(matrix_type):
    model = MultinomialNB(0).fit(matrix_type([[3, 1, 0], [0, 1, 1]]), ["a", "b"])
    queries = matrix_type([[0, 1, 0], [1, 1, 0], [0, 0, 2], [0, 0, 0]])
    assert_allclose(model.predict_proba(queries), [[1 / 3, 2 / 3], [1, 0], [0, 1], [0.5, 0.5]])
    with pytest.raises(ValueError, match=r"Row 1 .* alpha above 0"):
        model.predict(matrix_type([[0, 1, 0], [1, 0, 1]]))


def test_class_without_counts_gets_uniform_likelihoods():
    model = MultinomialNB(0).fit([[0, 0], [3, 1]], ["a", "b"])
    assert_allclose(model.predict_proba([[1, 0]]), [[0.4, 0.6]])


@pytest.mark.parametrize("matrix_type", MATRIX_TYPES)
def test_bernoulli_counts_absence(matrix_type):
    X, y = matrix_type([[1, 1], [1, 5], [1, 0], [2, 0]]), list("aabb")
    assert_allclose(BernoulliNB().fit(X, y).predict_proba(matrix_type([[1, 0]])), [[0.25, 0.75]])
    unsmoothed = BernoulliNB(0).fit(X, y)
    assert_allclose(unsmoothed.predict_proba(matrix_type([[1, 0], [1, 1]])), [[0, 1], [1, 0]])
    with pytest.raises(ValueError, match="alpha above 0"):
        unsmoothed.predict(matrix_type([[0, 1]]))


@pytest.mark.parametrize("variant", [MultinomialNB, BernoulliNB])
def test_duplicate_and_explicit_zero_sparse_entries_match_dense(variant):
    X = sparse.csr_array(([1.0, 1.0, 0.0, 1.0], [0, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    dense, y = X.toarray(), ["a", "b"]
    assert_allclose(variant().fit(X, y).log_scores(X), variant().fit(dense, y).log_scores(dense))


@pytest.mark.parametrize("matrix_type", MATRIX_TYPES)
def test_negative_counts_are_rejected(matrix_type):
    with pytest.raises(ValueError, match="Negative"):
        MultinomialNB().fit(matrix_type([[1, -1], [0, 1]]), [0, 1])
    with pytest.raises(ValueError, match="Negative"):
        MultinomialNB().fit([[1, 0], [0, 1]], [0, 1]).predict(matrix_type([[1, -1]]))


@pytest.mark.parametrize("variant", [MultinomialNB, BernoulliNB])
@pytest.mark.parametrize("alpha", [0, 1])
def test_sparse_counts_stay_sparse(variant, alpha):
    X, y = sparse.eye_array(10_000, dtype=int, format="csr"), np.arange(10_000) % 2
    tracemalloc.start()
    try:
        predicted = variant(alpha).fit(X, y).predict(X)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(predicted, y)
    assert peak_bytes < 10e6  # a dense copy would take 100 MB even as booleans


@pytest.mark.parametrize("value", [7, 0.1, 0, 1.7e9 + 0.1])
def test_only_a_constant_column_gives_the_priors(value):
    model = GaussianNB().fit([[value]] * 4, list("abbb"))
    assert_allclose(model.predict_proba([[value], [-3]]), [[0.25, 0.75]] * 2)


def test_constant_column_is_ignored():
    model = GaussianNB().fit([[0, 1], [0, 3], [0, 7], [0, 9]], list("aabb"))
    assert model.predict([[1e6, 8]]).tolist() == ["b"]
    assert_allclose(model.predict_proba([[1e6, 8]]), softmax([[-18, 0]]), rtol=1e-6)


def test_column_constant_within_each_class_separates_classes():
    model = GaussianNB().fit([[0], [0], [1]], list("aab"))
    assert_allclose(model.predict_proba([[0.1], [0.9]]), [[1, 0], [0, 1]])


@pytest.mark.parametrize(("factor", "offset"), [(1e6, 0), (1e-9, 0), (-1e100, 0), (1, 1.7e9)])
def test_gaussian_ignores_units_and_offsets(factor, offset):
    X, y = generate_continuous_dataset()
    changed = X.copy()
    changed[:, 0] = X[:, 0] * factor + offset
    before, tolerance = changed.copy(), 1e-6 if offset else 1e-12
    expected = GaussianNB().fit(X, y).predict_proba(X)
    assert_allclose(GaussianNB().fit(changed, y).predict_proba(changed), expected, atol=tolerance)
    assert_array_equal(changed, before)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_gaussian_rejects_values_that_overflow():
    with pytest.raises(ValueError, match="too large"):
        GaussianNB().fit([[1e200], [-1e200]], [0, 1])
    with pytest.raises(ValueError, match="units"):
        GaussianNB().fit([[0], [1]], [0, 1]).predict([[1e200]])


def test_unseen_category_is_no_evidence():
    X, y = generate_count_dataset()
    queries = X.copy()
    queries[:, 0] = 99
    expected = CategoricalNB().fit(X[:, 1:], y).predict_proba(X[:, 1:])
    assert_allclose(CategoricalNB().fit(X, y).predict_proba(queries), expected)


def test_categories_match_by_value_in_any_container():
    rows, y = [["red", 1, True], ["green", 2, False], ["red", 2, True]], list("abb")
    frame = pd.DataFrame(rows).astype({0: "category"})
    expected = CategoricalNB().fit(frame, y).predict_proba(frame)
    as_floats = [[color, float(size), float(ripe)] for color, size, ripe in rows]
    assert_allclose(CategoricalNB().fit(rows, y).predict_proba(frame), expected)
    assert_allclose(CategoricalNB().fit(frame, y).predict_proba(as_floats), expected)


@pytest.mark.parametrize("missing_value", [None, np.nan, pd.NA])
def test_missing_category_names_its_column(missing_value):
    with pytest.raises(ValueError, match=r"'color' holds a missing"):
        CategoricalNB().fit(pd.DataFrame({"color": ["red", missing_value]}), [0, 1])


@pytest.mark.parametrize("variant", [GaussianNB, *SMOOTHED_VARIANTS])
@pytest.mark.parametrize("seed", range(3))
def test_order_of_rows_and_columns_does_not_matter(variant, seed):
    X, y = generate_count_dataset(seed)
    rows = np.random.default_rng(seed).permutation(len(y))
    shuffled = variant().fit(X[rows, ::-1], y[rows])
    assert_allclose(shuffled.predict_proba(X[:, ::-1]), variant().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("message", ["free free prize, call me at home", "unknown words", ""])
@pytest.mark.parametrize("max_words", [2, 11])
def test_word_contributions_sum_to_log_odds(message, max_words):
    spam_filter = make_pipeline(CountVectorizer(), MultinomialNB())
    spam_filter.fit(["call me", "call home", "free prize"], ["ham", "ham", "spam"])
    ham, spam = spam_filter.predict_proba([message])[0]
    assert compute_log_odds_contributions(spam_filter, message, max_words).sum() == pytest.approx(
        np.log(spam / ham)
    )


@pytest.mark.parametrize("counts", [3, [1, -1], [1, np.nan]])
def test_smooth_rejects_invalid_counts(counts):
    with pytest.raises(ValueError, match="a count, 0 or more"):
        smooth(counts, 1)
