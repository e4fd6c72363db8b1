"""A study's tabs, by stage. To add one, add a line to `STAGES` and include `site/study_tabs.html` with its key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import template
from django.urls import reverse

from analysis.exchange.conduct import measures_of
from annotation.models import Role, Study
from annotation.team import guards

register = template.Library()


@dataclass(frozen=True)
class Tab:
    """Shown to those with at least `role`, in the studies for which `when` holds."""

    key: str
    label: str
    route: str
    role: Role = Role.VIEWER
    when: Callable[[Study], bool] = lambda study: True
    keeps_measure: bool = False  # its link leads to the measure and option that are open


def _collects(study: Study) -> bool:
    return study.state != Study.State.IMPORTED


def _has_written_contexts(study: Study) -> bool:
    return _collects(study) and not study.procedure.factors


def _is_preregistered(study: Study) -> bool:
    return bool(study.procedure.preregistration or study.imported_conduct.get("preregistration"))


def _asks_for_text(study: Study) -> bool:
    return any(measure.type == "text" for measure in measures_of(study))


def _uses_prolific(study: Study) -> bool:
    return bool(study.procedure.recruiter["type"] == "prolific")


# A stage's own link leads to the first of its tabs that is shown.
STAGES = {
    "Prepare": [
        Tab("setup", "Set-up", "setup:study", when=_collects),
        Tab("contexts", "Contexts", "contexts:study", when=_has_written_contexts),
        Tab("preregistration", "Preregistration", "preregistration:study", when=_is_preregistered),
        Tab("uploads", "Upload", "uploads:start", Role.EDITOR),
    ],
    "Collect": [
        Tab("progress", "Progress", "reports:progress", when=_collects),
        Tab("annotators", "Annotators", "review:annotators"),
        Tab("prolific", "Prolific", "prolific:study", Role.OWNER, when=_uses_prolific),
    ],
    "Results": [
        Tab("results", "Findings", "reports:results", keeps_measure=True),
        Tab("tasks", "Tasks", "reports:tasks"),
        Tab("texts", "Free text", "reports:texts", Role.EDITOR, when=_asks_for_text),
        Tab("models", "Models", "reports:models", keeps_measure=True),
        Tab("judges", "Judges", "judges:study"),
        Tab("downloads", "Downloads", "downloads:study", keeps_measure=True),
    ],
    "Settings": [
        Tab("team", "Team", "team:study"),
        Tab("log", "Log", "team:log"),
        Tab("manage", "Rename, archive or delete", "studies:manage", Role.EDITOR),
    ],
}


@dataclass(frozen=True)
class Link:
    label: str
    path: str
    is_current: bool


@register.simple_tag(takes_context=True)
def study_navigation(context: template.Context, study: Study, current: str) -> dict[str, Any]:
    """Return the links to the `stages`, and to the `tabs` of the stage that holds the tab `current`.

    A page that is no tab, such as the one in place of a blind study's results, counts as one of the results.
    """
    role = guards.role_in(context["request"]) or Role.VIEWER
    here = next((stage for stage, tabs in STAGES.items() if any(tab.key == current for tab in tabs)), "Results")
    focus: str = context.get("focus_query") or ""
    shown = {
        stage: [
            Link(tab.label, reverse(tab.route, args=[study.slug]) + focus * tab.keeps_measure, tab.key == current)
            for tab in tabs
            if tab.key == current or (role >= tab.role and tab.when(study))
        ]
        for stage, tabs in STAGES.items()
    }
    stages = [Link(stage, links[0].path, stage == here) for stage, links in shown.items() if links]
    return {"stages": stages, "tabs": shown[here]}
