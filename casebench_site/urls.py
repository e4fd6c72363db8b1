from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from casebench_site import bad_requests, views
from casebench_site.monitoring import views as monitoring

handler400 = bad_requests.refuse
handler403 = views.forbidden
urlpatterns = [
    # First, since routes are tried in order and nearly every request is an annotator's.
    path("", include("annotation.collection.urls")),
    path("", views.home, name="home"),
    path("healthz", views.health, name="health"),
    path("readyz", monitoring.ready, name="ready"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("sign-in/", LoginView.as_view(template_name="site/sign_in.html"), name="sign_in"),
    path("sign-in/<str:token>/", views.sign_in_by_link, name="sign_in_by_link"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("api/v1/", include("casebench_site.api_urls")),
    path("", include("annotation.recruiters.prolific.urls")),
    path("", include("annotation.review.urls")),
    path("", include("annotation.team.urls")),
    path("", include("analysis.workbench.setup.urls")),
    path("", include("analysis.workbench.contexts.urls")),
    path("", include("analysis.workbench.uploads.urls")),
    path("", include("analysis.reports.downloads.urls")),
    path("", include("analysis.preregistration.urls")),
    path("", include("analysis.reports.urls")),
    path("", include("analysis.judges.urls")),
    path("", include("analysis.llm.urls")),
    path("", include("analysis.workbench.planner.urls")),
]
