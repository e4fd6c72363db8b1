"""The pre-launch check, the state of each step that follows from it, and opening a draft from its page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Literal

from django.db.models import F
from django.urls import reverse

from analysis.common.errors import InputError
from analysis.common.money import money
from analysis.common.pairs import connected
from analysis.common.vocabulary import listing
from analysis.models.contexts import A_FILE, INTENDED_LABELS, drafts_in_use
from analysis.preregistration import registrations
from analysis.stats.power.design.options import MAX_CONDITIONS, MAX_PER_TASK, DesignOptions
from analysis.stats.power.options import DESIGN, FACTORIAL
from analysis.workbench.setup import factors, plan_checks
from analysis.workbench.setup.plan_checks import USUAL_POWER
from annotation.collection import bars, recruiters
from annotation.collection.pay import NO_RATE
from annotation.collection.vignette_sets import Size
from annotation.models import Condition, ProlificListing, Study
from annotation.recruiters.prolific.money import MINIMUM_HOURLY
from annotation.studies import checks, lifecycle, plans
from annotation.studies.checks import Problem, lacking, named
from annotation.studies.sizing_status import sizing_status
from annotation.web import edits

STEPS = {
    "queries": "Queries",
    "conditions": "Conditions and contexts",
    "wording": "What annotators see",
    "plan": "Plan",
    "recruit": "Recruit",
    "launch": "Launch",
}
_State = Literal["to_do", "check", "done"]
# What a study with no plan is held to.
_RATES = (0.5, 0.6)


@dataclass(frozen=True)
class Step:
    key: str
    name: str
    state: _State
    path: str


def problems(study: Study) -> list[Problem]:
    """Returns what blocks the opening, and then the warnings. Only a draft has any."""
    if study.state != Study.State.DRAFT:
        return []
    blocking = list(checks.blocking(study)) or list(_frozen(study))
    unbarred = [Problem("cannot_bar", "recruit", message) for message in bars.problems(study.procedure).values()]
    return [
        *blocking,
        *_contexts(study),
        *(Problem("levels_not_compared", "factors", message) for message in factors.doubts(study.procedure)),
        *_doubles(study),
        *_unconnected(study),
        *_wording(study),
        *_cap(study),
        *_idle_calibration(study),
        *_power(study),
        *plan_checks.of_a_factorial(study),
        *_forecast(study),
        *_pay(study),
        *unbarred,
    ]


def steps(study: Study, found: list[Problem]) -> list[Step]:
    def state(key: str) -> _State:
        own = [problem for problem in found if problem.step == key]
        # Neither can be judged before there are queries.
        waits = key in ("conditions", "plan") and any(problem.code == "no_queries" for problem in found)
        if waits or any(problem.blocking for problem in own) or (key == "launch" and study.state == Study.State.DRAFT):
            return "to_do"
        return "check" if own else "done"

    def step(key: str, name: str) -> Step:
        if key == "conditions" and study.procedure.factors:
            key, name = "factors", "Factors"
        return Step(key, name, state(key), reverse(f"setup:{key}", args=[study.slug]))

    return [step(key, name) for key, name in STEPS.items()]


def hidden_input(found: list[Problem]) -> str:
    """Returns the HTML by which the form that opens a study says which warnings its page showed."""
    return edits.hidden_input(_warnings(found))


def open_as_checked(study: Study, actor: str, data: Mapping[str, Any]) -> None:
    """Opens the draft, unless the check has a warning that the form's page did not show."""
    present = _warnings(problems(study))
    shown = edits.shown_in(data) if edits.FIELD in data else present
    if unseen := [message for message in present if message not in shown]:
        raise InputError(f"Read this first, and then open the study: {' '.join(unseen)}")
    lifecycle.change_state(study, "open", actor)


def pay_of(study: Study) -> dict[str, Any]:
    """Returns `reward`, `currency` and `minutes`, as far as they are known."""
    stored = study.procedure.stored()
    if stored["recruiter"]["type"] != "prolific":
        return dict(stored["pay"] or {})
    listing = ProlificListing.objects.filter(study=study).first()
    terms = stored["recruiter"] | (listing.terms if listing else {})
    if listed := recruiters.of(study).listed_pay(study):
        terms |= {"reward": f"{listed.reward:.2f}", "currency": listed.currency}
    return {name: terms.get(name) for name in ("reward", "currency", "minutes")}


def estimated_minutes(study: Study) -> float:
    """Returns how long one run takes, by the stored plan's timings or the planner's usual ones."""
    plan, procedure = study.plans.order_by("pk").last(), study.procedure
    timings = DesignOptions().to_dict() | (plan.analysis["options"] if plan else {})
    tasks = min(study.tasks_per_annotator, study.queries.count() or study.tasks_per_annotator)
    if procedure.factors:
        tasks = Size.of(study).batch or study.tasks_per_annotator
    pages = tasks + procedure.other_pages
    return float(timings["setup_minutes"]) + pages * float(timings["seconds_per_task"]) / 60


