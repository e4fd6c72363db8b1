"""The routes of a study that work while it is blind. Any other is refused, so a new one cannot leak by oversight."""

from django.urls import ResolverMatch

_BY_NAMESPACE = {
    # The dashboard, like the page of one annotator, asks `blinding.reveal` and leaves out the labels.
    "reports": "study state analysis",
    "review": "annotators annotator funnel decide invite erase payments",
    "collection": "preview preview_run",
    "contexts": "study set_aside_unreviewed fields next new_job reviewers write draft set_aside job cancel_job",
    "judges": "study start prompts estimate run cancel resume prediction sample",
    "preregistration": "study freeze unblind file",
    "prolific": "study act spend submission",
    "setup": """study file queries query conditions condition wording exercises remove_exercise settings plan recruit
        design launch rehearsal""",
    "team": "study log claim add invite change revoke",
    "uploads": "start upload",
    "api": """study analysis preregistration preregistration_unblind preregistration_file
        review_annotators review_exclude review_restore review_invitations review_payments prolific
        contexts contexts_fields contexts_drafts contexts_set_aside_unreviewed contexts_jobs contexts_estimate
        contexts_reviewers contexts_draft contexts_reviews contexts_set_aside contexts_job contexts_replies
        contexts_cancel contexts_resume
        judge_runs judge_estimate judge_run judge_cancel judge_resume
        setup_steps setup_state setup_settings setup_file setup_queries setup_query setup_conditions setup_condition
        setup_plan setup_pilots setup_rehearsals setup_rehearsal
        team_members team_member team_log team_invitations team_invitation
        uploads upload upload_import""",
}
ALLOWED = frozenset(f"{space}:{name}" for space, names in _BY_NAMESPACE.items() for name in names.split())


def works_blind(route: ResolverMatch) -> bool:
    return route.view_name in ALLOWED or (route.view_name, route.kwargs.get("name")) == ("reports:result", "progress")
