"""Build the bubblewrap command that isolates a submission."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import matplotlib

import helpers
from helpers.locations import DATA, NOTEBOOKS
from workbook.errors import UserError

HELPERS_DIRECTORY = Path(helpers.__file__).resolve().parent
SANDBOX_PACKAGE_DIRECTORY = Path(__file__).parent
HOME_DIRECTORY = "/tmp/home"  # inside the sandbox
_SYSTEM_PATHS = [
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share/fonts",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/alternatives",
]

INSTALL_INSTRUCTIONS = """Grading runs the students' code, so it needs a sandbox: bubblewrap.
  Debian, Ubuntu:  sudo apt install bubblewrap
  Fedora:          sudo dnf install bubblewrap
  Windows:         run `wsl --install -d Debian`, and grade inside it as on Debian
  macOS:           grade in a Linux virtual machine (Lima or UTM), as on Debian
  Any system:      grade on Gradescope, with `workbook handout … --gradescope`"""
_NO_SANDBOX_HINT = (
    "If you trust every submission with your files and your network, pass --no-sandbox."
)
_APPARMOR_HINT = """On Ubuntu 24.04 and later, AppArmor forbids it until its profile is loaded:
  sudo apt install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
_DOCKER_HINT = """Docker's defaults forbid it. Grade outside the container, or start it with:
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined \\
  --security-opt systempaths=unconfined"""
_USER_NAMESPACE_HINT = (
    "It needs user namespaces. Ask whoever runs this system to allow them, or use Gradescope."
)


def build_bubblewrap_command(
    secret_paths: Iterable[Path], data_files: Mapping[str, Path], max_disk_bytes: int
) -> list[str]:
    """Return the arguments to put before a command. Raise UserError if bubblewrap cannot run.

    `secret_paths` are hidden, even inside a mounted directory. `data_files` are mounted in the
    working directory, each under its key.
    """
    executable = shutil.which("bwrap")
    if not executable:
        raise UserError(f"{INSTALL_INSTRUCTIONS}\n{_NO_SANDBOX_HINT}")
    mounted_paths = _list_mounted_paths()
    command = [executable, "--unshare-all", "--die-with-parent", "--new-session"]
    command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    command += _build_tmpfs_arguments(executable, max_disk_bytes)
    for path in mounted_paths:
        command += ["--ro-bind-try", str(path), str(path)]
    command += _build_python_symlink_arguments(mounted_paths)
    # An installed wheel keeps the solutions among the libraries.
    command += _build_masking_arguments([NOTEBOOKS, *secret_paths], mounted_paths)
    command += _build_home_directory_arguments(data_files)
    command += ["--remount-ro", "/dev", "--remount-ro", "/"]
    _verify_python_starts(command)
    return command


def list_user_site_directories() -> list[str]:
    return [site.getusersitepackages()] if site.ENABLE_USER_SITE else []


def list_site_directories() -> list[str]:
    """Return the directories of installed libraries that a submission can import from."""
    return [*site.getsitepackages(), *list_user_site_directories()]


def _list_mounted_paths() -> list[Path]:
    """Return the paths that are visible, read-only, inside the sandbox."""
    paths = [*map(Path, [*_SYSTEM_PATHS, *list_site_directories()])]
    executable_prefix = str(Path(sys.executable).resolve().parents[1])
    for prefix in dict.fromkeys([sys.base_prefix, sys.prefix, executable_prefix]):
        paths += [Path(prefix, name) for name in ("bin", "lib", "lib64")]
    paths += [Path(sys.prefix, "pyvenv.cfg"), HELPERS_DIRECTORY, DATA, SANDBOX_PACKAGE_DIRECTORY]
    return paths


def _build_tmpfs_arguments(executable: str, max_disk_bytes: int) -> list[str]:
    # Before version 0.7 there is no --size. The supervisor counts these files as memory anyway.
    help_text = subprocess.run([executable, "--help"], capture_output=True, text=True).stdout
    arguments = []
    for directory in ("/tmp", "/dev/shm"):
        if "--size" in help_text:
            arguments += ["--size", str(max_disk_bytes)]
        arguments += ["--tmpfs", directory]
    return arguments


def _build_python_symlink_arguments(mounted_paths: list[Path]) -> list[str]:
    """Recreate the symlinks to Python, such as uv's, that are outside `mounted_paths`."""
    target = str(Path(sys.executable).resolve())
    arguments = []
    for link in _list_symlink_chain(Path(sys.executable)):
        if not any(link.is_relative_to(path) for path in mounted_paths):
            arguments += ["--symlink", target, str(link)]
    return arguments


def _list_symlink_chain(path: Path) -> list[Path]:
    """Return `path`, then each symlink's target in turn."""
    chain = [path]
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / path.readlink()))
        chain.append(path)
    return chain


def _build_masking_arguments(secret_paths: list[Path], mounted_paths: list[Path]) -> list[str]:
    """Mount an empty file or directory over each secret that is inside `mounted_paths`."""
    existing_paths = {path.resolve() for path in secret_paths if path.exists()}
    arguments = []
    # Children come before their parents, because nothing can be mounted in a masked directory.
    for secret_path in sorted(existing_paths, reverse=True):
        for mounted_path in mounted_paths:
            if not secret_path.is_relative_to(mounted_path.resolve()):
                continue
            mount_point = str(mounted_path / secret_path.relative_to(mounted_path.resolve()))
            if secret_path.is_dir():
                arguments += ["--tmpfs", mount_point, "--remount-ro", mount_point]
            else:
                arguments += ["--ro-bind", "/dev/null", mount_point]
    return arguments


def _build_home_directory_arguments(data_files: Mapping[str, Path]) -> list[str]:
    arguments = ["--dir", f"{HOME_DIRECTORY}/matplotlib", "--chdir", HOME_DIRECTORY]
    for name, path in data_files.items():
        arguments += ["--ro-bind", str(path), f"{HOME_DIRECTORY}/{name}"]
    for path in Path(matplotlib.get_cachedir()).glob("fontlist-*.json"):  # slow to rebuild
        arguments += ["--ro-bind", str(path), f"{HOME_DIRECTORY}/matplotlib/{path.name}"]
    return arguments


def _verify_python_starts(command: list[str]) -> None:
    process = subprocess.run([*command, sys.executable, "-c", ""], capture_output=True, text=True)
    if process.returncode != 0:
        hint = _choose_permission_hint(process.stderr)
        raise UserError(f"bubblewrap does not work here: {process.stderr.strip()}\n{hint}")


def _choose_permission_hint(stderr: str) -> str:
    """Return how to permit bubblewrap on this system, given the `stderr` of its failure."""
    if "RTM_NEWADDR" in stderr:
        return _APPARMOR_HINT
    if Path("/.dockerenv").exists():
        return _DOCKER_HINT
    apparmor_setting = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if apparmor_setting.exists() and apparmor_setting.read_text().strip() == "1":
        return _APPARMOR_HINT
    return _USER_NAMESPACE_HINT
