"""Install the course into .venv and open it. `python start.py test` runs the tests instead.

This file runs on Python 3.9 and later, so that an older interpreter can fetch the required one.
"""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON_IN_VENV = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
PYTHON = VENV / PYTHON_IN_VENV
INSTALLED_MARKER = VENV / "installed.txt"
INSTALLING_MARKER = VENV / "installing.txt"
LOCK_FILE = ROOT / ".venv.lock"

REQUIRED_VERSION = (3, 15)
REQUIRED_VERSION_TEXT = ".".join(map(str, REQUIRED_VERSION))
UV_REQUIREMENT = "uv==0.14.1"
# For `%pip install`. It is not in requirements.txt, because pip.exe cannot replace itself.
PIP_REQUIREMENT = "pip==26.3.1"

INSTALL_FAILED = """The install failed; the reason is above. Fix that, then run this command again.
If your network has its own package index, set UV_DEFAULT_INDEX to its address as well as pip's."""
PYTHON_MISSING = f"""The course needs Python {REQUIRED_VERSION_TEXT}, and uv could not supply it; \
the reason is above.
Install it from https://www.python.org/downloads/, then run this command again."""


def run_or_exit(command: list[object], error_message: str = INSTALL_FAILED) -> None:
    if subprocess.call([str(argument) for argument in command], cwd=ROOT):
        sys.exit(error_message)


def try_lock(descriptor: int) -> bool:
    """Lock an open file unless another process has. The lock ends when it is closed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextlib.contextmanager
def hold_install_lock() -> Iterator[None]:
    with LOCK_FILE.open("a") as lock_file:
        if not try_lock(lock_file.fileno()):
            print("Another start.py is installing. Waiting for it to finish.", flush=True)
            while not try_lock(lock_file.fileno()):
                time.sleep(0.2)
        yield


def get_install_key() -> bytes:
    """What an install depends on. That includes ROOT, since an editable install points there."""
    return os.fsencode(ROOT) + (ROOT / "requirements.txt").read_bytes()


def is_installed() -> bool:
    if not PYTHON.exists() or not INSTALLED_MARKER.exists() or INSTALLING_MARKER.exists():
        return False
    return INSTALLED_MARKER.read_bytes() == get_install_key()


def can_reuse_venv() -> bool:
    """Whether .venv is complete and recent enough, so that packages added to it can stay."""
    if not PYTHON.exists() or INSTALLING_MARKER.exists():
        return False
    version_check = f"import sys; sys.exit(sys.version_info < {REQUIRED_VERSION})"
    return subprocess.call([str(PYTHON), "-c", version_check]) == 0


def download_uv(directory: Path) -> Path:
    """Install uv under `directory` with pip, and return the path of its executable."""
    python = Path(sys.executable)
    if importlib.util.find_spec("pip") is None:
        run_or_exit([python, "-m", "venv", directory / "pip"])
        python = directory / "pip" / PYTHON_IN_VENV
    options = ["--quiet", "--no-user", "--disable-pip-version-check", "--target", directory / "uv"]
    run_or_exit([python, "-m", "pip", "install", *options, UV_REQUIREMENT])
    return directory / "uv/bin" / ("uv.exe" if sys.platform == "win32" else "uv")


def create_venv(uv: Path) -> None:
    is_recent_enough = sys.version_info >= REQUIRED_VERSION
    python = sys.executable if is_recent_enough else REQUIRED_VERSION_TEXT
    options = ["--quiet", "--system-certs", "--no-project", "--clear", "--force"]
    run_or_exit(
        [uv, "venv", *options, "--python", python, VENV],
        INSTALL_FAILED if is_recent_enough else PYTHON_MISSING,
    )


def install_requirements() -> None:
    print("Installing the course's libraries into .venv.", flush=True)
    install_key = get_install_key()
    with tempfile.TemporaryDirectory() as temporary_directory:
        uv = download_uv(Path(temporary_directory))
        if not can_reuse_venv():
            create_venv(uv)
        INSTALLING_MARKER.write_bytes(install_key)
        options = ["--only-binary=:all:", "--system-certs"]  # a campus may have its own certificate
        if sys.dont_write_bytecode:  # otherwise every kernel would compile its libraries again
            options.append("--compile-bytecode")
        requirements = [PIP_REQUIREMENT, "-r", "requirements.txt"]
        run_or_exit([uv, "pip", "install", "--python", PYTHON, *options, *requirements])
    INSTALLING_MARKER.replace(INSTALLED_MARKER)


def ensure_installed() -> None:
    if is_installed():
        return
    with hold_install_lock():
        if not is_installed():  # the previous holder of the lock may have done it
            install_requirements()


def run_workbook(arguments: list[str]) -> int:
    # A subcommand's paths are relative to the directory in which they were typed.
    has_subcommand = arguments and not arguments[0].startswith("-")
    directory = None if has_subcommand else ROOT
    process = subprocess.Popen([str(PYTHON), "-m", "workbook", *arguments], cwd=directory)
    while process.poll() is None:
        # JupyterLab gets Ctrl+C too, and asks before it stops.
        with contextlib.suppress(KeyboardInterrupt):
            process.wait()
    return process.returncode


def main() -> int:
    try:
        ensure_installed()
    except OSError as error:
        sys.exit(f"Cannot install the course into {VENV}: {error}")
    except KeyboardInterrupt:
        sys.exit("\nThe install was stopped. Run the same command to start it again.")
    arguments = sys.argv[1:]
    if arguments[:1] == ["test"]:
        pytest = ["pytest", "-n", "auto", "--maxprocesses=4", "--dist", "loadscope"]
        return subprocess.call([str(PYTHON), "-m", *pytest, *arguments[1:]], cwd=ROOT)
    return run_workbook(arguments)


if __name__ == "__main__":
    sys.exit(main())
