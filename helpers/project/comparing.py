"""Cross-validate every classifier of the course on the same folds."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from helpers.inputs.validation import Array
from helpers.project.candidates import CANDIDATES, Candidate
from helpers.project.notes import Notes, listed
from helpers.project.plan import Folds, plan_of
from helpers.project.preprocessing import Preprocessor, read_columns
from helpers.project.reading import Columns
from helpers.project.scoring import Scoring
from helpers.project.splitting import sample_rows
from helpers.solvers.threads import limit_to_one_thread

MOST_ROWS = 40_000  # in the folds, all of which stay in memory
LARGE_FOLD = 5_000


class Fold(NamedTuple):
    X_fit: dict[str, Any]
    y_fit: Array
    X_valid: dict[str, Any]
    y_valid: Array


class Trial(NamedTuple):
    """One model with one choice of settings, on every fold."""

    scores: list[float]
    outputs: Array  # for the validation rows, fold after fold
    sample: int | None  # rows fitted on, if not all of a fold's
    settled: bool  # whether every solver finished


@dataclass(frozen=True, repr=False)
class Comparison:
    table: pd.DataFrame  # the training rows, as read
    y: Array
    columns: Columns
    scoring: Scoring
    folds: list[Fold]
    trials: dict[str, Trial]
    remarks: Notes

    @property
    def scores(self) -> pd.DataFrame:
        """A row per model, best first, and a column per fold."""
        scores = fold_scores(self.trials)
        return scores.loc[ranked(scores)]

    @property
    def winner(self) -> str:
        return self.scores.index[0]

    @property
    def notes(self) -> Notes:
        means, spread = self.scores.mean(axis=1), self.scores.iloc[0].std(ddof=0)
        best = means.iloc[0]
        notes = Notes()
        notes.append(
            f"Best {self.scoring.name}: {self.winner}, {best:.3f} with a spread of {spread:.3f}. "
            f"Random guessing scores {self.scoring.baseline:.3f}."
        )
        if close := means.index[means >= best - spread][1:].tolist():
            notes.append(f"Within one spread of it, so about as good: {', '.join(close)}.")
        if best - self.scoring.baseline <= 2 * spread:
            notes.append("That is not two spreads above guessing, and may be pure luck.")
        samples = [f"{name} ({t.sample:,} rows)" for name, t in self.trials.items() if t.sample]
        if samples:
            notes.append(
                f"To save time, these were fitted on a sample of each fold's "
                f"{len(self.folds[-1].y_fit):,} rows, and might do better on all: "
                f"{', '.join(samples)}."
            )
        if unsettled := [name for name, trial in self.trials.items() if not trial.settled]:
            notes.append(f"Still improving when its steps ran out: {', '.join(unsettled)}.")
        return Notes(notes + self.remarks)


def compare(X: pd.DataFrame, y: pd.Series, columns: Columns) -> Comparison:
    """Score each model by cross-validation, printing a dot for each finished fold."""
    columns = plan_of(y).features(columns)
    table, labels, scoring, remarks = read_columns(X, columns), y.to_numpy(), Scoring(y), Notes()
    if labels.dtype.kind == "O":
        labels = labels.astype(str)
    rows = sample_rows(labels, MOST_ROWS)
    if len(rows) < len(y):
        remarks.append(f"The folds hold a sample of {len(rows):,} of the {len(y):,} training rows.")
    folds = _prepared_folds(table.iloc[rows], labels[rows], columns, plan_of(y).folds(y.iloc[rows]))
    trials = {}
    for name, candidate in CANDIDATES.items():
        try:
            trials[name] = cross_validate(name, candidate, {}, folds, scoring)
        except ValueError as error:  # one method's limits should not end the comparison
            remarks.append(f"Could not fit {listed([name])}: {error}")
    return Comparison(table, labels, columns, scoring, folds, trials, remarks)


def cross_validate(
    title: str, candidate: Candidate, settings: dict[str, Any], folds: list[Fold], scoring: Scoring
) -> Trial:
    def run(fold: Fold) -> tuple[Array, int]:
        model, used = candidate.fit(fold.X_fit, fold.y_fit, settings)
        return scoring.outputs(model, fold.X_valid[candidate.form]), used

    scores, outputs = [], []
    # On large folds the time goes to NumPy, which lets another thread work meanwhile.
    workers = 2 if len(folds[-1].y_fit) >= LARGE_FOLD else 1
    with (
        warnings.catch_warnings(record=True) as caught,
        _progress(title) as tick,
        limit_to_one_thread(),
        ThreadPoolExecutor(workers) as pool,
    ):
        warnings.simplefilter("always", ConvergenceWarning)
        for fold, (output, used) in zip(folds, pool.map(run, folds), strict=True):
            outputs.append(output)
            scores.append(scoring.score(fold.y_valid, output))
            sample = used if used < len(fold.y_fit) else None
            tick()
    settled = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return Trial(scores, np.concatenate(outputs), sample, settled)


def fold_scores(trials: dict[str, Trial]) -> pd.DataFrame:
    return pd.DataFrame({name: trial.scores for name, trial in trials.items()}).T


def ranked(scores: pd.DataFrame) -> pd.Index:
    """Row names by mean score, best first. A tie goes to the earlier row."""
    return scores.mean(axis=1).round(9).sort_values(ascending=False, kind="stable").index


def _prepared_folds(table: pd.DataFrame, y: Array, columns: Columns, dealt: Folds) -> list[Fold]:
    """Preprocessing is fitted once per fold, on its fitting rows, and shared by all models."""
    folds = []
    with _progress("preparing the folds") as tick:
        for fit, valid in dealt:
            prepare = Preprocessor(columns).fit(table.iloc[fit], y[fit]).transform
            folds.append(
                Fold(prepare(table.iloc[fit]), y[fit], prepare(table.iloc[valid]), y[valid])
            )
            tick()
    return folds


@contextmanager
def _progress(title: str) -> Iterator[Callable[[], None]]:
    """A line that grows by a dot at each call, and reads the same on any machine."""
    print(f"{title:<30}", end="", flush=True)
    try:
        yield lambda: print(".", end="", flush=True)
    finally:
        print(flush=True)
