"""How fast a run asks, when it asks again, and when it gives up."""

import random

from analysis.providers.base import TemporaryError

MOST_TRIES = 5
FIRST_WAIT = 1.0
LONGEST_PAUSE = 15 * 60
# Failed tries, of requests that were given up with no reply in between.
_MOST_STRIKES = 20


class Pace:
    """Times are seconds on any one clock."""

    def __init__(self, concurrency: int, paused_until: float = 0) -> None:
        self.paused_until = paused_until
        # One at first, so that a wrong key or model costs one request. Replies widen it and errors halve it.
        self.width = 1
        self._concurrency, self._strikes, self._has_reply = concurrency, 0, False

    def replied(self) -> None:
        self.width, self._strikes, self._has_reply = min(self.width + 1, self._concurrency), 0, True

    def next_try(self, error: TemporaryError, tries: int, now: float) -> float | None:
        """None once the request has had its tries. Retry-After holds back every request, not only this one."""
        self.width = max(1, self.width // 2)
        if error.retry_after is not None:
            self.paused_until = max(self.paused_until, now + min(error.retry_after, LONGEST_PAUSE))
        if tries >= MOST_TRIES:
            return None
        return now + FIRST_WAIT * 2.0 ** (tries - 1) * random.uniform(0.75, 1.25)

    def is_hopeless_after(self, tries: int) -> bool:
        """Counts a request that was given up."""
        self._strikes += tries
        return self._strikes >= _MOST_STRIKES or (tries >= MOST_TRIES and not self._has_reply)
