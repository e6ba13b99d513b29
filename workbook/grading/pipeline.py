"""Grade a class: collect the files, execute and score them, store the results, and report."""

import contextlib
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath

from joblib import Parallel, delayed
from tqdm import tqdm

from helpers.solvers.threads import limit_to_one_thread
from workbook.assignments import Assignment, AssignmentIdentity, AssignmentKind, HomeworkAssignment
from workbook.errors import UserError
from workbook.files import write_atomically
from workbook.grading import migrations
from workbook.grading.autograder import Autograder, create_autograder
from workbook.grading.file_index import read_stored_notebook
from workbook.grading.gradebook import GradebookEntry, compute_gradebook
from workbook.grading.lms.base import Upload
from workbook.grading.lms.roster import Roster, read_roster_table
from workbook.grading.lms.uploads import detect_uploads
from workbook.grading.metadata import extract_metadata
from workbook.grading.models import Exclusion, FileProblem, Submission, compute_submission_id
from workbook.grading.parsing import describe_assignment_identity, parse_submitted_notebook
from workbook.grading.reports import list_instructor_notices, write_current_reports
from workbook.grading.sandbox.launcher import Sandbox
from workbook.grading.score_changes import ScoreChange, list_score_changes
from workbook.grading.state import GradingState
from workbook.grading.store import (
    GradeStore,
    StorePaths,
    is_grades_directory,
    load_state,
    open_store,
)
from workbook.grading.submissions import (
    SubmittedFile,
    UnreadableFileError,
    flag_extra_files,
    open_submitted_files,
    read_notebook_content,
)

MAX_STORED_FILENAME_LENGTH = 80


def grade_class(
    assignment: Assignment,
    submissions_path: Path | None,
    output_directory: Path,
    *,
    roster_path: Path | None = None,
    lms_column: str = "",
    lms_max_score: float | None = None,
    is_late: bool = False,
    timeout_seconds: float | None = None,
    use_sandbox: bool = True,
) -> list[GradebookEntry]:
    """Grade the files at `submissions_path`, regrade the stored ones, and return the gradebook.

    A setting that is omitted keeps its stored value. The store is unlocked while notebooks run.
    """
    hidden_paths = [output_directory, assignment.path, assignment.checks_path]
    hidden_paths += [path for path in (submissions_path, roster_path) if path]
    sandbox = Sandbox(hidden_paths, assignment.data_files, enabled=use_sandbox)
    if not use_sandbox and sys.platform == "darwin":
        print("macOS does not apply the memory limit, so a notebook may take all there is.")
    _validate_paths(submissions_path, output_directory)
    metadata = extract_metadata(assignment)
    roster_table = read_roster_table(roster_path) if roster_path else []
    stored_state = load_state(output_directory)  # opening the store replaces its metadata
    roster = stored_state.roster if stored_state else None
    if roster_table:
        roster = Roster(roster_table)

    # Collect
    with open_submitted_files(submissions_path, output_directory) as files:
        uploads = detect_uploads([file.name for file in files], roster)
        if submissions_path:
            files = flag_extra_files(files, uploads, roster)
        _reject_wrong_assignment_kind(assignment, files)
        # Opening binds the rows typed into marks.csv to the files that they were typed for.
        with open_store(output_directory, metadata) as store:
            previous_state = store.state
        lms_column = _resolve_lms_column(lms_column, roster, previous_state)
        timeout_seconds = timeout_seconds or previous_state.timeout_seconds
        received = [
            _store_submitted_file(file, uploads.get(file.name), output_directory, is_late=is_late)
            for file in files
        ]
    ungraded = _prepare_ungraded_submissions(received, previous_state)

    # Execute and score
    sandbox.set_step_timeout(timeout_seconds)
    sandbox.cache_directory = StorePaths(output_directory).execution_cache
    graded = _grade_in_parallel(create_autograder(assignment, sandbox), ungraded, output_directory)

    with open_store(output_directory, metadata) as store:
        # With the present log, so that a marker's concurrent decision is not listed as a change.
        old_entries = compute_gradebook(stored_state or previous_state, store.log)

        # Store
        if roster_table:
            store.state.set_roster(roster_table)
        store.state.lms_column = lms_column
        store.state.lms_max_score = lms_max_score or store.state.lms_max_score
        store.state.timeout_seconds = timeout_seconds
        _add_graded_submissions(store, graded)
        store.save_state()

    # Report
    write_current_reports(output_directory)
    sandbox.prune_cache()
    _print_score_changes(list_score_changes(old_entries, store.entries))
    _print_summary(store)
    return store.entries


