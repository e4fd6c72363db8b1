"""The API for power analyses. It gives the same JSON as `casebench power`."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.vocabulary import listing
from analysis.models import Simulation
from analysis.stats.power import power_analysis
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.options import DESIGN, TESTS, PowerOptions
from analysis.workbench.planner import jobs
from annotation.team import access
from annotation.web import api_support

_POWER = [
    OpenApiParameter("test", str, required=True, enum=list(TESTS)),
    *(
        OpenApiParameter(name, str, description=field.description or field.title or "")
        for name, field in PowerOptions.model_fields.items()
        if name != "test"
    ),
]


class SimulationSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    state = serializers.CharField(help_text=", ".join(Simulation.State.values))
    options = serializers.DictField()
    pilot_study = serializers.CharField(allow_null=True)
    progress = serializers.DictField(allow_null=True)
    result = serializers.DictField(allow_null=True, help_text="The JSON of `casebench power design`.")
    error = serializers.CharField(allow_null=True)


@extend_schema(operation_id="power", tags=["planning"], parameters=_POWER, responses=dict)
@api_view(["GET"])
def power(request: Request) -> Response:
    """A classical power analysis, as by `casebench power`."""
    if request.query_params.get("test") == DESIGN:
        raise ParseError(
            f"A whole study is simulated in the background. POST its options to {reverse('api:simulations')}"
        )
    return Response(power_analysis(request.query_params.dict()).to_dict())


@extend_schema(
    operation_id="simulations_start", tags=["planning"], request=DesignOptions, responses={202: SimulationSerializer}
)
@api_view(["POST"])
def simulation_list(request: Request) -> Response:
    """Takes the options of `casebench power design`, with `pilot_study` a slug. `Location` is its status."""
    given = api_support.body(request)
    pilot = given.get("pilot_study")
    if pilot and pilot not in access.slugs_of(request.user):
        raise ParseError(f"There is no study {listing([pilot])!a} among yours. Choose another pilot_study.")
    simulation = jobs.request(given, access.signed_in(request.user))
    headers = {"Location": reverse("api:simulation", args=[simulation.pk])}
    return Response(jobs.describe(simulation), status=202, headers=headers)


@extend_schema(operation_id="simulations_status", tags=["planning"], responses=SimulationSerializer)
@api_view(["GET"])
def simulation_detail(request: Request, pk: int) -> Response:
    """Its progress, and then its result."""
    return Response(jobs.describe(get_object_or_404(jobs.visible_to(request.user), pk=pk)))


urlpatterns = [
    path("power/", power, name="power"),
    path("simulations/", simulation_list, name="simulations"),
    path("simulations/<int:pk>/", simulation_detail, name="simulation"),
]
