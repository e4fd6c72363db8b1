"""Changes a study's context fields, and keeps the text that was written for the old ones."""

from collections import Counter
from collections.abc import Mapping, Sequence

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from analysis.exchange import context_history
from analysis.models import Draft, Review, Run
from analysis.workbench.contexts import draft_reviews, draft_tasks, scope
from annotation.database.long_writes import long_write
from annotation.models import Study
from annotation.studies import context_fields
from annotation.team import audit

State = Draft.State


class TextAtStakeError(InputError):
    """A field that would be dropped has text. `written` counts, for each such field, the contexts with text in it."""

    def __init__(self, written: Mapping[str, int]) -> None:
        super().__init__(
            f"Text has been written in {listing(written, context_fields.MOST_FIELDS, 200)}. "
            'Under `moves`, give each a new field to move it to, or "" to set it aside.'
        )
        self.written = written


@long_write()
def change(study: Study, given: Sequence[str], moves: Mapping[str, str], actor: str) -> None:
    """Give the study a new list of context fields, and update its drafts and tasks.

    `moves` maps each dropped field that has text to a new field, or to "". Text that is not moved is kept out of sight,
    and comes back if its field is added again.
    """
    study = scope.lock(study)
    old, new = context_fields.paths_of(study), context_fields.checked_paths(given)
    if new == old:
        return
    if study.drafting_jobs.filter(state__in=Run.UNENDED).exists():
        raise InputError("A model is drafting with the present fields. Wait for it, or cancel it.")
    # First, so that imported contexts which have no drafts yet get them.
    draft_tasks.publish(study)
    drafts = list(study.drafts.order_by("-pk").prefetch_related("reviews"))
    written = Counter(path for draft in drafts if draft.state != State.SET_ASIDE for path in _written_in(draft))
    at_stake = {path: written[path] for path in old if path not in new and written[path]}
    if at_stake.keys() - moves.keys():
        raise TextAtStakeError(at_stake)
    renamed = {source: target for source, target in moves.items() if target}
    _check_moves(renamed, old, new)
    study.context_fields = [] if new == list(context_fields.DEFAULT) else new
    study.save(update_fields=["context_fields"])
    if renamed:
        _move(drafts, renamed)
    _refit(drafts, new, context_history.reviewers_needed(study))
    audit.record(study, actor, "changed the context fields", listing(new, context_fields.MOST_FIELDS, 200))
    draft_tasks.publish(study)


def _written_in(draft: Draft) -> set[str]:
    return {*draft.texts, *(path for review in draft.reviews.all() for path in review.texts)}


def _check_moves(renamed: Mapping[str, str], old: list[str], new: list[str]) -> None:
    for source, target in renamed.items():
        if source not in old or source in new or target not in new or target in old:
            raise InputError(
                f"Text cannot move from {source[:200]!a} to {target[:200]!a}. Move a dropped field to a new one."
            )
        if list(renamed.values()).count(target) > 1:
            raise InputError(f"Only one field's text can move to '{target}'. Choose another place for the rest.")


def _move(drafts: list[Draft], renamed: Mapping[str, str]) -> None:
    # A swap, since the new field may hold text from an earlier template.
    swapped = {**renamed, **{target: source for source, target in renamed.items()}}
    reviews = [review for draft in drafts for review in draft.reviews.all()]
    rows: list[Draft | Review] = [*drafts, *reviews]
    for row in rows:
        row.texts = {swapped.get(path, path): text for path, text in row.texts.items()}
    Review.objects.bulk_update(reviews, ["texts"], batch_size=200)


def _refit(newest_first: list[Draft], paths: list[str], needed: int) -> None:
    """Update each draft's state for the new fields.

    A draft with no text left in them is set aside, so that a new one can be written. It comes back with its fields,
    unless a new one has taken its place.
    """
    in_use = [draft for draft in newest_first if draft.state != State.SET_ASIDE]
    left_out = [draft for draft in newest_first if draft.state == State.SET_ASIDE and not draft.set_aside_by]
    taken = set()
    for draft in (*in_use, *left_out):
        place = draft.query_id, draft.intended_label
        from_files = [review.texts for review in draft.reviews.all() if review.is_from_a_file]
        if place not in taken and any(context_fields.within(texts, paths) for texts in (draft.texts, *from_files)):
            taken.add(place)
            draft_reviews.restate(draft, paths, needed)
        else:
            draft.state, draft.revision = State.SET_ASIDE, None
        draft.version += 1
    # Those set aside are saved first, since the database allows one draft in use per query and label.
    for draft in sorted(newest_first, key=lambda draft: draft.state != State.SET_ASIDE):
        draft.save(update_fields=["texts", "state", "revision", "version"])
