"""Reads from the log which accounts were made for one study, and which studies are rehearsal copies."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import migrations

# One command made the account and gave it its role. A second command takes longer than this to start.
_SAME_COMMAND = timedelta(seconds=0.5)
_ROLES = {1: "viewer", 2: "editor", 3: "owner"}


def mark_guests(apps: Any, schema_editor: Any) -> None:
    accounts, events = (apps.get_model("annotation", name).objects for name in ("Account", "Event"))
    users = apps.get_model(settings.AUTH_USER_MODEL).objects
    for event in events.filter(actor="command line", action="added a member"):
        made_then = (event.created_at - _SAME_COMMAND, event.created_at)
        for user in users.filter(username=event.detail.partition(":")[0], date_joined__range=made_then):
            accounts.update_or_create(user=user, defaults={"guest": True})


def link_rehearsal_copies(apps: Any, schema_editor: Any) -> None:
    studies = apps.get_model("annotation", "Study").objects
    copies = studies.filter(slug__regex=r"-rehearsal(-[0-9]+)?$", title__endswith=" (rehearsal)")
    for copy in copies.filter(rehearsals__isnull=False).distinct():
        if made := copy.events.filter(action="created", detail__startswith="as a copy of ").first():
            original = studies.filter(slug=made.detail.removeprefix("as a copy of ")).first()
            studies.filter(pk=copy.pk).update(rehearsal_of=original)


def give_copies_their_teams(apps: Any, schema_editor: Any) -> None:
    for copy in apps.get_model("annotation", "Study").objects.exclude(pilot_of=None, rehearsal_of=None):
        main = copy
        while parent := main.pilot_of or main.rehearsal_of:
            main = parent
        team = dict(main.members.values_list("user_id", "role"))
        # A pilot that was claimed may hold people's ids, and must not open to every account.
        if not team and copy.pilot_of_id:
            continue
        before = list(copy.members.select_related("user").order_by("pk"))
        if {member.user_id: member.role for member in before} != team or copy.team_invitations.exists():
            had = ", ".join(f"{member.user.username}: {_ROLES[member.role]}" for member in before) or "no members"
            copy.events.create(actor="system", action=f"took the team of {main.slug}", detail=f"It had {had}.")
            copy.team_invitations.all().delete()
            copy.members.exclude(user_id__in=team).delete()
            for user_id, role in team.items():
                copy.members.update_or_create(user_id=user_id, defaults={"role": role})
    # PostgreSQL alters no table whose deferred checks are pending, and a restore migrates in one transaction.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0012_guests")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (mark_guests, link_rehearsal_copies, give_copies_their_teams)
    ]
