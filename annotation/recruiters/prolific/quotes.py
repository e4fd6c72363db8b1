"""What each way of spending would cost now. A quote spends nothing until it is given to `pay`."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from analysis.common.vocabulary import listing as listed
from annotation.collection import budget
from annotation.models import ProlificBonus, ProlificListing, ProlificPayment
from annotation.recruiters.prolific import (
    allowance,
    client,
    ledger,
    listings,
    money,
    reconciliation,
    recruitment,
    replies,
    roster,
    sync,
    warnings,
)
from annotation.recruiters.prolific.ledger import Kind, Quote

_LARGEST_BONUS = 1000_00
_PAID_THERE = "Prolific shows a bonus of this amount that is not on record here, for"


def pay(quote: Quote, confirmed: str, actor: str) -> ProlificPayment:
    """Pay a quote, and then read its effect from Prolific."""
    payment = ledger.pay(quote, confirmed, actor)
    sync.catch_up(quote.listing)
    return payment


def publish(listing: ProlificListing) -> Quote:
    """Quote for publishing the draft."""
    number, api, remote = _begin(listing, Kind.PUBLISH)
    if remote.status != ProlificListing.DRAFT:
        raise InputError("The study is published already. Nothing more was spent.")
    listings.require_ready_for_people(listing)
    quote = Quote(
        listing,
        Kind.PUBLISH,
        number,
        amount=round(remote.total_cost or api.cost(listing.reward, listing.places)),
        summary=f"Publish {counted(listing.places, 'place')} at {_reward(listing)} each",
        send=lambda: api.transition(listing.remote_id, "PUBLISH"),
        notes=[
            *warnings.low_pay(listing).values(),
            *_beyond_need(listing.places, recruitment.annotators_needed(listing.study)),
        ],
    )
    return _with_budget(quote, listing.places)


def add_places(listing: ProlificListing, total: int | None) -> Quote:
    """Quote for raising the places to `total`. It takes no increase, so that asking twice adds them once."""
    number, api, remote = _begin(listing, Kind.PLACES)
    if remote.status == ProlificListing.DRAFT:
        raise InputError("The study is not published. Set its places on the draft.")
    listings.require_ready_for_people(listing)
    people = roster.people(listing)
    needed = recruitment.places_to_add(listing, people)
    target = total or listing.places + needed
    if (added := target - listing.places) <= 0:
        raise InputError(
            f"The study has {counted(listing.places, 'place')} and needs {needed or 'no'} more. "
            "Places can only grow, so give a larger total to add some."
        )
    notes = [*warnings.low_pay(listing).values(), *_beyond_need(added, needed)]
    if remote.status in recruitment.ENDED and (unfilled := recruitment.unfilled_places(listing, people)):
        more = money.shown(api.cost(listing.reward, unfilled), listing.currency)
        notes.append(f"This reopens {counted(unfilled, 'unfilled place')} too, which can cost {more} more.")
    quote = Quote(
        listing,
        Kind.PLACES,
        number,
        amount=api.cost(listing.reward, added),
        summary=f"Add {counted(added, 'place')} at {_reward(listing)} each, making {target}",
        send=lambda: api.change_study(listing.remote_id, {"total_available_places": target}),
        evidence={"places": target},
        notes=notes,
    )
    return _with_budget(quote, added)


def _with_budget(quote: Quote, places: int) -> Quote:
    """Hold a quote for places to the budget of a study that sizes itself, and have that confirmed if it is not yet."""
    listing = quote.listing
    if (rule := budget.rule_in_force(listing.study)) is None or rule.budget is None:
        return quote
    cents, shown = int(rule.budget * 100), money.shown(int(rule.budget * 100), listing.currency)
    quote = replace(quote, evidence=quote.evidence | {"each": -(-quote.amount // max(places, 1))})
    if (total := quote.amount + (allowance.committed(listing) if quote.kind == Kind.PLACES else 0)) > cents:
        raise InputError(
            f"The places would cost {money.shown(total, listing.currency)} in all, which is over the study's budget of "
            f"{shown}. Raise that on the Progress tab, or ask for fewer. Nothing was spent."
        )
    if cents <= allowance.confirmed_budget(listing):
        return quote
    note = f"The study sizes itself. As it grows, places are added without asking again, up to {shown} in all."
    return replace(quote, budget=cents, notes=[*quote.notes, note])


def approve(listing: ProlificListing, names: Sequence[str]) -> Quote:
    """Quote for approving those named or, with no names, everyone who is due, excluded or not."""
    number, api, _ = _begin(listing, Kind.APPROVE)
    people = roster.named(listing, names) if names else [each for each in roster.people(listing) if each.is_due]
    if others := [each.name for each in people if not each.awaits_review]:
        raise InputError(f"Not awaiting review, or approved already: {listed(others)}. Nothing more was spent.")
    if not people:
        raise InputError("Nobody who finished is awaiting approval. Nothing more was spent.")
    people, notes = _first(people, client.APPROVALS_AT_ONCE)
    if unearned := [each.name for each in people if not each.earned]:
        notes.append(f"No finished run is on record for {listed(unearned)}.")
    sent = roster.bonuses_sent(listing.pk)
    if covered := [each.name for each in people if sent.get(each.submission.pk, 0) >= listing.reward > 0]:
        notes.append(f"Had bonuses as large as the reward, which may have stood in for it: {listed(covered)}.")
    ids = [each.submission.remote_id for each in people]
    return Quote(
        listing,
        Kind.APPROVE,
        number,
        amount=api.cost(listing.reward, len(ids)),
        summary=f"Approve {counted(len(ids), 'submission')} at {_reward(listing)} each",
        send=lambda: api.approve(ids),
        reserve=lambda payment: listing.submissions.filter(remote_id__in=ids).update(approval=payment),
        notes=[*notes, "This comes out of the money that was set aside for these places."],
    )


def bonus(listing: ProlificListing, names: Sequence[str], amount: str, reason: str) -> Quote:
    """Quote for a bonus to those named or, with no names, to everyone who finished.

    Nobody gets two bonuses for one reason, which makes a repeat harmless.
    """
    cents, reason = money.parse(amount, "The bonus"), " ".join(reason.casefold().split())
    if not 0 < cents <= _LARGEST_BONUS:
        raise InputError(f"A bonus must be from 0.01 to {money.decimal(_LARGEST_BONUS)}, in pounds or dollars.")
    if not 0 < len(reason) <= limits.NAME_CHARACTERS or not reason.isprintable():
        raise InputError(f"A bonus needs a reason of up to {limits.NAME_CHARACTERS} characters, such as 'overtime'.")
    number, api, _ = _begin(listing, Kind.BONUS)
    chosen = roster.named(listing, names) if names else [each for each in roster.people(listing) if each.keeps_reward]
    earlier = ProlificBonus.objects.filter(payment__listing=listing)
    had = set(earlier.filter(reason=reason).values_list("submission_id", flat=True))
    if not (unpaid := [each for each in chosen if each.submission.pk not in had]):
        who = f"Everyone chosen has had the bonus '{reason}'" if chosen else "Nobody has finished yet"
        raise InputError(f"{who}. Nothing more was spent.")
    payable, paid_there = _not_paid_there(listing, unpaid, cents)
    if not payable:
        raise InputError(f"{_PAID_THERE} everyone chosen. Nothing more was spent. To add to it, pay on Prolific.")
    people, notes = _first(payable, client.BONUSES_AT_ONCE)
    if paid_there:
        notes.append(f"{_PAID_THERE} {listed(paid_there)}, so they are left out.")
    if len(unpaid) < len(chosen):
        notes.append(f"Left out, having had this bonus: {len(chosen) - len(unpaid)}.")
    alike = set(earlier.filter(amount=cents).values_list("submission_id", flat=True))
    if again := [each.name for each in people if each.submission.pk in alike]:
        notes.append(f"Had the same amount before, for another reason: {listed(again)}.")
    rows = [each.submission for each in people]
    prepared = api.set_up_bonuses(listing.remote_id, [row.remote_id for row in rows], cents)
    if prepared.amount is not None and round(prepared.amount) != cents * len(rows):
        raise InputError("Prolific read the bonuses as another amount than was sent. Nothing was spent.")
    # Our own count too, since an earlier bonus may not show there yet.
    shown = (api.submission(rows[0].remote_id).bonus_payments or []).count(cents)
    before = max(shown, rows[0].bonuses.filter(amount=cents).count())
    return Quote(
        listing,
        Kind.BONUS,
        number,
        amount=round(prepared.total_amount),
        summary=f"Pay {counted(len(rows), 'annotator')} {money.shown(cents, listing.currency)} extra for '{reason}'",
        send=lambda: api.pay_bonuses(prepared.id),
        reserve=lambda payment: ProlificBonus.objects.bulk_create(
            ProlificBonus(submission=row, payment=payment, reason=reason, amount=cents) for row in rows
        ),
        evidence={"submission": rows[0].remote_id, "amount": cents, "before": before},
        notes=notes,
    )


def _not_paid_there(
    listing: ProlificListing, people: list[roster.Person], cents: int
) -> tuple[list[roster.Person], list[str]]:
    """Return the people who can be paid, and the names of those who had such a bonus that we have no record of.

    Each takes a request, so it stops looking once it has found enough people for one payment.
    """
    paid: list[str] = []
    readings = reconciliation.unrecorded_bonuses(listing, [each.submission for each in people])
    for seen, (person, amounts) in enumerate(zip(people, readings, strict=True), 1):
        if amounts[cents]:
            paid.append(person.name)
        if seen - len(paid) == client.BONUSES_AT_ONCE:
            break
    return [each for each in people if each.name not in paid], paid


def _begin(listing: ProlificListing, kind: Kind) -> tuple[int, client.Client, replies.Study]:
    """Sync before a quote. Return the payment's number, the client and the study as Prolific has it."""
    api, number = listings.linked_client(listing), ledger.next_number(listing)
    remote = sync.run(listing)
    ledger.require_none_pending(listing, kind)
    if not listing.currency:
        raise InputError("Prolific did not say which currency the study is in, so no amount can be shown.")
    return number, api, remote


def _first(people: list[roster.Person], most: int) -> tuple[list[roster.Person], list[str]]:
    """Return as many people as one call takes, with a note if some are left. So a payment is never half made."""
    left = len(people) - most
    return people[:most], [f"Prolific takes {most} at once. Repeat this for the other {left}."] if left > 0 else []


def _beyond_need(offered: int, needed: int) -> list[str]:
    return [f"The study needs {f'only {needed}' if needed else 'none'} of these places."] if offered > needed else []


def _reward(listing: ProlificListing) -> str:
    return money.shown(listing.reward, listing.currency)
