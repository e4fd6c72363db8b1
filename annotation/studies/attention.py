"""What a study's team should see to, and where. None of it says how anyone voted, so it is safe under blinding."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max
from django.urls import reverse

from analysis.common.vocabulary import counted
from annotation.collection import bars, pay
from annotation.jobs import stalls
from annotation.models import Problem, ProlificListing, Role, Study
from annotation.recruiters.prolific import roster, warnings
from annotation.review import pay_notices, screening, withdrawals
from annotation.studies import sizing, sizing_status


@dataclass(frozen=True)
class Matter:
    code: str
    message: str
    # The page on which it is dealt with, and the words of the link to it. Empty where the remedy is on no page.
    path: str = ""
    action: str = ""


def matters(study: Study, role: Role, quiet_since: datetime | None) -> list[Matter]:
    """Return them with the most urgent first. Those of pay and of Prolific are for owners alone."""
    if not study.opened_at:
        return []
    annotators, is_owner = reverse("review:annotators", args=[study.slug]), role == Role.OWNER
    found = []
    if stalled := stalls.of_study(study):
        words = ("Background work has stalled.", *(stall.message for stall in stalled), stalls.remedy())
        found.append(Matter("stalled", " ".join(words)))
    for withdrawal in withdrawals.pending(study):
        found.append(Matter("withdrawal", withdrawals.notice(withdrawal), annotators, "See the withdrawal"))
    if is_owner:
        found += [Matter(row.kind.value, row.message, row.path, "See to the pay") for row in pay_notices.of(study)]
        found += _of_prolific(study)
    if record := sizing.record_of(study):
        path = reverse("reports:progress", args=[study.slug], fragment="sizing")
        found += [Matter(row.code, row.message, path, "See its size") for row in sizing_status.warnings(study, record)]
    if quiet_since:
        found.append(_quiet(study, quiet_since, is_owner))
    found += _of_annotators(study, annotators)
    if is_owner and (unpaid := len(pay.unpaid(study))):
        path = _prolific_page(study) or f"{annotators}#pay"
        found.append(Matter("pay_due", f"Pay is due to {counted(unpaid, 'person', 'people')}.", path, "Pay them"))
    if study.state != Study.State.CLOSED:
        found += [Matter("bar", message) for message in bars.problems(study.procedure).values()]
    return found


def _prolific_page(study: Study) -> str:
    is_there = study.procedure.recruiter["type"] == "prolific" and not study.simulated
    return reverse("prolific:study", args=[study.slug]) if is_there else ""


def _of_prolific(study: Study) -> Iterator[Matter]:
    if path := _prolific_page(study):
        listing = ProlificListing.objects.filter(study=study).first() or ProlificListing(study=study)
        for code, message in warnings.all_of(listing, roster.people(listing)).items():
            # That one is among the pay notices.
            if code != "auto_approval":
                yield Matter(f"prolific_{code}", message, path, "Go to Prolific's tab")


def _quiet(study: Study, since: datetime, is_owner: bool) -> Matter:
    message = f"Nobody has started or finished since {since:%-d %b, %H:%M} UTC."
    if path := _prolific_page(study):
        return Matter("quiet", message, path, "Check the places on Prolific") if is_owner else Matter("quiet", message)
    return Matter("quiet", message, reverse("reports:progress", args=[study.slug], fragment="link"), "Bring people in")


def _of_annotators(study: Study, page: str) -> Iterator[Matter]:
    reports = Problem.objects.filter(annotator__study=study).aggregate(count=Count("pk"), last=Max("created_at"))
    if reports["count"]:
        message = (
            f"Annotators have reported {counted(reports['count'], 'problem')}, "
            f"most recently on {reports['last']:%-d %b, %H:%M} UTC."
        )
        yield Matter("problems", message, f"{page}#problems", "Read the reports")
    flagged = set(screening.flagged(study, screening.stored(study) or screening.screen(study)))
    if count := len(flagged.difference(study.annotators.exclude(excluded_at=None).values_list("pk", flat=True))):
        message = f"{counted(count, 'annotator is', 'annotators are')} flagged, and not excluded."
        yield Matter("flagged", message, f"{page}?show=flagged#review", "Review them")
