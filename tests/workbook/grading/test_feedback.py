"""What goes back to a student and to the LMS, and what a regrade reports."""

import base64
import io
import json
import zipfile

import mistune
import nbformat
import pytest
from classroom import get_homework, read_csv_rows

from workbook.files import create_zip
from workbook.grading import feedback, pipeline
from workbook.grading.reports import list_instructor_notices, write_reports
from workbook.grading.store import open_store

CANVAS_ROSTER = "Student,ID,SIS User ID,Section,HW 2 (4)\nPoints Possible,,,,20\nAnn,101,s1,A,\n"
MOODLE_ROSTER = "First name,Last name,ID number,Email address,HW 2 (Real)\nA,B,s1,a@example.org,-\n"
CANVAS_FILENAME = "ann_101_5001_hw.ipynb"
MARKUP = "```\n<script>alert(1)</script>\n````\n![x](https://example.org/x.png)"


class FixedScoreGrader:
    """Gives full automatic points, apart from `distances_score`. A file holds only the reply."""

    distances_score = 2

    def __init__(self, *_):
        pass

    def grade_submission(self, submission, content):
        reply = json.loads(content)
        scores = {exercise.name: exercise.points for exercise in get_homework().exercises}
        submission.student_id = "s1"
        submission.answers = dict.fromkeys(scores, "code") | {"reply": reply}
        submission.auto_scores = scores | {"distances_to": self.distances_score}
        if not reply:
            submission.auto_scores["reply"] = 0
        return submission


@pytest.fixture
def grade_reply(tmp_path, monkeypatch):
    """Return a function that grades one file, and returns its submission ID."""
    monkeypatch.setattr(pipeline, "create_autograder", FixedScoreGrader)

    def grade_file(reply, filename=CANVAS_FILENAME, roster=CANVAS_ROSTER, **options):
        content = json.dumps(reply).encode()
        if filename.endswith(".zip"):
            content = create_zip({"hw.ipynb": content})
        (tmp_path / "in.zip").write_bytes(create_zip({filename: content}))
        (tmp_path / "roster.csv").write_text(roster)
        entries = pipeline.grade_class(
            get_homework(),
            tmp_path / "in.zip",
            tmp_path / "out",
            roster_path=tmp_path / "roster.csv",
            use_sandbox=False,
            **options,
        )
        return entries[-1].submission.id

    return grade_file


def read_page(directory):
    [path] = (directory / "out/feedback").iterdir()
    return path.read_text(encoding="utf-8")


def read_returned_file(directory):
    with zipfile.ZipFile(directory / "out/feedback.zip") as archive:
        [name] = archive.namelist()
        return name, archive.read(name)


def render_returned_notebook(directory):
    _, content = read_returned_file(directory)
    notebook = nbformat.reads(content.decode(), as_version=4)
    nbformat.validate(notebook)
    assert {cell.cell_type for cell in notebook.cells} == {"markdown"}
    return "".join(mistune.html(cell.source) for cell in notebook.cells)


def test_feedback_has_question_and_met_criteria_and_inert_answer(grade_reply, tmp_path):
    submission_id = grade_reply(MARKUP)
    with open_store(tmp_path / "out") as store:
        met, partly_met, unmet = store.state.metadata.rubrics["reply"]
        solution = store.state.metadata.solutions["reply"]
        store.set_points(submission_id, "reply", 1.5, rubric_points={met: 1, partly_met: 0.5})
        write_reports(store)
    for html in (read_page(tmp_path), render_returned_notebook(tmp_path)):
        assert "Scaling is a waste of time" in html
        assert f"1 of 1: {met}" in html
        assert f"0.5 of 1: {partly_met}" in html
        assert "0 of 1: Line 3 of the rubric was not met." in html
        assert unmet not in html
        assert max(solution.splitlines(), key=len)[:40] not in html
        assert "&lt;script&gt;" in html
        assert "<script" not in html
        assert "<img" not in html


@pytest.mark.parametrize(("points", "expected_count"), [(0, 3), (1, 0)])
def test_typed_mark_lists_unmet_criteria_only_if_zero(
    grade_reply, tmp_path, points, expected_count
):
    submission_id = grade_reply("A reply.")
    with open_store(tmp_path / "out") as store:
        store.set_points(submission_id, "reply", points)
        write_reports(store)
    assert read_page(tmp_path).count("was not met") == expected_count


