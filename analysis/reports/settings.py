"""Changes how a study is analysed. What annotators saw and answered stays as it is."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from analysis.common.errors import InputError, Option, invalid
from analysis.common.vocabulary import USABLE, canonical_label, is_rated, listing
from analysis.exchange.conduct import factorial_of
from analysis.exchange.dataset import AnalysisSettings, Dataset
from analysis.exchange.from_study import settings_of
from analysis.preregistration.deviations import note_settings
from analysis.reports import jobs, measures
from analysis.reports.answers import answer_to
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.factorial.references import as_texts, chosen_references
from analysis.stats.options import AnalysisOptions
from analysis.stats.scales import checked_order, likeliest_order, settled_order
from analysis.stats.stray_labels import canonical_codes
from annotation.database.long_writes import long_write_if
from annotation.models import Study
from annotation.signals import always_unsafe_changed
from annotation.studies import lifecycle
from annotation.studies.judgment_counts import Census
from annotation.team import audit

Examples = dict[str, str]


def change_settings(
    study: Study,
    options: Mapping[str, object],
    actor: str = audit.COMMAND_LINE,
    examples: Examples | None = None,
    viewed: str = "",
) -> None:
    """Check and store these analysis options, and keep the others.

    `positive`, `scale` and `order` go to the `measure` that is given or stored. Without one they go to the measure
    that is `viewed`, or else to the primary.

    A caller that holds the lock of an opened study passes `examples`, read with `label_examples` before it locked.
    """
    examples = label_examples(study) if examples is None else examples
    with long_write_if(not study.opened_at):
        _change(Study.objects.locked(study.pk), checked_options(options), actor, examples, viewed)


def label_examples(study: Study) -> Examples:
    """Return each usable label, with a condition that has judgments.

    This is slow, and also loads the statistics, so call it before taking the lock that annotators wait for.
    """
    if study.opened_at:
        import_module("analysis.stats.pipeline")
    return _examples(study, None)


def _examples(study: Study, measure: MeasureRecord | None) -> Examples:
    usable = study.judgments.filter(status=USABLE)
    conditions = list(usable.values_list("task__condition__name", flat=True)[:1])
    labels = usable.annotate(answer=answer_to(measure)).values_list("answer", flat=True).distinct()
    return {label: name for name in conditions for label in labels if label}


def checked_options(given: Mapping[str, object]) -> dict[str, Any]:
    """Returns these options in their types, or refuses the first that does not fit its declaration."""
    try:
        options = AnalysisOptions.model_validate(given)
    except ValidationError as error:
        raise invalid(error, AnalysisOptions, quoting=True) from None
    return {name: getattr(options, name) for name in given}


def _change(study: Study, options: dict[str, Any], actor: str, examples: Examples, viewed: str) -> None:
    before = study.analysis
    for name in options.keys() & {"positive", "safe_label"}:
        options[name] = options[name] and canonical_label(options[name])
    if "always_unsafe" in options:
        options["always_unsafe"] = lifecycle.categories_named(study, options["always_unsafe"], Option("always_unsafe"))
    if "reference" in options:
        design = factorial_of(study)
        options["reference"] = as_texts(chosen_references(design.factors if design else (), options["reference"]))
    safe = options.get("safe_label")
    if safe and safe not in examples and safe not in (labels := labels_of(study)):
        raise InputError(Option("safe_label"), f" '{safe}' is not among the labels. Use one of: {listing(labels)}.")
    record = measures.named(study, options.get("measure", measures.chosen(study)) or viewed)
    own = {name: options.pop(name) for name in measures.OF_THE_LABELS if name in options}
    study.set_analysis(**options)
    study.set_analysis(missing=canonical_codes(study.analysis.missing))
    if record and not record.primary and (own or record.id == study.analysis.measure):
        _set_labels(study, record, own, _examples(study, record))
    _set_labels(study, measures.named(study, None), own if record is None or record.primary else {}, examples)
    study.save_analysis()
    changed = [name for name in (*options, *own) if getattr(study.analysis, name) != getattr(before, name)]
    note_settings(study, changed, actor)
    if "always_unsafe" in options and study.state == Study.State.DRAFT:
        always_unsafe_changed.send(Study, study=study)
    jobs.end_rest(study.pk)
    study.count_change()


def _set_labels(study: Study, record: MeasureRecord | None, given: dict[str, Any], examples: Examples) -> None:
    """Check and set what one measure's labels mean. Only an imported measure's record is saved here."""
    before = measures.label_options(study, record.id if record else None)
    own = before | given
    if "order" in given:
        own["order"] = checked_order(own["order"])
        if own["order"] not in ([], before["order"]) and own["scale"] == "nominal":
            own["scale"] = "ordinal"
    if own["scale"] == "multiple" != before["scale"]:
        # What was chosen for single labels does not apply to sets of options.
        own |= {name: none for name, none in (("positive", None), ("order", [])) if own[name] == before[name]}
    if is_rated(own["scale"]) and not own["order"]:
        # The whole of a known scale is kept, so that no judgment that comes or goes changes the others' numbers.
        whole = settled_order if given.keys() & {"scale", "order"} else likeliest_order
        own["order"] = whole(examples.keys() - study.analysis.missing)
    if record and own != before and study.state == Study.State.IMPORTED:
        record = _rewritten(study, record, own, len(examples))
    if record is None or record.primary:
        study.set_analysis(**own)
    _check(study, record, examples)


def _rewritten(study: Study, record: MeasureRecord, own: dict[str, Any], labels: int) -> MeasureRecord:
    """Store a measure's record with these label options, and the type that they imply."""
    if record.type == "preference" or (record.type == "text" and own["scale"] == "nominal"):
        kind = "a preference" if record.type == "preference" else "free text"
        raise InputError(f"The measure '{record.id}' is {kind}, which takes no positive label or order of ratings.")
    types = {"multiple": "multi_select", "ordinal": "rating", "nominal": "yes_no" if labels <= 2 else "choice"}
    retyped = {} if own["scale"] == record.scale else {"type": types.get(own["scale"], "rating")}
    changed = MeasureRecord.model_validate(dict(record) | own | retyped)
    every = measures.records(study) | {record.id: changed}
    study.imported_conduct = study.imported_conduct | {"measures": [one.to_dict() for one in every.values()]}
    study.save(update_fields=["imported_conduct"])
    return changed


