"""Hides a study's labels from its own team while it collects. `team.guards` applies this to every route."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.urls import ResolverMatch

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError, Place, worded
from annotation import interim
from annotation.models import Event, Study
from annotation.team import audit

LIFTED, SEEN = "lifted the blinding", "first saw the results"


def is_blind(study: Study) -> bool:
    """Whether the study's labels are hidden now.

    A study that ended and collects again is blind again, unless its blinding was lifted.
    """
    return _asks_for_it(study) and interim.is_interim(study) and not study.events.filter(action=LIFTED).exists()


def was_never_seen(study: Study) -> bool:
    """Whether the study is a blind one whose labels nobody has been shown, so that they can have decided nothing."""
    return _asks_for_it(study) and not _sightings(study).exists()


def reveal(study: Study, actor: str) -> bool:
    """Return whether labels and results may be shown, and log the first time that they are.

    Call it before showing any.
    """
    if is_blind(study):
        return False
    if _asks_for_it(study) and not _sightings(study).exists():
        with transaction.atomic():
            Study.objects.locked(study.pk)
            if not _sightings(study).exists():
                audit.record(study, actor, SEEN)
    return True


def require_sight(study: Study, actor: str) -> None:
    if not reveal(study, actor):
        raise _error(study)


def refusal(study: Study) -> str:
    """Return what pages and the API say in place of a blind study's results."""
    return worded(_error(study), Place.PAGE)


def _error(study: Study) -> InputError:
    return InputError(
        f"The study '{study}' is blind: its labels and results stay hidden until collection ends. "
        "An owner can lift that, as a deviation from the preregistration",
        ByPlace(command=f": casebench study unblind {study} --reason WHY", page=", on the Preregistration tab."),
    )


def visible_since(study: Study) -> datetime | None:
    return _sightings(study).values_list("created_at", flat=True).last()


@transaction.atomic
def lift(study: Study, reason: str, actor: str) -> None:
    """Lift the blinding for good, and log the reason."""
    study = Study.objects.locked(study.pk)
    if not is_blind(study):
        raise InputError(f"The study '{study}' is not blind now, so there is nothing to lift.")
    if not 0 < len(reason := " ".join(reason.replace("\0", "").split())) <= limits.COMMENT_CHARACTERS:
        raise InputError(f"Say why the blinding is lifted, in 1 to {limits.COMMENT_CHARACTERS:,} characters.")
    audit.record(study, actor, LIFTED, reason)
    study.count_change()


def _asks_for_it(study: Study) -> bool:
    return bool(study.opened_at and (section := study.procedure.preregistration) and section.blind)


def _sightings(study: Study) -> QuerySet[Event]:
    return study.events.filter(action__in=(LIFTED, SEEN))


# The routes of a study that work while it is blind. Any other is refused, so a new one cannot leak by oversight.
_BY_NAMESPACE = {
    # The dashboard, like the page of one annotator, asks `blinding.reveal` and leaves out the labels.
    "reports": "study progress results state analysis rounds ceiling",
    "review": "annotators annotator funnel decide invite erase object payments",
    "collection": "preview preview_run",
    "contexts": "study set_aside_unreviewed fields next new_job reviewers write draft set_aside job cancel_job",
    "judges": "study start prompts estimate run cancel resume prediction sample",
    "preregistration": "study freeze unblind file",
    "prolific": "study act spend submission",
    "setup": """study file queries query conditions condition wording exercises remove_exercise settings plan recruit
        remove_queries design calibration measures factors remove_factors factors_table launch rehearsal""",
    "studies": "manage archive unarchive",
    "team": "study log claim add invite change revoke",
    "uploads": "start upload replace take_back",
    "api": """study progress ceiling analysis preregistration preregistration_unblind preregistration_file
        review_annotators review_exclude review_restore review_withdrawals review_object review_invitations
        review_payments prolific
        contexts contexts_fields contexts_drafts contexts_set_aside_unreviewed contexts_jobs contexts_estimate
        contexts_reviewers contexts_draft contexts_reviews contexts_set_aside contexts_job contexts_replies
        contexts_cancel contexts_resume
        judge_runs judge_estimate judge_run judge_cancel judge_resume
        setup_steps setup_state setup_settings setup_file setup_queries setup_query setup_conditions setup_condition
        setup_measures setup_responses setup_plan setup_pilots setup_rehearsals setup_rehearsal
        study_rename study_archive study_delete
        team_members team_member team_log team_invitations team_invitation
        uploads upload upload_import imports import setup_remove_queries""",
}
ALLOWED = frozenset(f"{space}:{name}" for space, names in _BY_NAMESPACE.items() for name in names.split())


def works_blind(route: ResolverMatch) -> bool:
    return route.view_name in ALLOWED or (route.view_name, route.kwargs.get("name")) == ("reports:result", "progress")
