"""What the platform needs from a way of finding annotators."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, ClassVar

from analysis.common import limits
from analysis.common.settings import SettingGroup
from annotation.models import Annotator, Study
from annotation.specification.procedure import Pay

# Braces, or the ID of our own printed link, are a placeholder left in. Everyone would share one run.
_ID = re.compile(rf"(?!ID$)[^{{}}\x00-\x1f]{{1,{limits.NAME_CHARACTERS}}}")


@dataclass(frozen=True)
class Entry:
    """Who has arrived, according to their link."""

    participant: str
    # Where there is one, it must match for the run to be resumed.
    session: str = ""


@dataclass(frozen=True)
class Standing:
    """What is left to pay of one run's reward, supposing that it was earned."""

    # None if it is not known.
    owed: Decimal | None
    note: str = ""
    # What the recruiter adds to the payment file.
    columns: Mapping[str, str] = field(default_factory=dict)
    # The run earned the reward, and its participant id has since been erased or purged.
    earned_without_id: bool = False


class IdNeededError(Exception):
    """The link has no usable id, and the visitor may type one."""

    def __init__(self, *, invalid: bool) -> None:
        self.invalid = invalid


class WrongLinkError(Exception):
    """The link is not one of this study's. Nothing is stored."""


class NotNowError(Exception):
    """The link cannot be checked at the moment. The visitor is asked to try again."""


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


class Recruiter(SettingGroup):
    """A way of finding annotators. Its fields are the `recruiter` part of a study file."""

    # Whether every outcome gets a code of its own, in place of the one completion code.
    code_per_outcome: ClassVar[bool] = False
    # Whether opening the link twice could give another answer, so that the browser is sent on to a lasting address.
    link_is_fleeting: ClassVar[bool] = False
    # Whether it has a record of each run, which outlives the participant id, and what that adds to the payment file.
    keeps_submissions: ClassVar[bool] = False
    payment_columns: ClassVar[tuple[str, ...]] = ()

    type: str

    def link_query(self) -> str:
        """What follows the study's join path in the link that the researcher hands out."""
        raise NotImplementedError

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        """Return who opened the link, from its query string. Raises IdNeededError or WrongLinkError."""
        raise NotImplementedError

    def verify(self, study: Study, entry: Entry, query: Mapping[str, str]) -> None:
        """Check that a newcomer really comes from this recruiter. Raises WrongLinkError or NotNowError."""

    def exit_url(self, code: str, participant: str) -> str:
        """Where the last page leads. Empty if the annotator copies the code."""
        return ""

    def forget(self, study: Study, annotator: Annotator | None) -> None:
        """Drops what the recruiter's own tables hold on one person, or on everyone. Runs under the study's lock."""

    def cost_of_run(self, study: Study, reward: Decimal) -> Decimal:
        """Return what a run with this reward costs, with the recruiter's fee."""
        return reward

    def update_soon(self, study: Study) -> None:
        """Arrange that recruitment follows a study that has just stopped or grown.

        It may run under the study's lock, so it must make no request over the network.
        """

    def is_listed(self, study: Study) -> bool:
        """Whether the study exists on the recruiter's side, where real people may find it."""
        return False

    @classmethod
    def listed_pays(cls, studies: Sequence[Study]) -> dict[int, Pay]:
        """The rewards that the recruiter itself reports, by study. They outrank any setting here."""
        return {}

    def listed_pay(self, study: Study) -> Pay | None:
        return self.listed_pays([study]).get(study.pk)

    def own_pay(self) -> Pay | None:
        """The reward in the recruiter's part of the study's settings."""
        return None

    def standings(self, study: Study, reward: Decimal | None) -> dict[str, Standing]:
        """Return what is left to pay of each run, by its session. A run that is not listed is owed the whole reward."""
        return {}

    def stored(self) -> dict[str, Any]:
        """Return the settings as they are stored with the study."""
        return self.model_dump(mode="json")


# By the `type` in a study file. The app fills it at start-up, so that collection knows no recruiter by name.
TYPES: dict[str, type[Recruiter]] = {}


def of(study: Study) -> Recruiter:
    """The study's recruiter, with its settings."""
    settings = study.procedure.recruiter
    return TYPES[settings["type"]].model_validate(settings)
