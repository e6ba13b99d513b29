"""The shipped tables load from anywhere, and the README describes each one."""

import pytest

from helpers.datasets import load, names
from helpers.locations import DATA

SHAPES = {
    "ames_homes": (2930, 9),
    "bank_marketing": (5000, 17),
    "breast_cancer": (569, 31),
    "churn": (5000, 18),
    "digits": (1797, 65),
    "film_reviews": (5000, 2),
    "german_credit": (1000, 21),
    "penguins": (344, 8),
    "sms_spam": (5157, 2),
    "vowels": (990, 13),
    "weather": (14, 2),
}
MISSING_COUNTS = {
    "penguins": {
        "bill_length_mm": 2,
        "bill_depth_mm": 2,
        "flipper_length_mm": 2,
        "body_mass_g": 2,
        "sex": 11,
    }
}
README = (DATA / "README.md").read_text(encoding="utf-8")
README_SECTIONS = dict(section.split("\n", 1) for section in README.split("\n## ")[1:])


def test_names_lists_every_table():
    assert names() == sorted(SHAPES)


@pytest.mark.parametrize("name", SHAPES)
def test_load_ignores_working_directory(name, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / f"{name}.csv").write_text("decoy\n1\n")
    monkeypatch.chdir(tmp_path)
    table = load(name)
    missing_counts = table.isna().sum()
    assert table.shape == SHAPES[name]
    assert missing_counts[missing_counts > 0].to_dict() == MISSING_COUNTS.get(name, {})


def test_changing_a_table_does_not_affect_the_next_load():
    changed = load("weather")
    changed.loc[0, "play"] = "Maybe"
    assert load("weather").loc[0, "play"] == "Yes"


@pytest.mark.parametrize("unknown_name", ["pengiuns", "Penguins", "penguins.csv", ""])
def test_unknown_name_error_lists_valid_names(unknown_name):
    with pytest.raises(ValueError, match=f"no data set called {unknown_name!r}") as error:
        load(unknown_name)
    assert all(name in str(error.value) for name in SHAPES)


def test_the_readme_covers_every_file_and_no_other_table():
    assert sorted(README_SECTIONS) == names()
    for path in DATA.glob("*.txt"):
        assert f"]({path.name})" in README


@pytest.mark.parametrize("name", names())
def test_a_readme_entry_gives_size_credit_license_and_changes(name):
    for part in ["A row ", "| Columns |", "**Made by:**", "**License:**", "**Changes:**"]:
        assert part in README_SECTIONS[name]
    rows, columns = SHAPES[name]
    (summary,) = [line for line in README.splitlines() if line.startswith(f"| [`{name}`]")]
    assert f"| {rows:,} | {columns} |" in summary
