"""Studies and trials as a client sees them, and how they are read from messages."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.api.study_files import source_of
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.study import Objective, Source, Study

_UNFINISHED = ("pending", "running", "paused")


@dataclass(frozen=True)
class ReasonView:
    code: str
    message: str
    log_tail: str


@dataclass(frozen=True)
class GpuUseView:
    """A figure that the driver does not give is None."""

    peak_memory_bytes: int | None
    card_memory_bytes: int | None
    utilization: float | None
    """How busy its cards were while it ran, whoever kept them so, as a mean percentage."""
    share: float
    partial: bool
    """Nothing watched it for a while, so its true peak may be higher."""


@dataclass(frozen=True)
class AttemptView:
    number: int
    job: str
    command: str
    git_commit: str
    place: str
    start_time: float | None
    end_time: float | None
    exit_code: int | None
    reason: ReasonView | None
    waited_seconds: float
    create_time: float | None
    upload: str = ""
    """The digest of the archive that it ran, if its study sends a folder."""
    code_digest: str = ""
    params_read: tuple[str, ...] = ()
    """The names that its script gave hpt.params(), or * for a call with none."""
    gpu: GpuUseView | None = None
    known_seconds: float | None = None
    """How long it was last known to have run, if it has not ended and nothing watches it."""

    @property
    def seconds(self) -> float:
        if self.known_seconds is not None:
            return self.known_seconds
        if self.start_time is None:
            return 0
        return max((self.end_time or time.time()) - self.start_time - self.waited_seconds, 0)


@dataclass(frozen=True)
class TrialView:
    number: int
    point: int
    repeat: int
    state: str
    params: Mapping[str, Any]
    values: tuple[float, ...]
    metrics: Mapping[str, float]
    last_step: int | None
    best_step: int | None
    steps_run: int | None
    reason: ReasonView | None
    attempts: tuple[AttemptView, ...]
    checkpoint_dir: str
    command: str
    lost_reports: int
    score_step: int | None = None
    best_step_value: float | None = None
    max_step: int | None = None
    """Set only where its steps count otherwise than the study's."""
    hydra_dir: str = ""
    excluded: bool = False
    """Ranking, pruning and sampling pass over it."""
    first_attempt: int = 1
    """Above 1 if it was run again from nothing."""

    @property
    def value(self) -> float | None:
        return self.values[0] if self.values else None

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def gpu(self) -> GpuUseView | None:
        """The figures of the attempt with the highest peak, since it last started from nothing."""
        uses = [one.gpu for one in self.attempts[self.first_attempt - 1 :] if one.gpu]
        if not uses:
            return None
        highest = max(reversed(uses), key=lambda use: use.peak_memory_bytes or 0)
        return replace(highest, partial=any(use.partial for use in uses))

    @property
    def ended(self) -> bool:
        return self.state not in _UNFINISHED


def shown_state(trial: TrialView) -> str:
    """An excluded trial keeps its state, but must not pass for a result."""
    return "excluded" if trial.excluded else trial.state


