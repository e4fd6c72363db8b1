"""Tells a study's owners of the withdrawals that they can still object to."""

from django.db.models import QuerySet
from django.urls import reverse

from annotation.collection import pay
from annotation.models import Study, Withdrawal
from annotation.team import audit, mail


def pending(*studies: Study) -> QuerySet[Withdrawal]:
    return (
        Withdrawal.objects.filter(annotator__study__in=studies).select_related("annotator").defer("rows").order_by("pk")
    )


def notice(withdrawal: Withdrawal) -> str:
    return (
        f"Someone with the id of {withdrawal.annotator.pseudonym} has withdrawn, but could not prove all the answers "
        f"theirs. Those are out of the results, and will be erased on {withdrawal.erase_at:%-d %B %Y} unless an owner "
        f"objects. {pay.warning_before_erasing(withdrawal.annotator)}"
    ).strip()


def mail_owners(study: Study) -> None:
    """Send each owner one mail about all new withdrawals. If the mail server takes none, the next call tries again."""
    if not mail.is_configured() or not (new := list(pending(study).filter(owners_told=False))):
        return
    claim = Withdrawal.objects.filter(pk__in=[withdrawal.pk for withdrawal in new])
    if not claim.filter(owners_told=False).update(owners_told=True):
        return
    subject, path = f"An annotator has withdrawn: {study.title}", reverse("review:annotators", args=[study.slug])
    context = {"title": study.title, "notices": list(map(notice, new))}
    sent = [mail.send(owner.email, subject, "team/withdrawn.txt", path, **context) for owner in mail.owners(study)]
    if sent and not any(sent):
        claim.update(owners_told=False)
    elif not all(sent):
        audit.record(study, "system", "could not email an owner")
