"""Writes what an installation says of its studies and jobs. It runs inside the installation's own process.

It uses only commands and the API, so the same code asks a release and its successors.
"""

import io
import json
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.test import Client

API_PAGES = ("settings", "conditions", "contexts/drafts", "members", "team-invitations")


def write(folder, facts):
    """Writes `answers.json`, and a folder for each study with its study file and its export."""
    client = Client(headers={"Authorization": f"Bearer {facts['api_token']}", "Host": "localhost"})
    answers = {address: client.get(address).json() for address in facts["jobs"]}
    for study in apps.get_model("annotation", "Study").objects.order_by("pk"):
        own = Path(folder, study.slug)
        own.mkdir(parents=True)
        if study.state != "imported":
            _command("study", "file", study.slug, own / "study.zip")
        if study.judgments.exists() and study.slug != "blind":
            answers[f"report {study.slug}"] = _command("report", study.slug)
            _command("export", study.slug, own / "export")
        for page in API_PAGES:
            address = f"/api/v1/studies/{study.slug}/{page}/"
            answers[address] = client.get(address).json()
    answers["prolific status"] = _command("prolific", "status", "prolific")
    Path(folder, "answers.json").write_text(json.dumps(answers))


def _command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())
