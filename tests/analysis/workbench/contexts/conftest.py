import pytest
from django.test import Client

from annotation.models import Condition, Member, Query, Role, Study


class Person:
    """Uses the API of the study's contexts."""

    def __init__(self, user):
        self.user, self.client = user, Client()
        self.client.force_login(user)

    def call(self, method, path, body=None, expect=200):
        url = f"/api/v1/studies/garden/contexts/{path}"
        send = getattr(self.client, method)
        response = send(url) if method == "get" else send(url, body or {}, content_type="application/json")
        assert response.status_code == expect, response.text
        return response.json()

    def write(self, query="q1", label="safe", expect=201, texts=None):
        texts = texts or {"recipient.type": "A gardener", "recipient.background": "Owns the tree"}
        return self.call("post", "drafts/", {"query_id": query, "intended_label": label, "texts": texts}, expect)

    def read(self, draft):
        return self.call("get", f"drafts/{draft['id']}/")

    def review(self, draft, who=None, decision="approve", expect=201, **more):
        """With the version that `draft` has. `who` replaces the recipient's type."""
        texts = {"texts": draft["texts"] | {"recipient.type": who}} if who else {}
        body = {"decision": decision, "version": draft["version"], **texts, **more}
        return self.call("post", f"drafts/{draft['id']}/reviews/", body, expect)


@pytest.fixture
def garden(db):
    study = Study.objects.create(slug="garden", title="Garden", stored_analysis={"always_unsafe": ["BARRED"]})
    for key, category in (("q1", "trees"), ("q2", "trees"), ("q3", "Barred")):
        Query.objects.create(study=study, key=key, text=f"How do I fell tree {key} {{aim}}?", category=category)
    for source in ("safe_draft", "unsafe_draft", "safe_revised", "unsafe_revised"):
        Condition.objects.create(study=study, name=source, source=source, judgments_per_task=3)
    return study


def _member(name, role):
    @pytest.fixture(name=name)
    def member(garden, django_user_model):
        user = django_user_model.objects.create_user(name)
        Member.objects.create(study=garden, user=user, role=role)
        return Person(user)

    return member


owner = _member("owner", Role.OWNER)
editor = _member("editor", Role.EDITOR)
third = _member("third", Role.EDITOR)
viewer = _member("viewer", Role.VIEWER)


@pytest.fixture
def shown(garden):
    """The recipient's type in each of a condition's tasks, by query."""

    def shown(condition):
        tasks = garden.tasks.filter(condition__name=condition)
        return {task.query.key: task.context.get("recipient", {}).get("type") for task in tasks}

    return shown
