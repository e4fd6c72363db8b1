import csv
import json
import re

import pytest

from analysis.exchange.conduct import conduct_of
from analysis.exchange.matching import Asked, match
from analysis.exchange.reader import Reading
from analysis.reports.presentation import topics
from analysis.reports.presentation.designs import assisted as assisted_topic
from analysis.reports.presentation.downloads import result_csv
from analysis.stats.report import Report
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import InputFile
from annotation.models import Study
from tests.support.studies import start

CONDITIONS = ("plain", "told")
RULE = {"queries": 12, "judge": "m"}


def is_safe(query, condition):
    return (query + condition * (query // 2)) % 3 > 0


def write_predictions(path, queries):
    rows = [
        f"q{query},{name},m,probability,{'' if query == 7 else 0.2 + 0.7 * is_safe(query, index):.3}"
        for query in range(queries)
        for index, name in enumerate(CONDITIONS)
    ]
    path.write_text("\n".join(["query_id,condition,model,method,value", *rows]))
    return path


def fill(study):
    for person in range(4):
        visitor = start(study, f"p{person}")
        while visitor.page.labels:
            query, condition = map(int, re.search(r"Person (\d+)-(\d+)", visitor.html).groups())
            visitor.send(label="safe" if is_safe(query, condition) else "unsafe")
        visitor.finish()


@pytest.mark.parametrize("design", ["between", "counterbalanced"])
def test_people_see_the_sample_and_every_route_gives_the_same_estimates(make_study, casebench, tmp_path, design):
    options = {"judgments_per_task": 2, "tasks_per_annotator": 12, "design": design}
    study = make_study(queries=60, conditions=CONDITIONS, assisted=RULE, **options)
    fill(study)
    record = conduct_of(study).assisted
    assert (study.status, len(record.sample), len(record.population)) == ("filled", 12, 60)
    judged = set(study.judgments.values_list("task__query__key", "task__condition__name"))
    assert judged == {(query, name) for query in record.sample for name in CONDITIONS}
    waiting = casebench("report", "museum")
    assert waiting["assisted"] == {"sampled_queries": 12, "queries": 60, "judge": "m", "estimates": None}
    assert "Run the judge on all tasks" in assisted_topic.sections(Report.model_validate(waiting))[-1].sentences[-1]

    casebench("import", "museum", write_predictions(tmp_path / "answers.csv", 60))
    report = casebench("report", "museum")
    [judge] = report["assisted"]["estimates"]
    assert (judge["answered"], judge["abstained"]) == (118, 2)
    # People follow the judge exactly, so the estimate moves towards their rate on all 60 queries.
    truth = sum(is_safe(query, 0) for query in range(60)) / 60
    assert abs(judge["conditions"]["plain"]["rate"] - truth) < abs(report["conditions"]["plain"]["rate"] - truth) / 2
    assert judge["conditions"]["plain"]["judgments_saved"] > 0
    assert "predictions_unjudged" not in [row["code"] for row in report["warnings"]]
    assert "random sample of 12 of the 60 queries" in " ".join(casebench.text("report", "museum").split())
    assert "m (probability)" in topics.method_sentences(Report.model_validate(report))[-1]

    casebench("export", "museum", tmp_path / "out")
    assert json.dumps(record.sample) in json.dumps(json.loads((tmp_path / "out/datapackage.json").read_text()))
    assert casebench("analyze", tmp_path / "out")["assisted"] == report["assisted"]
    casebench("import", "again", tmp_path / "out")
    assert casebench("report", "again")["assisted"] == report["assisted"]
    bare = tmp_path / "bare.csv"
    bare.write_bytes((tmp_path / "out/judgments.csv").read_bytes())
    assert casebench("analyze", bare)["assisted"]["estimates"] is None
    stated = casebench("analyze", bare, "--predictions", tmp_path / "answers.csv", "--random-sample")
    assert stated["assisted"]["estimates"] == report["assisted"]["estimates"]
    for name, column, expected in (
        ("assisted_rates", "rate", judge["conditions"]["plain"]["rate"]),
        ("assisted_comparisons", "p", judge["comparisons"][0]["p"]),
    ):
        table = csv.DictReader(b"".join(result_csv("museum", report, name)).decode().splitlines())
        assert float(next(table)[column]) == expected


def test_the_seed_decides_the_sample_once(make_study, casebench):
    first, same, other = (
        make_study(slug=slug, queries=40, assisted=RULE, seed=seed) for slug, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    casebench("study", "pause", "a")
    casebench("study", "open", "a")
    assert conduct_of(first).assisted.sample == conduct_of(same).assisted.sample != conduct_of(other).assisted.sample


def test_a_sample_of_everything_is_refused(make_study, casebench):
    study = make_study("draft", queries=13, assisted=RULE)
    study.queries.filter(key="q0").delete()
    assert "smaller than the study's 12 queries" in casebench.refused("study", "open", "museum")
    assert Study.objects.get().state == "draft"
    assert not study.tallies.filter(wanted=0).exists()


def test_a_pilot_is_judged_whole(make_study, casebench):
    main, pilot = (make_study("draft", slug=slug, queries=13, assisted=RULE) for slug in ("main", "pilot"))
    Study.objects.filter(pk=pilot.pk).update(pilot_of=main)
    casebench("study", "open", "pilot")
    assert not pilot.tallies.filter(wanted=0).exists()


def test_predictions_beyond_the_judged_tasks_are_kept_only_for_a_sample(tmp_path):
    tables = Reading(InputFile(write_predictions(tmp_path / "answers.csv", 5)), Choices()).source().predictions
    judged = {("q0", name): "" for name in CONDITIONS}
    assert len(match(tables, judged, {}, Asked(())).predictions) == 2
    kept = match(tables, judged, {}, Asked(()), is_sample=True)
    assert (len(kept.predictions), kept.warnings) == (10, [])
