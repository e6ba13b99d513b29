"""Each layout of Canvas and Moodle, from its files and roster to the files that go back."""

import json
import zipfile

import pytest
from classroom import StubGrader, get_homework

from helpers.datasets.reader import read_table
from workbook.errors import UserError
from workbook.grading import pipeline
from workbook.grading.lms.roster import read_roster_table

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Homework 12 (3),Homework 2 (4),Final Score
,,,,,Manual Posting,,
    Points Possible,,,,,5,100,(read only)
"Lee, Ann",101,s1,ann,A,,,
"Student, Test",999,,tester,A,,,
"""
SPLIT_NAMES = """LastName,FirstName,ID,SIS User ID,SIS Login ID,Section,hw02 (4)
    Points Possible,,,,,,10
Lee,Ann,101,s1,ann,A,
Student,Test,999,,tester,A,
"""
MOODLE = """Prénom;Nom de famille;Numéro d'identification;Institution;Adresse de courriel;\
Devoir: HW 2 (Brut);Quiz (Brut);Quiz (Brut)
Zoë;O'Neil;s1;U;zoe@example.org;-;-;-
"""
BY_CANVAS = [
    "Student,ID,SIS User ID,SIS Login ID,Section,Homework 2 (4)",
    "Points Possible,,,,,100",
    '"Lee, Ann",101,s1,ann,A,25',
]
BY_MOODLE = [
    "Prénom,Nom de famille,Numéro d'identification,Adresse de courriel,Devoir: HW 2 (Brut)",
    "Zoë,O'Neil,s1,zoe@example.org,12.5",
]
ZOE = "Zoë ONeil_55_assignsubmission_file"
LAYOUTS = {
    "canvas": (CANVAS, "leeann_101_5001_hw_2_3.ipynb", BY_CANVAS, "leeann_101_5001_feedback.ipynb"),
    "late": (CANVAS, "lee_ann_LATE_101_5001_a.ipynb", BY_CANVAS, "leeann_101_5001_feedback.ipynb"),
    "group": (CANVAS, "group3_101_5001_hw.ipynb", BY_CANVAS, "group_101_5001_feedback.ipynb"),
    "anonymous": (CANVAS, "anon_xY3aQ_5001_hw.ipynb", BY_CANVAS, "anon_xY3aQ_5001_feedback.ipynb"),
    "anonymous late": (
        CANVAS,
        "LATE_anon_xY3aQ_5001_hw.ipynb",
        BY_CANVAS,
        "anon_xY3aQ_5001_feedback.ipynb",
    ),
    "split names": (
        SPLIT_NAMES,
        "leeann_101_5001_hw.ipynb",
        [
            "LastName,FirstName,ID,SIS User ID,SIS Login ID,Section,hw02 (4)",
            "Points Possible,,,,,,10",
            "Lee,Ann,101,s1,ann,A,2.5",
        ],
        "leeann_101_5001_feedback.ipynb",
    ),
    "moodle": (MOODLE, f"{ZOE}/hw.ipynb", BY_MOODLE, f"{ZOE}/feedback.html"),
    "moodle without folders": (MOODLE, f"{ZOE}_hw.ipynb", BY_MOODLE, f"{ZOE}/feedback.html"),
    "blind": (
        MOODLE,
        "Participant_8_assignsubmission_file_/hw.ipynb",
        BY_MOODLE,
        "Participant_8_assignsubmission_file/feedback.html",
    ),
    "plain": (
        "Class list\n\nstudent_id,name,1,2\ns1,Ann,3,4\nTotal,,3,4\n",
        "hw.ipynb",
        ["student_id,name,Homework 2: k-nearest neighbors", "s1,Ann,5"],
        "s1-e8bc163c.html",
    ),
}


@pytest.fixture
def grade_upload(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "create_autograder", StubGrader)

    def grade_with_roster(roster, file, typed_id="s1", **options):
        (tmp_path / "roster.csv").write_bytes(
            roster if isinstance(roster, bytes) else roster.encode()
        )
        with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
            archive.writestr(file, json.dumps([typed_id, ["code", 5], ""]))
        paths = tmp_path / "in.zip", tmp_path / "out"
        return pipeline.grade_class(
            get_homework(),
            *paths,
            roster_path=tmp_path / "roster.csv",
            use_sandbox=False,
            **options,
        )

    return grade_with_roster


@pytest.mark.parametrize("layout", LAYOUTS)
def test_scores_and_pages_go_back(grade_upload, tmp_path, layout):
    roster, file, imported, page = LAYOUTS[layout]
    (row,) = grade_upload(roster, file, lms_max_score=50 if roster is MOODLE else None)
    assert (row.status, row.submission.is_late) == ("graded", layout.endswith("late"))
    assert (tmp_path / "out/lms_import.csv").read_text("utf-8").splitlines() == imported
    assert zipfile.ZipFile(tmp_path / "out/feedback.zip").namelist() == [page]


@pytest.mark.parametrize("layout", ["canvas", "late", "group", "split names", "moodle"])
def test_the_uploader_is_known(grade_upload, layout):
    (row,) = grade_upload(*LAYOUTS[layout][:2], typed_id="someone")
    assert (row.student_id, row.status) == ("s1", "ID not on roster")


def test_neither_a_column_nor_a_scale_is_guessed(grade_upload, tmp_path, capsys):
    grade_upload(MOODLE, "hw.ipynb")
    grade_upload(CANVAS.replace("Homework 2", "kNN"), "hw.ipynb")
    said = capsys.readouterr().out
    assert "--out-of" in said and "--column" in said
    assert not (tmp_path / "out/lms_import.csv").exists()
    with pytest.raises(UserError, match=r"Homework 12 \(3\)"):
        grade_upload(CANVAS, "hw.ipynb", lms_column="homework")
    grade_upload(CANVAS, "hw.ipynb", lms_column="homework 12")
    assert (tmp_path / "out/lms_import.csv").read_text().endswith("A,1.25\n")


def test_an_unreadable_roster_gets_advice_that_can_be_followed(grade_upload):
    with pytest.raises(UserError, match="CSV UTF-8") as caught:
        grade_upload(MOODLE.encode("cp1252"), "hw.ipynb")
    assert "encoding=" not in str(caught.value)


@pytest.mark.parametrize(
    ("read", "error"), [(read_roster_table, UserError), (read_table, ValueError)]
)
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([], "contains no Excel workbook"),
        (["roster.csv"], "contains no Excel workbook"),
        (["[Content_Types].xml", "word/document.xml"], "contains no Excel workbook"),
        (["xl/workbook.xml"], "damaged"),
        (["[Content_Types].xml", "xl/workbook.xml"], "damaged"),
    ],
)
def test_a_zip_named_xlsx_is_refused_with_the_cause(tmp_path, read, error, members, cause):
    with zipfile.ZipFile(tmp_path / "roster.xlsx", "w") as archive:
        for member in members:
            archive.writestr(member, "student_id")
    with pytest.raises(error, match=f"roster.xlsx .*{cause}"):
        read(tmp_path / "roster.xlsx")
