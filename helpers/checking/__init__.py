"""The exercise checker. A lesson needs only `lab = Lab("02_knn")`, then `lab.check("name")`.

The other exports are the interface that `workbook` uses.
"""

# Reading cells or feedback then does not import pandas.
__lazy_modules__ = [
    "helpers.checking.cells",
    "helpers.checking.comparison",
    "helpers.checking.diagnosis",
    "helpers.checking.execution",
    "helpers.checking.feedback",
    "helpers.checking.formatting",
    "helpers.checking.isolation",
    "helpers.checking.lab",
    "helpers.checking.literals",
    "helpers.checking.observer",
    "helpers.checking.practice",
    "helpers.checking.public_checks",
    "helpers.checking.results",
    "helpers.checking.specs",
    "helpers.checking.substitution",
    "helpers.checking.tasks",
]

from helpers.checking.cells import (
    ANSWER_PLACEHOLDER,
    BEGIN_SOLUTION,
    END_SOLUTION,
    contains_approximate_solution_marker,
    contains_embedded_checks,
    contains_homework_assignment,
    contains_homework_call,
    contains_homework_call_with_checks_name,
    contains_solution,
    embed_checks,
    get_exercise_name,
    get_grade_id,
    replace_checks_name,
    replace_solutions,
    strip_scaffolding,
)
from helpers.checking.comparison import Comparator, is_labeled_mapping
from helpers.checking.diagnosis import diagnose_results
from helpers.checking.execution import describe_exception, run_test_cases
from helpers.checking.feedback import (
    STATUS_METADATA_KEY,
    Feedback,
    FeedbackStatus,
    get_output_feedback_status,
)
from helpers.checking.formatting import format_value
from helpers.checking.isolation import find_referenced_globals
from helpers.checking.lab import Lab
from helpers.checking.literals import find_literal_assignments
from helpers.checking.observer import CheckObserver, set_check_observer
from helpers.checking.practice import Practice
from helpers.checking.public_checks import serialize_public_checks
from helpers.checking.results import (
    BlankAnswer,
    ExecutionFailure,
    ExecutionResult,
    FailureReason,
    RaisedException,
    ReturnedValue,
    UndefinedAnswer,
    get_returned_values,
    parse_result,
    serialize_result,
)
from helpers.checking.specs import (
    ExerciseSpec,
    FunctionSpec,
    ValueSpec,
    build_function_spec,
    build_value_spec,
)
from helpers.checking.substitution import substitute_reference_solutions
from helpers.checking.tasks import FunctionTask, Task, ValueTask, parse_task, serialize_task

__all__ = [
    "ANSWER_PLACEHOLDER",
    "BEGIN_SOLUTION",
    "END_SOLUTION",
    "STATUS_METADATA_KEY",
    "BlankAnswer",
    "CheckObserver",
    "Comparator",
    "ExecutionFailure",
    "ExecutionResult",
    "ExerciseSpec",
    "FailureReason",
    "Feedback",
    "FeedbackStatus",
    "FunctionSpec",
    "FunctionTask",
    "Lab",
    "Practice",
    "RaisedException",
    "ReturnedValue",
    "Task",
    "UndefinedAnswer",
    "ValueSpec",
    "ValueTask",
    "build_function_spec",
    "build_value_spec",
    "contains_approximate_solution_marker",
    "contains_embedded_checks",
    "contains_homework_assignment",
    "contains_homework_call",
    "contains_homework_call_with_checks_name",
    "contains_solution",
    "describe_exception",
    "diagnose_results",
    "embed_checks",
    "find_literal_assignments",
    "find_referenced_globals",
    "format_value",
    "get_exercise_name",
    "get_grade_id",
    "get_output_feedback_status",
    "get_returned_values",
    "is_labeled_mapping",
    "parse_result",
    "parse_task",
    "replace_checks_name",
    "replace_solutions",
    "run_test_cases",
    "serialize_public_checks",
    "serialize_result",
    "serialize_task",
    "set_check_observer",
    "strip_scaffolding",
    "substitute_reference_solutions",
]
