"""Decides which cards a job may take, from the claims alone, so that all processes agree."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.local.cards.claims import WHOLE, Claim, Claimant, Kind
from hpt_orchestrator.model.wording import listing


@dataclass(frozen=True)
class Request:
    by: Claimant
    cards: Sequence[str]
    """Those that it could use."""
    since: int
    busy: Collection[str] = ()
    """Those that other programs use."""


def loads(claims: Iterable[Claim]) -> Counter[str]:
    """Return the parts that are held or reserved of each card. For a moment, a job has both."""
    taken = {(c.card, c.by.job): c.by.parts for c in claims if c.kind is not Kind.WANTED}
    found: Counter[str] = Counter()
    for (card, _), parts in taken.items():
        found[card] += parts
    return found


def rivals(by: Claimant, claims: Iterable[Claim]) -> list[Claim]:
    return [claim for claim in claims if by.heeds(claim.by) and claim.by.job != by.job]


def fits(by: Claimant, cards: Iterable[str], claims: Iterable[Claim]) -> bool:
    load = loads(rivals(by, claims))
    return all(load[card] + by.parts <= WHOLE for card in cards)


def _ahead(request: Request, claims: Iterable[Claim]) -> dict[Claimant, list[str]]:
    """Return who has waited longer, longest first, with the cards that each could use."""
    queue: dict[Claimant, list[str]] = {}
    for claim in rivals(request.by, claims):
        is_earlier = (claim.since, claim.by.job) < (request.since, request.by.job)
        if claim.kind is Kind.WANTED and is_earlier:
            queue.setdefault(claim.by, []).append(claim.card)
    return queue


def choose(request: Request, claims: Sequence[Claim]) -> list[str] | None:
    """Return the emptiest cards with room, once those who wait longer have been provided for."""
    load = loads(rivals(request.by, claims))
    for earlier, cards in _ahead(request, claims).items():
        # Where it has no room yet, this overfills its emptiest cards. So they drain, and smaller
        # jobs cannot starve it, but they may use the other cards meanwhile.
        for card in sorted(cards, key=load.__getitem__)[: earlier.count]:
            load[card] += earlier.parts
    free = [card for card in request.cards if load[card] + request.by.parts <= WHOLE]
    if len(free) < request.by.count:
        return None
    load += loads(claim for claim in claims if not request.by.heeds(claim.by))
    best = sorted(free, key=lambda card: (card in request.busy, load[card]))[: request.by.count]
    return sorted(best, key=free.index)


def obstacles(request: Request, claims: Sequence[Claim], names: Sequence[str]) -> str:
    """Say who has the cards, and who is ahead. `names` are those of the request's cards."""
    said, taken = [], [c for c in rivals(request.by, claims) if c.kind is not Kind.WANTED]
    for card, name in zip(request.cards, names, strict=True):
        if holders := [claim.by for claim in taken if claim.card == card]:
            said.append(f"GPU {name} is held by {_who(holders)}.")
    said[8:] = ["`hpt gpus` shows the rest."] if said[8:] else []
    ahead = [by for by, cards in _ahead(request, claims).items() if {*cards} & {*request.cards}]
    return " ".join([*said, f"Ahead of it: {_who(ahead)}."] if ahead else said)


def _who(claimants: Iterable[Claimant]) -> str:
    studies: dict[tuple[str, str], set[int]] = {}
    for by in claimants:
        studies.setdefault((by.user, by.study), set()).add(by.trial)
    named = (
        f"{user}'s study {study} (trial{'s' * (len(trials) > 1)} {listing(sorted(trials), most=4)})"
        for (user, study), trials in studies.items()
    )
    return listing(named, most=4)
