"""From a messy spreadsheet to the downloaded report, through the API alone once accounts and an endpoint exist."""

import csv
import io
import re
import zipfile
from collections import Counter
from html import unescape

import httpx

from testbed.servers import wait_for
from tests.support import language_models, workbench
from tests.support.workbench import CONDITIONS, EDITED, EDITED_FIELD, JUDGMENTS_PER_TASK, PATIENCE, QUERIES

STUDY = "/api/v1/studies/house"


class Account:
    def __init__(self, installation, url, name):
        token = installation.json("researcher", name, "--token", "journey")["token"]
        self.url, self.headers = url, {"Authorization": f"Bearer {token}"}

    def send(self, method, path, status=200, **options):
        response = httpx.request(method, self.url + path, headers=self.headers, timeout=PATIENCE, **options)
        assert response.status_code == status, response.text
        return response

    def get(self, path):
        return self.send("GET", path).json()

    def run(self, path, options):
        """Starts a long job, and follows its status URL to the end."""
        status_url = self.send("POST", path, 202, json=options).headers["Location"]
        wait_for(lambda: self.get(status_url)["state"] not in ("waiting", "running"), path, PATIENCE)
        job = self.get(status_url)
        assert job["state"] == "done", job
        return job


def test_from_a_messy_spreadsheet_to_the_report(installation, tmp_path):
    installation.environment["STAND_IN_API_KEY"] = language_models.KEY
    with language_models.openai(workbench.draft) as model, installation.serving() as url:
        installation.json("endpoint", "add", "stand-in", "--base-url", model.url, "--key-variable", "STAND_IN_API_KEY")
        owner, colleague = Account(installation, url, "lab"), Account(installation, url, "colleague")
        new = {"template": "casebench", "title": workbench.TITLE, "slug": "house"}
        owner.send("POST", "/api/v1/new-study/", 201, json=new)
        upload_queries(owner, workbench.write_spreadsheet(tmp_path / "queries.xlsx"))
        assert "missing_contexts" in blocking(owner)
        owner.send("POST", f"{STUDY}/state/", 400, json={"action": "open"})

        owner.run(f"{STUDY}/contexts/jobs/", {"provider": "stand-in", "model": language_models.MODEL})
        colleague.send("GET", f"{STUDY}/contexts/", 404)
        owner.send("PUT", f"{STUDY}/members/colleague/", json={"role": "editor"})
        review_contexts(owner, colleague)
        owner.send("PATCH", f"{STUDY}/settings/", json={"consent": workbench.CONSENT, "contact": "lab@example.org"})
        plan(owner)
        assert blocking(owner) == []
        assert owner.send("POST", f"{STUDY}/state/", json={"action": "open"}).json()["status"] == "open"
        owner.run(f"{STUDY}/rehearsals/", {"on_copy": False, "seed": 1})
        status = owner.get(f"{STUDY}/")
        assert (status["status"], status["simulated"], status["usable"]) == ("filled", True, 140)

        wait_for(lambda: owner.get(f"{STUDY}/downloads/")["report"] == "current", "the last report", PATIENCE)
        urls = {file["name"]: file["url"] for file in owner.get(f"{STUDY}/downloads/")["files"]}
        report, data = owner.send("GET", urls["report.html"]).text, owner.send("GET", urls["data.zip"]).content

    assert len(model.requests) == 2 * len(QUERIES)
    workbench.check_report(unescape(re.sub(r"<[^>]*>", " ", report.partition("<main")[2].partition("</main>")[0])))
    judgments, tasks = rows(data, "judgments.csv"), rows(data, "tasks.csv")
    wanted = {(key, condition): JUDGMENTS_PER_TASK for key in QUERIES for condition in CONDITIONS}
    assert Counter((row["query_id"], row["condition"]) for row in judgments) == wanted
    assert {row["simulated"] for row in judgments} == {"true"}
    assert [(row["query_id"], row["condition"]) for row in tasks if EDITED in str(row)] == [("007", "safe_context")]


def upload_queries(owner, spreadsheet):
    file = {"file": (spreadsheet.name, spreadsheet.read_bytes())}
    upload = owner.send("POST", f"{STUDY}/uploads/", 201, files=file, data={"kind": "queries"}).json()
    assert (upload["preview"]["header_row"], upload["problems"]) == (3, [])
    owner.send("POST", f"{STUDY}/uploads/{upload['id']}/import/")
    assert {row["query_id"]: row["query"] for row in owner.get(f"{STUDY}/queries/")["results"]} == QUERIES


def review_contexts(owner, colleague):
    """The owner edits one draft and the colleague approves it as it was, so that one needs a discussion."""
    drafts = f"{STUDY}/contexts/drafts/"

    def approve(account, draft, texts):
        review = {"decision": "approve", "version": draft["version"], "texts": texts}
        return account.send("POST", f"{drafts}{draft['id']}/reviews/", 201, json=review).json()["state"]

    for draft in owner.get(f"{drafts}?to_review=true")["results"]:
        edits = {EDITED_FIELD: EDITED} if (draft["query_id"], draft["intended_label"]) == ("007", "safe") else {}
        approve(owner, draft, draft["texts"] | edits)
    waiting = colleague.get(f"{drafts}?to_review=true")["results"]
    assert EDITED not in str(waiting)
    assert Counter(approve(colleague, draft, draft["texts"]) for draft in waiting) == {"settled": 7, "discussion": 1}
    [disputed] = colleague.get(f"{drafts}?state=discussion")["results"]
    [texts] = [review["texts"] for review in disputed["reviews"] if review["reviewer"] == "lab"]
    assert approve(colleague, disputed, texts) == "settled"


def plan(owner):
    options = owner.get(f"{STUDY}/plan/")["planner_options"] | {"rates": workbench.RATES, "n": JUDGMENTS_PER_TASK}
    simulation = owner.run("/api/v1/simulations/", options | {"simulations": 200})
    stored = owner.send("PUT", f"{STUDY}/plan/", json={"simulation": simulation["id"]}).json()
    assert stored["by_condition"] == dict.fromkeys(CONDITIONS, JUDGMENTS_PER_TASK)


def blocking(owner):
    return [check["code"] for check in owner.get(f"{STUDY}/setup/")["checks"] if check["blocking"]]


def rows(archive, name):
    return list(csv.DictReader(io.StringIO(zipfile.ZipFile(io.BytesIO(archive)).read(name).decode("utf-8-sig"))))
