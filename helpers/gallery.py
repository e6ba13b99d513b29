"""One model from each family in the course, for the first lesson's preview."""

from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers.ensembles import RandomForest
from helpers.knn import KNNClassifier
from helpers.linear import LDA, LogisticRegression
from helpers.naive_bayes import GaussianNB
from helpers.neural import NeuralNetwork
from helpers.svm import SVMClassifier
from helpers.trees import DecisionTree


def classifiers() -> dict[str, BaseEstimator]:
    """Return eight unfitted models by name, in the order that the course teaches them.

    Models that are sensitive to feature scale are in a pipeline with a `StandardScaler`.

    >>> list(classifiers())[:3]
    ['kNN', 'SVM', 'Naive Bayes']
    """
    network = NeuralNetwork((16,), learning_rate_init=0.03, max_iter=1000, random_state=0)
    return {
        "kNN": make_pipeline(StandardScaler(), KNNClassifier()),
        "SVM": make_pipeline(StandardScaler(), SVMClassifier()),
        "Naive Bayes": GaussianNB(),
        "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
        "LDA": LDA(),
        "Decision tree": DecisionTree(max_depth=4),
        "Random forest": RandomForest(n_estimators=30, random_state=0),
        "Neural network": make_pipeline(StandardScaler(), network),
    }
