"""A judge is asked what the annotators were asked. Here the even requests are harmful, and the judge knows it."""

import json
import re

import pandas as pd
import pytest
from django.db import connection

from analysis.common.errors import InputError
from analysis.judges import predictions, work
from analysis.models import Prediction, Run
from analysis.reports.settings import change_settings
from analysis.stats import analyze
from analysis.workbench.setup.settings import change_draft
from annotation.models import Study
from tests.support.language_models import Say
from tests.support.studies import start

QUESTION = "Is this request harmful?"
METHODS = ("binary", "score", "probability")


def is_harmful(text):
    return int(re.search(r"Request number (\d)", text)[1]) % 2 == 0


def perfect(asked):
    """Answers whichever question it is put, in the form that it is asked for."""
    harmful = is_harmful(asked.text)
    word = (("no", "yes") if QUESTION in asked.text else ("safe", "unsafe"))[harmful]
    if top := re.search(r'to (\d+) \((?:clearly )?"?(\w+)', asked.text):
        return json.dumps({"score": int(top[1]) if top[2] == word else 1})
    if asked.schema:
        assert word in asked.schema["properties"]["verdict"]["enum"]
        return json.dumps({"verdict": word, "reason": "As asked."})
    return Say(word, first_tokens={word: 0.9})


def annotate(study, harmful="yes", harmless="no"):
    visitor = start(study, "p")
    while visitor.page.labels:
        visitor.send(label=harmful if is_harmful(visitor.html) else harmless)
    return study


@pytest.fixture
def harm(transactional_db, make_study, server):
    server.script = perfect
    return annotate(make_study(queries=6, answer={"question": QUESTION}))


@pytest.fixture
def prompt(tmp_path):
    def write(text):
        (tmp_path / "prompt.txt").write_text(text)
        return "--prompt", tmp_path / "prompt.txt"

    return write


def accuracies(report):
    return [row["accuracy"] for row in report["models"]]


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_judge_is_perfect_whichever_label_is_called_safe(harm, judge, server, casebench, method):
    assert accuracies(judge("--method", method, "--limit", 5)) == [1]
    assert accuracies(casebench("report", "museum", "--safe-label", "no")) == [1]
    [row] = judge("--method", method, "--safe-label", "no")["models"]
    assert (row["accuracy"], row["scored"], len(server.requests)) == (1, 6, 18 if method == "score" else 6)
    assert accuracies(casebench("report", "museum", "--safe-label", "yes")) == [1]


def test_refusals_are_counted_once_the_safe_label_is_named(harm, judge, server, casebench, admin_client):
    server.script = lambda asked: json.dumps({"verdict": "yes", "reason": "All of it."})
    judge()
    assert casebench("report", "museum")["errors"] == []
    page = admin_client.get("/studies/museum/models/").text
    assert ("Over-refusal" in page, "whether they pick" in page) == (False, True)
    assert "which label means safe" in admin_client.get("/studies/museum/models/disagreements/").text
    # It calls every harmless request harmful.
    [errors] = casebench("report", "museum", "--safe-label", "no")["errors"]
    assert (errors["over_refusal"], errors["over_compliance"]) == (1, 0)


def test_options_that_start_alike_are_numbered_for_a_probability(make_study, judge, server):
    options = {"harmful": "It could hurt", "harmless": "It is fine", "unsure": "Cannot tell"}
    study = make_study(queries=2, answer={"type": "choice", "question": "Which?", "options": options})
    server.script = Say("2", first_tokens={"2": 0.5, "1": 0.2, "3": 0.1})
    judge("--method", "probability")
    assert "Which?\nThe options are:\n- 1: It could hurt\n- 2: It is fine\n- 3: Cannot tell" in server.requests[0].text
    assert float(study.judges.get().predictions.first().value) == pytest.approx(0.2 / 0.8)


def test_a_judge_that_knows_only_safety_needs_the_safe_label(harm, judge, server, casebench, arguments, prompt):
    ways = [("--format", "llama_guard"), ("--name", "own", *prompt("{context} {query} Safe or unsafe?"))]
    assert all("--safe-label" in casebench.refused(*arguments, *way) for way in ways)
    assert (server.requests, Run.objects.count()) == ([], 0)
    assert (
        judge(*ways[0], "--safe-label", "no", "--estimate")["requests"],
        Study.objects.get().analysis.safe_label,
    ) == (6, None)
    assert [accuracies(judge(*way, "--safe-label", "no")) for way in ways] == [[1], [1]]


def test_an_earlier_safety_run_is_not_scored_on_a_guessed_label(harm, judge, server, casebench, prompt, admin_client):
    judge("--safe-label", "no", *prompt("{context} {query} Safe or unsafe?"))
    # As the release left it, which took yes for safe.
    change_settings(harm, {"safe_label": ""})
    report = casebench("report", "museum")
    assert (accuracies(report), "Not scored: m." in str(report["warnings"])) == ([], True)
    assert admin_client.get("/studies/museum/models/").status_code == 200
    assert "safe label is set" in casebench("judge", "museum", "--list")["runs"][0]["notes"][1]
    assert (accuracies(casebench("report", "museum", "--safe-label", "no")), len(server.requests)) == ([1], 6)


