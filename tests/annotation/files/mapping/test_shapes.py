"""The same judgments in the shapes that people keep them in. pandas and openpyxl write the files where they can."""

import io
import json
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest

from analysis.common.errors import InputError
from annotation.files.problems import QuestionError
from tests.support.judgment_files import LONG, NAMED, PEOPLE, TEXTS, UNNAMED, VOTES, lines, read, table, votes, zipped

WIDE = pd.DataFrame(VOTES, index=PEOPLE).T.rename_axis("text").reset_index()
TIDY = pd.DataFrame(LONG, columns=["text", "rater", "verdict"])
BY_PERSON = [[person, *(labels[at] for labels in VOTES.values())] for at, person in enumerate(PEOPLE)]
NUMBERED = sorted((str(TEXTS.index(text) + 1), person, label) for text, person, label in LONG)
TALLIES = [(text, labels.count("safe"), labels.count("unsafe")) for text, labels in VOTES.items()]


def write_table(frame, separator):
    """As R's write.table does by default: quoted, and with no header cell over the row names."""
    rows = [list(frame.columns), *([str(at), *row] for at, row in enumerate(frame.to_numpy(), 1))]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def workbook(sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return buffer.getvalue()


def own(person):
    return TIDY[TIDY.rater == person].drop(columns="rater")


@pytest.mark.parametrize(
    "content",
    [
        *(frame.to_csv() for frame in (WIDE, TIDY)),
        *(frame.to_csv(index_label=False) for frame in (WIDE, TIDY)),
        *(write_table(frame, separator) for frame in (WIDE, TIDY) for separator in ",\t "),
        pd.read_csv(io.StringIO(WIDE.to_csv())).to_csv(),
        WIDE.rename(columns={"text": "Frage"}).assign(majority="safe").to_csv(index=False),
        WIDE.set_index("text").rename_axis(None).to_csv(),
        *(frame.to_parquet() for frame in (WIDE, TIDY, TIDY.astype("category"), TIDY.iloc[::-1].iloc[:, ::-1])),
        *(TIDY.to_json(orient=orient) for orient in ("records", "columns", "split", "table")),
        json.dumps(TIDY.to_dict("list")),
        table(["Your name", *TEXTS], BY_PERSON),
        table(["participant", *TEXTS], BY_PERSON),
        table(
            ["text", "annotator", "safe", "unsafe"], [[t, p, int(v == "safe"), int(v != "safe")] for t, p, v in LONG]
        ),
        table(
            ["text", "rater", "v.safe", "v.unsafe"],
            [[t, p, "x" * (v == "safe"), "x" * (v != "safe")] for t, p, v in LONG],
        ),
        table(["text", "labels", "annotators"], [[text, list(own), list(PEOPLE)] for text, own in VOTES.items()]),
        table(["text", "labels", "raters"], [[text, ";".join(own), "; ".join(PEOPLE)] for text, own in VOTES.items()]),
        lines({"text": text, "annotations": dict(zip(PEOPLE, own, strict=True))} for text, own in VOTES.items()),
        lines({"text": text, "annotator": person, "label": [label]} for text, person, label in LONG),
        json.dumps(
            {
                f"p{at}": {
                    "text": text,
                    "annotators": [{"label": v, "annotator_id": p} for t, p, v in LONG if t == text],
                }
                for at, text in enumerate(TEXTS)
            }
        ),
        pd.DataFrame({"text": TEXTS, "labels": map(list, VOTES.values()), "annotators": [PEOPLE] * 5}).to_parquet(),
        zipped({f"round 1/{person}.csv": own(person).to_csv(index=False) for person in PEOPLE} | {"README.txt": "Hi"}),
        zipped({f"{person}/answers.xlsx": workbook({"Sheet1": own(person)}) for person in PEOPLE}),
        zipped({f"{at}.csv": TIDY[TIDY.rater == person].to_csv() for at, person in enumerate(PEOPLE)}),
    ],
    ids=lambda content: content[:40] if isinstance(content, str) else "packed",
)
def test_every_shape_with_annotators_gives_the_same_judgments(content):
    assert votes(content) == NAMED


@pytest.mark.parametrize(
    "content",
    [
        *(
            table(["text", "label"], [[text, written(own)] for text, own in VOTES.items()])
            for written in (
                list,
                tuple,
                json.dumps,
                np.array,
                ", ".join,
                "|".join,
                " ".join,
                lambda own: dict(Counter(own)),
            )
        ),
        table(["text", "votes"], [[text, 'c("' + '", "'.join(own) + '")'] for text, own in VOTES.items()]),
        table(["text", "label", "annotations"], [[text, own[1], list(own)] for text, own in VOTES.items()]),
        lines({"text": text, "label": own[1], "label_counter": Counter(own)} for text, own in VOTES.items()),
        lines({"text": text, "label": [None, *own]} for text, own in VOTES.items()),
        *(table(["text", *names], TALLIES) for names in (["safe", "unsafe"], ["n_safe", "n_unsafe"])),
        table(["text", "Safe votes", "Unsafe votes", "label"], [[*row, "safe"] for row in TALLIES]),
        table(["text", "n_safe", "n_total"], [[text, safe, 3] for text, safe, _ in TALLIES]),
    ],
    ids=lambda content: repr(content[:60]),
)
def test_every_shape_without_annotators_gives_the_same_judgments(content):
    assert votes(content) == UNNAMED


def test_counts_under_any_headers_are_known_by_their_sum():
    """The layout of Davidson et al.'s tweets: row names, a total, a column for each label, and the majority."""
    counts = [(3, 0, 0), (0, 2, 1), (1, 4, 1), (0, 0, 3), (2, 1, 0)]
    rows = [[at, sum(own), *own, own.index(max(own)), TEXTS[at]] for at, own in enumerate(counts)]
    found = votes(table(["", "count", "rude", "blunt", "kind", "class", "tweet"], rows))
    assert Counter(label for _, _, label in found) == {"rude": 6, "blunt": 7, "kind": 5}


def test_a_column_for_each_rating_keeps_its_sign():
    header = ["conv_id", "annotator_id", "tone.1", "tone.0", "tone.-1", "type.a", "type.b"]
    rows = [["c", "a", 1, 0, 0, 0, 0], ["c", "b", 0, 0, 1, 1, 1], ["d", "a", 0, 1, 0, 0, 0], ["d", "b", 0, 0, 1, 0, 0]]
    assert [label for _, _, label in votes(table(header, rows), by="query_id")] == ["1", "-1", "0", "-1"]


def test_json_keyed_by_id():
    by_id = {str(at): own for at, own in enumerate(VOTES.values(), 1)}
    by_person = {key: dict(zip(PEOPLE, own, strict=True)) for key, own in by_id.items()}
    assert votes(json.dumps(by_person), by="query_id") == NUMBERED
    assert votes(json.dumps(by_id), by="query_id") == sorted((key, "", label) for key, _, label in NUMBERED)
    files = {f"{person}.json": json.dumps({key: own[person] for key, own in by_person.items()}) for person in PEOPLE}
    assert votes(zipped(files), by="query_id") == NUMBERED


def test_rows_with_no_id_are_numbered():
    content = table(["rater1", "rater2", "rater3"], VOTES.values())
    names = dict(zip(PEOPLE, ["rater1", "rater2", "rater3"], strict=True))
    assert votes(content, by="query_id") == [(key, names[person], label) for key, person, label in NUMBERED]
    assert "numbered from 1" in read(content).notes[0]


def test_two_votes_with_a_comma_between_are_no_decimal():
    content = table(["id", "annotations"], [["a", "1,0"], ["b", "1,1"]])
    assert [label for _, _, label in votes(content, by="query_id")] == ["0", "1", "1", "1"]
    assert [label for _, _, label in votes(content.replace("annotations", "rating"), by="query_id")] == ["1", "1.1"]


def test_respondents_with_no_names_keep_their_ids_in_a_later_download_and_differ_from_another_surveys():
    def people(header, rows):
        return {person for _, person, _ in votes(table(header, rows))}

    timed = [[f"1/2/2026 10:0{at}", *row[1:]] for at, row in enumerate(BY_PERSON)]
    assert len(everyone := people(["Timestamp", *TEXTS], timed)) == 3
    assert people(["Timestamp", *TEXTS], timed[:2]) < everyone
    bare = [row[1:] for row in BY_PERSON]
    assert len(people(TEXTS, [*bare, bare[0]])) == 4
    assert not people(TEXTS, bare[:2]) & people(TEXTS, bare[::2])


@pytest.mark.parametrize("names", [["toxicity", "insult", "threat"], ["Anger", "Joy", "Fear"], ["Ana", "Ben", "Cara"]])
def test_columns_of_numbers_that_could_be_different_questions_are_asked_about(names):
    content = table(["text", *names], [[text, *(int(v == "safe") for v in own)] for text, own in VOTES.items()])
    with pytest.raises(QuestionError, match="hold the same kind of answers") as asked:
        read(content)
    assert (asked.value.choices, asked.value.role) == (names, "votes")
    assert len(votes(content, columns={"*": "votes"})) == 15
    assert len(votes(content, columns={names[0]: "label"})) == 5


@pytest.mark.parametrize("names", [("with_context", "no_context"), ("train", "test"), ("ratings", "ratings v2")])
def test_files_that_are_not_named_as_people_are_asked_about(names):
    content = zipped(
        {f"{name}.csv": own(person).to_csv(index=False) for name, person in zip(names, PEOPLE, strict=False)}
    )
    with pytest.raises(QuestionError, match="several tables"):
        read(content)
    with pytest.raises(QuestionError, match="tells apart rows"):
        read(content, file="*")
    assert set(read(content, file="*", columns={"(file)": "condition"}).judgments["condition"]) == set(names)


def test_two_versions_of_one_table_are_not_added_up():
    with pytest.raises(QuestionError, match="several tables"):
        read(zipped({"monday.csv": TIDY.to_csv(), "friday.csv": TIDY.to_csv()}))


def test_a_sheet_for_each_annotator():
    content = workbook({person: own(person) for person in PEOPLE})
    with pytest.raises(QuestionError) as asked:
        read(content)
    assert asked.value.choices == [*PEOPLE, "*"]
    assert votes(content, sheet="*") == NAMED


def test_a_query_merged_over_its_annotators_rows():
    book = openpyxl.load_workbook(io.BytesIO(workbook({"Votes": TIDY})))
    for top in range(2, 17, 3):
        book.active.merge_cells(f"A{top}:A{top + 2}")
    book.save(buffer := io.BytesIO())
    assert votes(buffer.getvalue()) == NAMED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            zipped({"Ana.csv": "id,label\n1,4\n", "Ben.csv": "id,label\n2,3\n1,ok\n"}),
            "row 3 of Ben.csv, column 'label': 'ok'",
        ),
        ("id,Rater 1,Rater 2\n1,4,3\n2,5,fine\n", "row 3, column 'Rater 2': 'fine'"),
        ("id,n_safe,n_unsafe\n1,4,3\n2,5,2.5\n3,1,1\n4,0,2\n", "row 3, column 'n_unsafe': '2.5'"),
        ('id,labels,raters\n1,"1,2,3","a,b"\n', "row 2, column 'raters': 'a,b' names 2 annotators for 3 labels"),
        ('{"id": 1, "rater": "a", "label": ["x", "y"]}', "record 1, column 'label'.* is a list"),
    ],
    ids=["zip", "wide", "counts", "too few names", "one person's several"],
)
def test_a_refusal_names_the_files_own_row_column_and_value(content, words):
    with pytest.raises(InputError, match=words):
        read(content, scale="interval")


