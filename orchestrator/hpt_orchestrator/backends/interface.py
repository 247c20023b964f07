"""The back end interface. tests/backends/contract.py tests every back end against it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Protocol, runtime_checkable

from hpt_orchestrator.model.errors import UnavailableError
from hpt_orchestrator.model.placeholders import Values
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Attempt, ClusterObject, GpuUse, Placement

LOG = "log"
"""The file in a job's folder where its back end puts what it printed."""
REPLICA_PREFIX = r"\[[a-z]+-\d+\] "
"""Starts the lines of every replica but the first, as in "[worker-0] "."""


@dataclass(frozen=True)
class JobUpload:
    """The archive that a job runs from."""

    digest: str
    size: int
    read: Callable[[], bytes]
    kept: Collection[str]
    """The digests of all the study's archives that some job may still need."""


@dataclass(frozen=True)
class JobConfig:
    """The study's config file, with the trial's values. The job reads it at `values.config`."""

    file: Path
    """Its place on the orchestrator's disk."""
    text: str

    def write(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.file.parent.with_suffix(".draft")
        draft.write_bytes(self.text.encode())
        draft.replace(self.file)


@dataclass(frozen=True)
class Job:
    """An attempt, as a back end needs to know it."""

    attempt: Attempt
    folder: Path
    """The attempt's own folder, on the orchestrator's disk."""
    values: Values
    trial_variable: str
    """The value of HPT_TRIAL."""
    token: str = field(repr=False)
    """Empty if the job has no address to call."""
    upload: JobUpload | None = None
    earlier: Sequence[Attempt] = ()
    """The trial's attempts before this one, oldest first."""
    config: JobConfig | None = None

    @property
    def name(self) -> str:
        return self.attempt.job

    def make_folder(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UnavailableError(f"Cannot create {self.folder}: {error.strerror}.") from error


class Phase(Enum):
    UNKNOWN = auto()
    """The back end cannot tell yet whether the job exists, or what its status is."""
    WAITING = auto()
    RUNNING = auto()
    ENDED = auto()
    """Nothing of the job runs any more, and its log is complete."""


@dataclass(frozen=True)
class JobStatus:
    phase: Phase
    reason: Reason | None = None
    """What it waits for, or why it ended if the back end knows more than an exit code."""
    exit_code: int | None = None
    """Negative for a signal."""
    start_time: float | None = None
    end_time: float | None = None
    place: str = ""
    restarts: int = 0
    """How often its script has crashed and been started again within the job."""
    warning: str = ""
    """Something that the study's user should hear, once."""
    gpu: GpuUse | None = None
    crowded: bool = False
    """Whether an ended job had, or may have had, another job or program on one of its cards."""


def retrying(fault: object) -> Reason:
    """Return what a job waits for while its back end has a fault that may pass."""
    return Reason(Cause.QUEUED, f"{fault}. hpt keeps trying.")


@dataclass(frozen=True)
class Context:
    """What a back end is told of its study, beyond the study file."""

    slug: str
    folder: Path
    pinned: Mapping[str, str]
    """What `Backend.pin` returned when the study was last opened."""
    wake: Callable[[], None] = lambda: None
    """Tells the engine that some job has changed. It may be called from any thread.

    A change that is not announced may go unseen for ten seconds.
    """
    others: Callable[[], Sequence[tuple[Attempt, Path]]] = tuple
    """Returns the unended attempts of all the service's studies, adopted or not, with folders."""
    is_dry_run: bool = False
    """Nothing will be launched, so `reserve` need not set anything aside, nor wait."""
    owner: ClusterObject | None = None
    """The object in the cluster whose deletion is to take the study's jobs with it."""
    is_restored: bool = False
    """The study came from a backup, so jobs that were launched after that are in no record."""


class Backend(Protocol):
    """Only `spool_dir` may be called concurrently with other calls."""

    def check(self) -> list[str]:
        """Raise InputError if no job of this study could ever run; return warnings."""

    def pin(self) -> dict[str, str]:
        """Return the defaults that say where this study's jobs are, to be stored with it."""

    def default_parallel(self) -> int: ...

    def checkpoint_dir(self, trial: int) -> str:
        """Return a trial's persistent checkpoint folder, as its jobs see it."""

    def spool_dir(self, folder: Path) -> Path | None:
        """Return where a job spools its reports, if the orchestrator can read them there."""

    def adopt(self, jobs: Sequence[Job]) -> None:
        """Learn of the jobs that an earlier orchestrator left."""

    def reserve(self, name: str) -> Placement | Reason:
        """Set aside what the named job needs, or say what it waits for."""

    def describe(self, job: Job) -> str:
        """Return exactly what `launch` would start, and start nothing."""

    def launch(self, job: Job) -> None:
        """Start the job, unless it exists. A refusal shows in its status."""

    def status(self, job: Job) -> JobStatus | None:
        """Return the job's status, or None if it does not exist. This must be cheap."""

    def stop(self, job: Job, grace: float) -> None:
        """Send SIGTERM to all of the job now, and SIGKILL after `grace` seconds.

        A job that does not exist yet is kept from starting.
        """

    def release(self, job: Job) -> None:
        """Free what an ended job held. Its result is stored by now."""

    def discard(self, folders: Sequence[str]) -> None:
        """Remove these checkpoint folders, which no job uses. The removal may outlast `close`."""

    def remove_all(self) -> None:
        """Remove what a stopped study has left outside its folder, as it is being deleted.

        Raise HptError, with what is left, if some of it cannot be removed.
        """

    def close(self) -> None:
        """Stop watching. Jobs go on, and keep what they hold."""


@runtime_checkable
class KeepsCheckpoints(Protocol):
    """A back end that itself gives trials a lasting place for their checkpoints."""

    def remove_checkpoints(self) -> None:
        """Remove all of the study's from that place, or raise HptError with what is left."""


@runtime_checkable
class SplitsCards(Protocol):
    """A back end that puts several jobs on a card."""

    def reserve_alone(self, name: str) -> Placement | Reason:
        """As `reserve`, but a whole card, whatever share the study asks for."""

    def withdraw(self, name: str) -> None:
        """The named job, which may have been told to wait, will not be launched."""
