"""A trial's state as views show it."""

from hpt_orchestrator.client.views import TrialView


def shown_state(trial: TrialView) -> str:
    """An excluded trial keeps its state, but must not pass for a result."""
    return "excluded" if trial.excluded else trial.state