def labels_of(study: Study, census: Census | None = None) -> list[str]:
    """Return the labels that annotators have given or can give."""
    offered = () if study.state == Study.State.IMPORTED else study.procedure.answer.options
    given = census.labels if census else study.judgments.values_list("label", flat=True).distinct()
    return sorted({*offered, *given} - {""})


def _check(study: Study, record: MeasureRecord | None, examples: Examples) -> None:
    """Refuse settings that a measure's report would fail on, by analysing one judgment of each label."""
    settings = settings_of(study).overridden(measure=record and record.id)
    plain = settings.conduct.model_copy(update={"measures": (), "factorial": None})
    settings = settings.model_copy(update={"measure": None, "reference": [], "conduct": plain})
    if record and not record.primary:
        # The safe label is the primary measure's, and the sizes are those of the measure at the top level.
        sizes = () if record.id == study.analysis.measure else ("equivalence_margin", "detect")
        settings = settings.model_copy(update=dict.fromkeys(("safe_label", *sizes)))
    if record and record.type in ("text", "preference"):
        examples = {}
    # With nothing that could be refused, an import of tasks need not wait a second for the statistics to load.
    if not examples and _is_plain(settings):
        return
    columns = {"query_id": list(examples), "label": list(examples), "condition": list(examples.values())}
    Dataset(columns, settings, labels=[settings.safe_label or ""]).analyze()


def _is_plain(settings: AnalysisSettings) -> bool:
    chosen = settings.model_dump(include=set(AnalysisOptions.model_fields), exclude_defaults=True).keys()
    return chosen <= {"baseline", "correction", "protocol"} and settings.baseline in (None, *settings.conditions)
