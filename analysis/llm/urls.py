from django.urls import path

from analysis.llm import views

app_name = "llm"
urlpatterns = [
    path("spending/", views.allowance_page, name="allowances"),
    path("endpoints/", views.endpoint_page, name="endpoints"),
    path("endpoints/<slug:name>/remove/", views.remove_endpoint, name="remove_endpoint"),
]