@dataclass(frozen=True)
class StudyView:
    name: str
    """What to call it by. Where its name is in several namespaces, that is NAMESPACE/NAME."""
    state: str
    reason: ReasonView | None
    long_form: str
    objectives: tuple[Objective, ...]
    planned_trials: int
    parallel: int
    trial_counts: Mapping[str, int]
    best: TrialView | None
    best_values: tuple[float, ...]
    """The best point's scores. With repeats they are means, unlike `best.values`."""
    gpus_per_trial: float
    max_step: int | None
    address: str
    served: bool
    create_time: float | None
    end_time: float | None
    best_warnings: tuple[str, ...] = ()
    """Why `best` may not be the best."""
    run_seconds: float | None = None
    """How long it had run by `read_time`."""
    read_time: float = field(default_factory=time.time, compare=False)
    version: int = 1
    source: Source | None = field(default=None, compare=False)
    """The study file that it was last read from, on the machine of whoever ran or sent it."""
    dir: str = ""
    """Where its relative paths start. An older service does not say."""
    namespace: str = ""
    owner: str = ""
    is_qualified: bool = False
    """Whether `name` starts with the namespace."""
    may_share_name: bool = False
    """It is on a service, where another namespace may take its name at any time."""

    @property
    def own_name(self) -> str:
        return self.name.partition("/")[2] if self.is_qualified else self.name

    @property
    def lasting_name(self) -> str:
        """Never comes to mean a study of another namespace."""
        return self.beside(self.own_name) if self.may_share_name else self.name

    def beside(self, name: str) -> str:
        """Return what to call the study of that name in this one's namespace."""
        return f"{self.namespace}/{name}" if self.may_share_name else name

    def is_beside(self, other: "StudyView") -> bool:
        return not (self.served or other.served) or self.namespace == other.namespace

    @property
    def spec(self) -> dict[str, Any]:
        """The long form as the service sent it, to be passed on. Read `definition` instead."""
        form: dict[str, Any] = json.loads(self.long_form)
        return form

    @cached_property
    def definition(self) -> Study:
        # Imported here, since most commands that talk to a service never need the readers.
        from hpt_orchestrator.client.definitions import read_definition

        return read_definition(self.long_form)

    @property
    def objective(self) -> Objective | None:
        return self.objectives[0] if self.objectives else None

    @property
    def best_value(self) -> float | None:
        return self.best_values[0] if self.best_values else None

    @property
    def repeats(self) -> int:
        """How many trials a point has."""
        return len(self.definition.space.repeats)

    def results(self, trials: Iterable[TrialView]) -> list[ranking.Result[TrialView]]:
        """Group trials by point, as model.ranking takes them."""
        return ranking.results(trials, self.repeats)

    def point_params(self, trial: TrialView) -> dict[str, Any]:
        repeated = self.definition.space.repeats[0]
        return {name: value for name, value in trial.params.items() if name not in repeated}

    @property
    def ended_trials(self) -> int:
        return sum(n for state, n in self.trial_counts.items() if state not in _UNFINISHED)


@dataclass(frozen=True)
class VersionView:
    number: int
    long_form: str
    create_time: float | None
    first_trial: int
    """How many trials the study had by then."""
    changes: tuple[str, ...]


@dataclass(frozen=True)
class EventView:
    time: float
    level: str
    message: str


@dataclass(frozen=True)
class TokenView:
    id: str
    user: str
    namespaces: tuple[str, ...]
    read_only: bool
    state: str
    create_time: float | None
    expire_time: float | None


@dataclass(frozen=True)
class PruningRiskView:
    step: int
    finished: int
    agreement: float | None
    winner_rank: int | None
    ranked: int
    message: str
    warning: str | None


@dataclass(frozen=True)
class Update:
    """The study's current state, with what changed since the last update."""

    study: StudyView
    trials: tuple[TrialView, ...]
    events: tuple[EventView, ...]


@dataclass(frozen=True)
class Changes:
    """What is new since a cursor. Its events are the warnings only."""

    update: Update
    cursor: str
    whole: bool
    """Discard earlier state: this is the first call, or the name now belongs to another study."""


@dataclass(frozen=True)
class CurveView:
    steps: Sequence[int]
    values: Sequence[float]
    lows: Sequence[float]
    highs: Sequence[float]
    """For several trials, `values` are means, and these bound them. For one, they are empty."""
    thinned: bool


def _optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def _time(message: Any, name: str) -> float | None:
    stamp = _optional(message, name)
    return None if stamp is None else stamp.seconds + stamp.nanos / 1e9


def _state(message: Any) -> str:
    known = message.DESCRIPTOR.fields_by_name["state"].enum_type.values_by_number
    # A later orchestrator may have states that we have not heard of.
    name: str = known[message.state].name if message.state in known else "unknown"
    return name.rpartition("_")[2].lower()


def _reason(message: Any) -> ReasonView | None:
    reason = _optional(message, "reason")
    return None if reason is None else ReasonView(reason.code, reason.message, reason.log_tail)


def _value(parameter: pb.Parameter) -> Any:
    kind = parameter.WhichOneof("value") or "json_value"
    return json.loads(parameter.json_value) if kind == "json_value" else getattr(parameter, kind)