def require_full_marks(assignment: HomeworkAssignment) -> None:
    """Grade the author's solution as a submission, and raise if it loses any points."""
    hidden_paths = [assignment.path, assignment.checks_path]
    sandbox = Sandbox(hidden_paths, assignment.data_files, trusted=True)
    content = assignment.build_solved_submission("the-author")
    solution = create_autograder(assignment, sandbox).grade_submission(
        Submission("solution"), content
    )
    failures = []
    for exercise in assignment.exercises:
        if solution.auto_scores.get(exercise.name) != exercise.points:
            feedback = solution.feedback.get(exercise.name)
            cause = feedback.message if feedback else solution.problem
            failures.append(f"  {exercise.name}: {cause}")
    if failures:
        heading = (
            f"Your solution in {assignment.path.name} does not earn full marks. "
            f"Fix it, or {assignment.checks_path.name}:"
        )
        raise UserError("\n".join([heading, *failures]))


def _validate_paths(submissions_path: Path | None, output_directory: Path) -> None:
    if not submissions_path:
        if not is_grades_directory(output_directory):
            raise UserError(
                f"{output_directory} holds no grades yet. Name the folder or zip of submissions."
            )
        return
    is_inside_output = submissions_path.resolve().is_relative_to(output_directory.resolve())
    if is_inside_output and submissions_path.is_dir():
        raise UserError("--out must not be the submissions' folder, or one that holds it.")


def _reject_wrong_assignment_kind(assignment: Assignment, files: list[SubmittedFile]) -> None:
    """Raise if most notebooks belong to another assignment, and either of the two is a lab.

    A lab and its homework share a file name, so such files would replace the correct ones.
    """
    counts: Counter[AssignmentIdentity | None] = Counter()
    for file in files:
        with contextlib.suppress(UnreadableFileError):
            notebook = parse_submitted_notebook(read_notebook_content(file), assignment)
            counts[notebook.identify_assignment()] += 1
    if not counts:
        return
    [(identity, count)] = counts.most_common(1)
    kinds = {assignment.kind, identity.kind} if identity else {assignment.kind}
    if count <= counts[assignment.identity] or AssignmentKind.LAB not in kinds:
        return
    hint = "Check the lesson's number, and give --lab for labs only."
    if identity and identity.name == assignment.name:
        hint = "Add --lab." if identity.kind is AssignmentKind.LAB else "Leave out --lab."
    raise UserError(
        f"{count} of {counts.total()} notebooks {'is' if count == 1 else 'are'} "
        f"{describe_assignment_identity(identity)}, not {assignment.title}. "
        f"Nothing was graded or changed. {hint}"
    )


def _resolve_lms_column(query: str, roster: Roster | None, state: GradingState) -> str:
    """Return the roster column that `query` matches, or the stored column if `query` is empty."""
    if not query:
        return state.lms_column
    if not roster:
        raise UserError("--column names a column of the roster, so give --roster too.")
    return roster.resolve_assignment_column(query)


