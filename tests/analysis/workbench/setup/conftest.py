import pytest
from django.test import Client


@pytest.fixture
def api(researcher):
    def call(method, path, body=None, expect=200):
        response = getattr(researcher, method)(f"/api/v1/{path}", body, content_type="application/json")
        assert response.status_code == expect, response.content
        return response.json() if response.content else None

    return call


@pytest.fixture
def draft(api):
    """Six queries with no context, with the slug `mine`."""
    api("post", "new-study/", {"template": "labelling", "title": "Mine"}, 201)
    queries = [{"query": f"Request number {number}?", "category": f"topic {number % 2}"} for number in range(6)]
    api("post", "studies/mine/queries/", {"queries": queries}, 201)
    api("put", "studies/mine/plan/", {"judgments_per_task": 3})


@pytest.fixture
def outsider(django_user_model):
    client = Client()
    client.force_login(django_user_model.objects.create_user("outsider"))
    return client
