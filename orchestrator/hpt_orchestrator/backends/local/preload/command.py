"""Reads a job's command as a plain start of Python, or says why it is none."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hpt_orchestrator.model.shell import runs_script

_PYTHON = re.compile(r"python[\d.]*t?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SWITCHES = re.compile(r"-[bBdEOqsuv]+|-[WX].+")
_NOT_SOURCE = (".pyc", ".pyz", ".zip")
_LAUNCHERS = (
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate.commands.launch",
    "deepspeed.launcher.runner",
)
# All that sh passes on as it stands, apart from removing its quotes.
_PIECES = re.compile(
    r"""[^\\'"|&;<>()$`*?\[{~#\n]+ | (?<=[^\s=:])[~#] | '[^']*' | "(?:[^\\"$`]|\\[\\"])*" | \\.""",
    re.VERBOSE | re.DOTALL,
)


class NotPlainError(Exception):
    """Its text completes "Trials start without preload: "."""


@dataclass(frozen=True)
class PythonCommand:
    words: tuple[str, ...]
    """The whole command line, as typed."""
    flags: tuple[str, ...]
    module: bool
    argv: tuple[str, ...]
    """The script or module, and its arguments."""
    assigned: Mapping[str, str]
    """The variables that the command sets, as in A=1 python train.py."""

    def program(self, workdir: str, env: Mapping[str, str]) -> "Program":
        script = os.path.realpath(os.path.join(workdir, self.argv[0]))
        if not self.module and (not os.path.isfile(script) or script.endswith(_NOT_SOURCE)):
            raise NotPlainError(f"{self.argv[0]} is no file of Python source.")
        python = _locate(self.words[0], workdir, env)
        return Program(python, self.flags, self.argv[0] if self.module else script)


class Program(NamedTuple):
    """What is the same for any two jobs that one parent can serve."""

    python: str
    flags: tuple[str, ...]
    target: str


def read(argv: Sequence[str]) -> PythonCommand:
    words, assigned = list(argv), {}
    if len(argv) == 3 and argv[0] == "/bin/sh" and runs_script(argv[:2]):
        words = _words(argv[2])
        while words and (found := _ASSIGNMENT.fullmatch(words[0])):
            assigned[found[1]] = found[2]
            del words[0]
        words = words[1:] if words[:1] == ["exec"] else words
    program = next(iter(words), "")
    if not _PYTHON.fullmatch(os.path.basename(program)):
        raise NotPlainError(
            f"the command starts {program}, and only `python script.py` or `python -m module` "
            "can be forked."
        )
    flags, rest = _flags(words[1:])
    module = bool(rest) and rest[0].startswith("-m")
    if module:
        rest = rest[1:] if rest[0] == "-m" else [rest[0][2:], *rest[1:]]
    if not rest or rest[0].startswith("-"):
        given = rest[0] if rest else "no script"
        raise NotPlainError(f"`python` with {given} cannot be forked.")
    if module and rest[0] in _LAUNCHERS:
        raise NotPlainError(f"{rest[0]} starts a Python of its own for each rank.")
    return PythonCommand(tuple(words), flags, module, tuple(rest), assigned)


def _words(script: str) -> list[str]:
    kept, at = [], 0
    while at < len(script):
        if not (piece := _PIECES.match(script, at)):
            sign = re.search(r"[$`]", script[at:]) if script[at] == '"' else None
            seen = "several lines" if script[at] == "\n" else f"its {(sign or script[at])[0]}"
            raise NotPlainError(
                f"the command needs a shell, for {seen}. Only a plain `python script.py ...` can "
                "be forked."
            )
        kept.append("" if piece[0] == "\\\n" else piece[0])
        at = piece.end()
    return shlex.split("".join(kept))


def _flags(words: list[str]) -> tuple[tuple[str, ...], list[str]]:
    at = 0
    while at < len(words) and (words[at] in ("-W", "-X") or _SWITCHES.fullmatch(words[at])):
        at += 2 if words[at] in ("-W", "-X") else 1
    return tuple(words[:at]), words[at:]


def _locate(program: str, workdir: str, env: Mapping[str, str]) -> str:
    folders = [os.path.join(workdir, one) for one in os.get_exec_path(env)]
    name = os.path.join(workdir, program) if os.sep in program else program
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        raise NotPlainError(f"{program} was not found.")
    return os.path.abspath(found)
