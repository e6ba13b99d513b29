"""A grades directory on disk: its paths, its lock, and its versioned files."""

import getpass
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from msgspec.structs import replace

from workbook.errors import UserError
from workbook.files import write_atomically
from workbook.grading import migrations, serialization
from workbook.grading.decision_log import (
    DecisionLog,
    append_transaction,
    read_log,
    serialize_transaction,
)
from workbook.grading.decisions import Basis, Decision, DecisionKind, create_removal
from workbook.grading.gradebook import GradebookEntry, compute_gradebook
from workbook.grading.manual_grades import (
    is_valid_rubric_points,
    normalize_comment,
    require_reason,
    validate_points,
)
from workbook.grading.models import Action, AssignmentMetadata, LabMetadata
from workbook.grading.sheets.grades_csv import GradesCsv, reset_sheet_cache
from workbook.grading.sheets.layout import SheetLayout
from workbook.grading.state import GradingState

FORMAT_VERSION = 4


@dataclass(frozen=True)
class StorePaths:
    """The locations of the stored data in the grades directory `root`."""

    root: Path

    @property
    def internal_directory(self) -> Path:
        return self.root / ".grading"

    @property
    def state_file(self) -> Path:
        return self.internal_directory / "record.json"

    @property
    def log_file(self) -> Path:
        return self.internal_directory / "decisions.jsonl"

    @property
    def sheet_cache_file(self) -> Path:
        return self.internal_directory / "sheet.json"

    @property
    def legacy_journal_file(self) -> Path:
        return self.internal_directory / "marks.json"

    @property
    def lock_file(self) -> Path:
        return self.internal_directory / "lock"

    @property
    def reports_lock_file(self) -> Path:
        return self.internal_directory / "reports.lock"

    @property
    def execution_cache(self) -> Path:
        return self.internal_directory / "runs"

    @property
    def marks_file(self) -> Path:
        return self.root / "marks.csv"

    def get_snapshot_path(self, filename: str) -> Path:
        """Return the path of the unedited copy of a generated file."""
        return self.internal_directory / filename


