"""Time one save and one page load through `workbook mark`, by roster format and class size.

One notebook is really graded, and every student gets a copy of its results with their own written
answer. Three markers have already given each of those points and a comment. CPU time is that of
the server's process, read from Linux's /proc; it excludes the worker that rewrites the reports.
"""

import argparse
import contextlib
import io
import itertools
import json
import os
import random
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import msgspec

from workbook.grading import pipeline
from workbook.grading.decisions import Decision, DecisionKind, generate_decision_id
from workbook.grading.models import Submission
from workbook.grading.store import open_store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from classroom import get_homework, make_homework_notebook, save_notebook  # noqa: E402

MARKERS = ["Kim", "Lee", "Noor"]
QUESTION = "reply"
REQUEST_COUNT = 10
REPLY_WORD_COUNT = 80
TIMEOUT_SECONDS = 300


class RosterFormat(NamedTuple):
    header: str
    row_template: str  # the templates take a student's `number`, and a row their `section`
    filename_template: str


ROSTER_FORMATS = {
    "canvas": RosterFormat(
        "Student,ID,SIS User ID,SIS Login ID,Section,Homework 2 (4)\nPoints Possible,,,,,20",
        '"Lee, Ann{number}",{number},s{number},ann{number},{section},',
        "leeann_{number}_5{number}_02_knn.ipynb",
    ),
    "moodle": RosterFormat(
        "First name,Last name,ID number,Email address,Assignment: HW 2 (Real)",
        "Ann{number},Lee,s{number},ann{number}@example.org,-",
        "Ann{number} Lee_{number}_assignsubmission_file/02_knn.ipynb",
    ),
    "plain": RosterFormat(
        "student_id,name,section", "s{number},Ann{number} Lee,{section}", "s{number}.ipynb"
    ),
}


@dataclass
class CopyingGrader:
    """Gives a file that holds only a student ID the results of `template`."""

    template: Submission

    def grade_submission(self, submission: Submission, content: bytes) -> Submission:
        student_id = json.loads(content)
        words = self.template.answers[QUESTION].split()
        reply = " ".join(random.Random(student_id).choices(words, k=REPLY_WORD_COUNT))
        return replace(
            self.template,
            id=submission.id,
            filename=submission.filename,
            stored_path=submission.stored_path,
            student_id=student_id,
            answers=self.template.answers | {QUESTION: reply},
        )


@dataclass
class Server:
    process_id: int
    port: int
    token: str

    def send_request(self, path: str, body: dict[str, str] | None = None) -> None:
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}",
            data=json.dumps(body).encode() if body else None,
            headers={"Authorization": f"token {self.token}"},
        )
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            response.read()

    def read_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process_id}/stat").read_text().rpartition(")")[2].split()
        user_ticks, system_ticks = map(int, fields[11:13])
        return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def grade_template(directory: Path) -> Submission:
    reply = " ".join(f"word{index}" for index in range(500))
    save_notebook(make_homework_notebook("s0", reply=reply), directory / "template.ipynb")
    [entry] = pipeline.grade_class(get_homework(), directory / "template.ipynb", directory / "out")
    return entry.submission


def create_marked_class(
    directory: Path, roster_format: RosterFormat, student_count: int, template: Submission
) -> list[dict[str, str]]:
    """Create `directory`/grades, and return the bodies of `REQUEST_COUNT` saves."""
    roster_lines = [roster_format.header]
    for number in range(1000, 1000 + student_count):
        roster_lines.append(roster_format.row_template.format(number=number, section=number % 3))
        path = directory / "in" / roster_format.filename_template.format(number=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(f"s{number}"))
    (directory / "roster.csv").write_text("\n".join(roster_lines) + "\n")
    with mock.patch.object(pipeline, "create_autograder", return_value=CopyingGrader(template)):
        entries = pipeline.grade_class(
            get_homework(),
            directory / "in",
            directory / "grades",
            roster_path=directory / "roster.csv",
            lms_max_score=20,
        )
    if len(entries) != student_count or any(entry.problem for entry in entries):
        sys.exit(f"Not every file in {directory} was matched to a student.")
    decisions = []
    for index, entry in enumerate(entries):
        comment = Decision(
            kind=DecisionKind.COMMENT,
            submission_id=entry.submission.id,
            question=QUESTION,
            marker=MARKERS[index % len(MARKERS)],
            basis=entry.get_basis(QUESTION),
            text=f"Comment {index % 25}.",
        )
        points = msgspec.structs.replace(
            comment, id=generate_decision_id(), kind=DecisionKind.POINTS, points=2, text=""
        )
        decisions += [comment, points]
    with open_store(directory / "grades") as store:
        store.append_decisions(decisions)
    return [
        {
            "submission_id": decision.submission_id,
            "question": QUESTION,
            "points": "3",
            "seen": decision.id,
        }
        for decision in decisions
        if decision.kind is DecisionKind.POINTS
    ][:REQUEST_COUNT]


def is_listening(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def run_server(directory: Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    command = [sys.executable, "-m", "workbook", "mark", "grades", f"--marker={MARKERS[0]}"]
    command += ["--no-browser", f"--port={port}"]
    environment = os.environ | {"JUPYTER_TOKEN": token, "JUPYTER_RUNTIME_DIR": str(directory)}
    with subprocess.Popen(
        command, cwd=directory, env=environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            log_lines = []
            for line in process.stderr or []:
                log_lines.append(line)
                if f":{port}/" in line and "http://" in line:
                    break
            else:
                sys.exit("".join(log_lines))
            while process.poll() is None and not is_listening(port):  # it logs its URL first
                time.sleep(0.1)
            yield Server(process.pid, port, token)
        finally:
            process.kill()


def measure_requests(server: Server, requests: list[tuple[str, dict[str, str] | None]]) -> str:
    """Return the median elapsed time and the mean CPU time of `requests`: paths and bodies."""
    start_cpu_seconds = server.read_cpu_seconds()
    durations = []
    for path, body in requests:
        start_time = time.perf_counter()
        server.send_request(path, body)
        durations.append(time.perf_counter() - start_time)
    cpu_seconds = (server.read_cpu_seconds() - start_cpu_seconds) / len(requests)
    return f"{statistics.median(durations):.3f} s ({cpu_seconds:.3f} s CPU)"


def main(directory: Path, roster_names: list[str], student_counts: list[int]) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        template = grade_template(directory)
    for roster_name, student_count in itertools.product(roster_names, student_counts):
        class_directory = directory / f"{roster_name}-{student_count}"
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            saves = create_marked_class(
                class_directory, ROSTER_FORMATS[roster_name], student_count, template
            )
        page_paths = [f"/work/{body['submission_id']}" for body in saves]
        with run_server(class_directory) as server:
            server.send_request(page_paths[0])  # compiles the templates
            load_time = measure_requests(server, [(path, None) for path in page_paths])
            save_time = measure_requests(server, [("/points", body) for body in saves])
        print(f"{roster_name}, {student_count} students: page {load_time}, save {save_time}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rosters", nargs="+", choices=ROSTER_FORMATS, default=[*ROSTER_FORMATS])
    parser.add_argument("--students", nargs="+", type=int, default=[40, 400])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        main(Path(temporary_directory), arguments.rosters, arguments.students)
