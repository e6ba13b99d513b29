"""The marking page, in Chromium."""

import os
import re
import shutil
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from classroom import (
    DISTANCES_WITHOUT_ROOT,
    make_homework_notebook,
    needs_sandbox,
    read_csv_rows,
    save_notebook,
)
from jupyterlab_driver import launch_chromium, run_workbook_server
from nbformat.v4 import new_code_cell, new_output

from workbook.cli import main
from workbook.grading.store import open_store
from workbook.untrusted_markdown import render_untrusted_markdown

UNSAFE_MARKUP = "<img src=x onerror=alert(1)> [a](javascript:alert(1)) $\\text{<script>1</script>}$"
ROSTER = "Student,ID,SIS User ID,Section,kNN (7),Quiz (8)\nPoints Possible,,,,100,5\n" + "".join(
    f"{name.title()},{number},{name},A,,\n" for number, name in enumerate(["ann", "bo", "cyril"])
)
RESULTS_CSV = "k,errors\n<b>1</b>,2\n"
PIXEL_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
STORED_CLASSES_PATH = Path(__file__).parents[1] / "workbook/grading/format_3.zip"
FULL_DISK_SIMULATION = """
import errno, os

def fsync_unless_full(descriptor, fsync=os.fsync):
    if os.path.exists("disk-is-full"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    fsync(descriptor)

os.fsync = fsync_unless_full
"""


def make_notebook_with_images():
    reply = "It helps. ![plot](attachment:plot.png)"
    notebook = make_homework_notebook("bo", reply=reply, distances_to=DISTANCES_WITHOUT_ROOT)
    reply_cell = next(cell for cell in notebook.cells if cell.source == reply)
    reply_cell.attachments = {"plot.png": {"image/png": PIXEL_PNG}}
    outputs = [
        new_output("display_data", {"image/png": PIXEL_PNG}),
        new_output("display_data", {"text/html": UNSAFE_MARKUP, "text/plain": UNSAFE_MARKUP}),
        new_output("display_data", {"image/svg+xml": "<svg></svg>"}),
    ]
    notebook.cells.append(new_code_cell("pass", outputs=outputs))
    return notebook


@pytest.fixture(scope="module")
def graded_class(tmp_path_factory):
    class_directory = tmp_path_factory.mktemp("marking")
    save_notebook(
        make_homework_notebook("ann", reply=f"**Scaling** helps at $k = 1$. {UNSAFE_MARKUP}"),
        class_directory / "in/a.ipynb",
    )
    save_notebook(make_notebook_with_images(), class_directory / "in/b.ipynb")
    (class_directory / "in/b_results.csv").write_text(RESULTS_CSV)
    save_notebook(make_homework_notebook("cyrl"), class_directory / "in/c.ipynb")
    (class_directory / "roster.csv").write_text(ROSTER)
    arguments = [
        class_directory / "in",
        "--out",
        class_directory / "out",
        "--roster",
        class_directory / "roster.csv",
    ]
    assert main(["grade", "02", *map(str, arguments)]) == 0
    return class_directory


@pytest.fixture
def class_directory(graded_class, tmp_path):
    return shutil.copytree(graded_class, tmp_path / "class")


