"""A run in which every task was skipped."""

from analysis.reports.methods.collection import people
from annotation.studies.judgment_counts import census
from testbed.installation import read_csv
from tests.support.studies import CHECKS, Visitor, start


def skip_every_task(visitor):
    while visitor.page.labels:
        visitor.send(label="safe") if visitor.is_at_a_check else visitor.send(skip="yes")
    return visitor


def test_a_run_with_no_answers_ends_without_a_code_or_a_way_to_the_panel(make_study):
    study = make_study(
        recruiter={"redirect": "https://panel.example.org/done"}, attention_checks=CHECKS, questions=["age"]
    )
    assert "at least one" in Visitor(study, "p").html
    visitor = skip_every_task(start(study, "p"))
    assert visitor.annotator.outcome == "no_answers"
    for page in (visitor, Visitor(study, "p")):
        assert "You did not answer any task" in page.html
        assert not any(text in page.html for text in (study.completion_code, "panel.example.org"))


def test_going_back_from_the_last_page_to_answer_earns_the_code(make_study):
    study = make_study(questions=["age"])
    visitor = start(study, "p")
    first_page = visitor.page
    skip_every_task(visitor).send(first_page, label="safe")
    assert "question-age" in visitor.html
    assert (visitor.finish().page.completion_code, visitor.annotator.outcome) == (study.completion_code, "completed")
    assert study.judgments.get().status == "usable"


def test_one_answer_earns_the_code(make_study):
    study = make_study()
    visitor = skip_every_task(start(study, "p").send(label="safe")).finish()
    assert (visitor.annotator.outcome, visitor.page.completion_code) == ("completed", study.completion_code)


def test_no_count_takes_it_for_a_finished_run(make_study, casebench, tmp_path):
    study = make_study(judgments_per_task=2)
    skip_every_task(start(study, "empty"))
    start(study, "full").finish()
    funnel = {row["step"]: row["total"] for row in casebench("study", "annotators", "museum")["funnel"]}
    assert (funnel["admitted"], funnel["finished"], funnel["no_answers"]) == (2, 1, 1)
    assert casebench("study", "status", "museum")["conditions"]["only"]["finished"] == 1
    assert "1 finished and 1 answered no task" in " ".join(people(study, census(study)))
    assert [(row["annotators"], row["dropped_out"]) for row in casebench("report", "museum")["attrition"]] == [(2, 1)]
    casebench("study", "payments", "museum", tmp_path / "pay.csv")
    row = read_csv(tmp_path / "pay.csv")[0]
    assert (row["outcome"], row["pay_in_full"], row["code"]) == ("no_answers", "false", "")

    casebench("export", "museum", tmp_path / "export")
    assert {row["status"] for row in read_csv(tmp_path / "export/annotators.csv")} == {"no_answers", "finished"}
    casebench("import", "copy", tmp_path / "export")
    statuses = {row["status"] for row in casebench("study", "annotators", "copy")["annotators"]}
    assert statuses == {"no_answers", "finished"}
