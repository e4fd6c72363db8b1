"""Makes a report on each measure, with one error rate shared among them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import is_rated
from analysis.stats import follow_ups
from analysis.stats.design_schemas.conduct import ASSISTED
from analysis.stats.design_schemas.measures import PRIMARY_SHARE, Dependency, MeasureResult
from analysis.stats.factor_hiding import shown_with_factors
from analysis.stats.group_hiding import Shown, shown_by_measure
from analysis.stats.group_questions import reply_columns
from analysis.stats.judgments import Judgments, usable_judgments
from analysis.stats.measures import (
    YES,
    Part,
    option_parts,
    options_of,
    part_named,
    predictions_of,
    refuse_doubts,
    unknown_option_warnings,
)
from analysis.stats.one_report import Request, baseline_of, report_on
from analysis.stats.options import planned_pairs
from analysis.stats.report import Report
from analysis.stats.schemas import Notice

_EXPLORATORY = Notice(
    code="not_preregistered",
    message="The preregistration's confirmatory tests are of the primary measure. Take these results as exploratory.",
)


def report_on_measures(parts: Sequence[Part], request: Request, alone: str | None) -> Report:
    """Return the primary measure's report with every measure's inside it, or else that of the measure `alone`."""
    primary = next(part for part in parts if part.record.primary)
    whole = follow_ups.asked_of_everyone(primary, parts)
    top = primary if alone is None else part_named(parts, alone)
    if alone is None and request.scale == "multiple" and any(part.record.scale == "multiple" for part in parts):
        # It was said of the multi-selects, which are known already.
        request = replace(request, scale=None)
    read = _as_asked(top, request)
    parts = [read if part is top else part for part in parts]
    refuse_doubts(parts)
    reported = parts if alone is None else [read]
    data = {part.record.id: usable_judgments(part.source) for part in reported}
    everyone = data[whole.record.id] if whole.record.id in data else usable_judgments(whole.source)
    dependencies = {part.record.id: follow_ups.dependency_of(part, parts) for part in parts}
    shown_groups = _shown_groups(parts, data, dependencies, request)
    fixed_shares = _shares(reported)
    # Where a rule steered the study, only the primary measure's conditions are compared.
    shares = _shares([part for part in reported if part.record.primary]) if request.conduct.biases else fixed_shares
    family = sum(_tests(part, data[part.record.id], request) for part in reported if part.record.id in shares)

    reports = {}
    for part in reported:
        record, own, dependency = part.record, data[part.record.id], dependencies[part.record.id]
        about = MeasureResult(
            **record.model_dump(include={"id", "type", "question", "primary"}),
            words={label: words for label, words in record.options.items() if words},
            share=shares.get(record.id, 1),
            fixed_share=fixed_shares.get(record.id, 1),
            family=family,
            follow_up=dependency and follow_ups.follow_up(dependency, own, everyone),
        )
        asked = replace(
            request if part is read else _of_another(request),
            positive=record.positive,
            scale=record.scale,
            order=record.order,
            predictions=predictions_of(request.predictions, part, parts),
            notices=[*request.notices, *follow_ups.sample_warnings(part, about.follow_up, own, everyone)],
            measure=record,
            about=about,
            everyone=everyone,
            shown_groups=shown_groups.get(record.id),
            is_alone=len(reported) < len(parts),
        )
        reports[record.id] = _of_measure(part, own, asked if record.primary else _not_the_primary(asked))
    report = reports[top.record.id]
    return report.model_copy(update={"measures": reports}) if len(reports) > 1 else report


def _as_asked(part: Part, request: Request) -> Part:
    """The part with what the options say of its labels, in the place of what was recorded or guessed."""
    record, positive = part.record, None if request.positive is None else str(request.positive)
    # As in plain data, numbers with a positive label are categories unless somebody says otherwise.
    is_category = positive and is_rated(record.scale) and not part.is_declared
    scale = request.scale or ("ordinal" if request.order else "nominal" if is_category else record.scale)
    kind = record.type
    is_no_text = kind == "text" and (positive or (request.scale and part.guess))
    if scale == "multiple":
        kind = "multi_select"
    elif is_rated(scale) != is_rated(record.scale) or record.scale == "multiple" or is_no_text:
        kind = "rating" if is_rated(scale) else "choice"
    if positive and kind in ("multi_select", "preference"):
        noun = kind.replace("_", "-")
        raise InputError(Option("positive"), f" does not apply to '{record.id}', which is a {noun}. Leave it out.")
    # Whoever gives a rating's scale with no positive label asks for its mean.
    keeps_positive = kind == record.type and not (request.scale and is_rated(scale))
    changes = {
        "type": kind,
        "scale": scale,
        "positive": positive or (record.positive if keeps_positive else None),
        "order": tuple(request.order) or (record.order if is_rated(scale) else ()),
    }
    return replace(part, record=record.model_copy(update=changes))


def _shown_groups(
    parts: Sequence[Part], data: Mapping[str, Judgments], rules: Mapping[str, Dependency | None], request: Request
) -> dict[str, Shown]:
    """The same whichever measures are reported on, since a reader can ask for one after another."""
    if not reply_columns(request.annotators):
        return {}
    measures = {
        part.record.id: data[part.record.id] if part.record.id in data else usable_judgments(part.source)
        for part in parts
        if part.record.type != "text"
    }
    follows = {name: rule.measure for name, rule in rules.items() if rule and rule.measure in measures}
    return shown_by_measure(measures, follows, request.annotators, partial(shown_with_factors, request.factorial))


def _shares(parts: Sequence[Part]) -> dict[str, float]:
    """Each tested measure's part of the error rate."""
    records = [part.record for part in parts if part.record.type != "text"]
    others = [record.id for record in records if not record.primary]
    if not others:
        return {record.id: 1 for record in records}
    rest = 1 if len(others) == len(records) else 1 - PRIMARY_SHARE
    return {record.id: PRIMARY_SHARE if record.primary else rest / len(others) for record in records}


def _tests(part: Part, data: Judgments, request: Request) -> int:
    pairs = planned_pairs(data.condition.names, baseline_of(data, request.baseline))
    return len(pairs) * (len(options_of(part)) if part.record.type == "multi_select" else 1)


def _of_another(request: Request) -> Request:
    """Without the sizes that were given in the units of the measure at the top."""
    return replace(request, margin=None, detect=None)


def _not_the_primary(request: Request) -> Request:
    """A study's rules and its word for safe concern the primary measure. What the rules bias, they bias here too."""
    conduct = request.conduct
    marks = tuple(mark for mark in conduct.marks if mark != ASSISTED)
    own = conduct.model_copy(update={"marks": marks, "sizing": None, "assisted": None, "preregistration": None})
    notices = [*request.notices, *[_EXPLORATORY] * (conduct.preregistration is not None)]
    return replace(request, conduct=own, always_unsafe=(), safe_label=None, notices=notices)


def _of_measure(part: Part, data: Judgments, request: Request) -> Report:
    report = report_on(data, request)
    if part.record.type != "multi_select" or request.about is None:
        return report
    options, count = {}, max(len(options_of(part)), 1)
    shares = {"share": request.about.share / count, "fixed_share": request.about.fixed_share / count}
    for option, own, predictions in option_parts(part, request.predictions):
        about = request.about.model_copy(update={"option": option, **shares})
        asked = replace(
            request, positive=YES, scale="nominal", predictions=predictions, measure=own.record, about=about
        )
        options[option] = report_on(usable_judgments(own.source), asked)
    return report.model_copy(update={"options": options}).with_warnings(
        list(unknown_option_warnings(part, request.predictions))
    )
