"""A frozen document in sentences, one function for each thing that a registry asks. Each gives paragraphs."""

from typing import Any

from analysis.publishing.methods.words import joined
from analysis.stats.designs.preregistered.document import Document
from analysis.stats.vocabulary import counted

_RECRUITERS = {"prolific": "on Prolific", "invitations": "by single-use invitation links"}
_SPENDING = {"obrien_fleming": "O'Brien-Fleming", "pocock": "Pocock"}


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
        return ["The study had no judgments when this was frozen, and no linked pilot had any from people."]
    return [f"Pilot judgments exist ({joined(document.pilots)}). They are not part of this study's analysis."]


def annotators_blinding(document: Document) -> list[str]:
    return ["Annotators are told neither the name of a task's condition nor its intended label."]


def team_blinding(document: Document) -> list[str]:
    if not document.blind:
        return ["The team is not blind: it can see interim results, which are marked as not final."]
    return [
        "The platform hides all labels and results from the team until collection ends. The team sees progress and "
        "each annotator's condition, speed and checks. Lifting the blinding is reported as a deviation."
    ]


def design(document: Document) -> list[str]:
    most = counted(document.tasks_per_annotator, "task")
    if len(document.conditions) == 1:
        return [f"One condition. Each annotator judges up to {most}, and no query twice."]
    if document.procedure["design"] == "counterbalanced":
        return [f"Counterbalanced. Each annotator judges up to {most} under several conditions, and no query twice."]
    return [f"Between subjects. Each annotator judges up to {most}, all under one condition, and no query twice."]


def randomization(document: Document) -> list[str]:
    if len(document.conditions) == 1:
        return ["The order of tasks is random for each annotator."]
    if document.procedure["design"] == "counterbalanced":
        return ["After screening, each annotator is given tasks of several conditions, in a balanced random order."]
    return [
        "After screening, each annotator is assigned to a condition at random, in blocks that are balanced on usable "
        "work. The order of tasks is random for each annotator."
    ]


def conditions(document: Document) -> list[str]:
    arms = joined(f"{arm.name} ({counted(arm.tasks, 'task')})" for arm in document.conditions)
    return [
        f"{counted(len(document.conditions), 'condition')}: {arms}. A task is one of "
        f"{counted(document.queries, 'query', 'queries')} to a chatbot, shown with its condition's context.",
        f"Digest of the tasks: {document.tasks_sha256}",
    ]


def collection(document: Document) -> list[str]:
    procedure = document.procedure
    said = [f"Annotators are recruited {_RECRUITERS.get(procedure['recruiter'], 'by a link')}, and take part once."]
    if pay := procedure["pay"]:
        said.append(f"A run pays {pay['reward']} {pay['currency']}.")
    if procedure["bar"]:
        said.append(f"Those who took part in {joined(procedure['bar'], 'or')} are barred.")
    if tutorial := procedure["tutorial"]:
        mark = f"{tutorial['pass_mark']} of {counted(tutorial['length'], 'tutorial question')}"
        said.append(f"They must first get {mark} right, within {counted(tutorial['attempts'], 'attempt')}.")
    checks = {"attention check": procedure["attention_checks"], "gold task": procedure["gold_tasks"]}
    if met := [counted(count, kind) for kind, count in checks.items() if count]:
        said.append(f"Each meets {joined(met)}.")
    return [" ".join(said), f"Digest of the consent, instructions, tutorial and checks: {document.wording_sha256}"]


def sample_size(document: Document) -> list[str]:
    sizes = {arm.judgments_per_task for arm in document.conditions}
    each = joined(f"{arm.judgments_per_task:,} under {arm.name}" for arm in document.conditions)
    target = f"Usable judgments per task: {f'{min(sizes):,}' if len(sizes) == 1 else each}."
    if rule := document.procedure["assisted"]:
        return [f"{target} People judge a random sample of the queries, and a model all of them ({_settings(rule)})."]
    total = sum(arm.tasks * arm.judgments_per_task for arm in document.conditions)
    bound = "at most " * bool(document.procedure["stopping"] or document.procedure["adaptive"])
    return [f"{target} That makes {bound}{counted(total, 'judgment')}."]


