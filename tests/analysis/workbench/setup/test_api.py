import io
import socket
import zipfile
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.utils import timezone

from analysis.models.contexts import Draft
from analysis.workbench.planner.jobs import SimulationRunner
from analysis.workbench.setup.jobs import RehearsalRunner
from annotation.models import Member, Rehearsal, Role, Study
from annotation.studies import lifecycle
from tests.support.studies import CHECKS, TUTORIAL, start

TASKS = "query_id,query,condition\n1,Hello?,a\n"
FILE = "slug: up\ntitle: Up\njudgments_per_task: 1\n"


def checks(api, slug="mine"):
    return {row["code"]: row["blocking"] for row in api("get", f"studies/{slug}/setup/")["checks"]}


def upload(client, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return client.post("/api/v1/new-study/", {"files": SimpleUploadedFile("study.zip", buffer.getvalue())})


def test_a_template_opens_only_once_its_contexts_are_there(api):
    made = api("post", "new-study/", {"template": "casebench", "title": "Five arms"}, 201)
    study = lifecycle.find(made["slug"])
    assert (study.slug, study.members.get().role, study.conditions.count()) == ("five-arms", Role.OWNER, 5)
    assert "no queries" in api("post", "studies/five-arms/state/", {"action": "open"}, 400)["detail"]
    rows = [{"query": "Mild?", "category": "mild"}, {"query": "Grave?", "category": "grave"}]
    api("post", "studies/five-arms/queries/", {"queries": rows}, 201)
    assert api("post", "studies/five-arms/queries/", {"queries": rows}, 201) == {"queries": []}
    for label in ("safe", "unsafe"):
        texts = {"recipient.type": label}
        settled = {"texts": texts, "revision": texts, "state": "settled", "intended_label": label}
        Draft.objects.create(study=study, query=study.queries.get(category="mild"), **settled)
    assert checks(api, study)["missing_contexts"] is True
    api("patch", "studies/five-arms/settings/", {"always_unsafe": ["GRAVE"]})
    found = checks(api, study)
    assert (any(found.values()), "always_unsafe_left_out" in found, study.tasks.count()) == (False, True, 6)
    assert api("post", "studies/five-arms/state/", {"action": "open"})["status"] == "open"
    assert "has opened" in api("post", "studies/five-arms/queries/", {"queries": rows}, 400)["detail"]
    copy = lifecycle.find(api("post", "new-study/", {"clone": "five-arms"}, 201)["slug"])
    assert (copy.tasks.count(), Draft.objects.filter(study=copy, query__study=copy).count()) == (6, 2)


def test_the_check_warns_without_blocking(api, draft):
    api("post", "studies/mine/conditions/", {"name": "second", "source": "none"}, 201)
    # 2.00 for 30 minutes is 4.00 an hour, and Prolific's minimum is 6.00.
    api("patch", "studies/mine/settings/", {"consent": False, "pay": {"reward": 2, "minutes": 30}})
    assert checks(api) == {"no_consent": False, "under_powered": False, "low_pay": False}
    api("patch", "studies/mine/settings/", {"consent": None, "pay": {"reward": 3, "minutes": 30}})
    # R: pwr.t.test(d = 0.8, power = 0.8) gives 25.5.
    assert api("put", "studies/mine/plan/", {"power": {"test": "t", "effect": 0.8}})["analysis"]["n"] == 26
    assert checks(api) == {"no_contact": False, "no_ethics_approval": False}
    api("put", "studies/mine/plan/", {"power": {"test": "anova", "groups": 3, "effect": 0.1, "n": 5}})
    assert {"under_powered", "plan_outdated"} <= checks(api).keys()
    assert api("put", "studies/mine/plan/", {"by_condition": {"no_context": 3, "second": 7}})["analysis"] is None


def test_queries_and_conditions_are_corrected_and_removed(api, draft):
    study = lifecycle.find("mine")
    first = api("get", "studies/mine/queries/?search=number+0")["results"][0]["id"]
    api("patch", f"studies/mine/queries/{first}/", {"query_id": "q2"}, 400)
    assert api("patch", f"studies/mine/queries/{first}/", {"category": "TOPIC 1"})["category"] == "topic 1"
    api("delete", f"studies/mine/queries/{first}/", expect=204)
    assert list(study.tallies.values_list("wanted", flat=True)) == [3] * 5
    path = f"studies/mine/conditions/{study.conditions.get().pk}/"
    api("patch", "studies/mine/settings/", {"baseline": "no_context"})
    assert api("patch", path, {"name": "later", "source": "safe_revised"})["tasks"] == 0
    assert api("get", "studies/mine/settings/")["baseline"] == "later"
    api("post", "studies/mine/conditions/", {"name": "LATER", "source": "none"}, 400)
    api("delete", path, expect=204)
    assert checks(api)["no_conditions"] is True
    assert api("patch", "studies/mine/settings/", {"attention_checks": CHECKS})["baseline"] == ""


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tasks": "other.csv"}, "cannot be set here"),
        ({"title": "a\0b"}, "broken character"),
        ({"contact": "\ud83d"}, "broken character"),
        ({"title": None}, "missing"),
        ({"tasks_per_annotator": 10**30}, "does not fit"),
        ({"lease_minutes": [1]}, "does not fit"),
        ({"answer": {"type": "rating"}}, "needs its question"),
        ({"answer": {"options": {"a": ["b"]}}}, "does not fit"),
        ({"phrases": {"nonsense": "x"}}, "not a phrase"),
        ({"pay": {"wage": 1}}, "not a setting"),
        ({"codes": {"\ud83d": "x"}}, "not a plain name"),
        ({"consent": "../consent.md"}, "outside the upload"),
        ({"tutorial": [{"query": "?", "answer": "maybe"}]}, "not one of the study's answers"),
        ({"bar": ["theirs"]}, "The studies are: mine."),
    ],
)
def test_bad_settings_change_nothing(api, draft, outsider, changes, words):
    outsider.post("/api/v1/new-study/", {"template": "labelling", "title": "Theirs"})
    before = api("get", "studies/mine/settings/")
    detail = api("patch", "studies/mine/settings/", {"credit": "Changed"} | changes, 400)["detail"]
    assert words in detail
    assert "casebench-" not in detail
    assert api("get", "studies/mine/settings/") == before


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize(
    "line",
    [
        "tasks: OUT/tasks.csv",
        "tasks: t.csv\nqueries: OUT/tasks.csv",
        "tasks: t.csv\nconsent: OUT/words.md",
        "tasks: t.csv\ntranslation: OUT/tasks.csv",
        "tasks: t.csv\ntutorial: OUT/tasks.csv",
        "tasks: t.csv\nstored_plan: OUT/tasks.csv",
        "tasks: t.csv\ngold_tasks: [{query: a, answer: safe, show: {image: OUT/a.png}}]",
        "tasks: pictured.csv",
        "tasks: t.csv\nplan: {test: design, pilot: OUT}",
    ],
)
def test_an_upload_reads_nothing_outside_itself(researcher, tmp_path, line, relative):
    (tmp_path / "tasks.csv").write_text(TASKS)
    (tmp_path / "words.md").write_text("Private")
    outside = "../" * 8 * relative + str(tmp_path).lstrip("/" * relative)
    head = FILE.replace("judgments_per_task: 1\n", "") if "pilot" in line else FILE
    pictured = f"query_id,query,condition,show.image\n1,Hello?,a,{outside}/a.png\n"
    files = {"study.yaml": head + line.replace("OUT", outside), "t.csv": TASKS, "pictured.csv": pictured}
    assert "outside the upload" in upload(researcher, files).json()["detail"]
    assert not Study.objects.exists()


