"""Keep marks.csv, the sheet inside a grades directory, in step with the decision log."""

import contextlib
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from workbook.files import write_atomically
from workbook.grading.sheets.importer import format_import_report, format_replace_hint, import_sheet
from workbook.grading.sheets.layout import SheetLayout
from workbook.grading.sheets.reader import read_sheet
from workbook.grading.sheets.writer import format_sheet, list_sheet_rows

if TYPE_CHECKING:
    from workbook.grading.store import GradeStore


class _SheetCache(msgspec.Struct):
    """What is known of marks.csv. Losing it loses no decision."""

    layout: SheetLayout = msgspec.field(default_factory=SheetLayout)
    content_digest: str = ""  # of the content that was last written or imported
    decision_count: int = 0  # in the log at that time
    state_timestamp: int = 0  # of the state file that it was written from; 0 after an import
    session_id: str = ""  # of the spreadsheet that had it open at the last import
    session_decision_ids: list[str] = []  # imported during that session


def reset_sheet_cache(cache_path: Path, layout: SheetLayout) -> None:
    write_atomically(cache_path, msgspec.json.encode(_SheetCache(layout)))


class GradesCsv:
    def __init__(self, store: GradeStore) -> None:
        self._store = store
        self._path = store.paths.marks_file
        self._cache = self._read_cache()
        self._content = self._read_content()

    def import_edits(self) -> None:
        """Import the file if it has changed, or if the log has lost decisions that it shows."""
        store = self._store
        cache = self._cache
        is_edited = _hash_content(self._content) != cache.content_digest
        is_log_shorter = len(store.log.history) < cache.decision_count
        has_rows = len(self._content.splitlines()) > 1
        if not has_rows or not (is_edited or is_log_shorter):
            return
        sheet = read_sheet(self._path, store.state)
        sheet.is_marks_csv = True
        session_id = self._read_session_id()
        if not session_id or session_id != cache.session_id:
            cache.session_decision_ids = []  # the file may be another marker's copy
        report = import_sheet(store, sheet, replaceable_ids=set(cache.session_decision_ids))
        result = report.result
        cache.session_id = session_id
        cache.session_decision_ids += [decision.id for decision in result.decisions]
        needs_backup = (
            result.has_ignored_cells or result.other_versions or sheet.truncated_row_number
        )
        if result.decisions or needs_backup:
            print(format_import_report(store, report), flush=True)
        if needs_backup:
            backup_path = self._path.with_stem(f"marks-copy-{_hash_content(self._content)[:6]}")
            write_atomically(backup_path, self._content)
            print(f"  That file is kept as {backup_path}.", flush=True)
            if result.other_versions:
                print(format_replace_hint(store, backup_path), flush=True)
        if not sheet.marker:
            cache.layout = sheet.layout
        cache.content_digest = _hash_content(self._content)
        cache.decision_count = len(store.log.history)
        cache.state_timestamp = 0
        self._write_cache()

    def write_if_outdated(self) -> None:
        store = self._store
        cache = self._cache
        state_timestamp = store.paths.state_file.stat().st_mtime_ns
        actual = (_hash_content(self._content), len(store.log.history), state_timestamp)
        if actual == (cache.content_digest, cache.decision_count, cache.state_timestamp):
            return
        rows = list_sheet_rows(store.state, store.log, store.entries)
        content = format_sheet(store.state, store.log, rows, cache.layout).encode(errors="replace")
        if self._read_content() != self._content:
            return  # a spreadsheet has just saved it, and the next call imports that
        try:
            if content != self._content:
                write_atomically(self._path, content)
        except PermissionError:  # a spreadsheet has locked it
            pass
        except OSError as error:  # the decisions are stored, so the caller's write has succeeded
            print(f"{self._path} is out of date: {error}", flush=True)
        else:
            cache.content_digest = _hash_content(content)
            cache.decision_count = len(store.log.history)
            cache.state_timestamp = state_timestamp
        self._write_cache()

    def _read_session_id(self) -> str:
        """Identify the lock file that LibreOffice or Excel creates on opening; "" without one."""
        for name in [f".~lock.{self._path.name}#", f"~${self._path.name}"]:
            with contextlib.suppress(OSError):
                status = self._path.with_name(name).stat()
                return f"{status.st_ino}:{status.st_mtime_ns}"
        return ""

    def _read_content(self) -> bytes:
        return self._path.read_bytes() if self._path.exists() else b""

    def _read_cache(self) -> _SheetCache:
        try:
            content = self._store.paths.sheet_cache_file.read_bytes()
            return msgspec.json.decode(content, type=_SheetCache)
        except FileNotFoundError, ValueError:
            return _SheetCache()

    def _write_cache(self) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._store.paths.sheet_cache_file, msgspec.json.encode(self._cache))


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
