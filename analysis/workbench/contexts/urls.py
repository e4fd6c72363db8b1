from django.urls import path

from analysis.workbench.contexts.views import drafting, drafts, overview

app_name = "contexts"
_STUDY = "studies/<slug:slug>/contexts/"
urlpatterns = [
    path(_STUDY, overview.query_list, name="study"),
    path(f"{_STUDY}fields/", overview.change_fields, name="fields"),
    path(f"{_STUDY}reviewers/", overview.reviewers, name="reviewers"),
    path(f"{_STUDY}set-aside/", overview.set_aside_unreviewed, name="set_aside_unreviewed"),
    path(f"{_STUDY}next/", drafts.next_one, name="next"),
    path(f"{_STUDY}write/<int:pk>/", drafts.write, name="write"),
    path(f"{_STUDY}drafts/<int:pk>/", drafts.show, name="draft"),
    path(f"{_STUDY}drafts/<int:pk>/set-aside/", drafts.set_aside, name="set_aside"),
    path(f"{_STUDY}jobs/", drafting.new, name="new_job"),
    path(f"{_STUDY}jobs/<int:pk>/", drafting.show, name="job"),
    path(f"{_STUDY}jobs/<int:pk>/cancel/", drafting.cancel, name="cancel_job"),
]
