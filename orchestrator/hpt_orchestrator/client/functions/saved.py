"""A function as a file in the state folder, named by its fingerprint."""

import contextlib
import hashlib
import json
import os
import sys
import traceback
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hpt import _function
from hpt_orchestrator.client import own_modules
from hpt_orchestrator.client.functions import signatures
from hpt_orchestrator.client.functions.fingerprint import Fingerprint
from hpt_orchestrator.client.pickling import Pickler, by_value
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study


class SavedFunction:
    """Its `command` goes into the study, and once that has been read, `save` writes the file."""

    def __init__(self, function: Any, home: Home) -> None:
        signatures.check_callable(function)
        _refuse_while_a_trial_imports()
        self._function, self._home, self._project = function, home, home.path.parent
        self._found = Fingerprint()
        with self._pickling():
            digest = self._found.of(function)
        self._sources = [*map(self._in_project, own_modules.sources(self._found.modules))]
        # Projects that share a state folder may each have a module called train.
        name = hashlib.sha256(digest + json.dumps(self._sources).encode()).hexdigest()[:16]
        self._file = home.path / function_file.FOLDER / f"{name}.pickle"

    def command(self, study_dir: str) -> list[str]:
        return function_file.command_for(_python(), self._file, study_dir, self._project)

    def save(self, study: Study) -> None:
        if not study.shares_files:
            raise InputError(
                f"function: trials on {study.backend} cannot see this machine's files, where the "
                "function is kept. Put it in a script that the study's command runs."
            )
        signatures.check_signature(self._function, study.space)
        header = {
            "python": sys.implementation.cache_tag,
            "project": os.path.relpath(self._project, self._file.parent),
            "path": [*map(self._in_project, sys.path)],
            "sources": self._sources,
        }
        self._home.create()
        # A trial may be reading the file of an earlier call.
        partial = self._file.with_suffix(f".{uuid.uuid4().hex}")
        try:
            self._file.parent.mkdir(exist_ok=True)
            with partial.open("wb") as file, self._pickling():
                file.write(json.dumps(header).encode() + b"\n")
                Pickler(file).dump((self._function, self._found.names, self._found.lines))
            partial.replace(self._file)
        except OSError as error:
            raise InputError(
                f"function: cannot write {self._file}: {error.strerror}. "
                "Make room there, or pass another home."
            ) from None
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()

    @contextlib.contextmanager
    def _pickling(self) -> Iterator[None]:
        try:
            with by_value():
                yield
        except OSError:
            raise
        except Exception as error:  # An object's own __reduce__ may raise anything.
            what = f"uses {self._found.trail[-1]}, which" if self._found.trail else "holds what"
            raise InputError(
                f"function: {signatures.name_of(self._function)} {what} cannot be sent to a "
                f"trial's process ({error}). Create that inside the function."
            ) from None

    def _in_project(self, path: str | os.PathLike[str]) -> str:
        whole = Path(os.path.abspath(path))
        inside = whole.is_relative_to(self._project)
        return str(whole.relative_to(self._project) if inside else whole)


def _python() -> str:
    """Return one name for python and python3, so that the command does not seem to change."""
    plain = Path(sys.executable).with_name("python")
    return str(plain) if plain.exists() and plain.samefile(sys.executable) else sys.executable


def _refuse_while_a_trial_imports() -> None:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    if _function.__file__ in files and "<frozen importlib._bootstrap>" in files:
        raise InputError(
            "A module that this trial imports calls create_study, so each trial would start a "
            'study. Put that call under `if __name__ == "__main__":`.'
        )
