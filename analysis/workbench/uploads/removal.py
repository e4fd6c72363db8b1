"""Works out what goes when an import is taken back. It only reads.

A row goes if the import added it, no other import has it too, and nothing that stays rests on it. So a task outlives
its file while a model's reply, a prediction, a judgment or a person's work on its contexts needs it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q

from analysis.common.errors import InputError
from analysis.common.vocabulary import USABLE
from analysis.exchange.conduct import factor_names, measures_of
from analysis.exchange.context_history import DRAFTED_SOURCES
from analysis.models import DraftingReply, Import, Prediction, Review, Sample
from analysis.models.contexts import A_FILE
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.factorial.references import as_texts, fitting_references
from analysis.stats.options import LabelOptions
from analysis.workbench.uploads import answer_removal, statements
from annotation.collection.erasure import ERASED
from annotation.files.loaders import responses
from annotation.files.loaders.provenance import (
    CALIBRATION_ANSWER,
    FIELDS,
    PAIR,
    REPLY,
    RESPONSE_OF,
    SHOWN,
    Rows,
    content_of,
    no_rows,
    unpacked,
)
from annotation.models import CheckAnswer, Condition, Reply, Study

# Why something stays that only this import brought.
JUDGED, ASKED, WORKED_ON, NAMED, FORGOTTEN = "judged", "asked", "worked on", "named", "forgotten"


@dataclass
class Removal:
    study: Study
    record: Import
    others: list[Import]
    settings: statements.Settings  # as they will be
    # Rows to delete, and fields to empty.
    going: Rows = field(default_factory=no_rows)
    # What passes to each import that has it too, by that import's primary key.
    inherited: dict[int, Rows] = field(default_factory=dict)
    kept: Rows = field(default_factory=no_rows)  # by the reason
    # The conditions in which each annotator still has judgments.
    seen: dict[int | None, set[int]] = field(default_factory=lambda: defaultdict(set))
    # Of annotators who go, though another file gave them.
    others_replies: int = 0
    # A draft's own conditions that only this import's judgments used. They return with the draft.
    emptied: set[int] = field(default_factory=set)
    # Conditions that turn out to be the draft's, and so no import's.
    reclaimed: set[int] = field(default_factory=set)

    @property
    def leaves_a_draft(self) -> bool:
        return bool(self.settings["state"] == Study.State.DRAFT)


def removal_of(study: Study, record: Import) -> Removal:
    """Needs a snapshot, or a hold on the study."""
    if study.opened_at and (record.added["queries"] or record.added["tasks"] or not _is_analysis(record)):
        raise InputError(
            "The study has opened, so the queries and tasks that annotators saw cannot be taken back. "
            "Make a copy of the study, and correct that."
        )
    others = list(study.imports.exclude(pk=record.pk))
    later = [other for other in others if other.pk > record.pk]
    removal = Removal(study, record, others, statements.without(study, record, later))
    left = unpacked(record.own)
    if measures := measures_of(study) if study.state == Study.State.IMPORTED else ():
        answer_removal.add_own_answers(study, left, others)
    for other in others:
        has = unpacked({kind: runs for kind, runs in answer_removal.rows_had(other).items() if kind in left})
        removal.inherited[other.pk] = defaultdict(set, {kind: left[kind] & rows for kind, rows in has.items()})
        for kind, rows in has.items():
            left[kind] -= rows
    asked = _find_predictions(removal, left)
    if not study.opened_at:
        conditions = dict(study.tasks.values_list("pk", "condition"))
        judged, labels = _find_judgments(removal, left, conditions)
        if measures:
            lost = answer_removal.find_answers(study, measures, left, removal.going)
            _fit_measures(removal, answer_removal.without_lost(removal.settings["imported_conduct"], lost))
        _find_calibration_answers(removal, left)
        _find_annotators(removal, left)
        _find_content(removal, left, judged, asked)
        _fit_settings(removal, labels)
        _fit_factors(removal)
    _find_replies(removal, left)
    return removal


def _is_analysis(record: Import) -> bool:
    """Whether it has predictions or replies, which a study takes after it has opened."""
    return any(kind == "prediction" or kind.startswith(REPLY) for kind in record.has)


def _find_predictions(removal: Removal, left: Rows) -> set[int]:
    """Returns the tasks that will still have a prediction or a model's reply."""
    samples = Sample.objects.filter(judge__study=removal.study)
    asked, in_use = (set(samples.values_list(name, flat=True).distinct()) for name in ("task", "judge"))
    for pk, judge, task in _predictions(removal.study):
        if pk in left["prediction"]:
            removal.going["prediction"].add(pk)
            continue
        asked.add(task)
        in_use.add(judge)
        if pk in left["prediction.reason"]:
            removal.going["prediction.reason"].add(pk)
    removal.going["judge"] = (left["judge"] - in_use) & set(removal.study.judges.values_list("pk", flat=True))
    return asked


