"""A service's study in long form, as a typed Study. The service may be newer than this client."""

import contextlib
import functools
import json
from dataclasses import replace
from typing import Any

from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study

_UNREADABLE = (InputError, LookupError, TypeError, ValueError)


# Every update of a running study carries the same text, and a service may list hundreds.
@functools.lru_cache(maxsize=512)
def read_definition(long_form: str) -> Study:
    """Return the study, or as much of it as this release understands.

    It is for showing results, never for running trials: its folder is on another machine.
    """
    try:
        return read_stored(long_form, "")
    except _UNREADABLE:
        return replace(_known_parts(json.loads(long_form)), long_form=long_form)


def _known_parts(form: dict[str, Any]) -> Study:
    """Leave out what no client shows, and each parameter whose type or expression is new to us."""
    bare: dict[str, Any] = {**form, "backend": "local", "local": {}, "collect": None, "require": []}

    def read(parameters: dict[str, Any]) -> Study:
        return read_stored(json.dumps({**bare, "parameters": parameters}), "")

    kept: dict[str, Any] = {}
    # A parameter comes after those that it depends on.
    for name, block in form["parameters"].items():
        with contextlib.suppress(*_UNREADABLE):
            read({**kept, name: block})
            kept[name] = block
    return replace(read(kept), backend=form["backend"])
