"""What the command line changes in a study file."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from hpt_orchestrator.backends import registry
from hpt_orchestrator.formats import groups, typed_values
from hpt_orchestrator.formats.native.warm_start import typed_in, without_password
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.nested_data import dig, strings_in
from hpt_orchestrator.spec import yaml_loader
from hpt_orchestrator.spec.document import OPEN, Document


@dataclass(frozen=True)
class Overrides:
    name: str | None = None
    backend: str | None = None
    trials: int | None = None
    settings: Sequence[str] = ()
    command: Sequence[str] = ()
    typed_in: str = field(default_factory=os.getcwd)
    parallel: int | None = None
    collect: Sequence[str] = ()
    job_dir: str | None = None
    parameters: Sequence[str] = ()
    repeats: Sequence[str] = ()
    maximize: Sequence[str] = ()
    minimize: Sequence[str] = ()
    pruner: str | None = None
    gpus: float | None = None
    warm_start: Sequence[str] = ()
    preload: bool | None = None

    def recorded(self) -> dict[str, Any]:
        """Return the fields to store with the study, which hold no storage's password."""
        fields = asdict(self)
        fields["settings"] = [
            without_password(text) if text.startswith("warm_start") else text
            for text in self.settings
        ]
        # Left out when empty, since an earlier release passes each of these to its own class.
        if sources := fields.pop("warm_start"):
            fields["warm_start"] = [without_password(source) for source in sources]
        if self.preload is None:
            del fields["preload"]
        return fields

    @property
    def typed_command(self) -> str | list[str] | None:
        # One quoted word with spaces can only be meant for a shell.
        is_script = len(self.command) == 1 and " " in self.command[0]
        return self.command[0] if is_script else list(self.command) or None

    @property
    def chosen_backend(self) -> str | None:
        stated = (text.partition("=") for text in reversed(self.settings))
        chosen = self.backend or next((name for key, _, name in stated if key == "backend"), None)
        return chosen and chosen.lower()

    def sets(self, key: str) -> bool:
        if key == "pruner" and self.pruner is not None:
            return True
        return any(setting.partition("=")[0] in (key, f"{key}.name") for setting in self.settings)

    def apply(self, document: Document, translated: bool = False) -> None:
        groups.flatten(document)
        self._apply_space(document)
        self._apply_goals(document)
        for setting in self.settings:
            key, equals, text = setting.partition("=")
            if not (key and equals):
                raise InputError(f"--set {setting}: must be KEY=VALUE, as in --set parallel=2.")
            path = groups.make_room(document, key) or _split_key(document.data, key)
            document.set(path, yaml_loader.load_value(text, f"--set {key}"), f"--set {key}")
            document.spellings[tuple(path)] = text
        for key in ("name", "backend", "trials", "parallel"):
            if getattr(self, key) is not None:
                document.set([key], getattr(self, key), f"--{key}")
        # The back end's block would win over the flags.
        backend = str(document.data.get("backend", registry.DEFAULT)).lower()
        block = document.data.get(backend)
        block = block if isinstance(block, dict) else {}
        if self.parallel is not None:
            block.pop("parallel", None)
        if self.gpus is not None:
            gpus = int(self.gpus) if self.gpus % 1 == 0 else self.gpus
            document.set(["resources", "gpus"], gpus, "--gpus")
            _take(block, "resources", "gpus")
        # A file's list of packages says more than the flag does.
        if self.preload is not None and self.preload != bool(block.get("preload")):
            if "preload" not in registry.row(backend).settings_type.block.model_fields:
                raise InputError(
                    f"--preload: only trials on this machine can be forked, and the back end is "
                    f"{backend}. Leave the flag out."
                )
            document.set([backend, "preload"], self.preload, "--preload")
        if self.collect:
            collectors = [_collector(text) for text in self.collect]
            # On Google's services hypertune works whatever else a script writes.
            stated = document.data.get("collect")
            if translated and isinstance(stated, list) and "hypertune" in stated:
                collectors = ["hypertune", *(one for one in collectors if one != "hypertune")]
            document.set(["collect"], collectors, "--collect")
        if self.warm_start:
            sources = [typed_in(self.typed_in, source) for source in self.warm_start]
            document.set(["warm_start"], sources, "--warm-start")
        if self.job_dir is not None:
            if "://" in self.job_dir:
                raise InputError(f"--job-dir {self.job_dir}: must be a folder, not an address.")
            folder = os.path.join(self.typed_in, os.path.expanduser(self.job_dir))
            document.set(["checkpoints", "dir"], folder, "--job-dir")
        if (typed := self.typed_command) is not None:
            document.set(["command"], _whole_command(document, typed), "--")
            document.set(["workdir"], self.typed_in, "--")

    def _apply_space(self, document: Document) -> None:
        parameters = [typed_values.read_parameter(text) for text in self.parameters]
        repeats = [typed_values.read_repeat(text) for text in self.repeats]
        names = [name for name, _ in (*parameters, *repeats)]
        for name in (name for name in names if names.count(name) > 1):
            raise InputError(
                f"{name} is given twice with -p or --repeat. List its values once, as {name}=a,b."
            )
        for name, form in parameters:
            _take(document.data, "repeats", name)
            # The flag gives new values, and the file still says when and how they are passed.
            stated = dig(document.data, "parameters", name)
            kept = {key: stated[key] for key in ("when", "arg") if dig(stated, key)}
            document.set(["parameters", name], kept | form, f"-p {name}")
        for name, values in repeats:
            _take(document.data, "parameters", name)
            document.set(["repeats", name], values, f"--repeat {name}")

    def _apply_goals(self, document: Document) -> None:
        goals = {"maximize": self.maximize, "minimize": self.minimize}
        objectives = [{"metric": name, "goal": goal} for goal in goals for name in goals[goal]]
        if objectives:
            flags = " and ".join(f"--{goal}" for goal in goals if goals[goal])
            document.set(["objective"], objectives if objectives[1:] else objectives[0], flags)
        if self.pruner is not None:
            document.set(["pruner"], yaml_loader.load_value(self.pruner, "--pruner"), "--pruner")


