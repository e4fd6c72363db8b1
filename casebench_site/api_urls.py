"""The API under /api/v1/."""

from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

from casebench_site import api_reference

_MODULES = (
    "analysis.reports.api",
    "analysis.workbench.planner.api",
    "analysis.judges.api",
    "analysis.judges.removal_api",
    "analysis.llm.api",
    "analysis.workbench.setup.api",
    "analysis.workbench.contexts.api",
    "analysis.workbench.uploads.api",
    "analysis.reports.downloads.api",
    "analysis.preregistration.api",
    "annotation.review.api",
    "annotation.recruiters.prolific.api",
    "annotation.team.api",
)

app_name = "api"
urlpatterns = [
    path("", api_reference.page, name="reference"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    *(path("", include(module)) for module in _MODULES),
]
