"""Small files that stand for huge ones are refused before the memory is spent."""

import gzip
import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.exchange import folders
from analysis.exchange.reader import Reading
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import Content, InputFile, upload, upload_folder
from annotation.files.tables.reader import read_table
from annotation.studies.document import Document

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
LONG = "x" * 1_000_000


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(rows, string="query", after="", change=lambda parts: {}):
    openpyxl.Workbook().save(buffer := io.BytesIO())
    archive = zipfile.ZipFile(buffer)
    parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[SHEET] = f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>"
    parts[STRINGS] = f"<sst><si><t>query</t></si><si><t>{string}</t></si></sst>"
    return zipped(parts | change(parts))


def row(string, address=""):
    return f'<row><c {address} t="s"><v>{string}</v></c></row>'


def many_sheets(parts):
    sheets = "".join(f'<sheet name="s{n}" sheetId="{n}" r:id="rId1"/>' for n in range(2, 500))
    listed = parts["xl/workbook.xml"].replace("</sheets>", sheets + "</sheets>")
    return {"xl/workbook.xml": listed.replace("<sheets>", '<sheets xmlns:r="r">')}


def source_of(name, content):
    return Reading(upload(name, content), Choices()).source()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (workbook(row(0) + row(1) * 3000, LONG), "repeats its texts"),
        (workbook(row(0) + row("&#49;") * 3000, LONG), "repeats its texts"),
        (workbook(row(0) + row(1, 'r="P1000000"')), "1,000,000 rows by 16 columns"),
        (workbook(row(0) + '<row r="1000000">' + "<c/>" * 15 + "<c><v>1</v></c></row>"), "by 16 columns"),
        (workbook(row(0) + row(1), change=many_sheets), "Save it as xlsx"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": ""}), "Save it as xlsx"),
    ],
    ids=["shared", "escaped", "far cell", "no address", "one part", "ods"],
)
def test_a_workbook_is_measured_before_it_is_opened(content, words, tmp_path, monkeypatch):
    monkeypatch.setattr("annotation.files.tables.workbooks.CalamineWorkbook", None)
    (tmp_path / "q.xlsx").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_table(InputFile(tmp_path / "q.xlsx"))
    with pytest.raises(InputError, match=words):
        source_of("q.xlsx", content)


def test_merged_cells_count_in_every_row_that_they_cover():
    rows = row(0) + row(1) + '<row r="3000"><c r="B3000"><v>1</v></c></row>'
    with pytest.raises(InputError, match="repeats its texts"):
        source_of("q.xlsx", workbook(rows, LONG, '<mergeCells><mergeCell ref="A2:A3000"/></mergeCells>'))
    overlapping = "<mergeCells>" + '<mergeCell ref="A2:A3000"/>' * 50 + "</mergeCells>"
    with pytest.raises(InputError, match="overlap"):
        source_of("q.xlsx", workbook(rows, "Why?", overlapping))
    whole_sheet = '<mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>'
    assert len(source_of("q.xlsx", workbook(row(0) + row(1), "Why?", whole_sheet)).queries) == 1


def test_the_packed_files_of_a_study_upload_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100_000)
    packed = gzip.compress(b"query\n" + b"x" * 60_000)
    folder = upload_folder([("a.gz", Content.of(packed)), ("b.gz", Content.of(packed))])
    assert len(read_table(folder.child("a.gz"))) == len(read_table(folder.child("a.gz"))) == 1
    with pytest.raises(InputError, match="unpacks to more"):
        read_table(folder.child("b.gz"))


def parquet(cells, **options):
    pq.write_table(pa.table({"query": cells}), buffer := io.BytesIO(), compression="zstd", **options)
    return buffer.getvalue()


def copies(value, count):
    """A column that takes the memory of one cell."""
    return pa.chunked_array([value] * count)


