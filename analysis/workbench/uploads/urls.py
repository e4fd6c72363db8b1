from django.urls import path

from analysis.workbench.uploads import views

app_name = "uploads"
urlpatterns = [
    path("studies/<slug:slug>/uploads/", views.start, name="start"),
    path("studies/<slug:slug>/uploads/<int:pk>/", views.upload_page, name="upload"),
]
