"""Lets the `study` command freeze a preregistration, which `analysis` keeps."""

from typing import Any

from django.dispatch import Signal

from annotation.models import Study

# Sent with `study` and `actor`. Its one receiver returns the preregistration's status.
freezing_wanted = Signal()


def freeze(study: Study, actor: str) -> dict[str, Any]:
    replies: list[Any] = freezing_wanted.send(Study, study=study, actor=actor)
    return dict(replies[0][1])
