from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from annotation.views import prolific_webhook
from casebench_site import bad_requests, views
from casebench_site.monitoring import views as monitoring

handler400 = bad_requests.refuse
handler403 = views.forbidden
urlpatterns = [
    # First, since routes are tried in order and nearly every request is an annotator's.
    path("", include("annotation.urls")),
    path("", views.home, name="home"),
    path("healthz", views.health, name="health"),
    path("readyz", monitoring.ready, name="ready"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("sign-in/", LoginView.as_view(template_name="site/sign_in.html"), name="sign_in"),
    path("sign-in/<str:token>/", views.sign_in_by_link, name="sign_in_by_link"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("api/v1/", include("casebench_site.api_urls")),
    path("prolific/webhook/", prolific_webhook.receive, name="prolific_webhook"),
    path("", include("annotation.prolific_urls")),
    path("", include("annotation.team.urls")),
    path("", include("analysis.setup.urls")),
    path("", include("analysis.contexts.urls")),
    path("", include("analysis.uploads.urls")),
    path("", include("analysis.publishing.urls")),
    path("", include("analysis.designs.preregistered.urls")),
    path("", include("analysis.urls")),
    path("", include("analysis.judge_urls")),
]
