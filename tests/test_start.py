"""start.py's decisions, with the slow installation commands replaced by a record of them."""

import importlib.util
import shutil
import sys
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


class FakeCommands:
    """Replaces `subprocess.call`, and records each command by its kind."""

    def __init__(self, python):
        self.python = python
        self.calls = []
        self.failing_kind = None
        self.venv_arguments = []

    def __call__(self, command, **options):
        kind = {"-m": "download", "-c": "version", "venv": "venv", "pip": "install"}[command[1]]
        self.calls.append(kind)
        if kind == self.failing_kind:
            return 1
        if kind == "venv":
            self.venv_arguments = command
            assert "--clear" in command
            shutil.rmtree(self.python.parents[1], ignore_errors=True)
            self.python.parent.mkdir(parents=True)
            self.python.touch()
        return 0


@pytest.fixture
def start_module(tmp_path):
    shutil.copy(ROOT / "start.py", tmp_path)
    (tmp_path / "requirements.txt").write_text("numpy\n")
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def fake_commands(start_module, monkeypatch):
    fake_commands = FakeCommands(start_module.PYTHON)
    monkeypatch.setattr(start_module.subprocess, "call", fake_commands)
    return fake_commands


def test_installs_once_and_again_when_requirements_change(start_module, fake_commands):
    start_module.ensure_installed()
    start_module.ensure_installed()
    assert fake_commands.calls == ["download", "venv", "install"]
    (start_module.VENV / "added-package").touch()
    (start_module.ROOT / "requirements.txt").write_text("numpy\nscipy\n")
    start_module.ensure_installed()
    assert fake_commands.calls.count("install") == 2
    assert (start_module.VENV / "added-package").exists()


def test_recreates_venv_after_failed_install(start_module, fake_commands):
    fake_commands.failing_kind = "install"
    with pytest.raises(SystemExit, match="install failed"):
        start_module.ensure_installed()
    (start_module.VENV / "half-written").touch()
    fake_commands.failing_kind = None
    start_module.ensure_installed()
    assert start_module.is_installed()
    assert not (start_module.VENV / "half-written").exists()


def test_recreates_venv_that_has_an_older_python(start_module, fake_commands):
    start_module.ensure_installed()
    (start_module.ROOT / "requirements.txt").write_text("numpy\nscipy\n")
    fake_commands.failing_kind = "version"
    start_module.ensure_installed()
    assert fake_commands.calls.count("venv") == 2


def test_older_python_asks_uv_for_the_required_version(start_module, fake_commands, monkeypatch):
    monkeypatch.setattr(start_module, "REQUIRED_VERSION", (3, 99))
    start_module.ensure_installed()
    assert "3.15" in fake_commands.venv_arguments
    assert sys.executable not in fake_commands.venv_arguments


def test_unavailable_python_is_explained(start_module, fake_commands, monkeypatch):
    monkeypatch.setattr(start_module, "REQUIRED_VERSION", (3, 99))
    fake_commands.failing_kind = "venv"
    with pytest.raises(SystemExit, match="needs Python 3.15"):
        start_module.ensure_installed()


def test_second_start_waits_for_the_first_install(start_module, fake_commands, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(start_module.time, "sleep", lambda seconds: is_waiting.set())
    second_start = threading.Thread(target=start_module.ensure_installed)
    with start_module.hold_install_lock():
        second_start.start()
        assert is_waiting.wait(60)
        start_module.install_requirements()
    second_start.join()
    assert fake_commands.calls == ["download", "venv", "install"]


def test_unwritable_clone_gives_one_line(start_module, fake_commands):
    start_module.LOCK_FILE.mkdir()  # root ignores permissions, but cannot open a directory either
    with pytest.raises(SystemExit, match=r"^Cannot install the course into .*\.venv: .*$"):
        start_module.main()
    assert fake_commands.calls == []
