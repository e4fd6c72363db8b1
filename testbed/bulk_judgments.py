"""Gives an opened study usable judgments by simulated annotators who have finished, written in bulk."""

import heapq
import os
import secrets
import sys
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from random import Random

import django
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.common.vocabulary import SAFE, UNSAFE
from annotation.database.bulk import batches, insert

# A condition, and the task and query of each page.
Batch = tuple[int, list[tuple[int, int]]]
_CACHE_KB = 500_000


def draw_batches(
    places: list[tuple[int, int, int, int, int]], size: int, judgments: int, random: Random
) -> Iterator[Batch]:
    """The emptiest tasks of the condition that is furthest behind, from rows of condition, task, query, taken and N."""
    free = defaultdict(list)
    taken, wanted = Counter[int](), Counter[int]()
    for condition, task, query, used, most in places:
        taken[condition] += used
        wanted[condition] += most
        if used < most:
            free[condition].append((used, random.random(), task, query, most))
    if judgments > (room := wanted.total() - taken.total()):
        raise InputError(f"The study has {room:,} free places. Ask for no more than that.")
    for heap in free.values():
        heapq.heapify(heap)
    while judgments:
        condition = min((pk for pk in free if free[pk]), key=lambda pk: Fraction(taken[pk], wanted[pk]))
        heap = free[condition]
        drawn = [heapq.heappop(heap) for _ in range(min(size, len(heap), judgments))]
        for used, _, task, query, most in drawn:
            if used + 1 < most:
                heapq.heappush(heap, (used + 1, random.random(), task, query, most))
        taken[condition] += len(drawn)
        judgments -= len(drawn)
        yield condition, [(task, query) for _, _, task, query, _ in drawn]


def fill(slug: str, judgments: int, seed: int = 1) -> int:
    """All or nothing. Returns how many annotators it took. Only the last batches can be short."""
    # Models cannot be imported before Django is set up.
    from annotation.models import Annotator, Answer, Arrival, Assignment, Judgment, RecruiterId, Study, Tally
    from annotation.specification.procedure import Outcome
    from annotation.studies import lifecycle

    random, now, visit = Random(seed), timezone.now(), secrets.token_hex(16)
    with transaction.atomic():
        study = Study.objects.locked(lifecycle.find(slug).pk)
        if study.opened_at is None:
            raise InputError(f"The study '{slug}' has not opened. Run: casebench study open {slug}")
        places = study.tallies.order_by("pk").values_list(
            "condition_id", "task_id", "task__query_id", F("usable") + F("held"), "wanted"
        )
        drawn = list(draw_batches(list(places), study.tasks_per_annotator, judgments, random))
        names = [f"a-{secrets.token_hex(6)}" for _ in drawn]
        insert(
            Annotator,
            ("pseudonym", "condition_id"),
            [(name, condition) for name, (condition, _) in zip(names, drawn, strict=True)],
            study=study,
            simulated=True,
            first_visit=visit,
            stage=Annotator.Stage.ENDED,
            outcome=Outcome.COMPLETED,
            consented_at=now if study.consent else None,
            consent_version=study.consent_version if study.consent else "",
            **dict.fromkeys(("started_at", "finished_at", "ended_at", "lease_until"), now),
        )
        ids = dict(study.annotators.filter(first_visit=visit).values_list("pseudonym", "pk"))
        insert(
            RecruiterId, ("annotator_id", "value"), [(ids[name], f"simulated-{name}") for name in names], study=study
        )
        insert(
            Arrival, ("digest",), [(secrets.token_hex(32),) for _ in names], study=study, fate=Arrival.Fate.CONSENTED
        )
        pages = [
            (ids[name], position, task, query)
            for name, (_, batch) in zip(names, drawn, strict=True)
            for position, (task, query) in enumerate(batch, 1)
        ]
        insert(Assignment, ("annotator_id", "position", "task_id", "query_id"), pages, state=Assignment.State.ANSWERED)

        first, *others = study.procedure.answer.options
        # Tasks differ, and so do conditions, so that a report has something to find.
        leaning = {condition: 2 + index % 2 * 2 for index, condition in enumerate(sorted({pk for pk, _ in drawn}))}
        rates = {task: random.betavariate(leaning.get(condition, 3), 3) for condition, task, *_ in places}
        given = (
            (who, task, first if random.random() < rates[task] else random.choice(others), 2 + 30 * random.random())
            for who, _, task, _ in pages
        )
        columns = ("annotator_id", "task_id", "label", "seconds")
        insert(Judgment, columns, given, study=study, simulated=True, visit=visit)
        stored = list(study.judgments.filter(visit=visit).values_list("pk", "label"))
        # Random as real keys are, but sorted, which fills their index many times faster.
        forms = sorted(secrets.token_hex(16) for _ in stored)
        answers = ((*judgment, form) for judgment, form in zip(stored, forms, strict=True))
        insert(Answer, ("judgment_id", "label", "form"), answers, applied=True)

        tasks_by_count = defaultdict(list)
        for task, count in Counter(task for _, _, task, _ in pages).items():
            tasks_by_count[count].append(task)
        for count, tasks in tasks_by_count.items():
            for group in batches(tasks):
                Tally.objects.filter(pk__in=group).update(usable=F("usable") + count, revision=F("revision") + count)
        Study.objects.filter(pk=study.pk).update(simulated=True)
    return len(drawn)


