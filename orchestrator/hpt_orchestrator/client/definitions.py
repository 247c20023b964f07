"""A service's study in long form, as a typed Study. The service may be newer than this client."""

import contextlib
import functools
import json
from dataclasses import replace
from typing import Any

from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Pruner, Sampler, Study

_UNREADABLE = (InputError, LookupError, TypeError, ValueError)
_STAND_IN = {"name": "unknown", "command": "true", "trials": 1, "sampler": "random"}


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
    """Keep what clients show, over a stand-in for the rest. Names need not be ones that we know."""
    from hpt_orchestrator.formats.native.parameters import AnyParameter
    from hpt_orchestrator.formats.reading import read_submitted

    kept: dict[str, Any] = {**_STAND_IN, "parameters": {}}
    study = read_submitted(json.dumps(kept), "")

    def keep_if_readable(key: str, value: Any) -> None:
        nonlocal study
        with contextlib.suppress(*_UNREADABLE):
            study = read_submitted(json.dumps({**kept, key: value}), "")
            kept[key] = value

    for key in ("name", "env", "repeats", "max_failed_trials"):
        keep_if_readable(key, form.get(key))
    # A parameter comes after those that it depends on.
    for name, block in form.get("parameters", {}).items():
        known = {key: block[key] for key in AnyParameter.model_fields if key in block}
        keep_if_readable("parameters", {**kept["parameters"], name: known})
    keep_if_readable("points", form.get("points"))
    return replace(
        study,
        sampler=Sampler(form["sampler"]["name"]),
        pruner=Pruner(form["pruner"]["name"]) if form.get("pruner") else None,
        backend=form.get("backend", study.backend),
        checkpoints_dir=form.get("checkpoints", {}).get("dir"),
    )