@pytest.fixture
def stored_classes(tmp_path):
    """The grades directories `homework` and `lab`, whose roster has the sections A and B."""
    shutil.unpack_archive(STORED_CLASSES_PATH, tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as context:
        yield context.browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def second_page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


def wait_for_heading(page, text):
    page.locator("h1", has_text=text).wait_for()
    page.wait_for_load_state()


def wait_until_saved(page):
    page.locator("#save-status").get_by_text("Saved", exact=True).wait_for()


def type_and_wait_for_load(page, keys):
    with page.expect_event("load"):
        page.keyboard.type(keys)


def enter_marker(page, url, name, section=""):
    page.goto(url)
    page.get_by_label("Section").select_option(section)
    page.get_by_label("Your name").fill(name)
    type_and_wait_for_load(page, "\n")


def open_student(page, url, name):
    page.goto(url)
    page.get_by_role("table").get_by_role("link", name=name).first.click()
    wait_for_heading(page, name)


def serve_class(directory, name="homework"):
    return run_workbook_server(directory, "mark", name, "--marker=Maria")


def read_entry(grades_directory, student_id):
    with open_store(grades_directory) as store:
        entries = [entry for entry in store.entries if entry.student_id == student_id]
    return next(entry for entry in entries if entry.is_active)


def list_comments(entry, question):
    return [comment.text for comment in entry.comments.get(question, [])]


@needs_sandbox
def test_class_can_be_marked_with_keyboard(class_directory, page):
    with serve_class(class_directory, "out") as url:
        page.goto(url)
        type_and_wait_for_load(page, "\n")
        assert page.locator(".step h2").inner_text() == "Whose file is this?"
        type_and_wait_for_load(page, "y")
        wait_for_heading(page, "cyril: 17 of 20 graded")
        assert page.locator(".step").count() == 0
        type_and_wait_for_load(page, "\n")
        wait_for_heading(page, "Ann")
        assert page.locator("#question-reply .answer strong").inner_text() == "Scaling"
        assert page.locator("#question-reply :is(img, script, a)").count() == 0
        type_and_wait_for_load(page, "13cQuote your counts.\n")
        wait_for_heading(page, "Bo")
        page.keyboard.type("1qg11.5\n")
        page.get_by_text("distances_to is not saved").wait_for()
        page.keyboard.type("Nearly.")
        page.keyboard.press("Escape")
        wait_for_heading(page, "17.5 of 20 graded")
        type_and_wait_for_load(page, "d-10%\n=Late\n")
        wait_for_heading(page, "15.5 of 20")
        type_and_wait_for_load(page, "\n")
        wait_for_heading(page, "Every score is final")
        page.get_by_label("Fill").select_option("kNN (7)")
        with page.expect_event("load"):
            page.get_by_role("button", name="Set").click()
        with page.expect_download() as download:
            page.keyboard.type("1")
        scores = [row["kNN (7)"] for row in read_csv_rows(download.value.path())]
        assert scores == ["100", "95", "77.5", "85"]
    reasons = [row["reason"] for row in read_csv_rows(class_directory / "out/marks.csv")]
    assert reasons.count("Quote your counts.") == 2
    assert "'=Late" in reasons


def test_points_and_comments_are_edited_independently(stored_classes, page):
    grades_directory = stored_classes / "homework"
    with serve_class(stored_classes) as url:
        open_student(page, url, "Berg")
        page.keyboard.type("cClear start")
        page.keyboard.press("Escape")
        wait_until_saved(page)
        entry = read_entry(grades_directory, "s9")
        assert list_comments(entry, "reply") == ["Clear start"]
        assert entry.manual_grades == {}

        for expected in (["Clear start", "Clear"], ["Clear start"]):
            page.keyboard.type("q")
            wait_until_saved(page)
            assert list_comments(read_entry(grades_directory, "s9"), "reply") == expected

        page.keyboard.type("12m1.5")
        page.keyboard.press("Escape")
        wait_until_saved(page)
        assert read_entry(grades_directory, "s9").scores["reply"] == 1.5

        page.keyboard.type("1")
        page.keyboard.press("Shift+Digit3")
        page.keyboard.type("0,25")
        page.keyboard.press("Escape")
        wait_until_saved(page)
        entry = read_entry(grades_directory, "s9")
        assert list(entry.get_rubric_points("reply").values()) == [1, 0.25]
        assert entry.manual_grades["reply"].marker == "Maria"

        page.keyboard.press("Backspace")
        wait_until_saved(page)
        entry = read_entry(grades_directory, "s9")
        assert entry.manual_grades == {}
        assert list_comments(entry, "reply") == ["Clear start"]


def test_prose_does_not_change_mark(stored_classes, page):
    grades_directory = stored_classes / "homework"
    with serve_class(stored_classes) as url:
        open_student(page, url, "Berg")
        for key_sequence, question, points in [("m", "reply", 0.5), ("g1", "distances_to", 1.5)]:
            page.keyboard.type(f"{key_sequence}{points}")
            page.keyboard.press("Tab")
            page.keyboard.type("Only a start")
            page.keyboard.press("Escape")
            wait_until_saved(page)
            entry = read_entry(grades_directory, "s9")
            assert entry.scores[question] == points
            assert list_comments(entry, question) == ["Only a start"]

        open_student(page, url, "Berg")
        for prose in ["Too vague", "a bad start", "2 errors", "0 marks"]:
            page.keyboard.type(prose + "\n")
            assert page.locator("#typing").is_visible()
            page.keyboard.press("Escape")
        wait_until_saved(page)
    assert read_entry(grades_directory, "s9").scores["reply"] == 0.5


def test_replacing_mark_of_other_marker_needs_confirmation(stored_classes, page):
    grades_directory = stored_classes / "homework"
    submission_id = read_entry(grades_directory, "s9").submission.id
    with open_store(grades_directory) as store:
        store.marker = "Ben"
        store.set_points(submission_id, "reply", 2)
        store.set_comment(submission_id, "reply", "Good")
    with serve_class(stored_classes) as url:
        open_student(page, url, "Berg")
        assert "a mark of 2 by Ben" in page.locator("#owner-reply").inner_text()
        assert page.locator("#comments-reply .author").inner_text().startswith("Ben, ")
        for key in ["1", "0", "m", "Backspace"]:
            page.keyboard.press(key)
            assert "a mark of 2 by Ben" in page.locator("#replace:visible").inner_text()
            page.keyboard.press("Escape")
        assert read_entry(grades_directory, "s9").manual_grades["reply"].marker == "Ben"
        page.keyboard.type("1y")
        wait_until_saved(page)
        assert page.locator("#owner-reply").inner_text() == ""
    grade = read_entry(grades_directory, "s9").manual_grades["reply"]
    assert (grade.marker, grade.points) == ("Maria", 1)


def test_key_is_ignored_while_next_page_loads(stored_classes, page):
    with serve_class(stored_classes) as url:
        open_student(page, url, "Berg")
        with page.expect_event("load"):
            page.evaluate("""() => {
                for (const key of ["a", "Enter", "0"])
                    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
            }""")
    assert read_entry(stored_classes / "homework", "s9").scores["reply"] == 3


def test_held_decisions_are_shown_one_at_a_time(stored_classes, page):
    with serve_class(stored_classes) as url:
        page.goto(url)
        page.get_by_role("row", name="mark to confirm").get_by_role("link").click()
        wait_for_heading(page, "Okafor")
        assert page.locator(".step h2").inner_text() == "Held: a mark of 1.5 for distances_to"
        assert "the work has changed" in page.locator(".step").inner_text()
        page.keyboard.type("you forgot")
        assert page.locator("#typing").is_visible()
        page.keyboard.press("Escape")
        type_and_wait_for_load(page, "x")
        assert page.locator(".step h2").inner_text() == "Held: a mark of 2 for reply"
        type_and_wait_for_load(page, "y")
        wait_for_heading(page, "19 of 20 graded")
        assert page.locator(".step").count() == 0


def test_total_adjustment_and_withdrawal_can_be_undone(stored_classes, page):
    with serve_class(stored_classes) as url:
        open_student(page, url, "Wu")
        for keys, expected in [
            ("s12\nAgreed\n", "12 of 20"),
            ("dq", "10 of 20"),
            ("sx", "14 of 20"),
            ("dx", "16 of 20"),
            ("zy", "withdrawn"),
            ("z", "16 of 20"),
        ]:
            type_and_wait_for_load(page, keys)
            assert expected in page.locator("h1").inner_text()


def test_conflicting_marks_from_two_servers_are_held(stored_classes, page, second_page):
    second_directory = stored_classes / "second"
    second_directory.mkdir()
    with (
        serve_class(stored_classes) as url,
        run_workbook_server(second_directory, "mark", "../homework", "--marker=Noor") as second_url,
    ):
        open_student(page, url, "Berg")
        open_student(second_page, second_url, "Berg")
        page.keyboard.type("1")
        wait_for_heading(page, "14 of 20")
        second_page.keyboard.type("123")
        wait_until_saved(second_page)
        step_text = second_page.locator(".step").inner_text()
        assert re.search(r"a mark of 1 for reply\s+Given by Maria, \d+ \w+ \d\d:\d\d", step_text)
        assert "a mark of 3, given by Noor" in step_text
        type_and_wait_for_load(second_page, "x")
        wait_for_heading(second_page, "16 of 20 graded")


def test_markers_keep_to_their_section_and_skip_each_other(stored_classes, page, second_page):
    with run_workbook_server(stored_classes, "mark", "homework") as url:
        enter_marker(page, url, "Zoë", "A")
        assert page.locator("#progress").inner_text() == "Zoë · A · 3 left"
        for key, expected in [("\n", "Kim"), ("n", "Diaz"), ("p", "Kim")]:
            type_and_wait_for_load(page, key)
            assert expected in page.locator("h1").inner_text()
        enter_marker(second_page, url, "Noor", "A")
        type_and_wait_for_load(second_page, "\n")
        assert "Novak" in second_page.locator("h1").inner_text()


def test_unknown_section_is_refused(stored_classes, capsys):
    assert main(["mark", str(stored_classes / "homework"), "--section=C"]) == 1
    assert "'C' is not one of the roster's sections: 'A', 'B'" in capsys.readouterr().err


def test_unmatched_file_comes_before_zero_for_missing_student(stored_classes, page):
    with open_store(stored_classes / "lab") as store:
        store.clear_decisions([item.id for item in store.decisions if item.is_file_decision])
    with serve_class(stored_classes, "lab") as url:
        open_student(page, url, "Novak")
        assert page.get_by_text("Give 0").count() == 0
        type_and_wait_for_load(page, "h")
        type_and_wait_for_load(page, "\n")
        wait_for_heading(page, "mystery.ipynb")
        type_and_wait_for_load(page, "fs5\n")
        wait_for_heading(page, "Novak, Ed (s5): 3 of 10")
        type_and_wait_for_load(page, "\n")
        type_and_wait_for_load(page, "y")
        wait_for_heading(page, "0 of 10 graded")


def test_full_disk_is_named_and_save_can_be_repeated(stored_classes, page, monkeypatch):
    (stored_classes / "sitecustomize.py").write_text(FULL_DISK_SIMULATION)
    monkeypatch.setenv("PYTHONPATH", str(stored_classes), prepend=os.pathsep)
    with serve_class(stored_classes) as url:
        open_student(page, url, "Berg")
        (stored_classes / "disk-is-full").touch()
        page.keyboard.type("a")
        page.get_by_text("reply is not saved. The disk is full.").wait_for()
        assert read_entry(stored_classes / "homework", "s9").total_score is None
        (stored_classes / "disk-is-full").unlink()
        type_and_wait_for_load(page, "\n")
    assert read_entry(stored_classes / "homework", "s9").total_score == 16


@needs_sandbox
def test_viewer_shows_inert_notebook_and_companion_files(class_directory, page):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    with serve_class(class_directory, "out") as url:
        open_student(page, url, "Bo")
        assert page.locator("#question-reply .answer img").evaluate("image => image.width") == 1
        page.keyboard.type("v")
        page.locator("#viewer .image img").wait_for()
        assert page.locator("#viewer :is(script, svg, img:not([src^='data:']))").count() == 0
        page.locator("#question-reply .answer img").evaluate("image => image.height = 2000")
        mark_box = page.locator("#question-reply [name=points]").bounding_box()
        assert mark_box["y"] + mark_box["height"] < page.viewport_size["height"]
        page.keyboard.type("b")
        page.get_by_role("cell", name="<b>1</b>").wait_for()
        with page.expect_download() as download:
            page.keyboard.type("l")
        assert download.value.suggested_filename == "b_results.csv"
        assert download.value.path().read_text() == RESULTS_CSV
    assert {urlsplit(item).netloc for item in requested_urls} == {urlsplit(url).netloc}


@needs_sandbox
def test_server_requires_token_and_has_no_kernel_api(class_directory):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with run_workbook_server(class_directory, "mark", "out") as url:
        root, token = url.split("?")
        assert "/login" in opener.open(f"{root}download/gradebook.csv").url
        for path, data, status in [("points", b"", "403"), (f"api/kernels?{token}", None, "404")]:
            with pytest.raises(urllib.error.HTTPError, match=status):
                opener.open(root + path, data)


@pytest.mark.parametrize(
    "text",
    [UNSAFE_MARKUP, "$\\href{javascript:x}{y}$", "$$</math><img src=x>$$", "![a](//x.org/a.png)"],
)
def test_student_markup_is_escaped(text):
    assert not any(
        tag in render_untrusted_markdown(text) for tag in ("<img", "<script", "<a ", "href=")
    )
