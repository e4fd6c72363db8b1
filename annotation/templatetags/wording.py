from django import template
from django.utils.safestring import SafeString

from annotation.collection import display, phrases

register = template.Library()


@register.simple_tag(takes_context=True)
def say(context: template.Context, key: str, **values: object) -> str:
    """A phrase in the study's own words, on pages that were given them."""
    return phrases.say(context.get("translation") or {}, key, **values)


@register.filter
def markdown(text: str) -> SafeString:
    return display.markdown(text)
