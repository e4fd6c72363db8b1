"""Small studies, and an annotator who uses only the pages."""

from collections import Counter
from datetime import timedelta

import yaml
from django.test import Client
from django.utils import timezone

from annotation.models import Annotator, Assignment
from annotation.simulation.page import Page


def write_study(folder, queries=3, conditions=("only",), **settings):
    rows = [
        f"q{number},Request number {number}?,{condition},topic {number % 2},Person {number}-{index}"
        for number in range(queries)
        for index, condition in enumerate(conditions)
    ]
    (folder / "tasks.csv").write_text("\n".join(["query_id,query,condition,category,context.recipient.type", *rows]))
    defaults = {"slug": "museum", "title": "A study", "tasks": "tasks.csv", "judgments_per_task": 1, "seed": 1}
    settings = {name: value for name, value in (defaults | settings).items() if value is not None}
    (folder / "study.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return folder / "study.yaml"


class Visitor:
    """Keeps no cookies and runs no scripts."""

    def __init__(self, study, participant):
        self.study, self.participant = study, participant
        self.get(study.join_path, participant=participant)

    def _see(self, response):
        self.response, self.html, self.page = response, response.text, Page(response.text)
        return self

    def get(self, path, **query):
        return self._see(Client(enforce_csrf_checks=True).get(path, query, follow=True))

    def send(self, page=None, **fields):
        page = page or self.page
        return self._see(Client(enforce_csrf_checks=True).post(page.action, page.fields | fields, follow=True))

    def finish(self, label="safe"):
        while self.page.action:
            self.send(label=label)
            assert self.response.status_code == 200
        return self

    @property
    def annotator(self):
        return Annotator.objects.get(study=self.study, recruiter_id__value=self.participant)

    def let_lease_lapse(self):
        Annotator.objects.filter(pk=self.annotator.pk).update(lease_until=timezone.now() - timedelta(seconds=1))
        return self


def start(study, participant):
    return Visitor(study, participant).send()


def statuses(study):
    return Counter(study.judgments.values_list("status", flat=True))


def assert_tallies_match_rows(study):
    usable = Counter(study.judgments.filter(status="usable").values_list("task_id", flat=True))
    unanswered = Assignment.objects.filter(annotator__study=study, annotator__holds_places=True, state="open")
    held = Counter(unanswered.values_list("task_id", flat=True))
    for tally in study.tallies.all():
        assert (tally.usable, tally.held) == (usable[tally.pk], held[tally.pk])
