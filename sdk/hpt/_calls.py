"""The functions that a script calls. Each checks its arguments, in or out of a study."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping, SupportsFloat, SupportsIndex

from hpt._arguments import as_name, as_step, as_value
from hpt._types import CHECKPOINT_VARIABLE, Trial

if TYPE_CHECKING:
    from hpt._reporter import Reporter


def _join_trial() -> Reporter | None:
    if not os.environ.get("HPT_TRIAL"):
        return None
    from hpt._environment import TrialEnvironment
    from hpt._reporter import Reporter

    try:
        environment = TrialEnvironment.decode(os.environ["HPT_TRIAL"])
    except ValueError as error:
        print(f"hpt: {error} Running as if outside a study.", file=sys.stderr)
        return None
    return Reporter(environment)


def _replayed_params() -> dict[str, Any]:
    text = os.environ.get("HPT_PARAMS")
    if not text:
        return {}
    import json

    try:
        return {**json.loads(text)}
    except (ValueError, TypeError):
        raise ValueError('HPT_PARAMS must be a JSON object, such as {"lr": 0.01}.') from None


# Joining at import hides the relay's start-up behind the script's own.
_reporter = _join_trial()


def report_metric(name: str, value: SupportsFloat, step: SupportsIndex | None = None) -> None:
    """Report one number. With no step, a metric's reports count 1, 2, 3.

    Raises TrialPruned or TrialPaused if the study ends this trial and the process can leave safely.
    """
    checked = ((as_name(name), as_value(name, value)),)
    step = as_step(step)
    if _reporter is not None:
        _reporter.report(checked, step)


def report_metrics(metrics: Mapping[str, SupportsFloat], step: SupportsIndex | None = None) -> None:
    """Report several numbers at one step. All are stored, even if the step is pruned."""
    if not hasattr(metrics, "items"):
        raise TypeError(
            f"hpt.report_metrics takes a dict of names and numbers, not {type(metrics).__name__}. "
            "For one number, call hpt.report_metric(name, value)."
        )
    checked = [(as_name(name), as_value(name, value)) for name, value in metrics.items()]
    step = as_step(step)
    if _reporter is not None and checked:
        _reporter.report(checked, step)


def report_logged(logged: Mapping[str, Any], step: int | None) -> None:
    """Report the numbers among what a framework logged. It is the caller's job to stop."""
    if _reporter is None:
        return
    checked = []
    for name, value in logged.items():
        with contextlib.suppress(TypeError, ValueError):  # Text and tables are logged too.
            checked.append((as_name(name), as_value(name, value)))
    if checked:
        _reporter.report(checked, step, polled=True)


def plan_steps(steps: float) -> None:
    """Say how many steps all of training has, so that trials are judged by their share of it."""
    if _reporter is not None:
        _reporter.plan(steps)


def params(**defaults: Any) -> dict[str, Any]:
    """Return the trial's parameters over these defaults, as a new plain dict.

    Outside a study the parameters are those in HPT_PARAMS, if it is set. That is how the command
    from `hpt best` trains a point again.
    """
    if _reporter is None:
        return {**defaults, **_replayed_params()}
    return {**defaults, **_reporter.read_params(list(defaults))}


def should_stop() -> bool:
    """Return whether this trial was pruned or paused.

    Under an initialised torch.distributed this is a collective: every rank must call it at the
    same place, and all get the same answer.
    """
    return _reporter is not None and _reporter.should_stop()


def _reproduced_trial() -> Trial | None:
    folder = os.environ.get(CHECKPOINT_VARIABLE)
    if not folder:
        return None
    import zlib

    os.makedirs(folder, exist_ok=True)
    # Scripts name their files after the number, so it must be no real trial's.
    return Trial("", 10**6 + zlib.crc32(os.fsencode(folder)) % 10**9, 1, Path(folder))


def trial() -> Trial | None:
    """Return the current trial, or None outside a study.

    The command from `hpt best` sets HPT_CHECKPOINT_DIR, which gives a trial with no study's name.
    """
    if _reporter is None:
        return _reproduced_trial()
    found = _reporter.read_trial()
    with contextlib.suppress(OSError):  # On a volume of the user's own, nobody has made it yet.
        os.makedirs(found.checkpoint_dir, exist_ok=True)
    return Trial(found.study, found.number, found.attempt, Path(found.checkpoint_dir))
