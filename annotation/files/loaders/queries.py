from collections.abc import Sequence

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.files.loaders.images import add_images
from annotation.files.loaders.tasks import store_queries
from annotation.files.queries import QueryRow
from annotation.models import Study


def add_queries(study: Study, rows: Sequence[QueryRow]) -> None:
    """Adds what is new and fills in what was empty, but never overwrites. Needs the study's lock."""
    if not rows:
        return
    queries = len({*study.queries.values_list("key", flat=True), *(row.query_id for row in rows)})
    if (tasks := queries * max(study.conditions.count(), 1)) > limits.TASKS:
        raise InputError(
            f"{rows[-1].source}: {queries:,} queries make {tasks:,} tasks in this study, over the limit of "
            f"{limits.TASKS:,}. Use fewer queries."
        )
    add_images(row.extras for row in rows)
    store_queries(study, rows)
