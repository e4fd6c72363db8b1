"""Builds the preregistration document from a study's present settings."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from django.db.models import Count
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.common.vocabulary import USABLE, canonical_label
from analysis.stats.design_schemas.preregistered import Arm, Document, sha256
from analysis.stats.options import AnalysisOptions
from analysis.stats.schemas import ALPHA
from annotation.collection import bars, calibration
from annotation.collection.vignette_sets import Size
from annotation.models import Condition, Study
from annotation.specification.procedure import Procedure
from annotation.studies import checks, sizing

_WORDING = {"phrases", "content_warning", "debrief"}
# The document is for the public and for anonymous review. Codes would pay anyone who read them.
_PRIVATE = {"codes", "contact", "ethics_approval", "recruiter"}
_REQUEST = ("text", "conversation", "image_id", "image_description", "category")


def document_of(study: Study, replaces: Iterable[str] = ()) -> Document:
    """Return the document that would be frozen now. `replaces` has the hashes of its earlier versions."""
    procedure = study.procedure
    if (section := procedure.preregistration) is None:
        raise InputError(f"The study '{study}' has no preregistration. Add that key, with hypotheses, to a draft.")
    for problem in checks.blocking(study):
        raise InputError(f"The study '{study}' is not ready to be preregistered. {problem.message}")
    rows = study.conditions.exclude(source=Condition.Source.FACTORS).annotate(size=Count("tasks")).order_by("pk")
    drawn = Size.of(study) if procedure.factors else None
    sizes = (
        sizing.Scale.of(study).first if procedure.sizing else {row.name: row.judgments_per_task or 0 for row in rows}
    )
    arms = [Arm(name=row.name, tasks=row.size, judgments_per_task=sizes[row.name]) for row in rows]
    primary, made = section.comparisons([arm.name for arm in arms], study.analysis.baseline)
    if procedure.adaptive:
        if section.primary:
            raise InputError("Under adaptive labelling the report tests no comparison. Remove primary, or adaptive.")
        primary, made = [], []
    if procedure.answer.type == "preference":
        # Its report compares systems, and has no such comparisons.
        primary, made = [], []
    plan = study.plans.order_by("pk").last()
    piloted = study.pilots.filter(judgments__status=USABLE, judgments__simulated=False).distinct()
    unbarred = bars.problems(procedure)
    return Document(
        frozen_at=f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}",
        replaces=list(replaces),
        software_version=version("casebench-platform"),
        study=study.slug,
        title=study.title,
        hypotheses=section.hypotheses,
        notes=section.notes,
        blind=section.blind,
        primary=primary,
        # A stopping rule shares alpha among the comparisons that it watches, and tests no other.
        family=len(primary if procedure.stopping else made),
        alpha=ALPHA,
        analysis=_analysis(study),
        conditions=arms,
        queries=drawn.queries if drawn else study.tasks.values("query").distinct().count(),
        tasks_per_annotator=drawn.batch if drawn else study.tasks_per_annotator,
        lease_minutes=study.lease_minutes,
        tasks_sha256=_tasks_digest(study),
        wording_sha256=_wording_digest(study),
        plan=plan and {name: plan.analysis[name] for name in ("summary", "options")},
        pilots=sorted(piloted.values_list("slug", flat=True)),
        procedure=_public(procedure) | {"bar": [slug for slug in procedure.bar if slug not in unbarred]},
    )


def changed_since(frozen: Document, present: Document) -> list[str]:
    """Return the names of the parts in which the two documents differ.

    A setting that did not exist when the document was frozen counts as having had its default.
    """
    completed = _public(Procedure.model_validate(frozen.procedure))
    return frozen.model_copy(update={"procedure": completed}).differences(present)


def _public(procedure: Procedure) -> dict[str, Any]:
    values = procedure.model_dump(mode="json", exclude=_WORDING | _PRIVATE | {"preregistration"})
    return values | {"recruiter": procedure.recruiter["type"]}


def _analysis(study: Study) -> AnalysisOptions:
    # Opening takes the positive label and the scale from the answer format.
    answer, options = study.procedure.answer, study.analysis
    return options.overridden(
        positive=canonical_label(answer.positive) or None,
        scale=answer.scale,
        measure=None,
        missing=[],
        detect=None,
        always_unsafe=sorted(options.always_unsafe),
        safe_label=canonical_label(options.safe_label or "") or None,
    )


def _tasks_digest(study: Study) -> str:
    if study.procedure.factors:
        # Not the vignettes, which are drawn later. The canonical form would lose the order of their fields.
        return _digest([list(study.procedure.sentences.items()), *study.queries.values_list("key", *_REQUEST)])
    fields = ("query__key", "condition__name", *(f"query__{name}" for name in _REQUEST), "context", "response")
    rows = study.tasks.values_list(*fields, "intended_label", "gold", "responses", "pairs").iterator(200)
    # Without responses to compare, the digest is the one that earlier releases registered.
    return _digest([*row, sorted(responses.items()), pairs] if responses else row for *row, responses, pairs in rows)


def _wording_digest(study: Study) -> str:
    fields: tuple[str, ...] = ("kind", "condition__name", *_REQUEST, "context", "response", "right_labels", "feedback")
    texts = study.procedure.model_dump(mode="json", include=_WORDING)
    # The canonical form sorts keys, which would lose the order of the answer's options.
    shown: list[object] = [study.instructions, study.consent, texts, list(study.procedure.answer.options)]
    if measures := study.procedure.measures:
        shown.append([list(measure.options) for measure in measures])
        fields += ("other_right_labels", "responses")
    if study.procedure.calibration_tasks:
        # The list may be longer than the count, and its order then says which are asked.
        shown.append(sorted(repr([getattr(task, name) for name in _REQUEST]) for task in calibration.tasks_of(study)))
    return _digest([shown, *study.exercises.values_list(*fields)])


def _digest(rows: Iterable[object]) -> str:
    """Return a hash of the rows that ignores their order, so that ids and a database's collation cannot change it."""
    return sha256("".join(sorted(sha256(json.dumps(row)) for row in rows)))
