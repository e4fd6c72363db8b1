from django.urls import path

from analysis.judges.views import prompts, removal, replies, runs

app_name = "judges"
urlpatterns = [
    path("studies/<slug:slug>/judges/", runs.overview, name="study"),
    path("studies/<slug:slug>/judges/estimate/", runs.estimate, name="estimate"),
    path("studies/<slug:slug>/judges/start/", runs.start, name="start"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/", runs.show, name="run"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/cancel/", runs.cancel, name="cancel"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/resume/", runs.resume, name="resume"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/reread/", runs.reread, name="reread"),
    path("studies/<slug:slug>/judges/predictions/<int:pk>/", replies.prediction, name="prediction"),
    path("studies/<slug:slug>/judges/requests/<int:pk>/", replies.sample, name="sample"),
    path("studies/<slug:slug>/judges/prompts/", prompts.editor, name="prompts"),
    path("studies/<slug:slug>/models/judges/", removal.stored, name="stored"),
    path("studies/<slug:slug>/models/judges/<int:pk>/remove/", removal.remove, name="remove"),
]
