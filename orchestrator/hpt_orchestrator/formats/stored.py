"""Builds a Study from its long form. Every Study is built here.

Nothing is checked, so that a stricter rule in a later release never hides an old study. Nothing
is read but the text, so a client can build a study that runs elsewhere. A key that is added to
the long form needs a default here, since stored studies lack it.
"""

import itertools
import json
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, get_args

from hpt_orchestrator.backends import registry
from hpt_orchestrator.model import expressions, placeholders
from hpt_orchestrator.model.collector import Collector, Kind
from hpt_orchestrator.model.nested_data import strings_in, without
from hpt_orchestrator.model.records import StudyRecord
from hpt_orchestrator.model.space import Choices, Constant, Parameter, Range, Space
from hpt_orchestrator.model.study import (
    Budget,
    ConfigFile,
    Objective,
    Pruner,
    Resources,
    Sampler,
    Study,
)

PLAIN_KEYS = (
    "max_failed_trials",
    "retries",
    "stop_grace",
    "trial_timeout",
    "stall_timeout",
    "study_timeout",
    "max_log_size",
    "max_spool_size",
    "backend",
)
"""The same in a study file, in its long form and in a Study."""
_PASSING_ALL = {placeholders.PARAMS, placeholders.CONFIG}


def read_stored(long_form: str, folder: str) -> Study:
    form = json.loads(long_form)
    row, block = registry.row(form["backend"]), form.get(form["backend"], {})
    stated = form["command"]
    settings = row.settings_type.from_form(block, has_command=stated is not None)
    command = tuple(stated) if isinstance(stated, list) else stated or settings.own_command() or ()
    env = {**form["env"], **block.get("env", {})}
    space = _space(form)
    texts = [command, env, block, form["workdir"] if settings.uses_workdir else ""]
    used = _used_names(texts, space)
    collect = form["collect"] or []
    return Study(
        name=form["name"],
        dir=folder,
        long_form=long_form,
        command=command,
        env=env,
        stated_workdir=form["workdir"],
        space=space,
        objectives=tuple(Objective(**_known(Objective, one)) for one in form["objective"]),
        trials=form["trials"],
        budget=Budget(**_known(Budget, form.get("budget", {}))),
        parallel=block.get("parallel", form["parallel"]),
        seed=form["seed"],
        sampler=Sampler(form["sampler"]["name"], without(form["sampler"], "name")),
        pruner=form["pruner"] and _pruner(form["pruner"]),
        resources=resources(form["resources"], block),
        checkpoints_dir=form["checkpoints"]["dir"],
        checkpoints_kept=form["checkpoints"].get("keep"),
        **{key: form[key] for key in PLAIN_KEYS},
        settings=settings,
        shares_files=row.shares_files,
        wandb=form.get("wandb", False),
        collectors=tuple(map(collector, collect if isinstance(collect, list) else [collect])),
        placeholders=used.union(space.names if used & _PASSING_ALL else ()),
        resume_args=tuple(form.get("resume_args", ())),
        config=form.get("config") and _config(form["config"], used & set(space.names)),
        warm_start=tuple(form.get("warm_start", ())),
    )


def read_record(record: StudyRecord) -> Study:
    """Return a stored study with its lineage. Its priors are stored apart."""
    return replace(read_stored(record.spec, record.dir), lineage=record.lineage)


def resources(stated: Mapping[str, Any], block: Mapping[str, Any]) -> Resources:
    """The chosen back end's block overrides the study's own, key by key."""
    return Resources(**_known(Resources, {**stated, **block.get("resources", {})}))


def collector(form: Mapping[str, Any]) -> Collector:
    kind = [kind for kind in get_args(Kind) if form.get(kind)].pop()
    pattern = form[kind] if kind in ("regex", "pairs") and form[kind] is not True else None
    path = form.get("tensorboard") or form.get("file")
    return Collector(kind, pattern, path, tuple(form.get("metrics", ())))


def repeats(columns: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
    """Several names, such as seed and fold, make a trial for each combination."""
    rows = itertools.product(*columns.values())
    return tuple(dict(zip(columns, row, strict=True)) for row in rows)


def _space(form: Mapping[str, Any]) -> Space:
    forms = form["parameters"]
    derived = {name: one["expr"] for name, one in forms.items() if one["type"] == "derived"}
    listed = {name: "" for name, one in forms.items() if one["type"] == "listed"}
    undrawn = derived.keys() | listed.keys()
    drawn = Space(
        tuple(_parameter(name, one) for name, one in forms.items() if name not in undrawn),
        tuple(form["points"]),
        arg_shapes=listed | {name: one["arg"] for name, one in forms.items() if "arg" in one},
    )
    known = [*drawn.names, *derived]
    return replace(
        drawn,
        derived={name: expressions.parse(text, known) for name, text in derived.items()},
        require=tuple(expressions.parse(text, known) for text in form.get("require", ())),
        repeats=repeats(form.get("repeats", {})),
    )


def _parameter(name: str, form: Mapping[str, Any]) -> Parameter:
    domain: Range | Choices
    match form["type"]:
        case "float" | "int":
            domain = Range(**_known(Range, form))
        case "categorical":
            domain = Choices(tuple(form["choices"]))
        case "constant":
            domain = Constant((form["value"],))
        case other:
            raise ValueError(f"Parameter {name} has a type from a later release: {other}.")
    when = {parent: tuple(values) for parent, values in form.get("when", {}).items()}
    return Parameter(name, domain, when)


def _pruner(form: Mapping[str, Any]) -> Pruner:
    own = _known(Pruner, form)
    return Pruner(**own, options=without(form, *own))


def _used_names(texts: Any, space: Space) -> frozenset[str]:
    used = frozenset(placeholders.names_in(strings_in(texts)))
    return used.union(*(rule.names for rule in space.derived.values()))


def _config(form: Mapping[str, Any], optional: frozenset[str]) -> ConfigFile:
    return ConfigFile(form["name"], form["text"], optional)


def _known(record: type, form: Mapping[str, Any]) -> dict[str, Any]:
    return {one.name: form[one.name] for one in fields(record) if one.name in form}
