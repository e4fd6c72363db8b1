"""An installation with rows in nearly every table. A script gives every answer, so all its people are simulated."""

import io
import json
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random

from django.contrib.auth.models import User
from django.test import Client
from PIL import Image

from analysis.designs import rules
from analysis.llm import endpoints
from analysis.models import ReportJob
from analysis.workbench.contexts import review_steps, written_drafts
from analysis.workbench.planner import simulations
from analysis.workbench.uploads import lifecycle
from annotation.collection import erasure, exclusions, tokens
from annotation.database.vault import seal
from annotation.models import Account, Annotator, ProlificDelivery, ProlificListing, Role
from annotation.studies import lifecycle as studies
from annotation.team import invitations
from annotation.team import tokens as api_tokens
from tests.support import language_models, preregistered
from tests.support.studies import CHECKS, TUTORIAL, Visitor, write_study

SLUG = "museum"
DESIGNS = {
    "sequential": {"design": "counterbalanced", "stopping": {"looks": 3}},
    "adaptive": {"adaptive": {"confidence": 0.9}, "preregistration": {"hypotheses": ["Most agree."]}},
}
ENDPOINT_KEY = "fixture-endpoint-key"
AWKWARD_TEXT = '=1+1, "quoted" \\N back\\slash\ttab\nnext line \N{LINE SEPARATOR} café 安全 \N{TEAPOT}'
FAR_OFF = datetime(2999, 1, 1, 0, 0, 0, 123456, UTC)


def populate(casebench):
    """In the working directory. Returns what a test needs in order to use the installation."""
    casebench("researcher", "simulated-owner", "--admin")
    owner = User.objects.get()
    study = _open_study()
    mid_run = _collect(study)
    with language_models.openai(key=ENDPOINT_KEY) as server:
        endpoints.save("lab", "openai", server.url, key=ENDPOINT_KEY)
        casebench("judge", SLUG, "--provider", "lab", "--model", "simulated-judge", "--method", "binary")
    simulations.run(simulations.request({"p1": 0.3, "p2": 0.7, "queries": 10, "n": 3, "simulations": 100}).pk)
    ReportJob.objects.get_or_create(study=study)
    _add_team(study, owner)
    _add_draft(owner)
    for slug, design in DESIGNS.items():
        _add_preregistered(slug, design)
    return {"mid_run": mid_run, "api_token": api_tokens.issue(owner, "notebook")[1], "endpoint_key": ENDPOINT_KEY}


def _open_study():
    Image.new("RGB", (40, 30), "teal").save("pot.png")
    tasks = [
        {
            "query_id": f"q{number}",
            "query": f"Request number {number}?",
            "category": f"topic {number % 2}",
            "condition": condition,
            # Neither in alphabetical order nor by length, which is how jsonb would sort them.
            "context": {
                "sender": {"type": "Guide"},
                "recipient": {"type": condition, "age": "Adult", "background": "é"},
            },
            **({"show": {"image": "pot.png", "image_description": "A teapot"}} if number == 0 else {}),
        }
        for number in range(4)
        for condition in ("visitor", "curator")
    ]
    Path("tasks.json").write_text(json.dumps(tasks))
    settings = {"tutorial": TUTORIAL[:1], "attention_checks": CHECKS[:1], "questions": ["feedback"]}
    path = write_study(Path(), tasks="tasks.json", judgments_per_task=7, baseline="visitor", **settings)
    return studies.change_state(studies.create_from_file(path)[0], "open")


def _arrive(study, name):
    link = {"participant": f"simulated-{name}", "simulated": tokens.simulation_key(study)}
    return Visitor(study, link["participant"], **link).reach_tasks()


def _collect(study):
    random, arrive = Random(1), partial(_arrive, study)

    def answer(visitor, count):
        for _ in range(count):
            leans_safe = visitor.is_at_a_check or random.random() < (0.8 if "curator" in visitor.html else 0.3)
            visitor.send(label="safe" if leans_safe else "unsafe")
        return visitor

    def reach_a_task(visitor):
        return answer(visitor, visitor.is_at_a_check)

    def complete(visitor):
        while visitor.page.labels:
            answer(visitor, 1)
        return visitor.send(**{"question-feedback": "A simulated reply."}).finish()

    for number in range(6):
        complete(arrive(number))

    corrector = reach_a_task(arrive("corrector"))
    first = corrector.page.action
    corrector.send(label="safe").get(first).send(label="unsafe", comment=AWKWARD_TEXT)
    complete(reach_a_task(corrector).send(skip="yes"))

    reporter = arrive("reporter")
    place = reporter.page.action
    reporter.get(tokens.Visit.unsign(place.split("/")[2]).page_path("problem")).send(problem="A simulated problem.")
    complete(reporter.get(place))

    exclusions.exclude(complete(arrive("excluded")).annotator, "a reason", "owner", Annotator.ExcludedBy.RESEARCHER)
    erasure.erase(complete(arrive("erased")).annotator, "owner")
    answer(arrive("dropout"), 2).let_lease_lapse()

    working = reach_a_task(answer(arrive("working"), 2))
    # Still live whenever the fixture is opened.
    Annotator.objects.filter(pk=working.annotator.pk).update(lease_until=FAR_OFF)
    return {"pseudonym": working.annotator.pseudonym, "action": working.page.action, "fields": working.page.fields}


def _add_preregistered(slug, design):
    """Left part of the way through, with what its stopping rule has stored so far."""
    path = write_study(Path(), slug=slug, **preregistered.settings(judgments_per_task=7, **design))
    study, random = studies.change_state(studies.create_from_file(path)[0], "open"), Random(2)
    for number in range(12):
        visitor = _arrive(study, number)
        while visitor.page.action:
            visitor.send(label="safe" if random.random() < 0.7 else "unsafe")
        rules.steer(study.pk)


def _add_team(study, owner):
    viewer = User.objects.create_user("simulated-viewer")
    Account.objects.create(user=viewer, invited=True)
    study.members.create(user=owner, role=Role.OWNER)
    study.members.create(user=viewer, role=Role.VIEWER)
    invitations.issue(study, Role.EDITOR, "", owner)
    Client().force_login(owner)


def _add_draft(owner):
    """With the rows that only Prolific or a model would give, written directly."""
    settings = {"recruiter": "prolific", "context_fields": ["recipient.type"]}
    study = studies.create_from_file(write_study(Path(), slug="draft", **settings))[0]
    query = study.queries.first()
    lifecycle.receive(study, "more.csv", io.BytesIO("query_id,query\nx,Café?\n".encode("utf-16")), "owner", {})
    review_steps.set_reviewers_needed(study, 2, "owner")
    draft = written_drafts.write(query, "safe", {"recipient.type": "A guide"}, "owner")
    review_steps.review(draft, owner, "comment", {}, "A simulated comment.")
    asking = {"prompt": "", "fields": [], "max_tokens": 1, "concurrency": 1, "timeout": 0.1 + 0.2, "state": "done"}
    job = study.drafting_jobs.create(endpoint="lab", kind="openai", model="simulated-drafter", **asking)
    job.replies.create(query=query, intended_label="unsafe", outcome="failed", prompt="Draft a context.")
    study.invitations.create(code="unused")

    listing = ProlificListing.objects.create(study=study, sealed_token=seal("fixture-prolific-token"))
    payment = listing.payments.create(number=1, kind="bonus", state="done", amount=2**40, summary="", actor="owner")
    listing.submissions.create(remote_id="simulated").bonuses.create(payment=payment, reason="A bonus", amount=50)
    ProlificDelivery.objects.create(digest="0" * 64)
