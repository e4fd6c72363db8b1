"""A claimed job's heartbeat and tokens, whether it judges or drafts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Generic, Protocol, Self, TypeVar

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.llm import allowances, costs
from analysis.llm.costs import Tokens
from analysis.models import DraftingJob, Run
from analysis.providers.base import Reply, Request


class _HasRequest(Protocol):
    @property
    def request(self) -> Request: ...

    def asking(self, request: Request) -> Self:
        """The same question, put by another request."""


Question = TypeVar("Question", bound=_HasRequest)


class Accounts(ABC, Generic[Question]):
    """For one claim, on one thread."""

    def __init__(self, job: Run | DraftingJob, prices: Run) -> None:
        self._row: QuerySet[Any] = type(job).objects.filter(pk=job.pk)
        self._attempt = self._row.filter(attempts=job.attempts)
        self._claim = self._attempt.filter(state=Run.State.RUNNING)
        self._prices = prices
        self._committed = costs.used(prices) + costs.reserved(prices)
        self._meter = allowances.Meter(job)

    @abstractmethod
    def store_failure(self, question: Question, message: str) -> None: ...

    def heartbeat(self, message: str = "") -> bool:
        """Says whether the job is still wanted of this claim."""
        if self._claim.update(heard_at=timezone.now(), message=message):
            return True
        self._attempt.update(heard_at=timezone.now())
        return False

    def can_afford(self, question: Question) -> bool:
        return costs.fits_cap(self._prices, self._committed + costs.worst(question.request))

    @transaction.atomic
    def reserve(self, question: Question) -> bool:
        """Stored before the request is sent, so that it counts against the cap and the budget even after a crash.

        False if the claim is lost. Raises what `allowances.Meter.reserve` does.
        """
        worst = costs.worst(question.request)
        if not self._claim.update(**_added("reserved_", worst)):
            return False
        self._meter.reserve(worst)
        self._committed += worst
        return True

    def release(self, question: Question) -> None:
        """For a request that was not billed."""
        self._settle(costs.worst(question.request), Tokens())

    def pause(self, until: datetime) -> None:
        self._row.update(paused_until=until)

    def pay_for(self, question: Question, reply: Reply, **fields: object) -> None:
        worst = costs.worst(question.request)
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
