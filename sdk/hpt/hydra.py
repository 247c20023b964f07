"""The Hydra callback that hpt's launcher and sweeper add to each trial. Apps never name it.

A trial starts as a plain run of the app. This turns it into a multirun's job, and reports what its
function returns. Outside a study, as in the command that reproduces a trial, it stays a plain run
and gets a new folder, so that it never overwrites that trial's.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
from typing import Any, Mapping, Sequence

from hydra._internal import hydra as hydra_internals
from hydra.core.utils import JobReturn, JobStatus, run_job
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict, read_write

import hpt
from hpt import _calls, _records
from hpt._arguments import as_name, as_value

SWEEP_VARIABLE = "HPT_HYDRA"
"""JSON, in which any key may be absent.

    now       the sweep's ${now:...} by pattern
    cached    [resolver, arguments, value] for what other resolvers cached in the sweep
    first     Hydra's number for the first trial
    trial     this trial's number, as text
    collects  the objectives come from a collector
    has_mode  the app's config asks for the multirun, not the command line
    sweeper   the sweeper is hpt's
"""
RETURN_VALUE = "return_value"
OVERRIDES = ("hydra.mode=RUN", "++hydra.callbacks.hpt._target_=hpt.hydra.Job")
"""What ends a trial's command. Without the mode, each job could run the whole sweep again."""


class Job(Callback):
    def __init__(self) -> None:
        self._sweep = json.loads(os.environ.get(SWEEP_VARIABLE) or "{}")
        if _calls._reporter is not None:
            # No callback can keep the others from being told of a plain run, or choose the keys
            # that name the folder. Hydra makes all callbacks before it does either.
            hydra: Any = hydra_internals
            hydra.Callbacks.on_run_start = hydra.Callbacks.on_run_end = lambda *_, **__: None
            hydra.run_job = self._run_as_job

    def _run_as_job(self, *, config: DictConfig, **arguments: Any) -> JobReturn:
        """Do what Hydra's own launcher does for a job."""
        assert _calls._reporter is not None
        trial = _calls._reporter.environment
        # Otherwise a crash ends with Hydra's advice to set this, and not with the exception.
        os.environ.setdefault("HYDRA_FULL_ERROR", "1")
        # So that all jobs agree on a folder that is named after the time.
        cache = OmegaConf.get_cache(config)
        cache["now"].update({(key,): text for key, text in self._sweep.get("now", {}).items()})
        for resolver, key, value in self._sweep.get("cached", ()):
            cache[resolver][tuple(key)] = value
        hydra = config.hydra
        with read_write(hydra), open_dict(hydra):
            self._number(config, trial.number)
            # Local trials inside one Slurm job all have that job's id.
            if os.environ.get("SLURM_JOB_NAME") == trial.job:
                hydra.job.id = os.environ.get("SLURM_JOB_ID", hydra.job.id)
            hydra.mode = RunMode.MULTIRUN
            for name in ("hpt", "hpt_launcher", "hpt_sweeper"):
                hydra.callbacks.pop(name, None)
            typed = [line for line in _hydra_overrides(config) if line not in OVERRIDES]
            mode = [] if self._sweep.get("has_mode") else ["hydra.mode=MULTIRUN"]
            hydra.overrides.hydra = [*typed, *mode]
        arguments.update(job_dir_key="hydra.sweep.dir", job_subdir_key="hydra.sweep.subdir")
        return run_job(config=config, **arguments)

    def _number(self, config: DictConfig, trial: int) -> None:
        config.hydra.job.num = config.hydra.job.id = self._sweep.get("first", 0) + trial

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Only a run outside a study gets here."""
        hydra, lines = config.hydra, _hydra_overrides(config)
        added = lines[lines.index(OVERRIDES[-1]) :] if OVERRIDES[-1] in lines else lines
        with read_write(hydra):
            self._number(config, int(self._sweep.get("trial", 0)))  # It may be the app's seed.
            if any(line.lstrip("+").startswith("hydra.run.dir=") for line in added):
                folder = str(hydra.run.dir)
            else:
                folder = tempfile.mkdtemp(prefix="hpt-hydra-")
                print(f"hpt: Hydra's folder for this run is {folder}", file=sys.stderr)
            hydra.run.dir = hydra.sweep.dir = folder
            hydra.sweep.subdir = "."

    def on_job_start(self, config: DictConfig, **kwargs: Any) -> None:
        reporter, folder = _calls._reporter, config.hydra.runtime.output_dir
        if reporter is not None and reporter._ranks.first and folder.isprintable():
            reporter._note(_records.HYDRA_DIR, *_records.in_pieces(folder))

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        reporter = _calls._reporter
        if reporter is None or job_return.status is not JobStatus.COMPLETED:
            return
        # Where metrics come by another way, an objective that is missing is misspelt.
        only_source = not (reporter._has_reported or self._sweep.get("collects"))
        objectives = reporter.environment.objectives if only_source else None
        hpt.report_metrics(returned_metrics(job_return.return_value, objectives))


def _hydra_overrides(config: DictConfig) -> list[str]:
    lines: Any = OmegaConf.to_container(config.hydra.overrides.hydra, resolve=False)
    return list(lines)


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
