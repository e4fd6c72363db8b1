from django.urls import path

from analysis.reports.downloads import views as downloads
from analysis.reports.views import leaderboard, studies, task

app_name = "reports"
urlpatterns = [
    path("studies/", studies.study_list, name="studies"),
    path("studies/<slug:slug>/", studies.dashboard, name="study"),
    path("studies/<slug:slug>/state/", studies.change_state, name="state"),
    path("studies/<slug:slug>/analysis/", studies.change_analysis, name="analysis"),
    path("studies/<slug:slug>/task/", task.task, name="task"),
    path("studies/<slug:slug>/export/<str:name>", downloads.export_file, name="export"),
    path("studies/<slug:slug>/results/<slug:name>.csv", downloads.table, name="result"),
    path(
        "studies/<slug:slug>/results/leaderboard.<slug:suffix>",
        downloads.table,
        {"name": "leaderboard"},
        name="leaderboard",
    ),
    path("studies/<slug:slug>/models/", leaderboard.overview, name="models"),
    path("studies/<slug:slug>/models/disagreements/", leaderboard.disagreements, name="disagreements"),
    path("studies/<slug:slug>/models/settings/", studies.change_scoring, name="scoring"),
]
