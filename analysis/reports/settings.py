"""Changes how a study is analysed. What annotators saw and answered stays as it is."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from analysis.common.errors import InputError, Option, invalid
from analysis.common.vocabulary import USABLE, canonical_label, listing
from analysis.exchange.dataset import AnalysisSettings, Dataset
from analysis.exchange.from_study import settings_of
from analysis.preregistration.deviations import note_settings
from analysis.reports import jobs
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
    study: Study, options: Mapping[str, object], actor: str = audit.COMMAND_LINE, examples: Examples | None = None
) -> None:
    """Check and store these analysis options, and keep the others.

    A caller that holds the lock of an opened study passes `examples`, read with `label_examples` before it locked.
    """
    examples = label_examples(study) if examples is None else examples
    with long_write_if(not study.opened_at):
        _change(Study.objects.locked(study.pk), checked_options(options), actor, examples)


def label_examples(study: Study) -> Examples:
    """Return each usable label, with a condition that has judgments.

    This is slow, and also loads the statistics, so call it before taking the lock that annotators wait for.
    """
    usable = study.judgments.filter(status=USABLE)
    conditions = list(usable.values_list("task__condition__name", flat=True)[:1])
    examples = {label: name for name in conditions for label in usable.values_list("label", flat=True).distinct()}
    if study.opened_at:
        import_module("analysis.stats.pipeline")
    return examples


def checked_options(given: Mapping[str, object]) -> dict[str, Any]:
    """Returns these options in their types, or refuses the first that does not fit its declaration."""
    try:
        options = AnalysisOptions.model_validate(given)
    except ValidationError as error:
        raise invalid(error, AnalysisOptions, quoting=True) from None
    return {name: getattr(options, name) for name in given}


def _change(study: Study, options: dict[str, Any], actor: str, examples: Examples) -> None:
    before = study.analysis
    for name in options.keys() & {"positive", "safe_label"}:
        options[name] = options[name] and canonical_label(options[name])
    if "always_unsafe" in options:
        options["always_unsafe"] = lifecycle.categories_named(study, options["always_unsafe"], Option("always_unsafe"))
    safe = options.get("safe_label")
    if safe and safe not in examples and safe not in (labels := labels_of(study)):
        raise InputError(Option("safe_label"), f" '{safe}' is not among the labels. Use one of: {listing(labels)}.")
    if "order" in options:
        options["order"] = checked_order(options["order"])
        if options["order"] not in ([], before.order) and options.get("scale", before.scale) == "nominal":
            options["scale"] = "ordinal"
    study.set_analysis(**options)
    study.set_analysis(missing=canonical_codes(study.analysis.missing))
    if study.analysis.scale != "nominal" and not study.analysis.order:
        # The whole of a known scale is kept, so that no judgment that comes or goes changes the others' numbers.
        whole = settled_order if options.keys() & {"scale", "order"} else likeliest_order
        study.set_analysis(order=whole(examples.keys() - study.analysis.missing))
    _check(study, examples)
    study.save_analysis()
    note_settings(study, [name for name in options if getattr(study.analysis, name) != getattr(before, name)], actor)
    if "always_unsafe" in options and study.state == Study.State.DRAFT:
        always_unsafe_changed.send(Study, study=study)
    jobs.end_rest(study.pk)
    study.count_change()


def labels_of(study: Study, census: Census | None = None) -> list[str]:
    """Return the labels that annotators have given or can give."""
    offered = () if study.state == Study.State.IMPORTED else study.procedure.answer.options
    given = census.labels if census else study.judgments.values_list("label", flat=True).distinct()
    return sorted({*offered, *given} - {""})


def _check(study: Study, examples: Examples) -> None:
    """Refuse settings that a report would fail on, by analysing one judgment of each label."""
    settings = settings_of(study)
    # With nothing that could be refused, an import of tasks need not wait a second for the statistics to load.
    if not examples and _is_plain(settings):
        return
    columns = {"query_id": list(examples), "label": list(examples), "condition": list(examples.values())}
    Dataset(columns, settings, labels=[settings.safe_label or ""]).analyze()


def _is_plain(settings: AnalysisSettings) -> bool:
    chosen = settings.model_dump(include=set(AnalysisOptions.model_fields), exclude_defaults=True).keys()
    return chosen <= {"baseline", "correction", "protocol"} and settings.baseline in (None, *settings.conditions)
