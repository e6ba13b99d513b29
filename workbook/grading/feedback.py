"""A student's feedback, as a page and as a notebook. It holds no solution."""

import base64
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from helpers.checking import Feedback, FeedbackStatus
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.marking.previews import load_answer_attachments
from workbook.grading.models import Action, LabMetadata
from workbook.rendering import render_template
from workbook.untrusted_markdown import list_embedded_images, render_untrusted_markdown

_COMMENT_LABEL = "From your instructor:"


@dataclass(frozen=True)
class QuestionFeedback:
    name: str
    score_label: str  # follows the name in the heading
    prompt: str  # Markdown, from the hand-out
    answer: str  # untrusted
    is_written: bool
    diagnosis: Feedback | None  # untrusted, since it may quote the answer
    notes: list[str]  # on how it was scored
    rubric_lines: list[str]  # one for each criterion, if their points are known
    comments: list[str]


@dataclass(frozen=True)
class StudentFeedback:
    title: str
    recipient: str  # untrusted: it names the student and the file
    total: str
    total_notes: list[str]
    comments: list[str]  # on the whole submission
    questions: list[QuestionFeedback]


def build_student_feedback(entry: GradebookEntry) -> StudentFeedback:
    submission = entry.submission
    recipient = f"Feedback for {entry.display_name}"
    if submission.filename:
        recipient += f" on {submission.filename}"
    if submission.is_late:
        recipient += ", handed in late"
    was_graded = bool(submission.answers or submission.feedback)
    questions = [
        _build_question_feedback(entry, name)
        for name in entry.metadata.points
        if was_graded or name in entry.comments
    ]
    return StudentFeedback(
        title=entry.metadata.title,
        recipient=recipient,
        total=_describe_total(entry),
        total_notes=_list_total_notes(entry),
        comments=_list_comments(entry, Action.TOTAL),
        questions=questions,
    )


def render_feedback_page(entry: GradebookEntry, grades_directory: Path) -> str:
    feedback = build_student_feedback(entry)
    notebook_path = grades_directory / entry.submission.stored_path
    written_answers = {}
    for question in feedback.questions:
        if question.is_written:
            attachments = load_answer_attachments(notebook_path, question.answer)
            written_answers[question.name] = render_untrusted_markdown(question.answer, attachments)
    return render_template(
        "feedback.html",
        feedback=feedback,
        written_answers=written_answers,
        comment_label=_COMMENT_LABEL,
    )


def render_feedback_notebook(entry: GradebookEntry, grades_directory: Path) -> str:
    """Return a notebook of Markdown cells, in which all text but the hand-out's is fenced."""
    feedback = build_student_feedback(entry)
    summary = [f"# {feedback.title}", _fence_text(feedback.recipient), f"**{feedback.total}**"]
    summary += map(_fence_text, feedback.total_notes)
    summary += _format_comments(feedback.comments)
    cells = [_create_cell(summary)]
    notebook_path = grades_directory / entry.submission.stored_path
    for number, question in enumerate(feedback.questions, start=1):
        # A prompt has its own cell, so that markup left open in it cannot disable a fence.
        heading = f"## {number}. `{question.name}`{question.score_label}"
        cells.append(_create_cell([heading, question.prompt]))
        attachments = _build_attachments(question, notebook_path)
        result_cell = _create_cell(_format_question_result(question, list(attachments)))
        if attachments:
            result_cell["attachments"] = attachments
        cells.append(result_cell)
    for index, cell in enumerate(cells):
        cell["id"] = f"feedback-{index}"
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernelspec}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def _create_cell(paragraphs: list[str]) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": "\n\n".join(paragraphs)}


def _build_attachments(
    question: QuestionFeedback, notebook_path: Path
) -> dict[str, dict[str, str]]:
    """Return a written answer's raster images as cell attachments, under generated names."""
    if not question.is_written:
        return {}
    attachments = load_answer_attachments(notebook_path, question.answer)
    images = list_embedded_images(question.answer, attachments)
    return {
        f"image-{number}": {image.media_type: base64.b64encode(image.content).decode()}
        for number, image in enumerate(images, start=1)
    }


