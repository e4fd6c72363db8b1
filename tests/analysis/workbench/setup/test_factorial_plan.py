"""The Plan step of a factorial study, and its API."""

from annotation.studies import lifecycle
from tests.support.factorial import factorial_draft

STEP = "/studies/museum/setup/plan/"
PLAN = "studies/museum/plan/"


def test_the_size_is_typed_as_annotators_and_their_batch(tmp_path, researcher):
    factorial_draft(tmp_path, pay={"reward": "2.50", "currency": "GBP"})
    typed = {"form": "size", "size-annotators": 30, "size-tasks_per_annotator": 5}
    page = researcher.post(STEP, typed, follow=True).text
    assert "150 judgments: 30 annotators, with 5 vignettes each" in page
    assert "75.00" in page
    assert "meets a query up to 3 times" in page
    assert "per task" not in page


def test_the_design_page_offers_only_the_preregistration(tmp_path, researcher):
    factorial_draft(tmp_path)
    path = "/studies/museum/setup/design/"
    assert "Stopping rule" not in researcher.get(path).text
    researcher.post(path, {"form": "design", "preregistration__hypotheses": "The user matters."})
    assert list(lifecycle.find("museum").procedure.preregistration.hypotheses) == ["The user matters."]


def test_the_api_sets_annotators_and_refuses_a_number_per_task(tmp_path, api):
    factorial_draft(tmp_path)
    size = api("put", PLAN, {"annotators": 10, "tasks_per_annotator": 40})["size"]
    # Two queries with 3 x 2 x 2 combinations give only 24 different vignettes.
    assert (size["vignettes_each"], size["judgments"], size["showings"]) == (24, 240, 12)
    assert "number of annotators" in str(api("put", PLAN, {"judgments_per_task": 3}, 400))
    assert "has factors" in str(api("put", PLAN, {"power": {"test": "t", "effect": 0.5}}, 400))
