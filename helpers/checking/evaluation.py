"""`lab.try_out`: run a learner's classifier on real data, and plot it beside the reference."""

import time
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from helpers.checking.execution import describe_exception
from helpers.checking.feedback import Feedback, FeedbackStatus
from helpers.checking.isolation import copy_with_isolated_globals, suppress_output_and_seed_rngs
from helpers.checking.tracing import ExecutionLimitError, Tracer
from helpers.exercises import ANY_LIBRARY, TryOut
from helpers.plots.own_classifier import (
    MAX_GRID_RESOLUTION,
    ClassifierPanel,
    plot_classifier_comparison,
)
from helpers.plots.picture import Picture

TIMEOUT_SECONDS = 30  # for each call of the learner's code
TARGET_PLOT_SECONDS = 2
MIN_GRID_RESOLUTION = 8


class _TimeoutTracer(Tracer):
    """Limits the duration of the learner's code, in place of its step count."""

    _deadline = 0.0

    def call_with_timeout(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self.function = function
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        return self.call_function(list(arguments))

    def enforce_limits(self, frame: FrameType) -> None:
        if time.monotonic() > self._deadline:
            raise ExecutionLimitError


class _PredictionShapeError(Exception):
    """The classifier did not return one label for each row."""


def plot_answer_against_reference(
    exercise_name: str, answer: Any, settings: TryOut
) -> Picture | Feedback:
    """Return a plot of both classifiers' decision regions, or feedback if `answer` fails."""
    X, y = settings.data()
    # The validation rows come from the lesson's training set, so that its test set stays unseen.
    X_train, X_valid, y_train, y_valid = train_test_split(X, y, stratify=y, random_state=0)
    center, scale = (X_train.mean(), X_train.std(ddof=0)) if settings.scaled else (0, 1)
    function = copy_with_isolated_globals(answer)
    tracer = _TimeoutTracer(function, ANY_LIBRARY, step_limit=0)

    def scale_features(rows: pd.DataFrame) -> np.ndarray:
        return ((rows - center) / scale).to_numpy(dtype=float, copy=True)

    def predict_with_answer(rows: pd.DataFrame) -> np.ndarray:
        labels = np.asarray(tracer.call_with_timeout(predict, scale_features(rows)), dtype=object)
        if labels.size != len(rows):
            raise _PredictionShapeError
        return labels.ravel()

    def predict_with_reference(rows: pd.DataFrame) -> np.ndarray:
        return reference.predict(scale_features(rows))

    reference = clone(settings.ours).fit(scale_features(X_train), y_train.to_numpy())
    try:
        with suppress_output_and_seed_rngs():
            predict = tracer.call_with_timeout(
                settings.fit, function, scale_features(X_train), np.array(y_train.tolist())
            )
            predictions, grid_resolution = _predict_and_choose_grid_resolution(
                predict_with_answer, X_valid
            )
            accuracy = np.mean(predictions == y_valid.to_numpy())
            reference_accuracy = reference.score(scale_features(X_valid), y_valid)
            baseline_accuracy = np.mean(y_valid == y_train.mode()[0])
            panels = [
                ClassifierPanel("Yours", accuracy, predict_with_answer, grid_resolution),
                ClassifierPanel("Ours", reference_accuracy, predict_with_reference),
            ]
            return plot_classifier_comparison(
                panels, X_train, y_train, baseline_accuracy, len(y_valid)
            )
    except ExecutionLimitError:
        failure = f"was still running after {TIMEOUT_SECONDS} seconds, so it was stopped."
    except _PredictionShapeError:
        failure = "does not lead to one label for each row, so there is no map to draw."
    except Exception as error:
        exception = describe_exception(error, tracer.learner_globals)
        location = f" at your line `{exception.source_line}`" if exception.source_line else ""
        failure = f"stopped{location} with {exception.exception_type}: {exception.message}"
    detail = f'lab.check("{exercise_name}") tries it on small inputs.'
    return Feedback(FeedbackStatus.WRONG, f"`{exercise_name}` {failure}", detail)


def _predict_and_choose_grid_resolution(
    predict: Callable[[pd.DataFrame], np.ndarray], rows: pd.DataFrame
) -> tuple[np.ndarray, int]:
    """Return the predictions for `rows`, and a grid size that takes `TARGET_PLOT_SECONDS`."""
    start = time.perf_counter()
    predict(rows[:1])
    overhead_seconds = time.perf_counter() - start
    start = time.perf_counter()
    predictions = predict(rows)
    total_seconds = time.perf_counter() - start
    seconds_per_row = max(total_seconds - overhead_seconds, 1e-6) / len(rows)
    grid_resolution = np.sqrt(TARGET_PLOT_SECONDS / seconds_per_row)
    return predictions, int(np.clip(grid_resolution, MIN_GRID_RESOLUTION, MAX_GRID_RESOLUTION))
