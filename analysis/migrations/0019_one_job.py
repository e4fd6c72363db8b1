import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0018_upload_pieces"),
        ("annotation", "0022_one_job"),
    ]

    operations = [
        migrations.RenameField(model_name="reportjob", old_name="error", new_name="message"),
        migrations.RenameField(model_name="simulation", old_name="error", new_name="message"),
        migrations.AddField(
            model_name="draftingjob",
            name="answered",
            field=models.PositiveIntegerField(default=0, help_text="With those that earlier runs had stored."),
        ),
        migrations.AddField(
            model_name="draftingjob",
            name="claimed_at",
            field=models.DateTimeField(help_text="None while no worker has it.", null=True),
        ),
        migrations.AddField(
            model_name="draftingjob",
            name="foreground",
            field=models.BooleanField(default=False, help_text="A command carries it out, and no worker may."),
        ),
        migrations.AddField(
            model_name="reportjob",
            name="attempts",
            field=models.PositiveIntegerField(default=0, help_text="How often it was claimed. It tells claims apart."),
        ),
        migrations.AddField(
            model_name="reportjob",
            name="created_at",
            field=models.DateTimeField(auto_now_add=True, default=django.utils.timezone.now),
            preserve_default=False,
        ),
        migrations.AlterField(
            model_name="reportjob",
            name="message",
            field=models.TextField(blank=True, help_text="Why it is held up, or why it stopped."),
        ),
        migrations.AddField(
            model_name="reportjob",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                db_index=True,
                default="waiting",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="claimed_at",
            field=models.DateTimeField(help_text="None while no worker has it.", null=True),
        ),
        migrations.AddField(
            model_name="simulation",
            name="claimed_at",
            field=models.DateTimeField(help_text="None while no worker has it.", null=True),
        ),
        migrations.AddField(
            model_name="simulation",
            name="crashes",
            field=models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it."),
        ),
        migrations.AlterField(
            model_name="simulation",
            name="message",
            field=models.TextField(blank=True, help_text="Why it is held up, or why it stopped."),
        ),
        migrations.AddField(
            model_name="upload",
            name="crashes",
            field=models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it."),
        ),
        migrations.AddField(
            model_name="upload",
            name="message",
            field=models.TextField(blank=True, help_text="Why it is held up, or why it stopped."),
        ),
        migrations.AlterField(
            model_name="draftingjob",
            name="attempts",
            field=models.PositiveIntegerField(default=0, help_text="How often it was claimed. It tells claims apart."),
        ),
        migrations.AlterField(
            model_name="draftingjob",
            name="crashes",
            field=models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it."),
        ),
        migrations.AlterField(
            model_name="draftingjob",
            name="endpoint",
            field=models.CharField(blank=True, help_text="Empty where only an address was given.", max_length=50),
        ),
        migrations.AlterField(
            model_name="draftingjob",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported, or it was queued again.", null=True),
        ),
        migrations.AlterField(
            model_name="draftingjob",
            name="message",
            field=models.TextField(blank=True, help_text="Why it is held up, or why it stopped."),
        ),
        migrations.AlterField(
            model_name="draftingjob",
            name="settings_ignored",
            field=annotation.models.fields.OrderedJSONField(
                default=list, help_text="Those that the model answered without."
            ),
        ),
        migrations.AlterField(
            model_name="reportjob",
            name="claimed_at",
            field=models.DateTimeField(help_text="None while no worker has it.", null=True),
        ),
        migrations.AlterField(
            model_name="reportjob",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported, or it was queued again.", null=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="attempts",
            field=models.PositiveIntegerField(default=0, help_text="How often it was claimed. It tells claims apart."),
        ),
        migrations.AlterField(
            model_name="run",
            name="crashes",
            field=models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it."),
        ),
        migrations.AlterField(
            model_name="run",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported, or it was queued again.", null=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="annotation.study"
            ),
        ),
        migrations.AlterField(
            model_name="simulation",
            name="attempts",
            field=models.PositiveIntegerField(default=0, help_text="How often it was claimed. It tells claims apart."),
        ),
        migrations.AlterField(
            model_name="simulation",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported, or it was queued again.", null=True),
        ),
        migrations.AlterField(
            model_name="upload",
            name="attempts",
            field=models.PositiveIntegerField(default=0, help_text="How often it was claimed. It tells claims apart."),
        ),
        migrations.AlterField(
            model_name="upload",
            name="claimed_at",
            field=models.DateTimeField(help_text="None while no worker has it.", null=True),
        ),
        migrations.AlterField(
            model_name="upload",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported, or it was queued again.", null=True),
        ),
    ]
