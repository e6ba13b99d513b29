"""The question banks are parsed and graded as Moodle's and Canvas's importers would do it."""

import base64
import html
import re
import subprocess
import sys
import zipfile
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest

from helpers.checking.practice import check_problem_answer
from helpers.plots.backgrounds import reuse_backgrounds
from helpers.problems import load_families
from workbook.cli import main
from workbook.quizzes import generation
from workbook.quizzes.banks import build_question_bank, create_canvas_zip, render_moodle_xml
from workbook.quizzes.generation import Question, Quiz, generate_quiz

LESSONS = range(1, 9)


def run_quiz_command(output_directory, *arguments):
    return main(["quiz", *arguments, "--out", str(output_directory), "--variants", "2"])


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def strip_tags(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def list_numbers_near_answer_and_mistakes(problem):
    """Every two-decimal answer near the expected answer or a known mistake."""
    centers = [problem.right, *(mistake.answer for mistake in problem.mistakes)]
    return [(round(center * 100) + step) / 100 for center in centers for step in range(-3, 4)]


@pytest.fixture(scope="module")
def quiz_bank_and_variants():
    """A bank with every family of the course."""
    families = [family for lesson in LESSONS for family in load_families(lesson)]
    rng = np.random.default_rng(0)
    quiz = Quiz(
        "All",
        "CODE",
        0,
        [Question(f, [], generation._sample_distinct_problems(f, rng, 3)) for f in families],
    )
    bank = build_question_bank(quiz)
    return quiz, bank, [variant for variants in bank.values() for variant in variants]


def matches_moodle_answer(answer_element, response, problem):
    text = answer_element.findtext("text")
    if problem.options:
        return strip_tags(text) == response
    return abs(float(text) - response) <= float(answer_element.findtext("tolerance"))


def test_moodle_grades_and_feedback_match_practice(quiz_bank_and_variants):
    quiz, bank, variants = quiz_bank_and_variants
    root = ElementTree.fromstring(render_moodle_xml(quiz, bank).encode())
    is_category = [element.get("type") == "category" for element in root]
    assert is_category == [True, False, False, False] * len(bank)
    questions = [element for element in root if element.get("type") != "category"]
    for question, variant in zip(questions, variants, strict=True):
        problem, answers = variant.problem, question.findall("answer")
        text = question.findtext("questiontext/text")
        assert text.startswith(variant.question_html)
        assert "| ---" not in text
        files = {f.get("name"): base64.b64decode(f.text) for f in question.iter("file")}
        assert list(files) == re.findall(r'"@@PLUGINFILE@@/([^"]+)"', text)
        assert [png[:4] for png in files.values()] == ([b"\x89PNG"] if problem.figure else [])
        if isinstance(problem.right, float):
            printed_key = answers.pop(0)
            assert printed_key.get("fraction") == "100"
            assert printed_key.findtext("tolerance") == "0"
            assert re.fullmatch(r"-?\d+\.\d\d", printed_key.findtext("text"))
            assert matches_moodle_answer(answers[0], float(printed_key.findtext("text")), problem)
        for response in problem.options or list_numbers_near_answer_and_mistakes(problem):
            matching_answers = [
                element for element in answers if matches_moodle_answer(element, response, problem)
            ]
            verdict = check_problem_answer(problem, response)
            assert len(matching_answers) == (verdict.status == "right" or bool(verdict.mistakes)), (
                response,
                problem,
            )
            for element in matching_answers:
                assert (element.get("fraction") == "100") == (verdict.status == "right")
                assert (
                    not verdict.mistakes
                    or strip_tags(element.findtext("feedback/text")) == verdict.message
                )


def test_canvas_grades_match_practice(quiz_bank_and_variants, tmp_path):
    quiz, bank, variants = quiz_bank_and_variants
    (tmp_path / "canvas.zip").write_bytes(create_canvas_zip(quiz, bank))
    package = zipfile.ZipFile(tmp_path / "canvas.zip")
    manifest = ElementTree.fromstring(package.read("imsmanifest.xml"))
    manifest_paths = [element.get("href") for element in manifest.iterfind(".//{*}file")]
    assert sorted([*manifest_paths, "imsmanifest.xml"]) == sorted(package.namelist())
    [settings] = [package.read(name) for name in manifest_paths if name.endswith("meta.xml")]
    totals = ElementTree.fromstring(settings).iterfind(".//{*}points_possible")
    assert {float(element.text) for element in totals} == {len(bank)}
    root = ElementTree.fromstring(package.read(manifest_paths[0]))
    assert [element.text for element in root.iterfind(".//{*}selection_number")] == ["1"] * len(
        bank
    )
    for item, variant in zip(root.iterfind(".//{*}item"), variants, strict=True):
        problem = variant.problem
        text = item.findtext("{*}presentation/{*}material/{*}mattext")
        assert strip_tags(text) == strip_tags(variant.question_html)
        images = re.findall(r'src="%24IMS-CC-FILEBASE%24/([^"]+)"', text)
        assert [unquote(name) in manifest_paths for name in images] == (
            [True] if problem.figure else []
        )
        feedback = [
            strip_tags("".join(element.itertext())) for element in item.iterfind("{*}itemfeedback")
        ]
        for mistake in problem.mistakes:
            assert any(mistake.message in comment for comment in feedback)
        [scored] = item.findall(".//{*}respcondition[{*}setvar='100']")
        if problem.options:
            label = f".//{{*}}response_label[@ident='{scored.findtext('.//{*}varequal')}']"
            assert strip_tags("".join(item.find(label).itertext())) == problem.right
            continue
        lower_bound, upper_bound = (
            float(scored.findtext(f".//{{*}}{tag}")) for tag in ("vargte", "varlte")
        )
        for response in list_numbers_near_answer_and_mistakes(problem):
            assert (lower_bound <= response <= upper_bound) == (
                check_problem_answer(problem, response).status == "right"
            )


def test_answer_key_range_matches_practice(quiz_bank_and_variants):
    _, _, variants = quiz_bank_and_variants
    for problem in (variant.problem for variant in variants if not variant.problem.options):
        bounds = [
            float(bound.replace("−", "-")) for bound in problem.accepted_answer_text.split(" to ")
        ]
        accepted_responses = [
            response
            for response in list_numbers_near_answer_and_mistakes(problem)
            if check_problem_answer(problem, response).status == "right"
        ]
        assert (bounds[0], bounds[-1]) == (min(accepted_responses), max(accepted_responses))


@pytest.mark.parametrize(
    "lessons", [*([lesson] for lesson in LESSONS), [2, 5], list(LESSONS)], ids=str
)
def test_a_quiz_takes_about_fifteen_minutes_and_covers_its_lessons(lessons):
    names = [{family.name for family in load_families(lesson)} for lesson in lessons]
    for seed in range(5):
        quiz = generate_quiz(lessons, seed, 3, 1)
        assert 14 <= quiz.minutes <= 16
        for lesson_family_names in names:
            assert any(question.family.name in lesson_family_names for question in quiz.questions)
        for question in quiz.questions:
            first, second, third = (
                problem.accepted_answer_text for problem in question.paper_problems
            )
            assert first != second != third


def test_seed_reproduces_quiz_and_extra_versions_do_not_change_earlier_ones(tmp_path):
    for name, seed in [("a", "7"), ("b", "7"), ("c", "8")]:
        assert run_quiz_command(tmp_path / name, "3", "02", "--seed", seed) == 0
    first = read_files(tmp_path / "a")
    assert first == read_files(tmp_path / "b")
    assert first["version-1.html"] != read_files(tmp_path / "c")["version-1.html"]
    assert run_quiz_command(tmp_path / "a", "2,3", "--seed", "7", "--versions", "3") == 0
    later = read_files(tmp_path / "a")
    assert later["version-2.html"] == first["version-2.html"]
    assert "version-3.html" in later


def test_paper_contains_no_answer_or_seed(tmp_path):
    run_quiz_command(tmp_path, "5", "--seed", "86420975")
    paper, key = (
        strip_tags((tmp_path / name).read_text()) for name in ("version-1.html", "key.html")
    )
    assert "86420975" in key
    assert "86420975" not in paper
    assert "Answer:" not in paper
    for question in generate_quiz([5], 86420975, 1, 1).questions:
        for mistake in question.paper_problems[0].mistakes:
            assert mistake.message in key
            assert mistake.message not in paper


@pytest.mark.parametrize(
    "second_arguments", [["3"], ["4", "--seed", "1"], ["3", "--seed", "1", "--versions=1"]]
)
def test_different_quiz_does_not_overwrite_answer_key(tmp_path, capsys, second_arguments):
    run_quiz_command(tmp_path, "3", "--seed", "1")
    before = read_files(tmp_path)
    assert run_quiz_command(tmp_path, *second_arguments) == 1
    assert read_files(tmp_path) == before
    assert "choose another --out" in capsys.readouterr().err


def test_unmanaged_file_is_not_overwritten(tmp_path):
    (tmp_path / "key.html").write_text("mine")
    assert run_quiz_command(tmp_path, "3") == 1
    assert read_files(tmp_path) == {"key.html": b"mine"}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["9"], "no problems for lesson 9"),
        (["knn"], "numbers"),
        (["3", "--versions", "0"], "from 1 to"),
        (["3", "--versions", "5000"], "from 1 to"),
        (["3", "--seed", "-1"], "0 or more"),
    ],
)
def test_invalid_arguments_are_reported(tmp_path, capsys, arguments, expected_message):
    assert run_quiz_command(tmp_path / "out", *arguments) == 1
    assert not (tmp_path / "out").exists()
    assert expected_message in capsys.readouterr().err


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_cached_background_changes_no_picture(lesson):
    rng, picture_count = np.random.default_rng(0), 0
    for family in load_families(lesson):
        figures = [problem.figure for _ in range(3) if (problem := family.draw(rng)).figure]
        with reuse_backgrounds():
            pictures = [draw() for draw in figures]
        assert pictures == [draw() for draw in figures], family.name
        picture_count += len(pictures)
    assert picture_count


def test_a_quiz_on_lesson_2_imports_neither_pandas_nor_sklearn(tmp_path):
    script = "import sys, workbook.cli; workbook.cli.main(); print(*sys.modules)"
    arguments = ["quiz", "2", "--seed", "1", "--variants", "1", "--out", tmp_path]
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert {"matplotlib", "pandas", "sklearn"} & set(output.split()) == {"matplotlib"}
