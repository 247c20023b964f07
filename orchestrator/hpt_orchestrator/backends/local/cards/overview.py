"""Every card of this machine that the driver or a claim names, with who has it and who waits."""

from dataclasses import dataclass

from hpt_orchestrator.backends.local.cards import claims, devices, driver, turns
from hpt_orchestrator.backends.local.cards.claims import Claim, Kind
from hpt_orchestrator.backends.local.cards.driver import Card, Reading


@dataclass(frozen=True)
class Row:
    name: str
    card: Card | None
    reading: Reading
    share: float
    """How much of it is claimed."""
    holders: list[Claim]
    waiting: list[Claim]
    """In the order of their turns."""


def rows() -> list[Row]:
    found = claims.read()
    known = {one.key: one for one in devices.usable(None, driver.cards(), {}, several=False)}
    for key in sorted({claim.card for claim in found}, key=lambda key: (len(key), key)):
        known.setdefault(key, devices.Device(key, key))
    load, made = turns.loads(found), []
    for key, device in known.items():
        on_it = [claim for claim in found if claim.card == key]
        holders = {claim.by.job: claim for claim in on_it if claim.kind is not Kind.WANTED}
        waiting = [claim for claim in on_it if claim.kind is Kind.WANTED]
        reading = device.card.read() if device.card else Reading()
        share = load[key] / claims.WHOLE
        made.append(Row(device.name, device.card, reading, share, [*holders.values()], waiting))
    return made
