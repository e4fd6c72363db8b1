"""The random order in which equally full tasks are handed out.

Each task has a random number, its *lot*, and the lowest goes out first. A task draws a new lot whenever it is handed
out, so that no two batches tend to be alike. An index then finds the next batch without reading every task.
"""

from collections.abc import Sequence
from random import Random

from django.db.models import Min

from annotation.database.bulk import batches
from annotation.database.statements import execute
from annotation.models import Study

_PRIME = 2**31 - 1
# A random cubic modulo a prime makes the lots of any four tasks independent.
_LOT = "(((%s * {x} + %s) %% {p} * {x} + %s) %% {p} * {x} + %s) %% {p}".format(x="(task_id - %s)", p=_PRIME)


def draw_first(study: Study) -> None:
    """Give every task of the study its first lot."""
    first_task = study.tallies.aggregate(first=Min("pk", default=0))["first"]
    values = _drawn(Random(f"{study.seed}:lots"), first_task)
    draw = f"UPDATE annotation_tally SET lot = {_LOT} WHERE task_id BETWEEN %s AND %s AND study_id + 0 = %s"
    # In parts, so that a long write can give way. The sum keeps SQLite from reading the whole study for each.
    for some in batches(list(study.tallies.order_by("pk").values_list("pk", flat=True)), 2000):
        execute(draw, *values, some[0], some[-1], study.pk)


def hand_out(task_ids: Sequence[int], random: Random) -> None:
    """Hold a place in each of these tasks, and draw new lots for them."""
    marks, values = ", ".join(["%s"] * len(task_ids)), _drawn(random, min(task_ids))
    execute(f"UPDATE annotation_tally SET held = held + 1, lot = {_LOT} WHERE task_id IN ({marks})", *values, *task_ids)


def _drawn(random: Random, first_task: int) -> tuple[int, ...]:
    """Return random values for the placeholders of `_LOT`.

    Tasks are counted from the first one, so that a seed gives the same lots whatever their primary keys are.
    """
    cubed, squared, linear, constant = (random.randrange(_PRIME) for _ in range(4))
    return cubed, first_task, squared, first_task, linear, first_task, constant
