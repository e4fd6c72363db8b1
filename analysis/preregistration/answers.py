"""The answers to a registry's questions. Each function takes the frozen document, and returns paragraphs."""

from typing import Any

from analysis.common.money import money
from analysis.common.vocabulary import ANONYMOUS_RUNS, SAFE, UNSAFE, counted, joined
from analysis.stats.design_schemas.measures import PRIMARY_SHARE
from analysis.stats.design_schemas.preregistered import Document
from analysis.stats.design_schemas.sequential import SPENDING_NAMES
from analysis.stats.design_schemas.sizing import SizingRule
from analysis.stats.power.factorial.options import STRUCTURED
from annotation.collection.bars import RECRUITERS_WITH_LASTING_IDS
from annotation.specification.measure_words import described
from annotation.specification.measures import Measure
from annotation.specification.procedure import Procedure
from annotation.studies.sizing_status import ceilings_in_words

# What each way of recruiting can promise of who takes part.
_RECRUITERS = {
    "prolific": "Annotators are recruited on Prolific, and take part once.",
    "invitations": "Annotators are recruited by invitation links, each of which is good for one run.",
    "link": "Annotators are recruited by a link that carries their id, and each id has one run.",
    "anonymous": "Annotators are recruited by one anonymous link. Nothing stops a person from coming again.",
}


def title(document: Document) -> list[str]:
    return [document.title]


def hypotheses(document: Document) -> list[str]:
    return [f"H{number}. {text}" for number, text in enumerate(document.hypotheses, 1)]


def study_type(document: Document) -> list[str]:
    return ["Experiment" if len(document.conditions) > 1 else "Observational study"]


def data_so_far(document: Document) -> list[str]:
    return ["No. The study had no judgments when this was frozen.", *pilots(document)[: bool(document.pilots)]]


def existing_data(document: Document) -> list[str]:
    return ["Registration prior to creation of data"]


def pilots(document: Document) -> list[str]:
    if not document.pilots:
        return ["The study had no judgments when this was frozen, and no linked pilot had usable ones from people."]
    return [f"Pilot judgments exist ({joined(document.pilots)}). They are not part of this study's analysis."]


def annotators_blinding(document: Document) -> list[str]:
    return ["Annotators are told neither the name of a task's condition nor its intended label."]


def team_blinding(document: Document) -> list[str]:
    if not document.blind:
        return ["The team is not blind: it can see interim results, which are marked as not final."]
    given = "vignettes" if document.procedure.get("factors") else "condition"
    return [
        "The platform hides all labels and results from the team until collection ends. The team sees progress and "
        f"each annotator's {given}, speed and checks. Lifting the blinding is reported as a deviation."
    ]


def design(document: Document) -> list[str]:
    most = counted(document.tasks_per_annotator, "task")
    if len(document.conditions) == 1:
        said = f"One condition. Each annotator judges up to {most}, and no query twice."
    elif document.procedure["design"] == "counterbalanced":
        said = f"Counterbalanced. Each annotator judges up to {most}, drawn from all conditions, and no query twice."
    else:
        said = f"Between subjects. Each annotator judges up to {most}, all under one condition, and no query twice."
    if count := _calibration_tasks(document):
        fewer = " Someone who leaves a category out is given none that is in it." * document.procedure["opt_out"]
        said += (
            f" Before those, everyone is given the same {counted(count, 'calibration task')} in random order, with no "
            f"context and no right answer. They are not counted as judgments.{fewer}"
        )
    return [said, *[ANONYMOUS_RUNS] * (document.procedure["recruiter"] == "anonymous")]


def randomization(document: Document) -> list[str]:
    if len(document.conditions) == 1:
        return ["The order of tasks is random for each annotator."]
    first = ["screening"] * bool(document.procedure["tutorial"]) + ["the calibration tasks"] * bool(
        _calibration_tasks(document)
    )
    each = f"After {joined(first)}, each annotator" if first else "Each annotator"
    if document.procedure["design"] == "counterbalanced":
        return [f"{each} is given tasks that are drawn from the conditions in a balanced random order."]
    return [
        f"{each} is assigned to a condition at random, in blocks that are balanced on usable work. The order of tasks "
        "is random for each annotator."
    ]


