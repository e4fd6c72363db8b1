"""A collecting study's outlook, as a few figures with a line of words under each."""

from dataclasses import dataclass, replace

from analysis.common.money import money
from analysis.common.vocabulary import counted
from annotation.studies.outlook import Outlook


@dataclass(frozen=True)
class Tile:
    name: str
    # Empty where there is no figure, and then the note says why.
    figure: str
    note: str


def tiles(outlook: Outlook) -> list[Tile]:
    left = [_time_left(outlook), _money_left(outlook)]
    return [_pace(outlook), *(replace(tile, name=tile.name + " in this round" * outlook.may_grow) for tile in left)]


def duration(hours: float) -> str:
    """Return it in a unit in which it is at least 2, since it is no more exact than that."""
    if hours < 2:
        return counted(max(round(hours * 60), 1), "minute")
    return counted(round(hours), "hour") if hours < 48 else counted(round(hours / 24), "day")


def _pace(outlook: Outlook) -> Tile:
    if (pace := outlook.pace) is None:
        return Tile("Pace", "", outlook.pace_reason or "")
    rate, unit = (pace.judgments_per_hour, "an hour")
    if rate < 2:
        rate, unit = rate * 24, "a day"
    note = f"From {counted(pace.runs, 'finished run')} in the last {duration(pace.hours)}, not counting pauses."
    return Tile("Pace", f"{float(f'{rate:.2g}'):,.10g} judgments {unit}", note)


def _time_left(outlook: Outlook) -> Tile:
    if (left := outlook.time_left) is None:
        return Tile("Time left", "", outlook.time_left_reason or "")
    low, high = map(duration, left.hours_ci)
    note = "If people keep coming at this pace" + f": {low} to {high}" * (low != high) + "."
    if outlook.may_end_sooner:
        note += " The study's rule may end it sooner."
    return Tile("Time left", f"{_about(outlook)} {duration(left.hours)}", note)


def _money_left(outlook: Outlook) -> Tile:
    if (cost := outlook.cost) is None:
        return Tile("Still to spend", "", outlook.cost_reason or "")
    earned = f"{money(cost.earned, cost.currency)} has been earned so far. Fees and bonuses come on top."
    if not cost.runs_to_come:
        return Tile("Still to spend", money(0, cost.currency), earned)
    figure = f"{_about(outlook)} {money(cost.to_come, cost.currency)}"
    return Tile("Still to spend", figure, f"For {counted(cost.runs_to_come, 'more run')}. {earned}")


def _about(outlook: Outlook) -> str:
    return "Up to about" if outlook.may_end_sooner else "About"
