"""Builds what is sent for one job. This is pure, so a dry run shows exactly what would be sent."""

import base64
import gzip
import math
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt._records import MARK
from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.ray.settings import RaySettings
from hpt_orchestrator.model.placeholders import Values, names_in
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.spec.fields import bytes_in
from hpt_orchestrator.spec.resources import processes_per_node

STUDY = "hpt_study_id"
JOB = "hpt_job"
"""The keys of a Ray job's metadata by which ours are found."""
_CONFIG_VARIABLE = "HPT_PACKED_CONFIG"

# Ray expands $NAME and ${NAME} in env_vars, and has no escape.
_EXPANDED = re.compile(r"\$[\w{]")


def uploaded_folder(study: Study) -> str | None:
    settings = RaySettings.of(study)
    if not settings.uploads_folder:
        return None
    if "working_dir" in settings.runtime_env:
        return posixpath.normpath(posixpath.join(study.dir, settings.runtime_env["working_dir"]))
    stated = Values({}, study_dir=study.dir, declared=()).in_text(study.workdir)
    workdir = posixpath.normpath(posixpath.join(study.dir, stated))
    per_trial = set(names_in([study.workdir])) - {"study.dir"}
    return study.dir if per_trial or _within(workdir, study.dir) else workdir


def _within(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to(folder)


def needs(study: Study) -> dict[str, float]:
    """Return what a trial reserves, by Ray's names."""
    stated = study.resources
    memory = int(bytes_in(stated.memory)) if stated.memory else None
    amounts = {"GPU": stated.gpus, "CPU": stated.cpus, "memory": memory}
    return {
        **{name: n for name, n in amounts.items() if n},
        **RaySettings.of(study).custom_resources,
    }


def ray_variables(study: Study) -> dict[str, str]:
    """Return the settings of Ray's own that a trial needs."""
    return {
        "RAY_JOB_STOP_WAIT_TIME_S": str(math.ceil(study.stop_grace)),
        # Ray drops a worker's line if another's differed from it only in its numbers.
        "RAY_DEDUP_LOGS_ALLOW_REGEX": MARK.decode().strip(),
    }


def shell_line(study: Study, argv: Sequence[str]) -> str:
    command = shlex.join(argv)
    if not any(collector.kind == "hypertune" for collector in study.collectors):
        return f"exec {command}"
    # hypertune opens /dev/stderr afresh. That would empty Ray's log, which is a file, not a pipe.
    piped = f"{{ {command} 3>&- 4>&-; echo $? >&3; }} 2>&1 | (trap '' TERM; exec cat) >&4"
    return f'exec 4>&1; exit "$( {{ {piped}; }} 3>&1 )"'


def request(study: Study, slug: str, job: Job, job_id: str, package: str) -> dict[str, Any]:
    settings = RaySettings.of(study)
    runtime_env = {key: value for key, value in settings.runtime_env.items() if key != "excludes"}
    if settings.uploads_folder:
        runtime_env["working_dir"] = package
    else:
        runtime_env["py_modules"] = [*runtime_env.get("py_modules", ()), package]
    # Only env_vars reach the job's tasks and actors. Values that Ray would expand are set on the
    # command instead.
    chosen = job.attempt.launch.env
    direct = {name: value for name, value in chosen.items() if _EXPANDED.search(value)}
    runtime_env["env_vars"] = {
        **ray_variables(study),
        **runtime_env.get("env_vars", {}),
        **{name: value for name, value in chosen.items() if name not in direct},
        # JSON decodes this escape back to $.
        TRIAL_VARIABLE: job.trial_variable.replace("$", "\\u0024"),
        **({TOKEN_VARIABLE: job.token} if job.token else {}),
    }
    if job.config is not None:
        # Packed, since Ray would expand its ${...}, and Linux allows a variable 128 KiB.
        packed = gzip.compress(job.config.text.encode(), mtime=0)
        runtime_env["env_vars"][_CONFIG_VARIABLE] = base64.b64encode(packed).decode()
    torchrun = _torchrun_variables(study, job)
    unset = {name: text for name, text in torchrun.items() if name not in runtime_env["env_vars"]}
    reserved = needs(study)
    amounts = {
        "entrypoint_num_gpus": reserved.pop("GPU", None),
        "entrypoint_num_cpus": reserved.pop("CPU", None),
        "entrypoint_memory": reserved.pop("memory", None),
        "entrypoint_resources": reserved,
    }
    about = {"hpt_study": study.name, "hpt_trial": str(job.attempt.trial)}
    return {
        "submission_id": job_id,
        "entrypoint": _entrypoint(study, job, {**unset, **direct}),
        **{key: amount for key, amount in amounts.items() if amount},
        "runtime_env": runtime_env,
        "metadata": {STUDY: slug, JOB: job.name, **about},
    }


def _torchrun_variables(study: Study, job: Job) -> dict[str, str]:
    """Trials share nodes, so each needs a rendezvous of its own."""
    port = str(job.attempt.placement.port)
    processes = str(processes_per_node(study.resources))
    return {"MASTER_PORT": port, "PET_MASTER_PORT": port, "PET_NPROC_PER_NODE": processes}


def _entrypoint(study: Study, job: Job, variables: Mapping[str, str]) -> str:
    launch, root = job.attempt.launch, uploaded_folder(study)
    steps = [f"mkdir -p {shlex.quote(job.values.checkpoint_dir)}"]
    if job.config is not None:
        file = job.values.config
        steps += [
            f"mkdir -p {shlex.quote(posixpath.dirname(file))}",
            f"printenv {_CONFIG_VARIABLE} | base64 -d | gzip -d >{shlex.quote(file)}",
        ]
    if not RaySettings.of(study).upload:
        steps.append(f"cd {shlex.quote(launch.workdir)}")
    elif root and launch.workdir != root and _within(launch.workdir, root):
        inside = shlex.quote(f"./{posixpath.relpath(launch.workdir, root)}")
        steps += [f"mkdir -p {inside}", f"cd {inside}"]
    settings = [f"{name}={value}" for name, value in variables.items()]
    # env would take a program with = in its name for one more variable.
    through_shell = ["/bin/sh", "-c", 'exec "$@"', "hpt"] if "=" in launch.argv[0] else []
    argv = ["env", *settings, *through_shell, *launch.argv]
    return f"{' && '.join(steps)} || exit; {shell_line(study, argv)}"


def removal(slug: str, job_id: str, folders: Sequence[str]) -> dict[str, Any]:
    """Return a job that removes these folders. It reserves nothing, so it starts at once."""
    entrypoint = shlex.join(["rm", "-rf", "--", *folders])
    return {"submission_id": job_id, "entrypoint": entrypoint, "metadata": {STUDY: slug}}
