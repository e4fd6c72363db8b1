from django.urls import path

from analysis.reports.downloads import views

app_name = "downloads"
urlpatterns = [
    path("studies/<slug:slug>/downloads/", views.overview, name="study"),
    path("studies/<slug:slug>/downloads/data.zip", views.data, name="data"),
    path("studies/<slug:slug>/downloads/casebench.json", views.in_layout, name="layout"),
    path("studies/<slug:slug>/downloads/<str:name>", views.result, name="file"),
]