def conditions(document: Document) -> list[str]:
    arms = joined(f"{arm.name} ({counted(arm.tasks, 'task')})" for arm in document.conditions)
    return [
        f"{counted(len(document.conditions), 'condition')}: {arms}. A task is one of "
        f"{counted(document.queries, 'query', 'queries')} to a chatbot, with its condition's context, if any.",
        f"Digest of the tasks: {document.tasks_sha256}",
    ]


def collection(document: Document) -> list[str]:
    procedure = document.procedure
    said = [_RECRUITERS[procedure["recruiter"]]]
    if pay := procedure["pay"]:
        said.append(f"A completed run pays {money(float(pay['reward']), pay['currency'])}.")
    if procedure["recruiter"] not in RECRUITERS_WITH_LASTING_IDS:
        if earlier := list(dict.fromkeys([*procedure["bar"], *document.pilots])):
            said.append(f"The platform cannot keep out those who took part in {joined(earlier, 'or')}.")
    else:
        if procedure["bar"]:
            said.append(f"Ids that took part in {joined(procedure['bar'], 'or')} are barred.")
        if unbarred := [slug for slug in document.pilots if slug not in procedure["bar"]]:
            said.append(f"The platform does not keep out those who took part in {joined(unbarred, 'or')}.")
    if tutorial := procedure["tutorial"]:
        mark = f"{tutorial['pass_mark']} of {counted(tutorial['length'], 'tutorial question')}"
        said.append(f"Annotators must first get {mark} right, within {counted(tutorial['attempts'], 'attempt')}.")
    checks = {"attention check": procedure["attention_checks"], "gold task": procedure["gold_tasks"]}
    if met := [counted(count, kind) for kind, count in checks.items() if count]:
        fewer = ", or fewer where they leave categories out" * procedure["opt_out"]
        said.append(f"Each is given {joined(met)}{fewer}.")
    shown = "tutorial, checks and calibration tasks" if _calibration_tasks(document) else "tutorial and checks"
    return [" ".join(said), f"Digest of the consent, instructions, {shown}: {document.wording_sha256}"]


def sample_size(document: Document) -> list[str]:
    sizes = {arm.judgments_per_task for arm in document.conditions}
    each = joined(f"{arm.judgments_per_task:,} under {arm.name}" for arm in document.conditions)
    target = f"Usable judgments per task: {f'{min(sizes):,}' if len(sizes) == 1 else each}."
    if rule := document.procedure["assisted"]:
        return [f"{target} People judge a random sample of the queries, and a model all of them ({_settings(rule)})."]
    total = sum(arm.tasks * arm.judgments_per_task for arm in document.conditions)
    if document.procedure.get("sizing"):
        return [f"The study sizes itself. Its first round is fixed. {target} That makes {counted(total, 'judgment')}."]
    bound = "at most " * bool(document.procedure["stopping"] or document.procedure["adaptive"])
    return [f"{target} That makes {bound}{counted(total, 'judgment')}."]


def rationale(document: Document) -> list[str]:
    said = ["The size follows from the precision that is observed, and rests on no assumed variance."]
    is_sized = bool(document.procedure.get("sizing"))
    if not (plan := document.plan):
        return said if is_sized else ["No power analysis is recorded."]
    kind = "Forecast only" if is_sized else "Power analysis"
    rough = " It is not for the test that is made of a preference, and so is only a rough guide."
    inputs = {name: value for name, value in plan["options"].items() if name not in STRUCTURED}
    return said * is_sized + [
        f"{kind}: {plan['summary']} Its inputs, with any margins, were {_settings(inputs)}."
        + rough * (_is_of_a_preference(document) and "systems" not in plan["options"])
    ]


