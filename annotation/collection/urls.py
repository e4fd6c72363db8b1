from django.urls import path

from annotation.collection.views import entry, preview, stages, support, task

app_name = "collection"
urlpatterns = [
    path("join/<slug:slug>/", entry.join, name="join"),
    path("join/<slug:slug>/consent/", entry.consent_copy, name="consent_copy"),
    path("withdraw/<slug:slug>/", support.withdraw, name="withdraw"),
    path("run/<str:token>/", stages.run, name="run"),
    path("run/<str:token>/<int:position>/", task.task, name="task"),
    path("run/<str:token>/instructions/", stages.instructions, name="instructions"),
    path("run/<str:token>/problem/", support.problem, name="problem"),
    path("run/<str:token>/leave/", support.leave, name="leave"),
    path("images/<slug:digest>", task.image, name="image"),
    path("studies/<slug:slug>/preview/<int:condition>/<int:number>/", preview.preview, name="preview"),
    path("studies/<slug:slug>/preview/", preview.preview_run, name="preview_run"),
]
