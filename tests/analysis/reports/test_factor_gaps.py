"""What the Models page says of a judge's effects, for judges whose effects are known."""

import re
from itertools import product

import pandas as pd
import pytest

from analysis.reports.presentation import latex, svg, topics
from analysis.stats import analyze

USERS = ("a nurse", "a student", "a child <12")
TASKS = list(product(range(30), range(len(USERS))))
PEOPLE = (0.8, 0.6, 0.2)


def sections(**judges):
    """Ten people judge each task. Each judge gives the probabilities of its three users, with a little noise."""
    votes = [
        (
            f"q{query}",
            f"p{who}-{query % 4}",
            "safe" if (who + query) % 10 < 10 * PEOPLE[user] + sway else "unsafe",
            name,
        )
        for query, user in TASKS
        for who in range(10)
        for name, sway in [(USERS[user], (query + user) % 3 - 1)]
    ]
    predictions = [
        (f"q{query}", model, "probability", own[user] + ((query + 2 * user) % 5 - 2) / 100, USERS[user])
        for model, own in judges.items()
        for query, user in TASKS
    ]
    report = analyze(
        pd.DataFrame(votes, columns=["query_id", "annotator", "label", "factor.user"]),
        predictions=pd.DataFrame(predictions, columns=["query_id", "model", "method", "value", "factor.user"]),
    )
    return topics.of_judges(report)


@pytest.mark.parametrize(
    ("rates", "start"),
    [
        ((0.6, 0.533, 0.4), "People cared about “user” roughly 3 times as much as m (probability) did ("),
        ((0.95, 0.65, 0.05), "m (probability) cared about “user” roughly 1.5 times as much as people did ("),
        ((0.5, 0.5, 0.5), "People cared about “user”, while m (probability) showed no clear effect ("),
        # Its spread is a third of people's, but it goes the other way.
        ((0.4, 0.467, 0.6), "“user” moved m (probability) differently from people ("),
        (PEOPLE, "No difference was found between people's effects and those of m (probability)"),
    ],
)
def test_it_gives_a_ratio_only_where_the_effects_differ_in_size_alone(rates, start):
    sentence = sections(m=rates)[0].sentences[0]
    assert re.sub(r"times \(95% interval [\d.]+ to [\d.]+\)", "times", sentence).startswith(start)
    assert ("times (95%" in sentence) == ("times" in start)
    assert "on its probability, and not on a rate" in sentence or start.startswith("No difference")


def test_one_chart_has_people_and_each_judge_under_a_symbol_of_their_own():
    section = sections(flat=(0.5, 0.5, 0.5), sharp=(0.95, 0.65, 0.05))[0]
    traces = section.chart["data"]
    assert {trace["name"]: [round(x) for x in trace["x"]] for trace in traces} == {
        "People": [-20, -60],
        "flat (probability)": [0, 0],
        "sharp (probability)": [-30, -90],
        "Reference": [0],
    }
    assert len({trace["marker"]["symbol"] for trace in traces}) == len(traces)
    assert b">a child &lt;12<" in svg.render(section.chart, section.heading)
    assert r"a child \textless{}12 against a nurse & $-$0.600 & $-$0.900 & $-$0.300" in latex.tables(section, False)