class GradeStore:
    """An open grades directory. Each write is durable when its method, or `transaction`, returns.

    `seen` has the IDs of the decisions that the writer was shown (`GradebookEntry.list_seen_ids`).
    A write supersedes only those of its own kind and question, so a concurrent one is never lost.
    `basis` is what the writer was shown (`GradebookEntry.get_basis`); the default is the present.
    """

    def __init__(self, paths: StorePaths, state: GradingState, marker: str = "") -> None:
        self.paths = paths
        self.state = state
        self.marker = marker or get_login_name()
        self.log = read_log(paths.log_file)
        self._entries: list[GradebookEntry] | None = None
        self._uncommitted: list[Decision] | None = None  # None outside a transaction

    @property
    def entries(self) -> list[GradebookEntry]:
        """The gradebook, which is recomputed after a write."""
        if self._entries is None:
            self._entries = compute_gradebook(self.state, self.log)
        return self._entries

    @property
    def decisions(self) -> list[Decision]:
        """The decisions that have not been removed, oldest first."""
        return self.log.list_current()

    def get_entry(self, submission_id: str) -> GradebookEntry:
        for entry in self.entries:
            if entry.submission.id == submission_id:
                return entry
        raise UserError("The class has changed since this page was opened. Go back to its list.")

    def set_points(
        self,
        submission_id: str,
        question: str,
        points: float,
        *,
        seen: Iterable[str] = (),
        rubric_points: Mapping[str, float] | None = None,
        basis: Basis | None = None,
    ) -> Decision:
        """Give points for a question or `Action.TOTAL`. `rubric_points` must add up to them."""
        entry = self.get_entry(submission_id)
        draft = self._create_draft(DecisionKind.POINTS, entry, question, seen, basis)
        points = round(points, 3)
        validate_points(question, points, (basis or entry.get_basis(question)).max_points)
        if question == Action.TOTAL and not entry.student_id:
            raise UserError("First accept this file for a student.")
        rubric = self.state.metadata.rubrics.get(question, {})
        if rubric_points and not is_valid_rubric_points(rubric, rubric_points, points):
            raise UserError(
                f"Each rubric line must have from 0 to its points, and they must sum to {points:g}."
            )
        return self._append_decision(
            replace(draft, points=points, rubric_points=dict(rubric_points or {}))
        )

    def set_comment(
        self,
        submission_id: str,
        question: str,
        text: str,
        *,
        seen: Iterable[str] = (),
        basis: Basis | None = None,
    ) -> Decision:
        """Comment on a question or `Action.TOTAL`. With `seen` empty, add to the other comments."""
        if not text.strip():
            raise UserError("The comment is empty.")
        entry = self.get_entry(submission_id)
        draft = self._create_draft(DecisionKind.COMMENT, entry, question, seen, basis)
        return self._append_decision(replace(draft, text=normalize_comment(text)))

    def add_adjustment(
        self,
        submission_id: str,
        points: float,
        reason: str,
        *,
        is_percentage: bool = False,
        seen: Iterable[str] = (),
        basis: Basis | None = None,
    ) -> Decision:
        metadata = self.state.metadata
        validate_points(Action.ADJUST, points, metadata.max_score, is_percentage=is_percentage)
        require_reason(metadata, Action.ADJUST, reason)
        entry = self.get_entry(submission_id)
        draft = self._create_draft(DecisionKind.ADJUSTMENT, entry, Action.ADJUST, seen, basis)
        text = normalize_comment(reason)
        return self._append_decision(
            replace(draft, points=points, is_percentage=is_percentage, text=text)
        )

    def accept_file(
        self, submission_id: str, student_id: str, *, seen: Iterable[str] = ()
    ) -> Decision:
        entry = self.get_entry(submission_id)
        draft = self._create_draft(DecisionKind.ACCEPTANCE, entry, Action.ACCEPT, seen)
        return self._append_decision(replace(draft, student_id=student_id))

    def withdraw_file(self, submission_id: str) -> Decision:
        """Stop counting a file. Clearing the returned decision takes the file back in."""
        entry = self.get_entry(submission_id)
        return self._append_decision(
            self._create_draft(DecisionKind.WITHDRAWAL, entry, Action.WITHDRAW, ())
        )

    def clear_decisions(self, decision_ids: Iterable[str]) -> None:
        """Remove decisions, for every file of their student."""
        self.append_decisions(
            map(create_removal, self._find_decisions_with_duplicates(decision_ids))
        )

    def discard_decisions(self, submission_id: str, decision_ids: Iterable[str]) -> None:
        """Remove decisions for this file only. They still count for the file that they judged."""
        entry = self.get_entry(submission_id)
        removals = [
            Decision(
                kind=DecisionKind.DISCARD,
                submission_id=submission_id,
                question=decision.question,
                student_id=entry.student_id,
                supersedes=(decision.id,),
            )
            for decision in self._find_decisions_with_duplicates(decision_ids)
        ]
        self.append_decisions(removals)

    def confirm_decision(
        self,
        submission_id: str,
        decision_id: str,
        *,
        seen: Iterable[str] | None = None,
        basis: Basis | None = None,
    ) -> None:
        """Make a held decision count for this file, in place of its rivals; do nothing if not held.

        Points bring the comments on the answer that they judged. `seen` defaults to all rivals.
        """
        entry = self.get_entry(submission_id)
        held = {
            item.decision.id: item.decision for item in entry.held_decisions + entry.held_comments
        }
        if not (decision := held.get(decision_id)):
            return
        question = decision.question
        basis = basis or entry.get_basis(question)
        confirmed = [decision]
        rival_ids = []
        if decision.kind is DecisionKind.POINTS:
            validate_points(question, decision.points or 0, basis.max_points)
            rival_ids = entry.list_seen_ids(question) if seen is None else list(seen)
            confirmed += [
                comment
                for comment, submission, _ in entry.held_comments
                if (comment.question, submission.id) == (question, decision.submission_id)
            ]
        elif decision.kind is DecisionKind.ADJUSTMENT:
            rival_ids = [
                rival.id
                for rival in self.log.list_conflicting_versions(decision)
                if rival.id in held and (seen is None or rival.id in set(seen))
            ]
        copies = []
        for original in confirmed:
            replaced_ids = [original.id, *rival_ids] if original is decision else [original.id]
            draft = self._create_draft(original.kind, entry, question, replaced_ids, basis)
            copy = replace(
                draft,
                points=original.points,
                is_percentage=original.is_percentage,
                rubric_points=original.rubric_points,
                text=original.text,
                extra_cells=original.extra_cells,
            )
            copies.append(copy)
        self.append_decisions(copies)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store all writes of the block, or none if it raises. It may be nested."""
        if self._uncommitted is not None:
            yield
            return
        self._uncommitted = []
        committed = list(self.log.history.values())
        try:
            yield
            if self._uncommitted:
                append_transaction(self.paths.log_file, self._uncommitted)
        except BaseException:
            self.log = DecisionLog(committed)
            self._entries = None
            raise
        finally:
            self._uncommitted = None

    def append_decisions(self, drafts: Iterable[Decision]) -> list[Decision]:
        """Store `drafts` without validation, adding the marker and the time where absent."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        decisions = [
            replace(draft, marker=draft.marker or self.marker, created_at=draft.created_at or now)
            for draft in drafts
        ]
        if not decisions:
            return []
        if self._uncommitted is None:
            append_transaction(self.paths.log_file, decisions)
        else:
            self._uncommitted += decisions
        for decision in decisions:
            self.log.add_decision(decision)
        self._entries = None
        return decisions

    def save_state(self) -> None:
        """Save `state` after a change to it."""
        self._entries = None
        _write_state(self.paths, self.state)

    def _append_decision(self, draft: Decision) -> Decision:
        return self.append_decisions([draft])[0]

    def _create_draft(
        self,
        kind: DecisionKind,
        entry: GradebookEntry,
        question: str,
        seen: Iterable[str],
        basis: Basis | None = None,
    ) -> Decision:
        is_for_question = kind in (DecisionKind.POINTS, DecisionKind.COMMENT)
        if is_for_question and question not in (*self.state.metadata.points, Action.TOTAL):
            raise UserError(f"question={question!r} is neither a question nor 'total'.")
        superseded = [
            decision
            for decision in self._find_decisions_with_duplicates(seen)
            if (decision.kind, decision.question) == (kind, question)
        ]
        return Decision(
            kind=kind,
            submission_id=entry.submission.id,
            question=str(question),
            student_id=entry.student_id,
            supersedes=tuple(decision.id for decision in superseded),
            basis=basis or entry.get_basis(question),
        )

    def _find_decisions_with_duplicates(self, decision_ids: Iterable[str]) -> list[Decision]:
        """Return the known decisions, each with any duplicates that an entry shows as one."""
        found = {}
        for decision_id in decision_ids:
            if decision := self.log.history.get(decision_id):
                found[decision_id] = decision
                found |= {other.id: other for other in self.log.list_duplicates(decision)}
        return list(found.values())


