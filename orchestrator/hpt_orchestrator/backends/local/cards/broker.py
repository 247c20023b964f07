"""Takes cards for one orchestrator's jobs, and keeps its studies' places in the machine's queue.

No lock is shared between processes, so a frozen one holds up no other. A process makes its claims
first, then reads everyone's, and withdraws if a card is overfull. Of two that race, at least one
sees the other, so both cannot stay.
"""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from hpt_orchestrator.backends.local.cards import claims, turns
from hpt_orchestrator.backends.local.cards.claims import Claim, Claimant, Hold, Kind
from hpt_orchestrator.backends.local.cards.rounds import Rounds
from hpt_orchestrator.backends.local.cards.turns import Request

_LOOK_SECONDS = 0.1
_RENEWAL_MILLISECONDS = 1500
_TURN_MILLISECONDS = 3000
_SILENCE_MILLISECONDS = 25_000
"""The engine asks for each waiting trial at least every ten seconds."""
_TRIES = 5
_MOST_IN_QUEUE = 8
"""A place takes a socket for each card, so of a service's many studies only the first show one."""


@dataclass
class _Waiter:
    request: Request
    wake: Callable[[], None]
    asked: int
    place: Hold | None = None
    called: int | None = None
    """When it was told that its turn had come."""

    @property
    def has_lapsed(self) -> bool:
        """Whether it has stopped asking, as a trial does that was excluded or revised away."""
        now = claims.clock()
        has_passed = self.called is not None and now - self.called > _TURN_MILLISECONDS
        return has_passed or now - self.asked > _SILENCE_MILLISECONDS

    def show(self) -> None:
        old, request = self.place, self.request
        if old is None or claims.clock() - old.made >= _RENEWAL_MILLISECONDS:
            self.place = Hold(Kind.WANTED, request.cards, request.by, request.since)
            if old is not None:
                old.close()

    def hide(self) -> None:
        if self.place is not None:
            self.place.close()
        self.place = None


@dataclass(frozen=True)
class _Turn:
    """What is left of a study's turn.

    In one turn a study may start trials until their shares add up to a whole card. With one trial
    a turn, a study of small shares would leave most of the card idle.
    """

    since: int
    parts: int
    began: int

    def covers(self, by: Claimant) -> bool:
        return by.parts <= self.parts and claims.clock() - self.began <= _TURN_MILLISECONDS


def claim(kind: Kind, cards: Sequence[str], by: Claimant) -> Hold | None:
    """Claim all of these cards, or none."""
    with contextlib.ExitStack() as undo:
        hold = Hold(kind, cards, by, claims.clock())
        undo.callback(hold.close)
        # A reservation only spares a launch from being refused, so it cannot refuse one.
        others = [one for one in claims.read() if kind is Kind.RESERVED or one.kind is Kind.HELD]
        if not turns.fits(by, cards, others):
            return None
        undo.pop_all()
        return hold


class Broker:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiters: dict[str, _Waiter] = {}
        """By study. Each has one place, and goes to the back once served, so studies alternate."""
        self._turns: dict[str, _Turn] = {}
        self._proxies: dict[object, tuple[Hold, Callable[[], bool]]] = {}
        """By job: the claims that this process holds on its behalf, and whether it still runs."""
        self._has_surveyed = False
        self._rounds = Rounds("gpu-turns", _LOOK_SECONDS, self._look)

    def reserve(
        self, request: Request, names: Sequence[str], wake: Callable[[], None]
    ) -> Hold | str:
        """Return a reservation, or else who is in the way, and `wake` when its turn comes."""
        study = request.by.study_key
        with self._lock:
            self._drop_ended_proxies()
            waiter = self._waiters.get(study)
            is_first = waiter is not None and waiter.request.by.job == request.by.job
            if waiter is not None and is_first:
                request = replace(request, since=waiter.request.since)
                waiter.asked, waiter.called = claims.clock(), None
            elif waiter is not None:
                request = replace(request, since=max(request.since, waiter.request.since + 1))
            turn = self._turns.pop(study, None)
            turn = turn if turn and turn.covers(request.by) else None
            asked = replace(request, since=turn.since) if turn else request
            for tries in range(_TRIES):
                if (cards := turns.choose(asked, found := claims.read())) is None:
                    break
                if hold := claim(Kind.RESERVED, cards, request.by):
                    if is_first:
                        self.leave(study)
                        turn = _Turn(request.since, claims.WHOLE, claims.clock())
                    if turn:
                        self._turns[study] = replace(turn, parts=turn.parts - request.by.parts)
                    return hold
                time.sleep(random.uniform(0, 0.004 * 2**tries))
            if waiter is None or (waiter.has_lapsed and not is_first):
                self.leave(study)
                self._waiters[study] = _Waiter(request, wake, claims.clock())
            self._show_places()
            self._rounds.start()
            return turns.obstacles(request, found, names)

    def leave(self, study: str) -> None:
        with self._lock:
            self._turns.pop(study, None)
            if waiter := self._waiters.pop(study, None):
                waiter.hide()

    def withdraw(self, by: Claimant) -> None:
        """Give up the study's place, if it is this job's."""
        with self._lock:
            waiter = self._waiters.get(by.study_key)
            if waiter is not None and waiter.request.by.job == by.job:
                self.leave(by.study_key)

    def hold_for(self, by: Claimant, hold: Hold, is_running: Callable[[], bool]) -> None:
        """Keep the claims of a job that cannot have them itself, until it ends."""
        with self._lock:
            self.drop_proxy(by)
            self._proxies[by.job] = hold, is_running
            self._rounds.start()

    def drop_proxy(self, by: Claimant) -> None:
        with self._lock:
            if proxy := self._proxies.pop(by.job, None):
                proxy[0].close()

    def cover(self, jobs: Iterable[tuple[Claimant, Sequence[str], Callable[[], bool]]]) -> None:
        """Claim the cards of running jobs that have no claims, as those of an earlier release."""
        with self._lock:
            held = {one.by.job for one in claims.read() if one.kind is Kind.HELD}
            for by, cards, is_running in jobs:
                if by.job not in held and is_running():
                    self.hold_for(by, Hold(Kind.HELD, cards, by, claims.clock()), is_running)

    def survey_once(self, survey: Callable[[], None]) -> None:
        """Run the search for jobs that have no claims, before this process's first reservation."""
        with self._lock:
            if not self._has_surveyed:
                survey()
            self._has_surveyed = True

    def close(self) -> None:
        with self._lock:
            for study in list(self._waiters):
                self.leave(study)
            while self._proxies:
                self._proxies.popitem()[1][0].close()

    def _drop_ended_proxies(self) -> None:
        for job in [job for job, (_, is_running) in self._proxies.items() if not is_running()]:
            self._proxies.pop(job)[0].close()

    def _show_places(self) -> list[_Waiter]:
        """Return those who still wait."""
        waiting = [waiter for waiter in self._waiters.values() if not waiter.has_lapsed]
        shown = {id(w) for w in sorted(waiting, key=lambda w: w.request.since)[:_MOST_IN_QUEUE]}
        for waiter in self._waiters.values():
            waiter.show() if id(waiter) in shown else waiter.hide()
        return waiting

    def _look(self) -> bool:
        with self._lock:
            self._drop_ended_proxies()
            waiting = self._show_places()
            found: list[Claim] = claims.read() if waiting else []
            due = [w for w in waiting if w.called is None and turns.choose(w.request, found)]
            for waiter in due:
                waiter.called = claims.clock()
            goes_on = bool(waiting or self._proxies)
        for waiter in due:
            waiter.wake()
        return goes_on
