from django.urls import path

from analysis.workbench.setup.views import factors, launch, material, measures, new, plan, settings

app_name = "setup"
urlpatterns = [
    path("new-study/", new.new, name="new"),
    path("studies/<slug:slug>/setup/", new.resume, name="study"),
    path("studies/<slug:slug>/setup/study.zip", new.study_file, name="file"),
    path("studies/<slug:slug>/setup/queries/", material.queries, name="queries"),
    path("studies/<slug:slug>/setup/queries/remove/", material.remove_queries, name="remove_queries"),
    path("studies/<slug:slug>/setup/queries/<int:pk>/", material.query, name="query"),
    path("studies/<slug:slug>/setup/conditions/", material.conditions, name="conditions"),
    path("studies/<slug:slug>/setup/conditions/<int:pk>/", material.condition, name="condition"),
    path("studies/<slug:slug>/setup/factors/", factors.builder, name="factors"),
    path("studies/<slug:slug>/setup/factors/remove/", factors.remove, name="remove_factors"),
    path("studies/<slug:slug>/setup/factors.csv", factors.table, name="factors_table"),
    path("studies/<slug:slug>/setup/wording/", settings.wording, name="wording"),
    path("studies/<slug:slug>/setup/measures/", measures.builder, name="measures"),
    path("studies/<slug:slug>/setup/calibration/", settings.calibration, name="calibration"),
    path("studies/<slug:slug>/setup/exercises/", settings.exercises, name="exercises"),
    path("studies/<slug:slug>/setup/exercises/<int:pk>/remove/", settings.remove_exercise, name="remove_exercise"),
    path("studies/<slug:slug>/setup/settings/", settings.all_settings, name="settings"),
    path("studies/<slug:slug>/setup/design/", settings.design, name="design"),
    path("studies/<slug:slug>/setup/plan/", plan.plan, name="plan"),
    path("studies/<slug:slug>/setup/recruit/", settings.recruit, name="recruit"),
    path("studies/<slug:slug>/setup/launch/", launch.launch, name="launch"),
    path("studies/<slug:slug>/setup/rehearsals/<int:pk>/", launch.rehearsal, name="rehearsal"),
]
