"""The classes that Hydra looks for. hpt_orchestrator.multirun does their work."""

from collections.abc import Sequence
from typing import Any

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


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

        return sweep.launch(self._config, job_overrides, initial_job_idx)


class HptSweeper(_InApp, Sweeper):
    def sweep(self, arguments: list[str]) -> None:
        from hpt_orchestrator.multirun import sweep

        sweep.sweep(self._config, self._loader, arguments)