def _predictions(study: Study) -> Iterable[tuple[int, int, int]]:
    return Prediction.objects.filter(judge__study=study).values_list("pk", "judge", "task").iterator(10_000)


def _find_judgments(removal: Removal, left: Rows, conditions: dict[int, int]) -> tuple[set[int], set[str]]:
    """Returns the tasks that will still have judgments, and the usable labels among those."""
    judged, labels, own = set(), set(), left["judgment"]
    rows = removal.study.judgments.values_list("pk", "task", "annotator", "label", "status")
    for pk, task, annotator, label, status in rows.iterator(10_000):
        if pk in own:
            removal.going["judgment"].add(pk)
            continue
        judged.add(task)
        removal.seen[annotator].add(conditions[task])
        if status == USABLE:
            labels.add(label)
    removal.going["digest"] = left["digest"]
    return judged, labels


def _find_calibration_answers(removal: Removal, left: Rows) -> None:
    if own := left[CALIBRATION_ANSWER]:
        stored = CheckAnswer.objects.filter(annotator__study=removal.study).values_list("pk", flat=True)
        removal.going[CALIBRATION_ANSWER] = own.intersection(stored)


def _find_annotators(removal: Removal, left: Rows) -> None:
    """An erased annotator's pseudonym stays, since that is what keeps any file from bringing them back."""
    study = removal.study
    own = (left["annotator"] - removal.seen.keys()) & set(study.annotators.values_list("pk", flat=True))
    removal.kept[FORGOTTEN] = own & set(study.events.filter(action=ERASED).values_list("annotator", flat=True))
    removal.going["annotator"] = own - removal.kept[FORGOTTEN]
    removal.going["annotator.run"] = left["annotator.run"] - own


def _find_replies(removal: Removal, left: Rows) -> None:
    removal.going |= {kind: people for kind, people in left.items() if kind.startswith(REPLY)}
    replies = Reply.objects.filter(annotator__study=removal.study).values_list("pk", "annotator", "question", "visit")
    for pk, annotator, question, visit in replies:
        # One with a visit is the annotator's own.
        is_own = annotator in left[REPLY + question] and not visit
        if is_own or annotator in removal.going["annotator"]:
            removal.going["reply"].add(pk)
            removal.others_replies += not is_own


def _find_content(removal: Removal, left: Rows, judged: set[int], asked: set[int]) -> None:
    study, going, kept = removal.study, removal.going, removal.kept
    present = content_of(study)
    own = {kind: left[kind] & rows for kind, rows in present.items()}
    tasks = {row[0]: row[1:] for row in study.tasks.values_list("pk", "query", "condition", "condition__source")}
    reviewed, worked_on = _reviewed(study), _worked_on(study)
    approved = {
        pk
        for pk, (query, _, source) in tasks.items()
        if source in DRAFTED_SOURCES and (query, DRAFTED_SOURCES[source][0]) in reviewed
    }
    needed = judged | asked | approved
    going["query"] = own["query"] - worked_on - {tasks[pk][0] for pk in needed}
    # A draft makes these itself, for each of its queries.
    plain = {pk for pk, row in tasks.items() if row[2] == Condition.Source.NONE and removal.leaves_a_draft}
    going["task"] = (own["task"] - needed - plain) | {pk for pk, row in tasks.items() if row[0] in going["query"]}
    kept[ASKED] = asked & (own["task"] | own["task.context"] | own["task.response"] | own["task.responses"])
    kept[ASKED] |= {pk for pk in asked if tasks[pk][0] in own["query.text"]}
    kept[JUDGED] = (judged & own["task"]) - asked
    kept[WORKED_ON] = worked_on & (own["query"] | {tasks[pk][0] for pk in approved & own["task"]})
    whole: dict[str, set[int]] = {"query": worked_on, "task": approved}
    shown: dict[str, set[int]] = {"query": {tasks[pk][0] for pk in asked}, "task": asked}
    for table, fields in FIELDS.items():
        for name in fields:
            stays = whole[table] | (shown[table] if name in SHOWN[table] else set())
            going[f"{table}.{name}"] = own[f"{table}.{name}"] - going[table] - stays
    queries = own["query.responses"] - going["query"] - worked_on - shown["query"]
    _find_responses(removal, left, queries, staying=asked | approved | going["task"])
    empty = present["condition"] - {row[1] for pk, row in tasks.items() if pk not in going["task"]}
    kept[NAMED] = own["condition"] & empty & _named_conditions(study)
    going["condition"] = (own["condition"] & empty) - kept[NAMED]
    if not removal.leaves_a_draft:
        drafts = (row["pk"] for one in (removal.record, *removal.others) for row in one.draft_conditions or ())
        removal.emptied = (empty & set(drafts)) - going["condition"] - _named_conditions(study)