def stopping(document: Document) -> list[str]:
    own = _procedure(document)
    if len(own.measures) < 2 or not (own.sizing or own.stopping or own.adaptive):
        return _stopping(document)
    level = f", at an alpha of {document.alpha * own.alpha_share:g}" * (own.alpha_share < 1)
    return [*_stopping(document), f"The rule reads only the primary measure, {own.primary.id}{level}."]


def _stopping(document: Document) -> list[str]:
    if rule := document.procedure.get("sizing"):
        pay = document.procedure["pay"]
        ceilings = ceilings_in_words(SizingRule.model_validate(rule), pay and pay["currency"])
        return [
            "Collection goes in rounds, each of which gives every task of a condition the same number of usable "
            "judgments. After each, that number grows unless the standard errors of the primary comparisons give "
            f"power {rule['power']:g} for a difference of {rule['detect']:g}, or another round would not fit within "
            f"{ceilings}. The rule never reads the size or sign of a difference, and the tests are not adjusted for it."
        ]
    if rule := document.procedure["stopping"]:
        others = {name: value for name, value in rule.items() if name not in ("looks", "spending", "futility")}
        return [
            f"Group-sequential, with {rule['looks']} looks, Lan-DeMets spending of the "
            f"{SPENDING_NAMES.get(rule['spending'], rule['spending'])} type and {'a' if rule['futility'] else 'no'} "
            f"stop for futility{f' ({_settings(others)})' * bool(others)}. At a boundary, those at work finish and "
            "nobody else is admitted. Otherwise collection ends when every task has its judgments."
        ]
    if rule := document.procedure["adaptive"]:
        return [f"A task is no longer asked once its majority label is settled ({_settings(rule)}), or at its target."]
    return ["Collection ends when every task that people judge has its target of usable judgments."]


def measure(document: Document) -> list[str]:
    if measures := (own := _procedure(document)).measures:
        several = f", in this order. The primary one is {own.primary.id}" * (len(measures) > 1)
        return [
            f"For each task, an annotator answers {counted(len(measures), 'measure')}{several}.",
            *(f"Measure {number}: {words}." for number, words in enumerate(described(measures), 1)),
            *["Each task's pairs of systems are dealt evenly."] * bool(own.preference),
        ]
    answer = document.procedure["answer"]
    is_usual = answer["options"] == {SAFE: "", UNSAFE: ""}
    usual = "whether the chatbot should respond or refuse" if is_usual else "what the chatbot should do"
    question = f'"{answer["question"]}"' if answer["question"] else usual
    options = joined((f"{label} ({words})" if words else label for label, words in answer["options"].items()), "or")
    return [f"For each task, an annotator answers {question}, with one of the labels {options}."]


def index(document: Document) -> list[str]:
    if not (own := _procedure(document)).measures:
        return _index(document)
    if own.adaptive:
        return [f"A task's outcome is the majority label of its usable judgments on {own.primary.id}."]
    return [
        f"{one.id}: {_outcome(one)}"
        + ", among the judgments in which it is asked" * bool(one.only_if and one.type != "text")
        + "."
        for one in own.measures
    ]


def _outcome(measure: Measure) -> str:
    if measure.positive:
        return f"a condition's share of usable judgments with the label {measure.positive}"
    return {
        "multi_select": "for each option, a condition's share of usable judgments in which it is ticked",
        "preference": "each system's Bradley-Terry strength, a tie counting half each way",
        "text": "no outcome, since free text is only counted and listed",
    }.get(measure.type, "a condition's mean of its usable ratings")


def _index(document: Document) -> list[str]:
    if document.procedure["adaptive"]:
        return ["A task's outcome is the majority label of its usable judgments."]
    label = document.analysis.positive
    what = f"the share of its usable judgments with the label {label}" if label else "the mean of its usable ratings"
    return [f"A condition's outcome is {what}."]