def get_login_name() -> str:
    try:
        return getpass.getuser()
    except OSError:
        return "unknown"


def is_grades_directory(directory: Path) -> bool:
    return StorePaths(directory).internal_directory.is_dir()


def get_modification_times(directory: Path) -> list[int | None]:
    """Return a timestamp for each file that the gradebook depends on; None if it is absent."""
    paths = StorePaths(directory)
    files = [paths.marks_file, paths.log_file, paths.state_file]
    return [path.stat().st_mtime_ns if path.exists() else None for path in files]


@contextmanager
def open_store(
    directory: Path, metadata: AssignmentMetadata | None = None, *, marker: str = ""
) -> Iterator[GradeStore]:
    """Lock and load a grades directory, since grading and marking may run concurrently.

    With `metadata`, create the directory or verify that it belongs to that assignment.
    Edits of marks.csv are imported on entry, and the file is brought up to date on exit.
    """
    if not metadata and not is_grades_directory(directory):
        raise UserError(f"{directory} is not a grades folder. `workbook grade` makes one.")
    paths = StorePaths(directory)
    paths.internal_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(paths.lock_file):
        state, version = _read_state_and_version(paths)
        if state is None:
            state = _migrate_or_create_state(paths, metadata)
        elif metadata:
            _require_same_assignment(directory, state.metadata, metadata)
        _upgrade_directory(paths, state, version)
        store = GradeStore(paths, state, marker)
        grades_csv = GradesCsv(store)
        grades_csv.import_edits()  # first, since they were typed against the stored metadata
        if metadata and metadata != state.metadata:
            state.metadata = metadata
            store.save_state()
        yield store
        grades_csv.write_if_outdated()


