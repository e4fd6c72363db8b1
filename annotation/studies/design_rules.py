"""Which designs a study can carry out. The study file, the set-up pages and opening all ask here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from analysis.stats.designs.adaptive.schemas import LARGEST_CAP
from annotation.models import Condition, Study
from annotation.procedure import Procedure

_NAMES = {"stopping": "a stopping rule", "adaptive": "adaptive labelling", "assisted": "model-assisted estimates"}


@dataclass(frozen=True)
class Conflict:
    key: tuple[str, ...]  # in the study file
    problem: str


def conflicts_of(study: Study) -> list[Conflict]:
    queries = study.queries.filter(tasks__isnull=False)
    if study.conditions.exclude(source=Condition.Source.GIVEN).exists():
        # Their contexts may be still to come.
        queries |= study.queries.exclude(category__in=study.always_unsafe)
    sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
    return list(conflicts(study.procedure, study.baseline, sizes, queries.values("pk").distinct().count()))


def conflicts(procedure: Procedure, baseline: str, sizes: Mapping[str, int | None], queries: int) -> Iterator[Conflict]:
    """`sizes` has each condition's N. A draft with no conditions, N or queries yet is not held to those."""
    yield from _combinations(procedure)
    if len(sizes) == 1 and procedure.design == "counterbalanced":
        problem = "a counterbalanced design needs two conditions or more. Add one, or use between-subjects."
        yield Conflict(("design",), problem)
    if len(sizes) == 1 and procedure.stopping:
        problem = "a stopping rule watches a comparison, so it needs two conditions or more. Add one, or drop the rule."
        yield Conflict(("stopping",), problem)
    if procedure.adaptive:
        yield from _adaptive(procedure, sizes)
    if procedure.assisted:
        yield from _assisted(procedure, procedure.assisted.queries, queries)
    if procedure.preregistration and procedure.preregistration.primary:
        try:
            if procedure.adaptive:
                raise InputError("adaptive labelling tests no comparison. Name no primary one, or drop that rule.")
            procedure.preregistration.comparisons(sizes, baseline)
        except InputError as error:
            yield Conflict(("preregistration", "primary"), str(error))


def _combinations(procedure: Procedure) -> Iterator[Conflict]:
    rules = [key for key in _NAMES if getattr(procedure, key)]
    if len(rules) > 1:
        yield Conflict((rules[1],), f"{_NAMES[rules[1]]} cannot be combined with {_NAMES[rules[0]]}. Keep one of them.")
    if procedure.adaptive and procedure.design == "counterbalanced":
        problem = "adaptive labelling cannot be combined with a counterbalanced design. Keep one of them."
        yield Conflict(("adaptive",), problem)


def _adaptive(procedure: Procedure, sizes: Mapping[str, int | None]) -> Iterator[Conflict]:
    if (options := len(procedure.answer.options)) != 2:
        yield Conflict(
            ("adaptive",),
            f"adaptive labelling needs an answer with two options, and this one has {options}. "
            "Change the answer format, or drop that rule.",
        )
    if unfit := [n for n in sizes.values() if n and n > LARGEST_CAP]:
        yield Conflict(
            ("adaptive",),
            f"adaptive labelling needs a cap of at most {LARGEST_CAP:,} judgments per task, and the study "
            f"has {unfit[0]:,}. Change that number, or drop that rule.",
        )


def _assisted(procedure: Procedure, sample: int, queries: int) -> Iterator[Conflict]:
    if 0 < queries <= sample:
        yield Conflict(
            ("assisted", "queries"),
            f"the sample of {sample:,} must be smaller than the study's {counted(queries, 'query', 'queries')}. "
            "Lower it, add queries, or drop model-assisted estimates.",
        )
    if not procedure.answer.positive:
        yield Conflict(
            ("assisted",),
            "a judge can assist with a rate, not a mean rating. "
            "Name a positive answer, or drop model-assisted estimates.",
        )
