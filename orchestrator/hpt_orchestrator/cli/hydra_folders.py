"""The output folders that the trials of a Hydra app say they have."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from hpt_orchestrator.cli.output import say
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.wording import listing

_MOST_SHOWN = 20


def _shared(study: StudyView, trials: Sequence[TrialView]) -> dict[str, list[int]]:
    users = defaultdict(list)
    for trial in trials:
        if trial.hydra_dir:
            users[trial.hydra_dir].append(trial.number)
    shared = {folder: numbers for folder, numbers in users.items() if numbers[1:]}
    # On other back ends each job has its own disk, so one path need not be one folder.
    return shared if shared and study.definition.shares_files else {}


def describe(study: StudyView, trial: TrialView, trials: Sequence[TrialView]) -> str:
    numbers = _shared(study, trials).get(trial.hydra_dir)
    if numbers is None:
        return trial.hydra_dir
    return f"{trial.hydra_dir} (trials {listing(numbers)} share it, so its files may be another's)"


def print_all(study: StudyView, trials: Sequence[TrialView]) -> None:
    known = [trial for trial in trials if trial.hydra_dir]
    if known:
        say("\nHydra's folders", "bold")
    for trial in known[:_MOST_SHOWN]:
        say(f"  {trial.number:<4} {trial.hydra_dir}")
    if known[_MOST_SHOWN:]:
        say(f"  `hpt trials {shlex.quote(study.name)} --json` has the others.")
    if shared := _shared(study, known):
        folder, numbers = next(iter(shared.items()))
        more = " Other trials share folders too." if len(shared) > 1 else ""
        say(
            f"\nWarning: Trials {listing(numbers)} share the Hydra folder {folder}, and may have "
            f"overwritten each other's files.{more} Put ${{hydra.job.num}} in hydra.sweep.subdir.",
            "yellow",
        )
