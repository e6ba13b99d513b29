"""Time the first start beside a pip install, and a later start beside plain `jupyter lab`."""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ".venv/bin/python"
SERVER_RUN_COUNT = 5

INSTALL_WITH_START = [[sys.executable, "start.py", "init", "my-workbook"]]
INSTALL_WITH_PIP = [
    [sys.executable, "-m", "venv", ".venv"],
    [PYTHON, "-m", "pip", "install", "-r", "requirements.txt"],
    [PYTHON, "-m", "workbook", "init", "my-workbook"],
]


def make_environment_variables(cache_directory: Path) -> dict[str, str]:
    """Return a user's environment, with every cache in `cache_directory`."""
    names = ["PIP_CACHE_DIR", "UV_CACHE_DIR", "MPLCONFIGDIR", "JUPYTER_RUNTIME_DIR"]
    environment = os.environ | {name: str(cache_directory / name) for name in names}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # with it, start.py compiles every library
    return environment


def time_clone_install_and_first_cell(
    repository: Path, clone: Path, install_commands: list[list[str]]
) -> float:
    """Return the seconds from `git clone` to the end of lesson 2's first cell."""
    cells = json.loads((repository / "notebooks/02_knn.ipynb").read_bytes())["cells"]
    first_cell = next("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    commands = [
        ["git", "clone", "--quiet", str(repository), "."],
        *install_commands,
        [PYTHON, "-m", "IPython", "-c", first_cell],
    ]
    clone.mkdir(parents=True)
    environment = make_environment_variables(clone.parent)
    start_time = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=clone, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start_time


def is_jupyter_responding(port: int) -> bool:
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/api", timeout=30).close()
    except OSError:
        return False
    return True


def time_server_start(clone: Path, command: list[str]) -> float:
    """Return the seconds until the server that `command` starts answers a request."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start_time = time.perf_counter()
    server = subprocess.Popen(
        [*command, "--no-browser", f"--port={port}"],
        cwd=clone,
        env=make_environment_variables(clone.parent),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    while not is_jupyter_responding(port):
        if server.poll() is not None:
            sys.exit(f"{command} exited with status {server.returncode}.")
        time.sleep(0.01)
    elapsed_seconds = time.perf_counter() - start_time
    os.killpg(server.pid, 9)
    server.wait()
    return elapsed_seconds


def main(repository: Path, directory: Path) -> None:
    clone = directory / "start/course"
    ours = time_clone_install_and_first_cell(repository, clone, INSTALL_WITH_START)
    pip = time_clone_install_and_first_cell(repository, directory / "pip/course", INSTALL_WITH_PIP)
    print(
        f"Clone to first cell: {ours:.1f} s; with pip {pip:.1f} s; {pip / ours:.1f} times as fast"
    )

    commands = [[sys.executable, "start.py"], [".venv/bin/jupyter", "lab", "--allow-root"]]
    runs = [
        [time_server_start(clone, command) for command in commands] for _ in range(SERVER_RUN_COUNT)
    ]
    ours, plain = map(statistics.median, zip(*runs, strict=True))
    print(f"Later start: {ours:.2f} s; jupyter lab {plain:.2f} s; {ours / plain:.2f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", nargs="?", type=Path, default=ROOT)
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(parser.parse_args().repository.resolve(), Path(temporary_directory))
