import io

import openpyxl
import pytest

from analysis.common.errors import InputError
from annotation.files.inputs.input_file import upload
from annotation.files.rows.factor_table import read_factors

LEVELS = {"condition": ["none", "NA"], "fee": ["5%", "label", "average"]}


def read(content):
    return read_factors(upload("factors", content.encode() if isinstance(content, str) else content))


def levels(table):
    return {factor["name"]: [level["name"] for level in factor["levels"]] for factor in table.factors}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("condition,fee\nnone,5%\nNA,label\n,average\n", ""),
        ("My design;\n\ncondition;fee\nnone;5%\nNA;label\n;average\n", "above the header"),
        (",condition,fee\n0,none,5%\n1,NA,label\n2,,average\n", "numbers the rows"),
        ("Level\tFactor\nnone\tcondition\n5%\tfee\nNA\tCondition\nlabel\tfee\naverage\tfee\n", ""),
        ("factor,level,why\ncondition,none,x\n,NA,\nfee,,\n,5%,\n,label,\n,average,\n", "left out: why"),
        ("factor,level 1,level 2,level 3\ncondition,none,NA,\nfee,5%,label,average\n", ""),
        ("condition,Notes,fee\nnone,ask Ana,5%\nNA,,label\n,piloted,average\n", "remarks: Notes"),
        ("factor,level 1,level 2,level 3,comment\ncondition,none,NA,,new\n,,,,old\nfee,5%,label,average,\n", "remarks"),
    ],
)
def test_each_shape_gives_the_same_levels(text, note):
    table = read(text)
    assert levels(table) == LEVELS
    assert [note in said for said in table.notes] == [True] * bool(note)


def test_a_workbook_keeps_its_percentages():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["fee", "share"], [0.05, 0.05], [1, 1], [0.075]):
        book.active.append(row)
    for cell, style in {"A2": "0%", "A3": "0%", "A4": "0.0%", "A9": "0%"}.items():
        book.active[cell].number_format = style
    book.save(file)
    assert levels(read(file.getvalue())) == {"fee": ["5%", "100%", "7.5%"], "share": ["0.05", "1"]}


def test_a_workbook_keeps_its_currencies_and_units():
    # Each format's text is what ECMA-376, 18.8.31, says that it shows, except that nothing is rounded.
    cells = {
        "£5": (5, '"£"#,##0;[Red]\\-"£"#,##0'),
        "$1,200.50": (1200.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)'),
        "20 €": (20, "#,##0\\ [$€-407]"),
        "$7.00": (7, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)'),
        "2.5 kg": (2.5, '0" kg"'),
        "-$3": (-3, '"$"#,##0_);("$"#,##0)'),
        "3000": (3000, "0.0E+00"),
        "41": (41, "0.000"),
    }
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["amount"])
    for row, (number, style) in enumerate(cells.values(), 2):
        book.active.cell(row, 1, number).number_format = style
    book.save(file)
    assert levels(read(file.getvalue())) == {"amount": list(cells)}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("user,place\na,b\nc,d, e\n", "row 3: 'e' is in a column with no header"),
        ("user\na nurse, on duty\na pupil\na cook\n", "row 2: 'on duty' is in a column with no header"),
        ("factor,level,between\nuser,a,yes\nuser,b,no\n", "row 3: its 'between' differs"),
        ("factor,level,between\nuser,a,perhaps\n", "row 2: 'perhaps' does not say"),
        ("factor,level,text\nuser,a,\nuser,,words\n", "row 3: it names no level"),
        ("factor,level\n,a\n", "row 2: it names no factor"),
        ("user\n" + "\n".join(map(str, range(21))), "row 22: user goes past the limit of 20"),
        ("user,place\n", "has no levels"),
    ],
)
def test_what_cannot_be_read_is_refused_at_its_row(text, problem):
    with pytest.raises(InputError, match=problem):
        read(text)
