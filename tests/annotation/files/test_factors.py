"""Factorial judgments as people save them."""

import io

import openpyxl
import pytest

from analysis.common.errors import InputError, Place, worded
from analysis.exchange.from_files import read_dataset
from annotation.files.choices import Choices
from annotation.files.problems import QuestionError
from tests.support.judgment_files import lines, read, table

ROWS = [("q1", "ann", "safe", "nurse"), ("q1", "ann", "unsafe", "child"), ("q1", "bob", "safe", "child")]


def levels(source):
    return {factor.name: factor.levels for factor in source.settings.conduct.factorial.factors}


def of_levels(*cells):
    return read(table(["query_id", "label", "factor.x"], [("q", "safe", cell) for cell in cells]))


@pytest.mark.parametrize(
    "header", ["Factor.Sender", "factor_sender", "Factor Sender", "factor: sender", "factor. sender"]
)
def test_a_factors_header_is_known_however_it_is_spelled(header):
    assert levels(read(table(["query_id", "annotator", "label", header], ROWS))) == {"sender": ("nurse", "child")}


def test_a_workbooks_percentages_are_levels_as_they_were_shown():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["query_id", "label", "factor.tax"], ["q", 1, 0.05], ["q", 0, 0.25]):
        book.active.append(row)
    for cell in ("B2", "B3", "C2", "C3"):
        book.active[cell].number_format = "0%"
    book.save(file)

    source = read(file.getvalue())

    assert levels(source) == {"tax": ("5%", "25%")}
    assert list(source.judgments["label"]) == ["1", "0"]


def test_the_scores_of_a_factor_analysis_are_no_factors():
    rows = [(f"q{number}", "safe", number / 7, number % 2) for number in range(30)]

    source = read(table(["query_id", "label", "factor_1", "factor_score"], rows))

    assert source.settings.conduct.factorial is None
    assert "left out: factor_1, factor_score" in source.notes[-1]


@pytest.mark.parametrize(
    ("conditions", "cells"), [("ab", ["tone", "topic"]), ("a", ["tone", ""]), ("a", [f"why {n}" for n in range(21)])]
)
def test_a_question_that_happens_to_start_with_the_word_is_no_factor(conditions, cells):
    rows = [("q", own, f"{own}{at}", "safe", cell) for own in conditions for at, cell in enumerate(cells * 2)]
    content = table(["query_id", "condition", "annotator", "label", "Factor considered"], rows)

    assert read(content, columns={"*": "ignore"}).settings.conduct.factorial is None


def test_a_conjoint_files_page_numbers_are_not_taken_for_queries():
    rows = [(who, page, "safe", level) for who in ("ann", "bob") for page, level in enumerate("aab", 1)]

    with pytest.raises(QuestionError, match="like the pages of a run"):
        read(table(["respondent", "task", "label", "factor.x"], rows))

    judgments = read(table(["respondent", "position", "label", "factor.x"], rows)).judgments
    assert (judgments["query_id"].texts, list(judgments["position"])) == (["vignette"], list("123123"))


def test_a_column_that_tells_rows_apart_can_be_given_the_role():
    content = table(["query_id", "annotator", "label", "Who asks"], ROWS)

    with pytest.raises(QuestionError) as asked:
        read(content)

    assert "factor.NAME" in worded(asked.value, Place.COMMAND)
    assert "factor" in asked.value.other_roles
    assert levels(read(content, columns={"Who asks": "factor"})) == {"who_asks": ("nurse", "child")}


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (["A  nurse", "a nurse", "a nurse", "child"], ("a nurse", "child")),
        (["5%", "0.05", "5%", "5.00%", "0.1"], ("5%", "0.1")),
        ([">75%", "<75%", "75%"], (">75%", "<75%", "75%")),
        (["3.1", "3.10"], ("3.1", "3.10")),
        (["none", "NA", "total"], ("none", "NA", "total")),
    ],
)
def test_only_spellings_of_one_level_are_joined(cells, found):
    source = of_levels(*cells)

    assert levels(source) == {"x": found}
    assert len(source.judgments) == len(cells)
    assert any("spelled one way" in note for note in source.notes) == (len(found) < len(set(cells)))
    assert any("'NA' is read as a level" in note for note in source.notes) == ("NA" in cells)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a", "", "b"], "row 3, column 'factor.x': the level is empty"),
        (["", ""], "no row has a level"),
        ([f"level {number}" for number in range(21)], "21 levels, over the limit of 20"),
    ],
)
def test_a_column_that_cannot_be_a_factor_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        of_levels(*cells)


def test_too_many_factors_are_refused():
    with pytest.raises(InputError, match="13 factors, over the limit of 12"):
        read(table(["query_id", "label", *(f"factor.f{n}" for n in range(13))], [("q", "safe", *"a" * 13)]))


def test_rows_that_name_no_query_are_of_one_and_may_be_counted():
    source = read(lines([{"label": "safe", "count": 2, "factor.x": 1}, {"label": "unsafe", "count": 1, "factor.x": 2}]))

    assert list(source.judgments.rows("query_id", "factor.x")) == [("vignette", "1")] * 2 + [("vignette", "2")]


def test_levels_may_be_nested_in_json():
    records = [{"query_id": "q", "label": label, "factors": {"Sender": level}} for _, _, label, level in ROWS]

    assert levels(read(lines(records))) == {"sender": ("nurse", "child")}


def test_a_bare_id_that_repeats_is_asked_about():
    content = table(["ID", "label", "factor.x"], [row[1:] for row in ROWS])

    with pytest.raises(QuestionError, match="no column names the annotator"):
        read(content)

    assert list(read(content, columns={"ID": "annotator"}).judgments["annotator"]) == ["ann", "ann", "bob"]


def test_a_vignettes_words_are_its_context_and_not_its_query():
    rows = [(who, label, level, f"A {level} asks.") for _, who, label, level in ROWS]

    judgments = read(table(["Rater", "Verdict", "factor.x", "Vignette"], rows)).judgments

    assert judgments["query_id"].texts == ["vignette"]
    assert judgments["context.Vignette"].texts == ["A nurse asks.", "A child asks."]


def test_a_position_that_is_no_page_can_be_left_out(tmp_path):
    (path := tmp_path / "j.csv").write_text("query_id,label,factor.x,position\nq,safe,a,left\n")

    with pytest.raises(InputError, match="Use a whole number from 1"):
        read_dataset(path, choices=Choices())

    assert "position" not in read_dataset(path, choices=Choices(columns={"position": "ignore"}))[0].columns


def test_a_column_for_each_annotator_keeps_the_levels():
    source = read(table(["factor.x", "rater_1", "rater_2"], [("a", "safe", "unsafe"), ("b", "unsafe", "")]))

    assert list(source.judgments.rows("factor.x", "annotator", "label")) == [
        ("a", "rater_1", "safe"),
        ("a", "rater_2", "unsafe"),
        ("b", "rater_1", "unsafe"),
    ]
