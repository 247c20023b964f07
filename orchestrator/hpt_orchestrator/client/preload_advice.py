"""Whether a study's trials spent so long on starting that preload would pay."""

import ast
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from hpt_orchestrator.backends.local.preload import command
from hpt_orchestrator.backends.local.settings import LocalSettings
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.placeholders import Values, launch_for, workdir_for
from hpt_orchestrator.model.wording import duration

_WORTH_IT = 0.25
_SHORTEST_START = 0.5
_LONGEST_START = 120.0
_USUAL_IMPORTS = 10.0
"""Seconds. This is all that can be assumed of a trial that reports only once."""
_TRIALS_SAMPLED = 100
_TRIALS_READ = 5
_REPORTS_READ = 20


def slow_start(
    client: Client, study: StudyView, trials: Sequence[TrialView] | None
) -> tuple[str, str] | None:
    """Return what was found, and what to do. Without `trials`, only a few may be read."""
    settings, best = study.definition.settings, study.best
    if not isinstance(settings, LocalSettings) or settings.preload or study.state == "running":
        return None
    if best is None or best.seconds < _SHORTEST_START or sys.platform != "linux":
        return None
    if (imports := _imports_packages(study, best)) is False:
        return None
    if trials is None:
        trials = client.trials(study.name, _TRIALS_SAMPLED)
    attempts = [one.seconds for trial in trials for one in trial.attempts if one.start_time]
    if len(attempts) < 2 or statistics.fmean(attempts) * _WORTH_IT > _LONGEST_START:
        return None
    latest = [trial for trial in trials if trial.last_step is not None][-_TRIALS_READ:]
    starts = [found for trial in latest if (found := _start(client, study, trial))]
    # The others only bound it, and may be no start at all unless the script imports something.
    measured = [seconds for seconds, is_measured in starts if is_measured]
    if not (measured or (starts and imports)):
        return None
    seconds = statistics.median(measured or [seconds for seconds, _ in starts])
    share = min(seconds / statistics.fmean(attempts), 1)
    if share <= _WORTH_IT or seconds < (_SHORTEST_START if imports else 4 * _SHORTEST_START):
        return None
    took = "took about" if measured else "may have taken up to"
    is_function = function_file.file_of(study.definition)
    setting = '"local": {"preload": True} in its spec' if is_function else "--preload"
    return (
        f"Starting {took} {duration(seconds)} of each attempt, {share:.0%} of their time.",
        f"With {setting}, packages are imported once, and each trial starts as a fork.",
    )


def _start(client: Client, study: StudyView, trial: TrialView) -> tuple[float, bool] | None:
    """Return the seconds before its first step began, and whether its steps' pace showed that."""
    times = client.step_times(study.name, trial.number, study.objectives[0].metric, _REPORTS_READ)
    if not times or (began := trial.attempts[0].start_time) is None:
        return None
    first, last = min(times), max(times)
    if first == last:
        return min(times[first] - began, _USUAL_IMPORTS), False
    # A script that counts from 0 has trained a step by then too.
    trained = (times[last] - times[first]) / (last - first) * (first or sorted(times)[1])
    return times[first] - began - trained, True


def _imports_packages(study: StudyView, trial: TrialView) -> bool | None:
    """Return whether its script can be forked and imports more than Python has, if that shows."""
    definition, values = study.definition, Values(trial.params, study_dir=study.dir)
    try:
        plain = command.read(launch_for(definition, values).argv)
    except command.NotPlainError:
        return False
    try:
        script = Path(study.dir, workdir_for(definition, values), plain.argv[0])
        nodes = list(ast.walk(ast.parse(script.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return None  # It is a module, or on a service's machine.
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    return any(name.partition(".")[0] not in sys.stdlib_module_names for name in names - {"hpt"})
