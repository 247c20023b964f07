"""What the orchestrator, the parent and its forks tell each other.

A request is one byte on the parent's socket, with descriptors: a file that holds the `Request`, a
pipe for the answer, the job's log, and whatever the job is to inherit. The pipe gets a `Refusal`,
or else stays open and empty for as long as the job's keeper lives.
"""

from __future__ import annotations

import json
from typing import NamedTuple

MARKER = "HPT_JOB"
"""Names the job in its processes' environment, to find them when no keeper can."""
FORK = "HPT_FORK"
"""Tells a keeper of the trial that it has for a child already."""
# A fork leaves these in its job's folder.
IMPORTED = "imported.json"
"""What it had to import for itself, each with the variables that it had changed by then."""
RESTARTED = "restarted.json"
"""The `Refusal` for which its keeper started it again."""


class Request(NamedTuple):
    words: list[str]
    module: bool
    argv: list[str]
    workdir: str
    env: dict[str, str]
    folder: str
    checkpoint_dir: str
    keeper: list[str]
    """The command that starts the job's keeper."""
    listed: list[str] | None
    """The packages that the study names."""
    learnt: dict[str, list[str]]
    """What earlier trials left in IMPORTED."""
    left_out: list[str]
    """The packages that each trial must import for itself."""


class Refusal(Exception):
    """With only `why`, it holds for all of the study."""

    def __init__(
        self,
        why: str,
        module: str = "",
        is_learnt: bool = False,
        variable: str = "",
        outdated: bool = False,
    ) -> None:
        self.why = why
        self.module = module
        """A parent without this module would do."""
        self.is_learnt = is_learnt
        """That module came from `Request.learnt`."""
        self.variable = variable
        """A parent that was started with the job's value of this would do."""
        self.outdated = outdated
        """A new parent would do."""

    def encode(self) -> bytes:
        return json.dumps(vars(self)).encode()

    @classmethod
    def decode(cls, data: bytes) -> Refusal:
        return cls(**json.loads(data))
