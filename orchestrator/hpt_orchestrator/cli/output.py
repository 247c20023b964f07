"""Printing. Whatever a user or a script wrote passes through `text`, so it stays text."""

import contextlib
import functools
import io
import sys
from collections.abc import Callable
from typing import Any

from rich.console import Console, RenderableType
from rich.text import Text

from hpt_orchestrator.cli import json_text
from hpt_orchestrator.model.terminal import visible

STATE_STYLES = {
    "running": "cyan",
    "succeeded": "green",
    "failed": "red",
    "pruned": "dim",
    "excluded": "dim",
    "paused": "magenta",
    "pending": "yellow",
    "interrupted": "yellow",
}

rewording: list[Callable[[str], str]] = []
"""For a study that was not written in a study file's keys, what puts advice in the user's own."""


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        with contextlib.suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def never_fail() -> None:
    """Drop what cannot be printed: a closed pipe or a full disk must not end a study."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        stream.flush()
        file = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
        setattr(
            sys, name, io.TextIOWrapper(file, stream.encoding, stream.errors, line_buffering=True)
        )


@functools.cache
def console(stderr: bool = False) -> Console:
    # A file or a pipe has no width, so nothing is wrapped or cut there.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 100_000
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def text(value: object, style: str = "") -> Text:
    return Text(visible(str(value)), style)


def reworded(message: str) -> str:
    for reword in rewording:
        message = reword(message)
    return message


def say(message: str = "", style: str = "") -> None:
    # The terminal wraps the line, so that a command can be copied whole.
    console().print(text(reworded(message), style), soft_wrap=True)


def show(renderable: RenderableType) -> None:
    with console().capture() as captured:
        console().print(renderable)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def on_stderr(message: str, style: str = "") -> None:
    console(stderr=True).print(text(message, style), soft_wrap=True)


def warning(message: str) -> None:
    on_stderr(f"Warning: {reworded(message)}", "yellow")


def error(message: str) -> None:
    on_stderr(reworded(message), "red")


def print_json(value: Any) -> None:
    sys.stdout.writelines(json_text.pieces(value))
