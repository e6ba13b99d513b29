"""The state of one grades directory: its assignment, submissions, roster and settings."""

from dataclasses import dataclass, field
from functools import cached_property

from workbook.grading.lms.roster import Roster
from workbook.grading.models import AssignmentMetadata, Submission

DEFAULT_TIMEOUT_SECONDS = 20


@dataclass
class GradingState:
    metadata: AssignmentMetadata
    submissions: dict[str, Submission] = field(default_factory=dict)  # by ID
    roster_table: list[list[str]] = field(default_factory=list)
    expected_student_ids: list[str] = field(default_factory=list)  # used without a roster
    lms_column: str = ""  # as given by --column
    lms_max_score: float | None = None  # as given by --out-of
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS

    @cached_property
    def roster(self) -> Roster | None:
        return Roster(self.roster_table) if self.roster_table else None

    def set_roster(self, table: list[list[str]]) -> None:
        self.roster = Roster(table)
        self.roster_table = table
        self.expected_student_ids = []

    def resolve_lms_column(self) -> str:
        """Return the LMS column to fill: the chosen one, else an inferred one, else ""."""
        if not self.roster:
            return ""
        columns = self.roster.list_assignment_columns()
        if self.lms_column and (self.lms_column in columns or not columns):
            return self.lms_column
        patterns = self.metadata.list_column_name_patterns()
        return self.roster.find_assignment_column(self.metadata.title, patterns)

    def resolve_lms_max_score(self) -> float | None:
        """Return the LMS column's maximum: the chosen one, else the roster's, else None."""
        if not self.roster:
            return None
        if self.lms_max_score:
            return self.lms_max_score
        return self.roster.get_max_points(self.resolve_lms_column(), self.metadata.max_score)