def _upgrade_directory(paths: StorePaths, state: GradingState, version: int | None) -> None:
    """Convert to the current format, in steps that can be repeated after an interruption."""
    journal_path = paths.legacy_journal_file
    journal = None
    if journal_path.exists() and not paths.log_file.exists():
        journal = migrations.read_journal(journal_path)
    if version != FORMAT_VERSION:
        _write_state(paths, state)  # from here on, an older release refuses the directory
    if journal:
        reset_sheet_cache(paths.sheet_cache_file, SheetLayout(journal.columns, journal.separator))
        decisions = migrations.convert_journal(journal, state)
        write_atomically(paths.log_file, serialize_transaction(decisions))
    if journal_path.exists():
        journal_path.replace(journal_path.with_name("marks-format-3.json"))


def load_state(directory: Path) -> GradingState | None:
    """Read a grades directory's state, or return None if it has no state file."""
    state, _ = _read_state_and_version(StorePaths(directory))
    return state


def _read_state_and_version(paths: StorePaths) -> tuple[GradingState | None, int | None]:
    """Return the state and its stored format version, or None twice without a state file."""
    path = paths.state_file
    if not path.exists():
        return None, None
    try:
        document = json.loads(path.read_bytes())
        version = document.pop("format")
        if version > FORMAT_VERSION:
            raise UserError(
                f"{paths.root} was written by a newer version of the course. Update it."
            )
        migrations.upgrade_state_document(document, version)
        return serialization.deserialize_state(document), version
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. Restore it from a backup.") from error


def _write_state(paths: StorePaths, state: GradingState) -> None:
    document = {"format": FORMAT_VERSION, **serialization.serialize_state(state)}
    write_atomically(paths.state_file, json.dumps(document))


def _migrate_or_create_state(
    paths: StorePaths, metadata: AssignmentMetadata | None
) -> GradingState:
    """Return the state of a directory that has no state file: an older format's, or a new one."""
    legacy = migrations.Format1Directory(paths.root, paths.internal_directory)
    metadata = metadata or legacy.load_shipped_metadata()
    if not legacy.homework_name:
        return GradingState(metadata)
    if not legacy.belongs_to(metadata):
        raise _create_other_homework_error(paths.root, legacy.homework_name)
    return legacy.migrate_state(metadata)


def _require_same_assignment(
    directory: Path, stored: AssignmentMetadata, requested: AssignmentMetadata
) -> None:
    if stored.is_same_assignment(requested):
        return
    if isinstance(stored, LabMetadata):
        raise UserError(
            f"{directory} holds the grades for {stored.title}. To go on with those, give that "
            "lesson's number and --lab. Anything else needs its own --out."
        )
    raise _create_other_homework_error(directory, stored.title)


def _create_other_homework_error(directory: Path, title: str) -> UserError:
    return UserError(
        f"{directory} holds the grades for another homework ({title}). "
        "Give each homework and each lab its own --out."
    )
