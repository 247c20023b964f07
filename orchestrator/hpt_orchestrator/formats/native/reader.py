"""The top level of a native study: its keys, its defaults, and the rules between its parts."""

import json
import os
from dataclasses import asdict, replace
from typing import Annotated, Any, ClassVar, get_args

from pydantic import Field

from hpt_orchestrator.formats.document import Document, shown
from hpt_orchestrator.formats.native import (
    algorithms,
    backends,
    collect,
    job_template,
    kubernetes,
    parameters,
    templates,
)
from hpt_orchestrator.formats.native.fields import (
    Block,
    Count,
    Duration,
    Parallel,
    Size,
    Timeout,
    Whole,
    one_of,
)
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.manifests import strings_in
from hpt_orchestrator.model.space import Space
from hpt_orchestrator.model.study import (
    BACKENDS,
    Command,
    Goal,
    Objective,
    Pruner,
    Resources,
    Sampler,
    Study,
    Use,
)

WHOLE_GRID_SIZE = 100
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
_GOALS = {"min": "minimize", "max": "maximize", "minimise": "minimize", "maximise": "maximize"}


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
        "program": "command",
        "gpus": "resources: {gpus: ...}",
    }

    name: Any = None
    command: Any = None
    env: dict[str, Any] | None = None
    workdir: Any = "."
    parameters: dict[str, Any] | None = None
    points: list[Any] | None = None
    objective: Any = None
    trials: Count | None = None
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
    collect: Any = None


