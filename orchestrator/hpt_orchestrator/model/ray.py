"""The `ray` block of a study."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w./:~%-]*)?", re.ASCII)


@dataclass(frozen=True)
class RaySettings:
    """docs/ray.md explains each of these."""

    address: str | None = None
    runtime_env: Mapping[str, Any] = field(default_factory=dict)
    upload: bool = True
    custom_resources: Mapping[str, float] = field(default_factory=dict)
    queue_timeout: float | None = None
    keep_jobs: bool = False

    @property
    def uploads_folder(self) -> bool:
        return self.upload and not is_uri(self.runtime_env.get("working_dir", ""))


def is_uri(text: str) -> bool:
    return "://" in text


def address_fault(address: str) -> str | None:
    """Return what is wrong with an address of the Jobs API. It is not quoted: it may be secret."""
    if "@" in address or "?" in address:
        return "cannot hold a password or a query. Put the cluster's token in RAY_AUTH_TOKEN."
    if not _ADDRESS.fullmatch(address):
        return (
            "must be the address of Ray's dashboard, as in http://127.0.0.1:8265. "
            "Jobs cannot be sent to auto, to ray:// or to the head's own port."
        )
    return None
