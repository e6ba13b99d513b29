"""Made-up sources. Each gives a table to learn from, and fresh rows of the same kind."""

import contextlib
import io

import numpy as np
import pandas as pd

from helpers import project


class World:
    """The seed also picks the size, the number of features and how much they say."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.n, self.width = int(rng.integers(400, 900)), int(rng.integers(3, 9))
        self.weights = rng.normal(size=self.width) * rng.choice([0, 0.5, 1.2])
        self.towns = rng.normal(0, 0.8, int(rng.integers(20, 60)))
        self.rows_each, self.blur = int(rng.integers(3, 9)), rng.choice([0.05, 0.3, 1])
        self.style = int(rng.integers(3))

    def _table(self, features, scores):
        table = pd.DataFrame(features.round(3)).add_prefix("x")
        return table.assign(y=np.where(scores > 0, "yes", "no"))

    def _scores(self, features):
        return features @ self.weights + self.rng.logistic(size=len(features))

    def separate_cases(self, n, offset=0.0):
        features = self.rng.normal(size=(n, self.width))
        towns = self.rng.integers(len(self.towns), size=n)
        table = self._table(features, self._scores(features) + self.towns[towns] + offset)
        table = table.assign(
            town=[f"town {one}" for one in towns], age=self.rng.integers(18, 80, n)
        )
        return table.sort_values(["age", "x0", "town"][self.style]).assign(row=np.arange(n))

    def a_rare_class(self, n):
        return self.separate_cases(n, -3 - 0.6 * np.linalg.norm(self.weights)).sample(
            frac=1, random_state=0
        )

    def sorted_by_class(self, n):
        table = (
            self.separate_cases(n).sample(frac=1, random_state=0).sort_values("y", kind="stable")
        )
        steps = np.full(n, 7) if self.style else self.rng.integers(1, 20, n)
        return table.drop(columns="row").assign(record=1000 + steps.cumsum())

    def _clustered(self, n, blur):
        sizes = self.rng.integers(2, 2 * self.rows_each - 1, n // self.rows_each)
        owner = np.repeat(np.arange(len(sizes)), sizes)
        traits = self.rng.normal(size=(len(sizes), self.width))
        features = traits[owner] + self.rng.normal(0, blur, (len(owner), self.width))
        return self._table(features, self._scores(traits)[owner]), owner

    def groups(self, n):
        table, owner = self._clustered(n, self.blur)
        numbers = self.rng.choice(10**6, owner.max() + 1, replace=False)[owner]
        table["who"] = [owner, numbers, [f"P{one}" for one in numbers]][self.style]
        return table.sample(frac=1, random_state=0) if self.rows_each % 2 else table

    def near_copies(self, n):
        table, _ = self._clustered(n, [0, 0.01, 0.05][self.style])
        seconds = pd.to_timedelta(self.rng.integers(10**7, size=len(table)), unit="s")
        return table.assign(at=(pd.Timestamp("2024") + seconds).astype(str)).sample(
            frac=1, random_state=0
        )

    def time_order(self, n):
        state = np.cumsum(self.rng.random(n) < [0.03, 0.06, 0.1][self.rows_each % 3]) % 2
        noise = pd.DataFrame(self.rng.normal(size=(n, self.width)))
        wander = noise.ewm(alpha=0.1).mean().to_numpy() * 4 if self.blur < 1 else noise.to_numpy()
        table = self._table(wander + 0.5 * state[:, None] * self.weights, state - 0.5)
        days = pd.date_range("2020", periods=n).astype(str)
        return [
            table,
            table.assign(step=np.arange(n)),
            table.assign(day=days).sample(frac=1, random_state=0),
        ][self.style]


KINDS = ["separate_cases", "groups", "near_copies", "time_order", "sorted_by_class", "a_rare_class"]


def split(table, **choices):
    X, y, _ = project.check_target(table, "y")
    columns, _ = project.check_columns(X)
    return columns, *project.split(X, y, columns, **choices)


def lesson(table):
    """The lesson's steps, with nothing set but the table and its target."""
    columns, X_train, X_test, y_train, y_test, _ = split(table)
    features, _ = project.check_leaks(project.scores_alone(X_train, y_train, columns), columns)
    with contextlib.redirect_stdout(io.StringIO()):
        comparison = project.compare(X_train, y_train, features)
        model, _ = project.tune(comparison, comparison.winner)
    return model, project.final_test(model, X_test, y_test)


def interval_and_fresh_accuracy(kind, seed):
    world = World(seed)
    model, result = lesson(getattr(world, kind)(world.n))
    fresh = getattr(world, kind)(20_000)
    return result.interval, np.mean(model.predict(fresh) == fresh["y"])
