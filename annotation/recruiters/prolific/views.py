"""The researcher's pages for Prolific. Showing a page never calls Prolific.

They are for owners alone, since they spend money and show the codes that earn it.
"""

import re
from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from analysis.common.errors import InputError
from annotation.collection import rules
from annotation.models import Exercise, ProlificListing, Study
from annotation.recruiters.prolific import (
    account,
    drafts,
    filters,
    ledger,
    listings,
    overview,
    quotes,
    reconciliation,
    recruitment,
    review,
    roster,
    sync,
    webhook,
)
from annotation.team import access
from annotation.web import edits
from annotation.web.refusals import Refusal, back_to
from annotation.web.responses import site_address

_QUOTE_FIELDS = ("total", "annotator", "amount", "reason")


@access.for_owners
@require_safe
@never_cache
@back_to("reports:study", "study")
def page(request: HttpRequest, study: Study) -> HttpResponse:
    return _page(request, listings.of(study))


@access.for_owners
@sensitive_post_parameters("token")
@require_POST
def act(request: HttpRequest, study: Study, action: str) -> HttpResponse:
    listing = _listing(study)
    stored = _draft(listing, overview.status(listing, site_address(request))) if action == "draft" else {}
    found = edits.compare(request.POST, stored, request.POST)
    with Refusal() as refusal:
        found.refuse_clashes()
        messages.success(request, _act(listing, action, request.POST, request.user.get_username()))
    refusal.tell(request)
    if refusal and action == "draft":
        return _page(request, _listing(study), typed=request.POST.dict(), shown=found.hidden_input)
    return redirect("prolific:study", study.slug)


@access.for_owners
@require_POST
@never_cache
@back_to("prolific:study", "study")
def spend(request: HttpRequest, study: Study, kind: str) -> HttpResponse:
    """Shows the amount. The same form, sent again with that amount, spends it."""
    listing, form = _listing(study), request.POST
    quote = _quote(listing, kind, form)
    if "confirm" not in form:
        fields = [(name, value) for name in _QUOTE_FIELDS for value in form.getlist(name)]
        fields.append(("number", str(quote.number)))
        context = {"study": listing.study, "quote": overview.quoted(quote), "fields": fields}
        return render(request, "prolific/confirm.html", context | {"names": form.getlist("annotator")})
    # Where people are paid in rounds, a second click would otherwise confirm the next one unseen.
    if form.get("number") != str(quote.number):
        raise InputError("A payment was made since that amount was shown, so this one was not. See the list below.")
    payment = quotes.pay(quote, form.get("confirm", ""), request.user.get_username())
    messages.success(request, f"Prolific accepted payment {payment.number}, of {quote.price}. {quote.summary}.")
    return redirect("prolific:study", study.slug)