def _describe_total(entry: GradebookEntry) -> str:
    if entry.total_score is None:
        return "Your total will appear once your instructor has finished marking."
    if isinstance(entry.metadata, LabMetadata):
        return f"Completion credit: {entry.percentage}%."
    return f"{entry.total_score:g} of {entry.metadata.max_score:g} points."


def _list_total_notes(entry: GradebookEntry) -> list[str]:
    notes = []
    if Action.TOTAL in entry.manual_grades:
        notes.append("Your instructor set this total.")
    elif isinstance(entry.metadata, LabMetadata):
        notes.append(
            "Credit is the share of the required exercises in your copy that you attempted, "
            "right or wrong."
        )
    for adjustment in entry.adjustments:
        points = adjustment.formatted_points.replace("-", "−")
        notes.append(f"Adjusted by {points}: {adjustment.text}")
    return notes


def _list_comments(entry: GradebookEntry, question: str) -> list[str]:
    return [comment.text for comment in entry.comments.get(question, [])]


def _build_question_feedback(entry: GradebookEntry, name: str) -> QuestionFeedback:
    metadata, submission = entry.metadata, entry.submission
    answer = submission.answers.get(name, "")
    is_written = name in metadata.rubrics
    diagnosis = submission.feedback.get(name)
    notes = []
    if is_written:
        if submission.answers and not answer:
            notes.append("No answer was found.")
    elif diagnosis is None or name in submission.review_reasons:
        diagnosis = None
        notes.append("This question could not be graded automatically.")
    elif diagnosis.status is FeedbackStatus.BLANK and not answer:
        diagnosis = None
        notes.append("No answer was found.")
    if name in entry.manual_grades:
        if not is_written:
            notes.append("Your instructor set these points.")
    elif diagnosis and 0 < entry.scores.get(name, 0) < metadata.points[name]:
        notes.append("The idea was right, so it earns part of the points.")
    return QuestionFeedback(
        name=name,
        score_label=_format_score_label(entry, name),
        prompt=metadata.prompts.get(name, ""),
        answer=answer,
        is_written=is_written,
        diagnosis=diagnosis,
        notes=notes,
        rubric_lines=_list_rubric_lines(entry, name),
        comments=_list_comments(entry, name),
    )


def _list_rubric_lines(entry: GradebookEntry, question: str) -> list[str]:
    """Omit the wording of a criterion that earned nothing, since it states the solution."""
    grade = entry.manual_grades.get(question)
    rubric_points = entry.get_rubric_points(question)
    if grade is None or (grade.points and not rubric_points):
        return []
    lines = []
    rubric = entry.metadata.rubrics.get(question, {})
    for number, (criterion, max_points) in enumerate(rubric.items(), start=1):
        points = rubric_points.get(criterion, 0)
        description = criterion if points else f"Line {number} of the rubric was not met."
        lines.append(f"{points:g} of {max_points:g}: {description}")
    return lines


def _format_score_label(entry: GradebookEntry, question: str) -> str:
    max_points = entry.metadata.points[question]
    if isinstance(entry.metadata, LabMetadata):
        return "" if max_points else " (optional)"
    score = entry.scores.get(question)
    return f": – of {max_points:g}" if score is None else f": {score:g} of {max_points:g}"


def _format_question_result(question: QuestionFeedback, attachment_names: list[str]) -> list[str]:
    paragraphs = []
    if question.answer:
        language = "text" if question.is_written else "python"
        paragraphs += ["**Your answer:**", _fence_text(question.answer, language)]
    paragraphs += [f"![A picture in your answer](attachment:{name})" for name in attachment_names]
    if question.diagnosis:
        paragraphs.append(_fence_text(repr(question.diagnosis)))
    paragraphs += question.notes
    if question.rubric_lines:
        paragraphs += ["**Rubric:**", _fence_text("\n".join(question.rubric_lines))]
    return paragraphs + _format_comments(question.comments)


def _format_comments(comments: list[str]) -> list[str]:
    if not comments:
        return []
    return [f"**{_COMMENT_LABEL}**", *map(_fence_text, comments)]


def _fence_text(text: str, language: str = "text") -> str:
    """Return a Markdown code block whose fence is longer than any run of backticks in `text`."""
    longest_run = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{text.encode(errors='replace').decode()}\n{fence}"
