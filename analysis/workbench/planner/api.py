"""The API for power analyses. It gives the same JSON as `casebench power`."""

from collections.abc import Mapping
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer
from pydantic.fields import FieldInfo
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.models import Simulation
from analysis.stats.power import power_analysis
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.sketch_result import Sketch
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.options import DESIGN, FACTORIAL, TESTS, PowerOptions
from analysis.workbench.planner import answers, jobs
from analysis.workbench.planner.forms import PILOT, declared
from annotation.team import access
from annotation.web.api_routes import Api, Document, Given


def _parameters(options: Mapping[str, FieldInfo]) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(name, str, description=field.description or field.title or "")
        for name, field in options.items()
        if name != "test"
    ]


_POWER = [OpenApiParameter("test", str, required=True, enum=list(TESTS)), *_parameters(PowerOptions.model_fields)]
_SKETCH = [*_parameters(declared(DESIGN)), OpenApiParameter(PILOT, str, description="once a simulation has read it")]
_OPTIONS: list[Any] = [DesignOptions, FactorialOptions]
_SIMULATED = PolymorphicProxySerializer("SimulationOptions", _OPTIONS, None)


class SimulationSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    state = serializers.CharField(help_text=", ".join(Simulation.State.values))
    options = serializers.DictField()
    pilot_study = serializers.CharField(allow_null=True)
    progress = serializers.DictField(allow_null=True)
    result = serializers.DictField(allow_null=True, help_text="The JSON of `casebench power design` or `factorial`.")
    error = serializers.CharField(allow_null=True)


api = Api("planning")
_power = api.route("power/", "power")
_sketch = api.route("sketch/", "sketch")
_simulations = api.route("simulations/", "simulations")
_simulation = api.route("simulations/<int:pk>/", "simulation")
urlpatterns = api.urlpatterns


@_power.get("power", parameters=_POWER, gives=dict)
def power(request: Request) -> Document:
    """A classical power analysis, as by `casebench power`."""
    if request.query_params.get("test") in (DESIGN, FACTORIAL):
        raise ParseError(
            f"A whole study is simulated in the background. POST its options to {reverse('api:simulations')}"
        )
    return power_analysis(request.query_params.dict()).to_dict()


@_sketch.get("sketch", parameters=_SKETCH, gives=Sketch)
def sketch(request: Request) -> Document:
    """A whole study's plan at once, by the approximation. POST its `options` as a simulation to confirm it.

    Give the options of `casebench power design`. In place of `rates`, give `conditions`, `usual` and `difference`.
    """
    return answers.sketch_of(request.user, request.query_params.dict()).to_dict()


@_simulations.post("simulations_start", takes=_SIMULATED, gives=SimulationSerializer, status=202)
def start_simulation(request: Request, given: Given) -> Response:
    """Takes the options of `casebench power design`, with `pilot_study` a slug. `Location` is its status.

    With `test` set to `factorial`, it takes the options of `casebench power factorial` instead.
    """
    jobs.check_pilot(request.user, given.get("pilot_study"))
    simulation = jobs.request(given, access.signed_in(request.user))
    return Response(
        jobs.describe(simulation), 202, headers={"Location": reverse("api:simulation", args=[simulation.pk])}
    )


@_simulation.get("simulations_status", gives=SimulationSerializer)
def simulation_status(request: Request, pk: int) -> Document:
    """Its progress, and then its result."""
    return jobs.describe(get_object_or_404(jobs.visible_to(request.user), pk=pk))
