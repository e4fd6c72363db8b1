"""Signed tokens, which stand in for cookies on annotator pages. None says anything about the condition."""

import secrets
import time
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Self

from django.core import signing
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from annotation.models import Study


def _random_key() -> str:
    return secrets.token_hex(12)


def _signer(purpose: str) -> signing.Signer:
    return signing.Signer(salt=f"casebench.{purpose}", sep=".")


@dataclass(frozen=True)
class Ticket:
    """Proves that the link was checked. The consent form carries it, so that no id is stored before consent."""

    participant: str
    simulated: bool
    visit: str = field(default_factory=_random_key)
    session: str = ""

    def sign(self, study: Study) -> str:
        return _signer(f"arrival.{study.pk}").sign_object(astuple(self))

    @classmethod
    def unsign(cls, study: Study, token: str) -> Self:
        return cls(*_signer(f"arrival.{study.pk}").unsign_object(token))

    def path(self, study: Study) -> str:
        return self.path_with(study, self.sign(study))

    @staticmethod
    def path_with(study: Study, token: str) -> str:
        return f"{study.join_path}?ticket={token}"


@dataclass(frozen=True)
class Visit:
    """One entry through the study's link. Earlier answers belong to the visit on which they were given."""

    annotator_id: int
    key: str = field(default_factory=_random_key)
    # Until then it can only consent, leave, report a problem or read the last page.
    has_consented: bool = True

    def sign(self) -> str:
        return self._token

    @cached_property
    def _token(self) -> str:
        return _signer("visit").sign(f"{self.annotator_id}-{self.key}{'' if self.has_consented else '-new'}")

    @classmethod
    def unsign(cls, token: str) -> Self:
        annotator_id, key, *is_new = _signer("visit").unsign(token).split("-")
        return cls(int(annotator_id), key, not is_new).known_as(token)

    def known_as(self, token: str) -> Self:
        """Return a copy that puts this token in its addresses, in place of signing a new one."""
        visit = type(self)(self.annotator_id, self.key, self.has_consented)
        vars(visit)["_token"] = token
        return visit

    def path(self, position: int | None = None) -> str:
        return self._run_path if position is None else self.page_path(str(position))

    def page_path(self, name: str) -> str:
        """Every page of a run lies under the run's own address."""
        return f"{self._run_path}{name}/"

    @cached_property
    def _run_path(self) -> str:
        return reverse("collection:run", args=[self.sign()])


@dataclass(frozen=True)
class RenderedForm:
    """One showing of one task."""

    key: str = field(default_factory=_random_key)
    shown_at: float = field(default_factory=time.time)

    def sign(self, visit: Visit, position: int) -> str:
        return _signer(f"form.{visit.annotator_id}.{visit.key}.{position}").sign_object((self.key, self.shown_at))

    @classmethod
    def unsign(cls, visit: Visit, position: int, token: str) -> Self:
        return cls(*_signer(f"form.{visit.annotator_id}.{visit.key}.{position}").unsign_object(token))


def simulation_key(study: Study) -> str:
    """Return the secret by which simulated annotators declare themselves, which nobody else can do."""
    return _signer("simulation").signature(str(study.pk))


def is_simulation(study: Study, key: str | None) -> bool:
    """Whether a link's `key` marks a simulated annotator. Raises BadSignature if it is there but wrong."""
    if key is not None and not constant_time_compare(key, simulation_key(study)):
        raise signing.BadSignature("wrong simulation key")
    return key is not None
