from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0021_screen_images"),
    ]

    operations = [
        migrations.RenameField(model_name="rehearsal", old_name="error", new_name="message"),
        migrations.AddField(
            model_name="rehearsal",
            name="claimed_at",
            field=models.DateTimeField(help_text="None while no worker has it.", null=True),
        ),
        migrations.AddField(
            model_name="rehearsal",
            name="crashes",
            field=models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it."),
        ),
        migrations.AlterField(
            model_name="rehearsal",
            name="message",
            field=models.TextField(blank=True, help_text="Why it is held up, or why it stopped."),
        ),
        migrations.AlterField(
            model_name="rehearsal",
            name="attempts",
            field=models.PositiveIntegerField(default=0, help_text="How often it was claimed. It tells claims apart."),
        ),
        migrations.AlterField(
            model_name="rehearsal",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported, or it was queued again.", null=True),
        ),
    ]
