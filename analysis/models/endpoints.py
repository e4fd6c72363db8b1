from django.conf import settings
from django.db import models
from django.db.models import Q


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
