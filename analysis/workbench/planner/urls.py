from django.urls import path

from analysis.workbench.planner import views

app_name = "planner"
urlpatterns = [
    path("planner/", views.planner, name="planner"),
    path("planner/sketch/", views.sketch, name="sketch"),
    path("planner/store/", views.store_plan, name="store_plan"),
    path("planner/simulations/", views.start, name="simulations"),
    path("planner/simulations/<int:pk>/", views.show, name="simulation"),
    path("planner/simulations/<int:pk>/cancel/", views.cancel, name="cancel_simulation"),
    path("planner/simulations/<int:pk>/store/", views.store, name="store_simulation"),
    path("planner/simulations/<int:pk>/heat-map.csv", views.heat_map, name="heat_map"),
]
