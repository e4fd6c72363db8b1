from django.urls import path

from analysis.views import judges, judges_allowances, judges_endpoints, judges_prompts, judges_replies

app_name = "judges"
urlpatterns = [
    path("studies/<slug:slug>/judges/", judges.overview, name="study"),
    path("studies/<slug:slug>/judges/estimate/", judges.estimate, name="estimate"),
    path("studies/<slug:slug>/judges/start/", judges.start, name="start"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/", judges.show, name="run"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/cancel/", judges.cancel, name="cancel"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/resume/", judges.resume, name="resume"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/reread/", judges.reread, name="reread"),
    path("studies/<slug:slug>/judges/predictions/<int:pk>/", judges_replies.prediction, name="prediction"),
    path("studies/<slug:slug>/judges/requests/<int:pk>/", judges_replies.sample, name="sample"),
    path("studies/<slug:slug>/judges/prompts/", judges_prompts.editor, name="prompts"),
    path("spending/", judges_allowances.page, name="allowances"),
    path("endpoints/", judges_endpoints.page, name="endpoints"),
    path("endpoints/<slug:name>/remove/", judges_endpoints.remove, name="remove_endpoint"),
]
