"""The combinations of levels that a design's restrictions allow. They are counted and walked, but never listed.

Levels are chosen one factor at a time. All that the later factors need to know of the earlier ones is which
restrictions could still apply, which is called a *state*. A design with no restrictions has one state at each step.
"""

from collections.abc import Collection, Mapping, Sequence
from random import Random

# Restrictions that overlap in very many ways would take long to follow.
MOST_STATES = 2_000
RULED_OUT = -1
# For some factors, by position, the levels that may not all come together.
Rule = Mapping[int, Collection[int]]


class TooTangledError(ValueError):
    """The restrictions have more states than the limit."""


class Combinations:
    """Factors and levels are known by their positions. The state before the first factor is 0."""

    def __init__(self, sizes: Sequence[int], rules: Sequence[Rule] = ()) -> None:
        self.sizes = list(sizes)
        # By factor, state and level: the next state, or RULED_OUT.
        self.steps: list[list[list[int]]] = []
        states = [(1 << len(rules)) - 1]
        for factor, size in enumerate(sizes):
            ending = _bits([max(rule) == factor for rule in rules])
            matching = [_bits([level in rule.get(factor, (level,)) for rule in rules]) for level in range(size)]
            following: dict[int, int] = {}
            self.steps.append(
                [
                    [
                        RULED_OUT if state & own & ending else following.setdefault(state & own, len(following))
                        for own in matching
                    ]
                    for state in states
                ]
            )
            if len(states := list(following)) > MOST_STATES:
                raise TooTangledError
        # By factor and state: in how many ways that factor and the later ones can be chosen.
        self.ways: list[list[int]] = [[1] * len(states)]
        for step in reversed(self.steps):
            self.ways.insert(0, [sum(self.ways[0][to] for to in row if to != RULED_OUT) for row in step])

    @property
    def count(self) -> int:
        """How many combinations are allowed."""
        return self.ways[0][0]

    def ways_by_level(self, factor: int, state: int) -> list[int]:
        """Returns in how many ways a combination can be completed with each level of this factor."""
        return [0 if to == RULED_OUT else self.ways[factor + 1][to] for to in self.steps[factor][state]]

    def level_counts(self) -> list[list[int]]:
        """Returns, by factor and level, how many allowed combinations have that level."""
        counts, arriving = [], [1]
        for factor, step in enumerate(self.steps):
            own, following = [0] * self.sizes[factor], [0] * len(self.ways[factor + 1])
            for row, paths in zip(step, arriving, strict=True):
                for level, to in enumerate(row):
                    if to != RULED_OUT:
                        own[level] += paths * self.ways[factor + 1][to]
                        following[to] += paths
            counts.append(own)
            arriving = following
        return counts

    def comparable(self, factor: int, level: int, other: int) -> bool:
        """Returns whether two allowed combinations differ only in having these two levels of this factor."""
        waiting = [(factor + 1, row[level], row[other]) for row in self.steps[factor]]
        seen = set[tuple[int, int, int]]()
        while waiting:
            step, one, another = place = waiting.pop()
            if place in seen or RULED_OUT in (one, another) or not (self.ways[step][one] and self.ways[step][another]):
                continue
            if one == another:
                return True
            seen.add(place)
            waiting += [(step + 1, *to) for to in zip(self.steps[step][one], self.steps[step][another], strict=True)]
        return False

    def sample(self, random: Random) -> list[int]:
        """Returns one of the allowed combinations, each of which is as likely as any other."""
        levels, state = [], 0
        for factor, size in enumerate(self.sizes):
            [level] = random.choices(range(size), self.ways_by_level(factor, state))
            levels.append(level)
            state = self.steps[factor][state][level]
        return levels


def _bits(flags: Sequence[bool]) -> int:
    return sum(flag << place for place, flag in enumerate(flags))
