from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from annotation.models import Account, Role, TeamInvitation
from annotation.team import access, audit, invitations
from testbed.servers import free_port
from tests.support.studies import start

TEAM, API = "/studies/museum/team/", "/api/v1/studies/museum/"
JSON = {"content_type": "application/json"}
PASSWORD = "plum ladder seven kites"
NEWCOMER = {"name": "newcomer", "new_password": PASSWORD, "repeated": PASSWORD}


def roles(study):
    return dict(study.members.values_list("user__username", "role"))


@pytest.fixture
def invite(owner, shown_once):
    return lambda role="viewer", **more: shown_once(owner.post(f"{TEAM}invitations/", {"role": role, **more}))


def test_a_study_with_no_members_is_open_to_command_line_accounts_alone_until_it_is_claimed(study, sign_in):
    first, second, invited = sign_in("first"), sign_in("second"), sign_in("invited")
    Account.objects.create(user=invited.user, invited=True)
    assert "This study has no members" in first.get(TEAM).text
    assert [access.role_of(each.user, study) for each in (first, second, invited)] == [Role.OWNER, Role.OWNER, None]
    assert [access.studies_of(each.user, Role.OWNER).count() for each in (first, second, invited)] == [1, 1, 0]
    assert invited.post(f"{TEAM}claim/").status_code == 404

    first.post(f"{TEAM}members/", {"name": "invited", "role": "viewer"})
    assert roles(study) == {"first": Role.OWNER, "invited": Role.VIEWER}
    assert [each.get(TEAM).status_code for each in (first, second, invited)] == [200, 404, 200]
    assert "Make an invitation link" not in invited.get(TEAM).text


def test_a_refused_change_claims_nothing_and_keeps_what_was_typed(study, sign_in):
    client = sign_in("first")
    response = client.post(f"{TEAM}members/", {"name": "nobody", "role": "viewer"})
    assert (response.status_code, 'value="nobody"' in response.text) == (400, True)
    assert client.post(f"{TEAM}members/", {"name": "first", "role": "viewer"}).status_code == 400
    assert roles(study) == {}


def test_the_last_owner_stays(study, owner, sign_in, casebench):
    sign_in("gone", Role.OWNER)
    User.objects.filter(username="gone").update(is_active=False)
    for change in ({"role": "editor"}, {"remove": "yes"}):
        assert "must keep an owner" in owner.post(f"{TEAM}members/{owner.member.pk}/", change, follow=True).text
    assert owner.delete(f"{API}members/owner/").status_code == 400
    assert "must keep an owner" in casebench.refused("researcher", "owner", "--study", "museum", "--role", "none")
    assert roles(study)["owner"] == Role.OWNER

    assert casebench("researcher", "heir", "--study", "museum", "--role", "owner")["roles"] == {"museum": "owner"}
    assert owner.delete(f"{API}members/owner/").status_code == 204
    assert owner.get(TEAM).status_code == 404


def test_a_refused_command_makes_no_account(study, casebench):
    assert "--role owner" in casebench.refused("researcher", "lab", "--study", "museum", "--role", "viewer")
    assert "together" in casebench.refused("researcher", "lab", "--role", "viewer")
    assert not User.objects.exists()


def test_an_invitation_makes_one_account_which_sees_only_that_study(study, make_study, invite):
    make_study(slug="unclaimed")
    link, guest = invite("editor"), Client()
    assert link.split("/")[-2] not in str(list(TeamInvitation.objects.values()))
    assert guest.get(link).status_code == 200
    for wrong in ({"name": "OWNER"}, {"name": "two words"}, {"repeated": "other"}, {"new_password": "short"}):
        assert guest.post(link, NEWCOMER | wrong).status_code == 400
    assert guest.post(link, NEWCOMER).url == "/studies/museum/"
    assert (guest.get(TEAM).status_code, guest.get("/studies/unclaimed/").status_code) == (200, 404)
    assert Client().post(link, NEWCOMER | {"name": "another"}).status_code == 404
    assert roles(study) == {"owner": Role.OWNER, "newcomer": Role.EDITOR}


@pytest.mark.parametrize("name", ["Prolific", "system", "erasure", "restore", "upgrade"])
def test_a_newcomer_cannot_take_a_name_that_the_log_gives_the_platform(invite, name):
    response = Client().post(invite(), NEWCOMER | {"name": name})
    assert (response.status_code, "That name is taken" in response.text) == (400, True)


