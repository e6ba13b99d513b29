"""What lesson 9 makes of one column, and whether its advice works."""

import numpy as np
import pandas as pd
import pytest

from helpers import project
from helpers.datasets import Question
from helpers.plots.project import _shorten_and_wrap_labels
from helpers.project.reading import guess_reading


def checked(cells, **options):
    X = pd.DataFrame({"x": cells, "other": np.resize([0.5, 1.5], len(cells))})
    columns, notes = project.check_columns(X, **options)
    return columns, " ".join(notes)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1/3/2024 9:52:22 AM", "1/4/2024 12:02:00 PM"], "2024-01-03 09:52:22"),
        (["1/3/2024 9:52 PM", "13/4/2024 1:02 PM"], "2024-03-01 21:52"),
        (["2024/01/04 4:52:22 PM EST", "2024/06/04 4:52:22 AM GMT+1"], "2024-01-04 16:52:22"),
        (["04-Jan-24", "15-Feb-24"], "2024-01-04"),
        (["04.01.24 13:05", "15.02.24"], "2024-01-04 13:05"),
        (["Thursday, January 4, 2024", "Feb 5, 2024"], "2024-01-04"),
        (["2024-01-04T10:00:00Z", "2024-01-05"], "2024-01-04 10:00"),
    ],
)
def test_dates(cells, first):
    column = pd.Series([*cells, None], index=[7, 7, 7])
    reading = guess_reading(column)
    days = reading.read(column)
    assert reading.kind == "date" and days.isna().tolist() == [False, False, True]
    assert pd.Timestamp(days.iloc[0], unit="D").round("s") == pd.Timestamp(first)
    assert reading.read(pd.Series(["soon", None])).isna().all()


@pytest.mark.parametrize("cells", [["10-19", "20-29"], ["1.2.3", "1.2.4"], ["9:30", "10:45"]])
def test_what_only_resembles_a_date(cells):
    assert guess_reading(pd.Series(cells)).kind == "category"


def test_an_open_ended_answer_is_kept():
    few, many = pd.Series([*"012" * 5, "3+"]), pd.Series([*map(str, range(40, 90)), "90+"])
    assert guess_reading(few).read(few).iloc[-1] == "3+"
    assert guess_reading(many).read(many).iloc[-1] == 90


@pytest.mark.parametrize(
    ("cells", "example"),
    [
        (["€3.50", "€7.25-"], "'€7.25-' is -7.25"),
        (["950 €", "3,5 €", "1.200 €"], "'1.200 €' is 1200"),
        (["1/1/2024", "25/1/2024", "2/3/2024"], "'2/3/2024' is read as 2 March 2024"),
    ],
)
def test_a_notes_example_could_have_gone_wrong(cells, example):
    assert example in checked(cells)[1]


def test_sample_numbers_are_pointed_out():
    numbers = np.random.default_rng(0).choice(1_300_000, 645, replace=False) + 60_000
    assert "645 different whole numbers in 699 rows" in checked(np.resize(numbers, 699))[1]


def test_even_steps_are_an_identifier_even_with_rows_missing():
    records = np.delete(1000 + 7 * np.arange(100), [3, 50])
    assert "x" not in checked(records)[0]
    assert "x" in checked(records, keep=["x"])[0]


def test_a_sorted_column_needs_no_remark():
    assert checked(np.repeat(np.arange(20, 60), 5))[1] == ""


@pytest.mark.parametrize(
    ("labels", "n_classes"),
    [
        ([f"{n}.90%" for n in range(60)] + [None], 3),
        ([0] * 200 + [n + 0.5 for n in range(30)], 2),
        ([100] * 200 + [n + 0.5 for n in range(30)], 2),
        ([f"kind {n}x" for n in range(50)] * 8, 40),
    ],
)
def test_the_code_that_a_question_offers_runs(labels, n_classes):
    cell = {"table": pd.DataFrame({"x": 1, "y": labels}), "target": "y", "project": project}
    with pytest.raises(Question) as question:
        project.check_target(cell["table"], "y")
    exec(str(question.value).splitlines()[-1], cell)
    assert project.check_target(cell["table"], "y")[1].nunique() == n_classes


def test_long_questions_keep_their_subject_in_figures():
    wording = (
        "Thinking about your last visit to us, how satisfied were you with the {} that you had "
    )
    names = [
        wording.format(subject) + "on a scale from one to five?" for subject in ("food", "bed")
    ]
    assert _shorten_and_wrap_labels(names, 44) == ["…food…", "…bed…"]
    assert (
        "price"
        in _shorten_and_wrap_labels(["How satisfied are you with the price of our service?"], 44)[0]
    )
