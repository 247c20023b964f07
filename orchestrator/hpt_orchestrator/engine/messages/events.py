"""The lines that tell a study's user what its trials are doing."""

from hpt_orchestrator.model.records import Attempt, Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count, short


def started(study: Study, trial: Trial, attempt: Attempt) -> str:
    names = (*study.space.searched_names, *study.space.repeats[0])
    searched = [name for name in names if name in trial.params]
    values = ", ".join(f"{name}={short(trial.params[name])}" for name in searched)
    return (
        f"Trial {trial.number} started"
        + (f" again (attempt {attempt.number})" if attempt.number > 1 else "")
        + (f" on {attempt.place}" if attempt.place else "")
        + (f": {values}" if values else ".")
    )


def ended(study: Study, trial: Trial) -> str:
    if trial.reason is not None:
        verbs = {TrialState.PENDING: "will run again", TrialState.FAILED: "failed"}
        verb = verbs.get(trial.state, f"was {trial.state}")
        return f"Trial {trial.number} {verb}: {trial.reason.message}"
    results = list(trial.summary.metrics.items())[:5]
    if trial.summary.values:
        names = (objective.metric for objective in study.objectives)
        results = list(zip(names, trial.summary.values, strict=False))
    values = ", ".join(f"{name}={short(value, 6)}" for name, value in results)
    return f"Trial {trial.number} succeeded" + (f": {values}" if values else ".")


def lost_reports(trial: int, lost: int) -> str:
    return (
        f"Trial {trial} lost {count(lost, 'report')}. It met a limit or a full disk, or was "
        "killed before its reports could reach hpt."
    )
