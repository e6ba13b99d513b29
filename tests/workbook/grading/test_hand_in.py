"""The progress list at the end of a homework."""

import pytest
from classroom import make_homework_notebook, save_notebook

from helpers.checking.feedback import Feedback, FeedbackStatus


@pytest.fixture
def run_notebook(tmp_path, monkeypatch):
    """A function that saves a notebook, runs it, and returns the last feedback that it shows."""
    shown_feedback = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JPY_SESSION_NAME", str(tmp_path / "hw.ipynb"))
    monkeypatch.setattr(Feedback, "show", lambda feedback: shown_feedback.append(feedback))

    def save_and_run(notebook):
        save_notebook(notebook, tmp_path / "hw.ipynb")
        namespace = {"In": [cell.source for cell in notebook.cells if cell.cell_type == "code"]}
        for source in namespace["In"]:
            exec(source, namespace)
        return shown_feedback[-1]

    return save_and_run


@pytest.mark.parametrize(
    ("student_id", "answers", "expected_text"),
    [
        ("", {"reply": "Words."}, "student_id: type it"),
        (836, {"reply": "Words."}, "student_id: put it in quotes"),
        ("ann", {}, "reply: write it in its cell"),
        ("ann", {"reply": "Words.", "final_counts": "final_counts = [0.3, 0.1, 0.9]"}, "✗ not yet"),
    ],
)
def test_progress_lists_what_is_missing(run_notebook, student_id, answers, expected_text):
    progress = run_notebook(make_homework_notebook(student_id, **answers))
    assert progress.status is not FeedbackStatus.RIGHT
    assert expected_text in progress.detail


def test_literal_answer_must_be_retyped_after_student_id_changes(run_notebook):
    answers = {"reply": "Words.", "final_counts": "final_counts = [50, 4, 120]"}
    progress = run_notebook(make_homework_notebook("anne", **answers))
    assert progress.message == "8 of 8 done."

    progress = run_notebook(make_homework_notebook("ann", **answers))
    assert progress.message == "7 of 8 done."
    assert "final_counts: typed for another ID" in progress.detail

    answers["final_counts"] = "final_counts = [51, 3, 119]"
    progress = run_notebook(make_homework_notebook("ann", **answers))
    assert progress.status is FeedbackStatus.RIGHT


def test_progress_is_incomplete_when_notebook_path_is_unknown(run_notebook, monkeypatch):
    monkeypatch.delenv("JPY_SESSION_NAME")
    progress = run_notebook(make_homework_notebook("ann", reply="Words."))
    assert progress.status is not FeedbackStatus.RIGHT
    assert "cannot see" in progress.detail
