"""`{{ name|condition:study }}` is a condition's colour and readable name, and `condition_name` the name alone.

`{{ message|with_condition_names:study }}` puts readable names into a warning.
Where there is no study, give the names of all the conditions in its place.
"""

from collections.abc import Iterable

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from analysis.common.conditions import Look, looks, with_labels
from annotation.models import Study

register = template.Library()


@register.filter
def condition(name: str, among: Study | Iterable[str]) -> SafeString | str:
    look = _looks(among).get(name)
    if look is None:
        return name
    return with_swatch(look.colour, look.label)


def with_swatch(colour: str, words: str) -> SafeString:
    # Drawn, because the pages' security policy allows no `style` attribute.
    swatch = '<svg class="swatch" viewBox="0 0 2 2" aria-hidden="true"><circle cx="1" cy="1" r="1" fill="{}"/></svg>{}'
    return format_html(swatch, colour, words)


@register.filter
def condition_name(name: str, among: Study | Iterable[str]) -> str:
    look = _looks(among).get(name)
    return look.label if look else name


@register.filter
def with_condition_names(message: str, among: Study | Iterable[str]) -> str:
    return with_labels(message, _looks(among))


def _looks(among: Study | Iterable[str]) -> dict[str, Look]:
    return among.condition_looks if isinstance(among, Study) else looks(among)
