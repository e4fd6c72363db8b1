"""Opens a draft from the page that shows its pre-launch check."""

from collections.abc import Mapping
from typing import Any

from analysis.common.errors import InputError
from analysis.workbench.setup import checks
from annotation.models import Study
from annotation.studies import lifecycle
from annotation.studies.checks import Problem
from annotation.web import edits


def hidden_input(found: list[Problem]) -> str:
    """By which the form says which warnings its page showed."""
    return edits.hidden_input(_warnings(found))


def open_as_checked(study: Study, actor: str, data: Mapping[str, Any]) -> None:
    """Refuses if the check has a warning that the form's page did not show."""
    present = _warnings(checks.problems(study))
    shown = edits.shown_in(data) if edits.FIELD in data else present
    if unseen := [message for message in present if message not in shown]:
        raise InputError(f"Read this first, and then open the study: {' '.join(unseen)}")
    lifecycle.change_state(study, "open", actor)


def _warnings(found: list[Problem]) -> dict[str, bool]:
    return {problem.message: True for problem in found if not problem.blocking}
