"""Live figures with controls, such as `explorers.knn.neighbors(X, y)`. They all use `live.py`."""

from helpers.explorers import intro, knn, linear, metrics, naive_bayes, neural, svm, trees

__all__ = ["intro", "knn", "linear", "metrics", "naive_bayes", "neural", "svm", "trees"]
