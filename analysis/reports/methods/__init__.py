"""A methods paragraph. Each sentence rests on something stored, and is left out where that is missing."""

from analysis.reports.methods import collection, factors, inference, measures
from analysis.reports.presentation import topics
from analysis.stats.finding.factors import is_factorial
from analysis.stats.report import Report
from annotation.database.connection import snapshot
from annotation.models import Study
from annotation.studies.judgment_counts import Census


@snapshot()
def paragraph(study: Study, report: Report, is_current: bool, census: Census) -> str:
    """Return the study's methods paragraph. `is_current` says whether the report is of the present data."""
    stale = "The data has changed since the report was computed, so the counts here may not agree."
    return " ".join(
        [
            *collection.cautions(study, census),
            *[stale] * (not is_current),
            *collection.design(study),
            *factors.imported(study, report),
            *measures.asked(study),
            *collection.contexts(study),
            *collection.plan(study),
            *collection.people(study, census),
            *collection.exclusions(study, census),
            *inference.tests(report),
            *measures.left_out(study, report),
            *topics.method_sentences(report),
            *inference.judges(study, report),
            inference.versions(*["statsmodels"] * is_factorial(report)),
        ]
    )
