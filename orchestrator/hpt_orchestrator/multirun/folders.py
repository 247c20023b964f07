"""Finds, before anything runs, jobs that Hydra would give one folder."""

import os
from collections.abc import Mapping
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.multirun.spaces import MOST_COMPOSED, Sweep


def sharing(config: DictConfig, loader: ConfigLoader, sweep: Sweep, first: int) -> str | None:
    """Return a warning if two jobs get one folder. It changes one key at a time."""
    templates: Any = OmegaConf.to_container(config.hydra.sweep)
    if templates["subdir"] == "${hydra.job.num}":
        return None
    columns = sweep.examples()
    base = {name: values[0] for name, values in columns.items()}
    base |= sweep.points[0] if sweep.points else {}
    others = [base | point for point in sweep.points[1:]]
    others += [base | {name: values[-1]} for name, values in columns.items() if values[1:]]
    folder = _folder(config, loader, sweep, base, first) if others else None
    keys = {
        sweep.keys[name]: None
        for other in (others[:MOST_COMPOSED] if folder else ())
        if other != base and _folder(config, loader, sweep, other, first + 1) == folder
        for name in other
        if other[name] != base[name]
    }
    if not keys:
        return None
    return (
        f"Trials that differ only in {listing(keys)} share one Hydra folder, such as {folder}, and "
        "overwrite each other's files there. Put ${hydra.job.num} in hydra.sweep.subdir."
    )


def _folder(
    config: DictConfig, loader: ConfigLoader, sweep: Sweep, values: Mapping[str, Any], number: int
) -> str | None:
    current = HydraConfig.instance()
    before = current.cfg
    try:
        job = loader.load_sweep_config(config, sweep.job(values))
        with read_write(job.hydra):
            job.hydra.job.num = job.hydra.job.id = number
        current.set_config(job)  # For ${hydra:...}.
        return os.path.normpath(os.path.join(str(job.hydra.sweep.dir), str(job.hydra.sweep.subdir)))
    except (HydraException, OmegaConfBaseException):
        return None  # The job itself says what is wrong, or has what is missing here.
    finally:
        current.cfg = before
