"""Fills {{placeholders}} in commands and other text. A filled-in value is never expanded again."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hpt_orchestrator.model import shell
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Launch
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study

MAX_ARGUMENTS = 1000
_LARGEST_SCAN = 1_000_000
ARGS = "args"
PARAMS = "trial.params"
CONFIG = "trial.config"
BUILT_IN = (
    ARGS,
    "trial.number",
    "trial.checkpoint_dir",
    "trial.port",
    "study.dir",
    "trial.ordinal",
    CONFIG,
    PARAMS,
)
NAME = r"[^\W\d][\w./-]*"
TRIAL_NUMBER = r"\{\{\s*trial\.(?:number|ordinal)\s*\}\}"
_PLACEHOLDER = re.compile(rf"\{{\{{\s*({NAME})\s*\}}\}}")


def names_in(texts: Iterable[str]) -> list[str]:
    return [name for text in texts for name in _PLACEHOLDER.findall(text)]


@dataclass(frozen=True)
class Values:
    """What the placeholders stand for in one attempt."""

    params: Params
    number: int = 0
    checkpoint_dir: str = ""
    port: int = 0
    study_dir: str = ""
    declared: Collection[str] | None = None
    """If given, a name that is neither among these nor built in is left as it stands."""
    escape: Callable[[str], str] = str
    """Applied to what is put in, for text that something reads before the shell does."""
    arg_shapes: Mapping[str, str] = field(default_factory=dict)
    extras: Mapping[str, str] = field(default_factory=dict)
    """Further names, which hpt itself has put in the text."""
    config: str = ""
    """The path of its copy of the study's config file."""

    def knows(self, name: str) -> bool:
        known = name in BUILT_IN or name in self.extras
        return known or self.declared is None or name in self.declared

    def words(self, name: str) -> list[str]:
        if name == ARGS:
            return [word for name in self.params for word in self._arguments(name)]
        if name in self.extras:
            return [self.extras[name]]
        if name == CONFIG:
            return [self.config]
        if name == PARAMS:
            return [json.dumps(self.params)]
        built_in = {
            "trial.number": self.number,
            "trial.ordinal": self.number + 1,
            "trial.checkpoint_dir": self.checkpoint_dir,
            "trial.port": self.port,
            "study.dir": self.study_dir,
        }
        # An inactive parameter has no value.
        return [str(built_in.get(name, self.params.get(name, "")))]

    def _arguments(self, name: str) -> list[str]:
        value, shape = self.params[name], self.arg_shapes.get(name, "")
        if shape == "none":
            return []
        if shape == "flag" and isinstance(value, bool):
            return [f"--{name}"] if value else []
        if shape == "spread":
            return [f"--{name}", *map(str, value if isinstance(value, list | tuple) else [value])]
        if shape.startswith("--"):
            return [f"{shape}={value}"]
        return [shape, str(value)] if shape.startswith("-") else [f"--{name}={value}"]

    def in_text(self, text: str) -> str:
        def fill(found: re.Match[str]) -> str:
            words = self.words(found[1])
            filled = shlex.join(words) if found[1] == ARGS else words[0]
            return self.escape(filled) if self.knows(found[1]) else found[0]

        return _PLACEHOLDER.sub(fill, text)

    def in_script(self, script: str) -> str:
        # The cost is quadratic: the text before each placeholder is scanned again.
        if len(script) * len(names_in([script])) > _LARGEST_SCAN:
            raise InputError("is too long a script for so many placeholders. Move it into a file.")
        filled = outline = ""
        end = 0
        for found in (one for one in _PLACEHOLDER.finditer(script) if self.knows(one[1])):
            filled += script[end : found.start()]
            outline += script[end : found.start()]
            try:
                filled += self.escape(shell.insert(outline, self.words(found[1]), found[1] == ARGS))
            except InputError as error:
                raise InputError(f"{found[0]} {error}") from None
            outline += "-"
            end = found.end()
        return filled + script[end:]

    def in_arguments(self, arguments: Sequence[str]) -> list[str]:
        if len(arguments) > MAX_ARGUMENTS:
            raise InputError(f"has more than {MAX_ARGUMENTS:,} arguments. Move them into a file.")
        filled: list[str] = []
        for index, argument in enumerate(arguments):
            whole = _PLACEHOLDER.fullmatch(argument)
            if shell.runs_script(arguments[:index]):
                filled.append(self.in_script(argument))
            elif whole and self.knows(whole[1]):
                filled += map(self.escape, self.words(whole[1]))
            elif ARGS in names_in([argument]):
                raise InputError("{{args}} is several arguments, so it must be an item by itself.")
            else:
                filled.append(self.in_text(argument))
        return filled

    def in_env(self, env: Mapping[str, str]) -> dict[str, str]:
        """Fill the values. A variable that is only an inactive parameter is left unset."""
        return {name: self.in_text(text) for name, text in env.items() if not self._inactive(text)}

    def _inactive(self, text: str) -> bool:
        whole = _PLACEHOLDER.fullmatch(text)
        return whole is not None and whole[1] not in (*BUILT_IN, *self.params)


def launch_for(study: Study, values: Values, has_checkpoint: bool | None = False) -> Launch:
    """`has_checkpoint` is None where only the job can see its folder, and so must look itself."""
    if isinstance(study.command, str):
        display = values.in_script(study.command.strip())
        argv = ["/bin/sh", "-c", display]
    else:
        argv = values.in_arguments(study.command)
        display = shlex.join(argv)
    if study.resume_args and has_checkpoint is not False:
        # `display` leaves these out: it is also the command that trains the point afresh.
        extra = values.in_arguments(study.resume_args)
        is_script = isinstance(study.command, str)
        resumed = [*argv[:-1], f"{display} {shlex.join(extra)}"] if is_script else [*argv, *extra]
        found = f'[ -n "$(ls -A {shlex.quote(values.checkpoint_dir)} 2>/dev/null)" ]'
        choose = f'if {found}; then exec {shlex.join(resumed)}; fi; exec "$@"'
        argv = resumed if has_checkpoint else ["/bin/sh", "-c", choose, "hpt", *argv]
    return Launch(tuple(argv), display, values.in_env(study.env), workdir_for(study, values))


def workdir_for(study: Study, values: Values) -> str:
    return posixpath.normpath(posixpath.join(study.dir, values.in_text(study.workdir)))
