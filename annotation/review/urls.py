from django.urls import path

from annotation.review import views

app_name = "review"
urlpatterns = [
    path("studies/<slug:slug>/annotators/", views.annotators, name="annotators"),
    path("studies/<slug:slug>/annotators/decide/", views.decide, name="decide"),
    path("studies/<slug:slug>/annotators/erase/", views.erase, name="erase"),
    path("studies/<slug:slug>/annotators/object/", views.object_to_erasure, name="object"),
    path("studies/<slug:slug>/annotators/payments/", views.payment_file, name="payments"),
    path("studies/<slug:slug>/annotators/invitations/", views.invitation_file, name="invite"),
    path("studies/<slug:slug>/annotators/funnel.csv", views.funnel_file, name="funnel"),
    path("studies/<slug:slug>/annotators/<slug:pseudonym>/", views.annotator, name="annotator"),
]
