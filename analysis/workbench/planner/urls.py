from django.urls import path

from analysis.workbench.planner.views import planner, simulations

app_name = "planner"
urlpatterns = [
    path("planner/", planner.planner, name="planner"),
    path("planner/store/", planner.store_plan, name="store_plan"),
    path("planner/simulations/", simulations.start, name="simulations"),
    path("planner/simulations/<int:pk>/", simulations.show, name="simulation"),
    path("planner/simulations/<int:pk>/cancel/", simulations.cancel, name="cancel_simulation"),
    path("planner/simulations/<int:pk>/store/", simulations.store, name="store_simulation"),
    path("planner/simulations/<int:pk>/heat-map.csv", simulations.heat_map, name="heat_map"),
]
