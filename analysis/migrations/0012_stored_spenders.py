"""A job that is under way during the upgrade goes on only if whoever started it may spend."""

from typing import Any

from django.conf import settings
from django.db import migrations


def name_spenders(apps: Any, schema_editor: Any) -> None:
    users = apps.get_model(settings.AUTH_USER_MODEL).objects
    for model in ("Run", "DraftingJob"):
        unended = apps.get_model("analysis", model).objects.filter(state__in=["waiting", "running", "cancelling"])
        for user in users.filter(username__in=unended.values("started_by")):
            unended.filter(started_by=user.username).update(spender=user)
    # PostgreSQL alters no table whose deferred checks are pending, and a restore migrates in one transaction.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("analysis", "0011_allowances")]

    operations = [migrations.RunPython(name_spenders, migrations.RunPython.noop)]
