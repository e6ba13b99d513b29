"""Relate the values in a sheet to those that earlier imports took from the same rows."""

from collections import defaultdict

from workbook.grading.decision_log import DecisionLog
from workbook.grading.decisions import Decision, DecisionKind, compute_digest
from workbook.grading.sheets.layout import compute_student_digest
from workbook.grading.sheets.reader import Sheet
from workbook.grading.sheets.rows import ParsedRow, RowValue


class ImportHistory:
    """A key identifies one value of a row. An origin identifies the row, in every copy of it."""

    def __init__(self, log: DecisionLog, sheet: Sheet) -> None:
        self._log = log
        self._sheet = sheet
        self.decisions_by_key: dict[str, Decision] = {}
        self._decisions_by_origin: dict[str, list[Decision]] = defaultdict(list)
        for decision in log.history.values():
            if decision.import_key:
                self.decisions_by_key[decision.import_key] = decision
            if decision.import_origin:
                self._decisions_by_origin[decision.import_origin].append(decision)
        self._keys_in_sheet: set[str] = set()
        self.unedited_ids: set[str] = set()  # decisions that a row of the sheet still shows

    def register_value(self, row: ParsedRow, value: RowValue) -> None:
        self._keys_in_sheet.add(self.compute_import_key(row, value))
        self.unedited_ids |= {shown.id for shown in row.shown if value.matches(shown)}

    def is_in_sheet(self, decision: Decision) -> bool:
        return decision.import_key in self._keys_in_sheet or decision.id in self.unedited_ids

    def list_other_versions(self, origin: str) -> list[Decision]:
        """Return the values and removals from `origin` that are in force and not in this sheet."""
        return [
            decision
            for decision in self._decisions_by_origin.get(origin, [])
            if not self._log.is_removed(decision) and not self.is_in_sheet(decision)
        ]

    def list_conflicting_ids(self, decision: Decision) -> tuple[str, ...]:
        """Return the decisions that may be other versions of a new one, and that it leaves."""
        others = self.list_other_versions(decision.import_origin)
        if decision.kind is DecisionKind.ADJUSTMENT:
            others += [
                other
                for other in self._log.list_current(decision.submission_id)
                if (other.kind, other.text) == (decision.kind, decision.text)
                and not self.is_in_sheet(other)
            ]
        return tuple(sorted({other.id for other in others} - set(decision.supersedes)))

    def compute_import_key(self, row: ParsedRow, value: RowValue) -> str:
        sheet = self._sheet
        reference = row.reference
        student_digest = compute_student_digest(reference.student)
        identity: list[object] = [reference.question, student_digest, reference.submission_id]
        if row.token:
            identity.append(row.token.serialize())
        else:
            identity += [reference.filename, sheet.revision, sheet.legacy_version]
        return compute_digest(sheet.marker, identity, value, length=16)

    def compute_import_origin(self, row: ParsedRow, value: RowValue, submission_id: str) -> str:
        """All rows that are added to one sheet for one file and question have one origin."""
        sheet = self._sheet
        source = row.token.serialize() if row.token else [sheet.revision, sheet.legacy_version]
        question = row.reference.question
        return compute_digest(sheet.marker, source, submission_id, question, value.kind, length=16)
