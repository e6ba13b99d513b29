"""A state machine that compares a grades directory with the model in decision_model.py."""

import contextlib
import csv
import io
import itertools
import json
import re
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from classroom import StubGrader, get_homework, read_csv_rows
from decision_model import (
    CODE_QUESTION,
    COMMENT,
    POINTS,
    QUESTIONS,
    WRITTEN_QUESTION,
    ClassModel,
    ModelBasis,
    ModelDecision,
    ModelFile,
)
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from workbook.errors import UserError
from workbook.grading import pipeline
from workbook.grading.decisions import Basis
from workbook.grading.metadata import extract_metadata
from workbook.grading.reports import write_reports
from workbook.grading.sheets.commands import import_sheet_files, write_marker_sheet
from workbook.grading.store import StorePaths, open_store

EXAMPLE_COUNT = 40
STEP_COUNT = 20
ROSTER = "student_id,name,section\ns1,Ann,A\ns2,Zoë,B\n"
SECTIONS_BY_STUDENT = {"s1": "A", "s2": "B"}
COLUMNS_BY_KIND = {POINTS: "mark", COMMENT: "reason"}
COMMENT_PATTERN = re.compile(r"Café, remark \d+\.")
MIN_MAX_POINTS = 2

# Most events concern one student, so that they interact.
student_ids = st.sampled_from(["s1", "s1", "s1", "s2"])
questions = st.sampled_from(QUESTIONS)
kinds = st.sampled_from([POINTS, POINTS, COMMENT])
markers = st.sampled_from(["kim", "lee", "max"])
usages = st.sampled_from(["section", "renamed", "put back"])
codes = st.sampled_from(["first code", "second code"])
replies = st.sampled_from(["First reply.", "Second reply,\non two lines.", ""])
indices = st.integers(0, 11)


@cache
def get_metadata():
    return extract_metadata(get_homework())


def select_item(items, index):
    """Index from the end, cyclically, so that index 0 is the newest item."""
    return items[-1 - index % len(items)]


def format_csv_line(cells):
    output = io.StringIO()
    csv.writer(output).writerow(cells)
    return output.getvalue().encode()


@dataclass
class PageView:
    """One question as it was when a marker loaded the page. Dictionaries are by kind."""

    file: ModelFile
    question: str
    basis: Basis
    seen_ids: dict[str, list[str]]
    model_basis: ModelBasis
    model_seen: dict[str, list[ModelDecision]]


@dataclass(eq=False)
class CopiedRow:
    """A row of a sheet. Dictionaries other than `cells` are by kind."""

    cells: dict[str, str]
    file: ModelFile | None = None  # None for a row that was typed
    basis: ModelBasis | None = None
    shown: dict[str, list[ModelDecision]] = field(default_factory=dict)
    pending_edits: dict[str, float | str] = field(default_factory=dict)
    imported: dict[str, list[ModelDecision]] = field(default_factory=dict)


@dataclass
class SheetCopy:
    path: Path  # where it is saved; marks.csv itself for a copy that is put back
    header: list[str]
    rows: list[CopiedRow]
    marker: str = ""  # of a marker's own sheet, which is imported with `--replace`
    typed_student_ids: set[str] = field(default_factory=set)

    def format_lines(self):
        table = [[row.cells.get(name, "") for name in self.header] for row in self.rows]
        return [format_csv_line(cells) for cells in [self.header, *table]]


class GradingMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.grades_directory = self.directory / "grades"
        self.paths = StorePaths(self.grades_directory)
        self.model = ClassModel(dict(get_metadata().points), {"first code": 1, "second code": 2})
        self.views = []
        self.copies = []
        self.serial_numbers = itertools.count(1)
        self.previous_log = b""

    def teardown(self):
        shutil.rmtree(self.directory)

    # Grading

    def run_pipeline(self, submissions_path=None, **options):
        """Run `workbook grade` with the model's check and maxima, and return what it prints."""
        model = self.model

        class Grader(StubGrader):
            def grade_submission(self, submission, content):
                student_id, code, reply = json.loads(content)
                scored = json.dumps([student_id, [code, model.scores_by_code[code]], reply])
                return super().grade_submission(submission, scored)

        metadata = replace(get_metadata(), points=dict(model.max_points))
        with (
            mock.patch.object(pipeline, "create_autograder", Grader),
            mock.patch.object(pipeline, "extract_metadata", return_value=metadata),
            mock.patch.object(pipeline, "Sandbox"),
            contextlib.redirect_stdout(io.StringIO()) as stdout,
        ):
            pipeline.grade_class(get_homework(), submissions_path, self.grades_directory, **options)
        return stdout.getvalue()

    def submit_files(self, student_ids, code, reply, **options):
        serial_number = next(self.serial_numbers)
        batch_directory = self.directory / f"batch-{serial_number}"
        batch_directory.mkdir()
        for student_id in student_ids:
            # The padding changes the bytes but no answer, as `workbook update` does.
            content = json.dumps([student_id, code, reply]) + " " * serial_number
            (batch_directory / f"{student_id}.ipynb").write_text(content)
        self.run_pipeline(batch_directory, **options)
        answers = {CODE_QUESTION: code, WRITTEN_QUESTION: reply}
        for row in read_csv_rows(self.grades_directory / "gradebook.csv"):
            self.model.files.setdefault(
                row["work"], ModelFile(row["work"], row["student"], answers)
            )

    @initialize(reply=replies, usage=usages, is_resubmitted=st.booleans())
    def start_marking(self, reply, usage, is_resubmitted):
        """Start with decisions, stale views and a stale copy, which most events need."""
        roster_path = self.directory / "roster.csv"
        roster_path.write_text(ROSTER, encoding="utf-8")
        self.submit_files(SECTIONS_BY_STUDENT, "first code", reply, roster_path=roster_path)
        for question, kind in itertools.product(QUESTIONS, COLUMNS_BY_KIND):
            self.save_from_fresh_view("s1", question, kind, "kim", loss=0)
        self.copy_sheet(usage, "s1")
        if is_resubmitted:
            self.resubmit_file("s1", "second code", reply)

    @rule(student_id=student_ids, code=codes, reply=st.none() | replies)
    def resubmit_file(self, student_id, code, reply):
        if reply is None:
            reply = self.model.get_active_file(student_id).answers[WRITTEN_QUESTION]
        self.submit_files([student_id], code, reply)

    @rule(code=codes, score=st.integers(0, MIN_MAX_POINTS))
    def change_check(self, code, score):
        self.regrade_after_change(self.model.scores_by_code, code, score)

    @rule(question=questions)
    def change_maximum(self, question):
        is_lowest = self.model.max_points[question] == MIN_MAX_POINTS
        max_points = MIN_MAX_POINTS + 1 if is_lowest else MIN_MAX_POINTS
        self.regrade_after_change(self.model.max_points, question, max_points)

    def regrade_after_change(self, mapping, key, value):
        old_scores = self.compute_expected_scores()
        mapping[key] = value
        stdout = self.run_pipeline()
        for (student_id, question), score in self.compute_expected_scores().items():
            if score != old_scores[student_id, question]:
                assert f"{student_id}  {question}: " in stdout

    def compute_expected_scores(self):
        scores = {}
        for student_id in SECTIONS_BY_STUDENT:
            file = self.model.get_active_file(student_id)
            scores[student_id, "total"] = self.model.compute_total(student_id)
            for question in QUESTIONS:
                scores[student_id, question], _ = self.model.resolve_points(file, question)
        return scores

    @rule(student_id=student_ids)
    def withdraw_file(self, student_id):
        if len(self.model.list_eligible_files(student_id)) > 1:
            file = self.model.get_active_file(student_id)
            with self.open_for_marker() as store:
                store.withdraw_file(file.id)
            file.is_withdrawn = True

    @precondition(lambda self: any(file.is_withdrawn for file in self.model.files.values()))
    @rule(index=indices)
    def clear_withdrawal(self, index):
        file = select_item([file for file in self.model.files.values() if file.is_withdrawn], index)
        with self.open_for_marker() as store:
            store.clear_decisions(store.get_entry(file.id).list_seen_ids("withdraw"))
        file.is_withdrawn = False

    # The marking page

    @contextlib.contextmanager
    def open_for_marker(self, marker="kim"):
        with open_store(self.grades_directory, marker=marker) as store:
            yield store
            write_reports(store)

    def create_value(self, kind, max_points=MIN_MAX_POINTS):
        """Return a comment, or points with two decimals, that no other event uses."""
        serial_number = next(self.serial_numbers)
        if kind == COMMENT:
            return f"Café, remark {serial_number}."
        return round(max_points - serial_number / 100, 2)

    @rule(student_id=student_ids, question=questions)
    def load_page(self, student_id, question):
        file = self.model.get_active_file(student_id)
        with open_store(self.grades_directory) as store:
            entry = store.get_entry(file.id)
        view = PageView(
            file,
            question,
            basis=entry.get_basis(question),
            seen_ids={kind: entry.list_seen_ids(question, kind) for kind in COLUMNS_BY_KIND},
            model_basis=self.model.get_basis(file, question),
            model_seen={
                kind: self.model.list_visible(file, question, kind) for kind in COLUMNS_BY_KIND
            },
        )
        self.views.append(view)

    @rule(student_id=student_ids, question=questions, kind=kinds, marker=markers, loss=indices)
    def save_from_fresh_view(self, student_id, question, kind, marker, loss):
        self.load_page(student_id, question)
        self.save_from_any_view(0, kind, marker, loss)

    @rule(index=indices, kind=kinds, marker=markers, loss=indices)
    def save_from_any_view(self, index, kind, marker, loss):
        view = select_item(self.views, index)
        context = {"seen": view.seen_ids[kind], "basis": view.basis}
        with self.open_for_marker(marker) as store:
            if kind == POINTS:
                value = view.model_basis.max_points - loss % 3  # so that markers often agree
                stored = store.set_points(view.file.id, view.question, value, **context)
            else:
                value = self.create_value(COMMENT)
                stored = store.set_comment(view.file.id, view.question, value, **context)
        assert stored.marker == marker
        assert stored.created_at
        decision = ModelDecision(view.file, view.question, kind, value, view.model_basis)
        self.model.add_decision(decision, view.model_seen[kind])

    @rule(index=indices, kind=kinds, is_reloaded=st.booleans())
    def clear_from_view(self, index, kind, is_reloaded):
        view = select_item(self.views, index)
        if is_reloaded:
            self.load_page(view.file.student_id, view.question)
            view = self.views[-1]
        with self.open_for_marker() as store:
            store.clear_decisions(view.seen_ids[kind])
        self.model.clear_decisions(view.model_seen[kind])

    def list_expected_held(self):
        files = map(self.model.get_active_file, SECTIONS_BY_STUDENT)
        return [
            decision
            for file, question in itertools.product(files, QUESTIONS)
            for decision in self.model.resolve_points(file, question)[1]
        ]

    @precondition(lambda self: self.model.files and self.list_expected_held())
    @rule(index=indices, is_confirmed=st.booleans())
    def resolve_held_points(self, index, is_confirmed):
        expected_held = self.list_expected_held()
        chosen = select_item(expected_held, index)
        identity = (chosen.file.id, chosen.question, chosen.value)
        file = self.model.get_active_file(chosen.file.student_id)
        with self.open_for_marker() as store:
            decision_ids = [
                decision.id
                for decision, _, _ in store.get_entry(file.id).held_decisions
                if (decision.submission_id, decision.question, decision.points) == identity
            ]
            if not is_confirmed:
                store.discard_decisions(file.id, decision_ids)
                equal_decisions = [
                    other
                    for other in expected_held
                    if (other.file.id, other.question, other.value) == identity
                ]
                self.model.discard_decisions(file, equal_decisions)
            elif chosen.value > self.model.max_points[chosen.question]:
                with pytest.raises(UserError, match="must be a number from 0"):
                    store.confirm_decision(file.id, decision_ids[0])
            else:
                store.confirm_decision(file.id, decision_ids[0])
                self.model.confirm_points(file, chosen)

    # Spreadsheets

    @rule(usage=usages, student_id=student_ids)
    def copy_sheet(self, usage, student_id):
        name = f"marker-{next(self.serial_numbers)}"
        path = self.directory / f"{name}.csv"
        if usage == "section":
            section = SECTIONS_BY_STUDENT[student_id]
            write_marker_sheet(self.grades_directory, path, marker=name, section=section)
        else:
            shutil.copy(self.paths.marks_file, path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            rows = [self.create_copied_row(cells) for cells in reader]
        marker = name if usage == "section" else ""
        destination = self.paths.marks_file if usage == "put back" else path
        self.copies.append(SheetCopy(destination, reader.fieldnames, rows, marker))

    def create_copied_row(self, cells):
        file = self.model.files[cells["work"]]
        question = cells["question"]
        if question not in QUESTIONS:
            return CopiedRow(cells)
        values = {POINTS: float(cells["mark"] or "nan"), COMMENT: cells["reason"]}
        shown = {
            kind: [
                decision
                for decision in self.model.list_current(question, kind)
                if decision.file is file and decision.value == value
            ]
            for kind, value in values.items()
        }
        return CopiedRow(cells, file, self.model.get_basis(file, question), shown)

    def set_cell(self, row, kind, value):
        row.cells[COLUMNS_BY_KIND[kind]] = str(value)
        row.pending_edits[kind] = value

    @rule(
        copy_index=indices,
        row_index=indices,
        kind=kinds,
        edit=st.sampled_from(["value", "value", "clear", "empty"]),
        is_imported=st.booleans(),
    )
    def edit_cell(self, copy_index, row_index, kind, edit, is_imported):
        copy = select_item(self.copies, copy_index)
        rows = [row for row in copy.rows if row.file]
        if not rows:
            return
        row = select_item(rows, row_index)
        if edit == "value":
            self.set_cell(row, kind, self.create_value(kind, row.basis.max_points))
        elif edit == "empty":
            row.cells[COLUMNS_BY_KIND[kind]] = ""
            row.pending_edits.pop(kind, None)
        elif kind not in row.imported:
            self.set_cell(row, kind, "clear")
        is_override = row.cells["question"] == CODE_QUESTION and POINTS in row.pending_edits
        if is_override and not row.cells["reason"]:
            self.set_cell(row, COMMENT, self.create_value(COMMENT))
        if is_imported:
            self.import_copy(copy_index)

    @rule(copy_index=indices, student_id=student_ids)
    def type_override_row(self, copy_index, student_id):
        copy = select_item(self.copies, copy_index)
        if student_id not in copy.typed_student_ids:
            copy.typed_student_ids.add(student_id)
            row = CopiedRow({"student": student_id, "question": CODE_QUESTION})
            for kind in COLUMNS_BY_KIND:
                self.set_cell(row, kind, self.create_value(kind))
            copy.rows.append(row)

    @rule(copy_index=indices, row_index=indices)
    def delete_row(self, copy_index, row_index):
        copy = select_item(self.copies, copy_index)
        if copy.rows:
            copy.rows.remove(select_item(copy.rows, row_index))
        self.import_copy(copy_index)

    def import_content(self, copy, content):
        copy.path.write_bytes(content)
        if copy.path != self.paths.marks_file:
            import_sheet_files(self.grades_directory, [copy.path], replace=bool(copy.marker))
            return
        try:
            import_sheet_files(self.grades_directory, [])  # any command imports marks.csv
        except UserError:
            copy.path.unlink()  # the next command regenerates it
            import_sheet_files(self.grades_directory, [])
            raise

    def is_answer_identified(self, copy, rows, file):
        """Return whether a row that was typed among `rows` can only be about `file`'s code."""
        codes = {
            other.answers[CODE_QUESTION]
            for other in self.model.files.values()
            if other.student_id == file.student_id
        }
        is_listed = any(row.cells.get("work") == file.id for row in rows)
        return len(codes) == 1 or is_listed or copy.path == self.paths.marks_file

    def apply_edits_to_model(self, copy, rows):
        for row in rows:
            question = row.cells["question"]
            file = row.file or self.model.get_active_file(row.cells["student"])
            for kind, value in row.pending_edits.items():
                seen = list(row.shown.get(kind, []))
                imported = row.imported.setdefault(kind, [])
                origin = (copy.marker, row.cells[copy.header[-1]]) if row.file else None
                if copy.marker:
                    seen += imported
                if value == "clear":
                    self.model.clear_decisions(seen)
                    if kind == POINTS and not copy.marker:
                        self.model.cleared_origins.add(origin)
                else:
                    basis = row.basis or self.model.get_basis(file, question)
                    if not row.file and not self.is_answer_identified(copy, rows, file):
                        basis = basis._replace(answer="unknown")
                    imported.append(
                        ModelDecision(file, question, kind, value, basis, origin=origin)
                    )
                    self.model.add_decision(imported[-1], seen)
            row.pending_edits.clear()

    @rule(copy_index=indices)
    def import_copy(self, copy_index):
        copy = select_item(self.copies, copy_index)
        self.import_content(copy, b"".join(copy.format_lines()))
        self.apply_edits_to_model(copy, copy.rows)

    @rule(
        copy_index=indices,
        row_index=indices,
        is_at_separator=st.booleans(),
        byte_index=st.integers(0, 250),
    )
    def import_truncated_copy(self, copy_index, row_index, is_at_separator, byte_index):
        copy = select_item(self.copies, copy_index)
        line_index = select_item(range(len(copy.rows) + 1), row_index)  # 0 is the header
        if line_index and (row := copy.rows[line_index - 1]).file:
            for kind in COLUMNS_BY_KIND:
                self.set_cell(row, kind, self.create_value(kind))
        last_line = copy.format_lines()[line_index].rstrip()
        lengths = range(len(last_line) + 1)
        if is_at_separator:
            lengths = [end for match in re.finditer(b",", last_line) for end in match.span()]
        self.import_prefix(copy, line_index, select_item(lengths, byte_index))

    def import_prefix(self, copy, line_index, length):
        """Import the lines before `line_index`, and the first `length` bytes of that line."""
        lines = copy.format_lines()
        last_line = lines[line_index].rstrip()
        try:
            self.import_content(copy, b"".join(lines[:line_index]) + last_line[:length])
        except UserError:
            assert line_index == 0  # only a file without a complete header is refused
            return
        rows = copy.rows[:line_index]
        if rows and length < len(last_line):
            # A typed row ends with empty cells, so it may be imported without them.
            comment = rows[-1].cells["reason"].encode()
            if rows[-1].file or comment not in self.read_log():
                rows.pop()
        self.apply_edits_to_model(copy, rows)

    @rule(copy_index=indices, row_index=indices)
    def import_row_with_other_student(self, copy_index, row_index):
        copy = select_item(self.copies, copy_index)
        rows = [row for row in copy.rows if row.file]
        if not rows:
            return
        cells = select_item(rows, row_index).cells
        [other_id] = SECTIONS_BY_STUDENT.keys() - {cells["student"]}
        mismatched_row = CopiedRow(cells | {"student": other_id, "mark": "0", "reason": "Copied."})
        lines = replace(copy, rows=[*copy.rows, mismatched_row]).format_lines()
        with pytest.raises(UserError, match=f"does not belong to student='{other_id}'"):
            self.import_content(copy, b"".join(lines))
        assert self.read_log() == self.previous_log

    # Invariants

    def read_log(self):
        return self.paths.log_file.read_bytes() if self.paths.log_file.exists() else b""

    @invariant()
    def check_log_only_grows(self):
        log = self.read_log()
        assert log.startswith(self.previous_log)
        self.previous_log = log

    @invariant()
    def check_current_and_held_decisions(self):
        with open_store(self.grades_directory) as store:
            entries = store.entries
        actual = {
            (decision.submission_id, decision.question, decision.text or decision.points)
            for decision in store.decisions
            if decision.question in QUESTIONS
        }
        assert actual == {
            (decision.file.id, decision.question, decision.value)
            for decision in self.model.decisions
            if not decision.is_removed
        }
        actual_held = {
            (decision.submission_id, decision.question, decision.points)
            for entry in entries
            for decision, _, _ in entry.held_decisions
        }
        assert actual_held == {
            (decision.file.id, decision.question, decision.value)
            for decision in self.list_expected_held()
        }

    @invariant()
    def check_feedback_comments(self):
        for student_id in SECTIONS_BY_STUDENT:
            [path] = self.grades_directory.glob(f"feedback/{student_id}-*.html")
            actual = set(COMMENT_PATTERN.findall(path.read_text(encoding="utf-8")))
            assert actual == set(self.model.list_feedback_comments(student_id))

    @invariant()
    def check_final_scores(self):
        totals = {
            student_id: self.model.compute_total(student_id) for student_id in SECTIONS_BY_STUDENT
        }
        expected = {student_id: total for student_id, total in totals.items() if total is not None}
        gradebook = read_csv_rows(self.grades_directory / "gradebook.csv")
        graded_rows = [row for row in gradebook if row["status"] == "graded"]
        assert {row["student"]: float(row["score"]) for row in graded_rows} == expected
        lms_rows = read_csv_rows(self.grades_directory / "lms_import.csv")
        assert {row["student_id"]: float(row[get_metadata().title]) for row in lms_rows} == expected
        for row, question in itertools.product(graded_rows, QUESTIONS):
            assert float(row[question]) <= self.model.max_points[question]


@pytest.fixture
def machine():
    machine = GradingMachine()
    yield machine
    machine.teardown()


def test_marks_for_one_answer_in_two_files_conflict(machine):
    machine.start_marking("First reply.", "section", is_resubmitted=False)
    machine.clear_from_view(index=2, kind=POINTS, is_reloaded=True)  # leaves the reply unmarked
    machine.load_page("s1", WRITTEN_QUESTION)
    machine.resubmit_file("s1", "second code", "First reply.")
    machine.save_from_fresh_view("s1", WRITTEN_QUESTION, POINTS, "lee", loss=1)
    machine.save_from_any_view(index=1, kind=POINTS, marker="max", loss=2)
    held = [item for item in machine.list_expected_held() if item.question == WRITTEN_QUESTION]
    assert [decision.value for decision in held] == [2, 1]
    machine.check_current_and_held_decisions()


@pytest.mark.parametrize("usage", ["section", "renamed"])
def test_generated_row_cut_at_any_separator_is_not_imported(machine, usage):
    machine.start_marking("First reply.", usage, is_resubmitted=True)
    [copy] = machine.copies
    for kind in COLUMNS_BY_KIND:
        machine.set_cell(copy.rows[0], kind, machine.create_value(kind))
    log = machine.read_log()
    for match in re.finditer(b",", copy.format_lines()[1]):
        for length in match.span():
            machine.import_prefix(copy, 1, length)
            assert machine.read_log() == log


def test_row_about_unknown_answer_is_held_beside_the_earlier_override(machine):
    machine.start_marking("First reply.", "section", is_resubmitted=True)
    machine.type_override_row(copy_index=0, student_id="s1")
    machine.import_copy(copy_index=0)
    machine.check_current_and_held_decisions()


def test_grades_match_model_after_any_sequence_of_events():
    machine_settings = settings(
        max_examples=EXAMPLE_COUNT,
        stateful_step_count=STEP_COUNT,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(GradingMachine, settings=machine_settings)
