import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import annotation.models.fields


def store_approvals(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A context that a file had settled held its approved text only as its revision, which any recount would lose."""
    reviews = apps.get_model("analysis", "Review")
    settled = apps.get_model("analysis", "Draft").objects.filter(author="a file", state="settled")
    approval = {"reviewer_name": "a file", "decision": "approve", "stands": True}
    reviews.objects.bulk_create(
        (
            reviews(draft=draft, texts=draft.revision, created_at=draft.created_at, **approval)
            for draft in settled.exclude(reviews__stands=True)
        ),
        batch_size=500,
    )
    # PostgreSQL alters no table with checks pending, and a restore runs later migrations in the same transaction.
    schema_editor.connection.check_constraints(table_names=[reviews._meta.db_table])


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0012_stored_spenders"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="task_values",
            field=annotation.models.fields.OrderedJSONField(
                default=dict, help_text="By condition: what a file gave its task beside the context."
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="reviewer",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(store_approvals, migrations.RunPython.noop),
    ]
