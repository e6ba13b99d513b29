"""An update never changes what a notebook's answers earn, whatever happened to it before.

The oracle executes each notebook as the grader does. Set UPDATE_EXAMPLES for a longer search.
"""

import ast
import contextlib
import copy
import json
import os
import re
import sys
from collections import Counter
from types import SimpleNamespace

import nbformat
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from nbformat import NotebookNode

from helpers.checking import ANSWER_PLACEHOLDER, get_exercise_name
from helpers.homework import pick_student_parameters
from workbook.answers import AnswerFinder, convert_to_submitted_cell, normalize_newlines
from workbook.editions.merging.base import MergeBase, get_stamped_base
from workbook.editions.merging.merge import merge_notebooks
from workbook.editions.merging.update_notes import is_update_note
from workbook.editions.metadata import stamp_version

CODE_QUESTIONS = ["first", "second", "third"]
CHECKS = {"homework": "hw", "parameters": {"k": list(range(50))}, "variants": [], "keys": []}
LEARNER_TOKEN = re.compile(r"\b7\d{3}\b")  # each edit contains a new number of this form
indices = st.integers(0, 30)
code_questions = st.sampled_from(CODE_QUESTIONS)


def make_cell(cell_type, source, cell_id, *, is_answer=False):
    cell = {"cell_type": cell_type, "source": source, "id": cell_id, "metadata": {}}
    if cell_type == "code":
        cell |= {"outputs": [], "execution_count": None}
    if is_answer:
        cell["metadata"] = {"nbgrader": {"solution": True, "grade_id": cell_id}}
    return nbformat.from_dict(cell)


def format_setup(checks):
    checks_json = json.dumps(checks, separators=(",", ":"))
    return f"homework = Homework(r'''{checks_json}''', student_id)\nmine = homework.mine"


def make_course():
    cells = [
        make_cell("markdown", "# A homework", "title"),
        make_cell("code", 'student_id = ""', "student"),
        make_cell("code", format_setup(CHECKS), "setup"),
        make_cell("code", "data = 10", "data"),
    ]
    for name in CODE_QUESTIONS:
        blank = f"def {name}():\n    return ..." if name == "first" else f"{name} = ..."
        cells.append(make_cell("markdown", f"**Question.** Compute {name}.", f"{name}-prompt"))
        cells.append(make_cell("code", blank, name, is_answer=True))
        cells.append(make_cell("code", f'homework.check("{name}")', f"{name}-check"))
    cells += [
        make_cell("markdown", "**Question.** Explain in your own words.", "reply-prompt"),
        make_cell("markdown", ANSWER_PLACEHOLDER, "reply", is_answer=True),
        make_cell("markdown", "## Before you hand in", "closing"),
        make_cell("code", "homework.progress()", "progress"),
    ]
    notebook = NotebookNode(cells=cells, metadata=NotebookNode(), nbformat=4, nbformat_minor=5)
    stamp_version(notebook)
    return notebook


def simulate_grader(notebook, handout, course):
    """Return the ID, the parameters, each answer's values, and the written answer's tokens.

    `notebook` is a copy of `handout`. The grader first runs the provided cells of `course`.
    """
    cells = [cell for cell in map(convert_to_submitted_cell, notebook.cells) if cell]
    finder = AnswerFinder(cells, handout.cells, [*CODE_QUESTIONS, "reply"])
    student_id = finder.extract_student_id()
    values_at_check = {}

    def evaluate_answer(name):
        with contextlib.suppress(Exception):
            value = namespace[name]
            value = value() if callable(value) else value
            return None if value is ... else value

    def check(name):
        if (value := evaluate_answer(name)) is not None:
            values_at_check[name] = value

    def create_homework(checks_json, student_id):
        checks = json.loads(checks_json)
        mine = pick_student_parameters("hw", checks["parameters"], student_id, checks["variants"])
        return SimpleNamespace(mine=mine, check=check, progress=lambda: None)

    def execute_source(source):
        for statement in ast.parse(source).body:
            with contextlib.suppress(Exception):
                exec(compile(ast.Module([statement], []), "cell", "exec"), namespace)

    namespace = {"Homework": create_homework}
    for cell in course.cells:
        if cell.cell_type == "code" and not get_exercise_name(cell):
            namespace["student_id"] = student_id
            execute_source(cell.source)
    for cell in finder.code_cells:
        execute_source(cell.source)
        if cell.question in CODE_QUESTIONS:
            check(cell.question)
    values = {
        name: {values_at_check.get(name), evaluate_answer(name)} - {None} for name in CODE_QUESTIONS
    }
    written_tokens = set(LEARNER_TOKEN.findall(finder.extract_written_answer("reply")))
    return student_id, vars(namespace["mine"]), values, written_tokens


