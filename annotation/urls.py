from django.urls import path

from annotation.views import answering, joining, preview

app_name = "annotation"
urlpatterns = [
    path("join/<slug:slug>/", joining.join, name="join"),
    path("run/<str:token>/", answering.run, name="run"),
    path("run/<str:token>/<int:position>/", answering.task, name="task"),
    path("studies/<slug:slug>/preview/<int:condition>/<int:number>/", preview.preview, name="preview"),
]
