"""How a study's user would widen its space: by a command, in Python, or by Hydra's overrides."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpt_orchestrator.client.views import StudyView
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.space import Choices, Range
from hpt_orchestrator.model.study import Source
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.search.samplers import objects

Domains = Mapping[str, Range | Choices]

SWEEP_VARIABLE = "HPT_HYDRA"  # Not imported, since hpt.hydra needs Hydra.
_FLAGS = {"settings": "--set", "parameters": "-p", "repeats": "--repeat"}
_LIMITS = {
    "target_reached": "objective.target",
    "budget_spent": "budget.gpu_hours",
    "no_progress": "budget.patience",
}


class Step(NamedTuple):
    action: str
    command: str | None = None


def to_widen(study: StudyView, wider: Domains, trials: int, reach: Mapping[str, str]) -> Step:
    """`reach` has the flags, such as --server, by which the user came to the study."""
    settings = dict(_settings(study, wider))
    source = study.source
    if SWEEP_VARIABLE in study.definition.env:
        step = Step(_in_hydra(study, wider, trials))
    elif (
        source
        and not _needs_python(study)
        and (command := _command(study, source, settings, trials, reach))
    ):
        action = "This widens the search, and keeps every trial."
        if source.file:
            file = os.path.basename(source.file)
            action += f" Make the change in {file} too, or a later run of it is refused."
        step = Step(action, command)
    else:
        changes = listing(
            [*(f"{key} to {text}" for key, text in settings.items()), f"trials to {trials}"]
        )
        step = Step(
            f"Set {changes}, and run it again under the name {study.name}: with revise=True in "
            "Python, or with --revise."
        )
    if limit := _LIMITS.get(study.reason.code if study.reason else ""):
        return step._replace(action=f"{step.action} Its {limit} ended it, so change that as well.")
    return step


def _needs_python(study: StudyView) -> bool:
    """Its function or its sampler came from the program that made it, not from its file."""
    definition = study.definition
    return definition.sampler.name == objects.NAME or bool(function_file.file_of(definition))


def _settings(study: StudyView, wider: Domains) -> Iterator[tuple[str, str]]:
    """Yield the keys and values for --set."""
    forms = study.spec["parameters"]
    for name, domain in wider.items():
        form, key = forms[name], f"parameters.{name}"
        if isinstance(domain, Choices):
            values = sorted(domain.values)
            is_plain = form.keys() == {"type", "choices"} and len(set(map(type, values))) == 1
            yield key, _compact(values if is_plain else {**form, "choices": values})
            continue
        ends = {"min": domain.min, "max": domain.max}
        # With parameters called lr and lr.max, the short key would mean the second.
        if any(f"{name}.{side}" in forms for side in ends):
            yield key, _compact({k: v for k, v in (form | ends).items() if v is not None})
        else:
            yield from ((f"{key}.{s}", repr(at)) for s, at in ends.items() if at != form[s])


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _command(
    study: StudyView,
    source: Source,
    settings: Mapping[str, str],
    trials: int,
    reach: Mapping[str, str],
) -> str | None:
    """Return the line that the study was last run with, revised."""
    given = dict(source.overrides)
    typed_in, typed = str(given.pop("typed_in", "")), given.pop("command", None)
    replaced = (*settings, "trials")
    kept = [one for one in given.pop("settings", ()) if one.partition("=")[0] not in replaced]
    given |= {"trials": None, "settings": kept}
    if not source.file:
        given["name"] = study.name  # Its default name follows from its flags.
    # A project that has moved took its .hpt along, and so is here.
    is_here = typed_in in ("", os.getcwd()) or (os.path.isdir(".hpt") and not study.served)
    folder = os.getcwd() if is_here else typed_in
    words = ["hpt", "submit" if study.served else "run"]
    if source.file:
        file = Path(source.file)
        shown = str(file.relative_to(folder) if file.is_relative_to(folder) else file)
        words.append(f"./{shown}" if shown.startswith("-") else shown)
    words += [*_flags(given), "--revise"]
    words += (word for key, text in settings.items() for word in ("--set", f"{key}={text}"))
    words += ["--trials", str(trials)]
    for flag, value in reach.items():
        if (flag == "--server") == study.served:
            words += [flag, value]
    line = shlex.join([*words, "--", *map(str, typed)] if typed else words)
    line = line if is_here else f"cd {shlex.quote(folder)} && {line}"
    # Control characters are printed spelt out, which would make it another command.
    return line if visible(line) == line and "\t" not in line else None


def _flags(overrides: Mapping[str, Any]) -> Iterator[str]:
    for name, value in overrides.items():
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        for one in value if isinstance(value, list | tuple) else [value]:
            if isinstance(one, bool):
                yield flag if one else f"--no-{flag[2:]}"
            elif one is not None:
                yield from (flag, str(one))


def is_hydra_sweeper(study: StudyView) -> bool:
    """Return whether hpt's sweeper made a Hydra study, and not just its launcher."""
    spec = study.spec
    if "hydra/sweeper=hpt" in (spec.get("command") or ()):
        return True
    try:
        return bool(json.loads(spec["env"][SWEEP_VARIABLE]).get("sweeper"))
    except (ValueError, AttributeError):
        return False  # A study file may set the variable to anything.


def _in_hydra(study: StudyView, wider: Domains, trials: int) -> str:
    words: Sequence[str] = study.definition.command
    keys = {value: key for key, _, value in (word.rpartition("=") for word in words)}
    sweeper = is_hydra_sweeper(study)
    owner = f"hydra.{'sweeper' if sweeper else 'launcher'}"
    overrides = [
        f"{keys.get('{{' + name + '}}', name)}={_sweep(domain)}" for name, domain in wider.items()
    ]
    overrides += [f"{owner}.study_name={json.dumps(study.name, ensure_ascii=False)}"]
    overrides += [f"{owner}.revise=true", *([f"{owner}.n_trials={trials}"] if sweeper else [])]
    return f"Run the sweep again, with these in place of its own: `{shlex.join(overrides)}`"


def _sweep(domain: Range | Choices) -> str:
    if isinstance(domain, Choices):
        return ",".join(map(str, sorted(domain.values)))
    if domain.step is not None and (domain.type, domain.step) != ("int", 1):
        # Short of a whole step past the end, so that it reads alike whether or not ends count.
        past = 1 if domain.type == "int" else domain.step / 2
        return f"range({domain.min},{domain.snap(domain.max) + past:.12g},{domain.step})"
    interval = f"interval({domain.min},{domain.max})"
    interval = f"int({interval})" if domain.type == "int" else interval
    return f"tag(log,{interval})" if domain.log else interval
