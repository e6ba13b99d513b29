"""An autograder for Gradescope: the zip that an instructor uploads, and what it runs there."""

import json
import re
import sys
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

import helpers
from helpers.homework import normalize_student_id
from helpers.locations import DATA, NOTEBOOKS
from workbook.assignments import HomeworkAssignment
from workbook.files import create_zip, read_package_files, write_atomically
from workbook.grading.autograder import HomeworkAutograder
from workbook.grading.models import FileProblem, Submission
from workbook.grading.sandbox.launcher import Sandbox
from workbook.grading.submissions import MAX_FILE_BYTES, UnreadableFileError, is_notebook_filename
from workbook.rendering import render_template

# Of the course's libraries, those that grading and the homework's own cells import.
# pins.txt constrains their versions, and those of their dependencies.
LIBRARIES = [
    "contourpy",
    "cycler",
    "filelock",
    "ipython",
    "jinja2",
    "latex2mathml",
    "markupsafe",
    "matplotlib",
    "mistune",
    "msgspec",
    "nbformat",
    "numpy",
    "openpyxl",
    "pandas",
    "pillow",
    "psutil",
    "pygments",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
    "traitlets",
]
_HIDDEN_PATH = re.compile(r"/(\.|__MACOSX)")

type _TestVisibility = Literal["after_published", "hidden"]  # instructors see both


class _RejectedUploadError(Exception):
    """The upload cannot be graded. The message tells the student what to change."""


class _TestResult(TypedDict):
    name: str
    score: float
    max_score: float
    output: str
    visibility: _TestVisibility


class _Results(TypedDict):
    """Gradescope's results.json."""

    output: str
    visibility: Literal["visible"]
    score: NotRequired[float]
    tests: NotRequired[list[_TestResult]]


def write_autograder_zip(homework: HomeworkAssignment, output_directory: Path) -> Path:
    """Write the zip that the instructor uploads to Gradescope, and return its path."""
    files = read_package_files(Path(helpers.__file__).parent, "course/helpers")
    files |= read_package_files(Path(__file__).parents[1], "course/workbook")
    files |= read_package_files(DATA, "course/data")
    requirements = (NOTEBOOKS.parent / "requirements.txt").read_text(encoding="utf-8")
    files["pins.txt"] = "".join(re.findall(r"(?m)^[\w.-]+==.*\n", requirements)).encode()
    files["libraries.txt"] = "\n".join(LIBRARIES).encode()
    homework_files = {
        homework.path.name: homework.path,
        f"{homework.name}.py": homework.checks_path,
        **homework.data_files,
        **homework.find_answer_key_files(),
    }
    for name, path in homework_files.items():
        files[f"homework/{name}"] = path.read_bytes()
    files["homework/name"] = homework.path.name.encode()
    for name in ("setup.sh", "run_autograder"):
        files[name] = render_template(f"gradescope/{name}").encode()
    zip_path = output_directory / f"{homework.name}-gradescope.zip"
    write_atomically(zip_path, create_zip(files))
    return zip_path


def grade_uploaded_notebook(autograder_directory: Path) -> _Results:
    """Grade the upload. Scores stay hidden until published, or each upload is a free guess."""
    homework_directory = autograder_directory / "source/homework"
    notebook_name = (homework_directory / "name").read_text(encoding="utf-8")
    homework = HomeworkAssignment(homework_directory / notebook_name)
    try:
        notebook_path = _find_uploaded_notebook(autograder_directory / "submission")
        submission = _grade_notebook(homework, notebook_path)
    except (_RejectedUploadError, UnreadableFileError) as error:
        output = f"Not graded. {error} Then upload it again."
        return {"score": 0, "visibility": "visible", "output": output}
    account_ids = _read_account_ids(autograder_directory / "submission_metadata.json")
    if account_ids and not _has_uploader_id(submission, account_ids):
        # The metadata has no roles, so this may be an instructor's trial.
        # A top-level `score` overrides the sum of `tests`.
        output = (
            f'Not counted. Set student_id to "{account_ids[0]}", run all cells, and work your '
            "numbers out again. Then upload it again."
        )
        tests = _build_test_results(homework, submission, "hidden")
        return {"score": 0, "visibility": "visible", "output": output, "tests": tests}
    recipient = submission.student_id or "the example parameters"
    sentences = [f"Received, for {recipient}. Scores appear when they are published."]
    for name, reason in submission.review_reasons.items():
        sentences.append(f"Ask your instructor to look at {name}: {reason}")
    tests = _build_test_results(homework, submission, "after_published")
    return {"output": " ".join(sentences).strip(), "visibility": "visible", "tests": tests}


def _find_uploaded_notebook(upload_directory: Path) -> Path:
    paths = [
        path
        for path in upload_directory.rglob("*")
        if is_notebook_filename(path.name) and not _HIDDEN_PATH.search(path.as_posix())
    ]
    if len(paths) != 1 or paths[0].is_symlink() or paths[0].stat().st_size > MAX_FILE_BYTES:
        max_megabytes = MAX_FILE_BYTES // 10**6
        raise _RejectedUploadError(f"Upload exactly one notebook, of at most {max_megabytes} MB.")
    return paths[0]


def _grade_notebook(homework: HomeworkAssignment, notebook_path: Path) -> Submission:
    sandbox = Sandbox([], homework.data_files, enabled=False, user="nobody")
    autograder = HomeworkAutograder(homework, sandbox)
    submission = autograder.grade_submission(Submission("upload"), notebook_path.read_bytes())
    if submission.problem in (FileProblem.OTHER_ASSIGNMENT, FileProblem.UNFINISHED):
        raise _RejectedUploadError(
            f"The grader says: {submission.problem}. {submission.explanation}"
        )
    return submission


def _read_account_ids(metadata_path: Path) -> list[str]:
    """Return the uploaders' student IDs and e-mail addresses. A test run may have no uploader."""
    account_ids = []
    for user in json.loads(metadata_path.read_bytes()).get("users") or []:
        for field in ("sid", "email"):
            if account_id := normalize_student_id(user.get(field) or ""):
                account_ids.append(account_id)
    return account_ids


def _has_uploader_id(submission: Submission, account_ids: list[str]) -> bool:
    user_names = [account_id.partition("@")[0] for account_id in account_ids]
    return not submission.problem and submission.student_id in [*account_ids, *user_names]


def _build_test_results(
    homework: HomeworkAssignment, submission: Submission, visibility: _TestVisibility
) -> list[_TestResult]:
    return [
        _build_test_result(submission, exercise.name, exercise.points, visibility)
        for exercise in homework.exercises
    ]


def _build_test_result(
    submission: Submission, question: str, max_score: float, visibility: _TestVisibility
) -> _TestResult:
    if question in submission.review_reasons:
        name = f"{question}: A PERSON MUST LOOK"
        output = submission.review_reasons[question]
    else:
        name = question
        output = repr(submission.feedback[question])
    return {
        "name": name,
        "score": submission.auto_scores.get(question, 0),
        "max_score": max_score,
        "output": output,
        "visibility": visibility,
    }


def main() -> None:
    autograder_directory = Path(sys.argv[1])
    results = grade_uploaded_notebook(autograder_directory)
    write_atomically(autograder_directory / "results/results.json", json.dumps(results))


if __name__ == "__main__":
    main()
