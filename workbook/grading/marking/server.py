"""`workbook mark`: the marking page, served by Jupyter's server with its own services disabled."""

import asyncio
import errno
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import msgspec
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from tornado import ioloop, web

from workbook.errors import UserError
from workbook.grading.decisions import compute_digest
from workbook.grading.marking import views
from workbook.grading.marking.actions import ACTIONS, LIVE_ACTIONS, ActionRequest
from workbook.grading.marking.marking_queue import MarkingQueue
from workbook.grading.marking.previews import build_preview, list_submitted_files
from workbook.grading.marking.report_updater import ReportUpdater
from workbook.grading.store import GradeStore, open_store
from workbook.grading.submissions import SubmittedFile, UnreadableFileError
from workbook.rendering import render_template

POLL_INTERVAL_MILLISECONDS = 1000
VISIT_TIMEOUT_SECONDS = 600
MARKER_COOKIE_DAYS = 30
MAX_MARKER_NAME_LENGTH = 60


class Marker(msgspec.Struct, frozen=True):
    name: str = ""
    section: str = ""  # empty for the whole class


class ActionResponse(msgspec.Struct, frozen=True):
    """What marking.js needs after a save."""

    seen: str | None = None  # the form's next `ActionRequest.seen`
    page: str = ""  # the submission's page, after a live action


class Visit(NamedTuple):
    submission_id: str
    expiry_time: float  # of `time.monotonic`


@dataclass
class MarkingSession:
    """The state that one server's requests share."""

    grades_directory: Path
    default_marker: Marker
    report_updater: ReportUpdater
    visits: dict[str, Visit] = field(default_factory=dict)  # the latest, by marker name

    @property
    def cookie_name(self) -> str:
        """Browsers share cookies between ports, so each directory and option set has its own."""
        return "marker-" + compute_digest(repr(self.grades_directory), self.default_marker)

    def list_occupied_ids(self, marker_name: str) -> set[str]:
        """Return the submissions that other markers have open."""
        return {
            visit.submission_id
            for name, visit in self.visits.items()
            if name != marker_name and visit.expiry_time > time.monotonic()
        }


class MarkingHandler(JupyterHandler):
    """Each request reopens the store, since another process may have changed it."""

    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.set_header("Cache-Control", "no-store")

    @property
    def session(self) -> MarkingSession:
        return self.settings["marking_session"]

    @property
    def marker(self) -> Marker:
        cookie = self.get_cookie(self.session.cookie_name) or ""
        try:
            return msgspec.json.decode(unquote(cookie), type=Marker)
        except msgspec.DecodeError:
            return self.session.default_marker

    def run_with_store[Result](self, operation: Callable[[GradeStore], Result]) -> Result:
        with open_store(self.session.grades_directory) as store:
            # Set after opening, which imports edits of marks.csv that anyone may have made.
            store.marker = self.marker.name
            return operation(store)

    def get_section(self, store: GradeStore) -> str:
        """Return the marker's section, or "" if the roster no longer has it."""
        section = self.marker.section
        return section if section and section in _list_sections(store) else ""

    def create_queue(self, store: GradeStore) -> MarkingQueue:
        return MarkingQueue(store.entries, store.state.roster, self.get_section(store))

    def render_page(self, store: GradeStore, template_name: str, context: dict[str, Any]) -> str:
        updater = self.session.report_updater
        return render_template(
            template_name,
            metadata=store.state.metadata,
            marker_name=self.marker.name,
            section=self.get_section(store),
            queue=self.create_queue(store),
            similarity_matches=updater.list_similarity_matches(store.entries),
            report_error=describe_error(updater.error) if updater.error else "",
            xsrf_token=self.xsrf_token.decode(),
            **context,
        )

    def render_submission_page(self, store: GradeStore, submission_id: str) -> str:
        context = views.build_submission_context(store, store.get_entry(submission_id))
        return self.render_page(store, "marking_submission.html", context)


