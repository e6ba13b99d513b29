"""pyproject.toml, the lock and the imports agree."""

import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
DECLARED = [Requirement(text) for text in PROJECT["dependencies"]]
LOCK_LINES = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
PINS = [Requirement(line) for line in LOCK_LINES if not line.startswith(("#", "-e ."))]
USED_WITHOUT_IMPORT = {"ipykernel", "jupyterlab-deck", "openpyxl"}


def find_imported_third_party_distributions():
    module_names = set()
    for path in [*ROOT.glob("helpers/**/*.py"), *ROOT.glob("workbook/**/*.py")]:
        if path.name == "build_hook.py":  # it runs in the build environment
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                module_names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module_names.add(node.module)
    packages = {name.partition(".")[0] for name in module_names}
    third_party = packages - sys.stdlib_module_names - {"helpers", "workbook"}
    distributions = metadata.packages_distributions()
    return {canonicalize_name(distributions[package][0]) for package in third_party}


def test_declared_dependencies_are_the_imported_ones():
    declared_names = {canonicalize_name(requirement.name) for requirement in DECLARED}
    assert declared_names == find_imported_third_party_distributions() | USED_WITHOUT_IMPORT


def test_lock_holds_only_exact_pins():
    assert [pin for pin in PINS if not re.fullmatch(r"==[\w.]+", str(pin.specifier))] == []


def test_lock_satisfies_pyproject():
    for requirement in DECLARED:
        name = canonicalize_name(requirement.name)
        versions = [str(pin.specifier).removeprefix("==") for pin in PINS if pin.name == name]
        assert versions, f"{name} is not pinned: run .ci/lock"
        assert all(version in requirement.specifier for version in versions), requirement


def test_python_version_file_matches_pyproject():
    assert PROJECT["requires-python"] == ">=" + (ROOT / ".python-version").read_text().strip()


def test_editable_install_holds_no_copy_of_the_solutions():
    files = metadata.files(PROJECT["name"])
    assert [file for file in files if "notebooks" in file.parts] == []
