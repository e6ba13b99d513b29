from fractions import Fraction
from itertools import count

import numpy as np
import pytest

from helpers.checking import Lab, Practice, practice
from helpers.checking.practice import MISSED_PROBLEMS_FILE, check_problem_answer
from helpers.exercises import Mistake
from helpers.problems import Family, Problem, load_families

NUMERIC_PROBLEM = Problem(
    "?", 2 / 3, mistakes=[Mistake("other", "That is the rest.", 1 / 3)], working=""
)
CHOICE_PROBLEM = Problem(
    "?",
    "recall",
    mistakes=[Mistake("precision", "Misses cost more here.", "precision")],
    working="",
    options=["precision", "recall"],
)


@pytest.fixture(autouse=True)
def isolate_directory_and_clock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(practice, "monotonic", count(step=60).__next__)


def create_practice(lessons, seed=0):
    lab = Practice(lessons)
    lab._rng = np.random.default_rng(seed)
    return lab


def answer_next_problem_and_get_family_name(lab, correctly=True):
    """Pose and answer one problem, and return the name of its family."""
    lab.practice()
    lab.answer(lab._problem.right if correctly else lab._problem.mistakes[0].answer)
    return lab._family_name


@pytest.mark.parametrize(
    "answer", [0.67, 0.667, "2/3", " 0.67 ", "67%", Fraction(2, 3), np.float32(2 / 3), [0.67]]
)
def test_numeric_answer_is_accepted_in_common_formats(answer):
    assert check_problem_answer(NUMERIC_PROBLEM, answer).status == "right"


@pytest.mark.parametrize("answer", [0.66, 0.68, 0.7, 67, -0.67, 1])
def test_unrecognized_wrong_number_matches_no_mistake(answer):
    feedback = check_problem_answer(NUMERIC_PROBLEM, answer)
    assert (feedback.status, feedback.mistakes) == ("wrong", ())


@pytest.mark.parametrize("answer", ["b", "B", "(b)", "b)", "b.", "(b) recall", "Recall"])
def test_choice_is_accepted_by_letter_or_text(answer):
    assert check_problem_answer(CHOICE_PROBLEM, answer).status == "right"


@pytest.mark.parametrize("answer", [..., None, "", "z", [1, 2], print, True, float("nan")])
@pytest.mark.parametrize("problem", [NUMERIC_PROBLEM, CHOICE_PROBLEM])
def test_invalid_answer_is_blank_and_gets_usage_message(problem, answer):
    feedback = check_problem_answer(problem, answer)
    assert feedback.status == "blank"
    assert "lab.answer(" in feedback.message


def test_lab_poses_a_problem_diagnoses_a_mistake_and_shows_the_working(capsys):
    lab = Lab("02_knn")
    lab.answer(3)
    assert "No problem is open" in capsys.readouterr().out
    answer_next_problem_and_get_family_name(lab, correctly=False)
    assert lab._problem.mistakes[0].message in capsys.readouterr().out
    lab.working()
    assert "Answer: " in capsys.readouterr().out


def test_every_family_is_posed_before_any_repeats():
    lab = create_practice([2, 3])
    family_names = [family.name for lesson in (2, 3) for family in load_families(lesson)]
    assert sorted(answer_next_problem_and_get_family_name(lab) for _ in family_names) == sorted(
        family_names
    )


@pytest.mark.parametrize("seed", range(3))
def test_missed_family_repeats_until_first_attempt_is_correct(seed):
    lab = create_practice([2, 3], seed)
    missed_family = answer_next_problem_and_get_family_name(lab, correctly=False)
    lab.answer(lab._problem.right)
    assert answer_next_problem_and_get_family_name(lab) != missed_family
    lab.practice()
    lab.working()
    lab.answer(lab._problem.right)
    assert lab._family_name == missed_family
    assert [answer_next_problem_and_get_family_name(lab) == missed_family for _ in range(6)] == [
        False,
        True,
        False,
        False,
        False,
        False,
    ]


def test_missed_family_persists_across_practice_instances():
    missed_family = answer_next_problem_and_get_family_name(create_practice(2), correctly=False)
    assert answer_next_problem_and_get_family_name(create_practice(3)) != missed_family
    assert answer_next_problem_and_get_family_name(create_practice([1, 2, 3])) == missed_family


def test_every_family_is_posed_when_all_answers_are_wrong():
    lab = create_practice(2)
    family_names = {family.name for family in load_families(2)}
    assert {
        answer_next_problem_and_get_family_name(lab, correctly=False)
        for _ in range(2 * len(family_names))
    } == family_names


@pytest.mark.parametrize(
    "corrupt", [lambda path: path.mkdir(), lambda path: path.write_bytes(b"\xff gone\0")]
)
def test_practice_continues_when_missed_problems_file_is_corrupt(tmp_path, corrupt):
    corrupt(tmp_path / MISSED_PROBLEMS_FILE)
    lab = create_practice(2)
    assert answer_next_problem_and_get_family_name(
        lab, correctly=False
    ) != answer_next_problem_and_get_family_name(lab)


def test_deleting_missed_problems_file_resets_repetition(tmp_path):
    lab = create_practice("2, 3")
    missed_family = answer_next_problem_and_get_family_name(lab, correctly=False)
    (tmp_path / MISSED_PROBLEMS_FILE).unlink()
    assert missed_family not in [answer_next_problem_and_get_family_name(lab) for _ in range(4)]


def test_run_all_neither_checks_a_stale_answer_nor_records_a_miss(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(practice, "monotonic", count(step=0.01).__next__)
    lab = create_practice(2)
    answer_next_problem_and_get_family_name(lab, correctly=False)
    lab.working()
    output = capsys.readouterr().out
    assert "run this cell again" in output
    assert "Not yet" not in output
    assert "Answer: " in output
    assert not (tmp_path / MISSED_PROBLEMS_FILE).exists()


@pytest.mark.parametrize("arguments", [(), (0, 25)])
def test_missing_argument_or_decimal_comma_gets_usage_message(arguments, tmp_path, capsys):
    lab = create_practice(2)
    lab.practice()
    capsys.readouterr()
    lab.answer(*arguments)
    assert "Answer with" in capsys.readouterr().out
    assert not (tmp_path / MISSED_PROBLEMS_FILE).exists()


@pytest.mark.parametrize("lessons", [[], [9], [2, 20], "kNN"])
def test_lessons_without_problems_raise_value_error(lessons):
    with pytest.raises(ValueError, match="lesson"):
        Practice(lessons).practice()


@pytest.mark.parametrize("answer", [0.5, 0.3846])
def test_draw_rejects_answer_near_a_mistake_or_with_ambiguous_rounding(answer):
    problem = Problem("?", answer, mistakes=[Mistake("near", "", 0.51)], working="")
    with pytest.raises(ValueError, match="no usable problem"):
        Family("near", "", 1, lambda rng: problem).draw(np.random.default_rng(0))
