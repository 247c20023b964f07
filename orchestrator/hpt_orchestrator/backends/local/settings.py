"""The `local` block."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from hpt_orchestrator.backends.settings import BackendBlock, Form, Reading, Settings
from hpt_orchestrator.spec.shapes import WORDS, Schema


class LocalBlock(BackendBlock):
    summary = "Settings for trials on this machine."
    shapes: ClassVar[dict[str, Schema]] = {"devices": WORDS}

    devices: Any = Field(None, description="The GPUs to use, by number or UUID.")

    def long_form(self, reading: Reading) -> Form:
        document, form = reading.document, self.overrides(reading)
        if self.devices is None:
            return form
        path = ("local", "devices")
        given = self.devices if isinstance(self.devices, list) else [self.devices]
        devices = tuple(
            device.strip()
            for index, item in enumerate(given)
            for device in document.text((*path, index), item).split(",")
        )
        valid = all(re.fullmatch(r"\d+|(GPU|MIG)-[\w/-]+", device) for device in devices)
        if not devices or not valid or len(set(devices)) < len(devices):
            raise document.error(
                path,
                "must list each GPU once, by number or UUID, as in [2, 3]. "
                "To share a card, set resources: {gpus: 0.5}.",
            )
        return {**form, "devices": devices}


@dataclass(frozen=True)
class LocalSettings(Settings):
    block = LocalBlock

    devices: tuple[str, ...] | None = None