def _frozen(study: Study) -> Iterator[Problem]:
    if registrations.newest(study) is None:
        return
    if study.procedure.preregistration is None:
        message = "A preregistration was frozen, and the design no longer has it. Put it back, or run a copy."
        yield Problem("preregistration_changed", "plan", message, True)
    elif changed := registrations.changes(study):
        message = (
            f"The study has changed since its preregistration was frozen: {listing(changed)}. "
            "Undo that, or freeze a new version on the Preregistration tab."
        )
        yield Problem("preregistration_changed", "plan", message, True)


def _contexts(study: Study) -> Iterator[Problem]:
    exempt = study.queries.none()
    for condition in study.conditions.exclude(source__in=[Condition.Source.NONE, Condition.Source.FACTORS]):
        missing = lacking(study, condition)
        exempt |= missing.filter(category__in=study.analysis.always_unsafe)
        if condition.source != Condition.Source.GIVEN or not condition.tasks.exists():
            continue
        if (others := missing.exclude(category__in=study.analysis.always_unsafe)).exists():
            message = (
                f"Under {condition.name}, there is no task for {named(others)}, so it is compared on fewer queries."
            )
            yield Problem("missing_tasks", "conditions", message)
        bare = condition.tasks.filter(context={})
        if bare.exists() and condition.tasks.exclude(context={}).exists():
            queries = named(study.queries.filter(pk__in=bare.values("query_id")).order_by("pk"))
            message = f"Under {condition.name}, there is no context for {queries}, though the others have one."
            yield Problem("empty_contexts", "conditions", message)
    if exempt.exists():
        who = "some conditions will leave out" if study.tasks.filter(query__in=exempt).exists() else "nobody will see"
        message = f"Always-unsafe categories get no drafts, so {who} {named(exempt)}. That is fine if you intend it."
        yield Problem("always_unsafe_left_out", "conditions", message)


def _doubles(study: Study) -> Iterator[Problem]:
    """Warns where a file's approved contexts also stand as their own first drafts."""
    names = dict(study.conditions.values_list("source", "name"))
    for label in INTENDED_LABELS:
        pair = names.get(f"{label}_draft"), names.get(f"{label}_revised")
        drafts = drafts_in_use(study).filter(intended_label=label)
        if all(pair) and drafts.exists() and not drafts.exclude(author=A_FILE, revision=F("texts")).exists():
            message = f"{pair[0]} and {pair[1]} show the same contexts, so you would pay for them twice. Remove one."
            yield Problem("same_contexts", "conditions", message)


def _unconnected(study: Study) -> Iterator[Problem]:
    if not study.procedure.preference:
        return
    tasks = study.tasks.exclude(responses={}).values_list("responses", "pairs").iterator(200)
    if len(groups := connected(link for responses, pairs in tasks for link in pairs or [responses])) > 1:
        message = (
            f"No pair joins these groups of systems, so they cannot be ranked together: "
            f"{listing((f'({listing(group, 4)})' for group in groups), 4, 300)}. Add pairs with a system from each."
        )
        yield Problem("unconnected_systems", "queries", message)


def _wording(study: Study) -> Iterator[Problem]:
    if not study.consent:
        yield Problem("no_consent", "wording", "There is no consent text, so nobody will be asked for consent.")
    for key in ("contact", "ethics_approval") if study.consent else ():
        if not getattr(study.procedure, key):
            yield Problem(f"no_{key}", "wording", f"The consent page names no {key.replace('_', ' ')}.")
    if not study.instructions:
        yield Problem("no_instructions", "wording", "There are no instructions.")


def _cap(study: Study) -> Iterator[Problem]:
    # A task needs two votes to settle.
    if study.procedure.adaptive and study.conditions.filter(judgments_per_task__lt=3).exists():
        message = "With under 3 judgments per task, adaptive labelling saves nothing, yet the report has no rates."
        yield Problem("cap_too_low", "plan", message)


def _idle_calibration(study: Study) -> Iterator[Problem]:
    if study.procedure.calibration_tasks and study.conditions.count() == 1:
        message = "Calibration tasks sharpen comparisons, and with one condition there are none. Remove them."
        yield Problem("idle_calibration", "plan", message)


def _power(study: Study) -> Iterator[Problem]:
    shape, sizes = plans.Shape.of(study), [condition.judgments_per_task or 0 for condition in study.conditions.all()]
    # The power of a study that sizes itself rests on no plan.
    if not shape.is_known or not min(sizes) or study.procedure.sizing:
        return
    if (plan := study.plans.order_by("pk").last()) is None:
        # Adaptive labelling makes no test.
        compares = len(sizes) > 1 and not study.procedure.adaptive
        if compares and (power := _rough_power(shape, min(sizes))) < USUAL_POWER:
            chance = f"about {power:.0%}" if power >= 0.1 else "under 10%"
            unaided = " and no help from the judge" if study.procedure.assisted else ""
            message = (
                f"The study looks under-powered: with usual variances{unaided}, its chance of finding a difference of "
                f"10 points between conditions is {chance}. Use the planner to size it for the effect that you expect."
            )
            yield Problem("under_powered", "plan", message)
        return
    options, power = plan.analysis["options"], plan.analysis["power"]
    if problem := _plan_of_another_design(shape, options):
        yield problem
        return
    if round(power, 2) < USUAL_POWER:
        message = f"The plan is under-powered: its power is {power:.2f}, and {USUAL_POWER} is usual."
        yield Problem("under_powered", "plan", message)
    elif options["test"] == DESIGN:
        yield from _earlier_defaults(plan.analysis)
    if shape.procedure.measures and (found := plans.mismatch(shape, options)):
        yield Problem("plan_outdated", "plan", found[0].message)
    elif plans.is_outdated(shape, plan.analysis, min(sizes)):
        message = "The plan was made for other queries, conditions or batches, so its power may not hold. Plan again."
        yield Problem("plan_outdated", "plan", message)


