"""A marker's decisions, which are the records of the decision log.

The field names of `Basis` and `Decision` are keys of format 4. Changing one changes the format.
"""

import hashlib
import secrets
from enum import StrEnum
from typing import Self

import msgspec

from workbook.grading.models import Action, AssignmentMetadata, Submission

UNKNOWN_ANSWER_DIGEST = "unknown"  # equals the digest of no answer


class DecisionKind(StrEnum):
    POINTS = "points"  # for a question, or a total
    COMMENT = "comment"  # on a question, or on the total
    ADJUSTMENT = "adjustment"
    ACCEPTANCE = "acceptance"
    WITHDRAWAL = "withdrawal"
    NOTE = "note"  # the cells of columns that a user added to a sheet; no student sees them
    CLEAR = "clear"  # removes the decisions that it supersedes
    DISCARD = "discard"  # removes them for its own submission only


class HoldReason(StrEnum):
    """Why a decision does not count until a marker confirms, replaces or discards it."""

    CONFLICT = "conflicting marks"
    ANSWER_CHANGED = "answer changed"
    AUTO_SCORE_CHANGED = "automatic score changed"
    MAXIMUM_CHANGED = "maximum changed"
    RESTORED = "restored from an old sheet"


class Basis(msgspec.Struct, frozen=True):
    """What a decision was made against. For a total or an adjustment, the whole submission."""

    answer_digest: str
    auto_score: float | None
    max_points: float

    def serialize(self) -> str:
        """Return text for a form field or a row token, which `parse` reads."""
        auto_score = "" if self.auto_score is None else f"{self.auto_score:.10g}"
        return f"{self.answer_digest}:{auto_score}:{self.max_points:.10g}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the result of `serialize`. Raise `ValueError` for any other text."""
        answer_digest, auto_score, max_points = text.split(":")
        return cls(answer_digest, float(auto_score) if auto_score else None, float(max_points))


def generate_decision_id() -> str:
    return "d" + secrets.token_hex(6)


class Decision(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One act by a marker. It is never modified; a later decision supersedes it."""

    id: str = msgspec.field(default_factory=generate_decision_id)
    kind: DecisionKind
    submission_id: str = ""
    question: str = ""  # a question name or an `Action`
    student_id: str = ""  # the owner, for an acceptance; otherwise informational
    marker: str = ""
    created_at: str = ""  # ISO 8601; empty if migrated from an older format
    supersedes: tuple[str, ...] = ()  # IDs of the decisions that its author saw and replaced
    points: float | None = None
    is_percentage: bool = False  # an adjustment may be a percentage of the maximum score
    rubric_points: dict[str, float] = {}  # by criterion; empty if the points were typed
    text: str = ""  # a comment, or the reason for an adjustment, acceptance or withdrawal
    extra_cells: dict[str, str] = {}  # by the name of a column that a user added
    basis: Basis | None = None
    import_key: str = ""  # identifies the edit of a sheet, so that it is imported only once
    import_origin: str = ""  # identifies the row as it was written, in every copy of its sheet
    conflicts_with: tuple[str, ...] = ()  # IDs of other versions of that row, of unknown order
    is_restored: bool = False  # format 3 had removed it, and an old sheet still showed it
    # The first format 3 sheet version that showed it, and the first that no longer did.
    legacy_versions: tuple[int, int | None] | None = None

    @property
    def formatted_points(self) -> str:
        if self.points is None:
            return ""
        return f"{self.points:g}%" if self.is_percentage else f"{self.points:g}"

    @property
    def is_file_decision(self) -> bool:
        return self.kind in (DecisionKind.ACCEPTANCE, DecisionKind.WITHDRAWAL)

    @property
    def is_removal(self) -> bool:
        return self.kind in (DecisionKind.CLEAR, DecisionKind.DISCARD)


# These actions' rows are one decision each. Any other row has points, a comment and a note.
KIND_BY_ACTION: dict[str, DecisionKind] = {
    Action.ADJUST: DecisionKind.ADJUSTMENT,
    Action.ACCEPT: DecisionKind.ACCEPTANCE,
    Action.WITHDRAW: DecisionKind.WITHDRAWAL,
}


def create_removal(decision: Decision) -> Decision:
    return Decision(
        kind=DecisionKind.CLEAR,
        submission_id=decision.submission_id,
        question=decision.question,
        student_id=decision.student_id,
        supersedes=(decision.id,),
    )


def compute_digest(*values: object, length: int = 12) -> str:
    """Hash JSON-compatible values. Digests are stored, so the encoding must never change."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:length]


def compute_basis(metadata: AssignmentMetadata, submission: Submission, question: str) -> Basis:
    """Return the present answer, automatic score and maximum of a question or an `Action`."""
    if question in metadata.points:
        answers = [submission.answers.get(question, "")]
        auto_score = submission.auto_scores.get(question)
        max_points = metadata.points[question]
    else:
        answers = [answer for _, answer in sorted(submission.answers.items())]
        auto_score = sum(submission.auto_scores.values()) if submission.auto_scores else None
        max_points = metadata.max_score
    text = " ".join(" ".join(answers).split())
    return Basis(
        answer_digest=hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8],
        auto_score=None if auto_score is None else float(round(auto_score, 6)),
        max_points=float(round(max_points, 6)),
    )
