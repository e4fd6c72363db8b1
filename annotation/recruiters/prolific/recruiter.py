"""Prolific's part of a study file, and of an annotator's way in and out."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import Field, field_validator

from analysis.common import limits
from analysis.common.settings import Name, Text
from annotation.collection.recruiters import Entry, Recruiter, Standing, WrongLinkError
from annotation.models import Annotator, ProlificListing, Study
from annotation.recruiters.prolific import allowance, roster, standings
from annotation.recruiters.prolific import entry as newcomers
from annotation.recruiters.prolific.filters import NAMED, Filter, Range, from_mapping
from annotation.specification.procedure import Pay

# Prolific's own ids are this long. Others are let through for trials, as long as they are safe in an API path.
ID_LENGTH = 24
ID_CHARACTER = "[A-Za-z0-9_-]"
PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


class Prolific(Recruiter):
    code_per_outcome = True
    link_is_fleeting = True
    keeps_submissions = True
    payment_columns = standings.COLUMNS

    reward: Decimal | None = Field(None, gt=0, le=1000, decimal_places=2)
    # Only for a study with no API token. With one, the workspace says.
    currency: Literal["GBP", "USD"] = "GBP"
    minutes: int | None = Field(None, ge=1, le=1440)
    description: Text = ""
    countries: list[Name] = []
    languages: list[Name] = []
    min_approval_rate: int | None = Field(None, ge=0, le=100)
    filters: list[Filter] = Field([], max_length=100)
    content: Literal["sensitive", "explicit"] = "sensitive"
    project: str = Field("", pattern=f"^([A-Za-z0-9]{{{ID_LENGTH}}})?$")
    signed_entry: bool = False

    @field_validator("filters", mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return from_mapping(given) if isinstance(given, Mapping) else given

    @field_validator("filters")
    @classmethod
    def _named_once(cls, given: list[Filter]) -> list[Filter]:
        names = [each.filter_id for each in given]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' is given twice. Put its choices, or its groups, into one")
        return given

    def all_filters(self) -> dict[str, Filter]:
        """Return every filter by its id, with those for settings such as `countries`. An entry in `filters` wins."""
        rate = Range(lower=self.min_approval_rate, upper=100) if self.min_approval_rate else None
        named = [
            Filter(filter_id=NAMED["countries"], selected_values=self.countries),
            Filter(filter_id=NAMED["languages"], selected_values=self.languages),
            Filter(filter_id=NAMED["min_approval_rate"], selected_range=rate),
        ]
        return {each.filter_id: each for each in (*named, *self.filters)}

    def stored(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json", exclude={"filters"})
        given = [each.model_dump(mode="json", exclude_defaults=True) for each in self.filters]
        return settings | ({"filters": given} if given else {})

    def link_query(self) -> str:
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

    def cost_of_run(self, study: Study, reward: Decimal) -> Decimal:
        return Decimal(allowance.cost_of_place(study.pk, int(reward * 100))) / 100

    def update_soon(self, study: Study) -> None:
        # Polling pauses any stopped study that it finds recruiting, and adds places to one that has grown.
        ProlificListing.objects.filter(study=study).update(sync_due_at=None)

    def is_listed(self, study: Study) -> bool:
        return ProlificListing.objects.filter(study=study).exclude(remote_id="").exists()

    @classmethod
    def listed_pays(cls, studies: Sequence[Study]) -> dict[int, Pay]:
        usual = {study.pk: cls.model_validate(study.procedure.recruiter).currency for study in studies}
        listed = ProlificListing.objects.filter(study__in=studies).exclude(reward=0)
        return {
            pk: Pay(reward=Decimal(cents) / 100, currency=currency or usual[pk])
            for pk, cents, currency in listed.values_list("study", "reward", "currency")
        }

    def own_pay(self) -> Pay | None:
        return Pay(reward=self.reward, currency=self.currency) if self.reward else None

    def standings(self, study: Study, reward: Decimal | None) -> dict[str, Standing]:
        listing = ProlificListing.objects.filter(study=study).first()
        return standings.by_session(listing, reward) if listing else {}
