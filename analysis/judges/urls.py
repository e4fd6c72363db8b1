from django.urls import path

from analysis.judges import views
from analysis.models import Prediction, Sample

app_name = "judges"
urlpatterns = [
    path("studies/<slug:slug>/judges/", views.overview, name="study"),
    path("studies/<slug:slug>/judges/estimate/", views.estimate, name="estimate"),
    path("studies/<slug:slug>/judges/start/", views.start, name="start"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/", views.show, name="run"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/cancel/", views.cancel, name="cancel"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/resume/", views.resume, name="resume"),
    path("studies/<slug:slug>/judges/runs/<int:pk>/reread/", views.reread, name="reread"),
    path("studies/<slug:slug>/judges/predictions/<int:pk>/", views.replies, {"table": Prediction}, name="prediction"),
    path("studies/<slug:slug>/judges/requests/<int:pk>/", views.replies, {"table": Sample}, name="sample"),
    path("studies/<slug:slug>/judges/prompts/", views.prompt_editor, name="prompts"),
    path("studies/<slug:slug>/models/judges/", views.stored_judges, name="stored"),
    path("studies/<slug:slug>/models/judges/<int:pk>/remove/", views.remove, name="remove"),
]
