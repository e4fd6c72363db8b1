"""What the API for contexts takes and gives. The services check what the values mean."""

from typing import Any

from rest_framework import serializers as s

from analysis.common import limits
from analysis.llm.api import ModelJobSerializer
from analysis.models import Draft, DraftingReply, Review
from analysis.models.contexts import INTENDED_LABELS


class _Shape(s.Serializer[Any]):
    pass


def _texts(**options: Any) -> s.DictField:
    return s.DictField(child=s.CharField(allow_blank=True), help_text="The text of each field, by path.", **options)


class ContextsSummary(_Shape):
    context_fields = s.ListField(child=s.CharField())
    reviewers_needed = s.IntegerField()
    lacking = s.IntegerField(help_text="Contexts that have no draft. Every count is of contexts, two to a query.")
    drafts = s.IntegerField()
    drafted_by_models = s.DictField(child=s.IntegerField())
    written_by_people = s.IntegerField()
    from_a_file = s.IntegerField()
    in_review = s.IntegerField()
    in_discussion = s.IntegerField()
    approved = s.IntegerField(help_text="Settled.")
    edited = s.IntegerField(help_text="Settled on another text than the draft.")
    reviewers = s.IntegerField(help_text="Accounts that have given a review.")


class ContextFields(_Shape):
    context_fields = s.ListField(child=s.CharField(), help_text="Paths, such as recipient.type.")
    moves = s.DictField(
        child=s.CharField(allow_blank=True),
        default=dict,
        help_text='For each dropped field that has text: a new field to move it to, or "" to set it aside.',
    )


class ContextReviewers(_Shape):
    reviewers_needed = s.IntegerField(min_value=1, max_value=2)


class DraftFilter(_Shape):
    state = s.ChoiceField(Draft.State.values, required=False, help_text="Default: all but set_aside.")
    intended_label = s.ChoiceField(INTENDED_LABELS, required=False)
    query_id = s.CharField(required=False, trim_whitespace=False)
    to_review = s.BooleanField(default=False, help_text="Only those that wait for your independent review.")


class NewDraft(_Shape):
    query_id = s.CharField(max_length=limits.NAME_CHARACTERS)
    intended_label = s.ChoiceField(INTENDED_LABELS)
    texts = _texts()


class NewReview(_Shape):
    decision = s.ChoiceField(Review.Decision.values)
    version = s.IntegerField(required=False, help_text="The draft's, as you read it. Only a comment needs none.")
    texts = _texts(required=False)
    comment = s.CharField(default="", allow_blank=True, max_length=limits.COMMENT_CHARACTERS)


class ContextReview(_Shape):
    reviewer = s.CharField()
    decision = s.ChoiceField(Review.Decision.values)
    texts = _texts()
    comment = s.CharField(allow_blank=True)
    stands = s.BooleanField(help_text="False once replaced or withdrawn, and for a comment.")
    created_at = s.DateTimeField()


class ContextDraft(_Shape):
    id = s.IntegerField()
    query_id = s.CharField()
    query = s.CharField(allow_blank=True)
    intended_label = s.ChoiceField(INTENDED_LABELS)
    state = s.CharField(help_text=", ".join(Draft.State.values))
    version = s.IntegerField()
    texts = _texts()
    model = s.CharField(allow_null=True, help_text="Null where a person wrote it.")
    prompt = s.CharField(allow_null=True)
    author = s.CharField(allow_null=True)
    revision = _texts(allow_null=True)
    reviews = ContextReview(many=True, help_text="Only your own while the state is review.")


class DraftsSetAside(_Shape):
    set_aside = s.IntegerField()


class DraftingStatus(ModelJobSerializer):
    progress = s.DictField(child=s.IntegerField(), help_text="done and total")
    outcomes = s.DictField(child=s.IntegerField())
    provider = s.CharField()
    model = s.CharField()
    prompt = s.CharField()
    context_fields = s.ListField(child=s.CharField())
    max_tokens = s.IntegerField()
    reasoning = s.CharField()
    temperature = s.FloatField(allow_null=True)
    settings_ignored = s.ListField(child=s.CharField())
    most_cost = s.FloatField(allow_null=True)
    input_price = s.FloatField(allow_null=True, help_text="Per million tokens.")
    output_price = s.FloatField(allow_null=True)
    max_cost = s.FloatField(allow_null=True)
    concurrency = s.IntegerField()
    timeout = s.FloatField(help_text="Seconds per request.")


class ReplyFilter(_Shape):
    outcome = s.ChoiceField(DraftingReply.Outcome.values, required=False)


class ModelReply(_Shape):
    query_id = s.CharField(source="query.key")
    intended_label = s.ChoiceField(INTENDED_LABELS)
    outcome = s.CharField(help_text=", ".join(DraftingReply.Outcome.values))
    problem = s.CharField(allow_blank=True)
    prompt = s.CharField()
    text = s.CharField(allow_blank=True)
    model = s.CharField(allow_blank=True)
