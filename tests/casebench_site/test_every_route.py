"""Tries every route as every kind of visitor, against the table in `routes.py`."""

import pytest
from django.contrib.auth.models import User

from annotation.models import Role
from tests.casebench_site.routes import ACCOUNT, ADMINISTRATOR, OWN, PUBLIC, ROUTES
from tests.casebench_site.site import (
    MEMBERS,
    NOT_FOR_VIEWERS,
    OUTSIDERS,
    PARTICIPANT,
    SLUG,
    TITLE,
    VIEWS,
    Site,
    every_view,
)


def test_every_route_is_classified():
    assert sorted(name for name, _ in every_view()) == sorted(ROUTES), "List each route in routes.py, by its own name."


def test_only_the_public_routes_skip_the_sign_in():
    skipping = {name for name, entry in VIEWS.items() if not getattr(entry.callback, "login_required", True)}
    in_the_api = {name for name, entry in VIEWS.items() if hasattr(entry.callback, "cls")}
    assert skipping - in_the_api == {name for name, route in ROUTES.items() if route.read == PUBLIC}


def methods_of(name):
    own = getattr(getattr(VIEWS[name].callback, "cls", None), "http_method_names", ())
    return sorted({"GET", "POST"} | {method.upper() for method in own} & {"PUT", "PATCH", "DELETE"})


def refusal_due(who, needed):
    """The status that this account must get, or None if it is let in."""
    if needed in (ACCOUNT, ADMINISTRATOR):
        return None if needed == ACCOUNT else 403
    if needed == OWN:
        return None if who == "owner" else 404
    if who in OUTSIDERS:
        return 404
    return 403 if MEMBERS[who] < needed else None


def faults(site, name, method):
    route = ROUTES[name]
    for who in ("nobody", "annotator"):
        response, _, wrote = site.ask(who, method, name)
        is_sent_away = response.status_code == 403 or response.get("Location", "").startswith("/sign-in/?")
        if wrote or not is_sent_away:
            yield f"{who} got {response.status_code}"

    for who in (*OUTSIDERS, *MEMBERS):
        response, text, wrote = site.ask(who, method, name)
        status, due = response.status_code, refusal_due(who, route.read if method == "GET" else route.write)
        if due and (wrote or status not in (due, 405)):
            yield f"{who} got {status} in place of {due}, and {'something' if wrote else 'nothing'} was written"
        # A 404 here would mean that the outsiders' 404s prove nothing.
        if not due and status in (403, 404):
            yield f"{who} was refused with {status}"
        if status >= 500:
            yield f"{who} met a server error"
        if who in OUTSIDERS and (TITLE in text or SLUG in text):
            yield f"{who} was shown the study's name"
        if who != "owner" and PARTICIPANT in text:
            yield f"{who} was shown a participant id"
        if who not in ("editor", "owner") and any(secret in text for secret in NOT_FOR_VIEWERS):
            yield f"{who} was shown a completion code or an annotator's comment"
        if "script-src 'self';" not in response["Content-Security-Policy"]:
            yield "it has no content security policy"

    has_a_row = any(not row.startswith("=") for row in route.rows.values())
    if has_a_row and "slug" in VIEWS[name].pattern.converters:
        response, _, wrote = site.ask("neighbour", method, name, slug="next-door")
        # A form may send them back with a message.
        if wrote or response.status_code not in ((404, 405) if method == "GET" else (302, 404, 405)):
            yield f"its row, through another owner's own study, gave {response.status_code}"


@pytest.fixture
def site(make_study, casebench):
    return Site(make_study, casebench)


@pytest.mark.system
def test_every_closed_route_lets_in_exactly_those_whom_the_table_names(site):
    closed = [name for name, route in ROUTES.items() if route.read != PUBLIC and name in VIEWS]
    found = [
        f"{method} {name}: {fault}"
        for name in closed
        for method in methods_of(name)
        for fault in faults(site, name, method)
    ]
    assert not found, "\n".join(found)


def test_an_editor_is_shown_what_a_viewer_is_not(site):
    """The control: the site does hold the codes and comments that the test above looks for."""
    shown = "".join(site.ask("editor", "GET", name)[1] for name in ("setup:recruit", "review:annotator"))
    assert all(secret in shown for secret in NOT_FOR_VIEWERS)


def test_a_study_named_in_a_form_is_guarded_too(make_study, client):
    make_study(slug=SLUG, title=TITLE).members.create(user=User.objects.create_user("owner"), role=Role.OWNER)
    client.force_login(User.objects.create_user("outsider"))
    for slug in (SLUG, "no-such-study"):
        answers = [
            client.get("/planner/", {"study": slug}),
            client.post("/planner/simulations/", {"pilot_study": slug}),
            client.post("/api/v1/simulations/", {"pilot_study": slug}),
            client.post("/api/v1/new-study/", {"clone": slug, "title": "Mine"}),
        ]
        assert [answer.status_code for answer in answers] == [404, 400, 400, 404]
        assert not any(TITLE in answer.text or (slug != SLUG and SLUG in answer.text) for answer in answers)
