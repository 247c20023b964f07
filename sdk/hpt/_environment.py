"""What the orchestrator tells a trial, as JSON in HPT_TRIAL. See docs/trial-protocol.md."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

VERSION = 1
TRIAL_VARIABLE = "HPT_TRIAL"
# The token has its own variable so that it can come from a Secret and stay out of dry runs.
TOKEN_VARIABLE = "HPT_TRIAL_TOKEN"


class TrialEnvironment(NamedTuple):
    study: str
    number: int
    attempt: int
    job: str
    params: dict[str, Any]
    checkpoint_dir: str
    objectives: list[str]
    judged: bool
    """Whether a pruner judges the objective, so that a verdict is worth waiting for."""
    address: str | None = None
    spool_dir: str | None = None
    """A folder that the orchestrator can read. Without one, reports are also printed."""
    ca: str | None = None
    """PEM certificates to trust. With them the relay uses TLS; empty means the system's own."""
    spool_limit: int = 1 << 30
    """Past this many bytes in the spool, only the objective is still reported."""
    ferried: bool = False
    """`spool_dir` is on a node's own disk, and the job's keeper copies it to the orchestrator."""
    uses: list[str] | None = None
    """Each objective's `use`: which of its reports is the score."""

    def as_seen_here(self) -> TrialEnvironment:
        """On another node, or in a container, a spool on the first node's disk is out of reach."""
        if self.ferried and not os.path.isdir(f"{self.spool_dir}/{os.uname().nodename}"):
            return self._replace(spool_dir=None)
        return self

    def encode(self) -> str:
        return json.dumps({"version": VERSION, **self._asdict()}, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> TrialEnvironment:
        try:
            fields = json.loads(text)
            version = fields["version"]
            if version == VERSION:
                # Later orchestrators may add fields.
                return cls(
                    **{name: fields[name] for name in cls._fields if name in fields}
                ).as_seen_here()
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{TRIAL_VARIABLE} cannot be read ({error}).") from error
        raise ValueError(f"{TRIAL_VARIABLE} has version {version!r}; upgrade hpt-sdk.")
