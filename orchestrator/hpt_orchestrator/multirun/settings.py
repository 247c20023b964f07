"""The launcher's and the sweeper's settings as a study's keys. An error names the setting."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hpt.hydra import RETURN_VALUE
from hpt_orchestrator.formats.native.parameters import read_space
from hpt_orchestrator.formats.native.plan import WHOLE_GRID_SIZE
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import dig
from hpt_orchestrator.spec.document import Document

_SLURM_KEYS = ("partition", "qos", "account", "constraint", "gres")
_SBATCH_OPTIONS = (
    "comment",
    "exclude",
    "cpus_per_gpu",
    "gpus_per_task",
    "mem_per_gpu",
    "mem_per_cpu",
)
_FROM_THE_SWEEP = ("command", "parameters", "repeats", "name")
# The defaults of submitit's launcher and of the Optuna sweeper.
_MINUTES, _JOBS_AT_ONCE, TRIALS = 60, 256, 20


@dataclass(frozen=True)
class Settings:
    launcher: Mapping[str, Any]
    sweeper: Mapping[str, Any] = field(default_factory=dict)
    """Empty unless the sweeper is ours."""
    starts_anew: bool = False
    """A study that has ended is not resumed, even if `study_name` names it."""
    with_ends: bool = False
    """A range includes its end."""

    def __getitem__(self, key: str) -> Any:
        value = self.sweeper.get(key)
        return self.launcher.get(key) if value is None else value

    def flag(self, key: str) -> str:
        ours = self.sweeper.get(key) is not None or (self.sweeper and key not in self.launcher)
        return f"hydra.{'sweeper' if ours else 'launcher'}.{key}"

    @property
    def backend(self) -> str:
        stated = self["backend"] or self._study().get("backend")
        # Whoever set any of these has a cluster, and does not mean to train on its login node.
        for_slurm = (*_SLURM_KEYS, *_SBATCH_OPTIONS, "additional_parameters", "setup", "srun_args")
        return str(
            stated or ("slurm" if any(map(self.__getitem__, for_slurm)) else "local")
        ).lower()

    def put(self, document: Document) -> None:
        """`document` holds the sweep's parameters by now."""
        document.set(["backend"], self.backend, self.flag("backend"))
        self._put_objective(document)
        self._put_resources(document)
        if self.backend == "slurm":
            self._put_slurm(document)
        elif self["timeout_min"] is not None:
            self._put(document, "trial_timeout", "timeout_min", f"{self['timeout_min']}m")
        for key in ("collect", "sampler", "pruner", "seed"):
            self._put(document, key, key)
        self._put_amounts(document)
        for owner, block in (("launcher", self.launcher), ("sweeper", self.sweeper)):
            for key, value in (block.get("study") or {}).items():
                if key in _FROM_THE_SWEEP:
                    raise InputError(
                        f"hydra.{owner}.study.{key}: comes from the sweep itself. Remove it here."
                    )
                _merge(document, [key], value, f"hydra.{owner}.study")

    def _study(self) -> dict[str, Any]:
        return {**(self.launcher.get("study") or {}), **(self.sweeper.get("study") or {})}

    def _put(self, document: Document, path: str, key: str, value: Any = None) -> None:
        value = self[key] if value is None else value
        if value is not None:
            document.set(path.split("."), value, self.flag(key))

    def _put_objective(self, document: Document) -> None:
        metrics, goals = _listed(self["metric"]), _listed(self["direction"])
        if not (metrics or goals or self.sweeper):
            return
        if not metrics:
            if self["pruner"] not in (None, False, "none") and "objective" not in self._study():
                raise InputError(
                    "hydra.sweeper.pruner: a return value comes too late to prune. Call "
                    "hpt.report_metric while training, and name it in hydra.sweeper.metric."
                )
            metrics = (
                [f"{RETURN_VALUE}.{at}" for at in range(len(goals))]
                if goals[1:]
                else [RETURN_VALUE]
            )
        goals = goals or ["minimize"] * len(metrics)
        if len(goals) != len(metrics):
            raise InputError(f"{self.flag('direction')}: give one for each metric, in a list.")
        objectives = [{"metric": m, "goal": goal} for m, goal in zip(metrics, goals, strict=True)]
        document.set(["objective"], objectives, self.flag("metric"))
        for index in range(len(goals)):
            document.places["objective", index, "goal"] = self.flag("direction")

    def _put_resources(self, document: Document) -> None:
        self._put(document, "resources.gpus", "gpus_per_node")
        if self["nodes"] != 1:
            self._put(document, "resources.nodes", "nodes")
        if self["mem_gb"]:
            self._put(document, "resources.memory", "mem_gb", f"{self['mem_gb']}Gi")
        self._put(document, "resources.cpus", "cpus_per_task")
        if self["tasks_per_node"] not in (None, 1) and self.backend != "slurm":
            raise InputError(
                f"hydra.launcher.tasks_per_node: only Slurm starts several tasks, and the back end "
                f"is {self.backend}. Set it to 1, or set hydra.launcher.partition."
            )

    def _put_slurm(self, document: Document) -> None:
        minutes = _MINUTES if self["timeout_min"] is None else self["timeout_min"]
        self._put(document, "slurm.time", "timeout_min", f"{minutes}m")
        for key in (*_SLURM_KEYS, "setup", "srun_args"):
            self._put(document, f"slurm.{key}", key)
        if self["mem_gb"] == 0:  # To Slurm that is all of a node's memory.
            self._put(document, "slurm.options.mem", "mem_gb")
        if self["max_num_timeout"]:
            self._put(document, "slurm.resume_on_timeout", "max_num_timeout")
        for key in _SBATCH_OPTIONS:
            self._put(document, f"slurm.options.{key.replace('_', '-')}", key)
        if self["tasks_per_node"] not in (None, 1):
            self._put(document, "slurm.options.ntasks-per-node", "tasks_per_node")
        for key, value in (self["additional_parameters"] or {}).items():
            option = str(key).replace("_", "-")
            if option == "time" and str(value).isdecimal():
                value = f"{value}m"
            path = [option] if option in (*_SLURM_KEYS, "time") else ["options", option]
            document.set(["slurm", *path], value, f"hydra.launcher.additional_parameters.{key}")

    def _put_amounts(self, document: Document) -> None:
        most = self["array_parallelism"]
        if most is None and self.backend == "slurm":
            most = _JOBS_AT_ONCE
        if not self.sweeper:
            self._put(document, "parallel", "array_parallelism", most)
            self._put(document, "sampler", "sampler", "grid")  # All of the jobs, however many.
            return
        self._put(document, "parallel", "n_jobs", min(self["n_jobs"], most or math.inf))
        size = read_space(document, document.data.get("parameters", {}), [], None).size
        whole = (size or math.inf) <= WHOLE_GRID_SIZE or is_grid(self["sampler"])
        default = None if whole else TRIALS
        self._put(document, "trials", "n_trials", default if self["n_trials"] is None else None)
        if (rate := self["max_failure_rate"]) is not None:
            if not 0 <= rate <= 1:
                raise InputError(
                    f"hydra.sweeper.max_failure_rate: must be from 0 to 1, but it is {rate}."
                )
            repeats = math.prod(map(len, document.data.get("repeats", {}).values()))
            trials = min(document.data.get("trials") or math.inf, size or math.inf) * repeats
            if math.isfinite(trials):  # The reader refuses a study with no end, and says why.
                allowed = math.floor(round(rate * trials, 6))
                self._put(document, "max_failed_trials", "max_failure_rate", allowed + 1)


def is_grid(sampler: Any) -> bool:
    return sampler in ("grid", {"name": "grid"})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _merge(document: Document, path: list[str], value: Any, flag: str) -> None:
    if isinstance(value, dict) and isinstance(dig(document.data, *path), dict):
        for key, item in value.items():
            _merge(document, [*path, str(key)], item, flag)
    else:
        document.set(path, value, flag)
