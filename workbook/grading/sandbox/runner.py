"""The script that runs in the sandbox. It reads a `RunRequest` on stdin and writes a `Report`.

It computes no scores. Its stdout holds `READY_LINE` and then the report, if the job finished.
"""

import errno
import gc
import os
import sys

gc.disable()  # garbage collection during the imports takes a tenth of the whole run

from workbook.grading.sandbox.protocol import (  # noqa: E402
    DISK_FULL_EXIT_CODE,
    READY_LINE,
    encode_report,
    parse_run_request,
)
from workbook.grading.sandbox.supervisor import Supervisor  # noqa: E402
from workbook.grading.sandbox.worker import create_worker  # noqa: E402

_STDOUT, _STDERR = 1, 2


def main() -> None:
    request = parse_run_request(sys.stdin.buffer.read())
    report_descriptor = os.dup(_STDOUT)
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, _STDOUT)
    worker = create_worker(request.job, request.limits)
    worker.set_up()
    _write_output(report_descriptor, READY_LINE)
    os.dup2(null_descriptor, _STDERR)
    if hasattr(os, "fork"):
        supervisor = Supervisor(request.limits, is_sandboxed=request.is_sandboxed)
        report_json = supervisor.run_worker(worker, report_descriptor)
    else:  # Windows, where only an author's own solution is run
        report_json = encode_report(worker.run_job())
    _write_output(report_descriptor, report_json or b"")
    os._exit(0)  # interpreter shutdown takes longer than the job did


def _write_output(descriptor: int, content: bytes) -> None:
    try:
        with open(descriptor, "wb", closefd=False) as output_file:
            output_file.write(content)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            os._exit(DISK_FULL_EXIT_CODE)
        raise


if __name__ == "__main__":
    main()
