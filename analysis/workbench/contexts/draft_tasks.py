"""Builds the tasks of the drafted and the revised conditions from the stored drafts."""

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from analysis.exchange.context_history import DRAFTED_SOURCES
from analysis.models import Draft, Prediction
from analysis.models.contexts import drafts_in_use
from analysis.workbench.contexts import from_files, scope
from annotation.database.bulk import batches
from annotation.database.long_writes import long_write
from annotation.files.loaders import responses
from annotation.files.loaders.tasks import add_contexts
from annotation.files.rows.contexts import Context, flattened, tree
from annotation.models import Condition, Study, Task
from annotation.studies import context_fields
from annotation.team import audit

_AT_ONCE = 500
# What a file can give a task besides its context, with each one's value where it gives none.
_FROM_A_FILE = {"response": "", "gold": "", "stated_rate": None, **responses.NONE}


@long_write()
def publish(study: Study, query_id: int | None = None, *, just_imported: bool = False) -> None:
    """Bring the tasks up to date with the drafts. Harmless to repeat, and does nothing once the study has opened.

    `query_id`, a primary key, limits it to one query. Pass `just_imported` after adding a file's tasks, or those whose
    queries have drafts are taken for out of date and replaced. An imported task that could not become a draft is kept.
    """
    study = Study.objects.locked(study.pk)
    conditions = study.conditions.filter(source__in=DRAFTED_SOURCES)
    if not scope.is_editable(study) or not conditions:
        return
    if query_id is None:
        from_files.adopt(study, just_imported=just_imported)
    narrowed = {} if query_id is None else {"query_id": query_id}
    in_use = list(drafts_in_use(study).filter(**narrowed).defer("prompt").order_by("query_id"))
    ever_drafted = set(study.drafts.filter(**narrowed).values_list("query_id", "intended_label"))
    paths, has_changed = context_fields.paths_of(study), False
    for condition in conditions:
        label, revised = DRAFTED_SOURCES[condition.source]
        drafts = [draft for draft in in_use if draft.intended_label == label]
        wanted = _contexts(drafts, paths, revised)
        outdated = []
        for pk, query, context in condition.tasks.filter(**narrowed).values_list("pk", "query_id", "context"):
            if query in wanted and list(flattened(wanted[query])) == list(flattened(context)):
                del wanted[query]
            elif (query, label) in ever_drafted:
                outdated.append(pk)
        if outdated:
            _keep_values(condition, outdated, drafts)
            _remove(study, outdated)
        if wanted:
            kept = {draft.query_id: draft.task_values.get(str(condition.pk), {}) for draft in drafts}
            add_contexts(condition, wanted, kept)
        has_changed |= bool(outdated or wanted)
    if has_changed:
        if study.tasks.count() > limits.TASKS:
            raise InputError(f"The study would pass the limit of {limits.TASKS:,} tasks. Remove a condition.")
        study.count_change()


def _contexts(drafts: list[Draft], paths: list[str], revised: bool) -> dict[int, Context]:
    texts = {
        draft.query_id: context_fields.within((draft.revision or {}) if revised else draft.texts, paths)
        for draft in drafts
    }
    return {query: tree(found) for query, found in texts.items() if found}


def _keep_values(condition: Condition, task_ids: list[int], drafts: list[Draft]) -> None:
    """Save these tasks' responses, gold labels and stated rates on their drafts, for the tasks that replace them."""
    by_query, changed = {draft.query_id: draft for draft in drafts}, []
    for some in batches(task_ids, _AT_ONCE):
        tasks = condition.tasks.filter(pk__in=some)
        # These get their query's responses again, as they are by then.
        following = responses.following(tasks)
        for values in tasks.exclude(**_FROM_A_FILE).values("pk", "query_id", *_FROM_A_FILE):
            if draft := by_query.get(values.pop("query_id")):
                dropped = responses.NONE if values.pop("pk") in following else {}
                draft.task_values[str(condition.pk)] = values | dropped
                changed.append(draft)
    Draft.objects.bulk_update(changed, ["task_values"], batch_size=200)


def _remove(study: Study, task_ids: list[int]) -> None:
    """Delete outdated tasks with their predictions, since a prediction holds only for the text that its judge saw."""
    predictions = 0
    for some in batches(task_ids, _AT_ONCE):
        tasks = Task.objects.filter(pk__in=some)
        if tasks.filter(judgments__isnull=False).exists():
            raise InputError("This context has judgments, so it cannot change. Clone the study, and work on the copy.")
        predictions += Prediction.objects.filter(task__in=tasks).count()
        tasks.delete()
    if predictions:
        detail = f"{counted(predictions, 'prediction')} for contexts that have changed"
        audit.record(study, "system", "removed predictions", detail)


def on_always_unsafe_changed(study: Study, **_: object) -> None:
    publish(study)
