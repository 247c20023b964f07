"""The top level of a native study: its keys, its defaults, and the rules between its parts."""

import json
import os
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import field_validator

from hpt_orchestrator.formats.native import (
    backends,
    checkpoints,
    collect,
    goals,
    job_template,
    kubernetes,
    parameters,
    plan,
    ray,
    repeats,
    slurm,
    templates,
)
from hpt_orchestrator.formats.native.command import read_command, read_resume_args
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.manifests import API_VERSIONS, dig, strings_in
from hpt_orchestrator.model.study import BACKENDS, Command, Resources, Study
from hpt_orchestrator.spec.document import OPEN, Document, shown
from hpt_orchestrator.spec.fields import (
    Block,
    Count,
    Duration,
    Parallel,
    Size,
    Timeout,
    Whole,
    one_of,
)

_PLAIN_KEYS = {
    "max_failed_trials",
    "retries",
    "stop_grace",
    "trial_timeout",
    "stall_timeout",
    "study_timeout",
    "max_log_size",
    "max_spool_size",
    "backend",
}
_HOW_TO_SUPPLY = {
    "command": "Give it after --, as in `-- python train.py`.",
    "trials": "Pass --trials 40, or another number.",
    "kubernetes.template": "Pass --set kubernetes.template=job.yaml, with {{name}} for each value.",
}


