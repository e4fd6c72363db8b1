from typing import Any

from django.db import migrations


def allow_second_tries(apps: Any, schema_editor: Any) -> None:
    """A run that left the longest reply at its default gets more room after a cut-off reply, as new runs do."""
    runs = apps.get_model("analysis", "Run").objects.filter(prompt__reply_format="plain").exclude(kind="local")
    for method, default in (("binary", 256), ("score", 64), ("probability", 8)):
        runs.filter(method=method, max_tokens=default).update(retry_tokens=8192)
    # PostgreSQL alters no table whose deferred checks are pending, and a restore migrates in one transaction.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("analysis", "0016_questions_and_reasoning")]
    operations = [migrations.RunPython(allow_second_tries, migrations.RunPython.noop)]