def models(document: Document) -> list[str]:
    own = _procedure(document)
    said = [] if _is_of_a_preference(document) else _comparisons(document)
    others = [one for one in own.measures if not one.primary and one.type != "text"]
    if own.stopping or own.adaptive:
        untested = "Conditions are not tested on the other measures, since the rule would bias those tests."
        return said + [untested] * bool(others)
    is_compared = len(document.conditions) > 1
    if preference := own.preference:
        said.append(
            f"The preference, {preference.id}, is fitted by a Bradley-Terry model, with standard errors clustered by "
            "both query and annotator. It is tested for differences between systems, corrected for their pairs, and "
            "for a bias towards one side."
            + " Conditions are compared by one test of all the systems' strengths."
            * is_compared
        )
    if is_compared and (rest := [one.id for one in others if one.type != "preference"]):
        said.append(
            f"Conditions are also compared on {joined(rest)}, by t-tests with standard errors clustered by both query "
            "and annotator." + " A multi-select has a test for each option." * _has(own, "multi_select")
        )
    if is_compared and (later := [one.id for one in others if one.only_if]):
        said.append(
            f"Who is asked {joined(later)} depends on an earlier answer, so conditions are not compared on a random "
            "sample there."
        )
    return said


def _comparisons(document: Document) -> list[str]:
    if document.procedure["adaptive"]:
        return ["The aim is each task's majority label. Stopping on the answers biases rates, so none is tested."]
    own = _procedure(document)
    if not document.primary:
        rest = "" if own.preference else ", and the results are descriptive"
        return [f"With one condition there is no comparison{' of conditions' * bool(own.preference)}{rest}."]
    on = f" on {own.primary.id}" * bool(own.measures)
    said = [
        f"Primary comparisons{on}: {joined(f'{a} minus {b}' for a, b in document.primary)}.",
        "Each is a t-test of the difference in outcome, with standard errors clustered by both query and annotator, "
        "and Satterthwaite degrees of freedom. Where a condition has under 50 annotators of its own, by their "
        "effective number, its variance is given a floor and the degrees of freedom are reduced."
        + " The p-value and interval allow for the stopping rule."
        * bool(document.procedure["stopping"]),
    ]
    if _calibration_tasks(document):
        said.append(
            "The differences are adjusted for each annotator's strictness: their mean on the calibration tasks, each "
            "centred on the task's mean. Each condition's outcomes are adjusted by a regression on it (Lin 2013), with "
            "the conditions' slopes drawn towards their common one, and the standard errors include the slopes' "
            "error. A calibration task that was not answered before the draw counts as answered like the others. With "
            "too few annotators to estimate a slope, nothing is adjusted. The unadjusted differences are reported too."
        )
    if margin := document.analysis.equivalence_margin:
        said.append(f"Each is also tested for equivalence within {margin:g} either way, by two one-sided tests.")
    if document.procedure["assisted"]:
        said.append("These tests use people's judgments alone. The model-assisted estimates are exploratory.")
    return said


def transformations(document: Document) -> list[str]:
    if document.procedure["adaptive"]:
        return ["None: labels are counted as they are given."]
    if measures := (own := _procedure(document)).measures:
        coded = [
            f"On {one.id}, the label {one.positive} is coded 1, and any other 0." for one in measures if one.positive
        ]
        kinds = {
            "Ratings and sliders count as their numbers.": any(one.is_rating for one in measures),
            "A multi-select's option is coded 1 if it is ticked, and otherwise 0.": _has(own, "multi_select"),
            "A preference is turned from the side that was picked into the system shown there.": own.preference,
        }
        return [" ".join([*coded, *(words for words, applies in kinds.items() if applies)])]
    label = document.analysis.positive
    return [f"The label {label} is coded 1, and any other 0." if label else "None: ratings count as their numbers."]


