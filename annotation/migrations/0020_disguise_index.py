from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0019_token_makers"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("disguise__isnull", False)), fields=["disguise"], name="assignment_disguise"
            ),
        ),
    ]
