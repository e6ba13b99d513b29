"""Rewrite a grades directory's reports in a worker process, so that no request waits for them."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from workbook.errors import UserError
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.reports import write_current_reports
from workbook.grading.similarity import SimilarityMatch, find_similarity_matches
from workbook.grading.store import get_modification_times


@dataclass(frozen=True)
class SimilarPair:
    """A `SimilarityMatch` by submission ID, which outlives the gradebook that it was found in."""

    submission_id: str
    other_submission_id: str | None  # None is the solution
    questions: list[str]


def update_reports(grades_directory: Path) -> list[SimilarPair]:
    """Write the reports, and return the similar submissions."""
    store = write_current_reports(grades_directory)
    return [
        SimilarPair(
            match.entry.submission.id,
            match.other.submission.id if match.other else None,
            match.questions,
        )
        for match in find_similarity_matches(store.state.metadata, store.entries)
    ]


class ReportUpdater:
    """Keeps the generated files of a grades directory consistent with its stored data."""

    def __init__(self, grades_directory: Path) -> None:
        self._grades_directory = grades_directory
        self._modification_times = get_modification_times(grades_directory)
        self._similar_pairs = update_reports(grades_directory)
        self._executor = _create_executor()
        self._lock = asyncio.Lock()
        self.error: Exception | None = None  # of the last update

    async def update_if_outdated(self) -> None:
        if self._is_outdated():
            await self.update()

    async def update(self) -> None:
        """Return when the reports include every earlier change, or `error` is set."""
        async with self._lock:
            self._modification_times = get_modification_times(self._grades_directory)
            try:
                future = self._executor.submit(update_reports, self._grades_directory)
                self._similar_pairs = await asyncio.wrap_future(future)
            except (UserError, OSError, BrokenExecutor) as error:
                if isinstance(error, BrokenExecutor):
                    self._executor = _create_executor()
                if not self.error:
                    print(f"workbook: The reports are out of date: {error}", flush=True)
                self.error = error
            else:
                self.error = None

    def list_similarity_matches(self, entries: list[GradebookEntry]) -> list[SimilarityMatch]:
        """Return the matches of the last update whose submissions are still active."""
        active_entries = {entry.submission.id: entry for entry in entries if entry.is_active}
        matches = []
        for pair in self._similar_pairs:
            entry = active_entries.get(pair.submission_id)
            other = active_entries.get(pair.other_submission_id or "")
            if entry and (other or pair.other_submission_id is None):
                matches.append(SimilarityMatch(entry, other, pair.questions))
        return matches

    def close(self) -> None:
        """Stop the worker, and write any change that it has not written."""
        self._executor.shutdown(cancel_futures=True)
        if self._lock.locked() or self._is_outdated():
            update_reports(self._grades_directory)

    def _is_outdated(self) -> bool:
        is_modified = get_modification_times(self._grades_directory) != self._modification_times
        return is_modified or self.error is not None


def _create_executor() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, mp_context=context, initializer=_initialize_worker)


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl+C, the server calls `close`
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
