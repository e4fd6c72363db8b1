"""From the study's link to consent."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from annotation.collection import entry, phrases, recruiters
from annotation.collection.display import consent_facts
from annotation.collection.forms import OpeningForm
from annotation.collection.recruiters import IdNeededError, NotNowError, WrongLinkError
from annotation.collection.tokens import Ticket, Visit, is_simulation
from annotation.collection.views.page_cache import Blanks
from annotation.collection.views.pages import annotator_page, ending, notice, show, to_current_page, turned_away
from annotation.models import Study
from annotation.specification.procedure import Outcome


@annotator_page
def join(request: HttpRequest, slug: str) -> HttpResponse:
    """The study's link. It leads a newcomer to the consent page, and anyone else back to their run."""
    try:
        study = Study.objects.named(slug)
    except Study.DoesNotExist:
        raise Http404 from None
    if not study.opened_at:
        return turned_away(study, study.status)
    try:
        if request.method == "POST":
            return _answer_consent(request, study, Ticket.unsign(study, request.POST.get("token", "")))
        if token := request.GET.get("ticket"):
            ticket = Ticket.unsign(study, token)
            return _resume(study, ticket) or _welcome(request, study, ticket)
        return _arrive(request, study)
    except IdNeededError as error:
        # Asked even when the study is full, because this may be someone coming back.
        return show(study, "participant", errors=[("participant", "id_invalid")] if error.invalid else [])
    except WrongLinkError:
        # Erasure deletes the invitation, which is also the id.
        if (invitation := request.GET.get("invitation", "").strip()) and entry.has_consented(study, invitation):
            return _taken_part(study, invitation)
        return notice(study, "wrong_link", status=400)
    except entry.TurnedAwayError as refusal:
        return turned_away(study, refusal.reason)
    except NotNowError:
        return notice(study, "not_now", status=503)


@annotator_page
def consent_copy(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study.objects.exclude(opened_at=None), slug=slug)
    if not study.consent:
        raise Http404
    heading = phrases.say(study.procedure.phrases, "consent_heading")
    facts = "\n".join(f"{name}: {value}" for name, value in consent_facts(study))
    text = "\n\n".join((study.title, heading, study.consent.strip(), facts))
    headers = {"Content-Disposition": content_disposition_header(True, f"consent-{study.slug}.txt") or ""}
    # The byte-order mark tells editors on phones which encoding it is.
    return HttpResponse(f"\N{BYTE ORDER MARK}{text}\n", content_type="text/plain; charset=utf-8", headers=headers)


def _arrive(request: HttpRequest, study: Study) -> HttpResponse:
    simulated, query = is_simulation(study, request.GET.get("simulated")), request.GET.dict()
    recruiter = recruiters.TYPES["link"](type="link") if simulated else recruiters.of(study)
    person = recruiter.identify(study, query)
    ticket = Ticket(person.participant, simulated, session=person.session)
    if resumed := _resume(study, ticket):
        return resumed
    recruiter.verify(study, person, query)
    if recruiter.link_is_fleeting:
        return HttpResponseRedirect(ticket.path(study), status=303)
    return _welcome(request, study, ticket)


def _resume(study: Study, ticket: Ticket) -> HttpResponse | None:
    known = entry.known_annotator(study, ticket)
    return to_current_page(entry.visit_to(known, ticket.visit)) if known else None


def _welcome(request: HttpRequest, study: Study, ticket: Ticket) -> HttpResponse:
    try:
        entry.check_welcome(study, ticket)
    except entry.TurnedAwayError as refusal:
        return _turn_away(study, ticket, refusal.reason)
    entry.note_arrival(study, ticket.participant)
    return _consent_page(request, study, ticket)


def _answer_consent(request: HttpRequest, study: Study, ticket: Ticket) -> HttpResponse:
    if "decline" in request.POST:
        return _decline(study, ticket)
    form = OpeningForm(study, request.POST, consent=bool(study.consent), opt_out=not study.procedure.opening_pages)
    if not form.is_valid():
        return _consent_page(request, study, ticket, form)
    try:
        annotator = entry.consent(study, ticket, form.cleaned_data["opted_out"])
    except entry.TurnedAwayError as refusal:
        return _turn_away(study, ticket, refusal.reason)
    return to_current_page(Visit(annotator.pk, ticket.visit))


def _decline(study: Study, ticket: Ticket) -> HttpResponse:
    if known := entry.known_annotator(study, ticket):
        # They agreed on another page, so there is a run to leave.
        return HttpResponseRedirect(entry.visit_to(known, ticket.visit).page_path("leave"), status=303)
    if entry.has_consented(study, ticket.participant):
        return _taken_part(study, ticket.participant)
    entry.note_arrival(study, ticket.participant, entry.Fate.DECLINED)
    return ending(study, "declined", Outcome.DECLINED, ticket.participant)


def _turn_away(study: Study, ticket: Ticket, reason: str) -> HttpResponse:
    if reason == entry.TAKEN_PART:
        return _taken_part(study, ticket.participant)
    entry.note_arrival(
        study, ticket.participant, entry.Fate.BARRED if reason == entry.BARRED else entry.Fate.TURNED_AWAY
    )
    return turned_away(study, reason)


def _taken_part(study: Study, participant: str) -> HttpResponse:
    """Show someone whose id was erased or purged that they have taken part.

    They may have earned their pay, so the page does not ask them to return their submission.
    """
    if outcome := entry.outcome_before_erasure(study, participant):
        return ending(study, "erased", outcome, participant)
    return notice(study, entry.TAKEN_PART)


def _consent_page(
    request: HttpRequest, study: Study, ticket: Ticket, refused: OpeningForm | None = None
) -> HttpResponse:
    token, batch = ticket.sign(study), entry.batch_size(study)

    def render(token: str) -> HttpResponse:
        return show(
            study,
            "consent",
            refused,
            token=token,
            lasting_address=Ticket.path_with(study, token),
            batch=batch,
            facts=consent_facts(study),
            ticked=request.POST.getlist("opt_out"),
        )

    if request.method == "POST":
        return render(token)
    blanks, wording = Blanks(), (study.title, study.consent, study.instructions, study.procedure_json)
    mark = blanks.mark(token)
    return blanks.filled((study.slug, *wording, batch, *study.optional_categories), lambda: render(mark))
