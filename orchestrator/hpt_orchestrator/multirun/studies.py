"""Puts an app, its sweep and its settings together as a study, and finds the one to resume."""

import itertools
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from omegaconf import DictConfig, OmegaConf

from hpt.hydra import SWEEP_VARIABLE
from hpt_orchestrator.backends import registry
from hpt_orchestrator.client.views import StudyView
from hpt_orchestrator.formats import default_name
from hpt_orchestrator.formats.native.reader import read_native
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.multirun.commands import job_command
from hpt_orchestrator.multirun.settings import Settings
from hpt_orchestrator.multirun.spaces import Sweep
from hpt_orchestrator.spec.document import Document


def build(
    config: DictConfig,
    settings: Settings,
    sweep: Sweep,
    first: int,
    stored: Mapping[str, StudyView],
) -> Study:
    """`first` is Hydra's number for the first job."""
    document = _older(config, settings, sweep, first, stored)
    document = document or _named(config, settings, sweep, sweep.words(), first, stored)
    name = document.data["name"]
    told = {"first": first, "collects": bool(document.data.get("collect"))}
    told = _told(config, settings, told, stored.get(name))
    stated = json.dumps({key: value for key, value in told.items() if value}, separators=(",", ":"))
    document.set(["env", SWEEP_VARIABLE], stated, "The sweep")
    return read_native(document, os.getcwd(), may_read_files=True)


def resumes_older(
    config: DictConfig, settings: Settings, sweep: Sweep, stored: Mapping[str, StudyView]
) -> bool:
    """Return whether the sweeper, given these, would resume a study that an older hpt began."""
    return _older(config, settings, sweep, 0, stored) is not None


def _older(
    config: DictConfig,
    settings: Settings,
    sweep: Sweep,
    first: int,
    stored: Mapping[str, StudyView],
) -> Document | None:
    """A study that an older hpt began keeps its command, on which its name may depend."""
    document = _named(config, settings, sweep, sweep.older_words(), first, stored)
    study = stored.get(document.data["name"])
    told = study.definition.env.get(SWEEP_VARIABLE) if study else None
    return document if told and "trial" not in json.loads(told) else None


def _named(
    config: DictConfig,
    settings: Settings,
    sweep: Sweep,
    words: Sequence[str],
    first: int,
    stored: Mapping[str, StudyView],
) -> Document:
    document = Document("The sweep", {})
    sweep.put(document)
    settings.put(document)
    typed: Any = OmegaConf.to_container(config.hydra.overrides)
    row = registry.BACKENDS.get(settings.backend)  # The reader refuses an unknown name.
    python = sys.executable if row and row.shares_files else None
    command = job_command(sys.orig_argv[1:], python, typed["task"], typed["hydra"], words)
    document.set(["command"], command, "The sweep")

    if name := settings["study_name"]:
        name = f"{name}-from-{first}" if first else name
        name = free_name(name, stored) if settings.starts_anew and not settings["revise"] else name
    elif settings["revise"]:
        raise InputError(
            f"{settings.flag('revise')}: needs {settings.flag('study_name')}, since another "
            "sweep gets another name. `hpt list` shows the studies."
        )
    else:
        app: Any = OmegaConf.to_container(config)
        del app["hydra"]
        digest = default_name.digest(document.data, os.getcwd(), repr(app), first)
        name = free_name(f"{settings['name'] or config.hydra.job.name}-{digest}", stored)
    document.set(["name"], name, settings.flag("study_name"))
    return document


def _told(
    config: DictConfig, settings: Settings, told: dict[str, Any], resumed: StudyView | None
) -> dict[str, Any]:
    """Return what hpt.hydra.Job needs to know of the sweep."""
    str(config.hydra.sweep.dir)  # Resolving it caches the timestamp in its name.
    cache = OmegaConf.get_cache(config)
    typed: Any = OmegaConf.to_container(config.hydra.overrides.hydra)
    lasting: dict[str, Any] = {
        "cached": [
            [resolver, key, value]
            for resolver in sorted(cache.keys() - {"now"})
            for key, value in cache[resolver].items()
            if isinstance(value, str | int | float) and not placeholders.names_in([str(value)])
        ],
        "trial": "{{trial.number}}",
        "has_mode": not any(line.startswith("hydra.mode=") for line in typed),
        "sweeper": bool(settings.sweeper),
    }
    if resumed:  # It keeps its time, so its jobs keep their folders, and its `env` is unchanged.
        earlier = json.loads(resumed.definition.env.get(SWEEP_VARIABLE, "{}"))
        lasting = {key: earlier.get(key) for key in lasting}
        cache["now"].update({(pattern,): text for pattern, text in earlier.get("now", {}).items()})
        for resolver, key, value in lasting["cached"] or ():
            cache[resolver][tuple(key)] = value
    return {"now": {key[0]: text for key, text in cache["now"].items()}, **told, **lasting}


def free_name(base: str, stored: Mapping[str, StudyView]) -> str:
    """The same line resumes a sweep that was cut short. Otherwise it runs anew, as in Hydra."""
    names = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
    unfinished = [
        name
        for name, study in stored.items()
        if re.fullmatch(rf"{re.escape(base)}(-\d+)?", name)
        and study.state in ("running", "interrupted")
    ]
    return unfinished[0] if unfinished else next(name for name in names if name not in stored)
