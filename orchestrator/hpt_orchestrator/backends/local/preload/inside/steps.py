"""One import in the parent, with what it loaded, what it read and what it left behind."""

from __future__ import annotations

import builtins
import contextlib
import logging
import os
import sys
import tempfile
from collections import defaultdict
from typing import Any, Iterator, Mapping

from hpt_orchestrator.backends.local.preload.inside import locations
from hpt_orchestrator.backends.local.preload.inside.patching import replaced
from hpt_orchestrator.backends.local.preload.inside.randomness import Draws
from hpt_orchestrator.backends.local.preload.inside.script_scan import Import
from hpt_orchestrator.backends.local.preload.inside.variables import Reads


class Arguments(list):  # type: ignore[type-arg]
    """The parent's sys.argv. It notes a look at more than the script's name."""

    was_read = False

    def __getitem__(self, index: Any) -> Any:
        self.was_read |= index != 0
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self.was_read |= locations.calling_package() != "tensorflow"  # It only looks for --tpu.
        return super().__iter__()

    def __contains__(self, word: object) -> bool:
        self.was_read = True
        return super().__contains__(word)


class Step:
    def __init__(self, wanted: Import, is_learnt: bool) -> None:
        self.wanted = wanted
        self.is_learnt = is_learnt
        """An earlier trial imported it, though the scan of the script did not find it."""
        self.modules: dict[str, Any] = {}
        self.imports: dict[str, set[str]] = defaultdict(set)
        """For each module, those that it imported meanwhile, new or not."""
        self.env: dict[str, str] = {}
        """The environment as it began."""
        self.reads, self.draws = Reads(), Draws()
        self.generators: dict[str, bool] = {}
        """What `Libraries.used` gave after it."""
        self.written: dict[str, str] = {}
        self.output = b""
        self.temporary_folders: list[str] = []
        self.path: tuple[list[str], list[str]] = [], []
        """What it put at the front of sys.path, and elsewhere."""
        self.logging: tuple[list[logging.Handler], int] | None = None
        """The handlers and the level that it gave the root logger, if it did."""

    @property
    def package(self) -> str:
        return locations.top(self.wanted.module)

    def run(self) -> None:
        before, path, self.env = set(sys.modules), list(sys.path), dict(os.environ)
        root = logging.root
        handlers, level = list(root.handlers), root.level
        with self.reads.watching(), self.draws.watching(), self._watching():
            builtins.__import__(self.wanted.module, fromlist=self.wanted.names)
        self.modules = {k: v for k, v in list(sys.modules.items()) if k not in before}
        self.reads.add_compiled(self.modules)
        self.draws.restore_in(self.modules)
        self.written = {k: v for k, v in os.environ.items() if self.env.get(k) != v}
        first = next((at for at, entry in enumerate(sys.path) if entry in path), 0)
        self.path = sys.path[:first], [entry for entry in sys.path[first:] if entry not in path]
        if (root.handlers, root.level) != (handlers, level):
            self.logging = [one for one in root.handlers if one not in handlers], root.level

    def change_process(self) -> None:
        """Make the changes again that it made outside its own modules."""
        os.environ.update(self.written)
        sys.path[:] = [*self.path[0], *sys.path, *self.path[1]]
        if self.logging:
            logging.root.handlers += self.logging[0]
            logging.root.setLevel(self.logging[1])

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        plain_import, make_folder = builtins.__import__, tempfile.mkdtemp

        def watched_import(
            name: str,
            globals: Mapping[str, Any] | None = None,
            locals: Any = None,
            fromlist: Any = (),
            level: int = 0,
        ) -> Any:
            found = plain_import(name, globals, locals, fromlist, level)
            importer = globals or {}
            whole = name
            if level:
                package = (importer.get("__package__") or "").rsplit(".", level - 1)[0]
                whole = f"{package}.{name}" if name else package
            imported = self.imports[str(importer.get("__name__"))]
            imported.update([whole], (f"{whole}.{one}" for one in fromlist or ()))
            return found

        def watched_mkdtemp(*arguments: Any, **named: Any) -> Any:
            folder = make_folder(*arguments, **named)
            # Older releases of torch make one that only their RemoteModule uses.
            if locations.calling_package() != "torch":
                self.temporary_folders.append(folder)
            return folder

        imports = replaced(builtins, "__import__", watched_import)
        with imports, replaced(tempfile, "mkdtemp", watched_mkdtemp):
            yield
