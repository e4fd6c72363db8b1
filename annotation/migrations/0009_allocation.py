from random import Random
from typing import Any

from django.db import migrations, models


def draw_lots(apps: Any, editor: Any) -> None:
    database = editor.connection
    for study in apps.get_model("annotation", "Study").objects.using(database.alias).exclude(opened_at=None):
        random, tasks = Random(f"{study.seed}:lots"), study.tallies.order_by("pk").values_list("pk", flat=True)
        lots = [(random.randrange(2**31), pk) for pk in tasks]
        with database.cursor() as cursor:
            cursor.executemany("UPDATE annotation_tally SET lot = %s WHERE task_id = %s", lots)


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0008_setup"),
    ]

    operations = [
        migrations.AddField(
            model_name="tally",
            name="lot",
            field=models.PositiveIntegerField(
                default=0, help_text="Random; of equally full tasks, the lowest goes out first."
            ),
        ),
        migrations.AddIndex(
            model_name="annotator",
            index=models.Index(condition=models.Q(("admitted", True)), fields=["study"], name="annotator_admitted"),
        ),
        migrations.AddIndex(
            model_name="recruiterid",
            index=models.Index(fields=["study", "session"], name="recruiter_session"),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(
                models.F("condition"),
                models.F("usable") + models.F("held"),
                models.F("lot"),
                models.F("task"),
                condition=models.Q(("wanted__gt", models.F("usable") + models.F("held"))),
                name="tally_next_out",
            ),
        ),
        migrations.RunPython(draw_lots, migrations.RunPython.noop),
    ]