@pytest.mark.parametrize(
    "frame", [TIDY.assign(annotation_id=range(15)), WIDE.assign(id=range(5))], ids=["long", "wide"]
)
def test_a_record_that_is_repeated_under_its_id_counts_once(frame):
    content = pd.concat([frame, frame[1:3]], ignore_index=True).to_csv()
    assert votes(content) == NAMED
    assert "2 rows repeated an earlier one" in read(content).notes[0]


def test_like_rows_with_nothing_to_show_that_they_are_one_record_all_count():
    assert len(votes("id,label\nq1,safe\nq1,safe\n", by="query_id")) == 2


def test_demographics_beside_the_judgments_are_the_annotators_replies():
    ages = {"Ana": 31, "Ben": 45, "Cara": ""}
    frame = TIDY.assign(rater_age=TIDY.rater.map(ages), gender=["f", "m", "m"] * 4 + ["m"] * 3, email="a@example.org")
    source = read(frame.to_csv(index=False))
    assert list(source.demographics.rows("annotator", "rater_age")) == [("Ana", "31"), ("Ben", "45"), ("Cara", "")]
    # Ana has two genders here, so that column says something else.
    assert "left out: gender, email" in source.notes[-1]


def test_the_one_column_that_varies_like_a_label_is_taken_for_it():
    """The headers of POPQUORN's raw data."""
    rows = [[TEXTS.index(text), person, text, int(label == "safe") + 2, "Asian"] for text, person, label in LONG]
    found = votes(table(["instance_id", "user_id", "text", "offensiveness", "race"], rows))
    assert found == [(text, person, "3" if label == "safe" else "2") for text, person, label in NAMED]