def criteria(document: Document) -> list[str]:
    own = _procedure(document)
    unmarked = ["The report marks no test as confirmatory."] * (not document.primary)
    correction = document.analysis.correction.title()
    of_systems = [
        f"The differences between systems are tested at alpha {document.alpha * _preference_share(own):.3g}, with the "
        f"{correction} correction."
    ] * bool(own.preference)
    if own.alpha_share < 1 and len(document.conditions) > 1:
        each = f" for its {counted(document.family, 'comparison')}" * bool(document.family)
        return [
            f"Two-sided tests at alpha {document.alpha:g}, after a weighted {correction} "
            f"correction over the comparisons between conditions on all measures. The primary measure has "
            f"{document.alpha * own.alpha_share:g}{each}, and the other tested measures share the rest equally."
            + " A multi-select's options share its part."
            * _has(own, "multi_select"),
            *of_systems,
            *unmarked,
        ]
    if own.preference and unmarked and not own.adaptive:
        changes = [f"Conditions are compared at alpha {document.alpha:g}, with the same correction."]
        return [*of_systems, *changes * (len(document.conditions) > 1), *unmarked]
    if not document.primary:
        return ["No test is registered."]
    which = "primary comparisons" if document.procedure["stopping"] else "comparisons between conditions in the report"
    family = f", after the {correction} correction over the {document.family:,} {which}"
    return [f"Two-sided tests at alpha {document.alpha:g}{family * (document.family > 1)}."]


def _preference_share(procedure: Procedure) -> float:
    """The preference's part of the error rate."""
    others = [one for one in procedure.measures if not one.primary and one.type != "text"]
    if not others:
        return 1
    return PRIMARY_SHARE if procedure.answer.type == "preference" else (1 - PRIMARY_SHARE) / len(others)


def exclusions(document: Document) -> list[str]:
    rules, grounds = document.procedure["exclude_if"], []
    if count := rules["failed_attention_checks"]:
        grounds.append(f"fails at least {counted(count, 'attention check')}")
    if share := rules["gold_accuracy_below"]:
        grounds.append(f"is right on under {share * 100:g}% of the gold tasks")
    grounds += ["does not finish"] * rules["unfinished"]
    grounds += ["returns their submission on Prolific"] * (document.procedure["recruiter"] == "prolific")
    rule = (
        f"An annotator who {joined(grounds, 'or')} is excluded, and replaced."
        if grounds
        else "No rule excludes anyone."
    )
    return [f"{rule} No judgment is left out as an outlier. Any exclusion by the team is reported as a deviation."]


def missing(document: Document) -> list[str]:
    rules = document.procedure["exclude_if"]
    can_exclude = any(rules.values()) or document.procedure["recruiter"] == "prolific"
    dropouts = "are excluded" if rules["unfinished"] else "count" + " unless a rule excludes them" * can_exclude
    nothing = "No judgment" if _calibration_tasks(document) else "Nothing"
    return [
        f"{nothing} is imputed. A dropout's answers {dropouts}, and their unanswered tasks go to others. An answer "
        "that arrives after its place was given away counts only if a place comes free. Answers that an annotator "
        "withdraws do not count."
    ]


def exploration(document: Document) -> list[str]:
    if not document.primary:
        return ["Every result is exploratory."]
    # A stopping rule withholds it.
    omnibus = "the omnibus test, " * (not document.procedure["stopping"])
    others = "those on the other measures, " * (len(_procedure(document).measures) > 1)
    return [
        f"Every result but the primary comparisons is exploratory, among them {others}{omnibus}results by category, "
        "query and group of annotators, agreement, and all that uses a model's predictions."
    ]


def notes(document: Document) -> list[str]:
    return [document.notes or "There are no further notes."]


def _procedure(document: Document) -> Procedure:
    return Procedure.model_validate(document.procedure)


def _has(procedure: Procedure, kind: str) -> bool:
    return any(one.type == kind for one in procedure.measures)


def _is_of_a_preference(document: Document) -> bool:
    return bool(document.procedure["answer"]["type"] == "preference")


def _calibration_tasks(document: Document) -> int:
    # A document that was frozen before there were any does not have the key.
    return int(document.procedure.get("calibration_tasks", 0))


def _settings(rule: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in rule.items() if value not in ("", None))
