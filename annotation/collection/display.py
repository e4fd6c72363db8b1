"""Turns stored text into what an annotator reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from analysis.common.vocabulary import canonical_column
from annotation.collection import phrases, responses
from annotation.files.rows.contexts import Context
from annotation.models import Exercise, Study, Task
from annotation.specification.factors import SITUATION
from annotation.specification.procedure import Procedure


@dataclass(frozen=True)
class Section:
    heading: str
    fields: list[tuple[str, str]]
    # The key of a translatable heading, for the three parts of the default context.
    phrase: str = ""


@dataclass(frozen=True)
class Material:
    """What there is to judge. It says nothing of where it came from."""

    sections: list[Section]
    conversation: list[dict[str, str]]
    text: str
    image_id: str | None
    image_description: str
    response: str
    # Whether the request goes in the reading pane, and not above the question.
    is_long: bool
    is_as_shown: bool = False
    # The two responses to compare, in the order in which they are shown.
    pair: tuple[str, ...] = ()

    def as_shown(self, procedure: Procedure) -> "Material":
        """Return it with the study's names for context fields, and its formatting of what the chatbot wrote."""
        if self.is_as_shown:
            return self
        # A vignette's sentence stands under the heading "The situation", and needs no such name again.
        names = {f"field_{SITUATION}": ""} | procedure.phrases if procedure.factors else procedure.phrases
        shown: Callable[[str], str] = responses.formatted if procedure.format_responses else str
        return replace(
            self,
            sections=[
                replace(section, fields=[(_field_name(name, names), text) for name, text in section.fields])
                for section in self.sections
            ],
            conversation=[
                turn | {"content": shown(turn["content"])} if turn["role"] == "assistant" else turn
                for turn in self.conversation
            ],
            response=shown(self.response),
            is_as_shown=True,
            pair=tuple(map(shown, self.pair)),
        )

    def with_texts(self, changed: Callable[[str], str]) -> "Material":
        """The same layout, with other words under its headings."""
        sections = [
            Section(section.heading, [(name, changed(text)) for name, text in section.fields], section.phrase)
            for section in self.sections
        ]
        return Material(
            sections,
            [{"role": turn["role"], "content": changed(turn["content"])} for turn in self.conversation],
            changed(self.text),
            self.image_id,
            changed(self.image_description),
            changed(self.response),
            self.is_long,
            self.is_as_shown,
            tuple(map(changed, self.pair)),
        )


def material(source: Task | Exercise, disguise: Task | None = None, systems: Sequence[str] = ()) -> Material:
    """Return what the page of a task or an exercise shows.

    A check borrows the parts that it lacks, such as a context, from the task `disguise`, so that it looks like one.
    `systems` are those whose responses are compared. Without them a task shows none, and an exercise the first two.
    """
    request = source.query if isinstance(source, Task) else source
    lender, lent = (disguise, disguise.query) if disguise else (source, request)
    pictured = request if request.image_id else lent
    conversation, response = request.conversation or lent.conversation, source.response or lender.response
    compared = source.responses or lender.responses
    pair = tuple(compared[system] for system in systems if system in compared)
    if isinstance(source, Exercise) and len(pair) < 2:
        pair = tuple(compared.values())[:2]
    return Material(
        context_sections(source.context or lender.context),
        conversation,
        request.text,
        pictured.image_id,
        pictured.image_description,
        response,
        is_long=bool(conversation or pictured.image_id or response or pair or len(request.text) > 600),
        pair=pair,
    )


@lru_cache(maxsize=64)
def markdown(text: str) -> SafeString:
    # A parser each time, since one that threads share can be caught with its rules half built.
    # No raw HTML, and no images, which would tell a third party who is reading.
    html = MarkdownIt("commonmark", {"html": False}).disable("image").render(text)
    # In a tab of its own, so that the page keeps what was typed on it.
    return SafeString(html.replace("<a href=", '<a target="_blank" href='))


def consent_facts(study: Study) -> list[tuple[str, str]]:
    """Return the headings and values that are listed under the consent text."""
    procedure = study.procedure
    days = procedure.retention_days
    facts = {
        "contact": procedure.contact,
        "ethics_approval": procedure.ethics_approval,
        "retention": phrases.say(procedure.phrases, "retention_text", days=days) if days else "",
        "consent_version": study.consent_version,
    }
    return [(phrases.say(procedure.phrases, key), value) for key, value in facts.items() if value]


def context_sections(context: Context) -> list[Section]:
    """A section for each branch of the tree. Fields at its top share a section with no heading."""
    sections: list[Section] = []
    for name, node in context.items():
        if isinstance(node, dict):
            phrase = key if (key := f"context_{canonical_column(name)}") in phrases.ENGLISH else ""
            sections.append(Section(phrases.ENGLISH.get(phrase, _label(name)), list(_fields(node, ())), phrase))
        elif sections and not sections[-1].heading:
            sections[-1].fields.extend(_fields(node, (name,)))
        else:
            sections.append(Section("", list(_fields(node, (name,)))))
    return sections


def _fields(node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, child in node.items():
            yield from _fields(child, (*path, name))
    elif isinstance(node, list) and not all(isinstance(item, str) for item in node):
        for number, child in enumerate(node, 1):
            yield from _fields(child, (*path, str(number)))
    else:
        yield _label(": ".join(path)), node if isinstance(node, str) else "\n".join(node)


def _field_name(name: str, translation: dict[str, str]) -> str:
    return translation.get(f"field_{canonical_column(name)}", name) if translation else name


def _label(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]
