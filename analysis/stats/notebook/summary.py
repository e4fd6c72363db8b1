"""The few lines that stand for a report or a plan, as text and as HTML."""

from dataclasses import dataclass
from html import escape
from textwrap import fill

from analysis.common.vocabulary import counted
from analysis.stats.finding import finding
from analysis.stats.finding.measures import caption, title
from analysis.stats.finding.size import size
from analysis.stats.focus import top_measures
from analysis.stats.notebook.tables import Tables
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.result import Answer
from analysis.stats.report import Report

_MOST_CAUTIONS = 5


@dataclass(frozen=True)
class Summary:
    headline: str
    sentences: list[str]
    cautions: list[str]
    tables: list[str]

    def text(self) -> str:
        """Return it as plain text."""
        cautions = [f"! {caution}" for caution in self.cautions]
        lines = [self.headline, *self.sentences, *cautions, f"Data frames, as .tables[NAME]: {', '.join(self.tables)}"]
        return "\n".join(fill(line, 100, subsequent_indent="  ") for line in lines)

    def html(self) -> str:
        """Return it as HTML, with no styles, so that it suits any notebook's theme."""
        sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in self.sentences)
        cautions = "".join(f"<li>{escape(caution)}</li>" for caution in self.cautions)
        names = ", ".join(f"<code>{name}</code>" for name in self.tables)
        # The classes keep Jupyter from reading dollar signs in a name as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(self.headline)}</strong></p>{sentences}'
            f"{cautions and f'<ul>{cautions}</ul>'}<p>Data frames, as <code>.tables[NAME]</code>: {names}</p></div>"
        )


def summary(result: Report | Answer | FactorialAnalysis) -> Summary:
    """Return a report's finding and what puts it in doubt, or a plan's answer and its warnings."""
    if isinstance(result, Report):
        found = finding(result)
        headline = "SIMULATED DATA. " * result.simulated + found.headline
        sentences = [*filter(None, [caption(result)]), *found.sentences, size(result)]
        cautions = [doubt.summary for doubt in found.doubts]
        for own in (own for own in top_measures(result).values() if own is not result):
            other = finding(own)
            sentences.append(f"{title(own)}: {other.headline}")
            cautions += [f"{title(own)}: {doubt.summary}" for doubt in other.doubts if doubt.summary not in cautions]
    else:
        headline, sentences, cautions = result.summary, [], [notice.message for notice in result.warnings]
    if (more := len(cautions) - _MOST_CAUTIONS) > 0:
        cautions[_MOST_CAUTIONS:] = [f"See the table of warnings for {counted(more, 'other')}."]
    return Summary(headline, sentences, cautions, Tables(result).filled())
