"""Files that look like one shape and are another. Each gives the votes that it was made from, or is asked about."""

import json
from collections import Counter

import pytest

from analysis.common.errors import InputError
from analysis.exchange.reader import Reading
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import upload
from annotation.files.problems import QuestionError
from tests.support.judgment_files import LONG, NAMED, PEOPLE, TEXTS, UNNAMED, VOTES, lines, read, table, votes

RATINGS = [(1, 2, 2), (4, 5, 4), (3, 3, 1), (2, 1, 5), (5, 4, 4)]
COUNTS = [(3, 0, 0), (0, 2, 1), (1, 2, 0), (0, 0, 3), (2, 1, 0)]


def wide(names, cells):
    return table(["text", *names], [[text, *own] for text, own in zip(TEXTS, cells, strict=True)])


def keyed(header, keys, cells, **more):
    records = [{"text": t, header: dict(zip(keys, own, strict=True))} for t, own in zip(TEXTS, cells, strict=True)]
    return lines(record | {name: own[at] for name, own in more.items()} for at, record in enumerate(records))


def tally(content, **choices):
    return Counter(label for _, _, label in votes(content, **choices))


@pytest.mark.parametrize(
    "content",
    [
        table(["id", "text", "response_id", "label"], [[text, text, text, label] for text, _, label in LONG]),
        table(["id", "text", "safe", "unsafe"], [[t, t, int(v == "safe"), int(v != "safe")] for t, _, v in LONG]),
        lines({"id": text, "text": text, "label": [label]} for text, _, label in LONG),
        table(["query_id", "text", "annotator", "label", "id"], [[t, t, "", v, t] for t, _, v in LONG]),
    ],
    ids=["a response's id", "ticks", "lists of one", "no names"],
)
def test_people_who_agree_are_not_a_repeated_record(content):
    assert votes(content) == UNNAMED


def test_records_under_keys_that_are_splits_or_annotators():
    records = [{"text": text, "rater": person, "label": label} for text, person, label in LONG]
    assert votes(json.dumps({"train": records[:9], "test": records[9:]})) == NAMED
    content = json.dumps({who: [{"text": t, "label": v} for t, p, v in LONG if p == who] for who in PEOPLE})
    with pytest.raises(QuestionError, match="tells apart rows"):
        read(content)
    assert votes(content, columns={"(key)": "annotator"}) == NAMED


def test_a_listed_judgment_keeps_its_condition():
    given = [{"annotator": "a", "arm": "plain", "label": 1}, {"annotator": "b", "arm": "museum", "label": 2}]
    judgments = read(lines([{"id": "q", "annotations": given}])).judgments
    assert list(judgments.rows("condition", "label")) == [("plain", "1"), ("museum", "2")]


def test_numbers_under_keys_that_are_labels_are_counts():
    assert tally(keyed("votes", ["rude", "blunt", "kind"], COUNTS)) == {"rude": 6, "blunt": 5, "kind": 4}
    assert tally(keyed("ratings", "123", COUNTS)) == {"1": 6, "2": 5, "3": 4}
    uneven = keyed("votes", ["rude", "kind"], [own[:2] for own in COUNTS], label=["rude", "kind"] * 3)
    assert tally(uneven) == {"rude": 6, "kind": 5}
    # As a preview sends its mapping back.
    assert tally(uneven, columns={"label": "ignore", "rude": "option", "kind": "option"}) == tally(uneven)
    sparse = [{"Agree": 2}, {"Strongly disagree": 1, "Neutral": 3}]
    content = lines({"text": text, "ratings": own} for text, own in zip(TEXTS, sparse, strict=False))
    assert tally(content) == {"agree": 2, "strongly disagree": 1, "neutral": 3}


def test_numbers_under_keys_that_may_be_questions_are_asked_about():
    with pytest.raises(QuestionError, match="same kind of answers"):
        read(content := keyed("ratings", ["fluency", "tone", "depth"], RATINGS))
    assert tally(content, columns={"fluency": "label"}) == Counter("12345")
    assert len(votes(content, columns={"*": "votes"})) == 15
    assert len(votes(keyed("ratings", ["r1", "r2", "r3"], RATINGS))) == 15


@pytest.mark.parametrize(
    "cells", [["fraud, spam", "spam, hate", "hate, fraud, spam", "fraud, hate", "spam, fraud"], list(map(list, COUNTS))]
)
def test_lists_that_look_like_one_answer_are_asked_about(cells):
    with pytest.raises(QuestionError, match=r"Are they votes\?"):
        read(content := wide(["labels"], [[cell] for cell in cells]))
    assert len(votes(content, columns={"labels": "label"})) in (11, 15)


@pytest.mark.parametrize(
    "cell",
    [
        "[np.int64(1), np.int64(2), np.int64(2)]",
        "[np.str_('1'), np.str_('2'), np.str_('2')]",
        "[1. 2. 2.]",
        "array([1, 2, 2])",
        "array(['1', '2', '2'], dtype='<U1')",
    ],
)
def test_lists_as_numpy_prints_them(cell):
    assert tally(table(["text", "label"], [[TEXTS[0], cell]])) == {"1": 1, "2": 2}


