"""Lesson 9 finds groups and order by itself, and its interval holds on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from worlds import KINDS, World, interval_and_fresh_accuracy, lesson, split

from helpers.datasets import Question, load
from helpers.project import candidates, comparing
from helpers.project.plan import plan_of


@pytest.fixture(autouse=True)
def quick_models(monkeypatch):
    """kNN and a tree are the ones that are quickest to recognize rows."""
    names = ["logistic regression", "decision tree", "kNN"]
    monkeypatch.setattr(comparing, "CANDIDATES", {n: candidates.CANDIDATES[n] for n in names})


def plan_for(table, **choices):
    return plan_of(split(table, **choices)[3])


def noise(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 4))).add_prefix("x")


def visits():
    who, rng = np.repeat(np.arange(80), 6), np.random.default_rng(0)
    table = noise(80).iloc[who].reset_index(drop=True) + 0.3 * noise(480, 1)
    return table.assign(MRN=who + 5000, y=rng.choice(["a", "b"], 80)[who])


def days(n=1000):
    state = np.cumsum(np.random.default_rng(0).random(n) < 0.03) % 2
    return noise(n).assign(day=pd.date_range("2020", periods=n).astype(str), y=state)


@pytest.mark.parametrize("kind", KINDS)
def test_the_interval_holds(kind):
    outcomes = [interval_and_fresh_accuracy(kind, seed) for seed in range(10)]
    assert sum(low <= fresh <= high for (low, high), fresh in outcomes) >= 9


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_its_split(kind):
    wanted = (kind in ("groups", "near_copies"), kind == "time_order")
    for world in map(World, range(20)):
        plan = plan_for(getattr(world, kind)(world.n))
        assert (plan.groups is not None, plan.times is not None) == wanted


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (visits(), "Groups ('MRN') were kept together"),
        (days(), "the latest by 'day'"),
        (noise(400).assign(record=np.arange(400) * 7, y=np.arange(400) > 200), "split was random"),
    ],
)
def test_labels_of_pure_chance_are_not_predicted(table, said):
    _, result = lesson(table)
    assert result.interval[0] < 0.5 < result.interval[1] and said in result.notes[-1]


def without_an_identifier(kind):
    rng = np.random.default_rng(0)
    who = np.arange(600) % (15 if kind == "few patients" else 100)
    steady = noise(100).iloc[who].reset_index(drop=True) + 0.03 * noise(600, 1)
    if kind == "categories":
        steady = pd.DataFrame(rng.choice(list("abcd"), (100, 7))[who]).add_prefix("c")
    varying = noise(600, 2).add_prefix("visit ")
    return steady.join(varying).assign(y=rng.permutation(100)[who] % 2), who


@pytest.mark.parametrize("kind", ["numbers", "categories", "few patients"])
def test_patients_are_known_by_the_columns_that_stay_put(kind):
    table, who = without_an_identifier(kind)
    rows = np.random.default_rng(0).permutation(600)
    _, X_train, X_test, *_ = split(table.iloc[rows])
    assert np.isin(who[rows][X_test.index], who[rows][X_train.index]).mean() < 0.05


def test_a_date_in_three_columns_is_an_order_but_a_date_of_birth_is_not():
    table = days().sample(frac=1, random_state=0)
    dates = pd.to_datetime(table.pop("day")).dt
    assert plan_for(table.assign(d=dates.day, m=dates.month, a=dates.year)).ordered_by == "'a-m-d'"
    ages = np.random.default_rng(0).uniform(0, 60, 1000)
    born = (pd.Timestamp("2005") - pd.to_timedelta(ages * 365, unit="D")).date.astype(str)
    assert (
        plan_for(noise(1000).assign(born=born, y=ages + 20 * noise(1000, 1)["x0"] > 30)).times
        is None
    )


def test_no_group_is_on_both_sides_of_the_split_or_of_a_fold():
    _, X_train, X_test, y_train, _, _ = split(visits())
    sides = [(X_train, X_test)]
    sides += [(X_train.iloc[a], X_train.iloc[b]) for a, b in plan_of(y_train).folds(y_train)]
    assert len(sides) == 6 and not any(set(a["MRN"]) & set(b["MRN"]) for a, b in sides)


def test_the_test_rows_and_each_folds_come_after_those_that_are_fitted_on():
    _, X_train, X_test, y_train, _, _ = split(days().iloc[::-1])
    sides = [(X_train, X_test)]
    sides += [(X_train.iloc[a], X_train.iloc[b]) for a, b in plan_of(y_train).folds(y_train)]
    assert len(sides) > 3 and all(a["day"].max() < b["day"].min() for a, b in sides)


def test_a_rule_that_turns_around_over_time_is_an_order():
    table = days()
    table["y"] = table["x0"] * np.linspace(1, -0.5, 1000) > 0
    assert plan_for(table).ordered_by == "'day'"


@pytest.mark.parametrize(
    ("name", "target", "grouped_by"),
    [
        ("vowels", "vowel", "'speaker'"),
        ("penguins", "species", ""),
        ("bank_marketing", "subscribed", ""),
        ("churn", "churn", ""),
        ("digits", "digit", ""),
        ("breast_cancer", "diagnosis", ""),
    ],
)
def test_the_courses_tables_as_they_are_and_shuffled(name, target, grouped_by):
    table = load(name).rename(columns={target: "y"})
    for rows in (table, table.sample(frac=1, random_state=0)):
        plan = plan_for(rows)
        assert (plan.grouped_by, plan.ordered_by) == (grouped_by, "")


def test_the_learner_can_name_or_overrule_either():
    assert plan_for(visits(), group=None, time=None).groups is None
    assert plan_for(days(), time=None).times is None
    separate = noise(200).assign(site=list("abcde") * 40, y=noise(200, 1)["x0"] > 0)
    assert plan_for(separate, group="site").groups.nunique() == 5
    assert plan_for(separate, time="file order").times.is_monotonic_increasing
    for choice, words in [({"group": "sight"}, "'site'"), ({"time": "site"}, "file order")]:
        with pytest.raises(Question, match=words):
            plan_for(separate, **choice)


def test_one_long_recording_of_each_class_is_refused():
    table = noise(400).cumsum().assign(y=np.arange(400) > 200)
    with pytest.raises(Question, match="recognize the stretch"):
        plan_for(table)
    assert plan_for(table, time=None).times is None
