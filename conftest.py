"""Test options, xdist scheduling, and checks that nbval compares the output of every cell."""

import os
import re

import pytest

# xdist already runs one process per core, so BLAS and OpenMP threads would oversubscribe them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Kernels and commands that tests start fail on our own deprecated calls too.
os.environ["PYTHONWARNINGS"] = r"error::DeprecationWarning:/(helpers|workbook)(\..*)?/"

# These cells print random problems. nbval still executes them, and tests/lessons checks the text.
RANDOM_OUTPUT_CELLS = ("lab.practice()", "lab.answer(...)")

# Doctests are collected by importing each module. These two run only in processes of their own.
collect_ignore = ["workbook/build_hook.py", "workbook/grading/sandbox/runner.py"]

# These start first, so that no worker runs a slow scope alone at the end.
SLOW_PATHS = ("tests/browser/", "tests/workbook/", "tests/helpers/project/test_structure.py")
# A notebook's number in a test's file name or parameter ID.
NOTEBOOK_NUMBER_PATTERN = re.compile(
    r"tests/(?:helpers/checking|helpers/plots|lessons)/"
    r"(?:test_claims_|[^\[]*\[(?:homework[/_])?(?=\d\d_))(\d\d)"
)


def get_scope(node_id):
    """Return the xdist scope of a test. Tests that share cached results run on one worker."""
    if match := NOTEBOOK_NUMBER_PATTERN.match(node_id):
        return f"lesson {match[1]}"
    if node_id.startswith("tests/lessons/problems/"):
        return "tests/lessons/problems"
    return node_id.partition("[")[0].rsplit("::", 1)[0]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    if config.getoption("dist") != "loadscope":
        return None
    from xdist.scheduler import LoadScopeScheduling

    class LessonScheduling(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return get_scope(nodeid)

    config.option.loadscopereorder = False  # xdist's default order is by test count
    return LessonScheduling(config, log)


def pytest_configure():
    """Make a seeded property test draw the same examples, whichever tests ran before it.

    Hypothesis otherwise mixes in constants from the modules that happen to be imported, and has
    no setting for that.
    """
    from hypothesis.internal.conjecture import providers

    no_constants = providers._local_constants
    providers._get_local_constants = lambda: no_constants


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_PATHS))


def pytest_addoption(parser):
    parser.addoption(
        "--all-mutants",
        action="store_true",
        help="test every one-token mutant of every answer instead of a fixed sample",
    )
    parser.addoption(
        "--all-slides",
        action="store_true",
        help="test the layout of every lesson's slides instead of one lesson's",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    cell = getattr(item, "cell", None)
    if cell is None:
        return
    if cell.execution_count is None:
        pytest.fail("This cell was never executed. Run `workbook refresh`.", pytrace=False)
    if item.options["skip"] or not (item.options["check"] or cell.source in RANDOM_OUTPUT_CELLS):
        pytest.fail("Every cell is compared: remove this cell's nbval marker.", pytrace=False)