def test_feedback_notebook_has_image_of_answer(grade_reply, tmp_path, monkeypatch):
    image = b"\x89PNG\r\n\x1a\n"
    attachments = {"a.png": image, "b.svg": b"<svg/>"}
    monkeypatch.setattr(feedback, "load_answer_attachments", lambda *_: attachments)
    submission_id = grade_reply("![a](attachment:a.png) ![b](attachment:b.svg)")
    with open_store(tmp_path / "out") as store:
        store.set_points(submission_id, "reply", 1)
        write_reports(store)
    assert render_returned_notebook(tmp_path).count("<img") == 1
    cells = json.loads(read_returned_file(tmp_path)[1])["cells"]
    assert any("](attachment:image-1)" in cell["source"] for cell in cells)
    expected = {"image-1": {"image/png": base64.b64encode(image).decode()}}
    assert [cell["attachments"] for cell in cells if "attachments" in cell] == [expected]


def test_report_counts_and_links_missing_student_with_total(grade_reply, tmp_path):
    grade_reply("", roster=CANVAS_ROSTER + "Bo,102,s2,A,\n")
    with open_store(tmp_path / "out") as store:
        submission_id = store.entries[-1].submission.id
        store.set_points(submission_id, "total", 0)
        store.set_comment(submission_id, "total", "Nothing handed in")
        write_reports(store)
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "2 scored, with a median of <strong>8.5 of 20" in report
    assert 'href="feedback/s2-' in report


def test_comments_without_points_reach_student(grade_reply, tmp_path):
    submission_id = grade_reply("")
    questions = ["reply", "distances_to", "total"]
    with open_store(tmp_path / "out") as store:
        for question in questions:
            store.set_comment(submission_id, question, f"Comment on {question}.")
        write_reports(store)
    for html in (read_page(tmp_path), render_returned_notebook(tmp_path)):
        assert "17 of 20 points." in html
        for question in questions:
            assert f"Comment on {question}." in html


def test_feedback_on_canvas_zip_is_a_zip(grade_reply, tmp_path):
    grade_reply("", filename="ann_101_5001_hw.zip")
    name, content = read_returned_file(tmp_path)
    assert name == "ann_101_5001_feedback.zip"
    assert zipfile.ZipFile(io.BytesIO(content)).namelist() == ["feedback.html"]


@pytest.mark.parametrize(
    ("roster", "expected_score"), [(MOODLE_ROSTER, "100"), (CANVAS_ROSTER, "105")]
)
def test_score_above_maximum_is_capped_for_moodle(grade_reply, tmp_path, roster, expected_score):
    submission_id = grade_reply("", roster=roster, lms_max_score=100)
    with open_store(tmp_path / "out") as store:
        store.add_adjustment(submission_id, 4, "Extra credit")
        write_reports(store)
        notice = list_instructor_notices(store)[0]
    assert list(read_csv_rows(tmp_path / "out/lms_import.csv")[-1].values())[-1] == expected_score
    assert ("s1 (105)" in notice) == (roster is MOODLE_ROSTER)


def list_printed_changes(capsys):
    return [line.strip() for line in capsys.readouterr().out.splitlines() if " -> " in line]


def test_regrade_prints_changed_scores_and_held_decisions(
    grade_reply, tmp_path, monkeypatch, capsys
):
    submission_id = grade_reply("")
    grade_reply("")
    assert list_printed_changes(capsys) == []

    monkeypatch.setattr(FixedScoreGrader, "distances_score", 1)
    grade_reply("")
    assert list_printed_changes(capsys) == ["s1  distances_to: 2 -> 1", "s1  total: 17 -> 16"]

    with open_store(tmp_path / "out") as store:
        store.set_points(submission_id, "distances_to", 1.5)
    monkeypatch.setattr(FixedScoreGrader, "distances_score", 2)
    grade_reply("")
    expected = ["s1  distances_to: 1.5 -> held", "s1  total: 16.5 -> held"]
    assert list_printed_changes(capsys) == expected


def test_resubmission_is_compared_with_replaced_file(grade_reply, tmp_path, capsys):
    submission_id = grade_reply("First reply.")
    with open_store(tmp_path / "out") as store:
        store.set_points(submission_id, "reply", 2)
    grade_reply("Second reply.", filename="ann_101_5002_hw.ipynb")
    assert list_printed_changes(capsys) == ["s1  reply: 2 -> held", "s1  total: 19 -> held"]
