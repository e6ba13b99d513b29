"""Run a worker in a child process, and enforce the limits on it.

If a step exceeds a limit or kills the worker, a new worker starts over and skips that step, so
that the other answers are still evaluated.
"""

import contextlib
import gc
import os
import re
import shutil
import signal
import time
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from helpers.checking import FailureReason
from workbook.grading.sandbox.protocol import (
    JobFinished,
    LimitExceeded,
    Limits,
    ProtocolError,
    StepStarted,
    encode_report,
    parse_worker_message,
)
from workbook.grading.sandbox.worker import Worker

_POLL_INTERVAL_SECONDS = 0.05
_MAX_PROCESSES = 512
_INIT_PID = 1


@dataclass(frozen=True)
class _StepFailure:
    step_id: str
    reason: FailureReason


class Supervisor:
    def __init__(self, limits: Limits, *, is_sandboxed: bool) -> None:
        self._limits = limits
        self._is_sandboxed = is_sandboxed

    def run_worker(self, worker: Worker, report_descriptor: int) -> bytes | None:
        """Return the worker's report as JSON, or None if restarts did not let it finish.

        The child process closes `report_descriptor`, so that student code cannot write to it.
        """
        while len(worker.failed_steps) <= self._limits.max_restarts:
            receiver, sender = Pipe(duplex=False)
            worker_pid = os.fork()
            if worker_pid == 0:
                self._run_in_child_process(worker, sender, report_descriptor)
            sender.close()
            outcome = self._wait_for_outcome(receiver)
            self._kill_student_processes(worker_pid)
            if isinstance(outcome, JobFinished):
                return outcome.report_json.encode(errors="replace")
            if outcome.step_id in worker.failed_steps:  # skipping the step did not help
                break
            worker.failed_steps[outcome.step_id] = outcome.reason
        return None

    def _run_in_child_process(
        self, worker: Worker, sender: Connection, report_descriptor: int
    ) -> NoReturn:
        try:
            os.close(report_descriptor)
            os.setpgid(0, 0)
            gc.freeze()
            gc.enable()
            _set_resource_limits(self._limits)
            worker.connection = sender
            report = worker.run_job()
            worker.send_message(JobFinished(encode_report(report).decode()))
        finally:
            os._exit(0)

    def _wait_for_outcome(self, receiver: Connection) -> JobFinished | _StepFailure:
        """Read the worker's messages until it finishes, exits or exceeds a limit."""
        max_message_bytes = 100 * self._limits.max_output_length
        step_id = ""
        exit_reason = FailureReason.CRASH
        last_message_time = time.monotonic()
        with contextlib.suppress(EOFError, OSError, ProtocolError):
            while True:
                if receiver.poll(_POLL_INTERVAL_SECONDS):
                    message = parse_worker_message(receiver.recv_bytes(max_message_bytes))
                    last_message_time = time.monotonic()
                    match message:
                        case JobFinished():
                            return message
                        case StepStarted():
                            step_id = message.step_id
                        case LimitExceeded():
                            exit_reason = message.reason
                elif time.monotonic() - last_message_time > self._limits.step_timeout_seconds:
                    return _StepFailure(step_id, FailureReason.TIMEOUT)
                if (
                    self._is_sandboxed
                    and _measure_tmpfs_and_process_bytes() > self._limits.max_memory_bytes
                ):
                    return _StepFailure(step_id, FailureReason.MEMORY_LIMIT)
        return _StepFailure(step_id, exit_reason)

    def _kill_student_processes(self, worker_pid: int) -> None:
        targets = [-worker_pid]  # a negative pid is a process group
        if self._is_sandboxed:
            targets += _list_student_pids()
        for target in targets:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(target, signal.SIGKILL)


def _list_student_pids() -> list[int]:
    """Return all pids but init's and the supervisor's. Call it only inside the sandbox."""
    pids = {int(path.name) for path in Path("/proc").glob("[0-9]*")}
    return list(pids - {_INIT_PID, os.getpid()})


def _measure_tmpfs_and_process_bytes() -> int:
    """Return the bytes that RLIMIT_DATA misses: files in tmpfs, and the sum over processes."""
    used_bytes = sum(shutil.disk_usage(directory).used for directory in ("/tmp", "/dev/shm"))
    pids = _list_student_pids()
    if len(pids) > 1:
        used_bytes += sum(_measure_process_memory(pid) for pid in pids)
    return used_bytes


def _measure_process_memory(pid: int) -> int:
    """Return the proportional set size of process `pid` in bytes, or 0 if it has exited."""
    with contextlib.suppress(OSError):
        if match := re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()):
            return 1024 * int(match[1])
    return 0


def _set_resource_limits(limits: Limits) -> None:
    import resource  # not available on Windows

    maximums = {
        resource.RLIMIT_DATA: limits.max_memory_bytes,
        resource.RLIMIT_FSIZE: limits.max_disk_bytes,
        resource.RLIMIT_NPROC: _MAX_PROCESSES,
        resource.RLIMIT_CORE: 0,
    }
    for resource_id, maximum in maximums.items():
        with contextlib.suppress(ValueError):  # the system's own limit is lower
            resource.setrlimit(resource_id, (maximum, maximum))
