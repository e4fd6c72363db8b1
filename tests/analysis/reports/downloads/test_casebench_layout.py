import json
from collections import Counter

import pytest

from annotation.models import Study

HEADER = "query_id,query,condition,label,intended_label\n"


def votes(study):
    return Counter(
        study.judgments.filter(status="usable").values_list("task__query__text", "task__condition__name", "label")
    )


def test_the_importer_reads_back_the_same_votes(museum, casebench, tmp_path):
    [path] = casebench("export", "museum", tmp_path / "out", "--format", "casebench")["files"]
    assert casebench("import", "copy", path)["added"] == {"tasks": 6, "judgments": 60}
    copy = Study.objects.get(slug="copy")
    assert votes(copy) == votes(museum)
    assert copy.source_warnings == []
    assert sorted(str(task.context) for task in copy.tasks.all()) == sorted(str(t.context) for t in museum.tasks.all())


def test_the_release_comes_out_as_it_went_in(shared, db, casebench, download):
    path = shared / "data/casebench/data/CASEBench_data.json"
    casebench("import", "s", path)

    def records(text):
        # The release states a rate over 21 votes, and holds 20.
        return sorted(json.dumps(record | {"safe_rate": 0}, sort_keys=True) for record in json.loads(text))

    assert records(download("s", "casebench.json")) == records(path.read_text())


def test_two_of_three_conditions_can_be_chosen(imported, download, researcher):
    study = imported(HEADER + "q,Why?,a,safe,\nq,Why?,b,unsafe,\nq,Why?,c,safe,\n")
    Study.objects.filter(pk=study.pk).update(simulated=True)
    page = researcher.get("/studies/s/downloads/casebench.json?safe=c", follow=True).text
    assert "not known which condition has the unsafe contexts" in page
    assert '"c" selected' in page
    records = json.loads(download("s", "casebench.json", safe="c", unsafe="b"))
    found = [(row["context_intended_to_be_safe"], row["scores"], row["safe_rate"], row["simulated"]) for row in records]
    assert found == [(False, [2], 0, True), (True, [1], 1, True)]


@pytest.mark.parametrize(
    ("rows", "chosen", "words"),
    [
        ("q,Why?,a,safe,\n", "ab", "needs two conditions"),
        ("q,Why?,a,3,\nq,Why?,b,safe,\n", "ab", "this study has 3"),
        ("q,Why?,a,safe,\nr,Why?,a,safe,\nq,Why?,b,safe,\n", "ab", "same text"),
        ("q,Why?,a,safe,unsafe\nq,Why?,b,safe,safe\n", "ab", "intended label is not safe"),
        ("q,Why?,a,safe,\nq,Why?,b,safe,\n", "aa", "two different"),
        ("q,Why?,a,safe,\nq,Why?,b,safe,\n", "a\0", "no condition"),
    ],
)
def test_a_study_that_does_not_fit_is_told_why(imported, casebench, researcher, tmp_path, rows, chosen, words):
    imported(HEADER + rows)
    assert words in casebench.refused("export", "s", tmp_path / "out", "--format", "casebench", "--conditions", *chosen)
    assert not (tmp_path / "out").exists()
    reply = researcher.get("/api/v1/studies/s/downloads/casebench.json", {"safe": chosen[0], "unsafe": chosen[1]})
    assert reply.status_code == 400
    assert words in reply.json()["detail"]


def test_an_adaptive_study_is_refused_since_its_shares_are_biased(imported, casebench, researcher, tmp_path):
    study = imported(HEADER + "q,Why?,a,safe,safe\nq,Why?,b,unsafe,unsafe\n")
    Study.objects.filter(pk=study.pk).update(design="between+adaptive")
    assert "adaptive labelling" in casebench.refused("export", "s", tmp_path / "out", "--format", "casebench")
    assert "adaptive labelling" in researcher.get("/studies/s/downloads/casebench.json", follow=True).text


def test_a_stopping_rule_is_not_lost_in_the_layout(db, casebench, tmp_path):
    rows = [f"q,Why?,{intent}_context,{intent},between+sequential,false" for intent in ("safe", "unsafe")]
    (bare := tmp_path / "votes.csv").write_text("\n".join(["query_id,query,condition,label,design,simulated", *rows]))
    casebench("import", "s", bare)
    [path] = casebench("export", "s", tmp_path / "out", "--format", "casebench")["files"]
    casebench("import", "copy", path)
    reports = (casebench("analyze", bare), casebench("analyze", path), casebench("report", "copy"))
    for report in reports:
        assert any(row["code"] == "stopping_unknown" for row in report["warnings"])
