"""Which environment variables an import depends on."""

from __future__ import annotations

import contextlib
import os
import re
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any, Iterator, Mapping

from hpt_orchestrator.backends.local.preload.inside import locations
from hpt_orchestrator.backends.local.preload.inside.patching import replaced

# What compiled code reads as it loads cannot be watched, so it is known by name. The variables of
# CUDA, NCCL and cuBLAS are not here: those libraries read them on first use, in the trial.
_OF_ANY_PACKAGE = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|TBB|HSA|RUST)_|.*THREAD|.*MALLOC"
)
_THREAD_LIBRARY = re.compile(r"/lib[^/\n]*(omp|mkl|blas|blis|tbb)[^/\n]*$", re.MULTILINE)
_OF_PACKAGE = {
    "cv2": "OPENCV QT",
    "jaxlib": "JAX TF TPU XLA",
    "numpy": "NPY",
    "pyarrow": "ARROW JE",
    "pygame": "SDL",
    "tensorflow": "DNNL GLOG ONEDNN TF TPU XLA",
    "torch": "ATEN C10 DNNL GLOG KINETO ONEDNN PYTORCH",
}
# These go through all variables, but only for those that bear their name.
_TAKE_THEIR_OWN = ("fsspec", "tqdm")
# hpt sets these for each trial, and a package that wants one asks for it by name.
_OF_EACH_TRIAL = re.compile(r"HPT_|WANDB_|PWD$|(PET_)?MASTER_PORT$|(CUDA|HIP)_VISIBLE_DEVICES$")


class Reads:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._prefixes: set[str] = set()
        self._has_listed = False
        self._is_compiled = False

    def include(self, variable: str) -> bool:
        return (
            variable in self._names
            or variable.startswith(tuple(self._prefixes))
            or (self._has_listed and not _OF_EACH_TRIAL.match(variable))
            or (self._is_compiled and bool(_OF_ANY_PACKAGE.match(variable)))
        )

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        kind: Any = type(os.environ)
        get, iterate = kind.__getitem__, kind.__iter__
        listed: list[str] = []

        def watched_get(environ: Any, key: Any) -> Any:
            name = os.fsdecode(key)
            if listed and listed[-1] == name:
                listed.pop()  # It only goes through them all, as a copy does.
            else:
                self._names.add(name)
            return get(environ, key)

        def watched_iterate(environ: Any) -> Any:
            listed[:] = reversed([os.fsdecode(key) for key in iterate(environ)])
            package = locations.calling_package()
            self._prefixes.add(_prefix(package))
            self._has_listed |= package not in _TAKE_THEIR_OWN
            return iterate(environ)

        libraries = _thread_libraries()
        with replaced(kind, "__getitem__", watched_get), replaced(
            kind, "__iter__", watched_iterate
        ):
            yield
        self._is_compiled = _thread_libraries() > libraries

    def add_compiled(self, modules: Mapping[str, Any]) -> None:
        """Add what the compiled code among these new modules may have read."""
        for name, module in modules.items():
            file, package = locations.file_of(module) or "", locations.top(name)
            if file.endswith(tuple(EXTENSION_SUFFIXES)) and not locations.is_standard(file):
                self._prefixes.add(_prefix(package))
                if package in modules:
                    self._is_compiled = True
                    self._prefixes.update(map(_prefix, _OF_PACKAGE.get(package, "").split()))


def _prefix(package: str) -> str:
    return package.upper().strip("_") + "_"


def _thread_libraries() -> int:
    with open("/proc/self/maps", errors="replace") as maps:
        return len(_THREAD_LIBRARY.findall(maps.read()))