@transaction.atomic
def add_judges(slug: str, seed: int = 1) -> None:
    """Three simulated judges that answer every task at random. The first has a finished run, with its requests."""
    from analysis.models import Prediction, Run, Sample
    from annotation.models import Study
    from annotation.studies import lifecycle

    random, study = Random(seed), Study.objects.locked(lifecycle.find(slug).pk)
    tasks = list(study.tasks.order_by("pk").values_list("pk", flat=True))
    scores = {task: random.randint(1, 10) for task in tasks}
    values: dict[str, Mapping[int, object]] = {
        "score": scores,
        "binary": {task: random.choice((SAFE, UNSAFE)) for task in tasks},
        "probability": {task: round(random.random(), 3) for task in tasks},
    }
    judges = {method: study.judges.create(name="simulated", method=method) for method in values}
    for method, own in values.items():
        insert(Prediction, ("task_id", "value"), [(task, str(own[task])) for task in tasks], judge=judges[method])
    run = study.runs.create(
        prompt=study.prompts.create(method="score", reply_format="plain", version=1),
        state=Run.State.DONE,
        method="score",
        subsets=[""],
        **dict.fromkeys(("name", "model", "kind"), "simulated"),
        **dict.fromkeys(("samples_per_task", "max_tokens", "concurrency", "timeout"), 1),
        **dict.fromkeys(("requests", "answered"), len(tasks)),
    )
    replies = [(task, str(score), score) for task, score in scores.items()]
    asked = {"run": run, "judge": judges["score"], "number": 0, "request": {"text": "A simulated request. " * 150}}
    insert(Sample, ("task_id", "reply", "value"), replies, ending="finished", **asked)
    study.count_change()


def main() -> int:
    parser = ArgumentParser(description=__doc__, epilog="example: python -m benchmarks.filling museum --judgments 9000")
    parser.add_argument("slug")
    parser.add_argument("--judgments", type=int, required=True, metavar="N")
    parser.add_argument("--judges", action="store_true", help="add the predictions of three simulated judges")
    options = parser.parse_args()
    if options.judgments < 0:
        parser.error("--judgments cannot be negative")
    os.environ["DJANGO_SETTINGS_MODULE"] = "casebench_site.settings"
    django.setup()
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(f"PRAGMA cache_size=-{_CACHE_KB}")
        try:
            annotators = fill(options.slug, options.judgments)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        if options.judges:
            add_judges(options.slug)
        if connection.vendor != "sqlite":
            # As autovacuum would have done during a collection this long.
            cursor.execute("VACUUM ANALYZE")
    print(f"Added {options.judgments:,} simulated judgments by {annotators:,} simulated annotators.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
