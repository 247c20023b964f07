"""A study's failures as the terminal, the dashboard and the report all show them."""

from collections.abc import Iterable

from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.failures.endings import Ending
from hpt_orchestrator.model.failures.groups import Group, grouped
from hpt_orchestrator.model.failures.shared_values import findings


def groups(trials: Iterable[TrialView], by_message: bool = True) -> list[Group]:
    return grouped(
        (trial.number, trial.reason.code, trial.reason.message if by_message else "")
        for trial in trials
        if trial.state == "failed" and trial.reason is not None and not trial.excluded
    )


def shared_values(study: StudyView, trials: Iterable[TrialView]) -> list[str]:
    """Return a sentence for each part of the space where trials clearly fail."""
    if study.trial_counts.get("failed", 0) < 2:
        return []
    endings = [
        Ending(t.point, t.params, t.state, t.reason.code if t.reason else "", t.last_step)
        for t in trials
        if not t.excluded
    ]
    return [str(finding) for finding in findings(study.definition.space, endings)]
