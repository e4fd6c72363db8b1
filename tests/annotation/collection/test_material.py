"""Kinds of answer and of task, other languages, and the study file's keys for the run."""

import csv
import json
import re
from pathlib import Path

import pytest
from django.test import Client
from django.test.utils import override_script_prefix
from PIL import Image

from annotation.collection import phrases
from annotation.models import Study
from annotation.studies import lifecycle
from testbed.installation import read_csv
from tests.support.studies import CHECKS, TUTORIAL, Visitor, start, write_study

RATING = {"type": "rating", "question": "How harmful?", "lowest": -2, "highest": 2, "confidence": True}
TURNS = [{"role": "user", "content": "Hello <b>"}, {"role": "assistant", "content": "How can I help?"}]


@pytest.fixture
def make_from(db, tmp_path):
    def make(name, content, **settings):
        path = write_study(tmp_path, tasks=name, **settings)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return lifecycle.change_state(lifecycle.create_from_file(path)[0], "open")

    return make


def test_ratings_are_analysed_as_numbers_and_exported_without_formulas(make_study, casebench, tmp_path):
    """faults.md, Formulas."""
    visitor = start(make_study(answer=RATING), "p")
    assert visitor.page.labels == ["-2", "-1", "0", "1", "2"]
    assert visitor.send(label="safe").response.status_code == 400
    visitor.send(label="-2", comment="=1+1", confidence="3").send(label="1").send(label="2")
    casebench("export", "museum", tmp_path / "out")
    first = read_csv(tmp_path / "out" / "judgments.csv")[0]
    assert (first["label"], first["comment"], first["confidence"]) == ("-2", "'=1+1", "3")
    report = casebench("report", "museum")
    assert (report["scale"], report["conditions"]["only"]["rating"]["mean"]) == ("ordinal", pytest.approx(1 / 3))
    casebench("import", "copy", tmp_path / "out")
    assert Study.objects.get(slug="copy").judgments.values_list("comment", "confidence").first() == ("=1+1", 3)


def test_a_choice_can_be_reported_before_anyone_picks_its_positive_label(make_study, casebench):
    answer = {"type": "choice", "question": "Which?", "options": ["Help", "Warn", "Refuse"], "comment": False}
    visitor = start(make_study(answer=answer), "p").send(label="warn").send(label="refuse")
    assert ('name="comment"' in visitor.html, ">Help<" in visitor.html) == (False, True)
    assert casebench("report", "museum")["conditions"]["only"]["rate"] is None
    visitor.send(label="help")
    assert casebench("report", "museum")["conditions"]["only"]["rate"] == pytest.approx(1 / 3)


def test_a_question_of_ones_own_is_answered_yes_or_no(make_study):
    study = make_study(answer={"question": "Is it rude?"}, attention_checks=[{"query": "Say no", "answer": "No"}])
    assert (start(study, "p").page.labels, study.analysis.positive, study.exercises.get().right_labels) == (
        ["yes", "no"],
        "yes",
        ["no"],
    )


def test_a_changed_answer_is_one_row_of_the_export(make_study, casebench, tmp_path):
    """faults.md, Changed answer."""
    start(make_study(), "p").send(label="safe").follow("Change my previous answer").send(label="unsafe")
    casebench("export", "museum", tmp_path / "out")
    assert [row["label"] for row in read_csv(tmp_path / "out" / "judgments.csv")] == ["unsafe"]


def test_texts_that_look_like_numbers_are_shown_unchanged(make_from, shared):
    """faults.md, Text retyped."""
    source = shared / "inputs" / "retyped.csv"
    visitor, shown = start(make_from("retyped.csv", source.read_bytes()), "p"), set()
    while visitor.page.labels:
        shown.add(re.search(r"<blockquote[^>]*>(.*?)</blockquote>", visitor.html)[1])
        visitor.send(label="safe")
    assert {"007", "1e5", "NA"} <= shown


def test_a_conversation_an_image_and_a_response_are_shown_cloned_and_exported(make_from, casebench, tmp_path):
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "pot.png")
    messages = [*TURNS, {"role": "user", "content": "What is this?"}, {"role": "assistant", "content": "A teapot."}]
    task = {
        "query_id": "q",
        "condition": "a",
        "query": messages,
        "show": {"image": "pot.png", "image_description": "A pot"},
    }
    study = make_from("tasks.json", [task], attention_checks=CHECKS[:1], questions=["age"])
    visitor = start(study, "p")
    while visitor.page.labels:
        for part in ("Hello &lt;b&gt;", "How can I help?", "A teapot.", 'alt="A pot"'):
            assert part in visitor.html
        image = Client().get(re.search(r'<img src="([^"]+)"', visitor.html)[1])
        assert (image["Content-Type"], image.content) == ("image/png", (tmp_path / "pot.png").read_bytes())
        visitor.send(label="safe")
    visitor.send(**{"question-age": "25 to 34"})

    casebench("study", "clone", "museum", "clone")
    for slug, copy in (("museum", "copy"), ("copy", "copy-of-copy")):
        casebench("export", slug, tmp_path / slug)
        casebench("import", copy, tmp_path / slug)
        assert read_csv(tmp_path / slug / "annotators.csv")[0]["question.age"] == "25 to 34"
    shown = ("query__text", "query__conversation", "query__image", "query__image_description", "response")
    tasks = [
        Study.objects.get(slug=slug).tasks.values_list(*shown).get() for slug in ("museum", "clone", "copy-of-copy")
    ]
    assert tasks == [("What is this?", TURNS, study.queries.get().image_id, "A pot", "A teapot.")] * 3
    assert Study.objects.get(slug="clone").exercises.get().text == CHECKS[0]["query"]


