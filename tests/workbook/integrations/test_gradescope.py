"""The results that the Gradescope autograder writes for each kind of uploader."""

import json
import shutil
import sys

import pytest
from classroom import get_homework, make_homework_notebook, save_notebook

from workbook.grading.sandbox import launcher
from workbook.integrations.gradescope import grade_uploaded_notebook

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="grading needs fork")
FULL_SCORES = [2, 3, 2, 2, 3, 3, 2]


@pytest.fixture
def grade_upload(tmp_path, monkeypatch):
    """Return a function that grades a notebook as the current user, in place of `nobody`."""
    monkeypatch.setattr(launcher, "_build_user_options", lambda user: {})
    monkeypatch.setattr(shutil, "chown", lambda path, user: None)
    homework_directory = tmp_path / "source/homework"
    homework_directory.mkdir(parents=True)
    shutil.copy(get_homework().path, homework_directory)
    shutil.copy(get_homework().checks_path, homework_directory / "02_knn.py")
    (homework_directory / "name").write_text("02_knn.ipynb")

    def grade_notebook(notebook, users):
        save_notebook(notebook, tmp_path / "submission/hw.ipynb")
        (tmp_path / "submission_metadata.json").write_text(json.dumps({"users": users}))
        return grade_uploaded_notebook(tmp_path)

    return grade_notebook


def test_upload_without_users_is_graded(grade_upload):
    results = grade_upload(make_homework_notebook(""), users=[])
    assert "score" not in results
    assert [test["score"] for test in results["tests"]] == FULL_SCORES


def test_upload_with_other_id_scores_zero_and_has_results_for_instructors_only(grade_upload):
    results = grade_upload(make_homework_notebook("ann"), users=[{"email": "prof@example.org"}])
    assert results["score"] == 0
    assert 'Set student_id to "prof@example.org"' in results["output"]
    assert [test["score"] for test in results["tests"]] == FULL_SCORES
    assert {test["visibility"] for test in results["tests"]} == {"hidden"}


@pytest.mark.parametrize(
    ("minor_version_offset", "expected_name"),
    [(0, "distances_to"), (1, "distances_to: A PERSON MUST LOOK")],
)
def test_syntax_error_needs_review_if_notebook_python_is_newer(
    grade_upload, minor_version_offset, expected_name
):
    notebook = make_homework_notebook("ann", distances_to="def distances_to(rows, point, p?): 0")
    version = f"3.{sys.version_info.minor + minor_version_offset}.1"
    notebook.metadata.language_info = {"name": "python", "version": version}
    results = grade_upload(notebook, users=[{"sid": "ann"}])
    assert results["tests"][0]["name"] == expected_name
    assert results["tests"][-1]["score"] == FULL_SCORES[-1]