@pytest.mark.parametrize(
    "content",
    [
        wide(["HS", "TR", "AG"], RATINGS),
        table(["text", "Anger", "Joy"], [[f"Text {at}", at % 3, at % 4 if at else ""] for at in range(12)]),
        wide(["label_0", "label_1", "label_2"], COUNTS),
        wide(["safe", "unsafe"], [(33, 67), (0, 100), (100, 0), (67, 33), (50, 50)]),
        wide(["safe", "unsure", "n_total"], [(*own[:2], 3) for own in COUNTS]),
        wide([*PEOPLE, "verdict"], [(*own, own[0]) for own in VOTES.values()]),
        table(["participant", "Q1", "Q2", "wave"], [[f"p{at}", *own] for at, own in enumerate(RATINGS)]),
    ],
    ids=["initials", "one gap", "counts", "percentages", "a label is missing", "a summary", "no query"],
)
def test_columns_that_may_be_something_else_are_asked_about(content):
    with pytest.raises(QuestionError, match="same kind of answers"):
        read(content)


def test_no_column_is_lost_for_a_slip_or_for_being_unsure():
    assert len(votes(wide(["R1", "R2", "R3"], [(1, 24, 2), *RATINGS[1:]]), missing=[""])) == 15
    assert len(votes(wide(PEOPLE, [(*own[:2], "unsure") for own in VOTES.values()]))) == 15
    content = wide(["n_safe", "n_unsafe", "n_unsure", "n_words"], [(*own, 9) for own in COUNTS])
    assert tally(content) == {"safe": 6, "unsafe": 5, "unsure": 4}


@pytest.mark.parametrize("code", ["6 - Don't know", "Not applicable (0)"])
def test_a_numbered_dont_know_is_no_rating(code):
    labels = ["1 - Not at all", "2", "3 - Not sure", "4", "5 - Very much", code]
    content = table(["id", "label"], [["q", label] for label in labels])
    with pytest.raises(QuestionError, match="stand for no answer") as asked:
        read(content)
    assert asked.value.choices == [code, ""]


@pytest.mark.parametrize("ids", ["ab", "12"])
def test_a_missing_last_header_is_not_taken_for_row_names(ids):
    with pytest.raises(InputError, match="has no header"):
        read(table(["query_id", "label"], [[key, "safe", "sure"] for key in ids], delimiter="\t"))


def test_a_row_that_is_named_as_an_annotator_is_not_the_header():
    content = table(["", "A1", "A2", "A3"], [[f"rater{at}", *own] for at, own in enumerate(RATINGS)])
    assert read(content).judgments["query_id"].counts() == {"A1": 5, "A2": 5, "A3": 5}


def test_what_qualtrics_records_and_what_it_asks_about_the_person_are_no_queries():
    captions = {
        "Q1": TEXTS[0],
        "Q2": TEXTS[1],
        "Q3_Click Count": "Timing - Click Count",
        "Q_RecaptchaScore": "Q_RecaptchaScore",
        "SC0": "Score",
        "seed": "seed",
        "Q4": "Which of these best describes your gender?",
        "Q5": "What is your country? (its code)",
    }
    own = ["StartDate", "ResponseId"]
    rows = [["2026", f"R_{at}", *row[:2], *[row[2]] * 6] for at, row in enumerate(RATINGS)]
    top = [[*own, *captions.values()], ['{"ImportId":"x"}'] * 10]
    source = read(table([*own, *captions], [*top, *rows]), columns={"seed": "ignore"})
    assert source.judgments["query"].counts() == {TEXTS[0]: 5, TEXTS[1]: 5}
    assert list(source.demographics.columns) == ["annotator", "which_of_these_best_describes_your_gender"]


def test_the_age_of_a_contexts_user_is_not_the_annotators():
    rows = [[text, person, label, "child" if person == "Ana" else "adult"] for text, person, label in LONG]
    assert read(table(["text", "rater", "label", "user_age"], rows)).demographics is None


@pytest.mark.parametrize(
    ("header", "cell"),
    [("feedback", "a" * 6000), ("topic", "a" * 300), ("votes", ["safe", "unsafe"]), ("username", "x")],
)
def test_a_column_that_a_plain_file_does_not_need_changes_nothing(header, cell):
    rows = [[text, label, cell] for text, _, label in LONG]
    assert votes(table(["query_id", "label", header], rows), by="query_id") == UNNAMED


def test_a_survey_question_that_asks_who_someone_is_is_no_demographic():
    top = [["Prolific id", "What is your full name?", "How old are you?"], ['{"ImportId":"x"}'] * 3]
    file = upload("people.csv", table(["participant", "Q1", "Q2"], [*top, ["p1", "Ana Roe", 31]]).encode())
    assert list(Reading(file, Choices(kind="demographics")).source().demographics.columns) == ["annotator", "q2"]


def test_a_column_of_codes_alone_is_refused_plainly():
    with pytest.raises(InputError):
        read(table(["id", "x"], [[1, "[1,2]"], [2, -99], [3, -99]]))
