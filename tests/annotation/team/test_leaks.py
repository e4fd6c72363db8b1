"""What guests, viewers and former members cannot reach. `test_every_route.py` looks for codes and comments."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from analysis.models import Simulation
from annotation.models import Role, Study
from annotation.studies import lifecycle
from annotation.team import invitations, members
from tests.support.studies import write_study

JSON = "application/json"
SMALL = {"p1": 0.3, "p2": 0.7, "queries": 10, "n": 3, "simulations": 100}


def listed(client):
    return {row["slug"] for row in client.get("/api/v1/studies/").json()["results"]}


def team(slug):
    return dict(lifecycle.find(slug).members.values_list("user__username", "role"))


def test_an_account_made_for_one_study_sees_only_its_studies(owner, make_study, casebench, client):
    make_study(slug="unclaimed")
    client.get(casebench("researcher", "student", "--study", "museum", "--role", "viewer")["sign_in_path"])
    assert listed(client) == {"museum"}
    assert client.post("/studies/unclaimed/annotators/payments/").status_code == 404
    assert client.post("/api/v1/studies/unclaimed/annotators/payments/").status_code == 404
    casebench("researcher", "student", "--study", "museum", "--role", "none")
    assert casebench("researcher", "student")["guest"]
    assert listed(client) == set()
    casebench("researcher", "student", "--no-guest")
    assert listed(client) == {"unclaimed"}


def test_a_plain_account_keeps_the_studies_with_no_members(owner, make_study, casebench, client):
    make_study(slug="unclaimed")
    client.get(casebench("researcher", "lab")["sign_in_path"])
    assert "no members" in casebench.text("researcher", "lab", "--study", "museum", "--role", "viewer")
    assert listed(client) == {"museum", "unclaimed"}
    assert "No account" in casebench.refused("researcher", "lba", "--study", "museum", "--role", "none")


@pytest.fixture
def editor(make_study, owner, sign_in):
    """Has made a pilot of the draft `main`, and rehearsed on copies of both."""
    client, main = sign_in("editor"), make_study("draft", slug="main")
    main.members.create(user=owner.user, role=Role.OWNER)
    main.members.create(user=client.user, role=Role.EDITOR)
    assert client.post("/api/v1/studies/main/pilots/", {}, JSON).status_code == 201
    for slug in ("main", "main-pilot"):
        assert client.post(f"/api/v1/studies/{slug}/rehearsals/", {"on_copy": True}, JSON).status_code == 202
    return client


COPIES = ("main-pilot", "main-rehearsal", "main-pilot-rehearsal")


def test_pilots_and_rehearsal_copies_follow_their_studys_team(editor, owner, sign_in):
    assert [team(slug) for slug in COPIES] == [{"owner": Role.OWNER, "editor": Role.EDITOR}] * 3
    owner.delete("/api/v1/studies/main/members/editor/")
    assert listed(editor) == set()
    newcomer = sign_in("newcomer")
    newcomer.post(invitations.issue(lifecycle.find("main"), Role.VIEWER, "", owner.user).path)
    assert listed(newcomer) == {"main", *COPIES}


def test_a_copys_team_is_changed_in_its_study(editor, owner, casebench):
    refusal = owner.put("/api/v1/studies/main-pilot/members/editor/", {"role": "owner"}, JSON)
    assert "Change the team there" in refusal.json()["detail"]
    assert owner.post("/api/v1/studies/main-rehearsal/team-invitations/", {"role": "owner"}).status_code == 400
    assert "copy of 'main'" in casebench.refused("researcher", "editor", "--study", "main-pilot", "--role", "owner")
    assert "Make an invitation link" not in owner.get("/studies/main-pilot/team/").text


def test_copies_stay_with_a_draft_that_is_replaced(editor, tmp_path):
    main, _ = lifecycle.create_from_file(write_study(tmp_path, slug="main"), replace=True)
    members.set_role(main, editor.user, None, by=None)
    assert listed(editor) == set()


def test_claiming_a_study_claims_its_copies(sign_in):
    first, second = sign_in("first"), sign_in("second")
    first.post("/api/v1/studies/museum/rehearsals/", {"on_copy": True}, JSON)
    second.post("/studies/museum/team/claim/")
    assert (listed(first), listed(second)) == (set(), {"museum", "museum-rehearsal"})


def test_a_viewer_cannot_clone_a_study(owner, sign_in):
    viewer = sign_in("viewer", Role.VIEWER)
    assert viewer.post("/api/v1/new-study/", {"clone": "museum", "title": "Mine"}, JSON).status_code == 403
    assert viewer.post("/new-study/", {"form": "clone", "clone-original": "museum"}).status_code == 400
    assert Study.objects.count() == 1
    assert "Make a copy" not in viewer.get("/studies/museum/setup/launch/").text


def test_a_viewer_is_not_shown_the_address_that_finishers_are_sent_to(make_study, owner, sign_in):
    study = make_study(slug="panel", recruiter={"type": "link", "redirect": "https://panel.example.org/?cc=PAYME"})
    viewer = sign_in("viewer")
    study.members.create(user=owner.user, role=Role.OWNER)
    study.members.create(user=viewer.user, role=Role.VIEWER)
    for path in ("/studies/panel/setup/recruit/", "/api/v1/studies/panel/settings/"):
        assert ["PAYME" in client.get(path).text for client in (owner, viewer)] == [True, False]
        assert viewer.get(path).status_code == 200


def test_a_simulation_is_for_its_owner_or_its_studys_team(study, owner, sign_in):
    editor, outsider = sign_in("editor", Role.EDITOR), sign_in("outsider")

    def seen_by(pk):
        paths = (f"/api/v1/simulations/{pk}/", f"/planner/simulations/{pk}/")
        (statuses,) = {tuple(who.get(path).status_code for who in (editor, owner, outsider)) for path in paths}
        return statuses

    own = editor.post("/api/v1/simulations/", SMALL, JSON).json()["id"]
    assert seen_by(own) == (200, 404, 404)
    assert outsider.post(f"/planner/simulations/{own}/cancel/").status_code == 404
    assert f"/simulations/{own}/" not in outsider.get("/planner/").text
    editor.post("/planner/simulations/?study=museum", {"rates": "0.3, 0.7", "queries": 10, "simulations": 100})
    shared = Simulation.objects.exclude(pk=own).get().pk
    assert seen_by(shared) == (200, 200, 404)
    members.set_role(study, editor.user, None, by=None)
    assert seen_by(shared) == (404, 200, 404)


def test_a_stored_simulation_with_no_owner_is_hidden_from_guests(owner, casebench):
    path, guest = f"/api/v1/simulations/{Simulation.objects.create(options={}).pk}/", Client()
    casebench("researcher", "guest", "--guest")
    guest.force_login(User.objects.get(username="guest"))
    assert (owner.get(path).status_code, guest.get(path).status_code) == (200, 404)
