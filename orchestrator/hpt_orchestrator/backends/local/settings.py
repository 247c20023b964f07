"""The `local` block."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from hpt_orchestrator.backends.settings import BackendBlock, Form, Reading, Settings
from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.shapes import WORDS, Schema

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _comma_separated(document: Document, key: str, value: Any) -> tuple[str, ...]:
    """Read a list or a single value, and split each item at its commas."""
    items = value if isinstance(value, list) else [value]
    texts = (document.text(("local", key, index), item) for index, item in enumerate(items))
    return tuple(word.strip() for text in texts for word in text.split(","))


class LocalBlock(BackendBlock):
    summary = "Settings for trials on this machine."
    shapes: ClassVar[dict[str, Schema]] = {"devices": WORDS, "preload": WORDS}

    devices: Any = Field(None, description="The GPUs to use, by number or UUID.")
    take_turns: bool | None = Field(
        None,
        description="With false, it neither waits for the GPUs of other studies on this machine, "
        "nor makes them wait.",
    )
    preload: Any = Field(
        None,
        description="Import packages once, and fork each trial from there. true finds them; a "
        "list names them.",
    )

    def long_form(self, reading: Reading) -> Form:
        document = reading.document
        turns = {"take_turns": False} if self.take_turns is False else {}
        own = {**self._devices(document), **turns, **self._preload(document)}
        return {**self.overrides(reading), **own}

    def _preload(self, document: Document) -> Form:
        if self.preload is None or isinstance(self.preload, bool):
            return {"preload": True} if self.preload else {}
        words = _comma_separated(document, "preload", self.preload)
        names = tuple(dict.fromkeys(" ".join(words).split()))
        if len(names) == 1 and names[0].lower() in _SWITCHES:
            return {"preload": True} if _SWITCHES[names[0].lower()] else {}
        for name in names:
            if not all(map(str.isidentifier, name.split("."))):
                raise document.error(
                    ("local", "preload"),
                    "must be true, or modules as a script imports them, such as [torch, sklearn]. "
                    f"{name!r} is no such name.",
                )
        return {"preload": names} if names else {}

    def _devices(self, document: Document) -> Form:
        if self.devices is None:
            return {}
        devices = _comma_separated(document, "devices", self.devices)
        valid = all(re.fullmatch(r"\d+|(GPU|MIG)-[\w/-]+", device) for device in devices)
        if not devices or not valid or len(set(devices)) < len(devices):
            raise document.error(
                ("local", "devices"),
                "must list each GPU once, by number or UUID, as in [2, 3]. "
                "To share a card, set resources: {gpus: 0.5}.",
            )
        return {"devices": devices}


@dataclass(frozen=True)
class LocalSettings(Settings):
    block = LocalBlock

    devices: tuple[str, ...] | None = None
    take_turns: bool = True
    preload: bool | tuple[str, ...] = False
