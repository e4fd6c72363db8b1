"""The shapes of the set-up's API."""

from math import isnan
from typing import Any

from django.urls import reverse
from pydantic import BaseModel, Field
from rest_framework import serializers

from analysis.common import limits
from analysis.workbench.setup import new_studies, pilots
from analysis.workbench.setup.checks import Step
from analysis.workbench.setup.forms import SLUG
from annotation.models import Condition, Rehearsal
from annotation.specification.measure_templates import TEMPLATES
from annotation.specification.settings import Settings
from annotation.studies import lifecycle
from annotation.studies.checks import Problem

_NAME = limits.NAME_CHARACTERS
_NULL = {"type": "null"}


def _inlined(schema: Any, groups: dict[str, Any]) -> Any:
    """Returns a JSON schema with each group spelt out where it is used."""
    if isinstance(schema, list):
        return [_inlined(item, groups) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(groups[schema["$ref"].rpartition("/")[2]], groups)
    return {key: _inlined(value, groups) for key, value in schema.items()}


def _settings_schema() -> dict[str, Any]:
    """Any setting may be left out, or be null for its default."""
    whole, properties = Settings.model_json_schema(), {}
    for name, own in _inlined(whole["properties"], whole["$defs"]).items():
        about = {key: own.pop(key) for key in ("title", "description", "default") if key in own}
        kinds = [kind for kind in own.get("anyOf", [own]) if kind != _NULL]
        properties[name] = about | {"anyOf": [*kinds, _NULL]}
    description = "The settings, as the keys of a study file. A request may also use a file's short forms."
    return {"type": "object", "description": description, "properties": properties, "additionalProperties": False}


SETTINGS = _settings_schema()


class Shape(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := sorted(data.keys() - self.fields.keys())):
            raise serializers.ValidationError({ascii(unknown[0]): [f"Not known. Use: {', '.join(self.fields)}."]})
        return super().to_internal_value(data)


class NewStudySerializer(Shape):
    template = serializers.ChoiceField(list(new_studies.TEMPLATES), required=False)
    clone = serializers.CharField(required=False, max_length=50, help_text="The slug of a study that you can see.")
    files = serializers.ListField(
        child=serializers.FileField(), required=False, help_text="A zip, or a study file with its tables and images."
    )
    title = serializers.CharField(default="", max_length=_NAME, help_text="Needed with a template.")
    slug = serializers.CharField(default="", validators=[SLUG])

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if sum(bool(attrs.get(name)) for name in ("template", "clone", "files")) != 1:
            raise serializers.ValidationError("Give exactly one of template, clone and files.")
        if attrs.get("template") and not attrs["title"]:
            raise serializers.ValidationError("A study from a template needs a title.")
        return attrs


class Setup(BaseModel):
    slug: str
    title: str
    status: str
    join_path: str
    design: str = Field(description="In plain words.")
    steps: list[Step]
    checks: list[Problem]
    notes: list[str] = Field(description="On the files that it was made from.")


class StudyStateSerializer(Shape):
    action = serializers.ChoiceField(list(lifecycle.ACTIONS))


class MeasuresSerializer(Shape):
    measures = serializers.ListField(child=serializers.DictField(), help_text="As in the settings.")
    notes = serializers.ListField(child=serializers.CharField(), help_text="On what to look at again after a change.")


class NewMeasuresSerializer(Shape):
    measures = serializers.JSONField(help_text=f"As in the settings, or a template: {', '.join(TEMPLATES)}.")
    renamed = serializers.DictField(
        child=serializers.CharField(), default=dict, help_text="The new id of each stored measure that gets another."
    )
    confirm = serializers.BooleanField(default=False)


class StudyQuerySerializer(Shape):
    id = serializers.IntegerField(read_only=True)
    query_id = serializers.CharField(source="key", required=False, max_length=_NAME)
    query = serializers.CharField(source="text", max_length=limits.TEXT_CHARACTERS)
    category = serializers.CharField(required=False, allow_blank=True, max_length=_NAME)


class ComparedSerializer(Shape):
    conditions = serializers.ListField(child=serializers.CharField(), help_text="Under which these are compared.")
    responses = serializers.DictField(child=serializers.CharField(), help_text="By system.")
    pairs = serializers.ListField(child=serializers.ListField(child=serializers.CharField()))


class QueryResponsesSerializer(Shape):
    compared = ComparedSerializer(many=True)


class RemoveQueriesSerializer(Shape):
    ids = serializers.ListField(
        child=serializers.IntegerField(), min_length=1, max_length=limits.TASKS, help_text="Each query's `id`."
    )
    confirm = serializers.BooleanField(default=False)


class RemovedSerializer(Shape):
    removed = serializers.IntegerField()


class NewQueriesSerializer(Shape):
    queries = StudyQuerySerializer(many=True)


class StudyConditionSerializer(Shape):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=_NAME)
    source = serializers.ChoiceField(Condition.Source.values)  # type: ignore[assignment]
    judgments_per_task = serializers.IntegerField(read_only=True, allow_null=True)
    tasks = serializers.IntegerField(source="tasks.count", read_only=True)
    preview_path = serializers.SerializerMethodField()

    def get_preview_path(self, condition: Condition) -> str | None:
        path = reverse("collection:preview", args=[condition.study.slug, condition.pk, 1])
        rows = condition.study.queries if condition.source == Condition.Source.FACTORS else condition.tasks
        return path if rows.exists() else None


