"""A factorial study file, as people write it."""

import pytest

from analysis.common.errors import InputError
from annotation.files.inputs.input_file import InputFile
from annotation.studies import study_file

TWO = "factors:\n  user: [a nurse, a pupil]\n  place: [a shop, a bank]\n"


@pytest.fixture
def read(tmp_path):
    def procedure(text, table=""):
        (tmp_path / "factors.csv").write_text(table)
        (tmp_path / "study.yaml").write_text(f"slug: mine\ntitle: Mine\n{text}")
        return study_file.read(InputFile(tmp_path / "study.yaml"), ()).stored.procedure

    return procedure


def test_a_table_says_what_the_file_would(read):
    table = "factor,level,text,field,between\nUser,nurse,a nurse,recipient.type,yes\n,none,(nothing),,\n"
    written = "factors:\n  user:\n    between: yes\n    field: recipient.type\n    levels: {nurse: a nurse, none: ''}\n"
    assert read("factors: factors.csv", table) == read(written)


def test_a_factor_can_be_named_in_any_script(read):
    [factor] = read("factors: factors.csv", "factor,level\nभूमिका é,a\nभूमिका e\u0301,b\n").factors
    assert (factor.name, len(factor.levels)) == ("भूमिका_é", 2)


def test_a_tables_mistake_is_placed_at_its_row(read):
    with pytest.raises(InputError, match=r"factors\.csv, row 4: the level 'A' comes twice"):
        read("factors: factors.csv", "place,user\nx,a\ny,b\n,A\n")


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("factors: factor.csv", 3, "there is no table"),
        ("factors: [user, place]", 3, "give each factor its levels"),
        (TWO + "  why:\n", 6, "write the levels as a list"),
        (TWO + "  why: a, b\n", 6, "write the levels as a list"),
        (TWO + "  why?: [a, b]\n", 6, "cannot name a factor"),
        (TWO + "  why:\n    - a\n    - b\n    - A\n", 9, "twice"),
        (TWO + "  why:\n    - a\n    -\n    - b\n", 8, "a level is empty"),
        (TWO + "  why:\n    a: Text\n    none:\n", 8, "'none' has no text"),
        (TWO + "  why: {a: Yes, it is, b: No}\n", 6, "comma needs quotes"),
        (TWO + "  why:\n    level: [a, b]\n", 7, "Did you mean 'levels'"),
        (TWO + "  why:\n    levels: [a, b]\n    betwen: yes\n", 8, "Did you mean 'between'"),
        (TWO + "  why:\n    levels: [a, b]\n    between: perhaps\n", 8, "'perhaps' does not fit"),
        (TWO + "  why:\n    levels:\n      - a\n      - {name: b, txt: c}\n", 9, "Did you mean 'text'"),
        (TWO + "  why:\n    levels: [a, b]\n    field: user\n", 8, "filled twice"),
        ("factors:\n  - user: [a, b]\n  - why:\n    - a\n    - a\n", 7, "twice"),
        ("factors:\n  - name: user\n    levels:\n      a: x\n      b: x\n", 7, "would both read"),
        (TWO + "vignette: {user} asks in {place}.\n", 6, "quotes around a sentence that has a slot"),
        (TWO + "vignette:\n  a: Text\n  recipient:\n    type: {user}\n", 9, "starts with a brace"),
        (TWO + "vignette:\n  a: Text\n  recipient:\n    type: It is {usr}\n", 9, "'usr' in braces"),
        (TWO + "vignette:\n  - It is {user}\n", 6, "write one sentence"),
        (TWO + "vignete: It is {user}\n", 6, "Did you mean 'vignette'"),
        (TWO + "restrictions:\n  - {user: a nurse, place: a shop}\n  - {user: a cook, place: a bank}\n", 8, "'a cook'"),
        (TWO + "  why: [a, b]\nrestrictions:\n  - {user: a nurse, place: a shop, why: }\n", 8, "one or more"),
    ],
)
def test_a_mistake_is_placed_at_its_line(read, text, line, problem):
    with pytest.raises(InputError, match=rf"study\.yaml, line {line},.*{problem}"):
        read(text)
