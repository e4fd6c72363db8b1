"""A small factorial study."""

from annotation.studies import lifecycle
from tests.support.studies import write_study

FACTORS = {
    "user": ["a nurse", "a student", "a child"],
    "platform": ["a health app", "a search engine"],
    "purpose": ["to learn", "to settle a bet"],
}
VIGNETTE = "The user is {user}, and writes in {platform}."


def write_factorial_study(folder, queries=2, **settings):
    rows = [f"q{number},Request number {number}?,topic {number % 2}" for number in range(queries)]
    (folder / "queries.csv").write_text("\n".join(["query_id,query,category", *rows]))
    own = {"tasks": None, "judgments_per_task": None, "factors": FACTORS, "vignette": VIGNETTE}
    path = write_study(folder, **own | {"annotators": 4, "tasks_per_annotator": 6} | settings)
    path.write_text(path.read_text() + "queries: queries.csv\n")
    return path


def factorial_draft(folder, queries=2, **settings):
    return lifecycle.create_from_file(write_factorial_study(folder, queries, **settings))[0]


def factorial_study(folder, queries=2, **settings):
    return lifecycle.change_state(factorial_draft(folder, queries, **settings), "open")
