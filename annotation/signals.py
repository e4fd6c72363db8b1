from django.db import transaction
from django.dispatch import Signal

# Sent with `study_id` once a change to a study's judgments is committed.
data_changed = Signal()


def announce_change(study_id: int) -> None:
    # Robust, because a failing receiver must not turn a committed answer into an error page.
    transaction.on_commit(lambda: data_changed.send_robust(sender=None, study_id=study_id))
