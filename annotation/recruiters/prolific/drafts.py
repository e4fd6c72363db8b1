"""Creates the study on Prolific, or rewrites it while it is a draft. Neither spends anything."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from html import escape
from typing import Any

from pydantic import ValidationError

from analysis.common.errors import InputError, invalid
from annotation.models import ProlificListing
from annotation.recruiters.prolific import codes, filters, listings, recruitment, replies, sync
from annotation.recruiters.prolific.client import Client
from annotation.recruiters.prolific.recruiter import Prolific
from annotation.recruiters.prolific.transport import NoAnswerError, ProlificError

# A study file is fixed once its study opens, and these must still be open to correction.
CHANGEABLE = ("reward", "minutes", *filters.NAMED, "filters")
MOST_PLACES = 100_000
_DESCRIPTION = "You will read requests that were sent to a chatbot, and give your own judgment of each."


def save(listing: ProlificListing, changes: Mapping[str, Any], total: int | None, actor: str) -> None:
    """Create or change the draft, with `total` places if that is given.

    `changes` are settings from CHANGEABLE. Whatever they leave out stays as it is on Prolific.
    """
    api = listings.client(listing)
    listings.require_real(listing.study)
    listings.require_public_address()
    remote = _draft_there(listing, api)
    changed_filters = _change_terms(listing, changes)
    terms = listings.terms(listing)
    there = round(remote.total_available_places or 0) if remote else 0
    total = total or there or listing.places or recruitment.annotators_needed(listing.study)
    # What is on Prolific stands, or was last seen there, unless it is given anew.
    cents, minutes = (remote.reward, remote.estimated_completion_time) if remote else (listing.reward, listing.minutes)
    kept = {"reward": Decimal(round(cents or 0)) / 100, "minutes": minutes}
    terms = terms.model_copy(update={name: value for name, value in kept.items() if value and name not in changes})
    fields = _fields(listing, terms, total)
    wanted = [each for each in terms.all_filters().values() if not each.is_empty]
    offered = api.filters() if wanted or changed_filters or (remote and remote.filters) else []
    chosen = _merged_filters(wanted, changed_filters, remote, offered)
    if remote is None:
        _create(listing, fields | _first_fields(terms) | {"filters": chosen}, api)
    else:
        api.change_study(remote.id, fields | ({} if chosen == (remote.filters or []) else {"filters": chosen}))
    listing.filters = [filters.described(each, offered) for each in chosen]
    listing.save(update_fields=["terms", "filters"])
    listing.log(actor, "saved the draft", f"{total} places")
    sync.catch_up(listing)


def _draft_there(listing: ProlificListing, api: Client) -> replies.Study | None:
    if not listing.remote_id:
        return None
    try:
        remote = api.study(listing.remote_id)
    except ProlificError as error:
        # It was deleted on Prolific, as only drafts can be.
        if error.status == 404 and listing.status == ProlificListing.DRAFT:
            return None
        raise
    if remote.status != ProlificListing.DRAFT:
        raise InputError("The study is published, so only its places can change.")
    return remote


def _create(listing: ProlificListing, fields: Mapping[str, Any], api: Client) -> None:
    try:
        remote_id = api.create_study(fields).id
    except NoAnswerError as error:
        raise InputError(error, " If the draft is on Prolific, link it by its id. Otherwise try again.") from None
    unchanged = ProlificListing.objects.filter(pk=listing.pk, remote_id=listing.remote_id)
    if not unchanged.update(remote_id=remote_id, status=ProlificListing.DRAFT, terms=listing.terms):
        with suppress(ProlificError):
            api.delete_draft(remote_id)
        raise InputError("A draft was created a moment ago, so this one was dropped.")
    listing.refresh_from_db()


def _change_terms(listing: ProlificListing, changes: Mapping[str, Any]) -> set[str]:
    """Check the changes and put them into the unsaved listing. Returns the ids of the filters that they name."""
    earlier = listings.terms(listing)
    try:
        given = Prolific.model_validate({"type": earlier.type, **changes})
    except ValidationError as error:
        raise invalid(error, Prolific) from None
    general = {each.filter_id for each in given.filters}
    named = {filter_id for name, filter_id in filters.NAMED.items() if name in changes}
    kept = [each for each in earlier.filters if each.filter_id not in general | named]
    # An empty one is kept where it must outrank a named setting.
    new = [each for each in given.filters if not each.is_empty or each.filter_id in filters.NAMED.values()]
    stored = [each.model_dump(mode="json", exclude_defaults=True) for each in (*kept, *new)]
    listing.terms = listing.terms | dict(changes) | ({"filters": stored} if general or earlier.filters else {})
    return general | named


def _merged_filters(
    wanted: Sequence[filters.Filter], changed: set[str], remote: replies.Study | None, offered: Sequence[replies.Filter]
) -> list[filters.Sent]:
    """Return the filters to send: Prolific's own, except those that were `changed`, and any of ours that it lacks."""
    there = (remote and remote.filters) or []
    if remote and remote.filter_set_id:
        if changed:
            raise InputError("The draft uses a filter set, which Prolific cannot mix with filters. Change it there.")
        return there
    # A misspelt removal would otherwise do nothing, in silence.
    for name in changed - {each.get("filter_id") for each in there} - set(filters.NAMED.values()):
        filters.check_known(name, offered)
    kept = [each for each in there if each.get("filter_id") not in changed]
    present = {each.get("filter_id") for each in kept}
    return kept + [filters.as_sent(each, offered) for each in wanted if each.filter_id not in present]


def _fields(listing: ProlificListing, terms: Prolific, total: int) -> dict[str, Any]:
    """What every save sends."""
    study = listing.study
    if terms.reward is None or terms.minutes is None:
        raise InputError("The draft needs a reward and an estimated time. Give 'reward' and 'minutes'.")
    if not total:
        raise InputError(f"The study '{study}' needs no annotators. Set its judgments per task, or give the places.")
    fields: dict[str, Any] = {
        "name": study.title,
        "internal_name": study.slug,
        "external_study_url": listings.study_url(listing),
        "prolific_id_option": "url_parameters",
        "completion_codes": codes.completion_codes(study),
        "total_available_places": total,
        "estimated_completion_time": terms.minutes,
        "reward": int(terms.reward * 100),
    }
    if study.procedure.content_warning or terms.content == "explicit":
        fields |= {"content_warnings": [terms.content], "content_warning_details": study.procedure.content_warning}
    if terms.project:
        fields["project"] = terms.project
    if terms.signed_entry:
        fields["is_external_study_url_secure"] = True
    return fields


def _first_fields(terms: Prolific) -> dict[str, Any]:
    """What only a new draft is given, so that edits on Prolific stand."""
    paragraphs = (terms.description or _DESCRIPTION).split("\n\n")
    return {
        "description": "".join(f"<p>{escape(paragraph, quote=False)}</p>" for paragraph in paragraphs),
        "device_compatibility": ["desktop", "tablet", "mobile"],
        "study_labels": ["annotation"],
    }
