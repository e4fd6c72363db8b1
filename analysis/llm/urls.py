from django.urls import path

from analysis.llm.views import allowances, endpoints

app_name = "llm"
urlpatterns = [
    path("spending/", allowances.page, name="allowances"),
    path("endpoints/", endpoints.page, name="endpoints"),
    path("endpoints/<slug:name>/remove/", endpoints.remove, name="remove_endpoint"),
]
