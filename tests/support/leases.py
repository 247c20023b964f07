import contextlib

from hpt_orchestrator.model.errors import AlreadyRunningError
from hpt_orchestrator.model.records import Owner
from tests.support.waiting import wait_for


def take_from_elsewhere(store, name="s"):
    """Take a running study's lease. A try fails if its owner commits in the middle of it."""

    def take():
        with store.snapshot() as snapshot:
            seen = snapshot.study(name)
        with contextlib.suppress(AlreadyRunningError):
            return store.take_over(seen, Owner("another host", "another space", 1, 0.0), "")

    return wait_for(take)