class PageHandler(MarkingHandler):
    @web.authenticated
    async def get(self, page: str, resource_id: str) -> None:
        try:
            match page:
                case "marking.js":
                    self.set_header("Content-Type", "text/javascript; charset=utf-8")
                    self.finish(render_template(page))
                case "work" | "next" if not self.marker.name:
                    self.redirect("/")
                case "work":
                    self._send_submission_page(resource_id)
                case "next":
                    self.redirect(self.run_with_store(self._find_next_url))
                case "preview":
                    await self._send_preview(resource_id)
                case "download":
                    await self._send_download(resource_id)
                case _:
                    self.session.visits.pop(self.marker.name, None)
                    self.finish(self.run_with_store(self._render_class_page))
        except (UserError, UnreadableFileError, OSError) as error:
            self.set_status(409)
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            self.finish(describe_error(error))

    def _render_class_page(self, store: GradeStore) -> str:
        context = views.build_class_context(store)
        context["sections"] = _list_sections(store)
        context["occupied_ids"] = self.session.list_occupied_ids(self.marker.name)
        return self.render_page(store, "marking_class.html", context)

    def _send_submission_page(self, submission_id: str) -> None:
        page = self.run_with_store(lambda store: self.render_submission_page(store, submission_id))
        expiry_time = time.monotonic() + VISIT_TIMEOUT_SECONDS
        self.session.visits[self.marker.name] = Visit(submission_id, expiry_time)
        self.finish(page)

    def _find_next_url(self, store: GradeStore) -> str:
        queue = self.create_queue(store)
        if submission_id := self.get_argument("before", ""):
            entry = queue.find_previous(submission_id)
        elif submission_id := self.get_argument("following", ""):
            entry = queue.find_following(submission_id)
        else:
            occupied_ids = self.session.list_occupied_ids(self.marker.name)
            entry = queue.find_next_pending(self.get_argument("after", ""), occupied_ids)
        return f"/work/{entry.submission.id}" if entry else "/"

    def _select_file(self, submission_id: str) -> tuple[list[SubmittedFile], int]:
        """Return the submission's files, and the index of the one that the query asks for."""

        def list_files(store: GradeStore) -> list[SubmittedFile]:
            submission = store.get_entry(submission_id).submission
            return list_submitted_files(store.paths.root, store.state, submission)

        files = self.run_with_store(list_files)
        index = self.get_argument("index", "0")
        if index not in map(str, range(len(files))):
            raise UserError(f"The submission has no file with index={index!r}. Reload the page.")
        return files, int(index)

    async def _send_preview(self, submission_id: str) -> None:
        files, index = self._select_file(submission_id)
        blocks = await asyncio.to_thread(build_preview, files[index])
        context = {"submission_id": submission_id, "files": files, "index": index, "blocks": blocks}
        self.finish(render_template("marking_preview.html", **context))

    async def _send_download(self, filename_or_submission_id: str) -> None:
        if filename_or_submission_id in views.DOWNLOADABLE_REPORTS:
            filename = filename_or_submission_id
            content = await self._read_current_report(filename)
        else:
            files, index = self._select_file(filename_or_submission_id)
            filename = PurePosixPath(files[index].name).name
            content = files[index].read()
        self.set_header("Content-Type", "application/octet-stream")
        encoded_filename = quote(filename, safe="", errors="replace")
        self.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{encoded_filename}")
        self.finish(content)

    async def _read_current_report(self, filename: str) -> bytes:
        updater = self.session.report_updater
        await updater.update()
        if updater.error:
            raise UserError(f"{filename} cannot be updated. {describe_error(updater.error)}")
        path = self.session.grades_directory / filename
        if not path.is_file():
            raise UserError(f"There is no {filename} at present.")
        return path.read_bytes()


class ActionHandler(MarkingHandler):
    @web.authenticated
    async def post(self, action_name: str) -> None:
        try:
            if action_name == "marker":
                self._set_marker(msgspec.json.decode(self.request.body, type=Marker))
                response = ActionResponse()
            else:
                response = self.run_with_store(lambda store: self._run_action(store, action_name))
        except (UserError, OSError, msgspec.DecodeError) as error:
            self.set_status(409)
            self.finish({"message": describe_error(error)})
            return
        if action_name == "settings":  # the page then lists lms_import.csv
            await self.session.report_updater.update()
        self.finish(msgspec.to_builtins(response))

    def _set_marker(self, marker: Marker) -> None:
        cookie = msgspec.json.encode(Marker(_normalize_marker_name(marker.name), marker.section))
        self.set_cookie(
            self.session.cookie_name,
            quote(cookie),
            expires_days=MARKER_COOKIE_DAYS,
            httponly=True,
            samesite="Lax",
        )
        self.session.visits.pop(self.marker.name, None)

    def _run_action(self, store: GradeStore, action_name: str) -> ActionResponse:
        if not self.marker.name:
            raise UserError("Give your name on the class's page first.")
        request = msgspec.json.decode(self.request.body, type=ActionRequest)
        seen = ACTIONS[action_name](store, request)
        if action_name not in LIVE_ACTIONS:
            return ActionResponse()
        return ActionResponse(seen, self.render_submission_page(store, request.submission_id))


class MarkingServer(ServerApp):
    default_services: Any = ("auth", "security")  # no kernels, files or terminals


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, then try again."
    return str(error)


def serve_marking_page(
    grades_directory: Path, jupyter_options: list[str], *, marker_name: str = "", section: str = ""
) -> None:
    """Serve the page on the loopback interface, behind a token, until Ctrl+C.

    `marker_name` and `section` apply in any browser whose user has not entered their own.
    """
    marker = Marker(_normalize_marker_name(marker_name) if marker_name else "", section)
    with open_store(grades_directory) as store:
        sections = _list_sections(store)
    if section and section not in sections:
        choices = ", ".join(map(repr, sections)) or "it has none"
        raise UserError(f"--section {section!r} is not one of the roster's sections: {choices}.")
    updater = ReportUpdater(grades_directory.resolve())
    session = MarkingSession(grades_directory.resolve(), marker, updater)
    server = MarkingServer.instance()
    server.initialize(_build_server_arguments(jupyter_options), find_extensions=False)
    server.web_app.settings["marking_session"] = session
    server.web_app.add_handlers(".*", _list_routes())
    timer = ioloop.PeriodicCallback(updater.update_if_outdated, POLL_INTERVAL_MILLISECONDS)
    server.io_loop.add_callback(timer.start)
    try:
        server.start()
    finally:
        updater.close()


def _list_routes() -> list[Any]:
    page_route = r"/(|next|marking\.js|(?:work|preview|download)(?=/))(?:/([\w.-]+))?"
    return [(f"/(marker|{'|'.join(ACTIONS)})", ActionHandler), (page_route, PageHandler)]


def _list_sections(store: GradeStore) -> list[str]:
    return store.state.roster.list_sections() if store.state.roster else []


def _normalize_marker_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_MARKER_NAME_LENGTH:
        raise UserError(f"A marker's name must have 1 to {MAX_MARKER_NAME_LENGTH} characters.")
    return name


def _build_server_arguments(jupyter_options: list[str]) -> list[str]:
    arguments = ["--ip=127.0.0.1", "--ServerApp.default_url=/", "--ServerApp.base_url=/"]
    if "--no-browser" not in jupyter_options:
        arguments.append("--ServerApp.open_browser=True")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")
    return [*arguments, "--ServerApp.answer_yes=True", *jupyter_options]
