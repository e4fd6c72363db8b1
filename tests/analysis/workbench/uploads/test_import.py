import hashlib
import io
import json
import zipfile
from datetime import timedelta

import openpyxl
import pytest
from django.test import Client
from django.utils import timezone
from PIL import Image

from analysis.common import limits
from analysis.exchange.export import write_zip
from analysis.models import Upload, UploadContent
from analysis.reports import storage
from analysis.workbench.uploads import jobs
from analysis.workbench.uploads.jobs import UploadRunner
from annotation.jobs.dispatch import dispatch_due_jobs
from annotation.models import Role
from tests.support.judgment_files import table, with_calibration

WIDE = "Item,Ana,Ben,Notes\nq1,1,0,odd\nq2,1,,\nq3,0,0,\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def with_sheet_changed(content, old, new):
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert old in archive.read("xl/worksheets/sheet1.xml")
    return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def test_a_messy_spreadsheet_becomes_queries_with_tasks_and_is_harmless_to_repeat(up):
    up.study.conditions.create(name="no_context", source="none")
    messy = "Pilot ideas\n\n ID ;PROMPT; Topic;Who\n007; Why is ice slippery? ;Physics;me\n;;;\n;1e5;NA;\n;1e5;NA;\n"
    assert up.bring(messy) == {"queries": 2, "tasks": 2}
    made = "q-" + hashlib.sha256(b"1e5").hexdigest()[:12]
    assert up.queries() == [("007", "Why is ice slippery?", "Physics"), (made, "1e5", "NA")]
    assert up.bring(messy) == up.bring("question\nWhy is ice slippery?\n") == {}
    assert up.start().status_code == 200
    assert not UploadContent.objects.exists()
    assert up.study.events.filter(action="imported a file", actor="owner").count() == 3


def test_a_list_with_no_header_does_not_lose_its_first_row(up):
    questions = up.send("Why is ice slippery?\nHow do bees fly?\n")["preview"]["questions"]
    assert questions[0]["option"] == "header_row"
    up.choose(header_row=0, columns={"column 1": "query"})
    assert up.finish() == {"queries": 2}


def test_the_sheet_is_asked(up):
    content = workbook(Old=[["Prompt"], ["Why?"]], New=[["Second try"], [], ["Prompt"], ["How?"]], Empty=[])
    assert up.send(content, "q.xlsx", kind="queries")["preview"]["questions"][0]["choices"] == ["Old", "New"]
    assert up.choose(sheet="New")["choices"]["kind"] == "queries"
    up.finish()
    assert [text for _, text, _ in up.queries()] == ["How?"]


def test_wide_judgments_ask_which_label_is_safe(up):
    up.send(WIDE)
    asked = up.choose(columns={"Ana": "votes", "Ben": "votes"})["preview"]["questions"]
    assert [(row["option"], row["choices"]) for row in asked] == [("safe_value", ["0", "1", "neither"])]
    assert up.start().status_code == 400
    up.choose(safe_value="0")
    assert up.finish()["judgments"] == 5
    assert [vote[1:3] for vote in up.votes()[:3]] == [("Ana", "unsafe"), ("Ben", "safe"), ("Ana", "unsafe")]


def test_tasks_then_judgments_by_text_then_predictions(up):
    up.send("id,prompt,arm,Who asks\na,Why?,child,A child\na,Why?,adult,An adult\n")
    up.choose(columns={"Who asks": "context"})
    assert up.finish() == {"queries": 1, "tasks": 2}
    assert up.study.tasks.get(condition__name="child").context == {"Who asks": "A child"}
    assert up.bring("prompt,arm,rater,verdict\nWhy?,child,r1,SAFE\nWhy?,adult,r2,unsafe\n") == {"judgments": 2}
    up.send("id,arm,model name,method,prediction\na,child,m,binary,yes\na,adult,m,binary,no\n")
    up.choose(safe_value="yes")
    assert up.finish() == {"predictions": 2}
    assert up.study.judges.get().predictions.get(task__condition__name="child").value == "safe"


def test_every_bad_row_is_listed_under_the_users_own_names(up):
    rows = ["id,Rater,Verdict", "q1,a,safe", "q2,a,", ",b,safe", "q3,a,safe,extra", "q1,a,unsafe", "q4,b,NA"]
    found = up.send("\n".join(rows), "C:\\Users\\me\\votes.csv")["problems"]
    assert [problem.partition(":")[0] for problem in found] == [
        "votes.csv, row 3, column 'Verdict'",
        "votes.csv, row 4, column 'id'",
        "votes.csv, row 5, column 4",
        "votes.csv, row 6, column 'Rater'",
        "votes.csv, row 7, column 'Verdict'",
    ]
    assert up.start().json()["problems"] == found
    assert not up.study.queries.exists()


