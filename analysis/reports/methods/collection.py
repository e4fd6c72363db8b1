"""The methods paragraph's sentences on how the judgments were collected."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

from django.db.models import Exists, OuterRef

from analysis.common.vocabulary import (
    ANONYMOUS_RUNS,
    DROPPED_OUT,
    EXCLUDED,
    FINISHED,
    NO_ANSWERS,
    SURPLUS,
    WITHDRAWN,
    WORKING,
    counted,
    joined,
    were,
)
from analysis.exchange import context_history
from analysis.exchange.context_history import DRAFTED_SOURCES
from analysis.exchange.judge_runs import public_name
from analysis.reports.methods import factors
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from analysis.stats.design_schemas.sizing import SizingRecord
from analysis.stats.power.options import TESTS
from analysis.stats.schemas import ALPHA
from annotation import interim
from annotation.collection import calibration
from annotation.models import Annotator, Query, Study, Tally
from annotation.review.funnel import funnel
from annotation.specification.procedure import Rules
from annotation.studies import factorial_plans, plans, sizing
from annotation.studies.judgment_counts import Census
from annotation.studies.sizing_status import ceilings_in_words, difference, outcome, per_task

_MOST_REASONS = 6
_BY = {"rule": "by a rule set before launch", "researcher": "by a researcher", "recruiter": "through the recruiter"}
_LINKS = {"prolific": "the study's Prolific link", "invitations": "an invitation link"}


def cautions(study: Study, census: Census) -> Iterator[str]:
    if study.simulated:
        made, total = census.simulated, sum(census.statuses.values())
        yield f"SIMULATED DATA: a program, not people, gave {made:,} of the {counted(total, 'judgment')}."
    if study.state == Study.State.IMPORTED:
        yield "The judgments were imported from files; how annotators were recruited and assigned is not recorded here."
    elif study.state == Study.State.DRAFT or interim.is_interim(study):
        yield "Collection has not ended, so these figures are not final."
    if study.credit:
        yield study.credit.rstrip(".") + "."


def design(study: Study) -> Iterator[str]:
    """Describe the queries, conditions and assignment. Like the report, it counts only conditions with judgments."""
    every = study.conditions.annotate(is_judged=Exists(Tally.objects.filter(condition=OuterRef("pk"), usable__gt=0)))
    judged = [condition for condition in every if condition.is_judged] or list(every)
    looks = study.condition_looks
    names, tasks = [looks[condition.name].label for condition in judged], study.tasks.filter(condition__in=judged)
    queries = Query.objects.filter(pk__in=tasks.values("query_id"))
    categories = queries.exclude(category="").values("category").distinct().count()
    yield (
        f"The study had {counted(queries.count(), 'query', 'queries')}"
        + (f" in {categories:,} categories" if categories > 1 else "")
        + (f" and {len(names)} conditions ({', '.join(names)})" if len(names) > 1 else "")
        + f", which made {counted(tasks.count(), 'task')}."
    )
    if study.opened_at:
        if unjudged := [looks[condition.name].label for condition in every if condition not in judged]:
            yield f"It was also set up for {joined(unjudged)}, under which nothing has been judged."
        yield from _assignment(study, len(every))


def _assignment(study: Study, conditions: int) -> Iterator[str]:
    procedure, batch = study.procedure, counted(study.tasks_per_annotator, "task")
    if procedure.assisted:
        asked = study.tallies.filter(wanted__gt=0).values("task__query").distinct().count()
        yield f"Annotators were asked about a random sample of {counted(asked, 'query', 'queries')} only."
    labels = f", to be answered with one of the labels {joined(procedure.answer.options, 'or')}"
    labels *= not procedure.measures
    if procedure.calibration_tasks:
        first = "Before any condition was drawn" if conditions > 1 else "First"
        tasks = counted(procedure.calibration_tasks, "calibration task")
        fewer = ", less any in a category that they left out" * _has_calibration_categories(study)
        yield f"{first}, everyone was given the same {tasks} with no context, in random order{fewer}."
    if procedure.factors:
        yield from factors.design(study, labels)
    elif procedure.design == COUNTERBALANCED and conditions > 1:
        yield (
            f"The design was counterbalanced: each annotator was given up to {batch}, drawn from the conditions in "
            f"proportion to their targets, in a balanced random order and with no query twice{labels}."
        )
    else:
        drawn = "assigned at random to one condition and was " * (conditions > 1)
        then = "then " * bool(procedure.calibration_tasks)
        yield f"Each annotator was {then}{drawn}given up to {batch} in random order{labels}."
    if procedure.recruiter["type"] == "anonymous" and not study.simulated:
        yield ANONYMOUS_RUNS
    if procedure.adaptive:
        yield f"A task was no longer handed out once its majority label{_on_the_primary(study)} was settled."


def _on_the_primary(study: Study) -> str:
    return f" on {study.procedure.primary.id}" * bool(study.procedure.measures)


def _has_calibration_categories(study: Study) -> bool:
    return any(task.category in study.optional_categories for task in calibration.tasks_of(study))


def contexts(study: Study) -> Iterator[str]:
    sources = [DRAFTED_SOURCES[row.source] for row in study.conditions.filter(source__in=DRAFTED_SOURCES)]
    found = context_history.summary(study, {label for label, _ in sources})
    if not found["drafts"] or found["from_a_file"]:
        return
    origins = [f"{were(count)} drafted by {public_name(model)}" for model, count in found["drafted_by_models"].items()]
    origins += [f"{were(found['written_by_people'])} entered by researchers"] * bool(found["written_by_people"])
    yield f"Of {counted(found['drafts'], 'context')}, {joined(origins)}."
    # Where annotators saw only first drafts, the reviews had no part in the study.
    if found["reviewers"] and any(revised for _, revised in sources):
        yield (
            f"In review by {counted(found['reviewers'], 'researcher')}, {were(found['approved'])} approved, "
            f"{found['edited']:,} of them after changes."
        )


def plan(study: Study) -> Iterator[str]:
    if record := sizing.record_of(study):
        yield from _sizing(study, record)
        return
    if study.opened_at and study.procedure.factors:
        yield from _factorial_plan(study)
        return
    sizes = dict(study.conditions.exclude(judgments_per_task=None).values_list("name", "judgments_per_task"))
    if not (sizes and study.opened_at):
        return
    target = joined(f"{size:,} under {study.condition_looks[name].label}" for name, size in sizes.items())
    target = f"{max(size or 0 for size in sizes.values()):,}" if len(set(sizes.values())) == 1 else target
    aim = f"The {'cap on' if study.procedure.adaptive else 'target for'} usable judgments per "
    aim += f"{'sampled ' * bool(study.procedure.assisted)}task was {target}"
    if (stored := study.plans.order_by("pk").last()) is None:
        yield f"{aim}; no power analysis is recorded."
        return
    analysis, options = stored.analysis, stored.analysis["options"]
    if test := TESTS.get(options.get("test")):
        effect = f"{test.effect or 'effect size'} = {analysis['effect']:.3g}"
        rates = [f"{options[name]:.3g}" for name in ("p", "p0", "p1", "p2") if options.get(name) is not None]
        yield (
            f"A power analysis stored before launch ({test.title}, {f'rates {joined(rates)}' if rates else effect}, "
            f"alpha {options['alpha']:g}) gave power {analysis['power']:.2f} with {analysis['n']:,} {test.unit}."
        )
        yield from _steps(analysis["steps"])
    else:
        yield f"By a simulation of the whole study, stored before launch, {analysis['summary']}"
    if study.procedure.answer.type == "preference" and "systems" not in options:
        yield "That plan was not for the test that is made of a preference, and so is only a rough guide."
    elif len(study.procedure.measures) > 1:
        yield f"That plan concerned the primary measure, {study.procedure.primary.id}, alone."
    if plans.is_outdated(plans.Shape.of(study), analysis, min(size or 0 for size in sizes.values())):
        other = "queries, conditions, " + "measures, " * bool(study.procedure.measures) + "batches or comparisons"
        yield f"That plan was made for other {other}, so its power may not hold."
    yield f"{aim}."


def _factorial_plan(study: Study) -> Iterator[str]:
    if (stored := factorial_plans.stored(study)) is None:
        yield f"{factors.target(study)}; no power analysis is recorded."
        return
    yield f"By a simulation of the design, stored before launch, {stored.summary}"
    if len(study.procedure.measures) > 1:
        yield f"That plan concerned the primary measure, {study.procedure.primary.id}, alone."
    if differences := factorial_plans.Shape.of(study).differences(stored.options):
        yield f"That plan was made for {joined(differences)}, so its power may not hold."
    yield f"{factors.target(study)}."


def _sizing(study: Study, record: SizingRecord) -> Iterator[str]:
    rule, share = record.rule, study.procedure.alpha_share
    watched = f"its primary comparisons{_on_the_primary(study)}" + f", at an alpha of {ALPHA * share:g}," * (share < 1)
    yield (
        "The study sized itself by a rule set before launch: it was to grow in even rounds until the standard errors "
        f"of {watched} gave power {rule.power:g} for a difference of {difference(study, rule.detect)}, "
        f"within {ceilings_in_words(rule, record.currency)}. The rule never read the size or sign of a difference."
    )
    if not record.rounds:
        yield f"Its first round was to collect {per_task(record.sizes)}."
    steps = [(number, outcome(study, row)) for number, row in enumerate(record.rounds, 1)]
    for raised in record.raises:
        ceilings = ceilings_in_words(raised, record.currency)
        when = "before any result" if raised.blind else "when results"
        steps.append((raised.after_rounds, f"The team raised its ceiling to {ceilings}, {when} could be seen."))
    yield from (sentence for _, sentence in sorted(steps, key=lambda step: step[0]))


def _steps(steps: list[dict[str, Any]]) -> Iterator[str]:
    """Describe the margins that led from the test's n to the target."""
    taken = [
        f"{step['name'][0].lower()}{step['name'][1:]} ({step['value']:,})"
        for before, step in pairwise(steps)
        if step["value"] != before["value"] and not step["name"].startswith("Annotators")
    ]
    if taken:
        yield f"That number was adjusted in turn: {'; '.join(taken)}."


