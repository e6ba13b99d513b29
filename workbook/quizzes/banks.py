"""A quiz's variants as question banks: QTI for Canvas, and XML for Moodle."""

import base64
import io
import itertools
import math
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import text2qti.config
import text2qti.qti
import text2qti.quiz
from markupsafe import escape

from helpers.plots.backgrounds import reuse_backgrounds
from helpers.plots.picture import Picture
from helpers.problems import Problem
from workbook.files import create_zip
from workbook.quizzes.generation import Quiz
from workbook.rendering import render_template
from workbook.untrusted_markdown import render_untrusted_markdown

# An LMS drops our style sheet, and gives a table no borders or padding.
_TABLE_CELL_STYLE = 'style="border: 1px solid #999; padding: 2px 10px"'


@dataclass(frozen=True)
class Variant:
    """A problem, with the HTML and the picture that both formats need."""

    name: str
    problem: Problem
    question_html: str
    solution_html: str
    picture: Picture | None

    @property
    def rounded_answer(self) -> str:
        """A float answer with the fewest decimals, at least two, that is still accepted, or ""."""
        expected = self.problem.right
        if not isinstance(expected, float):
            return ""
        candidates = (f"{expected:z.{decimal_count}f}" for decimal_count in itertools.count(2))
        tolerance = self.problem.tolerance
        return next(text for text in candidates if abs(float(text) - expected) <= tolerance)

    @property
    def feedback_by_answer(self) -> dict[float | str, str]:
        """The HTML feedback for each known wrong answer."""
        return {
            mistake.answer: f"<p>{escape(mistake.message)}</p>" for mistake in self.problem.mistakes
        }


QuestionBank = dict[str, list[Variant]]  # by question title


def build_question_bank(quiz: Quiz) -> QuestionBank:
    bank: QuestionBank = {}
    for question_number, question in enumerate(quiz.questions, start=1):
        with reuse_backgrounds():  # one family's figures share their styles
            bank[f"{question_number}. {question.family.title}"] = [
                _build_variant(f"{quiz.code}-{question_number}-{variant_number:03}", problem)
                for variant_number, problem in enumerate(question.bank_problems, start=1)
            ]
    return bank


def render_moodle_xml(quiz: Quiz, bank: QuestionBank) -> str:
    """Return a category for each question, from which Moodle can pick one variant at random."""
    return render_template("moodle.xml", quiz=quiz, bank=bank, base64=base64.b64encode)


def create_canvas_zip(quiz: Quiz, bank: QuestionBank) -> bytes:
    """Return a QTI package with a group for each question, from which Canvas picks one variant."""
    lines = [f"Quiz title: {quiz.title} ({quiz.code})"]
    with tempfile.TemporaryDirectory() as image_directory:  # text2qti reads images from files
        for variants in bank.values():
            lines += ["GROUP", "pick: 1", "points per question: 1"]
            for variant in variants:
                lines += _format_text2qti_question(variant, Path(image_directory))
            lines.append("END_GROUP")
        qti_quiz = text2qti.quiz.Quiz("\n".join(lines), config=text2qti.config.Config())
    qti_quiz.points_possible = len(bank)  # text2qti sums over every variant
    with zipfile.ZipFile(io.BytesIO(text2qti.qti.QTI(qti_quiz).zip_bytes())) as package:
        # Repack it without timestamps, so that the same seed gives the same bytes.
        file_names = [name for name in package.namelist() if not name.endswith("/")]
        return create_zip({name: package.read(name) for name in file_names})


def _build_variant(name: str, problem: Problem) -> Variant:
    # Canvas shows no letters beside the options, so give the option's text.
    answer = problem.right if problem.options else problem.format_answer(problem.right)
    return Variant(
        name,
        problem,
        question_html=_render_single_line_html(problem.question),
        solution_html=_render_single_line_html(f"{problem.working}\n\n**Answer: {answer}**"),
        picture=problem.figure() if problem.figure else None,
    )


def _format_text2qti_question(variant: Variant, image_directory: Path) -> list[str]:
    """Return the lines of text2qti input for `variant`, saving its picture in `image_directory`."""
    lines = [f"Title: {variant.name}", f"1. {variant.question_html}"]
    if picture := variant.picture:
        image_path = image_directory / f"{variant.name}.png"
        picture.save(image_path)
        alt_text = picture.description.replace("[", "(").replace("]", ")")
        lines += ["", f"   ![{alt_text}](<{image_path.as_posix()}>){{width={picture.width}}}"]
    lines.append(f"... {variant.solution_html}")
    expected = variant.problem.right
    if isinstance(expected, str):
        return lines + _format_text2qti_choices(variant)
    return lines + _format_text2qti_numeric_answer(variant.problem, expected)


def _format_text2qti_choices(variant: Variant) -> list[str]:
    lines = []
    for letter, option in variant.problem.options_by_letter.items():
        choice = f"{letter}) <p>{escape(option)}</p>"
        if option == variant.problem.right:
            lines.append(f"*{choice}")
        else:
            lines += [choice, f"... {variant.feedback_by_answer[option]}"]
    return lines


def _format_text2qti_numeric_answer(problem: Problem, expected: float) -> list[str]:
    # Canvas accepts every number that a question lists, so the mistakes share one comment.
    mistake_list = "\n".join(
        f"- {problem.format_answer(mistake.answer)}: {mistake.message}"
        for mistake in problem.mistakes
    )
    comment = _render_single_line_html(f"Is your answer one of these?\n\n{mistake_list}")
    # text2qti writes four decimals and rejects a bound of 0, which is widened by 0.0001.
    lower_bound = (math.ceil((expected - problem.tolerance) * 1e4) or -1) / 1e4
    upper_bound = (math.floor((expected + problem.tolerance) * 1e4) or 1) / 1e4
    return [f"- {comment}", f"= [{lower_bound}, {upper_bound}]"]


def _render_single_line_html(markdown: str) -> str:
    html = " ".join(str(render_untrusted_markdown(markdown)).split())
    for tag in ("td", "th"):
        html = html.replace(f"<{tag}>", f"<{tag} {_TABLE_CELL_STYLE}>")
    return html
