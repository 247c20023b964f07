"""The classes that Hydra looks for. hpt_orchestrator.multirun does their work."""

from collections.abc import Sequence
from typing import Any

from hydra.core.utils import JobReturn
from hydra.experimental.callback import Callback
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, open_dict, read_write

_BACKENDS_OF_SUBMITIT = {"SlurmLauncher": "slurm", "LocalLauncher": "local"}


class Chosen(Callback):
    """Keeps the choice of hpt, where a config for the plugin that it replaces states `_target_`."""

    def __init__(self, group: str) -> None:
        self._group = group

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        with read_write(config.hydra), open_dict(config.hydra):
            config.hydra.callbacks.pop(f"hpt_{self._group}", None)

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.on_run_start(config)
        block = config.hydra[self._group]
        module, _, kind = block._target_.rpartition(".")
        with read_write(block):
            if module.startswith("hydra_plugins.hydra_optuna_sweeper"):
                block._target_, block.optuna = f"{__name__}.HptSweeper", True
            elif module.startswith("hydra_plugins.hydra_submitit_launcher"):
                block._target_ = f"{__name__}.HptLauncher"
                block.backend = block.backend or _BACKENDS_OF_SUBMITIT.get(kind)


class _InApp:
    def __init__(self, **_settings: Any) -> None:
        """The settings are read later, from the whole config."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._config, self._loader = config, hydra_context.config_loader


class HptLauncher(_InApp, Launcher):
    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        from hpt_orchestrator.multirun import sweep

        return sweep.launch(self._config, self._loader, job_overrides, initial_job_idx)


class HptSweeper(_InApp, Sweeper):
    def sweep(self, arguments: list[str]) -> None:
        from hpt_orchestrator.multirun import sweep

        sweep.sweep(self._config, self._loader, arguments)
