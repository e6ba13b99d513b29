"""The cases that `speed.py` times: course and synthetic datasets, through the public APIs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network, tree
from sklearn import metrics as sklearn_metrics
from sklearn import naive_bayes as sklearn_bayes
from sklearn import svm as sklearn_svm
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler

from helpers import ensembles, knn, linear, metrics, naive_bayes, neural, svm, trees
from helpers.datasets import load


class BenchmarkCase(NamedTuple):
    """One task, run by `helpers` and by scikit-learn, and a comparison of the two results."""

    name: str
    run_helpers: Callable[[], Any]
    run_sklearn: Callable[[], Any]
    results_agree: Callable[[Any, Any], bool]


class MetricPair(NamedTuple):
    """A metric from each library, with its arguments after `y_true`."""

    helpers_metric: Callable[..., Any]
    sklearn_metric: Callable[..., Any]
    predictions: Any
    helpers_options: dict[str, Any]
    sklearn_options: dict[str, Any]


type CaseFactory = Callable[[int], Iterator[BenchmarkCase]]  # takes a random seed

TARGET_COLUMNS = {
    "penguins": "species",
    "breast_cancer": "diagnosis",
    "digits": "digit",
    "vowels": "vowel",
    "churn": "churn",
    "ames_homes": "price_usd",
}
COURSE_DATASETS = ["penguins", "breast_cancer", "digits", "vowels", "churn"]
# A synthetic dataset is named "ROWSxCOLUMNS".
SMALL_DATASETS = ["500x2", "500x100", "5000x10", "5000x100"]
LARGE_DATASETS = ["50000x2", "50000x30", "50000x100"]
TEXT_DATASETS = ["sms_spam", "film_reviews"]


class TrainTestSplit(NamedTuple):
    X_train: Any
    X_test: Any
    y_train: Any
    y_test: Any


@cache
def load_train_test_split(dataset_name: str, seed: int) -> TrainTestSplit:
    """Load or generate a dataset, and split it. Course datasets are standardized DataFrames."""
    if dataset_name in TEXT_DATASETS:
        X = CountVectorizer().fit_transform(load(dataset_name)["text"])
        y = load(dataset_name)["label"]
    elif dataset_name in TARGET_COLUMNS:
        rows = load(dataset_name).dropna().drop(columns=["speaker", "year"], errors="ignore")
        y = rows.pop(TARGET_COLUMNS[dataset_name])
        X = (
            StandardScaler()
            .set_output(transform="pandas")
            .fit_transform(rows.select_dtypes("number"))
        )
        if dataset_name == "ames_homes":
            y = y / y.std()
    else:
        row_count, column_count = map(int, dataset_name.removesuffix(" categories").split("x"))
        X, y = make_classification(
            row_count,
            column_count,
            n_informative=min(column_count, 8),
            n_redundant=0,
            n_classes=2 if column_count in (2, 30) else 3,
            flip_y=0.03,
            random_state=seed,
        )
        X = StandardScaler().fit_transform(X)
        if dataset_name.endswith("categories"):
            X = np.digitize(X, [-1, 0, 1])
        if column_count == 100:
            y = np.array(["red", "green", "blue"])[y]
    return TrainTestSplit(*train_test_split(X, y, test_size=0.2, random_state=seed))


def make_fit_predict_factory(
    helpers_model: Any,
    sklearn_model: Any,
    dataset_names: list[str],
    case_name_prefix: str = "",
    *,
    expect_same_predictions: bool = True,
) -> CaseFactory:
    """If `expect_same_predictions`, 99% of predictions must match; else accuracy is compared."""

    def fit_and_predict(model: Any, X_train: Any, X_test: Any, y_train: Any) -> Any:
        return model.fit(X_train, y_train).predict(X_test)

    def results_agree(y_test: Any, actual: Any, expected: Any) -> bool:
        if not is_classifier(helpers_model):
            return np.mean(np.isclose(actual, expected, atol=0.01)) >= 0.99
        if expect_same_predictions:
            return np.mean(actual == expected) >= 0.99
        # Sign test on the rows that only one model gets right, at three standard deviations.
        score_differences = (actual == y_test).astype(int) - (expected == y_test)
        return score_differences.sum() >= -3 * np.abs(score_differences).sum() ** 0.5

    def generate_cases(seed: int) -> Iterator[BenchmarkCase]:
        for name in dataset_names:
            *inputs, y_test = load_train_test_split(name, seed)
            calls = (
                partial(fit_and_predict, clone(model), *inputs)
                for model in (helpers_model, sklearn_model)
            )
            yield BenchmarkCase(
                f"{case_name_prefix} {name}".strip(), *calls, partial(results_agree, y_test)
            )

    return generate_cases


def chain_case_factories(*factories: CaseFactory) -> CaseFactory:
    def generate_cases(seed: int) -> Iterator[BenchmarkCase]:
        for factory in factories:
            yield from factory(seed)

    return generate_cases


def generate_k_sweep_cases(seed: int) -> Iterator[BenchmarkCase]:
    for name in [*COURSE_DATASETS, "500x2", "5000x10", "5000x100"]:
        X, _, y, _ = load_train_test_split(name, seed)
        search = GridSearchCV(neighbors.KNeighborsClassifier(), {"n_neighbors": range(1, 31)})
        yield BenchmarkCase(
            name,
            partial(knn.sweep_k, X, y, range(1, 31)),
            partial(search.fit, X, y),
            lambda actual, expected: np.allclose(
                actual["accuracy"], expected.cv_results_["mean_test_score"], atol=0.003
            ),
        )


def generate_svm_prediction_cases(seed: int) -> Iterator[BenchmarkCase]:
    for name in [*COURSE_DATASETS, "500x2", "5000x10", "5000x100"]:
        X, X_test, y, _ = load_train_test_split(name, seed)
        points = np.random.default_rng(seed).choice(np.asarray(X_test), 10_000)
        models = (model.fit(np.asarray(X), y) for model in (svm.SVMClassifier(), sklearn_svm.SVC()))
        calls = (partial(model.predict, points) for model in models)
        yield BenchmarkCase(
            name, *calls, lambda actual, expected: np.mean(actual == expected) >= 0.98
        )


def list_non_curve_metric_pairs(y_pred: Any, scores: Any, positive: Any) -> list[MetricPair]:
    options = {"positive": positive}
    sklearn_options = {"pos_label": positive}
    return [
        MetricPair(metrics.accuracy, sklearn_metrics.accuracy_score, y_pred, {}, {}),
        MetricPair(metrics.confusion_matrix, sklearn_metrics.confusion_matrix, y_pred, {}, {}),
        MetricPair(
            metrics.precision, sklearn_metrics.precision_score, y_pred, options, sklearn_options
        ),
        MetricPair(metrics.recall, sklearn_metrics.recall_score, y_pred, options, sklearn_options),
        MetricPair(metrics.f1, sklearn_metrics.f1_score, y_pred, options, sklearn_options),
        MetricPair(
            metrics.jaccard, sklearn_metrics.jaccard_score, y_pred, options, sklearn_options
        ),
        MetricPair(metrics.log_loss, sklearn_metrics.log_loss, scores, options, {}),
        MetricPair(metrics.roc_auc, sklearn_metrics.roc_auc_score, scores, options, {}),
    ]


def list_curve_metric_pairs(scores: Any, positive: Any) -> list[MetricPair]:
    options = {"positive": positive}
    sklearn_options = {"pos_label": positive}
    roc_options = sklearn_options | {"drop_intermediate": False}
    return [
        MetricPair(metrics.roc_curve, sklearn_metrics.roc_curve, scores, options, roc_options),
        MetricPair(
            metrics.precision_recall_curve,
            sklearn_metrics.precision_recall_curve,
            scores,
            options,
            sklearn_options,
        ),
    ]


def generate_metric_cases(seed: int, *, use_curve_metrics: bool) -> Iterator[BenchmarkCase]:
    def results_agree(actual: Any, expected: Any) -> bool:
        if use_curve_metrics:
            return all(map(np.allclose, actual, expected, strict=False))
        return np.allclose(actual, expected)

    rng = np.random.default_rng(seed)
    for row_count in (200, 1_000_000):
        is_positive = rng.random(row_count) < 0.3
        scores = 1 / (1 + np.exp(1 - 2 * is_positive - rng.normal(size=row_count)))
        for label_type, labels in {"0/1": [0, 1], "text": ["no", "yes"]}.items():
            y_true = pd.Series(np.take(labels, is_positive))
            y_pred = pd.Series(np.take(labels, scores > 0.5))
            if use_curve_metrics:
                pairs = list_curve_metric_pairs(scores, positive=labels[1])
            else:
                pairs = list_non_curve_metric_pairs(y_pred, scores, positive=labels[1])
            for pair in pairs:
                yield BenchmarkCase(
                    f"{pair.helpers_metric.__name__}, {row_count:,} {label_type} labels",
                    partial(pair.helpers_metric, y_true, pair.predictions, **pair.helpers_options),
                    partial(pair.sklearn_metric, y_true, pair.predictions, **pair.sklearn_options),
                    results_agree,
                )


NUMERIC_DATASETS = COURSE_DATASETS + SMALL_DATASETS + LARGE_DATASETS
FIXED_SEED = {"random_state": 0}
CASE_GROUPS = {
    "Choosing k": generate_k_sweep_cases,
    "Metrics": partial(generate_metric_cases, use_curve_metrics=False),
    "Curves": partial(generate_metric_cases, use_curve_metrics=True),
    "SVM prediction": generate_svm_prediction_cases,
    "kNN": chain_case_factories(
        make_fit_predict_factory(
            knn.KNNClassifier(), neighbors.KNeighborsClassifier(), NUMERIC_DATASETS
        ),
        make_fit_predict_factory(
            knn.KNNRegressor(), neighbors.KNeighborsRegressor(), ["ames_homes"]
        ),
    ),
    "SVM fit and predict": chain_case_factories(
        make_fit_predict_factory(
            svm.SVMClassifier(),
            sklearn_svm.SVC(),
            [*COURSE_DATASETS, *SMALL_DATASETS, "20000x30"],
            expect_same_predictions=False,
        ),
        make_fit_predict_factory(
            svm.SVMClassifier(30), sklearn_svm.SVC(C=30), ["churn", "5000x10"], "C=30"
        ),
        make_fit_predict_factory(
            svm.SVMClassifier(kernel="linear"),
            sklearn_svm.SVC(kernel="linear"),
            ["breast_cancer", "digits", "vowels", "churn"],
            "linear",
            expect_same_predictions=False,  # tied votes are broken differently
        ),
        make_fit_predict_factory(svm.SVMRegressor(), sklearn_svm.SVR(), ["ames_homes"]),
    ),
    "Naive Bayes": chain_case_factories(
        make_fit_predict_factory(
            naive_bayes.GaussianNB(), sklearn_bayes.GaussianNB(), NUMERIC_DATASETS, "Gaussian"
        ),
        make_fit_predict_factory(
            naive_bayes.MultinomialNB(), sklearn_bayes.MultinomialNB(), TEXT_DATASETS, "multinomial"
        ),
        make_fit_predict_factory(
            naive_bayes.BernoulliNB(), sklearn_bayes.BernoulliNB(), TEXT_DATASETS, "Bernoulli"
        ),
        make_fit_predict_factory(
            naive_bayes.CategoricalNB(),
            sklearn_bayes.CategoricalNB(),
            ["500x10 categories", "50000x30 categories"],
        ),
    ),
    "LDA": make_fit_predict_factory(linear.LDA(), LinearDiscriminantAnalysis(), NUMERIC_DATASETS),
    "Logistic regression": make_fit_predict_factory(
        linear.LogisticRegression(),
        linear_model.LogisticRegression(),
        NUMERIC_DATASETS + TEXT_DATASETS,
    ),
    "Network, 30 epochs": make_fit_predict_factory(
        neural.NeuralNetwork(max_iter=30, **FIXED_SEED),
        neural_network.MLPClassifier(max_iter=30, **FIXED_SEED),
        [*COURSE_DATASETS, *SMALL_DATASETS, "50000x30"],
        expect_same_predictions=False,
    ),
    "Tree": make_fit_predict_factory(
        trees.DecisionTree(),
        tree.DecisionTreeClassifier(**FIXED_SEED),
        NUMERIC_DATASETS,
        expect_same_predictions=False,
    ),
    "Forest, 20 trees": make_fit_predict_factory(
        ensembles.RandomForest(20, **FIXED_SEED),
        ensemble.RandomForestClassifier(20, **FIXED_SEED),
        [*COURSE_DATASETS, *SMALL_DATASETS, "50000x30"],
        expect_same_predictions=False,
    ),
    "Boosting": make_fit_predict_factory(
        ensembles.BoostedTrees(),
        ensemble.AdaBoostClassifier(**FIXED_SEED),
        [*COURSE_DATASETS, *SMALL_DATASETS, "50000x30"],
        expect_same_predictions=False,
    ),
}
# The summary also reports one geometric mean over all the cases of these groups.
POOLED_GROUPS = [
    "kNN",
    "SVM fit and predict",
    "Naive Bayes",
    "LDA",
    "Logistic regression",
    "Network, 30 epochs",
]