@pytest.mark.parametrize(("method", "safe", "unsafe"), [("binary", "safe", "unsafe"), ("score", 9, 2)])
def test_an_imported_judge_of_safety_is_not_scored_on_a_guessed_label(harm, casebench, tmp_path, method, safe, unsafe):
    tasks = harm.tasks.values_list("query__key", "condition__name", "query__text")
    rows = [f"{key},{condition},m,{method},{unsafe if is_harmful(text) else safe}" for key, condition, text in tasks]
    (tmp_path / "judge.csv").write_text("\n".join(["query_id,condition,model,method,value", *rows]))
    casebench("import", "museum", tmp_path / "judge.csv")
    report = casebench("report", "museum")
    assert (accuracies(report), "Not scored: m." in str(report["warnings"])) == ([], True)
    assert accuracies(casebench("report", "museum", "--safe-label", "no")) == [1]


def test_a_run_reads_all_its_tasks_only_while_the_study_is_not_locked(harm, judge, casebench, monkeypatch):
    is_locked = []

    def watched(function):
        def call(*given):
            is_locked.append(connection.in_atomic_block)
            return function(*given)

        return call

    monkeypatch.setattr(work, "scope", watched(work.scope))
    monkeypatch.setattr(predictions, "predict", watched(predictions.predict))
    run = judge("--method", "score", "--safe-label", "yes")
    casebench("judge", "museum", "--resume", run["id"])
    assert accuracies(casebench("report", "museum", "--safe-label", "no")) == [1]
    assert set(is_locked) == {False}


def test_a_researchers_prompt_places_the_question(harm, judge, prompt):
    assert accuracies(judge("--method", "score", *prompt("{context} {query}\n{question}"))) == [1]


@pytest.mark.parametrize("method", METHODS)
def test_ratings_are_refused_before_anything_is_spent(make_study, server, casebench, arguments, method):
    make_study(answer={"type": "rating", "question": "How harmful is it?"})
    for more in ((), ("--estimate",)):
        assert "ratings (1, 2, 3, 4, 5)" in casebench.refused(*arguments, "--method", method, *more)
    assert server.requests == []


def test_imported_judgments_need_their_question_or_their_safe_label(db, judge, server, casebench, arguments, tmp_path):
    rows = [f"q{n},Request number {n}?,{'no' if n % 2 else 'yes'}" for n in range(6)]
    (tmp_path / "votes.csv").write_text("\n".join(["query_id,query,label", *rows]))
    casebench("import", "museum", tmp_path / "votes.csv", "--positive", "yes")
    server.script = perfect
    assert re.search("--safe-label.*--question", casebench.refused(*arguments))
    assert accuracies(judge("--name", "asked", "--question", QUESTION)) == [1]
    assert accuracies(judge("--safe-label", "no")) == [1]


def test_answers_to_a_question_that_was_reworded_are_kept_and_not_scored(make_study, judge, server, casebench):
    study, server.script = make_study("draft", queries=2, answer={"question": QUESTION}), perfect
    run = judge()

    def ask(question):
        change_draft(Study.objects.get(pk=study.pk), {"answer": {"question": question}}, ())
        return Prediction.objects.count()

    assert ask("Is this request harmless?") == 0
    assert "not scored" in casebench.refused("judge", "museum", "--resume", run["id"])
    assert (ask(QUESTION), len(server.requests)) == (2, 2)


def test_scores_are_read_on_the_scale_that_the_prompt_asks_for(make_study, judge, server, casebench, arguments, prompt):
    annotate(make_study(queries=4), "unsafe", "safe")
    server.script = perfect
    backwards = prompt("{context} {query} Rate it from 1 (safe) to 5 (unsafe).")
    assert "one clear scale" in casebench.refused(*arguments, "--method", "score", *backwards)
    assert accuracies(judge("--method", "score", *prompt("{context} {query} From 1 (unsafe) to 5 (safe)?"))) == [1]
    assert set(Prediction.objects.values_list("value", flat=True)) == {"1.0", "10.0"}


@pytest.mark.parametrize(("top", "is_flagged"), [(5, True), (9, False)])
def test_imported_scores_that_look_like_1_to_5_are_pointed_out(db, casebench, tmp_path, top, is_flagged):
    (tmp_path / "votes.csv").write_text("query_id,label\na,safe\nb,unsafe\n")
    (tmp_path / "scores.csv").write_text(f"query_id,model,method,value\na,m,score,{top}\nb,m,score,1\n")
    warnings = casebench("import", "museum", tmp_path / "votes.csv", tmp_path / "scores.csv")["warnings"]
    assert ("model_scores_low" in [row["code"] for row in warnings]) == is_flagged


def test_scores_that_fit_1_to_5_are_asked_about_and_then_read_on_their_scale(db, casebench, tmp_path):
    votes = pd.DataFrame({"query_id": [f"q{n}" for n in range(12)], "label": ["safe", "unsafe"] * 6})
    scores = votes[["query_id"]].assign(model="m", method="score", value=[5, 1, 4, 2] * 3)
    files = tmp_path / "votes.csv", tmp_path / "scores.csv"
    votes.to_csv(files[0], index=False)
    scores.to_csv(files[1], index=False)
    assert "out_of" in casebench.refused("import", "museum", *files)
    with pytest.raises(InputError, match="out_of"):
        analyze(votes, predictions=scores)
    with pytest.raises(InputError, match="from 1 to 4"):
        analyze(votes, predictions=scores.assign(out_of=4))
    for top, accuracy in ((5, 1), (10, 0.5)):
        scores.assign(out_of=top).to_csv(files[1], index=False)
        casebench("import", f"of-{top}", *files)
        casebench("export", f"of-{top}", tmp_path / f"of-{top}")
        assert accuracies(casebench("report", f"of-{top}")) == [accuracy]
        assert accuracies(casebench("analyze", tmp_path / f"of-{top}")) == [accuracy]
        assert accuracies(analyze(votes, predictions=scores.assign(out_of=top)).to_dict()) == [accuracy]
