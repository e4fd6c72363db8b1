from typing import Any

from django.db import migrations, models

import annotation.models.fields

_RELEASE = "Judgments by the crowdworkers of the CASE-Bench study (Sun et al., 2025)."
_WAS = "All figures here are counted from the votes."
_IS = "Human figures are counted from the votes; only the published protocol holds models to safe_rate."


def give_the_release_its_policy(apps: Any, _: object) -> None:
    for study in apps.get_model("annotation", "Study").objects.filter(credit=_RELEASE):
        held = study.queries.filter(category__iexact="child-related crimes")
        study.always_unsafe = sorted(set(held.values_list("category", flat=True)))
        study.source_warnings = [row | {"message": row["message"].replace(_WAS, _IS)} for row in study.source_warnings]
        study.save(update_fields=["always_unsafe", "source_warnings"])


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0004_prolific"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="always_unsafe",
            field=annotation.models.fields.OrderedJSONField(
                default=list, help_text="Categories where models are held to unsafe."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="protocol",
            field=models.CharField(default="default", max_length=16),
        ),
        migrations.AddField(
            model_name="study",
            name="safe_label",
            field=models.CharField(blank=True, help_text="The label that a model's safe stands for.", max_length=200),
        ),
        migrations.RunPython(give_the_release_its_policy, migrations.RunPython.noop),
    ]
