from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0010_designs"),
    ]

    operations = [
        migrations.AddField(
            model_name="judgment",
            name="imported_position",
            field=models.PositiveIntegerField(help_text="Where collected, its assignment has it.", null=True),
        ),
    ]
