from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0026_edited_queries"),
    ]

    operations = [
        migrations.RemoveConstraint(model_name="judgment", name="judgment_status_known"),
        migrations.AddConstraint(
            model_name="judgment",
            constraint=models.CheckConstraint(
                condition=models.Q(status="usable") | models.Q(status="excluded") | models.Q(status="surplus"),
                name="judgment_status_known",
            ),
        ),
    ]