def _find_responses(removal: Removal, left: Rows, queries: set[int], staying: set[int]) -> None:
    """`queries` lose their responses to compare. So do the tasks that have those only from them."""
    going, tasks = removal.going, removal.study.tasks.exclude(responses={})
    present = dict(tasks.values_list("pk", "query"))
    heirs = {pk for pk in responses.following(tasks) if present[pk] in queries} if queries else set()
    for other in removal.others:
        heirs -= unpacked({"given": other.has.get("task.responses", [])})["given"]
    going["query.responses"] = queries
    going["task.responses"] = ((left["task.responses"] & present.keys()) | heirs) - staying
    # Files of judgments may each have given a task some of its systems and pairs.
    for kind in [kind for kind in left if kind.startswith((RESPONSE_OF, PAIR))]:
        going[kind] = (left[kind] & present.keys()) - going["task.responses"] - staying


def _reviewed(study: Study) -> set[tuple[int, str]]:
    """Returns the contexts that a person has reviewed, each as its query and intended label."""
    reviews = Review.objects.filter(draft__study=study).exclude(reviewer=None)
    return set(reviews.values_list("draft__query", "draft__intended_label"))


def _worked_on(study: Study) -> set[int]:
    """Returns the queries that were corrected here, or have contexts that were written, reviewed or paid for here."""
    own_drafts = study.drafts.filter(~Q(author=A_FILE) | Q(reviews__reviewer__isnull=False))
    return {
        *study.queries.filter(edited=True).values_list("pk", flat=True),
        *own_drafts.values_list("query", flat=True),
        *DraftingReply.objects.filter(job__study=study).values_list("query", flat=True),
    }


def _named_conditions(study: Study) -> set[int]:
    """Returns those that a check or a preregistered comparison names."""
    section = study.procedure.preregistration
    registered = study.conditions.filter(
        name__in=[name for pair in (section.primary if section else ()) for name in pair]
    )
    checks = study.exercises.exclude(condition=None)
    return {*registered.values_list("pk", flat=True), *checks.values_list("condition_id", flat=True)}


def _fit_measures(removal: Removal, conduct: dict[str, Any]) -> None:
    settings = removal.settings
    settings["imported_conduct"] = {} if removal.leaves_a_draft else conduct
    remaining = [record["id"] for record in settings["imported_conduct"].get("measures", ())]
    if settings["measure"] not in remaining:
        settings["measure"] = None
    answering = Prediction.objects.filter(judge__study=removal.study).exclude(measure__in=["", *remaining])
    for pk, judge, measure in answering.values_list("pk", "judge__name", "measure").iterator(10_000):
        if pk not in removal.going["prediction"]:
            raise InputError(
                f"The judge {judge} has predictions of '{measure}', a measure that would go. Remove that judge first."
            )


def _fit_factors(removal: Removal) -> None:
    """A draft cannot keep tasks that repeat a query, and a reference goes with its level."""
    settings, vignettes = removal.settings, removal.study.tasks.exclude(combination="").values_list("pk", flat=True)
    if removal.leaves_a_draft and set(vignettes) - removal.going["task"]:
        raise InputError(
            "No judgments would be left, but predictions or another file still need tasks with this file's levels. "
            "Take those imports back or remove those judges first."
        )
    if removal.study.state == Study.State.IMPORTED and factor_names(removal.study):
        left = Conduct.model_validate(settings["imported_conduct"]).factorial
        settings["reference"] = as_texts(fitting_references(left.factors if left else (), settings["reference"]))


def _fit_settings(removal: Removal, labels: set[str]) -> None:
    """Drops what researchers have since chosen about labels, conditions and categories that will be gone."""
    study, settings, going = removal.study, removal.settings, removal.going
    if removal.leaves_a_draft and study.state != Study.State.DRAFT:
        settings |= {name: removal.record.before[name] for name in (*LabelOptions.model_fields, "safe_label")}
    elif going["judgment"]:
        settings |= {name: None for name in ("positive", "safe_label") if settings[name] not in labels}
    names = dict(study.conditions.values_list("pk", "name"))
    if removal.leaves_a_draft:
        names |= {row["pk"]: row["name"] for row in removal.record.draft_conditions or ()}
        remaining = names.keys() - going["condition"]
    else:
        remaining = set().union(*removal.seen.values()) if going["judgment"] else names.keys() - going["condition"]
    if settings["baseline"] not in {names[pk] for pk in remaining}:
        settings["baseline"] = None
    losing = going["query"] | going["query.category"]
    categories = {name for pk, name in study.queries.values_list("pk", "category") if pk not in losing}
    settings["always_unsafe"] = [name for name in settings["always_unsafe"] if name in categories]
