import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers.datasets import load
from helpers.knn import KNNClassifier, KNNRegressor, minkowski, sweep_k


@pytest.mark.parametrize(
    ("p", "expected"), [(1, 19), (2, 141**0.5), (3, 1189 ** (1 / 3)), (900, 10), (np.inf, 10)]
)
def test_minkowski_matches_hand_calculation(p, expected):
    assert minkowski((34, 190, 3), (30, 200, 8), p) == pytest.approx(expected)
    assert minkowski((34, 190, 3), (34, 190, 3), p) == 0


def test_small_integers_do_not_wrap_around():
    assert minkowski(np.uint8([10]), np.uint8([26])) == 16


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1]), "2 features and b has 1"),
        (([1], [np.nan]), "missing value"),
        (([1], [2], 0.5), "1 or more"),
    ],
)
def test_minkowski_error_names_invalid_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        minkowski(*arguments)


@pytest.mark.parametrize("columns", [3, 20])
@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_agrees_with_scikit_learn(columns, p, weights):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(900, columns)), rng.normal(size=(60, columns))
    y, targets = rng.choice(["a", "b", "c"], 900), rng.normal(size=900)
    options = {"n_neighbors": 7, "p": p, "weights": weights}
    np.testing.assert_allclose(
        KNNClassifier(**options).fit(X, y).predict_proba(queries),
        KNeighborsClassifier(**options).fit(X, y).predict_proba(queries),
        atol=1e-9,
    )
    np.testing.assert_allclose(
        KNNRegressor(**options).fit(X, targets).predict(queries),
        KNeighborsRegressor(**options).fit(X, targets).predict(queries),
        atol=1e-9,
    )


EDGE_CASE_GENERATORS = {
    "ties": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "copies": lambda rng, shape: rng.normal(size=(5, shape[1]))[rng.integers(5, size=shape[0])],
    "offset": lambda rng, shape: rng.integers(9, size=shape) + 1.7e9,
    "far clusters": lambda rng, shape: rng.normal(size=shape) + rng.choice([0, 1e9], (shape[0], 1)),
    "mixed units": lambda rng, shape: rng.normal(size=shape) * np.logspace(-9, 9, shape[1]),
    "outliers": lambda rng, shape: rng.standard_cauchy(size=shape) ** 9,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-60,
}


@pytest.mark.parametrize("kind", EDGE_CASE_GENERATORS)
@pytest.mark.parametrize("columns", [2, 12])
@pytest.mark.parametrize("p", [1, 2])
def test_neighbor_search_matches_brute_force(kind, columns, p):
    rows = EDGE_CASE_GENERATORS[kind](np.random.default_rng(1), (800, columns))
    X, queries = rows[:700], rows[700:]
    expected = np.argsort(minkowski(queries[:, None], X, p), axis=1, kind="stable")
    for k in (1, 6, 700):
        distances, indices = KNNRegressor(k, p).fit(X, np.zeros(700)).kneighbors(queries)
        np.testing.assert_array_equal(indices, expected[:, :k])
        reference = np.sort(cdist(queries, X, "minkowski", p=p), axis=1)[:, :k]
        np.testing.assert_allclose(distances, reference)


@pytest.mark.parametrize("columns", [1, 40])
def test_distances_are_exact_at_large_offsets(columns):
    X = np.full((2, columns), 1.7e9)
    X[1, 0] += 5
    query = X[:1] + np.eye(1, columns) * 4
    assert KNNClassifier(1).fit(X, ["early", "late"]).predict(query).tolist() == ["late"]
    assert KNNClassifier(2).fit(X, ["early", "late"]).kneighbors(query)[0].tolist() == [[1, 4]]


def test_tied_vote_goes_to_the_first_class():
    model = KNNClassifier(2).fit([[1], [6]], ["pear", "fig"])
    assert model.predict_proba([[2]]).tolist() == [[0.5, 0.5]]
    assert model.predict([[2]]).tolist() == ["fig"]


def test_tied_distance_goes_to_the_earlier_row():
    assert KNNClassifier(1).fit([[3], [7]], ["a", "b"]).predict([[5]]).tolist() == ["a"]
    assert KNNClassifier(1).fit([[7], [3]], ["b", "a"]).predict([[5]]).tolist() == ["b"]


def test_exact_match_takes_the_whole_vote():
    model = KNNClassifier(3, weights="distance").fit([[4], [4.5], [5]], ["a", "b", "b"])
    assert model.predict_proba([[4]]).tolist() == [[1, 0]]


def test_vote_shares_are_exact_fractions():
    for positive_count in range(1, 100):
        model = KNNClassifier(100).fit(np.zeros((100, 1)), np.arange(100) < positive_count)
        assert model.predict_proba([[0]])[0, 1] == positive_count / 100


def test_n_neighbors_above_row_count_is_rejected():
    with pytest.raises(ValueError, match="n_neighbors=5 but only 3 samples"):
        KNNClassifier(5).fit([[1], [2], [3]], [0, 1, 1]).predict([[1]])


@pytest.mark.parametrize(
    "options", [{"n_neighbors": 0}, {"n_neighbors": 2.5}, {"p": 0}, {"weights": "near"}]
)
def test_invalid_parameter_error_names_parameter(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        KNNClassifier(**options).fit([[1], [2]], [0, 1])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_sweep_matches_a_grid_search(weights):
    table = load("breast_cancer")
    X, y, ks = table.drop(columns="diagnosis"), table["diagnosis"], [9, 1, 4]
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier(weights=weights))
    search = GridSearchCV(pipeline, {"kneighborsclassifier__n_neighbors": ks}, cv=folds).fit(X, y)
    results = search.cv_results_
    expected = pd.DataFrame(
        {"accuracy": results["mean_test_score"], "spread": results["std_test_score"]},
        index=pd.Index(ks, name="k"),
    )
    actual = sweep_k(X, y, ks, folds, scaler=StandardScaler(), weights=weights)
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    "generate_rows", [lambda rng, shape: rng.normal(size=shape), EDGE_CASE_GENERATORS["copies"]]
)
def test_predict_does_not_allocate_full_distance_matrix(generate_rows):
    rows = generate_rows(np.random.default_rng(0), (24_000, 10))
    model = KNNClassifier().fit(rows[:20_000], np.arange(20_000) % 2)
    tracemalloc.start()
    model.predict(rows[20_000:])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20_000 * 4_000 * 8 / 10