class ObjectiveBlock(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {
        "name": "metric",
        "direction": "goal",
        "mode": "goal",
    }

    metric: str = Field(description="Give the name that the script reports.")
    goal: Annotated[Goal, one_of(*get_args(Goal), also=_GOALS)] = Field(
        description="Add goal: minimize or goal: maximize."
    )
    use: Annotated[Use, one_of(*get_args(Use))] = "last"


class CheckpointsBlock(Block):
    dir: str | None = None


def read_native(
    document: Document, folder: str, default_name: str | None = None, may_read_files: bool = False
) -> Study:
    """Only a study from the user's own disk may name other files."""
    block = document.parse(StudyBlock, (), document.data)
    name = _name(document, default_name if block.name is None else block.name)
    space = parameters.read_space(document, block.parameters or {}, block.points or [])
    objective = _objective(document, block.objective)
    pruner = _pruner(document, block.pruner, objective)
    sampler, trials = _plan(document, block, space, objective)
    collectors, collect_form = collect.read_collect(document, block.collect, objective, space)
    workdir = document.text(("workdir",), block.workdir)
    env = backends.read_env(document, ("env",), block.env or {})
    resources = backends.read_resources(document, ("resources",), block.resources)
    checkpoints = document.parse(CheckpointsBlock, ("checkpoints",), block.checkpoints or {})
    if "{{" in (checkpoints.dir or "") or "\0" in (checkpoints.dir or ""):
        raise document.error(
            ("checkpoints", "dir"),
            "takes a plain path. Each trial gets a folder of its own below it.",
        )
    local, local_form = backends.read_local(document, block.local)
    cluster, cluster_form, warnings = kubernetes.read_kubernetes(
        document, block.kubernetes, space, folder if may_read_files else None
    )
    blocks = {"local": local_form, "kubernetes": cluster_form}
    overrides = blocks[block.backend]
    needs = Resources(**{**resources, **overrides.get("resources", {})})

    on_cluster = block.backend == "kubernetes"
    if on_cluster and cluster.template and block.command is None:
        cluster = replace(cluster, template_has_command=True)
        command: Command = job_template.command_of(cluster)
    else:
        command = _command(document, block.command)
        warnings += templates.check_command(document, ("command",), command, space)
    if on_cluster:
        kubernetes.check_runnable(document, cluster, needs)
    settings = {key: value for key, value in cluster_form.items() if key != "template"}
    templates.check_names(document, kubernetes.KEY, strings_in(settings), space)
    templates.check_names(document, ("workdir",), [workdir], space)
    templates.check_env(document, ("env",), env, space)
    for key, form in blocks.items():
        templates.check_env(document, (key, "env"), form.get("env", {}), space)

    plain = block.model_dump(include=_PLAIN_KEYS)
    long_form = {
        "name": name,
        "command": None if cluster.template_has_command else command,
        "env": env,
        "workdir": workdir,
        "parameters": {p.name: parameters.long_form(p) for p in space.parameters},
        "points": space.points,
        "objective": [asdict(objective)] if objective else [],
        "collect": collect_form,
        "trials": trials,
        "parallel": block.parallel,
        "seed": block.seed,
        "sampler": {"name": sampler.name, **sampler.options},
        "pruner": pruner and _pruner_form(pruner),
        "resources": resources,
        "checkpoints": checkpoints.model_dump(),
        **plain,
        **{key: form for key, form in blocks.items() if form},
    }
    env = {**env, **overrides.get("env", {})}
    texts = strings_in([command, env, cluster_form if on_cluster else workdir])
    return Study(
        name=name,
        dir=folder,
        long_form=json.dumps(long_form),
        command=command,
        env=env,
        workdir=os.path.expanduser(workdir),
        space=space,
        objective=objective,
        trials=trials,
        parallel=overrides.get("parallel", block.parallel),
        seed=block.seed,
        sampler=sampler,
        pruner=pruner,
        resources=needs,
        checkpoints_dir=checkpoints.dir,
        **plain,
        local=local,
        kubernetes=cluster,
        collectors=collectors,
        placeholders=frozenset(placeholders.names_in(texts)),
        warnings=tuple(warnings),
    )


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


def _command(document: Document, value: Any) -> Command:
    if not value or (isinstance(value, str) and value.isspace()):
        raise document.error(
            ("command",),
            "is missing. Add one, such as `command: python train.py {{args}}`, "
            "or give it after -- on the command line.",
        )
    if isinstance(value, list):
        return tuple(document.text(("command", at), item) for at, item in enumerate(value))
    return document.text(("command",), value)


def _objective(document: Document, value: Any) -> Objective | None:
    path: tuple[str | int, ...] = ("objective",)
    if isinstance(value, list):
        if len(value) > 1:
            raise document.error(path, f"lists {len(value)} objectives, but a study takes one.")
        value, path = (value[0] if value else None), (*path, 0)
    if value is None:
        return None
    if isinstance(value, str):
        raise document.error(path, f"needs a goal too: {{metric: {value}, goal: minimize}}.")
    block = document.parse(ObjectiveBlock, path, value)
    if not block.metric or not block.metric.isprintable():
        raise document.error((*path, "metric"), "must be the name that the script reports.")
    return Objective(block.metric, block.goal, block.use)


def _pruner(document: Document, value: Any, objective: Objective | None) -> Pruner | None:
    pruner = algorithms.read_pruner(document, value)
    if pruner is not None and objective is None:
        raise document.error(("pruner",), "needs an objective to judge. Add one, or remove it.")
    return pruner


def _pruner_form(pruner: Pruner) -> dict[str, Any]:
    steps = {"min_step": pruner.min_step, "max_step": pruner.max_step}
    return {"name": pruner.name, **steps, **pruner.options}


def _plan(
    document: Document, block: StudyBlock, space: Space, objective: Objective | None
) -> tuple[Sampler, int]:
    """Return the sampler and the number of trials, which are each other's defaults."""
    size, trials = space.size, block.trials
    small = size is not None and (size <= WHOLE_GRID_SIZE or space.is_list)
    if block.sampler is not None:
        sampler = algorithms.read_sampler(document, block.sampler)
    elif (
        objective is None or space.is_list or (small and (trials is None or trials >= (size or 0)))
    ):
        sampler = Sampler("grid")
    else:
        sampler = Sampler("tpe")

    if sampler.name == "grid" and size is None:
        endless = next(p.name for p in space.parameters if p.domain.size is None)
        other_way = "choose another sampler" if objective else "add an objective or sampler: random"
        raise document.error(
            ("parameters", endless),
            f"is continuous, so it makes no grid. Give it a step or choices, or {other_way}.",
        )
    if objective is None and sampler.name not in ("grid", "random", "qmc"):
        raise document.error(
            ("sampler",), f"{sampler.name} learns from an objective. Add one, or use random."
        )
    if (
        trials is None
        and size is not None
        and (small or (block.sampler and sampler.name == "grid"))
    ):
        trials = min(size, 10**9)
    if trials is None:
        extent = "has no end" if size is None else f"has {size:,} points"
        raise document.error(
            ("trials",), f"is missing, and the space {extent}. Add trials: 40, or pass --trials 40."
        )
    return sampler, trials