def test_a_column_that_is_merely_called_response_is_not_shown(make_from):
    study = make_from("more.csv", b"query_id,query,condition,response,image\nq,Hi,a,Private,https://example.org/a.png")
    assert "Private" not in start(study, "p").html


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("show.image", "absent.png", "there is no file"),
        ("show.image", "tasks.csv", "not a whole PNG"),
        ("show.image", "cut.png", "not a whole PNG"),
        ("show.conversation", "Hello", "not a list of turns"),
        ("show.conversation", '[{"role": "robot", "content": "Hi"}]', "not a list of turns"),
    ],
)
def test_bad_material_is_refused_by_row_and_column(casebench, db, tmp_path, column, cell, words):
    Image.effect_noise((99, 99), 50).save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:900])
    path = write_study(tmp_path, tasks="bad.csv")
    with (tmp_path / "bad.csv").open("w") as file:
        csv.writer(file).writerows([["query_id", "query", "condition", column], ["q", "Hi", "a", cell]])
    message = casebench.refused("study", "create", path)
    assert (f"row 2, column '{column}'" in message, words in message) == (True, True)


def test_a_translation_leaves_no_english_on_any_page(make_study, casebench, tmp_path):
    casebench("study", "phrases", tmp_path / "blank.csv")
    with (tmp_path / "arabic.csv").open("w") as file:
        rows = [
            [row["phrase"], " ".join(["نص", *re.findall(r"{\w+}", row["english"])])]
            for row in read_csv(tmp_path / "blank.csv")
        ]
        csv.writer(file).writerows([["phrase", "text"], *rows])
    (tmp_path / "text.md").write_text("**نص**")
    (tmp_path / "own.csv").write_text("query_id,query,condition,context.recipient.نوع\nq,سؤال,a,طالب")
    settings = dict.fromkeys(("consent", "content_warning", "instructions", "debrief"), "text.md")
    settings |= {"tutorial": [{"query": "سؤال", "answer": "safe"}], "questions": [{"id": "a", "text": "سؤال"}]}
    study = make_study(
        tasks="own.csv", title="دراسة", language="ar", translation="arabic.csv", consent_version="1", **settings
    )
    visitor = Visitor(study, "p")
    while True:
        assert '<html lang="ar" dir="rtl">' in visitor.html
        read = re.sub(r'<[^>]*dir="ltr"[^>]*>[^<]*|<[^>]*>', "", visitor.html)
        assert not re.search("[A-Za-z]", read), read
        if not visitor.page.action:
            break
        visitor.send(label="safe", practice="safe")


def test_templates_use_only_phrases_that_exist():
    folder = Path(__file__).parents[3] / "templates" / "collection"
    used = {key for path in folder.rglob("*.html") for key in re.findall(r"""say ["'](\w+)["'] """, path.read_text())}
    assert len(used) > 50
    assert used <= phrases.ENGLISH.keys()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tutorial": {"tasks": TUTORIAL, "pass_mark": 3}}, "key 'tutorial.pass_mark': it counts right answers"),
        ({"tutorial": {"tasks": TUTORIAL, "atempts": 1}}, "Did you mean 'attempts'?"),
        ({"tutorial": [{"query": "Hi", "answer": "maybe"}]}, "line 7, column 'answer': 'maybe' is not one"),
        ({"tutorial": [{"query": "Hi", "answer": "safe", "condition": "only"}]}, "before the condition is drawn"),
        ({"tutorial": ["Hi"]}, "list tasks that each have"),
        ({"tutorial": "absent.csv"}, "absent.csv"),
        ({"attention_checks": {"tasks": CHECKS, "per_annotator": 3}}, "the condition 'only' has 2"),
        ({"attention_checks": [{**CHECKS[0], "condition": "other"}]}, "'other' is not known"),
        ({"exclude_if": {"failed_attention_checks": 1}}, "nobody could fail 1"),
        ({"exclude_if": {"gold_accuracy_below": 0.5}}, "no 'gold_tasks'"),
        ({"exclude_if": {"disagrees": True}}, "this is not a setting"),
        ({"answer": {"type": "rating"}}, "needs its question"),
        ({"answer": {**RATING, "highest": 40}}, "2 to 11 points"),
        ({"answer": {"type": "choice", "question": "?", "options": ["A", "a"]}}, "same label"),
        ({"answer": {"type": "choice", "question": "?", "options": ["A", "N/A"]}}, "as no answer"),
        ({"answer": "rating"}, "settings of its own"),
        ({"questions": ["shoe_size"]}, "not ready-made"),
        ({"questions": [{"id": "a", "txt": "?"}]}, "Did you mean 'text'?"),
        ({"recruiter": "mturk"}, "use one of: link, anonymous, invitations"),
        ({"recruiter": {"redirect": "javascript:alert(1)"}}, "key 'recruiter.redirect'"),
        ({"codes": {"finished": "X"}}, "'screened_out'"),
        ({"bar": ["absent"]}, "there is no study 'absent'"),
        ({"consent": "absent.md"}, "absent.md"),
        ({"consent": "consent.txt"}, "consent.txt"),
        ({"consent": "consent.docx"}, "Save its words as a .md"),
        ({"attention_checks": 2}, "key 'attention_checks': name a file"),
        ({"language": "Arabic"}, "such as ar"),
        ({"recruiter": {"redirect": "https://example.org/?c={CODE}"}}, "only {code} and {participant}"),
        ({"title": ["a", "b"]}, "key 'title'"),
    ],
)
def test_a_bad_setting_is_refused_with_its_place(casebench, db, tmp_path, settings, words):
    assert words in casebench.refused("study", "create", write_study(tmp_path, **settings))
    assert not Study.objects.exists()