def people(study: Study, census: Census) -> Iterator[str]:
    if not study.opened_at:
        return
    count = {row.step: row.total for row in funnel(study, contributed=())}
    link = "the study's link" if study.simulated else _LINKS.get(study.procedure.recruiter["type"], "the study's link")
    given = "tasks beyond the calibration tasks" if study.procedure.calibration_tasks else "tasks"
    steps = [f"{count['consented']:,} {'consented' if study.consent else 'started'}"]
    steps += [f"{count['screened_out']:,} failed the tutorial"] * bool(study.procedure.tutorial)
    steps += [f"{were(count['admitted'])} given {given}"]
    yield f"Of {counted(count['arrived'], 'visitor')} who opened {link}, {joined(steps)}."
    fates = {
        FINISHED: "finished",
        NO_ANSWERS: "answered no task",
        DROPPED_OUT: "dropped out",
        WITHDRAWN: "withdrew their answers",
    }
    ended = [f"{count[status]:,} {words}" for status, words in fates.items() if count[status]]
    ended += [f"{were(count[s])} {words}" for s, words in ((EXCLUDED, "excluded"), (WORKING, "at work")) if count[s]]
    if ended:
        yield f"Of {'these' if study.procedure.calibration_tasks else 'those given tasks'}, {joined(ended)}."
    if census.first_answer_at and census.last_answer_at:
        first, last = _day(census.first_answer_at), _day(census.last_answer_at)
        yield f"Judgments were given {f'on {first}' if first == last else f'from {first} to {last}'}."
    if study.state == Study.State.CLOSED and (short := interim.tasks_short(study)):
        how = "stopped by its rule" if study.stopped_by else "closed"
        yield f"The study was {how} with {counted(short, 'task')} short of the target."
    if study.state == Study.State.CLOSED and study.may_grow:
        yield "A researcher closed it before its sizing rule had ended it."
    if study.consent and study.procedure.ethics_approval:
        yield f"Ethics approval, as stated to annotators: {study.procedure.ethics_approval.rstrip('.')}."