def _gpu(message: pb.GpuUse) -> GpuUseView:
    figures = ("peak_memory_bytes", "card_memory_bytes", "utilization")
    peak, card, utilization = (_optional(message, name) for name in figures)
    return GpuUseView(peak, card, utilization, message.share, message.partial)


def _attempt(message: pb.Attempt) -> AttemptView:
    return AttemptView(
        number=message.number,
        job=message.job,
        command=message.command,
        git_commit=message.git_commit,
        upload=message.upload,
        code_digest=message.code_digest,
        params_read=tuple(message.params_read),
        place=message.place,
        gpu=_gpu(message.gpu) if message.HasField("gpu") else None,
        start_time=_time(message, "start_time"),
        end_time=_time(message, "end_time"),
        exit_code=_optional(message, "exit_code"),
        known_seconds=_optional(message, "known_seconds"),
        waited_seconds=message.waited_seconds,
        create_time=_time(message, "create_time"),
        reason=_reason(message),
    )


def trial(message: pb.Trial) -> TrialView:
    return TrialView(
        number=message.number,
        point=message.point,
        repeat=message.repeat,
        state=_state(message),
        params={parameter.name: _value(parameter) for parameter in message.params},
        values=tuple(message.values),
        metrics=dict(sorted(message.metrics.items())),
        last_step=_optional(message, "last_step"),
        best_step=_optional(message, "best_step"),
        steps_run=_optional(message, "steps_run"),
        reason=_reason(message),
        attempts=tuple(map(_attempt, message.attempts)),
        checkpoint_dir=message.checkpoint_dir,
        command=message.command,
        lost_reports=message.lost_reports,
        score_step=_optional(message, "score_step"),
        best_step_value=_optional(message, "best_step_value"),
        max_step=_optional(message, "max_step"),
        hydra_dir=message.hydra_dir,
        excluded=message.excluded,
        first_attempt=message.first_attempt or 1,
    )


def study(message: pb.Study) -> StudyView:
    objectives: Any = message.objectives
    return StudyView(
        name=message.reference or message.name,
        is_qualified=message.reference not in ("", message.name),
        may_share_name=message.served and bool(message.reference),
        namespace=message.namespace,
        owner=message.owner,
        state=_state(message),
        reason=_reason(message),
        long_form=message.spec_json,
        objectives=tuple(Objective(one.metric, one.goal, one.use) for one in objectives),
        planned_trials=message.planned_trials,
        parallel=message.parallel,
        trial_counts=dict(sorted(message.trial_counts.items())),
        best=trial(message.best_trial) if message.HasField("best_trial") else None,
        best_values=tuple(message.best_values or message.best_trial.values),
        gpus_per_trial=message.gpus_per_trial,
        max_step=message.max_step or None,
        address=message.address,
        served=message.served,
        create_time=_time(message, "create_time"),
        end_time=_time(message, "end_time"),
        best_warnings=tuple(message.best_warnings),
        run_seconds=_optional(message, "run_seconds"),
        version=message.version or 1,
        source=source_of(message),
        dir=message.dir,
    )


def version(message: pb.StudyVersion) -> VersionView:
    time, changes = _time(message, "create_time"), tuple(message.changes)
    return VersionView(message.number, message.spec_json, time, message.first_trial, changes)


def event(message: pb.Event) -> EventView:
    return EventView(_time(message, "time") or 0, message.level, message.message)


def token(message: pb.Token) -> TokenView:
    rights = (message.user, tuple(message.namespaces), message.read_only)
    times = (_time(message, "create_time"), _time(message, "expire_time"))
    return TokenView(message.id, *rights, message.state, *times)


def pruning_risk(message: pb.PruningRisk) -> PruningRiskView:
    return PruningRiskView(
        step=message.step,
        finished=message.finished,
        agreement=_optional(message, "agreement"),
        winner_rank=_optional(message, "winner_rank"),
        ranked=message.ranked,
        message=message.message,
        warning=message.warning or None,
    )


def curve(message: pb.Curve) -> CurveView:
    return CurveView(
        message.steps[:], message.values[:], message.lows[:], message.highs[:], message.thinned
    )