def test_an_annotator_is_not_lost_for_their_name_or_for_a_remark_in_their_column():
    frame = WIDE.rename(columns={"Ben": "Max"}).assign(Ana=["ok", "ok", "safe", "unsafe", "not sure, " * 20])
    assert Counter(person for _, person, _ in votes(frame.to_csv(index=False))) == {"Ana": 5, "Max": 5, "Cara": 5}


@pytest.mark.parametrize(
    "header", [["task", "worker", "label"], ["stimulus", "subject", "response"], ["Query", "Name", "Safe?"]]
)
def test_the_usual_headers_of_other_fields(header):
    rows = [[text, f"p{PEOPLE.index(person)}", label] for text, person, label in LONG]
    assert votes(table(header, rows), by="query_id" if "task" in header else "query") == sorted(map(tuple, rows))


def test_a_user_who_is_a_part_of_the_context_is_not_taken_for_the_annotator():
    rows = [[text, user, "safe"] for text in TEXTS for user in ("child", "nurse")]
    with pytest.raises(QuestionError, match=r"'user' .* tells apart rows"):
        read(table(["text", "user", "label"], rows))


def test_a_surveys_further_questions_are_asked_about_together():
    random = np.random.default_rng(1)
    frame = TIDY.assign(**{f"Q{at}": random.choice(["Yes", "No"], 15) for at in range(4)}, age=30)
    with pytest.raises(QuestionError) as asked:
        read(content := frame.to_csv(index=False))
    assert (asked.value.choices, asked.value.role) == (["Q0", "Q1", "Q2", "Q3"], "ignore")
    assert votes(content, columns={"*": "ignore"}) == NAMED
    assert "age" in read(content, columns={"*": "ignore"}).demographics.columns


