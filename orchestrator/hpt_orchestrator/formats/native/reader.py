"""The top level of a native study: its keys, its defaults, and the rules between its parts."""

import functools
import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, create_model, field_validator

from hpt_orchestrator.backends import registry
from hpt_orchestrator.backends.settings import Reading
from hpt_orchestrator.formats import groups, stored
from hpt_orchestrator.formats.native import (
    algorithms,
    checkpoints,
    collect,
    config,
    config_check,
    goals,
    origin,
    parameters,
    plan,
    repeats,
    warm_start,
)
from hpt_orchestrator.formats.native.command import read_command, read_resume_args
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import dig
from hpt_orchestrator.model.study import Command, Study
from hpt_orchestrator.spec import templates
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
from hpt_orchestrator.spec.resources import read_env, read_resources

_HOW_TO_SUPPLY = {
    "command": "Give it after --, as in `-- python train.py`.",
    "trials": "Pass --trials 40, or another number.",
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

    name: Any = Field(
        None,
        description="Running a name again resumes that study. By default, the file's or its "
        "folder's.",
    )
    command: Any = Field(
        None,
        description="What a trial runs: a string in sh, a list as it is. {{lr}} is a parameter's "
        "value, and {{args}} is --name=value for each.",
    )
    resume_args: Any = Field(
        None, description="Added to the command when the trial's checkpoint folder is not empty."
    )
    env: dict[str, Any] | None = Field(
        None, description="Variables for each trial. They may hold placeholders."
    )
    workdir: Any = Field(".", description="Where the command runs, from this file's folder.")
    config: Any = Field(
        None,
        description="The script's own YAML or JSON file. {{trial.config}} is the path of a copy "
        "with the trial's values merged in.",
    )
    parameters: dict[str, Any] | None = Field(
        None,
        description="The search space. Each is a range, a list, a constant, an expr, "
        "or a group of further parameters.",
    )
    points: list[Any] | None = Field(
        None,
        description="Sets of values to run first. With no parameters to search, the whole study.",
    )
    warm_start: Any = Field(
        None,
        description="Earlier results that guide the sampler: a study's name, a CSV file, or an "
        "Optuna storage as in sqlite:///optuna.db#name. Several go in a list.",
    )
    require: Any = Field(
        None,
        description="Conditions that every point must meet, such as batch_size >= 32 or lr < 0.01.",
    )
    repeats: dict[str, Any] | None = Field(
        None,
        description="Seeds or folds, as in {seed: [0, 1, 2]}. A point scores the mean of a trial "
        "for each.",
    )
    objective: Any = Field(
        None, description="The metric to minimize or maximize, or a list of them."
    )
    trials: Count | None = Field(None, description="How many points to try, in all runs together.")
    budget: Any = Field(
        None, description="Limits that end the study before its trials are used up."
    )
    parallel: Parallel | None = Field(
        None, description="Trials at a time. By default what the local GPUs fit, else 1."
    )
    seed: Whole | None = Field(None, description="The sampler's seed.")
    sampler: Any = Field(
        None,
        description="What chooses the points. By default a grid for a small space, else auto; "
        "or tpe with a pruner other than auto, or with several objectives and no pruner.",
    )
    pruner: Any = Field(
        None, description="What stops hopeless trials. With none, nothing is pruned."
    )
    resources: Any = Field(None, description="What a trial needs on each of its nodes.")
    checkpoints: Any = Field(
        None, description="Where trials' checkpoint folders are, and how many are kept."
    )
    max_failed_trials: Whole | None = Field(
        None, description="The study fails when this many trials have."
    )
    retries: Whole = Field(0, description="How often a trial that crashes is run again.")
    stop_grace: Duration = Field(
        10.0, description="A stopped trial's time to end before SIGKILL, such as 90s."
    )
    trial_timeout: Timeout | None = Field(
        None, description="The longest that a trial may run, such as 2h."
    )
    stall_timeout: Timeout | None = Field(
        None, description="The longest that a trial may be silent, such as 30m."
    )
    study_timeout: Timeout | None = Field(
        None, description="The longest that the study may run, such as 1d."
    )
    max_log_size: Size = Field(
        1 << 30, description="The most that an attempt keeps of its log, such as 500Mi."
    )
    max_spool_size: Size = Field(
        1 << 30, description="The most that an attempt keeps in its report file, such as 500Mi."
    )
    confirms: Any = Field(None, description="Set by `hpt confirm` in the study that it makes.")
    if TYPE_CHECKING:  # `study_block` adds these, around the back ends' blocks.
        backend: str
        collect: Any
        wandb: bool

    @field_validator("repeats", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        if value is not None and not isinstance(value, dict):
            raise ValueError(
                f"must name what varies, as in {{seed: [0, 1, 2]}}, but it is {shown(value)}."
            )
        return value


def study_block() -> type[StudyBlock]:
    """Return the top level, with a key for each back end."""
    return _with_backends(tuple(registry.BACKENDS))


@functools.cache
def _with_backends(names: tuple[str, ...]) -> type[StudyBlock]:
    blocks = {name: registry.row(name).settings_type.block for name in names}
    found = "Where to find the metrics of a script that does not use the SDK."
    keys: dict[str, Any] = {
        "backend": (
            Annotated[str, one_of(*names)],
            Field(registry.DEFAULT, description="Where trials run."),
        ),
        **{name: (Any, Field(None, description=one.summary)) for name, one in blocks.items()},
        "collect": (Any, Field(None, description=found)),
        "wandb": (bool, Field(False, description="Group and name each trial's own W&B run.")),
    }
    return create_model("StudyBlock", __base__=StudyBlock, **keys)


def read_native(
    document: Document,
    folder: str,
    default_name: str | None = None,
    may_read_files: bool = False,
    to_run: bool = True,
) -> Study:
    """Check a study, bring it into long form, and build it from that.

    Only a study from the user's own disk may name other files. One that is not `to_run` may leave
    things to the command line, and lists them in `needs`.
    """
    groups.flatten(document)
    data, left_open = _without_open_values(document)
    block = document.parse(study_block(), (), data)
    name = _name(document, default_name if block.name is None else block.name)
    space = parameters.read_space(
        document, block.parameters or {}, block.points or [], block.require
    )
    space = repeats.add_repeats(document, space, block.repeats or {})
    objectives = goals.read_objectives(document, block.objective)
    objective = objectives[0] if objectives else None
    pruner = algorithms.read_pruner(document, block.pruner, len(objectives))
    sampler, trials = plan.read_plan(
        document, block.sampler, block.trials, space, objectives, pruner, "trials" in left_open
    )
    sources = warm_start.read_sources(document, block.warm_start)
    config_file = config.read_config(document, block.config, folder if may_read_files else None)
    collect_form = collect.read_collect(document, block.collect, objective, space)
    workdir = document.text(("workdir",), block.workdir)
    env = read_env(document, ("env",), block.env or {})
    resources = read_resources(document, ("resources",), block.resources)
    folders = checkpoints.read_checkpoints(document, block.checkpoints, bool(objectives))
    warnings: list[str] = []
    blocks, stated = {}, {}
    for key, row in registry.BACKENDS.items():
        reading = Reading(document, key, space, folder if may_read_files else None, warnings)
        value = getattr(block, key)
        parsed = document.parse(row.settings_type.block, (key,), {} if value is None else value)
        blocks[key], stated[key] = parsed.long_form(reading), (parsed, reading)
    chosen, overrides = registry.row(block.backend).settings_type, blocks[block.backend]
    settings = chosen.from_form(overrides, has_command=block.command is not None)
    needs = stored.resources(resources, overrides)
    budget = goals.read_budget(document, block.budget, objectives, needs)

    others = tuple(f"{key}." for key in blocks if key != block.backend)
    left_open = {key: advice for key, advice in left_open.items() if not key.startswith(others)}
    left_open |= settings.needs(document)
    launchable = not any(key.startswith(f"{block.backend}.") for key in left_open)
    in_block = block.command is None and (settings.own_command() is not None or not launchable)
    command: Command | None = None
    if not in_block and (block.command is not None or "command" not in left_open):
        command = read_command(document, block.command)
        warnings += templates.check_command(document, ("command",), command, space)
    resume_args = read_resume_args(document, block.resume_args, space, in_block)
    if launchable:
        settings.check_runnable(document, needs)
    for key, (parsed, reading) in stated.items():
        parsed.check_placeholders(reading, blocks[key])
    templates.check_names(document, ("workdir",), [workdir], space)
    templates.check_env(document, ("env",), env, space)
    for key, form in blocks.items():
        templates.check_env(document, (key, "env"), form.get("env", {}), space)

    if left_open and to_run:
        raise InputError("\n".join(left_open.values()))

    plain = block.model_dump(include=set(stored.PLAIN_KEYS))
    long_form = {
        "name": name,
        "command": command,
        **({"resume_args": resume_args} if resume_args else {}),
        "env": env,
        "workdir": workdir,
        **({"config": {"name": config_file.name, "text": config_file.text}} if config_file else {}),
        "parameters": parameters.long_form(space),
        "points": space.points,
        **({"warm_start": sources} if sources else {}),
        **({"require": [rule.text for rule in space.require]} if space.require else {}),
        **({"repeats": repeats.long_form(space)} if block.repeats else {}),
        "objective": [goals.stated(one) for one in objectives],
        "collect": collect_form,
        "trials": None if "trials" in left_open else trials,
        **({"budget": spending} if (spending := goals.stated(budget)) else {}),
        "parallel": block.parallel,
        "seed": block.seed,
        "sampler": {"name": sampler.name, **sampler.options},
        "pruner": pruner and algorithms.pruner_form(pruner),
        "resources": resources,
        "checkpoints": folders,
        **plain,
        **origin.long_form(document, block.confirms),
        **({"wandb": True} if block.wandb else {}),
        **{key: form for key, form in blocks.items() if form},
    }
    study = stored.read_stored(json.dumps(long_form), folder)
    # The long form has no `trials` while that is left open.
    study = replace(study, trials=trials, needs=left_open, notes=tuple(document.notes))
    study = replace(study, warm_start=tuple(sources))  # These still know their passwords.
    checkpoints.check_lasting(document, study)
    return replace(study, warnings=(*warnings, *config_check.check(document, study)))


def _without_open_values(document: Document) -> tuple[Any, dict[str, str]]:
    """Return the data without its ??? values, and for each such key how to supply it."""
    data, needs = document.data, {}
    of_backends = {
        f"{name}.{key}": advice
        for name, row in registry.BACKENDS.items()
        for key, advice in row.settings_type.block.open_keys.items()
    }
    for key, advice in (_HOW_TO_SUPPLY | of_backends).items():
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