def _store_submitted_file(
    file: SubmittedFile, upload: Upload | None, output_directory: Path, *, is_late: bool
) -> Submission:
    """Copy `file` into `output_directory` and return its ungraded record."""
    is_late = is_late or (upload is not None and upload.is_late)
    try:
        content = file.read()
    except UnreadableFileError as error:
        return Submission(
            compute_submission_id(file.name, str(file.size).encode()),
            file.name,
            is_late=is_late,
            problem=Exclusion.EXTRA_FILE if file.extra else FileProblem.UNREADABLE,
            explanation=str(error),
        )
    submission_id = compute_submission_id(file.name, content)
    safe_name = re.sub(r"[^A-Za-z0-9.]+", "_", PurePosixPath(file.name).name)
    stored_path = f"submissions/{submission_id}-{safe_name[-MAX_STORED_FILENAME_LENGTH:]}"
    if not (output_directory / stored_path).exists():
        write_atomically(output_directory / stored_path, content)
    problem = Exclusion.EXTRA_FILE if file.extra else None
    return Submission(
        submission_id, file.name, is_late=is_late, stored_path=stored_path, problem=problem
    )


def _prepare_ungraded_submissions(
    received: list[Submission], state: GradingState
) -> list[Submission]:
    """Return the new submissions, then the stored ones with their results cleared."""
    stored = [submission for submission in state.submissions.values() if submission.stored_path]
    # A migrated submission keeps its old ID, so the path of its copy identifies it too.
    stored_paths = {submission.stored_path for submission in stored}
    new_by_id = {
        submission.id: submission
        for submission in received
        if submission.id not in state.submissions and submission.stored_path not in stored_paths
    }
    # A file that was stored alone becomes an extra file once its notebook arrives beside it.
    extra_ids = {item.id for item in received if item.problem is Exclusion.EXTRA_FILE}
    to_regrade = []
    for submission in stored:
        if submission.problem is Exclusion.EXTRA_FILE:
            continue
        ungraded = submission.copy_without_results()
        if submission.id in extra_ids and submission.problem is FileProblem.UNREADABLE:
            ungraded.problem = Exclusion.EXTRA_FILE
        to_regrade.append(ungraded)
    return [*new_by_id.values(), *to_regrade]


def _grade_in_parallel(
    grader: Autograder, submissions: list[Submission], output_directory: Path
) -> list[Submission]:
    # Threads suffice, since they only wait for sandbox processes.
    parallel = Parallel(n_jobs=-1, prefer="threads", batch_size=1, return_as="generator")
    tasks = (
        delayed(_grade_stored_file)(grader, submission, output_directory)
        for submission in submissions
    )
    with limit_to_one_thread():
        return list(tqdm(parallel(tasks), "Grading", len(submissions), unit="file"))


def _grade_stored_file(
    grader: Autograder, submission: Submission, output_directory: Path
) -> Submission:
    if submission.problem:
        return submission
    stored_path = output_directory / submission.stored_path
    if not stored_path.is_file():
        raise UserError(f"{stored_path} is gone. Put it back, or restore a backup.")
    try:
        content = read_stored_notebook(output_directory, submission)
        return grader.grade_submission(submission, content)
    except UnreadableFileError as error:
        return replace(submission, problem=FileProblem.UNREADABLE, explanation=str(error))


def _add_graded_submissions(store: GradeStore, graded: list[Submission]) -> None:
    """Update the state with `graded`. Those that are new form the next batch."""
    submissions = store.state.submissions
    next_batch = 1 + max((submission.batch for submission in submissions.values()), default=0)
    for submission in graded:
        if submission.id not in submissions:
            submission.batch = next_batch
            grades = migrations.adopt_format_1_result(submission, store.state, store.decisions)
            store.append_decisions(grades)
        submissions[submission.id] = submission


def _print_score_changes(changes: list[ScoreChange]) -> None:
    if changes:
        print("These scores have changed:")
    for change in changes:
        print(f"  {change.format_line()}")


def _print_summary(store: GradeStore) -> None:
    for status, count in Counter(entry.status for entry in store.entries).most_common():
        print(f"{count:>5}  {status}")
    print(*list_instructor_notices(store), sep="\n")
    print(f"The class report is {store.paths.root / 'report.html'}.")
    if any(entry.needs_instructor_action for entry in store.entries):
        print(f'For all that needs a person, run: workbook mark "{store.paths.root}"')