class StudyBlock(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {
        "num_samples": "trials",
        "max_trials": "trials",
        "n_jobs": "parallel",
        "concurrency": "parallel",
        "method": "sampler",
        "algorithm": "sampler",
        "scheduler": "pruner",
        "early_stopping": "pruner",
        "search_space": "parameters",
        "metric": "objective: {metric: ..., goal: ...}",
        "objectives": "objective, which takes a list",
        "seeds": "repeats: {seed: [0, 1, 2]}",
        "patience": "budget: {patience: ...}",
        "gpu_hours": "budget: {gpu_hours: ...}",
        "max_gpu_hours": "budget: {gpu_hours: ...}",
        "program": "command",
        "gpus": "resources: {gpus: ...}",
    }

    name: Any = None
    command: Any = None
    resume_args: Any = None
    env: dict[str, Any] | None = None
    workdir: Any = "."
    parameters: dict[str, Any] | None = None
    points: list[Any] | None = None
    require: Any = None
    repeats: dict[str, Any] | None = None
    objective: Any = None
    trials: Count | None = None
    budget: Any = None
    parallel: Parallel | None = None
    seed: Whole | None = None
    sampler: Any = None
    pruner: Any = None
    resources: Any = None
    checkpoints: Any = None
    max_failed_trials: Whole | None = None
    retries: Whole = 0
    stop_grace: Duration = 10.0
    trial_timeout: Timeout | None = None
    stall_timeout: Timeout | None = None
    study_timeout: Timeout | None = None
    max_log_size: Size = 1 << 30
    max_spool_size: Size = 1 << 30
    backend: Annotated[str, one_of(*BACKENDS)] = "local"
    local: Any = None
    kubernetes: Any = None
    slurm: Any = None
    ray: Any = None
    collect: Any = None
    wandb: bool = False

    @field_validator("repeats", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        if value is not None and not isinstance(value, dict):
            raise ValueError(
                f"must name what varies, as in {{seed: [0, 1, 2]}}, but it is {shown(value)}."
            )
        return value


def read_native(
    document: Document,
    folder: str,
    default_name: str | None = None,
    may_read_files: bool = False,
    to_run: bool = True,
) -> Study:
    """Only a study from the user's own disk may name other files.

    One that is not `to_run` may leave things to the command line, and lists them in `needs`.
    """
    data, left_open = _without_open_values(document)
    block = document.parse(StudyBlock, (), data)
    name = _name(document, default_name if block.name is None else block.name)
    space = parameters.read_space(
        document, block.parameters or {}, block.points or [], block.require
    )
    space = repeats.add_repeats(document, space, block.repeats or {})
    objectives = goals.read_objectives(document, block.objective)
    objective = objectives[0] if objectives else None
    pruner = goals.read_pruner(document, block.pruner, objectives)
    sampler, trials = plan.read_plan(
        document, block.sampler, block.trials, space, objectives, "trials" in left_open
    )
    collectors, collect_form = collect.read_collect(document, block.collect, objective, space)
    workdir = document.text(("workdir",), block.workdir)
    env = backends.read_env(document, ("env",), block.env or {})
    resources = backends.read_resources(document, ("resources",), block.resources)
    folders = checkpoints.read_checkpoints(document, block.checkpoints, bool(objectives))
    local, local_form = backends.read_local(document, block.local)
    cluster, cluster_form, warnings = kubernetes.read_kubernetes(
        document, block.kubernetes, space, folder if may_read_files else None
    )
    batch, slurm_form = slurm.read_slurm(document, block.slurm, space)
    head, ray_form = ray.read_ray(document, block.ray, folder if may_read_files else None)
    blocks = {"local": local_form, "kubernetes": cluster_form, "slurm": slurm_form, "ray": ray_form}
    overrides = blocks[block.backend]
    needs = Resources(**{**resources, **overrides.get("resources", {})})
    budget = goals.read_budget(document, block.budget, objectives, needs)

    on_cluster = block.backend == "kubernetes"
    if not on_cluster:
        left_open.pop("kubernetes.template", None)
    elif cluster.kind not in API_VERSIONS:
        left_open["kubernetes.kind"] = document.describe(
            (*job_template.KEY, "kind"),
            f"hpt launches a Job, a PyTorchJob or a RayJob, and cannot launch this "
            f"{cluster.kind}. Rewrite it as one of those, or pass --backend local and a command "
            "after --.",
        )
    launchable = not any(key.startswith("kubernetes.") for key in left_open)
    command: Command = ()
    if on_cluster and (cluster.template or not launchable) and block.command is None:
        cluster = replace(cluster, template_has_command=True)
        command = job_template.command_of(cluster) if launchable else ()
    elif block.command is not None or "command" not in left_open:
        command = read_command(document, block.command)
        warnings += templates.check_command(document, ("command",), command, space)
    resume_args = read_resume_args(document, block.resume_args, space, cluster.template_has_command)
    if on_cluster and launchable:
        kubernetes.check_runnable(document, cluster, needs)
    elif block.backend == "slurm":
        slurm.check_runnable(document, batch, needs)
    elif block.backend == "ray":
        ray.check_runnable(document, needs)
    settings = {key: value for key, value in cluster_form.items() if key != "template"}
    templates.check_names(document, kubernetes.KEY, strings_in(settings), space)
    templates.check_names(document, ("workdir",), [workdir], space)
    templates.check_env(document, ("env",), env, space)
    for key, form in blocks.items():
        templates.check_env(document, (key, "env"), form.get("env", {}), space)

    if left_open and to_run:
        raise InputError("\n".join(left_open.values()))

    plain = block.model_dump(include=_PLAIN_KEYS)
    long_form = {
        "name": name,
        "command": None if cluster.template_has_command else command or None,
        **({"resume_args": resume_args} if resume_args else {}),
        "env": env,
        "workdir": workdir,
        "parameters": parameters.long_form(space),
        "points": space.points,
        **({"require": [rule.text for rule in space.require]} if space.require else {}),
        **({"repeats": repeats.long_form(space)} if block.repeats else {}),
        "objective": [goals.stated(one) for one in objectives],
        "collect": collect_form,
        "trials": None if "trials" in left_open else trials,
        **({"budget": spending} if (spending := goals.stated(budget)) else {}),
        "parallel": block.parallel,
        "seed": block.seed,
        "sampler": {"name": sampler.name, **sampler.options},
        "pruner": pruner and goals.pruner_form(pruner),
        "resources": resources,
        "checkpoints": folders,
        **plain,
        **({"wandb": True} if block.wandb else {}),
        **{key: form for key, form in blocks.items() if form},
    }
    env = {**env, **overrides.get("env", {})}
    texts = strings_in([command, env, overrides, "" if on_cluster else workdir])
    used = set(placeholders.names_in(texts))
    if placeholders.PARAMS in used:
        used.update(space.names)
    for rule in space.derived.values():
        used.update(rule.names)
    study = Study(
        name=name,
        dir=folder,
        long_form=json.dumps(long_form),
        command=command,
        env=env,
        workdir=os.path.expanduser(workdir),
        space=space,
        objectives=objectives,
        trials=trials,
        budget=budget,
        parallel=overrides.get("parallel", block.parallel),
        seed=block.seed,
        sampler=sampler,
        pruner=pruner,
        resources=needs,
        checkpoints_dir=folders["dir"],
        checkpoints_kept=folders.get("keep"),
        **plain,
        local=local,
        kubernetes=cluster,
        slurm=batch,
        ray=head,
        wandb=block.wandb,
        collectors=collectors,
        placeholders=frozenset(used),
        resume_args=resume_args,
        warnings=tuple(warnings),
        needs=left_open,
    )
    checkpoints.check_lasting(document, study)
    return study


def _without_open_values(document: Document) -> tuple[Any, dict[str, str]]:
    """Return the data without each ???, and by key what to do about it."""
    data, needs = document.data, {}
    for key, advice in _HOW_TO_SUPPLY.items():
        path = tuple(key.split("."))
        value = dig(data, *path)
        if key == "command" and isinstance(value, list) and OPEN in value:
            needs[key] = document.describe(path, f"the file names no program. {advice}")
        elif value == OPEN:
            needs[key] = document.describe(path, f"is not in the file. {advice}")
            data = {**data, path[0]: {**data[path[0]], path[1]: None} if path[1:] else None}
    return data, needs


def _name(document: Document, value: Any) -> str:
    if value is None:
        raise document.error(("name",), "is missing. Give the study a name.")
    name = document.text(("name",), value)
    if not 0 < len(name) <= 200 or not name.isprintable() or name != name.strip():
        raise document.error(
            ("name",),
            f"must be 1 to 200 printable characters, with no space at an end, not {shown(name)}.",
        )
    return name
