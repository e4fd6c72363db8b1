"""The recruiters that need nothing but a link."""

import re
import secrets
from collections.abc import Mapping
from urllib.parse import quote

from pydantic import field_validator

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.settings import setting
from annotation.collection.recruiters import Entry, IdNeededError, Recruiter, WrongLinkError, is_id
from annotation.database.bulk import insert
from annotation.database.long_writes import long_write
from annotation.models import Annotator, Invitation, Study
from annotation.team import audit

_BLANK = re.compile(r"\{(code|participant)\}")


class Redirecting(Recruiter):
    """A recruiter whose last page may lead on to an address of the researcher's choice."""

    redirect: str = setting(
        "", "Where the last page leads", "Not for Prolific. {code} and {participant} are filled in.", max_length=2000
    )

    @field_validator("redirect")
    @classmethod
    def _address(cls, url: str) -> str:
        if url and not re.fullmatch(r"https?://[^\s/]+\S*", url):
            raise ValueError("give a whole address that starts with https://, with no spaces")
        if re.search(r"[{}]", _BLANK.sub("", url)):
            raise ValueError("only {code} and {participant} are filled in. Use those")
        return url

    def exit_url(self, code: str, participant: str) -> str:
        # Many panels give credit to whoever reaches the address, so a run with no code is not sent there.
        if not code or ("{participant}" in self.redirect and not participant):
            return ""
        values = {"code": code, "participant": participant}
        return _BLANK.sub(lambda match: quote(values[match[1]], safe=""), self.redirect)


class Link(Redirecting):
    """Any panel that can put an id into a link."""

    parameter: str = setting(
        "participant",
        "Name of the id in the link",
        "Only for a link with an id.",
        pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,49}$",
    )

    @field_validator("parameter")
    @classmethod
    def _not_our_own(cls, name: str) -> str:
        if name in ("ticket", "simulated"):
            raise ValueError("The platform uses this name itself. Choose another")
        return name

    def link_query(self) -> str:
        return f"?{self.parameter}=ID"

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        # A typed id comes first, since it replaces one that was not valid.
        participant = (query.get("participant") or query.get(self.parameter, "")).strip()
        if not is_id(participant):
            raise IdNeededError(invalid=bool(participant))
        return Entry(participant)


class Anonymous(Redirecting):
    """One link for everybody. Nothing stops a person from taking part twice."""

    link_is_fleeting = True

    def link_query(self) -> str:
        return ""

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        return Entry(f"anonymous-{secrets.token_hex(10)}")


class Invitations(Redirecting):
    """A link for each person, good for one run."""

    def link_query(self) -> str:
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
    """Make `count` single-use invitations, and return their paths."""
    if study.procedure.recruiter["type"] != "invitations":
        raise InputError(f"The study '{study}' takes no invitations. Its study file needs 'recruiter: invitations'.")
    if study.simulated:
        raise InputError(f"The study '{study}' holds simulated annotators, and admits no people. Invite to a copy.")
    if not 1 <= count <= limits.INVITATIONS:
        raise InputError(f"Ask for a whole number of invitations, from 1 to {limits.INVITATIONS:,}.")
    codes = [secrets.token_hex(10) for _ in range(count)]
    insert(Invitation, ["code"], ([code] for code in codes), study=study)
    audit.record(study, actor, "made invitations", str(count))
    path = study.join_path
    return [f"{path}?invitation={code}" for code in codes]
