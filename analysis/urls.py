from django.urls import path

from analysis.judges.removal import views as removal
from analysis.views import downloads, models, planner, simulations, studies, tasks

app_name = "analysis"
urlpatterns = [
    path("studies/", studies.study_list, name="studies"),
    path("studies/<slug:slug>/", studies.dashboard, name="study"),
    path("studies/<slug:slug>/state/", studies.change_state, name="state"),
    path("studies/<slug:slug>/analysis/", studies.change_analysis, name="analysis"),
    path("studies/<slug:slug>/task/", tasks.task, name="task"),
    path("studies/<slug:slug>/export/<str:name>", downloads.export_file, name="export"),
    path("studies/<slug:slug>/results/<slug:name>.csv", downloads.result_file, name="result"),
    path("studies/<slug:slug>/results/leaderboard.<slug:suffix>", models.leaderboard, name="leaderboard"),
    path("studies/<slug:slug>/models/", models.overview, name="models"),
    path("studies/<slug:slug>/models/disagreements/", models.disagreements, name="disagreements"),
    path("studies/<slug:slug>/models/settings/", studies.change_scoring, name="scoring"),
    path("studies/<slug:slug>/models/judges/", removal.stored, name="judges"),
    path("studies/<slug:slug>/models/judges/<int:pk>/remove/", removal.remove, name="remove_judge"),
    path("planner/", planner.planner, name="planner"),
    path("planner/store/", planner.store_plan, name="store_plan"),
    path("planner/simulations/", simulations.start, name="simulations"),
    path("planner/simulations/<int:pk>/", simulations.show, name="simulation"),
    path("planner/simulations/<int:pk>/cancel/", simulations.cancel, name="cancel_simulation"),
    path("planner/simulations/<int:pk>/store/", simulations.store, name="store_simulation"),
    path("planner/simulations/<int:pk>/heat-map.csv", simulations.heat_map, name="heat_map"),
]