def test_of_two_who_accept_at_once_the_second_gets_no_account(invite):
    invitation = invitations.find(invite().split("/")[-2])
    invitations.accept(invitation, User(username="quick"))
    with pytest.raises(invitations.SpentError):
        invitations.accept(invitation, User(username="slow"))
    assert not User.objects.filter(username="slow").exists()


def test_an_invitation_joins_the_signed_in_account_and_never_lowers_a_role(study, owner, sign_in, invite):
    link, colleague = invite(), sign_in("colleague")
    owner.post(link)
    colleague.get(link)
    assert roles(study) == {"owner": Role.OWNER}
    colleague.post(link)
    assert roles(study) == {"owner": Role.OWNER, "colleague": Role.VIEWER}
    assert not access.came_by_invitation(colleague.user)


def test_an_invitation_ends_when_old_or_revoked_or_its_sender_is_no_owner(study, owner, sign_in, invite):
    old, revoked, kept = invite(), invite(), invite("owner")
    first, second, _ = study.team_invitations.order_by("pk")
    TeamInvitation.objects.filter(pk=first.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    owner.post(f"{TEAM}invitations/{second.pk}/revoke/")
    assert [Client().get(link).status_code for link in (old, revoked, kept)] == [404, 404, 200]
    sign_in("heir", Role.OWNER).put(f"{API}members/owner/", {"role": "editor"}, **JSON)
    assert owner.post(kept).status_code == 404


def test_an_invitation_is_emailed_and_survives_a_mail_server_that_is_down(
    study, owner, with_mail, mailoutbox, settings
):
    body = {"role": "viewer", "email": "colleague@example.org"}
    made = owner.post(f"{API}team-invitations/", body, **JSON).json()
    assert made["emailed"]
    assert made["link"].startswith("https://study.example.org/invitations/")
    assert (mailoutbox[0].to, made["link"] in mailoutbox[0].body) == (["colleague@example.org"], True)
    assert "link" not in owner.get(f"{API}team-invitations/").json()["results"][0]
    assert "example.org" not in owner.get(f"{API}log/").text

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    assert "could not be sent" in owner.post(f"{TEAM}invitations/", body).text
    assert owner.delete(f"{API}team-invitations/{made['id']}/").status_code == 204
    assert study.team_invitations.count() == 1


def test_the_log_lists_launches_exclusions_payments_and_members(study, owner, sign_in):
    pseudonym = start(study, "participant-id").finish().annotator.pseudonym
    owner.post("/studies/museum/annotators/decide/", {"annotator": pseudonym, "reason": "<b>too fast</b>"})
    owner.post("/studies/museum/annotators/payments/")
    viewer = sign_in("viewer")
    owner.put(f"{API}members/viewer/", {"role": "viewer"}, **JSON)
    entries = viewer.get(f"{API}log/", {"actor": "owner"}).json()["results"]
    assert [(row["action"], row["annotator"]) for row in entries] == [
        ("added a member", None),
        ("exported payments", None),
        ("excluded", pseudonym),
    ]
    assert audit.entries(study).last().action == "opened"
    page = viewer.get("/studies/museum/log/", {"action": "EXCLU\0"}).text
    assert ("&lt;b&gt;too fast" in page, "exported payments" in page) == (True, False)
    assert viewer.get(f"{API}members/", {"role": "owner"}).json()["results"] == [{"name": "owner", "role": "owner"}]


def test_bad_input_to_the_api_gets_a_detail(owner):
    refusals = [
        owner.put(f"{API}members/owner/", body, **JSON) for body in ("[]", "null", '{"role": "\\ud800"}', {"role": {}})
    ] + [
        owner.put(f"{API}members/%00/", {"role": "viewer"}, **JSON),
        owner.post(f"{API}team-invitations/", {"role": "viewer", "email": "a\nb@example.org"}, **JSON),
        owner.post("/api/v1/tokens/", {"name": "\0"}, **JSON),
        owner.get(f"{API}log/?actor=%00"),
    ]
    assert [(each.status_code, list(each.json())) for each in refusals] == [(400, ["detail"])] * len(refusals)
    assert owner.delete(f"{API}team-invitations/{10**30}/").status_code == 404
