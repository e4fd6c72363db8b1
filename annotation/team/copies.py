"""A study's pilots and rehearsal copies have its team. Their members are copied whenever that team changes."""

from collections.abc import Iterable, Iterator

from django.db.models import Q

from annotation.models import Member, Study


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
    # A copy that has members never loses them all, which would open it to every account that is no guest.
    if team := list(main.members.all()):
        for copy in copies_of(main):
            copy.members.all().delete()
            add_members(team, copy)


def copies_of(study: Study) -> Iterator[Study]:
    """Its pilots and rehearsal copies, and theirs."""
    parents = [study]
    while parents := list(Study.objects.filter(Q(pilot_of__in=parents) | Q(rehearsal_of__in=parents))):
        yield from parents


def add_members(members: Iterable[Member], study: Study) -> None:
    """Gives the members of another study the same roles in this one."""
    Member.objects.bulk_create(Member(study=study, user_id=row.user_id, role=row.role) for row in members)
