from django.urls import path

from analysis.preregistration import views

app_name = "preregistration"
urlpatterns = [
    path("studies/<slug:slug>/preregistration/", views.overview, name="study"),
    path("studies/<slug:slug>/preregistration/freeze/", views.freeze, name="freeze"),
    path("studies/<slug:slug>/preregistration/unblind/", views.unblind, name="unblind"),
    path("studies/<slug:slug>/preregistration/files/<str:name>", views.file, name="file"),
]
