"""From an LMS's zip to its gradebook: statuses, marks, rosters and reports."""

import json
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from classroom import (
    DISTANCES_WITHOUT_ROOT,
    StubGrader,
    find_cell_index,
    get_homework,
    make_homework_notebook,
    needs_sandbox,
    read_csv_rows,
    save_notebook,
)
from nbformat.v4 import new_markdown_cell

from workbook.assignments import HomeworkAssignment
from workbook.cli import main
from workbook.files import list_homework_paths
from workbook.grading import pipeline, submissions
from workbook.grading.parsing import SubmittedHomework
from workbook.grading.sandbox import bubblewrap, launcher

ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,HW 2 (7)
    Points Possible,,,,,10
"A, Ann",11,0071,ann@example.org,S1,9
"B, Bo",12,0072,bo@example.org,S1,8
"C, Cy",13,0073,cy@example.org,S1,
"D, Di",14,0074,di@example.org,S1,
"E, Ed",15,0075,ed@example.org,S1,
"F, Flo",16,0076,flo@example.org,S1,
"G, Gus",17,0077,gus@example.org,S1,
"H, Hal",18,0078,hal@example.org,S1,
"""


def run_grade_command(class_directory):
    arguments = [
        "--out",
        str(class_directory / "out"),
        "--roster",
        str(class_directory / "roster.csv"),
    ]
    return main(["grade", "02", str(class_directory / "in.zip"), *arguments])


def read_gradebook_by_file(class_directory):
    return {
        row["file"] or row["student"]: row
        for row in read_csv_rows(class_directory / "out/gradebook.csv")
    }


@pytest.fixture(scope="module")
def graded_class(tmp_path_factory):
    class_directory = tmp_path_factory.mktemp("canvas é")
    files = {
        "ann_11_901_hw.ipynb": make_homework_notebook(
            "0071", reply="Scaling helps. <script>alert(1)</script>"
        ),
        "bo_LATE_12_902_hw.ipynb": make_homework_notebook(
            " BO ", distances_to=DISTANCES_WITHOUT_ROOT
        ),
        "cy_13_903_hw.ipynb": make_homework_notebook(""),
        "di_14_904_hw.ipynb": HomeworkAssignment(list_homework_paths()[0]).handout,
        "ed_15_905_hw.ipynb": make_homework_notebook("0075"),
        "ed_15_906_hw (1).ipynb": make_homework_notebook("0075", solved=False),
        "flo_16_907_hw.ipynb": make_homework_notebook("0072"),
        "../../=cmd|x.ipynb": make_homework_notebook("=1+1"),
    }
    with zipfile.ZipFile(class_directory / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, notebook in files.items():
            archive.writestr(name, nbformat.v4.writes(notebook))
        archive.writestr("ann_11_908_data.csv", "a,b")
        archive.writestr("gus_17_909_hw.pdf", "%PDF")
        archive.writestr("__MACOSX/._hw.ipynb", "junk")
        archive.writestr("huge.ipynb", " " * (submissions.MAX_FILE_BYTES + 1))
    (class_directory / "roster.csv").write_text(ROSTER)
    assert run_grade_command(class_directory) == 0
    return class_directory


@pytest.fixture
def class_directory(graded_class, tmp_path, monkeypatch):
    """A copy of `graded_class`, in which executing any notebook again raises an error."""
    monkeypatch.setattr(launcher.Sandbox, "_launch_runner", None)
    return shutil.copytree(graded_class, tmp_path / "again")


@needs_sandbox
class TestGradedClass:
    def test_statuses_and_unknown_scores(self, graded_class):
        actual = {
            key: (row["student"], row["status"], row["score"])
            for key, row in read_gradebook_by_file(graded_class).items()
        }
        assert actual == {
            "ann_11_901_hw.ipynb": ("0071", "written answer to mark", ""),
            "bo_LATE_12_902_hw.ipynb": ("0072", "graded", "16"),
            "cy_13_903_hw.ipynb": ("0073", "no ID", "17"),
            "ann_11_908_data.csv": ("0071", "extra file", ""),
            "di_14_904_hw.ipynb": ("0074", "another assignment", ""),
            "ed_15_905_hw.ipynb": ("0075", "ID used twice", "17"),
            "ed_15_906_hw (1).ipynb": ("0075", "ID used twice", "0"),
            "flo_16_907_hw.ipynb": ("0076", "another student's ID", "17"),
            "gus_17_909_hw.pdf": ("0077", "unreadable", ""),
            "0078": ("0078", "missing", ""),
            "../../=cmd|x.ipynb": ("'=1+1", "ID not on roster", "17"),
            "huge.ipynb": ("", "unreadable", ""),
        }
        assert read_gradebook_by_file(graded_class)["ann_11_901_hw.ipynb"]["auto_score"] == "17"

    def test_lms_import_has_only_final_scores(self, graded_class):
        assert (graded_class / "out/lms_import.csv").read_text().splitlines() == [
            "Student,ID,SIS User ID,SIS Login ID,Section,HW 2 (7)",
            "Points Possible,,,,,10",
            '"B, Bo",12,0072,bo@example.org,S1,8',
        ]

    def test_pages_show_diagnoses_and_escape_student_text(self, graded_class):
        pages = {
            path.name: path.read_text(encoding="utf-8") for path in graded_class.rglob("*.html")
        }
        feedback = {name[:4]: page for name, page in pages.items() if name != "report.html"}
        assert sorted(feedback) == ["0071", "0072"]
        assert "&lt;script&gt;" in feedback["0071"]
        assert "(abs(rows - point) ** p)" in feedback["0072"]
        assert "late" in feedback["0072"]
        assert "no root" in pages["report.html"]
        assert "H, Hal (0078)" in pages["report.html"]
        assert not any("<script" in page for page in pages.values())
        assert zipfile.ZipFile(graded_class / "out/feedback.zip").namelist() == [
            "bo_12_902_feedback.ipynb"
        ]

    def test_regrade_without_arguments_changes_no_output(self, class_directory):
        before = {
            path: path.read_bytes()
            for path in (class_directory / "out").glob("*.*")
            if path.is_file()
        }
        assert main(["grade", "02", "--out", str(class_directory / "out")]) == 0
        assert before == {path: path.read_bytes() for path in before}

    def test_marks_csv_with_semicolons_and_stripped_zeros_is_merged(self, class_directory):
        csv_bytes = (
            "student;question;mark;out_of;reason;file\r\n"
            "71;reply;2,5;3;Bien expliqué;ann_11_901_hw.ipynb\r\n"
            "72;distances_to;1;;Only the root is missing;\r\n"
            "75;total;17;;The first upload counts;ed_15_905_hw.ipynb\r\n"
            "78;total;0;;Nothing handed in;\r\n"
        ).encode()
        (class_directory / "out/marks.csv").write_bytes(csv_bytes)
        assert run_grade_command(class_directory) == 0
        assert "0071;reply;2,5;3;Bien expliqué;" in (class_directory / "out/marks.csv").read_text(
            "utf-8"
        )
        imported = [
            list(row.values())[-1]
            for row in read_csv_rows(class_directory / "out/lms_import.csv")[1:]
        ]
        assert imported == ["9.75", "8", "8.5", "0"]

    @pytest.mark.parametrize(("student", "status"), [("0078", "graded"), ("", "ID not on roster")])
    def test_total_for_named_file_corrects_mistyped_id(self, class_directory, student, status):
        with (class_directory / "out/marks.csv").open("a") as file:
            file.write(f"{student},total,17,,mistyped,../../=cmd|x.ipynb")
        assert run_grade_command(class_directory) == 0
        assert read_gradebook_by_file(class_directory)["../../=cmd|x.ipynb"]["status"] == status
        assert ("H, Hal" in (class_directory / "out/lms_import.csv").read_text()) == bool(student)

    def test_marks_csv_keeps_its_separator_and_column_order(self, class_directory):
        csv_bytes = b"question;student;mark;reason;file;mine\r\ntotal;0078;0;absent;;keep me"
        (class_directory / "out/marks.csv").write_bytes(csv_bytes)
        assert run_grade_command(class_directory) == 0
        header, placeholder_row, total_row = (
            (class_directory / "out/marks.csv").read_text("utf-8-sig").splitlines()
        )
        assert header.startswith("question;student;mark;reason;file;mine;")
        assert placeholder_row.startswith("reply;0071;;;ann_11")
        assert total_row.startswith("total;0078;0;absent;;keep me")

    @pytest.mark.parametrize(
        ("row", "cause"),
        [
            ("0072,reply,4,,,", "from 0 to 3"),
            ("0072,reply,good,,,", "not 'good'"),
            ("0072,distances_to,1,,,", "needs a reason"),
            ("0072,q1,1,,x,", "not one of"),
            ("0075,reply,1,,,", "several files"),
            ("0072,reply,1,,,,,w123\n", "No file has"),
            ("0072,adjust,-21,,late,", "from -20 to 20"),
        ],
    )
    def test_invalid_marks_row_is_reported_and_changes_nothing(
        self, class_directory, capsys, row, cause
    ):
        with (class_directory / "out/marks.csv").open("a") as file:
            file.write(row)
        before = read_gradebook_by_file(class_directory)
        assert run_grade_command(class_directory) == 1
        assert cause in capsys.readouterr().err
        assert read_gradebook_by_file(class_directory) == before

    @pytest.mark.parametrize("content", [b"", b'{"version": 1, "hist', b"[]", b"\xff"])
    def test_corrupt_json_is_reported_and_not_overwritten(self, class_directory, capsys, content):
        path = class_directory / "out/.grading/record.json"
        path.write_bytes(content)
        assert run_grade_command(class_directory) == 1
        assert f"{path} is damaged. Restore it" in capsys.readouterr().err
        assert path.read_bytes() == content

    def test_deleted_log_is_rebuilt_from_marks_csv(self, class_directory):
        with (class_directory / "out/marks.csv").open("a") as file:
            file.write("0072,adjust,-2,,late,")
        assert run_grade_command(class_directory) == 0
        expected = read_gradebook_by_file(class_directory)
        (class_directory / "out/.grading/decisions.jsonl").unlink()
        assert run_grade_command(class_directory) == 0
        assert read_gradebook_by_file(class_directory) == expected
        assert expected["bo_LATE_12_902_hw.ipynb"]["score"] == "14"

    def test_truncated_cache_entry_is_rebuilt(self, graded_class, tmp_path):
        directory = shutil.copytree(graded_class, tmp_path / "again")
        entry = min((directory / "out/.grading/runs").iterdir())
        expected = entry.read_bytes()
        entry.write_bytes(expected[:100])
        assert run_grade_command(directory) == 0
        assert entry.read_bytes() == expected
        assert read_gradebook_by_file(directory) == read_gradebook_by_file(graded_class)

    def test_edited_gradebook_is_backed_up(self, class_directory):
        (class_directory / "out/gradebook.csv").write_text("my own edits")
        assert run_grade_command(class_directory) == 0
        assert (class_directory / "out/gradebook-edited-1.csv").read_text() == "my own edits"

    def test_other_homework_cannot_use_same_output_directory(self, class_directory, capsys):
        assert (
            main(
                [
                    "grade",
                    "01",
                    str(class_directory / "in.zip"),
                    "--out",
                    str(class_directory / "out"),
                ]
            )
            == 1
        )
        assert "another homework (Homework 2" in capsys.readouterr().err


@pytest.mark.parametrize(("typed_id", "status"), [("0073", "ID changed"), ("typo", "replaced")])
def test_corrected_id_removes_feedback_page_of_wrong_id(tmp_path, monkeypatch, typed_id, status):
    monkeypatch.setattr(pipeline, "create_autograder", StubGrader)
    (tmp_path / "roster.csv").write_text(ROSTER)
    for student_id in (typed_id, "0072"):
        (tmp_path / "hw.ipynb").write_text(json.dumps([student_id, ["code", 2], "mine"]))
        entries = pipeline.grade_class(
            get_homework(),
            tmp_path / "hw.ipynb",
            tmp_path / "out",
            roster_path=tmp_path / "roster.csv",
            use_sandbox=False,
        )
    assert [path.name[:4] for path in tmp_path.glob("out/feedback/*")] == ["0072"]
    statuses = [
        entry.status
        for entry in entries
        if entry.submission.student_id == typed_id and entry.submission.filename
    ]
    assert statuses == [status]


@needs_sandbox
def test_sandbox_hides_nested_paths_inside_mounted_directory(tmp_path, monkeypatch):
    hidden_paths = [tmp_path / f"checks/homework/{n}.py" for n in range(30)] + [
        tmp_path / "roster.csv"
    ]
    hidden_paths[0].parent.mkdir(parents=True)
    for path in hidden_paths:
        path.write_text("secret")
    (tmp_path / "table.csv").write_text("public")
    monkeypatch.setattr(bubblewrap, "DATA", tmp_path)
    prefix = launcher.Sandbox([*hidden_paths, *hidden_paths[0].parents[:2]], {}).command_prefix
    search = [*prefix, "/bin/grep", "-rhs", ".", tmp_path]
    assert subprocess.run(search, capture_output=True, text=True).stdout == "public\n"


@pytest.mark.skipif(sys.platform == "win32", reason="grading needs fork")
def test_grading_without_bubblewrap_requires_no_sandbox_option(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    save_notebook(make_homework_notebook("ann"), tmp_path / "in/hw.ipynb")
    command = ["grade", "02", str(tmp_path / "in"), "--out", str(tmp_path / "out")]
    assert main(command) == 1
    stderr = capsys.readouterr().err
    for expected_text in ["Windows", "macOS", "--no-sandbox"]:
        assert expected_text in stderr
    assert not (tmp_path / "out").exists()
    assert main([*command, "--no-sandbox"]) == 0
    assert read_csv_rows(tmp_path / "out/gradebook.csv")[0]["score"] == "17"


def test_only_file_beside_a_notebook_is_extra(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ["a.ipynb", "b.py", "c.zip", "d.html", "eve/hw.ipynb", "eve/data.csv"]:
            archive.writestr(f"class/{name}", "")
    with submissions.open_submitted_files(tmp_path / "in.zip", tmp_path / "out") as actual:
        assert len(actual) == 6
        flagged = submissions.flag_extra_files(actual, {}, None)
        assert [file.name for file in flagged if file.extra] == ["class/eve/data.csv"]


@pytest.mark.parametrize("offset", [0, 1, 99])
def test_written_answer_is_found_in_added_cell(offset):
    notebook = make_homework_notebook("ann")
    notebook.cells.insert(
        find_cell_index(notebook, "reply") + offset, new_markdown_cell("My reply.")
    )
    assert (
        SubmittedHomework(
            nbformat.v4.writes(notebook).encode(), get_homework()
        ).extract_written_answer("reply")
        == "My reply."
    )