def _forecast(study: Study) -> Iterator[Problem]:
    if (status := sizing_status(study)) is None or (forecast := status.forecast) is None:
        return
    if (forecast.cost or 0) > (status.budget or inf) or forecast.n > (status.most_per_task or inf):
        cost = f", for {money(forecast.cost, status.currency or '')}" if forecast.cost else ""
        message = (
            f"The plan forecasts {forecast.n:,} judgments per task{cost}, which is more than you allow. "
            "The study may end before it is precise enough."
        )
        yield Problem("over_budget", "plan", message)


def _earlier_defaults(analysis: dict[str, Any]) -> Iterator[Problem]:
    # Imported here to keep SciPy out of web processes that only serve annotators.
    from analysis.stats.power.design.approximation import power_at_current_defaults

    if (power := power_at_current_defaults(analysis)) is not None and round(power, 2) < USUAL_POWER:
        message = (
            f"The plan is under-powered: its power of {analysis['power']:.2f} rests on default SDs that are lower "
            f"than real crowds have. With theirs it is about {power:.2f}. Plan again."
        )
        yield Problem("under_powered", "plan", message)


def _plan_of_another_design(shape: plans.Shape, options: dict[str, Any]) -> Problem | None:
    """Returns a warning if the plan is for another design, since its power then says nothing of this study."""
    if options["test"] != DESIGN:
        message = "The plan is of a classical test, which ignores this study's design. Plan the whole study instead."
        return Problem(plans.IGNORES_DESIGN, "plan", message) if shape.design else None
    fitted = shape.fitted(options)
    if shape.design.keys() - options.keys() or any(fitted.get(key, value) != value for key, value in options.items()):
        return Problem(
            "plan_outdated", "plan", "The plan was made for another design, so it does not hold. Plan again."
        )
    return None


def _rough_power(shape: plans.Shape, n: int) -> float:
    # Imported here to keep SciPy out of web processes that only serve annotators.
    from analysis.stats.power.design.approximation import approximate_power
    from analysis.stats.power.design.assumptions import population_of
    from analysis.stats.power.design.study import Design

    if (queries := min(shape.tasks.values())) < 2:
        return 0
    # One condition differs from the rest, which is the hardest case for the correction.
    rates = (*_RATES, *[_RATES[0]] * (min(len(shape.tasks), MAX_CONDITIONS) - 2))
    options = DesignOptions.model_validate(shape.options(DESIGN))
    judged = min(options.sample_queries or queries, queries)
    design = Design(options, population_of(options, rates), judged, min(n, MAX_PER_TASK))
    if options.stopping and (section := shape.procedure.preregistration) and section.primary:
        # The rule shares alpha among the primary comparisons alone.
        alpha = options.alpha * len(design.pairs) / len(set(map(frozenset, section.primary)))
        design = replace(design, options=options.model_copy(update={"alpha": alpha}))
    return approximate_power(design)


def _pay(study: Study) -> Iterator[Problem]:
    pay = pay_of(study)
    if not pay.get("reward"):
        if recruiters.of(study).type == "prolific":
            yield Problem("no_pay", "recruit", "Prolific needs a reward for each run.")
        else:
            yield Problem("no_pay", "recruit", f"{NO_RATE} Set one, or 0 for volunteers.")
        return
    if not float(pay["reward"]):
        return
    minutes, currency, plan = pay.get("minutes") or 0, pay["currency"], study.plans.order_by("pk").last()
    # Our usual timings are only a guess, so they overrule the researcher's own only as part of a plan.
    if not minutes or (plan and plan.analysis["options"]["test"] in (DESIGN, FACTORIAL)):
        minutes = max(minutes, estimated_minutes(study))
    hourly, least = float(pay["reward"]) * 60 / minutes, MINIMUM_HOURLY.get(currency, 0) / 100
    if round(hourly, 2) < least:
        message = (
            f"The pay is low: at {minutes:.0f} minutes a run, it comes to {money(hourly, currency)} an hour. "
            f"Prolific's minimum is {money(least, currency)}."
        )
        yield Problem("low_pay", "recruit", message)


def _warnings(found: list[Problem]) -> dict[str, bool]:
    return {problem.message: True for problem in found if not problem.blocking}
