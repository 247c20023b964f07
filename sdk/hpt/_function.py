"""Runs the function of `create_study(spec, function=...)` as a trial: python -m hpt._function FILE.

The file is one line of JSON, and then a pickle. Only a trial loads the pickle.
"""

from __future__ import annotations

import functools
import inspect
import json
import linecache
import os
import pickle
import re
import sys
import threading
import traceback
import types
from typing import Any, Callable, Collection, Mapping

from hpt import _calls
from hpt._returned import Reported

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_POSITIONAL = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.POSITIONAL_ONLY)
_NUMBERS_AND_TEXT = (int, float, bool, str, "int", "float", "bool", "str")
_OWN_FILE = re.compile(r"\brunpy(>|\.py)$|/hpt/_function\.py$")
_CALL_AGAIN = "Call create_study with the function again."


def keyword_of(signature: inspect.Signature, name: str) -> str:
    """Return the argument that takes a parameter: optimizer.lr may come inside `optimizer`."""
    head = name.partition(".")[0]
    argument = signature.parameters.get(head)
    return head if argument is not None and argument.kind in _NAMED else name


def takes_dict(signature: inspect.Signature, names: Collection[str]) -> bool:
    """Return whether the first argument stands for all the parameters, and not for one."""
    if not signature.parameters or any(keyword_of(signature, n) != n for n in names):
        return False
    first = next(iter(signature.parameters.values()))
    named = (one.name for one in signature.parameters.values() if one.kind in _NAMED + _POSITIONAL)
    return (
        first.kind in _POSITIONAL
        and not any(name in names for name in named)
        and first.annotation not in _NUMBERS_AND_TEXT
        and (first.default is first.empty or isinstance(first.default, (dict, type(None))))
    )


def call(function: Callable[..., Any], params: Mapping[str, Any]) -> Any:
    signature = inspect.signature(function)
    if takes_dict(signature, params):
        return function(dict(params))
    keywords: dict[str, Any] = {}
    for name, value in params.items():
        *path, last = [name] if keyword_of(signature, name) == name else name.split(".")
        functools.reduce(lambda inner, key: inner.setdefault(key, {}), path, keywords)[last] = value
    return function(**keywords)


def cached(function: Any, maxsize: int | None, typed: bool) -> Any:
    """Rebuild what `functools.lru_cache` made, which pickle can only refer to by name."""
    return functools.lru_cache(maxsize, typed)(function)


def new_lock(reentrant: bool) -> Any:
    return threading.RLock() if reentrant else threading.Lock()


def _load(path: str) -> Any:
    if not os.path.isfile(path):
        sys.exit(
            f"The function's file, {path}, is not where this trial runs. Trials must see the "
            f"state folder of the program that created the study. {_CALL_AGAIN}"
        )
    with open(path, "rb") as file:
        header = json.loads(file.readline())
        if header["python"] != sys.implementation.cache_tag:
            sys.exit(f"The function was saved by another Python, {header['python']}. {_CALL_AGAIN}")
        project = os.path.join(os.path.dirname(path), header["project"])
        folders = [os.path.abspath(os.path.join(project, one)) for one in header["path"]]
        sys.path[:] = dict.fromkeys([*folders, *sys.path])
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        function, names, lines = pickle.load(file)
    # pickle looks a class up by its name, when the function saves a model or starts a Pool.
    vars(main).update(names)
    # Tracebacks show the source as it was, and a notebook's cells are in no file.
    linecache.cache.update({name: (0, None, text, name) for name, text in lines.items()})
    return function


def _params_for(signature: inspect.Signature) -> dict[str, Any]:
    """Return the trial's parameters, and tell hpt which names the function can take."""
    arguments, reporter = signature.parameters, _calls._reporter
    if not arguments:
        return {}  # It calls hpt.params() itself.
    if reporter is None:
        return _calls.params()
    names = reporter.environment.params
    if takes_dict(signature, names) or any(
        one.kind is one.VAR_KEYWORD for one in arguments.values()
    ):
        return reporter.read_params([])
    return reporter.read_params([*arguments, *(n for n in names if keyword_of(signature, n) != n)])


def _print_error(kind: type[BaseException], error: BaseException, frames: Any) -> None:
    """Start at the user's code. The interpreter's own hook would not find a cell's lines."""
    while frames.tb_next and _OWN_FILE.search(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    traceback.print_exception(kind, error, frames)


def main() -> None:
    sys.excepthook = _print_error
    reported = Reported(_calls._reporter)
    function = _load(sys.argv.pop(1))
    reported.conclude(call(function, _params_for(inspect.signature(function))))


if __name__ == "__main__":
    # Under its own name, since the user's program takes the place of __main__.
    from hpt import _function

    _function.main()
