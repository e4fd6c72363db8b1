"""The example studies."""

from pathlib import Path
from typing import Any

from analysis.common.errors import InputError
from analysis.reports import storage
from annotation.models import Study
from annotation.simulation.annotator import Crowd
from annotation.simulation.crowd import simulate
from annotation.studies import lifecycle
from casebench_site.demo.judges import add_simulated_judges

_STUDY_FILE = Path(__file__).parent / "demo_study" / "study.yaml"
OPEN_SLUG, SIMULATED_SLUG = "demo", "demo-simulated"


def set_up(url: str) -> None:
    """Harmless to repeat, and finishes what an interrupted attempt began."""
    # Short leases, so that an interrupted simulation does not hold its places for long.
    finished = _example(SIMULATED_SLUG, title="Should the chatbot answer? (simulated)", lease_minutes=0.5)
    if finished.status == Study.State.OPEN and not finished.annotators.filter(simulated=False).exists():
        simulate(finished, url, Crowd(fail_checks=0.05, fail_tutorial=0.05))
    if finished.judgments.filter(simulated=True).exists():
        add_simulated_judges(finished)
    storage.refresh(finished.pk)
    _example(OPEN_SLUG, tasks_per_annotator=5)


def _example(slug: str, **settings: Any) -> Study:
    study = Study.objects.filter(slug=slug).first() or lifecycle.create_from_file(_STUDY_FILE, slug=slug, **settings)[0]
    if not study.credit.startswith("Example study"):
        raise InputError(f"A study of your own has the slug '{slug}'. Run the demo with another CASEBENCH_HOME.")
    return lifecycle.change_state(study, "open") if study.state == Study.State.DRAFT else study