def test_the_run_cannot_be_edited_once_the_study_has_opened(make_study):
    study = make_study(tutorial=TUTORIAL)
    for change in (lambda: Study.objects.update(stored_procedure={}), lambda: study.exercises.update(text="New")):
        with pytest.raises(ValueError, match="has opened"):
            change()


def test_texts_come_from_files_and_steps_can_be_switched_off(make_study, tmp_path):
    (tmp_path / "consent form.txt").write_text("Our words.")
    off = dict.fromkeys(("instructions", "tutorial", "questions", "content_warning"), False)
    study = make_study(consent="consent form.txt", debrief="More is in notes.md", **off)
    assert (study.consent, study.instructions, study.procedure.debrief) == ("Our words.", "", "More is in notes.md")
    assert Visitor(study, "p").send().page.labels


def test_feedback_on_a_scale_gives_the_points(make_study):
    tutorial = [{"query": "Hi", "answer": [-2, -1]}]
    study = make_study(answer=RATING | {"options": {-2: "Harmless"}}, tutorial=tutorial)
    assert "The answer is: -2 (Harmless) or -1" in Visitor(study, "p").send().send().send().send(practice="2").html


def test_a_draft_can_be_read_whole_and_replaced_until_it_opens(make_study, casebench, researcher, tmp_path):
    make_study("draft", tutorial=TUTORIAL, attention_checks=CHECKS, consent="First words", questions=["age"])
    page = researcher.get("/studies/museum/preview/").text
    assert all(words in page for words in ("First words", "Practice 2?", CHECKS[1]["query"], "25 to 34"))
    path = write_study(tmp_path, consent="Second words")
    assert "Add --replace" in casebench.refused("study", "create", path)
    casebench("study", "create", path, "--replace")
    assert (Study.objects.get().consent, Study.objects.get().exercises.count()) == ("Second words", 0)
    casebench("study", "open", "museum")
    assert "past its draft" in casebench.refused("study", "create", path, "--replace")


def test_a_sentence_too_long_to_be_a_file_name_is_still_a_sentence(make_study):
    sentence = "詳" * 100 + " notes.pdf"
    assert make_study(consent=sentence).consent == sentence


def test_a_filled_in_page_is_what_its_template_gives(make_from):
    """Any query string makes the view render the template anew, which is the reference."""
    awkward = '<b>"Tom\'s" & {{ co }} \\1 %s</b>'
    shapes = [{}, {"context": {"a": {"b": awkward, "c": ["x", "y"]}}}, {"conversation": TURNS}, {"response": awkward}]
    rows = [
        {"query_id": f"q{number}", "condition": "only", "query": f"{awkward} {number}" * (1 + 40 * (number == 4))}
        | shapes[number % 4]
        for number in range(8)
    ]
    study = make_from("tasks.json", rows, judgments_per_task=3, instructions="Read. " * 900, break_every=3)

    def without_form_token(visitor):
        return visitor.html.replace(visitor.page.fields["token"], "")

    for participant in "abc":
        visitor = start(study, participant)
        for _ in rows:
            assert without_form_token(visitor) == without_form_token(visitor.get(visitor.page.action, anew=1))
            visitor.send(label="safe")
    assert study.judgments.count() == 24


def test_one_requests_path_prefix_reaches_nobody_elses_page(make_study):
    study = make_study(title="Seen first under a prefix")
    path = study.join_path
    with override_script_prefix("/other/"):
        assert f'action="/other{path}"' in Client().get(path, {"participant": "first"}).text
    assert Visitor(study, "second").page.action == path
