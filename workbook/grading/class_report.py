"""The class report of a homework or of a lab: its statistics, page and additional tables."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Any, ClassVar, NamedTuple

from workbook.grading.gradebook import GradebookEntry
from workbook.grading.models import (
    AssignmentMetadata,
    LabMetadata,
    Outcome,
    Submission,
)
from workbook.grading.similarity import find_similarity_matches
from workbook.grading.spreadsheet import CellValue

type Table = list[list[CellValue]]

HISTOGRAM_BIN_COUNT = 10
MAX_LISTED_MISTAKES = 12


class ReportedMistake(NamedTuple):
    question: str
    name: str  # empty if the answer matches no known mistake
    message: str


class QuestionStatistics(NamedTuple):
    mean_score_fraction: float
    answer_count: int


@dataclass
class ClassReport(ABC):
    template_name: ClassVar[str]

    metadata: AssignmentMetadata
    entries: list[GradebookEntry]

    @abstractmethod
    def build_template_context(self) -> dict[str, Any]:
        """Return the variables that are specific to `template_name`."""

    @abstractmethod
    def build_additional_tables(self) -> dict[str, Table]:
        """Return the tables to write besides the gradebook, by file name."""

    def _list_known_mistakes(self, submission: Submission, question: str) -> list[ReportedMistake]:
        messages = self.metadata.mistake_messages.get(question, {})
        return [
            ReportedMistake(question, name, messages.get(name, ""))
            for name in submission.get_mistake_names(question)
        ]


class HomeworkReport(ClassReport):
    template_name = "report.html"

    def build_template_context(self) -> dict[str, Any]:
        """Until every score is final, the statistics exclude the written questions."""
        entries = [entry for entry in self.entries if not entry.problem]
        are_scores_final = all(entry.has_final_score for entry in entries)
        if are_scores_final:
            questions = list(self.metadata.points)
            totals = [entry.total_score for entry in entries]
        else:
            questions = self.metadata.autograded_questions
            totals = [entry.compute_subtotal(questions) for entry in entries]
        scores = [total for total in totals if total is not None]
        max_score = sum(self.metadata.points[question] for question in questions)
        return {
            "are_scores_final": are_scores_final,
            "feedback_entries": [entry for entry in entries if entry.has_feedback_page],
            "max_score": max_score,
            "score_count": len(scores),
            "median_score": median(scores) if scores else None,
            "histogram": _compute_histogram(scores, max_score),
            "question_statistics": self._compute_question_statistics(entries, questions),
            "mistake_counts": self._count_common_mistakes(entries),
            "similarity_matches": find_similarity_matches(self.metadata, self.entries),
        }

    def build_additional_tables(self) -> dict[str, Table]:
        return {}

    def _compute_question_statistics(
        self, entries: list[GradebookEntry], questions: list[str]
    ) -> dict[str, QuestionStatistics]:
        statistics = {}
        for question in questions:
            scores = [entry.scores[question] for entry in entries if question in entry.scores]
            max_points = self.metadata.points[question]
            if scores and max_points:
                mean_fraction = sum(scores) / max_points / len(scores)
                statistics[question] = QuestionStatistics(mean_fraction, len(scores))
        return statistics

    def _count_common_mistakes(
        self, entries: list[GradebookEntry]
    ) -> list[tuple[ReportedMistake, int]]:
        counts: Counter[ReportedMistake] = Counter()
        for entry in entries:
            for question in entry.submission.feedback:
                counts.update(self._list_known_mistakes(entry.submission, question))
        return counts.most_common(MAX_LISTED_MISTAKES)


class LabReport(ClassReport):
    template_name = "report_lab.html"

    @property
    def autograded_entries(self) -> list[GradebookEntry]:
        """Includes unidentified files, and each of a student's competing files."""
        return [
            entry
            for entry in self.entries
            if entry.submission.feedback and entry.is_active and not entry.file_problem
        ]

    @property
    def counted_entries(self) -> list[GradebookEntry]:
        """The last of each student's `autograded_entries`, so that statistics count them once."""
        entries = self.autograded_entries
        return list({entry.student_id or entry.submission.id: entry for entry in entries}.values())

    def build_template_context(self) -> dict[str, Any]:
        return {
            "autograded_entries": self.autograded_entries,
            "outcome_counts": self._count_outcomes_by_exercise(),
            "mistake_counts": self._count_common_mistakes(),
        }

    def build_additional_tables(self) -> dict[str, Table]:
        table: Table = [["student", "name", "file", "completion_percent", *self.metadata.points]]
        for entry in self.autograded_entries:
            submission = entry.submission
            outcomes = [
                ": ".join([submission.get_outcome(name), *submission.get_mistake_names(name)])
                for name in self.metadata.points
            ]
            identity = [entry.student_id, entry.student_name, submission.filename]
            table.append([*identity, entry.percentage, *outcomes])
        return {"exercises.csv": table}

    def _count_outcomes_by_exercise(self) -> dict[str, Counter[Outcome]]:
        """Required exercises come first, and among them the most often missed."""
        entries = self.counted_entries
        counts = {
            name: Counter(entry.submission.get_outcome(name) for entry in entries)
            for name in self.metadata.points
        }

        def get_priority(name: str) -> tuple[float, int, int]:
            incorrect_count = counts[name][Outcome.INCORRECT]
            unsolved_count = counts[name][Outcome.BLANK] + counts[name][Outcome.NEEDS_REVIEW]
            return self.metadata.points[name], incorrect_count + unsolved_count, incorrect_count

        return {name: counts[name] for name in sorted(counts, key=get_priority, reverse=True)}

    def _count_common_mistakes(self) -> list[tuple[ReportedMistake, int]]:
        """Count known mistakes, and any other feedback message that several students received."""
        counts: Counter[ReportedMistake] = Counter()
        for entry in self.counted_entries:
            for question, feedback in entry.submission.feedback.items():
                if mistakes := self._list_known_mistakes(entry.submission, question):
                    counts.update(mistakes)
                elif entry.submission.get_outcome(question) is Outcome.INCORRECT:
                    counts[ReportedMistake(question, "", feedback.message)] += 1
        common_mistakes = [
            (mistake, count) for mistake, count in counts.most_common() if mistake.name or count > 1
        ]
        return common_mistakes[:MAX_LISTED_MISTAKES]


def create_class_report(metadata: AssignmentMetadata, entries: list[GradebookEntry]) -> ClassReport:
    if isinstance(metadata, LabMetadata):
        return LabReport(metadata, entries)
    return HomeworkReport(metadata, entries)


def _compute_histogram(scores: list[float], max_score: float) -> list[int]:
    """Count the scores in equal-width bins. The last bin includes `max_score` and above."""
    counts = [0] * HISTOGRAM_BIN_COUNT
    for score in scores:
        bin_index = int(HISTOGRAM_BIN_COUNT * score / (max_score or 1))
        counts[min(bin_index, HISTOGRAM_BIN_COUNT - 1)] += 1
    return counts
