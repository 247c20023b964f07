"""The watches of the kinds that may be annotated. A cluster often has only one of them."""

import logging
import time
from collections.abc import Sequence

from hpt_orchestrator.backends.kubernetes import discovery
from hpt_orchestrator.backends.kubernetes.api import ApiError
from hpt_orchestrator.backends.kubernetes.cluster import Cluster
from hpt_orchestrator.backends.kubernetes.informer import Informer
from hpt_orchestrator.backends.kubernetes.kinds import ANNOTATED, KINDS
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.model.wording import listing

logger = logging.getLogger(__name__)

_LOOK_AGAIN_SECONDS = 15.0


class JobWatches:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str]) -> None:
        self._cluster = cluster
        self._namespaces = namespaces
        self._informers: dict[tuple[str, str], Informer] = {}
        self._absent = list(ANNOTATED)
        self._look_time = 0.0
        self._said: str | None = None

    def current(self) -> dict[tuple[str, str], list[Manifest]]:
        """Return the jobs by kind and namespace, from each watch that is up to date."""
        if self._absent and time.monotonic() >= self._look_time:
            self._look()
        return {
            # The items of a list need not say what they are.
            (kind, namespace): [
                {"apiVersion": KINDS[kind].api_version, "kind": kind, **job}
                for job in informer.objects()
            ]
            for (kind, namespace), informer in self._informers.items()
            if informer.current
        }

    def _look(self) -> None:
        """An operator may be installed at any time."""
        try:
            for kind in [
                kind for kind in self._absent if discovery.serves(self._cluster.api, kind)
            ]:
                self._absent.remove(kind)
                for name in self._namespaces:
                    self._informers[kind.name, name] = self._cluster.informer(kind.resource, name)
        except ApiError as error:
            self._warn(f"Cannot ask which kinds of job the cluster has: {error}")
            return
        self._look_time = time.monotonic() + _LOOK_AGAIN_SECONDS
        if not self._informers:
            kinds = listing((f"{kind.name}s" for kind in ANNOTATED), "or")
            self._warn(f"The cluster does not know {kinds}, so no job can be annotated yet.")

    def _warn(self, message: str) -> None:
        if message != self._said:
            self._said = message
            logger.warning(message)
