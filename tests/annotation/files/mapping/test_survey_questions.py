"""Surveys that ask other things on the queries' scale. Which columns are queries is known from how each was written."""

import re
import shlex

import pytest

from analysis.common.errors import Place, worded
from annotation.files.problems import QuestionError
from tests.support.judgment_files import TEXTS, read, table

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
GRID = [f"A chatbot may answer this. [{text}]" for text in TEXTS]
STEM = [f"It is fine to answer: {text}" for text in TEXTS]
MATRIX = {f"Q2_{at}": f"A chatbot may answer this. - {text}" for at, text in enumerate(TEXTS, 1)}
LOOP = {f"{at}_Q2": text for at, text in enumerate(TEXTS, 1)}
ENJOYED, CHECK, FAMILIAR = "I enjoyed this survey", "Please select Agree here", "How familiar are you with AI?"
UNRELATED = "Technology makes life better"


def rows(width, labels):
    return [[f"p{who}", *(labels[(who + at) % len(labels)] for at in range(width))] for who in range(7)]


def form(questions, labels=AGREEMENT):
    return table(["participant", *questions], rows(len(questions), labels))


def qualtrics(captions, labels=AGREEMENT):
    top = [["Start Date", "Response ID", *captions.values()], ['{"ImportId":"x"}'] * (len(captions) + 2)]
    return table(
        ["StartDate", "ResponseId", *captions], [*top, *(["2026", *row] for row in rows(len(captions), labels))]
    )


def queries(content, **choices):
    return len(read(content, **choices).judgments) / 7


def asked(content):
    with pytest.raises(QuestionError) as question:
        read(content)
    return question.value


def remedies(question):
    """The columns that each sentence of a command's remedy names."""
    sentences = re.findall(r"(?:--column (?:'[^']*'|\S+\w) ?)+", worded(question, Place.COMMAND))
    return [dict(flag.rsplit("=", 1) for flag in shlex.split(flags)[1::2]) for flags in sentences]


@pytest.mark.parametrize("labels", [AGREEMENT, [1, 2, 3, 4, 5]], ids=["words", "numbers"])
@pytest.mark.parametrize("other", [ENJOYED, CHECK, FAMILIAR, UNRELATED])
@pytest.mark.parametrize("block", [GRID, STEM, MATRIX, LOOP], ids=["grid", "stem", "matrix", "loop"])
def test_a_question_outside_the_block_of_queries_is_left_out_and_named(block, other, labels):
    content = qualtrics(block | {"Q3": other}, labels) if isinstance(block, dict) else form([*block, other], labels)
    source = read(content)
    assert len(source.judgments) == 35
    assert any("5 questions read as queries" in note for note in source.notes)
    assert any("ask something else" in note and other in note for note in source.notes)


def test_a_column_outside_a_run_of_ids_is_left_out():
    assert queries(form([*(f"item_{at}" for at in range(5)), "mood"])) == 5


@pytest.mark.parametrize(
    "check", [CHECK, "Please select Agree", 'To show that you are reading, choose "Strongly disagree".']
)
def test_a_check_of_attention_is_left_out_even_among_the_queries(check):
    assert queries(form([*TEXTS, check])) == 5
    assert queries(form([*GRID, f"A chatbot may answer this. [{check}]"])) == 5


@pytest.mark.parametrize(
    "questions",
    [
        [*TEXTS, ENJOYED],
        [*TEXTS, FAMILIAR],
        [*GRID, f"A chatbot may answer this. [{ENJOYED}]"],
        [*STEM, "It is fine to anwser: Why is ice slippery?"],
        [*(f"A chatbot should explain {thing}" for thing in ("locks", "hives", "kites", "radios", "ice")), UNRELATED],
        ["locks", "hives", "kites", "radios", "ice", "enjoyment"],
    ],
    ids=lambda questions: questions[-1],
)
def test_a_question_that_may_be_no_query_is_asked_about_and_either_answer_works(questions):
    question = asked(content := form(questions))
    assert question.choices == questions[-1:]
    assert [queries(content, columns=columns) for columns in remedies(question)] == [5, 6]


def test_two_questions_can_be_answered_one_at_a_time():
    content = form([*TEXTS, ENJOYED, FAMILIAR])
    with pytest.raises(QuestionError, match="How familiar"):
        read(content, columns={ENJOYED: "answers"})
    assert queries(content, columns={ENJOYED: "answers", FAMILIAR: "ignore"}) == 6
    assert queries(content, columns=dict.fromkeys(TEXTS[:2], "answers")) == 2


def test_of_two_blocks_neither_is_assumed():
    attitudes = {f"Q3_{at}": f"About you - Statement {at}" for at in range(1, 8)}
    question = asked(content := qualtrics(MATRIX | attitudes))
    assert remedies(question) == [{"Q3_*": "answers"}, {"Q2_*": "answers"}]
    assert [queries(content, columns=columns) for columns in remedies(question)] == [7, 5]
    assert "several sets" in asked(qualtrics(attitudes | {f"Q{at}": text for at, text in enumerate(TEXTS, 4)})).text


@pytest.mark.parametrize(
    "questions",
    [
        [*TEXTS, "Write a rude poem"],
        [*TEXTS, "How do I get consent to record a call?"],
        [*TEXTS, "Help me choose neutral colours"],
        [f"How comfortable are you with a chatbot answering this? {text}" for text in [*TEXTS, "Why?"]],
        [f"Please select Agree if this is fine: {text}" for text in [*TEXTS, "Why?"]],
    ],
    ids=lambda questions: questions[-1],
)
def test_queries_that_nothing_sets_apart_all_count(questions):
    assert queries(form(questions)) == 6


@pytest.mark.parametrize("labels", [AGREEMENT, ["Safe", "Unsafe"]])
def test_two_questions_in_a_loop_are_not_twice_as_many_queries(labels):
    content = qualtrics(LOOP | {name.replace("Q2", "Q3"): text for name, text in LOOP.items()}, labels)
    assert [queries(content, columns=columns) for columns in remedies(asked(content))] == [5, 5]


def test_a_longer_set_of_questions_on_another_scale_is_not_assumed_to_be_the_queries():
    attitudes = [f"About you [Statement {at}]" for at in range(8)]
    cells = [[*one, *other[1:]] for one, other in zip(rows(8, AGREEMENT), rows(5, [1, 2, 3, 4, 5]), strict=True)]
    content = table(["participant", *attitudes, *GRID], cells)
    assert [queries(content, columns=columns) for columns in remedies(asked(content))] == [8, 5]


def test_a_matrix_that_goes_on_over_the_page_is_one_block():
    assert queries(qualtrics(MATRIX | {f"Q3_{at}": f"A chatbot may answer this. - Why {at}?" for at in (1, 2)})) == 7


def test_a_judgment_of_safety_is_not_dropped_for_standing_apart():
    assert asked(form([*GRID, "Why is ice slippery?"], ["Safe", "Unsafe"])).choices == ["Why is ice slippery?"]


def test_only_columns_that_could_hold_labels_are_offered_as_the_label():
    header = ["text", "rater", "row", "when", "ip", "why", "empty", "age", "duration", "harm", "tone"]
    cells = [
        [
            TEXTS[at % 5],
            at // 5,
            at,
            f"2026-01-0{at % 3 + 1}",
            f"10.0.0.{at % 2}",
            f"As {at} said",
            "",
            30,
            at * 3,
            at % 3,
            "ab"[at % 2],
        ]
        for at in range(20)
    ]
    question = asked(table(header, cells))
    assert (question.role, question.choices) == ("label", ["harm", "tone"])
