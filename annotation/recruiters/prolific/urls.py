from django.urls import path

from annotation.recruiters.prolific import views, webhook

app_name = "prolific"
urlpatterns = [
    path("studies/<slug:slug>/prolific/", views.page, name="study"),
    path("studies/<slug:slug>/prolific/do/<slug:action>/", views.act, name="act"),
    path("studies/<slug:slug>/prolific/spend/<slug:kind>/", views.spend, name="spend"),
    path("studies/<slug:slug>/prolific/submissions/<str:name>/", views.submission, name="submission"),
    path("prolific/webhook/", webhook.delivery, name="webhook"),
]