def list_sources(notebook):
    sources = [normalize_newlines(cell.source) for cell in notebook.cells]
    return [source for source in sources if not is_update_note(source)]


def list_learner_sources(notebook):
    sources = list_sources(notebook)
    return [re.sub(r"'''.*'''", "", source) for source in sources if LEARNER_TOKEN.search(source)]


class UpdateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.course = make_course()
        self.received_course = copy.deepcopy(self.course)
        self.notebook = copy.deepcopy(self.course)
        self.stamp_copy = get_stamped_base(self.course)
        self.edit_count = 0
        self.has_course_moves = False

    def create_token(self):
        self.edit_count += 1
        return 7000 + self.edit_count

    def get_cell(self, index):
        return self.notebook.cells[index % len(self.notebook.cells)]

    def insert_cell(self, index, cell):
        cell["id"] = f"added-{self.create_token()}"
        self.notebook.cells.insert(index % (len(self.notebook.cells) + 1), cell)

    def format_answer(self, name, operand="data"):
        expression = f"{operand} + {self.create_token()}"
        return (
            f"def first():\n    return {expression}"
            if name == "first"
            else f"{name} = {expression}"
        )

    @initialize(names=st.sets(st.sampled_from([*CODE_QUESTIONS, "reply", "student"]), min_size=2))
    def answer_questions(self, names):
        for cell in self.notebook.cells:
            if cell.id not in names:
                continue
            if cell.id == "student":
                cell.source = f'student_id = "{self.create_token()}"'
            elif cell.id == "reply":
                cell.source = f"My reply is {self.create_token()}."
            else:
                cell.source = self.format_answer(cell.id)

    @rule(index=indices, name=code_questions, operand=st.sampled_from(["data", "helper"]))
    def answer_in_new_cell(self, index, name, operand):
        self.insert_cell(index, make_cell("code", self.format_answer(name, operand), ""))

    @rule(
        index=indices,
        template=st.sampled_from(
            [
                "helper = {}",
                "data = {}",
                'student_id = "{}"',
                "(second, third) = {}, 1",
                "second = third = {}",
                "homework.progress()",
            ]
        ),
    )
    def add_code_cell(self, index, template):
        self.insert_cell(index, make_cell("code", template.format(self.create_token()), ""))

    @rule(index=indices)
    def add_text_cell(self, index):
        self.insert_cell(index, make_cell("markdown", f"I think {self.create_token()}.", ""))

    @rule(index=indices)
    def edit_cell(self, index):
        self.get_cell(index).source += f"\n# {self.create_token()}"

    @rule(index=indices)
    def delete_cell(self, index):
        if len(self.notebook.cells) > 1:
            del self.notebook.cells[index % len(self.notebook.cells)]

    @rule(index=indices, destination=indices)
    def move_cell(self, index, destination):
        cell = self.notebook.cells.pop(index % len(self.notebook.cells))
        self.notebook.cells.insert(destination % (len(self.notebook.cells) + 1), cell)

    @rule(index=indices, destination=indices, keeps_metadata=st.booleans(), is_cut=st.booleans())
    def paste_cell(self, index, destination, keeps_metadata, is_cut):
        cell = copy.deepcopy(self.get_cell(index))
        if not keeps_metadata:
            cell.metadata = {}
        if is_cut:
            self.delete_cell(index)
        self.insert_cell(destination, cell)

    @rule(parts=st.sets(st.sampled_from(["ids", "metadata", "stamp", "stamp copy"]), min_size=1))
    def save_in_lossy_editor(self, parts):
        for cell in self.notebook.cells:
            if "ids" in parts:
                cell.pop("id", None)
            if "metadata" in parts:
                cell.metadata = {}
        if "stamp" in parts:
            self.notebook.metadata = {}
        if "stamp copy" in parts:
            self.stamp_copy = None

    @rule(index=indices)
    def change_course_cell(self, index):
        cell = self.course.cells[index % len(self.course.cells)]
        if cell.id != "reply":
            cell.source += f"\n# revision_{self.create_token()}"

    @rule(index=indices, source=st.sampled_from(["New text {}.", "helper = 0  # {}", "pass  # {}"]))
    def add_course_cell(self, index, source):
        cell_id = f"new_{self.create_token()}"
        cell_type = "markdown" if source.startswith("New") else "code"
        cell = make_cell(cell_type, source.format(cell_id), cell_id)
        self.course.cells.insert(4 + index % (len(self.course.cells) - 3), cell)

    @rule(index=indices)
    def remove_course_cell(self, index):
        cell = self.course.cells[index % len(self.course.cells)]
        if cell.id.startswith(("new_", "title", "progress")) and "helper" not in cell.source:
            self.course.cells.remove(cell)

    @rule()
    def save_with_crlf(self):
        for cell in self.notebook.cells:
            cell.source = normalize_newlines(cell.source).replace("\n", "\r\n")

    @rule()
    def add_course_definition(self):
        [cell] = [cell for cell in self.course.cells if cell.id == "data"]
        cell.source += f"\nconstant_{self.create_token()} = 1"

    @rule(name=code_questions)
    def move_course_question(self, name):
        moved_cells = [cell for cell in self.course.cells if cell.id.startswith(name)]
        cells = [cell for cell in self.course.cells if cell not in moved_cells]
        self.course.cells = [*cells[:4], *moved_cells, *cells[4:]]
        self.has_course_moves = True

    @rule()
    def add_variants(self):
        [cell] = [cell for cell in self.course.cells if cell.id == "setup"]
        cell.source = format_setup(CHECKS | {"variants": [1, 2, 3]})

    @rule()
    def update(self):
        stamp_version(self.course)
        before = self.notebook
        base = get_stamped_base(before) or self.stamp_copy or MergeBase({})
        after, _ = merge_notebooks(before, self.course, base)
        nbformat.validate(after)
        assert len({cell.id for cell in after.cells}) == len(after.cells)
        assert sorted(list_learner_sources(after)) == sorted(list_learner_sources(before))
        if not self.has_course_moves:
            assert list_learner_sources(after) == list_learner_sources(before)
        self.assert_no_doubled_cell(before, after)
        self.assert_same_grade(before, after, base)
        repeated, _ = merge_notebooks(after, self.course, get_stamped_base(after))
        assert list_sources(repeated) == list_sources(after)
        self.notebook = after
        self.received_course = copy.deepcopy(self.course)
        self.stamp_copy = get_stamped_base(self.course)

    def assert_no_doubled_cell(self, before, after):
        """A source that is present gains no copy, except by the update of an older version."""
        old_counts = Counter(source.partition("\n")[0][:40] for source in list_sources(before))
        new_counts = Counter(source.partition("\n")[0][:40] for source in list_sources(after))
        for first_line, new_count in new_counts.items():
            assert new_count <= max(old_counts[first_line], 1), first_line

    def assert_same_grade(self, before, after, base):
        if not list_learner_sources(before):
            return  # a notebook without work takes the course's new parameters
        *expected, old_tokens = simulate_grader(before, self.received_course, self.course)
        *actual, actual_tokens = simulate_grader(after, self.course, self.course)
        assert actual == expected
        # The course's own text delimits a written answer, so a course change can move its bounds
        # with or without an update. If it does not, these assertions amount to equality.
        *_, new_tokens = simulate_grader(before, self.course, self.course)
        assert actual_tokens >= old_tokens & new_tokens
        if base.version:  # without a base, outdated course text cannot be told from an edit
            assert actual_tokens <= old_tokens | new_tokens

    def teardown(self):
        if sys.exception() is None:
            self.update()


TestUpdateMachine = UpdateMachine.TestCase
TestUpdateMachine.settings = settings(
    max_examples=int(os.environ.get("UPDATE_EXAMPLES", "100")),
    stateful_step_count=15,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
