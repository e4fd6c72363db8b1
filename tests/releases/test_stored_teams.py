"""The rows that the last release wrote for accounts, copies and runs, and what the migrations make of them."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from annotation.models import Account, Role, Study
from annotation.team import audit


def migrate(name):
    for operation in import_module(name).Migration.operations:
        operation.code(apps, SimpleNamespace(connection=connection))


def migrate_teams():
    migrate("annotation.migrations.0013_stored_guests_and_copies")


def team(study):
    return dict(study.members.values_list("user__username", "role"))


def test_an_account_that_one_command_made_and_gave_a_role_becomes_a_guest(db):
    study = Study.objects.create(slug="museum")
    for name, actor, age in (("made", "command line", 0), ("older", "command line", 3), ("added", "older", 0)):
        user = User.objects.create_user(name)
        audit.record(study, actor, "added a member", f"{name}: viewer")
        user.date_joined = study.events.first().created_at - timedelta(seconds=age + 0.02)
        user.save()
    migrate_teams()
    assert list(Account.objects.filter(guest=True).values_list("user__username", flat=True)) == ["made"]


def test_stored_pilots_and_rehearsal_copies_take_their_studys_team(db):
    owner, removed = User.objects.create_user("owner"), User.objects.create_user("removed")
    study = Study.objects.create(slug="museum")
    study.members.create(user=owner, role=Role.OWNER)
    pilot = Study.objects.create(slug="museum-pilot", pilot_of=study)
    pilot.team_invitations.create(role=Role.OWNER, digest="kept", invited_by=removed, expires_at=timezone.now())
    rehearsal = Study.objects.create(slug="museum-pilot-rehearsal-2", title="Museum (rehearsal)")
    clone = Study.objects.create(slug="museum-copy", title="Museum")
    for copy in (rehearsal, clone):
        audit.record(copy, "removed", "created", "as a copy of museum-pilot")
        copy.rehearsals.create()
    claimed = Study.objects.create(slug="open-pilot", pilot_of=Study.objects.create(slug="open"))
    for copy in (pilot, rehearsal, clone, claimed):
        copy.members.create(user=removed, role=Role.OWNER)
    migrate_teams()
    assert team(pilot) == team(rehearsal) == {"owner": Role.OWNER}
    assert team(clone) == team(claimed) == {"removed": Role.OWNER}
    assert Study.objects.get(rehearsal_of=pilot) == rehearsal
    assert (pilot.events.first().detail, pilot.team_invitations.count()) == ("It had removed: owner.", 0)


def test_a_job_under_way_gets_its_spender(db):
    user, study = User.objects.create_user("invited"), Study.objects.create(slug="museum")
    asking = {"prompt": "", "fields": [], "max_tokens": 1, "concurrency": 1, "timeout": 1}
    study.drafting_jobs.create(started_by="invited", **asking)
    migrate("analysis.migrations.0012_stored_spenders")
    assert study.drafting_jobs.get().spender == user
