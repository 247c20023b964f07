"""Which cards a study may use, and what every process on the machine calls each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.local.cards.claims import card_key
from hpt_orchestrator.backends.local.cards.driver import Card

CUDA, HIP, ROCR = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"
ORDER, BY_BUS = "CUDA_DEVICE_ORDER", "PCI_BUS_ID"


@dataclass(frozen=True)
class Device:
    name: str
    """As a job is told of it."""
    key: str
    """The same for every name of the card."""
    card: Card | None = None


def _listed(text: str) -> list[str]:
    names = (name.strip() for name in text.split(","))
    return list(dict.fromkeys(name for name in names if name not in ("", "-1", "NoDevFiles")))


def _card_called(name: str, cards: Sequence[Card]) -> Card | None:
    if name.isdecimal():
        return next((card for card in cards if int(card.index) == int(name)), None)
    every = (one for card in cards for one in (card, *(card.slices or ())))
    matches = [card for card in every if card.uuid.lower().startswith(name.lower())]
    return matches[0] if len(matches) == 1 else None


def identify(name: str, cards: Sequence[Card], env: Mapping[str, str]) -> Device:
    if card := _card_called(name, cards):
        return Device(name, card_key(card.uuid), card)
    if not name.isdecimal():
        return Device(name, card_key(name))
    # AMD's runtime first hides what ROCR leaves out, and then numbers the rest from 0.
    shown = [] if cards else _listed(env.get(ROCR, ""))
    return Device(name, card_key(shown[int(name)] if int(name) < len(shown) else str(int(name))))


def _inherited(cards: Sequence[Card], env: Mapping[str, str]) -> list[str] | None:
    # Slurm sets AMD's variables on NVIDIA's machines too, where they mean nothing.
    if not cards and env.get(HIP):
        return _listed(env[HIP])
    if CUDA in env:
        return _listed(env[CUDA])
    if not cards and ROCR in env:
        return [str(number) for number in range(len(_listed(env[ROCR])))]
    return None


def usable(
    stated: Sequence[str] | None, cards: Sequence[Card], env: Mapping[str, str], several: bool
) -> list[Device]:
    """A card in MIG mode stands for its slices, unless a job needs `several`: it can use one."""
    names = stated or _inherited(cards, env)
    found: dict[str, Device] = {}
    for name in [card.index for card in cards] if names is None else names:
        named = [identify(name, cards, env)]
        if (card := named[0].card) and card.slices is not None:
            named = [] if several else [identify(one.uuid, cards, env) for one in card.slices]
        for device in named:
            found.setdefault(device.key, device)
    return list(found.values())


def numbers_may_mislead(
    devices: Sequence[Device], cards: Sequence[Card], env: Mapping[str, str]
) -> bool:
    """Return whether CUDA may give these numbers to other cards than the driver does."""
    order = env.get(ORDER, "" if CUDA in env else BY_BUS)
    is_mixed = len({card.model for card in cards}) > 1
    return is_mixed and order != BY_BUS and any(device.name.isdecimal() for device in devices)