def _take(data: dict[str, Any], section: str, key: str) -> None:
    if isinstance(data.get(section), dict):
        data[section].pop(key, None)


def _whole_command(document: Document, typed: str | list[str]) -> str | list[str]:
    """Put the typed command at the ??? in the file's, unless it passes the parameters itself."""
    stated, parameters = document.data.get("command"), document.data.get("parameters")
    passing = {placeholders.ARGS, placeholders.PARAMS, placeholders.CONFIG}
    passing.update(parameters if isinstance(parameters, dict) else ())
    named = placeholders.names_in(strings_in(typed))
    if not isinstance(stated, list) or OPEN not in stated or passing.intersection(named):
        return typed
    words = [document.text(("command", index), word) for index, word in enumerate(stated)]
    before, after = words[: words.index(OPEN)], words[words.index(OPEN) + 1 :]
    if isinstance(typed, list):
        return [*before, *typed, *after]
    script = " ".join([typed.strip(), *map(_for_shell, after)])
    return [*before, "sh", "-c", script] if before else script


def _for_shell(word: str) -> str:
    # {{args}} is several words, so it cannot stand in quotes.
    return word if word == "{{args}}" else shlex.quote(word)


def _collector(text: str) -> Any:
    kind, equals, argument = text.partition("=")
    return {kind: argument} if equals else kind


def _split_key(data: object, key: str) -> list[str]:
    """Split at dots, except inside a key that the file has, such as the parameter optim.lr."""
    parts = key.split(".")
    for length in range(len(parts), 0, -1):
        head = ".".join(parts[:length])
        if isinstance(data, dict) and head in data:
            rest = ".".join(parts[length:])
            return [head, *(_split_key(data[head], rest) if rest else [])]
    return parts
