"""`hpt init` and `hpt check`."""

import json
import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from hpt_orchestrator.cli import options, output, summary
from hpt_orchestrator.model.errors import InputError

_STARTER_FILES = ("train.py", "study.yaml")


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="By default, here.")] = Path(),
) -> None:
    """Write a small script and a study that tunes it."""
    for name in _STARTER_FILES:
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} exists, so nothing was written. Try `hpt init hpt-example`."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _STARTER_FILES:
            starter = resources.files("hpt_orchestrator.cli") / "starter" / name
            (folder / name).write_bytes(starter.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    output.say(f"Wrote {folder / 'train.py'} and {folder / 'study.yaml'}. Now run:")
    output.say(f"  hpt run {shlex.quote(str(folder / 'study.yaml'))}")


def check(
    file: options.File,
    command: options.Command = None,
    name: options.Name = None,
    backend: options.Backend = None,
    trials: options.Trials = None,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Check a study file, and show how it is understood."""
    study = options.read_study(file, name, backend, trials, settings, command)
    if as_json:
        output.print_json(json.loads(study.long_form))
    else:
        summary.print_plan(study, study.parallel)
        output.say(f"{file} is valid.", "green")
