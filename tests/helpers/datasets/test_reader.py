import ast
import io
import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from helpers import datasets
from helpers.datasets import Question, read_table, reader
from helpers.locations import DATA
from helpers.project.reading import guess_reading

CLEAN = "name,height,income,plan\nZoë,1.72,52000.5,None\nBo,,-1250.25,basic\nAl,1.8,300,NA\n"
EXPECTED = pd.DataFrame(
    {
        "name": ["Zoë", "Bo", "Al"],
        "height": [1.72, np.nan, 1.8],
        "income": [52000.5, -1250.25, 300],
        "plan": ["None", "basic", "NA"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EQUIVALENT_FILES = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Customers, 2026\n\n" + CLEAN,
    "padded title": "Customers;;;\n;;;\n" + EUROPEAN,
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "thousands": EUROPEAN.replace("52000", "52.000").replace("1250", "1\u00a0250"),
    "quoted thousands": CLEAN.replace("52000.5", '"52,000.5"'),
    "accounting negatives": CLEAN.replace("-1250.25", "(1250.25)"),
    "missing-value markers": CLEAN.replace("Bo,", "Bo,#DIV/0!"),
    "repeated header": CLEAN.replace("Al,", "name,height,income,plan\nAl,"),
}
# The file, a pattern that its error must match, and the option that then reads it.
AMBIGUOUS_FILES = [
    ("Table\n" + CLEAN + "Total,,51050.25,\n", "last_row=5", {"last_row": 5}),
    (CLEAN + "Source: the ledger\n", "last_row=4", {"last_row": 4}),
    (CLEAN.replace("plan\n", "plan\n,m,€,\n"), "first_row=3", {"first_row": 3}),
    (",body,,money\n" + CLEAN, "header_row=", {"header_row": 2}),
    (CLEAN.encode("cp1252"), 'encoding="cp1252"', {"encoding": "cp1252"}),
    (CLEAN.encode("utf-16"), 'encoding="utf-16"', {"encoding": "utf-16"}),
]


@pytest.fixture
def write_and_read_table(tmp_path):
    def write_and_read_table(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return write_and_read_table


@pytest.mark.parametrize("kind", EQUIVALENT_FILES)
def test_equivalent_formats_give_same_table(write_and_read_table, kind):
    pd.testing.assert_frame_equal(write_and_read_table(EQUIVALENT_FILES[kind]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message", "option"), AMBIGUOUS_FILES, ids=[case[1] for case in AMBIGUOUS_FILES]
)
def test_ambiguous_file_error_suggests_working_option(
    write_and_read_table, content, message, option
):
    with pytest.raises(Question, match=message):
        write_and_read_table(content)
    pd.testing.assert_frame_equal(write_and_read_table(content, **option), EXPECTED)


def test_decimal_separator_is_inferred_or_requested(write_and_read_table):
    with pytest.raises(Question, match="1.234 could have decimals or thousands"):
        write_and_read_table("a;b\n1.234;x\n")
    assert write_and_read_table("a;b\n1.234;x\n", decimal=",")["a"].tolist() == [1234]
    assert write_and_read_table("a;b\n1.234;0,5\n")["a"].tolist() == [1234]
    assert write_and_read_table("a,b\n1.234,x\n")["a"].tolist() == [1.234]


def test_numeric_first_row_requires_header_row_option(write_and_read_table):
    with pytest.raises(Question, match="header_row=0"):
        write_and_read_table("5.1,setosa\n4.9,setosa\n")
    assert write_and_read_table("5.1,setosa\n4.9,setosa\n", header_row=0)["column 1"].tolist() == [
        5.1,
        4.9,
    ]


def test_identifiers_keep_leading_zeros_and_all_digits(write_and_read_table):
    table = write_and_read_table("zip,card\n01234,12345678901234567890\n98765,1\n")
    assert table.iloc[0].tolist() == ["01234", "12345678901234567890"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "Two columns"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 has 3 cells"),
        ('a,b\n1,2\n3,"x\n5,6\n', "Row 3 opens a quote"),
        ("a;b\n1,5;x\n2.5;y\n", "mixes decimal separators"),
        ("a,b;c\n1,2;3\n", "separator="),
    ],
)
def test_malformed_file_error_names_cause(write_and_read_table, content, cause):
    with pytest.raises(Question, match=cause):
        write_and_read_table(content)


def test_xlsx_with_two_sheets_requires_sheet_option(write_and_read_table):
    xlsx = io.BytesIO()
    with pd.ExcelWriter(xlsx) as writer:
        EXPECTED.to_excel(writer, sheet_name="data", index=False, startrow=2, startcol=1)
        writer.sheets["data"]["B1"] = "Customers"
        EXPECTED[:1].to_excel(writer, sheet_name="notes")
    with pytest.raises(Question, match="sheet='data' or sheet='notes'"):
        write_and_read_table(xlsx.getvalue(), "table.xlsx")
    pd.testing.assert_frame_equal(
        write_and_read_table(xlsx.getvalue(), "table.xlsx", sheet="data"), EXPECTED
    )


def test_file_over_size_limit_is_rejected(write_and_read_table, monkeypatch):
    monkeypatch.setattr(reader, "MAX_BYTES", 20)
    with pytest.raises(Question, match="the limit is"):
        write_and_read_table(CLEAN)


@pytest.mark.parametrize("name", datasets.names())
def test_read_table_matches_load_on_course_data(name):
    expected = datasets.load(name)
    if "text" in expected:
        expected["text"] = expected["text"].str.strip()
    pd.testing.assert_frame_equal(read_table(DATA / f"{name}.csv"), expected)


def build_xlsx(rows):
    xlsx = io.BytesIO()
    pd.DataFrame(rows).to_excel(xlsx, index=False, header=False)
    return xlsx.getvalue()


def get_arguments_suggested_by_error(write_and_read_table, content, **options):
    """Return the keyword arguments that the error for `content` suggests."""
    with pytest.raises(Question) as error:
        write_and_read_table(content, **options)
    suggestions = re.findall(r"""(\w+)=(\{.*?\}|"[^"]*"|'[^']*'|\d+)""", str(error.value))
    return [{name: ast.literal_eval(value)} for name, value in suggestions]


def test_comma_separated_file_infers_decimal_separator_per_column(write_and_read_table):
    assert write_and_read_table('height,picks\n1.725,"1,2"\n1.803,"2,3"\n')["height"].tolist() == [
        1.725,
        1.803,
    ]
    assert get_arguments_suggested_by_error(write_and_read_table, 'a,b\n"1,200",0.5\n') == [
        {"decimal": ","},
        {"decimal": "."},
    ]


def test_suggested_decimal_option_affects_only_ambiguous_column(write_and_read_table):
    content = 'height,weight\n1.725,"1,200"\n'
    comma, point = get_arguments_suggested_by_error(write_and_read_table, content)
    assert write_and_read_table(content, **comma).iloc[0].tolist() == [1.725, 1.2]
    assert write_and_read_table(content, **point).iloc[0].tolist() == [1.725, 1200]


@pytest.mark.parametrize("decimal", [None, ","])
def test_xlsx_numeric_cells_ignore_decimal_separator(write_and_read_table, decimal):
    xlsx = build_xlsx([["height", "picks", "mixed"], [1.725, "1,2", 1.725], [1.803, "2,3", "1,5"]])
    table = write_and_read_table(xlsx, "table.xlsx", decimal=decimal)
    assert table["height"].tolist() == [1.725, 1.803]
    assert table["mixed"].tolist() == [1.725, 1.5]


@pytest.mark.parametrize("separator", ";,\t")
def test_currency_values_use_requested_decimal_separator(write_and_read_table, separator):
    content = "Preis;y\n950 €;a\n1.200 €;b\n12.500 €;a\n3 €;a\nask;b\n".replace(";", separator)
    prices = write_and_read_table(
        content, **get_arguments_suggested_by_error(write_and_read_table, content)[0]
    )["Preis"]
    np.testing.assert_equal(
        guess_reading(prices).read(prices).tolist(), [950, 1200, 12500, 3, np.nan]
    )


@pytest.mark.parametrize("copies", [1, 10])
def test_headerless_text_table_keeps_all_rows(write_and_read_table, copies):
    content = "red,small,apple\nyellow,long,banana\ngreen,big,melon\nblue,tiny,berry\n" * copies
    content += "red,tiny,cherry\n" * (copies - 1)
    assert len(
        write_and_read_table(
            content, **get_arguments_suggested_by_error(write_and_read_table, content)[-1]
        )
    ) == content.count("\n")


def test_space_separated_file_is_read_with_suggested_options(write_and_read_table):
    content = "0.5 1.2 a\n0.7  1.4 b\n 0.9 1.6 a \n"
    spaces = get_arguments_suggested_by_error(write_and_read_table, content)[0]
    table = write_and_read_table(
        content,
        **spaces,
        **get_arguments_suggested_by_error(write_and_read_table, content, **spaces)[-1],
    )
    assert table.to_numpy().tolist() == [[0.5, 1.2, "a"], [0.7, 1.4, "b"], [0.9, 1.6, "a"]]


@pytest.mark.parametrize("answer", ["31", "often"])
def test_survey_export_skips_extra_header_rows(write_and_read_table, answer):
    names, data = "Q1,Q2\nHow much?,Do you agree?\n", f"{answer},yes\n{answer},no\n" * 10
    expected = write_and_read_table("Q1,Q2\n" + data)
    codes = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    pd.testing.assert_frame_equal(write_and_read_table(names + codes + data), expected)
    for content in (names + data, names + "Open answer,Choice\n" + data):
        pd.testing.assert_frame_equal(
            write_and_read_table(
                content, **get_arguments_suggested_by_error(write_and_read_table, content)[0]
            ),
            expected,
        )


def test_question_exposes_cause_and_hint(write_and_read_table):
    with pytest.raises(Question) as error:
        write_and_read_table("a,b\n1,2\n", "v1. final.json")
    assert error.value.cause == "v1. final.json is not CSV, TSV or xlsx."
    assert error.value.hint == "Save or unpack it as one of those."
    assert str(error.value) == f"{error.value.cause} {error.value.hint}"


def test_question_is_shown_without_traceback_in_notebook():
    cell = "from helpers.datasets import read_table; read_table('no such file.csv')"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    with pytest.raises(CellExecutionError):
        NotebookClient(notebook).execute()
    (traceback_line,) = notebook.cells[0].outputs[0].traceback
    assert traceback_line.startswith("There is no file at")
