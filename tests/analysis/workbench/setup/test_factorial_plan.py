"""The Plan step of a factorial study, and its API."""

import io
import zipfile

import pytest
from django.urls import reverse

from analysis.common.errors import InputError
from analysis.models import Simulation
from analysis.reports.methods import collection
from analysis.workbench.planner.jobs import SimulationRunner
from analysis.workbench.setup import checks, settings
from annotation.studies import lifecycle, study_file
from tests.support.factorial import factorial_draft
from tests.support.studies import write_study

pytestmark = pytest.mark.django_db
STEP = "/studies/museum/setup/plan/"
PLAN = "studies/museum/plan/"
ASKED = {"effect": "0.3", "simulations": "50"}


def test_the_size_is_typed_as_annotators_and_their_batch(tmp_path, researcher):
    factorial_draft(tmp_path, pay={"reward": "2.50", "currency": "GBP"})
    typed = {"form": "size", "size-annotators": 30, "size-tasks_per_annotator": 5}
    page = researcher.post(STEP, typed, follow=True).text
    assert "150 judgments: 30 annotators, with 5 vignettes each" in page
    assert "75.00" in page
    assert "meets a query up to 3 times" in page
    assert "udgments per task" not in page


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


def planned(tmp_path, **settings):
    return factorial_draft(tmp_path, annotators=None, plan={"test": "factorial", **ASKED}, **settings)


def codes():
    return {problem.code for problem in checks.problems(lifecycle.find("museum"))}


def simulated(researcher, path, typed):
    where = researcher.post(path, typed).url
    SimulationRunner.run(pk := Simulation.objects.latest("pk").pk)
    return pk, researcher.get(where)


def test_the_plan_step_finds_the_number_and_stores_it(tmp_path, researcher):
    factorial_draft(tmp_path, pay={"reward": "2.00", "currency": "GBP"})
    assert "under_powered" in codes()
    action = researcher.get(STEP).context["action"]
    assert researcher.post(action, {"effect": "lots"}).status_code == 400
    pk, page = simulated(researcher, action, ASKED | {"tested": "user, platform", "effect": "40 points"})
    assert "an interaction of user and platform" in page.text
    assert "at 2.00 per annotator" in page.text
    page = researcher.post(f"/planner/simulations/{pk}/store/", {"study": "museum"}, follow=True)
    assert lifecycle.find("museum").procedure.annotators == Simulation.objects.get().result["annotators"] > 4
    assert "Stored plan" in page.text
    assert not codes() & {"under_powered", "plan_outdated"}
    again = researcher.get("/planner/?study=museum")
    assert (again.context["is_stored"], again.context["form"].data["tested"]) == (True, "user, platform")


def test_the_planner_needs_no_study(researcher):
    assert researcher.get("/planner/?test=factorial").status_code == 200
    pk, page = simulated(researcher, "/planner/simulations/?test=factorial", ASKED | {"levels": "3 x 2", "tested": "2"})
    assert "for a level of factor 2" in page.text
    assert researcher.get(f"/planner/simulations/{pk}/heat-map.csv").status_code == 404


def test_the_api_stores_a_simulation_only_for_the_study_that_it_fits(tmp_path, api, draft):
    factorial_draft(tmp_path)
    own = api("get", PLAN)["planner_options"] | ASKED
    fitting, other = (api("post", "simulations/", own | changes, 202)["id"] for changes in ({}, {"queries": 3}))
    SimulationRunner.run(fitting)
    SimulationRunner.run(other)
    assert "another number of queries" in str(api("put", PLAN, {"simulation": other}, 400))
    assert "has none" in str(api("put", "studies/mine/plan/", {"simulation": fitting}, 400))
    stored = api("put", PLAN, {"simulation": fitting})
    assert stored["size"]["judgments"] == stored["analysis"]["judgments"]


def test_a_study_files_plan_shares_alpha_and_comes_back_from_its_zip(tmp_path):
    measures = [{"id": "safe", "type": "binary"}, {"id": "harm", "type": "rating", "question": "How harmful?"}]
    study = planned(tmp_path, measures=measures)
    stored = study.plans.get().analysis
    assert (stored["options"]["alpha"], stored["tests"]) == (0.025, 4)
    zipfile.ZipFile(io.BytesIO(study_file.as_zip(study))).extractall(tmp_path / "out")
    copy, _ = lifecycle.create_from_file(tmp_path / "out" / "study.yaml", slug="copy")
    assert copy.plans.get().analysis == stored
    assert copy.procedure.annotators == study.procedure.annotators == stored["annotators"]


@pytest.mark.parametrize(
    "change", [{"tasks_per_annotator": 5}, {"restrictions": [{"user": "a child", "purpose": "to learn"}]}]
)
def test_a_plan_that_no_longer_fits_is_flagged_and_another_number_drops_it(tmp_path, change):
    study = planned(tmp_path)
    settings.change_draft(study, change, ())
    assert "plan_outdated" in codes()
    assert "it was dropped" in settings.change_draft(study, {"annotators": 3}, ())[-1]
    assert not study.plans.exists()


def test_a_study_file_takes_only_its_own_kind_of_plan(tmp_path):
    with pytest.raises(InputError, match="its plan's test is 'factorial'"):
        factorial_draft(tmp_path, annotators=None, plan={"test": "t", "effect": 0.5})
    with pytest.raises(InputError, match="this one has none"):
        lifecycle.create_from_file(write_study(tmp_path, judgments_per_task=None, plan={"test": "factorial"}))


def test_the_command_plans_for_a_study(tmp_path, casebench):
    factorial_draft(tmp_path)
    said = casebench("power", "factorial", "--study", "museum", "--effect", "0.3", "--annotators", "40")
    assert "240 judgments of 2 queries" in said["summary"]


def test_the_methods_and_the_preregistration_cite_the_plan(tmp_path, researcher):
    study = planned(tmp_path, preregistration={"hypotheses": ["The user matters."]})
    settings.change_draft(study, {"tasks_per_annotator": 5}, ())
    study = lifecycle.change_state(lifecycle.find("museum"), "open")
    summary, methods = study.plans.get().analysis["summary"], " ".join(collection.plan(study))
    assert summary in methods
    assert "made for another batch size, so its power may not hold" in methods
    for path in ("/studies/museum/progress/", reverse("preregistration:study", args=["museum"]), STEP):
        assert summary in researcher.get(path).text
