"""Whom to pay, and how much. The file has no pseudonym, so that it does not link ids to judgments."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.db.models import Count, Q

from analysis.common.errors import InputError
from analysis.common.vocabulary import DROPPED_OUT, WORKING
from annotation.collection import pay, recruiters, rules, steps
from annotation.collection.recruiters import Standing
from annotation.files.writer import csv_chunks
from annotation.models import Annotator, Assignment, ProlificListing, Study
from annotation.recruiters.prolific import reconciliation, roster, sync
from annotation.recruiters.prolific.standings import lost_finishers
from annotation.specification.procedure import PAID_IN_FULL
from annotation.team import audit

_RUN = ("study", "participant", "session", "outcome", "pay_in_full", "code", "pages_answered", "minutes", "simulated")
_OWED = ("amount", "currency", "first_exported", "note")
_NOTHING = Decimal(0)

Row = dict[str, Any]


def payments(study: Study, actor: str, reward: str = "", currency: str = "") -> Iterator[bytes]:
    """The payment file, as CSV. Logs that the ids were taken out. A `reward` is stored, for later files too."""
    if not study.opened_at:
        raise InputError(f"The study '{study}' has not collected anything here, so there is nobody to pay.")
    doubts = _read_prolific(study)
    if reward.strip():
        pay.set_rate(study, reward, currency, actor)
    elif currency.strip() and not ((rate := pay.rate(study)) and rate.currency == currency.strip().upper()):
        raise InputError("A currency needs its reward. Give both, or neither.")
    steps.end_held_up_runs(study)
    # Logged first, so that someone who finishes while the rows are read never passes for exported.
    detail = f"{study.recruiter_ids.count():,} ids"
    audit.record(study, actor, pay.EXPORTED, detail)
    rows = list(_rows(study, doubts))
    header = list(dict.fromkeys([*_RUN, *recruiters.of(study).payment_columns, *_OWED]))
    return csv_chunks(header, (map(row.get, header) for row in rows))


def _read_prolific(study: Study) -> dict[str, str]:
    """Catch up with what Prolific has paid. Returns, by session, why an amount cannot be known."""
    if (listing := ProlificListing.objects.filter(study=study).exclude(sealed_token="").first()) is None:
        return {}
    sync.catch_up(listing)
    lost = [each.submission for each in lost_finishers(roster.people(listing))]
    try:
        paid = [row for row, found in zip(lost, reconciliation.unrecorded_bonuses(listing, lost), strict=True) if found]
    except InputError:
        return {row.remote_id: "Prolific could not be asked whether a bonus has paid this." for row in lost}
    return {row.remote_id: "Prolific shows a bonus that is not on record here, and may be the reward." for row in paid}


def _rows(study: Study, doubts: dict[str, str]) -> Iterator[Row]:
    recruiter, rate = recruiters.of(study), pay.rate(study)
    exported = {pk: time.isoformat(timespec="seconds") for pk, time in pay.first_exports(study).items()}
    reward = rate.reward if rate else None
    standings, in_full = recruiter.standings(study, reward), Standing(reward)
    for session, doubt in doubts.items():
        if standings[session].owed != 0:
            standings[session] = replace(standings[session], owed=None, note=doubt)
    shared = {"study": study.slug, "currency": rate.currency if rate else "", "simulated": False}
    answered = Count("annotator__assignments", filter=Q(annotator__assignments__state=Assignment.State.ANSWERED))
    for known in study.recruiter_ids.select_related("annotator__study").annotate(answered=answered).order_by("value"):
        annotator, standing = known.annotator, standings.pop(known.session, in_full)
        outcome = annotator.outcome or _outcome_so_far(annotator)
        has_earned = outcome in PAID_IN_FULL and not annotator.simulated and annotator.started_at
        yield {
            **shared,
            "participant": known.value,
            "session": known.session,
            "outcome": outcome,
            "pay_in_full": outcome in PAID_IN_FULL,
            "code": study.code_for(annotator.outcome) if annotator.outcome else "",
            "pages_answered": known.answered,
            "minutes": None if annotator.minutes is None else round(annotator.minutes, 1),
            "simulated": annotator.simulated,
            "first_exported": exported.get(annotator.pk),
            **standing.columns,
            **_owed(standing if has_earned else Standing(_NOTHING)),
        }
    # Erasure takes the id and not the pay.
    for session, standing in standings.items():
        if standing.earned_without_id and standing.owed != 0:
            yield {**shared, "session": session, "pay_in_full": True, **standing.columns, **_owed(standing)}
    if not (recruiter.keeps_submissions or study.ids_purged_at):
        for annotator in pay.earners(study).filter(recruiter_id=None):
            yield {
                **shared,
                "outcome": annotator.outcome,
                "pay_in_full": True,
                "code": study.code_for(annotator.outcome),
                "first_exported": exported.get(annotator.pk),
                **_owed(Standing(reward, "Their id was erased. Pay them by their code.")),
            }


def _owed(standing: Standing) -> Row:
    if standing.owed is None:
        return {"amount": None, "note": standing.note or "No reward is set for this study."}
    return {"amount": f"{standing.owed:.2f}", "note": standing.note}


def _outcome_so_far(annotator: Annotator) -> str:
    if annotator.finished_at:
        # Every task is done, and only optional pages are left.
        return rules.outcome_of_finishing(annotator)
    if not annotator.admitted:
        return "before_tasks"
    return WORKING if annotator.has_live_lease else DROPPED_OUT