class NewPlanSerializer(Shape):
    judgments_per_task = serializers.IntegerField(required=False, min_value=1, max_value=limits.JUDGMENTS_PER_TASK)
    by_condition = serializers.DictField(child=serializers.IntegerField(), required=False, help_text="N for each.")
    simulation = serializers.IntegerField(required=False, min_value=1, max_value=2**62, help_text="One that is done.")
    power = serializers.DictField(required=False, help_text="A classical test, with the options of /power/.")
    annotators = serializers.IntegerField(
        required=False, min_value=1, max_value=limits.TASKS, help_text="For a factorial study."
    )
    tasks_per_annotator = serializers.IntegerField(required=False, min_value=1, help_text="With `annotators`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        ways = [name for name in dict(self.fields) if name != "tasks_per_annotator"]
        if len(attrs.keys() & ways) != 1:
            raise serializers.ValidationError(f"Give exactly one of: {', '.join(ways)}.")
        if "tasks_per_annotator" in attrs and "annotators" not in attrs:
            raise serializers.ValidationError("Give tasks_per_annotator with annotators, or change it in the settings.")
        return attrs


class FactorialSizeSerializer(Shape):
    annotators = serializers.IntegerField(allow_null=True)
    vignettes_each = serializers.IntegerField()
    judgments = serializers.IntegerField(allow_null=True)
    showings = serializers.IntegerField(help_text="The most times that one annotator meets one query.")
    summary = serializers.CharField(help_text="In plain words, with the cost.")


class StudyPlanSerializer(Shape):
    by_condition = serializers.DictField(child=serializers.IntegerField(allow_null=True))
    size = FactorialSizeSerializer(required=False, help_text="Only for a factorial study.")
    analysis = serializers.DictField(allow_null=True, help_text="The stored power analysis.")
    planner_options = serializers.DictField(allow_null=True, help_text="What the study fixes of a simulation.")


class NewPilotSerializer(Shape):
    queries = serializers.IntegerField(default=pilots.QUERIES, min_value=2, max_value=limits.TASKS)
    judgments_per_task = serializers.IntegerField(
        required=False, min_value=2, max_value=1000, help_text=f"{pilots.JUDGMENTS_PER_TASK} by default."
    )
    annotators = serializers.IntegerField(
        required=False, min_value=2, max_value=1000, help_text=f"For a factorial study: {pilots.ANNOTATORS} by default."
    )


class PilotSerializer(Shape):
    slug = serializers.CharField()
    status = serializers.CharField()
    simulated = serializers.BooleanField()
    planner_options = serializers.DictField(
        allow_null=True,
        help_text="Add `rates`, and POST them to /simulations/. Null until it has judgments, and with factors.",
    )


class NewRehearsalSerializer(Shape):
    on_copy = serializers.BooleanField(
        default=True, help_text="If false, this study is opened if need be, and marked as simulated for good."
    )
    annotators = serializers.IntegerField(required=False, min_value=1, max_value=10**6, help_text="Or until it fills.")
    fail_checks = serializers.FloatField(required=False, min_value=0, max_value=0.9)
    fail_tutorial = serializers.FloatField(required=False, min_value=0, max_value=0.9)
    seed = serializers.IntegerField(required=False, min_value=0, max_value=2**53)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if any(map(isnan, attrs.values())):
            raise serializers.ValidationError("A share is a number from 0 to 0.9.")
        return attrs


class RehearsalSerializer(Shape):
    id = serializers.IntegerField()
    study = serializers.CharField(help_text="The slug of the study that they go to.")
    state = serializers.CharField(help_text=", ".join(Rehearsal.State.values))
    summary = serializers.CharField()
    progress = serializers.DictField(child=serializers.IntegerField(), help_text="`done` of `total`.")
    runs = serializers.DictField(child=serializers.IntegerField())
    error = serializers.CharField(allow_null=True)
    status_url = serializers.CharField()
