from datetime import timedelta

import pytest

from annotation.team import accounts


@pytest.fixture
def user(db):
    return accounts.get_or_create("lab")


def test_a_link_signs_in(user, client):
    client.get(accounts.sign_in_path(user))
    assert client.get("/api/v1/studies/").json()["count"] == 0


def test_a_link_stops_working_when_old_altered_or_overtaken_by_a_new_password(user, client, monkeypatch):
    path = accounts.sign_in_path(user)
    assert client.get(path[:-3] + "/").status_code == 403
    with monkeypatch.context() as patch:
        patch.setattr(accounts, "LINK_LIFETIME", timedelta(seconds=-1))
        assert client.get(path).status_code == 403
    user.set_password("a long enough password")
    user.save()
    assert client.get(path).status_code == 403
    assert client.post("/sign-in/", {"username": "lab", "password": "a long enough password"}).url == "/studies/"
