"""Prolific's part of a study file, and of an annotator's way in and out."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Literal
from urllib.parse import urlencode

from pydantic import Field

from annotation import limits
from annotation.models import Annotator, ProlificListing, Study
from annotation.procedure import Name, Text
from annotation.recruiters.base import Entry, Recruiter, WrongLinkError
from annotation.recruiters.prolific import entry as newcomers
from annotation.recruiters.prolific import roster

# Prolific's own ids are this long. Others are let through for trials, as long as they are safe in an API path.
ID_LENGTH = 24
ID_CHARACTER = "[A-Za-z0-9_-]"
PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


class Prolific(Recruiter):
    code_per_outcome = True
    link_is_fleeting = True

    reward: Decimal | None = Field(None, gt=0, le=1000, decimal_places=2)
    # Only for a study with no API token. With one, the workspace says.
    currency: Literal["GBP", "USD"] = "GBP"
    minutes: int | None = Field(None, ge=1, le=1440)
    description: Text = ""
    countries: list[Name] = []
    languages: list[Name] = []
    min_approval_rate: int | None = Field(None, ge=0, le=100)
    content: Literal["sensitive", "explicit"] = "sensitive"
    project: str = Field("", pattern=f"^([A-Za-z0-9]{{{ID_LENGTH}}})?$")
    signed_entry: bool = False

    def link_query(self, study: Study) -> str:
        return "?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        participant, remote_id, session = ids = [query.get(name, "").strip() for name in PARAMETERS]
        if not all(re.fullmatch(f"{ID_CHARACTER}{{1,{limits.NAME_CHARACTERS}}}", each) for each in ids):
            raise WrongLinkError
        listing = ProlificListing.objects.filter(study=study).exclude(remote_id="").first()
        if listing is None or not newcomers.is_our_study(listing, remote_id, session):
            raise WrongLinkError
        return Entry(participant, session)

    def verify(self, study: Study, entry: Entry, query: Mapping[str, str]) -> None:
        listing = ProlificListing.objects.select_related("study").get(study=study)
        parameters = {name: query.get(name, "").strip() for name in PARAMETERS}
        newcomers.verify(listing, entry, parameters, query.get("prolific_token", ""), token_required=self.signed_entry)

    def exit_url(self, code: str, participant: str) -> str:
        return f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}" if code else ""

    def forget(self, study: Study, annotator: Annotator | None) -> None:
        roster.forget(study, annotator)

    def pause_soon(self, study: Study) -> None:
        # Polling pauses any stopped study that it finds recruiting.
        ProlificListing.objects.filter(study=study).update(sync_due_at=None)

    def is_listed(self, study: Study) -> bool:
        return ProlificListing.objects.filter(study=study).exclude(remote_id="").exists()

    def payment_columns(self, study: Study) -> dict[int, dict[str, str]]:
        return roster.payment_columns(study)
