"""The tokens of a claimed job: reserved before each request is sent, and settled when its reply comes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from analysis.llm import allowances, costs
from analysis.llm.costs import Tokens
from analysis.models import ModelJob
from analysis.providers.base import Reply, Request


class Usage:
    """For one claim, on one thread. `running` is the job's row for as long as that claim may send requests."""

    def __init__(self, job: ModelJob, running: QuerySet[Any]) -> None:
        self._job, self._running, self._row = job, running, type(job).objects.filter(pk=job.pk)
        self._committed = costs.used(job) + costs.reserved(job)
        self._meter = allowances.Meter(job)

    def can_afford(self, request: Request) -> bool:
        return costs.fits_cap(self._job, self._committed + costs.worst(request))

    @transaction.atomic
    def reserve(self, request: Request) -> bool:
        """Stored before the request is sent, so that it counts against the cap and the budget even after a crash.

        False if the claim is lost. Raises what `allowances.Meter.reserve` does.
        """
        worst = costs.worst(request)
        if not self._running.update(**_added("reserved_", worst)):
            return False
        self._meter.reserve(worst)
        self._committed += worst
        return True

    def release(self, request: Request) -> None:
        """For a request that was not billed."""
        self._settle(costs.worst(request), Tokens())

    def pause(self, until: datetime) -> None:
        self._row.update(paused_until=until)

    def pay_for(self, request: Request, reply: Reply, **fields: object) -> None:
        """Counts the reply's tokens, and stores any other fields of the job in the same statement."""
        worst = costs.worst(request)
        # Usage that the provider did not report stays reserved.
        known = Tokens(worst.input * (reply.input_tokens is not None), worst.output * (reply.output_tokens is not None))
        self._settle(known, Tokens(reply.input_tokens or 0, reply.output_tokens or 0), crashes=0, **fields)

    def _settle(self, released: Tokens, used: Tokens, **fields: object) -> None:
        self._row.update(**_added("reserved_", Tokens() - released), **_added("", used), **fields)
        self._meter.add(used - released)
        self._committed += used - released


def _added(prefix: str, tokens: Tokens) -> Mapping[str, Any]:
    amounts = {f"{prefix}input_tokens": tokens.input, f"{prefix}output_tokens": tokens.output}
    return {name: F(name) + amount for name, amount in amounts.items()}
