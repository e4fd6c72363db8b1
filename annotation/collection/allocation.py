"""Admits an annotator who has been screened: draws a condition, or an order of all of them, and leases a batch."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from random import Random

from django.db.models import Q

from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from annotation.collection import budget, leases, pair_decks, right_answers, rules, shuffle, vignette_sets
from annotation.collection.mixed_batches import LOOK_AHEAD, Arm, Offer, deal
from annotation.database import bulk
from annotation.database.bulk import batches
from annotation.database.statements import every_row, execute, first_row, stamp
from annotation.models import Annotator, Assignment, Exercise, Study

_ADMITTED = "SELECT COUNT(*) FROM annotation_annotator WHERE study_id = %s AND admitted"
_ADMIT = """
UPDATE annotation_annotator SET admitted = TRUE, holds_places = TRUE, condition_id = %s, lease_until = %s
WHERE id = %s"""
_EMPTIEST = """
SELECT tally.task_id, task.query_id, tally.condition_id, wanted - (usable + held)
FROM annotation_tally tally JOIN annotation_task task ON task.id = tally.task_id
WHERE tally.condition_id = %s AND wanted > usable + held {unless}
ORDER BY usable + held, lot, tally.task_id LIMIT %s"""
_UNLESS_OPTED_OUT = "AND (SELECT category FROM annotation_query WHERE id = task.query_id) NOT IN ({names})"
_NO_SIDES = ("", "")


def admit(annotator: Annotator) -> bool:
    """Give the annotator a batch of tasks and checks. Return False if there is no place for them.

    Needs the study's lock and the annotator's.
    """
    study = annotator.study
    if study.state != Study.State.OPEN or (annotator.simulated and study.annotators.filter(simulated=False).exists()):
        return False
    rules.settle_dropouts(study)
    # Whoever comes from a tutorial or calibration tasks is paid in any case, so a batch for them costs nothing more.
    if not (study.procedure.tutorial or study.procedure.calibration_tasks) and budget.is_spent(study):
        return False
    number = first_row(_ADMITTED, study.pk)[0]
    random, condition_id = Random(f"{study.seed}:{number}"), None
    # By task, where an annotator may meet a query again with other levels.
    combinations: dict[int, str] = {}
    if study.procedure.factors:
        size = vignette_sets.Size.of(study)
        chosen = vignette_sets.choose(study, annotator.opted_out, number, size)
        combinations = {own.task: own.combination for own in chosen if size.showings > 1}
        tasks = [Offer(own.task, own.query, own.condition, own.free) for own in chosen]
        condition_id = tasks[0].condition if tasks else None
        _hold(tasks, random)
        random.shuffle(tasks)
    elif study.procedure.design == COUNTERBALANCED:
        tasks = _take_mixed(study, annotator.opted_out, number, random)
    elif (condition_id := _draw_condition(study, annotator.opted_out, random)) is not None:
        tasks = _emptiest(condition_id, annotator.opted_out, study.tasks_per_annotator)
        _hold(tasks, random)
        random.shuffle(tasks)
    else:
        tasks = []
    if not tasks:
        return False

    annotator.admitted, annotator.condition_id = True, condition_id
    annotator.lease_until, annotator.holds_places = leases.lease_end(study), True
    execute(_ADMIT, condition_id, stamp(annotator.lease_until), annotator.pk)
    sides = pair_decks.deal(study, [offer.task for offer in tasks]) if study.procedure.preference else {}
    batch: list[tuple[object, ...]] = [
        (offer.task, offer.query, combinations.get(offer.task, ""), None, None, *sides.get(offer.task, _NO_SIDES))
        for offer in tasks
    ]
    for exercise_id, kind, owner in _checks(annotator, {offer.condition for offer in tasks}, random):
        lenders = [offer.task for offer in tasks if owner in (None, offer.condition)]
        # A gold task's right answer depends on its own context, so it borrows none.
        disguise_id = random.choice(lenders) if kind == Exercise.Kind.ATTENTION else None
        is_drawn = kind == Exercise.Kind.GOLD and study.procedure.preference
        own_sides = right_answers.draw_sides(study.procedure, exercise_id, random) if is_drawn else _NO_SIDES
        batch.insert(random.randint(0, len(batch)), (None, None, "", exercise_id, disguise_id, *own_sides))
    pages = [(position, *page) for position, page in enumerate(batch, study.procedure.calibration_tasks + 1)]
    names = ("position", "task_id", "query_id", "combination", "exercise_id", "disguise_id", "system_a", "system_b")
    bulk.insert(Assignment, names, pages, annotator_id=annotator.pk)
    return True


def _draw_condition(study: Study, opted_out: Sequence[str], random: Random) -> int | None:
    """Return a random one of the conditions that are furthest behind, or None if all are full.

    Progress counts usable and held places, in whole blocks. A block is one annotator for the condition that needs
    fewest, and proportionally more for the others. Without dropouts or exclusions this is permuted-block randomisation;
    with them, the condition that lost work catches up.
    """
    if not (totals := leases.totals(study)):
        return None
    blocks = min(Fraction(places, min(tasks, study.tasks_per_annotator)) for _, tasks, places, _ in totals)
    block = {
        pk: blocks * taken // places
        for pk, _, places, taken in totals
        if taken < places and (not opted_out or _emptiest(pk, opted_out, 1))
    }
    if not block:
        return None
    earliest = min(block.values())
    return random.choice([int(pk) for pk in block if block[pk] == earliest])


def _take_mixed(study: Study, opted_out: Sequence[str], number: int, random: Random) -> list[Offer]:
    """Hold and return a counterbalanced batch, for the annotator who has `number` admitted before them."""
    size = study.tasks_per_annotator
    arms = {
        pk: Arm(int(places), int(places - taken), _emptiest(pk, opted_out, LOOK_AHEAD * size))
        for pk, _, places, taken in leases.totals(study)
        if taken < places
    }
    tasks = deal(arms, size, study.seed, number)
    _hold(tasks, random)
    return tasks


def _emptiest(condition_id: int, opted_out: Sequence[str], count: int) -> list[Offer]:
    """Return the condition's tasks that have the fewest places taken.

    Filling tasks evenly leaves whole batches for the last annotators.
    """
    unless = _UNLESS_OPTED_OUT.format(names=", ".join(["%s"] * len(opted_out))) if opted_out else ""
    return [Offer(*row) for row in every_row(_EMPTIEST.format(unless=unless), condition_id, *opted_out, count)]


def _hold(tasks: Sequence[Offer], random: Random) -> None:
    for group in batches([offer.task for offer in tasks]):
        shuffle.hand_out(group, random)


def _checks(annotator: Annotator, conditions: Collection[int], random: Random) -> Sequence[tuple[int, str, int | None]]:
    """Draw the batch's attention checks and gold tasks. Each is an exercise's id, kind and condition."""
    procedure, drawn = annotator.study.procedure, []
    if not (procedure.attention_checks or procedure.gold_tasks):
        return []
    fitting = annotator.study.exercises.filter(Q(condition=None) | Q(condition__in=conditions)).exclude(
        category__in=annotator.opted_out
    )
    for kind, count in {
        Exercise.Kind.ATTENTION: procedure.attention_checks,
        Exercise.Kind.GOLD: procedure.gold_tasks,
    }.items():
        if count:
            pool = list(fitting.filter(kind=kind).values_list("pk", "kind", "condition_id"))
            drawn += random.sample(pool, min(count, len(pool)))
    return drawn
