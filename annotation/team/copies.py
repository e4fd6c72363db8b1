"""A study's pilots and rehearsal copies have its team. Their members are copied whenever that team changes."""

from django.db.models import Q

from annotation.models import Study
from annotation.studies import lifecycle


def main_study(study: Study) -> Study:
    """The study whose team this one has: itself, unless it is a pilot or a rehearsal copy."""
    while parent := study.pilot_of or study.rehearsal_of:
        study = parent
    return study


def make_rehearsal_copy(copy: Study, original: Study) -> None:
    """Whoever made it has no more rights in it than in the original."""
    copy.rehearsal_of = original
    copy.save(update_fields=["rehearsal_of"])
    copy.members.all().delete()
    share_team(copy)


def share_team(study: Study) -> None:
    """Gives the main study's team to all its copies, and to theirs. Takes its lock, inside a transaction."""
    main = Study.objects.locked(main_study(study).pk)
    team, parents = list(main.members.all()), [main]
    while parents := list(Study.objects.filter(Q(pilot_of__in=parents) | Q(rehearsal_of__in=parents))):
        for copy in parents:
            # A copy that has members never loses them all, which would open it to every account that is no guest.
            if team:
                copy.members.all().delete()
                lifecycle.share_team(team, copy)
