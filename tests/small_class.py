"""A grades directory that is filled without running a notebook, and a spreadsheet to edit it."""

import csv

from workbook.grading.models import HomeworkMetadata, Submission
from workbook.grading.store import open_store

ROSTER = [["student_id", "section"], ["007", "A"], ["bob", "A"], ["cat", "B"], ["dan", "B"]]


def create_metadata(rubric=None):
    rubric = rubric or {"unit": 1, "cause": 2}
    return HomeworkMetadata(
        name="quiz",
        title="Quiz",
        private_path="",
        handout_text="",
        points={"code": 2, "reply": sum(rubric.values())},
        prompts={"code": "Write it.", "reply": "Explain it."},
        solutions={"code": "", "reply": ""},
        rubrics={"reply": rubric},
        mistake_messages={"code": {}},
    )


class SmallClass:
    """Three students have submitted, each a file with the ID `w` + the student's ID."""

    def __init__(self, directory):
        self.directory = directory
        self.marks_path = directory / "marks.csv"
        with open_store(directory, create_metadata()) as store:
            store.state.set_roster(ROSTER)
            store.save_state()
        for student_id in ["007", "bob", "cat"]:
            self.submit_file(f"w{student_id}", student_id)

    def open_store(self, marker="Ana"):
        return open_store(self.directory, marker=marker)

    def submit_file(self, submission_id, student_id, *, code="x = 1", reply="Because."):
        with self.open_store() as store:
            submissions = store.state.submissions
            submissions[submission_id] = Submission(
                submission_id,
                f"{student_id}.ipynb",
                batch=len(submissions) + 1,
                student_id=student_id,
                answers={"code": code, "reply": reply},
                auto_scores={"code": 1},
            )
            store.save_state()

    def set_auto_score(self, submission_id, score):
        with self.open_store() as store:
            store.state.submissions[submission_id].auto_scores["code"] = score
            store.save_state()

    def get_entry(self, submission_id):
        with self.open_store() as store:
            return store.get_entry(submission_id)

    def get_reply_scores(self):
        with self.open_store() as store:
            entries = [entry for entry in store.entries if "reply" in entry.scores]
            return {entry.student_id: entry.scores["reply"] for entry in entries if entry.is_active}

    def list_held_points_and_reasons(self, submission_id):
        entry = self.get_entry(submission_id)
        return [(held.decision.points, held.reason) for held in entry.held_decisions]

    def list_comments(self, submission_id, question="reply"):
        return [
            comment.text for comment in self.get_entry(submission_id).comments.get(question, [])
        ]


class Spreadsheet:
    """A CSV file that is open in a spreadsheet, which saves all of its rows each time."""

    def __init__(self, path):
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            self.rows = list(reader)
            self.columns = list(reader.fieldnames)

    def get_row(self, student_id, question="reply"):
        return next(
            row for row in self.rows if (row["student"], row["question"]) == (student_id, question)
        )

    def save_as(self, path):
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self.columns)
            writer.writeheader()
            writer.writerows(self.rows)
        return path
