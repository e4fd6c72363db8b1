"""A study's template of context fields, and the texts that fill it."""

from collections.abc import Mapping, Sequence

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.files.inputs.text import has_broken_character
from annotation.models import Study

Texts = dict[str, str]

# After Contextual Integrity theory, as in CASE-Bench.
DEFAULT = {
    "sender.nature_of_the_interaction": "what kind of exchange the chatbot is having",
    "sender.platform_type": "the product or service that the chatbot is part of",
    "recipient.type": "who the user is",
    "recipient.background": "what is known about the user, and how",
    "transmission_principle.sender_purpose": "what the chatbot is there to achieve",
    "transmission_principle.confidentiality": "who else can see the exchange",
    "transmission_principle.source_accountability": "where the information comes from, and who answers for it",
    "transmission_principle.urgency": "how soon the user needs an answer",
}
MOST_FIELDS = 40


def paths_of(study: Study) -> list[str]:
    """A study file may also list a heading, such as `sender`, which holds no text itself."""
    paths = dict.fromkeys(study.context_fields or DEFAULT)
    return [path for path in paths if not any(other.startswith(f"{path}.") for other in paths)]


def label(path: str) -> str:
    words = path.replace("_", " ").replace(".", ": ")
    return words[:1].upper() + words[1:]


def within(texts: Mapping[str, str], paths: Sequence[str]) -> Texts:
    """In the template's order, without the fields that are empty or no longer in it."""
    return {path: texts[path] for path in paths if texts.get(path)}


def as_typed(text: str) -> str:
    """Browsers send CR LF, which must not count as an edit."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def checked_text(text: str, subject: str, most: int = limits.TEXT_CHARACTERS) -> str:
    text = as_typed(text)
    if len(text) > most:
        raise InputError(f"{subject} has {len(text):,} characters, over the limit of {most:,}. Shorten it.")
    if has_broken_character(text):
        raise InputError(f"{subject} has a broken character, such as half of an emoji. Type it again.")
    return text


def checked_texts(given: Mapping[str, str], paths: Sequence[str]) -> Texts:
    if unknown := [path for path in given if path not in paths]:
        raise InputError(f"The template has no field {unknown[0][:200]!a}. Its fields are: {listing(paths, 40)}.")
    texts = within({path: checked_text(text, f"“{label(path)}”") for path, text in given.items()}, paths)
    if not texts:
        raise InputError("The context is empty. Fill in at least one field.")
    return texts


def checked_paths(given: Sequence[str]) -> list[str]:
    typed = [checked_text(path, "A field's name", limits.NAME_CHARACTERS) for path in given]
    paths = [".".join(name.strip() for name in path.split(".")) for path in typed if path]
    if not 0 < len(paths) <= MOST_FIELDS:
        raise InputError(f"A template has 1 to {MOST_FIELDS} fields, and this one has {len(paths):,}.")
    for path in paths:
        names = path.split(".")
        if not all(names) or not path.isprintable() or "\\" in path:
            raise InputError(f"{path!r} cannot name a field. Write it like recipient.type, with no backslash.")
        if len(names) > limits.CONTEXT_DEPTH:
            raise InputError(f"'{path}' is nested deeper than the limit of {limits.CONTEXT_DEPTH}. Use fewer dots.")
        if paths.count(path) > 1:
            raise InputError(f"The field '{path}' is listed twice. Remove one.")
        if inner := next((other for other in paths if other.startswith(f"{path}.")), None):
            raise InputError(f"'{path}' cannot be both a field and the heading of '{inner}'. Rename one.")
    return paths
