"""The settings of the launcher and the sweeper."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.object_type import ObjectType


@dataclass
class StudyConf:
    """What the launcher and the sweeper both take."""

    metric: Any = None
    direction: Any = None
    repeats: Any = None
    collect: Any = None
    study_name: str | None = None
    revise: bool | None = None
    study: dict[str, Any] = field(default_factory=dict)
    """Any other key of a study file."""


@dataclass
class LauncherConf(StudyConf):
    _target_: str = "hydra_plugins.hpt_plugin.plugins.HptLauncher"
    defaults: list[Any] = field(default_factory=lambda: ["/hpt_launcher_chosen", "_self_"])

    backend: str | None = None
    detach: bool = False
    dry_run: bool = False
    listen: str | None = None
    advertise: str | None = None

    # The rest are hydra-submitit-launcher's.
    name: str = "${hydra.job.name}"
    timeout_min: int | None = None
    nodes: int = 1
    tasks_per_node: int = 1
    cpus_per_task: int | None = None
    gpus_per_node: int | float | None = None
    mem_gb: int | float | None = None
    array_parallelism: int | None = None
    partition: str | None = None
    qos: str | None = None
    account: str | None = None
    constraint: str | None = None
    gres: str | None = None
    comment: str | None = None
    exclude: str | None = None
    cpus_per_gpu: int | None = None
    gpus_per_task: int | None = None
    mem_per_gpu: str | None = None
    mem_per_cpu: str | None = None
    max_num_timeout: int = 0
    additional_parameters: dict[str, Any] = field(default_factory=dict)
    setup: list[str] | None = None
    srun_args: list[str] | None = None
    # These have no effect. They are taken so that a config for submitit composes.
    submitit_folder: str | None = None
    stderr_to_stdout: bool = True
    signal_delay_s: int | None = None


@dataclass
class SweeperConf(StudyConf):
    _target_: str = "hydra_plugins.hpt_plugin.plugins.HptSweeper"
    _recursive_: bool = False  # A sampler's `_target_` is read, not built.
    defaults: list[Any] = field(
        default_factory=lambda: ["/hpt_sweeper_chosen", "_self_", {"sampler": None}]
    )

    params: dict[str, str] | None = None
    n_trials: int | None = None
    n_jobs: int = 2
    sampler: Any = None
    pruner: Any = None
    seed: int | None = None
    optuna: bool | None = None
    """Whether these settings were written for hydra-optuna-sweeper. By default the config tells."""

    # The rest are hydra-optuna-sweeper's.
    storage: Any = None
    max_failure_rate: float | None = None
    search_space: dict[str, Any] | None = None
    custom_search_space: str | None = None


_OPTUNAS_SAMPLERS = ("TPE", "Random", "CmaEs", "NSGAII", "MOTPE", "Grid", "GP", "QMC")


def _register(store: ConfigStore) -> None:
    for group, settings in (("launcher", LauncherConf), ("sweeper", SweeperConf)):
        store.store("hpt", settings, group=f"hydra/{group}", provider="hpt")
        callback = {"_target_": "hydra_plugins.hpt_plugin.plugins.Chosen", "group": group}
        package = f"hydra.callbacks.hpt_{group}"
        store.store(f"hpt_{group}_chosen", callback, package=package, provider="hpt")
    # So that `override hydra/sweeper/sampler: tpe` composes. The Optuna sweeper's own entries win.
    group = "hydra/sweeper/sampler"
    taken = store.list(group) if store.get_type(group) is ObjectType.GROUP else []
    for name in _OPTUNAS_SAMPLERS:
        if f"{name.lower()}.yaml" not in taken:
            sampler = {"_target_": f"optuna.samplers.{name}Sampler", "seed": None}
            store.store(name.lower(), sampler, group=group, provider="hpt")


_register(ConfigStore.instance())
