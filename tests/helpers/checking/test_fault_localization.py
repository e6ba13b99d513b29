"""The search for the faulty line in a learner's code, and its isolation from the notebook."""

import numpy as np
import pytest
from answering import compute_answer_feedback, run_cell

VOTE_SOURCE = """
def vote(labels):
    best, max_count = None, 0
    for label in labels:
        if labels.count(label) > max_count:
            best, max_count = label, labels.count(label)
    return best
"""


def run_and_check_knn_answer(name, source, **variables):
    namespace = {"np": np, **variables}
    run_cell(source, namespace)
    return compute_answer_feedback("02_knn", name, namespace), namespace


def test_faulty_line_is_quoted_verbatim_without_the_fix():
    source = (
        "def distance(a, b, p):\n"
        "    differences = abs( a+b )  # é\n"
        "    return sum(differences**p) ** (1/p)"
    )
    feedback, _ = run_and_check_knn_answer("distance", source)
    assert feedback.faulty_lines == ("differences = abs( a+b )  # é",)
    assert "a-b" not in repr(feedback)


def test_a_return_inside_the_loop_is_found():
    feedback, _ = run_and_check_knn_answer(
        "vote", VOTE_SOURCE.replace("    return", "        return")
    )
    assert "Moving `return best` makes" in feedback.message


KNN_PREDICT_SOURCE = """
def knn_predict(X, y, query, k):
    return vote(list(y[np.argsort(((X - query) ** 2).sum(axis=1))[:k]]))
"""


def test_fault_is_located_in_called_function():
    feedback, _ = run_and_check_knn_answer(
        "knn_predict", VOTE_SOURCE.replace("> max_count", "< max_count") + KNN_PREDICT_SOURCE
    )
    assert "in `vote`, which it calls" in feedback.message


def test_blank_dependency_is_named():
    feedback, _ = run_and_check_knn_answer(
        "knn_predict", "def vote(labels):\n    return ...\n" + KNN_PREDICT_SOURCE
    )
    assert feedback.status == "blank"
    assert "Finish `vote`" in feedback.message


def test_local_variables_are_shown_when_no_fault_is_located():
    source = "def distance(a, b, p):\n    both = np.stack([a, b])\n    return both.std()"
    feedback, _ = run_and_check_knn_answer("distance", source)
    assert not feedback.faulty_lines
    assert "never uses `p`" in feedback.message
    assert "both = [[" in feedback.detail
    assert "shape (2, 1)" in feedback.detail


@pytest.mark.parametrize(
    "body",
    [
        "while True:\n        pass",
        "n = 2\n    while n < 9:\n        n = n * 2\n    return n * 9 * 9 ** 2",
        "seen = [1]\n    while len(seen) < 4:\n        seen += seen\n    return seen",
        "n = 0\n    while n < 3:\n        try: n += 1\n        except: pass",
        "return vote(labels)",
        "a = []\n    for _ in range(3):\n        a.append(a)\n    return np.argmax(a)",
    ],
)
def test_answer_and_its_mutants_terminate(body):
    assert run_and_check_knn_answer("vote", f"def vote(labels):\n    {body}")[0].status == "wrong"


def test_check_has_no_side_effects(capsys, tmp_path):
    source = f"""
def log_label(label):
    log.append(label)

def vote(labels):
    global calls
    calls += 1
    log_label(labels[0])
    table[:] = np.random.rand()
    print("voting")
    if len(labels) > 99:
        open({str(tmp_path / "file")!r}, "w")
"""
    random_state = np.random.get_state()[1].copy()  # noqa: NPY002
    feedback, namespace = run_and_check_knn_answer(
        "vote", source, calls=0, log=[], table=np.zeros(2)
    )
    assert (namespace["calls"], namespace["log"], namespace["table"].any()) == (0, [], False)
    assert capsys.readouterr().out == ""
    assert not list(tmp_path.iterdir())
    assert (np.random.get_state()[1] == random_state).all()  # noqa: NPY002
    assert "It printed:\nvoting" in feedback.detail
    assert "`print` only shows" in feedback.message


def test_print_hint_is_omitted_when_answer_prints_nothing():
    assert (
        "print"
        not in run_and_check_knn_answer("vote", "def vote(labels):\n    return None")[0].message
    )
