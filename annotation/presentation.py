"""Turns stored text into what an annotator reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from analysis.stats.vocabulary import canonical_column
from annotation import wording
from annotation.tables.contexts import Context

# No raw HTML, and no images, which would tell a third party who is reading.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("image")


@dataclass(frozen=True)
class Section:
    heading: str
    fields: list[tuple[str, str]]


def markdown(text: str) -> SafeString:
    return SafeString(_MARKDOWN.render(text))


def context_sections(context: Context) -> list[Section]:
    """A section for each branch of the tree. Fields at its top share a section with no heading."""
    sections: list[Section] = []
    for name, node in context.items():
        if isinstance(node, dict):
            sections.append(
                Section(wording.CONTEXT_HEADINGS.get(canonical_column(name), _label(name)), list(_fields(node, ())))
            )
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


def _label(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]
