"""Calling language models: the job that does it, where it is sent, and who may spend how much."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models import Job, Study
from annotation.models.fields import OrderedJSONField


class ModelJob(Job):
    """A job that sends requests to one language model and pays for them. `analysis.llm.runner` carries it out."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        CANCELLING = "cancelling"  # sends nothing more, and waits for the replies in flight
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"
        CAPPED = "capped"

    CLAIMED = (State.RUNNING, State.CANCELLING)
    UNENDED = (State.WAITING, *CLAIMED)

    study = models.ForeignKey(Study, models.CASCADE, related_name="%(class)ss")
    endpoint = models.CharField(max_length=50, blank=True, help_text="Empty where only an address was given.")
    kind = models.CharField(max_length=16)
    address = models.CharField(max_length=500, blank=True)
    model = models.CharField(max_length=500)
    max_tokens = models.PositiveIntegerField()
    retry_tokens = models.PositiveIntegerField(null=True, help_text="For a second try after a reply was cut off.")
    temperature = models.FloatField(null=True)
    reasoning = models.CharField(max_length=16, default="default")

    concurrency = models.PositiveIntegerField()
    timeout = models.FloatField()
    input_price = models.FloatField(null=True, help_text="Per million tokens.")
    output_price = models.FloatField(null=True)
    max_cost = models.FloatField(null=True)

    state = models.CharField(max_length=16, choices=State, default=State.WAITING, db_index=True)
    foreground = models.BooleanField(default=False, help_text="A command carries it out, and no worker may.")
    paused_until = models.DateTimeField(null=True, help_text="From the provider's Retry-After.")

    requests = models.PositiveIntegerField(default=0)
    answered = models.PositiveIntegerField(default=0, help_text="With those that earlier runs had stored.")
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    # The worst case of each request that is in flight, or that may have been billed with no word of its usage.
    reserved_input_tokens = models.BigIntegerField(default=0)
    reserved_output_tokens = models.BigIntegerField(default=0)

    settings_ignored = OrderedJSONField(default=list, help_text="Those that the model answered without.")
    started_by = models.CharField(max_length=200)
    # Whoever last started or resumed it, and pays from their allowance. Nobody on the command line.
    spender = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    class Meta:
        abstract = True


class Endpoint(models.Model):
    """Where models can be asked. An administrator adds these; the built-in ones are never stored."""

    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI-compatible"
        ANTHROPIC = "anthropic", "Anthropic"
        LOCAL = "local", "Hugging Face, on this server"

    name = models.SlugField(unique=True)
    kind = models.CharField(max_length=16, choices=Kind)
    address = models.CharField(max_length=500)
    key_variable = models.CharField(max_length=100, blank=True, help_text="The environment variable with its key.")
    sealed_key = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.CheckConstraint(condition=Q(key_variable="") | Q(sealed_key=""), name="endpoint_one_key")]


class Allowance(models.Model):
    """What one account may spend on one endpoint, and what all its runs and drafting jobs have spent there."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="allowances", db_index=False)
    endpoint = models.CharField(max_length=50)
    granted = models.BooleanField(null=True, help_text="Null until an administrator grants or revokes it.")
    budget = models.FloatField(null=True, help_text="Money if there are prices, otherwise tokens. Null for no limit.")
    input_price = models.FloatField(null=True, help_text="Per million tokens, as the administrator gave it.")
    output_price = models.FloatField(null=True)
    # With the worst case of each request that is in flight, or that may have been billed with no word of its usage.
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "endpoint"], name="one_allowance_per_endpoint")]
