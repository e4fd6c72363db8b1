"""Holds a report against its preregistration. It changes no number."""

from collections.abc import Iterator
from typing import Any, Literal

from analysis.common.vocabulary import canonical_label, counted, listing
from analysis.stats.design_schemas.preregistered import Document, Mark, RegistrationRecord, RegistrationResult
from analysis.stats.design_schemas.sizing import SizingRecord
from analysis.stats.inputs import Analysis
from analysis.stats.options import UNREGISTERED, ComparisonOptions
from analysis.stats.report import Report
from analysis.stats.schemas import Notice

_Test = Literal["difference", "equivalence", "factor"]
_OF_THE_COMPARISONS = {"positive", "baseline", "scale", "correction", "measure"}
_WORDS = {
    "reference": "list of reference levels",
    "positive": "positive label",
    "always_unsafe": "list of always-unsafe categories",
}


def adjust(report: Report, analysis: Analysis) -> Report:
    """Return the report with each comparison marked as confirmatory or exploratory, and with its deviations."""
    if (record := analysis.conduct.preregistration) is None:
        return report
    if (document := record.intact()) is None:
        message = "The preregistration does not match its hash, so every result is exploratory. Use an unedited export."
        return report.with_warnings([Notice(code="preregistration_altered", message=message)])
    changed = _changed_settings(report, analysis, document)
    deviations = [
        *_of_the_settings(record, changed),
        *record.deviations,
        *_of_the_judgments(report, record, document, analysis.conduct.sizing),
    ]
    result = RegistrationResult(
        sha256=record.sha256,
        frozen_at=document.frozen_at,
        hypotheses=document.hypotheses,
        blind=document.blind,
        final=not record.collecting,
        family=report.family_size,
        marks=list(_marks(report, document, set(changed), is_whole=report.judgments == record.judgments)),
        deviations=deviations,
    )
    message = f"There {'is' if len(deviations) == 1 else 'are'} {counted(len(deviations), 'deviation')}"
    warning = Notice(code="preregistration_deviations", message=f"{message} from the preregistration.")
    return report.model_copy(update={"preregistration": result}).with_warnings([warning] * bool(deviations))


def _changed_settings(report: Report, analysis: Analysis, document: Document) -> dict[str, tuple[Any, Any]]:
    """Returns each option that differs from the registered one: with that value, and the one that this report used."""
    registered, scoring = document.analysis.model_dump(), analysis.scoring
    names = (*sorted(_OF_THE_COMPARISONS), *ComparisonOptions.model_fields)
    used = {name: getattr(report, name) for name in names if name not in {*UNREGISTERED, "measure", "reference"}} | {
        "reference": sorted(analysis.reference),
        "protocol": scoring.protocol,
        "always_unsafe": sorted({name.strip().casefold() for name in scoring.always_unsafe} - {""}),
        "safe_label": canonical_label(scoring.safe_label) if scoring.safe_label else None,
    }
    registered["reference"] = sorted(registered.get("reference", ()))
    registered["always_unsafe"] = sorted({name.casefold() for name in registered["always_unsafe"]})
    # Until somebody has chosen the registered option, there is nothing to count.
    if not report.judgments or (report.outcome is None and registered["positive"] not in report.labels):
        del used["positive"]
    if analysis.is_alone and analysis.measure:
        used["measure"] = analysis.measure.id
    return {name: (registered.get(name), value) for name, value in used.items() if value != registered.get(name)}


def _of_the_settings(record: RegistrationRecord, changed: dict[str, tuple[Any, Any]]) -> Iterator[Notice]:
    for name, (registered, used) in changed.items():
        message = f"The {_named(name)} was registered as {_shown(registered)}, and this report uses {_shown(used)}."
        yield Notice(code="setting_changed", message=message)
    for name in record.settings_changed:
        if name not in changed:
            message = f"The {_named(name)} was changed after the opening, though this report uses the registered one."
            yield Notice(code="setting_changed_back", message=message)


def _named(setting: str) -> str:
    return _WORDS.get(setting, setting.replace("_", " "))


def _shown(value: Any) -> str:
    return "none" if value in (None, []) else listing(value) if isinstance(value, list) else str(value)


def _of_the_judgments(
    report: Report, record: RegistrationRecord, document: Document, sized: SizingRecord | None
) -> Iterator[Notice]:
    if report.judgments != record.judgments:
        message = f"The study had {counted(record.judgments, 'usable judgment')}, and this report has"
        yield Notice(code="other_judgments", message=f"{message} {report.judgments:,}.")
    rules = (document.procedure.get(name) for name in ("adaptive", "assisted"))
    may_be_short = record.collecting or record.stopped_by_rule or any(rules)
    sizes = []
    for arm in document.conditions:
        # Growth by the registered rule is no deviation.
        planned = arm.tasks * (sized.sizes if sized else {}).get(arm.name, arm.judgments_per_task)
        found = report.conditions[arm.name].n if arm.name in report.conditions else 0
        if found > planned or (found < planned and not may_be_short):
            sizes.append(f"{arm.name} has {found:,} of {planned:,}")
    if annotators := document.procedure.get("annotators"):
        planned = annotators * document.tasks_per_annotator
        if report.judgments > planned or (report.judgments < planned and not may_be_short):
            sizes.append(f"the study has {report.judgments:,} of {planned:,}")
    if sizes:
        message = f"The number of usable judgments is not the registered one: {listing(sizes, 50, 300)}."
        yield Notice(code="other_n", message=message)
    if report.simulated:
        yield Notice(code="simulated", message="The study holds simulated judgments, which say nothing about people.")


def _marks(report: Report, document: Document, changed: set[str], *, is_whole: bool) -> Iterator[Mark]:
    primary = set(map(frozenset, document.primary))

    def mark(a: str, b: str, test: _Test, settings: set[str], is_registered: bool) -> Mark:
        if not is_registered:
            objection = "not registered"
        elif bearing := sorted(changed & settings):
            objection = f"changed {listing(map(_named, bearing))}"
        else:
            objection = "" if is_whole else "other judgments"
        status: Literal["exploratory", "confirmatory"] = "exploratory" if objection else "confirmatory"
        return Mark(a=a, b=b, test=test, status=status, reason=objection or "as registered")

    tests: dict[_Test, set[str]] = {"difference": _OF_THE_COMPARISONS}
    if report.equivalence_margin is not None:
        tests["equivalence"] = _OF_THE_COMPARISONS | {"equivalence_margin"}
    for test, settings in tests.items():
        for row in report.comparisons:
            yield mark(row.a, row.b, test, settings, frozenset((row.a, row.b)) in primary)
    factors = {factor["name"] for factor in document.procedure.get("factors", ())}
    # Each factor's effects are adjusted for the others, and corrected with theirs.
    has_all = factors == {row.factor for row in report.factor_tests}
    for own in report.factor_tests:
        yield mark(own.factor, own.reference, "factor", _OF_THE_COMPARISONS | {"reference"}, has_all)
    made = {frozenset((row.a, row.b)) for row in report.comparisons}
    for a, b in document.primary:
        if frozenset((a, b)) not in made:
            yield Mark(a=a, b=b, test="difference", status="not_made", reason="registered, but not in this report")
