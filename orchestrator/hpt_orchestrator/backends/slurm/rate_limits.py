"""How often the controller is asked. It is shared by everyone on the cluster."""

SLOWEST_SECONDS = 30.0
_QUICKEST_SECONDS = 1.0
_BURST = 6
_REFILL_SECONDS = 10.0


class Allowance:
    """A rate limit: a burst of a few calls, and in the long run one every ten seconds."""

    def __init__(self) -> None:
        self._full_time = self._next_time = 0.0

    def take(self, now: float) -> bool:
        if now < max(self._next_time, self._full_time - (_BURST - 1) * _REFILL_SECONDS):
            return False
        self._full_time = max(self._full_time, now) + _REFILL_SECONDS
        self._next_time = now + _QUICKEST_SECONDS
        return True


class Backoff:
    """A time to try again, which is twice as far off after each try."""

    def __init__(self) -> None:
        self.time = 0.0
        self._seconds = _QUICKEST_SECONDS

    def restart(self, now: float, seconds: float = _QUICKEST_SECONDS) -> None:
        self.time, self._seconds = now + seconds, seconds

    def lengthen(self, now: float) -> None:
        self.restart(now, min(2 * self._seconds, SLOWEST_SECONDS))