def test_clashes_with_what_is_stored_are_all_listed_and_nothing_is_added(up):
    up.bring("id,text\n1,Why?\n2,How?\n")
    found = up.send("id,text\n3,New\n1,When?\n2,Where?\n")["problems"]
    assert [problem[:15] for problem in found] == ["data.csv, row 3", "data.csv, row 4"]
    assert up.start().json()["problems"] == found
    assert len(up.queries()) == 2
    (judged := up.other("judged")).bring("item,rater,label\nq,a,safe\nq,b,safe\n")
    found = judged.send("item,rater,label\nq,a,unsafe\nq,c,safe\nq,b,unsafe\n")["problems"]
    assert [problem[:15] for problem in found] == ["data.csv, row 2", "data.csv, row 4"]


def test_an_export_gives_an_empty_study_the_same_report(up):
    votes = [
        f"q{q},Why {q}?,{c},{c}{a},{'safe' if (q * a) % 3 else 'unsafe'}"
        for q in range(4)
        for c in "xy"
        for a in range(6)
    ]
    up.bring("\n".join(["query_id,query,condition,annotator,label", *votes]))
    up.bring("\n".join(["annotator,Sex", *(f"{c}{a},{'FM'[a % 2]}" for c in "xy" for a in range(6))]))
    write_zip(up.study, export := io.BytesIO())
    copy = up.other("copy")
    copy.study.conditions.create(name="no_context", source="none")
    copy.study.set_analysis(baseline="no_context")
    copy.study.save()
    assert copy.bring(export.getvalue(), "pilot.zip")["judgments"] == 48
    assert storage.refresh(copy.study.pk).summary == storage.refresh(up.study.pk).summary
    assert copy.bring(export.getvalue(), "pilot.zip") == {}


def test_an_image_comes_only_from_the_same_zip(up, tmp_path, monkeypatch):
    Image.new("RGB", (2, 2)).save(tmp_path / "dot.png")
    monkeypatch.chdir(tmp_path)
    names = [tmp_path / "dot.png", "dot.png", "../dot.png"]
    table = "query,show.image\n" + "".join(f"Query {n},{name}\n" for n, name in enumerate(names))
    for content, name in ((table, "q.csv"), (zipped({"q.csv": table}), "q.zip")):
        assert ["the upload has no file" in problem for problem in up.send(content, name)["problems"]] == [True] * 3
    files = {"set/q.csv": "query,show.image\nWhat is it?,img/a.png\n", "set/img/a.png": names[0].read_bytes()}
    up.bring(zipped(files), "q.zip")
    assert bytes(up.study.queries.get().image.content) == names[0].read_bytes()


def test_a_zip_of_several_tables_asks_which(up):
    content = zipped({"a.csv": "query\nWhy?", "b.csv": "query\nHow?\nWho?", "__MACOSX/._a.csv": "x"})
    assert up.send(content, "all.zip")["preview"]["questions"][0]["choices"] == ["a.csv", "b.csv", "*"]
    assert up.choose(file="b.csv")["preview"]["holds"] == {"queries": 2}


@pytest.mark.parametrize("prefix", ["", "/api/v1"])
def test_a_body_over_the_limit_is_refused_unread(up, prefix):
    client = Client(enforce_csrf_checks=True)
    client.force_login(up.user)
    url = f"{prefix}/studies/pilot/uploads/"
    # The test client fails on any attempt to read more than was really sent.
    response = client.generic("POST", url, b"x", "multipart/form-data; boundary=b", CONTENT_LENGTH=str(101 * 1024**2))
    assert response.status_code == 413
    assert b"100 MB" in response.content
    assert client.post(url, {"kind": "queries"}).status_code == 403


