"""How a study's judgments were collected, as its analysis and its export need to know."""

from django.db.models import Count, F, OuterRef, Subquery, Sum, Value
from django.db.models.expressions import Combinable

from analysis.preregistration import registrations
from analysis.stats.design_schemas.adaptive import LARGEST_CAP, AdaptiveRecord, Panel
from analysis.stats.design_schemas.assisted import AssistedRecord
from analysis.stats.design_schemas.conduct import COUNTERBALANCED, Conduct
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.design_schemas.sequential import Look, SequentialRecord, Target
from annotation.interim import tasks_short
from annotation.models import Assignment, Study
from annotation.studies import sizing


def conduct_of(study: Study) -> Conduct:
    if not study.opened_at:
        return Conduct.model_validate({**study.imported_conduct, "measures": measures_of(study)}).marked(study.design)
    return Conduct(
        factorial=study.procedure.factorial,
        sizing=sizing.record_of(study),
        sequential=sequential_record(study),
        adaptive=_adaptive(study),
        assisted=_assisted(study),
        preregistration=registrations.record(study),
        measures=measures_of(study),
    ).marked(study.design)


def measures_of(study: Study) -> tuple[MeasureRecord, ...]:
    """Return the measures of a study, whether it collects or was imported. One with a single answer has none."""
    if study.state == Study.State.IMPORTED:
        return tuple(map(MeasureRecord.model_validate, study.imported_conduct.get("measures", ())))
    return tuple(measure.record() for measure in study.procedure.measures)


def factorial_of(study: Study) -> FactorialRecord | None:
    """Return the factors of a study, whether it collects or was imported."""
    if study.state != Study.State.IMPORTED:
        return study.procedure.factorial
    return FactorialRecord.model_validate(stored) if (stored := study.imported_conduct.get("factorial")) else None


def factor_names(study: Study) -> list[str]:
    return [factor.name for factor in record.factors] if (record := factorial_of(study)) else []


def sequential_record(study: Study) -> SequentialRecord | None:
    if (rule := study.procedure.stopping) is None:
        return None
    looks = [Look.model_validate(content) for content in study.looks.values_list("content", flat=True)]
    sizes = study.conditions.values_list("name").annotate(Count("tallies"), Sum("tallies__wanted", default=0))
    registered = study.procedure.preregistration
    return SequentialRecord(
        rule=rule,
        targets={name: Target(tasks=tasks, judgments=wanted) for name, tasks, wanted in sorted(sizes)},
        primary=registered.distinct_primary if registered else [],
        looks=looks,
        # Not by the last look: no p depends on it, and an exclusion after it has a full study collect again.
        ended=study.state == Study.State.CLOSED or not tasks_short(study),
    )


def _adaptive(study: Study) -> AdaptiveRecord | None:
    """Nothing in it can change once the study has opened."""
    if (rule := study.procedure.adaptive) is None:
        return None
    rows = study.conditions.filter(judgments_per_task__lte=LARGEST_CAP).annotate(size=Count("tallies")).order_by("pk")
    panels = {row.name: Panel(tasks=row.size, cap=row.judgments_per_task or 1) for row in rows}
    return AdaptiveRecord(confidence=rule.confidence, conditions=panels)


def _assisted(study: Study) -> AssistedRecord | None:
    if (rule := study.procedure.assisted) is None:
        return None
    sample = study.tallies.filter(wanted__gt=0).values_list("task__query__key", flat=True).distinct()
    return AssistedRecord(
        random_sample=True, judge=rule.judge, sample=sorted(sample), population=list(population(study))
    )


def population(study: Study) -> dict[str, int]:
    """The primary key of each query that has a task, by its id.

    Sorted here, so that no database's collation or numbering changes the draw."""
    return dict(sorted(study.tasks.values_list("query__key", "query_id").distinct()))


def position_of_judgments(study: Study) -> Combinable | None:
    """Returns an expression for the place of each judgment in its run.

    It is None unless the study is counterbalanced or factorial, since only those analyses need it.
    """
    if COUNTERBALANCED not in study.design and not factor_names(study):
        return None
    if not study.opened_at:
        return F("imported_position")
    # By query, since that and the annotator have an index.
    page = Assignment.objects.filter(annotator=OuterRef("annotator"), query=OuterRef("task__query"))
    if study.procedure.factors:
        # The index goes on with the combination, which a page has only where queries repeat.
        page = page.filter(combination__in=[Value(""), OuterRef("task__combination")])
    return Subquery(page.values("position"))
