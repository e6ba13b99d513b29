"""The interfaces that `workbook` uses: JSON conversion, cells, output status and the observer."""

import json
from unittest.mock import Mock

import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

from helpers import checking
from helpers.checking import Feedback, FeedbackStatus, Lab, results
from helpers.checking.public_checks import parse_public_checks, serialize_public_checks
from helpers.checking.serialization import serialize_value
from helpers.homework import Homework, build_public_checks
from helpers.locations import NOTEBOOKS

TEMPLATE_CHECKS_PATH = NOTEBOOKS / "homework" / "template" / "my_homework.py"


@pytest.mark.parametrize(
    "result",
    [
        results.ReturnedValue(serialize_value([{"a": 10**400}, pd.Series([1.5]), len, None])),
        results.ReturnedValue("text", observe_failed=True),
        results.BlankAnswer(),
        results.UndefinedAnswer(),
        results.NotCallable(),
        results.SignatureMismatch(),
        results.BlankDependency("vote"),
        results.ForbiddenCall("SciPy"),
        results.StepLimitExceeded(100),
        results.RaisedException("KeyError", "'a'", "return counts['a']"),
        *(results.ExecutionFailure(reason, "message") for reason in results.FailureReason),
    ],
)
def test_result_survives_json_round_trip(result):
    text = json.dumps(checking.serialize_result(result))
    assert checking.parse_result(json.loads(text)) == result


@pytest.mark.parametrize(
    "data",
    [
        None,
        {},
        {"step_limit": "many"},
        {"error": "KeyError"},
        {"failed": "unknown", "message": "", "exception_type": ""},
        {"value": 10**400},
        {"value": {"any_of": [1, 2]}},
        {"value": {"keys": ["a"], "values": [], "in_order": False}},
        {"value": json.loads("[" * 50 + "]" * 50)},
    ],
)
def test_malformed_result_is_rejected(data):
    with pytest.raises(ValueError, match="is not a"):
        checking.parse_result(data)


def test_public_checks_survive_json_round_trip():
    text = serialize_public_checks(build_public_checks(TEMPLATE_CHECKS_PATH))
    assert serialize_public_checks(parse_public_checks(text)) == text


def test_malformed_public_checks_are_rejected():
    with pytest.raises(ValueError, match="question={'name': 'x'}"):
        parse_public_checks('{"homework": "quiz", "parameters": {}, "keys": [{"name": "x"}]}')


def test_task_survives_json_round_trip_and_has_no_expected_values():
    for spec in build_public_checks(TEMPLATE_CHECKS_PATH).specs:
        data = json.loads(json.dumps(checking.serialize_task(spec.task)))
        assert set(data) <= {"name", "cases", "may_use"}
        assert checking.parse_task(data) == spec.task


@pytest.mark.parametrize(("is_solution", "expected"), [(True, "vote"), (False, None)])
def test_only_solution_cell_has_exercise_name(is_solution, expected):
    cell = {"metadata": {"nbgrader": {"solution": is_solution, "grade_id": "vote"}}}
    assert checking.get_exercise_name(cell) == expected


@pytest.mark.parametrize("status", FeedbackStatus)
def test_status_is_read_from_output_metadata(status):
    data, metadata = DisplayFormatter().format(Feedback(status, "message"))
    assert set(data) == {"text/plain", "text/html"}
    assert checking.get_output_feedback_status({"data": data, "metadata": metadata}) is status


@pytest.fixture
def observer():
    mock = Mock(spec=checking.CheckObserver)
    checking.set_check_observer(mock)
    yield mock
    checking.set_check_observer(None)


def test_observer_receives_homework_and_its_checks(observer, capsys):
    homework = Homework(str(TEMPLATE_CHECKS_PATH), "ada")
    homework.check("first")
    homework.require("second")
    homework.progress()
    observer.on_homework_created.assert_called_once_with(homework)
    calls = observer.on_check_requested.call_args_list
    assert [call.args for call in calls] == [("first",), ("second",)]
    assert capsys.readouterr().out == ""


def test_observed_lab_reads_no_file_and_displays_nothing(observer, capsys):
    lab = Lab("no_such_lesson")
    for command in (lab.check, lab.hint, lab.solution, lab.try_out, lab.answer):
        command("vote")
    for command in (lab.progress, lab.practice, lab.working):
        command()
    observer.on_check_requested.assert_called_once_with("vote")
    assert capsys.readouterr().out == ""