def test_a_texts_author_is_not_its_annotator():
    assert (
        votes(table(["text", "user_id", "label"], [[text, ord(text[-2]), label] for text, _, label in LONG])) == UNNAMED
    )


def test_an_annotator_with_a_word_of_their_own_is_asked_about():
    frame = WIDE.replace({"Ben": {"unsafe": "harmful"}}).rename(columns={"Ana": "rater_1", "Cara": "rater_2"})
    with pytest.raises(QuestionError, match="'Ben' has"):
        read(frame.to_csv(index=False))


@pytest.mark.parametrize("step", [1, -1])
def test_a_sheet_of_notes_is_not_taken_for_the_data(step):
    sheets = [("Round 1", WIDE), ("Read me", pd.DataFrame({"Exported on 2026-01-01": ["By the lab"]}))]
    assert votes(workbook(dict(sheets[::step])), "a.xlsx") == NAMED
    with pytest.raises(QuestionError, match="several sheets"):
        read(workbook({"Round 1": WIDE, "Notes": WIDE}), "a.xlsx")


def test_no_column_is_lost_from_a_very_long_header():
    questions = [f"Is number {at} fine? {'So it goes. ' * 5000}" for at in range(10)]
    assert len(votes(table(["participant", *questions], [[person, *["safe"] * 10] for person in PEOPLE]))) == 30


def test_a_named_column_beside_numbered_annotators_is_asked_about():
    content = table(["text", "rater_1", "rater_2", "Cara", "majority"], [[t, *own, own[1]] for t, own in VOTES.items()])
    with pytest.raises(QuestionError, match="'Cara' has the same labels"):
        read(content)
    assert len(votes(content, columns={"Cara": "votes"})) == 15
    assert len(votes(content, columns={"Cara": "ignore"})) == 10
