"""The API and the pages, with the worker's part played in this process."""

import pytest

from analysis.judges.jobs import JudgeRunner
from analysis.llm import endpoints
from analysis.models import Judge, Prediction, Prompt, Run, Sample
from tests.support.language_models import Fail

LAB = {"provider": "lab", "model": "m", "method": "binary"}
TAB = "/studies/museum/judges/"


@pytest.fixture(autouse=True)
def lab(study, server):
    endpoints.save("lab", "openai", server.url)


def post(client, path, body=None):
    return client.post(path, body or {}, content_type="application/json")


def test_the_api_from_estimate_to_done(researcher, server):
    runs = "/api/v1/studies/museum/runs/"
    options = LAB | {"without": [["recipient.type"], ""], "input_price": 1, "output_price": 1}
    assert post(researcher, f"{runs}estimate/", options).json()["requests"] == 12
    started = post(researcher, runs, options)
    place = started["Location"]
    assert (started.status_code, post(researcher, runs, options)["Location"]) == (202, place)
    assert post(researcher, f"{place}cancel/").json()["state"] == "cancelled"
    JudgeRunner.run(started.json()["id"])
    assert server.requests == []
    assert post(researcher, f"{place}resume/", {"model": "other"}).status_code == 400
    assert post(researcher, f"{place}resume/", {"max_cost": 5}).status_code == 202
    JudgeRunner.run(started.json()["id"])
    run = researcher.get(place).json()
    assert (run["state"], run["removed"], run["settings"]["max_cost"]) == ("done", ["recipient.type", ""], 5)
    assert (researcher.get(runs).json()["results"], run["started_by"]) == ([run], "researcher")


@pytest.mark.parametrize(
    "change",
    [
        {"model": None},
        {"model": "a\0b"},
        {"method": "vote"},
        {"provider": "gone"},
        {"format": "haiku"},
        {"limit": True},
        {"without": [[7]]},
        {"prompt": "{query}"},
        {"prompt": "{query} {context} \ud800"},
        {"colour": "red"},
    ],
)
def test_the_api_refuses_bad_options(researcher, change):
    response = post(researcher, "/api/v1/studies/museum/runs/", LAB | change)
    assert (response.status_code, list(response.json()), Run.objects.count()) == (400, ["detail"], 0)


def test_a_double_click_starts_one_run(researcher):
    assert "6 requests" in researcher.get(f"{TAB}estimate/", LAB).text
    assert len({researcher.post(f"{TAB}start/", LAB).url for _ in range(2)}) == Run.objects.count() == 1


def test_an_error_keeps_the_form_and_uses_its_labels(researcher):
    response = researcher.get(f"{TAB}estimate/", LAB | {"max_cost": "7.5"})
    assert (response.status_code, "“Input price”" in response.text, 'value="7.5"' in response.text) == (400, True, True)


def test_a_runs_page_shows_failures_and_abstentions_as_text(researcher, server):
    server.queue("<script>alert(1)</script>", Fail(400, "<b>Too long</b>"))
    place = researcher.post(f"{TAB}start/", LAB).url
    JudgeRunner.run(Run.objects.get().pk)
    assert "&lt;b&gt;Too long" in researcher.get(place).text
    assert "no prediction yet" in researcher.get(f"{TAB}requests/{Sample.objects.failed().get().pk}/").text
    replies = researcher.get(f"{TAB}predictions/{Prediction.objects.get(value='').pk}/").text
    assert "Request number 0?" in replies
    for page in (replies, researcher.get(place, {"show": "abstained"}).text):
        assert ("&lt;script&gt;alert(1)" in page, "<script>alert" in page) == (True, False)
    researcher.post(f"{place}resume/", {"concurrency": "2"})
    assert Run.objects.values_list("state", "concurrency").get() == ("waiting", 2)


def test_an_imported_prediction_has_no_replies_and_belongs_to_its_study(researcher, study):
    judge = Judge.objects.create(study=study, name="elsewhere", method="score")
    pk = Prediction.objects.create(judge=judge, task=study.tasks.first(), value="7.5").pk
    assert "no stored prompt or reply" in researcher.get(f"{TAB}predictions/{pk}/").text
    assert researcher.get(f"/studies/other/judges/predictions/{pk}/").status_code == 404


def test_every_edit_is_a_version(researcher):
    texts = ["One {query}\r\n{context}", "Two {query} {context}", "One {query}\n{context}", "No placeholder"]
    codes = [researcher.post(f"{TAB}prompts/?method=score", {"text": text}).status_code for text in texts]
    assert codes == [302, 302, 302, 400]
    assert list(Prompt.objects.order_by("pk").values_list("version", "text")) == [(1, texts[2]), (2, texts[1])]
    chosen = LAB | {"prompt": Prompt.objects.get(version=1).pk}
    assert researcher.post(f"{TAB}start/", chosen).status_code == 400
    researcher.post(f"{TAB}start/", chosen | {"method": "score"})
    assert Run.objects.get().prompt.version == 1
