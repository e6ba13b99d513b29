"""Lesson 9's steps, on tables with the faults that real ones have."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import plots, project
from helpers.datasets import Question, load
from helpers.knn import KNNClassifier
from helpers.project import candidates, comparing
from helpers.project.notes import Notes
from helpers.project.plan import FOLDS
from helpers.project.preprocessing import read_columns
from helpers.project.reading import guess_reading

N = 120
LABELS = ["a", "a", "b"] * (N // 3)


def table(**columns):
    signal = np.random.default_rng(0).normal(size=N) + (np.array(LABELS) == "b")
    return pd.DataFrame({"signal": signal, "y": LABELS} | columns)


def checked(frame, keep=()):
    """The usable columns, the split, and everything that the checks said."""
    X, y, notes = project.check_target(frame, "y")
    columns, more = project.check_columns(X, keep)
    *parts, split_notes = project.split(X, y, columns)
    alone = project.scores_alone(parts[0], parts[2], columns)
    columns, leak_notes = project.check_leaks(alone, columns, keep)
    return columns, parts, " ".join(notes + more + split_notes + leak_notes)


@pytest.fixture
def only(monkeypatch):
    def choose(*names):
        chosen = {name: candidates.CANDIDATES[name] for name in names}
        monkeypatch.setattr(comparing, "CANDIDATES", chosen)
        return chosen

    return choose


class TestTarget:
    def test_spellings_merge_and_unlabeled_rows_go(self):
        frame = table(y=[" A", "a ", "B", None, "  ", "b", *LABELS[6:]]).set_axis([7] * N)
        X, y, notes = project.check_target(frame, "y")
        assert y.value_counts().to_dict() == {"a": 78, "b": 40}
        assert X["signal"].tolist() == np.delete(frame["signal"], [3, 4]).tolist()
        assert "2 rows with no label" in notes[0]

    def test_a_rare_class_is_named_and_the_smallest_allowed_reaches_the_test_set(self):
        _, (*_, y_train, y_test), said = checked(table(y=["c"] * 7 + ["d"] * 8 + LABELS[15:]))
        assert "7 rows of class 'c'" in said
        assert (sum(y_train == "d"), sum(y_test == "d")) == (6, 2)

    @pytest.mark.parametrize(
        ("y", "message"),
        [
            (np.linspace(0, 1, N), "regression"),
            (np.arange(N) * 100, "regression"),
            ([f"${n}.50" for n in range(N)], "regression"),
            (["yes", "Yes"] * (N // 2), "only one class"),
            (np.nan, "no labels"),
            (["a"] * (N - 3) + ["b"] * 3, "fewer of 'b'"),
            ([f"name {n}x" for n in range(N)], "another target"),
        ],
    )
    def test_unusable_targets_are_explained(self, y, message):
        with pytest.raises(Question, match=message):
            project.check_target(table(y=y), "y")

    def test_a_misspelled_name_gets_a_suggestion(self):
        with pytest.raises(Question, match="Did you mean 'species'"):
            project.check_target(load("penguins"), "Speceis")


class TestColumns:
    @pytest.mark.parametrize(
        ("cells", "values"),
        [
            (["$1,200.50", "($3)", "-$4"], [1200.5, -3, -4]),
            (["1.200,50 €", "3,5 €", "1.000 €"], [1200.5, 3.5, 1000]),
            (["12%", "7.5 %", None], [12, 7.5, np.nan]),
            (["1", "2", "3", "inf", "ask"], [1, 2, 3, np.nan, np.nan]),
            (["1.5", "2.5", "3,5"], [1.5, 2.5, np.nan]),
            ([1, np.inf, -np.inf], [1, np.nan, np.nan]),
            (["1970-01-02", "1970-01-03 12:00:00"], [1, 2.5]),
            (["02/01/1970", "13/01/1970"], [1, 12]),
            (["02/01/1970", "01/13/1970"], [31, 12]),
            (["02134", "10001"], ["02134", "10001"]),
            (["None", " Red", "red", None], ["none", "red", "red", ""]),
            (["None", "-"], ["none", "-"]),
        ],
    )
    def test_reading(self, cells, values):
        column = pd.Series(cells)
        np.testing.assert_equal(guess_reading(column).read(column).tolist(), values)

    @pytest.mark.parametrize(
        ("name", "values", "reason"),
        [
            ("row", np.arange(N), "identifier"),
            ("account_no", np.arange(N) ** 3, "identifier"),
            ("ref", [f"K{n}" for n in range(N)], "identifier"),
            ("patientId", np.arange(N) // 4, "identifier that repeats"),
            ("unit", "kg", "the same in every row"),
            ("blank", np.nan, "empty"),
            ("after", [label.upper() for label in LABELS], "leak"),
            ("fee", [5.0 if label == "b" else np.nan for label in LABELS], "leak"),
            ("memo", [f"case {n} was {label}" for n, label in enumerate(LABELS)], "leak"),
        ],
    )
    def test_bad_columns_are_left_out_with_a_reason(self, name, values, reason):
        columns, _, said = checked(table(**{name: values}))
        assert list(columns) == ["signal"] and reason in said
        if name not in ("unit", "blank"):
            assert name in checked(table(**{name: values}), keep=[name])[0]

    def test_honest_columns_stay(self):
        frame = table(price=np.arange(N) ** 2, age=np.arange(N) % 70, uv_index=np.arange(N) % 17)
        assert list(checked(frame)[0]) == ["signal", "price", "age", "uv_index"]

    def test_drop_and_its_mistakes(self):
        X = table()
        assert list(project.check_columns(X, drop=["y"])[0]) == ["signal"]
        for drop, message in [(["signl"], "mean 'signal'"), ("y", "lists"), (list(X), "No column")]:
            with pytest.raises(Question, match=message):
                project.check_columns(X, drop=drop)

    def test_lost_cells_and_mixed_units_are_named(self):
        said = checked(table(cost=["ask", "€5", *["$3", "$4"] * (N // 2 - 1)]))[2]
        assert "mixes the units" in said and "gaps: 'ask'" in said


class TestSplit:
    def test_copies_under_another_identifier_never_cross_the_split(self):
        frame = pd.concat([table()] * 3).assign(id=range(3 * N))
        _, (X_train, X_test, *_), said = checked(frame)
        assert "240 duplicate rows" in said
        assert not X_test["signal"].isin(X_train["signal"]).any()

    def test_rows_that_repeat_by_chance_stay(self):
        _, (X_train, X_test, *_), _ = checked(table(signal=list("pqrs") * (N // 4)))
        assert len(X_train) + len(X_test) == N


class TestPreprocessing:
    def test_new_rows_get_what_the_fitting_rows_taught(self):
        fit = pd.DataFrame({"x": [1, 3, np.nan], "c": ["p", "p", "q"]})
        new = pd.DataFrame({"c": ["Q", "unseen"], "x": [np.nan, 1000]})
        columns = project.check_columns(fit)[0]
        prepare = project.Preprocessor(columns).fit(read_columns(fit, columns), [0, 0, 1])
        forms = prepare.transform(read_columns(new, columns))
        expected = [[0, 1, 0, 0, 1], [998 / np.sqrt(2 / 3), 0, 1, 0, 0]]
        np.testing.assert_allclose(forms["dense"], expected, rtol=1e-6)
        np.testing.assert_allclose(forms["sparse"].toarray(), expected)

    def test_all_text_shares_100_dense_columns(self):
        sms = load("sms_spam").head(300)
        X = pd.DataFrame({"one": sms["text"], "two": sms["text"].str[::-1]})
        columns = project.check_columns(X)[0]
        rows = read_columns(X, columns)
        forms = project.Preprocessor(columns).fit(rows, sms["label"]).transform(rows)
        assert forms["dense"].shape[1] == forms["codes"].shape[1] == 100
        assert forms["sparse"].shape[1] > 2000


class TestComparison:
    def test_scores_equal_those_of_a_pipeline(self, only):
        only("kNN")
        birds = load("penguins")
        X, y = birds[["bill_length_mm", "body_mass_g"]].dropna(), birds["species"]
        X, y = X + np.random.default_rng(0).normal(0, 0.01, X.shape), y[X.index]
        model = KNNClassifier(9, weights="distance")
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model)
        expected = cross_val_score(pipeline, X, y, cv=FOLDS, scoring="f1_macro")
        scores = project.compare(X, y, project.check_columns(X)[0]).scores
        np.testing.assert_allclose(scores.loc["kNN"], expected)

    def test_choosing_words_does_not_leak(self, only):
        """Words chosen on all rows would predict even these random labels."""
        only("categorical Naive Bayes")
        words = np.random.default_rng(0).integers(2000, size=(N, 100))
        X = pd.DataFrame({"text": [" ".join(f"w{n}" for n in row) for row in words]})
        comparison = project.compare(X, pd.Series(LABELS), project.check_columns(X)[0])
        assert comparison.scores.mean(axis=None) < 0.65
        assert "luck" in repr(comparison.notes)

    def test_noise_does_not_pass_for_skill_among_many_classes(self, only):
        only("kNN")
        X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3))).add_prefix("x")
        comparison = project.compare(X, pd.Series(list("abcd") * 150), project.check_columns(X)[0])
        assert comparison.scores.mean(axis=None) == pytest.approx(0.25, abs=0.04)
        assert "scores 0.250" in repr(comparison.notes) and "luck" in repr(comparison.notes)

    def test_a_sample_is_declared(self, only):
        only("SVM")["SVM"] = candidates.Candidate(KNNClassifier(), "dense", [], rows=500)
        X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1000)})
        comparison = project.compare(X, X["x"] > 0, project.check_columns(X)[0])
        assert "sample of each fold's 800 rows" in repr(comparison.notes)

    @pytest.mark.parametrize("name", candidates.CANDIDATES)
    def test_every_model_tunes_and_tests(self, name, only):
        only(name)
        # The rarer class sorts first, which turns an SVM's scores around.
        frame = table(y=[int(label == "a") for label in LABELS], c=list("pqrs") * (N // 4))
        frame["signal"] -= frame["y"]
        columns, (X_train, X_test, y_train, y_test), _ = checked(frame)
        model, _ = project.tune(project.compare(X_train, y_train, columns), name)
        scores = project.final_test(model, X_test, y_test).scores
        auc = reference.roc_auc_score(y_test == 0, model.outputs(X_test))
        f1 = reference.f1_score(y_test, model.predict(X_test.iloc[:, ::-1]), average="macro")
        assert auc > 0.7
        np.testing.assert_allclose(scores.loc[["AUC", "macro F1"], name], [auc, f1])
        np.testing.assert_allclose(scores["commonest class"], [2 / 3, 0.4, 0.5])


@pytest.mark.parametrize("n_classes", [2, 15])
def test_figures_take_any_names_and_number_of_classes(n_classes, only):
    only("LDA")
    odd = r"$\frac$ <b>"
    frame = table(y=[f"_{odd}{n % n_classes}" for n in range(N)], **{odd: [odd, "x", None] * 40})
    frame = frame.drop(columns="signal").assign(note=[f"{odd} note {n}" for n in range(N)])
    columns, (X, X_test, y, y_test), _ = checked(frame)
    comparison, alone = project.compare(X, y, columns), project.scores_alone(X, y, columns)
    result = project.final_test(project.tune(comparison, "LDA")[0], X_test, y_test)
    with warnings.catch_warnings(action="error"):
        pictures = [
            plots.project.classes(y),
            plots.project.columns(project.overview(X, columns)),
            plots.project.alone(alone, n_classes, 0.98),
            plots.project.best_columns(X, y, columns, alone),
            plots.project.confusion(result),
            plots.project.by_class(result),
        ]
    for shown in [picture._repr_mimebundle_()[0]["text/html"] for picture in pictures]:
        assert "<b>" not in shown
    assert "<b>" not in result.notes._repr_html_()
    assert "mathjax_ignore" in Notes([odd])._repr_html_()


def test_the_strongest_column_is_questioned_however_far_from_perfect():
    columns, _, said = checked(load("bank_marketing").rename(columns={"subscribed": "y"}))
    assert "duration" in columns
    assert "strongest column in use is 'duration'" in said
