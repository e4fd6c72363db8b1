"""How many more people a study needs, and pausing or restarting their recruitment on Prolific."""

from collections import Counter, defaultdict
from math import ceil

from django.db.models import Count, F, Max

from analysis.common.errors import InputError, Place, worded
from analysis.common.vocabulary import counted
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from analysis.stats.designs.sizing import first_n
from annotation.collection import vignette_sets
from annotation.models import ProlificListing, ProlificSubmission, Study
from annotation.models.work import leased_places
from annotation.recruiters.prolific import allowance, ledger, listings, roster, sync

ENDED = (ProlificListing.COMPLETED, "AWAITING REVIEW")
OVER_BUDGET = (
    "That is more than the confirmed budget allows. Raise the budget and add the places yourself, or close the study."
)
ACTIONS = {"pause": "paused recruitment", "start": "restarted recruitment", "stop": "stopped recruitment"}


def change(listing: ProlificListing, action: str, actor: str) -> None:
    """Pauses, restarts or stops recruitment on Prolific. The study here is left as it is."""
    api = listings.linked_client(listing)
    if action == "start":
        sync.run(listing)
        listings.require_ready_for_people(listing)
    api.transition(listing.remote_id, action.upper())
    listing.log(actor, ACTIONS[action])
    sync.catch_up(listing)


def pause_if_stopped(listing: ProlificListing) -> None:
    """Pause recruitment if a rule has stopped the study. Call it after a sync.

    If Prolific refuses or is away, the listing stays active, and the next poll tries again.
    """
    if listing.status != ProlificListing.ACTIVE or Study.objects.get(pk=listing.pk).status != Study.STOPPED:
        return
    try:
        change(listing, "pause", "stopping rule")
    except InputError as error:
        problem = worded(("Recruitment could not be paused. ", error), Place.PAGE)
        ProlificListing.objects.filter(pk=listing.pk).update(sync_error=problem)


# Prolific offers these places again by itself.
_GIVEN_BACK = (ProlificSubmission.RETURNED, ProlificSubmission.REJECTED, ProlificSubmission.TIMED_OUT, "SCREENED OUT")
_AT_WORK = ("RESERVED", "ACTIVE")
# People who start together take their places before any vote can settle a task.
_WAVES = 5


def annotators_needed(study: Study) -> int:
    """Return how many annotators the study needs besides those at work, if all finish and none is excluded.

    Under adaptive labelling it counts only the next wave.
    """
    if study.procedure.factors:
        return vignette_sets.runs_needed(study)
    if study.procedure.sizing and not study.opened_at:
        return _first_round(study)
    leased = dict(leased_places(study).values_list("task_id").annotate(Count("pk")))
    short = study.tallies.filter(usable__lt=F("wanted"))
    waves = _WAVES if study.procedure.adaptive else 1
    caps = study.tallies.values_list("condition_id").annotate(Max("wanted"))
    # Sizing raises N beyond the conditions' own, and adaptive labelling lowers it.
    sizes = caps if study.procedure.sizing else study.conditions.values_list("pk", "judgments_per_task")
    most = {pk: ceil((n or 0) / waves) for pk, n in sizes}
    missing: dict[int | None, Counter[int]] = defaultdict(Counter)
    rows = short.values_list("task_id", "task__query_id", "condition_id", F("wanted") - F("usable"))
    for task, query, condition, gap in rows:
        crowd = None if study.procedure.design == COUNTERBALANCED else condition
        missing[crowd][query] += max(0, min(gap, most[condition]) - leased.get(task, 0))
    # Nobody sees a query twice, so the emptiest one can need more people than the total suggests.
    return sum(max(ceil(gaps.total() / study.tasks_per_annotator), *gaps.values()) for gaps in missing.values())


def _first_round(study: Study) -> int:
    """Return the fewest annotators that a draft's first round will take. Any more are added once it has opened."""
    if not (tasks := [count for _, count in study.tallies.values_list("condition").annotate(Count("pk"))]):
        return 0
    batch = min(study.tasks_per_annotator, max(tasks))
    n = first_n(min(tasks), batch, len(tasks), study.procedure.design == COUNTERBALANCED)
    return ceil(sum(tasks) * n / batch)


def places_to_add(listing: ProlificListing, people: list[roster.Person]) -> int:
    """Return how many places the study needs besides Prolific's unfilled ones and the people not yet at their tasks."""
    taken = [each for each in people if _keeps_place(each.submission)]
    arriving = sum(
        each.submission.status in _AT_WORK
        and not (each.annotator and (each.annotator.admitted or each.annotator.outcome))
        for each in taken
        if not each.submission.forgotten
    )
    return max(0, annotators_needed(listing.study) - unfilled_places(listing, people) - arriving)


def places_to_grow(listing: ProlificListing, people: list[roster.Person]) -> int:
    """Return the `places_to_add` of a published study that sizes itself and is open, and otherwise 0."""
    is_published = listing.status not in ("", ProlificListing.DRAFT)
    is_growing = is_published and listing.study.procedure.sizing and listing.study.status == Study.State.OPEN
    return places_to_add(listing, people) if is_growing else 0


def hindrance_to_growth(listing: ProlificListing, people: list[roster.Person]) -> str | None:
    """Return why those places cannot be added without asking, or None if they can."""
    taken = sum(each.submission.status not in _GIVEN_BACK for each in people)
    # Adding places would undo a stop, which shows as an end with places left.
    if listing.status != ProlificListing.ACTIVE and not (listing.status in ENDED and taken >= listing.places):
        return "Recruitment is paused or stopped there. Restart it, or add the places yourself."
    if not (confirmed := allowance.confirmed_budget(listing)):
        return "No budget has been confirmed. Add these places yourself, which confirms it for the later ones."
    cost = places_to_add(listing, people) * allowance.cost_of_place(listing.pk, listing.reward)
    if allowance.committed(listing) + cost > confirmed:
        return OVER_BUDGET
    last = listing.payments.filter(kind=ledger.Kind.PLACES).first()
    if last and last.state == ledger.State.PENDING:
        return f"Payment {last.number} has not been settled."
    if last and last.state == ledger.State.FAILED and ledger.is_recent(last):
        return f"Prolific refused payment {last.number}, which is tried again shortly. Check the balance there."
    return None


def unadded(places: int, hindrance: str) -> str:
    return f"The study needs {counted(places, 'more place')} on Prolific. {hindrance}"


def unfilled_places(listing: ProlificListing, people: list[roster.Person]) -> int:
    return max(0, listing.places - sum(_keeps_place(each.submission) for each in people))


def _keeps_place(submission: ProlificSubmission) -> bool:
    leaving = submission.return_requested and submission.status != ProlificSubmission.APPROVED
    return submission.status not in _GIVEN_BACK and not leaving
