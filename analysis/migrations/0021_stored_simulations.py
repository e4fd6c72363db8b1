"""Names options by their labels in stored simulations. The page used to do that each time that it showed one."""

import re
from typing import Any

from django.db import migrations

# Those that a simulation's warnings and refusals could name.
_LABELS = {
    "allocation": "Allocation",
    "alpha": "Alpha",
    "at-work": "People at work",
    "baseline": "Pilot's baseline",
    "n": "Fixed n",
    "p1": "First rate",
    "p2": "Second rate",
    "positive": "Positive label",
    "queries": "Queries",
    "rates": "Rates",
    "sd-annotator": "Annotator SD",
    "sd-interaction": "Interaction SD",
    "sd-query": "Query SD",
    "simulations": "Simulations",
    "tasks-per-annotator": "Tasks per annotator",
}


def _labelled(message: str) -> str:
    return re.sub(rf"--({'|'.join(_LABELS)})\b", lambda option: f"“{_LABELS[option[1]]}”", message)


def reword(apps: Any, _: object) -> None:
    for simulation in apps.get_model("analysis", "Simulation").objects.iterator():
        simulation.message = _labelled(simulation.message)
        for warning in simulation.result["warnings"] if simulation.result else ():
            warning["message"] = _labelled(warning["message"])
        simulation.save(update_fields=["message", "result"])


class Migration(migrations.Migration):
    dependencies = [("analysis", "0020_stored_claims")]

    operations = [migrations.RunPython(reword, migrations.RunPython.noop)]
