"""Start `runner.py` in a new sandbox for each submission, and cache its reports."""

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import msgspec

from helpers.locations import DATA
from workbook.errors import UserError
from workbook.files import write_atomically
from workbook.grading.sandbox import bubblewrap
from workbook.grading.sandbox.bubblewrap import HELPERS_DIRECTORY, SANDBOX_PACKAGE_DIRECTORY
from workbook.grading.sandbox.protocol import (
    DISK_FULL_EXIT_CODE,
    READY_LINE,
    Job,
    Limits,
    ProtocolError,
    Report,
    RunRequest,
    encode_record,
    parse_report,
)

DEFAULT_LIMITS = Limits()
_RUNNER_PATH = SANDBOX_PACKAGE_DIRECTORY / "runner.py"
_STARTUP_TIMEOUT_SECONDS = 120
_MIN_FREE_DISK_BYTES = 10**6
_INTERRUPTED_EXIT_CODES = (-signal.SIGINT, 128 + signal.SIGINT)
_WINDOWS_ENVIRONMENT_VARIABLES = ["SYSTEMROOT", "USERPROFILE"]


class Sandbox:
    """Runs jobs with no network, and read-only access to Python, `helpers` and the data."""

    def __init__(
        self,
        secret_paths: Iterable[Path],
        data_files: Mapping[str, Path],
        *,
        enabled: bool = True,
        trusted: bool = False,
        user: str | None = None,
    ) -> None:
        """Raise UserError if bubblewrap is `enabled` but unavailable, unless the code is `trusted`.

        `secret_paths` are hidden from the code. `data_files` are placed in its working directory,
        each under its key. `user` is the account to run as, for use without bubblewrap.
        """
        self.limits = DEFAULT_LIMITS
        self.cache_directory: Path | None = None  # holds the reports of earlier runs
        self.command_prefix: list[str] = []  # empty without bubblewrap
        self._user = user
        self._data_files = data_files
        self._used_cache_keys: set[str] = set()
        try:
            if not hasattr(os, "fork"):
                raise UserError(bubblewrap.INSTALL_INSTRUCTIONS)
            if enabled:
                self.command_prefix = bubblewrap.build_bubblewrap_command(
                    secret_paths, data_files, self.limits.max_disk_bytes
                )
        except UserError:
            if not trusted:
                raise
        self._environment_digest = _hash_visible_files(data_files.values()) + _hash_libraries()

    def set_step_timeout(self, timeout_seconds: float) -> None:
        self.limits = msgspec.structs.replace(self.limits, step_timeout_seconds=timeout_seconds)

    def run_job(self, job: Job) -> Report | None:
        """Return the report of `job`, or None if the job did not finish with a valid report.

        Reports are cached under a digest of the job, the limits, the files that it can read and
        the installed libraries. One with a timeout is not, since that depends on the system's load.
        """
        request = RunRequest(job, self.limits, is_sandboxed=bool(self.command_prefix))
        request_json = encode_record(request)
        cache_key = hashlib.sha256(self._environment_digest + request_json).hexdigest()
        self._used_cache_keys.add(cache_key)
        if self.cache_directory:
            # A missing or corrupt cache entry is rebuilt.
            with contextlib.suppress(FileNotFoundError, ProtocolError):
                return parse_report((self.cache_directory / cache_key).read_bytes(), job)
        try:
            report_json = self._launch_runner(request_json)
            report = parse_report(report_json, job)
        except subprocess.TimeoutExpired, ProtocolError:
            return None
        if self.cache_directory and not report.has_timeout:
            write_atomically(self.cache_directory / cache_key, report_json)
        return report

    def prune_cache(self) -> None:
        """Delete the cached reports of jobs that this instance has not been given."""
        if self.cache_directory is None:
            return
        for path in self.cache_directory.glob("[0-9a-f]*"):
            if path.name not in self._used_cache_keys:
                path.unlink(missing_ok=True)

    def _launch_runner(self, request_json: bytes) -> bytes:
        """Run `runner.py` to its end, and return the report that it wrote, unvalidated."""
        steps_timeout_seconds = 2 * self.limits.max_restarts * self.limits.step_timeout_seconds
        # Files, not pipes, so that the file size limit also limits the output.
        with (
            tempfile.TemporaryDirectory() as working_directory,
            tempfile.TemporaryFile() as stdout_file,
            tempfile.TemporaryFile() as stderr_file,
        ):
            self._prepare_working_directory(working_directory)
            process = subprocess.run(
                [*self.command_prefix, sys.executable, "-P", str(_RUNNER_PATH)],
                input=request_json,
                stdout=stdout_file,
                stderr=stderr_file,
                cwd=working_directory,
                env=self._build_environment(working_directory),
                timeout=_STARTUP_TIMEOUT_SECONDS + steps_timeout_seconds,
                **_build_user_options(self._user),
            )
            if process.returncode in _INTERRUPTED_EXIT_CODES:  # Ctrl+C reaches the sandbox too
                raise KeyboardInterrupt
            # Without bubblewrap, the notebook's own files are on this disk too.
            is_disk_low = shutil.disk_usage(working_directory).free < _MIN_FREE_DISK_BYTES
            if process.returncode == DISK_FULL_EXIT_CODE or is_disk_low:
                raise UserError(
                    f"The disk that holds the temporary directory {tempfile.gettempdir()} is full. "
                    "Free some space, or set TMPDIR to another disk, and run the command again."
                )
            stdout_file.seek(0)
            if stdout_file.readline() != READY_LINE:
                stderr_file.seek(0)
                stderr = stderr_file.read().decode(errors="replace")[-2000:]
                raise UserError(f"The hand-out's own cells failed to run for grading:\n{stderr}")
            return stdout_file.read()

    def _prepare_working_directory(self, directory: str) -> None:
        if not self.command_prefix:  # bubblewrap mounts the files itself
            for name, path in self._data_files.items():
                write_atomically(Path(directory, name), path.read_bytes())
        if self._user:
            shutil.chown(directory, self._user)

    def _build_environment(self, working_directory: str) -> dict[str, str]:
        home_directory = bubblewrap.HOME_DIRECTORY if self.command_prefix else working_directory
        if self.command_prefix or self._user:
            matplotlib_directory = f"{home_directory}/matplotlib"
        else:
            matplotlib_directory = matplotlib.get_cachedir()
        python_path = [str(HELPERS_DIRECTORY.parent), *bubblewrap.list_user_site_directories()]
        inherited_variables = {
            name: os.environ[name] for name in _WINDOWS_ENVIRONMENT_VARIABLES if name in os.environ
        }
        return inherited_variables | {
            "HOME": home_directory,
            "PYTHONPATH": os.pathsep.join(python_path),
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "agg",
            "MPLCONFIGDIR": matplotlib_directory,
            "LANG": "C.UTF-8",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }


def _hash_visible_files(data_paths: Iterable[Path]) -> bytes:
    """Return a digest of the course's code and data that a job can read."""
    paths = [
        *sorted(SANDBOX_PACKAGE_DIRECTORY.rglob("*.py")),
        *sorted(HELPERS_DIRECTORY.rglob("*.py")),
        *sorted(DATA.glob("*.csv")),
        *data_paths,
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def _hash_libraries() -> bytes:
    """Return a digest of Python's version and the installed packages' names and versions."""
    names = [sys.version]
    for directory in bubblewrap.list_site_directories():
        # The name of a package's .dist-info directory includes its version.
        paths = sorted(Path(directory).glob("*"))
        names += [path.name for path in paths if path.name != "__pycache__"]
    return hashlib.sha256(os.fsencode("\n".join(names))).digest()


def _build_user_options(user: str | None) -> dict[str, Any]:
    """Return the keyword arguments with which `subprocess.run` switches to the account `user`."""
    if not user:
        return {}
    import pwd  # not available on Windows

    return {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []}
