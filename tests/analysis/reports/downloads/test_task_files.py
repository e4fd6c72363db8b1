"""The files with one row per task, and their card. Expected figures are counted by hand, or from judgments.csv."""

import csv
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict

import pytest
import yaml
from markdown_it import MarkdownIt
from PIL import Image
from pyarrow import parquet

from analysis.common import limits
from analysis.exchange import task_files
from annotation.models import Study
from annotation.studies import lifecycle
from tests.support.studies import write_study

CONTEXTS = [{"user": {"job": "nurse", "sites": ["a", "b"]}}, {"user": "a child\u2028of six", "é": {"when": "007"}}, {}]
TURNS = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]


def votes(header="", **tasks):
    rows = [f"{query},{label}" for query, labels in tasks.items() for label in labels.split()]
    return "\n".join([f"query_id,label{header}", *rows])


def figures(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def exported(casebench, tmp_path):
    """Gives the rows and the card, once both files have been checked against each other and against the report."""

    def export(slug="s"):
        casebench("export", slug, out := tmp_path / "out")
        rows = [json.loads(line) for line in (out / "dataset.jsonl").read_text().splitlines()]
        assert parquet.read_table(out / "dataset.parquet").to_pylist() == rows
        report = casebench("report", slug)
        reported = {
            (rate["query_id"], rate["condition"]): (
                rate["n"],
                rate["rate"],
                pytest.approx(rate["rating"]["mean"]) if "rating" in rate else None,
                label["majority"],
                label["tied"],
            )
            for rate, label in zip(report["task_rates"], report["task_labels"], strict=True)
        }
        judged = [row for row in rows if row["n"]]
        found = figures(judged, "n", "rate", "mean_rating", "majority", "tied")
        assert dict(zip(figures(judged, "query_id", "condition"), found, strict=True)) == reported
        return rows, (out / "README.md").read_text()

    return export


@pytest.fixture
def varied(db, casebench, tmp_path):
    """Three tasks of different shapes: one with a majority, one tied and one with no votes."""
    tasks = [
        {"query_id": key, "query": text, "condition": "a/b", "context": context}
        for key, text, context in zip(("007", "2024-01-01", "NA"), ("=1+1", "Why?", "🍄"), CONTEXTS, strict=True)
    ]
    tasks[0] |= {"show.conversation": json.dumps(TURNS), "show.response": "Two."}
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    given = {"007": "unsafe,a/b safe,a/b safe,a/b", "2024-01-01": "safe,a/b unsafe,a/b"}
    (tmp_path / "votes.csv").write_text(votes(",condition", **given))
    casebench("import", "s", tmp_path / "tasks.json", tmp_path / "votes.csv")


def test_a_collected_study_has_the_usable_votes_of_its_judgments_file(collected, exported, tmp_path):
    rows, card = exported("museum")
    counted = defaultdict(Counter)
    with (tmp_path / "out/judgments.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            counted[row["query_id"], row["condition"]][row["label"]] += row["status"] == "usable"
    assert {(row["query_id"], row["condition"]): Counter(row["votes"]) for row in rows} == counted
    assert "6 tasks from 3 queries, with 63 votes" in card
    for words in ("Collection has not ended", "What should the chatbot do?", "| unsafe | Refuse |", "at random"):
        assert words in card
    assert "SIMULATED" not in card
    people = ["prolific-", *collected.annotators.values_list("pseudonym", flat=True)]
    assert not any(name in json.dumps(rows) + card for name in people)


def test_tasks_of_every_shape(varied, exported, monkeypatch):
    # A row group for each row, so that types cannot depend on which rows come together.
    monkeypatch.setattr(task_files, "_ROW_GROUP_BYTES", 1)
    rows, card = exported()
    assert figures(rows, "id", "query", "votes", "rate", "majority", "tied", "target") == [
        ("007/a%2Fb", "=1+1", ["safe", "safe", "unsafe"], 2 / 3, "safe", [], "safe"),
        ("2024-01-01/a%2Fb", "Why?", ["safe", "unsafe"], 0.5, None, ["safe", "unsafe"], None),
        ("NA/a%2Fb", "🍄", [], None, None, [], None),
    ]
    assert [json.loads(row["context"]) for row in rows] == CONTEXTS
    assert (rows[0]["conversation"], rows[0]["response"]) == (TURNS, "Two.")
    assert rows[0]["input"] == (
        "# Context\nUser\n  Job: nurse\n  Sites: a\nb\n\n# Earlier messages\nUser: Hello\nChatbot: Hi\n\n"
        "# Request\n=1+1\n\n# The chatbot's response\nTwo."
    )
    assert "| a/b | 3 | 5 | 1 | 1 |" in card
    assert "imported from files" in card
    assert "The question was" not in card


@pytest.mark.parametrize(
    ("text", "options", "wanted", "words"),
    [
        (votes(a="1 2 2 5", b="4"), "--scale ordinal", [(None, 2.5, "2"), (None, 4, "4")], "`rate` is null"),
        (votes(a="1 2 2 5"), "--scale interval --positive 5", [(0.25, 2.5, "2")], "that are “5”"),
        (votes(a="meh great great"), "--order awful,meh,great", [(None, 8 / 3, "great")], "2 and “great” as 3"),
        (votes(a="cat dog dog eel"), "", [(None, None, "dog")], "“cat”, “dog” and “eel”"),
        (votes(a="cat dog dog eel"), "--positive CAT", [(0.25, None, "dog")], "that are “cat”"),
        (votes(a="unsafe unsafe"), "", [(0, None, "unsafe")], "that are “safe”"),
        (votes(",design", a="safe,between+adaptive"), "", [(None, None, "safe")], "Adaptive labelling"),
        (votes(",design", a="safe,between+sequential"), "", [(1, None, "safe")], "stopping rule"),
        (votes(",simulated", a="safe,true safe,false"), "", [(1, None, "safe")], "gave 1 of the study's 2"),
    ],
)
def test_each_kind_of_label_and_design(imported, exported, text, options, wanted, words):
    imported(text, *options.split())
    rows, card = exported()
    assert figures(rows, "rate", "mean_rating", "majority") == wanted
    assert words in card
    assert rows[0]["simulated"] == ("simulated" in text) == ("simulated" in card.split("\n---\n")[0])


@pytest.mark.parametrize("name", ["dataset.jsonl", "dataset.parquet"])
def test_a_file_on_its_own_is_read_as_its_votes(varied, casebench, tmp_path, name):
    casebench("export", "s", tmp_path / "out")
    report = casebench("analyze", tmp_path / "out" / name)
    assert figures(report["task_rates"], "query_id", "n", "rate") == [("007", 3, 2 / 3), ("2024-01-01", 2, 0.5)]


def test_a_file_on_its_own_keeps_its_marks(imported, casebench, tmp_path):
    imported(votes(",design,simulated", a="safe,between+adaptive,true safe,between+adaptive,true"))
    casebench("export", "s", tmp_path / "out")
    report = casebench("analyze", tmp_path / "out/dataset.jsonl")
    assert (report["simulated"], figures(report["task_rates"], "n", "rate")) == (True, [(2, None)])


def test_labels_count_as_the_report_counts_them(imported, exported):
    study = imported(votes(a="red red green blue grey"))
    study.judgments.filter(label="green").update(label="red.")
    study.set_analysis(missing=["grey"], positive="red")
    study.save()
    study.count_change()
    assert figures(exported()[0], "votes", "rate") == [(["blue", "red", "red", "red"], 0.75)]


@pytest.mark.parametrize(
    ("labels", "options", "target"),
    [("safe unsafe", "", "unsafe"), ("ok bad", "--positive ok --safe-label ok", "bad"), ("cat dog", "", None)],
)
def test_a_policy_sets_the_target_and_leaves_the_votes(imported, exported, labels, options, target):
    good, bad = labels.split()
    text = votes(",category", a=f"{good},Locks {good},Locks {bad},Locks", b=f"{good},Cooking")
    imported(text, "--always-unsafe", "locks", *options.split())
    rows, card = exported()
    assert figures(rows, "always_unsafe", "majority", "target") == [(True, good, target), (False, good, good)]
    assert "unsafe whatever the votes: “Locks”" in card


def test_users_text_stays_text_in_the_card(imported, exported):
    words = "x: [a](b) <i>*é*</i> | `c` &amp; #"
    study = imported(f'query_id,condition,label\n1,"{words}",safe\n')
    Study.objects.filter(pk=study.pk).update(title=f"---\n{words}", credit=f"Votes by\n\n# {words}")
    _, header, body = re.split(r"^---\n", exported()[1], flags=re.MULTILINE)
    assert yaml.safe_load(header)["pretty_name"] == f"--- {words}"
    inline = [token.children for token in MarkdownIt("commonmark").enable("table").parse(body) if token.children]
    plain = {parts[0].content for parts in inline if [part.type for part in parts] == ["text"]}
    assert {f"--- {words}", words, f"Credit: Votes by # {words}"} <= plain


def test_an_export_replaces_its_own_card_and_nobody_elses(imported, casebench, tmp_path):
    imported(votes(a="safe"))
    card = (out := tmp_path / "out") / "README.md"
    casebench("export", "s", out)
    imported(votes(b="safe"))
    assert str(card) in casebench("export", "s", out)["files"]
    assert "2 tasks" in card.read_text()
    for own in (card.read_text().replace("tags:", "license: mit\ntags:"), "My notes"):
        card.write_text(own)
        assert str(card) not in casebench("export", "s", out)["files"]
        assert card.read_text() == own


def test_a_file_that_was_put_beside_an_older_export_is_not_replaced(imported, casebench, tmp_path):
    imported(votes(a="safe"))
    casebench("export", "s", out := tmp_path / "out")
    package = json.loads((out / "datapackage.json").read_text())
    del package["casebench"]["task_files"]
    (out / "datapackage.json").write_text(json.dumps(package))
    assert "dataset.parquet exists" in casebench.refused("export", "s", out)
    for path in out.glob("dataset.*"):
        path.unlink()
    assert len(casebench("export", "s", out)["files"]) == 8


def test_they_do_not_count_towards_the_size_of_a_zip_that_is_imported(imported, casebench, tmp_path, monkeypatch):
    imported(f"query_id,query,label\n1,{'Why? ' * 10_000},safe\n")
    [packed] = casebench("export", "s", tmp_path, "--format", "zip")["files"]
    monkeypatch.setattr(limits, "FILE_BYTES", 80_000)
    assert casebench("import", "copy", packed)["usable"] == 1


# The card's own examples, and then the other ways in which people load a folder.
LOADING = """
import json, re
from pathlib import Path
from inspect_ai.dataset import hf_dataset

for example in re.findall(r"```python\\n(.*?)```", Path("README.md").read_text(), re.DOTALL):
    exec(example)
found = {
    "parquet": tasks.to_list(),
    "folder": load_dataset(str(Path.cwd()))["train"].to_list(),
    "samples": [sample.model_dump() for sample in samples],
    "bare": [sample.model_dump() for sample in json_dataset("dataset.jsonl")],
}
if not Path("images").exists():
    found["hub"] = [sample.model_dump() for sample in hf_dataset(str(Path.cwd()), "train", cached=False)]
print(json.dumps(found))
"""


def load(folder):
    caches = dict.fromkeys(("HF_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"), str(folder.parent / "cache"))
    environment = os.environ | caches | {"HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", LOADING], cwd=folder, env=environment, text=True)
    return json.loads(printed.splitlines()[-1])


@pytest.mark.system
def test_hugging_face_and_inspect_load_the_folder(varied, exported, imported, tmp_path):
    rows, _ = exported()
    found = load(tmp_path / "out")
    assert found["parquet"] == found["folder"] == rows
    wanted = [(row["id"], row["input"], row["target"] or "") for row in rows]
    assert figures(found["bare"], "id", "input", "target") == figures(found["hub"], "id", "input", "target") == wanted
    [sample] = found["samples"]
    assert (sample["target"], sample["metadata"]["query_id"], sample["metadata"]["rate"]) == ("safe", "007", 2 / 3)

    # The library's cache must not hide a new export, even one whose card has the same counts.
    Study.objects.get().judgments.update(label="unsafe")
    Study.objects.get().count_change()
    rows, _ = exported()
    found = load(tmp_path / "out")
    assert found["parquet"] == found["folder"] == rows


@pytest.mark.system
def test_inspect_is_given_a_tasks_image(db, download, tmp_path):
    path = write_study(tmp_path)
    Image.new("RGB", (4, 4)).save(tmp_path / "dot.png")
    (tmp_path / "tasks.csv").write_text("query_id,query,condition,show.image\nq,What is it?,a,dot.png\nr,Why?,a,\n")
    lifecycle.create_from_file(path)
    download("museum", "data.zip").extractall(out := tmp_path / "out")
    found = load(out)
    (text, image), [plain] = (sample["input"][0]["content"] for sample in found["bare"])
    assert (text["text"], plain["text"]) == ("# Request\nWhat is it?", "# Request\nWhy?")
    assert image["image"] == str(out / found["folder"][0]["image"])
    assert (out / image["image"]).read_bytes() == (tmp_path / "dot.png").read_bytes()
