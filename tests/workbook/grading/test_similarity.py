import re

from classroom import get_homework

from workbook.grading.gradebook import GradebookEntry
from workbook.grading.metadata import extract_metadata
from workbook.grading.models import Submission
from workbook.grading.similarity import find_similarity_matches

ESSAY = (
    "When I scaled the measurements my mistakes fell a good deal, because the huge area columns no "
    "longer drowned out everything else, "
    "and a perfect training score only shows that each lump finds itself."
)


def test_copies_are_listed_and_a_few_shared_answers_are_not():
    metadata = extract_metadata(get_homework())
    unmarked = {n: re.sub(r" *###.*\n?", "", text) for n, text in metadata.solutions.items()}
    short = {name: unmarked[name] for name in ["distances_to", "knn_average", "nearest_unscaled"]}
    answers = {
        "pasted": {"distances_to": metadata.solutions["distances_to"]},
        "renamed": {
            n: t.replace("weights", "w") + "\n# mine" for n, t in unmarked.items() if n != "reply"
        },
        "author": {"reply": ESSAY},
        "friend": {"reply": ESSAY.replace("huge", "big")},
        "honest": short | {"reply": "Scaling is not a waste of time."},
        "also honest": short | {"reply": "Scaling is not a waste of time."},
    }
    entries = [
        GradebookEntry(metadata, Submission(student_id, answers=student_answers), student_id)
        for student_id, student_answers in answers.items()
    ]
    pairs = {
        (match.entry.student_id, match.other_name)
        for match in find_similarity_matches(metadata, entries)
    }
    assert pairs == {("pasted", "the solution"), ("renamed", "the solution"), ("author", "friend")}
