from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analysis", "0009_looks"), ("annotation", "0010_designs")]

    operations = [
        migrations.CreateModel(
            name="Registration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField()),
                ("document", models.TextField(help_text="The very text that was hashed.")),
                ("sha256", models.CharField(max_length=64, unique=True)),
            ],
            options={"ordering": ["pk"]},
        ),
    ]
