from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def keep_files(apps: Any, editor: Any) -> None:
    editor.execute(
        "INSERT INTO analysis_uploadpiece (upload_id, content) SELECT upload_id, content FROM analysis_uploadcontent"
    )


class Migration(migrations.Migration):
    dependencies = [("analysis", "0017_second_tries")]

    operations = [
        migrations.CreateModel(
            name="UploadPiece",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pieces", to="analysis.upload"
                    ),
                ),
            ],
            options={"ordering": ["pk"]},
        ),
        migrations.RunPython(keep_files, migrations.RunPython.noop),
        migrations.DeleteModel(name="UploadContent"),
        migrations.RenameModel("UploadPiece", "UploadContent"),
    ]
