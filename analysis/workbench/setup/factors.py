"""Replaces a draft's factors, and works out beforehand what else that changes or drops."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from analysis.common.errors import InputError
from analysis.common.vocabulary import counted, joined, listing
from analysis.models import Prediction
from analysis.stats.factorial.references import fitting_references
from analysis.workbench.setup import material, settings
from annotation.files.inputs.input_file import upload
from annotation.models import Condition, Study
from annotation.specification.factors import FactorialSettings
from annotation.specification.procedure import Procedure
from annotation.studies import checks
from annotation.studies.document import Document
from annotation.team import access

# The settings that the Factors page shows.
KEYS = ("factors", "vignette", "restrictions")
_OF_CONDITIONS = {
    "equivalence_margin": "the equivalence margin",
    "detect": "the smallest difference that matters",
}
_PLAN_GOES = "The stored plan is dropped, since it is for another kind of study."


@dataclass(frozen=True)
class Change:
    """What saving a design would do."""

    procedure: Procedure  # as far as the design decides it
    settings: dict[str, Any]
    losses: list[str]  # need a confirmation


def written(design: FactorialSettings) -> dict[str, Any]:
    """Returns the design as in a study file, with each restriction in its levels' own spelling."""
    values = design.model_dump(mode="json", include=set(KEYS))
    rules = record.model_dump(mode="json")["restrictions"] if (record := design.factorial) else []
    return {"factors": values.get("factors", []), "vignette": values.get("vignette", {}), "restrictions": rules}


def shown(study: Study) -> dict[str, Any]:
    """As `written`, with any level that the option `reference` names first among its factor's."""
    values, record = written(study.procedure), study.procedure.factorial
    chosen = fitting_references(record.factors if record else (), study.analysis.reference)
    for factor in values["factors"]:
        first = chosen.get(factor["name"])
        factor["levels"] = sorted(factor["levels"], key=lambda level: level["name"] != first)
    return values


def in_words(design: FactorialSettings) -> str:
    factors = (f"{one.name} ({listing((level.name for level in one.levels), 5, 30)})" for one in design.factors)
    rest = f"{counted(len(design.vignette), 'sentence')} and {counted(len(design.restrictions), 'restriction')}"
    return f"{', '.join(factors)}, with {rest}" if design.factors else ""


def read(values: Mapping[str, Any]) -> FactorialSettings:
    document = Document.of_values(values, upload("The factors", b""))
    return document.validated(FactorialSettings, document.values)


def planned(study: Study, design: FactorialSettings) -> Change:
    """Returns what this design would change. Refuses it if the draft cannot become factorial as it is."""
    if not design.factors:
        raise InputError("A factorial study needs a factor with two levels or more. Add one.")
    procedure = study.procedure.model_copy(update={key: getattr(design, key) for key in KEYS})
    # The page shows each reference first, which then says all that the option did.
    changes = written(design) | {"reference": None}
    if study.procedure.factors:
        return Change(procedure, changes, [])
    for obstacle in obstacles(study):
        raise InputError(obstacle)
    losses = []
    if names := [look.label for look in study.condition_looks.values()]:
        losses.append(f"Vignettes take the place of the study's conditions: {listing(names, 50)}.")
    if unset := {key: words for key, words in _OF_CONDITIONS.items() if getattr(study.analysis, key)}:
        losses.append(f"With no conditions to compare, the study loses {joined(unset.values())}.")
    losses += [_PLAN_GOES] * study.plans.exists()
    return Change(procedure, changes | dict.fromkeys(unset), losses)


def doubts(design: FactorialSettings) -> Iterator[str]:
    """Yields a sentence on any levels whose effect the restrictions leave no way to estimate."""
    if (record := design.factorial) is None or not record.restrictions:
        return
    combinations = record.combinations
    lost = [
        f"“{level}” of {factor.name}"
        for place, factor in enumerate(record.drawn_order)
        for code, level in enumerate(factor.levels[1:], 1)
        if not combinations.comparable(place, 0, code)
    ]
    if lost:
        yield (
            f"The report will have no effect for {listing(lost, 5, 120)}: under the restrictions, no vignette differs "
            "from another only in having that level in place of the reference. Loosen them, or merge the factors."
        )


def obstacles(study: Study) -> Iterator[str]:
    """Yields what the researcher must change elsewhere before a draft with conditions can have factors."""
    if held := [study.condition_looks[row.name].label for row in study.conditions.all() if _holds_work(row)]:
        yield (
            f"Factors take the place of conditions, but these hold contexts, checks or predictions: {listing(held)}. "
            "Remove them under Conditions and contexts, or start a new study from the factorial template."
        )
    crossed = read({"factors": {"any": ["one", "other"]}}).factors
    for conflict in checks.conflicts(study.procedure.model_copy(update={"factors": crossed}), None, {}, 0):
        yield conflict.problem[:1].upper() + conflict.problem[1:]


def save(user: access.Visitor, study: Study, change: Change) -> list[str]:
    """Stores a change that was planned under the study's lock, and returns notes."""
    if not study.procedure.factors:
        for pk in list(study.conditions.values_list("pk", flat=True)):
            material.remove_condition(study, pk)
    return settings.change(user, study, change.settings)


def losses_of_dropping(study: Study) -> list[str]:
    """Returns what a researcher must be told before a factorial draft goes back to conditions."""
    gone = "The factors, sentences and restrictions are removed, with any number of annotators."
    return [gone, *[_PLAN_GOES] * study.plans.exists()]


def drop(user: access.Visitor, study: Study) -> None:
    """Leaves a locked draft with no factors and no conditions."""
    settings.change(user, study, dict.fromkeys([*FactorialSettings.model_fields, "reference"]))


def _holds_work(condition: Condition) -> bool:
    """Whether it has more than the bare tasks that the platform made of the queries."""
    tasks, bare = condition.tasks.all(), {"response": "", "gold": "", "intended_label": "", "stated_rate": None}
    return (
        (tasks.exclude(context={}, **bare) if condition.source == Condition.Source.NONE else tasks).exists()
        or condition.study.exercises.filter(condition=condition).exists()
        or Prediction.objects.filter(task__condition=condition).exists()
    )
