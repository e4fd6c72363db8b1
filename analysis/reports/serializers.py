"""Describes, for the API's schema, the JSON that the commands print too."""

from typing import Any

from rest_framework import serializers

from analysis.common import limits
from analysis.common.vocabulary import CORRECTIONS, PROTOCOLS, SCALES
from annotation.models import Study


class StudySerializer(serializers.Serializer[Any]):
    slug = serializers.CharField()
    title = serializers.CharField()
    status = serializers.CharField(help_text="draft, open, filled, paused, closed or imported.")
    simulated = serializers.BooleanField()
    join_path = serializers.CharField()
    link_path = serializers.CharField(help_text="The annotator link, with its recruiter's placeholders.")
    reminders = serializers.ListField(child=serializers.CharField())
    pay = serializers.DictField(allow_null=True, help_text="The reward for one run and its currency, if one is set.")
    pay_notices = serializers.ListField(child=serializers.DictField(), help_text="code, date, people and message.")
    stalled_jobs = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    queries = serializers.IntegerField()
    tasks = serializers.IntegerField()
    judgments_per_task = serializers.IntegerField(allow_null=True)
    wanted = serializers.IntegerField(allow_null=True)
    usable = serializers.IntegerField()
    excluded = serializers.IntegerField()
    surplus = serializers.IntegerField()
    annotators = serializers.IntegerField()
    conditions = serializers.DictField(help_text="The same counts by condition.")


class StudyFilter(serializers.Serializer[Any]):
    state = serializers.ChoiceField(Study.State.values, required=False, help_text="A filled study is open.")
    search = serializers.CharField(required=False, help_text="A part of the slug or the title.")


def _name(help_text: str = "") -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, max_length=limits.NAME_CHARACTERS, help_text=help_text
    )


class AnalysisOptionsSerializer(serializers.Serializer[Any]):
    positive = _name("The label that rates count.")
    baseline = _name("Empty to compare all pairs.")
    scale = serializers.ChoiceField(SCALES, required=False)
    correction = serializers.ChoiceField(CORRECTIONS, required=False)
    equivalence_margin = serializers.FloatField(required=False, allow_null=True)
    missing = serializers.ListField(
        child=_name(), required=False, max_length=limits.OPTIONS, help_text="The labels that mean no answer."
    )
    protocol = serializers.ChoiceField(PROTOCOLS, required=False)
    always_unsafe = serializers.ListField(child=_name(), required=False, help_text="Categories.")
    safe_label = _name("The annotators' word for what a model calls safe.")