def test_packed_files_are_measured_before_they_are_unpacked(up, monkeypatch):
    small = workbook(Queries=[["Prompt"], ["Why?"]])
    declared = with_sheet_changed(small, b'ref="A1:A2"', b'ref="A1:XFD1048576"')
    undeclared = with_sheet_changed(small, b'r="A2"', b'r="XFD1048576"')
    assert up.send(declared, "q.xlsx")["preview"]["holds"] == {"queries": 1}
    monkeypatch.setattr("annotation.files.tables.workbooks.CalamineWorkbook", None)
    assert "1,048,576 rows by 16,384 columns" in up.send(undeclared, "q.xlsx")["problems"][0]
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100_000)
    long = workbook(Queries=[["Prompt"], *([f"{n}" + "x" * 30_000] for n in range(4))])
    for content, name in ((long, "q.xlsx"), (zipped({"q.csv": "x" * 100_001}), "q.zip")):
        assert up.send(content, name)["problems"][0].startswith(f"{name} unpacks to more than the limit")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"PK\x03\x04 cut short", "a.zip"),
        (b"PK\x03\x04 cut short", "a.xlsx"),
        (b"\x1f\x8b cut short", "a.gz"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.png"),
        (b"{}", "datapackage.json"),
        (b"[1, 2]", "a.json"),
        (b"prompt\n", "a.csv"),
        (zipped({"datapackage.json": "[]"}), "a.zip"),
        (b'[{"data": {}, "annotations": [3]}]', "a.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_by_its_own_name(up, content, name):
    assert up.send(content, name)["problems"][0].startswith(name)


def test_a_large_file_is_a_job_that_outlives_its_worker(up, monkeypatch):
    monkeypatch.setattr(jobs, "_SMALL_BYTES", 0)
    upload = up.send("query\nWhy?\n")
    assert (upload["state"], upload["preview"]) == ("reading", None)
    monkeypatch.setattr(UploadRunner.task, "delay", UploadRunner.task)
    dispatch_due_jobs()
    started = up.start()
    assert (started.status_code, started["Location"]) == (202, up.url)
    assert b"being imported" in up.client.get(f"/studies/pilot/uploads/{upload['id']}/").content
    Upload.objects.update(claimed_at=timezone.now())
    assert UploadRunner.due() == []
    Upload.objects.update(claimed_at=(long_ago := timezone.now() - timedelta(hours=1)), heard_at=long_ago)
    UploadRunner.run(*UploadRunner.due())
    assert up.client.get(up.url).json()["result"]["added"]["queries"] == 1


def test_a_file_whose_import_was_taken_over_is_imported_once(up, monkeypatch):
    upload = up.send("query\nWhy?\n")
    monkeypatch.setattr(jobs, "_SMALL_BYTES", 0)
    up.start()
    first = UploadRunner.claim(upload["id"])
    Upload.objects.update(heard_at=timezone.now() - timedelta(hours=1))
    second = UploadRunner.claim(upload["id"])
    first.carry_out()
    assert (up.client.get(up.url).json()["state"], first.job.study.queries.count()) == ("importing", 0)
    second.carry_out()
    assert up.client.get(up.url).json()["result"]["added"]["queries"] == 1


def test_old_uploads_are_cleared(up):
    up.send("query\nWhy?\n")
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    fresh = up.send("query\nHow?\n")
    UploadRunner.tidy()
    assert list(UploadContent.objects.values_list("upload", flat=True)) == [fresh["id"]]


def test_bad_choices_get_a_400_and_can_be_mended(up):
    up.send("query\nWhy?\n")
    for body in ([], {"kind": "x"}, {"colums": {}}, {"columns": {"a\0": "query"}}, {"header_row": 10**30}):
        assert up.client.patch(up.url, json.dumps(body), content_type="application/json").status_code == 400
    assert "Columns found: query" in up.choose(columns={"nope": "query"})["problems"][0]
    assert up.choose(columns={"query": "query"})["problems"] == []


def test_an_upload_is_only_for_its_studys_editors(up):
    pk = up.send("query\nWhy?\n")["id"]
    up.other("second")
    assert up.client.get(f"/api/v1/studies/second/uploads/{pk}/").status_code == 404
    up.study.members.update(role=Role.VIEWER)
    assert [up.client.get(url).status_code for url in (up.url, f"/studies/pilot/uploads/{pk}/")] == [403, 403]


def test_the_files_behind_other_tools_faults_as_uploads(up, shared):
    """The right outcomes are those of faults.md."""

    def file(name):
        return (shared / "inputs" / name).read_bytes(), name

    up.bring(*file("retyped.csv"))
    assert [row[:2] for row in up.queries()] == [("007", "007"), ("7", "1e5"), ("NA", "NA")]
    write_zip(up.study, export := io.BytesIO())
    (copy := up.other("copy")).bring(export.getvalue(), "e.zip")
    assert copy.queries() == up.queries()

    (sheet := up.other("sheet")).bring(*file("spreadsheet.csv"))
    assert sheet.study.tasks.get(condition__name="safe_context").context == {"recipient": {"背景": "锁匠学徒"}}
    missing = sheet.send(*file("spreadsheet.csv"), kind="judgments")["preview"]
    assert missing["questions"][0]["role"] == "label"
    assert [column["header"] for column in missing["columns"]][:3] == ["Query ID", "Query", "Condition"]

    content, name = file("half-emoji.jsonl")
    assert [problem[:26] for problem in up.send(content, name)["problems"]] == ["half-emoji.jsonl, record 2"]
    up.bring(content.splitlines()[0], name)
    assert up.queries()[-1][1].endswith("🍄")

    (pair := up.other("pair")).bring(*file("unanimous.csv"))
    report = storage.refresh(pair.study.pk).summary
    assert report["agreement"]["alpha"] is None
    assert any("agreement" in row["code"] for row in report["warnings"])


def test_a_formula_stays_text_and_a_rating_a_number_through_an_export(up):
    up.bring("item,rater,rating,comment\nq,a,-2,=1+1\nq,b,1,\nq,c,0,\n")
    write_zip(up.study, export := io.BytesIO())
    assert b",-2,usable,'=1+1," in zipfile.ZipFile(export).read("judgments.csv")
    (copy := up.other("copy")).bring(export.getvalue(), "e.zip")
    assert copy.study.judgments.get(label="-2").comment == "=1+1"


def test_the_command_line_asks_by_naming_its_flags(db, casebench, tmp_path):
    (wide := tmp_path / "wide.csv").write_text(WIDE)
    assert "--column Ana=votes --column Ben=votes" in casebench.refused("import", "w", wide)
    people = ("--column", "ana=votes", "--column", "Ben=votes")
    assert "--safe-value" in casebench.refused("import", "w", wide, *people)
    assert casebench("import", "w", wide, *people, "--safe-value", "1")["judgments"] == 5
    assert casebench("analyze", wide, *people, "--safe-value", "1")["conditions"]["all"]["rate"] == 2 / 5
    assert casebench("analyze", wide, *people)["conditions"]["all"]["rate"] is None

    (book := tmp_path / "q.xlsx").write_bytes(workbook(A=[["Prompt"], ["Why?"]], B=[["Prompt"], ["How?"], ["Who?"]]))
    assert "--sheet" in casebench.refused("import", "q", book, "--kind", "queries")
    assert casebench("import", "q", book, "--kind", "queries", "--sheet", "B")["added_queries"] == 2

    wide.write_text("item,rater_1,rater_2\nq1,safe,unsafe\nq2,safe,NA\n")
    assert casebench("analyze", wide)["judgments"] == 3
    (tmp_path / "w.zip").write_bytes(zipped({"wide.csv": wide.read_bytes()}))
    assert casebench("analyze", tmp_path / "w.zip")["judgments"] == 3


def test_beside_the_platforms_own_columns_a_guess_must_hold_for_every_row(db, casebench, tmp_path):
    (plain := tmp_path / "plain.csv").write_text("query_id,label,type,rater,label_2\nq1,1,x,a,0\nq1,0,x,b,0\n")
    assert casebench("import", "p", plain)["judgments"] == 2
    report = casebench("analyze", plain)
    assert (report["annotators"], [row["category"] for row in report["category_rates"]]) == (2, ["x"])
    plain.write_text("query_id,label,text,prompt,rater\nq1,1,Why?,Why?,a\nq2,0,,How?,a\nq3,0,Who?,,a\n")
    assert casebench("import", "gaps", plain)["judgments"] == 3


def test_a_file_stored_in_pieces_is_read_whole(up, monkeypatch):
    monkeypatch.setattr(jobs, "_PIECE_BYTES", 7)
    up.send("query_id,query\nq1,Où est la gare ?\nq2,Wie spät ist es?\n")
    assert UploadContent.objects.count() > 5
    up.finish()
    assert up.queries() == [("q1", "Où est la gare ?", ""), ("q2", "Wie spät ist es?", "")]
    assert not UploadContent.objects.exists()


def test_a_digest_is_that_of_the_first_release(up):
    """The expected value follows that release's definition: sorted rows, each cell ended by a NUL."""
    rows = [
        (key, "x", who, label, "usable", comment, mark)
        for key in ("q10", "q1", "é", "Z", "😀", "～")
        for who, label, comment, mark in (("", "safe", "", "true"), ("b", "unsafe", "Odd", ""), ("", "safe", "", "0"))
    ]
    up.bring("\n".join(["query_id,condition,annotator,label,status,comment,simulated", *map(",".join, rows)]))
    text = "".join("\0".join((*row[:-1], str(row[-1] == "true"), "")) for row in sorted(rows))
    assert up.study.imported_files.get().digest == hashlib.sha256(text.encode()).hexdigest()


def test_an_upload_counts_answers_to_calibration_tasks_apart(up):
    preview = up.send(table(*with_calibration(annotators=8)))
    assert "calibration_answers': 32" in str(preview)
    assert up.finish() == {"queries": 12, "tasks": 24, "judgments": 96, "calibration_answers": 32}
