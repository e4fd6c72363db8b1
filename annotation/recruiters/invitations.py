"""A link for each person, good for one run."""

import secrets
from collections.abc import Mapping

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.database.bulk import insert
from annotation.database.long_writes import long_write
from annotation.models import Annotator, Event, Invitation, Study
from annotation.recruiters.base import Entry, Redirecting, WrongLinkError, is_id


class Invitations(Redirecting):
    def link_query(self, study: Study) -> str:
        return "?invitation=CODE"

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        code = query.get("invitation", "").strip()
        if not is_id(code) or not study.invitations.filter(code=code).exists():
            raise WrongLinkError
        return Entry(code)

    def forget(self, study: Study, annotator: Annotator | None) -> None:
        codes = study.invitations.all()
        if annotator is not None:
            codes = codes.filter(code__in=study.recruiter_ids.filter(annotator=annotator).values("value"))
        codes.delete()


@long_write()
def invite(study: Study, count: int, actor: str) -> list[str]:
    """The path of each new invitation."""
    if study.procedure.recruiter["type"] != "invitations":
        raise InputError(f"The study '{study}' takes no invitations. Its study file needs 'recruiter: invitations'.")
    if study.simulated:
        raise InputError(f"The study '{study}' holds simulated annotators, and admits no people. Invite to a copy.")
    if not 1 <= count <= limits.INVITATIONS:
        raise InputError(f"Ask for a whole number of invitations, from 1 to {limits.INVITATIONS:,}.")
    codes = [secrets.token_hex(10) for _ in range(count)]
    insert(Invitation, ["code"], ([code] for code in codes), study=study)
    Event.objects.create(study=study, actor=actor, action="made invitations", detail=str(count))
    path = study.join_path
    return [f"{path}?invitation={code}" for code in codes]
