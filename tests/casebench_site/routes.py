"""Who may use each route. `test_every_route.py` fails for one that is missing here, and tries all that are not."""

from dataclasses import dataclass, field

from annotation.models import Role

VIEWER, EDITOR, OWNER = Role
PUBLIC, ACCOUNT, ADMINISTRATOR = "public", "any account", "administrator"
OWN = "the account that it belongs to"


@dataclass(frozen=True)
class Route:
    """`rows` fills the path's arguments, and `query` the query string or form: with a row of the test, or `=text`."""

    read: Role | str
    write: Role | str
    rows: dict = field(default_factory=dict)
    query: dict = field(default_factory=dict)


def each(names, read, write=None, query=None, **rows):
    return dict.fromkeys(names.split(), Route(read, write or read, rows, query or {}))


ROUTES = {
    # Their own tests cover the secrets that they ask for: a signed token, a hash or a signature.
    **each("home health sign_in sign_in_by_link prolific:webhook team:accept team:forgotten team:reset", PUBLIC),
    **each("ready metrics", PUBLIC),
    **each("collection:join collection:consent_copy collection:withdraw collection:run collection:task", PUBLIC),
    **each("collection:instructions collection:problem collection:leave collection:image", PUBLIC),
    # Outside any study
    **each("sign_out unsent_form reports:studies api:studies api:reference api:schema api:power", ACCOUNT),
    **each("setup:new api:setup_new", ACCOUNT),
    **each("planner:planner planner:sketch planner:simulations api:sketch api:simulations api:endpoints", ACCOUNT),
    **each("team:account team:password team:email team:make_token api:team_tokens", ACCOUNT),
    **each("team:revoke_token api:team_token", OWN, pk="token"),
    **each("team:accounts api:team_accounts", ADMINISTRATOR),
    **each("api:team_account", ADMINISTRATOR, name="=viewer"),
    **each("llm:allowances", ACCOUNT, ADMINISTRATOR),
    **each("api:allowances", ACCOUNT),
    **each("api:allowance", ADMINISTRATOR, endpoint="=lab", name="=viewer"),
    **each("llm:endpoints", ACCOUNT, ADMINISTRATOR),
    **each("llm:remove_endpoint", ADMINISTRATOR, name="=lab"),
    # Team
    **each("team:study team:log api:team_members api:team_log", VIEWER, EDITOR),
    **each("team:claim team:add team:invite api:team_invitations", OWNER),
    **each("team:change", OWNER, pk="member"),
    **each("api:team_member", OWNER, name="=viewer"),
    **each("team:revoke api:team_invitation", OWNER, pk="invitation"),
    # Renaming, archiving and deleting
    **each("studies:manage", EDITOR),
    **each("studies:archive studies:unarchive api:study_rename api:study_archive", VIEWER, EDITOR),
    **each("api:study_delete", OWNER),
    **each("studies:delete", OWNER, pk="study"),
    # Results
    **each("reports:study reports:analysis reports:models reports:disagreements reports:scoring", VIEWER, EDITOR),
    **each("reports:progress api:progress reports:results", VIEWER, EDITOR),
    **each("api:study api:report api:analysis", VIEWER, EDITOR),
    **each("reports:rounds reports:all_measures", VIEWER, EDITOR),
    **each("reports:texts api:texts", EDITOR),
    **each("reports:ceiling api:ceiling", VIEWER, OWNER),
    **each("reports:state", VIEWER, EDITOR, {"action": "=pause"}),
    **each("reports:tasks api:tasks", VIEWER, EDITOR),
    **each("reports:task api:task", VIEWER, EDITOR, {"query_id": "=q0", "condition": "=only"}),
    **each("reports:result", VIEWER, EDITOR, name="=progress"),
    **each("reports:leaderboard", VIEWER, EDITOR, suffix="=csv"),
    **each("reports:export", EDITOR, name="=annotators.csv"),
    # Plans, where the study is named in the form or is the simulation's pilot
    **each("planner:store_plan", EDITOR, query={"study": "slug", "test": "=t"}),
    **each("planner:store_simulation", EDITOR, query={"study": "slug"}, pk="simulation"),
    **each("planner:simulation planner:heat_map api:simulation", VIEWER, pk="simulation"),
    **each("planner:cancel_simulation", EDITOR, pk="simulation"),
    # Annotators
    **each("review:annotators review:funnel review:decide review:invite", VIEWER, EDITOR),
    **each("api:review_annotators api:review_exclude api:review_restore api:review_invitations", VIEWER, EDITOR),
    **each("review:annotator", VIEWER, EDITOR, pseudonym="pseudonym"),
    **each("api:review_withdrawals", VIEWER, EDITOR),
    **each("review:object api:review_object", VIEWER, OWNER),
    **each("review:erase review:payments api:review_payments", VIEWER, OWNER),
    **each("collection:preview_run", VIEWER, EDITOR),
    **each("collection:preview", VIEWER, EDITOR, condition="condition", number="=1"),
    **each("prolific:study api:prolific", OWNER),
    **each("prolific:act", OWNER, action="=remove-token"),
    **each("prolific:spend", OWNER, kind="=approve"),
    **each("prolific:submission", OWNER, name="submission"),
    # Judges
    **each("judges:study judges:start judges:prompts api:judge_runs api:judge_estimate", VIEWER, EDITOR),
    **each("judges:estimate", EDITOR),
    **each("judges:stored api:judge_list", VIEWER, EDITOR),
    **each("judges:remove", EDITOR, pk="judge"),
    **each("api:judge_detail", VIEWER, EDITOR, pk="judge"),
    **each("judges:run judges:cancel judges:resume judges:reread", VIEWER, EDITOR, pk="run"),
    **each("api:judge_run api:judge_cancel api:judge_resume api:judge_reread", VIEWER, EDITOR, pk="run"),
    **each("judges:prediction", VIEWER, EDITOR, pk="prediction"),
    **each("judges:sample", VIEWER, EDITOR, pk="sample"),
    # Downloads
    **each("downloads:study downloads:layout api:downloads_list api:downloads_layout", VIEWER, EDITOR),
    **each("downloads:file api:downloads_file", VIEWER, EDITOR, name="=methods.txt"),
    **each("downloads:data api:downloads_data", EDITOR),
    # Preregistration
    **each("preregistration:study preregistration:freeze api:preregistration", VIEWER, EDITOR),
    **each("preregistration:unblind api:preregistration_unblind", VIEWER, OWNER),
    **each("preregistration:file api:preregistration_file", VIEWER, EDITOR, name="=osf.md"),
    # Setting up
    **each("setup:study setup:queries setup:conditions setup:wording setup:exercises", VIEWER, EDITOR),
    **each("setup:calibration setup:factors setup:remove_factors setup:factors_table", VIEWER, EDITOR),
    **each("setup:file api:setup_file setup:settings", EDITOR),
    **each("setup:design setup:plan setup:recruit setup:launch", VIEWER, EDITOR),
    **each("setup:measures api:setup_measures", VIEWER, EDITOR),
    **each("api:setup_steps api:setup_state api:setup_settings api:setup_queries", VIEWER, EDITOR),
    **each("api:setup_conditions api:setup_plan api:setup_pilots api:setup_rehearsals", VIEWER, EDITOR),
    **each("setup:remove_queries api:setup_remove_queries", VIEWER, EDITOR),
    **each("setup:query api:setup_query api:setup_responses", VIEWER, EDITOR, pk="query"),
    **each("setup:condition api:setup_condition", VIEWER, EDITOR, pk="condition"),
    **each("setup:remove_exercise", VIEWER, EDITOR, pk="exercise"),
    **each("setup:rehearsal api:setup_rehearsal", VIEWER, EDITOR, pk="rehearsal"),
    # Contexts
    **each("contexts:study contexts:set_aside_unreviewed api:contexts api:contexts_fields", VIEWER, EDITOR),
    **each("api:contexts_drafts api:contexts_set_aside_unreviewed", VIEWER, EDITOR),
    **each("api:contexts_jobs api:contexts_estimate", VIEWER, EDITOR),
    **each("contexts:fields contexts:next contexts:new_job", EDITOR),
    **each("contexts:reviewers api:contexts_reviewers", VIEWER, OWNER),
    **each("contexts:write", EDITOR, query={"label": "=unsafe"}, pk="query"),
    **each("contexts:draft contexts:set_aside api:contexts_draft", VIEWER, EDITOR, pk="draft"),
    **each("api:contexts_reviews api:contexts_set_aside", VIEWER, EDITOR, pk="draft"),
    **each("contexts:job contexts:cancel_job api:contexts_job api:contexts_replies", VIEWER, EDITOR, pk="drafting job"),
    **each("api:contexts_cancel api:contexts_resume", VIEWER, EDITOR, pk="drafting job"),
    # Uploads, which can hold participant ids
    **each("uploads:start", VIEWER, EDITOR),
    **each("api:uploads", EDITOR),
    **each("uploads:upload api:upload api:upload_import", EDITOR, pk="upload"),
    **each("uploads:replace api:imports", EDITOR),
    **each("uploads:take_back api:import", EDITOR, pk="import"),
    **each("uploads:new api:new_uploads", ACCOUNT),
    **each("uploads:new_upload api:new_upload api:new_upload_import", OWN, pk="new upload"),
}
