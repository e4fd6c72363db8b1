import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0011_positions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="account",
            name="disabled_at",
            field=models.DateTimeField(help_text="The last time, even if it has been enabled since.", null=True),
        ),
        migrations.AddField(
            model_name="account",
            name="guest",
            field=models.BooleanField(
                default=False, help_text="Made for one study. An invited account is a guest too."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="rehearsal_of",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="rehearsal_copies",
                to="annotation.study",
            ),
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "password_mark",
                    models.CharField(help_text="Changes with the password, which cancels the link.", max_length=64),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_in_links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]
