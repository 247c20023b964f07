"""What is stored about a study as it runs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Literal, NamedTuple

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.step_scale import Reference, Scale
from hpt_orchestrator.model.study import Command, Lineage, Source

KEY_MARK = "\t"
"""No study's name holds it."""


def name_in(key: str) -> str:
    """Return a study's name, given that or its key."""
    return key.partition(KEY_MARK)[0]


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
    ticks: int | None = None
    """On Linux, when it started after the boot. Unlike `started`, no step of the clock moves it."""


@dataclass(frozen=True)
class Lease:
    study_id: int
    epoch: int


@dataclass(frozen=True)
class Code:
    """The code that an attempt ran."""

    commit: str = ""
    digest: str = ""
    upload: str = field(default="", compare=False)
    """The digest of the archive that held it, if it was sent with the study."""


@dataclass(frozen=True)
class Upload:
    """An archive that the store keeps beside its study."""

    size: int
    code: Code

    @property
    def digest(self) -> str:
        return self.code.upload


@dataclass(frozen=True)
class FormerSite:
    """A study as it was before it left a cluster or a claim, which may still hold its things."""

    spec: str
    pinned: Mapping[str, str]


@dataclass(frozen=True)
class ClusterObject:
    """The Study resource or the annotated job that asked for a study, in the study's namespace."""

    api_version: str
    kind: str
    name: str
    uid: str
    digest: str
    """Of what it asked for when that was last applied."""
    owns_jobs: bool = False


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
    reference: Reference | None = None
    home: str = ""
    """Where its state folder was when it was last opened."""
    fork: str = ""
    """Set in a copy of a project, to keep its jobs and new folders apart from the original's."""
    ran: float | None = None
    """The seconds for which it had run by `run_time`."""
    run_time: float = 0.0
    ran_before_open: float | None = None
    uploads: tuple[Upload, ...] = ()
    """New attempts run the last. The others had unended attempts when that was sent."""
    former_sites: tuple[FormerSite, ...] = ()
    lineage: Lineage = field(default_factory=Lineage)
    latest_trial: int | None = None
    """Of the trials that are not excluded, the one that was launched last."""
    settled: tuple[float, ...] = ()
    """The times of warnings that no longer hold, since the trials behind them do not count."""
    user: str = ""
    """Who first submitted it to a service. Users see this as its owner."""
    confined: bool = False
    """Whoever sent its definition has rights in some namespaces only."""
    asked_by: ClusterObject | None = None
    restore: int = 0
    """Drawn when it is restored from a backup, to keep what follows apart from what was lost."""
    is_restored_copy: bool | None = None
    """From a restore until it is next opened: whether the original may live on beside it."""

    @property
    def namespace(self) -> str:
        """Empty on a back end that has none."""
        return self.pinned.get("namespace", "")

    @property
    def key(self) -> str:
        """Finds this study in the store, and never another of its name."""
        return f"{self.name}{KEY_MARK}{self.uid}"

    @property
    def in_log(self) -> dict[str, str]:
        """The `extra` of a line of the log that is about it."""
        return {"study": self.name, "namespace": self.namespace}

    @property
    def at_each_site(self) -> list["StudyRecord"]:
        """The record as it was before each move, and last as it is."""
        return [*(replace(self, **vars(site)) for site in self.former_sites), self]

    def seconds_run(self, now: float) -> float:
        """`now` is no later than its owner's last sign of life."""
        if self.ran is None:
            return max(now - self.create_time, 0)
        return self.ran + max(now - self.run_time, 0)

    @property
    def seconds_before_open(self) -> float:
        known = self.ran_before_open
        return self.open_time - self.create_time if known is None else known

    def seed(self, stated: int | None) -> int:
        """A study with no seed still keeps one, so that a restart does not change its course."""
        return int(self.uid[:8], 16) if stated is None else stated

    @property
    def slug(self) -> str:
        """A unique name that is safe as a folder and as a DNS label."""
        words = re.sub(r"[^a-z0-9]+", "-", self.name.lower())[:20].strip("-")
        return f"{words if words[:1].isalpha() else 's' + words}-{self.uid[:8]}"

    @property
    def job_slug(self) -> str:
        """The same, for what is outside the state folder."""
        return self.slug[:-8] + self.fork if self.fork else self.slug


