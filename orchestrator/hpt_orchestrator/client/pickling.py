"""Pickles a user's object for another process, which must not run the user's program again."""

import contextlib
import functools
import marshal
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from hpt import _function
from hpt_orchestrator.client.own_modules import is_installed, source_of

_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_SHARED_GENERATORS = (("random", "_inst"), ("numpy.random.mtrand", "_rand"))
_CACHED = type(functools.cache(len))


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Use it inside `by_value`."""

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is CodeType:  # cloudpickle drops its file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(obj),)
        # `from random import random` is a method of one. A copy would ignore the trial's seed.
        for module, name in _SHARED_GENERATORS:
            if obj is getattr(sys.modules.get(module), name, self):
                return getattr, (sys.modules[module], name)
        if type(obj) in _LOCKS:
            return _function.new_lock, (type(obj) is _LOCKS[1],)
        if type(obj) is _CACHED and super().reducer_override(obj.__wrapped__) is not NotImplemented:
            settings = obj.cache_parameters()
            return _function.cached, (obj.__wrapped__, settings["maxsize"], settings["typed"])
        return super().reducer_override(obj)


@contextlib.contextmanager
def by_value() -> Iterator[None]:
    """Send the code of modules that the other process cannot import, or must not.

    It must not import one that is still running, since that is what starts the study.
    """
    running = {
        frame.f_globals.get("__name__")
        for frame, _ in traceback.walk_stack(sys._getframe())
        if frame.f_code.co_name == "<module>" and not is_installed(frame.f_code.co_filename)
    }
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and module.__name__ == name and name not in registered
        if name in running or not _can_be_imported(module)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _can_be_imported(module: ModuleType) -> bool:
    """One that was loaded from a path, as OptunaHub's are, cannot."""
    file = vars(module).get("__file__")
    if not isinstance(file, str) or not file.endswith(".py") or is_installed(file):
        return True
    return source_of(module.__name__) == os.path.abspath(file)
