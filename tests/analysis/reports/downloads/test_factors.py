"""A factorial study's pages, files and methods."""

import csv
import json
import re
from itertools import product
from xml.etree.ElementTree import fromstring

import pandas as pd

from analysis.reports import storage
from analysis.reports.presentation import topics
from analysis.stats import analyze
from tests.support.factorial import FACTORS, factorial_study
from tests.support.studies import start

SVG = "{http://www.w3.org/2000/svg}"
# Both factors have the level 5%.
USERS, FEES = ("a nurse", "<b>R&D</b>_staff", "5%"), ("25%", "<5%", "5%")


def judgments():
    rows = [
        ("q", f"p{who}", "safe" if (who + 7 * n) % 20 < 16 - 5 * USERS.index(user) else "unsafe", fee, user)
        for who in range(20)
        for n, (user, fee) in enumerate(product(USERS, FEES))
    ]
    return pd.DataFrame(rows, columns=["query_id", "annotator", "label", "factor.fee", "factor.user"])


def test_the_chart_has_each_level_under_its_factor_and_the_strongest_factor_first():
    chart = topics.of_people(analyze(judgments()))[0].chart
    labels = chart["layout"]["yaxis"]["ticktext"]
    assert labels == [
        *("user", "a nurse (reference)", "&lt;b&gt;R&amp;D&lt;/b&gt;_staff", "5%"),
        *("fee", "&lt;5%", "5%", "25% (reference)"),
    ]
    effects, references = ({int(y): round(x) for x, y in zip(t["x"], t["y"], strict=True)} for t in chart["data"])
    assert (effects, references) == ({2: -25, 3: -50, 5: 0, 6: 0}, {1: 0, 7: 0})


def test_a_large_design_leads_with_some_factors_and_says_where_the_rest_are():
    columns = {f"factor.f{k}": [f"level {hash((k, n)) % 20}" for n in range(300)] for k in range(4)}
    frame = pd.DataFrame({"query_id": "q", "label": ["safe", "unsafe"] * 150, **columns})
    lead, whole, *_ = topics.of_people(analyze(frame, headline_only=True))
    assert [len(own.chart["layout"]["meta"]["headings"]) for own in (lead, whole)] == [3, 4]
    assert f"3 of the 4 factors. “{whole.heading}” has them all" in lead.method


def test_the_page_and_the_files_of_imported_judgments(imported, researcher, download):
    imported(judgments().to_csv(index=False))
    page = researcher.get("/studies/s/results/").text
    assert "“user” mattered more" in page
    assert "<b>R" not in page
    assert "judged under two conditions" not in page
    folds = re.findall(r'class="fold" id="([\w-]+)"', page)
    assert folds[:3] == ["factor-effects", "marginal-means", "factor-tests"]
    assert not {"conditions", "tasks", "labels"} & {*folds}

    files = download("s", "results.zip")
    linked = {*re.findall(r'href="/studies/s/\w+/([\w-]+\.(?:csv|tex|svg))" download aria', page)}
    assert {"factor_effects.csv", "finding.svg"} < linked <= {*files.namelist()}
    assert r"\textless{}b\textgreater{}R\&D\textless{}/b\textgreater{}\_staff & $-$0.250" in download(
        "s", "factor-effects.tex"
    )
    texts = [(own.text, own.get("font-weight")) for own in fromstring(files.read("finding.svg")).iter(f"{SVG}text")]
    assert {("user", "bold"), ("<b>R&D</b>_staff", None), ("25% (reference)", None)} < {*texts}
    rows = csv.DictReader(files.read("factor_effects.csv").decode("utf-8-sig").splitlines())
    assert [round(float(row["effect"]), 6) for row in rows if row["factor"] == "user"] == [-0.25, -0.5]
    assert json.dumps("5%") in files.read("report.html").decode()

    methods = download("s", "methods.txt")
    for words in ("user (“a nurse”, “<b>R&D</b>_staff”, “5%”)", "Yamamoto 2014", "Tilley 2020", "by annotator."):
        assert words in methods
    assert not any(words in methods for words in ("seed", "random", "by query", "target", "Kruskal"))


def test_the_methods_of_a_collected_study(db, tmp_path, download):
    factors = FACTORS | {"platform": {"levels": FACTORS["platform"], "between": True}}
    study = factorial_study(tmp_path, factors=factors, restrictions=[{"user": "a child", "purpose": "to settle a bet"}])
    for number in range(4):
        start(study, f"p{number}").send(label="unsafe").finish("safe" if number else "unsafe")
    storage.refresh(study.pk)
    methods = download("museum", "methods.txt")
    for words in (
        "3 factors: user (“a nurse”, “a student”, “a child”); platform (",
        "Of the 12 combinations of levels, restrictions allowed 10, and ruled out: purpose “to settle a bet” with user",
        "Each annotator met only one level of platform;",
        "drawn from the study's seed",
        "one query up to 3 times",
        "The target was 24 usable judgments: 4 annotators with 6 vignettes each; no power analysis is recorded.",
        "only over the combinations that allow both",
        "only for these 2 queries",
    ):
        assert words in methods
    assert not any(words in methods for words in ("condition", "per task"))


def test_the_models_page_leads_with_the_gaps_and_links_to_the_right_vignette(imported, researcher, casebench, tmp_path):
    study = imported(judgments().to_csv(index=False))
    rows = [("q", "m", "binary", "safe" if user == "5%" else "unsafe", fee, user) for user, fee in product(USERS, FEES)]
    columns = ["query_id", "model", "method", "value", "factor.fee", "factor.user"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "said.csv", index=False)
    casebench("import", "s", tmp_path / "said.csv")
    storage.refresh(study.pk)
    page = researcher.get("/studies/s/models/").text
    assert re.search(r'<section class="card" id="([\w-]+)"', page)[1] == "factor-gaps"
    assert "“user” moved m (binary) differently from people" in page
    assert "<b>R" not in page

    cases = researcher.get("/studies/s/models/disagreements/").context["cases"]
    assert len({case.task.pk for case in cases}) == len(cases) == 9
    for case in cases:
        assert case.answer == ("safe" if case.task.levels["user"] == "5%" else "unsafe")
        assert researcher.get(f"/studies/s/task/?{case.link.task}").context["chosen"] == case.task.pk
