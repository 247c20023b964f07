"""What is sent to Slurm for a job. It is pure, so that a dry run shows exactly that."""

import math
import os
import re
import shlex
import sys
from dataclasses import dataclass, replace

from hpt import _environment
from hpt._environment import TRIAL_VARIABLE, TrialEnvironment
from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.local import environment
from hpt_orchestrator.backends.slurm import node
from hpt_orchestrator.backends.slurm.settings import SlurmSettings
from hpt_orchestrator.backends.slurm.traces import SLURM_LOG
from hpt_orchestrator.model.addresses import is_loopback
from hpt_orchestrator.model.placeholders import launch_for
from hpt_orchestrator.model.study import Resources, Study
from hpt_orchestrator.spec.fields import bytes_in
from hpt_orchestrator.spec.resources import processes_per_node

Options = dict[str, str | bool]

_SDK_PARENT = os.path.dirname(os.path.dirname(os.path.abspath(_environment.__file__)))
# Not `set -e`, which also stops at what fails harmlessly inside `module` or a sourced file.
_STOP_AT_FAILURE = """\
hpt_depth=${#BASH_SOURCE[@]}
trap 'hpt_status=$?; if [ ${#BASH_SOURCE[@]} = $hpt_depth ]; then
  echo "hpt: slurm.setup failed at: $BASH_COMMAND" >&2; exit $hpt_status; fi' ERR"""
# A task ends with its first process, so the shell must wait for a script that is saving its state.
_OUTLAST_SIGNALS = 'trap "exit 143" TERM; trap : USR1 USR2; '
_ON_EACH_NODE = ("/bin/sh", "-c", 'export PET_NODE_RANK="$SLURM_NODEID"; exec "$@"', "hpt")


@dataclass(frozen=True)
class Request:
    options: tuple[str, ...]
    script: str
    argv: tuple[str, ...]
    """What the keeper runs."""
    variables: dict[str, str]
    has_steps: bool
    """Its tasks are started by srun, so the keeper does not see all that happens to them."""


def needs_shards(study: Study) -> bool:
    return 0 < (study.resources.gpus or 0) < 1 and not _names_gpus(study)


def job_options(study: Study, shards_per_gpu: int) -> Options:
    """Return what the study asks of Slurm. What its block states wins over `resources`."""
    settings, needs = SlurmSettings.of(study), study.resources
    gres = [settings.gres] if settings.gres else []
    if needs.gpus and needs_shards(study):
        gres.append(f"shard:{math.ceil(round(needs.gpus * shards_per_gpu, 6))}")
    elif needs.gpus and not _names_gpus(study):
        gres.append(f"gpu:{int(needs.gpus)}")
    options = {
        "partition": settings.partition,
        "time": settings.time,
        "account": settings.account,
        "qos": settings.qos,
        "constraint": settings.constraint,
        "gres": ",".join(gres),
        "nodes": str(needs.nodes or 1),
        "export": "ALL",
    }
    if needs.cpus and "cpus-per-gpu" not in settings.options:
        options["cpus-per-task"] = str(math.ceil(needs.cpus))
    if needs.memory and not {"mem-per-cpu", "mem-per-gpu"} & set(settings.options):
        # To Slurm, 0 is all of the node's memory.
        options["mem"] = f"{max(math.ceil(bytes_in(needs.memory) / 2**20), 1)}M"
    if _uses_srun(study) and not any(name.startswith("ntasks") for name in settings.options):
        options["ntasks-per-node"] = "1"
    return {**{name: value for name, value in options.items() if value}, **settings.options}


def arguments(options: Options) -> tuple[str, ...]:
    return tuple(f"--{k}" if value is True else f"--{k}={value}" for k, value in options.items())


def render(study: Study, job: Job, shards_per_gpu: int) -> Request:
    options: Options = {
        name: job.values.in_text(value) if isinstance(value, str) else value
        for name, value in job_options(study, shards_per_gpu).items()
    }
    output = str(job.folder / SLURM_LOG)
    options |= {
        "job-name": job.name,
        "chdir": str(job.folder),
        "output": output.replace("%", "%%"),
        "open-mode": "append",
    }
    keeper = [sys.executable, "-S", "-I", node.__file__, str(job.folder), _SDK_PARENT]
    return Request(
        arguments(options),
        f"#!/bin/bash\nexec {shlex.join(keeper)}\n",
        _argv(study, job, options),
        _variables(study, job),
        _uses_srun(study) or bool(re.search(r"\bsrun\b", job.attempt.launch.display)),
    )


def _names_gpus(study: Study) -> bool:
    settings = SlurmSettings.of(study)
    in_gres = re.search(r"(^|,)(gres[:/])?(gpu|shard|mps)\b", settings.gres or "")
    return bool(in_gres) or any(name.startswith("gpus") for name in settings.options)


def _uses_srun(study: Study) -> bool:
    settings = SlurmSettings.of(study)
    counts = [v for name, v in settings.options.items() if name.startswith(("ntasks", "nodes"))]
    several = any(count != "1" for count in (*counts, str(study.resources.nodes or 1)))
    return several or bool(settings.srun_args)


def _argv(study: Study, job: Job, options: Options) -> tuple[str, ...]:
    if isinstance(study.command, str):
        study = replace(study, command=_OUTLAST_SIGNALS + study.command.strip())
    settings = SlurmSettings.of(study)
    # A requeue runs the same job again, so the job itself must look for a checkpoint.
    argv = launch_for(study, job.values, has_checkpoint=None).argv
    if _uses_srun(study):
        # Some versions of srun do not take this from the job.
        cpus = arguments({name: options[name] for name in options.keys() & {"cpus-per-task"}})
        extra = map(job.values.in_text, settings.srun_args)
        argv = ("srun", "--kill-on-bad-exit=1", *cpus, *extra, *_ON_EACH_NODE, *argv)
    if settings.setup:
        setup = job.values.in_script("\n".join(settings.setup))
        argv = ("/bin/bash", "-c", f"{_STOP_AT_FAILURE}\n{setup}\n\nexec {shlex.join(argv)}", "hpt")
    return argv


def _variables(study: Study, job: Job) -> dict[str, str]:
    needs, launch = study.resources, job.attempt.launch
    processes = processes_per_node(needs)
    each = Resources(cpus=needs.cpus and max(needs.cpus // processes, 1))
    variables = environment.for_job(each, 1, job.attempt.placement, launch.env)
    if "PET_NNODES" not in launch.env:
        del variables["PET_NNODES"]  # The keeper sets it, to what Slurm gave.
    if needs.gpus:
        variables.setdefault("PET_NPROC_PER_NODE", str(processes))
    trial = TrialEnvironment.decode(job.trial_variable)
    if trial.address and is_loopback(trial.address):
        trial = trial._replace(address=None)  # On a node, that address would be the node's own.
    return {**variables, "SLURM_EXPORT_ENV": "ALL", TRIAL_VARIABLE: trial.encode()}