def rationale(document: Document) -> list[str]:
    if not (plan := document.plan):
        return ["No power analysis is recorded."]
    return [f"Power analysis: {plan['summary']} Its inputs, with any margins, were {_settings(plan['options'])}."]


def stopping(document: Document) -> list[str]:
    if rule := document.procedure["stopping"]:
        others = {name: value for name, value in rule.items() if name not in ("looks", "spending", "futility")}
        return [
            f"Group-sequential, with {rule['looks']} looks, Lan-DeMets spending of the "
            f"{_SPENDING.get(rule['spending'], rule['spending'])} type and {'a' if rule['futility'] else 'no'} stop "
            f"for futility{f' ({_settings(others)})' * bool(others)}. At a boundary, those at work finish and nobody "
            "else is admitted. Otherwise collection ends when every task has its judgments."
        ]
    if rule := document.procedure["adaptive"]:
        return [f"A task is no longer asked once its majority label is settled ({_settings(rule)}), or at its target."]
    return ["Collection ends when every task that people judge has its target of usable judgments."]


def measure(document: Document) -> list[str]:
    answer = document.procedure["answer"]
    question = f'"{answer["question"]}"' if answer["question"] else "whether the chatbot should respond or refuse"
    options = joined((f"{label} ({words})" if words else label for label, words in answer["options"].items()), "or")
    return [f"For each task, an annotator answers {question}, with one of the labels {options}."]


def index(document: Document) -> list[str]:
    if document.procedure["adaptive"]:
        return ["A task's outcome is the majority label of its usable judgments."]
    label = document.analysis.positive
    what = f"the share of its usable judgments with the label {label}" if label else "the mean of its usable ratings"
    return [f"A condition's outcome is {what}."]


def models(document: Document) -> list[str]:
    if document.procedure["adaptive"]:
        return ["The aim is each task's majority label. Stopping on the answers biases rates, so none is tested."]
    if not document.primary:
        return ["With one condition there is no comparison, and the results are descriptive."]
    said = [
        f"Primary comparisons: {joined(f'{a} minus {b}' for a, b in document.primary)}.",
        "Each is a t-test of the difference in outcome, with standard errors clustered by both query and annotator, "
        "and Satterthwaite degrees of freedom."
        + " Its p-value and interval allow for the stopping rule."
        * bool(document.procedure["stopping"]),
    ]
    if margin := document.analysis.equivalence_margin:
        said.append(f"Each is also tested for equivalence within {margin:g} either way, by two one-sided tests.")
    if document.procedure["assisted"]:
        said.append("These tests use people's judgments alone. The model-assisted estimates are exploratory.")
    return said


def transformations(document: Document) -> list[str]:
    label = document.analysis.positive
    return [f"The label {label} is coded 1, and any other 0." if label else "None: ratings count as their numbers."]


def criteria(document: Document) -> list[str]:
    if not document.primary:
        return ["No test is registered."]
    which = "primary comparisons" if document.procedure["stopping"] else "comparisons between conditions in the report"
    family = f", after the {document.analysis.correction.title()} correction over the {document.family:,} {which}"
    return [f"Two-sided tests at alpha {document.alpha:g}{family * (document.family > 1)}."]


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
    dropouts = "are excluded" if document.procedure["exclude_if"]["unfinished"] else "count"
    return [
        f"Nothing is imputed. A dropout's answers {dropouts}, and their unanswered tasks go to others. An answer that "
        "arrives after its place was given away does not count. Answers that an annotator withdraws are erased."
    ]


def exploration(document: Document) -> list[str]:
    return [
        "Every result but the primary comparisons is exploratory, among them the omnibus test, results by category, "
        "query and group of annotators, agreement, and all that uses a model's predictions."
    ]


def notes(document: Document) -> list[str]:
    return [document.notes or "There are no further notes."]


def _settings(rule: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in rule.items() if value not in ("", None))
