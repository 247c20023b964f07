"""The output folders that the trials of a Hydra app say they have."""

from collections import defaultdict
from collections.abc import Sequence

from hpt_orchestrator.cli import tables
from hpt_orchestrator.cli.output import say
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.wording import listing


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
    tables.print_folders("Hydra's folders", study, {t.number: t.hydra_dir for t in trials})
    if shared := _shared(study, trials):
        folder, numbers = next(iter(shared.items()))
        more = " Other trials share folders too." if len(shared) > 1 else ""
        say(
            f"\nWarning: Trials {listing(numbers)} share the Hydra folder {folder}, and may have "
            f"overwritten each other's files.{more} Put ${{hydra.job.num}} in hydra.sweep.subdir.",
            "yellow",
        )
