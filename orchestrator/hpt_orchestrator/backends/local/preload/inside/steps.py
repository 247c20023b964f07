"""One import in the parent, with what it loaded, what it read and what it left behind."""

from __future__ import annotations

import builtins
import contextlib
import os
import re
import sys
from collections import defaultdict
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any, Callable, Iterator, Mapping

from hpt_orchestrator.backends.local.preload.inside import locations
from hpt_orchestrator.backends.local.preload.inside.script_scan import Import

# What compiled code reads as it loads cannot be watched, so it is known by name. The variables of
# CUDA, NCCL and cuBLAS are not here: those libraries read them on first use, in the trial.
_READ_BY_COMPILED_CODE = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|TBB|DNNL|ONEDNN|NPY|PYTORCH|ATEN|C10|GLOG|KINETO|TF|XLA"
    r"|TPU|ARROW|JE|HSA|OPENCV|GRPC|RUST|SDL|QT)_|.*THREAD|.*MALLOC"
)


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
        self.written: dict[str, str] = {}
        self.output = b""
        self._read: set[str] = set()
        self._prefixes: set[str] = set()
        self._is_compiled = False

    @property
    def package(self) -> str:
        return locations.top(self.wanted.module)

    def depends_on(self, variable: str) -> bool:
        return (
            variable in self._read
            or variable.startswith(tuple(self._prefixes))
            or (self._is_compiled and bool(_READ_BY_COMPILED_CODE.match(variable)))
        )

    def run(self) -> None:
        before, self.env = set(sys.modules), dict(os.environ)
        with self._watching_variables(), self._watching_imports():
            builtins.__import__(self.wanted.module, fromlist=self.wanted.names)
        self.written = {k: v for k, v in os.environ.items() if self.env.get(k) != v}
        for name, module in list(sys.modules.items()):
            if name not in before:
                self.modules[name] = module
                file = locations.file_of(module) or ""
                if file.endswith(tuple(EXTENSION_SUFFIXES)) and not locations.is_standard(file):
                    self._is_compiled = True
                    self._prefixes.add(_prefix(name))

    @contextlib.contextmanager
    def _watching_variables(self) -> Iterator[None]:
        kind: Any = type(os.environ)
        get, iterate = kind.__getitem__, kind.__iter__
        listed: list[str] = []

        def watched_get(environ: Any, key: Any) -> Any:
            name = os.fsdecode(key)
            if listed and listed[-1] == name:
                listed.pop()  # It only goes through them all, as a copy does.
            else:
                self._read.add(name)
            return get(environ, key)

        def watched_iterate(environ: Any) -> Any:
            listed[:] = reversed([os.fsdecode(key) for key in iterate(environ)])
            # A package that looks through them all is after those that bear its name.
            frame: Any = sys._getframe(1)
            while frame.f_back and not locations.is_foreign(frame.f_code.co_filename):
                frame = frame.f_back
            self._prefixes.add(_prefix(frame.f_globals.get("__name__", "")))
            return iterate(environ)

        with _replaced(kind, "__getitem__", watched_get), _replaced(
            kind, "__iter__", watched_iterate
        ):
            yield

    def _watching_imports(self) -> contextlib.AbstractContextManager[None]:
        plain = builtins.__import__

        def watched(
            name: str,
            globals: Mapping[str, Any] | None = None,
            locals: Any = None,
            fromlist: Any = (),
            level: int = 0,
        ) -> Any:
            found = plain(name, globals, locals, fromlist, level)
            importer = globals or {}
            whole = name
            if level:
                package = (importer.get("__package__") or "").rsplit(".", level - 1)[0]
                whole = f"{package}.{name}" if name else package
            imported = self.imports[str(importer.get("__name__"))]
            imported.update([whole], (f"{whole}.{one}" for one in fromlist or ()))
            return found

        return _replaced(builtins, "__import__", watched)


def _prefix(module: str) -> str:
    return locations.top(module).upper().strip("_") + "_"


@contextlib.contextmanager
def _replaced(owner: Any, name: str, function: Callable[..., Any]) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, function)
    try:
        yield
    finally:
        if getattr(owner, name) is function:  # Or else a package has put its own there.
            setattr(owner, name, original)
