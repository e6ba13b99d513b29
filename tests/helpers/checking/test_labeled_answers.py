from pathlib import Path

import pytest
from labeled_answer_files import compute_labeled_answer_feedback, read_labeled_answers

from helpers.checking import FeedbackStatus
from helpers.checking.diagnosis import MIN_CONCLUSIVE_TEST_CASES

PATHS = sorted((Path(__file__).parent / "labeled_answers").glob("*.txt"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_feedback_status_matches_label(path):
    for answer in read_labeled_answers(path):
        if answer.expected_status is FeedbackStatus.WRONG:
            # An answer that fails one of the first test cases cannot pass all of them.
            feedback = compute_labeled_answer_feedback(
                answer, 0, max_test_cases=MIN_CONCLUSIVE_TEST_CASES
            )
            if feedback.status is FeedbackStatus.WRONG:
                continue
        feedback = compute_labeled_answer_feedback(answer, timeout_seconds=0)
        assert feedback.status is answer.expected_status, f"{answer}: {feedback}"
