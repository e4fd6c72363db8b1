"""What a run pays, and who has earned it and may not have had it."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from django.db import transaction
from django.db.models import Q, QuerySet
from pydantic import ValidationError

from analysis.common.errors import InputError
from annotation.collection import recruiters
from annotation.models import Annotator, PayRate, Study
from annotation.specification.procedure import PAID_IN_FULL, Pay
from annotation.team import audit

EXPORTED = "exported payments"
EARNED = Q(outcome__in=PAID_IN_FULL) | Q(outcome="", finished_at__isnull=False)
NO_RATE = "No reward is set for this study, so the payment file gives no amounts."


def rate(study: Study) -> Pay | None:
    """Return the reward for one run, or None if nobody has given one. A plan's figure is only a budget."""
    return rates([study])[study.pk]


def rates(studies: Sequence[Study]) -> dict[int, Pay | None]:
    """Return each study's `rate`: the recruiter's own, else one given after the opening, else that of its settings."""
    found = {study.pk: recruiters.of(study).own_pay() or study.procedure.pay for study in studies}
    for given in PayRate.objects.filter(study__in=studies):
        found[given.pk] = Pay(reward=Decimal(given.cents) / 100, currency=given.currency)
    for name, kind in recruiters.TYPES.items():
        found |= kind.listed_pays([study for study in studies if study.procedure.recruiter["type"] == name])
    return found


def set_rate(study: Study, reward: str, currency: str, actor: str) -> None:
    """Store the reward of a study that has opened. The currency may be empty if the study has one."""
    if recruiters.of(study).listed_pay(study):
        raise InputError("Prolific sets this study's reward. To pay more, send a bonus.")
    earlier, currency = rate(study), currency.strip().upper()
    try:
        new = Pay.model_validate({"reward": reward.strip(), "currency": currency or (earlier and earlier.currency)})
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("reward",):
            raise InputError("The reward is not an amount. Write it like 3.50, or 0 for volunteers.") from None
        raise InputError("The reward needs its currency, as three letters such as GBP.") from None
    if earlier and (earlier.reward, earlier.currency) == (new.reward, new.currency):
        return
    with transaction.atomic():
        Study.objects.locked(study.pk)
        stored = {"cents": int(new.reward * 100), "currency": new.currency}
        PayRate.objects.update_or_create(study=study, defaults=stored)
        audit.record(study, actor, "set the reward", new.shown)


def earners(study: Study) -> QuerySet[Annotator]:
    """The real people who earned the reward, excluded or not, including those with only optional pages left."""
    return study.annotators.filter(EARNED, simulated=False, started_at__isnull=False)


def _unexported(study: Study) -> QuerySet[Annotator]:
    """Those who earned the reward after the last payment file was written."""
    written: datetime | None = study.events.filter(action=EXPORTED).values_list("created_at", flat=True).first()
    everyone = earners(study)
    return everyone.exclude(finished_at__lte=written).exclude(ended_at__lte=written) if written else everyone


def first_exports(study: Study) -> dict[int, datetime]:
    """For each earner, when the first payment file after the end of their work was written."""
    written = sorted(study.events.filter(action=EXPORTED).values_list("created_at", flat=True))
    found = {}
    for pk, *ends in earners(study).values_list("pk", "finished_at", "ended_at"):
        if any(ends) and (index := bisect_left(written, min(filter(None, ends)))) < len(written):
            found[pk] = written[index]
    return found


def unpaid(study: Study) -> set[int]:
    """Return the primary keys of annotators who are owed pay that was neither approved nor exported.

    Those whose participant id is gone are left out.
    """
    sessions = dict(_unexported(study).filter(recruiter_id__isnull=False).values_list("pk", "recruiter_id__session"))
    if not sessions:
        return set()
    pay = rate(study)
    if pay and not pay.reward:
        return set()
    standings = recruiters.of(study).standings(study, pay.reward if pay else None)
    return {pk for pk, session in sessions.items() if session not in standings or standings[session].owed != 0}


def warning_before_erasing(annotator: Annotator) -> str:
    """What an owner should know before this person's id goes. Empty if nothing is owed."""
    study = annotator.study
    if annotator.pk not in unpaid(study):
        return ""
    pay = rate(study)
    return (
        f"They have earned {pay.shown if pay else 'the reward'}, which was neither approved nor exported. "
        "Pay them or download the payment file first."
    )