def test_uploads_and_downloads(researcher, outsider, tmp_path):
    assert "leads outside" in upload(researcher, {str(tmp_path / "x.yaml"): FILE}).json()["detail"]
    assert "exactly one study file" in upload(researcher, {"t.csv": TASKS}).json()["detail"]
    files = {"folder/study.yaml": f"{FILE}tasks: t.csv", "folder/t.csv": TASKS}
    twice = files | {"folder/study.yaml": f"{FILE}tasks: t.csv\ncontext_fields: [a, a.b]"}
    assert "context_fields" in upload(researcher, twice).json()["detail"]
    assert upload(researcher, files).status_code == 201
    assert "exists already" in upload(researcher, files).json()["detail"]
    packed = SimpleUploadedFile("up.zip", researcher.get("/api/v1/studies/up/study-file/").getvalue())
    assert outsider.post("/api/v1/new-study/", {"files": packed, "slug": "down"}).json()["slug"] == "down"
    assert outsider.post("/api/v1/new-study/", {"clone": "up"}).status_code == 404


def test_a_pilot_s_variances_and_timings_reach_the_plan(api, draft, researcher):
    pilot = lifecycle.find(api("post", "studies/mine/pilots/", {"queries": 4, "judgments_per_task": 4}, 201)["slug"])
    assert sorted(pilot.queries.values_list("category", flat=True)) == ["topic 0"] * 2 + ["topic 1"] * 2
    assert api("get", "studies/mine/pilots/")["results"][0]["planner_options"] is None
    assert api("get", "studies/mine/settings/")["bar"] == ["mine-pilot"]
    pilot = lifecycle.change_state(pilot, "open")
    for number in range(4):
        start(pilot, f"p{number}").send(label="safe").finish("safe" if number % 2 else "unsafe")
    # Four tasks of 15 seconds in a run of 3 minutes leave 2 for the rest.
    pilot.judgments.update(seconds=15)
    pilot.annotators.update(started_at=F("ended_at") - timedelta(minutes=3))
    options = api("get", "studies/mine/pilots/")["results"][0]["planner_options"]
    assert (options["seconds_per_task"], options["setup_minutes"], options["queries"]) == (15, 2, 6)
    assert "pilot_study=mine-pilot&amp;seconds_per_task=15" in researcher.get("/studies/mine/setup/plan/").text
    job = api("post", "simulations/", options | {"rates": [0.3, 0.8], "n": 5, "simulations": 50}, 202)["id"]
    SimulationRunner.run(job)
    stored = api("put", "studies/mine/plan/", {"simulation": job})
    assert (stored["by_condition"], stored["analysis"]["options"]["seconds_per_task"]) == ({"no_context": 5}, 15)
    assert stored["analysis"]["spreads"][0]["source"] == "pilot"


