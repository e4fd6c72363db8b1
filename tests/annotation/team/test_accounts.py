import re
import threading
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client

from analysis.common.errors import InputError
from annotation.models import ApiToken
from annotation.team import accounts
from casebench_site import environment
from tests.support.studies import start

OLD, NEW = "plum ladder seven kites", "nine otters under bridges"
CHOSEN = {"new_password": NEW, "repeated": NEW}


@pytest.fixture
def user(db):
    return User.objects.create_user("lab", "lab@example.org", OLD)


def try_password(password, name="lab", **more):
    return Client().post("/sign-in/", {"username": name, "password": password}, **more).status_code


def choose_password(link):
    client = Client()
    form = client.get(link, follow=True)
    return "no longer works" not in form.text and client.post(form.request["PATH_INFO"], CHOSEN).url == "/account/"


def ask_for_a_link(address, **more):
    page = Client().post("/password/", {"email": address}, **more)
    for thread in threading.enumerate():
        if thread.name == "reset mail":
            thread.join()
    return page.status_code, page.text


def test_a_token_has_its_accounts_roles_in_the_api_only_until_it_is_revoked(owner, shown_once):
    secret = shown_once(owner.post("/account/tokens/", {"name": "notebook"}))
    assert secret not in owner.get("/account/").text + str(list(ApiToken.objects.values()))
    script = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})
    assert script.post("/api/v1/studies/museum/team-invitations/", {"role": "viewer"}).status_code == 201
    assert script.get("/studies/museum/").url.startswith("/sign-in/")
    (listed,) = script.get("/api/v1/tokens/").json()["results"]
    assert (listed["name"], listed["last_used_at"] is None, "token" in listed) == ("notebook", False, False)
    owner.post(f"/account/tokens/{listed['id']}/revoke/")
    assert script.get("/api/v1/studies/").status_code == 403


def test_the_command_line_gives_a_first_token_which_dies_with_the_account(study, casebench):
    script = Client(headers={"Authorization": f"bearer {casebench('researcher', 'lab', '--token', 'first')['token']}"})
    second = script.post("/api/v1/tokens/", {"name": "second"}).json()
    assert script.get("/api/v1/studies/museum/").status_code == 200
    assert script.delete(f"/api/v1/tokens/{second['id']}/").status_code == 204
    assert script.get("/api/v1/studies/", headers={"Authorization": f"Bearer {second['token']}"}).status_code == 403
    User.objects.update(is_active=False)
    assert script.get("/api/v1/studies/").status_code == 403


def test_a_session_still_needs_the_csrf_header_to_write(user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    assert client.post("/api/v1/tokens/", {"name": "forged"}).status_code == 403
    assert "out of date" in client.post("/account/tokens/", {"name": "forged"}).text
    client.get("/account/")
    header = {"X-CSRFToken": client.cookies["csrftoken"].value}
    assert client.post("/api/v1/tokens/", {"name": "mine"}, headers=header).status_code == 201


def test_a_password_once_set_is_needed_to_change_it_or_the_address(owner):
    elsewhere = Client()
    elsewhere.force_login(owner.user)
    owner.post("/account/password/", {"new_password": OLD, "repeated": OLD})
    assert (owner.get("/account/").status_code, elsewhere.get("/account/").status_code) == (200, 302)
    assert owner.post("/account/password/", CHOSEN | {"password": "a guess"}).status_code == 400
    assert NEW not in AccessAttempt.objects.get().post_data
    assert owner.post("/account/email/", {"email": "new@example.org"}).status_code == 400
    owner.post("/account/email/", {"email": "new@example.org", "password": OLD})
    owner.post("/account/password/", CHOSEN | {"password": OLD})
    assert (User.objects.get().email, try_password(NEW, "owner")) == ("new@example.org", 302)


def test_guessing_locks_one_name_at_one_address_for_a_while(user, study):
    User.objects.create_user("neighbour", password=OLD)
    assert [try_password("a guess") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert try_password(OLD) == try_password(OLD, headers={"X-Forwarded-For": "192.0.2.9"}) == 429
    assert try_password(OLD, "neighbour") == try_password(OLD, REMOTE_ADDR="192.0.2.1") == 302
    assert start(study, "same-address").finish().annotator.finished_at
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert try_password(OLD) == 302


def test_links_work_during_a_lockout(user, casebench):
    for _ in range(5):
        try_password("a guess", REMOTE_ADDR="192.0.2.1")
    assert Client().get(accounts.sign_in_path(user), REMOTE_ADDR="192.0.2.1").url == "/studies/"
    assert [try_password("a guess", REMOTE_ADDR="192.0.2.1") for _ in range(5)][-1] == 429
    assert choose_password(casebench("researcher", "lab", "--reset")["reset_path"])
    assert try_password(NEW, REMOTE_ADDR="192.0.2.1") == 302


def test_a_reset_email_works_once_ignores_the_host_header_and_gives_no_account_away(user, with_mail, mailoutbox):
    known = ask_for_a_link("LAB@example.org", headers={"Host": "elsewhere.example"})
    assert known == ask_for_a_link("nobody@example.org") == ask_for_a_link("lab@example.org")
    (message,) = mailoutbox
    (link,) = re.findall(r"https://study\.example\.org(/\S+)", message.body)
    assert (message.to, "elsewhere" in message.body) == (["lab@example.org"], False)
    assert (choose_password(link), choose_password(link)) == (True, False)
    assert (try_password(OLD), try_password(NEW)) == (200, 302)


def test_without_mail_an_administrator_gives_the_link(user, owner, mailoutbox, shown_once):
    assert "ask an administrator" in ask_for_a_link("lab@example.org")[1]
    assert mailoutbox == []
    accounts.set_administrator(owner.user, True)
    assert choose_password(shown_once(owner.post("/accounts/", {"name": "lab"})))


def test_the_mail_server_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("CASEBENCH_MAIL_URL", "smtp://lab%40example.org:p%2Fw@mail.example.org")
    with pytest.raises(InputError, match="needs CASEBENCH_URL"):
        environment.mail()
    monkeypatch.setenv("CASEBENCH_URL", "https://study.example.org")
    assert environment.mail() == {
        "host": "mail.example.org",
        "port": 587,
        "user": "lab@example.org",
        "password": "p/w",
        "ssl": False,
        "starttls": True,
        "sender": "casebench@study.example.org",
    }
    monkeypatch.setenv("CASEBENCH_MAIL_URL", "smtp://lab:hidden@mail.example.org:port")
    with pytest.raises(InputError, match="must look like") as refusal:
        environment.mail()
    assert "hidden" not in str(refusal.value)
