"""Convert the edits in a sheet to decisions. An absent row or an empty cell is not an edit."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from helpers.homework import normalize_student_id
from workbook.errors import UserError
from workbook.grading.decision_log import DecisionLog
from workbook.grading.decisions import (
    KIND_BY_ACTION,
    UNKNOWN_ANSWER_DIGEST,
    Basis,
    Decision,
    DecisionKind,
    compute_basis,
    create_removal,
)
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.manual_grades import (
    require_reason,
    validate_points,
)
from workbook.grading.models import Action, create_missing_submission
from workbook.grading.sheets.binding import RowBinder, Target, list_duplicate_id_entries
from workbook.grading.sheets.history import ImportHistory
from workbook.grading.sheets.layout import (
    ANSWER_COLUMN,
    HELD_COLUMN,
    TOKEN_COLUMN,
    compute_student_digest,
)
from workbook.grading.sheets.reader import Sheet
from workbook.grading.sheets.rows import ParsedRow, RowParser, RowValue
from workbook.grading.state import GradingState

MAX_REPORTED_ERRORS = 10


@dataclass
class MergeResult:
    decisions: list[Decision] = field(default_factory=list)
    outdated_row_numbers: list[int] = field(default_factory=list)  # imported, and changed since
    unmatched_clear_row_numbers: list[int] = field(default_factory=list)  # nothing was removed
    ignored_ticks_row_numbers: list[int] = field(default_factory=list)
    unidentified_answer_row_numbers: list[int] = field(default_factory=list)
    # By row number, the values from another version of that row, which were not replaced.
    other_versions: dict[int, list[Decision]] = field(default_factory=dict)

    @property
    def has_ignored_cells(self) -> bool:
        return bool(
            self.outdated_row_numbers
            or self.unmatched_clear_row_numbers
            or self.ignored_ticks_row_numbers
        )


class SheetMerger:
    """Merges one sheet. Nothing in a sheet says who edited it, or which version is the later.

    So a row's new value replaces one that was imported from the same row only if that decision's
    ID is in `replaceable_ids`. Otherwise both are kept.
    """

    def __init__(
        self,
        state: GradingState,
        log: DecisionLog,
        entries: list[GradebookEntry],
        sheet: Sheet,
        replaceable_ids: Collection[str],
    ) -> None:
        self._metadata = state.metadata
        self._log = log
        self._entries = entries
        self._sheet = sheet
        self._replaceable_ids = replaceable_ids
        self._binder = RowBinder(state, entries)
        self._parser = RowParser(state, log, self._binder, sheet)
        self._history = ImportHistory(log, sheet)
        self._errors: dict[int, str] = {}
        self._result = MergeResult()

    def merge_rows(self) -> MergeResult:
        """Return the new decisions without storing them, or raise if any row is invalid."""
        parsed_rows = []
        for number, cells in self._sheet.rows.items():
            with self._collect_errors(number):
                if row := self._parser.parse_row(number, cells):
                    parsed_rows.append((row, self._parser.parse_values(row)))
        for row, values in parsed_rows:
            for value in values:
                self._history.register_value(row, value)
            if row.has_ignored_ticks:
                self._result.ignored_ticks_row_numbers.append(row.number)
        for row, values in parsed_rows:
            with self._collect_errors(row.number):
                self._merge_row(row, values)
        if self._errors:
            raise self._create_combined_error()
        return self._result

    @contextmanager
    def _collect_errors(self, row_number: int) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._errors[row_number] = str(error)

    def _create_combined_error(self) -> UserError:
        path = self._sheet.path
        lines = [f"{path}, row {number}: {text}" for number, text in sorted(self._errors.items())]
        if len(lines) > MAX_REPORTED_ERRORS:
            lines[MAX_REPORTED_ERRORS:] = [f"{len(lines) - MAX_REPORTED_ERRORS} more are invalid."]
        return UserError("\n".join([*lines, f"Nothing in {path.name} was imported or changed."]))

    def _merge_row(self, row: ParsedRow, values: list[RowValue]) -> None:
        is_confirmation = bool(row.token) and not row.reference.submission_id
        new_values = [value for value in values if not self._try_merge_repeated_value(row, value)]
        edits = [value for value in new_values if not any(map(value.matches, row.shown))]
        is_verified = self._is_student_verified(row)
        if not new_values or (row.token and is_verified and not edits and not is_confirmation):
            self._record_reverted_values(row, new_values)
            return
        target = self._binder.bind_row(row.reference, is_student_verified=is_verified)
        for value in new_values:
            if earlier := self._list_earlier_matches(row, value, target):
                self._merge_unedited_value(row, value, target, earlier)
            else:
                self._add_decision(row, value, target)

    def _try_merge_repeated_value(self, row: ParsedRow, value: RowValue) -> bool:
        """Handle a value that was imported before. Return False if it must be merged as new."""
        imported = self._history.decisions_by_key.get(self._history.compute_import_key(row, value))
        if imported is None:
            return False
        if imported.id not in self._log.history:  # an equal row of this sheet
            return True
        replaced = self._list_replaceable_decisions(imported.import_origin)
        if imported.is_removal or self._has_current_match(imported, value):
            self._record_other_versions(row, imported.import_origin)
            removed_ids = {
                decision_id for new in self._result.decisions for decision_id in new.supersedes
            }
            self._result.decisions += [
                create_removal(decision) for decision in replaced if decision.id not in removed_ids
            ]
        elif replaced:
            return False
        else:
            self._record_outdated_row(row)
        return True

    def _list_replaceable_decisions(self, origin: str) -> list[Decision]:
        versions = self._history.list_other_versions(origin)
        return [decision for decision in versions if decision.id in self._replaceable_ids]

    def _record_other_versions(
        self, row: ParsedRow, origin: str, superseded_ids: Collection[str] = ()
    ) -> None:
        for decision in self._history.list_other_versions(origin):
            if decision.id not in self._replaceable_ids and decision.id not in superseded_ids:
                self._result.other_versions.setdefault(row.number, []).append(decision)

    def _is_student_verified(self, row: ParsedRow) -> bool:
        student_digest = compute_student_digest(row.reference.student)
        if row.token:
            return row.token.student_digest == student_digest
        return any(
            compute_student_digest(shown.student_id) == student_digest for shown in row.shown
        )

    def _has_current_match(self, decision: Decision, value: RowValue) -> bool:
        history = self._log.list_history(decision.submission_id, decision.question)
        return any(self._log.is_current(other) and value.matches(other) for other in history)

    def _record_outdated_row(self, row: ParsedRow) -> None:
        if row.number not in self._result.outdated_row_numbers:
            self._result.outdated_row_numbers.append(row.number)

    def _record_reverted_values(self, row: ParsedRow, values: list[RowValue]) -> None:
        """Report a cell that is back at its generated value, as an older copy's would be too."""
        for value in values:
            origin = self._history.compute_import_origin(row, value, row.reference.submission_id)
            # Every copy of marks.csv has unedited rows that were edited in another copy.
            is_named_sheet_edited = self._sheet.marker and self._history.list_other_versions(origin)
            if is_named_sheet_edited or self._list_replaceable_decisions(origin):
                self._record_outdated_row(row)

    def _list_earlier_matches(
        self, row: ParsedRow, value: RowValue, target: Target
    ) -> list[Decision]:
        """Return the stored decisions that `value` repeats, as opposed to deciding anew."""
        if shown_matches := list(filter(value.matches, row.shown)):
            return shown_matches
        sheet = self._sheet
        is_unterminated = row.number == sheet.unterminated_row_number
        if row.token or (TOKEN_COLUMN in row.cells and not is_unterminated):
            return []
        # Without a token, a generated row cannot be told from a typed one.
        submission_ids = {target.submission.id}
        if not row.reference.submission_id:
            submission_ids.add(create_missing_submission(target.student_id).id)
            student_entries = self._binder.list_student_entries(target.student_id)
            submission_ids |= {entry.submission.id for entry in student_entries}
        matches = [
            decision
            for submission_id in submission_ids
            for decision in self._log.list_history(submission_id, row.reference.question)
            if value.matches(decision)
        ]
        if value.kind in (DecisionKind.ACCEPTANCE, DecisionKind.WITHDRAWAL):
            return [match for match in matches if match.submission_id == target.submission.id]
        if sheet.legacy_version is None or is_unterminated:
            return matches
        return [
            match
            for match in matches
            if match.legacy_versions and match.legacy_versions[0] > sheet.legacy_version
        ]

    def _merge_unedited_value(
        self, row: ParsedRow, value: RowValue, target: Target, earlier: list[Decision]
    ) -> None:
        if row.token:
            held = target.entry.held_decisions + target.entry.held_comments if target.entry else []
            is_held = any(item.decision in earlier for item in held)
            if is_held and not row.reference.submission_id:  # an emptied `work` cell confirms
                self._add_decision(row, value, target)
        elif any(self._has_current_match(decision, value) for decision in earlier):
            return
        elif self._was_lost_in_format_3(earlier[-1]):
            restored = replace(
                self._create_decision(row, value, target),
                submission_id=earlier[-1].submission_id,
                basis=earlier[-1].basis,
                is_restored=True,
            )
            self._result.decisions.append(restored)
        else:
            self._record_outdated_row(row)

    def _was_lost_in_format_3(self, decision: Decision) -> bool:
        """Return whether format 3 removed it, perhaps for a missing row, with no replacement."""
        if decision.is_file_decision or not decision.legacy_versions:
            return False
        if decision.legacy_versions[1] is None:
            return False
        for other in self._log.list_history(decision.submission_id, decision.question):
            is_removed = other.legacy_versions and other.legacy_versions[1] is not None
            if other.kind is decision.kind and not is_removed:
                return False
        return True

    def _add_decision(self, row: ParsedRow, value: RowValue, target: Target) -> None:
        decision = self._create_decision(row, value, target)
        if value.is_clear:
            if not any(
                self._log.is_current(self._log.history[decision_id])
                for decision_id in decision.supersedes
            ):
                self._result.unmatched_clear_row_numbers.append(row.number)
        else:
            self._validate_decision(row, decision)
        self._result.decisions.append(decision)
        self._history.decisions_by_key[decision.import_key] = decision
        self._record_other_versions(row, decision.import_origin, decision.supersedes)
        if decision.question == Action.TOTAL and decision.kind is DecisionKind.POINTS:
            self._add_implied_file_decisions(row, target)

    def _create_decision(self, row: ParsedRow, value: RowValue, target: Target) -> Decision:
        question = row.reference.question
        origin = self._history.compute_import_origin(row, value, target.submission.id)
        superseded = self._list_decisions_superseded_by_value(
            row, value, target
        ) + self._list_replaceable_decisions(origin)
        decision = Decision(
            kind=DecisionKind.CLEAR if value.is_clear else value.kind,
            submission_id=target.submission.id,
            question=question,
            student_id=target.student_id,
            supersedes=tuple(other.id for other in superseded),
            import_key=self._history.compute_import_key(row, value),
            import_origin=origin,
        )
        if value.is_clear:
            return replace(decision, conflicts_with=self._history.list_conflicting_ids(decision))
        is_restored = False
        if row.token and row.reference.submission_id:
            is_log_incomplete = len(row.shown) < len(row.token.decision_ids)
            is_restored = is_log_incomplete and bool(row.cells.get(HELD_COLUMN))
        decision = replace(
            decision,
            points=value.points,
            is_percentage=value.is_percentage,
            rubric_points=value.rubric_points,
            text=value.text,
            extra_cells=value.extra_cells,
            basis=self._determine_basis(row, target),
            is_restored=is_restored,
        )
        return replace(decision, conflicts_with=self._history.list_conflicting_ids(decision))

    def _determine_basis(self, row: ParsedRow, target: Target) -> Basis:
        """Return what the marker judged. An unknown answer makes the decision a held one."""
        reference = row.reference
        if row.token and reference.submission_id:
            return row.token.basis
        basis = compute_basis(self._metadata, target.submission, reference.question)
        if self._is_answer_identified(row, target):
            return basis
        if row.number not in self._result.unidentified_answer_row_numbers:
            self._result.unidentified_answer_row_numbers.append(row.number)
        return replace(basis, answer_digest=UNKNOWN_ANSWER_DIGEST)

    def _is_answer_identified(self, row: ParsedRow, target: Target) -> bool:
        """Return False if the row may be about another answer than the one in `target`."""
        reference = row.reference
        if row.token or reference.submission_id or reference.question in KIND_BY_ACTION:
            return True
        answer = row.cells.get(ANSWER_COLUMN, "")
        if "work" in row.cells and not answer:  # a row that was added to a generated sheet
            is_listed = any(
                cells["work"] == target.submission.id for cells in self._sheet.rows.values()
            )
            if is_listed or self._sheet.is_marks_csv:
                return True
        submissions = self._binder.list_possible_submissions(reference, answer, target)
        digests = {
            compute_basis(self._metadata, submission, reference.question).answer_digest
            for submission in [target.submission, *submissions]
        }
        return len(digests) == 1

    def _list_decisions_superseded_by_value(
        self, row: ParsedRow, value: RowValue, target: Target
    ) -> list[Decision]:
        shown = row.list_shown_decisions(value.kind)
        if not value.is_clear and not any(map(value.matches, shown)):
            # An edited copy of a row adds to the original if that is still in the sheet.
            shown = [
                decision for decision in shown if decision.id not in self._history.unedited_ids
            ]
        elif value.is_clear and not row.token:
            shown = self._list_decisions_cleared_by_typed_row(row, value, target, shown)
        return shown

    def _list_decisions_cleared_by_typed_row(
        self, row: ParsedRow, value: RowValue, target: Target, shown: list[Decision]
    ) -> list[Decision]:
        candidates = [
            decision for decision in shown if decision.id not in self._history.unedited_ids
        ]
        is_legacy_row = self._sheet.legacy_version is not None and row.reference.submission_id
        if not is_legacy_row and target.entry:
            seen_ids = target.entry.list_seen_ids(row.reference.question, value.kind)
            candidates = [self._log.history[decision_id] for decision_id in seen_ids]
        if not self._is_answer_identified(row, target):
            return []
        if value.kind is DecisionKind.ADJUSTMENT and value.text:
            return [decision for decision in candidates if decision.text == value.text]
        return candidates

    def _validate_decision(self, row: ParsedRow, decision: Decision) -> None:
        if decision.kind not in (DecisionKind.POINTS, DecisionKind.ADJUSTMENT):
            return
        if decision.points is None or decision.basis is None:
            raise UserError("An adjustment needs a mark, such as -1 or -10%.")
        validate_points(
            decision.question,
            decision.points,
            decision.basis.max_points,
            is_percentage=decision.is_percentage,
        )
        was_shown_with_points = bool(row.list_shown_decisions(decision.kind))
        if not was_shown_with_points and not (row.token and row.token.decision_ids):
            require_reason(self._metadata, decision.question, row.cells["reason"])

    def _add_implied_file_decisions(self, row: ParsedRow, target: Target) -> None:
        """A total for a named file implies that it is the student's, and the one that counts."""
        reference = row.reference
        entry = target.entry
        if entry is None or not reference.filename or reference.submission_id:
            return
        known_id = self._binder.resolve_student_id(reference.student)
        owner_id = known_id or entry.student_id or normalize_student_id(reference.student)
        if not owner_id:
            return
        if entry.needs_acceptance or not entry.student_id:
            acceptance = Decision(
                kind=DecisionKind.ACCEPTANCE,
                submission_id=entry.submission.id,
                question=Action.ACCEPT,
                student_id=owner_id,
            )
            self._result.decisions.append(acceptance)
        for competitor in list_duplicate_id_entries(entry, owner_id, self._entries):
            withdrawal = Decision(
                kind=DecisionKind.WITHDRAWAL,
                submission_id=competitor.submission.id,
                question=Action.WITHDRAW,
                student_id=owner_id,
            )
            self._result.decisions.append(withdrawal)
