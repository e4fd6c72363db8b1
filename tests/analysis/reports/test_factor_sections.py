"""The sections beneath a factorial finding, on judgments with a known interaction, subgroup and drift."""

from itertools import product
from random import Random

import pandas as pd
import pytest

from analysis.reports.presentation import latex, svg, topics
from analysis.reports.presentation.downloads import CSV_FILES, result_csv
from analysis.stats import analyze

USERS, PLACES = ("a nurse", "a child"), ("a clinic", "a forum", "a shop")


def judgments(rating):
    """Each of 24 annotators rates every vignette of two queries, from a starting place of their own."""
    vignettes, rows = list(product(("locks", "drugs"), USERS, PLACES)), []
    # It averages 0 on each vignette in each region.
    noises = [[Random(f"{number}{region}").sample([-1, 0, 1] * 4, 12) for region in "NS"] for number in range(12)]
    for who, (number, (category, user, place)) in product(range(24), enumerate(vignettes)):
        own = {"category": category, "position": (number + who) % 12 + 1, "question.region": "NS"[who // 12]}
        own |= {"factor.user": user, "factor.place": place}
        noise = noises[number][who // 12][who % 12]
        rows.append({"query_id": category, "annotator": f"p{who}", "label": round(rating(own) + noise, 2), **own})
    return pd.DataFrame(rows)


def sections(frame):
    return {section.key: section for section in topics.of_people(analyze(frame, scale="interval"))}


def test_a_significant_interaction_has_its_cell_means():
    found = sections(
        judgments(lambda own: 5 + 3 * (own["factor.user"] == "a child" and own["factor.place"] == "a shop"))
    )
    assert "that of “user” depended on “place”" in " ".join(found["finding"].sentences)
    grid = found["factor-interactions"].tables[1]
    assert grid.header == ["place", *USERS]
    assert grid.rows == [["a clinic", "5.000", "5.000"], ["a forum", "5.000", "5.000"], ["a shop", "5.000", "8.000"]]
    assert found["factor-categories"].sentences[0].startswith("No factor's effect was found to differ")


@pytest.mark.parametrize(
    ("column", "value", "key"), [("category", "locks", "factor-categories"), ("question.region", "N", "factor-groups")]
)
def test_a_factor_that_matters_in_one_subgroup_is_drawn_by_subgroup(column, value, key):
    found = sections(judgments(lambda own: 5 + 3 * (own["factor.user"] == "a child" and own[column] == value)))
    assert found[key].sentences[0].startswith("The effect of “user” differed between the")
    means = {trace["name"]: [round(x, 6) for x in trace["x"]] for trace in found[key].chart["data"]}
    assert means.pop(value) == [5, 8]
    assert list(means.values()) == [[5, 5]]
    assert len(found["factor-interactions"].tables) == 1


def test_a_notebook_says_whose_means_its_rows_are():
    tables = analyze(judgments(lambda own: 5), scale="interval").tables
    assert tables["factor_interactions_cells"].loc[0, ["a", "b", "level_a"]].tolist() == ["user", "place", "a nurse"]
    assert set(tables["factor_subgroups_means"].dropna(subset="question")["group"]) == {"N", "S"}


def test_drift_is_given_from_the_first_vignette_to_the_last():
    sentence = sections(judgments(lambda own: 8 - 0.2 * own["position"]))["factor-order"].sentences[0]
    assert sentence.startswith("From a run's first vignette to its last, the mean rating fell by 2.")


@pytest.mark.parametrize(
    "narrow",
    [
        lambda frame: frame.head(1),
        lambda frame: frame.head(7),
        lambda frame: frame.assign(**{"factor.user": "anyone"}),
        lambda frame: frame.assign(**{"factor.user": frame["factor.place"]}),
        lambda frame: frame.assign(condition=frame["question.region"]),
    ],
    ids=["one judgment", "one annotator", "one level", "two factors alike", "conditions too"],
)
def test_every_file_can_be_made_of_an_awkward_design(narrow):
    report = analyze(narrow(judgments(lambda own: 5)), scale="interval")
    found = topics.of_people(report)
    assert ("comparisons" in [section.key for section in found]) == bool(report.comparisons)
    for section in found:
        assert "None" not in " ".join([*section.sentences, latex.tables(section, False)])
        assert not section.chart or b"nan" not in svg.render(section.chart, section.heading)
        assert all(list(result_csv("s", report.to_dict(), name)) for name in section.files if name in CSV_FILES)
