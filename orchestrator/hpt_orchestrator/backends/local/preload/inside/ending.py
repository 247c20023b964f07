"""Makes a fork end quickly, and still finish what a script leaves to the end of its process."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import io
import sys
from types import ModuleType
from typing import Any

from hpt_orchestrator.backends.local.preload.inside import locations

_NAME = "_hpt_leftovers"
_LIBC = ctypes.CDLL(None)


def prepare(has_torch: bool) -> None:
    # The collector passes over all that the parent made, but the script's globals are its own.
    main = sys.modules["__main__"]
    for one in map(ctypes.py_object, (main, vars(main))):
        ctypes.pythonapi.PyObject_GC_UnTrack(one)
        ctypes.pythonapi.PyObject_GC_Track(one)
    sys.modules[_NAME] = _Leftovers()
    if has_torch and hasattr(_LIBC, "on_exit"):  # Only glibc has it.
        # torch's destructors would spend 0.2 s on taking its table of operators apart. C runs its
        # exit handlers newest first, and after all of Python's. So those of this process run,
        # CUDA's among them, then its streams are flushed, and then it ends.
        _LIBC.on_exit(_LIBC._exit, None)
        _LIBC["__cxa_atexit"](_LIBC.fflush, None, None)


class _Leftovers(ModuleType):
    """Python collects this as it ends, after letting go of its modules and before emptying any.

    What the parent made is never collected, and may hold on to something of the script's, as a
    registry does to a class. Then a file that the script left open would never be written out.
    """

    def __init__(self) -> None:
        super().__init__(_NAME)
        self._cycle = self

    def __del__(self) -> None:
        for one in gc.get_objects():
            if io.IOBase.__base__ in type(one).__mro__:
                with contextlib.suppress(Exception):  # It is closed, or only reads.
                    one.flush()
            elif type(one) is dict and "__spec__" in one and _is_own(one):
                one.update(dict.fromkeys(one.keys() - {"__builtins__"}))


def _is_own(module: dict[str, Any]) -> bool:
    file = str(module.get("__file__"))
    is_own = locations.is_foreign(file) and not locations.is_installed(file)
    return is_own or module.get("__name__") == "__main__"
