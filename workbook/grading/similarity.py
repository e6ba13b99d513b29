"""Find submissions that match the solution or each other by more than short right answers do."""

import ast
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache

from helpers.checking.cells import contains_solution
from workbook.grading.gradebook import GradebookEntry
from workbook.grading.models import AssignmentMetadata, LabMetadata

MIN_SYNTAX_NODE_COUNT = 20  # shorter code often coincides
PHRASE_WORD_COUNT = 5
MIN_PHRASE_COUNT = 20
MIN_SHARED_FINGERPRINT_FRACTION = 0.6  # of one answer's
MIN_SHARED_CODE_ANSWER_COUNT = 4
MIN_SHARED_CODE_ANSWER_FRACTION = 0.75

type Fingerprints = dict[str, frozenset[str]]  # by question
type Author = GradebookEntry | None  # None is the solution


@dataclass(frozen=True)
class SimilarityMatch:
    entry: GradebookEntry
    other: Author
    questions: list[str]

    @property
    def other_name(self) -> str:
        return self.other.display_name if self.other else "the solution"


class _FingerprintIndex:
    """An inverted index from each fingerprint to the authors whose answer has it."""

    def __init__(self, metadata: AssignmentMetadata, entries: list[GradebookEntry]) -> None:
        self.fingerprints: dict[Author, Fingerprints] = {
            None: _fingerprint_answers(metadata, metadata.solutions)
        }
        for entry in entries:
            self.fingerprints[entry] = _fingerprint_answers(metadata, entry.submission.answers)
        self._positions = {author: index for index, author in enumerate(self.fingerprints)}
        self._authors: dict[tuple[str, str], list[Author]] = defaultdict(list)
        for author, by_question in self.fingerprints.items():
            for question, fingerprints in by_question.items():
                for fingerprint in fingerprints:
                    self._authors[question, fingerprint].append(author)

    def find_shared_questions(self, entry: GradebookEntry) -> dict[Author, list[str]]:
        """Return the questions on which each other author's answer resembles `entry`'s."""
        shared = defaultdict(list)
        for question, fingerprints in self.fingerprints[entry].items():
            counts: Counter[Author] = Counter()
            for fingerprint in fingerprints:
                counts.update(self._authors[question, fingerprint])
            for author, count in counts.items():
                is_same_student = author is not None and author.student_id == entry.student_id
                is_similar = count >= MIN_SHARED_FINGERPRINT_FRACTION * len(fingerprints)
                if is_similar and not is_same_student:
                    shared[author].append(question)
        return {
            author: shared[author] for author in sorted(shared, key=self._positions.__getitem__)
        }


def find_similarity_matches(
    metadata: AssignmentMetadata, entries: list[GradebookEntry]
) -> list[SimilarityMatch]:
    """Return each student's closest match that is worth a review, listing each pair once."""
    if isinstance(metadata, LabMetadata):  # learners work in pairs, and may ask for the solution
        return []
    active_entries = [entry for entry in entries if entry.is_active]
    index = _FingerprintIndex(metadata, active_entries)
    matches: dict[tuple[Author, Author], SimilarityMatch] = {}
    for entry in active_entries:
        match = _find_closest_match(metadata, index, entry)
        if match and (match.other, entry) not in matches:
            matches[entry, match.other] = match
    return list(matches.values())


def _find_closest_match(
    metadata: AssignmentMetadata, index: _FingerprintIndex, entry: GradebookEntry
) -> SimilarityMatch | None:
    shared = index.find_shared_questions(entry)
    if any(contains_solution(answer) for answer in entry.submission.answers.values()):
        return SimilarityMatch(entry, None, shared.get(None) or list(metadata.points))
    candidates = [
        SimilarityMatch(entry, author, questions)
        for author, questions in shared.items()
        if _is_suspicious_overlap(metadata, questions, index.fingerprints[entry])
    ]
    return max(candidates, key=lambda match: len(match.questions), default=None)


def _is_suspicious_overlap(
    metadata: AssignmentMetadata, shared_questions: list[str], fingerprints: Fingerprints
) -> bool:
    """Whether a written answer is shared, or nearly all of the longer code answers are."""
    if any(question in metadata.rubrics for question in shared_questions):
        return True
    code_answer_count = sum(question not in metadata.rubrics for question in fingerprints)
    required_count = MIN_SHARED_CODE_ANSWER_FRACTION * code_answer_count
    return len(shared_questions) >= max(MIN_SHARED_CODE_ANSWER_COUNT, required_count)


def _fingerprint_answers(metadata: AssignmentMetadata, answers: dict[str, str]) -> Fingerprints:
    """Fingerprint the answers that are long enough for a match to be meaningful."""
    fingerprints = {}
    for question, answer in answers.items():
        if question in metadata.rubrics:
            phrases = _extract_phrases(answer) - _extract_phrases(metadata.prompts[question])
            if len(phrases) >= MIN_PHRASE_COUNT:
                fingerprints[question] = phrases
        elif normalized_code := _dump_normalized_syntax_tree(answer):
            fingerprints[question] = frozenset([normalized_code])
    return fingerprints


@lru_cache(maxsize=8192)
def _extract_phrases(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W\d]+", text.casefold())
    starts = range(len(words) - PHRASE_WORD_COUNT + 1)
    return frozenset(" ".join(words[start : start + PHRASE_WORD_COUNT]) for start in starts)


@lru_cache(maxsize=8192)
def _dump_normalized_syntax_tree(code: str) -> str | None:
    """Dump the syntax tree with its variables numbered; None if it is invalid or too short."""
    try:
        tree = ast.parse(code)
        # Lines that only show or check a result are no part of the answer.
        tree.body = [statement for statement in tree.body if not isinstance(statement, ast.Expr)]
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.expr | ast.stmt)]
        names = [node for node in nodes if isinstance(node, ast.Name)]
        assigned = dict.fromkeys(name.id for name in names if isinstance(name.ctx, ast.Store))
        numbers = {variable: str(number) for number, variable in enumerate(assigned)}
        for name in names:
            name.id = numbers.get(name.id, name.id)
        return ast.dump(tree) if len(nodes) >= MIN_SYNTAX_NODE_COUNT else None
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
