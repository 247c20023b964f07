"""The schedulers, by the names that a study file's `pruner` uses."""

from collections.abc import Mapping
from typing import Any

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.search.scheduler import Scheduler
from hpt_orchestrator.search.schedulers import asha, auto, hyperband, median, threshold

SCHEDULERS: dict[str, type[Scheduler]] = {
    "asha": asha.Asha,
    "median": median.Median,
    "hyperband": hyperband.Hyperband,
    "threshold": threshold.Threshold,
    "auto": auto.Auto,
}


def build_scheduler(study: Study, seed: int, state: Mapping[str, Any]) -> Scheduler:
    if study.pruner is None:
        return Scheduler(study, seed, state)
    if study.pruner.name not in SCHEDULERS:
        raise InputError(
            f"pruner: this hpt has no {study.pruner.name}. "
            f"Upgrade it, or use {listing(SCHEDULERS, 'or')}."
        )
    return SCHEDULERS[study.pruner.name](study, seed, state)
