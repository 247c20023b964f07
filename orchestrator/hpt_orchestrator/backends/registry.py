"""Builds the back end that a study names."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hpt_orchestrator.backends.interface import Backend, Context
from hpt_orchestrator.backends.local.gpus import GpuLedger
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import listing

if TYPE_CHECKING:
    from hpt_orchestrator.backends.kubernetes.cluster import Cluster


class Backends:
    """Holds what the studies of one orchestrator share, and what they are allowed."""

    def __init__(self, allowed: Sequence[str] = (), namespaces: Sequence[str] = ()) -> None:
        """Each list, if not empty, is all that studies may use."""
        self._allowed = allowed
        self._namespaces = namespaces
        self._gpus = GpuLedger()
        self._clusters: dict[str | None, Cluster] = {}
        self._lock = threading.Lock()

    def refuse_if_not_allowed(self, study: Study) -> None:
        if self._allowed and study.backend not in self._allowed:
            raise InputError(
                f"backend: this service does not run {study.backend} trials. "
                f"Pass --backend {listing(self._allowed, 'or')}."
            )
        if self._allowed and "local" not in self._allowed and study.backend == "ray":
            # Such a service keeps its own files and its token from those who submit to it.
            if study.ray.address is not None:
                raise InputError("ray.address: this service has one cluster. Remove it.")
            if study.ray.uploads_folder:
                raise InputError(
                    "ray: this service does not upload its own files. Set "
                    "ray.runtime_env.working_dir to a URI, or ray.upload: false."
                )
        settings = study.kubernetes
        if self._namespaces and study.backend == "kubernetes":
            if settings.context is not None:
                raise InputError("kubernetes.context: this service has one cluster. Remove it.")
            if settings.namespace not in (None, *self._namespaces):
                raise InputError(
                    f"kubernetes.namespace: this service does not serve {settings.namespace}. "
                    f"Use {listing(self._namespaces, 'or')}, or have it added."
                )

    def build(self, study: Study, context: Context) -> Backend:
        if study.backend == "local":
            from hpt_orchestrator.backends.local.backend import LocalBackend

            return LocalBackend(study, context, self._gpus)
        if study.backend == "slurm":
            from hpt_orchestrator.backends.slurm.backend import SlurmBackend

            return SlurmBackend(study, context)
        if study.backend == "ray":
            from hpt_orchestrator.backends.ray.backend import RayBackend

            return RayBackend(study, context)
        from hpt_orchestrator.backends.kubernetes.backend import KubernetesBackend

        settings, pinned = study.kubernetes, context.pinned
        cluster = self.cluster(settings.context or pinned.get("context"))
        namespace = (
            settings.namespace or pinned.get("namespace") or next(iter(self._namespaces), None)
        )
        return KubernetesBackend(study, context, cluster, namespace or cluster.api.namespace)

    def cluster(self, context: str | None = None) -> "Cluster":
        from hpt_orchestrator.backends.kubernetes.api import Api
        from hpt_orchestrator.backends.kubernetes.cluster import Cluster

        api = Api(context)
        with self._lock:
            return self._clusters.setdefault(api.context, Cluster(api))

    def close(self) -> None:
        for cluster in self._clusters.values():
            cluster.close()