def exclusions(study: Study, census: Census) -> Iterator[str]:
    # A study that never opened applied none of its rules to the judgments that it imported.
    rules, criteria = study.procedure.exclude_if if study.opened_at else Rules(), []
    if rules.failed_attention_checks:
        criteria.append(f"failed at least {counted(rules.failed_attention_checks, 'attention check')}")
    if rules.gold_accuracy_below:
        criteria.append(f"was right on under {rules.gold_accuracy_below * 100:g}% of the gold tasks")
    if criteria := criteria + ["did not finish"] * rules.unfinished:
        yield f"Rules set before launch excluded anyone who {joined(criteria, 'or')}."
    if waived := study.annotators.filter(rules_waived=True, excluded_at=None, erased_at=None).count():
        yield f"A researcher overruled them for {counted(waived, 'annotator')}."
    reasons = Counter(map(_reason, study.annotators.exclude(excluded_at=None).order_by("pk")))
    if reasons:
        common = [f"{count:,} {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
        rest = sum(count for _, count in reasons.most_common()[_MOST_REASONS:])
        yield f"Annotators were excluded as follows: {joined(common + [f'{rest:,} for other reasons'] * bool(rest))}."
    statuses = census.statuses
    kinds = {EXCLUDED: "excluded judgment", SURPLUS: "surplus judgment"}
    if left_out := [counted(statuses[status], words) for status, words in kinds.items() if status in statuses]:
        yield f"The main analysis leaves out {joined(left_out)}."


def _reason(annotator: Annotator) -> str:
    return f'{_BY.get(annotator.excluded_by, "")} ("{" ".join(annotator.exclusion_reason.split())}")'.lstrip()


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"
