from celery import shared_task

from analysis.workbench.setup import rehearsals


@shared_task
def run_rehearsal(pk: int) -> None:
    rehearsals.run(pk)


def dispatch() -> None:
    if (pk := rehearsals.next_due()) is not None:
        run_rehearsal.delay(pk)
