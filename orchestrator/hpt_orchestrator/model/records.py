"""What is stored about a study as it runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, NamedTuple

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Source


class State(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class StudyState(State):
    RUNNING = "running"
    INTERRUPTED = "interrupted"
    """Never stored: it is how a running study with no live owner is shown."""
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"


class TrialState(State):
    PENDING = "pending"
    RUNNING = "running"
    PAUSED = "paused"
    SUCCEEDED = "succeeded"
    PRUNED = "pruned"
    FAILED = "failed"
    STOPPED = "stopped"

    @property
    def ended(self) -> bool:
        return self not in (TrialState.PENDING, TrialState.RUNNING, TrialState.PAUSED)


class Verdict(State):
    CONTINUE = "continue"
    PRUNE = "prune"
    PAUSE = "pause"


class AttemptState(State):
    PLANNED = "planned"
    """Stored, and perhaps launched: an orchestrator may have died between the two."""
    LAUNCHED = "launched"
    ENDED = "ended"


@dataclass(frozen=True)
class Owner:
    """The process that holds a study's lease."""

    host: str
    pid_space: str
    """Equal for two processes only if they can see each other's pids."""
    pid: int
    started: float


@dataclass(frozen=True)
class Lease:
    study_id: int
    epoch: int


@dataclass(frozen=True)
class StudyRecord:
    uid: str
    name: str
    spec: str
    dir: str
    create_time: float
    open_time: float
    """When it was last started after having ended. Earlier failures no longer count."""
    state: StudyState = StudyState.RUNNING
    reason: Reason | None = None
    end_time: float | None = None
    source: Source | None = None
    served: bool = False
    """Whether `hpt serve` resumes it."""
    parallel: int = 1
    pinned: Mapping[str, str] = field(default_factory=dict)
    """Defaults that its back end took from its surroundings, and must take again on resuming."""
    min_step: int | None = None
    max_step: int | None = None
    restart_costs: tuple[float, ...] = ()
    """The latest attempts' start-up and shutdown time, each in units of its own step time."""
    search_state: Mapping[str, Any] = field(default_factory=dict)

    def seed(self, stated: int | None) -> int:
        """A study with no seed still keeps one, so that a restart does not change its course."""
        return int(self.uid[:8], 16) if stated is None else stated

    @property
    def slug(self) -> str:
        """A unique name that is safe as a folder and as a DNS label."""
        words = re.sub(r"[^a-z0-9]+", "-", self.name.lower())[:20].strip("-")
        return f"{words if words[:1].isalpha() else 's' + words}-{self.uid[:8]}"


@dataclass(frozen=True)
class StoredStudy:
    """A study's record, with the columns that only the store changes."""

    id: int
    record: StudyRecord
    epoch: int
    revision: int
    owner: Owner | None
    owner_time: float
    address: str


@dataclass(frozen=True)
class Point:
    number: int
    params: Params
    search_state: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    """The summary of a trial's reports. Only `steps_run` counts those after a pruning step."""

    value: float | None = None
    last_step: int | None = None
    best_step: int | None = None
    steps_run: int | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    others: tuple[float | None, ...] = ()
    """The scores for the objectives after the first."""

    @property
    def values(self) -> tuple[float, ...]:
        """Each objective's score, up to the first that has none."""
        scores = (self.value, *self.others)
        return tuple(v for v in scores[: (*scores, None).index(None)] if v is not None)


@dataclass(frozen=True)
class Trial:
    number: int
    point: int
    params: Params
    checkpoint_dir: str = ""
    """Set at its first launch."""
    state: TrialState = TrialState.PENDING
    reason: Reason | None = None
    summary: Summary = Summary()
    failures: int = 0
    """Attempts that failed, against the study's `retries`."""
    end_time: float | None = None
    repeat: int = 0
    """Which of its point's trials it is."""
    spared: bool = False
    """It was pruned, and is now trained to the end because no other trial was."""
    discarded: bool = False
    """Its checkpoint folder has been removed."""

    @property
    def is_judged(self) -> bool:
        """Whether a pruner may end it. Further repeats run because the first passed."""
        return self.repeat == 0 and not self.spared

    @property
    def blames_its_point(self) -> bool:
        """Whether its parameters caused its failure."""
        code = self.reason.code if self.reason else None
        return self.state is TrialState.FAILED and code in (Cause.NOT_FINITE, Cause.OUT_OF_MEMORY)

    @property
    def values(self) -> tuple[float, ...]:
        """Its scores. What a trial reported before it crashed is no score."""
        diverged = self.reason is not None and self.reason.code is Cause.NOT_FINITE
        return () if self.state is TrialState.FAILED and not diverged else self.summary.values

    @property
    def value(self) -> float | None:
        return next(iter(self.values), None)


@dataclass(frozen=True)
class Stop:
    """A decision to end an attempt. It is stored before the job hears of it."""

    outcome: TrialState
    reason: Reason
    time: float
    step: int | None = None
    """Set if this is a verdict on the report at that step."""


@dataclass(frozen=True)
class Placement:
    """What a back end set aside for an attempt."""

    port: int
    devices: tuple[str, ...] = ()
    share: float = 1.0
    """How much of each device."""


@dataclass(frozen=True)
class Launch:
    """An attempt's command, with its placeholders filled in."""

    argv: tuple[str, ...]
    display: str
    env: Mapping[str, str]
    workdir: str


@dataclass(frozen=True)
class Code:
    """The code that an attempt ran."""

    commit: str = ""
    digest: str = ""


@dataclass(frozen=True)
class Attempt:
    trial: int
    number: int
    job: str
    backend: str
    launch: Launch
    placement: Placement
    code: Code
    create_time: float
    state: AttemptState = AttemptState.PLANNED
    stop: Stop | None = None
    notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    place: str = ""
    start_time: float | None = None
    end_time: float | None = None
    exit_code: int | None = None
    reason: Reason | None = None
    lost_reports: int = 0
    waited: float = 0.0
    """Seconds back in a queue since it first started. They are not run time."""
    wait_time: float | None = None
    """When its present wait began."""

    def seconds_waited(self, now: float) -> float:
        return self.waited + (0 if self.wait_time is None else now - self.wait_time)

    def seconds_run(self, now: float) -> float:
        end = self.end_time or now
        return max(end - (self.start_time or end) - self.seconds_waited(end), 0)

    @property
    def paused_at(self) -> int | None:
        paused = self.stop is not None and self.stop.outcome is TrialState.PAUSED
        return self.stop.step if self.stop and paused else None


class Report(NamedTuple):
    """A tuple, not a dataclass, because there are millions."""

    trial: int
    attempt: int
    writer: str
    sequence: int
    name: str
    step: int
    value: float
    time: float
    hidden: bool
    """It came after the pruning step, so neither the search nor the score sees it."""


@dataclass(frozen=True)
class Event:
    time: float
    level: Literal["info", "notice", "warning"]
    """A live table leaves out "info", which only says what the table shows."""
    message: str
    key: str | None = None
    """Two events never share a key, so a warning is given once, restarts included."""
