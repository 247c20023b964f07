"""The Failures card, as the page reads it."""

from collections.abc import Sequence

from hpt_orchestrator.client import failures
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.web.documents import Document

_MOST_GROUPS = 12


def card(study: StudyView, trials: Sequence[TrialView], private: bool = True) -> Document:
    """Messages may hold secrets. Without `private` it has none, and groups by cause alone."""
    groups = failures.groups(trials, by_message=private)
    return {
        "shared": [visible(sentence) for sentence in failures.shared_values(study, trials)],
        "groups": [
            {
                "reason": group.cause,
                "trials": list(group.trials),
                **({"private": {"message": visible(group.message)}} if private else {}),
            }
            for group in groups[:_MOST_GROUPS]
        ],
    }
