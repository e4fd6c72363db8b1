from django.urls import path

from annotation.views import answering, images, joining, preview, review, stages, support

app_name = "annotation"
urlpatterns = [
    path("join/<slug:slug>/", joining.join, name="join"),
    path("join/<slug:slug>/consent/", joining.consent_copy, name="consent_copy"),
    path("withdraw/<slug:slug>/", support.withdraw, name="withdraw"),
    path("run/<str:token>/", stages.run, name="run"),
    path("run/<str:token>/<int:position>/", answering.task, name="task"),
    path("run/<str:token>/instructions/", stages.instructions, name="instructions"),
    path("run/<str:token>/problem/", support.problem, name="problem"),
    path("run/<str:token>/leave/", support.leave, name="leave"),
    path("images/<slug:digest>", images.image, name="image"),
    path("studies/<slug:slug>/preview/<int:condition>/<int:number>/", preview.preview, name="preview"),
    path("studies/<slug:slug>/preview/", preview.preview_run, name="preview_run"),
    path("studies/<slug:slug>/annotators/", review.annotators, name="annotators"),
    path("studies/<slug:slug>/annotators/decide/", review.decide, name="decide"),
    path("studies/<slug:slug>/annotators/erase/", review.erase, name="erase"),
    path("studies/<slug:slug>/annotators/object/", review.object_to_erasure, name="object"),
    path("studies/<slug:slug>/annotators/payments/", review.payment_file, name="payments"),
    path("studies/<slug:slug>/annotators/invitations/", review.invitation_file, name="invite"),
    path("studies/<slug:slug>/annotators/funnel.csv", review.funnel_file, name="funnel"),
    path("studies/<slug:slug>/annotators/<slug:pseudonym>/", review.annotator, name="annotator"),
]
