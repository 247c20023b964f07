"""The Hydra callback that hpt's launcher and sweeper add to each trial. Apps never name it.

A trial is a plain run of the app. This gives it the folder and the number of a multirun's job, and
reports what its function returns. Outside a study it does nothing, so the command that reproduces
a trial never overwrites that trial's folder.
"""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any, Mapping, Sequence

from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write

import hpt
from hpt import _calls
from hpt._arguments import as_name, as_value

SWEEP_VARIABLE = "HPT_HYDRA"
"""JSON: `now` has the sweep's ${now:...} by pattern, and `first` is its first job's number.

`collects` says that the objectives come from a collector.
"""
RETURN_VALUE = "return_value"


class Job(Callback):
    def __init__(self) -> None:
        self._sweep = json.loads(os.environ.get(SWEEP_VARIABLE) or "{}")

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        trial = hpt.trial()
        if trial is None:
            return
        # Otherwise a crash ends with Hydra's advice to set this, and not with the exception.
        os.environ.setdefault("HYDRA_FULL_ERROR", "1")
        # As Hydra's own launchers do, so that all jobs agree on a folder named after the time.
        times = {(pattern,): text for pattern, text in self._sweep.get("now", {}).items()}
        OmegaConf.get_cache(config)["now"].update(times)
        with read_write(config.hydra):
            config.hydra.job.num = self._sweep.get("first", 0) + trial.number
            config.hydra.job.id = os.environ.get("SLURM_JOB_ID") or str(config.hydra.job.num)
            config.hydra.run.dir = "${hydra.sweep.dir}/${hydra.sweep.subdir}"

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        reporter = _calls._reporter
        if reporter is None or job_return.status is not JobStatus.COMPLETED:
            return
        # Where metrics come by another way, an objective that is missing is misspelt.
        only_source = not (reporter._has_reported or self._sweep.get("collects"))
        objectives = reporter.environment.objectives if only_source else None
        hpt.report_metrics(returned_metrics(job_return.return_value, objectives))


def returned_metrics(value: Any, objectives: Sequence[str] | None) -> dict[str, float]:
    """Name the numbers that were returned. With no `objectives`, no name can be the app's own."""
    named: dict[str, Any]
    if isinstance(value, Mapping):
        prefix = f"{RETURN_VALUE}." if objectives is None else ""
        named = {f"{prefix}{key}": item for key, item in value.items()}
    elif isinstance(value, Sequence):
        named = {f"{RETURN_VALUE}.{index}": item for index, item in enumerate(value)}
    else:
        named = {RETURN_VALUE: value}
    if objectives and len(objectives) == len(named) and not isinstance(value, Mapping):
        named = dict(zip(objectives, named.values()))
    numbers = {}
    for name, item in named.items():
        with contextlib.suppress(TypeError, ValueError):  # Functions return models and text too.
            numbers[as_name(name)] = as_value(name, item)
    return numbers
