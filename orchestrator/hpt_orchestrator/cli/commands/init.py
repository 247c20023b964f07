"""`hpt init`."""

import shlex
import shutil
import sys
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from hpt_orchestrator.cli import output
from hpt_orchestrator.cli.commands import schema
from hpt_orchestrator.model.errors import InputError

_STARTER_FILES = ("train.py", "study.yaml")


def _python() -> str:
    """Name our own Python if `python` is another, which may well lack the SDK."""
    found = shutil.which("python")
    ours = found is None or Path(found).parent == Path(sys.executable).parent
    return "python" if ours or shlex.quote(sys.executable) != sys.executable else sys.executable


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="By default, here.")] = Path(),
) -> None:
    """Write a small script, a study that tunes it, and a schema for your editor."""
    for name in _STARTER_FILES:
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} exists, so nothing was written. Try `hpt init hpt-example`."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _STARTER_FILES:
            starter = resources.files("hpt_orchestrator.cli") / "starter" / name
            text = starter.read_text("utf-8").replace("command: python ", f"command: {_python()} ")
            (folder / name).write_text(text, "utf-8")
        if not (folder / schema.FILE).exists():
            (folder / schema.FILE).write_text(schema.text(), "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    output.say(f"Wrote {folder / 'train.py'} and {folder / 'study.yaml'}. Now run:")
    output.say(f"  hpt run {shlex.quote(str(folder / 'study.yaml'))}")
