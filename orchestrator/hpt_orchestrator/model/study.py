"""A study as its user described it, with every default filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from hpt_orchestrator.model.collecting import Collector
from hpt_orchestrator.model.manifests import Manifest
from hpt_orchestrator.model.ray import RaySettings
from hpt_orchestrator.model.slurm import SlurmSettings
from hpt_orchestrator.model.space import Space

BACKENDS = ("local", "kubernetes", "slurm", "ray")

Goal = Literal["minimize", "maximize"]
Use = Literal["last", "best", "first", "mean", "median", "min", "max"]
Command = str | tuple[str, ...]
"""A string runs in sh; a tuple is the arguments themselves."""


@dataclass(frozen=True)
class Objective:
    metric: str
    goal: Goal
    use: Use = "last"
    target: float | None = field(default=None, compare=False)
    """It changes no trial's score, so a study may be resumed with another."""

    def is_reached(self, value: float | None) -> bool:
        if self.target is None or value is None:
            return False
        return not self.is_better(self.target, value)

    def is_better(self, value: float, other: float) -> bool:
        return value > other if self.goal == "maximize" else value < other

    def __str__(self) -> str:
        return f"{self.goal} {self.metric}" + ("" if self.use == "last" else f" ({self.use})")


@dataclass(frozen=True)
class Sampler:
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Pruner:
    name: str
    min_step: int | None = None
    max_step: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    pause: bool = False


@dataclass(frozen=True)
class Budget:
    gpu_hours: float | None = None
    patience: int | None = None
    """How many points in a row may bring no progress."""


@dataclass(frozen=True)
class Resources:
    """What a trial needs on each of its nodes."""

    gpus: float | None = None
    cpus: float | None = None
    memory: str | None = None
    """A Kubernetes quantity, such as 8Gi."""
    nodes: int | None = None


@dataclass(frozen=True)
class LocalSettings:
    devices: tuple[str, ...] | None = None


@dataclass(frozen=True)
class KubernetesSettings:
    """docs/kubernetes.md explains each of these."""

    kind: str = "PyTorchJob"
    context: str | None = None
    namespace: str | None = None
    template: tuple[Manifest, ...] = ()
    """The user's job, then its ConfigMaps."""
    template_has_command: bool = False
    """The study has no command of its own, and shows the template's."""
    container: str | None = None
    image: str | None = None
    image_pull_policy: str | None = None
    workdir: str | None = None
    master: bool = True
    min_nodes: int | None = None
    queue: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    service_account: str | None = None
    pull_secrets: tuple[str, ...] = ()
    env_from: tuple[Manifest, ...] = ()
    gpu_resource: str | None = None
    checkpoint_claim: str | None = None
    inject_sdk: bool = False
    keep_jobs: bool = False
    patience: float = 30.0
    queue_timeout: float | None = None


@dataclass(frozen=True)
class Source:
    """The file that a study was read from, and how, so that it can be read again."""

    file: str
    overrides: Mapping[str, Any]
    names_itself: bool
    """The name was stated, and not just taken from the file's."""


@dataclass(frozen=True)
class Study:
    """`env`, `resources` and `parallel` include the overrides of the chosen back end's block."""

    name: str
    dir: str
    """The folder of the study file, where relative paths start."""
    long_form: str
    """The study as native JSON. This is what is stored and submitted."""
    command: Command
    env: Mapping[str, str]
    workdir: str
    space: Space
    objectives: tuple[Objective, ...]
    trials: int
    """Counts points."""
    budget: Budget
    parallel: int | None
    seed: int | None
    sampler: Sampler
    pruner: Pruner | None
    resources: Resources
    checkpoints_dir: str | None
    checkpoints_kept: int | None
    """Of how many points. None keeps all."""
    max_failed_trials: int | None
    retries: int
    stop_grace: float
    trial_timeout: float | None
    stall_timeout: float | None
    study_timeout: float | None
    max_log_size: int
    max_spool_size: int
    backend: str
    local: LocalSettings
    kubernetes: KubernetesSettings
    slurm: SlurmSettings
    ray: RaySettings
    wandb: bool
    collectors: tuple[Collector, ...]
    placeholders: frozenset[str]
    """The names that its command, env and templates use."""
    resume_args: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)
    """Where it differs from the other tool's file that it was read from."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """By key, what must be supplied before it can run. Only `check` and `convert` see any."""
    source: Source | None = field(default=None, compare=False)

    @property
    def objective(self) -> Objective | None:
        """The first one. Its steps are the trial's."""
        return self.objectives[0] if self.objectives else None

    @property
    def planned_points(self) -> int:
        return min(self.trials, self.space.size or self.trials)

    @property
    def planned_trials(self) -> int:
        """The most that it can come to. Under a pruner, only points that succeed are repeated."""
        return self.planned_points * len(self.space.repeats)

    def expected_trials(self, points: int, trials: int) -> int:
        """Return how many trials are certain to exist, given that so many do."""
        each = 1 if self.pruner else len(self.space.repeats)
        return trials + max(self.planned_points - points, 0) * each

    @property
    def gpus_per_trial(self) -> float:
        return (self.resources.gpus or 0) * (self.resources.nodes or 1)

    @property
    def shares_files(self) -> bool:
        """Whether its jobs see the orchestrator's folders."""
        return self.backend in ("local", "slurm")

    @property
    def has_lasting_checkpoints(self) -> bool:
        claimed = self.backend == "kubernetes" and self.kubernetes.checkpoint_claim is not None
        return self.shares_files or claimed or self.checkpoints_dir is not None

    def max_step(self, observed: int | None) -> int | None:
        """Return the step at which training is complete: as stated, or else as first seen."""
        return (self.pruner and self.pruner.max_step) or observed

    @property
    def recipe(self) -> dict[str, Any]:
        """How a point is trained, by the study file's keys."""
        keys = ("command", "resume_args", "env", "workdir", "resources", "backend", self.backend)
        return {key: getattr(self, key) for key in keys}

    @property
    def site(self) -> str:
        """Where its jobs are. They cannot be found from anywhere else."""
        within = {
            "kubernetes": (self.kubernetes.context, self.kubernetes.namespace),
            "ray": (self.ray.address,),
        }
        return "/".join(filter(None, (self.backend, *within.get(self.backend, ()))))
