"""Sign-in links, disabled accounts, and wrong passwords from behind a proxy."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.models import Role
from annotation.team import accounts, invitations, lockout, tokens

PASSWORD, JSON = "plum ladder seven kites", "application/json"


@pytest.fixture
def user(db):
    return User.objects.create_user("lab", password=PASSWORD)


def is_in(client):
    return client.get("/api/v1/studies/").status_code == 200


def try_password(password, forwarded_for="", client=None, **more):
    form, headers = {"username": "lab", "password": password}, {"X-Forwarded-For": forwarded_for}
    return (client or Client()).post("/sign-in/", form, headers=headers, **more).status_code


def test_a_sign_in_link_works_once(user):
    first, second = (accounts.sign_in_path(user) for _ in range(2))
    holder, finder = Client(), Client()
    assert (holder.get(first).status_code, finder.get(first).status_code) == (302, 403)
    assert (is_in(holder), is_in(finder)) == (True, False)
    assert "You are signed in as" in holder.get(first).text
    assert Client().get(second).status_code == 302


@pytest.mark.parametrize(
    ("method", "headers"),
    [("HEAD", {}), ("GET", {"Sec-Purpose": "prefetch;prerender"}), ("GET", {"User-Agent": "Slackbot-LinkExpanding"})],
)
def test_a_prefetch_neither_uses_a_link_up_nor_signs_in(user, client, method, headers):
    path = accounts.sign_in_path(user)
    assert (client.generic(method, path, headers=headers).status_code, is_in(client)) == (200, False)
    assert (client.post(path, headers=headers).status_code, is_in(client)) == (302, True)


def test_disabling_ends_every_way_in_and_enabling_brings_back_only_the_password(study, user, casebench, client):
    study.members.create(user=user, role=Role.OWNER)
    client.force_login(user)
    idle = Client()
    idle.force_login(user)
    script = Client(headers={"Authorization": f"Bearer {tokens.issue(user, 'notebook')[1]}"})
    link, reset = accounts.sign_in_path(user), accounts.reset_path(user)
    invitation = invitations.issue(study, Role.OWNER, "", user).path

    def ways_in(session):
        opened = (Client().head(link), Client().get(invitation))
        resets = "no longer works" not in Client().get(reset, follow=True).text
        return {is_in(session), is_in(script), resets, *(page.status_code == 200 for page in opened)}

    assert ways_in(client) == {True}
    assert casebench("researcher", "lab", "--disable")["sign_in_path"] is None
    assert (ways_in(client), try_password(PASSWORD)) == ({False}, 200)
    assert "--enable" in casebench.refused("researcher", "lab", "--token", "another")
    casebench("researcher", "lab", "--enable")
    assert (ways_in(idle), try_password(PASSWORD)) == ({False}, 302)


def test_an_administrator_disables_on_the_page_and_in_the_api_but_never_the_last(user, owner, casebench):
    accounts.set_administrator(owner.user, True)
    assert "Disable the account" in owner.post("/accounts/", {"disable": "lab"}).text
    assert User.objects.get(username="lab").is_active
    owner.post("/accounts/", {"disable": "lab", "confirmed": "yes"})
    assert [row["disabled"] for row in owner.get("/api/v1/accounts/").json()["results"]] == [True, False]
    assert owner.put("/api/v1/accounts/lab/", {}, JSON).status_code == 400
    assert owner.put("/api/v1/accounts/lab/", {"disabled": False}, JSON).json()["disabled"] is False
    assert "last administrator" in owner.put("/api/v1/accounts/owner/", {"disabled": True}, JSON).text
    assert "last administrator" in casebench.refused("researcher", "owner", "--disable")
    assert is_in(owner)


@pytest.mark.parametrize(
    ("revoker", "left"), [("page", []), ("first", ["second", "third"]), ("third", ["second", "third"])]
)
def test_revoking_a_token_ends_those_that_it_made_unless_a_script_is_replacing_it(owner, revoker, left):
    def bearing(secret):
        return Client(headers={"Authorization": f"Bearer {secret}"})

    first, secret = tokens.issue(owner.user, "first")
    callers = {"page": owner, "first": bearing(secret)}
    for maker, name in (("first", "second"), ("second", "third")):
        callers[name] = bearing(callers[maker].post("/api/v1/tokens/", {"name": name}).json()["token"])
    assert callers[revoker].delete(f"/api/v1/tokens/{first.pk}/").status_code == 204
    assert [name for name in ("first", "second", "third") if is_in(callers[name])] == left


@pytest.fixture
def behind_a_proxy(settings):
    settings.CASEBENCH_URL = "https://study.example.org"


@pytest.mark.parametrize("proxy", ["127.0.0.1", "172.18.0.7"])
def test_behind_a_proxy_a_guesser_locks_only_their_own_address(user, behind_a_proxy, proxy):
    forged = (f"198.51.100.{number}, 203.0.113.5" for number in range(6))
    assert [try_password("a guess", chain, REMOTE_ADDR=proxy) for chain in forged] == [200] * 4 + [429] * 2
    assert try_password(PASSWORD, "203.0.113.5", REMOTE_ADDR=proxy) == 429
    assert try_password(PASSWORD, "203.0.113.6", REMOTE_ADDR=proxy) == 302


def test_a_guesser_gains_nothing_by_a_forged_header_or_another_address_of_their_own(user, behind_a_proxy):
    direct = [try_password("a guess", f"198.51.100.{number}", REMOTE_ADDR="203.0.113.5") for number in range(5)]
    subscriber = [try_password("a guess", f"2001:db8::{number}") for number in range(5)]
    assert direct[-1] == subscriber[-1] == 429


def test_a_browser_that_has_signed_in_before_is_locked_only_by_its_own_mistakes(user, client):
    try_password(PASSWORD, client=client)
    client.post("/sign-out/")
    other = Client()
    other.get(accounts.sign_in_path(User.objects.create_user("guesser")))
    assert [try_password("a guess", client=other) for _ in range(5)][-1] == try_password(PASSWORD) == 429
    assert try_password(PASSWORD, client=client) == 302
    assert [try_password("a guess", client=client) for _ in range(5)][-1] == 429


def test_guessing_from_many_addresses_is_limited_too(user, behind_a_proxy, client, monkeypatch):
    monkeypatch.setattr(lockout, "MOST_PER_NAME", 6)
    try_password(PASSWORD, client=client)
    assert [try_password("a guess", f"203.0.113.{number}") for number in range(7)] == [200] * 5 + [429] * 2
    assert (try_password(PASSWORD, "203.0.113.99"), try_password(PASSWORD, client=client)) == (429, 302)
