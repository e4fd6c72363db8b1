"""The API under /api/v1/."""

from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

from casebench_site import api_reference

_PARTS = (
    "analysis",
    "analysis.setup",
    "analysis.contexts",
    "analysis.uploads",
    "analysis.publishing",
    "analysis.designs.preregistered",
)

app_name = "api"
urlpatterns = [
    path("", api_reference.page, name="reference"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    *(
        path("", include(f"{part}.api"))
        for part in (*_PARTS, "annotation.review", "annotation.recruiters.prolific", "annotation.team")
    ),
]