@dataclass(frozen=True)
class Version:
    """A study as a revision left it, or as it was before its first."""

    number: int
    spec: str
    create_time: float
    first_trial: int = 0
    changes: tuple[str, ...] = ()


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
    first_step: int | None = None
    """The first one above 0."""
    score_step: int | None = None
    """The step that `value` is from. A mean or a median has none."""
    best_step_value: float | None = None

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
    waits: bool = False
    """It was still paused when a budget ran out, so it goes on if that is raised."""
    borrowed: bool = False
    """Its checkpoint folder is in the place that this project was copied or moved from."""
    former_dir: str = ""
    """Its checkpoint folder before the project was first moved."""
    is_scaled: bool = False
    """Whether `scale` has been decided."""
    scale: Scale | None = None
    probes: bool = False
    """It is trained to the end, to learn how its steps compare with the reference trial's."""
    folder_lasts: bool | None = None
    """Whether its last attempt's checkpoint folder outlasts the job. Earlier releases left None."""
    excluded: bool = False
    """Ranking, pruning and sampling pass over it."""
    first_attempt: int = 1
    """It was run again from nothing with this attempt. What earlier ones reported is no score."""

    def counted(self, attempts: Sequence["Attempt"]) -> Sequence["Attempt"]:
        """Return those of its attempts that came after it last started from nothing."""
        return attempts[self.first_attempt - 1 :]

    def common_step(self, step: int) -> int:
        return self.scale.to_common(step) if self.scale else step

    def own_step(self, common: int) -> int:
        return self.scale.to_own(common) if self.scale else common

    @property
    def length(self) -> int:
        """How far it got, in the reference trial's steps."""
        return self.common_step(self.summary.last_step or 0)

    @property
    def is_judged(self) -> bool:
        """Whether a pruner may end it. Further repeats run because the first passed."""
        return self.repeat == 0 and not (self.spared or self.probes or self.excluded)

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


def full_length(trials: Iterable[Trial]) -> int:
    """Return the length of training, as the longest trial that succeeded shows it, or else 0."""
    lengths = (t.length for t in trials if t.state is TrialState.SUCCEEDED and not t.excluded)
    return max(lengths, default=0)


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
class GpuUse:
    """What an attempt was seen to use. A figure that the driver does not give is None."""

    peak_memory: int | None = None
    """The most bytes that its processes held on any one card."""
    card_memory: int | None = None
    """The size of that card."""
    utilization: float | None = None
    """How busy its cards were while it ran, whoever kept them so, as a mean percentage."""
    samples: int = 0
    """How many readings that mean has."""
    partial: bool = False
    """Nothing watched it for a while, so its true peak may be higher."""


@dataclass(frozen=True)
class Launch:
    """An attempt's command, with its placeholders filled in."""

    argv: tuple[str, ...]
    display: str
    env: Mapping[str, str]
    workdir: str


@dataclass(frozen=True)
class Template:
    """The same with its placeholders, so that it can be filled in for another folder."""

    command: Command
    env: Mapping[str, str]
    workdir: str
    config: str = ""
    """The digest of the study's config file, if it has one."""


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
    template: Template | None = None
    gpu: GpuUse | None = None
    crowded_out: bool = False
    """It ran out of GPU memory beside others, so its trial now gets a card to itself."""
    restore: int = 0
    """Its study's, when it was made or when its job was seen to end."""

    def seconds_waited(self, now: float) -> float:
        return self.waited + (0 if self.wait_time is None else now - self.wait_time)

    def seconds_run(self, now: float) -> float:
        end = self.end_time or now
        return max(end - (self.start_time or end) - self.seconds_waited(end), 0)

    @property
    def paused_at(self) -> int | None:
        paused = self.stop is not None and self.stop.outcome is TrialState.PAUSED
        return self.stop.step if self.stop and paused else None


def seconds_of_ended(attempts: Mapping[int, Sequence[Attempt]]) -> float:
    return sum(one.seconds_run(0) for some in attempts.values() for one in some if one.end_time)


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
    """A warning is given once for each key, restarts included, unless it has been settled."""
