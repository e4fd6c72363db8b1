from django.urls import path

from analysis.views import downloads, planner, studies

app_name = "analysis"
urlpatterns = [
    path("studies/", studies.study_list, name="studies"),
    path("studies/<slug:slug>/", studies.dashboard, name="study"),
    path("studies/<slug:slug>/state/", studies.change_state, name="state"),
    path("studies/<slug:slug>/export/<str:name>", downloads.export_file, name="export"),
    path("studies/<slug:slug>/results/<slug:name>.csv", downloads.result_file, name="result"),
    path("planner/", planner.planner, name="planner"),
    path("planner/store/", planner.store_plan, name="store_plan"),
]