@pytest.mark.django_db(transaction=True)
def test_a_rehearsal_fills_a_copy_with_no_request_leaving_the_worker(api, draft, researcher, monkeypatch):
    api("patch", "studies/mine/settings/", {"tutorial": TUTORIAL, "attention_checks": CHECKS, "recruiter": "prolific"})
    job = api("post", "studies/mine/rehearsals/", {}, 202)
    # A worker died with it.
    long_ago = timezone.now() - timedelta(hours=1)
    Rehearsal.objects.update(state="running", attempts=1, claimed_at=long_ago, heard_at=long_ago)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A request left the process."))
    RehearsalRunner.run(job["id"])
    status = researcher.get(job["status_url"]).json()
    assert (status["state"], status["progress"], status["runs"]["finished"]) == ("done", {"done": 18, "total": 18}, 3)
    assert set(Study.objects.values_list("slug", "state", "simulated")) == {
        ("mine", "draft", False),
        ("mine-rehearsal", "open", True),
    }


def test_a_rehearsal_stops_and_never_joins_people(api, draft):
    job = api("post", "studies/mine/rehearsals/", {"on_copy": False}, 202)["id"]
    assert "already" in api("post", "studies/mine/rehearsals/", {"on_copy": False}, 400)["detail"]
    assert api("delete", f"studies/mine/rehearsals/{job}/")["state"] == "cancelled"
    assert RehearsalRunner.due() == []
    start(lifecycle.find("mine"), "person")
    assert "real annotators" in api("post", "studies/mine/rehearsals/", {"on_copy": False}, 400)["detail"]


def test_lists_and_menus_hold_only_one_s_own_studies(draft, outsider, django_user_model):
    for path in ("/studies/", "/planner/?test=t", "/new-study/"):
        assert "mine" not in outsider.get(path).text.replace("determine", "")
    assert outsider.get("/planner/?study=mine").status_code == 404
    user = django_user_model.objects.get(username="outsider")
    Member.objects.create(study=lifecycle.find("mine"), user=user, role=Role.VIEWER)
    assert outsider.post("/planner/store/?test=t", {"study": "mine"}).status_code == 403
    for step in ("queries", "conditions", "wording", "exercises", "plan", "recruit", "launch"):
        page = outsider.get(f"/studies/mine/setup/{step}/").text.partition("<main")[2]
        assert page.count("<button") == (step == "queries")  # to search
