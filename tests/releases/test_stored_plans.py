"""The planner reopens on each plan that a release stored."""

import json
import lzma
import sqlite3
from contextlib import closing

import pytest

from annotation.models import Plan
from tests.releases.sets import DATABASE, RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_form_holds_the_inputs_of_a_stored_plan(release, make_study, researcher, tmp_path):
    (tmp_path / "stored").write_bytes(lzma.decompress((release / DATABASE).read_bytes()))
    with closing(sqlite3.connect(tmp_path / "stored")) as database:
        # Storing a simulation copies its result.
        rows = database.execute("SELECT analysis FROM annotation_plan UNION SELECT result FROM analysis_simulation")
        stored = [json.loads(text) for (text,) in rows if text]
    assert any(plan["options"]["test"] == "design" for plan in stored)
    for number, plan in enumerate(stored):
        options = plan["options"]
        study = make_study(
            state="draft",
            slug=f"study-{number}",
            queries=options["queries"],
            conditions=[f"c{index}" for index in range(len(options.get("rates", ())) or options.get("groups", 2))],
            baseline=None if options.get("all_pairs") else "c0",
            tasks_per_annotator=options["tasks_per_annotator"],
        )
        Plan.objects.create(study=study, analysis=plan)
        page = researcher.get("/planner/", {"study": study.slug, "test": options["test"]})
        assert (page.status_code, page.context["is_stored"]) == (200, True), options
        if options["test"] == "design":
            # The pilot's baseline only ordered the rates, which the plan holds.
            options.pop("baseline", None)
            assert {name: page.context["sketch"].plan.options.get(name) for name in options} == options
            assert page.context["answer"].sentences[0] == plan["summary"]
