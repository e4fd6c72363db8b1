from html import escape

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from analysis.reports.presentation.sections import Coloured, TaskLink, TextTable, WithInterval
from analysis.templatetags.conditions import with_swatch
from annotation.models import Study

register = template.Library()
# A longer cell gets a wider column, or a narrow screen would set it one word to a line.
_WORDY = 40


@register.simple_tag
def table_rows(table: TextTable, study: Study | None) -> SafeString:
    """A dashboard has over ten thousand cells, for which a template's loop would take most of a second."""
    task_page = escape(reverse("reports:task", args=[study.slug])) if study else ""

    def cell(position: int, text: str) -> str:
        shown = escape(str(text))
        if task_page and position == 0 and isinstance(text, TaskLink):
            shown = f'<a href="{task_page}?{escape(text.task)}">{shown}</a>'
        elif isinstance(text, Coloured):
            shown = with_swatch(text.colour, text)
        elif isinstance(text, WithInterval) and text.interval:
            shown += f" <small>{escape(text.interval)}</small>"
        if position >= table.text_columns:
            return f'<td class="number">{shown}</td>'
        return f'<td class="wordy">{shown}</td>' if len(text) > _WORDY else f"<td>{shown}</td>"

    return mark_safe("".join(f"\n<tr>{''.join(cell(*pair) for pair in enumerate(row))}</tr>" for row in table.rows))