DIFFERENCES = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (pa.nulls(200_000, pa.string()), {}, "cells"),
        (pa.array([[True] * 200_000]), {}, "cells"),
        (copies(pa.array([LONG]), 8), {"use_dictionary": False}, "unpacks to more"),
        (copies(pa.array([LONG]), 8), DIFFERENCES, "unpacks to more"),
        (copies(pa.array([LONG.encode()], pa.binary(len(LONG))), 8), {}, "unpacks to more"),
    ],
    ids=["empty rows", "one long list", "compressed", "differences", "fixed width"],
)
def test_a_parquet_file_is_measured_before_it_is_read(cells, options, words, monkeypatch):
    content = parquet(cells, **options)
    assert len(content) < 10_000
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 5_000_000)
    monkeypatch.setattr(limits, "UPLOAD_CELLS", 100_000)
    monkeypatch.setattr(pq.ParquetFile, "read", None)
    with pytest.raises(InputError, match=words):
        source_of("q.parquet", content)


def test_a_text_that_parquet_holds_once_is_counted_in_every_list():
    with pytest.raises(InputError, match="repeats its texts"):
        source_of("q.parquet", parquet(copies(pa.array([[LONG]]), 120), dictionary_pagesize_limit=2 * len(LONG)))


def test_parquet_that_stores_differences_is_read():
    found = source_of("q.parquet", parquet(["Why?", "Why not?"], **DIFFERENCES)).queries
    assert [row.query for row in found] == ["Why?", "Why not?"]


@pytest.mark.parametrize("is_zipped", [True, False], ids=["zip", "folder"])
@pytest.mark.parametrize(
    ("suffix", "content", "words"),
    [
        ("parquet", parquet(["Why?"] * 20_000), "cells"),
        ("csv.gz", gzip.compress(b"query\n" + b"x" * 90_000), "unpacks to more"),
        ("csv", b"query\n" + b"x" * 90_000, "unpacks to more"),
    ],
    ids=["parquet", "gzip", "plain"],
)
def test_files_that_are_read_together_share_the_limits(suffix, content, words, is_zipped, tmp_path, monkeypatch):
    for name, most in {
        "UPLOAD_CELLS": 10**5,
        "FILE_CELLS": 10**5,
        "UPLOAD_BYTES": 200_000,
        "FILE_BYTES": 200_000,
    }.items():
        monkeypatch.setattr(limits, name, most)
    files, opened = {f"person {at}.{suffix}": content for at in range(20)}, []
    for name in files:
        (tmp_path / name).write_bytes(content)
    monkeypatch.setattr(folders, "read_table", lambda file, choices: opened.append(file) or read_table(file, choices))
    with pytest.raises(InputError, match=words):
        Reading(upload("all.zip", zipped(files)) if is_zipped else InputFile(tmp_path), Choices(file="*")).source()
    assert len(opened) <= 3


VOTERS, FIELDS = (",".join(f"{stem}{n}" for n in range(200)) for stem in ("rater_", "context.f"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"query_id,{FIELDS},{VOTERS}\n" + "".join(f"q{n}{',x' * 200}{',safe' * 200}\n" for n in range(9)), "cells"),
        (f"query_id,comment,{VOTERS}\nq,{'x' * 5000}{',safe' * 200}\n", "repeats its texts"),
        (f"query,condition,context.{'n' * 9000}\n" + "".join(f"Why {n}?,a,x\n" for n in range(99)), "repeats its"),
        ("query\n" + "\n" * 100_001, "cells"),
        ("[" + "{}," * 30_000 + "{}]", "cells"),
    ],
    ids=["melted columns", "melted comment", "long field name", "empty lines", "empty objects"],
)
def test_what_a_table_repeats_is_counted(text, words, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 500_000)
    monkeypatch.setattr(limits, "UPLOAD_CELLS", 100_000)
    with pytest.raises(InputError, match=words):
        source_of("data.csv", text.encode())


@pytest.mark.parametrize("use", ["*long", "{*long : 1}", "{<<: *fields}"])
def test_a_study_files_aliases_are_counted_by_their_length(use, tmp_path):
    start = f"title: &long {'x' * 90_000}\ncredit: &fields {{a: *long}}\ntutorial:\n"
    (path := tmp_path / "study.yaml").write_text(start + f"- {use}\n" * 200)
    with pytest.raises(InputError, match="key 'tutorial': its aliases repeat"):
        Document.read(InputFile(path))
    path.write_text(start + f"- {use}\n" * 3)
    assert len(Document.read(InputFile(path)).values["tutorial"]) == 3
