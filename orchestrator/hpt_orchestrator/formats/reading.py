"""From a file, a request or the store to a Study."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from hpt_orchestrator.formats import loading
from hpt_orchestrator.formats.document import Document
from hpt_orchestrator.formats.native.reader import read_native
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Source, Study


@dataclass(frozen=True)
class Overrides:
    """What the command line changes in a study file."""

    name: str | None = None
    backend: str | None = None
    trials: int | None = None
    settings: Sequence[str] = ()
    command: Sequence[str] = ()
    typed_in: str = field(default_factory=os.getcwd)

    def apply(self, document: Document) -> None:
        for setting in self.settings:
            key, equals, text = setting.partition("=")
            if not (key and equals):
                raise InputError(f"--set {setting}: must be KEY=VALUE, as in --set parallel=2.")
            path = _split_key(document.data, key)
            document.set(path, loading.load_value(text, f"--set {key}"), f"--set {key}")
            document.spellings[tuple(path)] = text
        for key in ("name", "backend", "trials"):
            if getattr(self, key) is not None:
                document.set([key], getattr(self, key), f"--{key}")
        if self.command:
            # One quoted word with spaces can only be meant for a shell.
            script = len(self.command) == 1 and " " in self.command[0]
            document.set(["command"], self.command[0] if script else list(self.command), "--")
            document.set(["workdir"], self.typed_in, "--")


def _split_key(data: object, key: str) -> list[str]:
    """Split at dots, except inside a key that the file has, such as the parameter optim.lr."""
    parts = key.split(".")
    for length in range(len(parts), 0, -1):
        head = ".".join(parts[:length])
        if isinstance(data, dict) and head in data:
            rest = ".".join(parts[length:])
            return [head, *(_split_key(data[head], rest) if rest else [])]
    return parts


def read_file(file: Path, overrides: Overrides | None = None) -> Study:
    document = loading.load_mapping(loading.read_text(file), str(file))
    overrides = overrides or Overrides()
    overrides.apply(document)
    file = Path(os.path.abspath(file))
    name = file.parent.name if file.stem == "study" else file.stem
    study = read_native(document, str(file.parent), name, may_read_files=True)
    return replace(study, source=Source(str(file), asdict(overrides), "name" in document.data))


def read_again(stored: Study, source: Source | None) -> Study:
    """Return a study as its file has it now, so that what was mended there takes effect."""
    if source is None or not os.path.isfile(source.file):
        return stored
    study = read_file(Path(source.file), Overrides(**source.overrides))
    return study if study.name == stored.name else stored


def read_submitted(text: str, folder: str) -> Study:
    return read_native(loading.load_mapping(text, "spec"), os.path.abspath(folder))


def read_stored(long_form: str, folder: str) -> Study:
    return read_native(Document("the stored study", json.loads(long_form)), folder)