@access.for_owners
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def submission(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    listing, form, actor = _listing(study), request.POST, request.user.get_username()
    try:
        (person,) = roster.named(listing, [name])
    except InputError:
        raise Http404 from None
    if request.method == "POST":
        with Refusal() as refusal:
            if "rejection" in form:
                review.reject(listing, name, form.get("ground", ""), form.get("rejection", ""), actor)
                messages.success(request, f"The submission of {name} is rejected.")
            else:
                review.request_return(listing, name, form.get("return", ""), actor)
                messages.success(request, f"{name} has been asked to return the submission.")
            return redirect("prolific:study", study.slug)
        refusal.tell(request)
    context = {
        "study": listing.study,
        "listing": listing,
        "person": person,
        "row": overview.submission(person, roster.bonuses_paid(listing.pk)),
        "typed": form.dict(),
        "shortest": review.SHORTEST_REJECTION,
    }
    if person.annotator:
        attention = rules.score(person.annotator, Exercise.Kind.ATTENTION)
        context |= {"checks": attention.answered, "failed": attention.wrong}
    return render(request, "prolific/submission.html", context)


def _listing(study: Study) -> ProlificListing:
    try:
        return listings.of(study)
    except InputError:
        raise Http404 from None


def _draft(listing: ProlificListing, status: Mapping[str, Any]) -> dict[str, Any]:
    """What the draft's form shows."""
    terms = listings.terms(listing)
    return {
        "reward": status["reward"] or terms.reward,
        "minutes": round(listing.minutes) if listing.minutes else terms.minutes,
        "places": listing.places or status["places_needed"],
        "countries": "; ".join(terms.countries),
        "languages": "; ".join(terms.languages),
        "min_approval_rate": terms.min_approval_rate,
    }


def _page(
    request: HttpRequest, listing: ProlificListing, typed: dict[str, Any] | None = None, shown: str = ""
) -> HttpResponse:
    status = overview.status(listing, site_address(request))
    draft = _draft(listing, status)
    context = {
        "study": listing.study,
        "prolific": status,
        "draft": typed or draft,
        "shown": shown or edits.hidden_input(draft),
        "published": listing.status not in ("", ProlificListing.DRAFT),
        "begun": account.has_begun(listing),
        "suggested_total": listing.places + status["places_needed"],
        "settle_minutes": ledger.SETTLE_AFTER.seconds // 60,
    }
    return render(request, "prolific/study.html", context)


def _act(listing: ProlificListing, action: str, form: QueryDict, actor: str) -> str:
    match action:
        case "token":
            account.store_token(listing, form.get("token", ""), actor)
            return "Prolific accepted the token, and it is stored."
        case "remove-token":
            account.remove_token(listing, actor)
            return "The token is removed here. It stays valid until you delete it on Prolific."
        case "link":
            account.link(listing, form.get("id", ""), actor)
            return "The Prolific study is linked."
        case "draft":
            total = _number(form, "places") if _was_edited(form, "places") else None
            drafts.save(listing, _draft_changes(form), total, actor)
            return "The draft is saved on Prolific. Nothing is spent until you publish it."
        case "sync":
            sync.run(listing)
            return "Everything is read from Prolific."
        case "webhook":
            webhook.subscribe(listing, actor)
            return "Prolific will now announce changes as they happen."
        case "settle" if form.get("paid") in ("yes", "no"):
            reconciliation.settle(listing, _number(form, "number") or 0, actor, paid=form["paid"] == "yes")
            return "The payment is settled."
        case _ if action in recruitment.ACTIONS:
            recruitment.change(listing, action, actor)
            return f"Prolific has {recruitment.ACTIONS[action]}."
    raise Http404


def _was_edited(form: QueryDict, name: str) -> bool:
    """Whether a field differs from what the page showed. One that does not must not undo a change on Prolific."""
    return name in form and edits.digest(form[name]) != edits.shown_in(form).get(name)


def _draft_changes(form: QueryDict) -> dict[str, Any]:
    typed = {name: form.get(name, "").strip() for name in drafts.CHANGEABLE if _was_edited(form, name)}
    changes: dict[str, Any] = {name: text or None for name, text in typed.items()}
    for name in typed.keys() & {"countries", "languages"}:
        changes[name] = [each.strip() for each in typed[name].split(";") if each.strip()]
    if "filters" in typed:
        changes["filters"] = filters.from_lines(typed["filters"].splitlines())
    return changes


def _quote(listing: ProlificListing, kind: str, form: QueryDict) -> ledger.Quote:
    names = form.getlist("annotator")
    match kind:
        case "publish":
            return quotes.publish(listing)
        case "places":
            return quotes.add_places(listing, _number(form, "total"))
        case "approve":
            return quotes.approve(listing, names)
        case "bonus":
            return quotes.bonus(listing, names, form.get("amount", ""), form.get("reason", ""))
    raise Http404


def _number(form: QueryDict, name: str) -> int | None:
    if not (text := form.get(name, "").strip()):
        return None
    if not re.fullmatch("[0-9]{1,9}", text) or not 0 < int(text) <= drafts.MOST_PLACES:
        raise InputError(f"Give the {name} as a whole number from 1 to {drafts.MOST_PLACES:,}.")
    return int(text)
