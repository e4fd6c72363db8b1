"""A report as one HTML file that needs no server and no network."""

from dataclasses import replace
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from analysis.reports.presentation import topics
from analysis.stats.report import Report
from analysis.stats.schemas import is_gap


def page(report: Report, title: str, credit: str, methods: str = "") -> str:
    gaps = [row for row in report.warnings if is_gap(row.code)]
    context = {
        "title": title,
        "credit": credit,
        "methods": methods,
        "size": topics.size(report),
        "warnings": [row for row in report.warnings if row not in gaps],
        "gaps": gaps,
        "sections": [replace(section, files={}) for section in topics.of_report(report)],
        "style": _static("site/style.css"),
        "scripts": map(_static, ("plotly/plotly.min.js", "reports/charts.js")),
    }
    return render_to_string("reports/standalone.html", context)


def _static(name: str) -> str:
    return mark_safe(Path(str(finders.find(name))).read_text(encoding="utf-8").replace("</script", r"<\/script"))
