"""The sandbox: its portability, its deferred imports and the validation of its reports."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial

import pytest
from classroom import needs_sandbox

from helpers.checking import FailureReason, FunctionTask, ReturnedValue, ValueTask, serialize_task
from workbook.errors import UserError
from workbook.grading.sandbox import bubblewrap
from workbook.grading.sandbox.launcher import Sandbox
from workbook.grading.sandbox.protocol import (
    Checkpoint,
    HomeworkJob,
    JobCell,
    Limits,
    ProtocolError,
    parse_report,
    parse_worker_message,
)

SKLEARN_IMPORTS = "import sys\nimport numpy as np\nfrom sklearn import linear_model, preprocessing"


def install_bwrap_wrapper(directory, monkeypatch, script):
    """Put a `bwrap` first on PATH that runs `script` and then the real one."""
    wrapper_path = directory / "bwrap"
    wrapper_path.write_text(f'#!/bin/sh\n{script}\nexec {shutil.which("bwrap")} "$@"\n')
    wrapper_path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")


def make_job(source, task, provided_sources=()):
    return HomeworkJob(
        [JobCell(source, task.name)], [serialize_task(task)], "", list(provided_sources)
    )


def get_final_results(report, task_name):
    return report.evaluations[Checkpoint.END][task_name].results


def run_after_importing_sklearn(source, task):
    report = Sandbox([], {}).run_job(make_job(source, task, [SKLEARN_IMPORTS]))
    return get_final_results(report, task.name)


@needs_sandbox
def test_temporary_files_are_limited_when_bubblewrap_has_no_size_option(tmp_path, monkeypatch):
    script = 'case "$*" in --help) exit 0;; *--size*) echo "Unknown option" >&2; exit 1;; esac'
    install_bwrap_wrapper(tmp_path, monkeypatch, script)
    sandbox = Sandbox([], {})
    report = sandbox.run_job(make_job("x = 1", ValueTask("x")))
    assert get_final_results(report, "x") == [ReturnedValue(1)]
    sandbox.limits = Limits(max_memory_bytes=10**9, max_restarts=0)
    source = """
import time
for index in range(30):
    open(str(index), "wb").write(bytes(5 * 10**7))
    time.sleep(0.06)
"""
    assert sandbox.run_job(make_job(source, ValueTask("x"))) is None


@needs_sandbox
def test_python_starts_through_symlink_outside_its_prefix(tmp_path, monkeypatch):
    for directory in ("bin", "env/bin"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    (tmp_path / "env/bin/python").symlink_to(tmp_path / "bin/python3")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "env/bin/python"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "env"))
    command = [*Sandbox([], {}).command_prefix, sys.executable, "-c", "import json"]
    assert subprocess.run(command).returncode == 0


@needs_sandbox
def test_apparmor_error_names_the_profile_to_load(tmp_path, monkeypatch):
    script = 'echo "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2; exit 1'
    install_bwrap_wrapper(tmp_path, monkeypatch, script)
    with pytest.raises(UserError, match="bwrap-userns-restrict"):
        Sandbox([], {})


@needs_sandbox
def test_only_the_sandbox_package_of_workbook_is_visible():
    source = """
import os, workbook
root = workbook.__path__[0]
listing = [os.listdir(root), os.listdir(root + "/grading")]
"""
    report = Sandbox([], {}).run_job(make_job(source, ValueTask("listing")))
    assert get_final_results(report, "listing") == [ReturnedValue([["grading"], ["sandbox"]])]


@needs_sandbox
def test_deferred_modules_load_on_first_use():
    source = """
def count_loaded():
    return sum(name in sys.modules for name in ["sci" "py.stats", "sci" "py.optimize", "pytest"])
result = [count_loaded()]
X = preprocessing.QuantileTransformer(output_distribution="normal").fit_transform([[0], [1], [2]])
result += list(linear_model.LogisticRegression().fit(X, [4, 4, 5]).predict(X[::2]))
np.testing.assert_allclose(1, 1)
result.append(count_loaded())
"""
    assert run_after_importing_sklearn(source, ValueTask("result")) == [ReturnedValue([0, 4, 5, 3])]


@needs_sandbox
def test_unused_scipy_import_in_function_is_not_a_library_call():
    source = "def double(x):\n    from scipy import stats\n    return 2 * x"
    task = FunctionTask("double", test_cases=({"x": 2},), may_use=())
    assert run_after_importing_sklearn(source, task) == [ReturnedValue(4)]


def parse_example_report(results, **overrides):
    """Parse a report on one cell and the task `x`, with `overrides` replacing its fields."""
    evaluations = {"end": {"x": {"results": results, "note": ""}}, "check": {}, "retry": {}}
    fields = {"evaluations": evaluations, "cell_errors": [None], "parameters": None} | overrides
    return parse_report(json.dumps(fields).encode(), make_job("x = 1", ValueTask("x")))


def test_report_preserves_infinity():
    report = parse_example_report([{"value": math.inf}])
    assert get_final_results(report, "x") == [ReturnedValue(math.inf)]


@pytest.mark.parametrize("results", [[], [5], [{"value": {"keys": 1}}], [{"step_limit": "x"}]])
def test_malformed_results_fail_only_their_answer(results):
    [result] = get_final_results(parse_example_report(results), "x")
    assert result.reason is FailureReason.CRASH


@pytest.mark.parametrize(
    "overrides",
    [
        {"evaluations": {}},
        {"evaluations": {"end": {}, "check": {}, "retry": {}}},
        {"cell_errors": []},
        {"cell_errors": [{"reason": "unknown", "message": ""}]},
        {"parameters": {"student_id": 1, "values": {}}},
    ],
)
def test_malformed_report_is_rejected(overrides):
    with pytest.raises(ProtocolError):
        parse_example_report([{"value": 1}], **overrides)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"type": "LimitExceeded", "reason": "unknown"}'])
def test_malformed_worker_message_is_rejected(content):
    with pytest.raises(ProtocolError):
        parse_worker_message(content)


@needs_sandbox
def test_cached_report_is_not_used_after_library_is_installed(tmp_path, monkeypatch):
    site_directory = tmp_path / "site"
    site_directory.mkdir()
    monkeypatch.setattr(bubblewrap, "list_user_site_directories", lambda: [str(site_directory)])

    def run_job():
        sandbox = Sandbox([], {})
        sandbox.cache_directory = tmp_path / "runs"
        return sandbox.run_job(make_job("from new_library import x", ValueTask("x")))

    assert run_job().cell_errors[0].exception_type == "ModuleNotFoundError"
    (site_directory / "new_library.py").write_text("x = 1")
    assert get_final_results(run_job(), "x") == [ReturnedValue(1)]


@needs_sandbox
def test_report_with_timeout_is_not_cached(tmp_path):
    sandbox = Sandbox([], {})
    sandbox.cache_directory = tmp_path
    sandbox.set_step_timeout(1)
    source = "import time\n1 / 0\ntime.sleep(600)"  # only a cell's first error is reported
    assert sandbox.run_job(make_job(source, ValueTask("x"))).has_timeout
    assert list(tmp_path.iterdir()) == []


@needs_sandbox
def test_full_temporary_directory_raises_error_that_names_the_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "r+b"))
    with pytest.raises(UserError, match=f"disk .* {re.escape(tempfile.gettempdir())} is full"):
        Sandbox([], {}).run_job(make_job("x = 1", ValueTask("x")))
